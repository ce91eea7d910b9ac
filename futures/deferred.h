/* A deferred run: one whose `fn` has returned, but which ends only when another future does. It has
 * no thread meanwhile. Asking it to stop cancels that future. */
#ifndef HORAE_FUTURES_DEFERRED_H
#define HORAE_FUTURES_DEFERRED_H

#include "futures/run.h"

/* After hr_run_call. */
static inline bool hr_run_is_deferred(const horae_run *run)
{
    return run->awaited.followed != NULL;
}

/* No lock held, and the thread has left the run's frame. Has `settle` called when the future is
 * done and its inline continuations have returned: on the thread that gets it there, which may be
 * this one. */
void hr_run_defer(horae_run *run, void (*settle)(horae_run *run));

/* The first thing that `settle` does, in the run's frame: gives the run its future's outcome. */
void hr_run_adopt_outcome(horae_run *run);

/* Lock held. Runs a HELD task here and now, and ends it or defers that. `run` is in the task's own
 * block. Releases the lock. */
void hr_run_here(hr_task_set *task_set, hr_task *task, horae_run *run);

#endif
