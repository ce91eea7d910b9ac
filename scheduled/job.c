#include "scheduled/job.h"

#include "executor/drop.h"
#include "scheduled/deadlines.h"
#include "scheduled/snooze.h"
#include "scheduled/timeouts.h"

static const int64_t SHORTEST_STINT = 10 * HR_MS;

static hr_shard *shard_of(const hr_job *job)
{
    return hr_shard_of(job->full.task_set);
}

void hr_job_tidy_up(hr_job *job, horae_scheduler *scheduler)
{
    if (job->extras)
        hr_twin_leave(&job->extras->twin);
    if (job->on_wall)
        atomic_fetch_sub(&scheduler->wall_jobs, 1);
    if (job->zoned)
        atomic_fetch_sub(&scheduler->zoned_jobs, 1); /* see hr_check_zones */
    hr_trigger_destroy(&job->series.trigger);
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
                                      .advice = job->extras->advice,
                                      .explanation = full->last.explanation};
    attempt->ops->ended(attempt, job->runs > 0 ? &result : NULL);
}

/* A caller's loop must itself cancel what it is to complete; but it cannot call a stop hook, being
 * in the very run. */
static horae_status watch_deadline(horae_run *run, bool deferred)
{
    hr_job *const job = hr_job_of(hr_run_task(run));
    horae_scheduler *const scheduler = hr_scheduler_of(shard_of(job)->pool);
    const bool in_loop = deferred && scheduler->caller_driven;
    if (job->extras->timeout && !in_loop)
        return HORAE_OK;
    hr_timeout *timer = NULL;
    const horae_status status = hr_time_out_run(scheduler, run, in_loop, &timer);
    if (status == HORAE_OK) {
        hr_lift_run_timeout(&job->extras->timeout);
        job->extras->timeout = timer;
    }
    return status;
}

static bool is_bound(const hr_full_task *full)
{
    return hr_job_attempt(HR_CONTAINER(full, hr_job, full)) != NULL;
}

const hr_kind hr_job_kind = {
    .tidy_up = tidy_up, .watch_deadline = watch_deadline, .is_bound = is_bound};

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

/* Adds the ticks that the job has missed since its count was `before` to its shard's statistics. */
static void count_missed(const hr_job *job, uint64_t before)
{
    if (job->series.trigger.missed != before)
        hr_timer_shard_of(shard_of(job))->missed_ticks += job->series.trigger.missed - before;
}

/* As hr_job_step, for a caller that has just read `now`. */
static inline hr_plan step_at(hr_job *job, hr_event *event, int64_t now)
{
    const uint64_t missed = job->series.trigger.missed;
    event->at = complete_reading(job, now);
    const hr_plan plan = hr_series_step(&job->series, event);
    count_missed(job, missed);
    if (plan.dropped_slot)
        atomic_fetch_add_explicit(&hr_scheduler_of(shard_of(job)->pool)->dropped_slots, 1,
                                  memory_order_relaxed);
    return plan;
}

hr_plan hr_job_step(hr_job *job, hr_event *event)
{
    return step_at(job, event, now_of(job));
}

/* A job that was due, and still is, keeps its place. Returns as the run queue's `put` does. */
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
    /* Those that a step passed over are late, and start in the order of their times. */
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
    /* It has heard of no change since its first tick was worked out. */
    const hr_event event = {.kind = HR_ZONE, .at = complete_reading(job, now_of(job))};
    const uint64_t missed = job->series.trigger.missed;
    job->due = hr_series_step(&job->series, &event).deadline;
    count_missed(job, missed);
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

/* Returns as the run queue's `put` does. If its group has not admitted the job, this updates its
 * schedule but starts no attempt. */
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
    const hr_job_extras *const extras = job->extras;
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

/* Ticks are merged only for the run that is about to start. Otherwise the late rule has to do only
 * with those that a run has overrun. */
static bool go_through(hr_trigger *trigger, int64_t now, int64_t asked_at, bool to_run)
{
    if (to_run || trigger->overran)
        return hr_trigger_resolve_before(trigger, now, asked_at);
    hr_trigger_look_ahead(trigger);
    return false;
}

/* Does that to a copy of a cron's trigger, with the lock released meanwhile. True if it found a
 * tick to run, and nobody changed the trigger in between. */
