/* The SQLite engine: its table, and the SQL for each call. */
#include <horae/sqlite.h>
#include <horae/version.h>
#include <stdlib.h>
#include <string.h>

#include "store/sqlite/connection.h"

#define HR_NOW "$now"
/* A blob's length is known without reading it. That of text is in characters. */
#define HR_SIZE                                                                                \
    "CASE typeof(j.payload) WHEN 'blob' THEN length(j.payload) ELSE length(CAST(j.payload AS " \
    "BLOB)) END"
#include "store/sql.h"

/* clang-format off */
#define WHOLE(column, rest) column " INTEGER " rest " CHECK (typeof(" column ") IN ('integer', 'null')), "
#define COUNT(column) WHOLE(column, "NOT NULL DEFAULT 0")
#define TIME(column) WHOLE(column, "NOT NULL DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000)")
/* The payload comes last, since SQLite reads all of a large value to get to the columns after it. */
static const char schema[] =
    "CREATE TABLE horae_jobs (id INTEGER PRIMARY KEY AUTOINCREMENT, "
    "kind TEXT NOT NULL CHECK (typeof(kind) = 'text'), key TEXT CHECK (typeof(key) <> 'blob'), "
    TIME("due") "cron TEXT, zone TEXT, " WHOLE("period", "")
    "state TEXT NOT NULL DEFAULT 'waiting' CHECK (state = 'waiting' OR state = 'running' OR state = 'dead'), "
    COUNT("attempts") COUNT("last_error") "reason TEXT, "
    COUNT("slot") COUNT("started") COUNT("missed") COUNT("streak") COUNT("crashes") COUNT("fence")
    COUNT("holder") COUNT("cancelled") WHOLE("next_due", "") TIME("written")
    "payload BLOB NOT NULL DEFAULT x'');"
    HR_INDEXES;

#define HELD " WHERE id = $1 AND fence = $2 AND state = 'running'"
#define FIND "SELECT " HR_CLAIM_COLUMNS(HR_CRASHES) "$4, j.state = 'running', j.fence, j.holder, j.due, j.written FROM horae_jobs j "
#define COPIED "kind, key, payload, cron, zone, period, due, written, "
typedef enum { PUT, REPLACED, LOOK, RENEW, DELETE, SET, PROMOTE, RENUMBER, NEXT, CRASHED, CLAIM, SOONEST, STATEMENTS } statement;
static const char *const statements[STATEMENTS] = {
    [PUT] = HR_INSERT "VALUES ($1, $2, $3, $4, $5, $6, $7, $8)" HR_ON_SAME_KEY,
    [REPLACED] = "SELECT id FROM horae_jobs WHERE kind = $1 AND key = $2 AND fence = " HR_REPLACED,
    [LOOK] = "SELECT cancelled, next_due FROM horae_jobs" HELD,
    [RENEW] = "UPDATE horae_jobs SET due = $now + $3, crashes = $10, written = $now" HELD,
    [DELETE] = "DELETE FROM horae_jobs" HELD,
    [SET] = "UPDATE horae_jobs SET state = $3, due = $4, reason = $5, slot = $6, started = $7, "
            "attempts = $8, missed = $9, crashes = $10, streak = $11, last_error = $12, written = max($now, $13)" HELD,
    [PROMOTE] = "UPDATE horae_jobs SET " HR_PROMOTE HELD,
    /* Only an INSERT moves AUTOINCREMENT on, so a row gets a new id by giving way to a copy of itself. */
    [RENUMBER] = "REPLACE INTO horae_jobs (" COPIED "fence) SELECT " COPIED "max(fence, 0) "
                 "FROM horae_jobs WHERE id = $1 AND key IS NOT NULL",
    [NEXT] = FIND "INDEXED BY horae_jobs_due WHERE kind = $1 AND " HR_IS_DUE("$2") 
             " AND crashes <= 0 ORDER BY due, id LIMIT $3",
    [CRASHED] = FIND "INDEXED BY horae_jobs_crashed WHERE kind = $1 AND crashes > 0 AND " HR_IS_DUE("$2")
                " ORDER BY due LIMIT $3",
    [CLAIM] = "UPDATE horae_jobs AS j SET crashes = " HR_CRASHES ", state = 'running', fence = $4"
              ", slot = " HR_KEPT_SLOT ", holder = $2, due = $now + $3, written = $now WHERE id = $1",
    [SOONEST] = "SELECT min(due) FROM horae_jobs INDEXED BY horae_jobs_due "
                "WHERE kind = $1 AND state <> 'dead' AND due > $now",
};
/* clang-format on */

