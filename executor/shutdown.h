/* What the rest of the executor uses of shutdown. Each function needs the pool's lock, and may
 * release it for a while to run user code. */
#ifndef HORAE_EXECUTOR_SHUTDOWN_H
#define HORAE_EXECUTOR_SHUTDOWN_H

#include "executor/drop.h"

/* Closes the pool as far as `closing` says, and ends the tasks that must then not run. `taker` may
 * be NULL. For a shutdown, returns how many tasks it dropped. */
size_t hr_pool_close(hr_pool *pool, hr_closing closing, const hr_taker *taker);

/* If no task is live, wakes the workers that stayed only because one was. Returns true if the pool
 * is also shut down, which means that workers should leave. */
bool hr_pool_check(hr_pool *pool);

/* Calls hr_pool_check, terminates the pool if no task or runner is left after a shutdown, and then
 * releases the lock and a reference as hr_pool_leave does. */
void hr_pool_check_and_leave(hr_pool *pool);

/* Asks every run to stop. Returns true if it released the lock, which it does for a stop hook or a
 * deferred run. */
bool hr_pool_halt_runs(hr_pool *pool);

#endif
