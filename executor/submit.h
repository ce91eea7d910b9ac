/* The path by which every task enters a pool. */
#ifndef HORAE_EXECUTOR_SUBMIT_H
#define HORAE_EXECUTOR_SUBMIT_H

#include "executor/admission.h"
#include "executor/room.h"
#include "futures/out.h"

/* This thread's number. Threads are numbered from 1 in the order of their first submits, and have 0
 * until then. */
extern _Thread_local unsigned hr_submitter;
unsigned hr_number_submitter(void);

/* Each submitting thread keeps to one shard, so that two of them seldom share a lock. */
static inline hr_shard *hr_pool_own_shard(const hr_pool *pool)
{
    const unsigned submitter = hr_submitter ? hr_submitter : hr_number_submitter();
    return pool->shards[submitter & (pool->shard_count - 1)];
}

/* The check that every submitting call starts with. It also clears `*future`. */
static inline horae_status hr_submit_check(const hr_pool *pool, const horae_task *task,
                                           horae_future **future)
{
    hr_clear_out(future);
    if (!pool || !task->fn)
        return HORAE_INVALID;
    return hr_pool_inherited(pool) ? HORAE_SHUT_DOWN : HORAE_OK;
}

/* A request for a task that is to run as soon as it can. */
static inline hr_request hr_request_for(const horae_task *task, horae_future **future)
{
    return (hr_request){.task = task,
                        .future = future,
                        .key = -(int64_t)task->priority,
                        .now = HR_NO_TIME,
                        .give_up = HR_NEVER};
}

/* Whether the task can skip the general path, because that would do no more than queue it. Needs
 * the shard's lock. */
static inline bool hr_has_open_capacity(const hr_shard *shard, const horae_group *group)
{
    const hr_pool *const pool = shard->pool;
    if (shard->occupancy >= atomic_load_explicit(&pool->open_capacity, memory_order_relaxed))
        return false;
    /* A task that waits at a gate needs room in the queue, and cannot use a worker's capacity. */
    const bool needs_queue = (group || shard->parked > 0) && pool->bounded;
    return (!needs_queue || shard->occupancy < pool->capacity) && !hr_group_is_full(group);
}

/* Submits a request that has passed hr_submit_check. If the task has a group, `shard` must be that
 * group's. `*accepted` says whether the pool kept the task. HORAE_OK alone does not say so, because
 * the user's rejection handler may have taken the task instead. */
__attribute__((always_inline)) static inline horae_status
hr_shard_offer(hr_shard *shard, const hr_request *request, bool *accepted)
{
    const horae_group *const group = hr_request_group(request);
    hr_lock(&shard->task_set.lock);
    if (!hr_has_open_capacity(shard, group) &&
        !(hr_spin_for_room(shard, request) && hr_has_open_capacity(shard, group))) {
        hr_unlock(&shard->task_set.lock);
        return hr_pool_admit_by(shard, request, hr_admission_enqueue, accepted);
    }
    hr_task *const task = hr_shard_accept(shard, request);
    hr_shard_unlock_and_notify(shard, task ? hr_shard_place(shard, task, request) : HR_NEVER);
    *accepted = task != NULL;
    return task ? HORAE_OK : HORAE_NO_MEMORY;
}

/* Calls hr_shard_offer with the shard of the task's group, or else with this thread's shard. */
__attribute__((always_inline)) static inline horae_status
hr_pool_offer(hr_pool *pool, const hr_request *request, bool *accepted)
{
    const horae_group *const group = hr_request_group(request);
    return hr_shard_offer(group ? group->shard : hr_pool_own_shard(pool), request, accepted);
}

/* These two submit a request whose `full` is NULL. hr_pool_submit_full always allocates a full
 * task, in `group` unless that is NULL. hr_pool_submit allocates one only if the task needs it. */
horae_status hr_pool_submit_full(hr_pool *pool, const hr_request *request, horae_group *group);

__attribute__((always_inline)) static inline horae_status hr_pool_submit(hr_pool *pool,
                                                                         const hr_request *request)
{
    bool accepted;
    if (request->task->name || pool->rejection == HORAE_REJECT_DISCARD_OLDEST)
        return hr_pool_submit_full(pool, request, NULL);
    return hr_pool_offer(pool, request, &accepted);
}

#endif
