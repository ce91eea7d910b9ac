#include "store/sqlite/busy_kinds.h"

#include <stdlib.h>

#include "store/sql/words.h"

/* clang-format off */

/* This steps from kind to kind through the indexes that a batch reads. A blob sorts after all text,
 * and so stands for the end. */
#define NEXT_IN(table, condition)                                                                  \
    "coalesce((SELECT j.kind FROM " table " j WHERE j.kind > found.kind AND " condition            \
    "          ORDER BY j.kind LIMIT 1), x'')"
#define PLAIN "j.state = 'waiting' AND " HR_IS_PLAIN("j.")
static const char list_kinds[] =
    "WITH RECURSIVE found (kind) AS ("
    "  SELECT '' UNION ALL"
    "  SELECT min(" NEXT_IN("horae_jobs", PLAIN " AND j.crashes <= 0") ", "
                    NEXT_IN("horae_jobs", PLAIN " AND j.crashes > 0") ", "
                    NEXT_IN("horae_jobs", "j.state = 'running'") ", "
                    NEXT_IN("horae_lanes", "j.first_due IS NOT NULL") ")"
    "  FROM found WHERE found.kind < x'')"
    " SELECT kind FROM found WHERE kind > '' AND kind < x'' LIMIT :most";

/* clang-format on */

typedef struct {
    char **names;
    size_t count;
} kinds;

static bool keep_kind(void *context, const hr_value columns[])
{
    kinds *const self = context;
    return (self->names[self->count++] = strdup(columns[0].bytes)) != NULL;
}

static int by_text(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

/* If many kinds have jobs, to list them would cost more than it saves. */
bool hr_sqlite_find_busy_kinds(hr_sqlite_jobs *jobs, const hr_batch *batch, hr_cursor *busy[],
                               size_t *count)
{
    const size_t most = batch->cursor_count / 4;
    kinds found = {.names = (char **)malloc((most + 1) * sizeof(char *))};
    if (!found.names)
        return hr_sqlite_refuse(&jobs->on.use, "out of memory");
    const bool well =
        most == 0 || hr_sqlite_find(jobs, list_kinds, HR_WITH({":most", hr_integer((int64_t)most)}),
                                    keep_kind, &found);
    if (well)
        qsort((void *)found.names, found.count, sizeof *found.names, by_text);
    *count = 0;
    for (hr_cursor *each = batch->cursors; well && each < batch->cursors + batch->cursor_count;
         each++)
        if (found.count == most || each->only != 0 ||
            bsearch((const void *)&each->kind, (const void *)found.names, found.count,
                    sizeof *found.names, by_text))
            busy[(*count)++] = each;
    for (size_t i = 0; i < found.count; i++)
        free(found.names[i]);
    free((void *)found.names);
    return well;
}
