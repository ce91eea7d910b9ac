/* Reading the history. Batches write it, and pruning.c keeps it small. */
#include <limits.h>
#include <stdio.h>

#include "store/filter.h"
#include "store/lists.h"

/* clang-format off */

#define COLUMNS(X)                                                                                 \
    X(JOB, "job") X(FENCE, "fence") X(KIND, "kind") X(KEY, "key") X(ORDER, "order_name")           \
    X(GROUP, "group_name") X(SLOT, "slot") X(DUE, "due") X(STARTED, "started") X(ENDED, "ended")   \
    X(ATTEMPT, "attempt") X(OUTCOME, "outcome") X(ERROR_CODE, "error")
enum { COLUMNS(HR_AS_PLACE) EXPLANATION, WIDTH };

/* A run that has expired is left out even if no replica is there to prune it. */
#define FIND_RUNS                                                                                  \
    "SELECT " COLUMNS(HR_AS_SQL) "explanation FROM horae_history WHERE %s AND expires > :now"      \
    " ORDER BY " HR_RUN_ORDER(" DESC") " LIMIT :limit"

/* clang-format on */

static horae_wall_time time_of(hr_value column)
{
    return (horae_wall_time){hr_from_micros(column.integer)};
}

static void read_run(const hr_value columns[], void *item, char **space)
{
    horae_stored_run *const run = item;
    const char *const outcome = columns[OUTCOME].bytes;
    *run = (horae_stored_run){
        .id = (uint64_t)columns[JOB].integer,
        .lease = (uint64_t)columns[FENCE].integer,
        .slot = time_of(columns[SLOT]),
        .due = time_of(columns[DUE]),
        .started = time_of(columns[STARTED]),
        .ended = time_of(columns[ENDED]),
        .attempt = (unsigned)hr_min(hr_max(columns[ATTEMPT].integer, 0), UINT_MAX),
        .outcome = strcmp(outcome, "ok") == 0     ? HORAE_OK
                   : strcmp(outcome, "lost") == 0 ? HORAE_INTERRUPTED
                                                  : HORAE_FAILED,
        .error = (int)hr_min(hr_max(columns[ERROR_CODE].integer, INT_MIN), INT_MAX)};
    run->kind = hr_copy_text(columns[KIND], space);
    run->key = hr_copy_text(columns[KEY], space);
    run->order = hr_copy_text(columns[ORDER], space);
    run->group = hr_copy_text(columns[GROUP], space);
    run->explanation = hr_copy_text(columns[EXPLANATION], space);
}

horae_status horae_store_history(horae_store *store, const horae_store_filter *filter,
                                 horae_stored_run **runs, size_t *count)
{
    if (runs)
        *runs = NULL;
    if (count)
        *count = 0;
    horae_status status =
        runs && count ? hr_check_filter(store, &filter, HR_OF_RUNS, "list runs") : HORAE_INVALID;
    if (status != HORAE_OK)
        return status;
    const hr_condition where = hr_condition_of(filter, HR_OF_RUNS);
    char sql[sizeof FIND_RUNS + sizeof where.sql];
    (void)snprintf(sql, sizeof sql, FIND_RUNS, where.sql);
    const hr_query query = {HR_STATEMENTS({.sql = sql}), .parameters = where.parameters,
                            .parameter_count = where.count};
    *runs =
        hr_list_rows(store, query, (hr_row_form){WIDTH, sizeof **runs, read_run}, count, &status);
    return status;
}
