#include "store/sqlite/statements.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* A long path is cut at its start, to leave room for the cause. */
bool hr_sqlite_refuse(const hr_sqlite_use *self, const char *why)
{
    enum { LONGEST_PATH = 200 };
    const char *const path = self->path;
    const size_t cut = strlen(path) > LONGEST_PATH ? strlen(path) - LONGEST_PATH : 0;
    (void)snprintf(self->call->why, sizeof self->call->why, "%s%s: %s", cut ? "..." : "",
                   path + cut, why);
    return false;
}

/* This reads errno because sqlite3_system_errno misses the errors of a commit. */
bool hr_sqlite_fail(hr_sqlite_use *self)
{
    const int code = sqlite3_errcode(self->db) & 0xff;
    const int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? errno : 0;
    char why[180];
    self->call->rejected = code == SQLITE_CONSTRAINT || code == SQLITE_TOOBIG;
    self->disk_is_full = code == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT;
    if (cause != 0)
        (void)snprintf(why, sizeof why, "%s (%s)", sqlite3_errstr(code), strerror(cause));
    else
        (void)snprintf(why, sizeof why, "%s", sqlite3_errmsg(self->db));
    return hr_sqlite_refuse(self, why);
}

static int bind(sqlite3_stmt *prepared, hr_parameter parameter, size_t after_it)
{
    const int index = parameter.name ? sqlite3_bind_parameter_index(prepared, parameter.name)
                                     : sqlite3_bind_parameter_count(prepared) - (int)after_it;
    const hr_value value = parameter.value;
    if (index == 0)
        return SQLITE_OK;
    switch (value.type) {
    case HR_INTEGER:
        return sqlite3_bind_int64(prepared, index, value.integer);
    case HR_TEXT:
        return sqlite3_bind_text64(prepared, index, value.bytes, value.size, SQLITE_STATIC,
                                   SQLITE_UTF8);
    case HR_BYTES:
        return sqlite3_bind_blob64(prepared, index, value.size ? value.bytes : "", value.size,
                                   SQLITE_STATIC);
    default:
        return sqlite3_bind_null(prepared, index);
    }
}

/* False if memory ran out. A number where a payload may be is read as text too. */
static bool read_column(sqlite3_stmt *prepared, int index, hr_value *value)
{
    const int type = sqlite3_column_type(prepared, index);
    *value =
        type == SQLITE_INTEGER ? hr_integer(sqlite3_column_int64(prepared, index)) : (hr_value){0};
    if (type == SQLITE_NULL || (type == SQLITE_INTEGER && index != HR_COLUMN_PAYLOAD))
        return true;
    value->type = HR_BYTES;
    /* Read as a blob, text would be in the file's encoding, which may be UTF-16. */
    value->bytes = type == SQLITE_BLOB ? sqlite3_column_blob(prepared, index)
                                       : (const void *)sqlite3_column_text(prepared, index);
    if (!value->bytes)
        return sqlite3_errcode(sqlite3_db_handle(prepared)) != SQLITE_NOMEM;
    value->size = (size_t)sqlite3_column_bytes(prepared, index);
    return true;
}

static bool give_row(sqlite3_stmt *prepared, hr_take_row take, void *context)
{
    hr_value columns[HR_MOST_COLUMNS];
    columns[0] = (hr_value){0};
    for (int i = 0, count = sqlite3_column_count(prepared); i < count; i++)
        if (!read_column(prepared, i, &columns[i]))
            return false;
    return take(context, columns);
}

static bool step(hr_sqlite_use *self, sqlite3_stmt *prepared, const hr_parameter parameters[],
                 size_t count, hr_take_row take, void *context)
{
    int result = bind(prepared, (hr_parameter){":now", hr_integer(self->call->now)}, 0);
    for (size_t i = 0; i < count && result == SQLITE_OK; i++)
        result = bind(prepared, parameters[i], count - 1 - i);
    self->has_enough = false;
    if (result == SQLITE_OK)
        do
            result = self->has_enough ? SQLITE_DONE : sqlite3_step(prepared);
        while (result == SQLITE_ROW && (!take || give_row(prepared, take, context)));
    const bool done =
        result == SQLITE_DONE ||
        (result == SQLITE_ROW ? hr_sqlite_refuse(self, "out of memory") : hr_sqlite_fail(self));
    sqlite3_reset(prepared);
    return done;
}

bool hr_sqlite_run(hr_sqlite_use *self, const char *sql, sqlite3_stmt **kept,
                   const hr_parameter parameters[], size_t count, hr_take_row take, void *context)
{
    sqlite3_stmt *once = NULL;
    sqlite3_stmt **const prepared = kept ? kept : &once;
    errno = 0;
    if (!*prepared && sqlite3_prepare_v3(self->db, sql, -1, kept ? SQLITE_PREPARE_PERSISTENT : 0,
                                         prepared, NULL) != SQLITE_OK)
        return hr_sqlite_fail(self);
    const bool done = step(self, *prepared, parameters, count, take, context);
    sqlite3_finalize(once);
    return done;
}

bool hr_sqlite_ask(hr_sqlite_use *self, const char *sql, int64_t *answer)
{
    *answer = 0;
    return hr_sqlite_run(self, sql, NULL, NULL, 0, hr_keep_integer, answer);
}

bool hr_sqlite_execute(hr_sqlite_use *self, const char *sql)
{
    errno = 0;
    return sqlite3_exec(self->db, sql, NULL, NULL, NULL) == SQLITE_OK || hr_sqlite_fail(self);
}
