/* Jobs: every trigger and option in one call, cron jobs, control of a series, and a snapshot.
 *
 * Cron and run-at jobs follow the wall clock. Ticks that pass in a suspend, or when the clock is
 * set forward by up to three hours, meet the late rule. A larger change either way is a correction:
 * cron jobs take up the new time, and owe only what was already due. After a smaller step back, a
 * job with a fixed minute and hour repeats no slot, and any other follows the new time. No job runs
 * for one slot twice in a row. A cron job follows a change of its zone's rules within an hour. */
#ifndef HORAE_JOB_H
#define HORAE_JOB_H

#include <horae/cron.h>
#include <horae/group.h>
#include <horae/retry.h>

HORAE_BEGIN_API

typedef enum {
    HORAE_TRIGGER_ONCE = 0,    /* after `delay` */
    HORAE_TRIGGER_FIXED_RATE,  /* after `delay`, then on a grid of `period` */
    HORAE_TRIGGER_FIXED_DELAY, /* after `delay`, then `period` after each run */
    HORAE_TRIGGER_CRON,        /* at each fire time of `cron` */
    HORAE_TRIGGER_AT,          /* once, at the wall time `at`, or now if that has passed */
} horae_trigger;

/* Zero is the default for every field, and a field that the trigger does not use must be zero. */
typedef struct horae_job_options {
    horae_trigger trigger HORAE_ZERO_;
    horae_duration delay HORAE_ZERO_;
    horae_duration period HORAE_ZERO_;
    const horae_cron *cron HORAE_ZERO_; /* the job keeps its own hold on it */
    horae_wall_time at HORAE_ZERO_;

    /* Shifts the job's whole schedule later by one random amount below this, to spread a fleet. */
    horae_duration jitter HORAE_ZERO_;
    /* Chooses that amount. 0: it differs between jobs and between machines; but a cron job gets the
     * same again when the same program sets up the same jobs on the same machine. */
    uint64_t seed HORAE_ZERO_;

    /* A run that takes this long is asked to stop, and giving up counts as a failure; 0: none. */
    horae_duration run_timeout HORAE_ZERO_;
    /* Copied; NULL: no retries. In a series each tick has its own attempts, and counts as failed
     * only when they are used up. */
    const horae_retry_policy *retry HORAE_ZERO_;
    horae_late late HORAE_ZERO_;
    horae_failure failure HORAE_ZERO_;

    /* Any series: it ends, as its last run did, after this many ticks have run. */
    uint64_t max_runs HORAE_ZERO_;
    /* Cron: only slots strictly after this; 0: now, less the job's jitter. If it is in the past,
     * the slots since then meet the late rule, so that a restart can catch up. */
    horae_wall_time after HORAE_ZERO_;
    horae_wall_time until HORAE_ZERO_; /* cron: no slot later than this; 0: no limit */
    /* Cron: true for a slot that does not count. It is not run, merged or counted as missed. `arg`
     * is the task's.
     *
     * It is asked when a slot comes, and that answer decides. It is also asked ahead of time, to
     * tell when the next run is: on a worker, and in the calls that schedule the job, resume it,
     * reschedule it or set its cron. It runs under no lock, and never beside itself or the task's
     * other functions. When the clock is set to slots that it has not been asked about, no run is
     * in sight until a worker has come to the job. */
    bool (*skip)(void *arg, horae_wall_time slot) HORAE_ZERO_;
    horae_group *group HORAE_ZERO_; /* one of this scheduler's; NULL: none */
    uint64_t reserved[5 - 2 * sizeof(void *) / 8] HORAE_ZERO_; /* must be zero */
} horae_job_options;

/* NULL if the options are valid; else a static sentence that names the field at fault. */
const char *horae_job_options_check(const horae_job_options *options);

/* The general call, of which the others are shorthands. NULL options run the task once, now.
 *
 * A cron with no fire time left, or a group of another executor, is HORAE_INVALID. A job whose cron
 * runs out ends with the outcome of its last run. */
HORAE_MUST_CHECK horae_status horae_schedule_job(horae_scheduler *scheduler, horae_task task,
                                                 const horae_job_options *options,
                                                 horae_future **future);

/* A cron job in the default dialect. `zone` is an IANA name; NULL is the machine's zone. If it
 * returns HORAE_INVALID, horae_cron_parse says what is wrong with the text or zone; if that accepts
 * them, no fire time is left. */
