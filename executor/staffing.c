#include "executor/staffing.h"

#include "executor/monitor.h"

/* This replaces HR_STUCK_AFTER for a worker that was added because the others are stuck. */
static const int64_t STILL_STUCK_AFTER = 5 * HR_MS;

/* Counts the workers that are sure to exist and to stay. */
static unsigned staff(const hr_pool *pool)
{
    const unsigned started = pool->threads - pool->starting;
    return started < pool->max ? started : pool->max;
}

static bool grows_on_submit(const hr_pool *pool)
{
    return pool->growth == HR_GROW_ON_SUBMIT;
}

bool hr_is_staffed(const hr_pool *pool)
{
    return staff(pool) > 0 || pool->max == 0;
}

bool hr_is_fully_staffed(const hr_pool *pool)
{
    return hr_is_staffed(pool) && staff(pool) >= (grows_on_submit(pool) ? pool->max : pool->core);
}

bool hr_is_overstaffed(const hr_pool *pool)
{
    /* Even beyond max, the last worker that is not waiting for the pool's own work stays, in order
     * to do that work. */
    const unsigned started = pool->threads - pool->starting;
    return started > pool->max && started > pool->waiting + 1;
}

bool hr_has_room(const hr_shard *shard, bool runnable)
{
    const hr_pool *const pool = shard->pool;
    const uint64_t workers = hr_workers_add_capacity(pool) ? staff(pool) : 0;
    const uint64_t active = shard->occupancy - shard->parked;
    if (runnable ? active < workers : pool->capacity == 0)
        return true;
    return shard->parked + (active > workers ? active - workers : 0) < pool->capacity;
}

bool hr_submit_needs_worker(const hr_shard *shard, bool runnable, bool hired)
{
    const hr_pool *const pool = shard->pool;
    if (pool->threads >= pool->max)
        return false;
    if (pool->threads == 0 || (pool->threads < pool->core && !hired))
        return true;
    return grows_on_submit(pool) && runnable && !hr_has_room(shard, true);
}

bool hr_workers_add_capacity(const hr_pool *pool)
{
    return grows_on_submit(pool);
}

static bool may_grow(const hr_pool *pool)
{
    return pool->threads < pool->max && pool->state < HORAE_STATE_STOP;
}

bool hr_backlog_needs_worker(const hr_pool *pool, hr_tally tally)
{
    return grows_on_submit(pool) && may_grow(pool) && tally.active > pool->threads &&
           (pool->threads < pool->core || tally.active - pool->threads > pool->capacity);
}

hr_hiring hr_demand_calls_for(const hr_pool *pool)
{
    /* A pool with no worker has no live task. The task that asked for this look has already
     * gone. */
    if (grows_on_submit(pool) || !may_grow(pool) || pool->arriving > 0 || pool->threads == 0)
        return HR_HIRE_NOBODY;
    const bool waits = pool->growth == HR_GROW_ON_STALL && pool->threads >= pool->core;
    return waits ? HR_HIRE_ON_STALL : HR_HIRE_WORKER;
}

void hr_note_fresh_worker(hr_pool *pool, bool for_stall)
{
    if (pool->growth == HR_GROW_ON_STALL)
        pool->progress.time = hr_now() - (for_stall ? HR_STUCK_AFTER - STILL_STUCK_AFTER : 0);
}

int64_t hr_stall_time(hr_pool *pool, int64_t now)
{
    const unsigned runs = hr_count_runs(pool);
    if (runs != pool->progress.runs)
        pool->progress = (hr_progress){runs, now};
    return pool->progress.time + HR_STUCK_AFTER;
}

int64_t hr_leave_time(const hr_pool *pool, int64_t idle_since)
{
    const bool surplus = pool->threads > pool->core || pool->core_times_out;
    return surplus ? hr_add(idle_since, pool->keep_alive) : HR_NEVER;
}

bool hr_can_do_without(const hr_pool *pool, hr_tally tally, bool watched)
{
    const bool enough = !grows_on_submit(pool) || tally.active <= staff(pool);
    /* As in hr_is_overstaffed: no worker could be added later to do what the others wait for. */
    const bool all_wait =
        staff(pool) == pool->max && pool->threads - pool->starting <= pool->waiting;
    return tally.live == 0 || (staff(pool) > 0 && watched && enough && !all_wait);
}
