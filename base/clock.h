/* The manual clock, as the library sees it.
 *
 * Time moves only while no thread that works for the clock is busy. Such a thread is busy from
 * when it is engaged until it is dismissed, except while it rests on an alarm. Whoever wakes it
 * counts it as busy again at once, before it has run, so there is no moment at which work is on
 * its way but the clock sees none. */
#ifndef HORAE_BASE_CLOCK_H
#define HORAE_BASE_CLOCK_H

#include <horae/clock.h>

#include "base/list.h"
#include "base/lock.h"
#include "base/time.h"

/* Rings once: when the clock reaches `at`. Starts zeroed but for `ring` and
 * `after_others`; the clock's lock guards it. */
typedef struct hr_alarm {
    hr_link link;
    int64_t at;
    bool resting;                         /* a thread that works for the clock sleeps on it */
    bool after_others;                    /* from `at` on, it waits until no thread is busy */
    void (*ring)(struct hr_alarm *alarm); /* called under the clock's lock */
} hr_alarm;

/* Is told when the wall time has been set, or moved by a suspend. */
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
    hr_link never;  /* those that wait only to be cancelled */
    hr_link observers;
    const hr_step_observer *telling; /* the one that is being told */
    size_t busy;
    bool moving;    /* one call at a time moves the clock */
    hr_link movers; /* waiting for any of those three to change */
};

/* The manual clock that this thread works for, if any. */
extern _Thread_local horae_clock *hr_clock_served;

/* The system's wall time less its monotonic time. It is the same number from one step to the next,
 * so equal wall times make equal deadlines; and never too large, so those are not early. */
int64_t hr_system_offset(void);

/* On macOS, which slews only its wall clock, that offset also drifts all the time. So a change of
 * less than 10 ms is followed, but does not count as a step. */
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

/* In these five, a NULL clock is the system's. The first two take a manual clock's lock. */
hr_reading hr_clock_read(const horae_clock *clock);

/* The same, for a caller that has just read `now`. Unless the system's clock has stepped, this
 * makes one clock call where that makes ten. */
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

/* On return from the second, the observer is not being told and will not be. */
void hr_clock_observe(horae_clock *clock, hr_step_observer *observer);
void hr_clock_unobserve(horae_clock *clock, hr_step_observer *observer);

/* These three do nothing to a NULL clock. */
horae_clock *hr_clock_retain(horae_clock *clock);
void hr_clock_engage(horae_clock *clock);
void hr_clock_dismiss(horae_clock *clock);

/* Sets or moves the alarm. One that is already due rings at once. */
void hr_alarm_set(horae_clock *clock, hr_alarm *alarm, int64_t at);

/* The same, for a thread that is about to sleep until it rings or is cancelled. */
void hr_alarm_rest(horae_clock *clock, hr_alarm *alarm, int64_t at);

/* On return the alarm is not ringing and will not ring. */
void hr_alarm_cancel(horae_clock *clock, hr_alarm *alarm);

#endif
