/* The executor: a pool of worker threads that run tasks.
 *
 * A submit does the first of these that applies:
 *
 *   - If the pool has fewer than `core_threads` threads, it starts one.
 *   - If the queue has room, it queues the task.
 *   - If the pool has fewer than `max_threads` threads, it starts one.
 *   - Otherwise the pool is saturated, and the rejection policy decides.
 *
 * An unbounded queue is never full, so a pool with one grows towards `max_threads` whenever no
 * worker is free.
 *
 * A scheduler is an executor too, so some comments here mention its tasks. A series is a task that
 * runs periodically, a retry is one that runs again after a failure, and a one-shot runs only once.
 *
 * Every call is safe on any thread. In a forked child, an inherited executor refuses work with
 * HORAE_SHUT_DOWN, and its other calls return at once. */
#ifndef HORAE_EXECUTOR_H
#define HORAE_EXECUTOR_H

#include <horae/future.h>
#include <horae/queue.h>
#include <horae/thread.h>

HORAE_BEGIN_API

typedef struct horae_executor horae_executor;

/* The most threads that one executor may have. */
#define HORAE_MAX_THREADS 1000000U

/* The rejection policy: what a submit does when the pool is saturated. After shutdown a submit
 * always returns HORAE_SHUT_DOWN, whatever the policy. */
typedef enum {
    /* Returns HORAE_REJECTED. It does not abort the process. */
    HORAE_REJECT_ABORT = 0,
    /* Returns HORAE_OK, but the task ends as cancelled without running. */
    HORAE_REJECT_DISCARD,
    /* Makes room by cancelling the waiting one-shot that was accepted first. If there is none, it
     * cancels the new task. */
    HORAE_REJECT_DISCARD_OLDEST,
    /* Runs the task on the submitting thread, if it is a one-shot that is due and has no group. For
     * any other task it returns HORAE_REJECTED. */
    HORAE_REJECT_CALLER_RUNS,
    /* Waits for room, for up to `block_timeout`. */
    HORAE_REJECT_BLOCK,
    /* Calls `hooks.rejected`, which decides. */
    HORAE_REJECT_CUSTOM,
} horae_rejection;

/* What `hooks.rejected` is told of a submit that found the pool saturated. */
typedef struct {
    horae_executor *executor;
    horae_task task;
    horae_duration delay;  /* how long until the task would be due; 0 if it is due now */
    bool repeats;          /* true if the task is a series or a retry */
    horae_future **future; /* as passed to the submit; may be NULL */
} horae_rejected_task;

/* A run, as hooks see it. */
typedef struct {
    const char *name; /* may be NULL */
    void *arg;
    int error;       /* what the run returned; 0 if it has not yet returned */
    uint64_t streak; /* for the `failed` hook: this task's failures in a row, this one included */
    /* When the run was due and when it started, on the scale of horae_clock_now. So `started` minus
     * `due` is how long it waited in the queue or how late it was, including any wait for its
     * group. Both are 0 if the task is being reported because it was dropped. */
    horae_duration due, started;
    /* If the run failed, the text that it gave to horae_run_explain, or NULL. The text is not
     * escaped. */
    const char *explanation;
    uint64_t reserved[3];
} horae_run_info;

/* Functions that an executor calls when something happens. All are optional. Each gets `context`,
 * and none runs under a lock of the library's. What a hook is passed is valid until it returns. */
