#include "scheduled/late.h"

/* A cron's slots can only be gone through one by one, a machine may sleep for years, and `skip` may
 * refuse for ever. */
enum { MOST_COUNTED = 100000, MOST_FORESEEN = 250000 };
static const int64_t LONGEST_LOOK = HR_SECOND; /* in the system's time, for a slow `skip` */

/* The ticks that are due and that `skip` lets through. */
typedef struct {
    uint64_t count;
    int64_t first, last;
    int64_t seen_until; /* there are no others until then */
} due_ticks;

static bool counts(const hr_calendar *calendar, int64_t slot)
{
    return !calendar->skip || !calendar->skip(calendar->arg, (horae_wall_time){slot});
}

/* The last slot that is not after `time`, given one such. */
static int64_t bisect(const hr_trigger *trigger, const hr_ticks *ticks, int64_t slot, int64_t time)
{
    for (int64_t none_after = time; slot < none_after;) {
        const int64_t middle = slot + hr_subtract(none_after, slot) / 2;
        const int64_t next = hr_tick_after(trigger, ticks, middle);
        if (next <= none_after)
            slot = next;
        else
            none_after = middle;
    }
    return slot;
}

/* Under the catch-up rule it stops at the first. Otherwise, from time to time it leaps to near the
 * end, over half as long a stretch as it has just covered. */
static due_ticks find_due_slots(const hr_trigger *trigger, const hr_ticks *ticks, int64_t time)
{
    due_ticks due = {.seen_until = time};
    int64_t slot = ticks->next;
    for (int64_t seen = 1, since = slot; slot <= time; seen++) {
        if (counts(trigger->calendar, slot)) {
            due.first = due.count++ == 0 ? slot : due.first;
            due.last = slot;
        }
        if (trigger->late == HORAE_LATE_CATCH_UP && (due.count > 0 || seen == MOST_COUNTED)) {
            due.seen_until = slot;
            break;
        }
        if (seen % MOST_COUNTED == 0)
            since = slot = hr_max(slot, bisect(trigger, ticks, slot, time) - (slot - since) / 2);
        slot = hr_tick_after(trigger, ticks, slot);
    }
    return due;
}

/* Whether the late rule has anything to do with this tick, which is due. It is `overtaken` if a
 * later one is due too. */
static bool is_late(const hr_trigger *trigger, int64_t tick, bool overtaken, int64_t time)
{
    if (trigger->late == HORAE_LATE_CATCH_UP || tick == time)
        return false;
    return overtaken || (trigger->late == HORAE_LATE_SKIP &&
                         (trigger->overran || hr_add(tick, HR_SKIP_AFTER) <= time));
}

/* What the late rule makes of the ticks that are due. */
typedef struct {
    bool runs;
    int64_t tick;    /* that the run is for */
    uint64_t merged; /* the others that it stands for */
} verdict;

static inline verdict apply_late_rule(hr_trigger *trigger, due_ticks due, int64_t time)
{
    if (due.count == 0 || !is_late(trigger, due.first, due.count > 1, time))
        return (verdict){.runs = due.count > 0, .tick = due.first};
    const bool merges = trigger->late == HORAE_LATE_MERGE;
    const bool runs = merges || due.last == time;
    trigger->missed += due.count - runs;
    return (verdict){.runs = runs, .tick = due.last, .merged = merges ? due.count - 1 : 0};
}

/* For a fixed rate whose next tick is due. */
static bool resolve_rate(hr_trigger *trigger, int64_t now, int64_t asked_at)
{
    const int64_t first = trigger->next;
    const int64_t period = trigger->period;
    if (!trigger->overran && first > asked_at)
        return false;
    const int64_t passed = now - first < period ? 0 : (now - first) / period;
    const due_ticks due = {(uint64_t)passed + 1, first, first + passed * period, now};
    const verdict result = apply_late_rule(trigger, due, now);
    trigger->next = result.runs ? result.tick : hr_add(due.last, period);
    trigger->merged = result.merged;
    return result.runs;
}

/* Goes on to a tick that `skip` has just let through. */
static void stop_at(hr_ticks *ticks, int64_t tick)
{
    ticks->next = tick;
    ticks->foreseen = (hr_foreseen){tick, true};
}

