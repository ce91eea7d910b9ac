/* A store's insides. Its calls use the database on their callers' threads. If it has handlers, it
 * also has a poller, which commits its batches, and a thread that listens for new jobs.
 *
 * Its lock comes before any of the scheduler's. It is not held while the database is used, nor
 * while user code could run. */
#ifndef HORAE_STORE_STORE_H
#define HORAE_STORE_STORE_H

#include "base/fork.h"
#include "base/thread.h"
#include "base/wait.h"
#include "store/replica.h"

/* A *channel* is the right to use one of the engine's connections. Threads get it in the order in
 * which they asked. */
typedef struct {
    bool taken;
    hr_link queue;
} hr_channel;

struct horae_store {
    /* Fixed. */
    hr_engine *engine;
    horae_store_options options; /* with their defaults */
    horae_clock *clock;          /* a manual one that the engine uses; or NULL */
    unsigned generation;
    hr_thread_plan thread_plan;

    atomic_size_t references; /* its user's, and one for each call that may outlast a close */

    /* The server's time less this machine's monotonic time: never too small, as last measured. */
    _Atomic int64_t server_offset;
    atomic_uint failing; /* a bit each for calls and batches, if they are in a spell of trouble */

    hr_mutex lock; /* guards the rest */
    hr_channel channels[2];
    hr_replica replica; /* its clock is `clock`, or else the system's */

    /* For dispatch.h. */
    hr_claim *submitting;  /* the claim that is being submitted; NULL once its attempt has ended */
    int64_t refused_until; /* after a refusal, when to ask again, on the system's clock */
    horae_status refusal;  /* what the scheduler last answered */
    bool dispatching;      /* a thread is handing claims to the scheduler */

    hr_link pauses; /* for pauses.h */

    /* For poller.h. */
    struct hr_store_poller *poller; /* NULL until there is a handler */
    hr_link sleeper;                /* the poller */
    hr_link hinter; /* the thread that gave a hint, waiting until it has been heeded */
    bool poller_starting;
    bool stirred; /* the poller has been woken since it last looked */
    hr_hint hint; /* the hints that no batch has acted on yet; or 0 */

    /* What the thread that closes the store is doing. */
    enum {
        HR_NO_CLOSER,
        HR_CLOSER_STOPS_RUNS,
        HR_CLOSER_WAITS, /* for the poller to end */
        HR_CLOSER_LEFT,  /* it was inside the store, so the poller is to free it */
    } closer;
    int64_t stop_at; /* when the grace ends, on the system's clock */
    hr_link waiters; /* threads that wait for the poller to start, or for the runs to end */
};

static inline bool hr_store_inherited(const horae_store *store)
{
    return store->generation != hr_generation;
}

/* Checks the store at the start of a public call. */
static inline horae_status hr_check_store(const horae_store *store)
{
    return !store ? HORAE_INVALID : hr_store_inherited(store) ? HORAE_SHUT_DOWN : HORAE_OK;
}

/* A job may run, and close the store, before the call that put it has returned. So such a call
 * holds a reference. hr_store_release may free the store. */
void hr_store_retain(horae_store *store);
void hr_store_release(horae_store *store);

/* Lock held. */
static inline void hr_store_wake(horae_store *store)
{
    store->stirred = true;
    hr_wake_all(&store->sleeper, &store->lock);
}

/* Lock held. Has the poller look for new jobs, unless they are of no kind that it handles. */
static inline void hr_store_hint(horae_store *store, hr_hint hint)
{
    const hr_link *const handlers = &store->replica.handlers;
    bool matters = hint == HR_ANY_NEWS;
    for (hr_link *link = handlers->next; link != handlers && !matters; link = link->next)
        matters = hr_handler_is_named_by(hr_handler_of(link), hint);
    if (!matters)
        return;
    store->hint |= hint;
    hr_store_wake(store);
}

#endif
