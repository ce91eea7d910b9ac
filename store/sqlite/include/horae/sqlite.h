/* Durable jobs in an SQLite file. Link with the library horae-sqlite. The store reads the time from
 * its scheduler's clock, so a manual clock drives the store too. With no scheduler, it reads the
 * system's clock. */
#ifndef HORAE_SQLITE_H
#define HORAE_SQLITE_H

#include <horae/store.h>

HORAE_BEGIN_API

struct sqlite3;

/* Opens a store in the file at `path`. The caller closes it with horae_store_close. If need be,
 * this creates the file or adds horae's tables to it. NULL options are the defaults.
 *
 * If the file is not a database, or its tables are from a newer horae, the call returns
 * HORAE_STORE_FAILED and leaves the file as it is. It returns HORAE_INVALID for bad options. On any
 * error `*store` is NULL. */
HORAE_MUST_CHECK horae_status horae_sqlite_open(const char *path,
                                                const horae_store_options *options,
                                                horae_store **store);

/* Like horae_store_put, but writes through `db`, the caller's own connection to the store's file.
 * The jobs then commit or roll back with the caller's transaction. If none is open, the call
 * commits them itself. Returns HORAE_INVALID if the main database of `db` is another file, or was
 * opened through a hard link to the store's file. */
HORAE_MUST_CHECK horae_status horae_sqlite_put(horae_store *store, struct sqlite3 *db,
                                               const horae_stored_job jobs[], size_t count);

/* Completes a handler's job inside the transaction that is open on `db`, so that what the
 * transaction writes happens exactly once. `db` is the caller's own connection, as for
 * horae_sqlite_put. Call this from the handler, then commit, and then return 0. If the transaction
 * does not commit, the attempt has failed.
 *
 * Returns HORAE_TOO_LATE if the job's lease was lost: roll back, since the job may be running
 * elsewhere. Returns HORAE_INVALID if no transaction is open. */
HORAE_MUST_CHECK horae_status horae_sqlite_complete(horae_run *run, struct sqlite3 *db);

HORAE_END_API

#endif
