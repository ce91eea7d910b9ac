/* Keeping cron jobs in their zones. While a scheduler has a job whose zone's rules can change, a
 * runner reads the zones again every hour. If one has changed, the wall jobs are filed again. */
#ifndef HORAE_SCHEDULED_ZONES_H
#define HORAE_SCHEDULED_ZONES_H

#include "scheduled/wall.h"

/* Call this before a job gets this cron. Any lock may be held. Returns the time by which a runner
 * must look at the run queue, or HR_NEVER. */
int64_t hr_watch_zone(horae_scheduler *scheduler, hr_job *job, const horae_cron *cron);

#endif
