/* Changing a job from outside its own run: for a call on its future, or because the wall clock or
 * its zone has changed. Both functions are called with the shard's lock held. */
#ifndef HORAE_SCHEDULED_CHANGE_H
#define HORAE_SCHEDULED_CHANGE_H

#include "scheduled/job.h"

/* Steps the series as hr_job_step does, and then moves the job's deadline to match the plan.
 * Releases the lock. */
hr_plan hr_job_change(hr_job *job, hr_event event);

/* Files the job again after a change of the wall clock or of its zone. */
void hr_job_follow_wall(hr_job *job);

#endif
