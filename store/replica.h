/* The claims that one store holds, and how they move. There is no lock, thread or clock here, and
 * no call of the scheduler or the database: poller.c and dispatch.c make those, and so does the
 * simulation. `now` is on the replica's clock, which is monotonic.
 *
 *   claimed --> PREFETCHED --> SUBMITTED --> RUNNING --> VERIFYING
 *      |        QUEUED         THROTTLED    DEFERRED        |   \
 *      +--> SUSPECT-^ |              |         |   \        v    \
 *      |              +--------------|---------|----+--> TO_WRITE --> TO_REPORT --> REPORTING
 *      +-----------------------------|---------|-----------^   |   \                    |
 *                                    +--> LOST <+------------> DONE <-------------------+
 *
 * A claim goes to TO_WRITE when it is given back, at any time before it runs. Only
 * hr_replica_check frees a claim, so a batch can point to its claims while it is being committed.
 */
#ifndef HORAE_STORE_REPLICA_H
#define HORAE_STORE_REPLICA_H

#include "store/claim.h"

/* A count of finished runs, and its value at the start of each of the last two windows of time. */
typedef struct {
    uint64_t finished, before[2];
    int64_t window_began;
} hr_pace;

/* The replica's state for a group that handlers are in, or for an ancestor of such a group. Kinds
 * in the same group share one. */
struct hr_group_use {
    hr_link link;
    horae_group *group;
    hr_group_use *parent;
    hr_group_capacity capacity; /* as the scheduler last said */
    int64_t counts[HR_CLAIM_STATES];
    hr_pace pace;
    int64_t room, unplanned; /* for prefetch.h */
    int64_t started_up_to;   /* when the newest claim that has started was submitted */

    /* For ordered.h, if it is an ordered group. */
    size_t kinds;
    const hr_handler *turn_kind; /* NULL, or the kind of the job that must run next... */
    int64_t turn_id;             /* ...and its id */
    bool closed;                 /* it keeps no more of the latest batch's claims */
};

struct hr_replica {
    int64_t concurrency, lease; /* fixed */
    hr_link handlers;           /* only ever added to; the one that ran longest ago is first */
    size_t handler_count;
    hr_link groups;

    /* The caller keeps these up to date, as it does each group's `capacity`. */
    int64_t workers; /* the most that the scheduler may have */
    bool refused;    /* the scheduler takes no attempt for now */
    bool closing;

    hr_link claims[HR_CLAIM_STATES]; /* each in the order in which they came to that state */
    int64_t counts[HR_CLAIM_STATES];
    int64_t prefetched_bytes;
    int64_t unwritten_since; /* when the oldest write began to wait for a batch */
    hr_claim *trial;         /* NULL, or the suspect for whose sake nothing else may start */
    hr_pace pace;

    /* These save the poller from looking at every run each time that it wakes. */
    int64_t first_lease_end; /* see hr_first_lease_end */
    int64_t probations;      /* how many claims are on probation */
    bool has_stops;          /* a claim's `stop` may have yet to be passed on */

    /* These save it from looking at every handler. */
    int64_t backlogs;    /* how many handlers have `may_have_jobs` set */
    int64_t rests_until; /* the latest of the handlers' */

    /* `holder` is a random number that marks the rows that this replica holds, so that it does not
     * rescue its own jobs if the clock steps forward. But a restore, or a batch that seemed to
     * fail, can leave the mark on a row that the replica does not hold. So each mark is used for
     * only one lease, until `holder_ends`. Then a batch renews every lease under a new mark. */
    int64_t holder, holder_ends;
    uint64_t random;
};

/* Ranges of states, from the first to the last. */
#define HR_WAITING_STATES HR_CLAIM_PREFETCHED, HR_CLAIM_QUEUED /* it is ready to be submitted */
#define HR_HELD_STATES HR_CLAIM_PREFETCHED, HR_CLAIM_LOST      /* it has a run to start or end */
#define HR_LEASED_STATES HR_CLAIM_SUSPECT, HR_CLAIM_DEFERRED   /* its lease is being renewed */
#define HR_SCHEDULED_STATES HR_CLAIM_SUBMITTED, HR_CLAIM_LOST  /* the scheduler has it */
#define HR_STARTED_STATES HR_CLAIM_RUNNING, HR_CLAIM_LOST
#define HR_UNWRITTEN_STATES HR_CLAIM_VERIFYING, HR_CLAIM_TO_WRITE
#define HR_NEWS_STATES HR_CLAIM_TO_REPORT, HR_CLAIM_REPORTING

static inline int64_t hr_count_in(const int64_t counts[], hr_claim_state first, hr_claim_state last)
{
    int64_t count = 0;
    for (unsigned state = first; state <= last; state++)
        count += counts[state];
    return count;
}

