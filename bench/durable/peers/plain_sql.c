/* The floors: the statements that a programmer would write by hand. They know nothing of limits,
 * orders or history. ../trial.py says what each program does. The parameter `sql` is one of:
 *
 *   plain       prepared statements on one plain table
 *   bare        prepared statements on horae's table, with its indexes and triggers
 *   unprepared  the same, but a put is planned each time */
#include <horae/postgres.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../native/sessions.h"

#define KIND "kind-0"

/* As many as horae runs at once by default. */
enum { CLAIMED_AT_ONCE = 16 };

static bool on_sqlite(void)
{
    return strcmp(param_text("engine"), "sqlite") == 0;
}

static const char *payload(void)
{
    static char *text;
    if (!text) {
        text = allocate_touched(param("payload") + 1, 1);
        memset(text, 'x', (size_t)param("payload"));
    }
    return text;
}

/* ---- PostgreSQL ---- */

static PGconn *own;

static bool sql_is(const char *name)
{
    return strcmp(param_text("sql"), name) == 0;
}

#define PLAIN_CLAIM "UPDATE jobs SET due = now() + interval '30 s', lease = lease + 1 WHERE id = "
#define PLAIN_DUE "SELECT id FROM jobs WHERE kind = $1 AND due <= now() ORDER BY due"

#define NOW "(date_part('epoch', now()) * 1000000)::bigint"
#define BARE_INSERT "INSERT INTO horae_jobs (kind, payload) VALUES ($1, $2)"
#define BARE_CLAIM                                                           \
    "UPDATE horae_jobs SET state = 'running', fence = fence + 1, due = " NOW \
    " + 30000000 WHERE id = "
/* Its conditions are those of horae's index for claims. */
#define BARE_DUE                                                                       \
    "SELECT id FROM horae_jobs WHERE kind = $1 AND state = 'waiting' AND priority = 0" \
    " AND order_name IS NULL AND group_name IS NULL AND crashes <= 0 AND due <= " NOW  \
    " ORDER BY due, id"

#define ONE(due) "(" due " LIMIT 1 FOR UPDATE SKIP LOCKED)"
#define MANY(due) "ANY (ARRAY(" due " LIMIT 16 FOR UPDATE SKIP LOCKED))"
#define REPLACE " DO UPDATE SET payload = excluded.payload, due = excluded.due"

static const struct {
    const char *name, *plain, *bare;
} statements[] = {
    {"insert", "INSERT INTO jobs (kind, payload) VALUES ($1, $2)", BARE_INSERT},
    {"insert and notify", NULL, "WITH put AS (" BARE_INSERT ") SELECT pg_notify('jobs', '')"},
    {"insert many", "INSERT INTO jobs (kind, payload) SELECT $1, unnest($2::text[])",
     "INSERT INTO horae_jobs (kind, payload) SELECT $1, unnest($2::bytea[])"},
    {"claim one", PLAIN_CLAIM ONE(PLAIN_DUE) " RETURNING id, lease, payload",
     BARE_CLAIM ONE(BARE_DUE) " RETURNING id, fence, payload"},
    {"claim many", PLAIN_CLAIM MANY(PLAIN_DUE) " RETURNING id, lease, payload",
     BARE_CLAIM MANY(BARE_DUE) " RETURNING id, fence, payload"},
    {"delete", "DELETE FROM jobs WHERE id = $1 AND lease = $2",
     "DELETE FROM horae_jobs WHERE id = $1 AND fence = $2"},
    {"upsert",
     "INSERT INTO jobs (kind, key, payload) VALUES ($1, $2, $3) ON CONFLICT (kind, key)" REPLACE,
     "INSERT INTO horae_jobs (kind, key, payload) VALUES ($1, $2, $3)"
     " ON CONFLICT (kind, key) WHERE key IS NOT NULL" REPLACE},
    {"cancel", "DELETE FROM jobs WHERE kind = $1 AND key = $2",
     "DELETE FROM horae_jobs WHERE kind = $1 AND key = $2"},
    {"count", "SELECT count(*) FROM jobs", "SELECT count(*) FROM horae_jobs"},
};

static void prepare(PGconn *session)
{
    payload();
    for (size_t i = 0; i < sizeof statements / sizeof *statements; i++) {
        const char *const sql = sql_is("plain") ? statements[i].plain : statements[i].bare;
        if (!sql)
            continue;
        PGresult *const result = PQprepare(session, statements[i].name, sql, 0, NULL);
        require(PQresultStatus(result) == PGRES_COMMAND_OK, PQerrorMessage(session));
        PQclear(result);
    }
}

static void connect_own(void)
{
    own = open_session();
    prepare(own);
}

