/* Databases that are not set up as the tests' own is. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/store/outage.h"
#include "tests/store/postgres/server.h"

static void kinds_are_in_the_order_of_their_bytes_whatever_the_collation(void **state)
{
    (void)state;
    sql("CREATE DATABASE english TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'");
    server_connect_with("dbname=english");
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "a");
    PUT(one, .kind = "B");
    horae_stored_count *counts;
    size_t count;
    assert_ok(horae_store_counts(one->store, &counts, &count));
    assert_string_equal(counts[0].kind, "B");
    free(counts);
}

static void every_table_can_be_published(void **state)
{
    (void)state;
    close_replica(DEFAULT_REPLICA, NOW);
    sql("CREATE PUBLICATION everything FOR TABLES IN SCHEMA public");
    sql("UPDATE horae_schema SET version = version; DELETE FROM horae_jobs");
}

static void the_tables_go_in_the_first_schema_of_the_path(void **state)
{
    (void)state;
    sql("CREATE SCHEMA \"My App\"");
    server_connect_with("options='-c search_path=\"My\\\\ App\",public'");
    PUT(DEFAULT_REPLICA, .kind = "k");
    assert_int_equal(sql_integer("SELECT count(*) FROM \"My App\".horae_jobs"), 1);
}

/* A store's every write to the table, of whichever sort, fails unless `condition` holds. */
static void assert_in_every_write(const char *condition)
{
    replica *const one = DEFAULT_REPLICA;
    sql("CREATE FUNCTION insist() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN ASSERT %s; RETURN NULL; END $$;"
        "CREATE TRIGGER insist AFTER INSERT OR UPDATE OR DELETE ON horae_jobs "
        "EXECUTE FUNCTION insist()",
        condition);
    PUT(one, .kind = "k");
    PUT(one, .kind = "k", .key = "a");
    assert_ok(horae_store_cancel(one->store, "k", "a"));
    HANDLE(one, "k", new_log(NULL, false), PLAINLY);
    assert_eventually(one->errors > 0 || count_jobs("true") == 0);
    close_replica(one, NOW);
    assert_int_equal(one->errors, 0);
}

static void commits_are_synced_though_the_default_is_not_to(void **state)
{
    (void)state;
    server_connect_with("options='-c synchronous_commit=off'");
    assert_in_every_write("current_setting('synchronous_commit') = 'local'");
}

static void a_stricter_choice_of_syncing_is_kept(void **state)
{
    (void)state;
    server_connect_with("options='-c synchronous_commit=remote_apply'");
    assert_in_every_write("current_setting('synchronous_commit') = 'remote_apply'");
}

static void the_default_isolation_does_not_matter_and_nothing_is_logged(void **state)
{
    (void)state;
    server_connect_with("options='-c default_transaction_isolation=serializable'");
    assert_in_every_write("current_setting('transaction_isolation') = 'read committed'");
    assert_false(server_has_logged("transaction block"));
}

/* It is what initdb makes in the C locale, and it takes any bytes as text. */
static void in_an_sql_ascii_database_a_key_that_is_not_utf8_stops_nothing_else(void **state)
{
    (void)state;
    sql("CREATE DATABASE anything TEMPLATE template0 ENCODING SQL_ASCII");
    server_connect_with("dbname=anything");
    replica *const one = DEFAULT_REPLICA;
    connection *const db = database_connect(database_name());
    assert_true(
        database_run(db, "INSERT INTO horae_jobs (kind, key) VALUES ('\xc3\xa9', '\xe9')", NULL));
    database_disconnect(db);
    PUT(one, .kind = "\xc3\xa9");
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "\xc3\xa9", log, PLAINLY);
    assert_eventually(one->errors > 0 || (log->ended == 1 && one->failures == 1));
    assert_int_equal(one->errors, 0);
}

static void in_a_latin1_database_names_are_still_utf8(void **state)
{
    (void)state;
    sql("CREATE DATABASE western TEMPLATE template0 ENCODING LATIN1");
    server_connect_with("dbname=western");
    replica *const one = DEFAULT_REPLICA;
    connection *const db = database_connect(database_name());
    assert_ok(database_put(one->store, db, JOB(.kind = "\xc3\xa9"), 1));
    database_disconnect(db);
    assert_status(horae_store_put(one->store, JOB(.kind = "\xe2\x82\xac"), 1), HORAE_STORE_FAILED);
    assert_mentions(last_message(one), "LATIN1");
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "\xc3\xa9", log, PLAINLY);
    assert_eventually(log->ended == 1);
}

static int fail_in_two_scripts(void *arg, horae_run *run)
{
    (void)arg;
    horae_run_explain(run, horae_run_stored(run)->job.key ? "\xc3\xa9" : "\xe9\x82\xae!");
    horae_run_no_retry(run);
    return 1;
}

/* In WIN1252 the byte 0x81 stands for no character. */
static void text_that_cannot_be_converted_stops_no_claim_write_or_list(void **state)
{
    (void)state;
    sql("CREATE DATABASE windows TEMPLATE template0 ENCODING WIN1252");
    server_connect_with("dbname=windows");
    replica *const one = DEFAULT_REPLICA;
    connection *const db = database_connect(database_name());
    assert_true(
        database_run(db, "INSERT INTO horae_jobs (kind, key) VALUES ('k', E'\\x81')", NULL));
    database_disconnect(db);
    PUT(one, .kind = "k", .key = "\xe2\x82\xac");
    PUT(one, .kind = "k");
    assert_ok(
        horae_store_handle(one->store, (horae_task){.fn = fail_in_two_scripts, .name = "k"}, NULL));
    assert_eventually(one->errors > 0 || one->failures == 3);
    horae_stored_info *jobs;
    size_t count;
    assert_ok(horae_store_jobs(one->store, NULL, 0, 9, &jobs, &count));
    assert_true(count == 3 && one->errors == 0);
    assert_mentions(jobs[0].reason, "UTF-8");
    assert_string_equal(jobs[1].job.key, "\xe2\x82\xac");
    assert_mentions(jobs[1].explanation, "\xc3\xa9");
    assert_mentions(jobs[2].explanation, "?!");
    free(jobs);
}

