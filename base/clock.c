#include "base/clock.h"

#include <stdlib.h>

#include "base/references.h"
#include "base/wait.h"

_Thread_local horae_clock *hr_clock_served;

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

horae_clock *hr_clock_retain(horae_clock *clock)
{
    if (clock)
        hr_add_reference(&clock->references);
    return clock;
}

void horae_clock_destroy(horae_clock *clock)
{
    if (clock && hr_drop_reference(&clock->references))
        free(clock);
}

horae_duration horae_clock_now(const horae_clock *clock)
{
    return horae_ns(hr_clock_now(clock));
}

horae_wall_time horae_clock_wall(const horae_clock *clock)
{
    return (horae_wall_time){hr_clock_wall(clock)};
}

static hr_alarm *alarm_of(hr_link *link)
{
    return HR_CONTAINER(link, hr_alarm, link);
}

static void unset(horae_clock *clock, hr_alarm *alarm)
{
    if (!hr_linked(&alarm->link))
        return;
    hr_unlink(&alarm->link);
    clock->busy += alarm->resting;
}

static void ring_due(horae_clock *clock, bool after_others)
{
    for (hr_link *link = clock->alarms.next, *next;
         link != &clock->alarms && alarm_of(link)->at <= hr_clock_now(clock); link = next) {
        next = link->next;
        hr_alarm *const alarm = alarm_of(link);
        if (alarm->after_others == after_others && (!after_others || clock->busy == 0)) {
            unset(clock, alarm);
            alarm->ring(alarm);
        }
    }
}

static void one_less_busy(horae_clock *clock)
{
    if (--clock->busy == 0)
        ring_due(clock, true);
    if (clock->busy == 0)
        hr_wake_all(&clock->movers, &clock->lock);
}

bool hr_clock_waits_for_me(horae_clock *clock)
{
    if (!clock)
        return false;
    hr_lock(&clock->lock);
    const bool alone = clock->busy == 1;
    hr_unlock(&clock->lock);
    return alone;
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

void hr_clock_engage(horae_clock *clock)
{
    if (!clock)
        return;
    hr_lock(&clock->lock);
    clock->busy++;
    hr_unlock(&clock->lock);
}

void hr_clock_dismiss(horae_clock *clock)
{
    if (!clock)
        return;
    hr_lock(&clock->lock);
    one_less_busy(clock);
    hr_unlock(&clock->lock);
}

/* Returns the link that an alarm for `at` goes in front of. The search starts from the end, because
 * most alarms are later than those set before them. */
static hr_link *position_for(horae_clock *clock, int64_t at)
{
    hr_link *position = &clock->alarms;
    while (position->prev != &clock->alarms && alarm_of(position->prev)->at > at)
        position = position->prev;
    return position;
}

static void set(horae_clock *clock, hr_alarm *alarm, int64_t at, bool resting)
{
    hr_lock(&clock->lock);
    unset(clock, alarm);
    if (at <= hr_clock_now(clock) && !alarm->after_others) {
        alarm->ring(alarm);
    } else {
        alarm->at = at;
        alarm->resting = resting;
        hr_list_append(at == HR_NEVER ? &clock->never : position_for(clock, at), &alarm->link);
        if (resting)
            one_less_busy(clock);
    }
    hr_unlock(&clock->lock);
}

void hr_alarm_set(horae_clock *clock, hr_alarm *alarm, int64_t at)
{
    set(clock, alarm, at, false);
}

void hr_alarm_rest(horae_clock *clock, hr_alarm *alarm, int64_t at)
{
    set(clock, alarm, at, hr_clock_served == clock);
}

void hr_alarm_cancel(horae_clock *clock, hr_alarm *alarm)
{
    hr_lock(&clock->lock);
    unset(clock, alarm);
    hr_unlock(&clock->lock);
}

static void settle(horae_clock *clock)
{
    while (clock->busy > 0)
        hr_wait_in(&clock->movers, &clock->lock, HR_UNTIL_WOKEN);
}

static int64_t first_alarm(const horae_clock *clock)
{
    return hr_list_empty(&clock->alarms) ? HR_NEVER : alarm_of(clock->alarms.next)->at;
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
        now = visit_deadlines ? hr_min(first_alarm(clock), target) : target;
        atomic_store_explicit(&clock->now, now, memory_order_relaxed);
        ring_due(clock, false);
        ring_due(clock, true);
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
