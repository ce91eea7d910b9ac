#include "store/postgres/encoding.h"

#include <stdlib.h>

#include "store/postgres/wire.h"

/* An SQL_ASCII database holds any bytes, and horae stores UTF-8 there. */
static bool needs_conversion(PGconn *db)
{
    const char *const encoding = PQparameterStatus(db, "server_encoding");
    return encoding && strcmp(encoding, "UTF8") != 0 && strcmp(encoding, "SQL_ASCII") != 0;
}

static bool is_ascii(hr_value text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.bytes[i] & 0x80)
            return false;
    return true;
}

static bool keep_copy(void *copy, const hr_value columns[])
{
    return (*(char **)copy = strndup(columns[0].bytes, columns[0].size)) != NULL;
}

/* Runs `sql` on :text. `*result` gets what it gives, or NULL if the server rejects the text. */
static bool convert(PGconn *db, hr_call *call, const char *sql, hr_value text, char **result)
{
    hr_call trial = {.deadline = call->deadline};
    hr_pg_statement statement = {.sql = sql, .take = keep_copy, .context = (void *)result};
    text.type = HR_BYTES;
    hr_pg_add(&statement, HR_WITH({":text", text}));
    *result = NULL;
    if (hr_pg_exchange((hr_pg_route){.db = db}, &trial, &statement, 1) || trial.rejected)
        return true;
    memcpy(call->why, trial.why, sizeof call->why);
    return false;
}

hr_pg_decoder hr_pg_decoder_for(PGconn *db)
{
    return (hr_pg_decoder){.db = needs_conversion(db) ? db : NULL};
}

void hr_pg_decoder_free(hr_pg_decoder *self)
{
    for (int i = 0; i < HR_PG_MOST_COLUMNS; i++)
        free(self->latest[i].text);
}

static bool decode_value(PGconn *db, hr_call *call, hr_value stored, char **text)
{
    if (!convert(db, call, "SELECT convert(:text, getdatabaseencoding(), 'UTF8')", stored, text))
        return false;
    if (*text)
        return true;
    *text = strndup(stored.bytes, stored.size);
    for (char *each = *text; each && *each; each++)
        if (*each & 0x80)
            *each = '\xff';
    return *text || hr_pg_refuse(call, "out of memory");
}

bool hr_pg_decode(hr_pg_decoder *self, hr_call *call, hr_value columns[], int count)
{
    for (int i = 0; self->db && i < count; i++) {
        const hr_value stored = columns[i];
        const hr_value before = self->latest[i].stored;
        if (stored.type != HR_TEXT || is_ascii(stored))
            continue;
        if (stored.size != before.size || memcmp(stored.bytes, before.bytes, stored.size) != 0) {
            free(self->latest[i].text);
            self->latest[i].stored = stored;
            if (!decode_value(self->db, call, stored, &self->latest[i].text))
                return false;
        }
        columns[i] = hr_text(self->latest[i].text);
    }
    return true;
}

bool hr_pg_make_storable(PGconn *db, hr_call *call, const char *text, char **plain)
{
    char *stored;
    *plain = NULL;
    if (!needs_conversion(db) || is_ascii(hr_text(text)))
        return true;
    if (!convert(db, call, "SELECT convert(:text, 'UTF8', getdatabaseencoding())", hr_text(text),
                 &stored))
        return false;
    if (stored) {
        free(stored);
        return true;
    }
    char *end = *plain = calloc(strlen(text) + 1, 1);
    for (; end && *text; text++)
        if ((*text & 0xc0) != 0x80) /* else it continues a character */
            *end++ = (char)(*text & 0x80 ? '?' : *text);
    return *plain || hr_pg_refuse(call, "out of memory");
}
