/* Filing a lane's tasks and timers by deadline, which is their key. Every call has the lane's lock
 * held. Those that return a time do so as the source's `put` does. */
#ifndef HORAE_SCHEDULED_DEADLINES_H
#define HORAE_SCHEDULED_DEADLINES_H

#include "scheduled/scheduler.h"

/* For one that is new, or has only now fallen due. During horae_scheduler_run_due it is held
 * back for the next call. */
int64_t hr_deadline_add(hr_lane *lane, hr_entry *entry, int64_t now);

/* For one that is simply going on with its schedule, and so is never held back. */
int64_t hr_deadline_renew(hr_lane *lane, hr_entry *entry, int64_t now);

/* Gives one that is filed another deadline. It never allocates. */
int64_t hr_deadline_refile(hr_lane *lane, hr_entry *entry, int64_t deadline, int64_t now);

/* The same for a task, which may be at the gate: it stays there if it is still due. */
int64_t hr_deadline_move(hr_lane *lane, hr_task *task, int64_t deadline, int64_t now);

enum { HR_HELD_BACK = HR_IN_QUEUE + 1 }; /* a `place` that the timers do not use */

static inline void hr_deadline_hold_back(hr_timer_lane *self, hr_entry *entry)
{
    entry->place = HR_HELD_BACK;
    hr_list_append(&self->held_back, &entry->link);
    self->held_back_count++;
}

static inline void hr_deadline_remove(hr_lane *lane, hr_entry *entry)
{
    hr_timer_lane *const self = hr_timer_lane_of(lane);
    if (entry->place != HR_HELD_BACK) {
        hr_timers_remove(&self->timers, entry);
        return;
    }
    hr_unlink(&entry->link);
    self->held_back_count--;
}

/* Files those that were held back. Publish next. */
void hr_deadlines_catch_up(hr_lane *lane);

/* Makes the lane's published horizon exact. */
void hr_deadlines_publish(hr_lane *lane);

#endif
