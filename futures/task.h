/* The one state machine. A task and its future are the same object.
 *
 *     QUEUED ---+--> RUNNING --> FINISHING --+--> DONE      an owner may also put a RUNNING task
 *       ^       |                            |              back to QUEUED
 *     HELD -----+--> DROPPING ---------------+
 *               |      ^
 *               +--> CANCEL_PENDING
 *
 * Every task has a task set, whose lock guards all of it. The one exception: an owner may move a
 * task from QUEUED to RUNNING under a lock of its own, if its `withdraw` takes that lock too.
 *
 * A task is freed when it is DONE and has no references. The protocol is modelled in future.pml. */
#ifndef HORAE_FUTURES_TASK_H
#define HORAE_FUTURES_TASK_H

#include <horae/future.h>

#include "base/bsd.h"
#include "base/entry.h"
#include "base/fork.h"
#include "base/prefetch.h"
#include "base/wait.h"

typedef struct horae_future hr_task;
typedef struct hr_task_set hr_task_set;

typedef enum {
    HR_QUEUED,         /* in its owner's queue */
    HR_HELD,           /* waiting for another future, or for the program */
    HR_CANCEL_PENDING, /* picked to be dropped; whoever comes to it first does that */
    HR_RUNNING,        /* `entry.run` is its run */
    HR_FINISHING,      /* in `finished` or cleanup */
    HR_DROPPING,       /* the same, cancelled while it was not running */
    HR_DONE,
} hr_phase;

typedef int (*hr_task_fn)(void *arg, horae_run *run);

typedef struct {
    union {
        hr_task_fn fn;
        struct hr_last_run *last_run; /* while the task is `between_runs` */
    };
    void *arg;
    void (*finished)(void *arg, horae_status outcome, int error);
    void (*cleanup)(void *arg);
} hr_work;

enum { HR_LONGEST_EXPLANATION = 2000 };

/* How a run or a task ended. It owns its result and its explanation. */
typedef struct {
    void *result;
    void (*destroy)(void *result);
    char *explanation; /* of `error`; may be NULL */
    int error;
    horae_status status : 8; /* so that this is no larger than hr_work */
    bool borrowed;           /* `result` is a future, whose result this shares */
    bool unreported;         /* `error` is a failure that nobody has been told of */
} hr_outcome;

/* A plain task has no room for an outcome until it is DONE. One that is to run again keeps it here,
 * along with the function whose place this takes. */
typedef struct hr_last_run {
    hr_task_fn fn;
    hr_outcome outcome;
} hr_last_run;

static inline hr_work hr_work_of(const horae_task *task)
{
    return (hr_work){
        .fn = task->fn, .arg = task->arg, .finished = task->finished, .cleanup = task->cleanup};
}

static inline void hr_work_wrap_up(const hr_work *work, const hr_outcome *outcome)
{
    if (work->finished)
        work->finished(work->arg, outcome->status, outcome->error);
    if (work->cleanup)
        work->cleanup(work->arg);
}

enum { HR_NO_CELL = UINT16_MAX };

/* 80 bytes: all that a plain task costs. */
struct horae_future {
    hr_entry entry;
    _Atomic uint8_t phase;
    bool detached : 1;   /* it never had a future, so only its owner can reach it */
    bool takes_room : 1; /* for the owner: it counts towards a limit */
    bool taken : 1;      /* its result was taken out */
    bool continuing : 1; /* it is DONE, and `entry.index` inline continuations have yet to return */
    bool between_runs : 1; /* see hr_task_keep_outcome */
    uint16_t cell;         /* its place in a slab; HR_NO_CELL if it begins an hr_full_task */
    uint32_t references;
    LIST_HEAD(, hr_listener) listeners; /* latest first */
    union {
        hr_work work;       /* until it is DONE */
        hr_outcome outcome; /* from then on */
    };
};

typedef struct hr_full_task hr_full_task;

typedef struct {
    /* Lets go of what only a live task needs; after cleanup, with no lock held. */
    void (*tidy_up)(hr_full_task *full);
    /* Needed if its runs can have a deadline: has the run asked to stop when that comes, for the
     * sake of a stop hook or because it is to be `deferred`. */
    horae_status (*watch_deadline)(horae_run *run, bool deferred);
    /* Whether its `fn` works only in this task, so that no taker is to be offered it. */
    bool (*is_bound)(const hr_full_task *full);
} hr_kind;

/* A task that needs more than that: a name, a future to follow, or more runs than one. It is the
 * start of one block from malloc. */
