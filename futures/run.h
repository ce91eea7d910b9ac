/* A run is one call of a task's `fn`. To settle a run is to act on its outcome, by ending the task
 * or arranging its next run. That is separate from the call, and may happen on any thread. One
 * horae_run is used again for run after run. */
#ifndef HORAE_FUTURES_RUN_H
#define HORAE_FUTURES_RUN_H

#include <pthread.h>

#include "futures/advice.h"
#include "futures/frame.h"
#include "futures/listener.h"
#include "futures/memory.h"

struct horae_run {
    hr_frame frame; /* its `task` is the one that is running */
    hr_outcome outcome;
    hr_advice advice;
    hr_stop stop;
    hr_surplus surplus;   /* empty slabs, for the owner to free */
    int64_t due, started; /* for the owner */
    bool skipped;         /* the owner has claimed the task only to drop it */

    /* These three are for a deferred run: see deferred.h. */
    hr_listener awaited;
    const struct hr_deferral *deferral;
    void (*settle)(horae_run *run);
};

void hr_run_init(horae_run *run, const void *owner, horae_clock *clock);

static inline hr_task *hr_run_task(const horae_run *run)
{
    return hr_frame_task(&run->frame);
}

static inline void hr_run_set_task(horae_run *run, hr_task *task)
{
    atomic_store_explicit(&run->frame.task, task, memory_order_relaxed);
}

/* Makes `task` RUNNING in `run`. Called under the lock that took it from its queue. */
static inline void hr_run_claim(horae_run *run, hr_task *task)
{
    run->outcome = (hr_outcome){0};
    run->advice = (hr_advice){0};
    hr_run_set_task(run, task);
    task->entry.run = run;
    hr_task_set_phase(task, HR_RUNNING);
}

/* Call these two before and after the user's function, and pass the first's result to the second.
 */
static inline unsigned hr_run_before_call(horae_run *run)
{
    hr_witness_no_locks();
    hr_stop_current = &run->stop;
    return hr_generation;
}

static inline void hr_run_after_call(const horae_run *run, unsigned generation)
{
    hr_stop_current = NULL;
    /* A child that returns from the task that forked it would go on to run the parent's queue. */
    if (hr_generation != generation && run->frame.serves)
        pthread_exit(NULL);
}

/* Calls the task's `fn`, within the run's frame, and sets `outcome`. */
void hr_run_call(horae_run *run);

/* Lock held. Call this as the task leaves RUNNING. No cancel can reach the run from then on. */
static inline void hr_run_detach(horae_run *run)
{
    hr_stop_reset(&run->stop);
}

/* Sets `outcome`'s error, and its status to suit. */
static inline void hr_run_set_error(horae_run *run, int error)
{
    const bool gave_up =
        error != 0 && hr_stop_reasons(&run->stop) & (HR_STOP_CANCELLED | HR_STOP_HALTED);
    run->outcome.error = error;
    run->outcome.status = error == 0 ? HORAE_OK : gave_up ? HORAE_CANCELLED : HORAE_FAILED;
    run->outcome.unreported = run->outcome.status == HORAE_FAILED;
}

/* If the run has failed after its timeout and has not said why, this says so for it. Call it after
 * hr_run_set_error. */
void hr_run_explain_timeout(horae_run *run);

/* The stop hook of a deferred run. It cannot cancel the future itself, because that would end the
 * run, and ending a run waits for its hook to return. So it only takes a reference to the future,
 * and the hook's caller cancels it afterwards. */
void hr_retain_for_cancel(void *future);

/* No lock held. Calls the stop hook that hr_stop_request asked for. If that is
 * hr_retain_for_cancel, returns the future, which the caller must cancel and release. Otherwise
 * returns NULL. */
hr_task *hr_run_call_stop_hook(horae_run *run);

#endif
