/* Statistics. Each shard keeps its own counters, and this sums them. */
#include "executor/shard.h"

static void add_shard(horae_stats *stats, hr_shard *shard)
{
    hr_shard_lock_counted(shard);
    shard->pool->run_queue->add_stats(shard, stats);
    stats->queued += (size_t)shard->parked;
    stats->runs += shard->runs;
    stats->failed_runs += shard->failed_runs;
    stats->submitted += shard->accepted;
    stats->completed += shard->completed;
    stats->failed += shard->failed;
    stats->cancelled += shard->cancelled;
    hr_task_set_unlock(&shard->task_set);
}

horae_stats horae_executor_stats(horae_executor *executor)
{
    hr_pool *const pool = executor;
    if (!hr_pool_enter(pool))
        return (horae_stats){.state = HORAE_STATE_TERMINATED};
    horae_stats stats = {
        .state = pool->state,
        .core_threads = pool->core,
        .max_threads = pool->max,
        .keep_alive = horae_ns(pool->keep_alive),
        .core_threads_time_out = pool->core_times_out,
        .threads = pool->threads - pool->starting,
        .largest_threads = pool->largest,
        .submitted = pool->rejected,
        .rejected = pool->rejected,
        .saturated = pool->saturated,
    };
    for (unsigned i = 0; i < pool->shard_count; i++)
        add_shard(&stats, pool->shards[i]);
    for (hr_link *link = pool->servers.next; link != &pool->servers; link = link->next)
        stats.active_threads +=
            hr_run_task(&HR_CONTAINER(link, hr_runner, server_link)->run) != NULL;
    stats.active_threads = (unsigned)hr_min(stats.active_threads, stats.threads);
    hr_pool_leave(pool);
    return stats;
}
