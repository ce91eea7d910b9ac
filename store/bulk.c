/* A bulk change reads a *page* of the matching ids, which takes no lock, and then changes those
 * jobs in *slices* of one commit each. A slice tests the filter again, since a job may have changed
 * meanwhile. The pages go through the range of ids that there was at the start, so they end. */
#include "store/bulk.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "store/database.h"
#include "store/filter.h"

enum {
    PAGE_JOBS = 100000,
    FIRST_SLICE_JOBS = 500,
    SLICE_JOBS = 5000,
    MOST_SLICE_JOBS = 50000,
    SLICE_BYTES = 8 << 20, /* of payloads, which SQLite writes again when a row changes */
    LONGEST_ID = sizeof "-9223372036854775808,",
    LONGEST_STATEMENT = 2000, /* but for its list of ids */
};

/* clang-format off */

#define FIND_IDS "SELECT id, %s FROM horae_jobs j WHERE "
#define FIND_ANY FIND_IDS "%s LIMIT :most"
#define FIND_NEXT                                                                                  \
    FIND_IDS "id BETWEEN :first AND :last AND " HR_HIDDEN("%s") " ORDER BY id %s"                  \
    " LIMIT :most"
static const char find_ends[] =
    "SELECT (SELECT min(id) FROM horae_jobs), (SELECT max(id) FROM horae_jobs)";

/* clang-format on */

typedef struct {
    int64_t id, bytes;
} found_job;

typedef struct {
    horae_store *store;
    const char *change;
    const horae_store_filter *filter;
    hr_condition where;
    size_t wanted, changed;
    int64_t first, last; /* the ids that are still to be read */
    size_t slice_jobs;
    bool newest_first, has_written;

    size_t found;
    found_job page[PAGE_JOBS];
    char sql[LONGEST_STATEMENT + MOST_SLICE_JOBS * LONGEST_ID];
} bulk;

/* ---- pages ---- */

static bool keep_job(void *context, const hr_value columns[])
{
    bulk *const self = context;
    self->page[self->found++] = (found_job){columns[0].integer, columns[1].integer};
    return true;
}

static bool keep_ends(void *context, const hr_value columns[])
{
    bulk *const self = context;
    self->first = hr_max(self->first, columns[0].integer);
    self->last = columns[1].integer;
    return true;
}

static int by_id(const void *one, const void *other)
{
    const int64_t first = ((const found_job *)one)->id, second = ((const found_job *)other)->id;
    return (first > second) - (first < second);
}

/* Runs the statement in `sql`, after the one that finds the first and last ids if this `is_first`.
 */
static horae_status read_page(bulk *self, size_t most, bool is_first)
{
    hr_condition where = self->where;
    where.parameters[where.count++] = (hr_parameter){":first", hr_integer(self->first)};
    where.parameters[where.count++] = (hr_parameter){":last", hr_integer(self->last)};
    where.parameters[where.count++] = (hr_parameter){":most", hr_unsigned(most)};
    hr_statement statements[] = {{.sql = find_ends, .take = keep_ends, .context = self},
                                 {.sql = self->sql, .take = keep_job, .context = self}};
    hr_query query = {.statements = is_first ? statements : statements + 1,
                      .count = is_first ? 2 : 1,
                      .parameters = where.parameters,
                      .parameter_count = where.count,
                      .by_index = !is_first};
    self->found = 0;
    return hr_database_query(self->store, &query, HR_NEVER);
}

/* Reads a page of ids in no order, so that the database takes the quickest way. If the ids do not
 * fill the page, they are all that match. */
static horae_status read_any(bulk *self)
{
    (void)snprintf(self->sql, sizeof self->sql, FIND_ANY, self->store->engine->ops->payload_size,
                   self->where.sql);
    return read_page(self, PAGE_JOBS, true);
}

/* A limit is for the oldest jobs, so then the pages must go up. */
static bool pages_go_down(const bulk *self)
{
    return self->newest_first && self->wanted == SIZE_MAX;
}

static horae_status read_next(bulk *self, size_t most)
{
    (void)snprintf(self->sql, sizeof self->sql, FIND_NEXT, self->store->engine->ops->payload_size,
                   self->where.sql, pages_go_down(self) ? "DESC" : "");
    return read_page(self, most, false);
}

/* ---- slices ---- */

static size_t least(size_t one, size_t other)
{
    return one < other ? one : other;
}

/* Writes the statement for the slice that begins at the page's job number `start`. Returns how many
 * jobs the slice has. */
