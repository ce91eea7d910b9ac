/* Putting, changing and listing stored jobs. */
#include <stdlib.h>
#include <string.h>

#include "store/database.h"

static horae_status check_store(const horae_store *store)
{
    return !store ? HORAE_INVALID : hr_store_inherited(store) ? HORAE_SHUT_DOWN : HORAE_OK;
}

/* Ends a change that began with hr_store_retain. This process need not wait to hear of it. */
static horae_status end_change(horae_store *store, horae_status status)
{
    if (status == HORAE_OK) {
        hr_lock(&store->lock);
        hr_store_hint(store);
        hr_unlock(&store->lock);
    }
    hr_store_release(store);
    return status;
}

static horae_status plan_cron(const horae_store *store, size_t index, hr_put *put)
{
    horae_cron *cron;
    horae_cron_error error;
    horae_wall_time first;
    const horae_status status = hr_parse_stored_cron(put->job, &cron, &error);
    if (status != HORAE_OK)
        return hr_complain(&store->options, status, "cannot put job %zu: %s", index, error.message);
    const bool fires = horae_cron_next(cron, (horae_wall_time){hr_store_time(store)}, &first);
    horae_cron_destroy(cron);
    if (!fires)
        return hr_complain(&store->options, HORAE_INVALID,
                           "cannot put job %zu: its cron has no fire time left", index);
    put->due = hr_to_micros(first.unix_ns);
    return HORAE_OK;
}

static horae_status plan_put(const horae_store *store, const horae_stored_job *job, size_t index,
                             hr_put *put)
{
    const char *const problem = hr_check_job(job);
    if (problem)
        return hr_complain(&store->options, HORAE_INVALID, "cannot put job %zu: %s", index,
                           problem);
    const bool at = job->at.unix_ns != 0;
    *put = (hr_put){.job = job,
                    .due = hr_to_micros(at ? job->at.unix_ns : hr_max(job->delay.ns, 0)),
                    .relative = !at && !job->cron,
                    .period = hr_to_micros(job->period.ns)};
    return job->cron ? plan_cron(store, index, put) : HORAE_OK;
}

static horae_status put_on(horae_store *store, void *db, const horae_stored_job jobs[],
                           size_t count)
{
    if (count == 0)
        return HORAE_OK;
    if (!jobs)
        return hr_complain(&store->options, HORAE_INVALID, "cannot put jobs: there are none");
    hr_store_retain(store);
    hr_put *const puts = calloc(count, sizeof *puts);
    horae_status status = puts ? HORAE_OK : HORAE_NO_MEMORY;
    for (size_t i = 0; i < count && status == HORAE_OK; i++)
        status = plan_put(store, &jobs[i], i, &puts[i]);
    if (status == HORAE_OK)
        status = hr_database_put(store, db, puts, count);
    free(puts);
    return end_change(store, status);
}

horae_status horae_store_put(horae_store *store, const horae_stored_job jobs[], size_t count)
{
    const horae_status status = check_store(store);
    return status == HORAE_OK ? put_on(store, NULL, jobs, count) : status;
}

horae_status hr_check_connection(const horae_store *store, const void *ops, void *db,
                                 bool completes)
{
    const horae_status status = check_store(store);
    if (status != HORAE_OK)
        return status;
    const hr_engine *const engine = store->engine;
    const char *const problem = db && ops == engine->ops
                                    ? engine->ops->check_callers(engine, db, completes)
                                    : "the connection is NULL, or the store is of the other engine";
    return problem ? hr_complain(&store->options, HORAE_INVALID, "cannot %s: %s",
                                 completes ? "complete a job" : "put jobs", problem)
                   : HORAE_OK;
}

horae_status horae_store_put_(horae_store *store, const void *ops, void *db,
                              const horae_stored_job jobs[], size_t count)
{
    const horae_status status = hr_check_connection(store, ops, db, false);
    return status == HORAE_OK ? put_on(store, db, jobs, count) : status;
}

static hr_value count_value(uint64_t count)
{
    return hr_integer(count > INT64_MAX ? INT64_MAX : (int64_t)count);
}

static horae_status change(horae_store *store, hr_query query)
{
    horae_status status = check_store(store);
    if (status != HORAE_OK)
        return status;
    hr_store_retain(store);
    status = end_change(store, hr_database_query(store, &query, HR_NEVER));
    return status == HORAE_OK && !query.changed ? HORAE_TOO_LATE : status;
}

horae_status horae_store_cancel(horae_store *store, const char *kind, const char *key)
{
    const char *const problem = hr_check_kind(kind) ? hr_check_kind(kind) : hr_check_key(key);
    if (problem)
        return store ? hr_complain(&store->options, HORAE_INVALID, "cannot cancel: %s", problem)
                     : HORAE_INVALID;
    return change(store,
                  (hr_query){.kind = HR_CANCEL, .parameters = {hr_text(kind), hr_text(key)}});
}

