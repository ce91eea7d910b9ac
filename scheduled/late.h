/* The late rule: what becomes of a series' ticks when they are overdue (see horae_late).
 *
 * To "resolve" a trigger is to go through the ticks that are due, apply that rule, and ask a cron
 * job's `skip` about each. late.c does it for a fixed rate, and cron_trigger.c for a cron. */
#ifndef HORAE_SCHEDULED_LATE_H
#define HORAE_SCHEDULED_LATE_H

#include "scheduled/trigger.h"

/* Under the skip rule, a tick that is this late does not run. */
#define HR_SKIP_AFTER (60 * HR_SECOND)

/* The ticks that are due and that `skip` lets through. */
typedef struct {
    uint64_t count;
    int64_t first, last;
    int64_t seen_until; /* no other tick up to this time is to run */
} hr_due_ticks;

/* Whether the late rule has anything to do with this tick, which is due. It is `overtaken` if a
 * later one is due too. */
static inline bool hr_is_late(const hr_trigger *trigger, int64_t tick, bool overtaken, int64_t time)
{
    if (trigger->late == HORAE_LATE_CATCH_UP || tick == time)
        return false;
    return overtaken || (trigger->late == HORAE_LATE_SKIP &&
                         (trigger->overran || hr_add(tick, HR_SKIP_AFTER) <= time));
}

/* What the late rule makes of the ticks that are due. */
typedef struct {
    bool runs;
    int64_t tick;    /* the tick that the run is for */
    uint64_t merged; /* how many other ticks the run stands for */
} hr_late_verdict;

/* Also adds the ticks that get no run of their own to the trigger's `missed`. */
static inline hr_late_verdict hr_apply_late_rule(hr_trigger *trigger, hr_due_ticks due,
                                                 int64_t time)
{
    if (due.count == 0 || !hr_is_late(trigger, due.first, due.count > 1, time))
        return (hr_late_verdict){.runs = due.count > 0, .tick = due.first};
    const bool merges = trigger->late == HORAE_LATE_MERGE;
    const bool runs = merges || due.last == time;
    trigger->missed += due.count - runs;
    return (hr_late_verdict){.runs = runs, .tick = due.last, .merged = merges ? due.count - 1 : 0};
}

/* Leaves the trigger at the tick that its next run is to stand for. Returns true if that tick is
 * due. Otherwise it also looks ahead.
 *
 * `asked_at` is when an extra run was asked for, or HR_NEVER. That run goes first unless a tick
 * fell due by then. If none did, this returns false, and does not yet apply the late rule to the
 * later ticks. */
bool hr_trigger_resolve(hr_trigger *trigger, int64_t now, int64_t asked_at);

/* Whether resolving would go through a cron's slots one by one, and so must not hold a lock. */
static inline bool hr_trigger_resolves_slowly(const hr_trigger *trigger, int64_t now)
{
    return trigger->kind == HORAE_TRIGGER_CRON && trigger->cron_ops->resolves_slowly(trigger, now);
}

/* Whether the trigger cannot yet say when its next run is. Resolving it cures that, and so does
 * looking ahead unless it `overran`. */
static inline bool hr_trigger_is_unresolved(const hr_trigger *trigger)
{
    return trigger->overran ||
           (trigger->kind == HORAE_TRIGGER_CRON && trigger->cron_ops->is_unresolved(trigger));
}

/* Asks `skip` which slot is to run next. If a reschedule is waiting to learn that, this moves that
 * slot. Nothing is merged or counted as missed. */
void hr_trigger_look_ahead(hr_trigger *trigger);

/* Takes over what resolving or looking ahead has done to a copy of a cron's trigger. Returns false,
 * and does nothing, if the trigger has changed since the copy was made. Either way, the caller
 * still destroys the copy. */
bool hr_trigger_adopt(hr_trigger *trigger, hr_trigger *copy);

/* Returns when the next run is due, leaving out the slots that `skip` has said it will refuse.
 * Returns HR_NEVER if `skip` refuses all that were tried, or has yet to be asked. */
int64_t hr_trigger_next_run(const hr_trigger *trigger);

/* How late the next tick can be before the late rule would merge or skip it. */
int64_t hr_trigger_leeway(const hr_trigger *trigger);

#endif
