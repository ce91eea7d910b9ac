/* The rejection policies, which say what a submit does when it finds no room. */
#ifndef HORAE_EXECUTOR_REJECTION_H
#define HORAE_EXECUTOR_REJECTION_H

#include "executor/drop.h"

/* The state of a submit on the general path. Each step of that path is called with the pool's lock
 * and the shard's, and returns with only the pool's. */
typedef struct {
    hr_pool *pool;
    hr_shard *shard;
    const hr_request *request;
    bool again; /* the step released the locks, so the submit must decide again */
    bool accepted;
    int64_t notice; /* when a runner must look */

    bool saturated; /* the submit has found the pool full at least once */
    int64_t block_until;
    horae_status blocking; /* HORAE_OK until a wait for room has failed */
    bool has_blocked;
    bool drops; /* the submit has added to `dropped`, which the shard's lock guards */
    hr_link dropped;
} hr_admission;

static inline horae_status hr_admission_unlock(const hr_admission *self, horae_status status)
{
    hr_unlock(&self->shard->task_set.lock);
    return status;
}

/* Accepts the task, or returns NULL if memory ran out. The shard's lock stays held. */
static inline hr_task *hr_admission_accept(hr_admission *self)
{
    hr_task *const task = hr_shard_accept(self->shard, self->request);
    self->accepted = task != NULL;
    return task;
}

/* Two steps of the general path. The first accepts and queues the task, and the second applies the
 * pool's rejection policy. */
horae_status hr_admission_enqueue(hr_admission *self);
horae_status hr_admission_reject(hr_admission *self);

#endif
