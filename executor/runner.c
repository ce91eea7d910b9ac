#include "executor/runner.h"

#include <stdlib.h>

#include "executor/deadlock.h"
#include "executor/shard.h"
#include "executor/shutdown.h"
#include "executor/staffing.h"
#include "futures/deferred.h"

hr_runner *hr_runner_new(void)
{
    return aligned_alloc(_Alignof(hr_runner), sizeof(hr_runner));
}

void hr_runner_enlist(hr_runner *runner, hr_pool *pool, bool serves)
{
    *runner = (hr_runner){.pool = pool, .calls_hooks = serves};
    hr_run_init(&runner->run, pool, pool->clock);
    runner->run.frame.serves = serves;
    hr_list_append(&pool->runners, &runner->link);
    if (serves)
        hr_list_append(&pool->servers, &runner->server_link);
    pool->present++;
}

void hr_runner_dismiss(hr_runner *runner)
{
    hr_unlink(&runner->link);
    if (hr_linked(&runner->server_link))
        hr_unlink(&runner->server_link);
    runner->pool->present--;
    hr_pool_review_waits(runner->pool);
}

/* A manual clock counts a thread as busy only once, however many runners are nested on it. */
static bool changes_clock(const hr_runner *runner)
{
    return runner->pool->clock && runner->pool->clock != runner->outer_clock;
}

void hr_runner_enter(hr_runner *runner)
{
    hr_frame_enter(&runner->run.frame);
    runner->outer_clock = hr_clock_served;
    if (changes_clock(runner)) {
        hr_clock_served = runner->pool->clock;
        hr_clock_engage(hr_clock_served);
    }
}

void hr_runner_leave(hr_runner *runner)
{
    free(runner->successor);
    while (hr_surplus_free_one(&runner->run.surplus)) {
    }
    if (changes_clock(runner))
        hr_clock_dismiss(hr_clock_served);
    hr_clock_served = runner->outer_clock;
    hr_frame_leave(&runner->run.frame);
}

horae_run_info hr_describe_run(const hr_task *task, const horae_run *run, const hr_outcome *outcome)
{
    return (horae_run_info){.name = hr_task_name(task),
                            .arg = task->work.arg,
                            .error = outcome ? outcome->error : 0,
                            .explanation = outcome ? outcome->explanation : NULL,
                            .due = horae_ns(run ? run->due : 0),
                            .started = horae_ns(run ? run->started : 0)};
}

/* The call that this runner is about to make may take long, so this makes sure that another runner
 * looks at the tasks that are left. */
static inline void leave_the_rest(hr_pool *pool)
{
    if (!hr_pool_needs_notice(pool, HR_AT_ONCE))
        return;
    const int64_t time =
        (pool->slack > 0 ? pool->run_queue->cover_time : pool->run_queue->next)(pool);
    if (hr_pool_needs_notice(pool, time))
        hr_pool_notify(pool, time);
}

static inline void call_hook(const hr_runner *runner, void (*hook)(void *, const horae_run_info *),
                             const hr_outcome *outcome)
{
    if (!hook || !runner->calls_hooks)
        return;
    const horae_run_info info = hr_describe_run(hr_run_task(&runner->run), &runner->run, outcome);
    hook(runner->pool->hooks.context, &info);
}

static inline void settle_run(hr_runner *runner)
{
    call_hook(runner, runner->pool->hooks.after_run, &runner->run.outcome);
    runner->pool->run_queue->settle(runner);
}

bool hr_runner_can_defer(horae_run *run)
{
    hr_runner *const runner = HR_CONTAINER(run, hr_runner, run);
    return runner->successor || (runner->successor = hr_runner_new());
}

static void settle_deferred(horae_run *run)
{
    hr_runner *const runner = HR_CONTAINER(run, hr_runner, run);
    hr_pool *const pool = runner->pool;
    hr_runner_enter(runner);
    hr_run_adopt_outcome(run);
    settle_run(runner);
    hr_runner_leave(runner);
    hr_lock(&hr_pool_retain(pool)->lock);
    hr_runner_dismiss(runner);
    free(runner);
    hr_pool_check_and_leave(pool);
}

/* Leaves the runner with its deferred run, and returns the runner that replaces it on this
 * thread. */
