#include "cron/days.h"

#include "cron/calendar.h"

/* The bit of the Monday to Friday closest to `day`, without leaving the month. */
static uint32_t nearest_workday(int day, int weekday, int length)
{
    const uint32_t bit = UINT32_C(1) << day;
    if (weekday == HR_SATURDAY)
        return day == 1 ? bit << 2 : bit >> 1;
    if (weekday == HR_SUNDAY)
        return day == length ? bit >> 2 : bit << 1;
    return bit;
}

/* The days that lie those numbers of days before the month's last. */
static uint32_t counted_back(uint32_t counts, int length)
{
    uint32_t days = 0;
    for (counts &= (UINT32_C(1) << length) - 1; counts != 0; counts &= counts - 1)
        days |= UINT32_C(1) << (length - __builtin_ctz(counts));
    return days;
}

/* The days from 1 to 35 that fall on those weekdays. */
static uint64_t falling_on(uint8_t weekdays, int first_weekday)
{
    static const uint64_t each_week = 1 << 1 | 1 << 8 | 1 << 15 | 1 << 22 | 1 << 29;
    const uint64_t two_weeks = (uint64_t)weekdays << 7 | weekdays;
    return (two_weeks >> first_weekday & 0x7f) * each_week;
}

static uint64_t seven_days_from(int day)
{
    return UINT64_C(0x7f) << day;
}

uint32_t hr_days_select(const hr_day_rules *rules, int length, int first_weekday)
{
    const uint32_t month = ((UINT32_C(1) << length) - 1) << 1;

    uint32_t by_date = rules->days | counted_back(rules->before_last, length);
    uint32_t nearest = (rules->nearest | counted_back(rules->nearest_before_last, length)) & month;
    for (; nearest != 0; nearest &= nearest - 1) {
        const int day = __builtin_ctz(nearest);
        by_date |= nearest_workday(day, (first_weekday + day - 1) % 7, length);
    }

    uint64_t by_weekday = falling_on(rules->weekdays, first_weekday);
    if (rules->last_weekdays)
        by_weekday |= falling_on(rules->last_weekdays, first_weekday) & seven_days_from(length - 6);
    for (int week = 0; week < 5; week++) {
        if (rules->nth_weekdays[week])
            by_weekday |= falling_on(rules->nth_weekdays[week], first_weekday) &
                          seven_days_from(7 * week + 1);
    }
    return (uint32_t)(rules->either ? by_date | by_weekday : by_date & by_weekday) & month;
}
