/* Counting and listing stored jobs. */
#include <stdio.h>
#include <stdlib.h>

#include "store/database.h"

/* clang-format off */

#define DUE_SINCE "CASE WHEN j.due = 0 THEN j.written ELSE j.due END"

static const char count_jobs[] =
    "SELECT kind,"
    "   count(CASE WHEN state = 'waiting' THEN 1 END),"
    "   count(CASE WHEN state = 'running' THEN 1 END),"
    "   count(CASE WHEN state = 'dead' THEN 1 END),"
    "   min(CASE WHEN state = 'waiting' THEN " DUE_SINCE " END)"
    " FROM horae_jobs j GROUP BY kind ORDER BY kind";

#define HR_PAYLOAD_SIZE "%s"
#define LIST_JOBS                                                                                  \
    "SELECT " HR_DESCRIPTION(HR_AS_SQL) DUE_SINCE ", j.state, j.reason"                            \
    " FROM horae_jobs j"                                                                           \
    " WHERE id > :after AND (:kind = '' OR kind = :kind)"                                          \
    " ORDER BY id LIMIT :limit"

/* clang-format on */

static hr_value count_value(uint64_t count)
{
    return hr_integer(count > INT64_MAX ? INT64_MAX : (int64_t)count);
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
    self->bytes += bytes + 2 * _Alignof(max_align_t);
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
    query.statements->take = keep_row;
    query.statements->context = &found;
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
    horae_status status = counts && count ? hr_check_store(store) : HORAE_INVALID;
    if (status == HORAE_OK)
        *counts = list(store, (hr_query){HR_STATEMENTS({.sql = count_jobs})},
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
    horae_status status = jobs && count ? hr_check_store(store) : HORAE_INVALID;
    if (status == HORAE_OK && kind && hr_check_kind(kind))
        return hr_complain(&store->options, HORAE_INVALID, "cannot list jobs: %s",
                           hr_check_kind(kind));
    if (status != HORAE_OK)
        return status;
    char sql[1000];
    (void)snprintf(sql, sizeof sql, LIST_JOBS, store->engine->ops->payload_size);
    const hr_parameter parameters[] = {{":kind", hr_text(kind ? kind : "")},
                                       {":after", count_value(after)},
                                       {":limit", count_value(limit)}};
    const hr_query query = {HR_STATEMENTS({.sql = sql}), .parameters = parameters,
                            .parameter_count = 3};
    *jobs = list(store, query, (row_form){HR_COLUMN_REASON + 1, sizeof **jobs, read_info}, count,
                 &status);
    return status;
}
