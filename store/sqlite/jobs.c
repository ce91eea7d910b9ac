#include "store/sqlite/jobs.h"

#include <stdlib.h>

#include "store/sqlite/reserve.h"

typedef enum {
    ADVANCE_IDS,
    START_IDS,
    TAKE_ID,
    PUT,
    FIND_PROMOTABLE,
    PROMOTE_AT_ONCE,
    LOOK,
    RENEW,
    DELETE,
    END_RUN,
    PROMOTE_AFTER_RUN,
    FIND_ORDINARY,
    FIND_CRASHED,
    CLAIM,
    FIND_SOONEST,
    STATEMENTS
} statement;

/* clang-format off */
#define LAST_ID "(SELECT seq FROM main.sqlite_sequence WHERE name = 'horae_jobs')"
#define WHERE_HELD " WHERE id = :id AND fence = :fence AND state = 'running'"
#define SELECT_AS_CLAIMED                                                                          \
    "SELECT " HR_CLAIMED(HR_AS_SQL) HR_CRASHES_ONCE_CLAIMED ", :fence,"                            \
    "   j.state = 'running', j.fence, j.holder, j.due, j.written"

static const char *const statements[STATEMENTS] = {
    /* Ids keep up with the time in microseconds, so that they do not repeat after a restore. A
     * caller's temporary tables may have a sqlite_sequence too. */
    [ADVANCE_IDS] =
        "UPDATE main.sqlite_sequence SET seq = max(seq, :now) WHERE name = 'horae_jobs'",
    [START_IDS] =
        "INSERT INTO main.sqlite_sequence (name, seq)"
        " SELECT 'horae_jobs', max(coalesce(max(id), 0), :now) FROM horae_jobs",
    [TAKE_ID] =
        "UPDATE main.sqlite_sequence"
        " SET seq = max(seq, (SELECT coalesce(max(id), 0) FROM horae_jobs), :now) + 1"
        " WHERE name = 'horae_jobs'",

    [PUT] =
        HR_INSERT_ONE "VALUES (" HR_ONE_JOB ")" HR_PUT_BEHIND("false"),
    [FIND_PROMOTABLE] =
        "SELECT id FROM horae_jobs j WHERE kind = :kind AND key = :key AND " HR_CAN_PROMOTE,
    [PROMOTE_AT_ONCE] =
        "UPDATE horae_jobs AS j SET id = " LAST_ID "," HR_PROMOTE_AT_ONCE " WHERE id = :id",

    [LOOK] =
        "SELECT " HR_OUTCOME(":action") ", cancelled FROM horae_jobs j" WHERE_HELD,
    [RENEW] =
        "UPDATE horae_jobs SET" HR_RENEW_LEASE WHERE_HELD,
    [DELETE] =
        "DELETE FROM horae_jobs" WHERE_HELD " AND next_due IS NULL",
    [END_RUN] =
        "UPDATE horae_jobs SET" HR_END_RUN WHERE_HELD,
    [PROMOTE_AFTER_RUN] =
        "UPDATE horae_jobs AS j SET id = " LAST_ID "," HR_PROMOTE_AFTER_RUN WHERE_HELD,

    /* SQLite forgets a row as it is deleted, so it has no use for the cursors' places. */
    [FIND_ORDINARY] =
        SELECT_AS_CLAIMED
        " FROM horae_jobs j INDEXED BY horae_jobs_due"
        " WHERE kind = :kind AND crashes <= 0 AND " HR_IS_CLAIMABLE
        " ORDER BY due, id LIMIT :most",
    [FIND_CRASHED] =
        SELECT_AS_CLAIMED
        " FROM horae_jobs j INDEXED BY horae_jobs_crashed"
        " WHERE kind = :kind AND crashes > 0 AND " HR_IS_CLAIMABLE
        " ORDER BY due LIMIT :most",
    [CLAIM] =
        "UPDATE horae_jobs AS j SET" HR_TAKE_LEASE " WHERE id = :id",
    [FIND_SOONEST] =
        "SELECT min(due) FROM horae_jobs INDEXED BY horae_jobs_due"
        " WHERE kind = :kind AND state <> 'dead' AND due > :now",
};
/* clang-format on */

_Static_assert((int)STATEMENTS == (int)HR_SQLITE_STATEMENTS, "count them again");

