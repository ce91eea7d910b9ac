/* Detects that every runner that a pool could have is waiting for that pool's own work. */
#ifndef HORAE_EXECUTOR_DEADLOCK_H
#define HORAE_EXECUTOR_DEADLOCK_H

#include "executor/pool.h"

/* Call these around a wait that has no timeout, and that ends only if the pool runs a task. They do
 * nothing unless this thread takes tasks from the pool's run queue. The caller holds no lock.
 *
 * hr_pool_begin_wait returns false if the wait could never end. Do not call hr_pool_end_wait
 * then. To have a wait judged again, call hr_pool_begin_wait again without ending the wait. */
bool hr_pool_begin_wait(hr_pool *pool, hr_awaited awaited);
void hr_pool_end_wait(hr_pool *pool);

/* Whether one of the pool's tasks cannot end without a free runner: it has not started, or its own
 * runner is waiting. Needs the pool's lock. */
bool hr_needs_free_runner(const hr_pool *pool, const hr_task *task);

/* Call this with the pool's lock after a runner has left. If all the workers that the pool can have
 * are waiting, it makes those that wait for room check again, since they may have counted on that
 * runner to free some. It also wakes an idle worker that now hides a deadlock. */
void hr_pool_review_waits(hr_pool *pool);

/* Whether a worker that has nothing to do should leave now, and not after its keep-alive. A pool
 * that was shrunk keeps one worker beyond its maximum while the others wait for its own work. That
 * worker adds no capacity, so with an empty run queue it cannot help a runner that waits for room.
 * It leaves only if that runner will then be told of a deadlock. Otherwise work may yet come that
 * no other worker is free to do. Needs the pool's lock. */
bool hr_idle_worker_hides_deadlock(const hr_pool *pool);

#endif
