#include "store/sqlite/batch.h"

#include <stdlib.h>

#include "store/sql/write.h"
#include "store/sqlite/claim.h"

/* clang-format off */

#define WHERE_HELD " WHERE id = :id AND fence = :fence AND state = 'running'"
static const char look[] =
    "SELECT " HR_OUTCOME(":action") ", cancelled FROM horae_jobs j" WHERE_HELD;
static const char record_run[] = HR_RECORD_RUN " FROM horae_jobs j" WHERE_HELD;
static const char renew[] = "UPDATE horae_jobs SET" HR_RENEW_LEASE HR_PAD_RENEWED WHERE_HELD;
static const char delete_job[] = "DELETE FROM horae_jobs" WHERE_HELD;
static const char end_run[] = "UPDATE horae_jobs AS j SET" HR_END_RUN WHERE_HELD;
static const char promote[] = "UPDATE horae_jobs AS j SET" HR_PROMOTE_AFTER_RUN WHERE_HELD;

/* The usual write is a delete, of a job that has none behind it. */
static const hr_sqlite_change delete_jobs = HR_SQLITE_CHANGE(
    "DELETE FROM horae_jobs NOT INDEXED"
    " WHERE fence = :fence AND state = 'running' AND next_due IS NULL AND");

/* clang-format on */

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

/* While the disk is full, runs go unrecorded, so that the jobs can still drain. */
static bool apply(hr_sqlite_jobs *self, hr_write *write, int64_t lease, int64_t holder)
{
    enum { LOOKED = 3, OWN = 5, ALL = OWN + HR_WRITE_PARAMETERS };
    hr_parameter parameters[ALL] = {{":id", hr_integer(write->id)},
                                    {":fence", hr_integer(write->fence)},
                                    {":action", hr_integer(write->action)},
                                    {":lease", hr_integer(lease)},
                                    {":holder", hr_integer(holder)}};
    standing row = {0};
    if (!hr_sqlite_find(self, look, parameters, LOOKED, note_standing, &row))
        return false;
    write->result = !row.held                                  ? HR_LOST
                    : row.cancelled && row.outcome == HR_RENEW ? HR_WRITTEN_BUT_CANCELLED
                                                               : HR_WRITTEN;
    if (!row.held)
        return true;
    hr_write_parameters(write, parameters + OWN);
    const bool records =
        write->run.expires != 0 && (self->on.use.call->db || !self->on.own->short_of_room);
    if (records && !hr_sqlite_do(self, record_run, parameters, ALL))
        return false;
    if (row.outcome == HR_PROMOTE_NEXT)
        return hr_sqlite_take_id(self) && hr_sqlite_do(self, promote, parameters, ALL);
    return hr_sqlite_do(self,
                        row.outcome == HR_DELETE  ? delete_job
                        : row.outcome == HR_RENEW ? renew
                                                  : end_run,
                        parameters, ALL);
}

/* Deletes under one fence, in order of id. */
typedef struct {
    size_t count;
    int64_t ids[HR_SQLITE_MOST_IDS];
    bool made[HR_SQLITE_MOST_IDS];
} deletes;

static int by_number(const void *one, const void *other)
{
    const int64_t first = *(const int64_t *)one, second = *(const int64_t *)other;
    return (first > second) - (first < second);
}

static void note_change(void *context, int how, const char *schema, const char *table,
                        sqlite3_int64 row)
{
    (void)schema;
    deletes *const self = context;
    const int64_t id = row;
    const int64_t *const found = how == SQLITE_DELETE && strcmp(table, "horae_jobs") == 0
                                     ? bsearch(&id, self->ids, self->count, sizeof id, by_number)
                                     : NULL;
    if (found)
        self->made[found - self->ids] = true;
}

/* Makes as many of these deletes as can be made together, from the first, and sets `*count` to
 * that. Any that the statement passes over is then looked at by itself. */
