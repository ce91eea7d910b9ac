#include "cron/pattern.h"

#include "cron/calendar.h"

enum { NONE = -1, LAST_REPRESENTABLE_YEAR = 2262 };

/* The least member of `set` that is at least `from`, which is below 64. */
static int next_member(uint64_t set, int from)
{
    set >>= from;
    return set ? from + __builtin_ctzll(set) : NONE;
}

static bool has_year(const hr_pattern *pattern, int year)
{
    const int bit = year - HR_FIRST_YEAR;
    return pattern->every_year ||
           (bit >= 0 && year <= HR_LAST_YEAR && (pattern->years[bit / 64] >> bit % 64 & 1));
}

/* The first matching second of a day, at or after `from`. */
static int next_time_of_day(const hr_pattern *pattern, int from)
{
    const int from_hour = from / HR_SECONDS_PER_HOUR,
              from_minute = from / HR_SECONDS_PER_MINUTE % 60;

    for (int hour = next_member(pattern->hours, from_hour); hour != NONE;
         hour = next_member(pattern->hours, hour + 1)) {
        for (int minute = next_member(pattern->minutes, hour == from_hour ? from_minute : 0);
             minute != NONE; minute = next_member(pattern->minutes, minute + 1)) {
            const int start = hour * HR_SECONDS_PER_HOUR + minute * HR_SECONDS_PER_MINUTE;
            const int second = next_member(pattern->seconds, from > start ? from - start : 0);
            if (second != NONE)
                return start + second;
        }
    }
    return NONE;
}

/* The first matching day at or after `from`. It goes a month at a time. */
static int64_t next_day(const hr_pattern *pattern, int64_t from)
{
    const hr_date date = hr_date_of(from);

    for (int year = date.year; year <= LAST_REPRESENTABLE_YEAR; year++) {
        if (!has_year(pattern, year))
            continue;
        for (int month = next_member(pattern->months, year == date.year ? date.month : 1);
             month != NONE; month = next_member(pattern->months, month + 1)) {
            const int64_t start = hr_month_start(year, month);
            const uint32_t days =
                hr_days_select(&pattern->days, hr_month_length(year, month), hr_weekday(start));
            const int day = next_member(days, from > start ? date.day : 1);
            if (day != NONE)
                return start + day - 1;
        }
    }
    return HR_NO_MATCH;
}

int64_t hr_pattern_next(const hr_pattern *pattern, int64_t from)
{
    const int64_t today = hr_floor_div(from, HR_SECONDS_PER_DAY);
    const int later_today = next_time_of_day(pattern, (int)(from - today * HR_SECONDS_PER_DAY));
    const int64_t day = next_day(pattern, later_today != NONE ? today : today + 1);

    if (day == HR_NO_MATCH)
        return HR_NO_MATCH;
    return day * HR_SECONDS_PER_DAY + (day == today ? later_today : next_time_of_day(pattern, 0));
}
