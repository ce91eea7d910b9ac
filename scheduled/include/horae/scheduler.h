/* The scheduled executor: an executor whose tasks wait for their time.
 *
 * Delays use the monotonic clock, and a negative one means now. Nothing ever runs early. Due tasks
 * start in deadline order, and equal deadlines from one thread in the order they were submitted.
 * The runs of one series never overlap.
 *
 * The calls that take a task follow horae_submit: `*future` is written before the task can start
 * and is NULL on error, a NULL `future` is fire and forget, and on error the caller still owns
 * `arg`. */
#ifndef HORAE_SCHEDULER_H
#define HORAE_SCHEDULER_H

#include <horae/clock.h>
#include <horae/executor.h>

HORAE_BEGIN_API

typedef struct horae_scheduler horae_scheduler;

/* What a fixed rate or a cron job does about ticks that passed before it could run: during a long
 * run, a busy spell, a suspend, or a step of the wall clock by up to three hours. */
typedef enum {
    HORAE_LATE_DEFAULT = 0, /* for a job, its scheduler's rule; for a scheduler, merge */
    HORAE_LATE_MERGE,       /* one run now (see horae_run_missed), then back on the grid */
    HORAE_LATE_CATCH_UP,    /* every tick runs, back to back, as in Java */
    /* Waits for the next tick on the grid. A tick is skipped if it passed during the previous run,
     * or cannot start before the next tick or within a minute. */
    HORAE_LATE_SKIP,
} horae_late;

/* What a series does when a run fails. Either way the failure hook is told. */
typedef enum {
    HORAE_FAILURE_DEFAULT = 0, /* for a job, its scheduler's rule; for a scheduler, continue */
    HORAE_FAILURE_CONTINUE,
    HORAE_FAILURE_END, /* its future ends as HORAE_FAILED, as in Java */
} horae_failure;

/* Zero is the default for every field. */
typedef struct horae_scheduler_options {
    /* 0: the CPUs this process may use, and at least 2. The scheduler then adds threads, up to 256,
     * while a due task has waited for a few milliseconds and the workers are blocked rather than
     * computing. It also adds one when a task is due and no run has ended for 100 ms. On a manual
     * clock only that second rule holds, and a thread is added at once if all wait on the clock.
     *
     * If you give a number, here or to horae_executor_resize, it never adds threads beyond it. */
    unsigned threads HORAE_ZERO_;
    /* How many tasks may wait; 0: unbounded. A series or a retry counts until it ends. */
    size_t max_pending HORAE_ZERO_;
    horae_rejection rejection HORAE_ZERO_;    /* beyond that. No policy runs a task early */
    horae_duration block_timeout HORAE_ZERO_; /* as for an executor */
    horae_clock *clock HORAE_ZERO_;           /* NULL: the system's clocks */
    horae_late late HORAE_ZERO_;
    horae_failure failure HORAE_ZERO_;
    bool shutdown_cancels_delayed HORAE_ZERO_; /* shutdown cancels one-shots that are not yet due */
    /* Series go on after shutdown, until they end or the scheduler is destroyed. */
    bool shutdown_keeps_series HORAE_ZERO_;
    /* Idle threads leave after this long; 0: added ones after 60 s, and the rest never. One stays
     * while any task is waiting. */
    horae_duration keep_alive HORAE_ZERO_;
    /* No workers: tasks run in horae_scheduler_run_due. Then `threads` and `keep_alive` must be 0,
     * and `rejection` cannot be HORAE_REJECT_CALLER_RUNS. */
    bool caller_driven HORAE_ZERO_;
    horae_thread_options thread HORAE_ZERO_;
    horae_hooks hooks HORAE_ZERO_;
    /* How late a timer may be in order to share a wake-up with another, but never more than half of
     * its delay or period. 0: a thousandth of that, and at most 1 ms. Negative: none. A timer with
     * no other that close is not delayed, and on a manual clock none is. */
    horae_duration slack HORAE_ZERO_;
    uint64_t reserved[7] HORAE_ZERO_; /* must be zero */
} horae_scheduler_options;

