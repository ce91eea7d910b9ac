/* Sharing a PostgreSQL server: with other stores, with callers, and with a replica that freezes. */
#include <libpq-fe.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/store/child.h"
#include "tests/store/postgres/server.h"
#include "tests/store/rig.h"

#define LOCKS_AWAITED sql_integer("SELECT count(*) FROM pg_locks WHERE NOT granted")

/* In a child: claims until it is killed. */
static int serve(const char *name)
{
    static run_log log;
    horae_scheduler *scheduler;
    horae_store *store;
    if (horae_scheduler_create(NULL, &scheduler) != HORAE_OK ||
        database_open(name, &(horae_store_options){.scheduler = scheduler}, &store) != HORAE_OK ||
        horae_store_handle(store, (horae_task){.fn = logged, .arg = &log, .name = "k"}, NULL) !=
            HORAE_OK)
        return 1;
    return (int)sleep(100);
}

/* In a child. The keys are short, so each statement is small, but together they fill a socket. */
static int put_many(const char *name)
{
    enum { COUNT = 25000 };
    static char keys[COUNT][12];
    static horae_stored_job jobs[COUNT];
    for (int i = 0; i < COUNT; i++) {
        (void)snprintf(keys[i], sizeof keys[i], "%d", i);
        jobs[i] = (horae_stored_job){.kind = "newsletter", .key = keys[i]};
    }
    horae_store *store;
    return database_open(name, NULL, &store) != HORAE_OK ||
           horae_store_put(store, jobs, COUNT) != HORAE_OK;
}

/* A trigger holds the child's first update until the child has been frozen. */
static void assert_frozen_child_lets_go(const char *role)
{
    sql("CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS "
        "$$ BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END $$;"
        "CREATE TRIGGER hold BEFORE UPDATE ON horae_jobs FOR EACH ROW EXECUTE FUNCTION hold();"
        "SELECT pg_advisory_lock(1)");
    const pid_t frozen = child_start(role);
    assert_eventually(LOCKS_AWAITED == 1);
    kill(frozen, SIGSTOP);
    sql("SELECT pg_advisory_unlock(1)");
    const bool unlocked =
        database_run(rig_db(), "BEGIN; SET LOCAL lock_timeout = '20s'; LOCK horae_jobs", NULL);
    sql("ROLLBACK");
    kill(frozen, SIGKILL);
    child_await(frozen);
    assert_true(unlocked);
}

static void assert_frozen_claim_holds_no_lock(const char *insert)
{
    close_replica(DEFAULT_REPLICA, NOW);
    sql("%s", insert);
    assert_frozen_child_lets_go("serve");
    assert_int_equal(count_jobs("state = 'running'"), 1);
}

static void a_replica_that_freezes_while_it_claims_a_large_payload_holds_no_lock(void **state)
{
    (void)state;
    assert_frozen_claim_holds_no_lock(
        "INSERT INTO horae_jobs (kind, payload) SELECT 'k', repeat('x', 3000000)::bytea");
}

/* A long cron stands in for many small jobs. */
static void nor_does_one_whose_rows_are_large_without_it(void **state)
{
    (void)state;
    assert_frozen_claim_holds_no_lock(
        "INSERT INTO horae_jobs (kind, cron) SELECT 'k', repeat('x', 3000000)");
}

static void one_that_freezes_while_it_puts_many_keys_lets_them_go(void **state)
{
    (void)state;
    close_replica(DEFAULT_REPLICA, NOW);
    assert_frozen_child_lets_go("put");
}

static void large_and_small_payloads_arrive_in_their_order(void **state)
{
    (void)state;
    replica *const one =
        start_replica((horae_store_options){0}, (horae_scheduler_options){.threads = 1});
    run_log *const log = new_log(NULL, false);
    sql("INSERT INTO horae_jobs (kind, payload) "
        "SELECT 'k', repeat(chr(48 + i), 1 + i %% 2 * 5000)::bytea FROM generate_series(0, 39) i");
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->ended == 40);
    for (int i = 0; i < 40; i++)
        assert_true(log->runs[i].payload[0] == '0' + i && (log->runs[i].payload[1] != 0) == i % 2);
}

static const horae_stored_job backwards[] = {{.kind = "k", .key = "b"}, {.kind = "k", .key = "a"}};

static void *put_backwards(void *store)
{
    return horae_store_put(store, backwards, 2) == HORAE_OK ? store : NULL;
}

static void keyed_puts_lock_their_keys_in_one_order(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("BEGIN");
    assert_ok(database_put(one->store, rig_db(), &backwards[1], 1));
    const pthread_t thread = spawn(put_backwards, one->store);
    assert_eventually(LOCKS_AWAITED == 1);
    sql("SET LOCAL lock_timeout = '100ms'");
    const horae_status status = database_put(one->store, rig_db(), &backwards[0], 1);
    sql("COMMIT");
    void *put;
    pthread_join(thread, &put);
    assert_ok(status);
    assert_non_null(put);
}