typedef struct {
    hr_sqlite_transaction on;
    sqlite3_stmt **prepared;           /* the engine's, or else these, */
    sqlite3_stmt *callers[STATEMENTS]; /* which last for one call on the caller's connection */
} transaction;

static bool begin(transaction *self, hr_engine *engine, hr_call *call)
{
    hr_sqlite_engine *const owner = (hr_sqlite_engine *)engine;
    *self = (transaction){.on = hr_sqlite_transaction_for(&owner->own, call),
                          .prepared = call->db ? self->callers : owner->prepared};
    return hr_sqlite_begin(&self->on);
}

static bool find(transaction *self, statement which, const hr_parameter parameters[], size_t count,
                 hr_take_row take, void *context)
{
    return hr_sqlite_run(&self->on.use, statements[which], &self->prepared[which], parameters,
                         count, take, context);
}

static bool run(transaction *self, statement which, const hr_parameter parameters[], size_t count)
{
    return find(self, which, parameters, count, NULL, NULL);
}

static bool changed_a_row(const transaction *self)
{
    return sqlite3_changes(self->on.use.db) > 0;
}

static bool end(transaction *self, bool well)
{
    for (int i = 0; i < STATEMENTS; i++)
        sqlite3_finalize(self->callers[i]);
    return hr_sqlite_end(&self->on, well);
}

static bool keep_reserve(transaction *self, hr_sqlite_growth growth)
{
    return hr_sqlite_reserve(&self->on.use, &self->on.own->file, self->on.size, growth,
                             "SELECT max(" HR_PAYLOAD_SIZE ") FROM horae_jobs j");
}

/* ---- puts ---- */

static bool advance_ids(transaction *self)
{
    return run(self, ADVANCE_IDS, NULL, 0) &&
           (changed_a_row(self) || run(self, START_IDS, NULL, 0));
}

/* To take an id reads the table, so nothing is written to a file in which that is damaged. */
bool hr_sqlite_prepare_for_jobs(hr_engine *engine, hr_call *call)
{
    transaction self;
    if (!begin(&self, engine, call))
        return false;
    const bool well = advance_ids(&self) && run(&self, TAKE_ID, NULL, 0);
    if (well)
        keep_reserve(&self, (hr_sqlite_growth){0}); /* the ids move even if there is no room */
    return end(&self, well);
}

static bool keep_value(void *value, const hr_value columns[])
{
    *(hr_value *)value = columns[0];
    return true;
}

static bool put_one(transaction *self, const hr_put *put, size_t index, hr_sqlite_growth *growth)
{
    enum { REST_OF_ROW = 150 };
    const int64_t size = (int64_t)put->job->size;
    hr_parameter job[HR_PUT_PARAMETERS];
    hr_put_parameters(put, job);
    if (!run(self, PUT, job, HR_PUT_PARAMETERS))
        return false;
    if (put->job->key && !changed_a_row(self))
        return hr_put_recurs(put) || hr_refuse_one_off(self->on.use.call, index);
    growth->bytes += size + REST_OF_ROW;
    growth->largest_payload = size > growth->largest_payload ? size : growth->largest_payload;
    if (!put->job->key)
        return true;
    hr_value id = {0};
    return find(self, FIND_PROMOTABLE, job, HR_PUT_PARAMETERS, keep_value, &id) &&
           (id.type == HR_NULL ||
            (run(self, TAKE_ID, NULL, 0) && run(self, PROMOTE_AT_ONCE, HR_WITH({":id", id}))));
}

bool hr_sqlite_put(hr_engine *engine, hr_call *call, const hr_put puts[], size_t count)
{
    transaction self;
    if (!begin(&self, engine, call))
        return false;
    hr_sqlite_growth growth = {0};
    bool well = advance_ids(&self);
    for (size_t i = 0; i < count && well; i++)
        well = put_one(&self, &puts[i], i, &growth);
    if (well && growth.bytes == 0) {
        end(&self, false); /* so a program can put its schedules, and start, on a full disk */
        return true;
    }
    return end(&self, well && keep_reserve(&self, growth));
}

/* ---- writes ---- */

typedef struct {
    bool held, cancelled;
    int64_t outcome;
} standing;

static bool note_standing(void *context, const hr_value columns[])
{
    *(standing *)context =
        (standing){.held = true, .outcome = columns[0].integer, .cancelled = columns[1].integer};
    return true;
}