HORAE_MUST_CHECK horae_status horae_schedule_cron(horae_scheduler *scheduler, horae_task task,
                                                  const char *expression, const char *zone,
                                                  horae_future **future);

/* Runs the task once at a wall time. */
HORAE_MUST_CHECK horae_status horae_schedule_at(horae_scheduler *scheduler, horae_task task,
                                                horae_wall_time when, horae_future **future);

/* In a cron or run-at job, the fire time that this run stands for, without jitter: for a merged
 * run the latest, and for horae_series_run_now the time it started. 0 in any other task. */
horae_wall_time horae_run_slot(const horae_run *run);

/* The horae_series_ calls are safe on any thread, the series' own run included, and never
 * disturb a run in progress. They return HORAE_INVALID if the future is not a series, and
 * HORAE_TOO_LATE if it has ended or will end with the run in progress. That includes the run of its
 * last tick, unless a retry may follow or a run_now is waiting; it still may snooze. */

/* Starts no run, and no retry, until horae_series_resume. */
horae_status horae_series_pause(horae_future *series);

/* Goes on with the next tick; those that passed meanwhile are dropped. A fixed delay that passed
 * runs now. */
horae_status horae_series_resume(horae_future *series);

/* Adds a run now, or right after the one in progress, even while paused. The grid stays as it is,
 * and a tick that is due already goes first. Calls made before that run starts share it. Between
 * attempts, it brings the next one forward. */
horae_status horae_series_run_now(horae_future *series);

/* Changes a fixed rate's or fixed delay's period. The next run is one new period after the last
 * tick or run, or now if that has passed; an initial delay, or a run that is due, stays.
 * HORAE_INVALID for any other series, or a period that is not positive. */
horae_status horae_series_set_period(horae_future *series, horae_duration period);

/* Changes a cron job's schedule and zone, from now on. It keeps the future, the counters, the
 * options, the jitter, a run that is due and a retry that is pending. The job keeps its own hold on
 * `cron`. The cron that it has already changes nothing. HORAE_INVALID for any other series, or if
 * `cron` has no fire time left for it. */
horae_status horae_series_set_cron(horae_future *series, const horae_cron *cron);

/* Ends the series as HORAE_OK, keeping its latest run's error: now, with its cleanup in this call,
 * or when the run in progress returns. Unlike a cancel, it does not ask that run to stop. */
horae_status horae_series_end(horae_future *series);

typedef enum {
    HORAE_JOB_WAITING = 0,
    HORAE_JOB_RUNNING,
    HORAE_JOB_RETRYING, /* waiting for its next attempt */
    HORAE_JOB_PAUSED,
} horae_job_state;

typedef struct {
    uint64_t id;      /* see horae_future_id */
    const char *name; /* may be NULL */
    horae_trigger trigger;
    horae_job_state state;
    horae_wall_time next_due;     /* 0 if it is running or paused, or no run is in sight */
    horae_wall_time last_start;   /* 0 before its first run */
    horae_duration last_duration; /* of the latest run that has ended */
    uint64_t runs;                /* that have ended; each attempt is one */
    uint64_t failures;            /* of those */
    int last_error;               /* of the latest failure */
    uint64_t streak;              /* ticks in a row that have failed, each with all its attempts */
    uint64_t missed;              /* ticks that its late rule has merged or skipped */
    uint64_t reserved[2];
} horae_job_info;

/* Copies every task that is waiting for its time or running, in order of id. `*jobs` is one block,
 * names included: free() it. The scheduler goes on meanwhile, so a task that comes or goes during
 * the call may be left out. */
HORAE_MUST_CHECK horae_status horae_scheduler_jobs(horae_scheduler *scheduler,
                                                   horae_job_info **jobs, size_t *count);

/* One task's row, in constant time. Its name is valid while the future is. HORAE_TOO_LATE if the
 * task has ended. HORAE_INVALID if it is not on a scheduler, or still follows another future. */
HORAE_MUST_CHECK horae_status horae_future_info(horae_future *future, horae_job_info *info);

/* A number that no other task of its scheduler has or will have; 0 if it is not on one. */
uint64_t horae_future_id(const horae_future *future);

HORAE_END_API

#endif
