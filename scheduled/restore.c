/* The constructors of a series that is kept outside the scheduler: from its saved progress, or as a
 * copy of another. After these, only hr_series_step changes it. */
#include <string.h>

#include "scheduled/external.h"

static hr_trigger trigger_from(hr_calendar *room, const hr_series_rules *rules, int64_t tick,
                               int64_t shift)
{
    if (!rules->cron) {
        const horae_trigger kind = rules->period ? HORAE_TRIGGER_FIXED_RATE : HORAE_TRIGGER_ONCE;
        return hr_monotonic_trigger(kind, rules->late, hr_add(tick, shift), rules->period, 0);
    }
    const hr_trigger trigger = hr_cron_trigger(room, &(horae_job_options){.cron = rules->cron},
                                               rules->late, NULL, shift, (hr_reading){.now = tick});
    hr_go_on_after(&trigger, &room->ahead, hr_subtract(tick, 1));
    return trigger;
}

static hr_trigger restore_trigger(hr_calendar *room, const hr_series_rules *rules,
                                  const hr_saved_series *saved, int64_t now)
{
    const int64_t tick = saved->slot != 0 ? saved->slot : saved->due != 0 ? saved->due : now;
    /* A cron's slots are saved without their jitter. Any other saved tick includes it. */
    const int64_t shift = rules->cron || saved->slot == 0 ? rules->shift : 0;
    hr_trigger trigger = trigger_from(room, rules, tick, shift);
    if (!saved->has_tick)
        return trigger;
    /* The saved slot may be one that an earlier schedule owed, and not one of this cron's. Then
     * this cron's slots before that run began were never due, and are passed over. */
    const bool foreign = rules->cron && room->ahead.next != tick;
    const int64_t began = hr_subtract(hr_min(saved->started, now), shift);
    *(rules->cron ? &room->ahead.next : &trigger.next) = tick;
    hr_trigger_serve(&trigger, now);
    if (foreign && room->ahead.next <= began)
        hr_go_on_after(&trigger, &room->ahead, began);
    trigger.merged = saved->missed;
    return trigger;
}

void hr_series_restore(hr_external_series *self, const hr_series_rules *rules,
                       const hr_saved_series *saved, int64_t now)
{
    hr_series *const series = &self->series_to_step;
    const hr_trigger trigger = restore_trigger(&self->calendar, rules, saved, now);
    self->retries = (hr_retries){.backoff = rules->backoff};
    hr_series_init(series, &trigger, &self->retries, false);
    const bool extra_run =
        saved->due < saved->slot && !saved->has_tick && hr_trigger_is_series(&trigger);
    const bool owed = extra_run && saved->missed > 0;
    const bool skipped =
        owed && rules->late == HORAE_LATE_SKIP && hr_add(saved->due, HR_SKIP_AFTER) <= now;
    series->asked_at = extra_run && !skipped ? now : HR_NEVER;
    series->yields = rules->yields;
    series->streak = saved->streak;
    self->owed_slot = owed && rules->cron ? saved->due : 0;
    self->started = saved->has_tick ? hr_min(saved->started, now) : now;
    if (!saved->has_tick)
        return;
    series->state = HR_BETWEEN_ATTEMPTS;
    series->attempts = saved->attempts;
    series->retry_at = now;
    hr_backoff_resume(&self->retries.backoff, series->attempts);
    self->retries.give_up = hr_series_limit_for(series, self->started);
}

void hr_series_duplicate(hr_external_series *copy, const hr_external_series *self)
{
    memcpy(copy, self, sizeof *copy);
    copy->series_to_step.trigger = hr_trigger_copy(&self->series.trigger, &copy->calendar);
}
