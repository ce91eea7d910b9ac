/* Running a pool's tasks on the calling thread. For each run, a runner takes a task, calls it, and
 * settles it. */
#ifndef HORAE_EXECUTOR_RUNNER_H
#define HORAE_EXECUTOR_RUNNER_H

#include "executor/pool.h"

/* Returns an uninitialised runner, to be released with free(), or NULL. A runner is never on a
 * stack, because it outlives the call if its run is deferred. */
hr_runner *hr_runner_new(void);

/* Counts the runner as present, so that the pool cannot terminate until it is dismissed. `serves`
 * says that it will take tasks from the run queue. Needs the pool's lock. */
void hr_runner_enlist(hr_runner *runner, hr_pool *pool, bool serves);

/* Needs the pool's lock. The caller must later call hr_pool_check_and_leave. */
void hr_runner_dismiss(hr_runner *runner);

/* Call these on the runner's thread, before and after all of the calls below. */
void hr_runner_enter(hr_runner *runner);
void hr_runner_leave(hr_runner *runner);

/* Takes a task and runs it. Returns false if there was none. A deferred run keeps its runner, so
 * `*current` is then replaced by a new one, which is already enlisted and entered. */
bool hr_run_next(hr_runner **current);

/* Calls and settles the task that the runner has claimed. It may replace `*current`, as hr_run_next
 * does. */
void hr_runner_perform(hr_runner **current);

/* Calls `fn`, for a run queue's `take` that has found work which is not a task. The hooks are shown
 * `name`, and the run's `due` and `started`. */
void hr_runner_call(hr_runner *runner, void (*fn)(void *arg), void *arg, const char *name);

/* A task set's `can_defer`. */
bool hr_runner_can_defer(horae_run *run);

/* Returns what the hooks are shown of a run. `run` may be NULL. `outcome` is NULL until the run has
 * one. */
horae_run_info hr_describe_run(const hr_task *task, const horae_run *run,
                               const hr_outcome *outcome);

/* A run queue's `settle` for a task that runs once. */
void hr_runner_end_task(hr_runner *runner);

#endif
