/* Two ways to get a future without an executor. A promise is completed by any code that you like. A
 * future task runs its task on whichever thread you like.
 *
 * Each comes with an ordinary future, and the two are released separately. Pass NULL for `future`
 * if you do not want one. If a promise or a future task is released before it has been completed or
 * run, its future is cancelled, so that no waiter hangs. */
#ifndef HORAE_PROMISE_H
#define HORAE_PROMISE_H

#include <horae/future.h>

HORAE_BEGIN_API

typedef struct horae_promise horae_promise;
typedef struct horae_future_task horae_future_task;

/* Makes a promise and its future. The future is done once horae_promise_set or horae_promise_fail
 * is called. The caller releases both, with horae_promise_release and horae_future_release. Returns
 * HORAE_INVALID if `promise` is NULL, or HORAE_NO_MEMORY. */
HORAE_MUST_CHECK horae_status horae_promise_create(horae_promise **promise, horae_future **future);

/* Ends the promise's future as HORAE_OK. The future then owns `result`, and `destroy` is as for
 * horae_run_set_result. The future's continuations that have no executor run in this call.
 *
 * Any thread may call this, and the first call wins. Returns HORAE_TOO_LATE if the future has
 * already been completed or cancelled. The caller then still owns `result`. */
horae_status horae_promise_set(horae_promise *promise, void *result, void (*destroy)(void *));

/* Like horae_promise_set, but ends the future as HORAE_FAILED, with `error` as its error. Returns
 * HORAE_INVALID if `error` is 0. */
horae_status horae_promise_fail(horae_promise *promise, int error);

/* Releases the promise. If its future is not yet done, the future is cancelled. NULL is ignored. */
void horae_promise_release(horae_promise *promise);

/* Makes a future task, `*runnable`, and its future. The task does not run until some thread calls
 * horae_future_task_run. The caller releases both, with horae_future_task_release and
 * horae_future_release. Returns HORAE_INVALID if `runnable` or the task's `fn` is NULL, or
 * HORAE_NO_MEMORY. */
HORAE_MUST_CHECK horae_status horae_future_task_create(horae_task task,
                                                       horae_future_task **runnable,
                                                       horae_future **future);

/* Runs the task on this thread. Returns HORAE_OK if this call ran it, even if the task failed: the
 * future has the outcome. Returns HORAE_TOO_LATE if the task had already been started or
 * cancelled. */
horae_status horae_future_task_run(horae_future_task *runnable);

/* Releases the future task. If its task never started, the task is cancelled. NULL is ignored. */
void horae_future_task_release(horae_future_task *runnable);

HORAE_END_API

#endif