static bool apply(transaction *self, hr_write *write, int64_t lease, int64_t holder)
{
    enum { HELD = 2, LOOKED = 3, OWN = 5, ALL = OWN + HR_WRITE_PARAMETERS };
    hr_parameter parameters[ALL] = {{":id", hr_integer(write->id)},
                                    {":fence", hr_integer(write->fence)},
                                    {":action", hr_integer(write->action)},
                                    {":lease", hr_integer(lease)},
                                    {":holder", hr_integer(holder)}};
    if (write->action == HR_DELETE) { /* the usual write, which seldom needs a look first */
        if (!run(self, DELETE, parameters, HELD))
            return false;
        write->result = HR_WRITTEN;
        if (changed_a_row(self))
            return true;
    }
    standing row = {0};
    if (!find(self, LOOK, parameters, LOOKED, note_standing, &row))
        return false;
    write->result = !row.held                                  ? HR_LOST
                    : row.cancelled && row.outcome == HR_RENEW ? HR_WRITTEN_BUT_CANCELLED
                                                               : HR_WRITTEN;
    if (!row.held)
        return true;
    if (row.outcome == HR_DELETE)
        return run(self, DELETE, parameters, HELD);
    hr_write_parameters(write, parameters + OWN);
    if (row.outcome == HR_PROMOTE_NEXT)
        return run(self, TAKE_ID, NULL, 0) && run(self, PROMOTE_AFTER_RUN, parameters, ALL);
    return run(self, row.outcome == HR_RENEW ? RENEW : END_RUN, parameters, ALL);
}

bool hr_sqlite_complete(hr_engine *engine, hr_call *call, hr_write *write, int64_t lease)
{
    transaction self;
    /* A write first, which waits for the lock as a read that then turns into one would not. */
    return begin(&self, engine, call) &&
           end(&self, run(&self, DELETE, NULL, 0) && apply(&self, write, lease, 0));
}

/* ---- claims ---- */

