/* Sharing an SQLite file, and a connection, with the application. */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/store/outage.h"

static void only_a_new_file_gets_a_write_ahead_log(void **state)
{
    (void)state;
    close_replica(DEFAULT_REPLICA, NOW);
    assert_string_equal(sql_text("PRAGMA journal_mode"), "wal");
    sql("PRAGMA journal_mode = DELETE; DROP TABLE horae_jobs; DROP TABLE horae_schema");
    PUT(DEFAULT_REPLICA, .kind = "k");
    assert_int_equal(count_jobs("true"), 1);
    assert_string_equal(sql_text("PRAGMA journal_mode"), "delete");
}

static void a_database_in_utf16_gives_its_text_in_utf8(void **state)
{
    (void)state;
    sql("PRAGMA encoding = 'UTF-16le'; CREATE TABLE orders (n)");
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "caf\xc3\xa9", .key = "a key", TEXT("bytes"));
    sql("INSERT INTO horae_jobs (kind, payload) VALUES ('caf\xc3\xa9', 'text')");
    horae_stored_info *jobs;
    size_t count;
    assert_ok(horae_store_jobs(one->store, NULL, 0, 9, &jobs, &count));
    assert_string_equal(jobs[0].job.key, "a key");
    assert_string_equal(jobs[0].job.payload, "bytes");
    assert_string_equal(jobs[1].job.payload, "text");
    free(jobs);
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "caf\xc3\xa9", log, PLAINLY);
    assert_eventually(log->ended == 2);
}

static void a_value_of_the_wrong_type_is_refused_or_read_as_text(void **state)
{
    (void)state;
    static const char *const refused[] = {
        "INSERT INTO horae_jobs (kind) VALUES (x'6b')",
        "INSERT INTO horae_jobs (kind, key) VALUES ('k', x'6b')",
        "INSERT INTO horae_jobs (kind, due) VALUES ('k', '2030-01-01')",
        "INSERT INTO horae_jobs (kind, due) VALUES ('k', 1.5)",
        "INSERT INTO horae_jobs (kind, due) VALUES ('k', 1e30)",
        "INSERT INTO horae_jobs (kind, due) VALUES ('k', x'31')",
        "INSERT INTO horae_jobs (kind) VALUES (x'')",
        "INSERT INTO horae_jobs (kind, state) VALUES ('k', 'done')"};
    replica *const one = REPLICA(.concurrency = 1);
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(database_run(rig_db(), refused[i], NULL));
    sql("INSERT INTO horae_jobs (kind, payload) VALUES ('k', 42), ('k', 1.5), ('k', '')");
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->ended == 3);
    assert_string_equal(log->runs[0].payload, "42");
    assert_string_equal(log->runs[1].payload, "1.5");
    assert_string_equal(log->runs[2].payload, "");
}

static void a_put_leaves_the_callers_last_row_id_alone(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("CREATE TABLE orders (id INTEGER PRIMARY KEY); BEGIN; INSERT INTO orders VALUES (77)");
    assert_ok(database_put(one->store, rig_db(), JOB(.kind = "k"), 1));
    assert_int_equal(sql_integer("SELECT last_insert_rowid()"), 77);
}

/* Without a write-ahead log, a commit has to wait for every reader. */
static void a_put_that_cannot_commit_leaves_no_transaction_open(void **state)
{
    (void)state;
    sql("CREATE TABLE orders (n)");
    replica *const one = DEFAULT_REPLICA;
    connection *const writer = database_connect(database_name());
    sqlite3_busy_timeout((sqlite3 *)writer, 0);
    sql("BEGIN; SELECT * FROM orders");
    assert_status(database_put(one->store, writer, JOB(.kind = "k"), 1), HORAE_STORE_FAILED);
    assert_mentions(last_message(one), "locked");
    sql("COMMIT");
    assert_ok(database_put(one->store, writer, JOB(.kind = "k"), 1));
    database_disconnect(writer);
    assert_int_equal(count_jobs("true"), 1);
}

/* While it waited it would keep the application's other readers out. */
static void a_call_that_changes_nothing_does_not_wait_for_readers(void **state)
{
    (void)state;
    sql("CREATE TABLE orders (n)");
    replica *const one = DEFAULT_REPLICA;
    sql("BEGIN; SELECT * FROM orders");
    assert_status(horae_store_remove(one->store, 1), HORAE_TOO_LATE);
}

static void a_put_that_fails_halfway_leaves_the_callers_transaction_as_it_was(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("CREATE TRIGGER picky BEFORE INSERT ON horae_jobs WHEN new.kind = 'bad' "
        "BEGIN SELECT raise(ABORT, 'not that kind'); END;"
        "BEGIN; INSERT INTO horae_jobs (kind) VALUES ('kept')");
    const horae_stored_job jobs[] = {{.kind = "good"}, {.kind = "bad"}};
    assert_status(database_put(one->store, rig_db(), jobs, 2), HORAE_STORE_FAILED);
    assert_mentions(last_message(one), "not that kind");
    sql("COMMIT");
    assert_status(horae_store_put(one->store, jobs, 2), HORAE_STORE_FAILED);
    assert_string_equal(sql_text("SELECT group_concat(kind) FROM horae_jobs"), "kept");
}

static int complete_on(void *db, horae_run *run)
{
    horae_run_no_retry(run);
    return (int)database_complete(run, db);
}

static void a_connection_to_another_file_is_refused(void **state)
{
    (void)state;
    char path[200];
    (void)snprintf(path, sizeof path, "%s/other.db", rig_folder());
    horae_store *other;
    assert_ok(database_open(path, NULL, &other));
    horae_store_close(other, NOW);
    replica *const one = DEFAULT_REPLICA;
    const char *const names[] = {path, ":memory:"};
    for (int i = 0; i < 2; i++) {
        connection *const db = database_connect(names[i]);
        assert_true(database_run(db, "BEGIN", NULL));
        assert_status(database_put(one->store, db, JOB(.kind = "k"), 1), HORAE_INVALID);
        assert_mentions(last_message(one), "another file");
        assert_ok(horae_store_handle(
            one->store, (horae_task){.fn = complete_on, .arg = db, .name = names[i]}, NULL));
        PUT(one, .kind = names[i]);
        assert_eventually(one->failures == i + 1);
        assert_int_equal(one->last_failure, HORAE_INVALID);
        database_disconnect(db);
    }
}

static void a_connection_by_another_name_is_accepted(void **state)
{
    (void)state;
    char path[200];
    (void)snprintf(path, sizeof path, "%s/./link.db", rig_folder());
    replica *const one = DEFAULT_REPLICA;
    assert_int_equal(symlink(database_name(), path), 0);
    connection *const db = database_connect(path);
    assert_ok(database_put(one->store, db, JOB(.kind = "k"), 1));
    database_disconnect(db);
    assert_int_equal(count_jobs("true"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(only_a_new_file_gets_a_write_ahead_log),
        rig_test(a_database_in_utf16_gives_its_text_in_utf8),
        rig_test(a_value_of_the_wrong_type_is_refused_or_read_as_text),
        rig_test(a_put_leaves_the_callers_last_row_id_alone),
        rig_test(a_put_that_cannot_commit_leaves_no_transaction_open),
        rig_test(a_call_that_changes_nothing_does_not_wait_for_readers),
        rig_test(a_put_that_fails_halfway_leaves_the_callers_transaction_as_it_was),
        rig_test(a_connection_to_another_file_is_refused),
        rig_test(a_connection_by_another_name_is_accepted),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
