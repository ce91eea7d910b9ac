#include "scheduled/zones.h"

static bool reload_zones(horae_scheduler *scheduler)
{
    if (atomic_load(&scheduler->zoned_jobs) == 0)
        return false;
    const uint64_t changes = hr_zones_reload();
    return atomic_exchange_explicit(&scheduler->zones_seen, changes, memory_order_relaxed) !=
           changes;
}

/* Plans a check for `time`, unless one is planned already. Returns true if it did. */
static bool plan_zone_check(horae_scheduler *scheduler, int64_t time)
{
    int64_t never = HR_NEVER;
    return atomic_compare_exchange_strong(&scheduler->zones_due, &never, time);
}

/* A runner clears `zones_due` and then reads `zoned_jobs`; a submitter raises that and then sets
 * `zones_due` if it is clear. All are sequentially consistent, so one of them plans the next. */
static void check_zones(horae_scheduler *scheduler, int64_t now)
{
    int64_t due = atomic_load(&scheduler->zones_due);
    if (due > now || !atomic_compare_exchange_strong(&scheduler->zones_due, &due, HR_NEVER))
        return;
    if (atomic_load(&scheduler->zoned_jobs) > 0)
        plan_zone_check(scheduler, hr_add(now, HR_ZONE_CHECK_EVERY));
    if (reload_zones(scheduler))
        hr_refile_wall_jobs(scheduler);
}

int64_t hr_watch_zone(horae_scheduler *scheduler, hr_job *job, const horae_cron *cron)
{
    static const hr_zone_ops ops = {.reload = reload_zones, .check = check_zones};
    if (job->zoned || !hr_cron_zone_can_change(cron))
        return HR_NEVER;
    const int64_t time = hr_add(hr_clock_now(scheduler->pool.clock), HR_ZONE_CHECK_EVERY);
    job->zoned = true;
    if (!atomic_load(&scheduler->zone_ops))
        atomic_store(&scheduler->zone_ops, &ops);
    atomic_fetch_add(&scheduler->zoned_jobs, 1);
    return plan_zone_check(scheduler, time) ? time : HR_NEVER;
}
