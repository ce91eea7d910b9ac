#include "store/sqlite/log.h"

#include "store/sqlite/reserve.h"

enum {
    LARGE_LOG = 8 << 20, /* bytes; the engine's own commits cut the file back to this */
    LOCK_PATIENCE = 100, /* ms; jobs that were just claimed may be waiting */
    SHORT_READ = 30,     /* ms */
};

static bool note_journal(void *file, const hr_value columns[])
{
    if (columns[0].size == 3 && memcmp(columns[0].bytes, "wal", 3) == 0)
        hr_sqlite_note_log(file);
    return true;
}

/* A connection learns of a new log when it next reads. */
bool hr_sqlite_find_log(hr_sqlite_use *use, hr_sqlite_file *file)
{
    return hr_sqlite_execute(use, "PRAGMA schema_version") &&
           hr_sqlite_run(use, "PRAGMA journal_mode", NULL, NULL, 0, note_journal, file);
}

static bool open_once(const hr_sqlite_file *file, int64_t *deadline, sqlite3 **db)
{
    if (*db || (hr_sqlite_open_file(file->name, false, deadline, db) &&
                sqlite3_exec(*db, HR_SQLITE_SETTINGS, NULL, NULL, NULL) == SQLITE_OK))
        return true;
    hr_sqlite_close_file(file, *db);
    *db = NULL;
    return false;
}

static bool copy_log(sqlite3 *db)
{
    int pages, copied;
    return sqlite3_wal_checkpoint_v2(db, "main", SQLITE_CHECKPOINT_PASSIVE, &pages, &copied) ==
               SQLITE_OK &&
           copied == pages;
}

/* Reads that overlap, however short, would keep the log from ever being used again. The reads that
 * began before the last commit must end before all of it can be copied. Those that began before
 * that copy must then end before the next commit. SQLite does not tell when they have, so they are
 * given twice as long as the first ones took. */
static bool copy_log_between_reads(sqlite3 *db)
{
    enum { LONGEST_PAUSE = 20 /* tries */ };
    if (copy_log(db))
        return true;
    const int64_t began = horae_clock_now(NULL).ns;
    int64_t until = began + horae_ms(SHORT_READ).ns, waited;
    do {
        if (!hr_sqlite_wait_for_lock(&until, LONGEST_PAUSE))
            return false;
        waited = horae_clock_now(NULL).ns - began;
    } while (!copy_log(db));
    until = horae_clock_now(NULL).ns + 2 * waited;
    while (hr_sqlite_wait_for_lock(&until, LONGEST_PAUSE)) {
    }
    return true;
}

static bool copy_under_guard(const hr_sqlite_file *file, sqlite3 *db, hr_sqlite_guard *guard,
                             int64_t deadline, bool (*copy)(sqlite3 *db))
{
    const int64_t soon = horae_clock_now(NULL).ns + horae_ms(LOCK_PATIENCE).ns;
    guard->deadline = soon < deadline ? soon : deadline;
    if (hr_sqlite_check_file(file, NULL) || !open_once(file, &guard->deadline, &guard->db) ||
        sqlite3_exec(guard->db, "BEGIN IMMEDIATE", NULL, NULL, NULL) != SQLITE_OK)
        return false;
    /* The reserve holds the room for this, and under the guard no commit can take it. */
    const bool copied = copy(db) || (sqlite3_errcode(db) == SQLITE_FULL &&
                                     hr_sqlite_spend_reserve(file, db) && copy(db));
    sqlite3_exec(guard->db, "ROLLBACK", NULL, NULL, NULL);
    return copied;
}

bool hr_sqlite_checkpoint(const hr_sqlite_file *file, sqlite3 *db, hr_sqlite_guard *guard,
                          int64_t deadline)
{
    return copy_under_guard(file, db, guard, deadline, copy_log);
}

/* The last connection to close makes a checkpoint, and deletes the log by its name. If the log that
 * it has open is a deleted one, that would write old pages over new ones, and delete a newer log.
 */
void hr_sqlite_close_file(const hr_sqlite_file *file, sqlite3 *db)
{
    if (db && hr_sqlite_log_is_gone(file))
        sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(db);
}

/* After a checkpoint the log is used again from its start, but another program does not shorten the
 * file. So once the file is large, this makes a checkpoint whenever there have been commits. It
 * also makes one when the log has more new pages than the reserve has room for. */
static int64_t look(void *watch)
{
    hr_sqlite_log_watch *const self = watch;
    struct stat log;
    if (stat(self->file->log_name, &log) != 0 ||
        (log.st_size <= HR_SQLITE_FULL_LOG && self->file->log_inode != 0) ||
        hr_sqlite_check_file(self->file, NULL) ||
        !open_once(self->file, &self->guard.deadline, &self->db))
        return horae_seconds(1).ns;
    hr_sqlite_use use = {.db = self->db, .call = &(hr_call){0}, .path = self->file->name};
    if (self->file->log_inode == 0) /* the application has turned the log on since the open */
        hr_sqlite_find_log(&use, self->file);
    int64_t added, version;
    if (log.st_size <= LARGE_LOG &&
        (!hr_sqlite_checkpoint_adds(&use, self->file, &added) || added <= HR_SQLITE_FULL_LOG))
        return horae_seconds(1).ns;
    if (!hr_sqlite_ask(&use, "PRAGMA data_version", &version) || version == self->version)
        return horae_seconds(1).ns;
    if (copy_under_guard(self->file, self->db, &self->guard, INT64_MAX, copy_log_between_reads))
        self->version = version;
    return horae_ms(250).ns;
}

void hr_sqlite_watch_init(hr_sqlite_log_watch *self, hr_sqlite_file *file)
{
    *self = (hr_sqlite_log_watch){.file = file, .version = -1};
    hr_chore_init(&self->chore, look, self);
}

bool hr_sqlite_watch_start(hr_sqlite_log_watch *self)
{
    return hr_chore_wake(&self->chore);
}

void hr_sqlite_watch_destroy(hr_sqlite_log_watch *self)
{
    hr_chore_destroy(&self->chore);
    hr_sqlite_close_file(self->file, self->guard.db);
    hr_sqlite_close_file(self->file, self->db);
}
