#include "executor/admission.h"

#include "executor/shutdown.h"
#include "executor/staffing.h"
#include "executor/worker.h"

/* The results of one submit's attempts to add a worker. */
typedef struct {
    bool succeeded;
    horae_status failure; /* why the latest attempt failed; HORAE_OK if it may try again */
} hiring;

/* Gives the task straight to a new worker. No other submit can see that worker's capacity yet. */
static horae_status hand_to(hr_admission *self, hr_runner *runner)
{
    hr_shard *const shard = self->shard;
    hr_lock(&shard->task_set.lock);
    hr_task *const task = hr_admission_accept(self);
    if (task) {
        hr_shard_take_room(shard, task);
        hr_shard_start(shard, task, runner);
    }
    return hr_admission_unlock(self, task ? HORAE_OK : HORAE_NO_MEMORY);
}

static horae_status hire(hr_admission *self, hiring *hired)
{
    hr_pool *const pool = self->pool;
    hr_unlock(&self->shard->task_set.lock);
    hr_runner *runner;
    hired->failure = hr_pool_hire(pool, &runner);
    hired->succeeded = hired->failure == HORAE_OK;
    self->again = !hired->succeeded || !hr_workers_add_capacity(pool) || self->request->held ||
                  hr_request_group(self->request) || pool->state != HORAE_STATE_RUNNING;
    const horae_status status = self->again ? HORAE_OK : hand_to(self, runner);
    hr_pool_publish(pool);
    return status;
}

/* Waits for a thread that another submit is starting. Whether this submit finds a worker, or room,
 * depends on whether that succeeds. */
static horae_status await_hiring(hr_admission *self)
{
    hr_unlock(&self->shard->task_set.lock);
    hr_wait_in(&self->pool->waiters, &self->pool->lock, HR_UNTIL_WOKEN);
    self->again = true;
    return HORAE_OK;
}

static horae_status decide(hr_admission *self, hiring *hired, hr_admission_step enqueue)
{
    const hr_pool *const pool = self->pool;
    const bool held = self->request->held;
    const horae_group *const group = hr_request_group(self->request);
    const bool runnable = !held && !(group && hr_gate_is_shut(group));
    if (pool->state != HORAE_STATE_RUNNING)
        return hr_admission_unlock(self, HORAE_SHUT_DOWN);
    if (!self->request->exempt && hr_group_is_full(group))
        return hr_admission_unlock(self, HORAE_REJECTED);
    if (hired->failure == HORAE_OK &&
        hr_submit_needs_worker(self->shard, runnable, hired->succeeded))
        return hire(self, hired);
    if (hr_is_staffed(pool) &&
        (!pool->bounded || held || self->request->exempt || hr_has_room(self->shard, runnable)))
        return enqueue(self);
    if (pool->starting > 0 && !hr_pool_hiring_here(pool))
        return await_hiring(self);
    if (!hr_is_staffed(pool))
        return hr_admission_unlock(self, hired->failure ? hired->failure : HORAE_NO_THREAD);
    /* If the submit blocks, workers may leave meanwhile, and it can then try to start one again. */
    hired->failure = HORAE_OK;
    return hr_admission_reject(self);
}

horae_status hr_pool_admit_by(hr_shard *shard, const hr_request *request, hr_admission_step enqueue,
                              bool *accepted)
{
    hr_pool *const pool = shard->pool;
    hr_admission self = {.pool = pool,
                         .shard = shard,
                         .request = request,
                         .block_until = request->give_up,
                         .notice = HR_NEVER};
    hiring hired = {0};
    const bool may_park = hr_request_group(request) != NULL;
    hr_list_init(&self.dropped);
    hr_lock(&hr_pool_retain(pool)->lock);
    horae_status status;
    do {
        self.again = false;
        hr_shard_lock_counted(shard);
        status = decide(&self, &hired, enqueue);
    } while (self.again);
    *accepted = self.accepted;
    pool->rejected += !self.accepted;

    /* Other submitters may be waiting for room that this one added, or was woken for and did not
     * use. */
    if (pool->rejection == HORAE_REJECT_BLOCK &&
        (hired.succeeded || (may_park && self.saturated && pool->capacity == 0) ||
         status == HORAE_NO_MEMORY || status == HORAE_NO_THREAD))
        hr_pool_wake_blocked(pool);

    hr_pool_wake(pool, self.notice, true);
    hr_pool_check_and_leave(self.drops ? hr_pool_retain(pool) : pool);
    if (self.drops) {
        hr_shard_drop_all(shard, &self.dropped, NULL);
        hr_pool_release(pool);
    }
    return status;
}
