/* Using a store's database. Each connection takes one call at a time, and puts that wait together
 * share a commit. Call these with no lock held.
 *
 * A *spell of trouble* lasts from a failure until the database works again. Only its first failure
 * is reported to the user. */
#ifndef HORAE_STORE_DATABASE_H
#define HORAE_STORE_DATABASE_H

#include "store/store.h"

/* The database's time, or a little later, in nanoseconds. */
int64_t hr_store_time(const horae_store *store);

/* Tells `on_error`, and returns `status`. */
__attribute__((format(printf, 3, 4))) horae_status
hr_complain(const horae_store_options *options, horae_status status, const char *format, ...);

/* Checks that `db`, a caller's own connection of the engine `ops`, can be used for a put, or for a
 * completion. If not, `on_error` is told why. `store` may be NULL. */
horae_status hr_check_connection(const horae_store *store, const void *ops, void *db,
                                 bool completes);

/* Each returns HORAE_OK or HORAE_STORE_FAILED, and reports the start of a spell of trouble. A
 * `deadline` is on the system's clock, and may be HR_NEVER, since every call also has a time limit
 * of its own. */
horae_status hr_database_open(horae_store *store);
horae_status hr_database_query(horae_store *store, hr_query *query, int64_t deadline);
horae_status hr_database_complete(horae_store *store, void *db, hr_write *write);

/* `*now` gets the database's time during the batch. */
horae_status hr_database_batch(horae_store *store, hr_batch *batch, int64_t deadline, int64_t *now);

/* These two are for upkeep, on the poller's thread. `call` has the deadline, and gets the outcome.
 * They report nothing, and neither begin nor end a spell of trouble. */
bool hr_database_tend(horae_store *store, hr_call *call, hr_query *query);
bool hr_database_shrink(horae_store *store, hr_call *call, bool *has_more);

/* These two may let a job start, so they have this process look for jobs at once. That job may even
 * close the store before they return. `db` is the caller's own connection, or NULL, and
 * `whole_kind` is as in hr_engine_ops. */
horae_status hr_database_put(horae_store *store, void *db, const hr_put puts[], size_t count,
                             const char *whole_kind);
horae_status hr_database_change(horae_store *store, hr_query *query);

#endif