/* Runs a prepared statement, which must change `rows` rows. `values` ends with NULL. */
static PGresult *change(PGconn *session, const char *name, int64_t rows, const char *values[])
{
    int count = 0;
    while (values[count])
        count++;
    PGresult *const result = PQexecPrepared(session, name, count, values, NULL, NULL, 0);
    require(*PQresultErrorMessage(result) == '\0', PQresultErrorMessage(result));
    require(strtoll(PQcmdTuples(result), NULL, 10) == rows, "a statement changes all its rows");
    return result;
}

static void require_jobs(int64_t wanted)
{
    PGresult *const result = PQexecPrepared(own, "count", 0, NULL, NULL, NULL, 0);
    require(PQntuples(result) == 1 && strtoll(PQgetvalue(result, 0, 0), NULL, 10) == wanted,
            "the table has the jobs that it should");
    PQclear(result);
}

static void insert(PGconn *session, int64_t number)
{
    (void)number;
    PQclear(change(session, "insert", 1, (const char *[]){KIND, payload(), NULL}));
}

static void insert_unprepared(PGconn *session, int64_t number)
{
    (void)number;
    const char *values[] = {KIND, payload()};
    PGresult *const result = PQexecParams(session, BARE_INSERT, 2, NULL, values, NULL, NULL, 0);
    require(PQresultStatus(result) == PGRES_COMMAND_OK, PQresultErrorMessage(result));
    PQclear(result);
}

static void insert_many(int64_t count)
{
    char *const array = allocate_touched(count * (param("payload") + 1) + 2, 1);
    char *end = array;
    for (int64_t i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, i == 0 ? "{" : ","), payload());
    *end = '}';
    PQclear(change(own, "insert many", count, (const char *[]){KIND, array, NULL}));
    free(array);
}

static PGresult *claimed;

static void delete_claimed(PGconn *session, int64_t row)
{
    const char *values[] = {PQgetvalue(claimed, (int)row, 0), PQgetvalue(claimed, (int)row, 1),
                            NULL};
    PQclear(change(session, "delete", 1, values));
}

static void claim_and_delete(PGconn *session)
{
    claimed = change(session, "claim one", 1, (const char *[]){KIND, NULL});
    delete_claimed(session, 0);
    PQclear(claimed);
}

static void see_one_through(int64_t number)
{
    insert(own, number);
    claim_and_delete(own);
}

static void insert_and_notify(int64_t number)
{
    (void)number;
    PQclear(change(own, "insert and notify", 1, (const char *[]){KIND, payload(), NULL}));
}

static void *serve_notices(void *session)
{
    for (int64_t left = param("count"); left > 0; left--) {
        PGnotify *notice;
        while (!(notice = PQnotifies(session))) {
            poll(&(struct pollfd){.fd = PQsocket(session), .events = POLLIN}, 1, -1);
            require(PQconsumeInput(session), "the listener stays connected");
        }
        PQfreemem(notice);
        claim_and_delete(session);
    }
    return NULL;
}

/* The worker has a session of its own, as in any queue that wakes its workers with NOTIFY. */
static void put_for_a_listener(void)
{
    PGconn *const session = open_session();
    prepare(session);
    run_command(session, "LISTEN jobs");
    pthread_t worker;
    require(pthread_create(&worker, NULL, serve_notices, session) == 0, "a thread starts");
    call_now_and_then(insert_and_notify);
    pthread_join(worker, NULL);
}

static void alone(void)
{
    connect_own();
    if (sql_is("plain"))
        call_now_and_then(see_one_through);
    else
        put_for_a_listener();
    require_jobs(0);
}

static const char *key_of(int64_t number)
{
    static char key[32];
    snprintf(key, sizeof key, "key-%" PRId64, number);
    return key;
}

static void upsert(int64_t number)
{
    PQclear(change(own, "upsert", 1, (const char *[]){KIND, key_of(number / 2), payload(), NULL}));
}

static void keyed_put(void)
{
    connect_own();
    call_in_a_row(upsert);
    require_jobs((param("count") + 1) / 2);
}

static void cancel_one(int64_t number)
{
    PQclear(change(own, "cancel", 1, (const char *[]){KIND, key_of(number), NULL}));
}

static void cancel(void)
{
    connect_own();
    call_in_a_row(cancel_one);
    require_jobs(0);
}

static void transact_put(void)
{
    connect_own();
    transact_on_threads(prepare, sql_is("unprepared") ? insert_unprepared : insert);
    require_jobs(param("warmup") + param("count"));
}

static void complete(void)
{
    connect_own();
    PGconn *const session = open_session();
    prepare(session);
    const int64_t count = param("count");
    const int64_t warmup = param("warmup");
    require(count % CLAIMED_AT_ONCE == 0, "count is a multiple of 16");
    for (int64_t done = 0; done < count; PQclear(claimed)) {
        claimed = change(own, "claim many", CLAIMED_AT_ONCE, (const char *[]){KIND, NULL});
        for (int64_t row = 0; row < CLAIMED_AT_ONCE; row++) {
            transact(session, delete_claimed, row);
            if (++done == warmup || done == count)
                mark(done, PQbackendPID(session));
        }
    }
    require_jobs(0);
}

