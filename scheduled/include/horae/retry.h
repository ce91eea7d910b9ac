/* Retries: a task that runs again, after a wait, each time it fails. Each run is an attempt. One
 * future stands for all the attempts, and no worker is held between them. The future ends as
 * HORAE_OK at the first success, as HORAE_FAILED when the policy gives up, or as HORAE_CANCELLED if
 * it is cancelled. horae_future_error gives the last attempt's error.
 *
 * When the scheduler is shut down or destroyed, a first attempt is treated like any one-shot task.
 * A later attempt runs only if it was already due. No further attempt is scheduled, and a retry
 * that needed one ends as HORAE_CANCELLED. If that task has no future and no `finished` to show
 * this, the failure hook is called with its last error. */
#ifndef HORAE_RETRY_H
#define HORAE_RETRY_H

#include <horae/scheduler.h>

HORAE_BEGIN_API

/* For `max_attempts`: there is no limit. */
#define HORAE_RETRY_FOREVER (~0U)

/* How often, and how soon, a failed task is tried again. The wait between two attempts is called
 * the backoff. Zero is the default for every field. */
typedef struct horae_retry_policy {
    /* The most attempts, including the first, which has no backoff before it; 0: 3. */
    unsigned max_attempts HORAE_ZERO_;
    /* The backoff after the first attempt. 0: 100 ms, or `max_backoff` if that is shorter. */
    horae_duration first_backoff HORAE_ZERO_;
    /* The longest backoff. 0: 30 s, or 30 times `first_backoff` if that is longer. */
    horae_duration max_backoff HORAE_ZERO_;
    /* Each backoff is this many times the one before; 0: 2. Any other value must be at least 1. */
    double multiplier HORAE_ZERO_;
    /* The time allowed for all attempts and waits, from the start of the first attempt; 0: no
     * limit. The retry gives up as soon as its next attempt could not start within that time. An
     * attempt that is still running when the time is up is asked to stop. */
    horae_duration total_timeout HORAE_ZERO_;
    /* An attempt that runs for this long is asked to stop, as by a job's `run_timeout`; 0: no
     * limit. That does not interrupt a system call: see horae_run_on_stop. */
    horae_duration attempt_timeout HORAE_ZERO_;
    /* By default each backoff is shortened at random, by at most half. True turns that jitter
     * off. */
    bool no_jitter HORAE_ZERO_;
    /* Seeds the jitter, to make it repeatable. 0: the jitter differs for every task. */
    uint64_t seed HORAE_ZERO_;
    /* Called on the worker after an attempt has failed, if another attempt will follow after
     * `wait`. `arg` is the task's, and `attempt` and `error` are those of the attempt that
     * failed. */
    void (*on_retry)(void *arg, unsigned attempt, int error, horae_duration wait) HORAE_ZERO_;
    uint64_t reserved[4] HORAE_ZERO_; /* must be zero */
} horae_retry_policy;

/* Runs the task now, and again after each failure, until it succeeds or the policy gives up. The
 * policy is copied, and NULL means the defaults. A bad policy is HORAE_INVALID. To learn what is
 * wrong with it, pass it to horae_job_options_check as the `retry` option. */
HORAE_MUST_CHECK horae_status horae_schedule_retry(horae_scheduler *scheduler, horae_task task,
                                                   const horae_retry_policy *policy,
                                                   horae_future **future);

/* Makes this attempt the last: if it fails, the task is not retried. In a series only this tick
 * fails, and the failure rule (see horae_failure) decides whether the series goes on. */
void horae_run_no_retry(horae_run *run);

/* If this attempt fails, the next one starts after `wait` instead of the usual backoff. Use it to
 * obey a server's Retry-After. `max_backoff` does not cap `wait`, and jitter only lengthens it, by
 * up to a tenth. `max_attempts` and `total_timeout` still apply.
 *
 * If the policy has no `total_timeout`, a `wait` of more than a day ends the retry as failed,
 * unless `max_attempts` is HORAE_RETRY_FOREVER. */
void horae_run_retry_after(horae_run *run, horae_duration wait);

/* Puts the task off without using an attempt. Use it when the answer is "not yet", as with an HTTP
 * 429 or a file that has not arrived. Call it and then return non-zero, because a run that returns
 * 0 has succeeded. The same attempt is then made again after `wait`, however long that is. If the
 * task's policy has jitter, it lengthens `wait` as for horae_run_retry_after. If a run makes both
 * of these calls, the later one counts.
 *
 * A run that snoozes does not count as a failure or against `max_attempts`, and does not lengthen
 * the backoff. `on_retry` is not called. Any task on a scheduler can snooze, even one with no retry
 * policy.
 *
 * The run counts as failed after all if the attempt cannot be made again. That happens if it could
 * not start within `total_timeout`, after horae_run_no_retry or horae_series_end, and if the task
 * is not on a scheduler. Shutdown drops a task that is snoozing, as it drops one that waits to be
 * retried. */
void horae_run_snooze(horae_run *run, horae_duration wait);

HORAE_END_API

#endif
