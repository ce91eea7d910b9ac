/* SQL that a query writes, for changes to the schema, which take no parameters. */
#ifndef HORAE_STORE_SQLITE_SCRIPTS_H
#define HORAE_STORE_SQLITE_SCRIPTS_H

#include "store/sqlite/statements.h"

/* The query's rows as one text, for sqlite3_free. NULL on failure. */
char *hr_sqlite_write_sql(hr_sqlite_use *use, const char *query, const hr_parameter parameters[],
                          size_t count);

/* Runs that text. */
bool hr_sqlite_write_and_execute(hr_sqlite_use *use, const char *query,
                                 const hr_parameter parameters[], size_t count);

#endif
