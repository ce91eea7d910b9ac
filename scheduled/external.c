/* Running the attempts of a series that is kept outside the scheduler. */
#include "scheduled/external.h"

#include <limits.h>

#include "executor/runner.h"
#include "executor/shutdown.h"
#include "futures/deferred.h"
#include "futures/future.h"
#include "scheduled/schedule.h"

/* ---- attempts ---- */

/* `task` may be NULL. */
static hr_attempt *attempt_of_task(const hr_task *task)
{
    const hr_job *const job = task ? hr_job_of(task) : NULL;
    return job ? hr_job_attempt(job) : NULL;
}

hr_attempt *hr_attempt_of_run(const horae_run *run)
{
    return run ? attempt_of_task(hr_run_task(run)) : NULL;
}

/* A hook is called in the frame of its run, but another task may be reported inside that frame.
 * Each task has its own copy of its name, so the name's address tells which one `info` is about. */
hr_attempt *hr_attempt_of_info(const horae_run_info *info)
{
    const hr_task *const task = hr_frame_current ? hr_frame_task(hr_frame_current) : NULL;
    return task && info->name == hr_task_name(task) ? attempt_of_task(task) : NULL;
}

typedef struct {
    bool (*matches)(const hr_attempt *attempt, const void *context);
    const void *context;
} attempt_filter;

static bool has_matching_attempt(const hr_frame *frame, const void *context)
{
    const attempt_filter *const filter = context;
    const hr_attempt *const attempt = attempt_of_task(hr_frame_task(frame));
    return attempt && filter->matches(attempt, filter->context);
}

bool hr_holds_up_attempt(bool (*matches)(const hr_attempt *attempt, const void *context),
                         const void *context)
{
    return hr_holds_up(has_matching_attempt, &(attempt_filter){matches, context});
}

static int run_attempt(void *arg, horae_run *run)
{
    hr_attempt *const attempt = hr_attempt_of_run(run);
    attempt->due = horae_ns(run->due);
    attempt->started = horae_ns(run->started);
    attempt->ops->began(attempt);
    const int error = attempt->task->fn(arg, run);
    if (hr_run_is_deferred(run))
        attempt->ops->deferred(attempt);
    return error;
}

horae_status hr_schedule_attempt(horae_scheduler *scheduler, hr_attempt *attempt,
                                 horae_future **future)
{
    *future = NULL;
    const horae_task task = {
        .fn = run_attempt, .arg = attempt->task->arg, .name = attempt->task->name};
    const horae_job_options options = {.run_timeout = attempt->timeout, .group = attempt->group};
    hr_request request = hr_request_after(&scheduler->pool, &task, horae_ns(0), future);
    return hr_submit_with_options(scheduler, &request, &options, attempt);
}

static bool cancel_by_timeout(horae_scheduler *scheduler, horae_future *future)
{
    hr_pool *const pool = &scheduler->pool;
    if (!hr_pool_enter(pool))
        return false;
    if (hr_pool_closing(pool) != HR_NOT_CLOSING) {
        hr_pool_leave(pool);
        return false;
    }
    hr_runner runner; /* keeps the pool from terminating, and so its timeout queues open */
    hr_runner_enlist(&runner, pool, false);
    hr_unlock(&pool->lock);
    const horae_status status = horae_future_cancel_after(future, scheduler, horae_ns(0));
    hr_lock(&pool->lock);
    hr_runner_dismiss(&runner);
    hr_pool_check_and_leave(pool);
    return status == HORAE_OK;
}

void hr_cancel_briefly(horae_scheduler *scheduler, horae_future *future)
{
    hr_task_set *const task_set =
        horae_future_cancel_if_waiting(future) ? NULL : hr_task_lock(future);
    if (!task_set)
        return;
    horae_run *const run = hr_task_phase(future) == HR_RUNNING ? future->entry.run : NULL;
    const bool deferred = run && !run->frame.serves;
    if (run && !deferred) {
        hr_stop_announce(&run->stop, HR_STOP_CANCELLED);
        hr_deliver_announced_stop(task_set, future);
    }
    hr_unlock(&task_set->lock);
    if (deferred && !cancel_by_timeout(scheduler, future))
        horae_future_cancel(future);
}

bool hr_report_external_failure(horae_scheduler *scheduler, const horae_run_info *info)
{
    hr_timer_shard *const self = &scheduler->shards[0];
    hr_lock(&self->shard.task_set.lock);
    self->external_failures++;
    hr_unlock(&self->shard.task_set.lock);
    const horae_hooks *const hooks = &scheduler->pool.hooks;
    if (hooks->failed)
        hooks->failed(hooks->context, info);
    return hooks->failed != NULL;
}

/* ---- the scheduler and its groups ---- */

hr_scheduler_facts hr_scheduler_facts_of(const horae_scheduler *scheduler)
{
    return (hr_scheduler_facts){.clock = scheduler->pool.clock,
                                .late = scheduler->late,
                                .inherited = hr_pool_inherited(&scheduler->pool)};
}

void hr_scheduler_retain(horae_scheduler *scheduler)
{
    hr_pool_retain(&scheduler->pool);
}

void hr_scheduler_release(horae_scheduler *scheduler)
{
    hr_pool_release(&scheduler->pool);
}

unsigned hr_scheduler_workers(horae_scheduler *scheduler)
{
    hr_pool *const pool = &scheduler->pool;
    hr_lock(&pool->lock);
    const unsigned workers = scheduler->caller_driven ? UINT_MAX : pool->max;
    hr_unlock(&pool->lock);
    return workers;
}

hr_group_capacity hr_group_capacity_of(horae_group *group)
{
    hr_mutex *const lock = &group->shard->task_set.lock;
    hr_lock(lock);
    const bool paused = hr_group_is_paused(group, hr_shard_now(group->shard));
    const unsigned limit = hr_group_sets_order(group) ? 1 : group->limit;
    const hr_group_capacity capacity = {.permits = paused ? 0 : limit,
                                        .has_rate = group->interval > 0};
    hr_unlock(lock);
    return capacity;
}

bool hr_group_sets_order(const horae_group *group)
{
    return group->outermost_ordered == group;
}

horae_group *hr_group_parent(const horae_group *group)
{
    return group->parent;
}

bool hr_group_belongs_to(const horae_group *group, const horae_scheduler *scheduler)
{
    return group->shard->pool == &scheduler->pool;
}
