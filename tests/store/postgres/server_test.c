/* Trouble with a PostgreSQL server, and races with other transactions. */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "store/store.h"
#include "tests/store/outage.h"
#include "tests/store/postgres/server.h"

#define OF_THE_STORE " FROM pg_stat_activity WHERE application_name = 'horae'"

static void crash(void)
{
    server_stop(SIGQUIT);
}

static void a_server_that_crashes_is_an_outage(void **state)
{
    (void)state;
    assert_rides_out(crash, server_start, "PostgreSQL: ");
}

/* A failover can leave a server read-only for a while. The sessions that begin meanwhile stay
 * read-only for as long as they last. */
static void turn_read_only(void)
{
    sql("ALTER DATABASE postgres SET default_transaction_read_only = on");
    sql("SELECT pg_terminate_backend(pid, 100000)" OF_THE_STORE);
}

static void turn_writable(void)
{
    sql("ALTER DATABASE postgres RESET default_transaction_read_only");
}

static void a_read_only_server_is_an_outage(void **state)
{
    (void)state;
    assert_rides_out(turn_read_only, turn_writable, "PostgreSQL: ");
    turn_read_only();
    replica *const one = DEFAULT_REPLICA;
    const horae_status status = horae_store_put(one->store, JOB(.kind = "k"), 1);
    turn_writable();
    assert_status(status, HORAE_STORE_FAILED);
    assert_mentions(last_message(one), "read-only");
    PUT(one, .kind = "k");
}

static void refuse_commits(void)
{
    sql("CREATE OR REPLACE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE 'not today' USING ERRCODE = 'io_error'; END $$;"
        "CREATE CONSTRAINT TRIGGER refuse AFTER INSERT OR UPDATE OR DELETE ON horae_jobs "
        "INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION refuse()");
}

static void allow_commits(void)
{
    sql("DROP TRIGGER refuse ON horae_jobs");
}

static void a_commit_that_fails_after_its_statements_succeeded_is_an_outage(void **state)
{
    (void)state;
    assert_rides_out(refuse_commits, allow_commits, "not today");
}

/* No file may be larger than a segment of the server's own log. */
static void restart_on_a_small_disk(void)
{
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    server_stop(SIGINT);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){16 << 20, before.rlim_max}), 0);
    server_start();
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
}

static void a_full_disk_refuses_puts_and_lets_jobs_finish(void **state)
{
    (void)state;
    static const char payload[6 << 20];
    const horae_stored_job large = {.kind = "k", .payload = payload, .size = sizeof payload};
    restart_on_a_small_disk();
    replica *const one = DEFAULT_REPLICA;
    sql("ALTER TABLE horae_jobs ALTER payload SET STORAGE EXTERNAL"); /* not compressed */
    for (int i = 0; i < 4; i++)
        assert_status(horae_store_put(one->store, &large, 1),
                      i < 2 ? HORAE_OK : HORAE_STORE_FAILED);
    assert_int_equal(one->errors, 1);
    assert_mentions(last_message(one), "could not extend file");
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(log->started, 2);
    sql("VACUUM FULL horae_jobs");
    assert_ok(horae_store_put(one->store, &large, 1));
}

/* If it did not, the server would keep a process waiting for each such put, and make them all in
 * the end. */
static void the_server_gives_up_a_put_that_waits_for_a_locked_table(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("BEGIN; LOCK horae_jobs");
    assert_mentions(put_within(one, horae_seconds(60)), "lock timeout");
    sql("COMMIT");
    PUT(one, .kind = "k");
    assert_int_equal(count_jobs("true"), 1);
}

static void a_call_waits_for_a_frozen_server_only_until_its_deadline(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 1);
    const pid_t backend =
        (pid_t)sql_integer("SELECT pid" OF_THE_STORE " ORDER BY backend_start DESC");
    assert_true(backend > 1 && kill(backend, SIGSTOP) == 0);
    const char *const problem = put_within(one, horae_ms(50));
    kill(backend, SIGCONT);
    assert_mentions(problem, "did not answer in time");
    assert_eventually(sql_integer("SELECT count(*)" OF_THE_STORE) == 0); /* it has hung up */
    PUT(one, .kind = "k");
}

static void a_locked_row_does_not_hold_up_other_jobs_renewals(void **state)
{
    (void)state;
    replica *const one = REPLICA(.lease = horae_seconds(3));
    run_log *const log = new_log(NULL, true);
    const horae_stored_job jobs[] = {{.kind = "k", .key = "locked"}, {.kind = "k"}};
    assert_ok(horae_store_put(one->store, jobs, 2));
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started >= 2);
    sql("BEGIN");
    assert_ok(database_put(one->store, rig_db(), jobs, 1));
    const int64_t lease_end = column("max(due)");
    assert_eventually(column("max(due)") > lease_end);
}

