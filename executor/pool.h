/* The executor's insides. A pool has a run queue, which says what runs next, and a driver, which
 * says who runs it. Its tasks live in shards.
 *
 *     RUNNING --> SHUTDOWN --> TIDYING --> TERMINATED
 *        |           v           ^
 *        +-------> STOP ---------+
 *
 * It leaves SHUTDOWN or STOP when no task is live and no runner is present. Workers stay until
 * then, so there is always one for whatever becomes runnable. The pool is freed when its user, its
 * calls and its futures have all let go.
 *
 * Lock order: the pool's, then one shard's, then any of the run queue's own. A shard's lock is all
 * that a submit takes while it finds one of the `open_capacity`. */
#ifndef HORAE_EXECUTOR_POOL_H
#define HORAE_EXECUTOR_POOL_H

#include <horae/executor.h>

#include "base/thread.h"
#include "futures/run.h"
#include "queues/heap.h"

typedef struct horae_executor hr_pool;
typedef struct hr_runner hr_runner;

enum { HR_MOST_SHARDS = 16, HR_CACHE_LINE = 64 };

/* How far a pool has been told to close. It only rises. */
typedef enum { HR_NOT_CLOSING, HR_CLOSE_SHUTDOWN, HR_CLOSE_DESTROY, HR_CLOSE_NOW } hr_closing;

/* When a pool adds a worker beyond core: see staffing.h. */
typedef enum { HR_GROW_ON_SUBMIT, HR_GROW_ON_DEMAND, HR_GROW_ON_STALL } hr_growth;

/* A task set with counters. All is under `task_set.lock`. */
typedef struct {
    hr_task_set task_set;
    hr_pool *pool;
    hr_heap *heap; /* the run queue's, if it has one: kept big enough for every live task */
    /* These two are NULL until the shard has had a group: see gate.h and group_drop.h. */
    const struct hr_gate_ops *gate;
    const struct hr_group_drop_ops *group_drop;
    uint64_t accepted;
    uint64_t live;      /* accepted and not yet done */
    uint64_t occupancy; /* tasks that count towards the pool's capacity */
    uint64_t parked;    /* of those, that wait at the gate: see gate.h */
    uint64_t completed, failed, cancelled, runs, failed_runs;
    int64_t last_stamp; /* see the pool's `stamps` */
    size_t held_count;
    hr_link held;    /* continuations that still follow another future */
    hr_link by_age;  /* tasks that discard-oldest may evict; some may have started since */
    hr_link blocked; /* submitters waiting for a seat */
    hr_link to_drop; /* doomed tasks that a task has just handed its turn to: see drop.h */
    /* For room.h. The first may be read without the lock. */
    atomic_size_t room_awaited; /* that have yet to be freed, of a batch */
    bool room_comes_slowly;     /* so a wait for a batch would only add a wake-up */
} hr_shard;

/* In place of the time: the task is to run as soon as it can, and its key is minus its priority. */
#define HR_NO_TIME INT64_MIN

