/* What threads that use a manual clock do to it: hold it, count as busy, and set alarms. */
#include "base/clock.h"

#include <stdlib.h>

#include "base/references.h"
#include "base/wait.h"

_Thread_local horae_clock *hr_clock_served;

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

int64_t hr_alarm_earliest(const horae_clock *clock)
{
    return hr_list_empty(&clock->alarms) ? HR_NEVER : alarm_of(clock->alarms.next)->at;
}

void hr_alarms_ring(horae_clock *clock)
{
    ring_due(clock, false);
    ring_due(clock, true);
}
