#include "scheduled/late.h"

/* Resolves a fixed rate whose next tick is due. */
static bool resolve_rate(hr_trigger *trigger, int64_t now, int64_t asked_at)
{
    const int64_t first = trigger->next;
    const int64_t period = trigger->period;
    if (!trigger->overran && first > asked_at)
        return false;
    const int64_t passed = now - first < period ? 0 : (now - first) / period;
    const hr_due_ticks due = {(uint64_t)passed + 1, first, first + passed * period, now};
    const hr_late_verdict result = hr_apply_late_rule(trigger, due, now);
    trigger->next = result.runs ? result.tick : hr_add(due.last, period);
    trigger->merged = result.merged;
    return result.runs;
}

static bool resolve_due(hr_trigger *trigger, int64_t now, int64_t asked_at)
{
    if (hr_calendar_of(trigger))
        return trigger->cron_ops->resolve(trigger, now, asked_at);
    return trigger->kind != HORAE_TRIGGER_FIXED_RATE || resolve_rate(trigger, now, asked_at);
}

bool hr_trigger_resolve(hr_trigger *trigger, int64_t now, int64_t asked_at)
{
    const bool ready = hr_trigger_due(trigger) <= now && resolve_due(trigger, now, asked_at);
    trigger->overran = false;
    if (!ready)
        hr_trigger_look_ahead(trigger);
    return ready;
}

void hr_trigger_look_ahead(hr_trigger *trigger)
{
    if (hr_calendar_of(trigger))
        trigger->cron_ops->look_ahead(trigger);
}

bool hr_trigger_adopt(hr_trigger *trigger, hr_trigger *copy)
{
    if (copy->edits != trigger->edits)
        return false;
    trigger->cron_ops->adopt(trigger, copy);
    return true;
}

int64_t hr_trigger_next_run(const hr_trigger *trigger)
{
    return hr_calendar_of(trigger) ? trigger->cron_ops->next_run(trigger) : hr_trigger_due(trigger);
}

/* Returns the time from the next tick to the one after it, or HR_NEVER. */
static int64_t gap_after_next(const hr_trigger *trigger)
{
    if (hr_calendar_of(trigger))
        return trigger->cron_ops->gap_after_next(trigger);
    return trigger->kind == HORAE_TRIGGER_FIXED_RATE ? trigger->period : HR_NEVER;
}

int64_t hr_trigger_leeway(const hr_trigger *trigger)
{
    const bool skips = trigger->late == HORAE_LATE_SKIP && hr_trigger_has_grid(trigger);
    return hr_min(gap_after_next(trigger), skips ? HR_SKIP_AFTER : HR_NEVER);
}
