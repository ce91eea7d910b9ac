/* A poller is one descriptor that becomes readable at a set time, or when the wall clock steps. An
 * event loop waits on it, where a worker would sleep. The owner must serialise its calls. */
#ifndef HORAE_BASE_POLLER_H
#define HORAE_BASE_POLLER_H

#include "base/clock.h"

typedef struct {
    int fd;
    unsigned generation;
    hr_system_poller *system;
    horae_clock *clock; /* NULL, or a manual clock, on which `alarm` does the timing */
    hr_alarm alarm;
} hr_poller;

/* `*wall_jobs` counts the jobs that need to hear of steps: see hr_wall_watch_open. Can fail with
 * HORAE_NO_MEMORY or HORAE_NO_THREAD. */
horae_status hr_poller_open(hr_poller *poller, horae_clock *clock, const atomic_size_t *wall_jobs);
void hr_poller_close(hr_poller *poller);

/* Call this when `*wall_jobs` has risen from zero. Any thread may call it. */
void hr_poller_resume(const hr_poller *poller);

/* Makes the descriptor readable at `time`. An earlier setting may still take effect once. */
void hr_poller_set(hr_poller *poller, int64_t time);

/* Whether the system's wall clock was stepped since the last call. */
bool hr_poller_stepped(const hr_poller *poller);

/* Undoes an hr_poller_set whose time had already come. If that call started a timer instead, the
 * descriptor may stay readable until the next hr_poller_set. */
void hr_poller_clear(const hr_poller *poller);

#endif
