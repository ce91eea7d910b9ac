/* What the rest of the executor needs of shutdown. Each call has the pool's lock held, and may
 * release it for a while to run user code. */
#ifndef HORAE_EXECUTOR_SHUTDOWN_H
#define HORAE_EXECUTOR_SHUTDOWN_H

#include "executor/drop.h"

/* Closes the pool as far as `closing` says, and ends the tasks that must then not run. `taker` may
 * be NULL. For a shutdown, returns how many tasks it dropped. */
size_t hr_pool_close(hr_pool *pool, hr_closing closing, const hr_taker *taker);

/* If no task is live, wakes the workers that stayed only for one. True if the pool is also shut
 * down, so that workers should leave. */
bool hr_pool_check(hr_pool *pool);

/* The same, then terminates the pool if its time has come, then hr_pool_leave. */
void hr_pool_check_and_leave(hr_pool *pool);

/* Asks every run to stop. True if it released the lock, for a stop hook or a deferred run. */
bool hr_pool_halt_runs(hr_pool *pool);

#endif
