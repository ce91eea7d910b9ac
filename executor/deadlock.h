/* Noticing that every runner a pool could have is waiting for that pool's own work. */
#ifndef HORAE_EXECUTOR_DEADLOCK_H
#define HORAE_EXECUTOR_DEADLOCK_H

#include "executor/pool.h"

/* Around a wait with no timeout for something that needs the pool to run a task. They do nothing
 * unless this thread serves the pool. No lock held.
 *
 * False if the wait could never end; then there is no need to call the second. */
bool hr_pool_begin_wait(hr_pool *pool, hr_awaited awaited);
void hr_pool_end_wait(hr_pool *pool);

/* Pool's lock held, and a runner has just left. If all that the pool can have are waiting, those
 * that wait for a seat begin again, since they may have counted on that runner to free one. */
void hr_pool_review_waits(hr_pool *pool);

/* Whether a worker that has nothing to do should leave now, and not after its keep-alive. A pool
 * that was shrunk keeps one worker beyond its maximum while the others wait for its own work. That
 * worker adds no capacity, so with an empty run queue it cannot help a runner that waits for room.
 * It would only keep that runner from being told of the deadlock. Needs the pool's lock. */
bool hr_idle_worker_hides_deadlock(const hr_pool *pool);

#endif
