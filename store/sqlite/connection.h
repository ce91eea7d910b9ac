/* The engine's own connection, and transactions on it or on a caller's. They are synced, and never
 * wait past a deadline. Nothing here knows of jobs. */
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
    bool short_of_room; /* so every commit gets a checkpoint, and the log need not grow */
} hr_sqlite_connection;

typedef struct {
    hr_sqlite_use use;
    hr_sqlite_connection *own;

    /* As they were when it began. */
    bool nested; /* in one of the caller's */
    int changes;
    int64_t last_row;
    int64_t size; /* of the database and its log */
} hr_sqlite_transaction;

/* False if memory ran out. Otherwise close it, even if it never connects. */
bool hr_sqlite_init(hr_sqlite_connection *own, const char *path);
void hr_sqlite_close(hr_sqlite_connection *own);

/* On the connection that the call names, or else on the engine's. It has yet to begin. */
hr_sqlite_transaction hr_sqlite_transaction_for(hr_sqlite_connection *own, hr_call *call);

/* Each of these that can fail returns false, and says why in the call. */

/* Sets `*use`, even if it fails. It may be called again after that. */
bool hr_sqlite_connect(hr_sqlite_connection *own, hr_call *call, bool may_create,
                       hr_sqlite_use *use);

/* Puts the file in WAL mode. */
bool hr_sqlite_use_log(hr_sqlite_connection *own, hr_sqlite_use *use);

bool hr_sqlite_begin(hr_sqlite_transaction *self);

/* For one that has begun: commits if all went `well`, and else rolls back. */
bool hr_sqlite_end(hr_sqlite_transaction *self, bool well);

/* After a write of the engine's own has found the disk full: gives up the reserve, and empties the
 * log. */
void hr_sqlite_make_room(hr_sqlite_connection *own);

#endif