static hr_runner *defer(hr_runner *runner)
{
    hr_pool *const pool = runner->pool;
    hr_runner *const next = runner->successor;
    hr_task *const task = hr_run_task(&runner->run);
    hr_task_set *const task_set = hr_task_set_of(task);
    hr_lock(&pool->lock);
    hr_runner_enlist(next, pool, runner->run.frame.serves);
    if (hr_linked(&runner->server_link))
        hr_unlink(&runner->server_link);
    hr_lock(&task_set->lock);
    runner->run.frame.serves = false;
    /* This thread may yet have to end the run itself, so the task's room is not freed until that is
     * known. */
    const bool holds_room = hr_workers_add_capacity(pool) && task->takes_room;
    if (holds_room)
        task->takes_room = false;
    hr_unlock(&task_set->lock);
    hr_unlock(&pool->lock);

    runner->successor = NULL;
    next->runs = runner->runs;
    next->outer_clock = runner->outer_clock;
    next->run.surplus.since = runner->run.surplus.since;
    hr_list_splice(&next->run.surplus.slabs, &runner->run.surplus.slabs);
    hr_frame_leave(&runner->run.frame);
    hr_frame_enter(&next->run.frame);
    hr_run_defer(&runner->run, settle_deferred);
    if (holds_room) {
        hr_lock(&task_set->lock);
        hr_shard_free_room(hr_shard_of(task_set));
        hr_unlock(&task_set->lock);
    }
    return next;
}

void hr_runner_perform(hr_runner **current)
{
    hr_runner *const runner = *current;
    const hr_pool *const pool = runner->pool;
    horae_run *const run = &runner->run;
    if (pool->run_queue->prepare && !pool->run_queue->prepare(runner)) {
        pool->run_queue->settle(runner);
        return;
    }
    if (pool->stamps) {
        run->due = (int64_t)hr_run_task(run)->entry.sequence;
        run->started = hr_max(hr_now(), run->due);
    }
    runner->runs++;
    call_hook(runner, pool->hooks.before_run, NULL);
    hr_run_call(run);
    if (hr_run_is_deferred(run))
        *current = defer(runner);
    else
        settle_run(runner);
}

static inline void call_hook_by_name(const hr_runner *runner,
                                     void (*hook)(void *, const horae_run_info *), const char *name)
{
    if (hook)
        hook(runner->pool->hooks.context,
             &(horae_run_info){.name = name,
                               .due = horae_ns(runner->run.due),
                               .started = horae_ns(runner->run.started)});
}

void hr_runner_call(hr_runner *runner, void (*fn)(void *arg), void *arg, const char *name)
{
    const horae_hooks *const hooks = &runner->pool->hooks;
    horae_run *const run = &runner->run;
    leave_the_rest(runner->pool);
    runner->runs++;
    call_hook_by_name(runner, hooks->before_run, name);
    const unsigned generation = hr_run_before_call(run);
    fn(arg);
    hr_run_after_call(run, generation);
    call_hook_by_name(runner, hooks->after_run, name);
}

bool hr_run_next(hr_runner **current)
{
    hr_runner *const runner = *current;
    hr_pool *const pool = runner->pool;
    hr_surplus *const surplus = &runner->run.surplus;
    if (!hr_list_empty(&surplus->slabs))
        hr_surplus_free_some(surplus);
    while (!pool->run_queue->take(runner))
        if (!hr_surplus_free_one(surplus))
            return false;
    if (hr_run_task(&runner->run)) {
        leave_the_rest(pool);
        hr_runner_perform(current);
    }
    return true;
}

void hr_runner_end_task(hr_runner *runner)
{
    hr_task *const task = hr_run_task(&runner->run);
    hr_task_set *const task_set = hr_task_set_of(task);
    hr_lock(&task_set->lock);
    hr_shard_count_run(hr_shard_of(task_set), runner->run.outcome.status);
    hr_task_end(task_set, task, &runner->run.outcome, &runner->run);
    if (runner->holds_room) {
        runner->holds_room = false;
        hr_lock(&task_set->lock);
        hr_shard_free_room(hr_shard_of(task_set));
        hr_unlock(&task_set->lock);
    }
}
