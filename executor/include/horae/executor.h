/* The thread pool executor.
 *
 * A submit starts a thread while there are fewer than core; else queues the task; else, the queue
 * being full, starts a thread up to max; else meets the rejection policy. With an unbounded queue
 * the pool grows to max whenever no worker is free.
 *
 * Every call is safe on any thread. In a forked child an inherited executor refuses work with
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

/* What a submit does when the pool is saturated. After shutdown it always returns HORAE_SHUT_DOWN,
 * whatever the policy. */
typedef enum {
    HORAE_REJECT_ABORT = 0,      /* returns HORAE_REJECTED; the process lives */
    HORAE_REJECT_DISCARD,        /* returns HORAE_OK; the task ends as cancelled */
    HORAE_REJECT_DISCARD_OLDEST, /* cancels the earliest-accepted waiting one-shot, else this one */
    HORAE_REJECT_CALLER_RUNS,    /* runs a due one-shot with no group here; refuses the rest */
    HORAE_REJECT_BLOCK,          /* waits for room: see `block_timeout` */
    HORAE_REJECT_CUSTOM,         /* asks `hooks.rejected` */
} horae_rejection;

/* A submit that found the pool saturated. */
typedef struct {
    horae_executor *executor;
    horae_task task;
    horae_duration delay;  /* until it would have been due; 0 if it is */
    bool repeats;          /* it is a series or a retry */
    horae_future **future; /* as passed to the submit; may be NULL */
} horae_rejected_task;

/* A run, as hooks see it. */
typedef struct {
    const char *name; /* may be NULL */
    void *arg;
    int error;       /* what it returned; 0 before it has */
    uint64_t streak; /* for `failed`: this task's failures in a row, this one included */
    /* As horae_clock_now reads, so the second less the first is its queue wait or its lateness, its
     * wait for a group included. Both are 0 for a task that is reported as it is dropped. */
    horae_duration due, started;
    /* What a run that has failed gave to horae_run_explain, or NULL. It is not escaped. */
    const char *explanation;
    uint64_t reserved[3];
} horae_run_info;

/* All are optional, and none runs under a library lock. What they are shown is valid until they
 * return. */
typedef struct horae_hooks {
    void *context HORAE_ZERO_;
    /* Around each run on a worker, but not one under HORAE_REJECT_CALLER_RUNS. After
     * horae_run_finish_with, `after_run` is called when and where the run ends. */
    void (*before_run)(void *context, const horae_run_info *run) HORAE_ZERO_;
    void (*after_run)(void *context, const horae_run_info *run) HORAE_ZERO_;
    /* Told of a failure that no future and no `finished` can show: a task that nobody kept a
     * future for, or a run of a series. By default the first of a streak is one line on stderr:
     * see horae_set_log. */
    void (*failed)(void *context, const horae_run_info *run) HORAE_ZERO_;
    /* Stands in for the submit, which returns what this does. Returning an error leaves `arg` with
     * the submitter. Returning HORAE_OK takes it over, with the duty to call `finished` and
     * `cleanup`, most simply by submitting the task elsewhere with the same `future`, on this
     * thread. Until it sets that, it holds a shared, cancelled future, which needs no release and
     * is never taken. Do not store NULL there. */
    horae_status (*rejected)(void *context, const horae_rejected_task *task) HORAE_ZERO_;
    /* Once, in the tidying state: every task is done and every worker has left. */
    void (*terminated)(void *context) HORAE_ZERO_;
    uint64_t reserved[4] HORAE_ZERO_; /* must be zero */
} horae_hooks;

/* Zero is the default for every field. */
typedef struct horae_executor_options {
    unsigned core_threads HORAE_ZERO_;      /* both 0: the CPUs this process may use */
    unsigned max_threads HORAE_ZERO_;       /* 0: same as core_threads */
    horae_duration keep_alive HORAE_ZERO_;  /* how long a thread above core stays idle; 0: 60 s */
    bool core_threads_time_out HORAE_ZERO_; /* core threads leave after that too */
    horae_queue_kind queue HORAE_ZERO_;
    /* 0: unbounded. An array needs one; a synchronous queue has none. */
    size_t queue_capacity HORAE_ZERO_;
    horae_rejection rejection HORAE_ZERO_;
    /* HORAE_REJECT_BLOCK returns HORAE_TIMED_OUT after this long; 0: no limit. With no limit, a
     * worker can get HORAE_DEADLOCK as in horae_future_get. */
    horae_duration block_timeout HORAE_ZERO_;
    horae_thread_options thread HORAE_ZERO_;
    horae_hooks hooks HORAE_ZERO_;
    uint64_t reserved[8] HORAE_ZERO_; /* must be zero */
} horae_executor_options;

#ifdef __clang__ /* HORAE_ZERO_ does not change how a struct is returned */
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"
#endif

/* Options for `threads` threads and an unbounded queue; 0 is the CPUs this process may use. */
horae_executor_options horae_fixed_pool(unsigned threads);

/* Options for one thread, which runs tasks one at a time in the order they came. */
horae_executor_options horae_single_thread(void);

/* Options for no queue and a thread for every task, reused until it has been idle for 60 s. */
horae_executor_options horae_cached_pool(void);

#ifdef __clang__
#pragma clang diagnostic pop
#endif

/* NULL if the options are valid; else a static sentence that names the field at fault. */
const char *horae_executor_options_check(const horae_executor_options *options);

/* Makes a thread pool. NULL options are the defaults. No thread starts until there is work. */
HORAE_MUST_CHECK horae_status horae_executor_create(const horae_executor_options *options,
                                                    horae_executor **executor);

/* Hands the task over. `*future` is written before the task can start, and is NULL on error;
 * release it when done with it. A NULL `future` is fire and forget.
 *
 * On any error the task was not kept and the caller still owns `arg`. */
