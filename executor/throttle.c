/* Pausing a group, and changing its limits. */
#include "executor/group.h"
#include "executor/group_drop.h"
#include "executor/shutdown.h"
#include "executor/worker.h"

/* Finishes a call that has changed which tasks the group's gate lets through. */
static horae_status leave_changed(horae_group *group, hr_link *dropped)
{
    hr_shard *const shard = group->shard;
    hr_pool *const pool = shard->pool;
    hr_gate_hand_on_permits(group);
    hr_wake_all(&shard->blocked, &shard->task_set.lock);
    hr_unlock(&shard->task_set.lock);

    hr_lock(&hr_pool_retain(pool)->lock);
    hr_pool_staff_backlog(pool);
    hr_pool_check_and_leave(pool);
    if (dropped)
        hr_shard_drop_all(shard, dropped, NULL);

    hr_lock(&shard->task_set.lock);
    hr_group_leave(group);
    return HORAE_OK;
}

static horae_status leave_unchanged(horae_group *group)
{
    hr_group_leave(group);
    return HORAE_OK;
}

horae_status horae_group_pause(horae_group *group, horae_duration duration)
{
    if (!group || (duration.ns != HR_NEVER && !group->shard->pool->run_queue->has_clock))
        return HORAE_INVALID;
    hr_shard *const shard = hr_group_enter(group);
    if (!shard)
        return HORAE_SHUT_DOWN;
    const int64_t until =
        duration.ns == HR_NEVER ? HR_NEVER : hr_after(hr_shard_now(shard), duration);
    if (duration.ns <= 0 || until <= group->paused_until)
        return leave_unchanged(group);
    hr_gate_recall(group);
    group->paused_until = until;
    hr_link dropped;
    hr_list_init(&dropped);
    /* A run may pause its group after destroy has dropped the tasks that earlier pauses held. */
    if (hr_pool_closing(shard->pool) == HR_CLOSE_DESTROY)
        hr_cancel_paused(group, &dropped);
    return leave_changed(group, &dropped);
}

horae_status horae_group_resume(horae_group *group)
{
    if (!hr_group_enter(group))
        return group ? HORAE_SHUT_DOWN : HORAE_INVALID;
    if (!hr_group_is_paused(group, hr_shard_now(group->shard)))
        return leave_unchanged(group);
    hr_gate_recall(group);
    group->paused_until = HR_AT_ONCE;
    return leave_changed(group, NULL);
}

/* Returns the group's `paid_until` under new limits. The starts that the group has saved up carry
 * over, as far as the new burst allows. So a change neither hands out a fresh burst nor leaves a
 * wait from the old rate. */
static int64_t paid_until_under(const horae_group *group, const horae_limits *limits, int64_t now)
{
    if (group->interval == 0 || group->paid_until <= now)
        return HR_AT_ONCE;
    const double used = (double)hr_subtract(group->paid_until, now) / (double)group->interval;
    const double saved = group->burst - used;
    const double owed = (limits->burst - saved) * (double)limits->interval.ns;
    if (owed <= 0)
        return HR_AT_ONCE;
    return owed < (double)HR_NEVER ? hr_add(now, (int64_t)(owed + 0.5)) : HR_NEVER;
}

horae_status horae_group_set_limits(horae_group *group, const horae_limits *limits)
{
    static const horae_limits none;
    if (!group || !hr_limits_are_valid(group->shard->pool, limits ? limits : &none))
        return HORAE_INVALID;
    const horae_limits to = hr_limits_with_defaults(limits ? limits : &none);
    if (!hr_group_enter(group))
        return HORAE_SHUT_DOWN;
    const bool changes_rate = to.interval.ns != group->interval || to.burst != group->burst;
    if (!changes_rate && to.limit == group->limit)
        return leave_unchanged(group);
    if (changes_rate || to.limit < group->permits)
        hr_gate_recall(group);
    if (changes_rate)
        group->paid_until = paid_until_under(group, &to, hr_shard_now(group->shard));
    group->limit = to.limit;
    group->interval = to.interval.ns;
    group->burst = to.burst;
    return leave_changed(group, NULL);
}
