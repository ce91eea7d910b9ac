#include "tests/store/format1/dumps.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *read_data(int format, const char *ending)
{
    static char text[1 << 17];
    char name[100];
    (void)snprintf(name, sizeof name, "tests/store/format%d/data/%s%s", format,
                   database_is_postgres ? "postgres" : "sqlite", ending);
    FILE *const file = fopen(name, "r");
    assert_non_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    assert_true(feof(file) && fclose(file) == 0);
    return text;
}

void load_dump(int format)
{
    connection *const db = database_connect(database_name()); /* the dump changes its settings */
    if (!database_is_postgres) /* which leaves out the journal mode that horae had chosen */
        assert_true(database_run(db, "PRAGMA journal_mode = WAL", NULL));
    if (!database_run(db, read_data(format, ".sql"), NULL))
        fail_msg("%s", database_error(db));
    database_disconnect(db);
}

void add_backlog(int count)
{
    sql("WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)"
        " INSERT INTO horae_jobs (kind, key, attempts, payload)"
        " SELECT 'backlog', CASE WHEN n %% 2 = 0 THEN 'key ' || n END, n %% 3, %s FROM numbers",
        count, database_is_postgres ? "lpad(n::text, 100)::bytea" : "randomblob(100)");
}

int64_t jobs_checksum(void)
{
    return sql_integer(
        "SELECT sum(id %% 1009 * (1 + (due + written + slot + started + coalesce(next_due, 0)"
        " + coalesce(period, 0) + attempts + last_error + missed + streak + crashes + fence"
        " + cancelled + length(payload) + length(kind || state || coalesce(key, '')"
        " || coalesce(cron, '') || coalesce(zone, '') || coalesce(reason, ''))) %% 1000003))"
        " FROM horae_jobs");
}

/* Each line is short enough for sql_text. */
static void describe_tables(char *text)
{
    const char *const lines =
        database_is_postgres
            ? "SELECT concat_ws(' ', table_name, column_name, data_type, collation_name,"
              "  is_nullable, identity_generation, column_default) AS line"
              " FROM information_schema.columns WHERE table_schema = 'public'"
              " UNION SELECT indexname || ' ' || md5(indexdef)"
              " FROM pg_indexes WHERE schemaname = 'public'"
              " UNION SELECT conname || ' ' || contype::text FROM pg_constraint"
              " WHERE connamespace = 'public'::regnamespace AND contype <> 'n'"
              " UNION SELECT tgname || ' ' || md5(pg_get_triggerdef(oid)) FROM pg_trigger"
              " UNION SELECT concat_ws(' ', proname, md5(pg_get_functiondef(oid)), proacl)"
              " FROM pg_proc WHERE pronamespace = 'public'::regnamespace"
            : "SELECT name || ' ' || substr(sql, 1 + 200 * n, 200) AS line FROM sqlite_master,"
              " (WITH c (n) AS (SELECT 0 UNION SELECT n + 1 FROM c WHERE n < 99) SELECT n FROM c)"
              " WHERE length(sql) > 200 * n";
    sql("CREATE TEMP TABLE description AS %s", lines);
    const int count = (int)sql_integer("SELECT count(*) FROM description");
    assert_between(count, 50, 499);
    for (int i = 0; i < count; i++) {
        text = stpcpy(text, sql_text("SELECT * FROM description ORDER BY 1 LIMIT 1 OFFSET %d", i));
        text = stpcpy(text, "\n");
    }
    sql("DROP TABLE description");
}

static void drop_tables(void)
{
    static const char find_one[] =
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'horae*'";
    if (database_is_postgres)
        database_clear();
    else
        for (const char *name; *(name = sql_text(find_one));)
            sql("DROP TABLE %s", name);
}

void assert_tables_are_as_new(void)
{
    static char found[500 * LONGEST_VALUE], made[500 * LONGEST_VALUE];
    describe_tables(found);
    drop_tables();
    close_replica(DEFAULT_REPLICA, NOW);
    describe_tables(made);
    size_t line = 0;
    for (size_t i = 0; found[i] && found[i] == made[i]; i++)
        line = found[i] == '\n' ? i + 1 : line;
    if (strcmp(found, made) != 0)
        fail_msg("the tables have:\n%.300s\nbut new ones have:\n%.300s", found + line, made + line);
}

int open_and_put(const char *name)
{
    horae_store *store;
    const bool well = database_open(name, NULL, &store) == HORAE_OK &&
                      horae_store_put(store, JOB(.kind = "child"), 1) == HORAE_OK;
    horae_store_close(store, NOW);
    return !well;
}

int backlog_size(void)
{
    const char *const jobs = getenv("HORAE_SOAK_JOBS");
    return jobs ? (int)strtol(jobs, NULL, 10) : 10000;
}

bool is_soak(void)
{
    return getenv("HORAE_SOAK_JOBS") != NULL;
}

void outlast_a_call(void)
{
    sleep(13);
}
