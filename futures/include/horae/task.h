/* Tasks, and the calls that a task can make while it runs. */
#ifndef HORAE_TASK_H
#define HORAE_TASK_H

#include <horae/duration.h>
#include <horae/status.h>
#include <stdbool.h>

HORAE_BEGIN_API

/* One run of a task, which is one call of its `fn`. The pointer is valid during that run, and only
 * on the run's thread. Other threads may pass it only to horae_run_should_stop.
 * horae_run_finish_with describes a few more exceptions. */
typedef struct horae_run horae_run;

/* Work to do. A task is passed by value and copied. Only `fn` is required.
 *
 * If the call that takes a task returns an error, none of the task's functions is called, and the
 * caller still owns `arg`. (horae_invoke_all and horae_invoke_any are the exceptions: they clean up
 * after most errors too.) If the call succeeds, `finished` and then `cleanup` are each called
 * exactly once, however the task ends. After that the library never touches `arg` again.
 *
 * Those two functions run on the worker, or on the thread that cancelled or dropped the task. So
 * they can run inside horae_future_cancel, a submit or a shutdown, under whatever locks the caller
 * of that holds. They never run under a lock of the library's. */
typedef struct horae_task {
    /* Does the work. It returns 0 for success. Any other value is the run's error. */
    int (*fn)(void *arg, horae_run *run) HORAE_ZERO_;
    void *arg HORAE_ZERO_;
    /* Called when the task has ended. `outcome` is HORAE_OK, HORAE_FAILED or HORAE_CANCELLED, and
     * `error` is what `fn` last returned. */
    void (*finished)(void *arg, horae_status outcome, int error) HORAE_ZERO_;
    /* Called last. This is the place to free `arg`. */
    void (*cleanup)(void *arg) HORAE_ZERO_;
    const char *name HORAE_ZERO_; /* copied; for diagnostics */
    int priority HORAE_ZERO_;     /* in an executor with a priority queue, higher runs first */
} horae_task;

/* Sets the task's result, which horae_future_get gives out even if the task fails. If `destroy` is
 * not NULL, it is called on the result when another result replaces it, or when the future's last
 * reference is released. The result outlives the task, so it must not point into anything that
 * `cleanup` frees. */
void horae_run_set_result(horae_run *run, void *result, void (*destroy)(void *));

/* Says in words why this run is failing. The failure hook gets the text, the default log line shows
 * it, and a store keeps it with a dead job. The text is copied, and cut to 2,000 bytes. A later
 * call replaces it, and NULL clears it.
 *
 * This call does not fail the run: return non-zero for that. The text is dropped if the run
 * succeeds, or if there is no memory to copy it. A run that fails after its timeout with no text of
 * its own gets "timed out". */
void horae_run_explain(horae_run *run, const char *text);

/* Returns true if the run has been asked to stop: by a cancel, a timeout or
 * horae_executor_shutdown_now. From then on, the library's waits in this run return
 * HORAE_INTERRUPTED. If the task then returns non-zero, it has given up. It ends as cancelled, or
 * as failed if a run timeout stopped it. */
bool horae_run_should_stop(const horae_run *run);

/* Sleeps for `duration` on the task's clock, which may be its scheduler's manual clock, and returns
 * HORAE_OK. If the run is asked to stop, it returns HORAE_INTERRUPTED at once. */
horae_status horae_run_sleep(horae_run *run, horae_duration duration);

/* Sets the run's stop hook: `hook` is called once, with `arg`, when the run is asked to stop. Use
 * it to wake a task that blocks outside the library, as in poll() or read(). The hook runs on the
 * thread that asks the run to stop, or in this call if the run has been asked already. It should be
 * brief. If the task sees the request for itself and returns first, the hook may never be called.
 *
 * A later call replaces the hook, and a NULL `hook` clears it. Either waits for a call of the old
 * hook that is in progress. The library clears the hook after the task's `fn` has returned. So if
 * `arg` is on the stack of `fn`, clear the hook yourself before you return.
 *
 * Only the task itself may call this. If the run has a timeout, the call needs the scheduler's
 * timeout thread, and so can fail with HORAE_NO_MEMORY or HORAE_NO_THREAD. */
horae_status horae_run_on_stop(horae_run *run, void (*hook)(void *arg), void *arg);

/* Returns how many earlier ticks of a late series were merged into this run (see horae_late). It is
 * 0 if the run is on time. */
uint64_t horae_run_missed(const horae_run *run);

/* Returns the number of this attempt. The first is 1, and a series starts again from 1 at each
 * tick. */
unsigned horae_run_attempt(const horae_run *run);

/* Not for programs: the <horae/horae.hpp> of version 0.2 logs an exception with it. */
void horae_report_exception_(const char *name, const char *what);

HORAE_END_API

#endif
