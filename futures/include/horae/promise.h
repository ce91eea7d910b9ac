/* Futures that need no executor: a promise, which any code can complete, and a future task, which
 * any thread can run. Each is the producing end of an ordinary future, and is released apart from
 * it. Released unfinished, it ends its future as cancelled, so that nobody hangs. */
#ifndef HORAE_PROMISE_H
#define HORAE_PROMISE_H

#include <horae/future.h>

HORAE_BEGIN_API

typedef struct horae_promise horae_promise;
typedef struct horae_future_task horae_future_task;

/* Makes a future that is done when you complete or fail the promise. Release both. */
HORAE_MUST_CHECK horae_status horae_promise_create(horae_promise **promise, horae_future **future);

/* Ends the future as HORAE_OK, with a result that it now owns (see horae_run_set_result). Inline
 * continuations run in this call.
 *
 * Any thread; the first call wins. HORAE_TOO_LATE if the future was completed or cancelled
 * before: then the caller still owns `result`. */
horae_status horae_promise_set(horae_promise *promise, void *result, void (*destroy)(void *));

/* The same, ending it as HORAE_FAILED. `error` must not be 0. */
horae_status horae_promise_fail(horae_promise *promise, int error);

/* Lets go of the promise. Its future is cancelled if it is not yet done. NULL is ignored. */
void horae_promise_release(horae_promise *promise);

/* Wraps a task so that it runs when, and where, horae_future_task_run is called. */
HORAE_MUST_CHECK horae_status horae_future_task_create(horae_task task,
                                                       horae_future_task **runnable,
                                                       horae_future **future);

/* Runs the task on this thread. HORAE_OK if this call ran it, whatever the outcome;
 * HORAE_TOO_LATE if it had been started or cancelled before. */
horae_status horae_future_task_run(horae_future_task *runnable);

/* Lets go of the runnable. Its task is cancelled if it never started. NULL is ignored. */
void horae_future_task_release(horae_future_task *runnable);

HORAE_END_API

#endif
