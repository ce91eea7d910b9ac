/* The workloads that only horae runs, and what its two contenders share. */
#ifndef BENCH_HORAE_PROGRAMS_H
#define BENCH_HORAE_PROGRAMS_H

#include "harness.h"

#include <horae/horae.h>

extern const program cron_programs[];
extern const program load_programs[];
extern const program promise_programs[];

static inline void require_ok(horae_status status)
{
    if (status != HORAE_OK)
        require(false, horae_status_string(status));
}

static inline horae_scheduler *new_scheduler(unsigned workers)
{
    const horae_scheduler_options options = {
        .threads = workers,
        .slack = horae_ns(param("slack_ms") * MILLISECOND),
    };
    horae_scheduler *scheduler;
    require_ok(horae_scheduler_create(&options, &scheduler));
    return scheduler;
}

#endif
