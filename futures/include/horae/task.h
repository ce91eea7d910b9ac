/* Tasks, and what a task can ask and say while it runs. */
#ifndef HORAE_TASK_H
#define HORAE_TASK_H

#include <horae/duration.h>
#include <horae/status.h>
#include <stdbool.h>

HORAE_BEGIN_API

/* One run of a task. Valid during that run, on its thread; only horae_run_should_stop may be called
 * from others. horae_run_finish_with makes a few more exceptions. */
typedef struct horae_run horae_run;

/* Work to do. It is passed by value and copied; only `fn` is required.
 *
 * If the call that takes a task returns an error, none of its functions is called and the caller
 * still owns `arg`. Otherwise `finished` and then `cleanup` are called exactly once, however the
 * task ends, and the library never touches `arg` again. They run on the worker, or on the thread
 * that cancelled or dropped the task. So they can run inside horae_future_cancel, a submit or a
 * shutdown, under whatever locks that caller holds. They never run under a library lock. */
typedef struct horae_task {
    int (*fn)(void *arg, horae_run *run)
        HORAE_ZERO_; /* returns 0 for success, anything else as its error */
    void *arg HORAE_ZERO_;
    /* Told HORAE_OK, HORAE_FAILED or HORAE_CANCELLED, and what `fn` last returned. */
    void (*finished)(void *arg, horae_status outcome, int error) HORAE_ZERO_;
    void (*cleanup)(void *arg) HORAE_ZERO_;
    const char *name HORAE_ZERO_; /* copied; for diagnostics */
    int priority HORAE_ZERO_;     /* in an executor with a priority queue, higher runs first */
} horae_task;

/* Sets the task's result. `destroy`, if not NULL, is called on it when it is replaced or at the
 * future's last release. It must not point into what cleanup frees. */
void horae_run_set_result(horae_run *run, void *result, void (*destroy)(void *));

/* Says in words why this run is failing. The failure hook and its default line show the text, and a
 * store keeps it with a dead job. It is copied, and cut to 2,000 bytes. A later call replaces it,
 * and NULL clears it.
 *
 * This does not fail the run: return non-zero for that. If the run succeeds, or memory has run out,
 * the text is dropped. */
void horae_run_explain(horae_run *run, const char *text);

/* Whether the run was cancelled, timed out, or met horae_executor_shutdown_now. Once it is true,
 * the library's waits in this run return HORAE_INTERRUPTED. A task that then returns non-zero has
 * given up: it ends as cancelled or, after a run timeout, as failed. */
bool horae_run_should_stop(const horae_run *run);

/* Sleeps on the task's clock. HORAE_OK, or HORAE_INTERRUPTED as soon as the run should stop. */
horae_status horae_run_sleep(horae_run *run, horae_duration duration);

/* Has `hook` called once when the run should stop, so that it can wake a task blocked in its own
 * poll() or read(). It runs on the thread that asks, or at once if one already has; it should be
 * brief. A task that sees the request for itself and returns first may never have it called.
 *
 * A later call replaces the hook and NULL clears it; either waits for a call in progress. The
 * hook is cleared when `fn` returns, which is too late if `arg` is on its stack.
 *
 * Only the task calls this. Under a run timeout it needs the scheduler's timeout thread, and can
 * fail with HORAE_NO_MEMORY or HORAE_NO_THREAD. */
horae_status horae_run_on_stop(horae_run *run, void (*hook)(void *arg), void *arg);

/* How many earlier ticks of a late series were merged into this run; 0 if it is on time. */
uint64_t horae_run_missed(const horae_run *run);

/* Which attempt this is, from 1. */
unsigned horae_run_attempt(const horae_run *run);

/* Not for programs: the <horae/horae.hpp> of version 0.2 logs an exception with it. */
void horae_report_exception_(const char *name, const char *what);

HORAE_END_API

#endif
