/* A task and its future are the same object, with this state machine.
 *
 *     QUEUED ---+--> RUNNING --> FINISHING --+--> DONE      an owner may also put a RUNNING task
 *       ^       |                            |              back to QUEUED
 *     HELD -----+--> DROPPING ---------------+
 *               |      ^
 *               +--> CANCEL_PENDING
 *
 * Every task belongs to a task set: some tasks that share one lock and one arena of memory. The
 * set's owner is the executor that queues and runs them. A standalone task, such as a promise, has
 * no owner and is its own task set. A plain task is a cell in a slab, and a full task has a block
 * of its own. To drop a task is to end it while it is not running.
 *
 * The task set's lock guards all of the task, with one exception. An owner may move a task from
 * QUEUED to RUNNING under a lock of its own, if its `withdraw` takes that lock too.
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
    HR_CANCEL_PENDING, /* to be dropped by whichever thread comes to it first */
    HR_RUNNING,        /* `entry.run` is its run */
    HR_FINISHING,      /* its `finished` or its cleanup is being called */
    HR_DROPPING,       /* FINISHING, for a task that was cancelled while it was not running */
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
    bool borrowed;           /* `result` is a future, which holds the real result */
    bool unreported;         /* `error` is a failure that nobody has been told of */
} hr_outcome;

/* A plain task has no room for an outcome until it is DONE. If it is to run again, it keeps its
 * last outcome here. The pointer to this overwrites the task's `fn`, so that is kept here too. */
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

/* A plain task costs only these 80 bytes. */
struct horae_future {
    hr_entry entry;
    _Atomic uint8_t phase;
    bool detached : 1;   /* it never had a future, so only its owner can reach it */
    bool takes_room : 1; /* for the owner: it counts towards a limit */
    bool taken : 1;      /* its result was taken out */
    bool continuing : 1; /* it is DONE, and `entry.index` inline continuations have yet to return */
    bool between_runs : 1; /* see hr_task_keep_outcome */
    uint16_t cell;         /* its index in its slab; HR_NO_CELL if it begins an hr_full_task */
    uint32_t references;
    LIST_HEAD(, hr_listener) listeners; /* latest first */
    union {
        hr_work work;       /* until it is DONE */
        hr_outcome outcome; /* from then on */
    };
};

typedef struct hr_full_task hr_full_task;

/* What horae_run_attempt and horae_run_missed return. */
typedef struct {
    unsigned attempt;
    uint64_t missed;
} hr_tick_facts;

