/* Workers, the usual driver: starting one, and its life. Every call has the pool's lock held, and
 * releases it while the thread is created. */
#ifndef HORAE_EXECUTOR_WORKER_H
#define HORAE_EXECUTOR_WORKER_H

#include "executor/pool.h"

extern const hr_driver hr_worker_driver;

/* Starts a worker. It does nothing until the caller releases the lock, so the caller can first
 * hand it a task through `runner`, which may be NULL. If it is not, the caller must then call
 * hr_pool_publish, which lets other submits take the worker's seat.
 *
 * While a thread is being created the pool cannot terminate. So after a failure, which may have
 * been all that held it up, the caller must end with hr_pool_check_and_leave. */
horae_status hr_pool_hire(hr_pool *pool, hr_runner **runner);

/* Wakes a runner for what is in the run queue, and starts the workers that the tasks already queued
 * would have started, had they been submitted now. The same duty follows. */
void hr_pool_staff_backlog(hr_pool *pool);

/* Whether this thread is in the user's `create` for one of the pool's workers. */
bool hr_pool_hiring_here(const hr_pool *pool);

#endif