static inline bool hr_claim_is_in(const hr_claim *claim, hr_claim_state first, hr_claim_state last)
{
    return claim->state >= first && claim->state <= last;
}

/* The claim after `claim`, or the first if that is NULL, in a range of states. NULL at the end. */
hr_claim *hr_next_claim(const hr_replica *self, const hr_claim *claim, hr_claim_state first,
                        hr_claim_state last);

/* A loop over the claims in a range of states. Its body may move `claim` out of that range. */
#define HR_EACH_CLAIM(claim, replica, ...)                                        \
    for (hr_claim * (claim), *after_ = hr_next_claim(replica, NULL, __VA_ARGS__); \
         ((claim) = after_) && (after_ = hr_next_claim(replica, claim, __VA_ARGS__), true);)

static inline hr_group_use *hr_group_use_of(hr_link *link)
{
    return HR_CONTAINER(link, hr_group_use, link);
}

/* How many claims the group can use at once. A group with a rate can use those that have started,
 * and one more that waits for the next start. */
static inline int64_t hr_permits_of(const hr_group_use *use)
{
    const int64_t started = hr_count_in(use->counts, HR_STARTED_STATES);
    return hr_min(use->capacity.permits, use->capacity.has_rate ? started + 1 : INT64_MAX);
}

void hr_replica_init(hr_replica *self, int64_t concurrency, int64_t lease, uint64_t seed);

/* Frees its handlers, and any claims that are left. */
void hr_replica_destroy(hr_replica *self);

/* On HORAE_OK the replica owns the handler. Returns HORAE_INVALID if that kind has a handler
 * already. */
horae_status hr_replica_add_handler(hr_replica *self, hr_handler *handler);

/* The only way to set `may_have_jobs`, so that the replica's `backlogs` stays true. */
static inline void hr_set_may_have_jobs(hr_handler *handler, bool may)
{
    handler->replica->backlogs += may - handler->may_have_jobs;
    handler->may_have_jobs = may;
}

/* How many claims the scheduler can have at once, and start them all. */
int64_t hr_replica_capacity(const hr_replica *self);

/* Whether no ordinary claim may be made, or start. */
static inline bool hr_replica_is_barred(const hr_replica *self)
{
    return self->closing || self->refused || self->trial;
}

/* When a lease is to be renewed. */
static inline int64_t hr_renewal_time(const hr_replica *self, int64_t lease_ends)
{
    return lease_ends == HR_NEVER ? HR_NEVER : lease_ends - self->lease / 3 * 2;
}

/* When a lease that has not been renewed counts as lost. That is a little before the lease ends, so
 * that its run is told in time. It also keeps a batch, which must finish by the first lease's end,
 * from being started with too little time. */
static inline int64_t hr_give_up_time(const hr_replica *self, int64_t lease_ends)
{
    return lease_ends == HR_NEVER ? HR_NEVER : lease_ends - self->lease / 10;
}

/* Returns a time before which no lease of a claim in the leased states ends. The time is exact if a
 * lease that ends then would be due for renewal. It is HR_NEVER if there is no such claim. */
int64_t hr_first_lease_end(hr_replica *self, int64_t now);

static inline void hr_replica_stop(hr_replica *self, hr_claim *claim, hr_cancellation how)
{
    claim->stop = how;
    self->has_stops = true;
}

/* The one way in which a claim changes state. A new claim is in no list. */
void hr_replica_move(hr_replica *self, hr_claim *claim, hr_claim_state state, int64_t now);

/* The first is for a claim in one of the held states. The second is for one in the leased
 * states. */
void hr_replica_give_back(hr_replica *self, hr_claim *claim, int64_t now);
void hr_replica_lose(hr_replica *self, hr_claim *claim, int64_t now);

/* ---- a claim's attempt ---- */

/* NULL, or a claim that the caller must now give to the scheduler. */
hr_claim *hr_replica_take_next(hr_replica *self, int64_t now);

void hr_replica_began(hr_replica *self, hr_claim *claim, int64_t now);
void hr_replica_deferred(hr_replica *self, hr_claim *claim, int64_t now);

/* Call these two, in order, when an attempt is over. `result` is NULL if it never ran, and `time`
 * is the database's. hr_replica_record works out what to write, and returns the wait to pass to
 * `on_retry`, or HR_GIVE_UP. The claim keeps its lease until hr_replica_ended. */
int64_t hr_replica_record(hr_replica *self, hr_claim *claim, const hr_attempt_result *result,
                          int64_t now, int64_t time);
void hr_replica_ended(hr_replica *self, hr_claim *claim, int64_t now);

/* ---- as time passes ---- */

/* Gives up the leases that are running out, gives back the claims that wait for too long, and frees
 * those that are done. It may raise a claim's `stop`, which the caller must pass on. It must not be
 * called while a batch is being committed. Returns when to check again. */
int64_t hr_replica_check(hr_replica *self, int64_t now);

#endif
