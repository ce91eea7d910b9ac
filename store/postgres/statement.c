#include "store/postgres/statement.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BYTES = 17, BIG_INTEGER = 20, INTEGER = 23, BYTES_ARRAY = 1001, BIG_INTEGER_ARRAY = 1016 };

/* ---- parameters ---- */

static void append_bytes(hr_pg_parameter *parameter, const void *bytes, size_t size)
{
    if (!parameter->failed && parameter->size + size >= parameter->room) {
        parameter->room = 2 * parameter->size + size + 64;
        char *const grown = realloc(parameter->bytes, parameter->room);
        parameter->failed = !grown;
        parameter->bytes = grown ? grown : parameter->bytes;
    }
    if (parameter->failed || size == 0)
        return;
    memcpy(parameter->bytes + parameter->size, bytes, size);
    parameter->size += size;
}

static void append_integer(hr_pg_parameter *parameter, int64_t value, size_t size)
{
    unsigned char bytes[8];
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)((uint64_t)value >> 8 * (size - 1 - i));
    append_bytes(parameter, bytes, size);
}

static void append_value(hr_pg_parameter *parameter, hr_value value)
{
    if (value.type == HR_INTEGER)
        append_integer(parameter, value.integer, 8);
    else
        append_bytes(parameter, value.bytes, value.size);
}

static hr_pg_parameter *add_like(hr_pg_statement *statement, hr_parameter like)
{
    hr_pg_parameter *const added = &statement->parameters[statement->parameter_count++];
    *added = (hr_pg_parameter){.name = like.name,
                               .type = like.value.type == HR_INTEGER ? BIG_INTEGER : BYTES,
                               .is_text = like.value.type == HR_TEXT || like.value.type == HR_NULL};
    return added;
}

void hr_pg_add(hr_pg_statement *statement, const hr_parameter parameters[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        hr_pg_parameter *const added = add_like(statement, parameters[i]);
        added->is_null = parameters[i].value.type == HR_NULL;
        append_value(added, parameters[i].value);
    }
}

hr_pg_parameter *hr_pg_add_arrays(hr_pg_statement *statement, bool indexed,
                                  const hr_parameter like[], size_t count)
{
    hr_pg_parameter *const first = &statement->parameters[statement->parameter_count];
    for (size_t i = 0; i < count; i++) {
        hr_pg_parameter *const array = add_like(statement, like[i]);
        const int64_t header[] = {1 /* dimension */, 1 /* may have nulls */, array->type,
                                  0 /* items */, 1 /* first index */};
        for (size_t j = 0; j < sizeof header / sizeof *header; j++)
            append_integer(array, header[j], 4);
        array->type = array->type == BYTES ? BYTES_ARRAY : BIG_INTEGER_ARRAY;
        array->is_array = true;
        array->is_indexed = indexed;
    }
    return first;
}

/* The count is big-endian, and ends at the header's sixteenth byte. */
static void count_item(hr_pg_parameter *array)
{
    unsigned char *const header = (unsigned char *)array->bytes;
    for (int i = 15; !array->failed && ++header[i] == 0; i--) {
    }
}

void hr_pg_append(hr_pg_parameter arrays[], const hr_parameter items[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const hr_value value = items[i].value;
        const int64_t size = value.type == HR_INTEGER ? 8 : (int64_t)value.size;
        append_integer(&arrays[i], value.type == HR_NULL ? -1 : size, 4);
        append_value(&arrays[i], value);
        count_item(&arrays[i]);
    }
}

void hr_pg_clear(hr_pg_statement *statement)
{
    for (int i = 0; i < statement->parameter_count; i++)
        free(statement->parameters[i].bytes);
    PQclear(statement->rows);
}

/* ---- the text ---- */

#define MICROSECONDS(time) "CAST(date_part('epoch', " time ") * 1000000 AS bigint)"

/* A clone of a database, or of a whole server, has the same oids as the original. */
static const char this_table[] =
    "(hashtextextended(current_database(), to_regclass('horae_jobs')::oid::bigint)"
    " # " MICROSECONDS("pg_postmaster_start_time()") ")";

static bool is_named(const char *name, const char *word, size_t length)
{
    return strncmp(name, word, length) == 0 && name[length] == '\0';
}

/* Any other word, such as a cast, stands for itself. */
static void append_meaning(hr_pg_parameter *text, const hr_pg_statement *statement, const char *now,
                           const char *word, size_t length)
{
    for (int i = 0; i < statement->parameter_count; i++) {
        const hr_pg_parameter *const each = &statement->parameters[i];
        if (!is_named(each->name, word, length))
            continue;
        const bool converts = each->is_text && (!each->is_array || each->is_indexed);
        char meaning[60];
        (void)snprintf(meaning, sizeof meaning, "%s$%d%s%s", converts ? "convert_from(" : "", i + 1,
                       each->is_indexed ? "[item]" : "", converts ? ", 'UTF8')" : "");
        append_bytes(text, meaning, strlen(meaning));
        return;
    }
    const char *const meaning = is_named(":now", word, length)          ? now
                                : is_named(":this_table", word, length) ? this_table
                                                                        : NULL;
    append_bytes(text, meaning ? meaning : word, meaning ? strlen(meaning) : length);
}

char *hr_pg_expand(const hr_pg_statement *statement, bool own)
{
    const char *const now = own ? MICROSECONDS("now()") : MICROSECONDS("statement_timestamp()");
    hr_pg_parameter text = {0};
    for (const char *rest = statement->sql; *rest;) {
        const size_t plain = strcspn(rest, ":");
        append_bytes(&text, rest, plain);
        rest += plain;
        const size_t word = strspn(rest, ":abcdefghijklmnopqrstuvwxyz_");
        append_meaning(&text, statement, now, rest, word);
        rest += word;
    }
    append_bytes(&text, "", 1);
    if (!text.failed)
        return text.bytes;
    free(text.bytes);
    return NULL;
}

/* ---- rows ---- */

hr_value hr_pg_column(const PGresult *result, int row, int column)
{
    enum { TEXT = 25 };
    const char *const bytes = PQgetvalue(result, row, column);
    const size_t size = (size_t)PQgetlength(result, row, column);
    const Oid type = PQftype(result, column);
    if (PQgetisnull(result, row, column))
        return (hr_value){0};
    if (type != BIG_INTEGER && type != INTEGER)
        return (hr_value){.type = type == TEXT ? HR_TEXT : HR_BYTES, .bytes = bytes, .size = size};
    uint64_t bits = bytes[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < size; i++)
        bits = bits << 8 | (unsigned char)bytes[i];
    return (hr_value){.type = HR_INTEGER, .integer = (int64_t)bits};
}
