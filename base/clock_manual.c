/* Making and moving a manual clock. A program that makes none does not link this file. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/wait.h"

horae_status horae_clock_create(horae_wall_time wall, horae_clock **clock)
{
    if (!clock)
        return HORAE_INVALID;
    horae_clock *const made = *clock = malloc(sizeof *made);
    if (!made)
        return HORAE_NO_MEMORY;
    *made = (horae_clock){
        .references = 1, .lock = HR_MUTEX_INIT(HR_RANK_CLOCK), .offset = wall.unix_ns};
    hr_list_init(&made->alarms);
    hr_list_init(&made->never);
    hr_list_init(&made->observers);
    hr_list_init(&made->movers);
    return HORAE_OK;
}

static void settle(horae_clock *clock)
{
    while (clock->busy > 0)
        hr_wait_in(&clock->movers, &clock->lock, HR_UNTIL_WOKEN);
}

static horae_status begin_move(horae_clock *clock)
{
    if (!clock)
        return HORAE_INVALID;
    if (hr_clock_served == clock)
        return HORAE_DEADLOCK;
    hr_lock(&hr_clock_retain(clock)->lock);
    while (clock->moving)
        hr_wait_in(&clock->movers, &clock->lock, HR_UNTIL_WOKEN);
    clock->moving = true;
    settle(clock);
    return HORAE_OK;
}

static horae_status end_move(horae_clock *clock)
{
    clock->moving = false;
    hr_wake_all(&clock->movers, &clock->lock);
    hr_unlock(&clock->lock);
    horae_clock_destroy(clock);
    return HORAE_OK;
}

static horae_status move(horae_clock *clock, horae_duration duration, bool visit_deadlines)
{
    const horae_status status = duration.ns < 0 ? HORAE_INVALID : begin_move(clock);
    if (status != HORAE_OK)
        return status;
    int64_t now = hr_clock_now(clock);
    const int64_t target = hr_min(hr_after(now, duration), HR_NEVER - 1);
    while (now < target) {
        now = visit_deadlines ? hr_min(hr_alarm_earliest(clock), target) : target;
        atomic_store_explicit(&clock->now, now, memory_order_relaxed);
        hr_alarms_ring(clock);
        settle(clock);
    }
    return end_move(clock);
}

horae_status horae_clock_advance(horae_clock *clock, horae_duration duration)
{
    return move(clock, duration, true);
}

horae_status horae_clock_jump(horae_clock *clock, horae_duration duration)
{
    return move(clock, duration, false);
}

static horae_status step(horae_clock *clock, int64_t offset)
{
    atomic_store_explicit(&clock->offset, offset, memory_order_relaxed);
    hr_link untold;
    hr_list_init(&untold);
    hr_list_splice(&untold, &clock->observers);
    while (!hr_list_empty(&untold)) {
        hr_step_observer *const observer = HR_CONTAINER(untold.next, hr_step_observer, link);
        hr_unlink(&observer->link);
        hr_list_append(&clock->observers, &observer->link);
        clock->telling = observer;
        hr_unlock(&clock->lock);
        observer->stepped(observer);
        hr_lock(&clock->lock);
        clock->telling = NULL;
        hr_wake_all(&clock->movers, &clock->lock);
    }
    settle(clock);
    return end_move(clock);
}

horae_status horae_clock_set_wall(horae_clock *clock, horae_wall_time wall)
{
    const horae_status status = begin_move(clock);
    if (status != HORAE_OK)
        return status;
    return step(clock, hr_subtract(wall.unix_ns, hr_clock_now(clock)));
}

horae_status horae_clock_suspend(horae_clock *clock, horae_duration duration)
{
    const horae_status status = duration.ns < 0 ? HORAE_INVALID : begin_move(clock);
    if (status != HORAE_OK)
        return status;
    clock->suspended = hr_add(clock->suspended, duration.ns);
    return step(clock, hr_add(hr_clock_offset(clock), duration.ns));
}
