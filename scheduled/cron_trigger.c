/* A cron's trigger: its table of functions, and those of them that go through its slots to apply
 * the late rule and to ask `skip`. Only this part of a trigger can take long or call the user. */
#include "scheduled/calendar.h"
#include "scheduled/late.h"

/* The searches below need limits. A cron's slots can only be gone through one by one, a machine may
 * sleep for years, and `skip` may refuse for ever. */
enum { MOST_COUNTED = 100000, MOST_FORESEEN = 250000 };
static const int64_t LONGEST_LOOK = HR_SECOND; /* in the system's time, for a slow `skip` */

static bool counts(const hr_calendar *calendar, int64_t slot)
{
    return !calendar->skip || !calendar->skip(calendar->arg, (horae_wall_time){slot});
}

/* Returns the last slot that is not after `time`. `slot` is any slot that is not after it. */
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

/* Counts the slots up to `time` that `skip` lets through. Under the catch-up rule this stops at the
 * first. Under the others, after every MOST_COUNTED slots it leaps to near the end. It lands before
 * the last slot by half the stretch of time that it has just covered. */
static hr_due_ticks find_due_slots(const hr_trigger *trigger, const hr_ticks *ticks, int64_t time)
{
    hr_due_ticks due = {.seen_until = time};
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
    const hr_due_ticks due = find_due_slots(trigger, ticks, time);
    if (due.count > 0 && !trigger->overran && hr_subtract(due.first, ticks->offset) > asked_at) {
        stop_at(ticks, due.first);
        return false;
    }
    const hr_late_verdict result = hr_apply_late_rule(trigger, due, time);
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

/* Whether the next run may be in a later backlog, which looking ahead has yet to bring forward. */
static bool hides_later_backlog(const hr_calendar *calendar)
{
    return calendar->later && !owes_a_run(calendar);
}

static const hr_ticks *ticks_of_next_run(const hr_calendar *calendar)
{
    return owes_a_run(calendar) ? &calendar->owed : &calendar->ahead;
}

/* Returns the next slot that `skip` has said it will let through, or HR_NEVER if none is known. */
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

/* Picks the slot that a reschedule moves. If no run is in sight, the reschedule is dropped. */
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

static void look_ahead(hr_trigger *trigger)
{
    hr_calendar *const calendar = trigger->calendar;
    if (!calendar->skip)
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
        look_ahead(trigger);
    if (calendar->moved_to == HR_NO_TICK || counts(calendar, calendar->moved_slot))
        return calendar->moved_to != HR_NO_TICK;
    calendar->moved_to = HR_NO_TICK;
    hr_calendar_drop_passed(trigger, now); /* the move passed those on purpose */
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
        if (trigger->missed > missed) /* a slot fell due by `asked_at`, but was skipped */
            asked_at = HR_NEVER;
        hr_calendar_pass_repeat(trigger);
    } while (hr_calendar_owes(calendar));
    return resolve(trigger, &calendar->ahead, now, asked_at);
}

static bool resolves_slowly(const hr_trigger *trigger, int64_t now)
{
    const hr_calendar *const calendar = trigger->calendar;
    const hr_ticks *const ahead = &calendar->ahead;
    const int64_t time = hr_time_on(ahead, now);
    return calendar->skip || hr_calendar_owes(calendar) ||
           (ahead->next <= time &&
            hr_is_late(trigger, ahead->next, hr_tick_after(trigger, ahead, ahead->next) <= time,
                       time));
}

static bool is_unresolved(const hr_trigger *trigger)
{
    const hr_calendar *const calendar = trigger->calendar;
    if (!calendar->skip)
        return false;
    if (calendar->moved_to != HR_NO_TICK)
        return hr_calendar_moves_unknown_slot(calendar);
    return hides_later_backlog(calendar) || !is_foreseen(ticks_of_next_run(calendar));
}

static int64_t next_run(const hr_trigger *trigger)
{
    const int64_t due = hr_trigger_due(trigger);
    const hr_calendar *const calendar = trigger->calendar;
    if (!calendar->skip || due == HR_NEVER)
        return due;
    if (calendar->moved_to != HR_NO_TICK)
        return hr_calendar_moves_unknown_slot(calendar) ? HR_NEVER : due;
    const hr_ticks *const ticks = ticks_of_next_run(calendar);
    const int64_t slot = hides_later_backlog(calendar) ? HR_NEVER : foreseen_slot(ticks);
    return slot == HR_NEVER ? HR_NEVER : hr_subtract(slot, ticks->offset);
}

static int64_t gap_after_next(const hr_trigger *trigger)
{
    const hr_calendar *const calendar = trigger->calendar;
    const int64_t next = calendar->ahead.next;
    const int64_t after =
        next == HR_NEVER ? HR_NEVER : hr_tick_after(trigger, &calendar->ahead, next);
    return after == HR_NEVER ? HR_NEVER : hr_subtract(after, next);
}

static void adopt(hr_trigger *trigger, hr_trigger *copy)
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

/* ---- the trigger ---- */

static const hr_cron_ops cron_ops = {
    .destroy = hr_calendar_destroy,
    .copy = hr_calendar_copy,
    .adopt = adopt,
    .follow_clock = hr_calendar_follow_clock,
    .follow_zone = hr_calendar_follow_zone,
    .set_cron = hr_calendar_set_cron,
    .serve = hr_calendar_serve,
    .resume = hr_calendar_resume,
    .move = hr_calendar_move,
    .resolve = resolve_calendar,
    .look_ahead = look_ahead,
    .resolves_slowly = resolves_slowly,
    .is_unresolved = is_unresolved,
    .next_run = next_run,
    .gap_after_next = gap_after_next,
};

hr_trigger hr_cron_trigger(hr_calendar *room, const horae_job_options *options, horae_late late,
                           void *arg, int64_t shift, hr_reading at)
{
    hr_trigger trigger = {.kind = HORAE_TRIGGER_CRON,
                          .late = late,
                          .cron_ops = &cron_ops,
                          .calendar = room,
                          .previous = HR_NO_TICK,
                          .left = options->max_runs != 0 ? options->max_runs : UINT64_MAX};
    hr_calendar_init(&trigger, options, arg, shift, at);
    return trigger;
}
