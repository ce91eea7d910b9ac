/* Jobs: tasks that are scheduled with any trigger and options. This header also has cron jobs, the
 * calls that control a series, and the calls that list a scheduler's tasks.
 *
 * Cron jobs and run-at jobs follow the wall clock. Each fire time of a cron job is called a slot.
 * When the wall clock jumps, this happens:
 *
 *   - If the machine is suspended, or the clock is set forward by up to three hours, the job's late
 *     rule (see horae_late) decides what happens to the slots that pass.
 *   - If the clock is set back by up to three hours, a job with a fixed minute and hour repeats no
 *     slot. Any other job follows the new time.
 *   - If the clock is set by more than three hours either way, that counts as a correction. Cron
 *     jobs go on from the new time. They make up no slot, except one that was already due.
 *
 * No job runs for the same slot twice in a row. If the rules of a cron job's time zone change, the
 * job follows the new rules within an hour. */
#ifndef HORAE_JOB_H
#define HORAE_JOB_H

#include <horae/cron.h>
#include <horae/group.h>
#include <horae/retry.h>

HORAE_BEGIN_API

/* When a job runs. `delay`, `period`, `cron` and `at` are fields of horae_job_options. */
typedef enum {
    HORAE_TRIGGER_ONCE = 0,    /* once, after `delay` */
    HORAE_TRIGGER_FIXED_RATE,  /* after `delay`, and then every `period`, without drift */
    HORAE_TRIGGER_FIXED_DELAY, /* after `delay`, and then `period` after the end of each run */
    HORAE_TRIGGER_CRON,        /* at each fire time of `cron` */
    HORAE_TRIGGER_AT,          /* once, at the wall time `at`, or now if that has passed */
} horae_trigger;

/* Options for horae_schedule_job. Zero is the default for every field. A field that the trigger
 * does not use must be zero. */
typedef struct horae_job_options {
    horae_trigger trigger HORAE_ZERO_;
    horae_duration delay HORAE_ZERO_;
    horae_duration period HORAE_ZERO_;
    const horae_cron *cron HORAE_ZERO_; /* the job takes its own reference to it */
    horae_wall_time at HORAE_ZERO_;

    /* Delays the job's whole schedule by one random amount that is less than this. It keeps many
     * machines from running the same job at the same moment. */
    horae_duration jitter HORAE_ZERO_;
    /* Seeds the choice of that amount. 0: the amount differs from job to job and from machine to
     * machine. A cron job still gets the same amount each time the same program sets up the same
     * jobs on the same machine. */
    uint64_t seed HORAE_ZERO_;

    /* A run that takes this long is asked to stop. If it then returns non-zero, it has failed.
     * 0: no limit. */
    horae_duration run_timeout HORAE_ZERO_;
    /* The retry policy, which is copied; NULL: no retries. In a series each tick has its own
     * attempts, and the tick counts as failed only when they are used up. */
    const horae_retry_policy *retry HORAE_ZERO_;
    horae_late late HORAE_ZERO_;
    horae_failure failure HORAE_ZERO_;

    /* For any series: it ends after this many ticks have run, with the outcome of its last run.
     * 0: no limit. */
    uint64_t max_runs HORAE_ZERO_;
    /* For a cron job: it runs only the slots that are strictly later than this. 0: now, minus the
     * job's jitter. If this is in the past, the late rule decides what happens to the slots since
     * then. That lets a program catch up after a restart. */
    horae_wall_time after HORAE_ZERO_;
    /* For a cron job: it runs no slot that is later than this. 0: no limit. */
    horae_wall_time until HORAE_ZERO_;
    /* For a cron job: a function that returns true for a slot to leave out, such as a holiday. That
     * slot is not run, merged into another run, or counted as missed. `arg` is the task's.
     *
     * It is called when a slot comes, and that answer decides. It is also called ahead of time, to
     * find out when the next run is. That happens on a worker, and inside the calls that schedule,
     * resume or reschedule the job or set its cron. It runs under no lock, and never at the same
     * time as itself or the task's other functions.
     *
     * If the wall clock is set to a time whose slots it has not been asked about, the job's next
     * run is unknown until a worker has looked at the job. */
    bool (*skip)(void *arg, horae_wall_time slot) HORAE_ZERO_;
    horae_group *group HORAE_ZERO_; /* a group of this scheduler; NULL: none */
    uint64_t reserved[5 - 2 * sizeof(void *) / 8] HORAE_ZERO_; /* must be zero */
} horae_job_options;

/* Returns NULL if the options are valid. Otherwise it returns a static sentence that names the
 * field at fault. */
const char *horae_job_options_check(const horae_job_options *options);

/* Schedules a task with any trigger and options. The other calls that schedule a task are
 * shorthands for this one. With NULL options the task runs once, now. If a cron job runs out of
 * fire times, it ends with the outcome of its last run.
 *
 * Returns HORAE_INVALID for options that horae_job_options_check refuses, for a cron that has no
 * fire time left, and for a group of another executor. */
HORAE_MUST_CHECK horae_status horae_schedule_job(horae_scheduler *scheduler, horae_task task,
                                                 const horae_job_options *options,
                                                 horae_future **future);

/* Runs the task at each fire time of the cron `expression`, which is read as HORAE_CRON_DEFAULT.
 * `zone` is the IANA name of a time zone, or NULL for the machine's zone.
 *
 * If this returns HORAE_INVALID, pass the expression and the zone to horae_cron_parse to learn what
 * is wrong with them. If that accepts them, the expression has no fire time left. */
