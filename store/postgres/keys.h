/* The keys of one put in PostgreSQL, which puts many jobs in each statement.
 *
 * A put locks the row of each of its keys. Every put takes them in the order of their bytes, so no
 * two can deadlock. If its jobs are not given in that order, it locks them all first. */
#ifndef HORAE_STORE_POSTGRES_KEYS_H
#define HORAE_STORE_POSTGRES_KEYS_H

#include "store/engine.h"

typedef struct {
    const hr_put *put;
    /* The latest earlier job with the same key, or NULL. The two need separate statements, since
     * one statement cannot change a row twice. */
    const hr_put *follows;
} hr_pg_keyed;

typedef struct {
    hr_pg_keyed *given; /* the jobs that can make a difference, in the order given */
    size_t count;
    hr_pg_keyed *sorted; /* a job for each key that is to be locked first, in order */
    size_t lock_count;
    bool any;       /* a job has a key */
    bool wants_ids; /* a job wants its id */
} hr_pg_keys;

/* Fills in `self` for those puts. The caller frees `given`, even if this fails. */
bool hr_pg_sort_keys(hr_pg_keys *self, hr_call *call, const hr_put puts[], size_t count);

#endif
