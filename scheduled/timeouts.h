/* Timeouts that must act even while every worker is busy. They wait in a timeout queue, apart from
 * the scheduler's tasks, so its limit, hooks, statistics and shutdown do not affect them.
 *
 * A scheduler has up to two such queues, each made when it is first needed. One has a thread of its
 * own, which leaves when it is idle. The other belongs to a caller-driven scheduler, and acts in
 * horae_scheduler_run_due. To *lift* a timeout is to take it back because it is no longer needed.
 *
 * No lock is held for any call, unless it says so. */
#ifndef HORAE_SCHEDULED_TIMEOUTS_H
#define HORAE_SCHEDULED_TIMEOUTS_H

#include "scheduled/scheduler.h"

typedef struct hr_timeout {
    hr_entry entry; /* under the queue's lock; its `tag` is 1 while it waits in the queue */
    struct hr_timeouts *queue;
    /* Called once, with no lock held, unless the timeout is withdrawn first. `expired` is false if
     * the scheduler was destroyed before the deadline. The call may free the timeout. */
    void (*end)(struct hr_timeout *timeout, bool expired);
} hr_timeout;

/* The scheduler calls its queues through this table, so that a program which sets no timeout need
 * not link them. */
typedef struct {
    /* Ends the timeouts that have expired, on this thread. Those set meanwhile are left. */
    void (*expire)(struct hr_timeouts *queue);
    /* Returns when `expire` must next be called. The pool's lock may be held. */
    int64_t (*wake_time)(struct hr_timeouts *queue);
    /* Called when the scheduler is destroyed. Timeouts that have expired still act, and the rest
     * are dropped. It waits for the queue's thread, unless it is called on that thread. */
    void (*close)(struct hr_timeouts *queue);
    void (*free)(struct hr_timeouts *queue);
} hr_timeouts_ops;

/* A queue lives as long as its pool's memory. */
typedef struct hr_timeouts {
    const hr_timeouts_ops *ops;
    hr_pool *pool;
    hr_thread_plan plan;

    hr_mutex lock; /* guards the rest */
    hr_timers timers;
    uint64_t arrivals;
    /* No timeout needs attention before this. Lifting one does not raise it, or else each timeout
     * that is set and lifted would wake the thread. */
    int64_t next;
    const hr_timeout *ending; /* the one whose `end` is being called; only compared */
    pthread_t ender;          /* the thread that makes that call */
    hr_link waiters;          /* for that call to return, or for a thread to start or exit */
    bool closed;

    /* For the queue's thread. */
    enum { HR_NO_THREAD, HR_THREAD_STARTING, HR_THREAD_SERVING } state;
    hr_thread thread;
    pthread_t starter; /* the thread that is starting it */
    hr_link sleeper;   /* its waiter, while it sleeps */
    int64_t sleeps_until;
    int64_t keep_alive;
    int64_t leaves_at; /* on the system's clock; HR_NEVER if it last saw timeouts waiting */
    unsigned present;  /* threads, including those that no longer serve but have yet to exit */
    bool abandoned;    /* it was closed from inside, so nobody will join its threads */
    bool has_leaver;   /* each thread that exits joins the one before; this is the latest */
    pthread_t leaver;
} hr_timeouts;

/* Returns one of the scheduler's two queues, or NULL if it has not been needed yet. */
static inline hr_timeouts *hr_timeouts_of(horae_scheduler *scheduler, bool in_loop)
{
    /* Pairs with the store that publishes a new queue. */
    hr_timeouts *const queue =
        atomic_load_explicit(&scheduler->timeouts[in_loop], memory_order_acquire);
    if (queue)
        hr_note_acquire(&scheduler->timeouts[in_loop]);
    return queue;
}

/* Puts a timeout in one of the queues. The caller has set its `end` and zeroed the rest, and keeps
 * the pool's memory alive. It can fail with HORAE_NO_MEMORY, HORAE_NO_THREAD or HORAE_SHUT_DOWN. */
horae_status hr_timeout_set(horae_scheduler *scheduler, bool in_loop, hr_timeout *timeout,
                            int64_t now, int64_t deadline);

/* Takes a timeout out of its queue, and never waits. Returns false if it is too late for that,
 * because `end` has been called or is about to be. */
bool hr_timeout_withdraw(hr_timeout *timeout);

/* For a timeout that has expired: waits until its `end` has returned, unless the caller is inside
 * that call. */
void hr_timeout_await_end(const hr_timeout *timeout);

#endif