/* The rows that a batch has found, to be marked once the search is over. */
typedef struct {
    const hr_batch *batch;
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

static int64_t smaller(int64_t one, int64_t other)
{
    return one < other ? one : other;
}

static bool find_claims(transaction *self, statement which, int64_t total, found_rows *found)
{
    const hr_batch *const batch = found->batch;
    total += found->count;
    for (size_t i = 0; i < batch->cursor_count && found->bytes < batch->bytes; i++) {
        const hr_cursor *const cursor = &batch->cursors[i];
        const int64_t most = smaller(which == FIND_CRASHED ? cursor->most_crashed : cursor->most,
                                     total - found->count);
        if (most > 0 && !find(self, which,
                              HR_WITH({":kind", hr_text(cursor->kind)}, {":most", hr_integer(most)},
                                      {":holder", hr_integer(batch->holder)},
                                      {":fence", hr_integer(batch->fence)}),
                              take_found, found))
            return false;
    }
    return true;
}

static bool keep_soonest(void *soonest, const hr_value columns[])
{
    if (columns[0].type != HR_NULL)
        *(int64_t *)soonest = smaller(*(int64_t *)soonest, columns[0].integer);
    return true;
}

static bool claim(transaction *self, hr_batch *batch, int64_t most_rows, found_rows *found)
{
    bool well = find_claims(self, FIND_CRASHED, smaller(batch->total_crashed, most_rows), found) &&
                find_claims(self, FIND_ORDINARY, smaller(batch->total, most_rows), found);
    for (int64_t i = 0; i < found->count && well; i++)
        well = run(self, CLAIM,
                   HR_WITH({":id", hr_integer(found->ids[i])}, {":fence", hr_integer(batch->fence)},
                           {":holder", hr_integer(batch->holder)},
                           {":lease", hr_integer(batch->lease)}));
    /* A claim that was cut short has left jobs that are due already. */
    if (found->count >= most_rows)
        batch->soonest = self->on.use.call->now;
    for (size_t i = 0; i < batch->cursor_count && well && batch->wants_soonest; i++)
        well = find(self, FIND_SOONEST, HR_WITH({":kind", hr_text(batch->cursors[i].kind)}),
                    keep_soonest, &batch->soonest);
    return well;
}

/* ---- batches, and a full disk ---- */

/* After a failure: whether the disk was full, and there is more to be tried. Each time it gives up
 * the reserve, and lets a commit touch fewer jobs. */
static bool makes_room(hr_sqlite_engine *self, const hr_sqlite_use *failed)
{
    enum { AT_FIRST = 512, DIVISOR = 8 };
    if (!failed->disk_is_full)
        return false;
    const bool could_shrink = !self->own.short_of_room || self->most_rows > 1;
    self->most_rows = !self->own.short_of_room ? AT_FIRST
                      : could_shrink           ? self->most_rows / DIVISOR
                                               : 1;
    self->own.short_of_room = true;
    hr_sqlite_make_room(&self->own);
    return could_shrink;
}

/* Makes the writes from `*written` on, and moves that. If it comes to their end, it claims too. */
static bool commit_part(transaction *self, hr_batch *batch, int64_t most_rows, size_t *written,
                        found_rows *found)
{
    const size_t until =
        *written + (size_t)smaller((int64_t)(batch->write_count - *written), most_rows);
    bool well = true;
    for (size_t i = *written; i < until && well; i++)
        well = apply(self, &batch->writes[i], batch->lease, batch->holder);
    well = well && (until < batch->write_count || claim(self, batch, most_rows, found));
    /* For jobs that other programs insert. If there is no room for it, the batch goes on. */
    if (well && found->count > 0 && !self->on.own->short_of_room)
        keep_reserve(self, (hr_sqlite_growth){0});
    well = end(self, well);
    *written = well ? until : *written;
    return well;
}

/* Short of room, a batch takes several commits. If a later one fails, the caller sees the same as
 * when the answer to a commit is lost. Rows that have been handed over cannot be taken back, so
 * after that it is for the caller to try again. */
bool hr_sqlite_batch(hr_engine *engine, hr_call *call, hr_batch *batch)
{
    hr_sqlite_engine *const owner = (hr_sqlite_engine *)engine;
    const size_t most = (size_t)(batch->total + batch->total_crashed);
    found_rows found = {.batch = batch, .ids = malloc((most + 1) * sizeof(int64_t))};
    if (!found.ids)
        return hr_sqlite_refuse(&(hr_sqlite_use){.call = call, .path = owner->own.path},
                                "out of memory");
    bool well, again;
    size_t written = 0;
    do {
        transaction self;
        const int64_t most_rows = owner->own.short_of_room ? owner->most_rows : INT64_MAX;
        well = begin(&self, engine, call) && commit_part(&self, batch, most_rows, &written, &found);
        again = well ? written < batch->write_count
                     : makes_room(owner, &self.on.use) && found.count == 0;
    } while (again);
    const bool drained = batch->total > 0 && batch->write_count == 0 && found.count == 0;
    if (well && owner->own.short_of_room && (drained || hr_sqlite_room_is_back(&owner->own.file)))
        owner->own.short_of_room = false;
    free(found.ids);
    return well;
}

/* ---- queries ---- */

static bool change(hr_sqlite_transaction *self, hr_query *query, const hr_parameter parameters[],
                   size_t count)
{
    const char *const *const sql = hr_queries[query->kind].statements;
    if (!hr_sqlite_begin(self))
        return false;
    bool well = true;
    for (int i = 0; i < 2 && sql[i] && well; i++)
        well = hr_sqlite_run(&self->use, sql[i], NULL, parameters, count, NULL, NULL);
    const bool changed = sqlite3_total_changes(self->use.db) != self->changes;
    well = hr_sqlite_end(self, well);
    query->changed = well && changed;
    return well;
}

bool hr_sqlite_query(hr_engine *engine, hr_call *call, hr_query *query)
{
    hr_sqlite_connection *const own = &((hr_sqlite_engine *)engine)->own;
    hr_sqlite_transaction self = hr_sqlite_transaction_for(own, call);
    hr_parameter parameters[HR_MOST_QUERY_PARAMETERS];
    const size_t count = hr_query_parameters(query, parameters);
    if (query->take)
        return hr_sqlite_run(&self.use, hr_queries[query->kind].statements[0], NULL, parameters,
                             count, query->take, query->context);
    if (change(&self, query, parameters, count))
        return true;
    if (!self.use.disk_is_full)
        return false;
    hr_sqlite_make_room(own);
    return change(&self, query, parameters, count);
}