/* Who sent the next notification. */
static int await_notifier(void)
{
    PGnotify *notice;
    assert_eventually(PQconsumeInput((PGconn *)rig_db()) &&
                      (notice = PQnotifies((PGconn *)rig_db())));
    const int sender = notice->be_pid;
    PQfreemem(notice);
    return sender;
}

/* A NOTIFY in the transaction itself would make the whole server commit one at a time. */
static void a_callers_put_is_announced_after_its_commit_and_from_outside_it(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    connection *const db = database_connect(database_name());
    sql("LISTEN horae_jobs");
    for (size_t count = 1; count <= 2; count++) {
        assert_true(database_run(db, "BEGIN", NULL));
        assert_ok(database_put(one->store, db, backwards, count));
        assert_true(database_run(db, "COMMIT", NULL));
        if (count == 2)
            close_replica(one, NOW);
        assert_int_not_equal(await_notifier(), PQbackendPID((PGconn *)db));
    }
    database_disconnect(db);
}

static int complete_on(void *db, horae_run *run)
{
    horae_run_no_retry(run);
    return (int)database_complete(run, db);
}

static void a_connection_that_leads_to_another_table_is_refused(void **state)
{
    (void)state;
    static const char *const others[] = {"dbname=empty", "dbname=shard",
                                         "options=--search_path=tenant"};
    sql("CREATE DATABASE empty");
    sql("CREATE DATABASE shard");
    sql("CREATE SCHEMA tenant");
    replica *const one = DEFAULT_REPLICA;
    for (int i = 0; i < 3; i++) {
        server_connect_with(others[i]);
        if (i > 0)
            close_replica(DEFAULT_REPLICA, NOW);
        connection *const db = database_connect(database_name());
        assert_true(database_run(db, "BEGIN", NULL));
        assert_status(database_put(one->store, db, JOB(.kind = "k"), 1), HORAE_INVALID);
        assert_mentions(last_message(one), "another database");
        assert_ok(horae_store_handle(
            one->store, (horae_task){.fn = complete_on, .arg = db, .name = others[i]}, NULL));
        PUT(one, .kind = others[i]);
        assert_eventually(one->failures == i + 1);
        assert_int_equal(one->last_failure, HORAE_INVALID);
        assert_int_equal(PQtransactionStatus((PGconn *)db), PQTRANS_INTRANS);
        database_disconnect(db);
    }
}

/* A failover may leave the old primary up, with a caller still connected to it. */
static void so_is_one_to_the_table_that_the_store_has_left(void **state)
{
    (void)state;
    sql("CREATE USER mover SUPERUSER; CREATE SCHEMA moved");
    server_connect_with("options=--search_path=moved");
    close_replica(DEFAULT_REPLICA, NOW);
    server_connect_with("user=mover");
    replica *const one = DEFAULT_REPLICA;
    sql("ALTER USER mover SET search_path = moved");
    sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'mover'");
    assert_eventually(horae_store_put(one->store, JOB(.kind = "k"), 1) == HORAE_OK &&
                      sql_integer("SELECT count(*) FROM moved.horae_jobs") > 0);
    assert_status(database_put(one->store, rig_db(), JOB(.kind = "k"), 1), HORAE_INVALID);
}

static void jobs_run_when_the_server_has_room_for_only_one_connection(void **state)
{
    (void)state;
    close_replica(DEFAULT_REPLICA, NOW);
    sql("CREATE USER frugal CONNECTION LIMIT 1; GRANT USAGE ON SCHEMA public TO frugal;"
        "GRANT ALL ON ALL TABLES IN SCHEMA public TO frugal");
    server_connect_with("user=frugal");
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    for (int i = 1; i <= 5; i++) {
        PUT(one, .kind = "k");
        assert_eventually(log->ended == i);
    }
    assert_int_equal(one->errors, 0);
}

int main(int argc, char **argv)
{
    if (argc == 3)
        return strcmp(argv[1], "put") == 0 ? put_many(argv[2]) : serve(argv[2]);
    const struct CMUnitTest tests[] = {
        rig_test(a_replica_that_freezes_while_it_claims_a_large_payload_holds_no_lock),
        rig_test(nor_does_one_whose_rows_are_large_without_it),
        rig_test(one_that_freezes_while_it_puts_many_keys_lets_them_go),
        rig_test(large_and_small_payloads_arrive_in_their_order),
        rig_test(keyed_puts_lock_their_keys_in_one_order),
        rig_test(a_callers_put_is_announced_after_its_commit_and_from_outside_it),
        rig_test(a_connection_that_leads_to_another_table_is_refused),
        rig_test(so_is_one_to_the_table_that_the_store_has_left),
        rig_test(jobs_run_when_the_server_has_room_for_only_one_connection),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
