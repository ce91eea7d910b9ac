/* Putting jobs in PostgreSQL. */
#ifndef HORAE_STORE_POSTGRES_PUT_H
#define HORAE_STORE_POSTGRES_PUT_H

#include "store/postgres/sessions.h"

/* On the store's own connection. As in hr_engine_ops. */
bool hr_pg_put(hr_pg_sessions *sessions, hr_call *call, const hr_put puts[], size_t count,
               const char *whole_kind);

/* On the caller's. `*transaction` gets the id of one that ends no sooner than the put's does. */
bool hr_pg_put_for_caller(hr_pg_sessions *sessions, hr_call *call, const hr_put puts[],
                          size_t count, int64_t *transaction);

#endif
