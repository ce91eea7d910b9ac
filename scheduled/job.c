#include "scheduled/job.h"

#include "executor/drop.h"
#include "scheduled/deadlines.h"
#include "scheduled/snooze.h"

static const int64_t SHORTEST_STINT = 10 * HR_MS;

static hr_shard *shard_of(const hr_job *job)
{
    return hr_shard_of(job->full.task_set);
}

void hr_job_tidy_up(hr_job *job, horae_scheduler *scheduler)
{
    if (job->has_extras)
        hr_twin_leave(&hr_job_extras_of(job)->twin);
    if (job->on_wall)
        atomic_fetch_sub(&scheduler->wall_jobs, 1);
    if (job->zoned)
        atomic_fetch_sub(&scheduler->zoned_jobs, 1); /* see zones.c */
    hr_series_destroy(&job->series_to_step);
}

static void tidy_up(hr_full_task *full)
{
    hr_job *const job = HR_CONTAINER(full, hr_job, full);
    hr_job_tidy_up(job, hr_scheduler_of(shard_of(job)->pool));
    hr_attempt *const attempt = hr_job_attempt(job);
    if (!attempt)
        return;
    const hr_attempt_result result = {.status = full->last.status,
                                      .error = full->last.error,
                                      .advice = hr_job_extras_of(job)->advice,
                                      .explanation = full->last.explanation};
    attempt->ops->ended(attempt, job->runs > 0 ? &result : NULL);
}

static horae_status watch_deadline(horae_run *run, bool deferred)
{
    hr_job_extras *const extras = hr_job_extras_of(hr_job_of(hr_run_task(run)));
    return extras->timeout_ops->set(&extras->timeout, run, deferred);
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
        hr_timer_shard_of(shard_of(job))->missed_ticks += job->series.trigger.missed - before;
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
        atomic_fetch_add_explicit(&hr_scheduler_of(shard_of(job)->pool)->dropped_slots, 1,
                                  memory_order_relaxed);
    return plan;
}

hr_plan hr_job_step(hr_job *job, hr_event *event)
{
    return step_at(job, event, now_of(job));
}

/* Moves a queued job to the plan's deadline. A job that was due, and still is, keeps its position
 * in the queue. Returns what the run queue's `put` would. */
static int64_t refile(hr_job *job, hr_plan plan, int64_t now)
{
    hr_task *const task = &job->full.task;
    if (hr_task_phase(task) != HR_QUEUED || hr_max(task->entry.key, plan.deadline) <= now)
        return HR_NEVER;
    if (plan.deadline > now || !hr_is_at_gate(job->full.member))
        job->due = plan.deadline;
    return hr_deadline_move(shard_of(job), task, hr_max(plan.deadline, job->queued_at), now);
}

void hr_job_follow_wall(hr_job *job)
{
    hr_event event = {.kind = HR_ZONE};
    const hr_plan plan = hr_job_step(job, &event);
    /* Jobs whose times the clock has stepped past are late, and start in the order of those times.
     */
    if (job->full.task.entry.key > event.at.now)
        job->queued_at = HR_AT_ONCE;
    if (hr_scheduler_keeps(shard_of(job)->pool, &job->full.task, false))
        refile(job, plan, event.at.now);
    if (job->full.member) /* a sweep cannot release the lock to end a task */
        hr_gate_hand_on_free_turn(job->full.member->group, NULL);
}

void hr_job_arm(hr_job *job)
{
    hr_entry *const entry = &job->full.task.entry;
    job->due = entry->key;
    job->queued_at = HR_AT_ONCE;
    if (!hr_trigger_follows_wall(&job->series.trigger))
        return;
    /* The clock or the zone may have changed since the first tick was worked out. The job was not
     * filed then, so it was not told. */
    const hr_event event = {.kind = HR_ZONE, .at = complete_reading(job, now_of(job))};
    job->due = apply(job, &event).deadline;
    job->queued_at = event.at.now;
    entry->key = hr_max(job->due, job->queued_at);
}

