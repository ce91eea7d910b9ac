/* A model of standby.c, on top of sleep.pml. It has three workers, so that two can stand by. Any
 * worker may find the others brisk at any time, and one run counts as STEADY_RUNS.
 *
 * The model checks that a due task waits at most two of the first standby's looks for a run to
 * start or end. If no worker is in a run, the task does not wait at all. Neither depends on the
 * timeout of the second standby. */

#define STANDBY
#define LOOK_IN_EVERY 1
#define SECOND_STANDBY_SLEEPS 4
#define STANDBY_PATIENCE (has_standby && ANY(RUNS) -> 2 * LOOK_IN_EVERY : 0)

#ifndef WORKERS
#define WORKERS 3
#define CORE 3
#define NAP 0
#define BEGIN_IN_RUNS 3
#define LAST_SUBMIT 1
#define LAST_DEADLINE 2
#define LAST_TIME 5
#define PATIENCE STANDBY_PATIENCE
#endif

bool manual_clock;
bool has_run; /* a run has ended since the first standby last looked */

#define IS_ROUSED (!locked && (state[_pid] == called || time >= wake_at))

inline count_run()
{
    has_run = has_standby
}

inline step_aside(sleep)
{
#ifndef BUG_STANDBY_COUNTS_AS_WORKING
    resting++;
#endif
    wake_at = time + sleep;
    publish()
}

inline step_back()
{
#ifndef BUG_STANDBY_COUNTS_AS_WORKING
    resting--;
#endif
    wake_at = 0;
    unlist()
}

/* hr_stand_by. If the worker may not stand by, this is not executable, and the worker goes on
 * instead. */
inline stand_by()
{
    atomic {
        !locked && !manual_clock && threads - resting > 1;
        state[_pid] = idle;
        if
        :: !has_standby ->
           has_standby = true;
           step_aside(LOOK_IN_EVERY);
end_of_first:
           do /* should_stay_aside */
#ifdef BUG_STAYS_THOUGH_NO_RUN_ENDS
           :: IS_ROUSED && state[_pid] != called ->
#else
           :: IS_ROUSED && state[_pid] != called && has_run ->
#endif
              has_run = false;
              wake_at = time + LOOK_IN_EVERY
           :: IS_ROUSED -> break
           od;
#ifndef BUG_FIRST_NEVER_RESIGNS
           has_standby = false;
#endif
           has_run = false
        :: else ->
#ifdef BUG_SECOND_CANNOT_BE_CALLED
           state[_pid] = awake;
#endif
           step_aside(SECOND_STANDBY_SLEEPS);
end_of_second:
           IS_ROUSED
        fi;
        step_back()
    }
}

#include "sleep.pml"
