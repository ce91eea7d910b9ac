/* A model of sleep.c: the `next_look` protocol between submitters and workers, and the nap.
 * standby.pml, spare.pml and slack.pml add their parts to it. base/wait.pml models a single sleep.
 *
 * Two threads each submit a task with any deadline, and the first may cancel its own. A run takes
 * no time, takes some ticks, or never ends. Time moves only when every thread is blocked.
 *
 * The model checks that, while a worker is free or can be added, a due task waits at most PATIENCE
 * ticks for a run to start or end. In this file PATIENCE is 0, or less than NAP if a watcher naps.
 * A task that is already due when it is submitted ends the nap.
 *
 * The model leaves out shutdown, resizing, keep-alive for workers, and threads that fail to
 * start. */

#ifndef WORKERS
#define WORKERS 2       /* the pool's `max` */
#define CORE 2
#define NAP 2           /* 0 for none */
#define BEGIN_IN_RUNS 0 /* how many workers may already be running a task at the start */
#define LAST_SUBMIT 2
#define LAST_DEADLINE 3
#define LAST_TIME 5
#define PATIENCE (ANY(NAPS) && !just_submitted -> NAP - 1 : 0)
#endif

#define TASKS 2
#define AT_ONCE 0
#define FIRST_TIME 1
#define NEVER 99
#define MIN(a, b) ((a) < (b) -> (a) : (b))
#define MAX(a, b) ((a) > (b) -> (a) : (b))

mtype = { awake, idle, watcher, called, busy };

byte time = FIRST_TIME;
byte deadline[TASKS] = NEVER;
byte next = NEVER; /* the run queue's published lower bound */
byte next_look = (CORE < WORKERS -> NEVER : AT_ONCE);

/* The pool's lock. Code that holds it is modelled as one atomic block, unless that would hide a
 * race on `next` and `next_look`. Code that holds a shard's lock is always one atomic block. */
bool locked;
mtype state[3] = awake;
byte watching[3] = NEVER;
byte nap_until[3];
byte threads = CORE, arriving, resting, searching;
bool has_standby, has_spare;
byte spare_watching = NEVER;

/* Only the check uses these. */
byte waited;
bool just_submitted;

#define ANY(is) (is(0) || is(1) || is(2))
#define SLEEPS(w) (state[w] == idle || state[w] == watcher)
#define NAPS(w) (state[w] == watcher && nap_until[w] > time)
#define RUNS(w) (state[w] == busy)
#define ALL_RUN (RUNS(0) + RUNS(1) + RUNS(2) == threads)
#define EARLIEST MIN(deadline[0], deadline[1])
#define WATCHED_UNTIL MIN(watching[0], MIN(watching[1], watching[2]))

#ifndef STANDBY
inline count_run() { skip }
inline stand_by() { false }
#endif

#ifndef SPARE
#define HIRES_ON_STALL false
#define CLOCK_IS_HELD false
inline note_progress() { skip }
inline note_fresh_worker() { skip }
inline call_or_hire_spare() { skip }
#endif

#ifndef SLACK
#define COVER next
#define LATER_NOTICE NEVER
inline grant_slack() { skip }
inline publish_cover() { skip }
inline find_wake_time() { skip }
inline back_up() { false }
#endif

/* hr_sleepers_look_at */
inline publish()
{
    if
    :: searching > 0 || (has_standby && resting < threads) -> next_look = AT_ONCE
    :: else ->
       if
       :: ANY(SLEEPS) -> next_look = WATCHED_UNTIL
       :: else -> next_look = (HIRES_ON_STALL -> spare_watching : AT_ONCE)
       fi
    fi
}

inline call(w)
{
    state[w] = called; watching[w] = NEVER; searching++
}

/* hr_pool_notify. The choice of sleeper affects only the cost, so the model tries each of them. */
inline notify(when)
{
    if
    :: when < next_look ->
       atomic {
           !locked;
           if
           :: when < next_look && SLEEPS(0) -> call(0)
           :: when < next_look && SLEEPS(1) -> call(1)
           :: when < next_look && SLEEPS(2) -> call(2)
           :: when < next_look && !ANY(SLEEPS) -> call_or_hire_spare()
           :: else
           fi;
           publish();
           when = 0
       }
    :: atomic { when >= next_look -> when = 0 }
    fi
}

/* hr_unlist_sleeper */
inline unlist()
{
#ifndef BUG_STAYS_SEARCHING
    searching = searching - (state[_pid] == called);
#endif
    state[_pid] = awake;
    watching[_pid] = NEVER;
    publish()
}

inline take()
{
    d_step {
        found = EARLIEST <= time;
        if
        :: found ->
           deadline[(deadline[0] == EARLIEST -> 0 : 1)] = NEVER;
           waited = 0;
           just_submitted = false
        :: else
        fi;
        publish_cover();
        next = (next <= time -> EARLIEST : next)
    }
}

