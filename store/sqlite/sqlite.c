/* The SQLite engine: making its tables, opening it and closing it. */
#include <horae/sqlite.h>
#include <horae/version.h>
#include <stdlib.h>

#include "store/sqlite/batch.h"
#include "store/sqlite/jobs.h"
#include "store/sqlite/put.h"
#include "store/sqlite/tables.h"

/* Fails if there is a schema that cannot be used. */
static bool find_schema(hr_sqlite_use *use, int64_t *found)
{
    int64_t version;
    if (!hr_sqlite_ask(use, "SELECT count(*) FROM sqlite_master WHERE name = 'horae_schema'",
                       found))
        return false;
    if (!*found)
        return true;
    if (!hr_sqlite_ask(use, HR_READ_VERSION, &version))
        return false;
    const char *const problem = hr_check_version(version);
    return !problem || hr_sqlite_refuse(use, problem);
}

/* An empty file gets a write-ahead log. Any other is the application's, and keeps its mode. */
static bool make_schema(hr_sqlite_connection *own, hr_call *call)
{
    hr_sqlite_transaction self = hr_sqlite_transaction_for(own, call);
    int64_t pages, found;
    return hr_sqlite_ask(&self.use, "PRAGMA page_count", &pages) &&
           (pages > 0 || hr_sqlite_use_log(own, &self.use)) && hr_sqlite_begin(&self) &&
           hr_sqlite_end(&self, find_schema(&self.use, &found) &&
                                    (found || hr_sqlite_execute(
                                                  &self.use, HR_CREATE_TABLES HR_CREATE_TRIGGERS)));
}

/* A copy that is made by VACUUM INTO, or from a dump, has lost its WAL mode. If it has only horae's
 * tables it is horae's own file, and gets that back. */
static void restore_log(hr_sqlite_connection *own, hr_call call)
{
    static const char count_others[] =
        "SELECT count(*) FROM sqlite_master"
        " WHERE tbl_name NOT GLOB 'horae_*' AND tbl_name NOT GLOB 'sqlite_*'";
    call.deadline = horae_clock_now(NULL).ns + horae_ms(100).ns;
    hr_sqlite_use use = hr_sqlite_transaction_for(own, &call).use;
    int64_t others;
    if (own->file.log_inode == 0 && hr_sqlite_ask(&use, count_others, &others) && others == 0)
        hr_sqlite_use_log(own, &use);
}

/* On a full disk there may be no room even for the log's index, without which nothing can be read.
 */
static bool connect_and_find_schema(hr_sqlite_connection *own, hr_call *call, bool may_create,
                                    int64_t *found)
{
    hr_sqlite_use use;
    while (!hr_sqlite_connect(own, call, may_create, &use) || !find_schema(&use, found))
        if (!use.disk_is_full || !own->file.mark || !hr_sqlite_release_reserve(&own->file))
            return false;
    return *found || may_create || hr_sqlite_refuse(&use, HR_NO_SCHEMA);
}

/* A file that is read-only or locked must still open, so the last steps are only tried. */
static bool open_engine(hr_engine *engine, hr_call *call, bool may_create)
{
    hr_sqlite_connection *const own = &((hr_sqlite_engine *)engine)->own;
    int64_t found;
    if (!connect_and_find_schema(own, call, may_create, &found) ||
        (!found && !make_schema(own, call)))
        return false;
    engine->files[0] = own->file.name;
    engine->files[1] = own->file.log_name;
    if (found)
        restore_log(own, *call);
    if (may_create)
        hr_sqlite_prepare_for_jobs(engine, &(hr_call){.now = call->now, .deadline = 0});
    return true;
}

/* With no job left to finish there is no need for a reserve. Without the write lock, a put that has
 * yet to commit could be counting on it. */
static void tidy_up(hr_sqlite_connection *own)
{
    hr_call call = {.deadline = 0};
    hr_sqlite_transaction self = hr_sqlite_transaction_for(own, &call);
    int64_t has_jobs;
    if (!hr_sqlite_begin(&self))
        return;
    if (hr_sqlite_ask(&self.use, "SELECT EXISTS (SELECT 1 FROM horae_jobs)", &has_jobs) &&
        !has_jobs)
        hr_sqlite_release_reserve(&own->file);
    hr_sqlite_end(&self, false);
}

static void free_engine(hr_engine *engine)
{
    hr_sqlite_engine *const self = (hr_sqlite_engine *)engine;
    if (engine->files[0])
        tidy_up(&self->own);
    hr_sqlite_finalize(&self->prepared);
    hr_sqlite_close(&self->own);
    free(self);
}

static const char *check_callers(const hr_engine *engine, void *db, bool completes)
{
    const char *const problem =
        hr_sqlite_check_shared(&((const hr_sqlite_engine *)engine)->own.file, db);
    return !problem && completes && sqlite3_get_autocommit(db) ? HR_NO_TRANSACTION : problem;
}

static const hr_engine_ops ops = {.open = open_engine,
                                  .batch = hr_sqlite_batch,
                                  .put = hr_sqlite_put,
                                  .complete = hr_sqlite_complete,
                                  .check_callers = check_callers,
                                  .query = hr_sqlite_query,
                                  .free = free_engine,
                                  .payload_size = HR_PAYLOAD_SIZE,
                                  .one_connection = true,
                                  .uses_callers_clock = true};

horae_status horae_sqlite_open(const char *path, const horae_store_options *options,
                               horae_store **store)
{
    hr_sqlite_engine *self = calloc(1, sizeof *self);
    if (self && hr_sqlite_init(&self->own, path ? path : "")) {
        self->engine =
            (hr_engine){.ops = &ops, .refusal = path && *path ? NULL : "the path is NULL or empty"};
    } else {
        free(self);
        self = NULL;
    }
    return horae_store_open_(HORAE_VERSION, self ? &self->engine : NULL, options, store);
}

horae_status horae_sqlite_put(horae_store *store, sqlite3 *db, const horae_stored_job jobs[],
                              size_t count)
{
    return horae_store_put_(store, &ops, db, jobs, count);
}

horae_status horae_sqlite_complete(horae_run *run, sqlite3 *db)
{
    return horae_store_complete_(run, &ops, db);
}
