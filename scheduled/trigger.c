#include "scheduled/trigger.h"

#include "scheduled/calendar.h"

static bool is_cron(const hr_trigger *trigger)
{
    return trigger->kind == HORAE_TRIGGER_CRON;
}

/* Returns when a run-at that has not been moved is due, on the monotonic clock. */
static int64_t monotonic_due(const hr_trigger *trigger, hr_reading at)
{
    return trigger->wall_due == HR_NEVER ? HR_NEVER : hr_subtract(trigger->wall_due, at.offset);
}

hr_trigger hr_run_at_trigger(horae_wall_time when, int64_t shift, hr_reading at)
{
    hr_trigger trigger = {.kind = HORAE_TRIGGER_AT,
                          .late = HORAE_LATE_MERGE, /* no rule affects a job with one tick */
                          .wall_due = hr_add(when.unix_ns, shift),
                          .previous = when.unix_ns,
                          .left = 1};
    trigger.next = monotonic_due(&trigger, at);
    return trigger;
}

hr_trigger hr_trigger_copy(const hr_trigger *trigger, hr_calendar *room)
{
    hr_trigger copy = *trigger;
    if (is_cron(trigger))
        trigger->cron_ops->copy(&copy, room);
    return copy;
}

void hr_trigger_destroy(hr_trigger *trigger)
{
    if (is_cron(trigger))
        trigger->cron_ops->destroy(trigger);
}

int64_t hr_trigger_due(const hr_trigger *trigger)
{
    if (trigger->left == 0)
        return HR_NEVER;
    return is_cron(trigger) ? hr_calendar_due(trigger->calendar) : trigger->next;
}

bool hr_trigger_is_exhausted(const hr_trigger *trigger)
{
    return trigger->left == 0 || (is_cron(trigger) && hr_calendar_is_exhausted(trigger->calendar));
}

int64_t hr_trigger_fell_due(const hr_trigger *trigger)
{
    if (is_cron(trigger))
        return trigger->calendar->fell_due;
    /* Of a fixed rate's runs, only one under the skip rule can stand for a later tick than the one
     * that the job was waiting for. */
    const bool skips =
        trigger->kind == HORAE_TRIGGER_FIXED_RATE && trigger->late == HORAE_LATE_SKIP;
    return skips ? trigger->previous : HR_NO_TICK;
}

int64_t hr_trigger_slot(const hr_trigger *trigger)
{
    if (is_cron(trigger))
        return trigger->calendar->slot;
    return trigger->kind == HORAE_TRIGGER_AT ? trigger->previous : 0;
}

bool hr_trigger_follow_clock(hr_trigger *trigger, hr_reading at)
{
    if (is_cron(trigger))
        return trigger->cron_ops->follow_clock(trigger, at);
    if (trigger->wall_due != HR_NO_TICK)
        trigger->next = monotonic_due(trigger, at);
    return false;
}

void hr_trigger_follow_zone(hr_trigger *trigger, int64_t now)
{
    if (is_cron(trigger))
        trigger->cron_ops->follow_zone(trigger, now);
}

bool hr_trigger_set_cron(hr_trigger *trigger, const horae_cron *cron, int64_t now)
{
    return trigger->cron_ops->set_cron(trigger, cron, now);
}

void hr_trigger_serve(hr_trigger *trigger, int64_t now)
{
    trigger->left--;
    if (is_cron(trigger)) {
        trigger->cron_ops->serve(trigger, now);
        trigger->calendar->slot = trigger->previous;
        return;
    }
    if (trigger->kind != HORAE_TRIGGER_AT)
        trigger->previous = trigger->next;
    if (trigger->kind == HORAE_TRIGGER_FIXED_RATE)
        trigger->next = hr_add(trigger->next, trigger->period);
}

void hr_trigger_serve_none(hr_trigger *trigger, hr_reading at)
{
    trigger->merged = 0;
    if (is_cron(trigger))
        trigger->calendar->slot = hr_add(at.now, at.offset);
}

void hr_trigger_ran(hr_trigger *trigger, int64_t now)
{
    if (trigger->kind == HORAE_TRIGGER_FIXED_DELAY) {
        trigger->previous = now;
        trigger->next = hr_add(now, trigger->period);
    }
    trigger->overran = trigger->late == HORAE_LATE_SKIP && hr_trigger_has_grid(trigger) &&
                       (!is_cron(trigger) || trigger->calendar->moved_to == HR_NO_TICK) &&
                       hr_trigger_due(trigger) < now;
}

void hr_trigger_resume(hr_trigger *trigger, int64_t now)
{
    trigger->overran = false;
    if (is_cron(trigger))
        trigger->cron_ops->resume(trigger, now);
    else if (trigger->kind == HORAE_TRIGGER_FIXED_RATE && trigger->next < now)
        trigger->next =
            hr_add(now - 1 - (now - 1 - trigger->next) % trigger->period, trigger->period);
}

void hr_trigger_move(hr_trigger *trigger, int64_t deadline)
{
    if (trigger->kind == HORAE_TRIGGER_AT)
        trigger->wall_due = HR_NO_TICK;
    if (!is_cron(trigger))
        trigger->next = deadline;
    else if (!hr_trigger_is_exhausted(trigger))
        trigger->cron_ops->move(trigger, deadline);
}

void hr_trigger_set_period(hr_trigger *trigger, int64_t period, int64_t now, bool keep_due)
{
    trigger->period = period;
    if (trigger->previous != HR_NO_TICK && !(keep_due && trigger->next <= now))
        trigger->next = hr_max(hr_add(trigger->previous, period), now);
}
