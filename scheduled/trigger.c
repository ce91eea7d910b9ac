#include "scheduled/trigger.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/references.h"

enum { MOST_BACKLOGS = 100, MOST_COUNTED_UNDER_LOCK = 10000 };

/* A copy of the trigger shares these, and goes through them with no lock held. So `ticks` is fixed,
 * and `next` is set only once. */
struct hr_backlog {
    hr_ticks ticks; /* its offset is less the trigger's `suspended`, so a suspend needs no change */
    _Atomic(hr_backlog *) next; /* a reference, or NULL */
    atomic_size_t references;
};

static const hr_ticks no_ticks = {.next = HR_NEVER};

static const hr_foreseen nothing_foreseen = {.until = HR_NO_TICK};

static hr_ticks *front(hr_trigger *trigger)
{
    return hr_trigger_owes(trigger) ? &trigger->owed : &trigger->ahead;
}

static int64_t slot_after(const hr_ticks *ticks, int64_t time)
{
    horae_wall_time slot;
    const bool found =
        hr_cron_next_under(ticks->cron, ticks->rules, (horae_wall_time){time}, &slot);
    return found && slot.unix_ns <= ticks->last ? slot.unix_ns : HR_NEVER;
}

/* However the clock is set, the tick after a slot is never that slot again. */
int64_t hr_tick_after(const hr_trigger *trigger, const hr_ticks *ticks, int64_t time)
{
    if (!ticks->cron)
        return hr_add(time - (time - ticks->next) % trigger->period, trigger->period);
    const int64_t slot = slot_after(ticks, hr_max(time, trigger->after));
    return slot == trigger->previous ? slot_after(ticks, slot) : slot;
}

void hr_go_on_after(const hr_trigger *trigger, hr_ticks *ticks, int64_t time)
{
    const int64_t next = hr_tick_after(trigger, ticks, ticks->from = time);
    if (next < ticks->next)
        ticks->foreseen = nothing_foreseen;
    ticks->next = next;
}

static hr_ticks retained(hr_ticks ticks)
{
    if (ticks.cron) {
        hr_cron_retain(ticks.cron);
        hr_rules_retain(ticks.rules);
    }
    return ticks;
}

static void replace(hr_ticks *ticks, hr_ticks with)
{
    hr_rules_release(ticks->rules);
    horae_cron_destroy(ticks->cron);
    *ticks = with;
}

static hr_backlog *retain_backlog(hr_backlog *backlog)
{
    if (backlog)
        hr_add_reference(&backlog->references);
    return backlog;
}

static void replace_later(hr_trigger *trigger, hr_backlog *with)
{
    hr_backlog *backlog = trigger->later;
    trigger->later = with;
    while (backlog && hr_drop_reference(&backlog->references)) {
        hr_backlog *const next = backlog->next;
        replace(&backlog->ticks, no_ticks);
        free(backlog);
        backlog = next;
    }
}

void hr_trigger_init(hr_trigger *trigger, const horae_job_options *options, horae_late late,
                     void *arg, int64_t shift, hr_reading at)
{
    *trigger =
        (hr_trigger){.kind = options->trigger,
                     .late = late,
                     .period = options->period.ns,
                     .ahead = {.next = options->at.unix_ns,
                               .last = options->until.unix_ns ? options->until.unix_ns : HR_NEVER,
                               .foreseen = nothing_foreseen},
                     .after = options->after.unix_ns ? options->after.unix_ns : HR_NO_TICK,
                     .skip = options->skip,
                     .arg = arg,
                     .owed = no_ticks,
                     .previous = HR_NO_TICK,
                     .fell_due = HR_NO_TICK,
                     .reached = HR_NO_TICK,
                     .moved_to = HR_NO_TICK};
    trigger->left = !hr_trigger_is_series(trigger) ? 1
                    : options->max_runs            ? options->max_runs
                                                   : UINT64_MAX;
    hr_ticks *const ahead = &trigger->ahead;
    if (!hr_trigger_follows_wall(trigger)) {
        ahead->next = hr_add(hr_after(at.now, options->delay), shift);
        return;
    }
    trigger->shift = shift;
    trigger->suspended = at.suspended;
    ahead->offset = hr_subtract(at.offset, shift);
    if (options->cron) {
        ahead->cron = hr_cron_retain(options->cron);
        ahead->rules = hr_cron_rules(options->cron);
        hr_go_on_after(trigger, ahead,
                       options->after.unix_ns ? trigger->after : hr_time_on(ahead, at.now));
    }
}

