/* Text in aligned columns, on stdout. Every cell is escaped. */
#ifndef HORAE_CLI_TABLE_H
#define HORAE_CLI_TABLE_H

#include <stddef.h>

/* A long table is printed in batches, and a later batch may have wider columns. */
enum { MOST_COLUMNS = 10, MOST_CELLS = 4096 };

enum { WHOLE = 200, LONG_LINE = 160, BRIEF = 40 }; /* for a column's `most` */

typedef struct {
    const char *title;
    size_t most; /* a cell that is wider is cut short */
} table_column;

typedef struct {
    char *text; /* with no zero byte after it */
    size_t size, width;
} table_cell;

typedef struct {
    const table_column *columns;
    size_t column_count;
    size_t widths[MOST_COLUMNS];
    table_cell cells[MOST_CELLS];
    size_t cell_count;
} table;

/* Starts a table with its row of titles. `columns` is not copied, and must outlive the table. */
void table_start(table *self, const table_column columns[], size_t count);

/* Each adds the next cell. An empty or NULL one is shown as a dash. */
void table_add_bytes(table *self, const char *bytes, size_t size);
void table_add(table *self, const char *text);

/* Prints the rows that have been added since the last flush. */
void table_flush(table *self);

#endif
