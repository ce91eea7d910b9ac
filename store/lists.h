/* Making the rows of a query into one block of memory, for the caller of a public call to free. */
#ifndef HORAE_STORE_LISTS_H
#define HORAE_STORE_LISTS_H

#include "store/database.h"

/* When the job `j` fell due, as a list gives it. Another program may have given 0 for "now". */
#define HR_DUE_SINCE "CASE WHEN j.due = 0 THEN j.written ELSE j.due END"

/* How to turn a row of `width` columns into an array's item of `size` bytes. `read` copies the
 * item's text to `*space`, and advances that. */
typedef struct {
    size_t width, size;
    void (*read)(const hr_value columns[], void *item, char **space);
} hr_row_form;

/* Runs a query of one statement, and returns its rows as an array. `*count` must start as 0. On
 * failure it returns NULL, and `*status` says why. */
void *hr_list_rows(horae_store *store, hr_query query, hr_row_form form, size_t *count,
                   horae_status *status);

#endif