hr_trigger hr_trigger_copy(const hr_trigger *trigger)
{
    hr_trigger copy = *trigger;
    copy.ahead = retained(trigger->ahead);
    copy.owed = retained(trigger->owed);
    retain_backlog(copy.later);
    return copy;
}

void hr_trigger_destroy(hr_trigger *trigger)
{
    replace(&trigger->ahead, no_ticks);
    replace(&trigger->owed, no_ticks);
    replace_later(trigger, NULL);
}

int64_t hr_trigger_due(const hr_trigger *trigger)
{
    const hr_ticks *const ticks = hr_trigger_owes(trigger) ? &trigger->owed : &trigger->ahead;
    if (trigger->left > 0 && trigger->moved_to != HR_NO_TICK)
        return trigger->moved_to;
    return trigger->left == 0 || ticks->next == HR_NEVER ? HR_NEVER
                                                         : hr_subtract(ticks->next, ticks->offset);
}

bool hr_trigger_is_exhausted(const hr_trigger *trigger)
{
    return trigger->left == 0 ||
           (trigger->kind == HORAE_TRIGGER_CRON && !hr_trigger_owes(trigger) &&
            trigger->ahead.next == HR_NEVER && trigger->moved_to == HR_NO_TICK);
}

/* ---- runs, and calls on a series ---- */

void hr_trigger_drop_passed(hr_trigger *trigger, int64_t now)
{
    const int64_t time = hr_time_on(&trigger->ahead, now);
    replace(&trigger->owed, no_ticks);
    replace_later(trigger, NULL);
    trigger->merged = 0;
    trigger->overran = false;
    if (hr_trigger_has_grid(trigger) && trigger->ahead.next < time)
        hr_go_on_after(trigger, &trigger->ahead, time - 1);
}

int64_t hr_trigger_pop(hr_trigger *trigger)
{
    hr_ticks *const ticks = front(trigger);
    const int64_t tick = ticks->next;
    if (ticks == &trigger->ahead && tick != HR_NEVER)
        trigger->reached = hr_max(trigger->reached, tick);
    if (hr_trigger_has_grid(trigger))
        hr_go_on_after(trigger, ticks, tick);
    return tick;
}

void hr_trigger_pass_repeat(hr_trigger *trigger)
{
    hr_ticks *const owed = &trigger->owed;
    while (!hr_trigger_owes(trigger) && trigger->later) {
        replace(owed, retained(trigger->later->ticks));
        replace_later(trigger, retain_backlog(trigger->later->next));
        owed->offset = hr_add(owed->offset, trigger->suspended);
        if (owed->next == trigger->previous)
            hr_go_on_after(trigger, owed, owed->next);
    }
    hr_ticks *const ahead = &trigger->ahead;
    if (ahead->cron && !hr_trigger_owes(trigger) && ahead->next == trigger->previous)
        hr_go_on_after(trigger, ahead, ahead->next);
}

/* The catch-up rule merges nothing, so the oldest kept slot runs once more for each tick that it
 * stands for. If no kept slot is to run, they are missed. True if this is such a run. */
static bool serve_unmerged(hr_trigger *trigger)
{
    if (!hr_trigger_owes(trigger) || trigger->moved_to != HR_NO_TICK) {
        trigger->missed += trigger->merged;
        trigger->merged = 0;
        return false;
    }
    trigger->previous = trigger->owed.next;
    trigger->merged--;
    trigger->left--;
    return true;
}

