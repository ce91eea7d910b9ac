#include "executor/rejection.h"

#include <horae/promise.h>
#include <stdlib.h>

#include "executor/room.h"
#include "executor/runner.h"
#include "futures/out.h"

horae_status hr_admission_enqueue(hr_admission *self)
{
    const hr_request *const request = self->request;
    hr_task *const task = hr_admission_accept(self);
    if (!task)
        return hr_admission_unlock(self, HORAE_NO_MEMORY);
    self->notice = hr_shard_place(self->shard, task, request);
    return hr_admission_unlock(self, HORAE_OK);
}

static horae_status refuse(hr_admission *self)
{
    return hr_admission_unlock(self, HORAE_REJECTED);
}

static void cancel(hr_admission *self, hr_task *task)
{
    hr_shard_cancel(self->shard, task, &self->dropped);
    self->drops = true;
}

static horae_status discard(hr_admission *self)
{
    hr_task *const task = hr_admission_accept(self);
    if (task)
        cancel(self, task);
    return hr_admission_unlock(self, task ? HORAE_OK : HORAE_NO_MEMORY);
}

static horae_status discard_oldest(hr_admission *self)
{
    hr_shard *const shard = self->shard;
    /* Grow the heap first, so that no task is evicted for one that then cannot be accepted. */
    if (!hr_shard_grow_heap(shard))
        return hr_admission_unlock(self, HORAE_NO_MEMORY);
    while (!hr_list_empty(&shard->by_age)) {
        hr_task *const oldest = &HR_CONTAINER(shard->by_age.next, hr_full_task, age)->task;
        hr_unlink(shard->by_age.next);
        const bool frees_room = hr_task_phase(oldest) != HR_CANCEL_PENDING;
        if (frees_room && hr_task_withdraw(&shard->task_set, oldest)) {
            cancel(self, oldest);
            return hr_admission_enqueue(self);
        }
    }
    return discard(self);
}

static int64_t delay_of(const hr_request *request)
{
    return request->now == HR_NO_TIME ? 0 : hr_max(hr_subtract(request->key, request->now), 0);
}

static horae_status run_here(hr_admission *self)
{
    hr_pool *const pool = self->pool;
    if (self->request->repeats || hr_request_group(self->request) || delay_of(self->request) > 0)
        return refuse(self);
    hr_runner *runner = pool->kept_runner ? pool->kept_runner : hr_runner_new();
    pool->kept_runner = NULL;
    hr_task *const task = runner ? hr_admission_accept(self) : NULL;
    if (!task) {
        free(runner);
        return hr_admission_unlock(self, HORAE_NO_MEMORY);
    }
    hr_runner_enlist(runner, pool, false);
    hr_shard_start(self->shard, task, runner);
    hr_unlock(&self->shard->task_set.lock);
    hr_unlock(&pool->lock);

    hr_runner_enter(runner);
    hr_runner_perform(&runner);
    hr_runner_leave(runner);

    hr_lock(&pool->lock);
    hr_runner_dismiss(runner);
    free(pool->kept_runner);
    pool->kept_runner = runner;
    return HORAE_OK;
}

/* The caller holds no lock. */
static horae_status call_handler(hr_pool *pool, const horae_rejected_task *rejected)
{
    horae_future **const outer_out = hr_lent_out;
    hr_clear_out(hr_lent_out = rejected->future);
    hr_frame frame = {.owner = pool};
    hr_frame_enter(&frame);
    /* The handler is part of the submit, so a request to stop the submitter ends its waits too. */
    hr_stop_current = frame.outer_stop;
    const horae_status status = pool->hooks.rejected(pool->hooks.context, rejected);
    hr_frame_leave(&frame);
    hr_lent_out = outer_out;
    if (status != HORAE_OK)
        hr_clear_out(rejected->future);
    return status;
}

static horae_status ask_user(hr_admission *self)
{
    const hr_request *const request = self->request;
    const horae_rejected_task rejected = {self->pool, *request->task, horae_ns(delay_of(request)),
                                          request->repeats, request->future};
    hr_unlock(&self->shard->task_set.lock);
    hr_unlock(&self->pool->lock);
    const horae_status status = call_handler(self->pool, &rejected);
    hr_lock(&self->pool->lock);
    return status;
}

horae_status hr_admission_reject(hr_admission *self)
{
    static horae_status (*const policies[])(hr_admission *) = {
        [HORAE_REJECT_ABORT] = refuse,
        [HORAE_REJECT_DISCARD] = discard,
        [HORAE_REJECT_DISCARD_OLDEST] = discard_oldest,
        [HORAE_REJECT_CALLER_RUNS] = run_here,
        [HORAE_REJECT_BLOCK] = hr_block_for_room,
        [HORAE_REJECT_CUSTOM] = ask_user,
    };
    hr_pool *const pool = self->pool;
    if (!self->saturated) {
        self->saturated = true;
        pool->saturated++;
        if (pool->block_timeout.ns > 0)
            self->block_until = hr_min(self->block_until, hr_deadline(pool->block_timeout));
    }
    return policies[pool->rejection](self);
}
