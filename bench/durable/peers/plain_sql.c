/* The floor: the prepared statements that a programmer would write by hand, on one plain table.
 * It has no limits, orders, history or wake-ups. ../trial.py says what each program does. */
#include <inttypes.h>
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

static const char *const statements[][2] = {
    {"insert", "INSERT INTO jobs (kind, payload) VALUES ($1, $2)"},
    {"insert many", "INSERT INTO jobs (kind, payload) SELECT $1, unnest($2::text[])"},
    {"claim one",
     "UPDATE jobs SET due = now() + interval '30 s', lease = lease + 1 WHERE id = (SELECT id"
     " FROM jobs WHERE kind = $1 AND due <= now() ORDER BY due LIMIT 1 FOR UPDATE SKIP LOCKED)"
     " RETURNING id, lease, payload"},
    {"claim many",
     "UPDATE jobs SET due = now() + interval '30 s', lease = lease + 1 WHERE id = ANY (ARRAY("
     "SELECT id FROM jobs WHERE kind = $1 AND due <= now() ORDER BY due LIMIT 16"
     " FOR UPDATE SKIP LOCKED)) RETURNING id, lease, payload"},
    {"delete", "DELETE FROM jobs WHERE id = $1 AND lease = $2"},
    {"upsert", "INSERT INTO jobs (kind, key, payload) VALUES ($1, $2, $3) ON CONFLICT (kind, key)"
               " DO UPDATE SET payload = excluded.payload, due = excluded.due"},
    {"cancel", "DELETE FROM jobs WHERE kind = $1 AND key = $2"},
};

static void prepare(PGconn *session)
{
    payload();
    for (size_t i = 0; i < sizeof statements / sizeof *statements; i++) {
        PGresult *const result = PQprepare(session, statements[i][0], statements[i][1], 0, NULL);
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
    PGresult *const result = PQexec(own, "SELECT count(*) FROM jobs");
    require(PQntuples(result) == 1 && strtoll(PQgetvalue(result, 0, 0), NULL, 10) == wanted,
            "the table has the jobs that it should");
    PQclear(result);
}

static void insert(PGconn *session, int64_t number)
{
    (void)number;
    PQclear(change(session, "insert", 1, (const char *[]){KIND, payload(), NULL}));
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

static void see_one_through(int64_t number)
{
    insert(own, number);
    claimed = change(own, "claim one", 1, (const char *[]){KIND, NULL});
    delete_claimed(own, 0);
    PQclear(claimed);
}

static void alone(void)
{
    connect_own();
    call_now_and_then(see_one_through);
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
    transact_on_threads(prepare, insert);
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

static void create_in_postgres(void)
{
    own = open_session();
    run_command(own, "CREATE TABLE jobs (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,"
                     " kind text NOT NULL, key text, payload text NOT NULL,"
                     " due timestamptz NOT NULL DEFAULT now(), lease int NOT NULL DEFAULT 0);"
                     "CREATE INDEX ON jobs (kind, due)");
    if (param("keyed"))
        run_command(own, "CREATE UNIQUE INDEX ON jobs (kind, key)");
    prepare(own);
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
    const int64_t began = now_ns();
    for (int64_t left = count; left > 0; left -= BULK)
        (on_sqlite() ? insert_many_in_file : insert_many)(left < BULK ? left : BULK);
    if (count > 0)
        report("fill_ns", (double)(now_ns() - began) / (double)count);
    if (!on_sqlite() && param("keyed"))
        run_command(own, "UPDATE jobs SET key = 'key-' || id - 1");
}

static const program programs[] = {
    {"fill", fill},           {"work", work},     {"alone", alone},
    {"keyed-put", keyed_put}, {"cancel", cancel}, {"transact-put", transact_put},
    {"complete", complete},   {NULL, NULL},
};

const program *const contender_programs[] = {programs, NULL};
