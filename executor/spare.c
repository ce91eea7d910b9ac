#include "executor/spare.h"

#include "executor/monitor.h"
#include "executor/staffing.h"

/* How long a due task waits before the workers are sampled. */
static const int64_t OVERDUE_AFTER = 2 * HR_MS;

/* A manual clock does not wake the spare while a worker is busy, so it has to look by itself. */
static const int64_t MANUAL_CLOCK_POLL = 50 * HR_MS;

/* Returns when the run queue next has work that no worker is free to take. That is HR_NEVER if a
 * worker is free. */
static int64_t next_unserved(const hr_pool *pool)
{
    const bool all_busy =
        pool->resting + pool->searching == 0 && hr_demand_calls_for(pool) != HR_HIRE_NOBODY;
    return all_busy ? pool->run_queue->next(pool) : HR_NEVER; /* see `next_look` */
}

/* Releases the pool's lock meanwhile. The spare looks at the run queue afterwards, so no thread
 * needs to wake it for what comes in that time. */
static hr_awakening sample_workers(hr_pool *pool, hr_sleeper *sleeper)
{
    sleeper->watching = HR_AT_ONCE;
    hr_pool_publish_look(pool);
    if (!hr_workers_are_blocked(pool) || next_unserved(pool) > hr_now())
        return HR_LOOK_AGAIN;
    hr_note_fresh_worker(pool, false);
    return HR_WORK;
}

hr_awakening hr_sleep_as_spare(hr_pool *pool, hr_sleeper *sleeper)
{
    const int64_t now = hr_now();
    sleeper->watching = HR_NEVER;
    hr_pool_publish_look(pool);
    const int64_t next = next_unserved(pool);
    const bool due = next <= hr_clock_now(pool->clock);
    const int64_t stall_time = hr_stall_time(pool, now);
    if (due && (stall_time <= now || hr_clock_waits_for_me(pool->clock))) {
        hr_note_fresh_worker(pool, true);
        return HR_WORK;
    }
    const int64_t look_at = pool->clock
                                ? (next == HR_NEVER ? HR_NEVER : now + MANUAL_CLOCK_POLL)
                                : hr_max(hr_add(next, OVERDUE_AFTER), pool->monitor.next_sample);
    if (look_at <= now)
        return sample_workers(pool, sleeper);

    const int64_t leave_at = hr_add(sleeper->idle_since, pool->keep_alive);
    if (next == HR_NEVER && leave_at <= now)
        return HR_LEAVE;
    hr_limit limit = hr_until_on(pool->clock, next);
    limit.after_others = true;
    limit.until = hr_min(look_at, due ? stall_time : leave_at > now ? leave_at : HR_NEVER);

    /* For a moment after each wake-up, the spare looks at the run queue by itself. That keeps a
     * busy pool from waking it often. */
    const int64_t alert_until = sleeper->idle_since + OVERDUE_AFTER;
    const bool alert = !pool->clock && (due || now < alert_until);
    if (alert && !due)
        limit.until = hr_min(limit.until, alert_until);
    sleeper->watching = alert ? HR_AT_ONCE : next;
    hr_pool_publish_look(pool);
    hr_wait(&sleeper->waiter, &pool->lock, limit);
    return HR_LOOK_AGAIN;
}
