/* A scheduler's run queue: it hands out the shards' tasks and timers in order of deadline. */
#include <stdlib.h>

#include "executor/drop.h"
#include "executor/runner.h"
#include "scheduled/deadlines.h"
#include "scheduled/job.h"
#include "scheduled/rush.h"
#include "scheduled/slack.h"
#include "scheduled/snooze.h"
#include "scheduled/timeouts.h"
#include "scheduled/timer.h"
#include "scheduled/wall.h"

static int64_t put(hr_shard *shard, hr_task *task, int64_t now)
{
    if (now == HR_NO_TIME)
        task->entry.key = now = hr_clock_now(shard->task_set.clock);
    if (hr_job_of(task))
        hr_job_arm(hr_job_of(task), now);
    return hr_job_of(task) || hr_member_of(task)
               ? hr_deadline_add(shard, &task->entry, now)
               : hr_rush_add(hr_timer_shard_of(shard), &task->entry, now);
}

/* Whether the task must wait for its group's rate limit. Destroy does not wait for that, so then
 * the task goes to a runner at once, to be cancelled. */
static bool waits_for_rate(const hr_shard *shard, const hr_member *member, int64_t now)
{
    return member->start_at > now && hr_pool_closing(shard->pool) < HR_CLOSE_DESTROY;
}

static int64_t readmit(hr_shard *shard, hr_task *task, int64_t now)
{
    const hr_member *const member = hr_member_of(task);
    task->entry.key = waits_for_rate(shard, member, now) ? member->start_at : member->key;
    return hr_deadline_renew(shard, &task->entry, now);
}

static bool remove_task(hr_shard *shard, hr_task *task)
{
    hr_deadline_remove(shard, &task->entry);
    return true;
}

/* Brings a due task to its group's gate. Returns false if the task has been parked there, or has
 * been filed again to wait for a rate limit. */
static bool passes_gate(hr_shard *shard, hr_task *task, int64_t now)
{
    hr_member *const member = hr_member_of(task);
    const hr_job *const job = hr_job_of(task);
    if (!member || (job && !hr_is_at_gate(member) && hr_series_due(&job->series) > now))
        return true; /* a job that is not due has been claimed to update it, not to run it */
    if (hr_gate_enter(member, now) == HR_NEVER)
        return false;
    if (!waits_for_rate(shard, member, now))
        return true;
    readmit(shard, task, now);
    return false;
}

typedef struct {
    const hr_pool *pool;
    int64_t now;
} sweep;

static bool is_cancel_pending(hr_entry *entry, void *context)
{
    if (hr_is_timer(entry))
        return true;
    const sweep *const self = context;
    const hr_task *const task = hr_task_of(entry);
    const bool at_gate =
        hr_is_at_gate(hr_member_of(task)) && hr_pool_closing(self->pool) < HR_CLOSE_DESTROY;
    return !hr_scheduler_keeps(self->pool, task, entry->key <= self->now || at_gate);
}

/* Whether it is a task of an ordered group that is due, but that no runner has yet put in line. */
static bool has_yet_to_line_up(hr_entry *entry, const sweep *self)
{
    const hr_member *const member = hr_member_of(hr_task_of(entry));
    return member && member->group->outermost_ordered && member->state == HR_OUTSIDE &&
           entry->key <= self->now;
}

static bool needs_sweeping(hr_entry *entry, void *context)
{
    return is_cancel_pending(entry, context) || has_yet_to_line_up(entry, context);
}

/* Takes the tasks that are to be kept out of `picked`, and brings them to their gates. An ordered
 * group's cancelled tasks end after the tasks in its line, so that line must be complete first. */
static void complete_lines(hr_shard *shard, hr_link *picked, sweep *context)
{
    hr_link due;
    hr_list_init(&due);
    for (hr_link *link = picked->next, *next; link != picked; link = next) {
        next = link->next;
        if (is_cancel_pending(hr_entry_of(link), context))
            continue;
        hr_member_of(hr_task_at(link))->key = hr_entry_of(link)->key;
        hr_unlink(link);
        hr_list_append(&due, link);
    }
    hr_gate_sort(&due);
    while (!hr_list_empty(&due)) {
        hr_task *const task = hr_task_at(due.next);
        hr_unlink(due.next);
        if (passes_gate(shard, task, context->now))
            hr_deadline_renew(shard, &task->entry, context->now);
    }
}

static void cancel_at_close(hr_shard *shard, hr_link *dropped)
{
    hr_link picked;
    hr_list_init(&picked);
    hr_rush_close(hr_timer_shard_of(shard));
    hr_deadlines_catch_up(shard);
    sweep context = {shard->pool, hr_clock_now(shard->task_set.clock)};
    hr_timers_extract(&hr_timer_shard_of(shard)->timers, needs_sweeping, &context, &picked);
    const hr_timer_ops *const timer_ops = hr_timer_ops_of(hr_timer_shard_of(shard));
    if (timer_ops)
        timer_ops->disarm_all(hr_timer_shard_of(shard), &picked);
    complete_lines(shard, &picked, &context);
    hr_gate_extract(shard, is_cancel_pending, &context, &picked);
    hr_deadlines_publish(shard);
    hr_shard_cancel_all(shard, &picked, dropped);
}