/* Where a pool's tasks wait, in what order, and what becomes of them after a run. */
typedef struct {
    bool has_clock; /* it can hold a task until some time */

    /* These have the shard's lock held. */

    /* `now` is when the task's key was worked out. Cannot fail. Returns when a runner must look
     * because of this task: HR_AT_ONCE for now, and HR_NEVER if `next` was already early enough.
     * Having lowered `next`, it has done so with a sequentially consistent store: see `next_look`.
     */
    int64_t (*put)(hr_shard *shard, hr_task *task, int64_t now);
    /* The same, for a task that was parked at the gate. */
    int64_t (*readmit)(hr_shard *shard, hr_task *task, int64_t now);
    /* False if a runner has claimed it. */
    bool (*remove)(hr_shard *shard, hr_task *task);
    /* Moves the tasks that must not run, now that the pool is closing, to `dropped` as
     * CANCEL_PENDING. That includes those that are parked at the gate. */
    void (*cancel_at_close)(hr_shard *shard, hr_link *dropped);
    /* Adds how many tasks it holds, and whatever else only it counts. */
    void (*add_stats)(hr_shard *shard, horae_stats *stats);
    /* Optional. `run` has claimed one of the shard's tasks without `take`. */
    void (*begin)(hr_shard *shard, horae_run *run);
    /* Optional. Hands hr_shard_count_end the tasks that the run queue has ended without the lock.
     * From then on, it does so by itself as soon as a submitter waits for their seats. */
    void (*collect)(hr_shard *shard);

    /* These have no lock held. */

    /* Claims the next task that may start, if any, for the runner. If what comes next is no task,
     * it does that instead, through hr_runner_call, and returns true all the same. */
    bool (*take)(hr_runner *runner);
    /* Optional. False if the claimed task is to be settled without being called. */
    bool (*prepare)(hr_runner *runner);
    /* Ends the claimed task, or puts it back. Any thread. */
    void (*settle)(hr_runner *runner);
    /* No later than when `take` next has something to do, on the pool's clock. */
    int64_t (*next)(const hr_pool *pool);
    /* These four are needed if the pool has `slack`. The first may have the pool's lock held: until
     * when a runner may sleep, so that one wake-up serves several deadlines. With HR_AT_ONCE that
     * is no earlier than `next`. With a time, it is the wake-up that would follow one at that time,
     * and HR_NEVER if none is known. */
    int64_t (*wake_time)(const hr_pool *pool, int64_t after);
    /* By when another runner must look, in case the run that is about to start takes long. */
    int64_t (*cover_time)(const hr_pool *pool);
    /* Around a worker's sleep, with the pool's lock held. The first returns a limit for it; unless
     * that is HR_NEVER, the second is called when it ends, and the worker then looks at `next`. */
    int64_t (*begin_sleep)(hr_pool *pool);
    void (*end_sleep)(hr_pool *pool);
    /* Optional. The pool has terminated and its user has let go. */
    void (*close)(hr_pool *pool);
    /* Optional. The pool's block is about to be freed. */
    void (*destroy)(hr_pool *pool);
} hr_run_queue;

/* Who takes a pool's runs. Each has the pool's lock held. */
typedef struct {
    /* What the pool's `next_look` should be. */
    int64_t (*next_look)(const hr_pool *pool);
    /* Sees to it that a runner looks at the run queue by `time`, which is before `next_look`. Only
     * if it `may_hire` can it release the lock meanwhile. */
    void (*wake)(hr_pool *pool, int64_t time, bool may_hire);
    /* Optional. The pool has been destroyed: takes, on this thread, runs that nobody else will.
     * False if there was nothing to do; else it has released the lock meanwhile. */
    bool (*drain)(hr_pool *pool);
} hr_driver;

/* How many runs the workers had taken, at some time on the system's clock. */
typedef struct {
    unsigned runs;
    int64_t time;
} hr_progress;

/* For monitor.h. Times are on the system's clock. */
typedef struct {
    unsigned cpus;
    hr_link workers;
    unsigned past_runs;                /* of workers that have left */
    struct hr_activity *sampling;      /* the worker being sampled, unless it has left */
    int64_t next_sample, pause;        /* and how long before that the last one ended */
    int64_t blocked_since, blocked_at; /* the first and last in a spell that found them blocked */
} hr_monitor;

struct horae_executor { /* NOLINT(clang-analyzer-optin.performance.Padding): by cache line */
    /* Fixed. */
    const hr_run_queue *run_queue;
    const hr_driver *driver;
    horae_clock *clock; /* manual, or NULL */
    int64_t slack;      /* the most by which a deadline may wait for another's wake-up */
    unsigned generation;
    unsigned shard_count; /* a power of two; 1 if bounded */
    hr_shard *shards[HR_MOST_SHARDS];
    bool bounded;
    size_t capacity; /* seats, besides the workers' own; 0 if unbounded or synchronous */
    horae_rejection rejection;
    horae_duration block_timeout;
    horae_hooks hooks;
    bool stamps; /* for the hooks, a task's sequence number is the time at which it became runnable
                  */
    hr_thread_plan thread_plan;

