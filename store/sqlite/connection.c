#include "store/sqlite/connection.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "store/sqlite/reserve.h"

enum { CHECKPOINT_AFTER = 1000 /* pages */ };

/* ---- opening ---- */

bool hr_sqlite_init(hr_sqlite_connection *own, const char *path)
{
    *own = (hr_sqlite_connection){.path = strdup(path)};
    if (own->path)
        hr_sqlite_watch_init(&own->watch, &own->file);
    return own->path != NULL;
}

static int note_commit(void *connection, sqlite3 *db, const char *name, int pages)
{
    (void)db, (void)name;
    hr_sqlite_connection *const own = connection;
    hr_sqlite_note_log(&own->file);
    own->log_pages = pages;
    return SQLITE_OK;
}

static bool open_and_identify(hr_sqlite_connection *own, bool may_create, hr_sqlite_use *use)
{
    errno = 0;
    const bool opened = hr_sqlite_open_file(own->path, may_create, &own->deadline, &own->db);
    use->db = own->db;
    if (!opened)
        return hr_sqlite_fail(use);
    const char *const problem = hr_sqlite_identify(&own->file, own->db);
    if (problem)
        return hr_sqlite_refuse(use, problem);
    /* Without this, a statement that might suit a partial index is planned again for each value. */
    sqlite3_db_config(own->db, SQLITE_DBCONFIG_ENABLE_QPSG, 1, (int *)NULL);
    sqlite3_wal_hook(own->db, note_commit, own); /* in place of the automatic checkpoints */
    return true;
}

bool hr_sqlite_connect(hr_sqlite_connection *own, hr_call *call, bool may_create,
                       hr_sqlite_use *use)
{
    *use = hr_sqlite_transaction_for(own, call).use;
    if (!own->file.mark) {
        sqlite3_close(own->db);
        if (!open_and_identify(own, may_create, use))
            return false;
    }
    return hr_sqlite_execute(use, HR_SQLITE_SETTINGS) && hr_sqlite_find_log(use, &own->file) &&
           (hr_sqlite_watch_start(&own->watch) || hr_sqlite_refuse(use, "cannot start a thread"));
}

/* SQLite does not call the busy handler for a change of journal mode, so this does its own
 * waiting. */
bool hr_sqlite_use_log(hr_sqlite_connection *own, hr_sqlite_use *use)
{
    for (int tries = 0; !hr_sqlite_execute(use, "PRAGMA journal_mode = WAL"); tries++)
        if (sqlite3_errcode(use->db) != SQLITE_BUSY ||
            !hr_sqlite_wait_for_lock(&own->deadline, tries))
            return false;
    return hr_sqlite_find_log(use, &own->file);
}

void hr_sqlite_close(hr_sqlite_connection *own)
{
    hr_sqlite_watch_destroy(&own->watch);
    sqlite3_finalize(own->begin);
    sqlite3_finalize(own->commit);
    hr_sqlite_close_file(&own->file, own->guard.db);
    hr_sqlite_close_file(&own->file, own->db);
    hr_sqlite_mark_closed(own->file.mark);
    free(own->path);
}

/* ---- transactions ---- */

hr_sqlite_transaction hr_sqlite_transaction_for(hr_sqlite_connection *own, hr_call *call)
{
    if (!call->db)
        own->deadline = call->deadline;
    return (hr_sqlite_transaction){
        .use = {.db = call->db ? call->db : own->db, .call = call, .path = own->path}, .own = own};
}

static bool check_file(hr_sqlite_transaction *self)
{
    const char *const problem = hr_sqlite_check_file(&self->own->file, &self->size);
    return !problem || hr_sqlite_refuse(&self->use, problem);
}

bool hr_sqlite_begin(hr_sqlite_transaction *self)
{
    hr_sqlite_use *const use = &self->use;
    hr_call *const call = use->call;
    if (!check_file(self))
        return false;
    self->nested = call->db && !sqlite3_get_autocommit(use->db);
    self->changes = sqlite3_total_changes(use->db);
    self->last_row = sqlite3_last_insert_rowid(use->db);
    if (self->nested)
        return hr_sqlite_execute(use, "SAVEPOINT horae");
    const int64_t asked = horae_clock_now(NULL).ns;
    const bool begun = hr_sqlite_run(use, "BEGIN IMMEDIATE", call->db ? NULL : &self->own->begin,
                                     NULL, 0, NULL, NULL);
    if (call->clock_runs)
        call->now += (horae_clock_now(NULL).ns - asked) / 1000;
    return begun;
}

static void checkpoint(hr_sqlite_connection *own)
{
    own->log_pages = 0;
    if (own->file.log_inode != 0)
        hr_sqlite_checkpoint(&own->file, own->db, &own->guard, own->deadline);
}

static bool commit(hr_sqlite_transaction *self)
{
    hr_sqlite_use *const use = &self->use;
    hr_sqlite_connection *const own = use->call->db ? NULL : self->own;
    /* Without a write-ahead log, even an empty commit waits for readers and keeps new ones out. */
    if (sqlite3_total_changes(use->db) == self->changes)
        return hr_sqlite_execute(use, self->nested ? "RELEASE horae" : "ROLLBACK");
    if (!hr_sqlite_hold_log(&self->own->file, use->db))
        return hr_sqlite_refuse(use, "another program is deleting its write-ahead log");
    if (hr_sqlite_log_is_gone(&self->own->file) && !check_file(self)) /* since it began */
        return false;
    if (self->nested)
        return hr_sqlite_execute(use, "RELEASE horae");
    if (!hr_sqlite_run(use, "COMMIT", own ? &own->commit : NULL, NULL, 0, NULL, NULL))
        return false;
    if (hr_sqlite_log_is_gone(&self->own->file)) /* the lock can be lost during the commit too */
        return check_file(self);
    if (own && (own->log_pages >= CHECKPOINT_AFTER || own->short_of_room))
        checkpoint(own);
    return true;
}

bool hr_sqlite_end(hr_sqlite_transaction *self, bool well)
{
    sqlite3 *const db = self->use.db;
    sqlite3_set_last_insert_rowid(db, self->last_row);
    if (well && commit(self))
        return true;
    sqlite3_exec(db, self->nested ? "ROLLBACK TO horae; RELEASE horae" : "ROLLBACK", NULL, NULL,
                 NULL);
    return false;
}

void hr_sqlite_make_room(hr_sqlite_connection *own)
{
    hr_sqlite_release_reserve(&own->file);
    checkpoint(own);
}
