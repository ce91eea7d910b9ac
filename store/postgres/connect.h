/* Connecting to PostgreSQL by a deadline. */
#ifndef HORAE_STORE_POSTGRES_CONNECT_H
#define HORAE_STORE_POSTGRES_CONNECT_H

#include "store/postgres/wire.h"

/* Returns a connection. Returns NULL on failure, or if the descriptor `stop` turns readable first.
 * `stop` may be -1. */
PGconn *hr_pg_connect(const char *conninfo, hr_call *call, int stop);

/* Looks for a writable host, after hr_pg_connect has reached a server that is `read_only`. Returns
 * NULL if there is none, or if the connection string says which sort of server it wants. */
PGconn *hr_pg_connect_writable(const char *conninfo, PGconn *read_only, int64_t deadline, int stop);

#endif