static size_t plan_slice(bulk *self, size_t start)
{
    const char *const *const list = self->store->engine->ops->id_list;
    const size_t most = least(self->slice_jobs, self->found - start);
    const char *const limit = self->sql + sizeof self->sql;
    char *end = self->sql;
    end += snprintf(end, (size_t)(limit - end), "%s WHERE " HR_HIDDEN("%s") " AND %s", self->change,
                    self->where.sql, list[0]);
    size_t size = 0;
    for (int64_t bytes = 0; size < most && bytes < SLICE_BYTES; size++) {
        const size_t place = start + size;
        const found_job *const job =
            &self->page[self->newest_first ? self->found - 1 - place : place];
        end += snprintf(end, (size_t)(limit - end), "%" PRId64 ",", job->id);
        bytes += job->bytes;
    }
    (void)snprintf(end - 1, (size_t)(limit - end), "%s", list[1]);
    return size;
}

/* SQLite has one lock and no queue for it. A process that waits asks for the lock every
 * millisecond, so a pause of two lets it in. */
static void let_others_write(bulk *self)
{
    if (self->has_written && self->store->engine->ops->one_connection)
        nanosleep(&(struct timespec){.tv_nsec = 2 * HR_MS}, NULL);
    self->has_written = true;
}

/* If the jobs' keys are scattered, each commit on SQLite writes much of their index again, however
 * few jobs it has. So on SQLite slices keep growing while they take only a small part of a
 * lease. */
static size_t next_slice_jobs(const bulk *self, int64_t took)
{
    const int64_t quick = hr_min(self->store->options.lease.ns / 20, 200 * HR_MS);
    const size_t jobs = self->slice_jobs;
    if (!self->store->engine->ops->one_connection)
        return least(2 * jobs, SLICE_JOBS);
    if (took < quick)
        return least(2 * jobs, MOST_SLICE_JOBS);
    return took > 2 * quick && jobs > FIRST_SLICE_JOBS ? jobs / 2 : jobs;
}

/* A slice that waited for one row while it held others could deadlock. So it gives up instead, and
 * smaller ones are tried. Only a slice of one job waits. */
static horae_status change_page(bulk *self)
{
    qsort(self->page, self->found, sizeof *self->page, by_id);
    self->found = least(self->found, self->wanted - self->changed);
    for (size_t done = 0; done < self->found;) {
        const size_t size = plan_slice(self, done);
        hr_query query = {HR_STATEMENTS({.sql = self->sql}), .parameters = self->where.parameters,
                          .parameter_count = self->where.count, .by_index = true,
                          .gives_way = size > 1};
        let_others_write(self);
        const int64_t began = hr_now();
        const horae_status status = hr_database_change(self->store, &query);
        if (query.gave_way) {
            self->slice_jobs = (size + 7) / 8;
            continue;
        }
        if (status != HORAE_OK)
            return status;
        done += size;
        self->changed += (size_t)query.statements->changes;
        self->slice_jobs = next_slice_jobs(self, hr_now() - began);
        if (self->filter->progress)
            self->filter->progress(self->filter->context, self->changed);
    }
    return HORAE_OK;
}

static horae_status change_all(bulk *self)
{
    horae_status status = read_any(self);
    if (status != HORAE_OK || self->found < PAGE_JOBS)
        return status == HORAE_OK ? change_page(self) : status;
    for (;;) {
        const size_t most = least(PAGE_JOBS, self->wanted - self->changed);
        if ((status = read_next(self, most)) != HORAE_OK ||
            (status = change_page(self)) != HORAE_OK)
            return status;
        if (self->found < most || self->changed == self->wanted)
            return HORAE_OK;
        const int64_t reached = self->page[pages_go_down(self) ? 0 : most - 1].id;
        if (reached == (pages_go_down(self) ? self->first : self->last))
            return HORAE_OK;
        if (pages_go_down(self))
            self->last = reached - 1;
        else
            self->first = reached + 1;
    }
}

/* A job that is retried may close the store before the next slice. */
horae_status hr_change_in_bulk(horae_store *store, const char *change, bool newest_first,
                               const horae_store_filter *filter, size_t *count)
{
    bulk *const self = calloc(1, sizeof *self);
    if (!self)
        return HORAE_NO_MEMORY;
    self->store = store;
    self->change = change;
    self->newest_first = newest_first;
    self->filter = filter;
    self->where = hr_condition_of(filter, HR_OF_JOBS);
    self->wanted = filter->limit != 0 ? filter->limit : SIZE_MAX;
    self->first = filter->after != 0 ? hr_unsigned(filter->after).integer : INT64_MIN;
    self->slice_jobs = FIRST_SLICE_JOBS;
    hr_store_retain(store);
    const horae_status status = change_all(self);
    hr_store_release(store);
    *count += self->changed;
    free(self);
    return status;
}
