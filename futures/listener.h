/* Being told that a future is done: a blocked thread, or another future that depends on it. */
#ifndef HORAE_FUTURES_LISTENER_H
#define HORAE_FUTURES_LISTENER_H

#include "futures/task.h"

typedef enum {
    HR_LISTENER_QUIET,  /* firing it runs no user code */
    HR_LISTENER_RELAY,  /* it may end its target, and so set off user code */
    HR_LISTENER_INLINE, /* an inline continuation */
    HR_LISTENER_LAST,   /* a deferred run: it fires after those, and has no target */
} hr_listener_role;

typedef struct hr_listener {
    LIST_ENTRY(hr_listener) link; /* under the followed future's lock */
    hr_waiter *waiter;            /* a blocked thread; if so, the rest is unused */

    hr_task *followed; /* holds a reference until hr_listener_detach */
    hr_task *target;   /* holds a reference until it has fired or cannot */
    /* Called once, with no lock held, unless detached first. It drops the reference to `target`.
     * Unless the target is still HELD, `followed` may be gone. */
    void (*fire)(struct hr_listener *listener);
    hr_listener_role role;
    bool counted; /* among the followed future's inline continuations that have yet to return */
    bool ignores_outcome; /* so its reference is no way for anyone to hear of a failure */
    enum { HR_LISTENER_NEW, HR_LISTENER_ATTACHED, HR_LISTENER_DETACHED } state; /* as `link` */
    /* Once the followed future is done: its place among those that one thread has yet to fire. */
    hr_link ready_link;
    _Atomic(const struct hr_firing *) ready_on;
} hr_listener;

/* Takes both references. No other thread can reach `target` yet. */
void hr_listener_init(hr_listener *listener, hr_task *followed, hr_task *target,
                      void (*fire)(hr_listener *listener), hr_listener_role role);

/* Starts listening; fires now if the followed future is done. The caller has its own reference to
 * that. */
void hr_listener_attach(hr_listener *listener);

/* Stops listening, and lets go of the followed future. Returns true if that has kept the listener
 * from firing. Otherwise it has fired, or still will. `target` may be NULL. */
bool hr_listener_detach(hr_listener *listener);

/* Lock held. Whether anyone holds a reference through which to read the task's outcome. */
bool hr_task_is_observed(const hr_task *task);

/* Lock held; `task` is turning DONE. Wakes its waiters, and moves the other listeners to `ready`
 * in the order they came. True if any runs user code. */
bool hr_listeners_collect(hr_task_set *task_set, hr_task *task, hr_link *ready);

/* Fires them. Firing one may end another future, and so on without limit: past a small depth,
 * listeners are left to the enclosing call's loop, so that a long chain uses no more stack. */
void hr_listeners_fire(hr_link *ready);

/* For a thread that is about to wait for `task`. Fires what the listener now firing has left in
 * that way; and, of those that wait their turn behind it, the ones that the task depends on. */
void hr_listeners_catch_up(hr_task *task);

/* The same in steps, for a wait for many tasks. If this thread has any listeners yet to fire: with
 * each task's lock held, pick that of its deferred run if it is among them; then fire those. */
bool hr_listeners_pending(void);
void hr_listeners_pick(const hr_task *task, hr_link *picked);
void hr_listeners_catch_up_on(hr_link *picked);

/* A reference to a task that has an owner, and without which `task` cannot end: maybe itself. NULL
 * if none is found. */
hr_task *hr_retain_prerequisite(hr_task *task);

#endif
