/* The inside of an executor.
 *
 *   pool       An executor, or the part of a scheduler that is one.
 *   run queue  Holds the tasks that wait, and says which runs next.
 *   driver     Provides the threads that run them: the pool's workers, or the caller's loop.
 *   runner     A thread, for as long as it runs the pool's tasks.
 *   shard      A share of the pool's tasks, with its own lock and counters.
 *   room       Unused capacity. A bounded pool accepts a task only if it has room.
 *   to look    A runner looks when it asks the run queue for a task.
 *   notice     The time by which a runner must look, because of a change to the run queue. It is
 *              HR_AT_ONCE for now, and HR_NEVER if the change needs no earlier look.
 *
 *     RUNNING --> SHUTDOWN --> TIDYING --> TERMINATED
 *        |           v           ^
 *        +-------> STOP ---------+
 *
 * A pool leaves SHUTDOWN or STOP when no task is live and no runner is present. Workers stay until
 * then, so there is always one for a task that becomes runnable. The pool is freed once its user,
 * the calls in progress and its futures have all released it.
 *
 * Locks are taken in this order: the pool's, then one shard's, then any that the run queue has. A
 * submit takes only a shard's lock, as long as that shard's `occupancy` is below `open_capacity`.
 */
#ifndef HORAE_EXECUTOR_POOL_H
#define HORAE_EXECUTOR_POOL_H

#include <horae/executor.h>

#include "base/thread.h"
#include "futures/run.h"
#include "queues/heap.h"

typedef struct horae_executor hr_pool;
typedef struct hr_runner hr_runner;

enum { HR_MOST_SHARDS = 16, HR_CACHE_LINE = 64 };

/* How far a pool has been told to close. The value never goes down. */
typedef enum { HR_NOT_CLOSING, HR_CLOSE_SHUTDOWN, HR_CLOSE_DESTROY, HR_CLOSE_NOW } hr_closing;

/* When a pool adds a worker beyond core: see staffing.h. */
typedef enum { HR_GROW_ON_SUBMIT, HR_GROW_ON_DEMAND, HR_GROW_ON_STALL } hr_growth;

/* A task set with counters. `task_set.lock` guards all of it. */
typedef struct {
    hr_task_set task_set;
    hr_pool *pool;
    hr_heap *heap; /* the run queue's heap, or NULL; kept big enough for every live task */
    /* These two are NULL until the shard has had a group: see gate.h and group_drop.h. */
    const struct hr_gate_ops *gate;
    const struct hr_group_drop_ops *group_drop;
    uint64_t accepted;
    uint64_t live;      /* accepted and not yet done */
    uint64_t occupancy; /* tasks that count towards the pool's capacity */
    uint64_t parked;    /* how many of those are parked: see gate.h */
    uint64_t completed, failed, cancelled, runs, failed_runs;
    int64_t last_stamp; /* see the pool's `stamps` */
    size_t held_count;
    hr_link held;    /* continuations that still follow another future */
    hr_link by_age;  /* tasks that discard-oldest may evict; some may have started since */
    hr_link blocked; /* submitters that wait for room */
    hr_link to_drop; /* cancelled tasks that have just been handed a turn: see group_drop.h */
    /* For room.h. `room_awaited` may be read without the lock. */
    atomic_size_t room_awaited; /* how much of a batch of room has yet to be freed */
    bool room_comes_slowly;     /* if so, waiting for a batch would only add a wake-up */
} hr_shard;

/* Stands for the current time in a submit that has not read the clock. Such a task is to run as
 * soon as it can, and its key is its priority, negated. */
#define HR_NO_TIME INT64_MIN