static void add_stats(hr_shard *shard, horae_stats *stats)
{
    const hr_timer_shard *const self = hr_timer_shard_of(shard);
    stats->queued += self->timers.count + self->held_back_count;
    stats->missed_ticks += self->missed_ticks;
    stats->submitted += self->external_failures - self->uncounted_attempts;
    stats->failed += self->external_failures;
    if (hr_timer_ops_of(self))
        hr_timer_ops_of(self)->add_stats(self, stats);
}

static inline void begin_at(hr_shard *shard, horae_run *run, int64_t now)
{
    hr_task *const task = hr_run_task(run);
    hr_job *const job = hr_job_of(task);
    run->due = task->entry.key;
    run->started = now;
    if (!job || !job->repeats)
        hr_shard_give_up_room(shard, task);
    hr_member *const member = hr_member_of(task);
    run->skipped = hr_is_at_gate(member) && member->start_at > now; /* see waits_for_rate */
    if (job) {
        hr_job_begin(job, run);
        return;
    }
    if (task->between_runs)
        run->outcome = hr_task_take_outcome(task);
    if (member && !run->skipped) {
        run->due = member->key;
        hr_gate_start(member, now);
    }
}

static void begin(hr_shard *shard, horae_run *run)
{
    hr_run_task(run)->entry.key = hr_clock_now(shard->task_set.clock);
    begin_at(shard, run, hr_run_task(run)->entry.key);
}

static int64_t next(const hr_pool *pool)
{
    const horae_scheduler *const scheduler = hr_scheduler_of(pool);
    int64_t earliest = atomic_load(&scheduler->zones_due); /* for all of these, see `next_look` */
    for (unsigned i = 0; i < pool->shard_count; i++)
        earliest = hr_min(earliest, atomic_load(&scheduler->published[i].work));
    return earliest;
}

static int64_t cover_time(const hr_pool *pool)
{
    const horae_scheduler *const scheduler = hr_scheduler_of(pool);
    int64_t earliest = atomic_load(&scheduler->zones_due); /* for all of these, see `next_look` */
    for (unsigned i = 0; i < pool->shard_count; i++)
        earliest = hr_min(earliest, atomic_load(&scheduler->published[i].cover));
    return earliest;
}

/* Returns the shard with the earliest task that is due. If no task is due, returns a shard that
 * should be poured, or NULL. `*limit` gets a time before which no other shard has anything due. */
static hr_timer_shard *choose(horae_scheduler *scheduler, int64_t now, int64_t *limit)
{
    hr_timer_shard *earliest = NULL;
    hr_timer_shard *to_pour = NULL;
    int64_t earliest_due = HR_NEVER;
    *limit = now;
    const unsigned shards = scheduler->pool.shard_count;
#pragma GCC unroll 4
    for (unsigned i = 0; i < shards; i++) {
        if (atomic_load(&scheduler->published[i].work) > now) /* see the pool's `next_look` */
            continue;
        const int64_t due =
            atomic_load_explicit(&scheduler->published[i].due, memory_order_relaxed);
        to_pour = &scheduler->shards[i];
        *limit = hr_min(*limit, hr_max(due, earliest_due));
        if (due <= now && due < earliest_due) {
            earliest = to_pour;
            earliest_due = due;
        }
    }
    return earliest ? earliest : to_pour;
}

/* The entry after a job is usually another job, and a series that ticks each second has left the
 * cache by its next tick. The heap has prefetched the start of that job, and this prefetches the
 * rest. */
static void prefetch_next_job(const hr_timers *timers)
{
    const hr_entry *const next = hr_heap_first(&timers->heap);
    for (uintptr_t at = 2 * (uintptr_t)HR_CACHE_LINE; next && at < sizeof(hr_job) + HR_CACHE_LINE;
         at += HR_CACHE_LINE)
        hr_prefetch(next, at);
}

/* Claims a due task for the runner, or fires a due timer. Returns false if a gate has stopped the
 * task. The shard's lock is held, and this releases it. The runner will see that the remaining
 * entries get a look. */
static bool start(hr_timer_shard *self, hr_entry *entry, hr_runner *runner, int64_t now)
{
    hr_timers_remove(&self->timers, entry);
    if (hr_is_timer(entry)) {
        hr_deadlines_publish(&self->shard);
        hr_timer_ops_of(self)->fire(self, entry, runner, now);
        return true;
    }
    hr_task *const task = hr_task_of(entry);
    horae_run *const run = &runner->run;
    if (hr_job_of(task))
        prefetch_next_job(&self->timers);
    if (hr_member_of(task)) /* its group may have started another since `now` was read */
        now = hr_clock_now(self->shard.task_set.clock);
    const bool passes = passes_gate(&self->shard, task, now);
    if (passes) {
        hr_run_claim(run, task);
        begin_at(&self->shard, run, now);
    }
    hr_deadlines_publish(&self->shard);
    hr_unlock(&self->shard.task_set.lock);
    return passes;
}