HORAE_MUST_CHECK horae_status horae_schedule_cron(horae_scheduler *scheduler, horae_task task,
                                                  const char *expression, const char *zone,
                                                  horae_future **future);

/* Runs the task once, at the wall time `when`, or now if that has passed. */
HORAE_MUST_CHECK horae_status horae_schedule_at(horae_scheduler *scheduler, horae_task task,
                                                horae_wall_time when, horae_future **future);

/* In a cron or run-at job, returns the fire time that this run stands for, without jitter. If
 * several slots were merged into the run, it is the latest of them. For a run that
 * horae_series_run_now added, it is the time when the run started. In any other task, returns 0. */
horae_wall_time horae_run_slot(const horae_run *run);

/* Each horae_series_ call takes the future of a series. These calls are safe on any thread,
 * including from the series' own run, and never disturb a run in progress. They return
 * HORAE_INVALID if the future is not that of a series.
 *
 * They return HORAE_TOO_LATE if the series has ended, or will end with the run in progress. So they
 * return that during the run of the series' last tick, unless a retry may follow or a
 * horae_series_run_now is waiting. That last run may still snooze. */

/* Pauses the series: it starts no run, and no further attempt, until horae_series_resume. It drops
 * a run that an earlier horae_series_run_now added and that has not started. */
horae_status horae_series_pause(horae_future *series);

/* Resumes a paused series at its next tick. Ticks that passed during the pause are dropped. But if
 * a fixed-delay series' delay ran out during the pause, it runs now. If the series was paused
 * between attempts, the next attempt is still made, once its backoff has passed. A series that is
 * not paused is left alone. */
horae_status horae_series_resume(horae_future *series);

/* Adds one run of the series, now or right after the run in progress, even if the series is paused.
 * The times of its ticks do not change, and a tick that is already due runs first. Several calls
 * that are made before the added run starts add only that one run. If the series is waiting between
 * attempts, this starts the next attempt now instead. */
horae_status horae_series_run_now(horae_future *series);

/* Changes the period of a fixed-rate or fixed-delay series. The next run comes one new period after
 * the last tick (for a fixed rate) or the last run (for a fixed delay), or now if that time has
 * passed. The call does not move a first run that still waits for its initial delay, or a run that
 * is already due. Returns HORAE_INVALID for any other series, or if `period` is not positive. */
horae_status horae_series_set_period(horae_future *series, horae_duration period);

/* Gives a cron job the schedule and time zone of `cron`, from now on. The job keeps its future,
 * counters, options and jitter. A run that is already due, or a retry that is pending, still
 * happens. The job takes its own reference to `cron`. Setting the cron that the job already has
 * changes nothing.
 *
 * Returns HORAE_INVALID for any other series, or if `cron` has no fire time left for this job. */
horae_status horae_series_set_cron(horae_future *series, const horae_cron *cron);

/* Ends the series with the outcome HORAE_OK. horae_future_error still gives the error of its latest
 * run. If no run is in progress, the series ends now, and its cleanup runs in this call. Otherwise
 * it ends when that run returns. Unlike a cancel, this does not ask the run to stop. */
horae_status horae_series_end(horae_future *series);

typedef enum {
    HORAE_JOB_WAITING = 0,
    HORAE_JOB_RUNNING,
    HORAE_JOB_RETRYING, /* waiting for its next attempt */
    HORAE_JOB_PAUSED,
} horae_job_state;

/* The state and the counters of one of a scheduler's tasks. */
typedef struct {
    uint64_t id;      /* see horae_future_id */
    const char *name; /* may be NULL */
    horae_trigger trigger;
    horae_job_state state;
    horae_wall_time next_due;     /* 0 if it is running or paused, or its next run is unknown */
    horae_wall_time last_start;   /* 0 before its first run */
    horae_duration last_duration; /* how long the latest run that has ended took */
    uint64_t runs;                /* runs that have ended; each attempt is one run */
    uint64_t failures;            /* how many of those runs failed */
    int last_error;               /* the error of the latest run that failed */
    uint64_t streak;              /* ticks in a row that have failed, each after all its attempts */
    uint64_t missed;              /* ticks that its late rule has merged or skipped */
    uint64_t reserved[2];
} horae_job_info;

/* Lists the scheduler's waiting and running tasks, in order of id. That includes tasks that are
 * paused, or that wait for a worker or their group. It leaves out each horae_timer, and
 * continuations that still wait for their source. `*jobs` gets an array of `*count` rows. The array
 * and its names are one block, which the caller frees with free(). The scheduler keeps running
 * during the call, so a task that is added or ends meanwhile may be left out. */
HORAE_MUST_CHECK horae_status horae_scheduler_jobs(horae_scheduler *scheduler,
                                                   horae_job_info **jobs, size_t *count);

/* Fills `*info` for the one task that has this future, in constant time. `info->name` is valid for
 * as long as the future is. Returns HORAE_TOO_LATE if the task has ended. Returns HORAE_INVALID if
 * the task is not on a scheduler, or is a continuation that still waits for its source. */
HORAE_MUST_CHECK horae_status horae_future_info(horae_future *future, horae_job_info *info);

/* Returns the task's id, which no other task of its scheduler has or will have. Returns 0 if the
 * task is not on a scheduler. */
uint64_t horae_future_id(const horae_future *future);

HORAE_END_API

#endif
