#include "store/sqlite/connection.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { CHECKPOINT_AFTER = 1000 /* pages */, CHECKPOINT_PATIENCE = 100 /* ms */ };

/* A long path loses its start, to leave room for the cause. */
bool hr_sqlite_refuse(const hr_sqlite_session *self, const char *why)
{
    enum { LONGEST_PATH = 200 };
    const char *const path = self->own->path;
    const size_t cut = strlen(path) > LONGEST_PATH ? strlen(path) - LONGEST_PATH : 0;
    (void)snprintf(self->call->why, sizeof self->call->why, "%s%s: %s", cut ? "..." : "",
                   path + cut, why);
    return false;
}

/* For straight after the call that failed: sqlite3_system_errno misses the errors of a commit. */
static bool fail(const hr_sqlite_session *self)
{
    const int cause = errno;
    const int code = sqlite3_errcode(self->db) & 0xff;
    char why[180];
    self->call->rejected = code == SQLITE_CONSTRAINT || code == SQLITE_TOOBIG;
    if (cause != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
        (void)snprintf(why, sizeof why, "%s (%s)", sqlite3_errstr(code), strerror(cause));
    else
        (void)snprintf(why, sizeof why, "%s", sqlite3_errmsg(self->db));
    return hr_sqlite_refuse(self, why);
}

/* ---- statements ---- */

static int bind(sqlite3_stmt *prepared, int index, hr_value value)
{
    switch (value.type) {
    case HR_INTEGER:
        return sqlite3_bind_int64(prepared, index, value.integer);
    case HR_TEXT:
        return sqlite3_bind_text64(prepared, index, value.bytes, value.size, SQLITE_STATIC,
                                   SQLITE_UTF8);
    case HR_BYTES:
        return sqlite3_bind_blob64(prepared, index, value.size ? value.bytes : "", value.size,
                                   SQLITE_STATIC);
    default:
        return sqlite3_bind_null(prepared, index);
    }
}

/* False if memory ran out. A number where a payload may be is read as text too. */
static bool read_column(sqlite3_stmt *prepared, int index, hr_value *value)
{
    const int type = sqlite3_column_type(prepared, index);
    *value =
        type == SQLITE_INTEGER ? hr_integer(sqlite3_column_int64(prepared, index)) : (hr_value){0};
    if (type == SQLITE_NULL || (type == SQLITE_INTEGER && index != HR_COLUMN_PAYLOAD))
        return true;
    value->type = HR_BYTES;
    /* Read as a blob, text would be in the file's encoding, which may be UTF-16. */
    value->bytes = type == SQLITE_BLOB ? sqlite3_column_blob(prepared, index)
                                       : (const void *)sqlite3_column_text(prepared, index);
    if (!value->bytes)
        return sqlite3_errcode(sqlite3_db_handle(prepared)) != SQLITE_NOMEM;
    value->size = (size_t)sqlite3_column_bytes(prepared, index);
    return true;
}

static bool give_row(sqlite3_stmt *prepared, hr_take_row take, void *context)
{
    hr_value columns[HR_MOST_COLUMNS];
    columns[0] = (hr_value){0};
    for (int i = 0; i < sqlite3_column_count(prepared); i++)
        if (!read_column(prepared, i, &columns[i]))
            return false;
    return take(context, columns);
}

static bool step(const hr_sqlite_session *self, sqlite3_stmt *prepared, const hr_value values[],
                 hr_take_row take, void *context)
{
    int result = SQLITE_OK;
    for (int i = values ? sqlite3_bind_parameter_count(prepared) : 0; i > 0 && result == SQLITE_OK;
         i--) {
        const char *const name = sqlite3_bind_parameter_name(prepared, i);
        const long number = strtol(name + 1, NULL, 10);
        result = bind(prepared, i, number > 0 ? values[number - 1] : hr_integer(self->call->now));
    }
    if (result == SQLITE_OK)
        do
            result = sqlite3_step(prepared);
        while (result == SQLITE_ROW && (!take || give_row(prepared, take, context)));
    const bool done = result == SQLITE_DONE ||
                      (result == SQLITE_ROW ? hr_sqlite_refuse(self, "out of memory") : fail(self));
    sqlite3_reset(prepared);
    return done;
}

static bool prepare(const hr_sqlite_session *self, const char *sql, unsigned flags,
                    sqlite3_stmt **prepared)
{
    errno = 0;
    return *prepared || sqlite3_prepare_v3(self->db, sql, -1, flags, prepared, NULL) == SQLITE_OK ||
           fail(self);
}

bool hr_sqlite_run(const hr_sqlite_session *self, const char *sql, const hr_value values[],
                   hr_take_row take, void *context)
{
    sqlite3_stmt *prepared = NULL;
    const bool done =
        prepare(self, sql, 0, &prepared) && step(self, prepared, values, take, context);
    sqlite3_finalize(prepared);
    return done;
}

bool hr_sqlite_run_kept(const hr_sqlite_session *self, const char *sql, sqlite3_stmt **kept,
                        const hr_value values[], hr_take_row take, void *context)
{
    return prepare(self, sql, SQLITE_PREPARE_PERSISTENT, kept) &&
           step(self, *kept, values, take, context);
}

bool hr_sqlite_ask(const hr_sqlite_session *self, const char *sql, int64_t *answer)
{
    *answer = 0;
    return hr_sqlite_run(self, sql, NULL, hr_keep_integer, answer);
}

bool hr_sqlite_execute(const hr_sqlite_session *self, const char *sql)
{
    errno = 0;
    return sqlite3_exec(self->db, sql, NULL, NULL, NULL) == SQLITE_OK || fail(self);
}

/* ---- transactions ---- */

/* SQLite's own waits grow to a tenth of a second, and would lose every race with a busy process. */
static int wait_for_lock(void *own, int tries)
{
    const long pause = tries < 20 ? 50000L * (tries + 1) : 1000000L;
    if (horae_clock_now(NULL).ns >= ((const hr_sqlite_connection *)own)->deadline)
        return 0;
    nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
    return 1;
}

static int note_log_size(void *own, sqlite3 *db, const char *name, int pages)
{
    (void)db, (void)name;
    ((hr_sqlite_connection *)own)->log_pages = pages;
    return SQLITE_OK;
}

/* A shared cache, which the application may have turned on, has locks that cannot be waited for. */
static bool open_file(const char *path, sqlite3 **db, int flags)
{
    flags |= SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE;
    return sqlite3_open_v2(path, db, flags, NULL) == SQLITE_OK;
}

/* In SQLite before 3.51.3, a checkpoint that races another connection's commit can lose that
 * commit. So the engine makes its checkpoints itself, while a second connection keeps every writer
 * out. Jobs that were just claimed are waiting, so if that takes long it is left to a later commit.
 */
static void checkpoint(hr_sqlite_connection *own)
{
    if (own->log_pages < CHECKPOINT_AFTER)
        return;
    own->log_pages = 0;
    if (!own->guard && !open_file(own->file, &own->guard, 0)) {
        sqlite3_close(own->guard);
        own->guard = NULL;
        return;
    }
    const int64_t soon = horae_clock_now(NULL).ns + horae_ms(CHECKPOINT_PATIENCE).ns;
    own->deadline = soon < own->deadline ? soon : own->deadline;
    sqlite3_busy_handler(own->guard, wait_for_lock, own);
    if (sqlite3_exec(own->guard, "BEGIN IMMEDIATE", NULL, NULL, NULL) != SQLITE_OK)
        return;
    sqlite3_wal_checkpoint_v2(own->db, "main", SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    sqlite3_exec(own->guard, "ROLLBACK", NULL, NULL, NULL);
}

hr_sqlite_session hr_sqlite_session_for(hr_sqlite_connection *own, hr_call *call)
{
    if (!call->db)
        own->deadline = call->deadline;
    return (hr_sqlite_session){.own = own, .call = call, .db = call->db ? call->db : own->db};
}

static bool is_own(const hr_sqlite_connection *own, const struct stat *file)
{
    return file->st_dev == own->identity.st_dev && file->st_ino == own->identity.st_ino;
}

bool hr_sqlite_is_same_file(const hr_sqlite_connection *own, sqlite3 *db)
{
    const char *const name = sqlite3_db_filename(db, "main");
    struct stat file;
    return name && (strcmp(name, own->file) == 0 || (stat(name, &file) == 0 && is_own(own, &file)));
}

/* With a write-ahead log SQLite does not notice, and goes on writing what nobody will read. */
static bool is_gone(const hr_sqlite_connection *own)
{
    struct stat now;
    if (stat(own->file, &now) != 0)
        return errno == ENOENT;
    return !is_own(own, &now);
}

bool hr_sqlite_begin(hr_sqlite_session *self)
{
    hr_call *const call = self->call;
    if (is_gone(self->own))
        return hr_sqlite_refuse(self, "the file has been moved or deleted since it was opened");
    self->nested = call->db && !sqlite3_get_autocommit(self->db);
    self->changes = sqlite3_total_changes(self->db);
    self->last_row = sqlite3_last_insert_rowid(self->db);
    if (self->nested)
        return hr_sqlite_execute(self, "SAVEPOINT horae");
    const int64_t asked = horae_clock_now(NULL).ns;
    const char *const sql = "BEGIN IMMEDIATE";
    const bool begun = call->db
                           ? hr_sqlite_execute(self, sql)
                           : hr_sqlite_run_kept(self, sql, &self->own->begin, NULL, NULL, NULL);
    if (call->clock_runs)
        call->now += (horae_clock_now(NULL).ns - asked) / 1000;
    return begun;
}

static bool commit(const hr_sqlite_session *self)
{
    if (self->nested)
        return hr_sqlite_execute(self, "RELEASE horae");
    /* Without a write-ahead log, even an empty commit waits for all readers and keeps new ones out.
     */
    if (sqlite3_total_changes(self->db) == self->changes)
        return hr_sqlite_execute(self, "ROLLBACK");
    if (self->call->db)
        return hr_sqlite_execute(self, "COMMIT");
    if (!hr_sqlite_run_kept(self, "COMMIT", &self->own->commit, NULL, NULL, NULL))
        return false;
    checkpoint(self->own);
    return true;
}

bool hr_sqlite_end(const hr_sqlite_session *self, bool well)
{
    sqlite3_set_last_insert_rowid(self->db, self->last_row);
    if (well && commit(self))
        return true;
    sqlite3_exec(self->db, self->nested ? "ROLLBACK TO horae; RELEASE horae" : "ROLLBACK", NULL,
                 NULL, NULL);
    return false;
}

/* ---- opening ---- */

/* This change meets a lock without waiting for it. */
bool hr_sqlite_choose_journal(const hr_sqlite_session *self)
{
    for (int tries = 0;; tries++) {
        int64_t pages;
        if (!hr_sqlite_ask(self, "PRAGMA page_count", &pages))
            return false;
        if (pages > 0 || hr_sqlite_execute(self, "PRAGMA journal_mode = WAL"))
            return true;
        if (sqlite3_errcode(self->db) != SQLITE_BUSY || !wait_for_lock(self->own, tries))
            return false;
    }
}

/* NULL, or why the file that has just been opened must not be used. */
static const char *check_file(hr_sqlite_connection *own)
{
    own->file = sqlite3_db_filename(own->db, "main");
    if (!own->file || stat(own->file, &own->identity) != 0 || !S_ISREG(own->identity.st_mode))
        return "a database that is not a file would not keep its jobs";
    if (own->identity.st_size == 1) /* SQLite would take it for empty, and write over it */
        return sqlite3_errstr(SQLITE_NOTADB);
    if (hr_sqlite_is_inherited(&own->identity))
        return "a store had it open when this process was forked, so SQLite could lose what is "
               "written here: close that store before the fork, or exec after it";
    own->mark = hr_sqlite_mark_open(&own->identity);
    return own->mark ? NULL : "out of memory";
}

bool hr_sqlite_connect(hr_sqlite_connection *own, hr_call *call, bool may_create)
{
    errno = 0;
    const bool opened = open_file(own->path, &own->db, may_create ? SQLITE_OPEN_CREATE : 0);
    const hr_sqlite_session self = hr_sqlite_session_for(own, call);
    if (!opened)
        return fail(&self);
    const char *const problem = check_file(own);
    if (problem)
        return hr_sqlite_refuse(&self, problem);
    sqlite3_busy_handler(own->db, wait_for_lock, own);
    sqlite3_wal_hook(own->db, note_log_size, own); /* in place of the automatic checkpoints */
    /* On macOS a plain fsync leaves the data in the drive's cache. And a container may have no
     * folder for temporary files. */
    return hr_sqlite_execute(
        &self, "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY");
}

void hr_sqlite_close(hr_sqlite_connection *own)
{
    sqlite3_finalize(own->begin);
    sqlite3_finalize(own->commit);
    sqlite3_close(own->guard);
    sqlite3_close(own->db);
    hr_sqlite_mark_closed(own->mark);
    free(own->path);
}
