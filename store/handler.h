/* How a store runs one kind of job. */
#ifndef HORAE_STORE_HANDLER_H
#define HORAE_STORE_HANDLER_H

#include "scheduled/external.h"
#include "store/engine.h"

typedef struct hr_replica hr_replica;
typedef struct hr_group_use hr_group_use;

typedef struct {
    /* Fixed. */
    hr_replica *replica;
    horae_task task; /* its name is `kind` */
    horae_group *group;
    hr_group_use *group_use; /* NULL if it has no group */
    hr_group_use *ordered;   /* NULL unless that group is ordered, or is inside one that is */
    horae_duration run_timeout;
    int64_t jitter;
    uint64_t seed;
    horae_late late;
    hr_backoff backoff;
    bool yields;          /* a recurring job gives up a failing slot when the next one comes */
    int64_t keep_history; /* in microseconds; 0 if no run is recorded */
    bool records_successes;
    void (*on_retry)(void *arg, unsigned attempt, int error, horae_duration wait);

    /* For the replica. Times are on its clock. */
    hr_link link;
    int64_t patience;    /* how long a claim may wait in the scheduler before it is given back */
    int64_t rests_until; /* after a claim was given back so, the kind claims nothing until then */
    int64_t quiet_until; /* a missing time zone is not reported again before then */

    /* For prefetch.h. */
    hr_cursor cursor;
    hr_hint hint;       /* of its kind */
    size_t rank;        /* where its jobs come among those of the latest batch */
    int64_t claimed;    /* in that batch */
    bool may_have_jobs; /* it gave all that it was last asked for, or was not asked */

    char kind[];
} hr_handler;

/* The task and the options must be valid. `late` is the scheduler's rule. Returns NULL if memory
 * ran out. Release the handler with free(). */
hr_handler *hr_handler_new(const horae_task *task, const horae_job_options *options,
                           horae_late late);

static inline hr_handler *hr_handler_of(hr_link *link)
{
    return HR_CONTAINER(link, hr_handler, link);
}

static inline bool hr_handler_is_named_by(const hr_handler *handler, hr_hint hint)
{
    return (hint & handler->hint) == handler->hint;
}

#endif
