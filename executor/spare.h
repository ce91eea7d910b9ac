/* The spare worker is a thread that a default scheduler starts when all of its workers are busy.
 * The spare runs no task. It watches the run queue, and becomes a worker if tasks are overdue and
 * the workers are blocked or stuck. While any worker is free, the spare sleeps with no time limit,
 * and the last free worker wakes it on taking a task. spare.pml models this. */
#ifndef HORAE_EXECUTOR_SPARE_H
#define HORAE_EXECUTOR_SPARE_H

#include "executor/sleep.h"

/* What the spare calls instead of hr_sleep. HR_WORK means that the spare is to become a worker. */
hr_awakening hr_sleep_as_spare(hr_pool *pool, hr_sleeper *sleeper);

#endif
