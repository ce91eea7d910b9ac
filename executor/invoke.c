/* Batches: horae_invoke_all and horae_invoke_any. */
#include <stdlib.h>

#include "executor/deadlock.h"
#include "executor/submit.h"
#include "futures/future.h"
#include "futures/gather.h"
#include "futures/listener.h"

typedef struct {
    hr_pool *pool;
    const horae_task *tasks;
    size_t count;
    int64_t until;
    horae_future **futures; /* room for `count` */
    size_t submitted;
} batch;

static bool is_valid(const hr_pool *pool, const horae_task tasks[], size_t count)
{
    if (!pool || (count > 0 && !tasks))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!tasks[i].fn)
            return false;
    return true;
}

static bool succeeded(horae_future *future)
{
    return horae_future_get(future, horae_ns(0), NULL) == HORAE_OK;
}

/* Submits the tasks in order. It checks the deadline before each, because a submit can take time
 * under the block and caller-runs policies. */
static horae_status submit(batch *self, bool until_success)
{
    if (!self->futures)
        return HORAE_NO_MEMORY;
    if (hr_pool_inherited(self->pool))
        return HORAE_SHUT_DOWN;
    while (self->submitted < self->count) {
        if (self->until != HR_NEVER && hr_now() >= self->until)
            return HORAE_TIMED_OUT;
        horae_future **const future = &self->futures[self->submitted];
        hr_request request = hr_request_for(&self->tasks[self->submitted], future);
        request.give_up = self->until;
        const horae_status status = hr_pool_submit(self->pool, &request);
        if (status != HORAE_OK)
            return status;
        if (!*future) /* a rejection handler took the task, and gave no future */
            *future = &hr_cancelled.task;
        self->submitted++;
        if (until_success && succeeded(*future))
            break;
    }
    return HORAE_OK;
}

/* Cancels whatever is left of the batch, and returns once every task has been cleaned up. */
static void wind_down(const batch *self)
{
    /* Cancel from last to first, so that a worker freed by a cancel finds nothing of the batch to
     * start. */
    for (size_t i = self->submitted; i-- > 0;)
        horae_future_cancel(self->futures[i]);
    /* A wait with no limit can be refused as a deadlock, which would return while a task still uses
     * its `arg`. So this wait has a limit that never comes. */
    const hr_limit limit = {.until = HR_NEVER - 1, .uninterruptible = true};
    for (size_t i = 0; i < self->submitted; i++)
        hr_future_await(self->futures[i], limit);

    hr_frame frame = {.owner = NULL};
    hr_frame_enter(&frame);
    for (size_t i = self->submitted; i < self->count; i++) {
        const hr_work work = hr_work_of(&self->tasks[i]);
        hr_work_wrap_up(&work, &(hr_outcome){.status = HORAE_CANCELLED});
    }
    hr_frame_leave(&frame);
}

static void release_futures(const batch *self)
{
    for (size_t i = 0; i < self->submitted; i++)
        horae_future_release(self->futures[i]);
    free(self->futures);
}

horae_status horae_invoke_all(horae_executor *executor, const horae_task tasks[], size_t count,
                              horae_duration timeout, horae_future *futures[])
{
    for (size_t i = 0; futures && i < count; i++)
        hr_clear_out(&futures[i]);
    if (!is_valid(executor, tasks, count))
        return HORAE_INVALID;
    if (count == 0)
        return HORAE_OK;
    batch self = {executor,
                  tasks,
                  count,
                  hr_deadline(timeout),
                  futures ? futures : calloc(count, sizeof(horae_future *)),
                  0};
    hr_pool_retain(executor); /* a task may destroy it before the last is submitted */
    horae_status status = submit(&self, false);
    hr_pool_release(executor);
    for (size_t i = 0; i < self.submitted && status == HORAE_OK; i++)
        status = hr_future_await(self.futures[i], hr_until(self.until));
    wind_down(&self);
    if (!futures)
        release_futures(&self);
    return status;
}

/* Whether a horae_invoke_any needs a free runner: some of its tasks may yet succeed, and all of
 * those need one. The batch keeps the tasks alive. Needs the pool's lock. */
static bool batch_needs_free_runner(const hr_pool *pool, const hr_task *gathered)
{
    const hr_full_task *const full = hr_task_full(gathered);
    bool needs = false;
    for (size_t i = 0; i < full->follow_count; i++) {
        const hr_task *const task = full->follows[i].followed;
        const hr_phase phase = hr_task_phase(task);
        if (phase == HR_CANCEL_PENDING || phase == HR_DROPPING ||
            (phase == HR_DONE && task->outcome.status != HORAE_OK))
            continue;
        /* A rejection handler may have given a future that is not the pool's. */
        if (hr_task_set_of(task)->owner != pool || !hr_needs_free_runner(pool, task))
            return false;
        needs = true;
    }
    return needs;
}

/* Waits with no timeout on one of the pool's runners. The batch is judged again whenever one of its
 * tasks fails, since that task may have been the only one that needed no free runner. */
static horae_status await_on_runner(const batch *self, horae_future *gathered)
{
    const hr_awaited awaited = {.task = gathered, .is_held_up = batch_needs_free_runner};
    size_t remaining = self->submitted;
    do {
        if (!hr_pool_begin_wait(self->pool, awaited))
            return HORAE_DEADLOCK;
    } while (hr_gather_await_loss(gathered, &remaining));
    const horae_status status = hr_future_await(gathered, hr_until(HR_NEVER));
    hr_pool_end_wait(self->pool);
    return status;
}

static horae_status await_winner(const batch *self, horae_future **winner)
{
    horae_future *gathered;
    horae_status status = hr_gather(self->futures, self->submitted, HR_GATHER_SUCCESS, &gathered);
    if (status != HORAE_OK)
        return status;
    if (hr_listeners())
        hr_listeners()->catch_up(gathered);
    status = self->until == HR_NEVER && hr_serving_frame(self->pool)
                 ? await_on_runner(self, gathered)
                 : hr_future_await(gathered, hr_until(self->until));
    void *decider = NULL;
    if (status == HORAE_OK)
        status = horae_future_get(gathered, horae_ns(0), &decider);
    if (winner && decider)
        *winner = horae_future_retain(decider);
    horae_future_cancel(gathered);
    horae_future_release(gathered);
    return status;
}

horae_status horae_invoke_any(horae_executor *executor, const horae_task tasks[], size_t count,
                              horae_duration timeout, horae_future **winner)
{
    hr_clear_out(winner);
    if (count == 0 || !is_valid(executor, tasks, count))
        return HORAE_INVALID;
    batch self = {hr_pool_retain(executor),
                  tasks,
                  count,
                  hr_deadline(timeout),
                  calloc(count, sizeof(horae_future *)),
                  0};
    horae_status status = submit(&self, true);
    /* A task may have succeeded while a later submit was failing. */
    for (size_t i = 0; i < self.submitted && status != HORAE_OK; i++)
        if (succeeded(self.futures[i]))
            status = HORAE_OK;
    if (status == HORAE_OK)
        status = await_winner(&self, winner);
    hr_pool_release(executor);
    wind_down(&self);
    release_futures(&self);
    return status;
}