typedef struct horae_hooks {
    void *context HORAE_ZERO_;
    /* Called before and after each run on a worker, but not for a run that HORAE_REJECT_CALLER_RUNS
     * makes on the submitting thread. If a run uses horae_run_finish_with, `after_run` is called
     * when the run ends, on the thread that ends it. */
    void (*before_run)(void *context, const horae_run_info *run) HORAE_ZERO_;
    void (*after_run)(void *context, const horae_run_info *run) HORAE_ZERO_;
    /* The failure hook. It is called for a failure that you could not otherwise see: that of a task
     * which has no `finished` and whose future nobody kept, or that of one tick of a series, after
     * the tick's last attempt. Without this hook, the first of a task's failures in a row is logged
     * as one line, by default to stderr (see horae_set_log). */
    void (*failed)(void *context, const horae_run_info *run) HORAE_ZERO_;
    /* Called under HORAE_REJECT_CUSTOM when the pool is saturated. The submit returns whatever this
     * returns. If that is an error, the submitter still owns `arg`. If it is HORAE_OK, the hook has
     * taken the task over, and must see that its `finished` and `cleanup` are called. The simplest
     * way is to submit the task elsewhere, on this thread, and pass on `task->future`.
     *
     * Until the hook sets `*task->future`, that holds a shared future which is already cancelled.
     * The shared future needs no release, and horae_future_take never marks it as taken. Do not
     * store NULL there. */
    horae_status (*rejected)(void *context, const horae_rejected_task *task) HORAE_ZERO_;
    /* Called once, in HORAE_STATE_TIDYING, when every task is done and every worker has left. */
    void (*terminated)(void *context) HORAE_ZERO_;
    uint64_t reserved[4] HORAE_ZERO_; /* must be zero */
} horae_hooks;

/* Options for a thread pool. Zero is the default for every field. */
typedef struct horae_executor_options {
    /* How many threads the pool keeps when it is idle. If this and `max_threads` are both 0, it is
     * the number of CPUs that this process may use. */
    unsigned core_threads HORAE_ZERO_;
    unsigned max_threads HORAE_ZERO_; /* the most threads; 0: the same as `core_threads` */
    /* How long a thread beyond `core_threads` may be idle before it exits; 0: 60 s. */
    horae_duration keep_alive HORAE_ZERO_;
    /* If true, core threads also exit once they have been idle for `keep_alive`. */
    bool core_threads_time_out HORAE_ZERO_;
    horae_queue_kind queue HORAE_ZERO_;
    /* The most tasks that the queue holds; 0: unbounded. An array queue needs a capacity. For a
     * synchronous queue it must be 0. */
    size_t queue_capacity HORAE_ZERO_;
    horae_rejection rejection HORAE_ZERO_;
    /* Under HORAE_REJECT_BLOCK, how long a submit waits for room before it returns HORAE_TIMED_OUT;
     * 0: no limit. With no limit, a submit from one of the pool's workers can return
     * HORAE_DEADLOCK, as horae_future_get can. */
    horae_duration block_timeout HORAE_ZERO_;
    horae_thread_options thread HORAE_ZERO_;
    horae_hooks hooks HORAE_ZERO_;
    uint64_t reserved[8] HORAE_ZERO_; /* must be zero */
} horae_executor_options;

#ifdef __clang__ /* HORAE_ZERO_ does not change how a struct is returned */
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"
#endif

/* Returns options for a pool with `threads` threads and an unbounded queue. If `threads` is 0, it
 * is the number of CPUs that this process may use. */
horae_executor_options horae_fixed_pool(unsigned threads);

/* Returns options for a pool with one thread, which runs tasks one at a time in the order they were
 * submitted. */
horae_executor_options horae_single_thread(void);

/* Returns options for a pool that queues nothing: each task gets an idle thread or a new one, up to
 * HORAE_MAX_THREADS. A thread exits once it has been idle for 60 s. */
horae_executor_options horae_cached_pool(void);

#ifdef __clang__
#pragma clang diagnostic pop
#endif

/* Returns NULL if the options are valid. Otherwise it returns a static sentence that names the
 * field at fault. */
const char *horae_executor_options_check(const horae_executor_options *options);

/* Makes a thread pool, which the caller frees with horae_executor_destroy. NULL options are the
 * defaults. No thread starts until there is work. If it returns HORAE_INVALID for the options,
 * horae_executor_options_check says why. It can also return HORAE_NO_MEMORY. On error `*executor`
 * is NULL. */
HORAE_MUST_CHECK horae_status horae_executor_create(const horae_executor_options *options,
                                                    horae_executor **executor);