    /* Written under `lock`, and read without it. Whoever changes one and then takes each shard's
     * lock knows that it has been seen by all who read it under a shard's lock. */
    _Alignas(HR_CACHE_LINE) atomic_bool open; /* it is running, unbounded and fully staffed */
    atomic_size_t open_capacity; /* with fewer tasks seated, a submit need not take `lock` */
    atomic_bool overstaffed;     /* more threads than max have started */
    atomic_bool lingering;       /* a worker stays past keep-alive only because tasks are live */
    _Atomic(hr_closing) closing;
    /* Work for this time or later needs no wake-up. A runner stores it and then reads the run
     * queue's `next`; a submitter lowers `next` and then reads this. All four are sequentially
     * consistent, so one of the two sees the other. The protocol is modelled in sleep.pml. */
    _Atomic int64_t next_look;

    _Alignas(HR_CACHE_LINE) _Atomic size_t references;
    hr_mutex lock; /* guards the rest */
    horae_state state;
    bool destroyed; /* by the user */
    bool abandoned; /* and from inside, so whoever terminates it also disposes of it */
    hr_link runners;
    hr_link servers;  /* those of them that take tasks from the run queue */
    unsigned present; /* how many runners there are */
    unsigned waiting; /* of those, for the pool's own work: see deadlock.h */
    hr_link waiting_runners;
    hr_link waiters; /* for a thread to start, or for the pool to come to rest */
    uint64_t rejected, saturated;
    hr_runner *spare_runner; /* for the next task that its submitter runs; may be NULL */

    /* For staffing.h. */
    hr_growth growth;
    unsigned core, max; /* both 0 if the driver has no workers */
    int64_t keep_alive;
    bool core_times_out;
    hr_progress progress; /* when the workers were last known not to be stuck */
    hr_monitor monitor;

    /* For worker.h. */
    unsigned threads;  /* workers, from just before they are created until they decide to leave */
    unsigned starting; /* of those, whose creation may yet fail */
    unsigned arriving; /* of those, that have not yet looked for work */
    unsigned largest, hired;
    bool has_leaver; /* each thread that leaves joins the one before; this is the latest */
    pthread_t leaver;

    /* For sleep.h. */
    unsigned resting;   /* workers that have found nothing to do */
    unsigned searching; /* workers that are spinning or have been woken, and are about to look */
    hr_link idle;       /* asleep until woken; latest first */
    hr_link watchers;   /* asleep until a deadline; earliest first */
    bool has_standby;
    struct hr_sleeper *spare;
};

/* What a runner waits for: a task, for the sake of a future; or else to be taken off a list that
 * the shard's lock guards, when there is a seat or the group is empty. */
typedef struct {
    const hr_task *task, *future;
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
    bool holds_room; /* its task is done, but it has continuations to run first */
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

/* NULL if memory ran out. The options are valid, and their sizes are taken as they are. The rest of
 * the block is zeroed. Add its shards next, and then publish. */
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

/* Takes a reference and the lock. False, with neither, for a NULL or inherited pool. */
bool hr_pool_enter(hr_pool *pool);
void hr_pool_leave(hr_pool *pool);

/* Takes the shard's lock, for a caller that reads its counters. */
static inline void hr_shard_lock_counted(hr_shard *shard)
{
    hr_lock(&shard->task_set.lock);
    if (shard->pool->run_queue->collect)
        shard->pool->run_queue->collect(shard);
}

/* The rest have the pool's lock held. */

/* These bring the fields that are read without the lock up to date: all, or `next_look` alone. */
void hr_pool_publish(hr_pool *pool);
void hr_pool_publish_look(hr_pool *pool);

/* Sees to it that a runner looks at the run queue by `time`. `may_hire` is as in the driver's
 * `wake`.
 */
void hr_pool_wake(hr_pool *pool, int64_t time, bool may_hire);

/* Has blocked submitters look again. */
void hr_pool_wake_blocked(hr_pool *pool);

typedef struct {
    uint64_t live, held;
    uint64_t active; /* seated, and not parked */
} hr_tally;

/* Sums the shards. It may count a task that has just ended, but misses none. */
hr_tally hr_pool_tally(hr_pool *pool);

#endif