static void *cancel(void *store)
{
    static horae_status status;
    status = horae_store_cancel(store, "k", "a");
    return &status;
}

/* As when a handler completes its job and puts the next, in one transaction. */
static void a_cancel_that_deletes_a_job_says_so(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .key = "a");
    sql("BEGIN; DELETE FROM horae_jobs; INSERT INTO horae_jobs (kind, key) VALUES ('k', 'a')");
    const pthread_t thread = spawn(cancel, one->store);
    assert_eventually(sql_integer("SELECT count(*) FROM pg_locks WHERE NOT granted") == 1 ||
                      one->errors > 0);
    sql("COMMIT");
    void *status;
    pthread_join(thread, &status);
    assert_int_equal(count_jobs("true"), *(horae_status *)status != HORAE_OK);
}

static bool count_row(void *count, const hr_value columns[])
{
    (void)columns;
    ++*(int *)count;
    return true;
}

/* A job that was neither claimed nor foreseen would wait for the next poll. */
static void a_job_that_falls_due_during_a_batch_is_claimed_or_foreseen(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        "PERFORM pg_sleep_until(to_timestamp(max(due) / 1e6 + 0.001)) FROM horae_jobs; "
        "RETURN NULL; END $$;"
        "CREATE TRIGGER dawdle AFTER UPDATE ON horae_jobs EXECUTE FUNCTION dawdle()");
    PUT(one, .kind = "k", .delay = horae_ms(200));
    int claimed = 0;
    hr_batch batch = {.cursors = &(hr_cursor){.kind = "k", .most = 1},
                      .cursor_count = 1,
                      .holder = 1,
                      .total = 1,
                      .bytes = 1,
                      .take = count_row,
                      .context = &claimed,
                      .wants_soonest = true,
                      .soonest = INT64_MAX};
    hr_engine *const engine = one->store->engine;
    assert_true(engine->ops->batch(engine, &(hr_call){.deadline = patience_ends()}, &batch));
    assert_true(claimed == 1 || batch.soonest == column("due"));
}

/* One statement for each would not be done in the time that a call has. */
static void many_keyed_jobs_go_in_few_statements(void **state)
{
    (void)state;
    enum { JOBS = 2000 };
    static horae_stored_job jobs[JOBS];
    static char keys[JOBS][12];
    replica *const one = DEFAULT_REPLICA;
    sql("CREATE SEQUENCE statements; CREATE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN PERFORM nextval('statements'); RETURN NULL; END $$;"
        "CREATE TRIGGER tally AFTER INSERT ON horae_jobs EXECUTE FUNCTION tally()");
    for (int i = 0; i < JOBS; i++) {
        (void)snprintf(keys[i], sizeof keys[i], "%d", i);
        jobs[i] = (horae_stored_job){.kind = "k", .key = i % 3 ? keys[i] : NULL};
    }
    assert_ok(horae_store_put(one->store, jobs, JOBS));
    assert_int_equal(count_jobs("true"), JOBS);
    assert_between(sql_integer("SELECT last_value FROM statements"), 1, 20);
}

/* A put of one job replaces a waiting job with a statement of its own. */
static void a_job_replaces_another_in_the_same_way_alone_and_among_others(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    const int64_t old_due = now_us() - 10 * MINUTE_US;
    const int64_t times[] = {0, old_due - MINUTE_US, old_due + MINUTE_US, old_due + 99 * MINUTE_US};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        sql("TRUNCATE horae_jobs;"
            "INSERT INTO horae_jobs (kind, key, due, written, order_name, has_turn, attempts, slot,"
            "   started, missed, streak, crashes, last_error, fence, cancelled, rescued, saved,"
            "   reason, explanation)"
            " SELECT 'k', key, %" PRId64 ", 1, 'o', true, 1, 1, 1, 1, 1, 1, 1, 1, 1, true, 's',"
            "   'r', 'e' FROM unnest('{a, b}'::text[]) key",
            old_due);
        const int64_t old_id = column("max(id)");
        horae_stored_job jobs[] = {
            {.kind = "k", TEXT("new"), .priority = 1, .group = "g", .last = true},
            {.kind = "other"}};
        jobs[0].at.unix_ns = times[i] * 1000;
        for (size_t count = 1; count <= 2; count++) {
            jobs[0].key = count == 1 ? "a" : "b";
            assert_ok(horae_store_put(one->store, jobs, count));
        }
        assert_true(column("min(id)") > old_id);
        assert_int_equal(sql_integer("SELECT count(DISTINCT to_jsonb(j) - 'id' - 'key')"
                                     " FROM horae_jobs j WHERE kind = 'k'"),
                         1);
    }
}