/* Where a pool's tasks wait, in what order, and what becomes of them after a run. */
typedef struct {
    bool has_clock; /* it can hold a task until some time */

    /* These are called with the shard's lock. */

    /* Adds a task, and cannot fail. `now` is the time at which the task's key was worked out.
     * Returns a notice time, which is HR_NEVER if `next` was already early enough. If this lowers
     * `next`, it uses a sequentially consistent store: see `next_look`. */
    int64_t (*put)(hr_shard *shard, hr_task *task, int64_t now);
    /* Adds a task that was parked at the gate. In other ways it is like `put`. */
    int64_t (*readmit)(hr_shard *shard, hr_task *task, int64_t now);
    /* Takes a task out. Returns false if a runner has already claimed it. */
    bool (*remove)(hr_shard *shard, hr_task *task);
    /* Cancels the tasks that must not run now that the pool is closing, including those that are
     * parked at the gate, and moves them to `dropped`. */
    void (*cancel_at_close)(hr_shard *shard, hr_link *dropped);
    /* Adds to `stats` the number of queued tasks, and whatever else only the run queue counts. */
    void (*add_stats)(hr_shard *shard, horae_stats *stats);
    /* Optional. Is called when `run` has been given one of the shard's tasks without `take`. */
    void (*begin)(hr_shard *shard, horae_run *run);
    /* Optional. Passes to hr_shard_count_end the tasks that the run queue has ended without the
     * shard's lock. If a submitter still waits for room afterwards, the run queue does this again
     * by itself as soon as it has ended enough tasks. */
    void (*collect)(hr_shard *shard);

    /* These are called with no lock. */

    /* Claims for the runner the next task that may start. Returns false if there is none. If the
     * next piece of work is not a task, this runs it through hr_runner_call, and also returns
     * true. */
    bool (*take)(hr_runner *runner);
    /* Optional. Returns false if the claimed task is to be settled without being called. */
    bool (*prepare)(hr_runner *runner);
    /* Ends the claimed task, or puts it back to run again. Any thread may call this. */
    void (*settle)(hr_runner *runner);
    /* Returns a time, on the pool's clock, before which `take` has nothing to do. */
    int64_t (*next)(const hr_pool *pool);
    /* The next four are needed only if the pool has `slack`.
     *
     * `wake_time` returns how long a runner may sleep so that one wake-up serves several deadlines.
     * If `after` is HR_AT_ONCE, that is the first wake-up, which is no earlier than `next`.
     * Otherwise it is the wake-up that would follow one at `after`, or HR_NEVER if none is known.
     * The caller may hold the pool's lock. */
    int64_t (*wake_time)(const hr_pool *pool, int64_t after);
    /* Returns the time by which another runner must look, in case the run that is about to start
     * takes long. */
    int64_t (*cover_time)(const hr_pool *pool);
    /* These are called around a worker's sleep, with the pool's lock. `begin_sleep` returns the
     * latest time at which the sleep must end. Unless that is HR_NEVER, `end_sleep` is called when
     * it does end, and the worker then reads `next` again. */
    int64_t (*begin_sleep)(hr_pool *pool);
    void (*end_sleep)(hr_pool *pool);
    /* Optional. Is called once the pool has terminated and its user has destroyed it. */
    void (*close)(hr_pool *pool);
    /* Optional. Is called just before the pool's memory is freed. */
    void (*destroy)(hr_pool *pool);
} hr_run_queue;

/* Provides the threads that run a pool's tasks. Each function is called with the pool's lock. */
typedef struct {
    /* Returns the value that the pool's `next_look` should have. */
    int64_t (*next_look)(const hr_pool *pool);
    /* Makes sure that a runner looks at the run queue by `time`, which is before `next_look`. It
     * may release the lock meanwhile, but only if `may_hire` allows it to start a thread. */
    void (*wake)(hr_pool *pool, int64_t time, bool may_hire);
    /* Optional. For a pool that has been destroyed, runs on this thread the tasks that no other
     * thread will. Returns false if there were none. If it returns true, it has released the lock
     * meanwhile. */
    bool (*drain)(hr_pool *pool);
} hr_driver;

/* How many runs the workers had made by some time on the system's clock. */
typedef struct {
    unsigned runs;
    int64_t time;
} hr_progress;

