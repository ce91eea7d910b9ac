/* Text in a database whose encoding is not UTF-8.
 *
 * If the server converted each result, one value with no UTF-8 form would fail the statement, and
 * so stop every claim. The engine's connections take such a database's text as it is stored. Each
 * value that is not ASCII is then converted by a statement of its own, which is free to fail. */
#ifndef HORAE_STORE_POSTGRES_ENCODING_H
#define HORAE_STORE_POSTGRES_ENCODING_H

#include <libpq-fe.h>

#include "store/postgres/statement.h"

/* Converts rows to UTF-8. It remembers each column's latest conversion, since rows of one kind come
 * together. */
typedef struct {
    PGconn *db; /* NULL if there is nothing to convert */
    struct {
        hr_value stored;
        char *text;
    } latest[HR_PG_MOST_COLUMNS];
} hr_pg_decoder;

hr_pg_decoder hr_pg_decoder_for(PGconn *db);
void hr_pg_decoder_free(hr_pg_decoder *self);

/* Points a row's text at UTF-8 copies, which last until the next call. In a value that cannot be
 * converted, each byte that is not ASCII becomes 0xff, so the value is plainly malformed. Returns
 * false if the database failed. */
bool hr_pg_decode(hr_pg_decoder *self, hr_call *call, hr_value columns[], int count);

/* If the database cannot store this UTF-8 text, `*plain` gets a copy to be freed, with a question
 * mark for each character that is not ASCII. Otherwise it gets NULL. */
bool hr_pg_make_storable(PGconn *db, hr_call *call, const char *text, char **plain);

#endif
