/* A model of a task's state machine (task.c, cancel.c, await.c). It uses the hardest setting: the
 * first-in, first-out run queue, whose worker claims a task without the task set's lock.
 *
 * A worker, a shutdown_now, a cancel and a cancel_and_wait race for one task, which has a cleanup.
 * The last two each hold a reference. The model leaves out a task that never had a future.
 * executor/fifo.c also ends such a task without the lock, because nothing else can reach it. */

mtype = { QUEUED, CANCEL_PENDING, RUNNING, FINISHING, DROPPING, DONE };
mtype = { PREVENTED, ASKED_TO_STOP, TOO_LATE };

bool task_set_locked, take_locked;
mtype phase = QUEUED;
bool in_queue = true;
byte references = 2;
bool listening, woken;
bool run_is_ours; /* the worker's run has not moved on to another task */
byte runs, cleanups;
bool prevented, freed;

inline acquire(lock)
{
    atomic { !lock -> lock = true }
}

inline let_go()
{
    if
    :: references == 0 && phase == DONE -> assert(!freed); freed = true
    :: else
    fi;
    task_set_locked = false
}

inline finish(passing)
{
#ifndef BUG_STAYS_CANCELLABLE_IN_CLEANUP
    phase = passing;
#endif
#ifdef BUG_DONE_BEFORE_CLEANUP
    phase = DONE;
#endif
    run_is_ours = false;
    task_set_locked = false;
    atomic { assert(!freed && cleanups == 0); cleanups++ }
    acquire(task_set_locked);
#ifndef BUG_WAITER_NOT_WOKEN
    woken = listening;
#endif
    phase = DONE;
    let_go()
}

inline cancel()
{
    acquire(task_set_locked);
    assert(!freed);
    withdrawn = phase == CANCEL_PENDING;
    if
    :: phase == QUEUED ->
       acquire(take_locked);
#ifdef BUG_WITHDRAWS_WITHOUT_LOOKING_AGAIN
       withdrawn = true;
#else
       withdrawn = phase == QUEUED;
#endif
       in_queue = false;
       take_locked = false
    :: else
    fi;
    if
    :: withdrawn -> finish(DROPPING); answer = PREVENTED
    :: else ->
       assert(phase != RUNNING || run_is_ours); /* the cancel sets that run's stop flag */
       answer = (phase == DONE -> TOO_LATE : (phase == DROPPING -> PREVENTED : ASKED_TO_STOP));
       task_set_locked = false
    fi;
    atomic {
        prevented = prevented || answer == PREVENTED;
        assert(answer != PREVENTED || runs == 0);
        assert(answer != TOO_LATE || cleanups == 1)
    }
}

inline release()
{
    acquire(task_set_locked);
    assert(!freed);
    references--;
    let_go()
}

active proctype worker()
{
    bool claimed;
    acquire(take_locked);
    claimed = in_queue;
    if
    :: claimed -> in_queue = false; run_is_ours = true; phase = RUNNING
    :: else
    fi;
    take_locked = false;
    if
    :: claimed ->
       atomic { assert(!freed && !prevented && cleanups == 0); runs++ }
       acquire(task_set_locked);
       finish(FINISHING)
    :: else
    fi
}

active proctype shutdown_now()
{
    acquire(task_set_locked);
    acquire(take_locked);
    if
    :: in_queue -> in_queue = false; phase = CANCEL_PENDING
    :: else
    fi;
    take_locked = false;
    task_set_locked = false;

    acquire(task_set_locked);
    if
    :: phase == CANCEL_PENDING -> finish(DROPPING) /* the task is still in this thread's list */
    :: else -> task_set_locked = false
    fi
}

active proctype canceller()
{
    bool withdrawn;
    mtype answer;
    cancel();
    release()
}

active proctype cancel_and_wait()
{
    bool withdrawn;
    mtype answer;
    cancel();
    if
    :: phase != DONE ->
       acquire(task_set_locked);
       listening = phase != DONE;
       task_set_locked = false;
       !listening || woken
    :: else
    fi;
    assert(cleanups == 1);
    release()
}

active proctype end_of_time()
{
    timeout -> assert(freed && cleanups == 1 && runs <= 1)
}