/* For monitor.h. Times are on the system's clock. */
typedef struct {
    unsigned cpus;
    hr_link workers;
    unsigned past_runs;           /* of workers that have left */
    struct hr_activity *sampling; /* the worker being sampled, unless it has left */
    int64_t next_sample, pause;   /* when the next sample is due, and the pause before it */
    /* The first and the latest sample in the current spell of finding the workers blocked. */
    int64_t blocked_since, blocked_at;
} hr_monitor;

struct horae_executor { /* NOLINT(clang-analyzer-optin.performance.Padding): by cache line */
    /* These never change. */
    const hr_run_queue *run_queue;
    const hr_driver *driver;
    horae_clock *clock; /* a manual clock, or NULL */
    int64_t slack;      /* the most by which a deadline may wait for another's wake-up */
    unsigned generation;
    unsigned shard_count; /* a power of two; 1 if bounded */
    hr_shard *shards[HR_MOST_SHARDS];
    bool bounded;
    size_t capacity; /* of the queue, without the workers' share; 0 if unbounded or synchronous */
    horae_rejection rejection;
    horae_duration block_timeout;
    horae_hooks hooks;
    /* If set, a task's sequence number is the time at which it became runnable. The hooks are shown
     * that time. */
    bool stamps;
    hr_thread_plan thread_plan;

    /* These are written under `lock` and read without it. After a thread has changed one and then
     * taken each shard's lock, every thread that reads it under a shard's lock sees the change. */
    _Alignas(HR_CACHE_LINE) atomic_bool open; /* running, unbounded and fully staffed */
    atomic_size_t open_capacity; /* below this occupancy, a submit need not take `lock` */
    atomic_bool overstaffed;     /* more threads than max have started */
    atomic_bool lingering;       /* a worker stays past keep-alive only because tasks are live */
    _Atomic(hr_closing) closing;
    /* Work that is due at this time or later needs no wake-up. A runner stores this and then reads
     * the run queue's `next`. A submitter lowers `next` and then reads this. All four accesses are
     * sequentially consistent, so at least one thread sees the other's store. sleep.pml models
     * that. */
    _Atomic int64_t next_look;

    _Alignas(HR_CACHE_LINE) _Atomic size_t references;
    hr_mutex lock; /* guards the rest */
    horae_state state;
    bool destroyed; /* by the user */
    /* Set if it was destroyed from inside. The thread that terminates it then disposes of it. */
    bool abandoned;
    hr_link runners;
    hr_link servers;  /* the runners that take tasks from the run queue */
    unsigned present; /* how many runners there are */
    unsigned waiting; /* how many runners wait for the pool's own work: see deadlock.h */
    hr_link waiting_runners;
    hr_link waiters; /* threads that wait for a worker to start, or for the pool to come to rest */
    uint64_t rejected, saturated;
    hr_runner *kept_runner; /* for the next caller-runs submit; may be NULL */

    /* For staffing.h. */
    hr_growth growth;
    unsigned core, max; /* both 0 if the driver has no workers */
    int64_t keep_alive;
    bool core_times_out;
    hr_progress progress; /* when the workers were last known not to be stuck */
    hr_monitor monitor;

    /* For worker.h. */
    unsigned threads;  /* workers, from just before they are created until they decide to leave */
    unsigned starting; /* how many of those are being created, which may yet fail */
    unsigned arriving; /* how many of those have not yet looked for work */
    unsigned largest, hired;
    /* Each worker that leaves joins the thread that left before it. `leaver` is the latest. */
    bool has_leaver;
    pthread_t leaver;

    /* For sleep.h. */
    unsigned resting;   /* workers that have found nothing to do */
    unsigned searching; /* workers that are spinning or have been woken, and are about to look */
    hr_link idle;       /* asleep until woken; latest first */
    hr_link watchers;   /* asleep until a deadline; earliest first */
    bool has_standby;
    struct hr_sleeper *spare;
};

