#include "scheduled/job.h"

#include "executor/drop.h"
#include "scheduled/deadlines.h"
#include "scheduled/snooze.h"

static const int64_t SHORTEST_STINT = 10 * HR_MS;

void hr_job_tidy_up(hr_job *job, horae_scheduler *scheduler)
{
    if (job->has_extras)
        hr_job_extras_of(job)->ops->destroy(hr_job_extras_of(job));
    if (job->on_wall)
        atomic_fetch_sub(&scheduler->wall_jobs, 1);
    if (job->zoned)
        atomic_fetch_sub(&scheduler->zoned_jobs, 1); /* see zones.c */
    hr_series_destroy(&job->series_to_step);
}

static void tidy_up(hr_full_task *full)
{
    hr_job *const job = HR_CONTAINER(full, hr_job, full);
    hr_job_tidy_up(job, hr_scheduler_of(hr_job_shard(job)->pool));
    if (job->has_extras)
        hr_job_extras_of(job)->ops->job_ended(job);
}

/* Only a job with extras has runs with deadlines. */
static horae_status watch_deadline(horae_run *run, bool deferred)
{
    hr_job *const job = hr_job_of(hr_run_task(run));
    return hr_job_extras_of(job)->ops->watch_deadline(job, run, deferred);
}

static bool is_bound(const hr_full_task *full)
{
    return hr_job_attempt(HR_CONTAINER(full, hr_job, full)) != NULL;
}

/* Only the runner that has claimed a job writes these fields, so its run needs no lock. */
hr_attempt_plan hr_job_attempt_plan(const hr_job *job)
{
    const hr_series *const series = &job->series;
    return hr_job_attempt(job) ? hr_job_attempt(job)->plan
                               : (hr_attempt_plan){.number = series->attempts,
                                                   .slot = hr_trigger_slot(&series->trigger),
                                                   .missed = series->trigger.merged};
}

static hr_tick_facts tick_facts(const hr_full_task *full)
{
    const hr_attempt_plan plan = hr_job_attempt_plan(HR_CONTAINER(full, hr_job, full));
    return (hr_tick_facts){.attempt = plan.number, .missed = plan.missed};
}

const hr_kind hr_job_kind = {.tidy_up = tidy_up,
                             .watch_deadline = watch_deadline,
                             .is_bound = is_bound,
                             .tick_facts = tick_facts};

bool hr_scheduler_keeps(const hr_pool *pool, const hr_task *task, bool due)
{
    const horae_scheduler *const scheduler = hr_scheduler_of(pool);
    const hr_closing closing = hr_pool_closing(pool);
    if (closing == HR_NOT_CLOSING || closing == HR_CLOSE_NOW)
        return closing == HR_NOT_CLOSING;
    const hr_job *const job = hr_job_of(task);
    if (job && hr_trigger_is_series(&job->series.trigger))
        return closing == HR_CLOSE_SHUTDOWN && scheduler->shutdown_keeps_series;
    const bool has_run = job ? job->runs > 0 : task->between_runs;
    return due ||
           (closing == HR_CLOSE_SHUTDOWN && !scheduler->shutdown_cancels_delayed && !has_run);
}

/* ---- waiting ---- */

static int64_t now_of(const hr_job *job)
{
    return hr_clock_now(job->full.task_set->clock);
}

static hr_reading complete_reading(const hr_job *job, int64_t now)
{
    return hr_trigger_follows_wall(&job->series.trigger)
               ? hr_clock_read_at(job->full.task_set->clock, now)
               : (hr_reading){.now = now};
}

/* Steps the series, and adds the ticks that it misses to its shard's statistics. */
static inline hr_plan apply(hr_job *job, const hr_event *event)
{
    const uint64_t before = job->series.trigger.missed;
    const hr_plan plan = hr_series_step(&job->series_to_step, event);
    if (job->series.trigger.missed != before)
        hr_timer_shard_of(hr_job_shard(job))->missed_ticks += job->series.trigger.missed - before;
    return plan;
}