/* Whether a job, a task or a hook would see the time at which this entry starts. */
static bool sees_its_start(const hr_pool *pool, const hr_entry *entry)
{
    return !hr_is_timer(entry) || pool->hooks.before_run || pool->hooks.after_run;
}

/* A *batch* is the entries that were already due when the runner's last run started. The first look
 * goes by that time, so taking the rest of a batch reads no clock. Under a backlog a batch would
 * never end, so it is also ended when the zones are due for a check. */
static bool take(hr_runner *runner)
{
    enum { MOST_SLICES_AHEAD = 16 }; /* so that pouring does not hold up a caller's loop */
    const hr_pool *const pool = runner->pool;
    horae_scheduler *const scheduler = hr_scheduler_of(pool);
    bool in_batch =
        atomic_load_explicit(&scheduler->zones_due, memory_order_relaxed) > runner->run.started;
    for (int slices_ahead = 0; slices_ahead < MOST_SLICES_AHEAD; in_batch = false) {
        const int64_t now = in_batch ? runner->run.started : hr_clock_now(pool->clock);
        const int64_t cutoff = hr_min(now, scheduler->cutoff);
        if (!in_batch && atomic_load_explicit(&scheduler->zones_due, memory_order_relaxed) <= now)
            hr_check_zones(scheduler, now);
        int64_t limit;
        hr_timer_shard *const self = choose(scheduler, cutoff, &limit);
        if (!self && in_batch)
            continue;
        if (!self)
            return false;

        hr_lock(&self->shard.task_set.lock);
        hr_entry *const first = hr_timers_first(&self->timers);
        if (first && first->key <= limit) {
            const bool is_stale = in_batch && sees_its_start(pool, first);
            if (start(self, first, runner, is_stale ? hr_clock_now(pool->clock) : now))
                return true;
        } else if (in_batch) {
            hr_unlock(&self->shard.task_set.lock);
        } else {
            slices_ahead +=
                atomic_load_explicit(&self->published->due, memory_order_relaxed) > cutoff;
            hr_timers_pour(&self->timers, now);
            hr_deadlines_publish(&self->shard);
            hr_unlock_and_give_way(&self->shard.task_set.lock);
        }
    }
    return false;
}

static bool prepare(hr_runner *runner)
{
    hr_task *const task = hr_run_task(&runner->run);
    return hr_job_of(task) ? hr_job_prepare(hr_job_of(task), &runner->run) : !runner->run.skipped;
}

static void settle(hr_runner *runner)
{
    hr_task *const task = hr_run_task(&runner->run);
    if (hr_job_of(task)) {
        hr_job_settle(hr_job_of(task), &runner->run);
    } else if (hr_run_has_snoozed(&runner->run)) {
        hr_settle_snooze(&runner->run);
    } else if (!runner->run.skipped) {
        hr_runner_end_task(runner);
    } else {
        hr_task_lock(task);
        hr_shard_end_unfinished(&runner->run);
    }
}

static void close_scheduler(hr_pool *pool)
{
    horae_scheduler *const scheduler = hr_scheduler_of(pool);
    for (int in_loop = 0; in_loop < 2; in_loop++) {
        hr_timeouts *const timeouts = hr_timeouts_of(scheduler, in_loop);
        if (timeouts)
            timeouts->ops->close(timeouts);
    }
    hr_wall_close(scheduler);
    if (scheduler->caller_driven)
        hr_poller_close(&scheduler->poller);
}

static void free_parts(hr_pool *pool)
{
    horae_scheduler *const scheduler = hr_scheduler_of(pool);
    for (int in_loop = 0; in_loop < 2; in_loop++) {
        hr_timeouts *const timeouts = hr_timeouts_of(scheduler, in_loop);
        if (timeouts)
            timeouts->ops->free(timeouts);
    }
    free(scheduler->runner);
    for (unsigned i = 0; i < pool->shard_count; i++)
        hr_timers_destroy(&scheduler->shards[i].timers);
}

const hr_run_queue hr_timer_run_queue = {
    .has_clock = true,
    .put = put,
    .readmit = readmit,
    .remove = remove_task,
    .cancel_at_close = cancel_at_close,
    .add_stats = add_stats,
    .begin = begin,
    .take = take,
    .prepare = prepare,
    .settle = settle,
    .next = next,
    .wake_time = hr_slack_wake_time,
    .cover_time = cover_time,
    .begin_sleep = hr_rush_begin_sleep,
    .end_sleep = hr_rush_end_sleep,
    .close = close_scheduler,
    .destroy = free_parts,
};
