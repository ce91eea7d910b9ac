/* Which days of a month the two day fields select. */
#ifndef HR_CRON_DAYS_H
#define HR_CRON_DAYS_H

#include <stdbool.h>
#include <stdint.h>

/* The two fields as written, as sets of bits. */
typedef struct {
    uint32_t days;                /* n */
    uint32_t before_last;         /* L-n; L is L-0 */
    uint32_t nearest;             /* nW */
    uint32_t nearest_before_last; /* L-nW; LW is L-0W */

    uint8_t weekdays;        /* d */
    uint8_t last_weekdays;   /* dL */
    uint8_t nth_weekdays[5]; /* d#1 to d#5 */

    bool either; /* a day need match only one of the fields */
} hr_day_rules;

/* The days selected, as bits 1 to 31, in a month of `length` days. */
uint32_t hr_days_select(const hr_day_rules *rules, int length, int first_weekday);

#endif
