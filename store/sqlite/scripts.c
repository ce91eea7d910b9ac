#include "store/sqlite/scripts.h"

static bool append_row(void *text, const hr_value columns[])
{
    sqlite3_str_append(text, columns[0].bytes, (int)columns[0].size);
    return sqlite3_str_errcode(text) == SQLITE_OK;
}

/* The space is there because an empty text would come out as NULL. */
char *hr_sqlite_write_sql(hr_sqlite_use *use, const char *query, const hr_parameter parameters[],
                          size_t count)
{
    sqlite3_str *const text = sqlite3_str_new(use->db);
    sqlite3_str_appendall(text, " ");
    const bool well = hr_sqlite_run(use, query, NULL, parameters, count, append_row, text);
    char *const sql = sqlite3_str_finish(text);
    if (well && (sql || hr_sqlite_refuse(use, "out of memory")))
        return sql;
    sqlite3_free(sql);
    return NULL;
}

bool hr_sqlite_write_and_execute(hr_sqlite_use *use, const char *query,
                                 const hr_parameter parameters[], size_t count)
{
    char *const sql = hr_sqlite_write_sql(use, query, parameters, count);
    const bool well = sql && hr_sqlite_execute(use, sql);
    sqlite3_free(sql);
    return well;
}
