/* The run queues of an executor that is not a scheduler. Workers sleep in the pool and not in the
 * queue. A task is its own list node, so a cancel takes it out in O(1). An array, a linked and a
 * synchronous queue therefore differ here only in the pool's capacity. */
#ifndef HORAE_EXECUTOR_PLAIN_H
#define HORAE_EXECUTOR_PLAIN_H

#include "executor/drop.h"

/* These call hr_pool_new with the plan's size and run queue filled in, and add the pool's one
 * shard. */
hr_pool *hr_fifo_pool_new(hr_pool_plan plan, const horae_executor_options *options);
hr_pool *hr_priority_pool_new(hr_pool_plan plan, const horae_executor_options *options);

/* `put` calls this first, to bring a task with a group to the gate. Returns true if the task was
 * parked, and so must not be queued. */
static inline bool hr_parks(const hr_task *task)
{
    return hr_member_of(task) && hr_gate_enter(hr_member_of(task), HR_NO_TIME) == HR_NEVER;
}

/* Cancels every parked task. `cancel_at_close` calls this once it has emptied the run queue. */
static inline void hr_cancel_parked(hr_shard *shard, hr_link *dropped)
{
    hr_link parked;
    hr_list_init(&parked);
    hr_gate_extract(shard, NULL, NULL, &parked);
    hr_shard_cancel_all(shard, &parked, dropped);
}

/* `put` calls this last, to set the flag that its `next` reads. Returns a notice time. */
static inline int64_t hr_announce(atomic_bool *has_tasks)
{
    if (atomic_load_explicit(has_tasks, memory_order_relaxed))
        return HR_NEVER;
    atomic_store(has_tasks, true); /* see the pool's `next_look` */
    return HR_AT_ONCE;
}

#endif
