/* What the rest of the library needs of the calls on a future. */
#ifndef HORAE_FUTURES_FUTURE_H
#define HORAE_FUTURES_FUTURE_H

#include "futures/task.h"

/* Waits for the task. Returns HORAE_OK once it is done, whatever its outcome, or else the reason
 * why the wait ended. */
horae_status hr_future_await(hr_task *task, hr_limit limit);

/* hr_future_await with a timeout. It does not read the clock for a task that is already done. */
static inline horae_status hr_future_await_for(hr_task *task, horae_duration timeout)
{
    return hr_task_phase(task) == HR_DONE ? HORAE_OK
                                          : hr_future_await(task, hr_until(hr_deadline(timeout)));
}

/* No lock held. Call this after hr_stop_request has returned true. It calls the run's stop hook or,
 * if the run is deferred, cancels the future that the run waits for. */
void hr_deliver_stop(horae_run *run);

/* Lock held. Calls hr_deliver_stop if the task's run has been asked to stop and no thread has yet
 * delivered that request. The lock is released meanwhile, so the caller keeps the task set alive.
 */
void hr_deliver_announced_stop(hr_task_set *task_set, hr_task *task);

/* The `destroy` function for a result that is a reference to a future. */
void hr_release_result(void *future);

#endif
