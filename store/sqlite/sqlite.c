/* The SQLite engine: opening it and closing it. */
#include <horae/sqlite.h>
#include <horae/version.h>
#include <stdlib.h>

#include "store/sqlite/batch.h"
#include "store/sqlite/jobs.h"
#include "store/sqlite/put.h"
#include "store/sqlite/schema.h"
#include "store/sqlite/shrink.h"

/* A file that is read-only or locked must still open, so a failure of hr_sqlite_prepare_for_jobs is
 * ignored. */
static bool open_engine(hr_engine *engine, hr_call *call, bool may_create)
{
    hr_sqlite_connection *const own = &((hr_sqlite_engine *)engine)->own;
    if (!hr_sqlite_prepare_schema(own, call, may_create))
        return false;
    engine->files[0] = own->file.name;
    engine->files[1] = own->file.log_name;
    if (may_create)
        hr_sqlite_prepare_for_jobs(engine, &(hr_call){.now = call->now, .deadline = 0});
    return true;
}

/* Deletes the reserve if no job is left to finish. This takes the write lock, because a put that
 * has yet to commit could be counting on the reserve. */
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
                                  .shrink = hr_sqlite_shrink,
                                  .free = free_engine,
                                  .payload_size = HR_PAYLOAD_SIZE,
                                  .id_list = {"id IN (", ")"},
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
