/* A timer that you embed in your own struct. You can start, move, stop and restart it for as long
 * as that struct lives. It has no future, and its function gets no argument but the timer, from
 * whose address it can find your struct. Timers and the scheduler's tasks share one deadline order,
 * and a timer never fires early.
 *
 * A timer is armed from when it is started until it expires or is stopped. Every call but
 * horae_timer_init is safe on any thread and at any time, even from the timer's own function. */
#ifndef HORAE_TIMER_H
#define HORAE_TIMER_H

#include <horae/scheduler.h>

HORAE_BEGIN_API

/* A timer. Do not move it in memory, copy it, free it or initialise it again while it is armed, or
 * while a call on it is in progress. From when it expires until its function returns, only that
 * function may do those things. */
typedef struct {
    uint64_t opaque[6];
} horae_timer;

/* Initialises the timer, which is then not armed. This cannot fail, and there is no matching call
 * to destroy a timer.
 *
 * `fn` is called once each time the timer expires, on a worker of `scheduler` or, if that is
 * caller-driven, in horae_scheduler_run_due. Two calls of `fn` for one timer never overlap. `fn`
 * may start the timer again, or free it if it is not armed.
 *
 * Shutting the scheduler down disarms all its timers, and destroying the scheduler waits for any
 * `fn` that is running. After the scheduler is destroyed, a timer may only be freed or initialised
 * again. */
void horae_timer_init(horae_timer *timer, horae_scheduler *scheduler,
                      void (*fn)(horae_timer *timer));

/* Arms the timer to expire `delay` from now. If it is already armed, this replaces its deadline. A
 * negative delay counts as 0. If the timer's function is running, the next call of it comes only
 * after this one has returned.
 *
 * Returns HORAE_SHUT_DOWN if the scheduler has been shut down. Returns HORAE_INVALID if the timer
 * is all zeros, or was initialised with no scheduler or no function. It can return HORAE_NO_MEMORY
 * or HORAE_NO_THREAD, but only if the timer is neither armed nor running. The scheduler's
 * `max_pending` does not apply to timers. */
horae_status horae_timer_start(horae_timer *timer, horae_duration delay);

/* Disarms the timer, and returns true if it was armed. It does not wait, so the timer's function
 * may be running, or about to run, on another thread. */
bool horae_timer_stop(horae_timer *timer);

/* Disarms the timer, and waits until its function is not running. On HORAE_OK the timer is neither
 * armed nor running, so it may be freed. If the timer is started during the wait, for example by
 * its function, that start returns HORAE_OK but is undone. This call uses the timer after the
 * function has returned, so do not use it on a timer whose function frees it. A timer that is all
 * zeros counts as stopped.
 *
 * The wait is not interrupted, even if the caller is a task that is asked to stop. In two cases the
 * call only disarms the timer, and returns HORAE_DEADLOCK without waiting:
 *
 *   - The caller is the timer's own function.
 *   - The caller is the function of another timer of the same scheduler, and this timer's function
 *     is itself waiting for that one in horae_timer_stop_and_wait. */
horae_status horae_timer_stop_and_wait(horae_timer *timer);

HORAE_END_API

#endif
