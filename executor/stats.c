/* Statistics. Each lane keeps its own counters, and this sums them. */
#include "executor/lane.h"

static void add_lane(horae_stats *stats, hr_lane *lane)
{
    hr_lane_lock_counted(lane);
    lane->pool->source->add_stats(lane, stats);
    stats->queued += (size_t)lane->parked;
    stats->runs += lane->runs;
    stats->failed_runs += lane->failed_runs;
    stats->submitted += lane->accepted;
    stats->completed += lane->completed;
    stats->failed += lane->failed;
    stats->cancelled += lane->cancelled;
    hr_home_unlock(&lane->home);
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
    for (unsigned i = 0; i < pool->lane_count; i++)
        add_lane(&stats, pool->lanes[i]);
    for (hr_link *link = pool->servers.next; link != &pool->servers; link = link->next)
        stats.active_threads +=
            hr_run_task(&HR_CONTAINER(link, hr_runner, server_link)->run) != NULL;
    stats.active_threads = (unsigned)hr_min(stats.active_threads, stats.threads);
    hr_pool_leave(pool);
    return stats;
}