/* What a runner waits for. If `task` is set, it waits for `future`, which is that task or depends
 * on it. Otherwise it waits for `waiter` to be taken off a list under the shard's lock. That
 * happens when `group` is empty or, if `group` is NULL, when there is room. */
typedef struct {
    const hr_task *task, *future;
    /* Only for a `task` that is not the pool's, and in place of `future`. Says whether the task
     * cannot end without a free runner. */
    bool (*is_held_up)(const hr_pool *pool, const hr_task *task);
    hr_shard *shard;
    const hr_waiter *waiter;
    struct horae_group *group;
} hr_awaited;

/* A thread while it runs a pool's tasks; or a deferred run, which a thread has left behind. */
struct hr_runner {
    _Alignas(HR_CACHE_LINE) horae_run run;
    hr_runner *successor; /* for the thread to go on with, if this run is deferred */
    hr_pool *pool;
    uint64_t runs;
    bool calls_hooks;
    bool holds_room; /* its task is done, but keeps its room until the continuations have run */
    horae_clock *outer_clock;

    /* Under the pool's lock. */
    hr_link link;
    hr_link server_link; /* in `servers`, or in none */
    hr_link wait_link;   /* in `waiting_runners`, or in none */
    hr_awaited awaited;
};

/* What sets one kind of pool apart. */
typedef struct {
    size_t size; /* of a struct that begins with the pool; a multiple of HR_CACHE_LINE */
    const hr_run_queue *run_queue;
    const hr_driver *driver;
    hr_growth growth;
    unsigned cpus; /* for HR_GROW_ON_STALL */
    horae_clock *clock;
} hr_pool_plan;

/* Makes a pool, or returns NULL if memory ran out. The options must be valid, and their thread
 * counts are used with no defaults applied. The rest of the `plan->size` bytes are zeroed. The
 * caller then adds the shards, and calls hr_pool_publish. */
hr_pool *hr_pool_new(const hr_pool_plan *plan, const horae_executor_options *options);

static inline bool hr_pool_inherited(const hr_pool *pool)
{
    return pool->generation != hr_generation;
}

static inline hr_closing hr_pool_closing(const hr_pool *pool)
{
    return atomic_load_explicit(&pool->closing, memory_order_relaxed);
}

static inline bool hr_pool_needs_notice(const hr_pool *pool, int64_t time)
{
    return time < atomic_load(&pool->next_look); /* see `next_look` */
}

hr_pool *hr_pool_retain(hr_pool *pool);
void hr_pool_release(hr_pool *pool);

/* Takes a reference to the pool, and its lock. Returns false, and takes neither, if the pool is
 * NULL or was inherited through a fork. hr_pool_leave releases both. */
bool hr_pool_enter(hr_pool *pool);
void hr_pool_leave(hr_pool *pool);

/* Takes the shard's lock, and brings its counters up to date. */
static inline void hr_shard_lock_counted(hr_shard *shard)
{
    hr_lock(&shard->task_set.lock);
    if (shard->pool->run_queue->collect)
        shard->pool->run_queue->collect(shard);
}

/* The rest need the pool's lock. */

/* These update the fields that are read without the lock. The first updates all of them, and the
 * second only `next_look`. */
void hr_pool_publish(hr_pool *pool);
void hr_pool_publish_look(hr_pool *pool);

/* Makes sure that a runner looks at the run queue by `time`. If `may_hire` is set, this may start a
 * thread, and release the lock while it does. */
void hr_pool_wake(hr_pool *pool, int64_t time, bool may_hire);

/* Wakes the submitters that wait for room, so that each tries again. */
void hr_pool_wake_blocked(hr_pool *pool);

typedef struct {
    uint64_t live, held;
    uint64_t active; /* tasks that take up room and are not parked */
} hr_tally;

/* Sums the shards' counters. The sum may include a task that has just ended, but misses none. */
hr_tally hr_pool_tally(hr_pool *pool);

#endif