horae_status horae_store_retry(horae_store *store, uint64_t id)
{
    return change(store, (hr_query){.kind = HR_RETRY, .parameters = {count_value(id)}});
}

horae_status horae_store_remove(horae_store *store, uint64_t id)
{
    return change(store, (hr_query){.kind = HR_REMOVE, .parameters = {count_value(id)}});
}

/* Rows as they come, each a block of `width` values and their bytes, to be made into one. */
typedef struct row {
    struct row *next;
    hr_value columns[];
} row;

typedef struct {
    size_t width;
    row *first, **end;
    size_t count, bytes;
    bool out_of_memory;
} rows;

static bool keep_row(void *context, const hr_value columns[])
{
    rows *const self = context;
    size_t bytes = 0;
    for (size_t i = 0; i < self->width; i++)
        bytes += hr_text_size(columns[i]);
    row *const kept = *self->end = malloc(sizeof *kept + self->width * sizeof *columns + bytes);
    self->out_of_memory = !kept;
    if (!kept)
        return false;
    char *space = (char *)(kept->columns + self->width);
    for (size_t i = 0; i < self->width; i++) {
        kept->columns[i] = columns[i];
        kept->columns[i].bytes = hr_copy_text(columns[i], &space);
    }
    kept->next = NULL;
    self->end = &kept->next;
    self->count++;
    self->bytes += bytes;
    return true;
}

/* How to make an array's item from a row. Its text goes in `*space`. */
typedef struct {
    size_t width, size;
    void (*read)(const hr_value columns[], void *item, char **space);
} row_form;

/* NULL, with `*status` set, on failure. */
static void *list(horae_store *store, hr_query query, row_form form, size_t *count,
                  horae_status *status)
{
    rows found = {.width = form.width, .end = &found.first};
    query.take = keep_row;
    query.context = &found;
    *status = hr_database_query(store, &query, HR_NEVER);
    char *const block =
        *status == HORAE_OK ? malloc(found.count * form.size + found.bytes + 1) : NULL;
    if (found.out_of_memory || (*status == HORAE_OK && !block))
        *status = HORAE_NO_MEMORY;
    char *space = block ? block + found.count * form.size : NULL;
    for (row *each = found.first, *next; each; each = next) {
        next = each->next;
        if (block)
            form.read(each->columns, block + (*count)++ * form.size, &space);
        free(each);
    }
    return block;
}

static void read_count(const hr_value columns[], void *item, char **space)
{
    *(horae_stored_count *)item =
        (horae_stored_count){.kind = hr_copy_text(columns[0], space),
                             .waiting = (uint64_t)columns[1].integer,
                             .running = (uint64_t)columns[2].integer,
                             .dead = (uint64_t)columns[3].integer,
                             .oldest_due = {hr_from_micros(columns[4].integer)}};
}

horae_status horae_store_counts(horae_store *store, horae_stored_count **counts, size_t *count)
{
    if (counts)
        *counts = NULL;
    if (count)
        *count = 0;
    horae_status status = counts && count ? check_store(store) : HORAE_INVALID;
    if (status == HORAE_OK)
        *counts = list(store, (hr_query){.kind = HR_COUNT},
                       (row_form){5, sizeof **counts, read_count}, count, &status);
    return status;
}

static void read_info(const hr_value columns[], void *item, char **space)
{
    horae_stored_info *const info = item;
    const char *const state = columns[HR_COLUMN_STATE].bytes;
    *info = hr_read_job(columns, space);
    info->due.unix_ns = hr_from_micros(columns[HR_COLUMN_LISTED_DUE].integer);
    info->state = strcmp(state, "dead") == 0      ? HORAE_STORED_DEAD
                  : strcmp(state, "running") == 0 ? HORAE_STORED_RUNNING
                                                  : HORAE_STORED_WAITING;
    info->reason =
        info->state == HORAE_STORED_DEAD ? hr_copy_text(columns[HR_COLUMN_REASON], space) : NULL;
}

horae_status horae_store_jobs(horae_store *store, const char *kind, uint64_t after, size_t limit,
                              horae_stored_info **jobs, size_t *count)
{
    if (jobs)
        *jobs = NULL;
    if (count)
        *count = 0;
    horae_status status = jobs && count ? check_store(store) : HORAE_INVALID;
    if (status == HORAE_OK && kind && hr_check_kind(kind))
        return hr_complain(&store->options, HORAE_INVALID, "cannot list jobs: %s",
                           hr_check_kind(kind));
    const hr_query query = {
        .kind = HR_LIST,
        .parameters = {hr_text(kind ? kind : ""), count_value(after), count_value(limit)}};
    if (status == HORAE_OK)
        *jobs = list(store, query, (row_form){HR_COLUMN_REASON + 1, sizeof **jobs, read_info},
                     count, &status);
    return status;
}
