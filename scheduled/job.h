/* A job: a task with more to its schedule than one delay. A plain timer is not one, and pays for
 * none of this. Its series decides what it does next; this file carries that out. */
#ifndef HORAE_SCHEDULED_JOB_H
#define HORAE_SCHEDULED_JOB_H

#include "scheduled/external.h"
#include "scheduled/jitter.h"
#include "scheduled/scheduler.h"
#include "scheduled/series.h"

/* What a job needs only if it has a retry policy or a run timeout, is a cron job with jitter, or is
 * an `attempt`. */
typedef struct {
    hr_attempt *attempt; /* if it is only that */
    int64_t run_timeout; /* HR_NEVER for none */
    void (*on_retry)(void *arg, unsigned attempt, int error, horae_duration wait);
    hr_retries retries;
    hr_twin twin;

    /* For the runner that has claimed the job. */
    hr_advice advice;           /* of its run, if it is only an `attempt` */
    struct hr_timeout *timeout; /* the timer that asks its run to stop, if one was needed */
} hr_job_extras;

/* The start of one block from malloc. After it come only the parts that this job needs: its
 * calendar, its extras, its place in a group, and its name. */
typedef struct {
    hr_full_task full;
    hr_job_extras *extras; /* or NULL */

    /* These are under its shard's lock. Times are monotonic. */
    hr_series series;
    int64_t due;       /* as it was last filed */
    int64_t queued_at; /* it never goes ahead of what was due before this */
    int64_t busy_for;  /* the time that its runs have taken since then, while it was behind */
    uint64_t runs, failures;
    int64_t last_start; /* HR_NO_TICK before the first run */
    int64_t last_duration;
    int last_error;
    bool repeats : 1; /* a series or a retry; this one is fixed */
    bool on_wall : 1; /* one of its scheduler's `wall_jobs` */
    bool zoned : 1;   /* one of its scheduler's `zoned_jobs` */

    /* For the runner that has claimed it: these two are from the plan that it is carrying out. */
    bool failed_tick;
    hr_action action : 8;
} hr_job;

extern const hr_kind hr_job_kind;

/* NULL if the task is not a job. */
static inline hr_job *hr_job_of(const hr_task *task)
{
    hr_full_task *const full = hr_task_full(task);
    return full && full->kind == &hr_job_kind ? HR_CONTAINER(full, hr_job, full) : NULL;
}

/* NULL unless the job is only an attempt. */
static inline hr_attempt *hr_job_attempt(const hr_job *job)
{
    return job->extras ? job->extras->attempt : NULL;
}

/* Makes a job of the request, and submits it. The options are valid. `attempt` may be NULL. */
horae_status hr_submit_job(horae_scheduler *scheduler, hr_request *request,
                           const horae_job_options *options, hr_attempt *attempt);

/* Lets go of what a job holds, but for its block. */
void hr_job_tidy_up(hr_job *job, horae_scheduler *scheduler);

/* The run queue's `prepare` and `settle`. */
bool hr_job_prepare(hr_job *job, horae_run *run);
void hr_job_settle(hr_job *job, horae_run *run);

/* The rest have the shard's lock held. */

/* Whether the pool, which may be closing, still keeps this task if it is due, or if it is not. */
bool hr_scheduler_keeps(const hr_pool *pool, const hr_task *task, bool due);

/* Reads the clock into `event`, and hands that to the job's series. */
hr_plan hr_job_step(hr_job *job, hr_event *event);

/* The same, and moves the job's deadline to suit. Releases the lock. */
hr_plan hr_job_change(hr_job *job, hr_event event);

/* Takes up a changed wall clock or zone. */
void hr_job_follow_wall(hr_job *job);

/* Sets the key of a job that has just been accepted. */
void hr_job_arm(hr_job *job);

/* `run` has claimed it. */
void hr_job_begin(hr_job *job, horae_run *run);

#endif
