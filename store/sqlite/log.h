/* Keeping the write-ahead log small, whoever writes to it.
 *
 * In SQLite before 3.51.3, a checkpoint that races another connection's commit can lose that
 * commit. So the engine makes its checkpoints itself, while a second connection, the guard, keeps
 * every writer out. The manual advises applications to leave the checkpoints to it. */
#ifndef HORAE_STORE_SQLITE_LOG_H
#define HORAE_STORE_SQLITE_LOG_H

#include "store/chore.h"
#include "store/sqlite/file.h"
#include "store/sqlite/statements.h"

/* How a connection that writes is set up. On macOS a plain fsync leaves the data in the drive's
 * cache. A container may have no folder for temporary files. Some builds of SQLite wipe every page
 * that they free, which would write each large payload twice more. */
#define HR_SQLITE_SETTINGS         \
    "PRAGMA synchronous = EXTRA;"  \
    "PRAGMA fullfsync = ON;"       \
    "PRAGMA cache_size = -16384;"  \
    "PRAGMA temp_store = MEMORY;"  \
    "PRAGMA secure_delete = FAST;" \
    "PRAGMA journal_size_limit = 8388608"

/* Notes the log, if the file has one. The connection then keeps it from being deleted, and so must
 * stay open for as long as the store. */
bool hr_sqlite_find_log(hr_sqlite_use *use, hr_sqlite_file *file);

/* A connection that is opened when it is first needed. Starts zeroed. */
typedef struct {
    sqlite3 *db;
    int64_t deadline;
} hr_sqlite_guard;

/* Copies the log into the database, through `db`. It waits only briefly for the lock, and not past
 * `deadline`. False if some of the log is left. */
bool hr_sqlite_checkpoint(const hr_sqlite_file *file, sqlite3 *db, hr_sqlite_guard *guard,
                          int64_t deadline);

/* Closes a connection to the file, which may be NULL. */
void hr_sqlite_close_file(const hr_sqlite_file *file, sqlite3 *db);

/* A thread that makes a checkpoint when other connections have let the log grow. */
typedef struct {
    hr_chore chore;
    hr_sqlite_file *file;
    sqlite3 *db;
    hr_sqlite_guard guard;
    int64_t version; /* of the data, as of the last complete checkpoint */
} hr_sqlite_log_watch;

void hr_sqlite_watch_init(hr_sqlite_log_watch *self, hr_sqlite_file *file);

/* Starts the thread, once the file has been identified. Returns false if it cannot start. */
bool hr_sqlite_watch_start(hr_sqlite_log_watch *self);

void hr_sqlite_watch_destroy(hr_sqlite_log_watch *self);

#endif
