/* A run queue that gives out the task with the highest priority first, and the oldest among
 * equals. */
#include "executor/plain.h"
#include "executor/runner.h"

typedef struct {
    hr_pool pool;
    _Alignas(HR_CACHE_LINE) hr_shard shard;
    hr_heap heap;          /* under the shard's lock */
    atomic_bool has_tasks; /* written under the shard's lock */
} by_priority;

static by_priority *self_of(const hr_pool *pool)
{
    return HR_CONTAINER(pool, by_priority, pool);
}

static int64_t put(hr_shard *shard, hr_task *task, int64_t now)
{
    (void)now;
    if (hr_parks(task))
        return HR_NEVER;
    hr_heap_add(shard->heap, &task->entry);
    return hr_announce(&self_of(shard->pool)->has_tasks);
}

static int64_t next(const hr_pool *pool)
{
    return atomic_load(&self_of(pool)->has_tasks) ? HR_AT_ONCE : HR_NEVER; /* see `next_look` */
}

static bool remove_task(hr_shard *shard, hr_task *task)
{
    hr_heap_remove(shard->heap, &task->entry);
    if (shard->heap->count == 0)
        atomic_store_explicit(&self_of(shard->pool)->has_tasks, false, memory_order_relaxed);
    return true;
}

static hr_task *pop(hr_shard *shard)
{
    hr_entry *const entry = hr_heap_first(shard->heap);
    if (!entry)
        return NULL;
    remove_task(shard, hr_task_of(entry));
    return hr_task_of(entry);
}

static void cancel_at_close(hr_shard *shard, hr_link *dropped)
{
    if (hr_pool_closing(shard->pool) != HR_CLOSE_NOW)
        return;
    for (hr_task *task; (task = pop(shard));)
        hr_shard_cancel(shard, task, dropped);
    hr_cancel_parked(shard, dropped);
}

static void add_stats(hr_shard *shard, horae_stats *stats)
{
    stats->queued += shard->heap->count;
}

static bool take(hr_runner *runner)
{
    hr_shard *const shard = runner->pool->shards[0];
    hr_lock(&shard->task_set.lock);
    hr_task *const task = pop(shard);
    if (task)
        hr_run_claim(&runner->run, task);
    hr_unlock(&shard->task_set.lock);
    return task != NULL;
}

static void destroy(hr_pool *pool)
{
    hr_heap_destroy(&self_of(pool)->heap);
}

static const hr_run_queue run_queue = {
    .put = put,
    .readmit = put,
    .remove = remove_task,
    .cancel_at_close = cancel_at_close,
    .add_stats = add_stats,
    .take = take,
    .settle = hr_runner_end_task,
    .next = next,
    .destroy = destroy,
};

hr_pool *hr_priority_pool_new(hr_pool_plan plan, const horae_executor_options *options)
{
    plan.size = sizeof(by_priority);
    plan.run_queue = &run_queue;
    hr_pool *const pool = hr_pool_new(&plan, options);
    if (pool)
        hr_pool_add_shard(pool, &self_of(pool)->shard, &self_of(pool)->heap);
    return pool;
}
