#include "executor/deadlock.h"

#include "executor/gate.h"
#include "executor/sleep.h"

static hr_runner *own_runner(const hr_pool *pool)
{
    hr_frame *const frame = hr_serving_frame(pool);
    return frame ? HR_CONTAINER(frame, hr_runner, run.frame) : NULL;
}

bool hr_needs_free_runner(const hr_pool *pool, const hr_task *task)
{
    const hr_link *const list = &pool->waiting_runners;
    bool needs = hr_task_phase(task) < HR_CANCEL_PENDING;
    for (const hr_link *link = list->next; link != list && !needs; link = link->next)
        needs = hr_run_task(&HR_CONTAINER(link, hr_runner, wait_link)->run) == task;
    return needs;
}

/* The static functions below need the pool's lock. */

/* Needs the lock of the task's shard too. A lined-up task ends only after the task that has the
 * turn, so this judges that task instead. */
static bool waits_for_free_runner(const hr_pool *pool, const hr_task *task)
{
    const hr_member *const ahead =
        hr_is_lined_up(task) ? hr_member_of(task)->group->outermost_ordered->turn : NULL;
    return hr_needs_free_runner(pool, ahead ? ahead->task : task);
}

static bool is_held_up(const hr_pool *pool, const hr_task *task)
{
    if (hr_task_phase(task) != HR_CANCEL_PENDING)
        return hr_needs_free_runner(pool, task);
    hr_mutex *const lock = &hr_task_set_of(task)->lock;
    hr_lock(lock);
    const bool held_up = waits_for_free_runner(pool, task);
    hr_unlock(lock);
    return held_up;
}

static bool has_task_that_does(const hr_pool *pool, horae_group *top)
{
    for (horae_group *group = top; group; group = hr_group_after(group, top))
        for (const hr_link *link = group->members.next; link != &group->members; link = link->next)
            if (waits_for_free_runner(pool, hr_member_at(link)->task))
                return true;
    return false;
}

/* Whether some runner is not waiting. It may be a deferred run, which may yet end and so free room.
 * `leaving` is how many idle workers to count as gone. */
static bool others_run(const hr_pool *pool, unsigned leaving)
{
    return pool->present > pool->waiting + (pool->spare != NULL) + leaving;
}

static bool is_stuck(const hr_runner *runner, const hr_runner *self, unsigned leaving)
{
    const hr_stop *const stop = &runner->run.stop;
    if (runner != self && (stop->deadline != HR_NEVER || hr_stop_reasons(stop)))
        return false;
    const hr_pool *const pool = runner->pool;
    const hr_awaited awaited = runner->awaited;
    if (awaited.is_held_up)
        return awaited.is_held_up(pool, awaited.task);
    if (awaited.task)
        return (awaited.future == awaited.task || hr_task_phase(awaited.future) == HR_HELD) &&
               is_held_up(pool, awaited.task);
    hr_lock(&awaited.shard->task_set.lock);
    const bool stuck =
        hr_linked(&awaited.waiter->link) &&
        (awaited.group ? has_task_that_does(pool, awaited.group) : !others_run(pool, leaving));
    hr_unlock(&awaited.shard->task_set.lock);
    return stuck;
}

static bool is_deadlocked(const hr_pool *pool, const hr_runner *self, unsigned leaving)
{
    const hr_link *const list = &pool->waiting_runners;
    bool deadlocked = pool->waiting >= pool->max && pool->waiting + leaving >= pool->threads;
    for (const hr_link *link = list->next; link != list && deadlocked; link = link->next)
        deadlocked = is_stuck(HR_CONTAINER(link, hr_runner, wait_link), self, leaving);
    return deadlocked;
}

void hr_pool_review_waits(hr_pool *pool)
{
    if (pool->waiting > 0 && pool->waiting >= pool->max && !others_run(pool, 0))
        hr_pool_wake_blocked(pool);
    else if (hr_idle_worker_hides_deadlock(pool))
        hr_wake_sleepers(pool);
}

bool hr_idle_worker_hides_deadlock(const hr_pool *pool)
{
    if (pool->threads - pool->starting <= pool->max || pool->run_queue->next(pool) != HR_NEVER)
        return false;
    const hr_link *const list = &pool->waiting_runners;
    for (const hr_link *link = list->next; link != list; link = link->next) {
        const hr_runner *const runner = HR_CONTAINER(link, hr_runner, wait_link);
        if (!runner->awaited.task && !runner->awaited.group && is_deadlocked(pool, runner, 1))
            return true;
    }
    return false;
}

static void set_waits(hr_runner *runner, bool waits)
{
    if (waits)
        hr_list_append(&runner->pool->waiting_runners, &runner->wait_link);
    else
        hr_unlink(&runner->wait_link);
    runner->pool->waiting = waits ? runner->pool->waiting + 1 : runner->pool->waiting - 1;
    hr_pool_publish(runner->pool);
}

bool hr_pool_begin_wait(hr_pool *pool, hr_awaited awaited)
{
    hr_runner *const runner = own_runner(pool);
    if (!runner)
        return true;
    hr_lock(&pool->lock);
    runner->awaited = awaited;
    if (!hr_linked(&runner->wait_link))
        set_waits(runner, true);
    const bool deadlocked = is_deadlocked(pool, runner, 0);
    if (deadlocked)
        set_waits(runner, false);
    else if (hr_idle_worker_hides_deadlock(pool))
        hr_wake_sleepers(pool);
    hr_unlock(&pool->lock);
    return !deadlocked;
}

void hr_pool_end_wait(hr_pool *pool)
{
    hr_runner *const runner = own_runner(pool);
    if (!runner)
        return;
    hr_lock(&pool->lock);
    set_waits(runner, false);
    hr_unlock(&pool->lock);
}
