/* What the rest of the library needs of the calls on a future. */
#ifndef HORAE_FUTURES_FUTURE_H
#define HORAE_FUTURES_FUTURE_H

#include "futures/task.h"

/* HORAE_OK once the task is done, whatever its outcome; else why the wait ended. */
horae_status hr_future_await(hr_task *task, hr_limit limit);

/* No lock held. Follows an hr_stop_request that returned true: calls the run's stop hook or, if it
 * is deferred, cancels its future. */
void hr_deliver_stop(horae_run *run);

/* Lock held. If the task's run has been asked to stop and nobody has yet done the above for it,
 * does that, with the lock released meanwhile. The caller keeps the task set alive. */
void hr_deliver_announced_stop(hr_task_set *task_set, hr_task *task);

/* Destroys a result that is a reference to a future. */
void hr_release_result(void *future);

#endif
