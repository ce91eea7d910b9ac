/* Carries out horae_run_snooze for a task that is not a job. A job's series handles its snoozes. */
#ifndef HORAE_SCHEDULED_SNOOZE_H
#define HORAE_SCHEDULED_SNOOZE_H

#include "scheduled/scheduler.h"

static inline bool hr_run_has_snoozed(const horae_run *run)
{
    return run->advice.snoozes && run->outcome.status == HORAE_FAILED;
}

/* Settles a run that has snoozed. It files the task again, or cancels it if the run was asked to
 * stop or the scheduler is closing. No lock is held. */
void hr_settle_snooze(horae_run *run);

#endif