static bool resolve(hr_job *job, int64_t now, bool to_run)
{
    hr_mutex *const lock = &job->full.task_set->lock;
    hr_trigger *const trigger = &job->series.trigger;
    const int64_t asked_at = job->series.asked_at;
    if (!hr_trigger_resolves_slowly(trigger, now)) {
        const uint64_t missed = trigger->missed;
        const bool ready = go_through(trigger, now, asked_at, to_run);
        count_missed(job, missed);
        return ready;
    }
    hr_calendar room;
    hr_trigger copy = hr_calendar_copy(trigger, &room);
    hr_unlock(lock);
    const bool ready = go_through(&copy, now, asked_at, to_run);
    hr_lock(lock);
    hr_job_step(job, &(hr_event){.kind = HR_LOOK}); /* the clock counts as a change too */
    job->busy_for += now_of(job) - now;
    const bool current = room.edits == trigger->calendar->edits;
    if (current) {
        const uint64_t missed = trigger->missed;
        hr_trigger_adopt(trigger, &copy);
        count_missed(job, missed);
    }
    hr_trigger_destroy(&copy);
    return ready && current;
}

bool hr_job_prepare(hr_job *job, horae_run *run)
{
    if (job->action == HR_RESOLVE && !job->failed_tick && !run->skipped) {
        hr_lock(&job->full.task_set->lock);
        const bool ready =
            resolve(job, run->started, !job->series.paused) && !is_stopped(job, run, true);
        hr_shard_unlock_and_notify(shard_of(job),
                                   ready ? come_due(job, run, HR_RESOLVED, now_of(job)) : HR_NEVER);
    }
    return job->action == HR_RUN;
}

/* A caller that keeps the series makes the next attempt itself. If this one snoozed, the job has
 * not failed. */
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

/* Calls the failure hook, or `on_retry` if an attempt `failed`, with the lock released meanwhile.
 * False if there was nothing to tell. */
static bool tell_user(hr_job *job, horae_run *run, bool failed, int64_t now)
{
    hr_task_set *const task_set = job->full.task_set;
    const hr_series *const series = &job->series;
    const hr_task *const task = &job->full.task;
    if (job->failed_tick && hr_trigger_is_series(&series->trigger)) {
        run->outcome.unreported = false;
        hr_unlock(&task_set->lock);
        task_set->ops->report(task_set, task, run, &run->outcome, series->streak);
    } else if (failed && series->state == HR_BETWEEN_ATTEMPTS && job->extras->on_retry &&
               !is_stopped(job, run, false)) {
        const horae_duration wait = horae_ns(series->retry_at - now);
        hr_unlock(&task_set->lock);
        job->extras->on_retry(task->work.arg, series->attempts, run->outcome.error, wait);
    } else {
        return false;
    }
    hr_lock(&task_set->lock);
    return true;
}

/* A job that is behind keeps its place by deadline, so a cheap one catches up. But each time its
 * runs have taken half a period in all it goes to the back, or it could starve the rest. */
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

/* These three release the lock. */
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
    hr_shard_unlock_and_pass_turn(shard, task,
                                  run->frame.serves ? HR_NEVER : notice); /* looks next */
}

/* Whoever keeps the series decides whether a failed attempt is the job's failure. So that attempt,
 * like one that made no run, leaves the statistics, by ending with a status that they ignore. */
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

/* For a run that nothing can follow, whose job ends as it did. Nobody can ask how long it took, so
 * this reads no clock. Releases the lock. */
static void end_after_only_run(hr_job *job, horae_run *run)
{
    record(job, run, run->outcome.status, run->started);
    end(job, run, run->outcome.status);
}

void hr_job_settle(hr_job *job, horae_run *run)
{
    const hr_series *const series = &job->series;
    const bool ran = job->action == HR_RUN;
    if (job->extras)
        hr_lift_run_timeout(&job->extras->timeout);
    if (hr_job_attempt(job)) {
        horae_run_set_result(run, NULL, NULL);
        job->extras->advice = run->advice;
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

    /* Each of these two may release the lock, so the plan is then made again. */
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

/* Claims a waiting job on this thread, to look ahead. Releases the lock. */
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
    /* The next of its group must not wait for `skip`. */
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
    /* Only these calls may ask `skip` themselves. But asking takes the job from its group's gate,
     * so one that waits there for a run out of turn leaves the asking to its runner. */
    const bool may_ask =
        event.kind == HR_RESUME || event.kind == HR_SET_CRON || event.kind == HR_MOVE;
    const bool keeps_place = hr_is_at_gate(job->full.member) && job->series.asked_at != HR_NEVER;
    if (plan.action == HR_RESOLVE && hr_task_phase(&job->full.task) == HR_QUEUED && may_ask &&
        !keeps_place)
        resolve_here(job, plan, now);
    else
        hr_shard_unlock_and_pass_turn(shard_of(job), &job->full.task, refile(job, plan, now));
    return plan;
}