/* Submits a task to run on the executor. `*future` gets the task's future, which the caller must
 * release. It is written before the task can start, and is NULL on error. Pass NULL for `future` if
 * you do not want one.
 *
 * Returns HORAE_INVALID if the task has no `fn`, and HORAE_SHUT_DOWN after a shutdown. If the pool
 * is saturated, its rejection policy decides, and by default the call returns HORAE_REJECTED. It
 * can also return HORAE_NO_MEMORY or HORAE_NO_THREAD. After any error the task was not accepted,
 * and the caller still owns `arg`. */
HORAE_MUST_CHECK horae_status horae_submit(horae_executor *executor, horae_task task,
                                           horae_future **future);

/* The same as horae_submit with a NULL `future`. */
HORAE_MUST_CHECK horae_status horae_execute(horae_executor *executor, horae_task task);

/* Makes `task` a continuation of `source`: it runs on `executor` once `source` is done, whatever
 * the outcome. The task gets `source` from horae_run_source. If `executor` is NULL, the
 * continuation is inline: it runs on the thread that ends `source`, or in this call if `source` is
 * already done. `future` is as for horae_submit.
 *
 * The executor accepts the task in this call. So a full queue can neither refuse the task nor lose
 * it, and it still runs after a later horae_executor_shutdown. If the executor is already shut
 * down, the call returns HORAE_SHUT_DOWN. Cancelling `future` does not cancel `source`. */
HORAE_MUST_CHECK horae_status horae_future_then(horae_future *source, horae_executor *executor,
                                                horae_task task, horae_future **future);

/* Submits `count` tasks, and waits up to `timeout` for all of them to end. Returns HORAE_OK if they
 * all ended in time, even if some failed. Otherwise it cancels those that have not ended, and
 * returns HORAE_TIMED_OUT, HORAE_INTERRUPTED, HORAE_DEADLOCK or the error of a submit that failed.
 *
 * Unless it returns HORAE_INVALID, every task has been cleaned up when it returns, even a task that
 * was never submitted. So a running task that ignores the request to stop delays the return past
 * the timeout.
 *
 * If `futures` is not NULL, it must have room for `count`. It gets each task's future, which is
 * done, or NULL for a task that was never accepted. The caller releases those futures. */
HORAE_MUST_CHECK horae_status horae_invoke_all(horae_executor *executor, const horae_task tasks[],
                                               size_t count, horae_duration timeout,
                                               horae_future *futures[]);

/* Like horae_invoke_all, but waits only until one task succeeds. It then cancels the rest, and
 * returns HORAE_OK. If none succeeds, it returns the outcome of the last task to end. `count` must
 * not be 0.
 *
 * If `winner` is not NULL, it gets the future of the task that decided the outcome, or NULL if none
 * did. The caller releases that future. */
HORAE_MUST_CHECK horae_status horae_invoke_any(horae_executor *executor, const horae_task tasks[],
                                               size_t count, horae_duration timeout,
                                               horae_future **winner);

/* Starts the core threads now, instead of when work arrives. Returns HORAE_NO_THREAD or
 * HORAE_NO_MEMORY if it could not start them all, HORAE_SHUT_DOWN after a shutdown, and
 * HORAE_INVALID for a caller-driven scheduler. */
horae_status horae_executor_prestart(horae_executor *executor);

/* Changes `core_threads` and `max_threads` together. Both mean what they do in
 * horae_executor_options, zero included. Threads beyond the new maximum exit as they finish their
 * tasks. Threads beyond the new core size exit once they have been idle for the keep-alive. Returns
 * HORAE_INVALID for sizes that the options would not allow, or for a caller-driven scheduler. After
 * an error nothing has changed. */
HORAE_MUST_CHECK horae_status horae_executor_resize(horae_executor *executor, unsigned core_threads,
                                                    unsigned max_threads);

/* Changes the options `keep_alive` and `core_threads_time_out`. The new values also apply to
 * threads that are already idle. A `keep_alive` of 0 means 60 s, even on a scheduler. Returns
 * HORAE_INVALID if it is negative, or for a caller-driven scheduler. */
HORAE_MUST_CHECK horae_status horae_executor_set_keep_alive(horae_executor *executor,
                                                            horae_duration keep_alive,
                                                            bool core_threads_time_out);

