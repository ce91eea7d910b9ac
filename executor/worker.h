/* Workers are the usual driver. This file starts them, and has the loop that each runs. A function
 * that starts a worker needs the pool's lock, and releases it while the thread is created. */
#ifndef HORAE_EXECUTOR_WORKER_H
#define HORAE_EXECUTOR_WORKER_H

#include "executor/pool.h"

extern const hr_driver hr_worker_driver;

/* Starts a worker. The worker does nothing until the caller releases the lock, so the caller can
 * first hand it a task through `*runner`. `runner` may be NULL. If it is not, the caller must then
 * call hr_pool_publish, which lets other submits use the worker's capacity.
 *
 * The pool cannot terminate while a thread is being created, and that may be all that holds it up.
 * So after a failure, the caller must end with hr_pool_check_and_leave. */
horae_status hr_pool_hire(hr_pool *pool, hr_runner **runner);

/* Wakes a runner for the tasks in the run queue. Also starts the workers that those tasks would
 * have started if they had been submitted now. The caller must end with hr_pool_check_and_leave. */
void hr_pool_staff_backlog(hr_pool *pool);

/* Whether this thread is in the user's `create` for one of the pool's workers. */
bool hr_pool_hiring_here(const hr_pool *pool);

#endif
