/* Counting stored jobs. */
#include "store/lists.h"

/* clang-format off */

static const char count_jobs[] =
    "SELECT kind,"
    "   count(CASE WHEN state = 'waiting' THEN 1 END),"
    "   count(CASE WHEN state = 'running' THEN 1 END),"
    "   count(CASE WHEN state = 'dead' THEN 1 END),"
    "   min(CASE WHEN state = 'waiting' THEN " HR_DUE_SINCE " END)"
    " FROM horae_jobs j GROUP BY kind ORDER BY kind";

/* clang-format on */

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
        *counts = hr_list_rows(store, (hr_query){HR_STATEMENTS({.sql = count_jobs})},
                               (hr_row_form){5, sizeof **counts, read_count}, count, &status);
    return status;
}
