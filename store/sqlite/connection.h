/* The engine's own connection, and transactions on it or on a caller's. Commits are synced to disk,
 * and no call waits past a deadline. Nothing here knows of jobs. */
#ifndef HORAE_STORE_SQLITE_CONNECTION_H
#define HORAE_STORE_SQLITE_CONNECTION_H

#include "store/sqlite/log.h"
#include "store/sqlite/statements.h"

typedef struct {
    char *path; /* as it was given */
    hr_sqlite_file file;
    hr_sqlite_log_watch watch;
    sqlite3 *db;
    sqlite3_stmt *begin, *commit;
    hr_sqlite_guard guard;
    int64_t deadline;
    int log_pages;
    /* The disk is full: each commit gets a checkpoint, so the log need not grow. */
    bool short_of_room;
} hr_sqlite_connection;

typedef struct {
    hr_sqlite_use use;
    hr_sqlite_connection *own;

    /* These are as they were when the transaction began. */
    bool nested; /* it is a savepoint in the caller's transaction */
    int changes;
    int64_t last_row;
    int64_t size; /* of the database and its log */
} hr_sqlite_transaction;

/* Returns false if memory ran out. Otherwise hr_sqlite_close must follow, even if it never
 * connects. */
bool hr_sqlite_init(hr_sqlite_connection *own, const char *path);
void hr_sqlite_close(hr_sqlite_connection *own);

/* Returns a transaction that has yet to begin. It is on the connection that the call names, or else
 * on the engine's. */
hr_sqlite_transaction hr_sqlite_transaction_for(hr_sqlite_connection *own, hr_call *call);

/* Each of these that can fail returns false, and says why in the call. */

/* Opens and sets up the connection. It sets `*use` even if it fails, and may then be called
 * again. */
bool hr_sqlite_connect(hr_sqlite_connection *own, hr_call *call, bool may_create,
                       hr_sqlite_use *use);

/* Puts the file in WAL mode. */
bool hr_sqlite_use_log(hr_sqlite_connection *own, hr_sqlite_use *use);

bool hr_sqlite_begin(hr_sqlite_transaction *self);

/* Ends a transaction that has begun. It commits if all went `well`, and otherwise rolls back. */
bool hr_sqlite_end(hr_sqlite_transaction *self, bool well);

/* After a write of the engine's own has found the disk full: gives up the reserve, and empties the
 * log. */
void hr_sqlite_make_room(hr_sqlite_connection *own);

#endif
