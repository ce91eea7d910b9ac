/* Durable jobs in PostgreSQL. Link with the library horae-postgres. Times are those of the server's
 * clock. */
#ifndef HORAE_POSTGRES_H
#define HORAE_POSTGRES_H

#include <horae/store.h>

HORAE_BEGIN_API

struct pg_conn; /* libpq's PGconn */

/* Connects, as PQconnectdb does, and adds horae's tables to the database if need be. Tables from a
 * newer horae, or a server older than 12, are HORAE_STORE_FAILED, and are left as they are. NULL
 * options are the defaults.
 *
 * A store has one connection, and two more once it has a handler. It reconnects by itself, to
 * whichever of its hosts is writable. */
HORAE_MUST_CHECK horae_status horae_postgres_open(const char *conninfo,
                                                  const horae_store_options *options,
                                                  horae_store **store);

/* horae_store_put on the caller's own connection to that database, so that the jobs commit or roll
 * back with its transaction. The connection must have no command in progress, and only its own
 * settings limit the wait. HORAE_INVALID if it leads to another database, or to another table. */
HORAE_MUST_CHECK horae_status horae_postgres_put(horae_store *store, struct pg_conn *db,
                                                 const horae_stored_job jobs[], size_t count);

/* Likewise, from a handler: completes its job, so that what the transaction writes happens exactly
 * once. Commit, and then return 0: without that commit the attempt has failed. HORAE_TOO_LATE: the
 * lease was lost, so roll back. HORAE_INVALID: no transaction is open.
 *
 * From then on, the server ends the session if that transaction idles for as long as a lease. */
HORAE_MUST_CHECK horae_status horae_postgres_complete(horae_run *run, struct pg_conn *db);

HORAE_END_API

#endif
