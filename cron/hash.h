/* A number that stands for a schedule in a zone. Jobs derive their jitter from it, so a change in
 * how it is computed would move their runs at an upgrade. */
#ifndef HR_CRON_HASH_H
#define HR_CRON_HASH_H

#include "cron/pattern.h"
#include "cron/text.h"

/* The result depends neither on the letter case of the name nor on the machine's byte order. */
uint64_t hr_schedule_hash(const hr_pattern *pattern, hr_text zone_name);

#endif
