#include "scheduled/calendar.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/references.h"

enum { MOST_BACKLOGS = 100, MOST_COUNTED_UNDER_LOCK = 10000 };

/* A copy of the trigger shares the list of backlogs, and goes through it with no lock held. So
 * `ticks` never changes, and `next` is set only once. */
struct hr_backlog {
    /* The calendar's `suspended` is taken off this offset, so a suspend need not change it. */
    hr_ticks ticks;
    _Atomic(hr_backlog *) next; /* a reference, or NULL */
    atomic_size_t references;
};

static const hr_ticks no_ticks = {.next = HR_NEVER};

static const hr_foreseen nothing_foreseen = {.until = HR_NO_TICK};

static hr_ticks *front(hr_calendar *calendar)
{
    return hr_calendar_owes(calendar) ? &calendar->owed : &calendar->ahead;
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
    const int64_t slot = slot_after(ticks, hr_max(time, trigger->calendar->after));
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

static void replace_later(hr_calendar *calendar, hr_backlog *with)
{
    hr_backlog *backlog = calendar->later;
    calendar->later = with;
    while (backlog && hr_drop_reference(&backlog->references)) {
        hr_backlog *const next = backlog->next;
        replace(&backlog->ticks, no_ticks);
        free(backlog);
        backlog = next;
    }
}

void hr_calendar_init(hr_trigger *trigger, const horae_job_options *options, void *arg,
                      int64_t shift, hr_reading at)
{
    hr_calendar *const calendar = trigger->calendar;
    *calendar =
        (hr_calendar){.shift = shift,
                      .after = options->after.unix_ns ? options->after.unix_ns : HR_NO_TICK,
                      .skip = options->skip,
                      .arg = arg,
                      .ahead = {.cron = hr_cron_retain(options->cron),
                                .rules = hr_cron_rules(options->cron),
                                .last = options->until.unix_ns ? options->until.unix_ns : HR_NEVER,
                                .offset = hr_subtract(at.offset, shift),
                                .foreseen = nothing_foreseen},
                      .owed = no_ticks,
                      .suspended = at.suspended,
                      .reached = HR_NO_TICK,
                      .moved_to = HR_NO_TICK,
                      .fell_due = HR_NO_TICK};
    hr_ticks *const ahead = &calendar->ahead;
    hr_go_on_after(trigger, ahead,
                   options->after.unix_ns ? calendar->after : hr_time_on(ahead, at.now));
}

void hr_calendar_copy(hr_trigger *copy, hr_calendar *room)
{
    *room = *copy->calendar;
    copy->calendar = room;
    room->ahead = retained(room->ahead);
    room->owed = retained(room->owed);
    retain_backlog(room->later);
}

void hr_calendar_destroy(hr_trigger *trigger)
{
    hr_calendar *const calendar = trigger->calendar;
    replace(&calendar->ahead, no_ticks);
    replace(&calendar->owed, no_ticks);
    replace_later(calendar, NULL);
}

/* ---- runs, and calls on a series ---- */

void hr_calendar_drop_passed(hr_trigger *trigger, int64_t now)
{
    hr_calendar *const calendar = trigger->calendar;
    const int64_t time = hr_time_on(&calendar->ahead, now);
    replace(&calendar->owed, no_ticks);
    replace_later(calendar, NULL);
    calendar->merged = 0;
    trigger->overran = false;
    if (calendar->ahead.next < time)
        hr_go_on_after(trigger, &calendar->ahead, time - 1);
}

int64_t hr_calendar_pop(hr_trigger *trigger)
{
    hr_calendar *const calendar = trigger->calendar;
    hr_ticks *const ticks = front(calendar);
    const int64_t tick = ticks->next;
    if (ticks == &calendar->ahead && tick != HR_NEVER)
        calendar->reached = hr_max(calendar->reached, tick);
    hr_go_on_after(trigger, ticks, tick);
    return tick;
}

void hr_calendar_pass_repeat(hr_trigger *trigger)
{
    hr_calendar *const calendar = trigger->calendar;
    hr_ticks *const owed = &calendar->owed;
    while (!hr_calendar_owes(calendar) && calendar->later) {
        replace(owed, retained(calendar->later->ticks));
        replace_later(calendar, retain_backlog(calendar->later->next));
        owed->offset = hr_add(owed->offset, calendar->suspended);
        if (owed->next == trigger->previous)
            hr_go_on_after(trigger, owed, owed->next);
    }
    hr_ticks *const ahead = &calendar->ahead;
    if (!hr_calendar_owes(calendar) && ahead->next == trigger->previous)
        hr_go_on_after(trigger, ahead, ahead->next);
}

/* Under the catch-up rule, `merged` counts slots whose times could not be kept. That rule merges
 * nothing, so the oldest kept slot runs once more for each of them. If no kept slot is to run, they
 * count as missed. Returns true if this run is one of those repeats. */
static bool serve_unmerged(hr_trigger *trigger)
{
    hr_calendar *const calendar = trigger->calendar;
    if (!hr_calendar_owes(calendar) || calendar->moved_to != HR_NO_TICK) {
        trigger->missed += calendar->merged;
        calendar->merged = 0;
        return false;
    }
    trigger->previous = calendar->owed.next;
    trigger->merged = 0;
    calendar->merged--;
    return true;
}

void hr_calendar_serve(hr_trigger *trigger, int64_t now)
{
    hr_calendar *const calendar = trigger->calendar;
    if (trigger->late == HORAE_LATE_CATCH_UP && calendar->merged > 0 && serve_unmerged(trigger))
        return;
    trigger->merged = calendar->merged;
    if (calendar->moved_to == HR_NO_TICK) {
        hr_ticks *const ticks = front(calendar);
        const int64_t before = trigger->previous;
        trigger->previous = ticks->next;
        hr_calendar_pop(trigger);
        /* The merge passed over the slot `before` as a repeat, and this run stands for that slot
         * too. Only slots that `skip` refused can lie in between. */
        if (trigger->late == HORAE_LATE_MERGE && ticks->next <= before &&
            before <= hr_time_on(ticks, now))
            hr_go_on_after(trigger, ticks, before);
    } else {
        trigger->previous = calendar->moved_slot;
        hr_calendar_drop_passed(trigger, now); /* the move passed those on purpose */
    }
    hr_calendar_pass_repeat(trigger);
    /* Another slot is now the one that must not be repeated. */
    calendar->ahead.foreseen = calendar->owed.foreseen = nothing_foreseen;
    calendar->moved_to = HR_NO_TICK;
    calendar->merged = 0;
}

void hr_calendar_resume(hr_trigger *trigger, int64_t now)
{
    hr_calendar *const calendar = trigger->calendar;
    if (calendar->moved_to < now)
        calendar->moved_to = HR_NO_TICK;
    hr_calendar_drop_passed(trigger, now);
    hr_calendar_pass_repeat(trigger);
    trigger->edits++;
}

void hr_calendar_move(hr_trigger *trigger, int64_t deadline)
{
    hr_calendar *const calendar = trigger->calendar;
    trigger->edits++;
    if (calendar->moved_to == HR_NO_TICK)
        calendar->moved_slot = calendar->skip ? HR_NO_TICK : hr_calendar_pop(trigger);
    calendar->moved_to = deadline;
}

/* ---- a changed clock, zone or cron ---- */

/* Returns false if there is no room for another backlog. */
static bool add_backlog(hr_calendar *calendar, hr_ticks due)
{
    if (!hr_calendar_owes(calendar) && !calendar->later) {
        replace(&calendar->owed, retained(due));
        return true;
    }
    int count = 1;
    hr_backlog *last = NULL;
    for (hr_backlog *each = calendar->later; each; each = each->next, count++)
        last = each;
    hr_backlog *const added = count < MOST_BACKLOGS ? malloc(sizeof *added) : NULL;
    if (!added)
        return false;
    due.offset = hr_subtract(due.offset, calendar->suspended);
    due.foreseen = nothing_foreseen;
    *added = (hr_backlog){.ticks = retained(due), .references = 1};
    if (last)
        last->next = added;
    else
        calendar->later = added;
    return true;
}

/* Counts slots whose times cannot be kept. The catch-up rule still owes a run for each. */
static void keep_only_count(hr_trigger *trigger, hr_ticks due)
{
    hr_calendar *const calendar = trigger->calendar;
    uint64_t count = 0;
    for (; due.next != HR_NEVER && count < MOST_COUNTED_UNDER_LOCK; count++)
        hr_go_on_after(trigger, &due, due.next);
    if (trigger->late == HORAE_LATE_CATCH_UP)
        calendar->merged += count;
    else
        trigger->missed += count;
}

/* Sets aside the slots that are due as a backlog, before the timeline breaks. They then run
 * whatever the new timeline is. */
static void keep_due_slots(hr_trigger *trigger, int64_t now)
{
    hr_calendar *const calendar = trigger->calendar;
    hr_ticks *const ahead = &calendar->ahead;
    const int64_t time = hr_time_on(ahead, now);
    if (ahead->next > time)
        return;
    hr_ticks due = *ahead;
    due.last = hr_min(ahead->last, time);
    if (!add_backlog(calendar, due))
        keep_only_count(trigger, due);
    calendar->reached = hr_max(calendar->reached, time);
    hr_go_on_after(trigger, ahead, time);
}

/* Returns the time after which to look for the next slot, when the clock or the cron has changed at
 * `from`. A fixed-time cron does not repeat slots that it has reached. */
static int64_t fresh_start(const hr_calendar *calendar, const horae_cron *cron, int64_t from)
{
    return hr_cron_is_fixed_time(cron) ? hr_max(from, calendar->reached) : from;
}

bool hr_calendar_set_cron(hr_trigger *trigger, const horae_cron *cron, int64_t now)
{
    hr_calendar *const calendar = trigger->calendar;
    hr_ticks ahead = calendar->ahead;
    ahead.cron = hr_cron_retain(cron);
    ahead.rules = hr_cron_rules(cron);
    ahead.foreseen = nothing_foreseen;
    hr_go_on_after(trigger, &ahead, fresh_start(calendar, cron, hr_time_on(&ahead, now)));
    if (ahead.next == HR_NEVER) {
        replace(&ahead, no_ticks);
        return false;
    }
    if (hr_cron_hash(cron) == hr_cron_hash(calendar->ahead.cron) &&
        hr_cron_is_fixed_time(cron) == hr_cron_is_fixed_time(calendar->ahead.cron) &&
        ahead.rules == calendar->ahead.rules) {
        replace(&ahead, no_ticks);
        return true;
    }
    keep_due_slots(trigger, now);
    replace(&calendar->ahead, ahead);
    trigger->edits++;
    return true;
}

bool hr_calendar_follow_clock(hr_trigger *trigger, hr_reading at)
{
    hr_calendar *const calendar = trigger->calendar;
    hr_ticks *const ahead = &calendar->ahead;
    const int64_t offset = hr_subtract(at.offset, calendar->shift);
    if (offset == ahead->offset)
        return false;
    /* A suspend that a step back has since undone passed no slot. */
    const int64_t slept =
        hr_min(at.suspended - calendar->suspended, hr_max(hr_subtract(offset, ahead->offset), 0));
    calendar->suspended = at.suspended;
    /* Drift does not count as an edit, or no slow work on a copy could ever be adopted. */
    if (hr_is_step(ahead->offset, offset))
        trigger->edits++;
    calendar->owed.offset = hr_add(calendar->owed.offset, slept);
    ahead->offset = hr_add(ahead->offset, slept);

    /* If the clock went back by under a second, the job can simply wait for each slot. */
    const int64_t set_by = hr_subtract(offset, ahead->offset);
    const bool breaks = set_by <= -HR_SECOND || set_by > HR_LARGEST_ADJUSTMENT;
    if (breaks)
        keep_due_slots(trigger, at.now);
    ahead->offset = offset;
    if (!breaks)
        return false;

    const bool corrected = set_by > 0 || set_by < -HR_LARGEST_ADJUSTMENT;
    if (corrected)
        calendar->reached = HR_NO_TICK;
    /* Clocks are set to whole seconds, and a slot in that second counts. */
    const int64_t from =
        fresh_start(calendar, ahead->cron, hr_subtract(hr_time_on(ahead, at.now), HR_SECOND));
    const bool drops = corrected && ahead->next <= from;
    if (corrected || from < ahead->next)
        hr_go_on_after(trigger, ahead, from);
    return drops;
}

void hr_calendar_follow_zone(hr_trigger *trigger, int64_t now)
{
    hr_calendar *const calendar = trigger->calendar;
    hr_ticks *const ahead = &calendar->ahead;
    hr_rules *rules = hr_cron_rules(ahead->cron);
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
