#include "scheduled/deadlines.h"

#include "scheduled/filing.h"

static inline void set_bound(_Atomic int64_t *bound, int64_t time)
{
    if (!hr_lower_bound(bound, time))
        atomic_store_explicit(bound, time, memory_order_relaxed);
}

/* Only the first entry's slack counts here, since the others wait for that entry anyway. */
static int64_t cover_time(const hr_timer_shard *self, hr_horizon horizon)
{
    const hr_entry *const first = hr_timers_first(&self->timers);
    if (!first || !hr_list_empty(&self->timers.due))
        return horizon.work;
    return hr_add(horizon.work, hr_slack_patience(hr_slack_of(self->shard.pool, first)));
}

void hr_deadlines_publish(hr_shard *shard)
{
    hr_timer_shard *const self = hr_timer_shard_of(shard);
    const hr_horizon horizon = hr_timers_horizon(&self->timers);
    hr_published *const published = self->published;
    atomic_store_explicit(&published->due, horizon.due, memory_order_relaxed);
    set_bound(&published->cover, cover_time(self, horizon));
    set_bound(&published->work, horizon.work);
}

int64_t hr_deadline_renew(hr_shard *shard, hr_entry *entry, int64_t now)
{
    hr_timer_shard *const self = hr_timer_shard_of(shard);
    return hr_lower_horizon(self, entry, hr_timers_add(&self->timers, entry, now), now);
}

int64_t hr_deadline_add(hr_shard *shard, hr_entry *entry, int64_t now)
{
    if (!hr_is_held_back(shard, entry->key, now))
        return hr_deadline_renew(shard, entry, now);
    hr_deadline_hold_back(hr_timer_shard_of(shard), entry);
    return HR_NEVER;
}

void hr_deadlines_catch_up(hr_shard *shard)
{
    const hr_link *const held_back = &hr_timer_shard_of(shard)->held_back;
    while (!hr_list_empty(held_back))
        hr_stop_holding_back(shard, hr_entry_of(held_back->next));
}