HORAE_MUST_CHECK horae_status horae_submit(horae_executor *executor, horae_task task,
                                           horae_future **future);

/* horae_submit with no future. */
HORAE_MUST_CHECK horae_status horae_execute(horae_executor *executor, horae_task task);

/* Runs `task` once `source` is done, whatever its outcome; horae_run_source reads that. With a
 * NULL executor it runs on the thread that ends `source`, or in this call if that is done.
 *
 * An executor accepts the task now, so a full queue can neither refuse nor lose it, and
 * horae_executor_shutdown still lets it run. Cancelling `future` does not cancel `source`. */
HORAE_MUST_CHECK horae_status horae_future_then(horae_future *source, horae_executor *executor,
                                                horae_task task, horae_future **future);

/* Submits `count` tasks and waits for them all. HORAE_OK if all ended in time, whatever their
 * outcomes. Otherwise it cancels the rest, and returns HORAE_TIMED_OUT, HORAE_INTERRUPTED,
 * HORAE_DEADLOCK or the error of the submit that failed.
 *
 * Unless it returns HORAE_INVALID, every task has been cleaned up by then, submitted or not. So a
 * running task that ignores its stop flag delays the return past the timeout.
 *
 * `futures`, if not NULL, gets a done future for each task, or NULL for one never accepted. */
HORAE_MUST_CHECK horae_status horae_invoke_all(horae_executor *executor, const horae_task tasks[],
                                               size_t count, horae_duration timeout,
                                               horae_future *futures[]);

/* The same, but waits only for the first success, and cancels the rest. If none succeeds it returns
 * the outcome of the last to end. `winner`, if not NULL, gets the future of the task that decided
 * the outcome, or NULL if none did. `count` must not be 0. */
HORAE_MUST_CHECK horae_status horae_invoke_any(horae_executor *executor, const horae_task tasks[],
                                               size_t count, horae_duration timeout,
                                               horae_future **winner);

/* Starts the core threads now. HORAE_NO_THREAD or HORAE_NO_MEMORY if not all could be. */
horae_status horae_executor_prestart(horae_executor *executor);

/* Sets both sizes at once, read as in the options. Threads above the new max leave as they finish
 * their tasks, and those above the new core after keep-alive. A refused change alters nothing. */
HORAE_MUST_CHECK horae_status horae_executor_resize(horae_executor *executor, unsigned core_threads,
                                                    unsigned max_threads);

/* Sets the options `keep_alive` and `core_threads_time_out`. They apply to threads that are idle
 * already. */
HORAE_MUST_CHECK horae_status horae_executor_set_keep_alive(horae_executor *executor,
                                                            horae_duration keep_alive,
                                                            bool core_threads_time_out);

typedef enum {
    HORAE_STATE_RUNNING = 0,
    HORAE_STATE_SHUTDOWN,   /* refuses new work, and finishes what it has */
    HORAE_STATE_STOP,       /* has dropped what waited, and asked what runs to stop */
    HORAE_STATE_TIDYING,    /* in the `terminated` hook */
    HORAE_STATE_TERMINATED, /* every task is done and every worker has left */
} horae_state;

/* Once the pool is quiet, submitted == completed + failed + cancelled + rejected. A series or a
 * retry counts once, by how it ends. */
typedef struct {
    horae_state state;
    unsigned core_threads;
    unsigned max_threads;
    horae_duration keep_alive;
    bool core_threads_time_out;
    unsigned threads;         /* now */
    unsigned active_threads;  /* of those, in a task */
    unsigned largest_threads; /* ever at once */
    size_t queued;            /* waiting for a worker, their time or their group */
    uint64_t submitted;
    uint64_t completed; /* ended as HORAE_OK */
    uint64_t failed;
    uint64_t cancelled;    /* discarded and dropped ones too */
    uint64_t rejected;     /* not accepted: refused, or passed to `hooks.rejected` */
    uint64_t saturated;    /* submits that met the rejection policy, whatever it did */
    uint64_t runs;         /* that have ended; each attempt is one */
    uint64_t failed_runs;  /* of those */
    uint64_t missed_ticks; /* that a late rule merged or skipped */
    uint64_t reserved[5];
} horae_stats;

/* The executor's state, sizes and counts as they are now. */
horae_stats horae_executor_stats(horae_executor *executor);

/* Refuses new work, and lets what was accepted run. On a scheduler it ends series as cancelled,
 * and arms no further retry. Does not wait. */
void horae_executor_shutdown(horae_executor *executor);

/* Refuses new work, cancels every task that has not started and asks the running ones to stop.
 * Returns how many it dropped. Does not wait. */
size_t horae_executor_shutdown_now(horae_executor *executor);

/* The same, but first offers each dropped task to `take`. If that returns true it has taken `arg`
 * back, to save it or submit the task elsewhere: the library calls neither `finished` nor
 * `cleanup`. Either way the future is cancelled. The task's name is valid during the call. A
 * store's job is not offered: it goes back to its table. */
size_t horae_executor_take_back(horae_executor *executor,
                                bool (*take)(void *context, const horae_task *task), void *context);

/* Waits until the executor has been shut down and has terminated. HORAE_DEADLOCK from its own
 * task, cleanup or hook. */
HORAE_MUST_CHECK horae_status horae_executor_await_termination(horae_executor *executor,
                                                               horae_duration timeout);

/* Shuts down, finishes what is running and the one-shots already due, cancels the rest, joins the
 * workers and frees the executor. It never waits for a distant timer and sets no stop flag.
 *
 * From the executor's own task, cleanup or hook it returns without waiting, and the rest happens
 * later. NULL is ignored. */
void horae_executor_destroy(horae_executor *executor);

HORAE_END_API

#endif
