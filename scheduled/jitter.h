/* How far a job's schedule is shifted.
 *
 * A restart inside a cron job's jitter window must neither lose nor repeat a run, so with no seed
 * the shift is drawn from what stays the same: the machine, the program, the job's name and cron,
 * and how many jobs just like it the process has already. */
#ifndef HORAE_SCHEDULED_JITTER_H
#define HORAE_SCHEDULED_JITTER_H

#include <horae/job.h>

#include "base/bsd.h"

/* A job's place among those just like it. Starts zeroed. */
typedef struct hr_twin {
    RB_ENTRY(hr_twin) node;
    uint64_t likeness;
    uint64_t number; /* from 1; 0 if it has no place */
} hr_twin;

/* As hr_random_seed, but it asks the system only once on each thread. */
uint64_t hr_fresh_seed(void);

/* `name` may be NULL, and so may `twin` unless it is a cron job with jitter. Call hr_twin_leave
 * when the job ends. */
int64_t hr_draw_shift(hr_twin *twin, const char *name, const horae_job_options *options);
void hr_twin_leave(hr_twin *twin);

#endif
