/* A claim is a stored job that this process holds, together with what is to be written about it.
 * The job's row is turned into a series, which decides as it does for a job in memory, and the
 * series is turned back into a row. There is no lock, thread or clock here. `now` is the database's
 * time, in nanoseconds. */
#ifndef HORAE_STORE_CLAIM_H
#define HORAE_STORE_CLAIM_H

#include "store/crashes.h"
#include "store/handler.h"
#include "store/row.h"

/* replica.h shows how a claim moves between these. Their order matters: see the ranges there. */
typedef enum {
    HR_CLAIM_PREFETCHED, /* it waits for room to run. Its lease is never renewed */
    HR_CLAIM_QUEUED,     /* prefetched, and also waiting for its ordered group: see ordered.h */
    HR_CLAIM_SUSPECT,    /* it has lost a lease before, and waits for a batch to let it start */
    HR_CLAIM_SUBMITTED,  /* the scheduler has it, and has yet to start it */
    HR_CLAIM_THROTTLED,  /* submitted to a group with a rate, where it waits with no worker */
    HR_CLAIM_RUNNING,
    HR_CLAIM_DEFERRED,  /* its run waits for a future, and needs no worker */
    HR_CLAIM_LOST,      /* the scheduler has it, but its lease is gone. Nothing will be written */
    HR_CLAIM_VERIFYING, /* its handler completed it; the next batch learns if that was committed */
    HR_CLAIM_TO_WRITE,
    HR_CLAIM_TO_REPORT, /* it has been written, and has news for the user */
    HR_CLAIM_REPORTING,
    HR_CLAIM_DONE, /* it is only to be freed */
    HR_CLAIM_STATES,
} hr_claim_state;

/* How hard a claim's attempt is asked to stop. A claim's level never goes down. */
typedef enum {
    HR_KEEP_GOING,
    HR_WITHDRAW,       /* only if it has yet to start */
    HR_CANCEL_BRIEFLY, /* see hr_cancel_briefly */
    HR_CANCEL_FULLY,
} hr_cancellation;

/* What to tell the user once the claim's write has been committed. All zero means nothing. */
typedef struct {
    int failure;        /* the job is dead, or has given up a slot, with this error */
    bool retries;       /* `on_retry` has yet to be called */
    int64_t wait;       /* the wait to pass to `on_retry` */
    bool forgot_commit; /* its handler returned 0, but did not commit its completion */
    bool lacks_zone;    /* this machine cannot load its cron's zone, as `reason` explains */
} hr_news;

typedef struct {
    hr_attempt attempt; /* as the scheduler sees it */
    hr_handler *handler;

    /* The row as it was claimed. Its times are in microseconds, except those in `info`. */
    horae_stored_info info;
    hr_job_progress progress;
    hr_crashes crashes;
    int64_t due, claimed_at, saved_slot;
    int64_t written; /* 0 if the job has been claimed before */
    bool rescued;    /* another lease on it had ended */
    bool superseded; /* it was cancelled or replaced under that lease */

    hr_external_series series;
    hr_attempt_result result; /* of its run */
    int64_t began, ended;     /* the times of its run, in nanoseconds */
    hr_write write;
    hr_news news;
    char *reason, *explanation; /* copies that `write` and `result` point to, or NULL */

    /* For replica.h. Times are on the replica's clock. */
    hr_claim_state state;
    hr_link link;
    int64_t since; /* when it was claimed, or submitted, or began to run: whichever was last */
    int64_t lease_ends;
    int64_t locked_until; /* another transaction had its row, so no batch is worth it till then */
    bool on_probation;
    bool completing;    /* its handler has completed it in a transaction of its own */
    bool maybe_written; /* a batch with its write has failed, and might have been committed */
    hr_cancellation stop;

    /* For dispatch.h and report.h. */
    horae_future *future; /* NULL unless the scheduler has it */
    hr_cancellation stop_sent;

    _Alignas(max_align_t) char text[];
} hr_claim;

static inline hr_claim *hr_claim_of(hr_link *link)
{
    return HR_CONTAINER(link, hr_claim, link);
}

/* Makes a claim from a row that was claimed under `fence`. Returns NULL if memory ran out. */
hr_claim *hr_claim_new(hr_handler *handler, int64_t fence, const hr_value columns[]);
void hr_claim_free(hr_claim *claim);

/* Decides whether a new claim's job is to run, which may read a zone's file. If it is, the write is
 * left as HR_RENEW. Otherwise this sets the write that ends the claim, as the next three functions
 * do. */
void hr_claim_begin(hr_claim *claim, int64_t now);

/* Gives the job back as it was before the claim, except that it is not due until `delay` after the
 * claim. With a delay of 0 it keeps its position in the queue. */
void hr_claim_give_back(hr_claim *claim, int64_t delay);

/* Gives the job back after a run that stopped because it was asked to. Such a run uses up no
 * attempt, and does not count as a crash. */
void hr_claim_interrupt(hr_claim *claim);

/* Ends the claim after a run that ended as its `result` says. Returns how long until the job's next
 * attempt, or HR_GIVE_UP if there is to be none. */
int64_t hr_claim_end(hr_claim *claim, int64_t now);

/* Copies the result of a run that has just ended, and that `lasted` that long, into the claim. If
 * memory runs out, the copy has no explanation. */
void hr_claim_keep_result(hr_claim *claim, const hr_attempt_result *result, int64_t lasted,
                          int64_t now);

/* Returns what hr_claim_end would write after a success, and changes nothing. */
hr_write hr_claim_completion(const hr_claim *claim, int64_t lasted, int64_t now);

/* Returns the size of the payload that the claim holds. */
static inline int64_t hr_claim_bytes(const hr_claim *claim)
{
    return claim->info.job.payload ? (int64_t)claim->info.job.size : 0;
}

/* Returns when the job fell due, in microseconds. Another program may have given 0 for "now". */
static inline int64_t hr_claim_due_since(const hr_claim *claim)
{
    return claim->due != 0 ? claim->due : claim->written != 0 ? claim->written : claim->claimed_at;
}

static inline bool hr_claim_is_plain(const hr_claim *claim)
{
    return claim->info.job.priority == 0 && !claim->info.job.order && !claim->info.job.group;
}

static inline bool hr_claim_recurs(const hr_claim *claim)
{
    return claim->info.job.cron || claim->info.job.period.ns != 0;
}

#endif
