/* Futures. A task's future tells how the task ended, and lets you cancel it.
 *
 * A future is done only once its task's cleanup has returned. So when a future is done, the library
 * has finished with the task's `arg`. The future of every accepted task becomes done in the end,
 * even if the task is dropped. Futures are reference counted, are safe on any thread, and may
 * outlive their executor.
 *
 * In a forked child, a future that was not done at the fork never will be. Waits on it return
 * HORAE_SHUT_DOWN, and other calls change nothing. */
#ifndef HORAE_FUTURE_H
#define HORAE_FUTURE_H

#include <horae/task.h>
#include <stddef.h>

HORAE_BEGIN_API

typedef struct horae_future horae_future;

/* What horae_future_cancel found. */
typedef enum {
    HORAE_CANCEL_PREVENTED, /* the task is not running, and will never run again */
    HORAE_CANCEL_RUNNING,   /* the task is running and was asked to stop; this run is its last */
    HORAE_CANCEL_TOO_LATE,  /* the future was already done */
} horae_cancel_result;

/* Waits up to `timeout` for the future to be done, and returns the task's outcome: HORAE_OK,
 * HORAE_FAILED or HORAE_CANCELLED. If `result` is not NULL, it gets the task's result, or NULL if
 * there is none. The future still owns the result, which is valid until the future's last reference
 * is released.
 *
 * If the wait ends first, the task is not affected. The call then returns HORAE_TIMED_OUT, or
 * HORAE_INTERRUPTED if the caller is a task that was asked to stop.
 *
 * It returns HORAE_DEADLOCK instead of waiting in these cases:
 *
 *   - The caller is the future's own task, or that task's cleanup.
 *   - The wait has no timeout, and the caller is the last worker that its pool can have. The caller
 *     and all the other workers would be waiting for that pool's own tasks, directly or through
 *     continuations and horae_future_all.
 *   - The wait has no timeout, and the future's task is behind the caller's in an ordered group. */
horae_status horae_future_get(horae_future *future, horae_duration timeout, void **result);

/* Like horae_future_get, but the caller becomes the owner of the result, and the library will not
 * destroy it. `result` must not be NULL. After that, horae_future_get gives a NULL result, and
 * another take returns HORAE_TOO_LATE. This holds whatever the task's outcome, so a task that
 * failed may still give you a result to free. */
HORAE_MUST_CHECK horae_status horae_future_take(horae_future *future, horae_duration timeout,
                                                void **result);

/* Returns what the task's `fn` returned, or 0 if it has not run. For a series or a retry, this is
 * from the latest run. For a promise, it is the error that horae_promise_fail gave. A run that uses
 * horae_run_finish_with gets its error as that call describes. */
int horae_future_error(const horae_future *future);

/* Returns true if the task has ended and its cleanup has returned. It never blocks. Returns false
 * for NULL. */
bool horae_future_is_done(const horae_future *future);

/* Cancels the task, so that it starts no further run. A waiting task leaves its queue, and its
 * cleanup runs in this call, unless another thread is already dropping the task. A running task is
 * asked to stop, and this call does not wait for it. If a running one-shot task returns 0 all the
 * same, it has succeeded and keeps its result. Returns HORAE_CANCEL_TOO_LATE for a NULL future. */
horae_cancel_result horae_future_cancel(horae_future *future);

/* Cancels the task only if it is waiting. Returns true if this call cancelled it. A series or a
 * retry is also waiting between its runs. A task that is running is left alone, and is not asked to
 * stop. */
bool horae_future_cancel_if_waiting(horae_future *future);

/* Cancels the task and waits until it is done. On HORAE_OK the task is not running, will not run
 * again and its cleanup has returned, so `arg` may be freed.
 *
 * Any thread may call this. The wait is not interrupted, even if the caller is a task that is asked
 * to stop. If the task itself calls this, it is cancelled, and the call returns HORAE_DEADLOCK
 * without waiting. */
horae_status horae_future_cancel_and_wait(horae_future *future);

/* Adds a reference, and returns `future`. */
horae_future *horae_future_retain(horae_future *future);

/* Drops a reference to the future. This never cancels the task or waits for it. NULL is ignored. */
void horae_future_release(horae_future *future);

/* Makes a future, `*all`, that is done when all `count` of `futures` are done. It succeeds if they
 * all did. Otherwise it has the outcome and error of the first one in the array that did not
 * succeed. If `count` is 0, it is done at once. The caller releases it.
 *
 * This call and horae_future_any take their own references to `futures`, so the caller may release
 * its own. They never cancel one of `futures`. */
HORAE_MUST_CHECK horae_status horae_future_all(horae_future *const futures[], size_t count,
                                               horae_future **all);

/* Makes a future, `*any`, that is done as soon as one of `futures` is done, and has that one's
 * outcome and error. Its result is a reference to that future: horae_future_get lends it, and after
 * horae_future_take the caller must release it. The caller always releases `*any` itself. `count`
 * must not be 0. */
HORAE_MUST_CHECK horae_status horae_future_any(horae_future *const futures[], size_t count,
                                               horae_future **any);

/* In a continuation (see horae_future_then), returns the future that the continuation follows. That
 * future is done. It is borrowed, and stays valid until the continuation's cleanup has returned. In
 * any other task, returns NULL. */
horae_future *horae_run_source(const horae_run *run);

/* Lets a run go on after its `fn` has returned, without holding a thread. Call this and then return
 * 0. The run then ends when `future` does, with that future's outcome, error and result. Until then
 * the run still counts as running, for a cancel, a run timeout, a group, a series and shutdown. The
 * run takes its own reference to `future`.
 *
 * If the run is asked to stop, `future` is cancelled. When `future` is cancelled, the attempt
 * fails, unless the task itself was cancelled. The attempt's error is HORAE_TIMED_OUT after a run
 * timeout, and HORAE_CANCELLED otherwise. If `future` fails and the run has no explanation of its
 * own (see horae_run_explain), the run gets the future's.
 *
 * What follows a run, such as hooks and cleanup, happens on the thread that ends `future`. Before
 * that come the inline continuations (those with no executor) that `future` had when `fn` returned.
 * So those may still use the task's `arg`.
 *
 * Until the run ends, `run` stays valid for horae_run_explain, horae_run_no_retry,
 * horae_run_retry_after, horae_run_snooze and horae_run_save. They may be called from such a
 * continuation, or from any thread that is about to complete `future`. A timeout or a cancel also
 * ends `future`, and with it the run, so such a thread must make sure that neither has come first.
 *
 * Only the task itself may call this, and only once in a run. Otherwise it returns HORAE_INVALID.
 * It returns HORAE_DEADLOCK if `future` is the task's own, or is that of a task behind it in its
 * ordered group. It can also return HORAE_NO_MEMORY or, if the run has a timeout, HORAE_NO_THREAD.
 * If the call fails, or `fn` returns non-zero, `future` is left alone. */
HORAE_MUST_CHECK horae_status horae_run_finish_with(horae_run *run, horae_future *future);

HORAE_END_API

#endif
