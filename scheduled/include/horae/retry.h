/* Delayed retries. One future stands for all attempts, and no worker is held between them. It ends
 * as HORAE_OK at the first success, as HORAE_FAILED when the policy gives up, and as
 * HORAE_CANCELLED on a cancel; horae_future_error has the last attempt's error.
 *
 * At shutdown and destroy a first attempt is treated as any one-shot, and a later one runs if it
 * was already due. No further one is armed: the retry ends as HORAE_CANCELLED. If no future and no
 * `finished` can show that, the failure hook is told of its last error. */
#ifndef HORAE_RETRY_H
#define HORAE_RETRY_H

#include <horae/scheduler.h>

HORAE_BEGIN_API

/* For `max_attempts`: there is no limit. */
#define HORAE_RETRY_FOREVER (~0U)

/* Zero is the default for every field. */
typedef struct horae_retry_policy {
    unsigned max_attempts HORAE_ZERO_;        /* 0: 3. The first starts at once */
    horae_duration first_backoff HORAE_ZERO_; /* 0: 100 ms, or max_backoff if that is shorter */
    /* 0: 30 s, or 30 times first_backoff if that is longer. */
    horae_duration max_backoff HORAE_ZERO_;
    double multiplier HORAE_ZERO_; /* 0: 2; otherwise at least 1 */
    /* From the start of the first attempt; 0: no limit. It gives up as soon as the next attempt
     * could not start in time, and an attempt that is running then is asked to stop. */
    horae_duration total_timeout HORAE_ZERO_;
    horae_duration attempt_timeout HORAE_ZERO_; /* a run timeout for each attempt; 0: none */
    bool no_jitter HORAE_ZERO_; /* by default each wait is cut at random, by at most half */
    uint64_t seed HORAE_ZERO_;  /* makes that repeatable; 0: differs for every operation */
    /* Called on the worker after a failed attempt, when another will follow after `wait`. */
    void (*on_retry)(void *arg, unsigned attempt, int error, horae_duration wait) HORAE_ZERO_;
    uint64_t reserved[4] HORAE_ZERO_; /* must be zero */
} horae_retry_policy;

/* Runs the task now, and again after each failure. A NULL policy is the defaults; it is copied.
 * horae_job_options_check explains a refused one that it is given as `.retry`. */
HORAE_MUST_CHECK horae_status horae_schedule_retry(horae_scheduler *scheduler, horae_task task,
                                                   const horae_retry_policy *policy,
                                                   horae_future **future);

/* If this attempt fails, it is the last. */
void horae_run_no_retry(horae_run *run);

/* If this attempt fails, the next starts after `wait`, as a server's Retry-After asks. It is not
 * capped, and jitter only lengthens it, by up to a tenth. The limits on attempts and total time
 * still hold. With no `total_timeout`, a wait of more than a day ends the retry as failed, unless
 * its `max_attempts` is HORAE_RETRY_FOREVER. */
void horae_run_retry_after(horae_run *run, horae_duration wait);

/* For "not yet": a 429, or a file that has not arrived. Call it and return non-zero; a run that
 * returns 0 has succeeded. The same attempt is then made again after `wait`, however long that is,
 * with any jitter that the task's policy adds to horae_run_retry_after. Of these two calls, the
 * later one counts.
 *
 * The run does not count against `max_attempts` or the backoff, or as a failure, and `on_retry` is
 * not told. It works for any task on a scheduler, even one with no retry policy.
 *
 * The run has failed after all if it cannot be made again: within `total_timeout`, after
 * horae_run_no_retry or horae_series_end, or because the task is not on a scheduler. Shutdown drops
 * a task that is snoozing, as it does one that waits to be retried. */
void horae_run_snooze(horae_run *run, horae_duration wait);

HORAE_END_API

#endif
