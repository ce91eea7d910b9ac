/* Making the tables, and opening ones that are there. */
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include <stdio.h>
#include <unistd.h>

#include "tests/store/child.h"
#include "tests/store/rig.h"

/* In a child: stops until it is told to go on, and then opens the store and puts a job. */
static int open_and_put(const char *name)
{
    horae_store *store;
    (void)raise(SIGSTOP);
    const bool well = database_open(name, NULL, &store) == HORAE_OK &&
                      horae_store_put(store, JOB(.kind = "k"), 1) == HORAE_OK;
    horae_store_close(store, NOW);
    return !well;
}

static void processes_make_the_schema_at_once(void **state)
{
    (void)state;
    pid_t children[6];
    for (size_t i = 0; i < COUNT_OF(children); i++)
        children[i] = child_start("open and put");
    for (size_t i = 0; i < COUNT_OF(children); i++)
        assert_int_equal(waitpid(children[i], NULL, WUNTRACED), children[i]);
    for (size_t i = 0; i < COUNT_OF(children); i++)
        kill(children[i], SIGCONT);
    for (size_t i = 0; i < COUNT_OF(children); i++)
        assert_int_equal(child_await(children[i]), 0);
    assert_int_equal(count_jobs("true"), COUNT_OF(children));
    assert_int_equal(sql_integer("SELECT count(*) FROM horae_schema"), 1);
}

static void the_tables_live_beside_the_applications(void **state)
{
    (void)state;
    sql("CREATE TABLE orders (n integer); INSERT INTO orders VALUES (7)");
    assert_mentions(refusal_to_open(database_name(), (horae_store_options){.must_exist = true},
                                    HORAE_STORE_FAILED),
                    "no horae tables");
    assert_false(database_run(rig_db(), "SELECT * FROM horae_schema", NULL));
    PUT(DEFAULT_REPLICA, .kind = "k");
    PUT(REPLICA(.must_exist = true), .kind = "k");
    assert_int_equal(count_jobs("true"), 2);
    assert_int_equal(sql_integer("SELECT n FROM orders"), 7);
}

static void assert_refused(const char *cause)
{
    assert_mentions(refusal_to_open(database_name(), (horae_store_options){0}, HORAE_STORE_FAILED),
                    cause);
}

static void a_newer_or_unknown_format_is_refused_and_left_as_it_is(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k");
    close_replica(one, NOW);
    sql("UPDATE horae_schema SET version = 3");
    assert_refused("newer format");
    assert_int_equal(sql_integer("SELECT version FROM horae_schema"), 3);
    sql("UPDATE horae_schema SET version = -1");
    assert_refused("horae_schema holds no version");
    sql("DELETE FROM horae_schema");
    assert_refused("horae_schema holds no version");
    assert_int_equal(sql_integer("SELECT count(*) FROM horae_schema"), 0);
    assert_int_equal(count_jobs("state = 'waiting'"), 1);
}

/* ---- a newer format that comes while the store is open ---- */

static void a_newer_format_stops_puts_changes_and_queries(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .key = "a");
    const int64_t id = column("id");
    const horae_stored_job jobs[] = {{.kind = "k"}, {.kind = "k", .key = "a"}};
    horae_stored_count *counts;
    size_t count;
    for (int call = 0; call < 8; call++) {
        sql("UPDATE horae_schema SET version = 3");
        const horae_status status =
            call == 0   ? horae_store_cancel(one->store, "k", "a")
            : call == 1 ? horae_store_counts(one->store, &counts, &count)
            : call < 5  ? horae_store_put(one->store, &jobs[call == 3], call == 4 ? 2 : 1)
                        : database_put(one->store, rig_db(), &jobs[call == 6], call == 7 ? 2 : 1);
        assert_status(status, HORAE_STORE_FAILED);
        assert_int_equal(one->errors, call + 1);
        assert_mentions(last_message(one), "newer format");
        /* The next call then has a connection from before the change, and its own complaint. */
        sql("UPDATE horae_schema SET version = 2");
        assert_ok(horae_store_counts(one->store, &counts, &count));
        free(counts);
    }
    assert_true(count_jobs("true") == 1 && column("id") == id);
}

