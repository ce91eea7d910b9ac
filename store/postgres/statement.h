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
    bool is_placed; /* it is an array, and its name stands for the item at the column `place` */
    char *bytes;
    size_t size, room;
    bool failed; /* memory ran out */
} hr_pg_parameter;

/* Starts zeroed but for the first three, and `is_hint`.
 *
 * Besides its parameters the text may name :now and :this_table. The second is a number for the
 * horae_jobs that the session would use, which no other table on a running server shares. */
typedef struct {
    const char *sql;
    hr_take_row take; /* may be NULL */
    void *context;
    hr_pg_parameter parameters[HR_PG_MOST_PARAMETERS];
    int64_t changes; /* set by the exchange: how many rows it changed, or else gave */
    int parameter_count;
    bool is_hint; /* it comes after the commit, and may fail without failing the exchange */

    /* The exchange's own. */
    bool parsing;        /* the answer to its parse has yet to come */
    const char **naming; /* its place among the session's names */
    PGresult *rows;
} hr_pg_statement;

void hr_pg_add(hr_pg_statement *statement, const hr_parameter parameters[], size_t count);

/* Adds an empty array for each of `like`, with its name and its type. Returns the first. An array
 * of text is one of bytes to the statement, unless it is `placed`. */
hr_pg_parameter *hr_pg_add_arrays(hr_pg_statement *statement, bool placed,
                                  const hr_parameter like[], size_t count);

/* Appends each item to its array. */
void hr_pg_append(hr_pg_parameter arrays[], const hr_parameter items[], size_t count);

/* The text as the server takes it, to be freed. NULL if memory ran out. In a transaction of the
 * engine's `own`, :now is when that began, so no job falls due between two of its statements. In a
 * caller's, which may be long, it is when the statement did. */
char *hr_pg_expand(const hr_pg_statement *statement, bool own);

hr_value hr_pg_column(const PGresult *result, int row, int column);

/* Frees its parameters and its rows. */
void hr_pg_clear(hr_pg_statement *statement);

#endif
