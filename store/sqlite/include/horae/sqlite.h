/* Durable jobs in an SQLite file. Link with the library horae-sqlite. Times are those of the
 * scheduler's clock, so a manual clock drives the store. */
#ifndef HORAE_SQLITE_H
#define HORAE_SQLITE_H

#include <horae/store.h>

HORAE_BEGIN_API

struct sqlite3;

/* Opens the file, and makes it or adds horae's tables to it if need be. A file that is no database,
 * or whose tables are from a newer horae, is HORAE_STORE_FAILED and is left as it is. NULL options
 * are the defaults. */
HORAE_MUST_CHECK horae_status horae_sqlite_open(const char *path,
                                                const horae_store_options *options,
                                                horae_store **store);

/* horae_store_put on the caller's own connection to that file, so that the jobs commit or roll back
 * with its transaction. HORAE_INVALID if its main database is another file, or a hard link. */
HORAE_MUST_CHECK horae_status horae_sqlite_put(horae_store *store, struct sqlite3 *db,
                                               const horae_stored_job jobs[], size_t count);

/* Likewise, from a handler: completes its job, so that what the transaction writes happens exactly
 * once. Commit, and then return 0: without that commit the attempt has failed. HORAE_TOO_LATE: the
 * lease was lost, so roll back. HORAE_INVALID: no transaction is open. */
HORAE_MUST_CHECK horae_status horae_sqlite_complete(horae_run *run, struct sqlite3 *db);

HORAE_END_API

#endif
