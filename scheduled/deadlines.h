/* Filing a shard's tasks and timers by deadline, which is their key. Every call has the shard's
 * lock held. Those that return a time do so as the run queue's `put` does. */
#ifndef HORAE_SCHEDULED_DEADLINES_H
#define HORAE_SCHEDULED_DEADLINES_H

#include "scheduled/scheduler.h"

/* For one that is new, or has only now fallen due. During horae_scheduler_run_due it is held
 * back for the next call. */
int64_t hr_deadline_add(hr_shard *shard, hr_entry *entry, int64_t now);

/* For one that is simply going on with its schedule, and so is never held back. */
int64_t hr_deadline_renew(hr_shard *shard, hr_entry *entry, int64_t now);

/* Gives one that is filed another deadline. It never allocates. */
int64_t hr_deadline_refile(hr_shard *shard, hr_entry *entry, int64_t deadline, int64_t now);

/* The same for a task, which may be at the gate: it stays there if it is still due. */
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

/* Files those that were held back. Publish next. */
void hr_deadlines_catch_up(hr_shard *shard);

/* Makes the shard's published horizon exact. */
void hr_deadlines_publish(hr_shard *shard);

#endif
