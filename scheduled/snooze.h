/* horae_run_snooze for a task that is not a job. A job's snooze is its series' business. */
#ifndef HORAE_SCHEDULED_SNOOZE_H
#define HORAE_SCHEDULED_SNOOZE_H

#include "scheduled/scheduler.h"

static inline bool hr_run_has_snoozed(const horae_run *run)
{
    return run->advice.snoozes && run->outcome.status == HORAE_FAILED;
}

/* The run queue's `settle` for such a run. It files the task again, or cancels it if that is no
 * longer allowed. No lock held. */
void hr_settle_snooze(horae_run *run);

#endif
