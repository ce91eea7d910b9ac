/* The output of a command that lists things: a table, or with --json an array. */
#ifndef HORAE_CLI_LISTING_H
#define HORAE_CLI_LISTING_H

#include <horae/store.h>

#include "cli/arguments.h"
#include "cli/table.h"

/* Returns the table to add cells to, or NULL for JSON. There is one listing at a time. */
table *start_listing(const command_line *line, const table_column columns[], size_t count);
void end_listing(table *output);

/* Cells that more than one table has. The second gives "FIRST: SECOND", or whichever there is. */
void add_schedule(table *output, const horae_stored_job *job);
void add_pair(table *output, const char *first, const char *second);

/* The members of a job's object, but for its payload and what it saved. */
void json_job(const horae_stored_info *info);

/* A whole object. */
void json_run(const char *name, const horae_stored_run *run);

#endif
