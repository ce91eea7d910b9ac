/* Restoring a series that is kept outside the scheduler, stepping it, and saving it again. Its
 * monotonic clock and its wall clock are both the caller's one timeline. */
#include "scheduled/external.h"

/* The caller may have made a plain copy, whose series still points at the parts of the original. */
static hr_series *series_of(hr_external_series *self)
{
    hr_series *const series = &self->series;
    series->retries = &self->retries;
    if (hr_trigger_follows_wall(&series->trigger))
        series->trigger.calendar = &self->calendar;
    return series;
}

static void restore_trigger(hr_trigger *trigger, hr_calendar *calendar,
                            const hr_series_rules *rules, const hr_saved_series *saved, int64_t now)
{
    const int64_t tick = saved->slot != 0 ? saved->slot : saved->due != 0 ? saved->due : now;
    const horae_job_options options = {.trigger = rules->cron     ? HORAE_TRIGGER_CRON
                                                  : rules->period ? HORAE_TRIGGER_FIXED_RATE
                                                                  : HORAE_TRIGGER_ONCE,
                                       .cron = rules->cron,
                                       .period = horae_ns(rules->period)};
    /* A cron's slots are saved without their jitter. Any other saved tick includes it. */
    const int64_t shift = rules->cron || saved->slot == 0 ? rules->shift : 0;
    hr_trigger_init(trigger, calendar, &options, rules->late, NULL, shift,
                    (hr_reading){.now = tick});
    if (rules->cron)
        hr_go_on_after(trigger, &calendar->ahead, hr_subtract(tick, 1));
    if (!saved->has_tick)
        return;
    /* A slot that an earlier schedule owed says nothing of this one, whose slots before that run
     * began were never due. */
    const bool foreign = rules->cron && calendar->ahead.next != tick;
    const int64_t began = hr_subtract(hr_min(saved->started, now), shift);
    *(rules->cron ? &calendar->ahead.next : &trigger->next) = tick;
    hr_trigger_serve(trigger, now);
    if (foreign && calendar->ahead.next <= began)
        hr_go_on_after(trigger, &calendar->ahead, began);
    trigger->merged = saved->missed;
}

/* For a series with a tick in hand. */
static void limit_retries(hr_external_series *self)
{
    hr_retries *const retries = &self->retries;
    retries->give_up = hr_add(self->started, retries->backoff.total);
    if (self->yields)
        retries->give_up = hr_min(retries->give_up, hr_trigger_due(&self->series.trigger));
}

void hr_series_restore(hr_external_series *self, const hr_series_rules *rules,
                       const hr_saved_series *saved, int64_t now)
{
    hr_series *const series = &self->series;
    self->retries.backoff = rules->backoff;
    restore_trigger(&series->trigger, &self->calendar, rules, saved, now);
    hr_series_init(series, &self->retries, false);
    const bool out_of_turn =
        saved->due < saved->slot && !saved->has_tick && hr_trigger_is_series(&series->trigger);
    const bool owed = out_of_turn && saved->missed > 0;
    const bool skipped =
        owed && rules->late == HORAE_LATE_SKIP && hr_add(saved->due, HR_SKIP_AFTER) <= now;
    series->asked_at = out_of_turn && !skipped ? now : HR_NEVER;
    self->owed_slot = owed && rules->cron ? saved->due : 0;
    series->streak = saved->streak;
    self->yields = rules->yields;
    self->started = saved->has_tick ? hr_min(saved->started, now) : now;
    if (!saved->has_tick)
        return;
    series->state = HR_BETWEEN_ATTEMPTS;
    series->attempts = saved->attempts;
    series->retry_at = now;
    hr_backoff_resume(&self->retries.backoff, series->attempts);
    limit_retries(self);
}

void hr_series_discard(hr_external_series *self)
{
    hr_trigger_destroy(&self->series.trigger);
}

static hr_plan come_due(hr_series *series, int64_t now)
{
    hr_event event = {.kind = HR_DUE, .at = {.now = now}};
    const hr_plan plan = hr_series_step(series, &event);
    if (plan.action != HR_RESOLVE || plan.failed_tick)
        return plan;
    event.kind = hr_trigger_resolve(&series->trigger, now) ? HR_RESOLVED : HR_LOOK;
    return hr_series_step(series, &event);
}

/* For a run out of turn this is no real tick, but restoring it leads on to the same next one. */
static int64_t tick_in_hand(const hr_series *series)
{
    const hr_trigger *const trigger = &series->trigger;
    return hr_trigger_follows_wall(trigger) ? hr_trigger_slot(trigger)
                                            : hr_subtract(trigger->next, trigger->period);
}

hr_beginning hr_series_begin(hr_external_series *self, int64_t now, hr_attempt_plan *plan)
{
    hr_series *const series = series_of(self);
    const hr_plan next = come_due(series, now);
    if (next.action != HR_RUN)
        return next.failed_tick ? HR_TICK_FAILED : HR_NOT_DUE;
    limit_retries(self);
    if (self->owed_slot != 0 && series->trigger.previous == HR_NO_TICK)
        self->calendar.slot = self->owed_slot;
    *plan =
        (hr_attempt_plan){.number = series->attempts,
                          .slot = hr_trigger_slot(&series->trigger),
                          .missed = series->trigger.merged,
                          .tick = hr_trigger_is_series(&series->trigger) ? tick_in_hand(series) : 0,
                          .deadline = hr_add(self->started, self->retries.backoff.total)};
    return HR_ATTEMPT_BEGUN;
}

int64_t hr_series_end(hr_external_series *self, horae_status status, hr_advice advice, int64_t now)
{
    hr_series *const series = series_of(self);
    const hr_event ran = {.kind = HR_RAN, .at = {.now = now}, .status = status, .advice = advice};
    hr_series_step(series, &ran);
    return series->state == HR_BETWEEN_ATTEMPTS ? series->retry_at - now : HR_GIVE_UP;
}

hr_series_fate hr_series_save(hr_external_series *self, int64_t now, hr_saved_series *saved)
{
    hr_series *const series = series_of(self);
    hr_trigger *const trigger = &series->trigger;
    if (hr_trigger_is_unresolved(trigger))
        hr_trigger_resolve(trigger, now);
    const hr_plan plan = hr_series_step(series, &(hr_event){.kind = HR_LOOK, .at = {.now = now}});
    const bool has_tick = series->state == HR_BETWEEN_ATTEMPTS;
    const bool recurs = hr_trigger_is_series(trigger);
    const int64_t next =
        hr_trigger_follows_wall(trigger) ? self->calendar.ahead.next : trigger->next;
    *saved = (hr_saved_series){.due = plan.deadline,
                               .slot = has_tick ? tick_in_hand(series) : next,
                               .streak = series->streak,
                               .has_tick = has_tick,
                               .attempts = has_tick || !recurs ? series->attempts : 0,
                               .started = self->started,
                               .missed = has_tick ? trigger->merged : 0};
    if (plan.action == HR_FINISH && recurs)
        return HR_SERIES_RAN_OUT;
    if (plan.action == HR_FINISH)
        return series->status == HORAE_OK ? HR_SERIES_SUCCEEDED : HR_SERIES_GAVE_UP;
    if (!has_tick && recurs && trigger->previous > hr_add(now, HR_LARGEST_ADJUSTMENT)) {
        saved->slot = 0; /* its tick was by a clock that has since been corrected: start afresh */
        saved->due = hr_add(now, trigger->period);
    }
    return HR_SERIES_GOES_ON;
}
