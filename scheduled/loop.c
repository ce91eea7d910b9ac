#include "scheduled/loop.h"

#include "executor/runner.h"
#include "executor/shutdown.h"
#include "scheduled/deadlines.h"
#include "scheduled/timeouts.h"
#include "scheduled/wall.h"

static int64_t next_look(const hr_pool *pool)
{
    const horae_scheduler *const scheduler = hr_scheduler_of(pool);
    if (scheduler->driving || pool->state >= HORAE_STATE_TIDYING)
        return HR_AT_ONCE;
    /* Once the scheduler is destroyed, the loop no longer polls its descriptor. */
    return pool->destroyed ? HR_NEVER : scheduler->poller_time;
}

static void wake(hr_pool *pool, int64_t time, bool may_hire)
{
    (void)may_hire;
    horae_scheduler *const scheduler = hr_scheduler_of(pool);
    if (pool->destroyed)
        hr_wake_all(&pool->waiters, &pool->lock);
    else
        hr_poller_set(&scheduler->poller, scheduler->poller_time = time);
}

/* Tasks that fall due from `cutoff` on wait for the next call, so that they cannot starve the
 * loop's other work. */
static void set_cutoff(horae_scheduler *scheduler, int64_t cutoff)
{
    hr_shard *const shard = scheduler->pool.shards[0];
    hr_lock(&shard->task_set.lock);
    scheduler->cutoff = cutoff;
    hr_deadlines_catch_up(shard);
    hr_unlock(&shard->task_set.lock);
}

/* Returns when the loop must next call, for a task or for a timeout. The pool's lock is held. */
static int64_t next_call(horae_scheduler *scheduler)
{
    const hr_pool *const pool = &scheduler->pool;
    const int64_t next = pool->run_queue->next(pool);
    const int64_t for_tasks =
        pool->slack > 0 && next > hr_now() ? pool->run_queue->wake_time(pool, HR_AT_ONCE) : next;
    hr_timeouts *const timeouts = hr_timeouts_of(scheduler, true);
    return timeouts ? hr_min(for_tasks, timeouts->ops->wake_time(timeouts)) : for_tasks;
}

/* Runs up to `limit` of the tasks that are due, and returns how many it ran. The pool's lock is
 * held, and is released meanwhile. */
static size_t drive(horae_scheduler *scheduler, size_t limit)
{
    hr_pool *const pool = &scheduler->pool;
    hr_runner_enlist(scheduler->runner, pool, true);
    scheduler->driving = scheduler->may_have_runs = true;
    hr_pool_publish_look(pool);
    hr_poller_clear(&scheduler->poller);
    const bool stepped = hr_poller_stepped(&scheduler->poller);
    hr_unlock(&pool->lock);

    hr_runner_enter(scheduler->runner);
    if (stepped)
        hr_follow_wall_clock(scheduler);
    hr_timeouts *const timeouts = hr_timeouts_of(scheduler, true);
    if (timeouts)
        timeouts->ops->expire(timeouts);
    set_cutoff(scheduler, hr_clock_now(pool->clock));
    while (scheduler->runner->runs < limit && hr_run_next(&scheduler->runner)) {
    }
    set_cutoff(scheduler, HR_NEVER);
    hr_runner_leave(scheduler->runner);

    hr_lock(&pool->lock);
    scheduler->driving = false;
    scheduler->poller_time = HR_NEVER;
    hr_pool_publish_look(pool);
    scheduler->poller_time = next_call(scheduler); /* after publishing: see `next_look` */
    hr_pool_publish_look(pool);
    hr_poller_set(&scheduler->poller, scheduler->poller_time);
    hr_runner_dismiss(scheduler->runner);
    hr_wake_all(&pool->waiters, &pool->lock);
    return (size_t)scheduler->runner->runs;
}

/* Runs a destroyed scheduler's due tasks. When none is left, it asks the deferred runs to stop,
 * since the loop that would have ended them has gone. If another call is driving, this does
 * nothing, because that call drains the scheduler when it has finished. */
static bool drain(hr_pool *pool)
{
    horae_scheduler *const scheduler = hr_scheduler_of(pool);
    if (scheduler->driving || pool->state >= HORAE_STATE_TIDYING)
        return false;
    hr_pool_publish_look(pool);
    if (pool->run_queue->next(pool) <= hr_clock_now(pool->clock)) {
        drive(scheduler, SIZE_MAX);
        return true;
    }
    if (!scheduler->may_have_runs)
        return false;
    scheduler->may_have_runs = false;
    /* A run that ends meanwhile must neither call this function again nor terminate the pool. */
    scheduler->driving = true;
    hr_runner_enlist(scheduler->runner, pool, false);
    const bool halted = hr_pool_halt_runs(pool);
    hr_runner_dismiss(scheduler->runner);
    scheduler->driving = false;
    hr_pool_publish_look(pool);
    if (halted)
        hr_wake_all(&pool->waiters, &pool->lock);
    return halted;
}

const hr_driver hr_loop_driver = {.next_look = next_look, .wake = wake, .drain = drain};

int horae_scheduler_fd(const horae_scheduler *scheduler)
{
    return scheduler && scheduler->caller_driven ? scheduler->poller.fd : -1;
}

horae_status horae_scheduler_run_due(horae_scheduler *scheduler, size_t limit, size_t *ran)
{
    if (ran)
        *ran = 0;
    if (!scheduler || !scheduler->caller_driven)
        return HORAE_INVALID;
    hr_pool *const pool = &scheduler->pool;
    if (!hr_pool_enter(pool))
        return HORAE_SHUT_DOWN;
    if (scheduler->driving) {
        hr_pool_leave(pool);
        return HORAE_INVALID;
    }
    const size_t runs = drive(scheduler, limit > 0 ? limit : SIZE_MAX);
    while (pool->destroyed && drain(pool)) {
    }
    hr_pool_check_and_leave(pool);
    if (ran)
        *ran = runs;
    return HORAE_OK;
}
