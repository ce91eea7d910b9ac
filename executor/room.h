/* Waiting for a seat in a full pool.
 *
 * To hand over seats one by one costs both threads far more than a short task does. So, behind a
 * queue that is first in, first out, a lone submitter waits for a batch of them: at most half of
 * the queue. The other half keeps the workers busy meanwhile, so its task starts no later.
 *
 * It spins for the batch if that has lately taken only microseconds. Otherwise it meets the pool's
 * policy. If that is to block, it sleeps for a large batch, but for no more than a millisecond.
 * After that, or as soon as a second submitter blocks, each seat that is freed wakes one of them.
 */
#ifndef HORAE_EXECUTOR_ROOM_H
#define HORAE_EXECUTOR_ROOM_H

#include "executor/rejection.h"

/* Shard's lock held; may release it meanwhile. For a submit that has found no open seat. True if it
 * is worth looking again. */
bool hr_spin_for_room(hr_shard *shard, const hr_request *request);

/* The blocking policy. It is a step, as in rejection.h. */
horae_status hr_block_for_room(hr_admission *self);

#endif
