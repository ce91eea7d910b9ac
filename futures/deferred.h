/* A deferred run is one whose `fn` has returned, but which ends only when another future does: see
 * horae_run_finish_with. It has no thread meanwhile. Asking it to stop cancels that future. */
#ifndef HORAE_FUTURES_DEFERRED_H
#define HORAE_FUTURES_DEFERRED_H

#include "futures/run.h"

/* horae_run_finish_with puts this table in the run, so that only a program which makes that call
 * links deferred.c. */
typedef struct hr_deferral {
    void (*defer)(horae_run *run, void (*settle)(horae_run *run));
    void (*adopt_outcome)(horae_run *run);
} hr_deferral;

/* Whether the run is to be deferred. Ask this after hr_run_call. */
static inline bool hr_run_is_deferred(const horae_run *run)
{
    return run->awaited.followed != NULL;
}

/* No lock held, and the thread has left the run's frame. Arranges for `settle` to be called once
 * the future is done and its inline continuations have returned. The thread that brings that about
 * makes the call, and may be this one. */
static inline void hr_run_defer(horae_run *run, void (*settle)(horae_run *run))
{
    run->deferral->defer(run, settle);
}

/* Gives the run its future's outcome. `settle` calls this first, inside the run's frame. */
static inline void hr_run_adopt_outcome(horae_run *run)
{
    run->deferral->adopt_outcome(run);
}

#endif