typedef struct {
    hr_engine engine;
    hr_sqlite_connection own;
    sqlite3_stmt *prepared[STATEMENTS];
} sqlite_engine;

typedef struct {
    hr_sqlite_session on;
    sqlite3_stmt **prepared;           /* the engine's, or else these, */
    sqlite3_stmt *callers[STATEMENTS]; /* which last for one call on the caller's connection */
} transaction;

#define VALUES(...)    \
    (const hr_value[]) \
    {                  \
        __VA_ARGS__    \
    }

static bool begin(transaction *self, hr_engine *engine, hr_call *call)
{
    sqlite_engine *const owner = (sqlite_engine *)engine;
    *self = (transaction){.on = hr_sqlite_session_for(&owner->own, call),
                          .prepared = call->db ? self->callers : owner->prepared};
    return hr_sqlite_begin(&self->on);
}

static bool run(const transaction *self, statement which, const hr_value values[], hr_take_row take,
                void *context)
{
    return hr_sqlite_run_kept(&self->on, statements[which], &self->prepared[which], values, take,
                              context);
}

static bool end(const transaction *self, bool well)
{
    for (int i = 0; i < STATEMENTS; i++)
        sqlite3_finalize(self->callers[i]);
    return hr_sqlite_end(&self->on, well);
}

/* ---- opening ---- */

/* Fails if there is a schema that cannot be used. */
static bool find_schema(const hr_sqlite_session *self, int64_t *found)
{
    int64_t version;
    if (!hr_sqlite_ask(self, "SELECT count(*) FROM sqlite_master WHERE name = 'horae_schema'",
                       found))
        return false;
    if (!*found)
        return true;
    if (!hr_sqlite_ask(self, HR_READ_VERSION, &version))
        return false;
    const char *const problem = hr_check_version(version);
    return !problem || hr_sqlite_refuse(self, problem);
}

static bool open_engine(hr_engine *engine, hr_call *call, bool may_create)
{
    hr_sqlite_connection *const own = &((sqlite_engine *)engine)->own;
    if (!hr_sqlite_connect(own, call, may_create))
        return false;
    engine->files[0] = own->file;
    engine->files[1] = sqlite3_filename_wal(own->file);
    hr_sqlite_session self = hr_sqlite_session_for(own, call);
    int64_t found;
    if (!find_schema(&self, &found))
        return false;
    if (found || !may_create)
        return found || hr_sqlite_refuse(&self, HR_NO_SCHEMA);
    return hr_sqlite_choose_journal(&self) && hr_sqlite_begin(&self) &&
           hr_sqlite_end(&self,
                         find_schema(&self, &found) && (found || hr_sqlite_execute(&self, schema)));
}

static void free_engine(hr_engine *engine)
{
    sqlite_engine *const self = (sqlite_engine *)engine;
    for (int i = 0; i < STATEMENTS; i++)
        sqlite3_finalize(self->prepared[i]);
    hr_sqlite_close(&self->own);
    free(self);
}

/* ---- jobs ---- */

static bool keep_id(void *id, const hr_value columns[])
{
    *(hr_value *)id = columns[0];
    return true;
}

