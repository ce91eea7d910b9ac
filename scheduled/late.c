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

static bool counts(const hr_trigger *trigger, int64_t slot)
{
    return !trigger->skip || !trigger->skip(trigger->arg, (horae_wall_time){slot});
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
        if (counts(trigger, slot)) {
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

static due_ticks find_due(const hr_trigger *trigger, const hr_ticks *ticks, int64_t time)
{
    if (ticks->cron)
        return find_due_slots(trigger, ticks, time);
    const int64_t passed = (time - ticks->next) / trigger->period;
    return (due_ticks){(uint64_t)passed + 1, ticks->next, ticks->next + passed * trigger->period,
                       time};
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

/* Goes on to a tick that `skip` has just let through. */
static void stop_at(hr_ticks *ticks, int64_t tick)
{
    ticks->next = tick;
    ticks->foreseen = (hr_foreseen){tick, true};
}

static bool resolve(hr_trigger *trigger, hr_ticks *ticks, int64_t now, int64_t asked_at)
{
    const int64_t time = hr_time_on(ticks, now);
    if (ticks->next > time || !hr_trigger_has_grid(trigger))
        return ticks->next <= time;
    const due_ticks due = find_due(trigger, ticks, time);
    if (due.count > 0 && !trigger->overran && hr_subtract(due.first, ticks->offset) > asked_at) {
        stop_at(ticks, due.first);
        return false;
    }
    const bool late = due.count > 0 && is_late(trigger, due.first, due.count > 1, time);
    const bool runs = late ? trigger->late == HORAE_LATE_MERGE || due.last == time : due.count > 0;
    if (late)
        trigger->missed += due.count - runs;
    if (late && trigger->late == HORAE_LATE_MERGE)
        trigger->merged += due.count - 1;
    if (!runs) {
        hr_go_on_after(trigger, ticks, due.seen_until);
        return false;
    }
    stop_at(ticks, late ? due.last : due.first);
    trigger->fell_due =
        hr_subtract(trigger->late == HORAE_LATE_SKIP ? ticks->next : due.first, ticks->offset);
    return true;
}

/* ---- looking ahead ---- */

static bool is_foreseen(const hr_ticks *ticks)
{
    return ticks->next == HR_NEVER || ticks->next <= ticks->foreseen.until;
}

/* Whether the next run is to be looked for among the slots that are owed. */
static bool owes_a_run(const hr_trigger *trigger)
{
    const hr_ticks *const owed = &trigger->owed;
    return hr_trigger_owes(trigger) && (!is_foreseen(owed) || owed->foreseen.until <= owed->last);
}

/* Whether it may be in another backlog, which looking ahead has yet to bring forward. */
static bool hides_later_backlog(const hr_trigger *trigger)
{
    return trigger->later && !owes_a_run(trigger);
}

static const hr_ticks *ticks_of_next_run(const hr_trigger *trigger)
{
    return owes_a_run(trigger) ? &trigger->owed : &trigger->ahead;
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
    if (is_foreseen(ticks))
        return;
    const int64_t give_up = hr_now() + LONGEST_LOOK;
    int64_t slot = ticks->next;
    bool found = slot != trigger->previous && counts(trigger, slot);
    for (int seen = 1; !found && slot != HR_NEVER && seen < MOST_FORESEEN && hr_now() < give_up;
         seen++) {
        slot = hr_tick_after(trigger, ticks, slot);
        found = slot != HR_NEVER && counts(trigger, slot);
    }
    ticks->foreseen = (hr_foreseen){slot, found};
}

/* With no run in sight there is nothing to move. */
static void choose_moved_slot(hr_trigger *trigger)
{
    const int64_t slot = foreseen_slot(ticks_of_next_run(trigger));
    if (slot == HR_NEVER) {
        trigger->moved_to = HR_NO_TICK;
        return;
    }
    if (owes_a_run(trigger)) {
        trigger->owed.next = slot;
    } else {
        trigger->owed.next = HR_NEVER;
        trigger->ahead.next = slot;
    }
    trigger->moved_slot = hr_trigger_pop(trigger);
}

void hr_trigger_look_ahead(hr_trigger *trigger)
{
    if (!trigger->skip)
        return;
    foresee(trigger, &trigger->owed);
    /* These slots have come already, so it is final that `skip` refuses them. */
    while (hides_later_backlog(trigger)) {
        trigger->owed.next = HR_NEVER;
        hr_trigger_pass_repeat(trigger);
        foresee(trigger, &trigger->owed);
    }
    if (!owes_a_run(trigger))
        foresee(trigger, &trigger->ahead);
    if (hr_trigger_moves_unknown_slot(trigger))
        choose_moved_slot(trigger);
}

/* ---- resolving ---- */

static bool resolve_move(hr_trigger *trigger, int64_t now)
{
    if (hr_trigger_moves_unknown_slot(trigger))
        hr_trigger_look_ahead(trigger);
    if (trigger->moved_to == HR_NO_TICK || counts(trigger, trigger->moved_slot))
        return trigger->moved_to != HR_NO_TICK;
    trigger->moved_to = HR_NO_TICK;
    hr_trigger_drop_passed(trigger, now); /* it was put off past those on purpose */
    hr_trigger_pass_repeat(trigger);
    return false;
}

static bool resolve_due(hr_trigger *trigger, int64_t now, int64_t asked_at)
{
    if (trigger->moved_to != HR_NO_TICK)
        return trigger->moved_to <= asked_at && resolve_move(trigger, now);
    const uint64_t missed = trigger->missed;
    do {
        const bool ready = resolve(trigger, &trigger->owed, now, asked_at);
        if (ready || hr_trigger_owes(trigger))
            return ready;
        if (trigger->missed > missed) /* one did fall due in time, though it was then skipped */
            asked_at = HR_NEVER;
        hr_trigger_pass_repeat(trigger);
    } while (hr_trigger_owes(trigger));
    return resolve(trigger, &trigger->ahead, now, asked_at);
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
    const hr_ticks *const ahead = &trigger->ahead;
    const int64_t time = hr_time_on(ahead, now);
    return ahead->cron && (trigger->skip || hr_trigger_owes(trigger) ||
                           (ahead->next <= time &&
                            is_late(trigger, ahead->next,
                                    hr_tick_after(trigger, ahead, ahead->next) <= time, time)));
}

bool hr_trigger_is_unresolved(const hr_trigger *trigger)
{
    if (trigger->overran || !trigger->skip)
        return trigger->overran;
    if (trigger->moved_to != HR_NO_TICK)
        return hr_trigger_moves_unknown_slot(trigger);
    return hides_later_backlog(trigger) || !is_foreseen(ticks_of_next_run(trigger));
}

int64_t hr_trigger_next_run(const hr_trigger *trigger)
{
    const int64_t due = hr_trigger_due(trigger);
    if (!trigger->skip || due == HR_NEVER)
        return due;
    if (trigger->moved_to != HR_NO_TICK)
        return hr_trigger_moves_unknown_slot(trigger) ? HR_NEVER : due;
    const hr_ticks *const ticks = ticks_of_next_run(trigger);
    const int64_t slot = hides_later_backlog(trigger) ? HR_NEVER : foreseen_slot(ticks);
    return slot == HR_NEVER ? HR_NEVER : hr_subtract(slot, ticks->offset);
}

void hr_trigger_adopt(hr_trigger *trigger, hr_trigger *copy)
{
    const hr_ticks owed = trigger->owed; /* the copy may have let go of its references */
    hr_backlog *const later = trigger->later;
    trigger->owed = copy->owed;
    trigger->later = copy->later;
    copy->owed = owed;
    copy->later = later;
    trigger->ahead = copy->ahead;
    trigger->reached = copy->reached;
    trigger->moved_to = copy->moved_to;
    trigger->moved_slot = copy->moved_slot;
    trigger->merged = copy->merged;
    trigger->missed = copy->missed;
    trigger->fell_due = copy->fell_due;
    trigger->overran = copy->overran;
}
