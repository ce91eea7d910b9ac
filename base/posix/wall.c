/* Steps of the wall clock. POSIX does not report them, so a watch looks for them. */
#include "base/posix/wall.h"

#include "base/clock.h"
#include "base/fork.h"
#include "base/posix/dialect.h"

static const int64_t LOOK_EVERY = HR_SECOND;

typedef struct {
    unsigned count;
    int64_t forward; /* the sum of those that went forward */
} steps;

/* Looks for a new step, and returns all the steps seen so far. Every full reading of the clock for
 * a job calls this, so a step is counted even if it is undone before the watch next polls. */
static steps steps_so_far(void)
{
    static steps seen; /* these two are under hr_process_lock */
    static int64_t last_offset = HR_NEVER;
    hr_lock(&hr_process_lock);
    const int64_t offset = hr_system_offset();
    if (hr_is_step(last_offset, offset)) {
        seen.count++;
        seen.forward = hr_add(seen.forward, hr_max(hr_subtract(offset, last_offset), 0));
        last_offset = offset;
    }
    const steps now = seen;
    hr_unlock(&hr_process_lock);
    return now;
}

int64_t hr_time_suspended(void)
{
#ifdef HR_CLOCK_WITH_SUSPENDS
    static _Atomic int64_t kept;
    steps_so_far();
    return hr_system_lead(HR_CLOCK_WITH_SUSPENDS, &kept);
#else
    /* No clock tells a suspend from a set, so every step forward counts as a suspend. That way its
     * slots meet the late rule, where a correction would drop them. */
    return steps_so_far().forward;
#endif
}

struct hr_wall_watch {
    const atomic_size_t *jobs;
    hr_futex interrupted;
    unsigned reported; /* steps; only the thread that waits uses it */
};

hr_wall_watch *hr_wall_watch_open(const atomic_size_t *jobs)
{
    hr_wall_watch *const watch = malloc(sizeof *watch);
    if (watch)
        *watch = (hr_wall_watch){.jobs = jobs, .reported = steps_so_far().count};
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

    const unsigned before = watch->reported;
    watch->reported = steps_so_far().count;
    return watch->reported != before;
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