typedef enum {
    HORAE_STATE_RUNNING = 0,
    HORAE_STATE_SHUTDOWN,   /* refuses new work, and finishes what it has */
    HORAE_STATE_STOP,       /* has dropped its waiting tasks, and asked the running ones to stop */
    HORAE_STATE_TIDYING,    /* is calling the `terminated` hook */
    HORAE_STATE_TERMINATED, /* every task is done and every worker has left */
} horae_state;

/* An executor's state, sizes and counters. When no task is waiting or running, submitted ==
 * completed + failed + cancelled + rejected. A series or a retry counts in those as one task,
 * according to how it ends. */
typedef struct {
    horae_state state;
    unsigned core_threads;
    unsigned max_threads;
    horae_duration keep_alive;
    bool core_threads_time_out;
    unsigned threads;         /* how many threads there are now */
    unsigned active_threads;  /* how many of those are running a task */
    unsigned largest_threads; /* the most threads that there have been at once */
    size_t queued;            /* tasks that wait for a worker, their time or their group */
    uint64_t submitted;
    uint64_t completed; /* tasks that ended as HORAE_OK */
    uint64_t failed;
    uint64_t cancelled;    /* includes tasks that were discarded or dropped */
    uint64_t rejected;     /* tasks that were refused, or passed to `hooks.rejected` */
    uint64_t saturated;    /* submits that found the pool saturated, whatever the policy did */
    uint64_t runs;         /* runs that have ended; each attempt is one run */
    uint64_t failed_runs;  /* how many of those runs failed */
    uint64_t missed_ticks; /* ticks of series that a late rule merged or skipped */
    uint64_t reserved[5];
} horae_stats;

/* Returns the executor's state, sizes and counters as they are now. */
horae_stats horae_executor_stats(horae_executor *executor);

/* Shuts the executor down: it refuses new tasks, but still runs those that it has accepted. On a
 * scheduler, it also ends each series as cancelled, unless `shutdown_keeps_series` is set, disarms
 * every horae_timer, and schedules no further attempt of a retry. One-shots that are not yet due
 * still run at their time, unless `shutdown_cancels_delayed` is set. The call does not wait:
 * horae_executor_await_termination does that. */
void horae_executor_shutdown(horae_executor *executor);

/* Shuts the executor down at once: it refuses new tasks, cancels every task that has not started,
 * and asks the running ones to stop. Returns how many waiting tasks it dropped. It does not wait
 * for the running ones. */
size_t horae_executor_shutdown_now(horae_executor *executor);

/* Like horae_executor_shutdown_now, but first passes each task that it drops to `take`, with
 * `context`. If `take` returns true, the caller owns the task's `arg` again, and can save it or
 * submit the task elsewhere. The library then calls neither `finished` nor `cleanup`. The task's
 * future is cancelled whatever `take` returns. Returns how many tasks it dropped, including those
 * that were taken.
 *
 * The task's `name` is valid only during the call. A stored job is not passed to `take`: it goes
 * back to its store's table. */
size_t horae_executor_take_back(horae_executor *executor,
                                bool (*take)(void *context, const horae_task *task), void *context);

/* Waits up to `timeout` until the executor has been shut down and has terminated, which means that
 * every task is done and every worker has left. Returns HORAE_TIMED_OUT if that takes longer.
 * Returns HORAE_DEADLOCK if it is called from one of the executor's own tasks, cleanups or
 * hooks. */
HORAE_MUST_CHECK horae_status horae_executor_await_termination(horae_executor *executor,
                                                               horae_duration timeout);

/* Shuts the executor down, waits for its workers to exit, and frees it. The runs in progress
 * finish, and are not asked to stop. The one-shots that are already due still run, as do the
 * continuations that these last tasks set off. All other tasks are cancelled, so the call never
 * waits for a distant timer.
 *
 * If it is called from one of the executor's own tasks, cleanups or hooks, it returns without
 * waiting, and the rest happens later. NULL is ignored. */
void horae_executor_destroy(horae_executor *executor);

HORAE_END_API

#endif
