/* How a shard accepts a task, puts it in the run queue, and counts its end. Every function here
 * needs the shard's lock, unless it says otherwise. */
#ifndef HORAE_EXECUTOR_SHARD_H
#define HORAE_EXECUTOR_SHARD_H

#include "executor/gate.h"
#include "futures/memory.h"

/* A request to accept a task. */
typedef struct {
    const horae_task *task;
    horae_future **future; /* may be NULL */
    int64_t key, now;      /* for the run queue's `put` */
    int64_t give_up;       /* when to stop waiting for room, if the pool's timeout is later */
    hr_full_task *full;    /* if not NULL, the task's memory; the caller frees it on error */
    bool held;             /* a continuation, which waits outside the run queue */
    bool repeats;          /* the run queue may run it more than once */
    bool exempt; /* its submitter has a limit of its own, so no policy refuses or evicts it */
} hr_request;

extern const hr_task_set_ops hr_shard_ops;

/* Adds a shard to a pool that is still being made. No lock is needed. */
void hr_pool_add_shard(hr_pool *pool, hr_shard *shard, hr_heap *heap);

static inline hr_shard *hr_shard_of(hr_task_set *task_set)
{
    return HR_CONTAINER(task_set, hr_shard, task_set);
}

static inline void hr_shard_stamp(hr_shard *shard, hr_task *task)
{
    if (!shard->pool->stamps)
        return;
    shard->last_stamp = hr_max(hr_now(), shard->last_stamp + 1);
    task->entry.sequence = HR_STAMP((uint64_t)shard->last_stamp);
}

/* Returns NULL if the task has no group. */
static inline horae_group *hr_request_group(const hr_request *request)
{
    return request->full && request->full->member ? request->full->member->group : NULL;
}

/* Makes the run queue's heap big enough for one more live task. Returns false if memory ran out. */
static inline bool hr_shard_grow_heap(hr_shard *shard)
{
    return !shard->heap || hr_heap_reserve(shard->heap, (size_t)shard->live + 1);
}

/* Makes the request a HELD task of this shard, or returns NULL if memory ran out. From here on the
 * task must be run or dropped. */
__attribute__((always_inline)) static inline hr_task *hr_shard_accept(hr_shard *shard,
                                                                      const hr_request *request)
{
    if (!hr_shard_grow_heap(shard))
        return NULL;
    hr_task *task;
    if (request->full) {
        task = &request->full->task;
        request->full->task_set = &shard->task_set;
        hr_arena_list(&shard->task_set.arena, request->full);
        if (request->full->member)
            hr_gate_join(shard, request->full->member);
    } else if ((task = hr_arena_alloc(&shard->task_set))) {
        hr_task_init(task, request->task);
    } else {
        return NULL;
    }
    shard->task_set.tasks++;
    shard->live++;
    task->entry = (hr_entry){.key = request->key, .sequence = HR_SEQUENCE(shard->accepted++)};
    hr_shard_stamp(shard, task);
    if (request->future) {
        task->references++;
        *request->future = task;
    } else {
        task->detached = true;
    }
    return task;
}

static inline void hr_shard_take_room(hr_shard *shard, hr_task *task)
{
    shard->occupancy += !task->takes_room;
    task->takes_room = true;
}

static inline void hr_shard_free_room(hr_shard *shard)
{
    shard->occupancy--;
    const size_t awaited = atomic_load_explicit(&shard->room_awaited, memory_order_relaxed);
    if (awaited > 0)
        atomic_store_explicit(&shard->room_awaited, awaited - 1, memory_order_relaxed);
    if (awaited > 1)
        return;
    /* Wake one submitter. If tasks are parked, wake them all, since only some of them may be able
     * to use this room. */
    while (!hr_list_empty(&shard->blocked) &&
           hr_wake_first(&shard->blocked, &shard->task_set.lock) && shard->parked > 0) {
    }
}

static inline void hr_shard_give_up_room(hr_shard *shard, hr_task *task)
{
    if (!task->takes_room)
        return;
    task->takes_room = false;
    hr_shard_free_room(shard);
}

/* Counts the task towards the pool's capacity, and puts it in the run queue. Returns a notice
 * time. */
static inline int64_t hr_shard_enqueue(hr_shard *shard, hr_task *task, int64_t now)
{
    hr_shard_take_room(shard, task);
    hr_task_set_phase(task, HR_QUEUED);
    return shard->pool->run_queue->put(shard, task, now);
}

/* Takes a task back from its run, so that it can run again. The caller then puts it in the run
 * queue. */
static inline void hr_shard_put_back(hr_shard *shard, horae_run *run)
{
    hr_task *const task = hr_run_task(run);
    hr_run_detach(run);
    hr_run_set_task(run, NULL);
    hr_task_set_phase(task, HR_QUEUED);
    hr_shard_take_room(shard, task);
}

/* Puts a newly accepted task where it is to wait. Returns a notice time. */
static inline int64_t hr_shard_place(hr_shard *shard, hr_task *task, const hr_request *request)
{
    if (request->held) {
        hr_list_append(&shard->held, &task->entry.link);
        shard->held_count++;
        return HR_NEVER;
    }
    if (request->full && shard->pool->rejection == HORAE_REJECT_DISCARD_OLDEST &&
        !request->repeats && !request->exempt && shard->pool->capacity > 0)
        hr_list_append(&shard->by_age, &request->full->age);
    return hr_shard_enqueue(shard, task, request->now);
}

/* Makes sure that a runner looks at the run queue by `time`, which may start a thread. The caller
 * holds no lock, and keeps the pool alive. */
void hr_pool_notify(hr_pool *pool, int64_t time);

/* Releases the shard's lock, and then calls hr_pool_notify if that is needed. */
static inline void hr_shard_unlock_and_notify(hr_shard *shard, int64_t time)
{
    hr_pool *const pool = shard->pool;
    if (time == HR_NEVER || !hr_pool_needs_notice(pool, time)) {
        hr_unlock(&shard->task_set.lock);
        return;
    }
    hr_pool_retain(pool); /* once unlocked, the task may run and lead to a destroy */
    hr_unlock(&shard->task_set.lock);
    hr_pool_notify(pool, time);
    hr_pool_release(pool);
}

/* Gives a task that is in no queue to the runner. */
void hr_shard_start(hr_shard *shard, hr_task *task, hr_runner *runner);

static inline void hr_shard_count_run(hr_shard *shard, horae_status status)
{
    shard->runs++;
    shard->failed_runs += status == HORAE_FAILED;
}

/* Everything that the shard has counted as live must be counted out here, exactly once. */
static inline void hr_shard_count_out(hr_shard *shard, horae_status status)
{
    shard->live--;
    shard->completed += status == HORAE_OK;
    shard->failed += status == HORAE_FAILED;
    shard->cancelled += status == HORAE_CANCELLED;
    if (shard->heap)
        hr_heap_trim(shard->heap, (size_t)shard->live);
}

static inline void hr_shard_count_end(hr_shard *shard, hr_task *task, horae_status status)
{
    hr_shard_count_out(shard, status);
    hr_shard_give_up_room(shard, task);
}

/* Releases the lock, for a thread that is not a runner and may have just counted out the last live
 * task. If it has, the pool may terminate or let its last worker leave. */
void hr_shard_unlock_and_check(hr_shard *shard);

#endif
