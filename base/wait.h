/* The one way in which a thread sleeps until another wakes it. It stands in for a condition
 * variable, and also ends when the thread's run is asked to stop or a manual clock moves.
 *
 * The protocol is modelled in wait.pml. */
#ifndef HORAE_BASE_WAIT_H
#define HORAE_BASE_WAIT_H

#include <horae/status.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/lock.h"

/* One wait, on the waiting thread's stack. Starts zeroed. */
typedef struct hr_waiter {
    hr_link link; /* for the list of whatever is awaited */
    hr_futex state;
    horae_clock *clock; /* the manual clock that `alarm` is set on, if any */
    hr_alarm alarm;
} hr_waiter;

/* What ends a wait, other than hr_wake. */
typedef struct {
    int64_t until;        /* on the system's monotonic clock; HR_NEVER for no limit */
    horae_clock *clock;   /* if set, the thread counts as waiting on this manual clock... */
    int64_t clock_until;  /* ...until this time on it */
    bool uninterruptible; /* a request to stop does not end it */
    bool after_others; /* `clock_until` ends it only when no other thread is busy for the clock */
    bool punctual;     /* it is worth two system calls not to oversleep */
} hr_limit;

/* A limit of `until` on `clock`, which is manual or NULL. */
static inline hr_limit hr_until_on(horae_clock *clock, int64_t until)
{
    return (hr_limit){.until = clock ? HR_NEVER : until, .clock = clock, .clock_until = until};
}

static inline hr_limit hr_until(int64_t until)
{
    return hr_until_on(NULL, until);
}

/* Extends `limit`, for a wait on something that happens as `clock` moves. If this thread works for
 * that clock, it does not count as busy during the wait, so the clock can move. */
static inline hr_limit hr_also_on(hr_limit limit, horae_clock *clock)
{
    if (clock && clock == hr_clock_served) {
        limit.clock = clock;
        limit.clock_until = HR_NEVER;
    }
    return limit;
}

#define HR_UNTIL_WOKEN ((hr_limit){.until = HR_NEVER, .uninterruptible = true})

/* Releases `lock`, sleeps, and takes `lock` again. Before the call, and under `lock`, the caller
 * puts `waiter` where wakers will find it.
 *
 * Returns HORAE_OK, HORAE_TIMED_OUT or HORAE_INTERRUPTED. None of them says whether what was
 * awaited has happened: look again. */
horae_status hr_wait(hr_waiter *waiter, hr_mutex *lock, hr_limit limit);

/* Ends the wait. The caller holds `lock`, which must be a lock that the waiter takes before it
 * returns. */
void hr_wake(hr_waiter *waiter, hr_mutex *lock);

/* hr_wait and hr_wake for a list of waiters, with the longest waiting first. A waiter that
 * hr_wake_first picks gets HORAE_OK even if it also timed out or was interrupted, so that the
 * wake-up is not lost. */
horae_status hr_wait_in(hr_link *list, hr_mutex *lock, hr_limit limit);
bool hr_wake_first(hr_link *list, hr_mutex *lock);
void hr_wake_all(hr_link *list, hr_mutex *lock);

#endif
