/* The run queues of a plain executor. Workers sleep in the pool and not in the queue, and a task is
 * its own link, so that cancelling one takes it out in O(1). So an array, a linked and a
 * synchronous queue differ here only in the pool's capacity. */
#ifndef HORAE_EXECUTOR_PLAIN_H
#define HORAE_EXECUTOR_PLAIN_H

#include "executor/drop.h"

/* As hr_pool_new, but these fill in the plan's size and run queue, and add the shard. */
hr_pool *hr_fifo_pool_new(hr_pool_plan plan, const horae_executor_options *options);
hr_pool *hr_priority_pool_new(hr_pool_plan plan, const horae_executor_options *options);

/* The start of `put`: true if the task has been parked instead. */
static inline bool hr_parks(const hr_task *task)
{
    return hr_member_of(task) && hr_gate_enter(hr_member_of(task), HR_NO_TIME) == HR_NEVER;
}

/* The end of `cancel_at_close`, once it has emptied the run queue. */
static inline void hr_cancel_parked(hr_shard *shard, hr_link *dropped)
{
    hr_link parked;
    hr_list_init(&parked);
    hr_gate_extract(shard, NULL, NULL, &parked);
    hr_shard_cancel_all(shard, &parked, dropped);
}

/* The end of `put`, for a run queue whose `next` reads this flag. */
static inline int64_t hr_announce(atomic_bool *has_tasks)
{
    if (atomic_load_explicit(has_tasks, memory_order_relaxed))
        return HR_NEVER;
    atomic_store(has_tasks, true); /* see the pool's `next_look` */
    return HR_AT_ONCE;
}

#endif
