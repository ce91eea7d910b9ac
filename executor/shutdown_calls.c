/* The calls that shut a pool down and wait for it. They are apart from shutdown.c because many
 * programs only destroy their pools. */
#include "executor/group_drop.h"
#include "executor/shutdown.h"

static size_t shut_down(hr_pool *pool, hr_closing closing, const hr_taker *taker)
{
    if (!hr_pool_enter(pool))
        return 0;
    const size_t dropped = hr_pool_close(pool, closing, taker);
    hr_pool_check_and_leave(pool);
    return dropped;
}

void horae_executor_shutdown(horae_executor *executor)
{
    shut_down(executor, HR_CLOSE_SHUTDOWN, NULL);
}

size_t horae_executor_shutdown_now(horae_executor *executor)
{
    return shut_down(executor, HR_CLOSE_NOW, NULL);
}

typedef struct {
    hr_taker taker;
    bool (*take)(void *context, const horae_task *task);
    void *context;
} users_taker;

/* Offers the task to the user, and returns true if it was taken. Releases the shard's lock
 * meanwhile. */
static bool give_back(hr_shard *shard, hr_task *task, const users_taker *taker)
{
    const hr_full_task *const full = hr_task_full(task);
    if (full && full->kind && full->kind->is_bound(full))
        return false;
    hr_work *const work = &task->work;
    hr_task_fn *const fn = task->between_runs ? &work->last_run->fn : &work->fn;
    const horae_task offered = {
        .fn = *fn,
        .arg = work->arg,
        .finished = work->finished,
        .cleanup = work->cleanup,
        .name = hr_task_name(task),
        .priority = shard->pool->run_queue->has_clock ? 0 : (int)-task->entry.key,
    };
    hr_frame frame = {.task = task, .owner = shard->pool};
    hr_task_set_phase(task, HR_DROPPING);
    hr_unlock(&shard->task_set.lock);
    hr_frame_enter(&frame);
    const bool taken = taker->take(taker->context, &offered);
    hr_frame_leave(&frame);
    hr_lock(&shard->task_set.lock);
    if (taken) {
        *fn = NULL;
        work->finished = NULL;
        work->cleanup = NULL;
    }
    return taken;
}

static bool offer(const hr_taker *self, hr_shard *shard, hr_task *task)
{
    hr_member *const member = hr_member_of(task);
    return give_back(shard, task, HR_CONTAINER(self, users_taker, taker)) || !member ||
           !shard->group_drop->line_up_late(member);
}

size_t horae_executor_take_back(horae_executor *executor,
                                bool (*take)(void *context, const horae_task *task), void *context)
{
    const users_taker users = {{offer}, take, context};
    return shut_down(executor, HR_CLOSE_NOW, take ? &users.taker : NULL);
}

static horae_status await_termination(hr_pool *pool, hr_limit limit)
{
    horae_status status = HORAE_OK;
    while (pool->state != HORAE_STATE_TERMINATED && status == HORAE_OK)
        status = hr_wait_in(&pool->waiters, &pool->lock, limit);
    return pool->state == HORAE_STATE_TERMINATED ? HORAE_OK : status;
}

horae_status horae_executor_await_termination(horae_executor *executor, horae_duration timeout)
{
    if (!hr_pool_enter(executor))
        return executor ? HORAE_SHUT_DOWN : HORAE_INVALID;
    const bool own = executor->state != HORAE_STATE_TERMINATED && hr_inside_owner(executor);
    const horae_status status =
        own ? HORAE_DEADLOCK : await_termination(executor, hr_until(hr_deadline(timeout)));
    hr_pool_leave(executor);
    return status;
}
