#include "cron/zone.h"

#include <stdlib.h>

hr_period hr_zone_period(const hr_zone *zone, int64_t time)
{
    const hr_transition *at = zone->transitions;
    size_t count = zone->count;

    if (count == 0)
        return hr_zone_rule_period(&zone->rule, time);
    if (time < at->time)
        return (hr_period){INT64_MIN, at->time, zone->first_offset};

    const int64_t last = at[count - 1].time;
    if (time >= last) {
        hr_period period = hr_zone_rule_period(&zone->rule, time);
        if (period.start < last)
            period.start = last;
        return period;
    }

    /* The transition wanted is among the `count` from `at`. */
    for (; count > 1; count -= count / 2) {
        if (at[count / 2].time <= time)
            at += count / 2;
    }
    return (hr_period){at[0].time, at[1].time, at[0].offset};
}

static bool changes_equal(const hr_change *a, const hr_change *b)
{
    return a->form == b->form && a->month == b->month && a->week == b->week && a->day == b->day &&
           a->time == b->time;
}

static bool rules_equal(const hr_zone_rule *a, const hr_zone_rule *b)
{
    return a->standard == b->standard && a->daylight == b->daylight &&
           a->has_daylight == b->has_daylight && changes_equal(&a->begins, &b->begins) &&
           changes_equal(&a->ends, &b->ends);
}

bool hr_zone_equals(const hr_zone *a, const hr_zone *b)
{
    if (a == b)
        return true;
    if (a->count != b->count || a->first_offset != b->first_offset ||
        !rules_equal(&a->rule, &b->rule))
        return false;
    for (size_t i = 0; i < a->count; i++) {
        if (a->transitions[i].time != b->transitions[i].time ||
            a->transitions[i].offset != b->transitions[i].offset)
            return false;
    }
    return true;
}

void hr_zone_free(hr_zone *zone)
{
    free(zone->transitions);
    *zone = (hr_zone){0};
}
