#include "store/lists.h"

#include <stdlib.h>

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

void *hr_list_rows(horae_store *store, hr_query query, hr_row_form form, size_t *count,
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