static bool resolve(hr_trigger *trigger, hr_ticks *ticks, int64_t now, int64_t asked_at)
{
    hr_calendar *const calendar = trigger->calendar;
    const int64_t time = hr_time_on(ticks, now);
    if (ticks->next > time)
        return false;
    const due_ticks due = find_due_slots(trigger, ticks, time);
    if (due.count > 0 && !trigger->overran && hr_subtract(due.first, ticks->offset) > asked_at) {
        stop_at(ticks, due.first);
        return false;
    }
    const verdict result = apply_late_rule(trigger, due, time);
    if (!result.runs) {
        hr_go_on_after(trigger, ticks, due.seen_until);
        return false;
    }
    stop_at(ticks, result.tick);
    calendar->merged += result.merged;
    calendar->fell_due =
        hr_subtract(trigger->late == HORAE_LATE_SKIP ? ticks->next : due.first, ticks->offset);
    return true;
}

/* ---- looking ahead ---- */

static bool is_foreseen(const hr_ticks *ticks)
{
    return ticks->next == HR_NEVER || ticks->next <= ticks->foreseen.until;
}

/* Whether the next run is to be looked for among the slots that are owed. */
static bool owes_a_run(const hr_calendar *calendar)
{
    const hr_ticks *const owed = &calendar->owed;
    return hr_calendar_owes(calendar) && (!is_foreseen(owed) || owed->foreseen.until <= owed->last);
}

/* Whether it may be in another backlog, which looking ahead has yet to bring forward. */
static bool hides_later_backlog(const hr_calendar *calendar)
{
    return calendar->later && !owes_a_run(calendar);
}

static const hr_ticks *ticks_of_next_run(const hr_calendar *calendar)
{
    return owes_a_run(calendar) ? &calendar->owed : &calendar->ahead;
}

/* HR_NEVER if none is in sight. */
static int64_t foreseen_slot(const hr_ticks *ticks)
{
    return ticks->next != HR_NEVER && is_foreseen(ticks) && ticks->foreseen.found
               ? ticks->foreseen.until
               : HR_NEVER;
}

static void foresee(const hr_trigger *trigger, hr_ticks *ticks)
{
    const hr_calendar *const calendar = trigger->calendar;
    if (is_foreseen(ticks))
        return;
    const int64_t give_up = hr_now() + LONGEST_LOOK;
    int64_t slot = ticks->next;
    bool found = slot != trigger->previous && counts(calendar, slot);
    for (int seen = 1; !found && slot != HR_NEVER && seen < MOST_FORESEEN && hr_now() < give_up;
         seen++) {
        slot = hr_tick_after(trigger, ticks, slot);
        found = slot != HR_NEVER && counts(calendar, slot);
    }
    ticks->foreseen = (hr_foreseen){slot, found};
}

/* With no run in sight there is nothing to move. */
static void choose_moved_slot(hr_trigger *trigger)
{
    hr_calendar *const calendar = trigger->calendar;
    const int64_t slot = foreseen_slot(ticks_of_next_run(calendar));
    if (slot == HR_NEVER) {
        calendar->moved_to = HR_NO_TICK;
        return;
    }
    if (owes_a_run(calendar)) {
        calendar->owed.next = slot;
    } else {
        calendar->owed.next = HR_NEVER;
        calendar->ahead.next = slot;
    }
    calendar->moved_slot = hr_calendar_pop(trigger);
}

void hr_trigger_look_ahead(hr_trigger *trigger)
{
    hr_calendar *const calendar = hr_calendar_of(trigger);
    if (!calendar || !calendar->skip)
        return;
    foresee(trigger, &calendar->owed);
    /* These slots have come already, so it is final that `skip` refuses them. */
    while (hides_later_backlog(calendar)) {
        calendar->owed.next = HR_NEVER;
        hr_calendar_pass_repeat(trigger);
        foresee(trigger, &calendar->owed);
    }
    if (!owes_a_run(calendar))
        foresee(trigger, &calendar->ahead);
    if (hr_calendar_moves_unknown_slot(calendar))
        choose_moved_slot(trigger);
}

/* ---- resolving ---- */

static bool resolve_move(hr_trigger *trigger, int64_t now)
{
    hr_calendar *const calendar = trigger->calendar;
    if (hr_calendar_moves_unknown_slot(calendar))
        hr_trigger_look_ahead(trigger);
    if (calendar->moved_to == HR_NO_TICK || counts(calendar, calendar->moved_slot))
        return calendar->moved_to != HR_NO_TICK;
    calendar->moved_to = HR_NO_TICK;
    hr_calendar_drop_passed(trigger, now); /* it was put off past those on purpose */
    hr_calendar_pass_repeat(trigger);
    return false;
}

