/* Stepping a series that is kept outside the scheduler, and saving it again. The caller has one
 * timeline, which serves as both the monotonic clock and the wall clock. */
#include "scheduled/external.h"

static hr_plan step(hr_external_series *self, hr_event_kind kind, int64_t now)
{
    return hr_series_step(&self->series_to_step, &(hr_event){.kind = kind, .at = {.now = now}});
}

void hr_series_discard(hr_external_series *self)
{
    hr_series_destroy(&self->series_to_step);
}

static hr_plan come_due(hr_external_series *self, int64_t now)
{
    const hr_plan plan = step(self, HR_DUE, now);
    if (plan.action != HR_RESOLVE || plan.failed_tick)
        return plan;
    return step(self, step(self, HR_RESOLVE_TO_RUN, now).found_tick ? HR_DUE_RESOLVED : HR_LOOK,
                now);
}

/* Returns the slot that the current run stands for. If no tick has been served, the run is an extra
 * one, and may be for a slot that an earlier schedule owed. */
static int64_t current_slot(const hr_external_series *self)
{
    const hr_trigger *const trigger = &self->series.trigger;
    return self->owed_slot != 0 && trigger->previous == HR_NO_TICK ? self->owed_slot
                                                                   : hr_trigger_slot(trigger);
}

/* Returns the time of the current tick. An extra run has no tick. It gets a time which, when it is
 * restored, leaves the series with the same next tick as now. */
static int64_t current_tick(const hr_external_series *self)
{
    const hr_trigger *const trigger = &self->series.trigger;
    return hr_trigger_follows_wall(trigger) ? current_slot(self)
                                            : hr_subtract(trigger->next, trigger->period);
}

hr_beginning hr_series_begin(hr_external_series *self, int64_t now, hr_attempt_plan *plan)
{
    const hr_series *const series = &self->series;
    const hr_plan next = come_due(self, now);
    if (next.action != HR_RUN)
        return next.failed_tick ? HR_TICK_FAILED : HR_NOT_DUE;
    *plan =
        (hr_attempt_plan){.number = series->attempts,
                          .slot = current_slot(self),
                          .missed = series->trigger.merged,
                          .tick = hr_trigger_is_series(&series->trigger) ? current_tick(self) : 0,
                          .deadline = hr_add(self->started, self->retries.backoff.total)};
    return HR_ATTEMPT_BEGUN;
}

int64_t hr_series_end(hr_external_series *self, horae_status status, hr_advice advice, int64_t now)
{
    const hr_series *const series = &self->series;
    const hr_event ran = {.kind = HR_RAN, .at = {.now = now}, .status = status, .advice = advice};
    hr_series_step(&self->series_to_step, &ran);
    return series->state == HR_BETWEEN_ATTEMPTS ? series->retry_at - now : HR_GIVE_UP;
}

static hr_series_fate why_it_gave_up(const hr_external_series *self)
{
    const hr_backoff *const backoff = &self->retries.backoff;
    if (self->series.attempts >= backoff->max_attempts)
        return HR_SERIES_OUT_OF_ATTEMPTS;
    return backoff->total != HR_NEVER ? HR_SERIES_OUT_OF_TIME : HR_SERIES_ASKED_TOO_MUCH;
}

hr_series_fate hr_series_save(hr_external_series *self, int64_t now, hr_saved_series *saved)
{
    const hr_series *const series = &self->series;
    const hr_trigger *const trigger = &series->trigger;
    hr_plan plan = step(self, HR_LOOK, now);
    if (plan.action == HR_RESOLVE)
        plan = step(self, HR_RESOLVE_AHEAD, now);
    const bool has_tick = series->state == HR_BETWEEN_ATTEMPTS;
    const bool recurs = hr_trigger_is_series(trigger);
    const int64_t next =
        hr_trigger_follows_wall(trigger) ? self->calendar.ahead.next : trigger->next;
    *saved = (hr_saved_series){.due = plan.deadline,
                               .slot = has_tick ? current_tick(self) : next,
                               .streak = series->streak,
                               .has_tick = has_tick,
                               .attempts = has_tick || !recurs ? series->attempts : 0,
                               .started = self->started,
                               .missed = has_tick ? trigger->merged : 0};
    if (plan.action == HR_FINISH && recurs)
        return HR_SERIES_RAN_OUT;
    if (plan.action == HR_FINISH)
        return series->status == HORAE_OK ? HR_SERIES_SUCCEEDED : why_it_gave_up(self);
    if (!has_tick && recurs && trigger->previous > hr_add(now, HR_LARGEST_ADJUSTMENT)) {
        /* The last tick came from a clock that has since been corrected, so start afresh. */
        saved->slot = 0;
        saved->due = hr_add(now, hr_trigger_period(trigger));
    }
    return HR_SERIES_GOES_ON;
}
