/* SQLite adds a column only at the end of a table, where the payload must be. So the old table is
 * renamed, and its rows move to a new one. They move in slices, each into the pages that the last
 * has freed, so that neither the file nor the memory has to hold them twice.
 *
 * SQLite cannot say who has its lock. So a store that is migrating also locks the empty file
 * NAME-migration, which tells other stores that the wait is worth it. */
#include "store/sqlite/migrate.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "store/sqlite/scripts.h"
#include "store/sqlite/tables.h"

/* clang-format off */

#define OLD "horae_jobs_of_format_1"

/* Under these settings, the rename leaves the application's views, triggers and foreign keys as
 * they are, so that they lead to the new table. A row that breaks a CHECK is moved like any
 * other. */
static const char change_settings[] =
    "PRAGMA foreign_keys = OFF; PRAGMA legacy_alter_table = ON;"
    "PRAGMA ignore_check_constraints = ON";
static const char restore_settings[] =
    "PRAGMA legacy_alter_table = OFF; PRAGMA ignore_check_constraints = OFF";

static const char others_may_name_holder[] =
    "SELECT count(*) FROM sqlite_master"
    " WHERE name <> 'horae_jobs' AND sql LIKE '%horae_jobs%' AND sql LIKE '%holder%'";

/* Each of the next four queries gives SQL. */
#define ON_JOBS " FROM sqlite_master WHERE lower(tbl_name) = 'horae_jobs'"                         \
    " AND type IN ('index', 'trigger') AND sql IS NOT NULL"
static const char how_to_detach[] = "SELECT printf('DROP %s \"%w\";', type, name)" ON_JOBS;
static const char how_to_reattach[] =
    "SELECT sql || char(10) || ';'" ON_JOBS
    " AND name NOT IN ('horae_jobs_due', 'horae_jobs_crashed', 'horae_jobs_key') ORDER BY rowid";

/* Any columns that the application has added are in the text after the payload's. */
#define OLD_PAYLOAD "payload BLOB NOT NULL DEFAULT x''"
static const char how_to_create[] =
    "SELECT rtrim(:jobs, ');') ||"
    "   CASE instr(sql, :last) WHEN 0 THEN ')'"
    "        ELSE substr(sql, instr(sql, :last) + length(:last)) END"
    " FROM sqlite_master WHERE name = '" OLD "'";

#define SLICE " FROM " OLD " ORDER BY id LIMIT 64"
static const char how_to_copy_slice[] =
    "SELECT 'INSERT INTO horae_jobs ('"
    "   || group_concat(printf('\"%w\"', CASE name WHEN 'holder' THEN 'held_by' ELSE name END))"
    "   || ') SELECT ' || group_concat(printf('\"%w\"', name)) || '" SLICE "'"
    " FROM pragma_table_info('" OLD "')";
static const char delete_slice[] = "DELETE FROM " OLD " WHERE id IN (SELECT id" SLICE ")";

static const char pass_on_ids[] =
    "UPDATE sqlite_sequence SET name = 'horae_jobs' WHERE name = '" OLD "'";

static const char finish[] =
    "DROP TABLE " OLD ";"
    HR_CREATE_INDEXES HR_CREATE_KEY_INDEX HR_CREATE_OTHER_TABLES HR_CREATE_TRIGGERS
    "DELETE FROM horae_schema; INSERT INTO horae_schema VALUES (2)";
_Static_assert(HR_STORE_FORMAT == 2, "in SQL");

/* clang-format on */

/* ---- the tables ---- */

/* This has SQLite put the new name in the application's own SQL. It declines if any view or trigger
 * in the file needs something that this connection lacks, and the migration then goes on. */
static bool rename_holder(hr_sqlite_use *use)
{
    int64_t named;
    return hr_sqlite_ask(use, others_may_name_holder, &named) &&
           (!named || hr_sqlite_execute(use, "ALTER TABLE horae_jobs RENAME holder TO held_by") ||
            (sqlite3_errcode(use->db) == SQLITE_ERROR && !sqlite3_get_autocommit(use->db)));
}

static bool move_rows(hr_sqlite_use *use)
{
    char *const copy_slice = hr_sqlite_write_sql(use, how_to_copy_slice, NULL, 0);
    sqlite3_stmt *copying = NULL, *deleting = NULL;
    bool well = copy_slice != NULL;
    do
        well = well && hr_sqlite_run(use, copy_slice, &copying, NULL, 0, NULL, NULL) &&
               hr_sqlite_run(use, delete_slice, &deleting, NULL, 0, NULL, NULL);
    while (well && sqlite3_changes(use->db) > 0);
    sqlite3_finalize(copying);
    sqlite3_finalize(deleting);
    sqlite3_free(copy_slice);
    return well;
}

