/* Moving an entry that is filed already. A program that moves no timer does not link this. */
#include "scheduled/filing.h"
#include "scheduled/rush.h"

int64_t hr_deadline_refile(hr_shard *shard, hr_entry *entry, int64_t deadline, int64_t now)
{
    hr_timer_shard *const self = hr_timer_shard_of(shard);
    if (hr_is_unstamped(self, entry))
        entry->key = HR_NEVER; /* valid both as a delay and as a deadline */
    if (deadline == entry->key && entry->container == HR_HELD_BACK)
        return HR_NEVER;
    if (deadline == entry->key) /* it stays where it is, but its slack may have to shrink */
        return hr_lower_horizon(self, entry, (hr_horizon){deadline, deadline}, now);
    if (hr_is_held_back(shard, deadline, now)) {
        hr_deadline_remove(shard, entry);
        entry->key = deadline;
        return hr_deadline_add(shard, entry, now);
    }
    if (entry->container == HR_HELD_BACK)
        hr_stop_holding_back(shard, entry);
    return hr_lower_horizon(self, entry, hr_timers_move(&self->timers, entry, deadline, now), now);
}

int64_t hr_deadline_move(hr_shard *shard, hr_task *task, int64_t deadline, int64_t now)
{
    hr_member *const member = hr_member_of(task);
    if (!hr_is_at_gate(member))
        return hr_deadline_refile(shard, &task->entry, deadline, now);
    if (deadline <= now)
        return HR_NEVER; /* it stays where it is in the gate's line */
    const int64_t filed = hr_gate_unpark(member) ? hr_file_as_due(shard, &task->entry) : HR_NEVER;
    const int64_t moved = hr_deadline_refile(shard, &task->entry, deadline, now);
    return hr_min(hr_min(filed, moved), hr_gate_leave(member));
}
