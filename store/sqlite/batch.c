#include "store/sqlite/batch.h"

#include "store/sql/write.h"
#include "store/sqlite/claim.h"

/* clang-format off */

#define WHERE_HELD " WHERE id = :id AND fence = :fence AND state = 'running'"
static const char look[] =
    "SELECT " HR_OUTCOME(":action") ", cancelled FROM horae_jobs j" WHERE_HELD;
static const char record_run[] = HR_RECORD_RUN " FROM horae_jobs j" WHERE_HELD;
static const char renew[] = "UPDATE horae_jobs SET" HR_RENEW_LEASE WHERE_HELD;
static const char delete_job[] = "DELETE FROM horae_jobs" WHERE_HELD;
static const char end_run[] = "UPDATE horae_jobs AS j SET" HR_END_RUN WHERE_HELD;
static const char promote[] = "UPDATE horae_jobs AS j SET" HR_PROMOTE_AFTER_RUN WHERE_HELD;

/* The usual write is a delete. This makes many under one fence, or else none of them. */
enum { MOST_DELETES = 100 };
#define TEN(text) text ", " text ", " text ", " text ", " text ", "                                \
                  text ", " text ", " text ", " text ", " text
static const char delete_many[] =
    "WITH held AS (SELECT id FROM horae_jobs WHERE id IN (" TEN(TEN("?")) ")"
    "              AND fence = :fence AND state = 'running' AND next_due IS NULL)"
    " DELETE FROM horae_jobs WHERE id IN held AND (SELECT count(*) FROM held) = :count";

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

static bool only_deletes(const hr_write *write)
{
    return write->action == HR_DELETE && write->run.expires == 0;
}

/* How many of the writes, from the first, can be made together. */
static size_t count_alike(const hr_write writes[], size_t count)
{
    size_t alike = 1;
    while (alike < count && alike < MOST_DELETES && only_deletes(writes) &&
           only_deletes(&writes[alike]) && writes[alike].fence == writes->fence)
        alike++;
    return alike;
}

static bool apply_alike(hr_sqlite_jobs *self, const hr_batch *batch, hr_write writes[],
                        size_t count)
{
    hr_parameter parameters[MOST_DELETES + 2] = {
        [MOST_DELETES] = {":fence", hr_integer(writes->fence)},
        {":count", hr_integer((int64_t)count)}};
    for (size_t i = 0; i < count; i++) {
        parameters[i].value = hr_integer(writes[i].id);
        writes[i].result = HR_WRITTEN;
    }
    bool well = count == 1 || hr_sqlite_do(self, delete_many, parameters, MOST_DELETES + 2);
    const bool made = count > 1 && hr_sqlite_changed_a_row(self);
    for (size_t i = 0; i < count && well && !made; i++)
        well = apply(self, &writes[i], batch->lease, batch->holder);
    return well;
}

bool hr_sqlite_complete(hr_engine *engine, hr_call *call, hr_write *write, int64_t lease)
{
    hr_sqlite_jobs self;
    return hr_sqlite_jobs_begin(&self, engine, call) &&
           hr_sqlite_jobs_end(&self, apply(&self, write, lease, 0));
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
static bool commit_part(hr_sqlite_jobs *self, hr_batch *batch, int64_t most_rows, size_t *written,
                        int64_t *claimed)
{
    const bool is_last = (int64_t)(batch->write_count - *written) <= most_rows;
    const size_t until = is_last ? batch->write_count : *written + (size_t)most_rows;
    bool well = true;
    for (size_t i = *written, count; i < until && well; i += count) {
        count = count_alike(batch->writes + i, until - i);
        well = apply_alike(self, batch, batch->writes + i, count);
    }
    well = well && (!is_last || hr_sqlite_claim(self, batch, most_rows, claimed));
    /* For jobs that other programs insert. If there is no room for it, the batch goes on. */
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