struct hr_full_task {
    hr_task task;
    hr_task_set *task_set;
    const hr_kind *kind; /* NULL unless it is a job */
    const char *name;
    union {
        hr_outcome last; /* with a `kind`: of its latest run, while it waits for the next */
        struct {         /* without one */
            struct hr_listener *follows; /* one for each future that it depends on, until it ends */
            size_t follow_count;
            bool needs_all;            /* of those to end */
            _Atomic unsigned searched; /* the latest search through those that came this way */
        };
    };
    hr_link link; /* in its task set's arena */
    hr_link age;  /* these two are for the owner */
    struct hr_member *member;
};

/* How a future reaches its owner. */
typedef struct {
    /* Lock held. Takes a task that is not yet running out of wherever it waits. False if it has
     * started after all. */
    bool (*withdraw)(hr_task_set *task_set, hr_task *task);
    /* Lock held; the task is about to turn DONE. `run` is NULL if it was dropped. `continuing`:
     * this thread has continuations to run. Returning true asks for `follow_up`, for which the
     * owner keeps the task set alive. */
    bool (*ended)(hr_task_set *task_set, hr_task *task, horae_run *run, bool continuing);
    void (*follow_up)(hr_task_set *task_set);
    /* These four are needed if it has an `owner`, and have no lock held. Whether the task cannot
     * start until `other` has ended, which is of any task set, and cannot end meanwhile. */
    bool (*is_behind)(hr_task_set *task_set, const hr_task *task, const hr_task *other);
    /* For a thread that has CANCEL_PENDING tasks to end, and is about to wait for `task`: ends
     * those that stand in its way now. */
    void (*catch_up)(hr_task_set *task_set, hr_task *task);
    /* Around a wait with no timeout for `future`, which is or depends on the task. If the first
     * returns false the wait could never end, and the second is not called. */
    bool (*begin_wait)(hr_task_set *task_set, const hr_task *task, const hr_task *future);
    void (*end_wait)(hr_task_set *task_set);
    /* Optional; no lock held. Makes ready for the run to be deferred. False if memory ran out. */
    bool (*can_defer)(horae_run *run);
    /* No lock held. Reports a failure; `streak` counts the task's failures in a row. `run` is NULL
     * if the task was dropped. */
    void (*report)(hr_task_set *task_set, const hr_task *task, const horae_run *run,
                   const hr_outcome *outcome, uint64_t streak);
    /* No lock held. The task set is closed, and its last task has been freed. */
    void (*deserted)(hr_task_set *task_set);
} hr_task_set_ops;

/* A task set's tasks: see memory.h. */
typedef struct {
    hr_link with_room; /* slabs; the first is drawn from */
    hr_link surplus;   /* slabs to free once the lock is released */
    hr_link slabs, full_tasks, walks;
    size_t bytes; /* in `slabs` */
} hr_arena;

typedef struct {
    hr_link link, room_link;
    hr_task_set *task_set;
    hr_task *free, *last_free;
    size_t bytes;
    uint16_t used, touched, capacity;
    _Alignas(max_align_t) hr_task cells[];
} hr_slab;

struct hr_task_set {
    hr_mutex lock;
    unsigned generation; /* hr_generation when it was made */
    const hr_task_set_ops *ops;
    const void *owner;  /* only compared, as frame.h says; NULL for a standalone task */
    horae_clock *clock; /* the manual clock that drives its tasks, or NULL */

    /* Only a task set with an owner has the rest. A standalone task's block may end here. */
    size_t tasks; /* how many have not been freed */
    bool closed;  /* no more tasks will come */
    hr_arena arena;
};

/* Initialises a task set that has an owner. Call hr_count_forks first. */
void hr_task_set_init(hr_task_set *task_set, const hr_task_set_ops *ops, const void *owner,
                      horae_clock *clock);

static inline bool hr_task_set_inherited(const hr_task_set *task_set)
{
    return task_set->generation != hr_generation;
}

static inline hr_task *hr_task_of(hr_entry *entry)
{
    return HR_CONTAINER(entry, hr_task, entry);
}

/* The task whose entry has this link. */
static inline hr_task *hr_task_at(const hr_link *link)
{
    return HR_CONTAINER(link, hr_task, entry.link);
}

enum { HR_PREFETCH_AHEAD = 6 };

/* Starts to fetch the task `ahead` cells on. Cells are mostly used in the order of their addresses.
 */
static inline void hr_task_prefetch(const hr_task *task, unsigned ahead)
{
    hr_prefetch(task, ahead * sizeof *task);
    hr_prefetch(task, (ahead + 1) * sizeof *task - 1);
}

/* NULL for a plain task. */
static inline hr_full_task *hr_task_full(const hr_task *task)
{
    return task->cell == HR_NO_CELL ? HR_CONTAINER(task, hr_full_task, task) : NULL;
}

/* How many futures it depends on. `full` may be NULL. */
static inline size_t hr_follow_count(const hr_full_task *full)
{
    return full && !full->kind ? full->follow_count : 0;
}

