/* Futures: how a task ended, and the means to cancel it.
 *
 * A future is done once its task's cleanup has returned, so done always means that the library is
 * finished with `arg`. Every accepted task's future turns done, whatever drops the task. Futures
 * are reference counted, safe on any thread, and may outlive their executor.
 *
 * In a forked child, a future that was not done at the fork never will be: waits on it return
 * HORAE_SHUT_DOWN, and other calls change nothing. */
#ifndef HORAE_FUTURE_H
#define HORAE_FUTURE_H

#include <horae/task.h>
#include <stddef.h>

HORAE_BEGIN_API

typedef struct horae_future horae_future;

typedef enum {
    HORAE_CANCEL_PREVENTED, /* not running, and never will again */
    HORAE_CANCEL_RUNNING,   /* asked to stop; this run is its last */
    HORAE_CANCEL_TOO_LATE,  /* already done */
} horae_cancel_result;

/* Waits until the future is done, and returns its outcome: HORAE_OK, HORAE_FAILED or
 * HORAE_CANCELLED. `result` may be NULL; the result is borrowed until the last release.
 *
 * A wait that ends first returns HORAE_TIMED_OUT or HORAE_INTERRUPTED, and leaves the task alone.
 * HORAE_DEADLOCK comes from the task itself or its cleanup, and from two waits with no timeout:
 * that of the last of a pool's possible workers, when all of them wait for that pool's own work,
 * directly or through continuations and horae_future_all;
 * and that for a task behind this one in an ordered group. */
horae_status horae_future_get(horae_future *future, horae_duration timeout, void **result);

/* Like horae_future_get, but the caller comes to own the result and the library will not destroy
 * it. Later gets see NULL, and a later take returns HORAE_TOO_LATE. */
HORAE_MUST_CHECK horae_status horae_future_take(horae_future *future, horae_duration timeout,
                                                void **result);

/* What the task returned: for a series or a retry, from its latest run. 0 if it has not run. */
int horae_future_error(const horae_future *future);

/* Whether the task has ended and been cleaned up. Never blocks. False for NULL. */
bool horae_future_is_done(const horae_future *future);

/* Cancels the task, for good. One that is waiting leaves its queue, and its cleanup runs in this
 * call, unless another thread is already dropping it. One that is running is asked to stop, and is
 * not waited for; if it is a one-shot and returns 0 all the same, it keeps its result. A NULL
 * future is HORAE_CANCEL_TOO_LATE. */
horae_cancel_result horae_future_cancel(horae_future *future);

/* Cancels the task only if it is waiting, and says whether this call did. One that has started is
 * left alone, and is not asked to stop. */
bool horae_future_cancel_if_waiting(horae_future *future);

/* Cancels the task and waits until it is done. On HORAE_OK it is not running, will not run again
 * and its cleanup has returned, so `arg` may be freed.
 *
 * Blocks, and is not interrupted; any thread. From the task itself it cancels without waiting and
 * returns HORAE_DEADLOCK. */
horae_status horae_future_cancel_and_wait(horae_future *future);

/* Adds a reference, and returns `future`. */
horae_future *horae_future_retain(horae_future *future);

/* Drops a reference. It never cancels or waits. NULL is ignored. */
void horae_future_release(horae_future *future);

/* Makes a future that is done when all of `futures` are. If all succeeded it does; otherwise it
 * has the outcome and error of the first in the array that did not. With none, it is done at once.
 *
 * This and horae_future_any keep references of their own, and never cancel one of `futures`. */
HORAE_MUST_CHECK horae_status horae_future_all(horae_future *const futures[], size_t count,
                                               horae_future **all);

/* Makes a future that is done when one of `futures` is, with that one's outcome and error. Its
 * result is that future. `count` must not be 0. */
HORAE_MUST_CHECK horae_status horae_future_any(horae_future *const futures[], size_t count,
                                               horae_future **any);

/* In a continuation (see horae_future_then), the future that it follows: done, and borrowed until
 * the continuation's cleanup has returned. NULL in any other task. */
horae_future *horae_run_source(const horae_run *run);

/* If the task then returns 0, this run ends when `future` does, with its outcome, error and result,
 * and holds no thread meanwhile. It still counts as running: for cancelling, a run timeout, a
 * group, a series and shutdown. The run keeps its own reference to `future`.
 *
 * Asking the run to stop cancels `future`. A cancelled `future` fails the attempt, with the error
 * HORAE_TIMED_OUT after a run timeout and else HORAE_CANCELLED, unless the task itself was
 * cancelled.
 *
 * Inline continuations that `future` has when the task returns are over before the run ends, so
 * they may still use `arg`. Until then `run` too stays valid for horae_run_explain,
 * horae_run_no_retry, horae_run_retry_after, horae_run_snooze and horae_run_save, on any thread
 * that is about to complete `future` or is in such a continuation. A timeout or a cancel ends
 * `future` too, so such a thread must know that neither has come first. What follows a run, such as
 * hooks and cleanup, happens on the thread that ends `future`. A failed `future` also lends the run
 * its explanation, if the run has none of its own.
 *
 * Only the task calls this, once in a run: else HORAE_INVALID. It can also return HORAE_DEADLOCK
 * for the task's own future or one behind it in its ordered group, HORAE_NO_MEMORY, and under a run
 * timeout HORAE_NO_THREAD. After an error, or if the task returns non-zero, `future` is left
 * alone. */
HORAE_MUST_CHECK horae_status horae_run_finish_with(horae_run *run, horae_future *future);

HORAE_END_API

#endif
