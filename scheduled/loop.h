/* The caller's event loop as a pool's driver. The pool has no workers. The loop waits on a poller's
 * descriptor, and runs the due tasks and timeouts by calling horae_scheduler_run_due. */
#ifndef HORAE_SCHEDULED_LOOP_H
#define HORAE_SCHEDULED_LOOP_H

#include "scheduled/scheduler.h"

extern const hr_driver hr_loop_driver;

#endif