/* The application's triggers are away while the rows move, so they do not fire. */
static bool rebuild(hr_sqlite_use *use)
{
    char *const reattach =
        rename_holder(use) ? hr_sqlite_write_sql(use, how_to_reattach, NULL, 0) : NULL;
    const bool well = reattach && hr_sqlite_write_and_execute(use, how_to_detach, NULL, 0) &&
                      hr_sqlite_execute(use, "ALTER TABLE horae_jobs RENAME TO " OLD) &&
                      hr_sqlite_write_and_execute(use, how_to_create,
                                                  HR_WITH({":jobs", hr_text(HR_CREATE_JOBS)},
                                                          {":last", hr_text(OLD_PAYLOAD)})) &&
                      hr_sqlite_execute(use, pass_on_ids) && move_rows(use) &&
                      hr_sqlite_execute(use, finish) && hr_sqlite_execute(use, reattach);
    sqlite3_free(reattach);
    return well;
}

/* ---- the sign that it is going on ---- */

static bool name_sign(const hr_sqlite_file *file, char name[PATH_MAX])
{
    return snprintf(name, PATH_MAX, "%s-migration", file->name) < PATH_MAX;
}

/* Makes and locks the file NAME-migration, and returns its descriptor, or -1 if it cannot be made.
 * Other stores then wait only as long as for any lock. */
static int put_up_sign(const hr_sqlite_file *file, char name[PATH_MAX], int64_t deadline)
{
    const int flags = O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    const int sign = name_sign(file, name) ? open(name, flags, 0444) : -1;
    for (int tries = 0; sign >= 0 && flock(sign, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
                        hr_sqlite_wait_for_lock(&deadline, tries);)
        tries++;
    return sign;
}

/* A child that was forked meanwhile would keep the lock past the close. */
static void let_go_of(int sign)
{
    flock(sign, LOCK_UN);
    close(sign);
}

bool hr_sqlite_await_migration(const hr_sqlite_file *file)
{
    char name[PATH_MAX];
    const int sign = file->mark && name_sign(file, name)
                         ? open(name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)
                         : -1;
    if (sign < 0)
        return false;
    int64_t give_up = horae_clock_now(NULL).ns + HR_LONGEST_MIGRATION;
    int tries = 0;
    bool in_time = true;
    while (in_time && flock(sign, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        in_time = hr_sqlite_wait_for_lock(&give_up, tries++);
    let_go_of(sign);
    return tries > 0 && in_time;
}

/* ---- the whole ---- */

static bool explain_failure(const hr_sqlite_use *use)
{
    hr_call *const call = use->call;
    const bool read_only = sqlite3_db_readonly(use->db, "main") == 1;
    const size_t used = strlen(call->why);
    (void)snprintf(call->why + used, sizeof call->why - used,
                   "; so its horae tables stay in format 1, which this version must migrate%s",
                   use->disk_is_full ? ": that needs free room of up to twice their size"
                   : read_only       ? ": open it once with the right to write"
                                     : "");
    return false;
}

/* Without a write-ahead log the commit waits for readers, and so needs time of its own. */
static bool migrate_and_end(hr_sqlite_transaction *self)
{
    hr_call *const call = self->use.call;
    char name[PATH_MAX];
    const int sign = put_up_sign(&self->own->file, name, call->deadline);
    const int64_t began = horae_clock_now(NULL).ns;
    bool well = rebuild(&self->use);
    self->own->deadline = call->deadline += horae_clock_now(NULL).ns - began;
    well = hr_sqlite_end(self, well);
    if (self->use.disk_is_full) /* the log has filled it, and SQLite would keep that room */
        sqlite3_wal_checkpoint_v2(self->use.db, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    if (sign >= 0) {
        unlink(name);
        let_go_of(sign);
    }
    return well;
}

bool hr_sqlite_migrate(hr_sqlite_connection *own, hr_call *call)
{
    hr_sqlite_transaction self = hr_sqlite_transaction_for(own, call);
    int64_t version;
    if (call->keeps_format)
        return hr_sqlite_refuse(&self.use, HR_NOT_MIGRATED);
    if (!hr_sqlite_execute(&self.use, change_settings) || !hr_sqlite_begin(&self))
        return explain_failure(&self.use);
    const bool known = hr_sqlite_ask(&self.use, HR_READ_VERSION, &version);
    const bool well = known && version == 1 ? migrate_and_end(&self) : hr_sqlite_end(&self, known);
    return well ? hr_sqlite_execute(&self.use, restore_settings) : explain_failure(&self.use);
}
