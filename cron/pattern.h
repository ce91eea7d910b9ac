/* The readings of a wall clock that an expression matches. A reading, or "local time", is counted
 * in seconds as Unix time is, and knows nothing of zones. */
#ifndef HR_CRON_PATTERN_H
#define HR_CRON_PATTERN_H

#include "cron/days.h"

enum { HR_FIRST_YEAR = 1970, HR_LAST_YEAR = 2199 }; /* of the year field */

/* Each field is a set of bits. Only the sets inside `days` may be empty. */
typedef struct {
    uint64_t seconds, minutes;
    uint64_t years[4]; /* counted from HR_FIRST_YEAR */
    hr_day_rules days;
    uint32_t hours;
    uint16_t months;
    bool every_year; /* matches years outside the year field's range too */
    bool fixed_time; /* neither the minute nor the hour starts with a star */
} hr_pattern;

/* Later than any time, and safe to add an offset to. */
#define HR_NO_MATCH (INT64_MAX / 2)

/* The first match at or after local time `from`, up to the end of 2262; else HR_NO_MATCH. */
int64_t hr_pattern_next(const hr_pattern *pattern, int64_t from);

#endif
