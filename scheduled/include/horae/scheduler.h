/* The scheduler: an executor whose tasks wait until they are due.
 *
 * A one-shot is a task that runs once. A series is a task that runs many times: at a fixed rate,
 * with a fixed delay or on a cron schedule. Each time at which a series is due is a tick. The runs
 * of one series never overlap.
 *
 * Delays are measured on the monotonic clock, and a negative delay means now. Nothing ever runs
 * early. Tasks that are due start in deadline order. Tasks with equal deadlines that one thread
 * submitted start in the order it submitted them.
 *
 * The calls that take a task work as horae_submit does. `*future` is written before the task can
 * start, and the caller must release it. Pass NULL for `future` if you do not want one. On error
 * `*future` is NULL, and the caller still owns `arg`. */
#ifndef HORAE_SCHEDULER_H
#define HORAE_SCHEDULER_H

#include <horae/clock.h>
#include <horae/executor.h>

HORAE_BEGIN_API

typedef struct horae_scheduler horae_scheduler;

/* The late rule: what a fixed-rate or cron job does about ticks that passed before it could run.
 * Ticks can pass during a long run, while the workers are busy, during a suspend, or when the wall
 * clock is set forward by up to three hours. */
typedef enum {
    /* For a job, this means its scheduler's rule. For a scheduler, it means HORAE_LATE_MERGE. */
    HORAE_LATE_DEFAULT = 0,
    /* One run, now, stands for all the ticks that passed (see horae_run_missed). Later ticks keep
     * their times. */
    HORAE_LATE_MERGE,
    /* Every tick that passed gets its own run, back to back, as in Java. */
    HORAE_LATE_CATCH_UP,
    /* The job drops late ticks and waits for its next one. A tick is dropped if it passed during
     * the previous run, if its run cannot start before the next tick, or if its run cannot start
     * within a minute. */
    HORAE_LATE_SKIP,
} horae_late;

/* What a series does when a tick fails, which is when its run fails and will not be retried. In
 * each case the failure hook is called. */
typedef enum {
    /* For a job, this means its scheduler's rule. For a scheduler, it means
     * HORAE_FAILURE_CONTINUE. */
    HORAE_FAILURE_DEFAULT = 0,
    HORAE_FAILURE_CONTINUE,
    HORAE_FAILURE_END, /* the series ends, and its future is HORAE_FAILED, as in Java */
} horae_failure;

/* Options for a scheduler. Zero is the default for every field. */
typedef struct horae_scheduler_options {
    /* How many worker threads the scheduler may start. If you give a number, here or to
     * horae_executor_resize, the scheduler never adds threads beyond it.
     *
     * 0: as many as the CPUs that this process may use, and at least 2. The scheduler then adds
     * threads when it needs them, up to 256. It adds them while a due task has waited for a few
     * milliseconds and the workers are blocked rather than computing. It also adds one when a task
     * is due and no run has ended for 100 ms. On a manual clock only that second rule applies, and
     * a thread is added at once if all the workers are waiting on the clock. */
    unsigned threads HORAE_ZERO_;
    /* How many tasks may be waiting; 0: unbounded. A series or a retry counts until it ends, even
     * while it runs. */
    size_t max_pending HORAE_ZERO_;
    /* What a submit does once `max_pending` is reached. No policy runs a task before it is due. */
    horae_rejection rejection HORAE_ZERO_;
    horae_duration block_timeout HORAE_ZERO_; /* as in horae_executor_options */
    horae_clock *clock HORAE_ZERO_;           /* a manual clock; NULL: the system's clocks */
    horae_late late HORAE_ZERO_;
    horae_failure failure HORAE_ZERO_;
    /* If true, shutdown cancels the one-shots that are not yet due. By default they still run. */
    bool shutdown_cancels_delayed HORAE_ZERO_;
    /* If true, series go on after shutdown, until they end or the scheduler is destroyed. By
     * default shutdown cancels them. */
    bool shutdown_keeps_series HORAE_ZERO_;
    /* How long a thread may be idle before it exits. 0: the threads that the scheduler added exit
     * after 60 s, and the others never do. One thread stays for as long as any task is waiting. */
    horae_duration keep_alive HORAE_ZERO_;
    /* If true, the scheduler has no workers, and its tasks run only when you call
     * horae_scheduler_run_due. `threads` and `keep_alive` must then be 0, and `rejection` cannot be
     * HORAE_REJECT_CALLER_RUNS. */
    bool caller_driven HORAE_ZERO_;
    horae_thread_options thread HORAE_ZERO_;
    horae_hooks hooks HORAE_ZERO_;
    /* How late a timer may fire so that it can share a wake-up with another timer, which saves CPU.
     * A timer's slack is never more than half of its delay or period. 0: a thousandth of its delay
     * or period, and at most 1 ms. Negative: no slack. A timer is not delayed if no other is due
     * within its slack, or if the clock is manual. */
    horae_duration slack HORAE_ZERO_;
    uint64_t reserved[7] HORAE_ZERO_; /* must be zero */
} horae_scheduler_options;

/* Returns NULL if the options are valid. Otherwise it returns a static sentence that names the
 * field at fault. */
const char *horae_scheduler_options_check(const horae_scheduler_options *options);

