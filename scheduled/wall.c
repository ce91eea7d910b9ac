#include "scheduled/wall.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/system.h"
#include "scheduled/change.h"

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

void hr_refile_wall_jobs(horae_scheduler *scheduler)
{
    hr_pool *const pool = &scheduler->pool;
    for (unsigned i = 0; i < pool->shard_count; i++)
        follow_in(&pool->shards[i]->task_set);
    hr_lock(&pool->lock);
    hr_pool_wake(pool, pool->run_queue->next(pool), false);
    hr_unlock(&pool->lock);
}

static void stepped(horae_scheduler *scheduler)
{
    const hr_zone_ops *const zones = atomic_load(&scheduler->zone_ops);
    if (zones)
        zones->reload(scheduler); /* a machine that wakes up may have travelled */
    hr_refile_wall_jobs(scheduler);
    const size_t jobs =
        atomic_exchange_explicit(&scheduler->dropped_slots, 0, memory_order_relaxed);
    if (jobs > 0)
        hr_log("the clock was set by more than three hours; %zu cron job%s "
               "will not run for the times in between",
               jobs, jobs > 1 ? "s" : "");
}

static void hear_steps(hr_thread *thread)
{
    hr_step_thread *const self = HR_CONTAINER(thread, hr_step_thread, thread);
    while (!atomic_load(&self->stopping))
        if (hr_wall_watch_await(self->wall))
            stepped(self->scheduler);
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
    /* This thread runs no user code, so the user's thread options do not apply to it. */
    hr_thread_plan_init(&self->plan, &(horae_thread_options){.block_signals = true}, "horae-wall");
    if (!hr_thread_start(&self->thread, &self->plan, 0, hear_steps)) {
        hr_wall_watch_close(self->wall);
        free(self);
        return HORAE_NO_THREAD;
    }
    scheduler->step_thread = self;
    return HORAE_OK;
}

/* Starts or resumes whatever hears the steps, and counts the job. The scheduler's lock is held. */
static horae_status hear_steps_for(horae_scheduler *scheduler, hr_job *job)
{
    const bool needs_thread = !scheduler->caller_driven && !scheduler->step_thread;
    const horae_status status = needs_thread ? start_step_thread(scheduler) : HORAE_OK;
    if (status != HORAE_OK)
        return status;
    job->on_wall = true;
    const bool is_first = atomic_fetch_add(&scheduler->wall_jobs, 1) == 0;
    if (is_first && scheduler->caller_driven)
        hr_poller_resume(&scheduler->poller);
    else if (is_first)
        hr_wall_watch_resume(scheduler->step_thread->wall);
    return HORAE_OK;
}

/* Counts the job with no lock, and returns true, if another job is counted already. The count rises
 * from 0 only in hear_steps_for, so the steps are then being heard. */
static bool join_counted_jobs(horae_scheduler *scheduler, hr_job *job)
{
    size_t count = atomic_load(&scheduler->wall_jobs);
    while (count > 0 && !atomic_compare_exchange_weak(&scheduler->wall_jobs, &count, count + 1))
        continue;
    job->on_wall = count > 0;
    return job->on_wall;
}

static void stop_step_thread(horae_scheduler *scheduler)
{
    hr_step_thread *const self = scheduler->step_thread;
    if (!self)
        return;
    atomic_store(&self->stopping, true); /* pairs with the load in hear_steps */
    hr_wall_watch_interrupt(self->wall);
    pthread_join(self->thread.id, NULL);
    hr_wall_watch_close(self->wall);
    free(self);
}

/* hr_wall_close takes the scheduler's lock too. If it does so first, this function finds the pool
 * closing, and starts no thread. Otherwise hr_wall_close finds the table and the thread. */
horae_status hr_watch_wall(horae_scheduler *scheduler, hr_job *job)
{
    static const hr_wall_ops ops = {.stepped = stepped, .close = stop_step_thread};
    hr_pool *const pool = &scheduler->pool;
    if (!atomic_load(&scheduler->wall_ops))
        atomic_store(&scheduler->wall_ops, &ops);
    if (pool->clock || join_counted_jobs(scheduler, job))
        return HORAE_OK;
    hr_lock(&scheduler->lock);
    /* A scheduler that is closing is about to refuse the job. */
    const horae_status status =
        hr_pool_closing(pool) == HR_NOT_CLOSING ? hear_steps_for(scheduler, job) : HORAE_OK;
    hr_unlock(&scheduler->lock);
    return status;
}
