#include "scheduled/series.h"

void hr_series_init(hr_series *series, hr_retries *retries, bool ends_on_failure)
{
    *series = (hr_series){.trigger = series->trigger,
                          .retries = retries,
                          .asked_at = HR_NEVER,
                          .ends_on_failure = ends_on_failure};
}

/* When the next run is due, if none is asked for out of turn. */
static int64_t turn_time(const hr_series *series)
{
    if (series->paused)
        return HR_NEVER;
    return series->state == HR_BETWEEN_ATTEMPTS ? series->retry_at
                                                : hr_trigger_due(&series->trigger);
}

int64_t hr_series_due(const hr_series *series)
{
    return hr_min(turn_time(series), series->asked_at);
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

/* Whether no further attempt is to start, however the one in progress turns out. */
static bool is_ending(const hr_series *series)
{
    if (series->state >= HR_IN_LAST_ATTEMPT)
        return true;
    const bool may_retry = series->state == HR_BETWEEN_ATTEMPTS ||
                           (series->state == HR_IN_ATTEMPT && series->retries &&
                            series->attempts < series->retries->backoff.max_attempts);
    return !may_retry && series->asked_at == HR_NEVER && hr_trigger_is_exhausted(&series->trigger);
}

bool hr_series_confirm_ending(hr_series *series)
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
    /* A resume looks ahead anyway, but a move is of the slot that is next now. */
    const hr_calendar *const calendar = hr_calendar_of(&series->trigger);
    if (between_ticks && (series->paused ? calendar && hr_calendar_moves_unknown_slot(calendar)
                                         : hr_trigger_is_unresolved(&series->trigger)))
        return (hr_plan){.action = HR_RESOLVE, .deadline = now};
    return (hr_plan){.action = HR_WAIT, .deadline = hr_series_due(series)};
}

/* True if it failed. */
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
    hr_retries *const retries = series->retries;
    if (!retries)
        return advice.snoozes ? advice.wait : HR_GIVE_UP;
    const int64_t wait =
        hr_backoff_next(&retries->backoff, series->attempts, advice, retries->give_up - now);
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

static void begin_tick(hr_series *series, bool in_turn, hr_reading at)
{
    hr_trigger *const trigger = &series->trigger;
    if (in_turn) {
        hr_trigger_serve(trigger, at.now);
    } else {
        hr_trigger_serve_none(trigger, at);
        series->asked_at = HR_NEVER;
    }
    if (series->retries)
        series->retries->give_up = hr_add(at.now, series->retries->backoff.total);
    series->attempts = 1;
    series->state = HR_IN_ATTEMPT;
}

/* True if the tick has failed: an attempt that was held up past the total timeout is not made. */
static bool begin_retry(hr_series *series, int64_t now)
{
    series->asked_at = HR_NEVER;
    if (now >= hr_series_give_up(series))
        return end_tick(series, HORAE_FAILED, now);
    series->attempts += series->attempts < HORAE_RETRY_FOREVER - 1; /* it never gets there */
    series->state = HR_IN_ATTEMPT;
    return false;
}

/* A tick and a run out of turn go in the order in which they fell due. */
static hr_plan come_due(hr_series *series, const hr_event *event)
{
    const int64_t now = event->at.now;
    const int64_t turn = turn_time(series);
    const bool in_turn = turn <= (event->kind == HR_RESOLVED ? now : hr_min(now, series->asked_at));
    const bool asked = series->asked_at != HR_NEVER;
    bool failed_tick = false;
    if (series->state == HR_BETWEEN_ATTEMPTS && (in_turn || asked)) {
        failed_tick = begin_retry(series, now);
    } else if (series->state == HR_BETWEEN_TICKS && in_turn) {
        if (event->kind == HR_DUE && hr_trigger_resolves_slowly(&series->trigger, now))
            return (hr_plan){.action = HR_RESOLVE, .deadline = now};
        if (event->kind == HR_RESOLVED || hr_trigger_resolve(&series->trigger, now))
            begin_tick(series, true, event->at);
    } else if (series->state == HR_BETWEEN_TICKS && asked) {
        begin_tick(series, false, event->at);
    }
    hr_plan plan = plan_for(series, now);
    plan.failed_tick = failed_tick;
    return plan;
}

static void control(hr_series *series, const hr_event *event)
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
        if (hr_calendar_of(&series->trigger))
            hr_calendar_follow_zone(&series->trigger, now);
        break;
    default:
        break;
    }
}

hr_plan hr_series_step(hr_series *series, const hr_event *event)
{
    const bool dropped_slot = hr_trigger_follow_clock(&series->trigger, event->at);
    hr_plan plan;
    if (event->kind == HR_DUE || event->kind == HR_RESOLVED) {
        plan = come_due(series, event);
    } else {
        const bool failed_tick = event->kind == HR_RAN && end_attempt(series, event);
        const bool refused = event->kind == HR_SET_CRON &&
                             !hr_calendar_set_cron(&series->trigger, event->cron, event->at.now);
        control(series, event);
        plan = plan_for(series, event->at.now);
        plan.failed_tick = failed_tick;
        plan.snoozed =
            event->kind == HR_RAN && event->advice.snoozes && series->state == HR_BETWEEN_ATTEMPTS;
        plan.refused = refused;
    }
    /* A last run stays the last, whether or not anybody asks. */
    if (series->state == HR_IN_ATTEMPT)
        hr_series_confirm_ending(series);
    plan.dropped_slot = dropped_slot && !series->paused;
    return plan;
}