static inline hr_slab *hr_task_slab(const hr_task *task)
{
    return HR_CONTAINER(task - task->cell, hr_slab, cells);
}

static inline hr_task_set *hr_task_set_of(const hr_task *task)
{
    return task->cell == HR_NO_CELL ? hr_task_full(task)->task_set : hr_task_slab(task)->task_set;
}

static inline const char *hr_task_name(const hr_task *task)
{
    return hr_task_full(task) ? hr_task_full(task)->name : NULL;
}

/* For a task that is DONE: the one whose `outcome.result` is its result. */
static inline hr_task *hr_result_holder(hr_task *task)
{
    return task->outcome.borrowed ? task->outcome.result : task;
}

static inline hr_phase hr_task_phase(const hr_task *task)
{
    /* Pairs with hr_task_set_phase: who sees RUNNING sees the run, and DONE the outcome. */
    const hr_phase phase = atomic_load_explicit(&task->phase, memory_order_acquire);
    if (phase == HR_DONE)
        hr_note_acquire(&task->phase);
    return phase;
}

static inline void hr_task_set_phase(hr_task *task, hr_phase phase)
{
    if (phase == HR_DONE)
        hr_note_release(&task->phase);
    atomic_store_explicit(&task->phase, (uint8_t)phase, memory_order_release); /* see above */
}

/* Readies all but `cell` and `entry`. The task is HELD. */
static inline void hr_task_init(hr_task *task, const horae_task *from)
{
    atomic_init(&task->phase, HR_HELD);
    task->detached = task->takes_room = task->continuing = task->taken = task->between_runs = false;
    task->references = 0;
    LIST_INIT(&task->listeners);
    task->work = hr_work_of(from);
}

/* A block of `size` bytes that begins with an hr_full_task for `from`; or NULL. Its first `zeroed`
 * bytes, which include that, are otherwise zero. Until it is given a task set, free() undoes this.
 */
hr_full_task *hr_full_task_alloc(size_t size, size_t zeroed, const horae_task *from,
                                 const hr_kind *kind);

static inline hr_full_task *hr_full_task_new(size_t size, const horae_task *from,
                                             const hr_kind *kind)
{
    return hr_full_task_alloc(size, size, from, kind);
}

/* Takes the lock of the task's task set, and returns the task set. NULL, with nothing taken, for a
 * NULL task or one that this process inherited. */
static inline hr_task_set *hr_task_lock(const hr_task *task)
{
    hr_task_prefetch(task, 0);
    hr_task_set *const task_set = task ? hr_task_set_of(task) : NULL;
    if (!task_set || hr_task_set_inherited(task_set))
        return NULL;
    hr_lock(&task_set->lock);
    return task_set;
}

/* Whether the task can be waited for: it is not NULL, nor left unfinished by a fork. */
static inline bool hr_task_can_end(const hr_task *task)
{
    return task && (hr_task_phase(task) == HR_DONE || !hr_task_set_inherited(hr_task_set_of(task)));
}

/* The rest are called with the task set's lock held. */

/* The holder of a standalone task's last reference reads the count without the lock, so these two
 * store it atomically. */
static inline void hr_task_add_reference(hr_task *task)
{
    __atomic_store_n(&task->references, task->references + 1, __ATOMIC_RELAXED);
}

static inline void hr_task_drop_reference(hr_task *task)
{
    /* Pairs with holds_last_reference in task.c. */
    __atomic_store_n(&task->references, task->references - 1, __ATOMIC_RELEASE);
}

/* Takes a task that has not started out of its owner's hands. False if it has started. */
static inline bool hr_task_withdraw(hr_task_set *task_set, hr_task *task)
{
    return hr_task_phase(task) < HR_RUNNING && task_set->ops->withdraw(task_set, task);
}

/* For a task that is to run again. `room` is from malloc, and is the task's until the second call,
 * which returns the outcome. Dropping the task makes that call. */
void hr_task_keep_outcome(hr_task *task, hr_last_run *room, const hr_outcome *outcome);
hr_outcome hr_task_take_outcome(hr_task *task);

/* Ends a task that is in no queue: the report of a failure that nothing else would show,
 * `finished`, cleanup, done, continuations. `run` is its last run
 * or NULL. Releases the lock, and may free the task and the task set. */
void hr_task_end(hr_task_set *task_set, hr_task *task, const hr_outcome *outcome, horae_run *run);

/* The same, for one that is not running: it ends with `status`, and its latest run's result and
 * error. */
void hr_task_drop(hr_task_set *task_set, hr_task *task, horae_status status);

/* Drops a reference. Releases the lock, and may free the task and the task set. */
void hr_task_release(hr_task_set *task_set, hr_task *task);

#endif
