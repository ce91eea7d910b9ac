/* A timer that lives inside your own struct, and is started, moved, stopped and started again for
 * as long as that lives. It has no future and no argument: its function finds the struct from the
 * timer's address. It fires among its scheduler's tasks, in one deadline order, and never early.
 *
 * Every call but horae_timer_init is safe on any thread, at any time, in the timer's function too.
 */
#ifndef HORAE_TIMER_H
#define HORAE_TIMER_H

#include <horae/scheduler.h>

HORAE_BEGIN_API

/* It must not be moved, copied, freed or initialised again while it is armed, or while a call on it
 * is in progress. From when it expires until its function returns, only that function may. */
typedef struct {
    uint64_t opaque[6];
} horae_timer;

/* Leaves the timer stopped. This cannot fail, and needs no undoing.
 *
 * `fn` runs on a worker, or in the caller's loop, once for each time that the timer expires. It
 * never overlaps itself. It may start the timer again or, if that is not armed, free it.
 *
 * Shutdown disarms every timer, and destroy waits for a function that is running. After destroy a
 * timer may only be freed or initialised again. */
void horae_timer_init(horae_timer *timer, horae_scheduler *scheduler,
                      void (*fn)(horae_timer *timer));

/* Arms the timer to expire `delay` from now; if it is armed already, moves it. A negative delay is
 * 0. If its function is running, the next call comes after that has returned.
 *
 * HORAE_SHUT_DOWN after a shutdown. HORAE_INVALID if the timer is zeroed, or has no scheduler or no
 * function. Only a timer that is neither armed nor running can meet HORAE_NO_MEMORY or
 * HORAE_NO_THREAD, and `max_pending` refuses none. */
horae_status horae_timer_start(horae_timer *timer, horae_duration delay);

/* Disarms the timer, and says whether it was armed. It does not wait: on another thread, the
 * function may be running or about to. */
bool horae_timer_stop(horae_timer *timer);

/* Disarms the timer and waits for its function. On HORAE_OK it is neither armed nor running, so it
 * may be freed. A start meanwhile, as by the function, returns HORAE_OK and is undone. It uses the
 * timer after the function has returned, so it is not for one whose function frees it.
 *
 * Blocks, and is not interrupted. It only disarms, and returns HORAE_DEADLOCK, from the function
 * itself, or from that of another timer of the scheduler which the function is waiting for in this
 * way. A zeroed timer counts as stopped. */
horae_status horae_timer_stop_and_wait(horae_timer *timer);

HORAE_END_API

#endif
