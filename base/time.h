/* Inside the library a time is an int64_t of nanoseconds on some clock. */
#ifndef HORAE_BASE_TIME_H
#define HORAE_BASE_TIME_H

#include <horae/duration.h>
#include <time.h>

#define HR_NEVER INT64_MAX
#define HR_AT_ONCE INT64_MIN

#define HR_US INT64_C(1000)
#define HR_MS INT64_C(1000000)
#define HR_SECOND INT64_C(1000000000)

/* The latest time whose seconds fit in 32 bits. */
#define HR_LATEST_TIME32 (INT32_MAX * HR_SECOND)

static inline int64_t hr_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t hr_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t hr_add(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (b > 0 ? INT64_MAX : INT64_MIN) : sum;
}

static inline int64_t hr_subtract(int64_t a, int64_t b)
{
    int64_t difference;
    return __builtin_sub_overflow(a, b, &difference) ? (b < 0 ? INT64_MAX : INT64_MIN) : difference;
}

/* Returns when a delay that starts at `now` ends. A negative delay counts as zero. */
static inline int64_t hr_after(int64_t now, horae_duration delay)
{
    return hr_add(now, hr_max(delay.ns, 0));
}

static inline int64_t hr_system_time(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * HR_SECOND + now.tv_nsec;
}

/* The system's monotonic clock, which stands still during a suspend. */
int64_t hr_now(void);

/* Reads a thread's CPU clock; 0 once the thread has ended. */
static inline int64_t hr_cpu_clock_time(clockid_t clock)
{
    struct timespec used;
    return clock_gettime(clock, &used) == 0 ? (int64_t)used.tv_sec * HR_SECOND + used.tv_nsec : 0;
}

/* Sleeps for a millisecond, or until `until` if that is sooner. This replaces a wait that the
 * system refused. Callers retry at once, so without the sleep they would spin. */
void hr_nap(int64_t until);

/* Returns how far `clock` is ahead of the monotonic clock, and never overstates it. The result
 * stays the same until `clock` steps, unless the two clocks drift. `*kept` caches it: it starts at
 * zero, and only this function writes it. */
int64_t hr_system_lead(clockid_t clock, _Atomic int64_t *kept);

/* Returns when a wait with this timeout must end, on the system's monotonic clock. The two common
 * cases, no waiting and no limit, do not read the clock. */
static inline int64_t hr_deadline(horae_duration timeout)
{
    if (timeout.ns <= 0)
        return HR_AT_ONCE;
    return timeout.ns == HR_NEVER ? HR_NEVER : hr_after(hr_now(), timeout);
}

/* Saturates where time_t has 32 bits, as it has on a 32-bit system with glibc before 2.34. */
static inline struct timespec hr_timespec(int64_t time)
{
    if (sizeof(time_t) < sizeof time)
        time = hr_min(time, HR_LATEST_TIME32);
    return (struct timespec){.tv_sec = (time_t)(time / HR_SECOND),
                             .tv_nsec = (long)(time % HR_SECOND)};
}

#endif
