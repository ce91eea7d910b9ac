/* Which file a store has open, and whether what it writes there will still be found. */
#ifndef HORAE_STORE_SQLITE_FILE_H
#define HORAE_STORE_SQLITE_FILE_H

#include <sqlite3.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "store/sqlite/forks.h"

/* Starts zeroed. Once it is identified, any thread may use it. */
typedef struct {
    const char *name, *log_name; /* in full; they belong to the connection */
    struct stat identity;
    _Atomic uint64_t log_inode; /* 0 until it is known to have a write-ahead log */
    hr_sqlite_mark *mark;
} hr_sqlite_file;

/* Each of these that returns text returns NULL, or a sentence that says what is wrong. */

/* Notes which file a connection has open. Call it after opening, before the first read. */
const char *hr_sqlite_identify(hr_sqlite_file *self, sqlite3 *db);

/* Call it when the connection is seen to use a log. Only the first call counts. */
void hr_sqlite_note_log(hr_sqlite_file *self);

/* Whether the database and its log are still where other processes will look. If so, and `size` is
 * not NULL, it gets the bytes in both. */
const char *hr_sqlite_check_file(const hr_sqlite_file *self, int64_t *size);

bool hr_sqlite_log_is_gone(const hr_sqlite_file *self);

/* Call this on a connection that is writing. It takes again the lock that keeps other programs from
 * deleting the log, in case this process has lost it. It waits a second for one that is deleting
 * the log now, and then returns false. */
bool hr_sqlite_hold_log(const hr_sqlite_file *self, sqlite3 *db);

/* Whether another connection has this file as its main database, and shares its log. */
const char *hr_sqlite_check_shared(const hr_sqlite_file *self, sqlite3 *db);

/* Opens a connection that waits for a lock until `*deadline`. Close it even if this fails. */
bool hr_sqlite_open_file(const char *path, bool may_create, int64_t *deadline, sqlite3 **db);

/* Sleeps once, briefly, as SQLite's busy handler. Returns 0 if the deadline has passed. */
int hr_sqlite_wait_for_lock(void *deadline, int tries);

#endif
