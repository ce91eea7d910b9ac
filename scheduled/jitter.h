/* How far a job's schedule is shifted.
 *
 * A restart inside a cron job's jitter window must neither lose nor repeat a run, so with no seed
 * the shift is drawn from what stays the same: the machine, the program, the job's name and cron,
 * and how many jobs just like it the process has already. */
#ifndef HORAE_SCHEDULED_JITTER_H
#define HORAE_SCHEDULED_JITTER_H

#include <horae/job.h>

#include "base/bsd.h"

/* Cron jobs with the same name and cron are twins. Each is numbered, in a tree that the whole
 * process shares, so that each gets a different shift. An hr_twin starts zeroed. */
typedef struct hr_twin {
    RB_ENTRY(hr_twin) node;
    uint64_t likeness; /* a hash of the name and the cron */
    uint64_t number;   /* from 1; 0 if the twin is not in the tree */
} hr_twin;

/* Returns a random seed. Unlike hr_random_seed, this asks the system only once on each thread. */
uint64_t hr_fresh_seed(void);

/* Returns the job's shift. `name` may be NULL. `twin` may be NULL unless this is a cron job with
 * jitter, and then the job must call hr_twin_leave when it ends. */
int64_t hr_draw_shift(hr_twin *twin, const char *name, const horae_job_options *options);
void hr_twin_leave(hr_twin *twin);

#endif