bool hr_job_confirm_ending(hr_job *job)
{
    return apply(job, &(hr_event){.kind = HR_CONFIRM}).refused;
}

/* Does the work of hr_job_step, for a caller that has just read `now`. */
static inline hr_plan step_at(hr_job *job, hr_event *event, int64_t now)
{
    event->at = complete_reading(job, now);
    const hr_plan plan = apply(job, event);
    if (plan.dropped_slot)
        atomic_fetch_add_explicit(&hr_scheduler_of(hr_job_shard(job)->pool)->dropped_slots, 1,
                                  memory_order_relaxed);
    return plan;
}

hr_plan hr_job_step(hr_job *job, hr_event *event)
{
    return step_at(job, event, now_of(job));
}

void hr_job_arm(hr_job *job, int64_t now)
{
    hr_entry *const entry = &job->full.task.entry;
    job->due = entry->key;
    job->queued_at = HR_AT_ONCE;
    if (!hr_trigger_follows_wall(&job->series.trigger))
        return;
    /* The clock or the zone may have changed since the first tick was worked out. The job was not
     * filed then, so it was not told. If the submit was held up, `now` no longer matches the wall
     * clock, and so both are read afresh. */
    const hr_event event = {.kind = HR_ZONE, .at = complete_reading(job, now)};
    job->due = apply(job, &event).deadline;
    job->queued_at = event.at.now;
    entry->key = hr_max(job->due, job->queued_at);
}

/* ---- a run ---- */

static bool is_stopped(const hr_job *job, const horae_run *run, bool due)
{
    return hr_stop_reasons(&run->stop) & (HR_STOP_CANCELLED | HR_STOP_HALTED) ||
           !hr_scheduler_keeps(hr_job_shard(job)->pool, &job->full.task, due);
}

/* Tells the series that a runner has come, and readies the run if an attempt starts. If its group
 * has not admitted the job, this updates its schedule but starts no attempt. Returns what the run
 * queue's `put` would. */
static int64_t come_due(hr_job *job, horae_run *run, hr_event_kind kind, int64_t now)
{
    hr_member *const member = job->full.member;
    const bool may_run = !member || (hr_is_at_gate(member) && member->start_at <= run->started &&
                                     !hr_gate_is_paused(member->group, run->started));
    hr_event event = {.kind = may_run ? kind : HR_LOOK};
    hr_job_take_on(job, step_at(job, &event, now));
    if (job->action != HR_RUN)
        return HR_NEVER;
    run->started = event.at.now;
    run->due = hr_min(hr_max(job->due, hr_trigger_fell_due(&job->series.trigger)), run->started);
    const hr_job_extras *const extras = hr_job_extras_of(job);
    if (extras) {
        if (extras->attempt)
            run->due = hr_subtract(run->due, extras->attempt->waited);
        run->stop.deadline =
            hr_min(hr_add(run->started, extras->run_timeout), hr_series_give_up(&job->series));
    }
    return member ? hr_gate_start(member, run->started) : HR_NEVER;
}

void hr_job_begin(hr_job *job, horae_run *run)
{
    run->outcome = job->full.last;
    /* The runner read the clock before it took the lock. A call on the series may have come in
     * between, and made it due at a later time. */
    const bool is_due = hr_series_due(&job->series) <= run->started;
    come_due(job, run, HR_DUE, is_due ? run->started : now_of(job));
}

/* Resolves the series as of `now`. If that is slow, it is done on a copy with the lock released.
 * Returns true if it found a tick to run, and nobody changed the trigger in the meantime. */
static bool resolve(hr_job *job, int64_t now, bool to_run)
{
    const hr_event event = {.kind = to_run ? HR_RESOLVE_TO_RUN : HR_RESOLVE_AHEAD,
                            .at = {.now = now}};
    if (!hr_trigger_resolves_slowly(&job->series.trigger, now))
        return apply(job, &event).found_tick;
    hr_mutex *const lock = &job->full.task_set->lock;
    hr_series copy;
    hr_calendar room;
    hr_series_copy(&copy, &room, &job->series);
    hr_unlock(lock);
    const bool found_tick = hr_series_step(&copy, &event).found_tick;
    hr_lock(lock);
    hr_event adopt = {.kind = HR_ADOPT, .copy = &copy};
    const bool adopted = !hr_job_step(job, &adopt).refused;
    job->busy_for += adopt.at.now - now;
    hr_series_destroy(&copy);
    return found_tick && adopted;
}

