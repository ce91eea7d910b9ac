/* Steps of the wall clock. POSIX does not report them, so a watch looks for them. */
#include "base/posix/wall.h"

#include "base/clock.h"
#include "base/fork.h"
#include "base/posix/dialect.h"

static const int64_t LOOK_EVERY = HR_SECOND;

/* On macOS the two clocks also drift apart. This keeps that from counting as a step at each look.
 */
static const int64_t LEAST_STEP = 10 * HR_MS;

struct hr_wall_watch {
    const atomic_size_t *jobs;
    hr_futex interrupted;
    int64_t offset; /* the clock's, as of the last step; only the thread that waits uses it */
};

hr_wall_watch *hr_wall_watch_open(const atomic_size_t *jobs)
{
    hr_wall_watch *const watch = malloc(sizeof *watch);
    if (watch)
        *watch = (hr_wall_watch){.jobs = jobs, .offset = hr_system_offset()};
    return watch;
}

void hr_wall_watch_close(hr_wall_watch *watch)
{
    free(watch);
}

bool hr_wall_watch_await_until(hr_wall_watch *watch, int64_t until)
{
    if (atomic_load(watch->jobs) > 0)
        until = hr_min(until, hr_now() + LOOK_EVERY);
    hr_futex_wait(&watch->interrupted, false, until);
    /* Pairs with the exchange below: the next call sees what the interruption was about. */
    atomic_exchange(&watch->interrupted, false);

    const int64_t offset = hr_system_offset();
    if (llabs(offset - watch->offset) < LEAST_STEP)
        return false;
    watch->offset = offset;
    return true;
}

bool hr_wall_watch_await(hr_wall_watch *watch)
{
    return hr_wall_watch_await_until(watch, HR_NEVER);
}

void hr_wall_watch_interrupt(hr_wall_watch *watch)
{
    if (!atomic_exchange(&watch->interrupted, true))
        hr_futex_wake(&watch->interrupted);
}

void hr_wall_watch_resume(hr_wall_watch *watch)
{
    hr_wall_watch_interrupt(watch);
}

#ifdef HR_CLOCK_WITH_SUSPENDS
int64_t hr_time_suspended(void)
{
    static _Atomic int64_t kept;
    return hr_system_lead(HR_CLOCK_WITH_SUSPENDS, &kept);
}
#else
/* No clock tells a suspend from a set, so every step forward counts as a suspend. That way its
 * slots meet the late rule, where a correction would drop them. */
int64_t hr_time_suspended(void)
{
    static int64_t last_offset = HR_NEVER, forward; /* under hr_process_lock */
    hr_lock(&hr_process_lock);
    const int64_t offset = hr_system_offset();
    if (offset > last_offset)
        forward = hr_add(forward, offset - last_offset);
    last_offset = offset;
    const int64_t total = forward;
    hr_unlock(&hr_process_lock);
    return total;
}
#endif