static void tables_further_along_the_path_are_not_joined_in_silence(void **state)
{
    (void)state;
    close_replica(DEFAULT_REPLICA, NOW);
    sql("CREATE SCHEMA staging");
    server_connect_with("options=--search_path=staging,public");
    assert_mentions(refusal_to_open(database_name(), (horae_store_options){0}, HORAE_STORE_FAILED),
                    "search_path");
    server_connect_with("options=--search_path=staging");
    close_replica(DEFAULT_REPLICA, NOW);
    server_connect_with("options=--search_path=staging,public");
    PUT(DEFAULT_REPLICA, .kind = "k");
    assert_int_equal(sql_integer("SELECT count(*) FROM staging.horae_jobs"), 1);
}

static void a_schema_with_the_roles_name_is_passed_over_only_as_the_default(void **state)
{
    (void)state;
    close_replica(DEFAULT_REPLICA, NOW);
    sql("CREATE USER qa SUPERUSER; CREATE SCHEMA qa");
    server_connect_with("user=qa options=--search_path=qa,public");
    assert_mentions(refusal_to_open(database_name(), (horae_store_options){0}, HORAE_STORE_FAILED),
                    "search_path");
    server_connect_with("user=qa");
    PUT(DEFAULT_REPLICA, .kind = "k");
    assert_int_equal(count_jobs("true"), 1);
}

/* The first row of each partition is stored at the same place. */
static void in_a_partitioned_table_only_the_right_row_runs(void **state)
{
    (void)state;
    close_replica(DEFAULT_REPLICA, NOW);
    sql("ALTER TABLE horae_jobs RENAME TO plain;"
        "CREATE TABLE horae_jobs (LIKE plain INCLUDING DEFAULTS INCLUDING IDENTITY) "
        "PARTITION BY LIST (kind); DROP TABLE plain;"
        "CREATE TABLE of_k PARTITION OF horae_jobs FOR VALUES IN ('k');"
        "CREATE TABLE of_others PARTITION OF horae_jobs DEFAULT;"
        "CREATE UNIQUE INDEX ON horae_jobs (kind, key) WHERE key IS NOT NULL");
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .key = "a");
    PUT(one, .kind = "other");
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(one->errors > 0 || count_jobs("kind = 'k'") == 0);
    assert_true(one->errors == 0 && log->started == 1 && count_jobs("fence = 0") == 1);
    PUT(one, .kind = "k", .order = "o"); /* this needs the triggers, which the open has put back */
    assert_eventually(one->errors > 0 || count_jobs("kind = 'k'") == 0);
    assert_true(one->errors == 0 && log->started == 2);
}

static void a_user_who_may_only_use_the_tables_can_run_jobs(void **state)
{
    (void)state;
    sql("CREATE USER worker; GRANT USAGE ON SCHEMA public TO worker");
    server_connect_with("user=worker");
    assert_mentions(refusal_to_open(database_name(), (horae_store_options){0}, HORAE_STORE_FAILED),
                    "permission denied");
    server_connect_with("");
    close_replica(DEFAULT_REPLICA, NOW);
    sql("GRANT SELECT ON horae_schema TO worker;"
        "GRANT SELECT, INSERT, UPDATE, DELETE ON horae_jobs TO worker");
    server_connect_with("user=worker");
    const char *const why =
        refusal_to_open(database_name(), (horae_store_options){0}, HORAE_STORE_FAILED);
    assert_mentions(why, "GRANT");
    sql("%s", strstr(why, "GRANT"));
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k");
    HANDLE(one, "k", new_log(NULL, false), PLAINLY);
    assert_eventually(count_jobs("true") == 0);
}

static void a_user_who_may_call_no_function_can_delete_jobs(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    sql("CREATE USER tidier; GRANT USAGE ON SCHEMA public TO tidier;"
        "GRANT SELECT, DELETE ON horae_jobs TO tidier;"
        "REVOKE ALL ON ALL FUNCTIONS IN SCHEMA public FROM PUBLIC");
    PUT(one, .kind = "other", .order = "o");
    PUT(one, .kind = "k", .order = "o");
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(count_jobs("has_turn") == 1);
    sql("BEGIN; SET LOCAL ROLE tidier; DELETE FROM horae_jobs WHERE kind = 'other'; COMMIT");
    assert_eventually(log->ended == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(kinds_are_in_the_order_of_their_bytes_whatever_the_collation),
        rig_test(every_table_can_be_published),
        rig_test(the_tables_go_in_the_first_schema_of_the_path),
        rig_test(commits_are_synced_though_the_default_is_not_to),
        rig_test(a_stricter_choice_of_syncing_is_kept),
        rig_test(the_default_isolation_does_not_matter_and_nothing_is_logged),
        rig_test(in_an_sql_ascii_database_a_key_that_is_not_utf8_stops_nothing_else),
        rig_test(in_a_latin1_database_names_are_still_utf8),
        rig_test(text_that_cannot_be_converted_stops_no_claim_write_or_list),
        rig_test(tables_further_along_the_path_are_not_joined_in_silence),
        rig_test(a_schema_with_the_roles_name_is_passed_over_only_as_the_default),
        rig_test(in_a_partitioned_table_only_the_right_row_runs),
        rig_test(a_user_who_may_only_use_the_tables_can_run_jobs),
        rig_test(a_user_who_may_call_no_function_can_delete_jobs),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
