/* The spare: a thread that a default scheduler starts when all of its workers are busy. It runs
 * no task. It watches the run queue, and becomes a worker if tasks are overdue and the workers are
 * blocked or stuck. While a worker is free it sleeps untimed, and the last to take a task calls it.
 * spare.pml models that. */
#ifndef HORAE_EXECUTOR_SPARE_H
#define HORAE_EXECUTOR_SPARE_H

#include "executor/sleep.h"

/* As hr_sleep, for the pool's spare. HR_WORK means that it is to become a worker. */
hr_awakening hr_sleep_as_spare(hr_pool *pool, hr_sleeper *sleeper);

#endif