uint64_t hr_trigger_serve(hr_trigger *trigger, int64_t now)
{
    if (trigger->late == HORAE_LATE_CATCH_UP && trigger->merged > 0 && serve_unmerged(trigger))
        return 0;
    const uint64_t merged = trigger->merged;
    if (trigger->moved_to == HR_NO_TICK) {
        hr_ticks *const ticks = front(trigger);
        const int64_t before = trigger->previous;
        trigger->previous = ticks->next;
        hr_trigger_pop(trigger);
        /* The merge passed over it as a repeat, and this run stands for it too. Only refused slots
         * can lie in between. */
        if (trigger->late == HORAE_LATE_MERGE && ticks->cron && ticks->next <= before &&
            before <= hr_time_on(ticks, now))
            hr_go_on_after(trigger, ticks, before);
    } else {
        trigger->previous = trigger->moved_slot;
        hr_trigger_drop_passed(trigger, now); /* it was put off past those on purpose */
    }
    hr_trigger_pass_repeat(trigger);
    /* Another slot is now the one that must not be repeated. */
    trigger->ahead.foreseen = trigger->owed.foreseen = nothing_foreseen;
    trigger->moved_to = HR_NO_TICK;
    trigger->merged = 0;
    trigger->left--;
    return merged;
}

void hr_trigger_ran(hr_trigger *trigger, int64_t now)
{
    if (trigger->kind == HORAE_TRIGGER_FIXED_DELAY) {
        trigger->previous = now;
        trigger->ahead.next = hr_add(now, trigger->period);
    }
    trigger->overran = trigger->late == HORAE_LATE_SKIP && hr_trigger_has_grid(trigger) &&
                       trigger->moved_to == HR_NO_TICK && hr_trigger_due(trigger) < now;
}

void hr_trigger_resume(hr_trigger *trigger, int64_t now)
{
    if (trigger->moved_to < now)
        trigger->moved_to = HR_NO_TICK;
    hr_trigger_drop_passed(trigger, now);
    hr_trigger_pass_repeat(trigger);
    trigger->edits++;
}

void hr_trigger_move(hr_trigger *trigger, int64_t deadline)
{
    trigger->edits++;
    if (!hr_trigger_follows_wall(trigger)) {
        trigger->ahead.next = deadline;
    } else if (!hr_trigger_is_exhausted(trigger)) {
        if (trigger->moved_to == HR_NO_TICK)
            trigger->moved_slot = trigger->skip ? HR_NO_TICK : hr_trigger_pop(trigger);
        trigger->moved_to = deadline;
    }
}

void hr_trigger_set_period(hr_trigger *trigger, int64_t period, int64_t now, bool keep_due)
{
    trigger->period = period;
    if (trigger->previous != HR_NO_TICK && !(keep_due && trigger->ahead.next <= now))
        trigger->ahead.next = hr_max(hr_add(trigger->previous, period), now);
}

/* ---- a changed clock, zone or cron ---- */

/* False if there is no room for another. */
static bool add_backlog(hr_trigger *trigger, hr_ticks due)
{
    if (!hr_trigger_owes(trigger) && !trigger->later) {
        replace(&trigger->owed, retained(due));
        return true;
    }
    int count = 1;
    hr_backlog *last = NULL;
    for (hr_backlog *each = trigger->later; each; each = each->next, count++)
        last = each;
    hr_backlog *const added = count < MOST_BACKLOGS ? malloc(sizeof *added) : NULL;
    if (!added)
        return false;
    due.offset = hr_subtract(due.offset, trigger->suspended);
    due.foreseen = nothing_foreseen;
    *added = (hr_backlog){.ticks = retained(due), .references = 1};
    if (last)
        last->next = added;
    else
        trigger->later = added;
    return true;
}

/* For slots whose times cannot be kept. The catch-up rule still owes a run for each. */
static void keep_only_count(hr_trigger *trigger, hr_ticks due)
{
    uint64_t count = 0;
    for (; due.next != HR_NEVER && count < MOST_COUNTED_UNDER_LOCK; count++)
        hr_go_on_after(trigger, &due, due.next);
    if (trigger->late == HORAE_LATE_CATCH_UP)
        trigger->merged += count;
    else
        trigger->missed += count;
}

/* Before a cron's timeline breaks: sets aside the slots that are due, to run whatever comes next.
 */