static void a_newer_format_stops_claims_and_the_writes_of_runs(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    PUT(one, .kind = "k");
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started == 1);
    sql("UPDATE horae_schema SET version = 3");
    log->let_go = 2;
    assert_eventually(one->errors > 0 && log->ended == 1);
    assert_mentions(last_message(one), "newer format");
    sql("INSERT INTO horae_jobs (kind) VALUES ('k')");
    close_replica(one, HORAE_FOREVER);
    assert_true(log->started == 1 && count_jobs("state = 'running'") == 1);
    assert_int_equal(count_jobs("state = 'waiting'"), 1);
}

static int complete_under_a_newer_format(void *status, horae_run *run)
{
    connection *const db = database_connect(database_name());
    const bool begun = database_run(db, "UPDATE horae_schema SET version = 3", NULL) &&
                       database_run(db, "BEGIN", NULL);
    const horae_status completed = begun ? database_complete(run, db) : HORAE_INVALID;
    database_run(db, "COMMIT", NULL);
    database_disconnect(db);
    *(atomic_int *)status = (int)completed;
    return 0;
}

static void a_newer_format_stops_a_completion_on_the_callers_connection(void **state)
{
    (void)state;
    static atomic_int status = -1;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k");
    assert_ok(horae_store_handle(
        one->store, (horae_task){.fn = complete_under_a_newer_format, .arg = &status, .name = "k"},
        NULL));
    assert_eventually(status != -1);
    assert_int_equal(status, HORAE_STORE_FAILED);
    assert_mentions(last_message(one), "newer format");
    assert_int_equal(count_jobs("state = 'running'"), 1);
}

/* ---- other programs' tables and rows ---- */

static void anothers_table_of_the_same_name_is_left_as_it_is(void **state)
{
    (void)state;
    sql("CREATE TABLE horae_jobs (n integer); INSERT INTO horae_jobs VALUES (7)");
    assert_refused("already exists");
    assert_int_equal(column("n"), 7);
    assert_false(database_run(rig_db(), "SELECT * FROM horae_schema", NULL));
}

static void triggers_that_are_gone_are_put_back_and_no_job_is_left_waiting(void **state)
{
    (void)state;
    close_replica(DEFAULT_REPLICA, NOW);
    sql("DROP INDEX horae_jobs_lane; DROP TRIGGER horae_inserted %s;"
        "INSERT INTO horae_jobs (kind, priority, order_name) VALUES ('k', 1, NULL), ('k', 0, 'o')",
        database_is_postgres ? "ON horae_jobs" : "");
    HANDLE(DEFAULT_REPLICA, "k", new_log(NULL, false), PLAINLY);
    assert_eventually(count_jobs("true") == 0);
    assert_false(
        database_run(rig_db(), "INSERT INTO horae_jobs (kind, priority) VALUES ('k', 9)", NULL));
    sql("DROP INDEX horae_jobs_lane");
}

static void a_plain_insert_waits_behind_the_jobs_that_were_due_before_it(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 1);
    run_log *const log = new_log(NULL, false);
    PUT(one, .kind = "k", TEXT("first"), .at = {(now_us() - MINUTE_US) * 1000});
    sql("INSERT INTO horae_jobs (kind, payload) VALUES ('k', 'second')");
    assert_true(column("max(due)") <= now_us());
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->ended == 2);
    assert_string_equal(log->runs[0].payload, "first");
}

/* As version 0.2 left such jobs when it had claimed them, and closed before they were dead. */
static void claim_and_give_back(void)
{
    sql("UPDATE horae_jobs SET fence = 1, written = %" PRId64 ", "
        "last_error = CASE WHEN key IN ('s', 'ms') THEN %d ELSE 0 END",
        now_us(), HORAE_INVALID);
}

