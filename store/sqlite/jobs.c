#include "store/sqlite/jobs.h"

#include <stdlib.h>

#include "store/sql/tables.h"

/* clang-format off */

static const char read_version[] = HR_READ_VERSION;

/* Ids keep up with the time in microseconds, so that they do not repeat after a restore. A caller's
 * temporary tables may have a sqlite_sequence too. */
static const char advance_ids[] =
    "UPDATE main.sqlite_sequence SET seq = max(seq, :now) WHERE name = 'horae_jobs'";
static const char start_ids[] =
    "INSERT INTO main.sqlite_sequence (name, seq)"
    " SELECT 'horae_jobs', max(coalesce(max(id), 0), :now) FROM horae_jobs";
static const char take_id[] =
    "UPDATE main.sqlite_sequence"
    " SET seq = max(seq, (SELECT coalesce(max(id), 0) FROM horae_jobs), :now) + 1"
    " WHERE name = 'horae_jobs'";

/* clang-format on */

void hr_sqlite_finalize(hr_sqlite_prepared *self)
{
    for (int i = 0; i < HR_SQLITE_MOST_PREPARED && self->sql[i]; i++)
        sqlite3_finalize(self->statements[i]);
}

bool hr_sqlite_find(hr_sqlite_jobs *self, const char *sql, const hr_parameter parameters[],
                    size_t count, hr_take_row take, void *context)
{
    hr_sqlite_prepared *const prepared = self->prepared;
    sqlite3_stmt **kept = NULL;
    for (int i = 0; i < HR_SQLITE_MOST_PREPARED && !kept; i++) {
        if (prepared->sql[i] == sql || !prepared->sql[i]) {
            prepared->sql[i] = sql;
            kept = &prepared->statements[i];
        }
    }
    return hr_sqlite_run(&self->on.use, sql, kept, parameters, count, take, context);
}

bool hr_sqlite_change_jobs(hr_sqlite_jobs *self, const hr_sqlite_change *sql,
                           const hr_parameter parameters[], size_t count, const int64_t ids[],
                           size_t id_count)
{
    const bool is_one = id_count == 1, are_few = id_count <= HR_SQLITE_FEW_IDS;
    const size_t places = is_one ? 1 : are_few ? HR_SQLITE_FEW_IDS : HR_SQLITE_MOST_IDS;
    hr_parameter *const all = calloc(count + places, sizeof *all); /* the rest are NULL */
    if (!all)
        return hr_sqlite_refuse(&self->on.use, "out of memory");
    memcpy(all, parameters, count * sizeof *all);
    for (size_t i = 0; i < id_count; i++)
        all[count + i].value = hr_integer(ids[i]);
    const bool well = hr_sqlite_do(self,
                                   is_one    ? sql->one
                                   : are_few ? sql->few
                                             : sql->many,
                                   all, count + places);
    free(all);
    return well;
}

static bool check_format(hr_sqlite_jobs *self)
{
    int64_t version = 0;
    if (!hr_sqlite_find(self, read_version, NULL, 0, hr_keep_integer, &version))
        return false;
    const char *const problem = hr_check_version(version);
    return !problem || hr_sqlite_refuse(&self->on.use, problem);
}

static void init(hr_sqlite_jobs *self, hr_engine *engine, hr_call *call)
{
    hr_sqlite_engine *const owner = (hr_sqlite_engine *)engine;
    *self = (hr_sqlite_jobs){.on = hr_sqlite_transaction_for(&owner->own, call),
                             .prepared = call->db ? &self->callers : &owner->prepared};
}

/* A caller's transaction may have no lock yet. A write waits for the lock, but a read that then
 * turns into a write does not. So this begins with a write that changes nothing. */
bool hr_sqlite_jobs_begin(hr_sqlite_jobs *self, hr_engine *engine, hr_call *call)
{
    init(self, engine, call);
    if (!hr_sqlite_begin(&self->on))
        return false;
    const bool locked = !self->on.nested ||
                        hr_sqlite_execute(&self->on.use, "DELETE FROM horae_schema WHERE false");
    return (locked && check_format(self)) || hr_sqlite_jobs_end(self, false);
}

bool hr_sqlite_jobs_end(hr_sqlite_jobs *self, bool well)
{
    hr_sqlite_finalize(&self->callers);
    return hr_sqlite_end(&self->on, well);
}

bool hr_sqlite_advance_ids(hr_sqlite_jobs *self)
{
    return hr_sqlite_do(self, advance_ids, NULL, 0) &&
           (hr_sqlite_changed_a_row(self) || hr_sqlite_do(self, start_ids, NULL, 0));
}

bool hr_sqlite_take_id(hr_sqlite_jobs *self)
{
    return hr_sqlite_do(self, take_id, NULL, 0);
}

bool hr_sqlite_keep_reserve(hr_sqlite_jobs *self, hr_sqlite_growth growth)
{
    return hr_sqlite_reserve(&self->on.use, &self->on.own->file, self->on.size, growth,
                             "SELECT max(" HR_PAYLOAD_SIZE ") FROM horae_jobs j");
}

/* Taking an id reads horae_jobs, so nothing is written to a file in which that table is damaged. */
bool hr_sqlite_prepare_for_jobs(hr_engine *engine, hr_call *call)
{
    hr_sqlite_jobs self;
    if (!hr_sqlite_jobs_begin(&self, engine, call))
        return false;
    const bool well = hr_sqlite_advance_ids(&self) && hr_sqlite_take_id(&self);
    if (well) /* the ids move even if there is no room */
        hr_sqlite_keep_reserve(&self, (hr_sqlite_growth){0});
    return hr_sqlite_jobs_end(&self, well);
}

/* ---- queries ---- */

static bool run_statements(hr_sqlite_use *use, hr_query *query)
{
    for (hr_statement *each = query->statements; each < query->statements + query->count; each++) {
        const int before = sqlite3_total_changes(use->db);
        hr_parameter all[HR_MOST_QUERY_PARAMETERS];
        const size_t count = hr_parameters_of(query, each, all);
        if (!hr_sqlite_run(use, each->sql, NULL, all, count, each->take, each->context))
            return false;
        each->changes = sqlite3_total_changes(use->db) == before ? 0 : sqlite3_changes(use->db);
    }
    return true;
}

static bool change(hr_sqlite_jobs *self, hr_engine *engine, hr_call *call, hr_query *query)
{
    return hr_sqlite_jobs_begin(self, engine, call) &&
           hr_sqlite_jobs_end(self, run_statements(&self->on.use, query));
}

bool hr_sqlite_query(hr_engine *engine, hr_call *call, hr_query *query)
{
    hr_sqlite_jobs self;
    if (!query->writes) {
        init(&self, engine, call);
        const char *const problem = hr_sqlite_check_file(&self.on.own->file, NULL);
        if (problem)
            return hr_sqlite_refuse(&self.on.use, problem);
        return check_format(&self) && run_statements(&self.on.use, query);
    }
    if (query->is_dispensable && ((hr_sqlite_engine *)engine)->own.short_of_room) {
        init(&self, engine, call);
        return hr_sqlite_refuse(&self.on.use, "the disk is full");
    }
    if (change(&self, engine, call, query))
        return true;
    if (!self.on.use.disk_is_full || query->is_dispensable)
        return false;
    hr_sqlite_make_room(self.on.own);
    return change(&self, engine, call, query);
}
