/* Finding stored jobs. */
#include <stdio.h>

#include "store/filter.h"
#include "store/lists.h"

/* clang-format off */

/* The blanks are for the payload's size, the condition, and what to sort by. The inner statement
 * finds only ids, since SQLite would read the payload of each row that it sorts. */
#define HR_PAYLOAD_SIZE "%s"
#define FIND(columns, more)                                                                        \
    "SELECT " columns HR_DUE_SINCE ", j.state, j.reason, j.streak" more " FROM horae_jobs j"       \
    " WHERE j.id IN (SELECT id FROM horae_jobs WHERE %s ORDER BY %s LIMIT :limit) ORDER BY j.id"
#define FIND_WITH_PAYLOADS FIND(HR_DESCRIPTION(HR_AS_SQL), "")
#define FIND_WITH_SIZES                                                                            \
    FIND(HR_DESCRIPTION_WITH(HR_AS_SQL, HR_PAYLOAD_SIZE, "length(j.saved)"),                       \
         ", CASE WHEN :preview > 0 THEN substr(j.payload, 1, CAST(:preview AS integer)) END")
enum { PREVIEW = HR_LISTED_COLUMNS };

/* clang-format on */

static void read_job(const hr_value columns[], void *item, char **space)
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
    if (info->job.cron || info->job.period.ns != 0)
        info->streak = (uint64_t)hr_max(columns[HR_COLUMN_LISTED_STREAK].integer, 0);
}

static void read_job_with_sizes(const hr_value columns[], void *item, char **space)
{
    horae_stored_info *const info = item;
    hr_value without[HR_LISTED_COLUMNS];
    memcpy(without, columns, sizeof without);
    without[HR_COLUMN_PAYLOAD] = columns[PREVIEW];
    without[HR_COLUMN_SAVED] = (hr_value){0};
    read_job(without, info, space);
    info->job.size = (size_t)columns[HR_COLUMN_PAYLOAD].integer;
    info->saved_size = (size_t)columns[HR_COLUMN_SAVED].integer;
}

/* Few jobs are running. Sorting by an expression makes the database find those through their index.
 * Otherwise it might read the whole table in order of id. */
static const char *sort_key(const horae_store_filter *filter)
{
    return filter->states == HR_RUNNING_JOBS ? "id + 0" : "id";
}

/* On stale statistics PostgreSQL may expect few matches, and read the whole table to sort them. For
 * each page of a long list that would be quadratic. So later pages go up through the ids. */
static void go_by_id_after_first_page(hr_condition *where, const horae_store_filter *filter)
{
    const bool has_index = filter->id != 0 || (filter->kind && filter->key) || filter->recurring ||
                           filter->states == HR_RUNNING_JOBS;
    if (filter->after == 0 || filter->limit == 0 || has_index)
        return;
    const hr_condition plain = *where;
    (void)snprintf(where->sql, sizeof where->sql, "id > :after AND " HR_HIDDEN("%.400s"),
                   plain.sql);
}

static horae_status find(horae_store *store, const horae_store_filter *filter, bool finds_none,
                         horae_stored_info **jobs, size_t *count)
{
    if (jobs)
        *jobs = NULL;
    if (count)
        *count = 0;
    horae_status status =
        jobs && count ? hr_check_filter(store, &filter, HR_OF_JOBS, "list jobs") : HORAE_INVALID;
    if (status != HORAE_OK)
        return status;
    hr_condition where = hr_condition_of(filter, HR_OF_JOBS);
    go_by_id_after_first_page(&where, filter);
    const size_t most = HORAE_STORE_MAX_PAYLOAD;
    where.parameters[where.count++] =
        (hr_parameter){":preview", hr_unsigned(filter->preview < most ? filter->preview : most)};
    char sql[sizeof FIND_WITH_PAYLOADS + 2 * sizeof where.sql];
    (void)snprintf(sql, sizeof sql, filter->without_payloads ? FIND_WITH_SIZES : FIND_WITH_PAYLOADS,
                   store->engine->ops->payload_size, finds_none ? "false" : where.sql,
                   sort_key(filter));
    const hr_query query = {HR_STATEMENTS({.sql = sql}), .parameters = where.parameters,
                            .parameter_count = where.count};
    const hr_row_form form = {filter->without_payloads ? PREVIEW + 1 : HR_LISTED_COLUMNS,
                              sizeof **jobs,
                              filter->without_payloads ? read_job_with_sizes : read_job};
    *jobs = hr_list_rows(store, query, form, count, &status);
    return status;
}

horae_status horae_store_find(horae_store *store, const horae_store_filter *filter,
                              horae_stored_info **jobs, size_t *count)
{
    return find(store, filter, false, jobs, count);
}

horae_status horae_store_jobs(horae_store *store, const char *kind, uint64_t after, size_t limit,
                              horae_stored_info **jobs, size_t *count)
{
    const horae_store_filter filter = {.kind = kind, .after = after, .limit = limit};
    return find(store, &filter, limit == 0, jobs, count);
}