static void a_due_in_seconds_or_milliseconds_turns_dead(void **state)
{
    (void)state;
    for (int given_back = 0; given_back < 2; given_back++) {
        replica *const one = DEFAULT_REPLICA;
        const int64_t soon = now_us() + HOUR_US;
        sql("DELETE FROM horae_jobs; INSERT INTO horae_jobs (kind, key, due) VALUES ('k', 's', "
            "%" PRId64 "), ('k', 'ms', %" PRId64 "), ('k', 'zero', 0)",
            soon / SECOND_US, soon / 1000);
        PUT(one, .kind = "k", .at = {soon / 1000});
        PUT(one, .kind = "k", .at = {soon});
        if (given_back)
            claim_and_give_back();
        run_log *const log = new_log(NULL, false);
        HANDLE(one, "k", log, PLAINLY);
        assert_eventually(count_jobs("state <> 'dead'") == 0);
        close_replica(one, HORAE_FOREVER);
        assert_true(log->started == 3 && one->failures == 2);
        assert_mentions(sql_text("SELECT reason FROM horae_jobs WHERE key = 's'"), "in seconds");
        assert_mentions(sql_text("SELECT reason FROM horae_jobs WHERE key = 'ms'"),
                        "in milliseconds");
    }
}

static int refuse_to_retry(void *arg, horae_run *run)
{
    (void)arg;
    horae_run_no_retry(run);
    return 22;
}

static void with_no_failure_hook_stderr_says_which_job_died_and_why(void **state)
{
    (void)state;
    horae_scheduler *const scheduler = new_scheduler((horae_scheduler_options){.threads = 1});
    horae_store *store;
    assert_ok(
        database_open(database_name(), &(horae_store_options){.scheduler = scheduler}, &store));
    sql("INSERT INTO horae_jobs (kind, key, cron, period) VALUES ('k\"\n', NULL, NULL, NULL), "
        "('k\"\n', 'a', '\x1b * * * *', NULL), ('k\"\n', 'b', NULL, %" PRId64 ")",
        HOUR_US);
    FILE *const captured = tmpfile();
    assert_non_null(captured);
    const int saved = dup(STDERR_FILENO);
    dup2(fileno(captured), STDERR_FILENO);
    const horae_status status =
        horae_store_handle(store, (horae_task){.fn = refuse_to_retry, .name = "k\"\n"}, NULL);
    for (const int64_t give_up = patience_ends();
         count_jobs("state = 'dead' OR streak > 0") < 3 && keep_waiting(give_up);) {
    }
    horae_store_close(store, HORAE_FOREVER);
    horae_scheduler_destroy(scheduler);
    dup2(saved, STDERR_FILENO);
    close(saved);
    char text[1000] = "";
    assert_true(pread(fileno(captured), text, sizeof text - 1, 0) > 0);
    (void)fclose(captured);
    assert_ok(status);
    static const char *const endings[] = {
        "is dead: it failed, and its handler asked for no retry (last error 22)\n",
        "is dead: ", "failed: it goes on to its next slot (last error 22)\n"};
    for (int i = 0; i < 3; i++) {
        char line[200];
        (void)snprintf(line, sizeof line, "horae: job %" PRId64 " of kind \"k\\x22\\x0a\" %s",
                       column("min(id)") + i, endings[i]);
        assert_mentions(text, line);
    }
    assert_null(strchr(text, '\x1b'));
}

int main(int argc, char **argv)
{
    if (argc == 3)
        return open_and_put(argv[2]);
    const struct CMUnitTest tests[] = {
        rig_test(processes_make_the_schema_at_once),
        rig_test(the_tables_live_beside_the_applications),
        rig_test(a_newer_or_unknown_format_is_refused_and_left_as_it_is),
        rig_test(a_newer_format_stops_puts_changes_and_queries),
        rig_test(a_newer_format_stops_claims_and_the_writes_of_runs),
        rig_test(a_newer_format_stops_a_completion_on_the_callers_connection),
        rig_test(anothers_table_of_the_same_name_is_left_as_it_is),
        rig_test(triggers_that_are_gone_are_put_back_and_no_job_is_left_waiting),
        rig_test(a_plain_insert_waits_behind_the_jobs_that_were_due_before_it),
        rig_test(a_due_in_seconds_or_milliseconds_turns_dead),
        rig_test(with_no_failure_hook_stderr_says_which_job_died_and_why),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