static bool put(hr_engine *engine, hr_call *call, const hr_put puts[], size_t count)
{
    transaction self;
    if (!begin(&self, engine, call))
        return false;
    bool well = true;
    for (const hr_put *each = puts; each < puts + count && well; each++) {
        const horae_stored_job *const job = each->job;
        const hr_value values[] = {hr_text(job->kind),
                                   hr_text(job->key),
                                   {.type = HR_BYTES, .bytes = job->payload, .size = job->size},
                                   hr_text(job->cron),
                                   hr_text(job->zone),
                                   each->period ? hr_integer(each->period) : (hr_value){0},
                                   hr_integer(each->due + (each->relative ? call->now : 0)),
                                   hr_integer(job->at.unix_ns ? 0 : call->now)};
        hr_value replaced = {0};
        well = run(&self, PUT, values, NULL, NULL) &&
               (!job->key || run(&self, REPLACED, values, keep_id, &replaced)) &&
               (replaced.type == HR_NULL || run(&self, RENUMBER, &replaced, NULL, NULL));
    }
    return end(&self, well);
}

typedef struct {
    bool held, cancelled, replaced;
} standing;

static bool note_standing(void *context, const hr_value columns[])
{
    *(standing *)context = (standing){true, columns[0].integer != 0, columns[1].type != HR_NULL};
    return true;
}

static bool apply(const transaction *self, hr_write *write, int64_t lease)
{
    const hr_job_progress *const progress = &write->progress;
    const hr_value values[] = {hr_integer(write->id),
                               hr_integer(write->fence),
                               write->action == HR_RENEW
                                   ? hr_integer(lease)
                                   : hr_text(write->action == HR_MARK_DEAD ? "dead" : "waiting"),
                               hr_integer(write->due),
                               hr_text(write->action == HR_MARK_DEAD ? write->reason : NULL),
                               hr_integer(progress->slot),
                               hr_integer(progress->started),
                               hr_integer(progress->attempts),
                               hr_integer(progress->missed),
                               hr_integer(progress->crashes),
                               hr_integer(progress->streak),
                               hr_integer(progress->last_error),
                               hr_integer(write->as_of)};
    standing row = {0};
    if (!run(self, LOOK, values, note_standing, &row))
        return false;
    if (!row.held || (row.cancelled && write->action == HR_RENEW))
        write->result = row.held ? HR_WRITTEN_BUT_CANCELLED : HR_LOST;
    const statement change = write->action == HR_RENEW                     ? RENEW
                             : row.replaced                                ? PROMOTE
                             : row.cancelled || write->action == HR_DELETE ? DELETE
                                                                           : SET;
    return !row.held || (run(self, change, values, NULL, NULL) &&
                         (change != PROMOTE || run(self, RENUMBER, values, NULL, NULL)));
}

static const char *check_callers(const hr_engine *engine, void *db, bool completes)
{
    if (!hr_sqlite_is_same_file(&((const sqlite_engine *)engine)->own, db))
        return "the connection is to another file than the store's";
    return completes && sqlite3_get_autocommit(db) ? HR_NO_TRANSACTION : NULL;
}

static bool complete(hr_engine *engine, hr_call *call, hr_write *write, int64_t lease)
{
    transaction self;
    /* A write first, which waits for the lock as a read that then batches into one would not. */
    return begin(&self, engine, call) &&
           end(&self, run(&self, DELETE, VALUES(hr_integer(0), hr_integer(0)), NULL, NULL) &&
                          apply(&self, write, lease));
}

/* The rows that a batch has found, to be marked once the search is over. */
typedef struct {
    hr_batch *batch;
    int64_t *ids;
    int64_t count, bytes;
} found_rows;

static bool take_found(void *context, const hr_value columns[])
{
    found_rows *const found = context;
    if (found->bytes >= found->batch->bytes)
        return true;
    found->bytes += (int64_t)columns[HR_COLUMN_PAYLOAD].size;
    found->ids[found->count++] = columns[HR_COLUMN_ID].integer;
    return found->batch->take(found->batch->context, columns);
}