static bool delete_together(hr_sqlite_jobs *self, hr_write *const writes[], size_t *count)
{
    const int64_t fence = writes[0]->fence;
    deletes some = {0};
    for (; some.count < *count && some.count < HR_SQLITE_MOST_IDS &&
           writes[some.count]->fence == fence;
         some.count++)
        some.ids[some.count] = writes[some.count]->id;
    *count = some.count;
    sqlite3_update_hook(self->on.use.db, note_change, &some);
    bool well = hr_sqlite_change_jobs(self, &delete_jobs, HR_WITH({":fence", hr_integer(fence)}),
                                      some.ids, some.count);
    sqlite3_update_hook(self->on.use.db, NULL, NULL);
    for (size_t i = 0; i < some.count && well; i++) {
        writes[i]->result = HR_WRITTEN;
        well = some.made[i] || apply(self, writes[i], 0, 0);
    }
    return well;
}

static int by_fence_and_id(const void *one, const void *other)
{
    const hr_write *const first = *(hr_write *const *)one;
    const hr_write *const second = *(hr_write *const *)other;
    return first->fence != second->fence ? by_number(&first->fence, &second->fence)
                                         : by_number(&first->id, &second->id);
}

static bool apply_all(hr_sqlite_jobs *self, const hr_batch *batch, size_t from, size_t until)
{
    if (from >= until)
        return true;
    hr_write **const deleting = (hr_write **)malloc((until - from) * sizeof *deleting);
    if (!deleting)
        return hr_sqlite_refuse(&self->on.use, "out of memory");
    size_t count = 0;
    bool well = true;
    for (size_t i = from; i < until && well; i++) {
        hr_write *const write = &batch->writes[i];
        if (write->action == HR_DELETE && write->run.expires == 0)
            deleting[count++] = write;
        else
            well = apply(self, write, batch->lease, batch->holder);
    }
    qsort((void *)deleting, count, sizeof *deleting, by_fence_and_id);
    for (size_t done = 0, some; done < count && well; done += some) {
        some = count - done;
        well = delete_together(self, deleting + done, &some);
    }
    free((void *)deleting);
    return well;
}

bool hr_sqlite_complete(hr_engine *engine, hr_call *call, hr_write *write, int64_t lease)
{
    hr_sqlite_jobs self;
    return hr_sqlite_jobs_begin(&self, engine, call) &&
           hr_sqlite_jobs_end(&self, apply(&self, write, lease, 0));
}

/* ---- batches, and a full disk ---- */

/* Call this after a failure. If the disk was full, it gives up the reserve and lowers how many jobs
 * a commit may touch. Returns whether another try is worthwhile. */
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

/* Commits up to `most_rows` writes from `*written` on, and advances `*written`. The commit that
 * makes the last write also claims. */
static bool commit_part(hr_sqlite_jobs *self, hr_batch *batch, int64_t most_rows, size_t *written,
                        int64_t *claimed)
{
    const bool is_last = (int64_t)(batch->write_count - *written) <= most_rows;
    const size_t until = is_last ? batch->write_count : *written + (size_t)most_rows;
    bool well = apply_all(self, batch, *written, until) &&
                (!is_last || hr_sqlite_claim(self, batch, most_rows, claimed));
    /* Jobs that other programs insert need a reserve too. If there is no room for it, the batch
     * goes on. */
    if (well && *claimed > 0 && !self->on.own->short_of_room)
        hr_sqlite_keep_reserve(self, (hr_sqlite_growth){0});
    well = hr_sqlite_jobs_end(self, well);
    *written = well ? until : *written;
    return well;
}

/* Short of room, a batch takes several commits. If a later one fails, the caller sees the same as
 * when the answer to a commit is lost. Rows that have been handed over cannot be taken back, so
 * after that it is for the caller to try again. */
bool hr_sqlite_batch(hr_engine *engine, hr_call *call, hr_batch *batch)
{
    hr_sqlite_engine *const owner = (hr_sqlite_engine *)engine;
    bool well, again;
    size_t written = 0;
    int64_t claimed = 0;
    do {
        hr_sqlite_jobs self;
        const int64_t most_rows = owner->own.short_of_room ? owner->most_rows : INT64_MAX;
        well = hr_sqlite_jobs_begin(&self, engine, call) &&
               commit_part(&self, batch, most_rows, &written, &claimed);
        again =
            well ? written < batch->write_count : makes_room(owner, &self.on.use) && claimed == 0;
    } while (again);
    const bool drained = batch->total > 0 && batch->write_count == 0 && claimed == 0;
    if (well && owner->own.short_of_room && (drained || hr_sqlite_room_is_back(&owner->own.file)))
        owner->own.short_of_room = false;
    return well;
}
