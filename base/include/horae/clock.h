/* Clocks. A scheduler follows the system's clocks unless it is given a manual clock. A manual clock
 * moves only when you tell it to, so a test can cover a week of schedule in a millisecond.
 *
 * A manual clock drives delays, wall time, run timeouts and horae_run_sleep. The timeouts of other
 * waits, and the keep-alive of idle threads, stay on the system's clock. Several schedulers may
 * share one manual clock. */
#ifndef HORAE_CLOCK_H
#define HORAE_CLOCK_H

#include <horae/duration.h>
#include <horae/status.h>

HORAE_BEGIN_API

typedef struct horae_clock horae_clock;

/* Makes a manual clock, which the caller releases with horae_clock_destroy. Its monotonic time
 * starts at zero, and its wall time at `wall`. Returns HORAE_INVALID if `clock` is NULL, or
 * HORAE_NO_MEMORY. */
HORAE_MUST_CHECK horae_status horae_clock_create(horae_wall_time wall, horae_clock **clock);

/* Releases the caller's reference to the clock. Schedulers that use the clock keep it alive, so it
 * may be destroyed before them. NULL is ignored. */
void horae_clock_destroy(horae_clock *clock);

/* Returns the clock's monotonic time, which counts from an arbitrary start. If `clock` is NULL, it
 * reads the system's clock. */
horae_duration horae_clock_now(const horae_clock *clock);

/* Returns the clock's wall time, which is the calendar time. If `clock` is NULL, it reads the
 * system's clock. */
horae_wall_time horae_clock_wall(const horae_clock *clock);

/* Moves a manual clock's monotonic time and wall time forward by `duration`. The clock stops at
 * each deadline on the way, including those that tasks set meanwhile, so that each task runs at its
 * own time. When the call returns, every task and cleanup that fell due has either finished or is
 * waiting on this clock. Advancing by zero only waits until that is so.
 *
 * A task counts as waiting on this clock in horae_run_sleep, in a wait for a future that this clock
 * drives, and in any of the library's waits if its run has a timeout. A task that blocks on
 * anything else blocks this call too.
 *
 * This call does not run the tasks of a caller-driven scheduler. That scheduler's descriptor turns
 * readable, and its tasks run when you call horae_scheduler_run_due.
 *
 * Returns HORAE_INVALID for a NULL clock or a negative duration. Returns HORAE_DEADLOCK if called
 * from a task on this clock: a task that wants time to pass should call horae_run_sleep. */
horae_status horae_clock_advance(horae_clock *clock, horae_duration duration);

/* Like horae_clock_advance, but moves the clock in one leap, as if the process had been frozen.
 * Tasks that fell due on the way start late. */
horae_status horae_clock_jump(horae_clock *clock, horae_duration duration);

/* Sets a manual clock's wall time, forward or back, as an administrator might. Monotonic time does
 * not change. The call waits for tasks, and fails, as horae_clock_advance does. */
horae_status horae_clock_set_wall(horae_clock *clock, horae_wall_time wall);

/* Acts as if the machine had been suspended for `duration`: wall time moves forward, and monotonic
 * time does not change. Each cron job's late rule (see horae_late) decides what happens to the fire
 * times that pass. The call waits for tasks, and fails, as horae_clock_advance does. */
horae_status horae_clock_suspend(horae_clock *clock, horae_duration duration);

HORAE_END_API

#endif
