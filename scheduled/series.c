#include "scheduled/series.h"

void hr_series_copy(hr_series *copy, hr_calendar *room, const hr_series *series)
{
    *copy = *series;
    copy->trigger = hr_trigger_copy(&series->trigger, room);
    copy->retries_offset = 0;
}

static hr_retries *retries_to_change(hr_series *series)
{
    return (hr_retries *)hr_series_retries(series);
}

/* When the next run is due, leaving out any extra run. */
static int64_t scheduled_time(const hr_series *series)
{
    if (series->paused)
        return HR_NEVER;
    return series->state == HR_BETWEEN_ATTEMPTS ? series->retry_at
                                                : hr_trigger_due(&series->trigger);
}

int64_t hr_series_due(const hr_series *series)
{
    return hr_min(scheduled_time(series), series->asked_at);
}

int64_t hr_series_next_run(const hr_series *series)
{
    if (series->paused || series->state != HR_BETWEEN_TICKS)
        return hr_series_due(series);
    return hr_min(hr_trigger_next_run(&series->trigger), series->asked_at);
}

int64_t hr_series_leeway(const hr_series *series)
{
    if (series->state != HR_BETWEEN_ATTEMPTS)
        return hr_trigger_leeway(&series->trigger);
    const int64_t give_up = hr_series_give_up(series);
    return give_up == HR_NEVER ? HR_NEVER : hr_max(hr_subtract(give_up, series->retry_at), 0);
}

int64_t hr_series_limit_for(const hr_series *series, int64_t started)
{
    return hr_min(hr_add(started, hr_series_retries(series)->backoff.total),
                  series->yields ? hr_trigger_due(&series->trigger) : HR_NEVER);
}

/* Whether no further attempt is to start, however the one in progress turns out. */
static bool is_ending(const hr_series *series)
{
    if (series->state >= HR_IN_LAST_ATTEMPT)
        return true;
    const hr_retries *const retries = hr_series_retries(series);
    const bool may_retry =
        series->state == HR_BETWEEN_ATTEMPTS || (series->state == HR_IN_ATTEMPT && retries &&
                                                 series->attempts < retries->backoff.max_attempts);
    return !may_retry && series->asked_at == HR_NEVER && hr_trigger_is_exhausted(&series->trigger);
}

/* Returns whether the series is ending, and if so makes that final. */
static bool confirm_ending(hr_series *series)
{
    const bool ending = is_ending(series);
    if (ending)
        series->trigger.left = 0;
    return ending;
}

static hr_plan plan_for(const hr_series *series, int64_t now)
{
    const bool between_ticks = series->state == HR_BETWEEN_TICKS;
    if (series->state == HR_IN_ATTEMPT || series->state == HR_IN_LAST_ATTEMPT)
        return (hr_plan){.action = HR_RUN, .deadline = now};
    if (is_ending(series))
        return (hr_plan){.action = HR_FINISH, .deadline = now};
    /* A paused series need not look ahead, because a resume will. But a move applies to the slot
     * that is next now, so that slot must be found at once. */
    const hr_calendar *const calendar = hr_calendar_of(&series->trigger);
    if (between_ticks && (series->paused ? calendar && hr_calendar_moves_unknown_slot(calendar)
                                         : hr_trigger_is_unresolved(&series->trigger)))
        return (hr_plan){.action = HR_RESOLVE, .deadline = now};
    return (hr_plan){.action = HR_WAIT, .deadline = hr_series_due(series)};
}

/* Returns true if the tick has failed. */
static bool end_tick(hr_series *series, horae_status status, int64_t now)
{
    const bool failed = status == HORAE_FAILED;
    const bool fatal = failed && series->ends_on_failure;
    const bool last = series->state == HR_IN_LAST_ATTEMPT;
    series->streak = failed ? series->streak + 1 : 0;
    series->status = status;
    if (last && !fatal)
        series->status = HORAE_OK;
    series->state = last || fatal ? HR_OVER : HR_BETWEEN_TICKS;
    hr_trigger_ran(&series->trigger, now);
    return failed;
}

/* The wait before the next attempt, or HR_GIVE_UP. With no retry policy, only a snooze has one. */
static int64_t wait_after_failure(hr_series *series, hr_advice advice, int64_t now)
{
    hr_retries *const retries = retries_to_change(series);
    if (!retries)
        return advice.snoozes ? advice.wait : HR_GIVE_UP;
    const int64_t wait = retries->backoff.wait_after(&retries->backoff, series->attempts, advice,
                                                     retries->give_up - now);
    return retries->give_up != HR_NEVER && hr_add(now, wait) >= retries->give_up ? HR_GIVE_UP
                                                                                 : wait;
}

static bool end_attempt(hr_series *series, const hr_event *event)
{
    const int64_t now = event->at.now;
    const int64_t wait = event->status == HORAE_FAILED && series->state == HR_IN_ATTEMPT
                             ? wait_after_failure(series, event->advice, now)
                             : HR_GIVE_UP;
    if (wait == HR_GIVE_UP)
        return end_tick(series, event->status, now);
    series->attempts -= event->advice.snoozes;
    series->state = HR_BETWEEN_ATTEMPTS;
    series->retry_at = hr_add(now, wait);
    return false;
}

