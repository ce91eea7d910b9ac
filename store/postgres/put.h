/* Putting jobs in PostgreSQL. */
#ifndef HORAE_STORE_POSTGRES_PUT_H
#define HORAE_STORE_POSTGRES_PUT_H

#include "store/postgres/sessions.h"

/* Does hr_engine_ops.put, on the call's `db` if it has one, and otherwise on the store's own
 * connection. */
bool hr_pg_put(hr_pg_sessions *sessions, hr_call *call, const hr_put puts[], size_t count,
               const char *whole_kind);

/* Puts jobs on the caller's connection, having checked that it leads to the store's table.
 * `*transaction` gets the id of a transaction that ends no sooner than the put's does. */
bool hr_pg_put_for_caller(hr_pg_sessions *sessions, hr_call *call, const hr_put puts[],
                          size_t count, int64_t *transaction);

#endif