/* Makes a scheduler, which the caller frees with horae_scheduler_destroy. NULL options are the
 * defaults. No thread starts until there is work. If it returns HORAE_INVALID for the options,
 * horae_scheduler_options_check says why. It can also return HORAE_NO_MEMORY. On error `*scheduler`
 * is NULL. */
HORAE_MUST_CHECK horae_status horae_scheduler_create(const horae_scheduler_options *options,
                                                     horae_scheduler **scheduler);

/* Returns the scheduler as an executor, for the calls in <horae/executor.h>. It is the same object,
 * so horae_executor_destroy on it destroys the scheduler: destroy only one of the two. A task that
 * is submitted to it is due at once. Every executor call works on it, except that a caller-driven
 * scheduler has no threads to prestart, resize or keep alive. */
horae_executor *horae_scheduler_executor(horae_scheduler *scheduler);

/* Shuts the scheduler down and frees it, as horae_executor_destroy does. A caller-driven scheduler
 * runs its due one-shots in this call. It then asks the runs that still wait in
 * horae_run_finish_with to stop, which cancels the futures that they wait for. */
void horae_scheduler_destroy(horae_scheduler *scheduler);

/* Runs the task once, after `delay`. */
HORAE_MUST_CHECK horae_status horae_schedule(horae_scheduler *scheduler, horae_task task,
                                             horae_duration delay, horae_future **future);

/* Runs the task after `initial_delay`, and then every `period`. The ticks are counted from the
 * first one, so they do not drift, however long each run takes. horae_late says what happens to
 * ticks that are missed. `period` must be positive. The future is not done until the series
 * ends. */
HORAE_MUST_CHECK horae_status horae_schedule_at_fixed_rate(horae_scheduler *scheduler,
                                                           horae_task task,
                                                           horae_duration initial_delay,
                                                           horae_duration period,
                                                           horae_future **future);

/* Runs the task after `initial_delay`, and then again `delay` after the end of each run. `delay`
 * must be positive. The future is not done until the series ends. */
HORAE_MUST_CHECK horae_status horae_schedule_with_fixed_delay(horae_scheduler *scheduler,
                                                              horae_task task,
                                                              horae_duration initial_delay,
                                                              horae_duration delay,
                                                              horae_future **future);

/* Returns how long it is until the task is next due. Returns 0 if the task is due, running or done,
 * or is not on a scheduler. Returns HORAE_FOREVER if it is a paused series.
 *
 * For a cron job with a `skip` function (see horae_job_options), it returns HORAE_FOREVER if `skip`
 * has refused every upcoming slot that it was asked about. After the wall clock is set, it returns
 * 0 until `skip` has been asked about the new time. */
horae_duration horae_future_delay(const horae_future *future);

/* Moves a waiting task so that it is due `delay` from now, which may be sooner or later than
 * before. A series or a retry can be moved between its runs. The move also drops a run that
 * horae_series_run_now added and that has not started. For a fixed rate, all later ticks move with
 * it. For a cron job, the later slots stay as they are. A paused series stays paused. For a cron
 * job with a `skip` function, the run that moves is that of the first slot that `skip` allows, if
 * there is one. The call never allocates memory, except that it may in order to ask `skip`.
 *
 * On HORAE_OK the task will not run at its old deadline. Otherwise it returns one of these:
 *
 *   HORAE_TOO_LATE   the task is running or done
 *   HORAE_INVALID    the task has no deadline: it is not on a scheduler, or it is a continuation
 *                    that still waits for its source
 *   HORAE_SHUT_DOWN  the scheduler is shutting down, and keeps no delayed task of this kind */
HORAE_MUST_CHECK horae_status horae_future_reschedule(horae_future *future, horae_duration delay);

/* Sets a timeout on a future of any kind: the future is cancelled unless it is done within
 * `timeout` on the scheduler's clock. This call never waits. A second call adds a second timeout,
 * and does not replace the first. Returns HORAE_SHUT_DOWN if the scheduler has been shut down.
 *
 * The cancel runs on a thread that the scheduler keeps for timeouts, so it is on time even when
 * every worker is busy. On a caller-driven scheduler it runs in horae_scheduler_run_due. If the
 * scheduler is destroyed first, the timeout is dropped and the future is left alone. */
HORAE_MUST_CHECK horae_status horae_future_cancel_after(horae_future *future,
                                                        horae_scheduler *scheduler,
                                                        horae_duration timeout);

/* Returns the file descriptor of a caller-driven scheduler, or -1 for any other scheduler. The
 * descriptor is readable while horae_scheduler_run_due may have something to do. It also works with
 * edge-triggered polling. Only poll it: do not read or close it. */
int horae_scheduler_fd(const horae_scheduler *scheduler);

/* Runs up to `limit` of a caller-driven scheduler's due tasks, on this thread. A `limit` of 0 means
 * no limit. Tasks that fall due during the call are left for the next call. If `ran` is not NULL,
 * it gets how many tasks ran.
 *
 * Returns HORAE_INVALID if the scheduler is not caller-driven, or if another call of this function
 * on it is in progress. */
horae_status horae_scheduler_run_due(horae_scheduler *scheduler, size_t limit, size_t *ran);

HORAE_END_API

#endif
