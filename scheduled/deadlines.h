/* To *file* a task or a timer is to put its entry in its shard's timers, by its deadline, which is
 * the entry's key. Every call has the shard's lock held. A call that returns a time returns when a
 * runner must look, as the run queue's `put` does. */
#ifndef HORAE_SCHEDULED_DEADLINES_H
#define HORAE_SCHEDULED_DEADLINES_H

#include "scheduled/scheduler.h"

/* Files an entry that is new, or has only now fallen due. If it falls due during
 * horae_scheduler_run_due, it is held back for the next call. */
int64_t hr_deadline_add(hr_shard *shard, hr_entry *entry, int64_t now);

/* Files an entry that is only going on with its schedule. Such an entry is never held back. */
int64_t hr_deadline_renew(hr_shard *shard, hr_entry *entry, int64_t now);

/* Gives a filed entry another deadline, and the slack to suit. It never allocates. */
int64_t hr_deadline_refile(hr_shard *shard, hr_entry *entry, int64_t deadline, int64_t now);

/* Gives a task another deadline. A task that waits at its group's gate stays there if the new
 * deadline is due too. */
int64_t hr_deadline_move(hr_shard *shard, hr_task *task, int64_t deadline, int64_t now);

enum { HR_HELD_BACK = HR_IN_QUEUE + 1 }; /* a `container` that the timers do not use */

static inline void hr_deadline_hold_back(hr_timer_shard *self, hr_entry *entry)
{
    entry->container = HR_HELD_BACK;
    hr_list_append(&self->held_back, &entry->link);
    self->held_back_count++;
}

static inline void hr_deadline_remove(hr_shard *shard, hr_entry *entry)
{
    hr_timer_shard *const self = hr_timer_shard_of(shard);
    if (entry->container != HR_HELD_BACK) {
        hr_timers_remove(&self->timers, entry);
        return;
    }
    hr_unlink(&entry->link);
    self->held_back_count--;
}

/* Files the entries that were held back. Call hr_deadlines_publish afterwards. */
void hr_deadlines_catch_up(hr_shard *shard);

/* Makes the shard's published horizon exact. */
void hr_deadlines_publish(hr_shard *shard);

#endif
