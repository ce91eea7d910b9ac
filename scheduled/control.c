/* Changing a task that has been scheduled. */
#include "executor/drop.h"
#include "scheduled/change.h"
#include "scheduled/rush.h"
#include "scheduled/slack.h"
#include "scheduled/zones.h"

static int64_t deadline_of(const hr_task *task, int64_t now)
{
    hr_job *const job = hr_job_of(task);
    const hr_phase phase = hr_task_phase(task);
    if (phase == HR_QUEUED &&
        hr_is_unstamped(hr_timer_shard_of(hr_scheduled_shard(task)), &task->entry))
        return hr_add(now, task->entry.key);
    if (!job || (phase != HR_QUEUED && phase != HR_RUNNING))
        return phase == HR_QUEUED && !hr_is_at_gate(hr_member_of(task)) ? task->entry.key : now;
    const hr_action action = hr_job_step(job, &(hr_event){.kind = HR_LOOK}).action;
    return action == HR_WAIT ? hr_series_next_run(&job->series) : now;
}

horae_duration horae_future_delay(const horae_future *future)
{
    hr_task_set *const task_set = hr_scheduled_shard(future) ? hr_task_lock(future) : NULL;
    if (!task_set)
        return horae_ns(0);
    const int64_t now = hr_clock_now(task_set->clock);
    const int64_t deadline = deadline_of(future, now);
    hr_unlock(&task_set->lock);
    return horae_ns(deadline == HR_NEVER ? HR_NEVER : hr_max(hr_subtract(deadline, now), 0));
}

static horae_status why_not_movable(const hr_pool *pool, const hr_task *task, bool due)
{
    const hr_phase phase = hr_task_phase(task);
    const hr_job *const job = phase == HR_RUNNING ? hr_job_of(task) : NULL;
    /* A runner also claims a job just to work out its next tick. Such a job can still be moved. */
    if (phase != HR_QUEUED && !(job && job->series.state < HR_IN_ATTEMPT && job->repeats &&
                                !hr_trigger_is_exhausted(&job->series.trigger)))
        return phase == HR_HELD ? HORAE_INVALID : HORAE_TOO_LATE;
    if (hr_pool_closing(pool) != HR_NOT_CLOSING && !hr_scheduler_keeps(pool, task, due))
        return HORAE_SHUT_DOWN;
    return HORAE_OK;
}

horae_status horae_future_reschedule(horae_future *future, horae_duration delay)
{
    /* Reading the clock waits for every load before it, so the task is fetched meanwhile. */
    hr_task_prefetch(future, 0);
    const int64_t system_time = hr_now();
    hr_shard *const shard = hr_scheduled_shard(future);
    if (!shard)
        return HORAE_INVALID;
    const int64_t now = shard->task_set.clock ? hr_clock_now(shard->task_set.clock) : system_time;
    const int64_t deadline = hr_after(now, delay);
    if (!hr_task_lock(future))
        return HORAE_SHUT_DOWN;
    const horae_status status = why_not_movable(shard->pool, future, deadline == now);
    hr_job *const job = hr_job_of(future);
    if (status == HORAE_OK && job)
        hr_job_change(job, (hr_event){.kind = HR_MOVE, .time = deadline});
    else if (status != HORAE_OK || (!hr_member_of(future) &&
                                    hr_slack_postpone(shard->pool, &future->entry, deadline, now)))
        hr_unlock(&shard->task_set.lock);
    else
        hr_shard_unlock_and_pass_turn(shard, future,
                                      hr_deadline_move(shard, future, deadline, now));
    return status;
}

static bool goes_on(hr_job *job, const hr_pool *pool)
{
    const hr_task *const task = &job->full.task;
    const hr_phase phase = hr_task_phase(task);
    if (phase != HR_RUNNING)
        return phase == HR_QUEUED;
    const unsigned reasons =
        atomic_load_explicit(&task->entry.run->stop.reasons, memory_order_relaxed);
    return !hr_job_confirm_ending(job) && !(reasons & HR_STOP_CANCELLED) &&
           hr_scheduler_keeps(pool, task, false);
}

static horae_status control(horae_future *series, hr_event event)
{
    hr_job *const job = series ? hr_job_of(series) : NULL;
    if (!job || !hr_trigger_is_series(&job->series.trigger))
        return HORAE_INVALID;
    hr_task_set *const task_set = hr_task_lock(series);
    if (!task_set)
        return HORAE_SHUT_DOWN;
    hr_shard *const shard = hr_shard_of(task_set);
    if (!goes_on(job, shard->pool)) {
        hr_unlock(&task_set->lock);
        return HORAE_TOO_LATE;
    }
    if (event.kind != HR_END || !hr_task_withdraw(task_set, series))
        return hr_job_change(job, event).refused ? HORAE_INVALID : HORAE_OK;
    hr_task_drop(task_set, series, HORAE_OK);
    return HORAE_OK;
}

horae_status horae_series_pause(horae_future *series)
{
    return control(series, (hr_event){.kind = HR_PAUSE});
}

horae_status horae_series_resume(horae_future *series)
{
    return control(series, (hr_event){.kind = HR_RESUME});
}

horae_status horae_series_run_now(horae_future *series)
{
    return control(series, (hr_event){.kind = HR_RUN_NOW});
}

horae_status horae_series_set_period(horae_future *series, horae_duration period)
{
    const hr_job *const job = series ? hr_job_of(series) : NULL;
    if (!job || !hr_trigger_has_period(&job->series.trigger) || period.ns <= 0)
        return HORAE_INVALID;
    return control(series, (hr_event){.kind = HR_SET_PERIOD, .time = period.ns});
}

horae_status horae_series_set_cron(horae_future *series, const horae_cron *cron)
{
    hr_job *const job = series ? hr_job_of(series) : NULL;
    if (!job || job->series.trigger.kind != HORAE_TRIGGER_CRON || !cron)
        return HORAE_INVALID;
    hr_task_set *const task_set = hr_task_lock(series);
    if (!task_set)
        return HORAE_SHUT_DOWN;
    hr_pool *const pool = hr_pool_retain(hr_shard_of(task_set)->pool);
    const int64_t check =
        goes_on(job, pool) ? hr_watch_zone(hr_scheduler_of(pool), job, cron) : HR_NEVER;
    hr_unlock(&task_set->lock);
    const horae_status status = control(series, (hr_event){.kind = HR_SET_CRON, .cron = cron});
    if (check != HR_NEVER)
        hr_pool_notify(pool, check);
    hr_pool_release(pool);
    return status;
}

horae_status horae_series_end(horae_future *series)
{
    return control(series, (hr_event){.kind = HR_END});
}
