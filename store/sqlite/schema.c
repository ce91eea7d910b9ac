#include "store/sqlite/schema.h"

#include <stdio.h>

#include "store/sqlite/migrate.h"
#include "store/sqlite/reserve.h"
#include "store/sqlite/scripts.h"
#include "store/sqlite/tables.h"

enum { MISSING = 0 /* as a version */ };

/* Fails if there are tables that can be neither used nor migrated. */
static bool find_version(hr_sqlite_use *use, int64_t *version)
{
    if (!hr_sqlite_ask(use, "SELECT count(*) FROM sqlite_master WHERE name = 'horae_schema'",
                       version))
        return false;
    if (*version == MISSING)
        return true;
    if (!hr_sqlite_ask(use, HR_READ_VERSION, version))
        return false;
    const char *const problem = hr_check_version(*version);
    return *version == 1 || !problem || hr_sqlite_refuse(use, problem);
}

/* On a full disk there may be no room even for the log's index, without which nothing can be read.
 */
static bool connect_and_find_version(hr_sqlite_connection *own, hr_call *call, bool may_create,
                                     int64_t *version)
{
    hr_sqlite_use use;
    while (!hr_sqlite_connect(own, call, may_create, &use) || !find_version(&use, version))
        if (!use.disk_is_full || !own->file.mark || !hr_sqlite_release_reserve(&own->file))
            return false;
    return *version != MISSING || may_create || hr_sqlite_refuse(&use, HR_NO_SCHEMA);
}

/* An empty file gets a write-ahead log, and can give space back. Any other is the application's,
 * and keeps its modes. */
static bool make_tables(hr_sqlite_connection *own, hr_call *call, int64_t *version)
{
    hr_sqlite_transaction self = hr_sqlite_transaction_for(own, call);
    hr_sqlite_use *const use = &self.use;
    int64_t pages;
    if (!hr_sqlite_ask(use, "PRAGMA page_count", &pages) ||
        (pages == 0 && !(hr_sqlite_execute(use, "PRAGMA auto_vacuum = INCREMENTAL") &&
                         hr_sqlite_use_log(own, use))))
        return false;
    return hr_sqlite_begin(&self) &&
           hr_sqlite_end(&self, find_version(use, version) &&
                                    (*version != MISSING ||
                                     hr_sqlite_execute(use, HR_CREATE_TABLES HR_CREATE_TRIGGERS)));
}

/* A copy of horae_jobs that was made by hand has no triggers, and perhaps no indexes. The update
 * has the triggers notice the jobs that are there. */
static bool restore_triggers(hr_sqlite_connection *own, hr_call *call)
{
    static const char lacks_triggers[] =
        "SELECT max(type = 'table') AND total(type = 'trigger' AND name IN"
        " ('horae_inserted', 'horae_updated', 'horae_deleted', 'horae_got_turn')) < 4"
        " FROM sqlite_master WHERE tbl_name = 'horae_jobs'";
    static const char how[] =
        "SELECT replace(replace(:missing, 'CREATE INDEX', 'CREATE INDEX IF NOT EXISTS'),"
        "               'CREATE TRIGGER', 'CREATE TRIGGER IF NOT EXISTS')"
        " || 'UPDATE horae_jobs SET due = due WHERE " HR_IS_SPECIAL(
            "") ";'"
                " || 'UPDATE horae_schema SET version = version'"; /* or the commit might be skipped
                                                                    */
    hr_sqlite_transaction self = hr_sqlite_transaction_for(own, call);
    int64_t lacks;
    if (!hr_sqlite_ask(&self.use, lacks_triggers, &lacks))
        return false;
    if (!lacks ||
        (hr_sqlite_begin(&self) &&
         hr_sqlite_end(&self,
                       hr_sqlite_write_and_execute(
                           &self.use, how,
                           HR_WITH({":missing", hr_text(HR_CREATE_INDEXES HR_CREATE_TRIGGERS)})))))
        return true;
    const size_t used = strlen(call->why);
    (void)snprintf(call->why + used, sizeof call->why - used,
                   "; horae_jobs lacks triggers, which this version must put back");
    return false;
}

/* ---- the modes of horae's own file ---- */

static bool has_only_own_tables(hr_sqlite_use *use)
{
    static const char count_others[] =
        "SELECT count(*) FROM sqlite_master WHERE tbl_name NOT GLOB 'sqlite_*'"
        " AND instr(replace(:own, 'IF NOT EXISTS ', ''), 'CREATE TABLE ' || tbl_name || ' (') = 0";
    int64_t others = 0;
    return hr_sqlite_run(use, count_others, NULL, HR_WITH({":own", hr_text(HR_CREATE_TABLES)}),
                         hr_keep_integer, &others) &&
           others == 0;
}

/* The mode changes only with a VACUUM, which copies all the data in memory and keeps writers out.
 * So a file with much in it is left to a later open. */
static void turn_on_vacuum(hr_sqlite_connection *own, hr_call *call)
{
    static const char is_worth_it[] =
        "SELECT auto_vacuum = 0 AND (page_count - freelist_count) * page_size <= 16 << 20"
        " FROM pragma_auto_vacuum, pragma_page_count, pragma_freelist_count, pragma_page_size";
    hr_sqlite_use use = hr_sqlite_transaction_for(own, call).use;
    int64_t worth_it;
    if (hr_sqlite_ask(&use, is_worth_it, &worth_it) && worth_it)
        hr_sqlite_execute(&use, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM");
}

/* A copy that is made by VACUUM INTO, or from a dump, has lost its WAL mode. A file from a dump, or
 * from version 0.2, cannot give space back. If it has only horae's tables it is horae's own file,
 * and gets both. A file that is read-only or locked must still open, so this is only tried. */
static void restore_modes(hr_sqlite_connection *own, hr_call call, bool may_rewrite)
{
    call.deadline = horae_clock_now(NULL).ns + horae_ms(100).ns;
    hr_sqlite_use use = hr_sqlite_transaction_for(own, &call).use;
    if (!has_only_own_tables(&use))
        return;
    if (own->file.log_inode == 0)
        hr_sqlite_use_log(own, &use);
    if (may_rewrite && own->file.log_inode != 0)
        turn_on_vacuum(own, &call);
}

/* ---- opening ---- */

static bool try_to_prepare(hr_sqlite_connection *own, hr_call *call, bool may_create)
{
    int64_t version;
    if (!connect_and_find_version(own, call, may_create, &version) ||
        (version == MISSING && !make_tables(own, call, &version)))
        return false;
    if (version == MISSING) /* until now */
        return true;
    const bool migrates = version == 1;
    if (migrates &&
        !(hr_sqlite_migrate(own, call) && connect_and_find_version(own, call, false, &version)))
        return false;
    if (!restore_triggers(own, call))
        return false;
    restore_modes(own, *call, may_create || migrates);
    return true;
}

/* A lock that outlasts the deadline may be another store's migration. That may also have ended just
 * after the deadline, so there is always one more try. */
bool hr_sqlite_prepare_schema(hr_sqlite_connection *own, hr_call *call, bool may_create)
{
    const int64_t patience = call->deadline - horae_clock_now(NULL).ns;
    for (bool is_last = false; !try_to_prepare(own, call, may_create);) {
        if (is_last || horae_clock_now(NULL).ns < call->deadline ||
            sqlite3_errcode(own->db) != SQLITE_BUSY)
            return false;
        is_last = !hr_sqlite_await_migration(&own->file);
        call->deadline = horae_clock_now(NULL).ns + (is_last ? 0 : patience);
    }
    return true;
}