/* While a put has a running job's row locked, the job cannot be renewed or completed. The trigger
 * notes each transaction that has locked it. */
static void a_put_locks_a_running_job_for_only_one_commit(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("INSERT INTO horae_jobs (kind, key, state) VALUES ('k', 'a', 'running');"
        "CREATE TABLE lockers (id bigint);"
        "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        " INSERT INTO lockers SELECT txid_current() FROM horae_jobs"
        "   WHERE xmax::text::bigint = txid_current() %% 4294967296;"
        " RETURN NULL; END $$;"
        "CREATE TRIGGER note AFTER INSERT ON horae_jobs EXECUTE FUNCTION note()");
    PUT(one, .kind = "k", .key = "a");
    assert_int_equal(count_jobs("state = 'running' AND next_due IS NOT NULL"), 1);
    assert_int_equal(sql_integer("SELECT count(DISTINCT id) FROM lockers"), 1);
}

/* The server keeps each notification until every listener has read it, and refuses more when full.
 */
static void notifications_are_read_while_no_job_can_be_taken(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 1);
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k");
    assert_eventually(log->started == 1);
    assert_eventually(sql_integer("SELECT count(*)" OF_THE_STORE
                                  " AND query LIKE 'LISTEN%%' AND state = 'idle'") == 1);
    for (int i = 0; i < 2; i++) {
        sql("SELECT pg_notify('horae_jobs', i || repeat('.', 7000)) FROM generate_series(1, 300) "
            "i");
        assert_eventually(sql_integer("SELECT (pg_notification_queue_usage() = 0)::integer"));
    }
}

static _Atomic(horae_run *) shown_run;

/* Holds a run whose job the test can complete on its own connection. */
static int show_run(void *log, horae_run *run)
{
    shown_run = run;
    return logged(log, run);
}

static void note_cleanup(void *log)
{
    ((run_log *)log)->cleanups++;
}

static run_log *hold_a_run(const replica *self)
{
    run_log *const log = new_log(NULL, true);
    log->stubborn = true;
    assert_ok(horae_store_handle(
        self->store, (horae_task){.fn = show_run, .arg = log, .cleanup = note_cleanup, .name = "k"},
        NULL));
    PUT(self, .kind = "k", .key = "a");
    assert_eventually(log->started >= 1);
    return log;
}

static void *complete_shown_run(void *db)
{
    const bool done = database_run(db, "BEGIN", NULL) &&
                      database_complete(shown_run, db) == HORAE_OK &&
                      database_run(db, "COMMIT", NULL);
    return done ? db : NULL;
}

static void a_completion_that_waited_for_a_put_of_its_key_promotes_that_job(void **state)
{
    (void)state;
    replica *const one = REPLICA(.lease = horae_hours(1));
    run_log *const log = hold_a_run(one);
    connection *const db = database_connect(database_name());
    sql("BEGIN");
    assert_ok(database_put(one->store, rig_db(), JOB(.kind = "k", .key = "a", TEXT("next")), 1));
    const pthread_t thread = spawn(complete_shown_run, db);
    assert_eventually(sql_integer("SELECT count(*) FROM pg_locks WHERE NOT granted") == 1);
    sql("COMMIT");
    void *completed;
    pthread_join(thread, &completed);
    database_disconnect(db);
    assert_non_null(completed);
    log->let_go = 9;
    assert_eventually(log->ended == 2);
    assert_string_equal(log->runs[1].payload, "next");
}

static void serializable_puts_of_different_keys_both_commit(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    connection *const other = database_connect(database_name());
    sql("BEGIN ISOLATION LEVEL SERIALIZABLE");
    assert_true(database_run(other, "BEGIN ISOLATION LEVEL SERIALIZABLE", NULL));
    assert_ok(database_put(one->store, rig_db(), JOB(.kind = "k", .key = "a"), 1));
    assert_ok(database_put(one->store, other, JOB(.kind = "k", .key = "b"), 1));
    assert_ok(database_put(one->store, rig_db(), JOB(.kind = "k", .key = "c"), 1));
    sql("COMMIT");
    assert_true(database_run(other, "COMMIT", NULL));
    database_disconnect(other);
    assert_int_equal(count_jobs("true"), 3);
}

static void a_completion_that_is_left_open_frees_its_job_after_a_lease(void **state)
{
    (void)state;
    replica *const one = REPLICA(.lease = horae_seconds(2), .concurrency = 1);
    run_log *const log = hold_a_run(one);
    connection *const frozen = database_connect(database_name());
    assert_true(database_run(frozen, "BEGIN", NULL));
    assert_ok(database_complete(shown_run, frozen));
    log->let_go = 9;
    assert_eventually(log->ended == 2 && count_jobs("true") == 0);
    assert_false(database_run(frozen, "COMMIT", NULL));
    database_disconnect(frozen);
}

