/* Running statements on an SQLite connection. Nothing here knows of jobs. */
#ifndef HORAE_STORE_SQLITE_STATEMENTS_H
#define HORAE_STORE_SQLITE_STATEMENTS_H

#include <sqlite3.h>

#include "store/engine.h"

/* One call, on the engine's connection or the caller's. */
typedef struct {
    sqlite3 *db;
    hr_call *call;
    const char *path;  /* for messages */
    bool disk_is_full; /* set by a statement that failed for that */
    bool has_enough;   /* for a statement's `take` to set, if it wants no more rows */
} hr_sqlite_use;

/* Each of these that can fail returns false, and says why in the call. */

/* Runs one statement, in which :now is the call's time. Parameters that it does not name are
 * ignored, and those with no name come last, for the ?s that the statement ends with.
 *
 * `take` may be NULL. Unless `kept` is NULL, `*kept` starts as NULL, and keeps the
 * statement prepared for that connection until it is finalized. */
bool hr_sqlite_run(hr_sqlite_use *self, const char *sql, sqlite3_stmt **kept,
                   const hr_parameter parameters[], size_t count, hr_take_row take, void *context);

/* Runs a statement that gives a single integer. */
bool hr_sqlite_ask(hr_sqlite_use *self, const char *sql, int64_t *answer);

/* Runs one or more statements that have no parameters. */
bool hr_sqlite_execute(hr_sqlite_use *self, const char *sql);

/* Records why a call of SQLite's has just failed, and returns false. Clear errno before that
 * call. */
bool hr_sqlite_fail(hr_sqlite_use *self);

bool hr_sqlite_refuse(const hr_sqlite_use *self, const char *why);

#endif