/* leave_the_rest, which hr_run_next calls. */
inline hand_over()
{
    if
    :: AT_ONCE < next_look -> seen = COVER; notify(seen)
    :: else
    fi
}

inline perform()
{
    atomic {
        found = false;
        if
        :: skip
        :: time <= LAST_DEADLINE ->
           state[_pid] = busy;
           select(wake_at : time + 1 .. LAST_DEADLINE + 1)
        :: state[_pid] = busy; wake_at = NEVER
        fi;
end_of_run:
        time >= wake_at;
        state[_pid] = awake;
        wake_at = 0;
        waited = 0;
        count_run();
        note_progress()
    }
}

/* found_by_spinning */
inline spin()
{
    d_step { !locked; searching++; publish() }
    d_step { !locked; searching--; publish() }
    found = next <= time
}

/* The loop around hr_sleep. */
inline rest()
{
    atomic {
        !locked;
        locked = true;
        resting++;
        if
        :: NAP > 0 && time <= LAST_DEADLINE -> nap_until[_pid] = time + NAP
        :: skip
        fi
    }
    do
    ::
#ifdef BUG_LOOKS_BEFORE_PUBLISHING
       seen = next;
       d_step { state[_pid] = idle; publish() }
#else
       d_step { state[_pid] = idle; publish() }
       seen = next;
#endif
       if
       :: seen <= time -> break
       :: atomic {
              seen > time;
              find_wake_time();
              wake_at = NEVER;
              if
              :: seen < WATCHED_UNTIL ->
                 state[_pid] = watcher;
                 watching[_pid] = seen;
                 publish();
#ifdef BUG_NAP_STARTS_AT_THE_DEADLINE
                 wake_at = seen + (nap_until[_pid] > time -> NAP : 0)
#else
                 wake_at = MAX(seen, nap_until[_pid])
#endif
              :: seen >= WATCHED_UNTIL -> nap_until[_pid] = 0
              :: back_up()
              fi;
              seen = 0;
              locked = false
          }
end_of_sleep:
          d_step {
              !locked && (state[_pid] == called || time >= wake_at);
              locked = true;
              wake_at = 0;
              nap_until[_pid] = 0;
              unlist()
          }
       fi
    od;
    atomic { seen = 0; nap_until[_pid] = 0; note_fresh_worker(); unlist() }
    d_step { resting--; publish(); locked = false }
}

active [WORKERS] proctype worker()
{
    byte seen, wake_at;
    bool found;
end_unhired:
    if
    :: _pid < CORE
    :: _pid < BEGIN_IN_RUNS -> goto running
    :: d_step { _pid >= CORE && _pid < threads && !locked; arriving--; publish() }
    fi;
    do
    :: take();
       if
       :: found ->
#ifndef BUG_NO_HANDOVER
          hand_over();
#endif
running:  perform();
          if
          :: stand_by()
          :: skip
          fi
       :: else ->
          if
          :: spin()
          :: skip
          fi;
          if
          :: found
          :: else -> rest()
          fi
       fi
    od
}

active [TASKS] proctype submitter()
{
    byte notice;
#define TASK (_pid - WORKERS)
    atomic {
        select(notice : FIRST_TIME .. LAST_SUBMIT);
        time >= notice
    }
    atomic {
        select(notice : time .. LAST_DEADLINE);
        deadline[TASK] = notice;
        grant_slack();
        just_submitted = just_submitted || (NAP > 0 && notice <= time);
#if defined(BUG_ONLY_THE_FIRST_TIMER_WAKES)
        notice = (notice <= time -> AT_ONCE : (next == NEVER -> notice : NEVER));
#elif defined(BUG_DUE_TASK_LETS_THE_WATCHER_NAP)
        notice = (notice < next -> notice : NEVER);
#else
        notice = (notice <= time -> AT_ONCE : (notice < next -> notice : LATER_NOTICE));
#endif
        next = MIN(next, deadline[TASK])
    }
    notify(notice);
    if
    :: atomic {
           TASK == 0;
           deadline[TASK] = NEVER;
           just_submitted = false;
           if
           :: EARLIEST == NEVER -> next = NEVER /* a queue does this, and the timers do not */
           :: skip
           fi
       }
    :: skip
    fi
}

active proctype clock()
{
    do
    :: atomic {
           timeout && !CLOCK_IS_HELD;
           waited = (EARLIEST <= time && !(ALL_RUN && threads == WORKERS) -> waited + 1 : 0);
           assert(!locked && waited <= PATIENCE);
           just_submitted = false;
           if
           :: time < LAST_TIME -> time++
           :: else -> break
           fi
       }
    od
}
