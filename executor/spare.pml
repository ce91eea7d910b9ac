/* A model of the spare worker (spare.c, staffing.c, worker.c), on top of standby.pml and sleep.pml.
 * A pool that grows on a stall goes from one worker to three, on either kind of clock.
 *
 * The model checks three things. While every worker is in a run, a due task waits at most
 * SPARE_LOOKS_EVERY plus STUCK_AFTER for a run to start or end. No worker is added within
 * STUCK_AFTER of a run's end. On a manual clock, a due task does not wait at all. On that clock,
 * every run that takes time waits on the clock, and the system's time stands still.
 *
 * The workers in the model only compute. If they were found blocked, the spare would only become a
 * worker sooner. */

#define SPARE
#define SPARE_LOOKS_EVERY 1
#define STUCK_AFTER 2
#define STILL_STUCK_AFTER 1

#define WORKERS 3
#define CORE 1
#define NAP 0
#define BEGIN_IN_RUNS 1
#define LAST_SUBMIT 5
#define LAST_DEADLINE 5
#define LAST_TIME 10
#define PATIENCE (ALL_RUN && !manual_clock -> SPARE_LOOKS_EVERY + STUCK_AFTER : STANDBY_PATIENCE)

/* These repeat sleep.pml, which can be included only after the inlines that it calls. */
#define AT_ONCE 0
#define FIRST_TIME 1
#define NEVER 99

#define HIRES_ON_STALL (threads < WORKERS && arriving == 0) /* hr_demand_calls_for */
#define NOW (manual_clock -> FIRST_TIME : time) /* hr_now */
#define CLOCK_IS_HELD (spare_alarm <= time)

byte keep_alive;
bool progressed; /* hr_count_runs differs from the pool's `progress.runs` */
byte stall_time = FIRST_TIME + STUCK_AFTER;
bool spare_called;
byte idle_since;
byte spare_alarm = NEVER; /* on a manual clock */
byte no_growth_before;      /* only the check uses this */

inline note_progress()
{
    progressed = true;
    no_growth_before = NOW + STUCK_AFTER
}

inline note_fresh_worker()
{
    stall_time = NOW + STUCK_AFTER
}

/* The ends of hr_wake_sleeper and of the driver's `wake`. */
inline call_or_hire_spare()
{
    if
    :: HIRES_ON_STALL ->
#ifdef BUG_SPARE_IS_NOT_WOKEN
       spare_called = spare_called || !has_spare;
#else
       spare_called = true;
#endif
       has_spare = true;
       spare_watching = AT_ONCE;
       idle_since = NOW
    :: else
    fi
}

#include "standby.pml"

/* The end of wait_as_spare. */
inline resign()
{
    has_spare = false;
#ifndef BUG_COUNTS_ON_A_SPARE_THAT_HAS_GONE
    spare_watching = NEVER;
#else
    spare_watching = AT_ONCE;
#endif
    idle_since = 0
}

#define IS_DUE (seen <= time)
#define IS_ALERT (IS_DUE || NOW < idle_since + SPARE_LOOKS_EVERY)
#define LEAVE_AT MIN(idle_since + keep_alive, NEVER)
#define ALL_BUSY (resting + searching == 0 && HIRES_ON_STALL)

/* hr_sleep_as_spare. One process plays each spare, one after another. */
active proctype spare()
{
    byte seen, wake_at = NEVER;
    bool alone; /* hr_clock_waits_for_me */
    atomic {
        if
        :: keep_alive = NEVER
        :: keep_alive = SPARE_LOOKS_EVERY + 1
        :: keep_alive = NEVER; manual_clock = true
        fi
    }
end:
    do
    :: atomic {
           if
           :: !locked && (spare_called || NOW >= wake_at)
           :: timeout && CLOCK_IS_HELD -> alone = true /* `after_others` */
           fi;
           locked = true;
           spare_called = false;
           spare_alarm = NEVER;
           wake_at = NEVER
       }
#ifdef BUG_SPARE_LOOKS_BEFORE_PUBLISHING
       seen = (ALL_BUSY -> next : NEVER);
       d_step { spare_watching = NEVER; publish() }
#else
       d_step { spare_watching = NEVER; publish() }
       seen = (ALL_BUSY -> next : NEVER);
#endif
       d_step {
#ifndef BUG_GROWS_THOUGH_RUNS_END
           stall_time = (progressed -> NOW + STUCK_AFTER : stall_time); /* hr_stall_time */
#endif
           progressed = false;
           if
           :: IS_DUE && (stall_time <= NOW || alone) ->
              assert(alone || NOW >= no_growth_before);
              resign();
              threads++;
              arriving++;
              stall_time = NOW + STILL_STUCK_AFTER
           :: else ->
              if
              :: seen == NEVER -> wake_at = NEVER
              :: else -> wake_at = (manual_clock || IS_DUE -> NOW : seen) + SPARE_LOOKS_EVERY
              fi;
              wake_at = MIN(wake_at, (IS_DUE -> stall_time : (LEAVE_AT > NOW -> LEAVE_AT : NEVER)));
              if
              :: IS_ALERT && !IS_DUE && !manual_clock ->
                 wake_at = MIN(wake_at, idle_since + SPARE_LOOKS_EVERY)
              :: else
              fi;
              if
              :: seen == NEVER && LEAVE_AT <= NOW -> wake_at = NEVER; resign()
              :: else ->
#ifdef BUG_LOOKS_UNASKED_ON_A_MANUAL_CLOCK
                 spare_watching = (IS_ALERT -> AT_ONCE : seen);
#elif defined(BUG_STILL_TRUSTED_WHEN_NO_LONGER_ALERT)
                 spare_watching = (!manual_clock -> AT_ONCE : seen);
#else
                 spare_watching = (IS_ALERT && !manual_clock -> AT_ONCE : seen);
#endif
                 spare_alarm = (manual_clock -> seen : NEVER)
              fi
           fi;
           publish();
           seen = 0;
           alone = false;
           locked = false
       }
    od
}
