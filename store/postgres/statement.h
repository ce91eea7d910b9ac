/* A statement for PostgreSQL: its text with :names, its parameters in binary form, and its rows. */
#ifndef HORAE_STORE_POSTGRES_STATEMENT_H
#define HORAE_STORE_POSTGRES_STATEMENT_H

#include <libpq-fe.h>

#include "store/engine.h"

enum { HR_PG_MOST_PARAMETERS = 26, HR_PG_MOST_COLUMNS = HR_MOST_COLUMNS + 2 };

typedef struct {
    const char *name;
    Oid type;
    bool is_text; /* it goes as UTF-8 bytes, so the connection's encoding does not matter */
    bool is_array, is_null;
    bool is_indexed; /* its name stands for its element at the column `item` */
    char *bytes;
    size_t size, room;
    bool failed; /* memory ran out */
} hr_pg_parameter;

/* Set `sql`, `take`, `context` and `is_hint`, and leave the rest zeroed.
 *
 * Besides its parameters the text may name :now and :this_table. :this_table is a number that
 * identifies the horae_jobs that the session would use. No other table on a running server has the
 * same number. */
typedef struct {
    const char *sql;
    hr_take_row take; /* may be NULL */
    void *context;
    hr_pg_parameter parameters[HR_PG_MOST_PARAMETERS];
    int64_t changes; /* set by the exchange: how many rows it changed, or else gave */
    int parameter_count;
    bool is_hint; /* it comes after the commit, and may fail without failing the exchange */

    /* Only hr_pg_exchange uses these. */
    bool parsing;        /* the answer to its parse has yet to come */
    const char **naming; /* its entry in the session's names */
    PGresult *rows;
} hr_pg_statement;

void hr_pg_add(hr_pg_statement *statement, const hr_parameter parameters[], size_t count);

/* Adds an empty array for each of `like`, with its name and its type, and returns the first. If
 * they are `indexed`, each name in the SQL stands for the array's element at the column `item`.
 * Otherwise it stands for the whole array, and the SQL sees text as bytea. */
hr_pg_parameter *hr_pg_add_arrays(hr_pg_statement *statement, bool indexed,
                                  const hr_parameter like[], size_t count);

/* Appends each item to its array. */
void hr_pg_append(hr_pg_parameter arrays[], const hr_parameter items[], size_t count);

/* Returns the text as the server takes it, to be freed, or NULL if memory ran out. In a transaction
 * of the engine's `own`, :now is when the transaction began, so no job falls due between two of its
 * statements. A caller's transaction may be long, so there :now is when the statement began. */
char *hr_pg_expand(const hr_pg_statement *statement, bool own);

hr_value hr_pg_column(const PGresult *result, int row, int column);

/* Frees its parameters and its rows. */
void hr_pg_clear(hr_pg_statement *statement);

#endif
