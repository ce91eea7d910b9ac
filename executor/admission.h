/* The general path of a submit, under the pool's lock: start a thread, queue, or reject. */
#ifndef HORAE_EXECUTOR_ADMISSION_H
#define HORAE_EXECUTOR_ADMISSION_H

#include "executor/rejection.h"

typedef horae_status (*hr_admission_step)(hr_admission *self);

/* No lock held. As hr_pool_offer; `enqueue` is the last step if there is room. For a request that
 * is `exempt`, on a pool whose workers have no seats, it is the only one that reads `task`. */
horae_status hr_pool_admit_by(hr_shard *shard, const hr_request *request, hr_admission_step enqueue,
                              bool *accepted);

#endif
