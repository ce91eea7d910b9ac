/* A job is a task with a schedule or retries: anything more than one delay. A task with only a
 * delay is not a job, and pays for none of this. A job's series decides what it does next, and
 * job.c carries that out. */
#ifndef HORAE_SCHEDULED_JOB_H
#define HORAE_SCHEDULED_JOB_H

#include "scheduled/external.h"
#include "scheduled/jitter.h"
#include "scheduled/run_timeout.h"
#include "scheduled/scheduler.h"
#include "scheduled/series.h"

typedef struct hr_job hr_job;
typedef struct hr_job_extras hr_job_extras;

/* job.c reaches extras.c only through this table, so that a program whose jobs have no extras links
 * neither that file nor the timeouts. No lock is held for these functions. */
typedef struct {
    /* This is the `watch_deadline` of hr_kind. */
    horae_status (*watch_deadline)(hr_job *job, horae_run *run, bool deferred);
    void (*run_ended)(hr_job *job, horae_run *run);
    void (*destroy)(hr_job_extras *extras); /* also for a job that was never accepted */
    void (*job_ended)(hr_job *job);         /* called last, after the task's cleanup */
} hr_extras_ops;

/* The parts that a job has only if it has a retry policy or a run timeout, is a cron job with
 * jitter, or is one attempt of a series that is kept outside the scheduler (see external.h). */
struct hr_job_extras {
    const hr_extras_ops *ops;
    hr_attempt *attempt; /* NULL unless the job is such an attempt */
    int64_t run_timeout; /* HR_NEVER for none */
    void (*on_retry)(void *arg, unsigned attempt, int error, horae_duration wait);
    hr_retries retries;
    hr_twin twin;

    /* Only the runner that has claimed the job uses these. */
    hr_advice advice;        /* what the run asked for, if `attempt` is set */
    hr_run_timeout *timeout; /* asks the run to stop; NULL if that has not been needed */
};

/* Sets up extras that are zeroed. The options are valid, and `attempt` may be NULL. */
void hr_job_extras_init(hr_job_extras *extras, const horae_job_options *options,
                        hr_attempt *attempt);

/* A job is the start of one block from malloc. After it come only the parts that this job needs:
 * its extras, its calendar, its membership of a group, and its name. */
struct hr_job {
    hr_full_task full;

    /* The shard's lock guards these. Times are monotonic. */
    HR_SERIES_MEMBER;
    int64_t due;       /* the deadline with which the job was last filed */
    int64_t queued_at; /* the job never goes ahead of a task that was due before this */
    int64_t busy_for;  /* the time that its runs have taken since then, while it was behind */
    uint64_t runs, failures;
    int64_t last_start; /* HR_NO_TICK before the first run */
    int64_t last_duration;
    int last_error;
    bool repeats : 1; /* it is a series, or has a retry policy; never changes */
    bool on_wall : 1; /* it is counted in its scheduler's `wall_jobs` */
    bool zoned : 1;   /* it is counted in its scheduler's `zoned_jobs` */

    /* Only the runner that has claimed the job uses these two. They come from the plan that it is
     * carrying out. */
    bool failed_tick;
    hr_action action : 8;

    bool has_extras; /* never changes, and so is read with no lock */
};

_Static_assert(sizeof(hr_job) - offsetof(hr_job, series) + offsetof(hr_job_extras, retries) <=
                   UINT8_MAX,
               "a series must be able to reach its retries");

extern const hr_kind hr_job_kind;

/* Returns NULL if the task is not a job. */
static inline hr_job *hr_job_of(const hr_task *task)
{
    hr_full_task *const full = hr_task_full(task);
    return full && full->kind == &hr_job_kind ? HR_CONTAINER(full, hr_job, full) : NULL;
}

static inline hr_shard *hr_job_shard(const hr_job *job)
{
    return hr_shard_of(job->full.task_set);
}

/* Notes the plan that the runner which has claimed the job is to carry out. */
static inline void hr_job_take_on(hr_job *job, hr_plan plan)
{
    job->action = plan.action;
    job->failed_tick = plan.failed_tick;
}

/* Returns NULL if the job has no extras. */
static inline hr_job_extras *hr_job_extras_of(const hr_job *job)
{
    return job->has_extras ? (hr_job_extras *)(job + 1) : NULL;
}

/* Returns NULL unless the job is one attempt of a series that is kept outside the scheduler. */
static inline hr_attempt *hr_job_attempt(const hr_job *job)
{
    return job->has_extras ? hr_job_extras_of(job)->attempt : NULL;
}

/* Returns what the job's current run is told about its tick. */
hr_attempt_plan hr_job_attempt_plan(const hr_job *job);

/* Releases everything that a job holds, except its block of memory. */
void hr_job_tidy_up(hr_job *job, horae_scheduler *scheduler);

/* These are the run queue's `prepare` and `settle` for a job. */
bool hr_job_prepare(hr_job *job, horae_run *run);
void hr_job_settle(hr_job *job, horae_run *run);

/* The functions below are called with the shard's lock held. */

/* Whether the pool, which may be closing, still keeps this task. `due` says whether to treat the
 * task as due. */
bool hr_scheduler_keeps(const hr_pool *pool, const hr_task *task, bool due);

/* Reads the clock into `event`, and hands that to the job's series. */
hr_plan hr_job_step(hr_job *job, hr_event *event);

/* Returns whether no further attempt of the job is to start, and if so makes that final. */
bool hr_job_confirm_ending(hr_job *job);

/* Sets the key of a job that has just been accepted, and that was submitted at `now`. */
void hr_job_arm(hr_job *job, int64_t now);

/* Tells the series that `run` has claimed the job. */
void hr_job_begin(hr_job *job, horae_run *run);

#endif
