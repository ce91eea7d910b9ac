/* Reading the wall time of the system's clock or a manual one, and hearing of a manual clock's
 * steps. A program that schedules nothing by wall time does not link this file. */
#include "base/clock.h"
#include "base/wait.h"

static _Atomic int64_t kept_offset; /* see hr_system_lead */

int64_t hr_system_offset(void)
{
    return hr_system_lead(CLOCK_REALTIME, &kept_offset);
}

static hr_reading read_system(void)
{
    for (;;) {
        const int64_t suspended = hr_time_suspended();
        const int64_t offset = hr_system_offset();
        const int64_t now = hr_now();
        if (hr_time_suspended() == suspended)
            return (hr_reading){now, offset, suspended};
    }
}

hr_reading hr_clock_read(const horae_clock *clock)
{
    if (!clock)
        return read_system();
    hr_mutex *const lock = (hr_mutex *)&clock->lock;
    hr_lock(lock);
    const hr_reading reading = {hr_clock_now(clock), hr_clock_offset(clock), clock->suspended};
    hr_unlock(lock);
    return reading;
}

/* If the wall clock has reached `now + offset`, then nothing that is due by that sum is early. */
static bool offset_holds(int64_t offset, int64_t now)
{
    const int64_t ahead = hr_subtract(hr_subtract(hr_system_time(CLOCK_REALTIME), now), offset);
    return ahead >= 0 && ahead <= 100 * HR_US &&
           offset == atomic_load_explicit(&kept_offset, memory_order_relaxed);
}

/* Each thread reuses its last reading while the offset holds, and otherwise takes a full one. On a
 * system that does not report steps, that full reading is what records a step, even one that is
 * soon undone. */
hr_reading hr_clock_read_at(const horae_clock *clock, int64_t now)
{
    static _Thread_local hr_reading last = {.offset = HR_NEVER};
    if (clock)
        return hr_clock_read(clock);
    if (offset_holds(last.offset, now))
        last.now = now;
    else
        last = read_system();
    return last;
}

horae_wall_time horae_clock_wall(const horae_clock *clock)
{
    return (horae_wall_time){hr_clock_wall(clock)};
}

void hr_clock_observe(horae_clock *clock, hr_step_observer *observer)
{
    hr_lock(&clock->lock);
    hr_list_append(&clock->observers, &observer->link);
    hr_unlock(&clock->lock);
}

void hr_clock_unobserve(horae_clock *clock, hr_step_observer *observer)
{
    hr_lock(&clock->lock);
    while (clock->telling == observer)
        hr_wait_in(&clock->movers, &clock->lock, HR_UNTIL_WOKEN);
    hr_unlink(&observer->link);
    hr_unlock(&clock->lock);
}