static void create_plain_table(void)
{
    run_command(own, "CREATE TABLE jobs (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,"
                     " kind text NOT NULL, key text, payload text NOT NULL,"
                     " due timestamptz NOT NULL DEFAULT now(), lease int NOT NULL DEFAULT 0);"
                     "CREATE INDEX ON jobs (kind, due)");
    if (param("keyed"))
        run_command(own, "CREATE UNIQUE INDEX ON jobs (kind, key)");
}

static void create_in_postgres(void)
{
    own = open_session();
    if (sql_is("plain")) {
        create_plain_table();
    } else {
        horae_store *store;
        require(horae_postgres_open(param_text("database"), NULL, &store) == HORAE_OK,
                "horae makes its tables");
        horae_store_close(store, horae_ns(0));
    }
    prepare(own);
}

static void insert_keyed(int64_t count)
{
    run_command(own, "BEGIN");
    for (int64_t number = 0; number < count; number++)
        upsert(2 * number);
    run_command(own, "COMMIT");
}

/* ---- SQLite ---- */

static sqlite3 *file;

static void run_on_file(const char *sql)
{
    require(sqlite3_exec(file, sql, NULL, NULL, NULL) == SQLITE_OK, "SQLite runs a statement");
}

static sqlite3_stmt *prepare_on_file(const char *sql)
{
    sqlite3_stmt *statement;
    require(sqlite3_prepare_v2(file, sql, -1, &statement, NULL) == SQLITE_OK,
            "SQLite prepares a statement");
    return statement;
}

static void change_one(sqlite3_stmt *statement)
{
    require(sqlite3_step(statement) == SQLITE_DONE && sqlite3_changes(file) == 1,
            "a statement changes its row");
    sqlite3_reset(statement);
}

static void open_file(void)
{
    require(sqlite3_open(param_text("database"), &file) == SQLITE_OK, "the file opens");
    run_on_file("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                "CREATE TABLE IF NOT EXISTS jobs (id INTEGER PRIMARY KEY, kind TEXT NOT NULL,"
                " due INTEGER NOT NULL, payload BLOB NOT NULL);"
                "CREATE INDEX IF NOT EXISTS claims ON jobs (kind, due)");
}

static void insert_many_in_file(int64_t count)
{
    sqlite3_stmt *const put = prepare_on_file("INSERT INTO jobs VALUES (NULL, ?, ?, ?)");
    const int size = (int)param("payload");
    run_on_file("BEGIN");
    for (const int64_t now = now_ns(); count > 0; count--) {
        sqlite3_bind_text(put, 1, KIND, -1, SQLITE_STATIC);
        sqlite3_bind_int64(put, 2, now);
        sqlite3_bind_blob(put, 3, payload(), size, SQLITE_STATIC);
        change_one(put);
    }
    run_on_file("COMMIT");
    sqlite3_finalize(put);
}

/* It reads each job and deletes it. It takes no lease, which would write the row once more. */
static void work(void)
{
    require(on_sqlite(), "the engine is SQLite");
    open_file();
    puts("ready");
    fflush(stdout);
    sqlite3_stmt *const next =
        prepare_on_file("SELECT id, payload FROM jobs WHERE kind = '" KIND "' ORDER BY due");
    sqlite3_stmt *const delete = prepare_on_file("DELETE FROM jobs WHERE id = ?");
    const int64_t before = bytes_written();
    int64_t ran = 0;
    for (; sqlite3_step(next) == SQLITE_ROW; ran++) {
        require(sqlite3_column_bytes(next, 1) == param("payload"), "payloads come back whole");
        sqlite3_bind_int64(delete, 1, sqlite3_column_int64(next, 0));
        sqlite3_reset(next);
        change_one(delete);
    }
    sqlite3_finalize(next);
    sqlite3_finalize(delete);
    sqlite3_close(file);
    require(ran == param("count"), "every job ran");
    report("written_bytes", (double)(bytes_written() - before) / (double)ran);
}

/* ---- both ---- */

static void fill(void)
{
    const int64_t count = param("count");
    (on_sqlite() ? open_file : create_in_postgres)();
    if (param("keyed")) {
        require(!on_sqlite(), "the engine is PostgreSQL");
        insert_keyed(count);
        return;
    }
    const int64_t began = now_ns();
    for (int64_t left = count; left > 0; left -= BULK)
        (on_sqlite() ? insert_many_in_file : insert_many)(left < BULK ? left : BULK);
    if (count > 0)
        report("fill_ns", (double)(now_ns() - began) / (double)count);
}

static const program programs[] = {
    {"fill", fill},           {"work", work},     {"alone", alone},
    {"keyed-put", keyed_put}, {"cancel", cancel}, {"transact-put", transact_put},
    {"complete", complete},   {NULL, NULL},
};

const program *const contender_programs[] = {programs, NULL};
