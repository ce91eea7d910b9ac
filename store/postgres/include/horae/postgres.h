/* Durable jobs in PostgreSQL. Link with the library horae-postgres. The store reads the time from
 * the server's clock. */
#ifndef HORAE_POSTGRES_H
#define HORAE_POSTGRES_H

#include <horae/store.h>

HORAE_BEGIN_API

struct pg_conn; /* libpq's PGconn */

/* Opens a store in the database that `conninfo` names, which is a connection string as for
 * PQconnectdb. The caller closes it with horae_store_close. If need be, this adds horae's tables to
 * the database. NULL options are the defaults.
 *
 * If the tables are from a newer horae, or the server is older than version 12, the call returns
 * HORAE_STORE_FAILED and leaves the database as it is. It also returns HORAE_STORE_FAILED if it
 * cannot connect, and HORAE_INVALID for bad options. On any error `*store` is NULL.
 *
 * A store has one connection, and two more once it has a handler. It reconnects by itself, to
 * whichever of the hosts in `conninfo` is writable. */
HORAE_MUST_CHECK horae_status horae_postgres_open(const char *conninfo,
                                                  const horae_store_options *options,
                                                  horae_store **store);

/* Like horae_store_put, but writes through `db`, the caller's own connection to the store's
 * database. The jobs then commit or roll back with the caller's transaction. If none is open, the
 * call commits them itself. `db` must have no command in progress. Only that connection's own
 * settings limit how long the call waits.
 *
 * Returns HORAE_INVALID if `db` leads to another database, or to another table of jobs than the
 * store's. */
HORAE_MUST_CHECK horae_status horae_postgres_put(horae_store *store, struct pg_conn *db,
                                                 const horae_stored_job jobs[], size_t count);

/* Completes a handler's job inside the transaction that is open on `db`, so that what the
 * transaction writes happens exactly once. `db` is the caller's own connection, as for
 * horae_postgres_put. Call this from the handler, then commit, and then return 0. If the
 * transaction does not commit, the attempt has failed.
 *
 * Returns HORAE_TOO_LATE if the job's lease was lost: roll back, since the job may be running
 * elsewhere. Returns HORAE_INVALID if no transaction is open.
 *
 * After this call, the server ends the session if that transaction stays idle for as long as a
 * lease. This keeps a frozen process from holding on to the job. */
HORAE_MUST_CHECK horae_status horae_postgres_complete(horae_run *run, struct pg_conn *db);

HORAE_END_API

#endif
