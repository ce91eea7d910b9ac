/* Timeouts that must act while every worker is busy. They are timers on a second scheduler, out of
 * reach of the first one's limit, hooks, statistics and shutdown. It has one thread, which leaves
 * when idle; or, to act in the caller's loop, it is driven along with the first.
 *
 * Most run timeouts need none: the run's stop token knows its deadline, so polling it and the
 * library's waits see that for themselves. Only a stop hook, or a deferred run, needs a call from
 * outside.
 *
 * No lock is held for any of these. */
#ifndef HORAE_SCHEDULED_TIMEOUTS_H
#define HORAE_SCHEDULED_TIMEOUTS_H

#include "scheduled/scheduler.h"

/* Sets `*timer` to one that asks the run to stop at its deadline. */
horae_status hr_time_out_run(horae_scheduler *scheduler, horae_run *run, bool in_loop,
                             horae_future **timer);

/* On return that timer, if there is one, is done with the run. */
void hr_lift_run_timeout(horae_future **timer);

/* Acts on those in the caller's loop that have expired. */
void hr_run_loop_timeouts(horae_scheduler *scheduler);

void hr_timeouts_close(horae_scheduler *scheduler);

#endif
