/* Connecting to PostgreSQL by a deadline. */
#ifndef HORAE_STORE_POSTGRES_CONNECT_H
#define HORAE_STORE_POSTGRES_CONNECT_H

#include "store/postgres/wire.h"

/* NULL on failure, or if the descriptor `stop`, which may be -1, turns readable. */
PGconn *hr_pg_connect(const char *conninfo, hr_call *call, int stop);

/* For when that has led to a server that is read-only. NULL if no host is writable, or if the
 * connection string says which sort of server it wants. */
PGconn *hr_pg_connect_writable(const char *conninfo, PGconn *read_only, int64_t deadline, int stop);

#endif