bool hr_job_prepare(hr_job *job, horae_run *run)
{
    if (job->action == HR_RESOLVE && !job->failed_tick && !run->skipped) {
        hr_lock(&job->full.task_set->lock);
        const bool ready =
            resolve(job, run->started, !job->series.paused) && !is_stopped(job, run, true);
        hr_shard_unlock_and_notify(
            hr_job_shard(job), ready ? come_due(job, run, HR_DUE_RESOLVED, now_of(job)) : HR_NEVER);
    }
    return job->action == HR_RUN;
}

/* Makes the event for a run that has ended. If the series is kept outside the scheduler, its owner
 * makes the next attempt, so the run's advice is left out here and a snooze counts as a success. */
static hr_event how_it_ran(const hr_job *job, const horae_run *run)
{
    if (!hr_job_attempt(job))
        return (hr_event){.kind = HR_RAN, .status = run->outcome.status, .advice = run->advice};
    return (hr_event){.kind = HR_RAN,
                      .status = hr_run_has_snoozed(run) ? HORAE_OK : run->outcome.status};
}

static void record(hr_job *job, const horae_run *run, horae_status status, int64_t now)
{
    job->last_start = run->started;
    job->last_duration = now - run->started;
    job->busy_for += job->last_duration;
    job->runs++;
    job->full.last = run->outcome;
    hr_shard_count_run(hr_job_shard(job), status);
    if (status == HORAE_FAILED) {
        job->failures++;
        job->last_error = run->outcome.error;
    }
}

/* Calls the failure hook if a tick has failed, or `on_retry` if an attempt `failed` and another is
 * to come. The lock is released during the call. Returns false if there was nothing to tell. */
static bool tell_user(hr_job *job, horae_run *run, bool failed, int64_t now)
{
    hr_task_set *const task_set = job->full.task_set;
    const hr_series *const series = &job->series;
    const hr_task *const task = &job->full.task;
    if (job->failed_tick && hr_trigger_is_series(&series->trigger)) {
        run->outcome.unreported = false;
        hr_unlock(&task_set->lock);
        task_set->ops->report(task_set, task, run, &run->outcome, series->streak);
    } else if (failed && series->state == HR_BETWEEN_ATTEMPTS && hr_job_extras_of(job)->on_retry &&
               !is_stopped(job, run, false)) {
        const horae_duration wait = horae_ns(series->retry_at - now);
        hr_unlock(&task_set->lock);
        hr_job_extras_of(job)->on_retry(task->work.arg, series->attempts, run->outcome.error, wait);
    } else {
        return false;
    }
    hr_lock(&task_set->lock);
    return true;
}

/* A job that is behind is queued by its deadline, so a cheap one catches up. But each time its runs
 * have taken half a period in all, it goes to the back of the queue. Otherwise it could starve the
 * other tasks. */
static int64_t next_key(hr_job *job, int64_t deadline, int64_t now)
{
    const int64_t period = hr_trigger_period(&job->series.trigger);
    const bool yields = job->busy_for >= hr_max(period / 2, SHORTEST_STINT);
    if (yields)
        job->queued_at = now;
    if (yields || deadline >= now)
        job->busy_for = 0;
    return hr_max(deadline, job->queued_at);
}

