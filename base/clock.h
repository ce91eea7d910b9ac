/* The manual clock, as the library sees it.
 *
 * A thread "works for" a manual clock if it runs the tasks of an executor that uses the clock. It
 * counts as busy from hr_clock_engage until hr_clock_dismiss, except while it sleeps on an alarm
 * (hr_alarm_rest). The clock's time moves only while no such thread is busy.
 *
 * Whoever wakes a thread counts it as busy again at once, before it has run. So the clock never
 * sees every thread idle while work is on its way. */
#ifndef HORAE_BASE_CLOCK_H
#define HORAE_BASE_CLOCK_H

#include <horae/clock.h>

#include "base/list.h"
#include "base/lock.h"
#include "base/time.h"

/* A one-shot timer on a manual clock: `ring` is called when the clock reaches `at`. The owner
 * zeroes it and sets `ring` and `after_others`. After that, the clock's lock guards it. */
typedef struct hr_alarm {
    hr_link link;
    int64_t at;
    bool resting;                         /* a thread that works for the clock sleeps on it */
    bool after_others;                    /* from `at` on, it waits until no thread is busy */
    void (*ring)(struct hr_alarm *alarm); /* called under the clock's lock */
} hr_alarm;

/* A callback for steps of a manual clock. A step is a jump of the wall time, by a set or a
 * suspend. */
typedef struct hr_step_observer {
    hr_link link;
    void (*stepped)(
        struct hr_step_observer *observer); /* on the thread that did it; no lock held */
} hr_step_observer;

struct horae_clock {
    _Atomic size_t references;

    hr_mutex lock; /* guards the rest; the atomics may be read without it */
    _Atomic int64_t now;
    _Atomic int64_t offset; /* wall time less `now` */
    int64_t suspended;
    hr_link alarms; /* earliest first */
    hr_link never;  /* alarms set for HR_NEVER, which can only be cancelled */
    hr_link observers;
    const hr_step_observer *telling; /* the observer whose callback is running */
    size_t busy;
    bool moving;    /* one call at a time moves the clock */
    hr_link movers; /* threads that wait for `telling`, `busy` or `moving` to change */
};

/* The manual clock that this thread works for, if any. */
extern _Thread_local horae_clock *hr_clock_served;

/* Returns the system's wall time minus its monotonic time. The result stays the same until the wall
 * clock steps, so equal wall times convert to equal deadlines. It is never too large, so those
 * deadlines are never early. */
int64_t hr_system_offset(void);

/* Whether a change in the offset is a step of the wall clock. macOS slews only its wall clock, so
 * there the offset drifts all the time. A change of less than 10 ms is therefore followed, but does
 * not count as a step. */
static inline bool hr_is_step(int64_t offset_before, int64_t offset)
{
    const int64_t change = hr_subtract(offset, offset_before);
    return change >= 10 * HR_MS || change <= -10 * HR_MS;
}

/* A clock at one moment. Between two readings, a suspend adds as much to `offset` as to
 * `suspended`, and setting the clock changes `offset` alone. On the system's clock each of the two
 * may be 100 us too small. */
typedef struct {
    int64_t now;       /* monotonic time */
    int64_t offset;    /* wall time less that */
    int64_t suspended; /* time spent suspended so far */
} hr_reading;

/* In the next five functions, a NULL clock means the system's. hr_clock_read and hr_clock_read_at
 * take a manual clock's lock. */
hr_reading hr_clock_read(const horae_clock *clock);

/* A faster hr_clock_read, for a caller that has just read the monotonic time `now`. Unless the
 * system's clock has stepped, it makes one clock call instead of ten. */
hr_reading hr_clock_read_at(const horae_clock *clock, int64_t now);

static inline int64_t hr_clock_now(const horae_clock *clock)
{
    return clock ? atomic_load_explicit(&clock->now, memory_order_relaxed) : hr_now();
}

/* Wall time less monotonic time. */
static inline int64_t hr_clock_offset(const horae_clock *clock)
{
    return clock ? atomic_load_explicit(&clock->offset, memory_order_relaxed) : hr_system_offset();
}

static inline int64_t hr_clock_wall(const horae_clock *clock)
{
    return clock ? hr_add(hr_clock_now(clock), hr_clock_offset(clock))
                 : hr_system_time(CLOCK_REALTIME);
}

/* Whether this thread, which works for the clock, is the only one that is busy. False for NULL. */
bool hr_clock_waits_for_me(horae_clock *clock);

/* Add and remove an observer. Once hr_clock_unobserve returns, the observer's callback is not
 * running and will not be called again. */
void hr_clock_observe(horae_clock *clock, hr_step_observer *observer);
void hr_clock_unobserve(horae_clock *clock, hr_step_observer *observer);

/* These three do nothing to a NULL clock. */
horae_clock *hr_clock_retain(horae_clock *clock);
void hr_clock_engage(horae_clock *clock);
void hr_clock_dismiss(horae_clock *clock);

/* Sets or moves the alarm. One that is already due rings at once. */
void hr_alarm_set(horae_clock *clock, hr_alarm *alarm, int64_t at);

/* Sets the alarm, for a thread that is about to sleep until the alarm rings or is cancelled. If the
 * thread works for this clock, it does not count as busy until then. */
void hr_alarm_rest(horae_clock *clock, hr_alarm *alarm, int64_t at);

/* On return the alarm is not ringing and will not ring. */
void hr_alarm_cancel(horae_clock *clock, hr_alarm *alarm);

/* These two are for the thread that moves the clock, which holds its lock. hr_alarm_earliest
 * returns HR_NEVER if no alarm is set, and hr_alarms_ring rings those that are due. */
int64_t hr_alarm_earliest(const horae_clock *clock);
void hr_alarms_ring(horae_clock *clock);

#endif
