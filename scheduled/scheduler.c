/* Making a scheduler. Its run queue closes and frees it. */
#include "scheduled/scheduler.h"

#include "base/options.h"
#include "base/system.h"
#include "executor/runner.h"
#include "executor/worker.h"
#include "scheduled/loop.h"
#include "scheduled/rush.h"
#include "scheduled/slack.h"
#include "scheduled/wall.h"

enum { MOST_DEFAULT_THREADS = 256 };

static horae_executor_options pool_options(const horae_scheduler_options *options)
{
    return (horae_executor_options){
        .core_threads = options->threads,
        .keep_alive = options->keep_alive,
        .core_threads_time_out = options->keep_alive.ns != 0,
        .queue_capacity = options->max_pending,
        .rejection = options->rejection,
        .block_timeout = options->block_timeout,
        .thread = options->thread,
        .hooks = options->hooks,
    };
}

const char *horae_scheduler_options_check(const horae_scheduler_options *options)
{
    if (!options)
        return NULL;
    if (HR_USES_RESERVED(options))
        return HR_RESERVED_SENTENCE;
    if (options->threads > HORAE_MAX_THREADS)
        return "threads must be at most HORAE_MAX_THREADS: is it negative?";
    if (options->caller_driven && (options->threads != 0 || options->keep_alive.ns != 0))
        return "threads and keep_alive must be 0 when caller_driven is set";
    if (options->caller_driven && options->rejection == HORAE_REJECT_CALLER_RUNS)
        return "rejection cannot be HORAE_REJECT_CALLER_RUNS when caller_driven is set";
    const horae_executor_options pool = pool_options(options);
    const char *const problem = horae_executor_options_check(&pool);
    return problem ? problem : hr_check_rules(options->late, options->failure);
}

static void add_shard(horae_scheduler *scheduler, unsigned index)
{
    hr_timer_shard *const self = &scheduler->shards[index];
    hr_timers_init(&self->timers);
    hr_list_init(&self->held_back);
    hr_list_init(&self->firings);
    self->published = &scheduler->published[index];
    atomic_init(&self->published->due, HR_NEVER);
    atomic_init(&self->published->work, HR_NEVER);
    atomic_init(&self->published->cover, HR_NEVER);
    hr_pool_add_shard(&scheduler->pool, &self->shard, &self->timers.heap);
}

static horae_scheduler *new_pool(const horae_scheduler_options *options, unsigned shards)
{
    const bool grows = options->threads == 0 && !options->caller_driven;
    const unsigned cpus = grows ? hr_cpus_usable() : 0;
    horae_executor_options sized = pool_options(options);
    if (grows) /* with only one thread, a slow task would hold up every timer for a while */
        sized.core_threads = (unsigned)hr_max(cpus, 2);
    sized.max_threads = (unsigned)hr_max(sized.core_threads, grows ? MOST_DEFAULT_THREADS : 0);
    const hr_pool_plan plan = {
        .size = sizeof(horae_scheduler) + shards * sizeof(hr_timer_shard),
        .run_queue = &hr_timer_run_queue,
        .driver = options->caller_driven ? &hr_loop_driver : &hr_worker_driver,
        .growth = grows ? HR_GROW_ON_STALL : HR_GROW_ON_DEMAND,
        .cpus = cpus,
        .clock = options->clock,
    };
    hr_pool *const pool = hr_pool_new(&plan, &sized);
    return pool ? hr_scheduler_of(pool) : NULL;
}

static horae_status open_loop(horae_scheduler *scheduler, horae_clock *clock)
{
    scheduler->runner = hr_runner_new();
    return scheduler->runner ? hr_poller_open(&scheduler->poller, clock, &scheduler->wall_jobs)
                             : HORAE_NO_MEMORY;
}

static horae_status create(const horae_scheduler_options *options, horae_scheduler **made)
{
    /* A limit on pending tasks needs a single count and a single order of arrival, so it gets one
     * shard. So do a manual clock and a caller's loop, whose users expect a single order. */
    const unsigned shards =
        options->max_pending > 0 || options->clock || options->caller_driven ? 1 : HR_MOST_SHARDS;
    horae_scheduler *const scheduler = new_pool(options, shards);
    if (!scheduler)
        return HORAE_NO_MEMORY;
    const horae_status status =
        options->caller_driven ? open_loop(scheduler, options->clock) : HORAE_OK;
    if (status != HORAE_OK) {
        hr_pool_release(&scheduler->pool);
        return status;
    }
    scheduler->late = options->late ? options->late : HORAE_LATE_MERGE;
    scheduler->failure = options->failure ? options->failure : HORAE_FAILURE_CONTINUE;
    scheduler->shutdown_cancels_delayed = options->shutdown_cancels_delayed;
    scheduler->shutdown_keeps_series = options->shutdown_keeps_series;
    hr_slack_init(scheduler, options->slack);
    scheduler->caller_driven = options->caller_driven;
    hr_rush_init(scheduler);
    scheduler->poller_time = scheduler->cutoff = HR_NEVER;
    atomic_init(&scheduler->zones_due, HR_NEVER);
    scheduler->lock = HR_MUTEX_INIT(HR_RANK_SCHEDULER);
    scheduler->awaits_lock = HR_MUTEX_INIT(HR_RANK_TAKE);
    for (unsigned i = 0; i < shards; i++)
        add_shard(scheduler, i);
    hr_pool_publish(&scheduler->pool);
    hr_wall_open(scheduler);
    *made = scheduler;
    return HORAE_OK;
}

horae_status horae_scheduler_create(const horae_scheduler_options *options,
                                    horae_scheduler **scheduler)
{
    static const horae_scheduler_options defaults;
    if (scheduler)
        *scheduler = NULL;
    if (!scheduler || horae_scheduler_options_check(options))
        return HORAE_INVALID;
    return create(options ? options : &defaults, scheduler);
}

horae_executor *horae_scheduler_executor(horae_scheduler *scheduler)
{
    return scheduler ? &scheduler->pool : NULL;
}

void horae_scheduler_destroy(horae_scheduler *scheduler)
{
    horae_executor_destroy(horae_scheduler_executor(scheduler));
}
