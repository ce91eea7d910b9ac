/* SQL that a query writes, for changes to the schema, which take no parameters. */
#ifndef HORAE_STORE_SQLITE_SCRIPTS_H
#define HORAE_STORE_SQLITE_SCRIPTS_H

#include "store/sqlite/statements.h"

/* Returns the query's rows joined into one text, or NULL on failure. Release it with
 * sqlite3_free. */
char *hr_sqlite_write_sql(hr_sqlite_use *use, const char *query, const hr_parameter parameters[],
                          size_t count);

/* Runs the query, and then runs its rows as SQL. */
bool hr_sqlite_write_and_execute(hr_sqlite_use *use, const char *query,
                                 const hr_parameter parameters[], size_t count);

#endif