/* ---- a run ---- */

static bool is_stopped(const hr_job *job, const horae_run *run, bool due)
{
    return hr_stop_reasons(&run->stop) & (HR_STOP_CANCELLED | HR_STOP_HALTED) ||
           !hr_scheduler_keeps(shard_of(job)->pool, &job->full.task, due);
}

static void take_on(hr_job *job, hr_plan plan)
{
    job->action = plan.action;
    job->failed_tick = plan.failed_tick;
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
    take_on(job, step_at(job, &event, now));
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
            shard_of(job), ready ? come_due(job, run, HR_DUE_RESOLVED, now_of(job)) : HR_NEVER);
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
    hr_shard_count_run(shard_of(job), status);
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
    const hr_trigger *const trigger = &job->series.trigger;
    const int64_t period = hr_trigger_has_period(trigger) ? trigger->period : 0;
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
    hr_shard *const shard = shard_of(job);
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
    hr_timer_shard_of(shard_of(job))->uncounted_attempts++;
    return HORAE_INTERRUPTED;
}

static void end(hr_job *job, horae_run *run, horae_status status)
{
    run->outcome.status = counted_status(job, status);
    hr_shard_give_up_room(shard_of(job), &job->full.task);
    hr_task_end(job->full.task_set, &job->full.task, &run->outcome, run);
}

static void end_unfinished(hr_job *job, horae_run *run)
{
    hr_shard_give_up_room(shard_of(job), &job->full.task);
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
        hr_job_extras_of(job)->timeout_ops->lift(&hr_job_extras_of(job)->timeout);
    if (hr_job_attempt(job)) {
        horae_run_set_result(run, NULL, NULL);
        hr_job_extras_of(job)->advice = run->advice;
    }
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
        take_on(job, plan);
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

/* Claims a waiting job on this thread, so that it can ask `skip` when the next run is. Releases the
 * lock. */
static void resolve_here(hr_job *job, hr_plan plan, int64_t now)
{
    hr_shard *const shard = shard_of(job);
    hr_pool *const pool = hr_pool_retain(shard->pool);
    hr_runner runner = {.pool = pool}; /* not enlisted: the task itself keeps the pool going */
    hr_run_init(&runner.run, pool, pool->clock);
    const int64_t notice = /* it leaves the gate, if it is there */
        hr_deadline_move(shard, &job->full.task, HR_NEVER, now);
    hr_deadline_remove(shard, &job->full.task.entry);
    hr_run_claim(&runner.run, &job->full.task);
    runner.run.outcome = job->full.last;
    runner.run.started = now;
    take_on(job, plan);
    /* The next task of the job's group must not have to wait for `skip`. */
    hr_shard_unlock_and_pass_turn(shard, &job->full.task, notice);
    hr_frame_enter(&runner.run.frame);
    hr_job_settle(job, &runner.run);
    hr_frame_leave(&runner.run.frame);
    hr_pool_notify(pool, HR_NEVER); /* it may have ended the last task */
    hr_pool_release(pool);
}

hr_plan hr_job_change(hr_job *job, hr_event event)
{
    const hr_plan plan = hr_job_step(job, &event);
    const int64_t now = event.at.now;
    /* Only resume, set_cron and reschedule may call `skip` on the caller's thread. But that takes
     * the job away from its group's gate. So a job that is waiting there for an extra run stays,
     * and its runner calls `skip`. */
    const bool may_ask =
        event.kind == HR_RESUME || event.kind == HR_SET_CRON || event.kind == HR_MOVE;
    const bool stays_at_gate = hr_is_at_gate(job->full.member) && job->series.asked_at != HR_NEVER;
    if (plan.action == HR_RESOLVE && hr_task_phase(&job->full.task) == HR_QUEUED && may_ask &&
        !stays_at_gate)
        resolve_here(job, plan, now);
    else
        hr_shard_unlock_and_pass_turn(shard_of(job), &job->full.task, refile(job, plan, now));
    return plan;
}
