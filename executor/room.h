/* Waiting for room in a full pool.
 *
 * Handing over room for one task at a time costs both threads far more than a short task does. So
 * if the queue is first in, first out, a lone submitter waits for a batch of room, which is at most
 * half of the queue. The other half keeps the workers busy meanwhile, so the submitter's task
 * starts no later.
 *
 * The submitter spins for the batch if batches have lately taken only microseconds. Otherwise the
 * pool's rejection policy applies. If the policy is to block, the submitter sleeps until a large
 * batch is free, but for at most a millisecond. After that, or as soon as a second submitter
 * blocks, each task that frees room wakes one submitter. */
#ifndef HORAE_EXECUTOR_ROOM_H
#define HORAE_EXECUTOR_ROOM_H

#include "executor/rejection.h"

/* Spins for a batch of room, after a submit has found no open capacity. Returns true if the submit
 * should check again. Needs the shard's lock, and may release it meanwhile. */
bool hr_spin_for_room(hr_shard *shard, const hr_request *request);

/* The blocking policy. It is a step of the general path, as rejection.h describes. */
horae_status hr_block_for_room(hr_admission *self);

#endif
