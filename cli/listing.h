/* The output of a command that lists things: a table, or with --json an array. */
#ifndef HORAE_CLI_LISTING_H
#define HORAE_CLI_LISTING_H

#include <horae/store.h>

#include "cli/arguments.h"
#include "cli/table.h"

/* Returns the table to add cells to, or NULL for JSON. There is one listing at a time. */
table *start_listing(const command_line *line, const table_column columns[], size_t count);
void end_listing(table *output);

/* These add cells that several tables have. add_pair writes "FIRST: SECOND", or just one of them if
 * the other is NULL. */
void add_schedule(table *output, const horae_stored_job *job);
void add_pair(table *output, const char *first, const char *second);

/* Writes a job's fields into the open JSON object, except for its payload and its saved
 * progress. */
void json_job(const horae_stored_info *info);

/* Writes a run as a complete JSON object. */
void json_run(const char *name, const horae_stored_run *run);

#endif
