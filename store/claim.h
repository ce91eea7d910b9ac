/* A job that this process has claimed, and what is to be written about it. The job's row is turned
 * into a series, which decides as it does for a job in memory, and back. There is no lock, thread
 * or clock here: `now` is the database's time, in nanoseconds. */
#ifndef HORAE_STORE_CLAIM_H
#define HORAE_STORE_CLAIM_H

#include "scheduled/job.h"
#include "store/row.h"

/* A count of finished runs, and what it was as each of the last two windows of time began. */
typedef struct {
    uint64_t finished, before[2];
    int64_t window_began;
} hr_pace;

/* How a store runs one kind. */
typedef struct {
    horae_store *store;
    horae_task task;           /* its name is `kind` */
    horae_job_options options; /* with its late rule settled, and no `retry` */
    hr_backoff backoff;
    void (*on_retry)(void *arg, unsigned attempt, int error, horae_duration wait);
    int64_t places; /* how many runs at once its groups allow; UINT_MAX for any */
    bool has_rate;  /* one of them does */

    /* Under the store's lock. */
    int64_t held;    /* claims that are queued or running */
    int64_t started; /* of those; counted only if it has a rate */
    hr_pace pace;

    /* For the keeper. */
    hr_cursor cursor;
    int64_t room;    /* for more claims, as far as its groups go */
    int64_t claimed; /* in the latest turn */
    bool backlogged; /* it gave all that it was last asked for, and had room for more */
    char kind[];
} hr_handler;

typedef struct {
    hr_attempt attempt; /* as the scheduler sees it */
    hr_handler *handler;
    horae_stored_info info;
    int64_t due, written; /* these three are as it was claimed */
    hr_job_progress progress;
    bool first_claim;
    bool was_crashed; /* it was claimed as a crashed row */
    bool superseded;  /* it was cancelled or replaced under a lease that has been lost */
    hr_series series;
    hr_write write;
    int failure;       /* if not 0, the failure hook is to be told of this */
    bool only_reports; /* it failed without a run, and goes to the scheduler only for that */
    char *reason;

    /* Only the table knows whether a handler committed its completion. So how such a run ended is
     * kept here, and its write is a renewal. If that finds the job still held, the run has failed.
     */
    int error;
    hr_advice advice;
    bool uncommitted; /* so it goes to the scheduler again, where the hooks are told */

    /* For runs.h, under the store's lock. */
    hr_link link;
    horae_future *future; /* from when the scheduler has taken it, while it is running */
    unsigned holds;
    int64_t lease_ends; /* on the store's monotonic clock */
    int64_t
        locked_until; /* on that too: another transaction had its row, so it is not worth a turn */
    bool completing;  /* its handler has completed it in a transaction of its own */
    enum { HR_HOLDING, HR_TOLD_TO_STOP, HR_LEASE_LOST } standing;
    bool stop_sent;
    bool started; /* it counts in its handler's `started` */

    _Alignas(max_align_t) char text[];
} hr_claim;

/* From a claimed row; NULL if memory ran out. */
hr_claim *hr_claim_new(hr_handler *handler, const hr_value columns[]);
void hr_claim_free(hr_claim *claim);

/* True if it is to run. Otherwise this sets `write`, as the next two do. */
bool hr_claim_begin(hr_claim *claim, int64_t now);

/* After its run. Returns how long until its next attempt; HR_GIVE_UP if none is to come. */
int64_t hr_claim_end(hr_claim *claim, horae_status status, int error, hr_advice advice,
                     int64_t now);

/* After that. If the job is now dead, adds its run's explanation, which may be NULL, to the reason.
 * It is escaped, since a database takes only valid text. */
void hr_claim_explain(hr_claim *claim, const char *explanation);

/* As if it had not been claimed. */
void hr_claim_give_back(hr_claim *claim);

/* What hr_claim_end would write after a success. It changes nothing. */
hr_write hr_claim_completion(const hr_claim *claim, int64_t now);

/* Of the payload that it holds. */
static inline size_t hr_claim_bytes(const hr_claim *claim)
{
    return claim->info.job.payload ? claim->info.job.size : 0;
}

static inline bool hr_claim_is_suspect(const hr_claim *claim)
{
    return claim->was_crashed;
}

#endif
