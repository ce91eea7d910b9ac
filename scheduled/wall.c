#include "scheduled/wall.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/system.h"

typedef struct hr_step_thread {
    hr_thread thread;
    hr_thread_plan plan;
    horae_scheduler *scheduler;
    hr_wall_watch *wall;
    atomic_bool stopping;
} hr_step_thread;

static void follow_in(hr_task_set *task_set)
{
    hr_task *tasks[HR_LONGEST_SLICE];
    hr_walk walk;
    hr_lock(&task_set->lock);
    hr_walk_begin(&walk, task_set, false);
    for (size_t count; (count = hr_walk_slice(&walk, task_set, tasks)) > 0;
         hr_lock(&task_set->lock)) {
        for (size_t i = 0; i < count; i++) {
            hr_job *const job = hr_job_of(tasks[i]);
            const hr_phase phase = hr_task_phase(tasks[i]);
            if (job && (phase == HR_QUEUED || phase == HR_RUNNING) &&
                hr_trigger_follows_wall(&job->series.trigger))
                hr_job_follow_wall(job);
        }
        hr_unlock_and_give_way(&task_set->lock);
    }
    hr_walk_end(&walk);
    hr_unlock(&task_set->lock);
}

static void file_again(horae_scheduler *scheduler)
{
    hr_pool *const pool = &scheduler->pool;
    for (unsigned i = 0; i < pool->shard_count; i++)
        follow_in(&pool->shards[i]->task_set);
    hr_lock(&pool->lock);
    hr_pool_wake(pool, pool->run_queue->next(pool), false);
    hr_unlock(&pool->lock);
}

/* True if a zone may have changed. */
static bool reload_zones(horae_scheduler *scheduler)
{
    if (atomic_load(&scheduler->zoned_jobs) == 0)
        return false;
    const uint64_t changes = hr_zones_reload();
    return atomic_exchange_explicit(&scheduler->zones_seen, changes, memory_order_relaxed) !=
           changes;
}

void hr_follow_wall_clock(horae_scheduler *scheduler)
{
    reload_zones(scheduler); /* a machine that wakes up may have travelled */
    file_again(scheduler);
    const size_t jobs =
        atomic_exchange_explicit(&scheduler->dropped_slots, 0, memory_order_relaxed);
    if (jobs > 0)
        hr_log("the clock was set by more than three hours; %zu cron job%s "
               "will not run for the times in between",
               jobs, jobs > 1 ? "s" : "");
}

/* True if no check was planned. */
static bool plan_zone_check(horae_scheduler *scheduler, int64_t time)
{
    int64_t never = HR_NEVER;
    return atomic_compare_exchange_strong(&scheduler->zones_due, &never, time);
}

/* A runner clears `zones_due` and then reads `zoned_jobs`; a submitter raises that and then sets
 * `zones_due` if it is clear. All are sequentially consistent, so one of them plans the next. */
void hr_check_zones(horae_scheduler *scheduler, int64_t now)
{
    int64_t due = atomic_load(&scheduler->zones_due);
    if (due > now || !atomic_compare_exchange_strong(&scheduler->zones_due, &due, HR_NEVER))
        return;
    if (atomic_load(&scheduler->zoned_jobs) > 0)
        plan_zone_check(scheduler, hr_add(now, HR_ZONE_CHECK_EVERY));
    if (reload_zones(scheduler))
        file_again(scheduler);
}

static void hear_steps(hr_thread *thread)
{
    hr_step_thread *const self = HR_CONTAINER(thread, hr_step_thread, thread);
    while (!atomic_load(&self->stopping))
        if (hr_wall_watch_await(self->wall))
            hr_follow_wall_clock(self->scheduler);
}

static horae_status start_step_thread(horae_scheduler *scheduler)
{
    hr_step_thread *const self = calloc(1, sizeof *self);
    if (!self)
        return HORAE_NO_MEMORY;
    self->scheduler = scheduler;
    self->wall = hr_wall_watch_open(&scheduler->wall_jobs);
    if (!self->wall) {
        free(self);
        return HORAE_NO_MEMORY;
    }
    /* It runs no user code, so the user's thread options are not for it. */
    hr_thread_plan_init(&self->plan, &(horae_thread_options){.block_signals = true}, "horae-wall");
    if (!hr_thread_start(&self->thread, &self->plan, 0, hear_steps)) {
        hr_wall_watch_close(self->wall);
        free(self);
        return HORAE_NO_THREAD;
    }
    scheduler->step_thread = self;
    return HORAE_OK;
}

int64_t hr_watch_zone(horae_scheduler *scheduler, hr_job *job, const horae_cron *cron)
{
    if (job->zoned || !hr_cron_zone_can_change(cron))
        return HR_NEVER;
    const int64_t time = hr_add(hr_clock_now(scheduler->pool.clock), HR_ZONE_CHECK_EVERY);
    job->zoned = true;
    atomic_fetch_add(&scheduler->zoned_jobs, 1);
    return plan_zone_check(scheduler, time) ? time : HR_NEVER;
}

/* The scheduler's lock is held. */
static horae_status hear_steps_for(horae_scheduler *scheduler, hr_job *job)
{
    job->on_wall = true;
    const bool is_first = atomic_fetch_add(&scheduler->wall_jobs, 1) == 0;
    if (!scheduler->caller_driven && !scheduler->step_thread)
        return start_step_thread(scheduler);
    if (is_first && scheduler->caller_driven)
        hr_poller_resume(&scheduler->poller);
    else if (is_first)
        hr_wall_watch_resume(scheduler->step_thread->wall);
    return HORAE_OK;
}

horae_status hr_watch_wall(horae_scheduler *scheduler, hr_job *job)
{
    hr_pool *const pool = &scheduler->pool;
    const hr_calendar *const calendar = hr_calendar_of(&job->series.trigger);
    const int64_t check = calendar ? hr_watch_zone(scheduler, job, calendar->ahead.cron) : HR_NEVER;
    if (check != HR_NEVER)
        hr_pool_notify(pool, check);
    if (pool->clock)
        return HORAE_OK;
    hr_lock(&scheduler->lock);
    /* A scheduler that is closing is about to refuse the job. */
    const horae_status status =
        hr_pool_closing(pool) == HR_NOT_CLOSING ? hear_steps_for(scheduler, job) : HORAE_OK;
    hr_unlock(&scheduler->lock);
    return status;
}

static void stepped(hr_step_observer *observer)
{
    hr_follow_wall_clock(HR_CONTAINER(observer, horae_scheduler, observer));
}

void hr_wall_open(horae_scheduler *scheduler)
{
    scheduler->observer.stepped = stepped;
    if (scheduler->pool.clock)
        hr_clock_observe(scheduler->pool.clock, &scheduler->observer);
}

void hr_wall_close(horae_scheduler *scheduler)
{
    if (scheduler->pool.clock)
        hr_clock_unobserve(scheduler->pool.clock, &scheduler->observer);
    hr_lock(&scheduler->lock);
    hr_step_thread *const self = scheduler->step_thread;
    hr_unlock(&scheduler->lock);
    if (!self)
        return;
    atomic_store(&self->stopping, true); /* pairs with the load in hear_steps */
    hr_wall_watch_interrupt(self->wall);
    pthread_join(self->thread.id, NULL);
    hr_wall_watch_close(self->wall);
    free(self);
}
