/* A task's way through its lane: in, into the source, and out. Every call has the lane's lock held,
 * unless it says otherwise. */
#ifndef HORAE_EXECUTOR_LANE_H
#define HORAE_EXECUTOR_LANE_H

#include "executor/gate.h"
#include "futures/memory.h"

/* A task on its way in. */
typedef struct {
    const horae_task *task;
    horae_future **future; /* may be NULL */
    int64_t key, now;      /* for the source's `put` */
    int64_t give_up;       /* a limit on blocking for a seat, besides the pool's own */
    hr_full_task *full;    /* optional: made ahead, and the caller's to free on error */
    bool held;             /* a continuation, which waits outside the source */
    bool repeats;          /* the source may run it more than once */
    bool exempt; /* its submitter has a limit of its own, so no policy refuses or evicts it */
} hr_request;

extern const hr_home_ops hr_lane_ops;

/* While the pool is being made. */
void hr_pool_add_lane(hr_pool *pool, hr_lane *lane, hr_heap *heap);

static inline hr_lane *hr_lane_of(hr_home *home)
{
    return HR_CONTAINER(home, hr_lane, home);
}

static inline void hr_lane_stamp(hr_lane *lane, hr_task *task)
{
    if (!lane->pool->stamps)
        return;
    lane->last_stamp = hr_max(hr_now(), lane->last_stamp + 1);
    task->entry.sequence = HR_STAMP((uint64_t)lane->last_stamp);
}

/* NULL if it has none. */
static inline horae_group *hr_request_group(const hr_request *request)
{
    return request->full && request->full->member ? request->full->member->group : NULL;
}

/* For one more that is live. False if memory ran out. */
static inline bool hr_lane_make_room(hr_lane *lane)
{
    return !lane->heap || hr_heap_reserve(lane->heap, (size_t)lane->live + 1);
}

/* Makes the request a HELD task of this lane, or returns NULL if memory ran out. From here on the
 * task must be run or dropped. */
__attribute__((always_inline)) static inline hr_task *hr_lane_accept(hr_lane *lane,
                                                                     const hr_request *request)
{
    if (!hr_lane_make_room(lane))
        return NULL;
    hr_task *task;
    if (request->full) {
        task = &request->full->task;
        request->full->home = &lane->home;
        hr_arena_list(&lane->home.arena, request->full);
        if (request->full->member)
            hr_gate_join(request->full->member);
    } else if ((task = hr_arena_alloc(&lane->home))) {
        hr_task_init(task, request->task);
    } else {
        return NULL;
    }
    lane->home.tasks++;
    lane->live++;
    task->entry = (hr_entry){.key = request->key, .sequence = HR_SEQUENCE(lane->accepted++)};
    hr_lane_stamp(lane, task);
    if (request->future) {
        task->references++;
        *request->future = task;
    } else {
        task->detached = true;
    }
    return task;
}

static inline void hr_lane_seat(hr_lane *lane, hr_task *task)
{
    lane->seated += !task->seated;
    task->seated = true;
}

static inline void hr_lane_free_seat(hr_lane *lane)
{
    lane->seated--;
    const size_t awaited = atomic_load_explicit(&lane->seats_awaited, memory_order_relaxed);
    if (awaited > 0)
        atomic_store_explicit(&lane->seats_awaited, awaited - 1, memory_order_relaxed);
    if (awaited > 1)
        return;
    /* With tasks parked, it may be a seat that only some submitters can use. */
    while (!hr_list_empty(&lane->blocked) && hr_wake_first(&lane->blocked, &lane->home.lock) &&
           lane->parked > 0) {
    }
}

static inline void hr_lane_unseat(hr_lane *lane, hr_task *task)
{
    if (!task->seated)
        return;
    task->seated = false;
    hr_lane_free_seat(lane);
}

/* Gives the task a seat and puts it in the source. Returns as the source's `put` does. */
static inline int64_t hr_lane_enqueue(hr_lane *lane, hr_task *task, int64_t now)
{
    hr_lane_seat(lane, task);
    hr_task_set_phase(task, HR_QUEUED);
    return lane->pool->source->put(lane, task, now);
}

/* Takes a task back from its run, to wait for another. The caller then puts it in the source. */
static inline void hr_lane_put_back(hr_lane *lane, horae_run *run)
{
    hr_task *const task = hr_run_task(run);
    hr_run_detach(run);
    hr_run_set_task(run, NULL);
    hr_task_set_phase(task, HR_QUEUED);
    hr_lane_seat(lane, task);
}

/* Puts a newly accepted task where it is to wait. Returns as the source's `put` does. */
static inline int64_t hr_lane_place(hr_lane *lane, hr_task *task, const hr_request *request)
{
    if (request->held) {
        hr_list_append(&lane->held, &task->entry.link);
        lane->held_count++;
        return HR_NEVER;
    }
    if (request->full && lane->pool->rejection == HORAE_REJECT_DISCARD_OLDEST &&
        !request->repeats && !request->exempt && lane->pool->capacity > 0)
        hr_list_append(&lane->by_age, &request->full->age);
    return hr_lane_enqueue(lane, task, request->now);
}

/* No lock held, and the pool is kept alive. Sees to it that a runner looks at the source by `time`.
 * It may start a thread. */
void hr_pool_notify(hr_pool *pool, int64_t time);

/* Releases the lock, and then does the same. */
static inline void hr_lane_unlock_and_notify(hr_lane *lane, int64_t time)
{
    hr_pool *const pool = lane->pool;
    if (time == HR_NEVER || !hr_pool_needs_notice(pool, time)) {
        hr_unlock(&lane->home.lock);
        return;
    }
    hr_pool_retain(pool); /* once unlocked, the task may run and lead to a destroy */
    hr_unlock(&lane->home.lock);
    hr_pool_notify(pool, time);
    hr_pool_release(pool);
}

/* Gives a task that is in no queue to the runner. */
void hr_lane_start(hr_lane *lane, hr_task *task, hr_runner *runner);

static inline void hr_lane_count_run(hr_lane *lane, horae_status status)
{
    lane->runs++;
    lane->failed_runs += status == HORAE_FAILED;
}

/* All that the lane has counted as live ends here, once. */
static inline void hr_lane_count_out(hr_lane *lane, horae_status status)
{
    lane->live--;
    lane->completed += status == HORAE_OK;
    lane->failed += status == HORAE_FAILED;
    lane->cancelled += status == HORAE_CANCELLED;
    if (lane->heap)
        hr_heap_trim(lane->heap, (size_t)lane->live);
}

static inline void hr_lane_count_end(hr_lane *lane, hr_task *task, horae_status status)
{
    hr_lane_count_out(lane, status);
    hr_lane_unseat(lane, task);
}

/* Releases the lock, for a thread that is no runner and may have counted out the last that was
 * live. The pool may then terminate, or let its last worker go. */
void hr_lane_unlock_and_check(hr_lane *lane);

#endif
