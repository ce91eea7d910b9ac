#include "cli/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/escape.h"
#include "cli/messages.h"

void table_start(table *self, const table_column columns[], size_t count)
{
    *self = (table){.columns = columns, .column_count = count};
    for (size_t i = 0; i < count; i++)
        table_add(self, columns[i].title);
}

/* Most cells need no escaping, and a long list has millions of them. */
static bool is_plain(const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i] < ' ' || bytes[i] > '~' || bytes[i] == '\\')
            return false;
    return true;
}

static table_cell make_cell(const char *bytes, size_t size, size_t most)
{
    table_cell cell = {.width = size <= most ? size : most + strlen("...")};
    if (is_plain(bytes, size <= most ? size : most + 1)) {
        cell.size = cell.width;
        cell.text = allocated(malloc(cell.size));
        memset(cell.text, '.', cell.size);
        memcpy(cell.text, bytes, size <= most ? size : most);
        return cell;
    }
    FILE *const out = allocated(open_memstream(&cell.text, &cell.size));
    cell.width = write_escaped(out, bytes, size, most);
    allocated(fclose(out) == 0 ? cell.text : NULL);
    return cell;
}

void table_add_bytes(table *self, const char *bytes, size_t size)
{
    const size_t column = self->cell_count % self->column_count;
    if (column == 0 && self->cell_count + self->column_count > MOST_CELLS)
        table_flush(self);
    const table_cell cell =
        make_cell(size ? bytes : "-", size ? size : 1, self->columns[column].most);
    self->cells[self->cell_count++] = cell;
    if (cell.width > self->widths[column])
        self->widths[column] = cell.width;
}

void table_add(table *self, const char *text)
{
    table_add_bytes(self, text, text ? strlen(text) : 0);
}

void table_flush(table *self)
{
    for (size_t i = 0; i < self->cell_count; i++) {
        const size_t column = i % self->column_count;
        const table_cell *const cell = &self->cells[i];
        for (size_t j = 0; j < cell->size; j++)
            putchar_unlocked(cell->text[j]);
        if (column + 1 == self->column_count)
            putchar_unlocked('\n');
        else
            for (size_t width = cell->width; width < self->widths[column] + 2; width++)
                putchar_unlocked(' ');
        free(self->cells[i].text);
    }
    self->cell_count = 0;
}