static void keep_due_slots(hr_trigger *trigger, int64_t now)
{
    hr_ticks *const ahead = &trigger->ahead;
    const int64_t time = hr_time_on(ahead, now);
    if (ahead->next > time)
        return;
    hr_ticks due = *ahead;
    due.last = hr_min(ahead->last, time);
    if (!add_backlog(trigger, due))
        keep_only_count(trigger, due);
    trigger->reached = hr_max(trigger->reached, time);
    hr_go_on_after(trigger, ahead, time);
}

/* Where a cron that takes up a new time or pattern at `from` looks for its next slot. */
static int64_t fresh_start(const hr_trigger *trigger, const horae_cron *cron, int64_t from)
{
    return hr_cron_is_fixed_time(cron) ? hr_max(from, trigger->reached) : from;
}

bool hr_trigger_set_cron(hr_trigger *trigger, const horae_cron *cron, int64_t now)
{
    hr_ticks ahead = trigger->ahead;
    ahead.cron = hr_cron_retain(cron);
    ahead.rules = hr_cron_rules(cron);
    ahead.foreseen = nothing_foreseen;
    hr_go_on_after(trigger, &ahead, fresh_start(trigger, cron, hr_time_on(&ahead, now)));
    if (ahead.next == HR_NEVER) {
        replace(&ahead, no_ticks);
        return false;
    }
    if (hr_cron_hash(cron) == hr_cron_hash(trigger->ahead.cron) &&
        hr_cron_is_fixed_time(cron) == hr_cron_is_fixed_time(trigger->ahead.cron) &&
        ahead.rules == trigger->ahead.rules) {
        replace(&ahead, no_ticks);
        return true;
    }
    keep_due_slots(trigger, now);
    replace(&trigger->ahead, ahead);
    trigger->edits++;
    return true;
}

bool hr_trigger_follow_clock(hr_trigger *trigger, hr_reading at)
{
    hr_ticks *const ahead = &trigger->ahead;
    const int64_t offset = hr_subtract(at.offset, trigger->shift);
    if (!hr_trigger_follows_wall(trigger) || offset == ahead->offset)
        return false;
    /* A suspend that a step back has since undone passed no slot. */
    const int64_t slept =
        hr_min(at.suspended - trigger->suspended, hr_max(hr_subtract(offset, ahead->offset), 0));
    trigger->suspended = at.suspended;
    if (hr_is_step(ahead->offset, offset)) /* or drift would undo all slow work on a copy */
        trigger->edits++;
    trigger->owed.offset = hr_add(trigger->owed.offset, slept);
    ahead->offset = hr_add(ahead->offset, slept);

    /* Under a second back, every slot can simply be waited for. */
    const int64_t set_by = hr_subtract(offset, ahead->offset);
    const bool breaks = ahead->cron && (set_by <= -HR_SECOND || set_by > HR_LARGEST_ADJUSTMENT);
    if (breaks)
        keep_due_slots(trigger, at.now);
    ahead->offset = offset;
    if (!breaks)
        return false;

    const bool corrected = set_by > 0 || set_by < -HR_LARGEST_ADJUSTMENT;
    if (corrected)
        trigger->reached = HR_NO_TICK;
    /* Clocks are set to whole seconds, and a slot in that second counts. */
    const int64_t from =
        fresh_start(trigger, ahead->cron, hr_subtract(hr_time_on(ahead, at.now), HR_SECOND));
    const bool drops = corrected && ahead->next <= from;
    if (corrected || from < ahead->next)
        hr_go_on_after(trigger, ahead, from);
    return drops;
}

void hr_trigger_follow_zone(hr_trigger *trigger, int64_t now)
{
    hr_ticks *const ahead = &trigger->ahead;
    hr_rules *rules = ahead->cron ? hr_cron_rules(ahead->cron) : NULL;
    if (rules != ahead->rules) {
        keep_due_slots(trigger, now);
        hr_rules *const newest = rules;
        rules = ahead->rules;
        ahead->rules = newest;
        /* The rules changed at some time since the last check, so their slots since then count. */
        const int64_t checked = hr_subtract(hr_time_on(ahead, now), HR_ZONE_CHECK_EVERY);
        hr_go_on_after(trigger, ahead, hr_max(ahead->from, checked));
        ahead->foreseen = nothing_foreseen;
        trigger->edits++;
    }
    hr_rules_release(rules);
}
