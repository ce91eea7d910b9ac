/* The stop token: how a run learns that it should stop, and how its waits are cut short. */
#ifndef HORAE_BASE_STOP_H
#define HORAE_BASE_STOP_H

#include "base/wait.h"

enum {
    HR_STOP_CANCELLED = 1,
    HR_STOP_TIMED_OUT = 2,
    HR_STOP_HALTED = 4, /* by shutdown_now; never reset, so it stops a run about to start too */
};

typedef struct {
    _Atomic unsigned reasons; /* written under `lock` */

    /* Set by the running thread before the run starts. */
    horae_clock *clock; /* manual, or NULL */
    int64_t deadline;   /* the run's timeout on that clock, or HR_NEVER */
    bool hooked;        /* the run has set a hook and not yet cleared it */

    hr_mutex lock; /* guards the rest */
    hr_waiter *waiter;
    void (*hook)(void *arg);
    void *hook_arg;
    bool calling;     /* the hook has been taken for a call that has not returned */
    hr_link clearers; /* threads that wait for that call to return */
} hr_stop;

/* The token of the run that this thread is in. It is NULL outside a run, which includes hooks and
 * cleanups. */
extern _Thread_local hr_stop *hr_stop_current;

void hr_stop_init(hr_stop *stop, horae_clock *clock);

/* Why the run should stop; 0 if it should not. */
static inline unsigned hr_stop_reasons(const hr_stop *stop)
{
    /* Pairs with hr_stop_request: the run sees what was written before it was asked. */
    const unsigned reasons = atomic_load_explicit(&stop->reasons, memory_order_acquire);
    if (reasons)
        hr_note_acquire(&stop->reasons);
    const bool overdue = stop->deadline != HR_NEVER && hr_clock_now(stop->clock) >= stop->deadline;
    return overdue ? reasons | HR_STOP_TIMED_OUT : reasons;
}

/* Whether this thread is in a run that has been asked to stop. */
static inline bool hr_interrupted(void)
{
    return hr_stop_current && hr_stop_reasons(hr_stop_current);
}

/* Asks the run to stop, and wakes it if it is waiting. Returns true if the run has a hook. The
 * caller must then release its locks and call hr_stop_call_hook; the token stays alive until it
 * does. */
bool hr_stop_request(hr_stop *stop, unsigned reason);
void hr_stop_call_hook(hr_stop *stop);

/* These are the two halves of hr_stop_request, so that many runs can all be asked to stop before
 * any hook is called. Any thread may call hr_stop_take_hook. It returns false unless the run has
 * been asked to stop. */
void hr_stop_announce(hr_stop *stop, unsigned reason);
bool hr_stop_take_hook(hr_stop *stop);

/* Replaces the hook, after waiting for a call in progress. If the run has already been asked to
 * stop, the new hook is called at once instead. Only the running thread calls it. */
void hr_stop_set_hook(hr_stop *stop, void (*hook)(void *arg), void *arg);

/* Readies the token for the next run, and returns why the last one was asked to stop. */
unsigned hr_stop_reset(hr_stop *stop);

#endif
