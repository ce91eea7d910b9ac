/* Making a pool, publishing its shared state, and freeing it. */
#include "executor/pool.h"

#include <stdlib.h>
#include <string.h>

#include "base/references.h"
#include "executor/options.h"
#include "executor/staffing.h"
#include "futures/memory.h"

hr_pool *hr_pool_new(const hr_pool_plan *plan, const horae_executor_options *options)
{
    hr_pool *const pool = hr_count_forks() ? aligned_alloc(HR_CACHE_LINE, plan->size) : NULL;
    if (!pool)
        return NULL;
    memset(pool, 0, plan->size);
    pool->run_queue = plan->run_queue;
    pool->driver = plan->driver;
    pool->clock = hr_clock_retain(plan->clock);
    pool->generation = hr_generation;
    pool->bounded = options->queue_capacity > 0 || options->queue == HORAE_QUEUE_SYNCHRONOUS;
    pool->capacity = options->queue_capacity;
    pool->rejection = options->rejection;
    pool->block_timeout = options->block_timeout;
    pool->hooks = options->hooks;
    pool->stamps = !plan->run_queue->has_clock &&
                   (pool->hooks.before_run || pool->hooks.after_run || pool->hooks.failed);
    hr_thread_plan_init(&pool->thread_plan, &options->thread, "horae");

    pool->references = 1;
    pool->lock = HR_MUTEX_INIT(HR_RANK_POOL);
    pool->growth = plan->growth;
    pool->core = options->core_threads;
    pool->max = options->max_threads;
    pool->keep_alive = hr_default_keep_alive(options->keep_alive);
    pool->core_times_out = options->core_threads_time_out;
    pool->monitor.cpus = plan->cpus;
    hr_list_init(&pool->monitor.workers);
    hr_list_init(&pool->runners);
    hr_list_init(&pool->servers);
    hr_list_init(&pool->waiting_runners);
    hr_list_init(&pool->waiters);
    hr_list_init(&pool->idle);
    hr_list_init(&pool->watchers);
    return pool;
}

hr_pool *hr_pool_retain(hr_pool *pool)
{
    hr_add_reference(&pool->references);
    return pool;
}

void hr_pool_release(hr_pool *pool)
{
    if (!hr_drop_reference(&pool->references))
        return;
    for (unsigned i = 0; i < pool->shard_count; i++)
        hr_arena_destroy(&pool->shards[i]->task_set.arena);
    horae_clock_destroy(pool->clock);
    if (pool->run_queue->destroy)
        pool->run_queue->destroy(pool);
    free(pool->kept_runner);
    free(pool);
}

bool hr_pool_enter(hr_pool *pool)
{
    if (!pool || hr_pool_inherited(pool))
        return false;
    hr_lock(&hr_pool_retain(pool)->lock);
    return true;
}

void hr_pool_leave(hr_pool *pool)
{
    hr_unlock(&pool->lock);
    hr_pool_release(pool);
}

/* Submitters and workers read these flags for every task. Even a store of the same value would take
 * the cache line from them. */
static void publish_flag(atomic_bool *flag, bool value)
{
    if (atomic_load_explicit(flag, memory_order_relaxed) != value)
        atomic_store_explicit(flag, value, memory_order_relaxed);
}

/* Returns how many tasks can take up room before a submit has to add a worker or be refused. */
static size_t count_open_capacity(const hr_pool *pool)
{
    if (pool->state != HORAE_STATE_RUNNING)
        return 0;
    if (!pool->bounded)
        return hr_is_fully_staffed(pool) ? SIZE_MAX : 0;
    const size_t staff = (size_t)hr_min(pool->threads - pool->starting, pool->max);
    if (!hr_is_staffed(pool) || staff < pool->core)
        return 0;
    const size_t of_workers = hr_workers_add_capacity(pool) ? staff : 0;
    return pool->capacity < SIZE_MAX - of_workers ? pool->capacity + of_workers : SIZE_MAX;
}

void hr_pool_publish(hr_pool *pool)
{
    const size_t capacity = count_open_capacity(pool);
    if (atomic_load_explicit(&pool->open_capacity, memory_order_relaxed) != capacity)
        atomic_store_explicit(&pool->open_capacity, capacity, memory_order_relaxed);
    publish_flag(&pool->open, capacity > 0 && !pool->bounded);
    publish_flag(&pool->overstaffed, hr_is_overstaffed(pool));
    hr_pool_publish_look(pool);
}

void hr_pool_publish_look(hr_pool *pool)
{
    const int64_t time = pool->driver->next_look(pool);
    if (atomic_load(&pool->next_look) != time)
        atomic_store(&pool->next_look, time); /* see `next_look` */
}

void hr_pool_wake(hr_pool *pool, int64_t time, bool may_hire)
{
    if (!hr_pool_needs_notice(pool, time))
        return;
    pool->driver->wake(pool, time, may_hire);
    hr_pool_publish_look(pool);
}

void hr_pool_wake_blocked(hr_pool *pool)
{
    hr_shard *const shard = pool->shards[0]; /* a bounded pool has no other */
    hr_lock(&shard->task_set.lock);
    hr_wake_all(&shard->blocked, &shard->task_set.lock);
    hr_unlock(&shard->task_set.lock);
}

hr_tally hr_pool_tally(hr_pool *pool)
{
    hr_tally tally = {0};
    for (unsigned i = 0; i < pool->shard_count; i++) {
        hr_shard *const shard = pool->shards[i];
        hr_shard_lock_counted(shard);
        tally.live += shard->live;
        tally.active += shard->occupancy - shard->parked;
        tally.held += shard->held_count;
        hr_task_set_unlock(&shard->task_set);
    }
    return tally;
}
