/* The general path of a submit. Under the pool's lock, it starts a thread, queues the task or
 * rejects it. */
#ifndef HORAE_EXECUTOR_ADMISSION_H
#define HORAE_EXECUTOR_ADMISSION_H

#include "executor/rejection.h"

typedef horae_status (*hr_admission_step)(hr_admission *self);

/* Submits a request by the general path, with the same results as hr_shard_offer. If there is room,
 * `enqueue` is called to accept the task. The caller holds no lock.
 *
 * If the request is `exempt` and the pool's workers add no capacity, only `enqueue` reads the
 * request's `task`. */
horae_status hr_pool_admit_by(hr_shard *shard, const hr_request *request, hr_admission_step enqueue,
                              bool *accepted);

#endif