static bool resolve_calendar(hr_trigger *trigger, int64_t now, int64_t asked_at)
{
    hr_calendar *const calendar = trigger->calendar;
    if (calendar->moved_to != HR_NO_TICK)
        return calendar->moved_to <= asked_at && resolve_move(trigger, now);
    const uint64_t missed = trigger->missed;
    do {
        const bool ready = resolve(trigger, &calendar->owed, now, asked_at);
        if (ready || hr_calendar_owes(calendar))
            return ready;
        if (trigger->missed > missed) /* one did fall due in time, though it was then skipped */
            asked_at = HR_NEVER;
        hr_calendar_pass_repeat(trigger);
    } while (hr_calendar_owes(calendar));
    return resolve(trigger, &calendar->ahead, now, asked_at);
}

static bool resolve_due(hr_trigger *trigger, int64_t now, int64_t asked_at)
{
    if (trigger->kind == HORAE_TRIGGER_CRON)
        return resolve_calendar(trigger, now, asked_at);
    return trigger->kind != HORAE_TRIGGER_FIXED_RATE || resolve_rate(trigger, now, asked_at);
}

bool hr_trigger_resolve_before(hr_trigger *trigger, int64_t now, int64_t asked_at)
{
    const bool ready = hr_trigger_due(trigger) <= now && resolve_due(trigger, now, asked_at);
    trigger->overran = false;
    if (!ready)
        hr_trigger_look_ahead(trigger);
    return ready;
}

bool hr_trigger_resolve(hr_trigger *trigger, int64_t now)
{
    return hr_trigger_resolve_before(trigger, now, HR_NEVER);
}

bool hr_trigger_resolves_slowly(const hr_trigger *trigger, int64_t now)
{
    if (trigger->kind != HORAE_TRIGGER_CRON)
        return false;
    const hr_calendar *const calendar = trigger->calendar;
    const hr_ticks *const ahead = &calendar->ahead;
    const int64_t time = hr_time_on(ahead, now);
    return calendar->skip || hr_calendar_owes(calendar) ||
           (ahead->next <= time &&
            is_late(trigger, ahead->next, hr_tick_after(trigger, ahead, ahead->next) <= time,
                    time));
}

bool hr_trigger_is_unresolved(const hr_trigger *trigger)
{
    const hr_calendar *const calendar = hr_calendar_of(trigger);
    if (trigger->overran || !calendar || !calendar->skip)
        return trigger->overran;
    if (calendar->moved_to != HR_NO_TICK)
        return hr_calendar_moves_unknown_slot(calendar);
    return hides_later_backlog(calendar) || !is_foreseen(ticks_of_next_run(calendar));
}

int64_t hr_trigger_next_run(const hr_trigger *trigger)
{
    const int64_t due = hr_trigger_due(trigger);
    const hr_calendar *const calendar = hr_calendar_of(trigger);
    if (!calendar || !calendar->skip || due == HR_NEVER)
        return due;
    if (calendar->moved_to != HR_NO_TICK)
        return hr_calendar_moves_unknown_slot(calendar) ? HR_NEVER : due;
    const hr_ticks *const ticks = ticks_of_next_run(calendar);
    const int64_t slot = hides_later_backlog(calendar) ? HR_NEVER : foreseen_slot(ticks);
    return slot == HR_NEVER ? HR_NEVER : hr_subtract(slot, ticks->offset);
}

/* From the next tick to the one after it, or HR_NEVER. */
static int64_t gap_after_next(const hr_trigger *trigger)
{
    const hr_calendar *const calendar = hr_calendar_of(trigger);
    if (!calendar)
        return trigger->kind == HORAE_TRIGGER_FIXED_RATE ? trigger->period : HR_NEVER;
    const int64_t next = calendar->ahead.next;
    const int64_t after =
        next == HR_NEVER ? HR_NEVER : hr_tick_after(trigger, &calendar->ahead, next);
    return after == HR_NEVER ? HR_NEVER : hr_subtract(after, next);
}

int64_t hr_trigger_leeway(const hr_trigger *trigger)
{
    const bool skips = trigger->late == HORAE_LATE_SKIP && hr_trigger_has_grid(trigger);
    return hr_min(gap_after_next(trigger), skips ? HR_SKIP_AFTER : HR_NEVER);
}

void hr_trigger_adopt(hr_trigger *trigger, hr_trigger *copy)
{
    hr_calendar *const calendar = trigger->calendar;
    hr_calendar *const from = copy->calendar;
    const hr_ticks owed = calendar->owed; /* the copy may have let go of its references */
    hr_backlog *const later = calendar->later;
    calendar->owed = from->owed;
    calendar->later = from->later;
    from->owed = owed;
    from->later = later;
    calendar->ahead = from->ahead;
    calendar->reached = from->reached;
    calendar->moved_to = from->moved_to;
    calendar->moved_slot = from->moved_slot;
    calendar->merged = from->merged;
    trigger->missed = copy->missed;
    calendar->fell_due = from->fell_due;
    trigger->overran = copy->overran;
}