static void that_limit_is_for_one_transaction_and_keeps_a_shorter_one(void **state)
{
    (void)state;
    static const char *const limits[][2] = {{"0", "1h"},     {"1d", "1h"},
                                            {"61min", "1h"}, {"59min", "59min"},
                                            {"90s", "90s"},  {"90001ms", "90001ms"}};
    hold_a_run(REPLICA(.lease = horae_hours(1)));
    for (size_t i = COUNT_OF(limits); i-- > 0;) {
        sql("SET idle_in_transaction_session_timeout = '%s'", limits[i][0]);
        sql("BEGIN");
        assert_ok(database_complete(shown_run, rig_db()));
        assert_string_equal(sql_text("SHOW idle_in_transaction_session_timeout"), limits[i][1]);
        sql("%s", i > 0 ? "ROLLBACK" : "COMMIT");
    }
    assert_string_equal(sql_text("SHOW idle_in_transaction_session_timeout"), "0");
}

static void a_completion_does_not_make_the_server_compile_an_applications_trigger(void **state)
{
    (void)state;
    hold_a_run(REPLICA(.lease = horae_hours(1)));
    sql("CREATE TABLE seen (jit text); CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql AS"
        " $$ BEGIN INSERT INTO seen VALUES (current_setting('jit')); RETURN NULL; END $$;"
        "CREATE TRIGGER look AFTER DELETE ON horae_jobs FOR EACH ROW EXECUTE FUNCTION look()");
    sql("BEGIN; SET LOCAL jit = on");
    assert_ok(database_complete(shown_run, rig_db()));
    assert_string_equal(sql_text("SHOW jit"), "on");
    sql("COMMIT");
    assert_string_equal(sql_text("SELECT jit FROM seen"), "off");
}

static void *close_with_grace(void *self)
{
    close_replica(self, HORAE_FOREVER);
    return NULL;
}

static void a_close_with_grace_waits_for_a_finished_jobs_locked_row(void **state)
{
    (void)state;
    replica *const one = REPLICA(.lease = horae_hours(1));
    run_log *const log = hold_a_run(one);
    sql("CREATE SEQUENCE batches; CREATE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN PERFORM nextval('batches'); RETURN NULL; END $$;"
        "CREATE TRIGGER tally AFTER DELETE ON horae_jobs EXECUTE FUNCTION tally()");
    sql("BEGIN; SELECT 1 FROM horae_jobs FOR UPDATE");
    const pthread_t thread = spawn(close_with_grace, one);
    log->let_go++;
    assert_eventually(log->cleanups == 1 || sql_integer("SELECT last_value FROM batches") > 10);
    sql("COMMIT");
    pthread_join(thread, NULL);
    assert_int_equal(count_jobs("true"), 0);
}

static void a_close_with_no_grace_does_not(void **state)
{
    (void)state;
    replica *const one = REPLICA(.lease = horae_hours(1));
    run_log *const log = hold_a_run(one);
    sql("BEGIN; SELECT 1 FROM horae_jobs FOR UPDATE");
    log->let_go++;
    close_replica(one, NOW);
    assert_int_equal(count_jobs("state = 'running'"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_server_that_crashes_is_an_outage),
        rig_test(a_read_only_server_is_an_outage),
        rig_test(a_commit_that_fails_after_its_statements_succeeded_is_an_outage),
        rig_test(a_full_disk_refuses_puts_and_lets_jobs_finish),
        rig_test(the_server_gives_up_a_put_that_waits_for_a_locked_table),
        rig_test(a_call_waits_for_a_frozen_server_only_until_its_deadline),
        rig_test(a_locked_row_does_not_hold_up_other_jobs_renewals),
        rig_test(a_cancel_that_deletes_a_job_says_so),
        rig_test(a_job_that_falls_due_during_a_batch_is_claimed_or_foreseen),
        rig_test(many_keyed_jobs_go_in_few_statements),
        rig_test(a_job_replaces_another_in_the_same_way_alone_and_among_others),
        rig_test(a_put_locks_a_running_job_for_only_one_commit),
        rig_test(notifications_are_read_while_no_job_can_be_taken),
        rig_test(a_completion_that_is_left_open_frees_its_job_after_a_lease),
        rig_test(that_limit_is_for_one_transaction_and_keeps_a_shorter_one),
        rig_test(a_completion_does_not_make_the_server_compile_an_applications_trigger),
        rig_test(a_completion_that_waited_for_a_put_of_its_key_promotes_that_job),
        rig_test(serializable_puts_of_different_keys_both_commit),
        rig_test(a_close_with_grace_waits_for_a_finished_jobs_locked_row),
        rig_test(a_close_with_no_grace_does_not),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