/* NULL if the options are valid; else a static sentence that names the field at fault. */
const char *horae_scheduler_options_check(const horae_scheduler_options *options);

/* Makes a scheduler. NULL options are the defaults. No thread starts until there is work. */
HORAE_MUST_CHECK horae_status horae_scheduler_create(const horae_scheduler_options *options,
                                                     horae_scheduler **scheduler);

/* The scheduler as an executor; borrowed. Every executor call works on it, and a task submitted to
 * it is due at once. */
horae_executor *horae_scheduler_executor(horae_scheduler *scheduler);

/* Shuts the scheduler down and frees it, as horae_executor_destroy does. A caller-driven scheduler
 * runs its due one-shots in this call, and then asks the runs that are left to
 * horae_run_finish_with to stop, which cancels their futures. */
void horae_scheduler_destroy(horae_scheduler *scheduler);

/* Runs the task once, after `delay`. */
HORAE_MUST_CHECK horae_status horae_schedule(horae_scheduler *scheduler, horae_task task,
                                             horae_duration delay, horae_future **future);

/* Runs it at `initial_delay`, and on a grid of `period` from there, however long each run takes.
 * `period` must be positive. The future stays pending until the series ends. */
HORAE_MUST_CHECK horae_status horae_schedule_at_fixed_rate(horae_scheduler *scheduler,
                                                           horae_task task,
                                                           horae_duration initial_delay,
                                                           horae_duration period,
                                                           horae_future **future);

/* Runs it at `initial_delay`, and then `delay` after the end of each run. `delay` must be
 * positive. */
HORAE_MUST_CHECK horae_status horae_schedule_with_fixed_delay(horae_scheduler *scheduler,
                                                              horae_task task,
                                                              horae_duration initial_delay,
                                                              horae_duration delay,
                                                              horae_future **future);

/* How long until the task is next due. 0 if it is due, running or done, or not on a scheduler;
 * HORAE_FOREVER if it is paused, or its `skip` refuses every slot in sight. Also 0 while `skip` has
 * yet to be asked about the time that the clock was set to. */
horae_duration horae_future_delay(const horae_future *future);

/* Makes a waiting task due `delay` from now, sooner or later than it was. It never allocates. A
 * fixed rate's grid moves with it; a cron job's later slots do not; a paused series stays paused.
 * A job with a `skip` moves the first slot that it lets through, if any; asking it may allocate.
 *
 * On HORAE_OK the old deadline will not fire. HORAE_TOO_LATE if the task has started or is done.
 * HORAE_INVALID if it has no deadline: it is not on a scheduler, or still follows another future.
 * HORAE_SHUT_DOWN if the scheduler is closing and keeps no delayed task of its kind. */
HORAE_MUST_CHECK horae_status horae_future_reschedule(horae_future *future, horae_duration delay);

/* Cancels any future unless it is done within `timeout` on the scheduler's clock. That happens on a
 * thread kept for timeouts, so on time even when every worker is busy; on a caller-driven
 * scheduler, in the loop. This call never waits. Destroying the scheduler lifts the timeout. */
HORAE_MUST_CHECK horae_status horae_future_cancel_after(horae_future *future,
                                                        horae_scheduler *scheduler,
                                                        horae_duration timeout);

/* A caller-driven scheduler's descriptor, or -1. It is readable while horae_scheduler_run_due may
 * have something to do, and works edge-triggered too. Only poll it: do not read or close it. */
int horae_scheduler_fd(const horae_scheduler *scheduler);

/* Runs up to `limit` of the tasks that are due, on this thread; 0 is no limit. What falls due
 * meanwhile is left for the next call. `ran`, if not NULL, gets how many ran.
 *
 * HORAE_INVALID if the scheduler is not caller-driven, or another such call is in progress. */
horae_status horae_scheduler_run_due(horae_scheduler *scheduler, size_t limit, size_t *ran);

HORAE_END_API

#endif
