#include "tests/store/database.h"

#include <horae/sqlite.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <unistd.h>

const bool database_is_postgres = false;

static char path[PATH_MAX];

void database_start(const char *folder)
{
    (void)snprintf(path, sizeof path, "%s/jobs.db", folder);
}

void database_stop(void)
{
}

void database_clear(void)
{
    static const char *const endings[] = {"", "-wal", "-shm", "-journal", "-reserve"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char file[sizeof path + sizeof "-journal"];
        (void)snprintf(file, sizeof file, "%s%s", path, endings[i]);
        unlink(file);
    }
}

const char *database_name(void)
{
    return path;
}

horae_status database_open(const char *name, const horae_store_options *options,
                           horae_store **store)
{
    return horae_sqlite_open(name, options, store);
}

connection *database_connect(const char *name)
{
    sqlite3 *db;
    if (sqlite3_open(name, &db) != SQLITE_OK) {
        sqlite3_close(db);
        return NULL;
    }
    sqlite3_busy_timeout(db, 60000);
    sqlite3_wal_autocheckpoint(db, 0); /* as the manual advises */
    return (connection *)db;
}

void database_disconnect(connection *db)
{
    sqlite3_close((sqlite3 *)db);
}

static int keep_first(void *first, int count, char **values, char **names)
{
    (void)count, (void)names;
    if (!*(char *)first)
        (void)snprintf(first, LONGEST_VALUE, "%s", values[0] ? values[0] : "");
    return 0;
}

bool database_run(connection *db, const char *sql, char first[LONGEST_VALUE])
{
    if (first)
        *first = '\0';
    return sqlite3_exec((sqlite3 *)db, sql, first ? keep_first : NULL, first, NULL) == SQLITE_OK;
}

const char *database_error(const connection *db)
{
    return sqlite3_errmsg((sqlite3 *)db);
}

horae_status database_put(horae_store *store, connection *db, const horae_stored_job jobs[],
                          size_t count)
{
    return horae_sqlite_put(store, (sqlite3 *)db, jobs, count);
}

horae_status database_complete(horae_run *run, connection *db)
{
    return horae_sqlite_complete(run, (sqlite3 *)db);
}
