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