static void begin_tick(hr_series *series, bool on_schedule, hr_reading at)
{
    hr_trigger *const trigger = &series->trigger;
    if (on_schedule) {
        hr_trigger_serve(trigger, at.now);
    } else {
        hr_trigger_serve_none(trigger, at);
        series->asked_at = HR_NEVER;
    }
    hr_retries *const retries = retries_to_change(series);
    if (retries)
        retries->give_up = hr_series_limit_for(series, at.now);
    series->attempts = 1;
    series->state = HR_IN_ATTEMPT;
}

/* An attempt that was held up past the total timeout is not made. Then the tick has failed, and
 * this returns true. */
static bool begin_retry(hr_series *series, int64_t now)
{
    series->asked_at = HR_NEVER;
    if (now >= hr_series_give_up(series))
        return end_tick(series, HORAE_FAILED, now);
    series->attempts += series->attempts < HORAE_RETRY_FOREVER - 1; /* never reaches the limit */
    series->state = HR_IN_ATTEMPT;
    return false;
}

/* A tick and an extra run go in the order in which they fell due. */
static hr_plan come_due(hr_series *series, const hr_event *event)
{
    const int64_t now = event->at.now;
    const int64_t scheduled = scheduled_time(series);
    const bool on_schedule =
        scheduled <= (event->kind == HR_DUE_RESOLVED ? now : hr_min(now, series->asked_at));
    const bool asked = series->asked_at != HR_NEVER;
    bool failed_tick = false;
    if (series->state == HR_BETWEEN_ATTEMPTS && (on_schedule || asked)) {
        failed_tick = begin_retry(series, now);
    } else if (series->state == HR_BETWEEN_TICKS && on_schedule) {
        if (event->kind == HR_DUE && hr_trigger_resolves_slowly(&series->trigger, now))
            return (hr_plan){.action = HR_RESOLVE, .deadline = now};
        if (event->kind == HR_DUE_RESOLVED || hr_trigger_resolve(&series->trigger, now, HR_NEVER))
            begin_tick(series, true, event->at);
    } else if (series->state == HR_BETWEEN_TICKS && asked) {
        begin_tick(series, false, event->at);
    }
    hr_plan plan = plan_for(series, now);
    plan.failed_tick = failed_tick;
    return plan;
}

/* Ticks are merged only for a run that is about to start. Otherwise the late rule applies only to
 * the ticks that a run has overrun. Returns true if it finds a tick to run. */
static bool resolve(hr_series *series, bool to_run, int64_t now)
{
    if (to_run || series->trigger.overran)
        return hr_trigger_resolve(&series->trigger, now, series->asked_at);
    hr_trigger_look_ahead(&series->trigger);
    return false;
}

/* Handles the events that can be refused, and the calls on a series. Returns false if it refuses.
 */
static bool control(hr_series *series, const hr_event *event)
{
    const int64_t now = event->at.now;
    switch (event->kind) {
    case HR_PAUSE:
        series->paused = true;
        series->asked_at = HR_NEVER;
        break;
    case HR_RESUME:
        if (series->paused)
            hr_trigger_resume(&series->trigger, now);
        series->paused = false;
        break;
    case HR_RUN_NOW:
        series->asked_at = hr_min(series->asked_at, now);
        break;
    case HR_SET_PERIOD:
        hr_trigger_set_period(&series->trigger, event->time, now, !series->paused);
        break;
    case HR_MOVE:
        series->asked_at = HR_NEVER;
        if (series->state == HR_BETWEEN_ATTEMPTS)
            series->retry_at = event->time;
        else
            hr_trigger_move(&series->trigger, event->time);
        break;
    case HR_END:
        series->status = HORAE_OK;
        series->state = series->state == HR_IN_ATTEMPT ? HR_IN_LAST_ATTEMPT : HR_OVER;
        break;
    case HR_ZONE:
        hr_trigger_follow_zone(&series->trigger, now);
        break;
    case HR_SET_CRON:
        return hr_trigger_set_cron(&series->trigger, event->cron, now);
    case HR_ADOPT:
        return hr_trigger_adopt(&series->trigger, &event->copy->trigger);
    case HR_CONFIRM:
        return !confirm_ending(series);
    default:
        break;
    }
    return true;
}

hr_plan hr_series_step(hr_series *series, const hr_event *event)
{
    const hr_event_kind kind = event->kind;
    const bool dropped_slot = hr_trigger_follows_wall(&series->trigger) &&
                              kind < HR_RESOLVE_TO_RUN &&
                              hr_trigger_follow_clock(&series->trigger, event->at);
    hr_plan plan;
    if (kind == HR_DUE || kind == HR_DUE_RESOLVED) {
        plan = come_due(series, event);
    } else if (kind == HR_RAN) {
        const bool failed_tick = end_attempt(series, event);
        plan = plan_for(series, event->at.now);
        plan.failed_tick = failed_tick;
        plan.snoozed = event->advice.snoozes && series->state == HR_BETWEEN_ATTEMPTS;
    } else if (kind == HR_RESOLVE_TO_RUN || kind == HR_RESOLVE_AHEAD) {
        const bool found_tick = resolve(series, kind == HR_RESOLVE_TO_RUN, event->at.now);
        plan = plan_for(series, event->at.now);
        plan.found_tick = found_tick;
    } else {
        const bool refused = !control(series, event);
        plan = plan_for(series, event->at.now);
        plan.refused = refused;
    }
    /* Once a run is the last, it stays the last, even if nobody sends HR_CONFIRM. */
    if (series->state == HR_IN_ATTEMPT)
        confirm_ending(series);
    plan.dropped_slot = dropped_slot && !series->paused;
    return plan;
}