/* Files the job for its next run. Like `end` and `end_unfinished` below, this releases the lock. */
static void rearm(hr_job *job, horae_run *run, hr_plan plan, bool ran, int64_t now)
{
    hr_shard *const shard = hr_job_shard(job);
    hr_task *const task = &job->full.task;
    job->full.last = run->outcome;
    hr_shard_put_back(shard, run);
    task->entry.key = next_key(job, job->due = plan.deadline, now);
    const bool between_ticks = job->series.state == HR_BETWEEN_TICKS;
    const bool on_schedule = between_ticks && hr_trigger_due(&job->series.trigger) == plan.deadline;
    /* A runner that found no tick to run still owes the run that was asked for. */
    const bool passed_over = run->frame.serves && !ran && plan.action == HR_WAIT;
    int64_t notice = (on_schedule || passed_over ? hr_deadline_renew
                                                 : hr_deadline_add)(shard, &task->entry, now);
    if (job->full.member) {
        job->full.member->keeps_turn = !between_ticks;
        notice = hr_min(notice, hr_gate_leave(job->full.member));
    }
    /* A runner needs no notice, because it looks at the queue next. */
    hr_shard_unlock_and_pass_turn(shard, task, run->frame.serves ? HR_NEVER : notice);
}

/* For a series that is kept outside the scheduler, its owner decides whether a failed attempt means
 * that the job has failed. So such an attempt ends with a status that the statistics ignore, and so
 * does one that made no run. */
static horae_status counted_status(const hr_job *job, horae_status status)
{
    const bool succeeded = job->runs > 0 && job->full.last.status == HORAE_OK;
    if (!hr_job_attempt(job) || succeeded || status == HORAE_CANCELLED)
        return status;
    hr_timer_shard_of(hr_job_shard(job))->uncounted_attempts++;
    return HORAE_INTERRUPTED;
}

static void end(hr_job *job, horae_run *run, horae_status status)
{
    run->outcome.status = counted_status(job, status);
    hr_shard_give_up_room(hr_job_shard(job), &job->full.task);
    hr_task_end(job->full.task_set, &job->full.task, &run->outcome, run);
}

static void end_unfinished(hr_job *job, horae_run *run)
{
    hr_shard_give_up_room(hr_job_shard(job), &job->full.task);
    hr_shard_end_unfinished(run);
}

/* Ends a job whose run cannot be followed by another, with that run's outcome. Nobody can ask how
 * long the run took, so this reads no clock. Releases the lock. */
static void end_after_only_run(hr_job *job, horae_run *run)
{
    record(job, run, run->outcome.status, run->started);
    end(job, run, run->outcome.status);
}

void hr_job_settle(hr_job *job, horae_run *run)
{
    const hr_series *const series = &job->series;
    const bool ran = job->action == HR_RUN;
    if (job->has_extras)
        hr_job_extras_of(job)->ops->run_ended(job, run);
    hr_lock(&job->full.task_set->lock);
    run->stop.deadline = HR_NEVER;
    if (ran && !job->repeats && !hr_run_has_snoozed(run)) {
        end_after_only_run(job, run);
        return;
    }
    hr_event event = ran ? how_it_ran(job, run) : (hr_event){.kind = HR_LOOK};
    hr_plan plan = hr_job_step(job, &event);
    const int64_t ended = event.at.now;
    const horae_status status = plan.snoozed ? HORAE_OK : event.status;
    if (ran) {
        hr_job_take_on(job, plan);
        record(job, run, status, ended);
    }

    /* tell_user and resolve may each release the lock, so the plan is made again after each. */
    event.kind = HR_LOOK;
    if (tell_user(job, run, ran && status == HORAE_FAILED, ended))
        plan = hr_job_step(job, &event);
    if (plan.action == HR_RESOLVE && !is_stopped(job, run, false)) {
        resolve(job, ran ? ended : run->started, false);
        plan = hr_job_step(job, &event);
    }

    const bool interrupted =
        hr_stop_reasons(&run->stop) & (HR_STOP_CANCELLED | HR_STOP_HALTED) &&
        (run->skipped || (hr_trigger_is_series(&series->trigger) && series->status == HORAE_OK));
    if (plan.action == HR_FINISH)
        end(job, run, interrupted ? HORAE_CANCELLED : series->status);
    else if (is_stopped(job, run, false))
        end_unfinished(job, run);
    else
        rearm(job, run, plan, ran, event.at.now);
}