typedef struct {
    /* Lets go of what only a live task needs; after cleanup, with no lock held. */
    void (*tidy_up)(hr_full_task *full);
    /* Needed if its runs can have a deadline: has the run asked to stop when that comes, for the
     * sake of a stop hook or because it is to be `deferred`. For a deferred run it is called again
     * once `fn` has returned, to let go of what only a stop hook needed. That call cannot fail. */
    horae_status (*watch_deadline)(horae_run *run, bool deferred);
    /* Whether its `fn` works only in this task, so that no taker is to be offered it. */
    bool (*is_bound)(const hr_full_task *full);
    /* Describes the current run. Only that run calls it. */
    hr_tick_facts (*tick_facts)(const hr_full_task *full);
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

/* What a task set's owner does for its tasks. */
typedef struct {
    /* Lock held. Takes a task that is not yet running out of wherever it waits. Returns false
     * if the task has started after all. */
    bool (*withdraw)(hr_task_set *task_set, hr_task *task);
    /* Lock held. Tells the owner that the task is about to become DONE. `run` is NULL if the task
     * was dropped. `continuing` says that this thread has continuations to run. Returns true to
     * have `follow_up` called once the lock is released, and the owner then keeps the task set
     * alive. */
    bool (*ended)(hr_task_set *task_set, hr_task *task, horae_run *run, bool continuing);
    void (*follow_up)(hr_task_set *task_set);

    /* Only a task set with an owner needs the next four. They are called with no lock held. */

    /* Whether `task` cannot start until `other` has ended. `other` may be of any task set, and the
     * caller keeps it from ending during the call. */
    bool (*is_behind)(hr_task_set *task_set, const hr_task *task, const hr_task *other);
    /* Called by a thread that has CANCEL_PENDING tasks to end, and is about to wait for `task`.
     * Ends those of them that `task` would otherwise wait for. */
    void (*catch_up)(hr_task_set *task_set, hr_task *task);
    /* Called before and after a wait with no timeout for `future`, which is `task` or depends on
     * it. `begin_wait` returns false if the wait could never end, and `end_wait` is then not
     * called. */
    bool (*begin_wait)(hr_task_set *task_set, const hr_task *task, const hr_task *future);
    void (*end_wait)(hr_task_set *task_set);

    /* Optional; no lock held. Allocates what the owner needs to defer the run, or returns false. */
    bool (*can_defer)(horae_run *run);
    /* No lock held. Reports a failure; `streak` counts the task's failures in a row. `run` is NULL
     * if the task was dropped. */
    void (*report)(hr_task_set *task_set, const hr_task *task, const horae_run *run,
                   const hr_outcome *outcome, uint64_t streak);
    /* No lock held. The task set is closed, and its last task has been freed. */
    void (*deserted)(hr_task_set *task_set);
} hr_task_set_ops;

/* The memory of a task set's tasks: see memory.h. */
typedef struct {
    hr_link with_room; /* slabs with a free cell; a new task goes in the first */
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

/* Prefetches the task that is `ahead` cells after this one. That pays because cells are mostly used
 * in the order of their addresses. */
static inline void hr_task_prefetch(const hr_task *task, unsigned ahead)
{
    hr_prefetch(task, ahead * sizeof *task);
    hr_prefetch(task, (ahead + 1) * sizeof *task - 1);
}

/* Returns the full task that `task` begins, or NULL for a plain task. */
static inline hr_full_task *hr_task_full(const hr_task *task)
{
    return task->cell == HR_NO_CELL ? HR_CONTAINER(task, hr_full_task, task) : NULL;
}

/* How many futures the task depends on. `full` may be NULL. */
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

/* Returns the task whose `outcome.result` is the result of `task`, which is DONE. */
static inline hr_task *hr_result_holder(hr_task *task)
{
    return task->outcome.borrowed ? task->outcome.result : task;
}

static inline hr_phase hr_task_phase(const hr_task *task)
{
    /* Pairs with hr_task_set_phase: a thread that sees RUNNING also sees the run, and one that sees
     * DONE also sees the outcome. */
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

/* Initialises all of a task but its `cell` and `entry`. It starts HELD. */
static inline void hr_task_init(hr_task *task, const horae_task *from)
{
    atomic_init(&task->phase, HR_HELD);
    task->detached = task->takes_room = task->continuing = task->taken = task->between_runs = false;
    task->references = 0;
    LIST_INIT(&task->listeners);
    task->work = hr_work_of(from);
}

/* Allocates a block of `size` bytes that begins with an hr_full_task for `from`, or returns NULL.
 * The first `zeroed` bytes, which must cover the hr_full_task, are cleared first. Until the task is
 * given a task set, free() undoes this. */
hr_full_task *hr_full_task_alloc(size_t size, size_t zeroed, const horae_task *from,
                                 const hr_kind *kind);

static inline hr_full_task *hr_full_task_new(size_t size, const horae_task *from,
                                             const hr_kind *kind)
{
    return hr_full_task_alloc(size, size, from, kind);
}

/* Takes the lock of the task's task set, and returns the task set. Returns NULL, and takes no lock,
 * for a NULL task or one that this process inherited through a fork. */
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

/* Takes a task that has not started out of its owner's hands. Returns false if it has started. */
static inline bool hr_task_withdraw(hr_task_set *task_set, hr_task *task)
{
    return hr_task_phase(task) < HR_RUNNING && task_set->ops->withdraw(task_set, task);
}

/* hr_task_keep_outcome stores the last outcome of a task that is to run again. `room` is from
 * malloc. hr_task_take_outcome frees it and returns the outcome, and hr_task_drop calls that. */
void hr_task_keep_outcome(hr_task *task, hr_last_run *room, const hr_outcome *outcome);
hr_outcome hr_task_take_outcome(hr_task *task);

/* Ends a task that is in no queue. In this order, it reports a failure that nothing else would
 * show, calls `finished` and cleanup, makes the task DONE, and fires its listeners. `run` is the
 * task's last run, or NULL. Releases the lock, and may free the task and the task set. */
void hr_task_end(hr_task_set *task_set, hr_task *task, const hr_outcome *outcome, horae_run *run);

/* Calls hr_task_end for a task that is not running. The task ends with `status`, and with the
 * result and error of its latest run. */
void hr_task_drop(hr_task_set *task_set, hr_task *task, horae_status status);

/* Drops a reference. Releases the lock, and may free the task and the task set. */
void hr_task_release(hr_task_set *task_set, hr_task *task);

#endif
