/* Asking a job's run to stop at its deadline.
 *
 * Most runs need nothing from here. The run's stop token knows its deadline, so a run that polls
 * it, or waits in the library, sees the deadline for itself. Only a stop hook or a deferred run
 * needs a call from outside, and so a timeout in one of the scheduler's timeout queues. */
#ifndef HORAE_SCHEDULED_RUN_TIMEOUT_H
#define HORAE_SCHEDULED_RUN_TIMEOUT_H

#include "scheduled/scheduler.h"

typedef struct hr_run_timeout hr_run_timeout;

/* No lock is held for these two functions. `*timeout` is the list of the run's timeouts, which
 * starts as NULL. A run has at most one in each queue. */

/* Sees to it that the run has a timeout, for the sake of a stop hook or because the run is to be
 * `deferred`, as hr_kind's `watch_deadline` says. On failure the run keeps what it had. */
horae_status hr_run_timeout_set(hr_run_timeout **timeout, horae_run *run, bool deferred);

/* Lifts and frees the timeouts. If one is acting on another thread, this waits for it, so on return
 * they have finished with the run. */
void hr_run_timeout_lift(hr_run_timeout **timeout);

#endif
