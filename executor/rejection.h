/* The rejection policies: what a submit does when it finds no seat. */
#ifndef HORAE_EXECUTOR_REJECTION_H
#define HORAE_EXECUTOR_REJECTION_H

#include "executor/drop.h"

/* A submit on the general path. Each of its steps is entered with the pool's lock and the shard's
 * held, and returns with only the pool's. */
typedef struct {
    hr_pool *pool;
    hr_shard *shard;
    const hr_request *request;
    bool again; /* the locks were released on the way, so decide afresh */
    bool accepted;
    int64_t notice; /* when a runner must look */

    bool saturated; /* it has met the policy */
    int64_t block_until;
    horae_status blocking; /* HORAE_OK until waiting for a seat has ended without one */
    bool has_blocked;
    bool drops; /* it has added to `dropped`, which the shard's lock guards */
    hr_link dropped;
} hr_admission;

static inline horae_status hr_admission_unlock(const hr_admission *self, horae_status status)
{
    hr_unlock(&self->shard->task_set.lock);
    return status;
}

/* NULL if memory ran out. The lock stays held. */
static inline hr_task *hr_admission_accept(hr_admission *self)
{
    hr_task *const task = hr_shard_accept(self->shard, self->request);
    self->accepted = task != NULL;
    return task;
}

/* Two steps: one seats the task, and the other applies the pool's policy. */
horae_status hr_admission_enqueue(hr_admission *self);
horae_status hr_admission_reject(hr_admission *self);

#endif
