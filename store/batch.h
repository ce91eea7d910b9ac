/* A *batch* is one commit that writes the runs that have ended, renews leases and claims jobs.
 * There is no leader. While a job runs, its `due` is the end of its lease, and any replica's batch
 * rescues the job after that time.
 *
 * A *survey* is a batch that asks for jobs of every kind. A *narrow* batch asks only for the kinds
 * that a hint names.
 *
 * This module decides when a batch is due, plans it, and applies its result. It uses no lock,
 * thread or clock. `now` is on the replica's clock, and `time` is the database's. */
#ifndef HORAE_STORE_BATCH_H
#define HORAE_STORE_BATCH_H

#include "store/prefetch.h"

/* What is kept from one batch to the next. */
typedef struct {
    hr_replica *replica;
    int64_t poll_every;  /* how often to look for jobs that no hint has told of */
    int64_t write_delay; /* how long a write may wait for others, while jobs are prefetched */

    bool must_renew; /* a suspect has been claimed, which changes what a crash would mean */
    hr_hint hint;    /* set by the caller; cleared when a batch acts on it */
    bool unsure;     /* a job may be due before the cursors, or `soonest` is not known */
    bool has_more;   /* the last claim left jobs behind that no kind's cursor tells of */
    int64_t soonest; /* when a job is next due */
    int64_t poll_at;
    int64_t rewind_at;   /* the cursors may go back to the start from then on */
    int64_t heed_at;     /* a hint may be acted on from then on */
    int64_t heed_after;  /* grows while hints come to nothing */
    int64_t batch_takes; /* the longest lately, so that one small batch does not shrink the next */
    int64_t left_until;  /* when the last job that was left to other replicas is due */

    /* These describe the last survey. */
    bool all_plain;      /* see hr_batch */
    bool follows_hints;  /* a narrow batch has come since */
    int64_t surveyed_at; /* when the survey began, as a time in the table */

    int64_t clock_offset; /* the database's time less the replica's, as last seen; or INT64_MIN */
    int64_t repair_at;    /* the first batch from then on runs hr_repair first */
    bool repair_failed;
} hr_batcher;

/* One write of a batch. */
typedef struct {
    hr_claim *claim;
    enum {
        HR_TO_SETTLE,
        HR_TO_VERIFY,
        HR_TO_RENEW,
        HR_TO_ADMIT,  /* a renewal, after which a suspect may start */
        HR_TO_ACQUIT, /* a renewal that ends a run's probation */
    } purpose;
} hr_planned_write;

typedef struct {
    hr_batch batch;   /* for the engine */
    bool repairs;     /* hr_repair is to be run first */
    int64_t deadline; /* none of the leases that are being renewed ends before then */

    int64_t began;
    bool rewound, new_holder;
    hr_planned_write *planned; /* one for each of the batch's writes */
    hr_handler **asked;        /* one for each of its cursors */
    int64_t wanted;            /* how many claims the replica can use */
    hr_claim **claimed;        /* once they are loaded, in the order in which they are to start */
    size_t claim_count;
} hr_batch_plan;

/* Under a `manual` clock no time passes by itself, so the batcher neither polls nor delays a
 * write. */
void hr_batcher_init(hr_batcher *self, hr_replica *replica, bool manual);

/* When the next batch is needed; HR_NEVER if none is. */
int64_t hr_batch_due(hr_batcher *self, int64_t now);

/* Plans a batch. Returns false if memory ran out. Either way, hr_batch_apply or hr_batch_abandon
 * must follow. Until then claims may start and end, but hr_replica_check must not be called. */
bool hr_batch_plan_next(hr_batcher *self, hr_batch_plan *plan, int64_t now);

/* Works out which of the new claims are to run, once the batch has been committed. That may take a
 * while, so this touches nothing but those claims, and needs no lock. */
void hr_batch_load(hr_batch_plan *plan, int64_t time);

/* Applies a committed batch to the replica, after hr_batch_load. `offset` is the database's time
 * less the replica's. */
void hr_batch_apply(hr_batcher *self, hr_batch_plan *plan, int64_t now, int64_t offset);

/* Discards the plan of a batch that failed. The batch may have been committed all the same. */
void hr_batch_abandon(hr_batcher *self, hr_batch_plan *plan);

/* Whether the last batch has shown that the clock was corrected. */
static inline bool hr_batcher_owes_repair(const hr_batcher *self)
{
    return self->repair_at == HR_AT_ONCE && self->clock_offset != INT64_MIN;
}

/* A clock that was ahead leaves leases and schedules in the future, and hr_repair brings them back.
 * Call this after hr_repair, to set when it is next run. */
void hr_batcher_note_repair(hr_batcher *self, bool succeeded, int64_t began, int64_t now);

#endif