static bool keep_soonest(void *context, const hr_value columns[])
{
    hr_batch *const batch = context;
    if (columns[0].type != HR_NULL && columns[0].integer < batch->soonest)
        batch->soonest = columns[0].integer;
    return true;
}

/* SQLite forgets a row as it is deleted, so it has no use for the cursors' places. */
static bool claim(const transaction *self, hr_batch *batch, found_rows *found)
{
    const hr_value holder = hr_integer(batch->holder);
    const hr_cursor *const end = batch->cursors + batch->cursor_count;
    bool well = true;
    const hr_value fence = hr_integer(batch->fence);
    for (int crashed = 1; crashed >= 0; crashed--) {
        const int64_t total = found->count + (crashed ? batch->total_crashed : batch->total);
        for (const hr_cursor *each = batch->cursors;
             each < end && well && found->count < total && found->bytes < batch->bytes; each++) {
            const int64_t left = total - found->count;
            const int64_t most = crashed ? each->most_crashed : each->most;
            well = run(
                self, crashed ? CRASHED : NEXT,
                VALUES(hr_text(each->kind), holder, hr_integer(left < most ? left : most), fence),
                take_found, found);
        }
    }
    for (int64_t i = 0; i < found->count && well; i++)
        well = run(self, CLAIM,
                   VALUES(hr_integer(found->ids[i]), holder, hr_integer(batch->lease), fence), NULL,
                   NULL);
    for (const hr_cursor *each = batch->cursors; each < end && well && batch->wants_soonest; each++)
        well = run(self, SOONEST, VALUES(hr_text(each->kind)), keep_soonest, batch);
    return well;
}

static bool commit_batch(hr_engine *engine, hr_call *call, hr_batch *batch)
{
    transaction self;
    if (!begin(&self, engine, call))
        return false;
    found_rows found = {
        .batch = batch,
        .ids = malloc((size_t)(batch->total + batch->total_crashed + 1) * sizeof(int64_t))};
    if (!found.ids)
        return end(&self, hr_sqlite_refuse(&self.on, "out of memory"));
    bool well = true;
    for (size_t i = 0; i < batch->write_count && well; i++)
        well = apply(&self, &batch->writes[i], batch->lease);
    well = end(&self, well && claim(&self, batch, &found));
    free(found.ids);
    return well;
}

static bool query(hr_engine *engine, hr_call *call, hr_query *query)
{
    hr_sqlite_session self = hr_sqlite_session_for(&((sqlite_engine *)engine)->own, call);
    const char *const *const sql = hr_queries[query->kind];
    if (query->take)
        return hr_sqlite_run(&self, sql[0], query->parameters, query->take, query->context);
    if (!hr_sqlite_begin(&self))
        return false;
    bool well = true;
    for (int i = 0; i < 2 && sql[i] && well; i++)
        well = hr_sqlite_run(&self, sql[i], query->parameters, NULL, NULL);
    const bool changed = sqlite3_total_changes(self.db) != self.changes;
    well = hr_sqlite_end(&self, well);
    query->changed = well && changed;
    return well;
}

static const hr_engine_ops ops = {.open = open_engine,
                                  .batch = commit_batch,
                                  .put = put,
                                  .complete = complete,
                                  .check_callers = check_callers,
                                  .query = query,
                                  .free = free_engine,
                                  .one_connection = true,
                                  .uses_callers_clock = true};

horae_status horae_sqlite_open(const char *path, const horae_store_options *options,
                               horae_store **store)
{
    sqlite_engine *self = calloc(1, sizeof *self);
    if (self) {
        self->engine =
            (hr_engine){.ops = &ops, .refusal = path && *path ? NULL : "the path is NULL or empty"};
        if (path && !(self->own.path = strdup(path))) {
            free(self);
            self = NULL;
        }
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
