/* The steps of making a job and submitting it, which the entry points share. Each entry point makes
 * its own trigger and adds its own parts, so that a program links only those that it uses:
 *
 *     schedule.c       a delay, a fixed rate and a fixed delay
 *     schedule_at.c    a run-at
 *     schedule_job.c   any trigger and any option
 *     schedule_cron.c  a cron that has yet to be parsed */
#ifndef HORAE_SCHEDULED_SCHEDULE_H
#define HORAE_SCHEDULED_SCHEDULE_H

#include "scheduled/job.h"

/* Returns a zeroed block of `size` bytes that starts with a job, or NULL. The job has no series
 * yet. */
static inline hr_job *hr_job_new(const horae_task *task, size_t size)
{
    hr_full_task *const full = hr_full_task_new(size, task, &hr_job_kind);
    return full ? HR_CONTAINER(full, hr_job, full) : NULL;
}

/* Gives a new job its series, which takes over the trigger. `retries` may be NULL. */
static inline void hr_job_init(hr_job *job, const hr_trigger *trigger, hr_retries *retries,
                               horae_failure failure)
{
    hr_series_init(&job->series_to_step, trigger, retries, failure == HORAE_FAILURE_END);
    job->repeats = hr_trigger_is_series(trigger) || retries;
    job->last_start = HR_NO_TICK;
}

/* Returns the shard for a series that need not keep to its thread's own. It may add a nanosecond to
 * the request's `now`, so call it before working out the first tick. */
hr_shard *hr_deal_shard(hr_pool *pool, hr_request *request);

/* Submits a new job to the shard. If the pool does not keep the job, this frees it. */
horae_status hr_job_submit(hr_job *job, hr_shard *shard, hr_request *request);

/* Frees a new job that is not going to be submitted, and returns `status`. */
horae_status hr_job_abandon(hr_job *job, horae_scheduler *scheduler, horae_status status);

/* Makes a job of the request, and submits it. The options are valid. `attempt` may be NULL. This
 * function is in schedule_job.c. */
horae_status hr_submit_with_options(horae_scheduler *scheduler, hr_request *request,
                                    const horae_job_options *options, hr_attempt *attempt);

#endif
