/* Being told that a future is done.
 *
 * A listener is either a blocked thread, or belongs to a task that depends on the future. That task
 * is the listener's target, and is said to follow the future. When the future is done, the thread
 * that ended it wakes the blocked threads and fires the other listeners. */
#ifndef HORAE_FUTURES_LISTENER_H
#define HORAE_FUTURES_LISTENER_H

#include "futures/task.h"

/* What firing a listener does. */
typedef enum {
    HR_LISTENER_QUIET,  /* it runs no user code */
    HR_LISTENER_RELAY,  /* it may end its target, and so set off user code */
    HR_LISTENER_INLINE, /* it runs an inline continuation */
    HR_LISTENER_LAST, /* it settles a deferred run, after the inline continuations have returned */
} hr_listener_role;

enum { HR_LISTENER_NEW, HR_LISTENER_ATTACHED, HR_LISTENER_DETACHED };

typedef struct hr_listener {
    LIST_ENTRY(hr_listener) link; /* under the followed future's lock */
    hr_waiter *waiter;            /* a blocked thread; if there is one, the rest is unused */

    hr_task *followed; /* a reference, held until the listener is detached */
    hr_task *target;   /* a reference, held until it has fired or cannot; may be NULL */
    /* Called once, with no lock held, unless the listener is detached first. It drops the reference
     * to `target`. Unless the target is still HELD, `followed` may have been freed. */
    void (*fire)(struct hr_listener *listener);
    uint8_t role;  /* an hr_listener_role */
    uint8_t state; /* new, attached or detached; under the followed future's lock */
    bool counted;  /* among the followed future's inline continuations that have yet to return */
    bool ignores_outcome; /* nobody will hear of a failure through its reference to `followed` */

    /* Once the followed future is done, the listener is ready. It waits in a list to be fired by
     * the thread that `ready_on` identifies. */
    hr_link ready_link;
    _Atomic(const struct hr_firing *) ready_on;
} hr_listener;

/* Initialises a listener, and takes its references to `followed` and `target`. No other thread can
 * reach `target` yet. */
void hr_listener_init(hr_listener *listener, hr_task *followed, hr_task *target,
                      void (*fire)(hr_listener *listener), hr_listener_role role);

/* Starts listening, or fires the listener now if the followed future is done. The caller has its
 * own reference to that future. */
void hr_listener_attach(hr_listener *listener);

/* These two do what the two above do, but the reference to `followed` is taken by the second, which
 * saves a hold of that future's lock. So the target must be unable to end in between. */
void hr_listener_prepare(hr_listener *listener, hr_task *followed, hr_task *target,
                         void (*fire)(hr_listener *listener), hr_listener_role role);
void hr_listener_retain_and_attach(hr_listener *listener);

/* Stops listening, and releases the followed future. Returns true if that has kept the listener
 * from firing. Otherwise it has fired, or still will. */
bool hr_listener_detach(hr_listener *listener);

/* What ending a task, or waiting for one, needs of listener.c. They reach it through this table, so
 * that a program in which no task follows another does not link that file. */
typedef struct {
    /* Lock held, and `task` is turning DONE. Moves its listeners, of which none is a thread, to
     * `ready` in the order in which they came. Returns true if any of them runs user code. */
    bool (*collect)(hr_task *task, hr_link *ready);
    /* Fires the listeners in `ready`. Firing one may end another future, and so on without limit.
     * Past a small depth they are put off to the enclosing call's loop, so that a long chain uses
     * no more stack. */
    void (*fire)(hr_link *ready);
    bool (*detach)(hr_listener *listener); /* hr_listener_detach */
    /* For a thread that is about to wait for `task`, which would hang if the task depended on a
     * listener that this same thread has yet to fire. Fires the listeners that were put off, and
     * those of the other ready ones that the task depends on. */
    void (*catch_up)(hr_task *task);
    /* Returns a reference to a task that has an owner, and that must end before `task` can. NULL if
     * none is found. */
    hr_task *(*retain_prerequisite)(hr_task *task);
} hr_listener_ops;

extern _Atomic(const hr_listener_ops *) hr_listener_ops_in_use;

/* Returns the table, or NULL if no listener has been initialised yet. A thread that has got hold of
 * a listener has synchronised with its maker, and so sees the table. */
static inline const hr_listener_ops *hr_listeners(void)
{
    return atomic_load_explicit(&hr_listener_ops_in_use, memory_order_relaxed);
}

/* `catch_up` in three steps, for a thread that is about to wait for many tasks. The first says
 * whether this thread has any listeners to fire. If so, call the second with each task's lock held:
 * it moves the listener of the task's deferred run to `picked`, if that is one of them. The third
 * fires the picked listeners. */
bool hr_listeners_pending(void);
void hr_listeners_pick(const hr_task *task, hr_link *picked);
void hr_listeners_catch_up_on(hr_link *picked);

#endif
