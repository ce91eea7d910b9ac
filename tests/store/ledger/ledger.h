/* The ledger: a file that the test and its replicas all map, so that it outlives any of them. The
 * replicas write there what they were promised and what they ran. What they commit together with a
 * job's completion goes in the table `receipts`. */
#ifndef HORAE_TESTS_STORE_LEDGER_LEDGER_H
#define HORAE_TESTS_STORE_LEDGER_LEDGER_H

#include "base/random.h"
#include "tests/store/rig.h"

enum { REPLICAS = 3, LEASE_MS = 400, MOST_IN_PUT = 200 };

/* Fences are random, so the leases on vigils are given ranks that rise. From its top bits down, a
 * rank has the vigil's number, the millisecond at which the lease was first seen, and the low bits
 * of its fence. */
enum { VIGIL_SHIFT = 48, FENCE_BITS = 16, KNOWN_FENCES = 1 << 20 };

/* What only a run that has lost its job returns. */
enum { STALE_ERROR = 666 };

/* What is known of a numbered job. Its number is its payload. */
enum {
    ACKNOWLEDGED = 1, /* it must run */
    ROLLED_BACK = 2,  /* it must not */
    FOLLOWS = 4,      /* it was put together with the one before it */
    HAS_RECEIPT = 8,  /* its handler writes one */
    STARTED = 16,
    SUCCEEDED = 32,
};

/* What is known of a job with a priority, an order or a group: see parcels.h. A *tick* is a reading
 * of the ledger's own counter, and 0 is never. */
typedef struct {
    /* Set before it is put. */
    int kind, order, group;
    uint64_t follows;        /* the parcel before it in its order, of the same put; or 0 */
    uint64_t last;           /* the parcel that waits for it; or 0 */
    bool adds_next;          /* its handler puts the next parcel */
    bool replaced;           /* so it need not run */
    _Atomic int64_t made_us; /* the first time, since a handler may put it twice */

    _Atomic uint64_t put_began, acknowledged, first_start, first_success; /* ticks */
    _Atomic int64_t acknowledged_us;
    _Atomic uint64_t saved; /* the most progress that is known to be on disk */
    atomic_bool rolled_back, revived;
} parcel;

/* A lease on a parcel, as a handler read it from the row. Several may have read the same one. */
typedef struct {
    uint64_t number;
    _Atomic int64_t claimed_at; /* 0 until the number is set */
} sighting;

enum { MOST_PARCELS = 1 << 19, MOST_SIGHTINGS = 1 << 21 };

/* Where the next handler to pass stops its process, for the test to kill or to leave frozen. */
typedef enum { NO_TRAP, IN_CRON, BEFORE_COMMIT, AFTER_COMMIT } trap;

typedef struct {
    /* Fixed. */
    uint64_t seed, room, largest_put;
    int64_t began_us;
    char database[1000];

    /* Orders to the replicas. */
    atomic_bool stop_putting, leave[REPLICAS];
    _Atomic trap trap;
    atomic_int putting[REPLICAS]; /* threads that may not have seen the first */

    /* A vigil is a job that runs until the test ends it, so that every fault meets a lease. There
     * is one at a time, numbered from 1. */
    _Atomic uint64_t vigils_ended;
    _Atomic int64_t newest_rank;         /* that a run of the current one has seen */
    _Atomic int64_t rank_held[REPLICAS]; /* by such a run in progress; else 0 */
    _Atomic int64_t ranks[KNOWN_FENCES]; /* by the low bits of a fence */
    _Atomic uint64_t stale_runs;         /* that have found themselves replaced */

    _Atomic uint64_t numbered, acknowledged, succeeded, runs, slots_given_up;

    _Atomic uint64_t ticks, parcel_count, sighting_count;
    _Atomic int64_t parcels_outstanding;
    /* How often each check had something to judge. */
    _Atomic uint64_t limits_reached, priorities_judged, saves_resumed, failures_found;
    parcel parcels[MOST_PARCELS]; /* from 1 */
    sighting sightings[MOST_SIGHTINGS];

    _Atomic unsigned char jobs[]; /* `room` of them */
} ledger;

extern ledger *books;

/* Sets `books`. A `room` above 0 makes the file. */
bool open_books(const char *path, uint64_t room);

/* A number below `bound`. */
static inline uint64_t roll(uint64_t *dice, uint64_t bound)
{
    return hr_random(dice) % bound;
}

static inline void pause_for(horae_duration time)
{
    nanosleep(&(struct timespec){time.ns / 1000000000, time.ns % 1000000000}, NULL);
}

/* Puts the cron jobs, which fire every second. */
enum { CRONS = 2 };
horae_status put_crons(horae_store *store);

/* A replica's `main`. */
int be_replica(int index);

#endif
