/* Running a pool's tasks on the calling thread. A turn is: take a task, call it, and settle it. */
#ifndef HORAE_EXECUTOR_RUNNER_H
#define HORAE_EXECUTOR_RUNNER_H

#include "executor/pool.h"

/* Uninitialised, or NULL; free() it. A runner is never on a stack, since its run may be deferred.
 */
hr_runner *hr_runner_new(void);

/* Pool's lock held. Counts the runner as present, so that the pool cannot terminate before it is
 * dismissed. `serves`: it will take tasks from the run queue. */
void hr_runner_enlist(hr_runner *runner, hr_pool *pool, bool serves);

/* Pool's lock held. Follow with hr_pool_check_and_leave. */
void hr_runner_dismiss(hr_runner *runner);

/* On the runner's thread, around all of the calls below. */
void hr_runner_enter(hr_runner *runner);
void hr_runner_leave(hr_runner *runner);

/* False if there was no task to take. If the run is deferred it keeps the runner, and `*current`
 * becomes another, enlisted and entered in its place. */
bool hr_run_next(hr_runner **current);

/* The rest of a turn, for a runner that has claimed a task. */
void hr_runner_perform(hr_runner **current);

/* The rest of a turn, for a run queue's `take` that has found work which is no task. The hooks see
 * `name`, and the run's `due` and `started`. */
void hr_runner_call(hr_runner *runner, void (*fn)(void *arg), void *arg, const char *name);

/* A task set's `can_defer`. */
bool hr_runner_can_defer(horae_run *run);

/* What hooks are shown. `run` may be NULL, and so may `outcome` before the run has one. */
horae_run_info hr_describe_run(const hr_task *task, const horae_run *run,
                               const hr_outcome *outcome);

/* A run queue's `settle` for a task that runs once. */
void hr_runner_end_task(hr_runner *runner);

#endif
