/* Migrating on PostgreSQL: a kill, locks, roles, partitions and publications. */
#include <signal.h>
#include <stdio.h>

#include "tests/store/child.h"
#include "tests/store/format1/dumps.h"
#include "tests/store/postgres/server.h"

static const char *refusal(void)
{
    return refusal_to_open(database_name(), (horae_store_options){0}, HORAE_STORE_FAILED);
}

/* It uses an order, a limit and the history, and so the new tables. */
static void assert_runs_jobs(void)
{
    replica *const one = REPLICA(.record_successes = true);
    assert_ok(horae_store_set_limits(one->store, NULL, "g", &(horae_limits){.limit = 1}));
    PUT(one, .kind = "k", .order = "o", .group = "g");
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    HANDLE(one, "replaced", log, PLAINLY);
    assert_eventually(one->errors > 0 || count_jobs("kind IN ('k', 'replaced')") == 0);
    assert_string_equal(last_message(one), "");
    close_replica(one, HORAE_FOREVER);
    assert_int_equal(log->started, 2);
}

/* ---- a migration that stops midway ---- */

#define SLEEPERS "FROM pg_stat_activity WHERE wait_event = 'PgSleep'"

/* The server waits when it comes to the triggers, until `go_on`. */
static pid_t migrate_halfway(void)
{
    sql("CREATE OR REPLACE FUNCTION hold() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN"
        "  WHILE NOT pg_try_advisory_xact_lock(1) LOOP PERFORM pg_sleep(0.01); END LOOP; END';"
        "CREATE EVENT TRIGGER hold ON ddl_command_end WHEN TAG IN ('CREATE TRIGGER')"
        " EXECUTE FUNCTION hold(); SELECT pg_advisory_lock(1)");
    const pid_t child = child_start("open and put");
    assert_eventually(sql_integer("SELECT count(*) " SLEEPERS) == 1);
    return child;
}

static void go_on(void)
{
    sql("SELECT pg_advisory_unlock_all()");
}

static void a_kill_midway_loses_nothing_and_no_row_is_rewritten(void **state)
{
    (void)state;
    load_dump(1);
    const int64_t before = jobs_checksum();
    const int64_t file = sql_integer("SELECT pg_relation_filenode('horae_jobs')");
    pid_t child = migrate_halfway();
    server_stop(SIGQUIT);
    assert_int_equal(child_await(child), 1);
    server_start();
    assert_true(stored_format() == 1 && jobs_checksum() == before);

    sql("DROP EVENT TRIGGER hold");
    child = migrate_halfway();
    kill(child, SIGKILL);
    assert_int_equal(child_await(child), 128 + SIGKILL);
    go_on();
    close_replica(DEFAULT_REPLICA, NOW);
    assert_true(stored_format() == 2 && jobs_checksum() == before);
    assert_int_equal(sql_integer("SELECT pg_relation_filenode('horae_jobs')"), file);
}

static void a_migration_and_the_wait_for_it_may_outlast_a_call(void **state)
{
    (void)state;
    if (!is_soak())
        skip();
    load_dump(1);
    server_connect_with("options='-c statement_timeout=5s'");
    const pid_t first = migrate_halfway(), second = child_start("open and put");
    outlast_a_call();
    go_on();
    assert_true(child_await(first) == 0 && child_await(second) == 0);
    assert_int_equal(count_jobs("kind = 'child'"), 2);
}

static void it_gives_way_to_others_while_a_long_transaction_holds_it_up(void **state)
{
    (void)state;
    load_dump(1);
    connection *const dump = database_connect(database_name());
    assert_true(database_run(dump, "BEGIN; SELECT FROM horae_jobs", NULL));
    if (is_soak())
        assert_mentions(refusal(), "end the long transaction");
    const pid_t child = child_start("open and put");
    assert_eventually(sql_integer("SELECT count(*) FROM pg_locks WHERE NOT granted") == 1);
    sql("INSERT INTO horae_jobs (kind) VALUES ('k')");
    database_disconnect(dump);
    assert_int_equal(child_await(child), 0);
    assert_int_equal(stored_format(), 2);
}

/* ---- roles ---- */

static void load_dump_with_roles(void)
{
    load_dump(1);
    sql("DROP ROLE IF EXISTS keeper, \"Worker\", producer, reader;"
        "CREATE USER keeper; CREATE USER \"Worker\"; CREATE USER producer; CREATE USER reader;"
        "GRANT USAGE ON SCHEMA public TO PUBLIC; GRANT SELECT ON horae_schema TO PUBLIC;"
        "ALTER TABLE horae_jobs OWNER TO keeper; ALTER TABLE horae_schema OWNER TO keeper;"
        "GRANT SELECT, INSERT, UPDATE, DELETE ON horae_jobs TO \"Worker\";"
        "GRANT INSERT ON horae_jobs TO producer; GRANT SELECT ON horae_jobs TO reader");
}

static void a_role_that_cannot_migrate_is_told_what_to_do(void **state)
{
    (void)state;
    load_dump_with_roles();
    server_connect_with("user=Worker");
    assert_mentions(refusal(), "as the role keeper, open a store once or run horae-jobs");
    server_connect_with("options='-c default_transaction_read_only=on'");
    assert_mentions(refusal(), "open a store on the primary");
    server_connect_with("user=keeper");
    sql("%s", strstr(refusal(), "GRANT CREATE ON SCHEMA public TO keeper"));
    assert_runs_jobs();
}

static void the_new_tables_get_the_owner_and_the_grants_of_the_jobs(void **state)
{
    (void)state;
    load_dump_with_roles();
    sql("ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC");
    close_replica(DEFAULT_REPLICA, NOW);
    sql("ALTER DEFAULT PRIVILEGES GRANT EXECUTE ON FUNCTIONS TO PUBLIC");
    assert_string_equal(
        sql_text("SELECT string_agg(owner::regrole::text, ' ') FROM ("
                 " SELECT relowner FROM pg_class WHERE relname LIKE 'horae%%' UNION"
                 " SELECT proowner FROM pg_proc WHERE proname LIKE 'horae%%') o (owner)"),
        "keeper");
    sql("SET ROLE reader; SELECT FROM horae_history; SET ROLE producer;"
        "INSERT INTO horae_jobs (kind, order_name, group_name) VALUES ('p', 'p', 'p')");
    connection *const db = rig_db();
    assert_false(database_run(db, "INSERT INTO horae_rules VALUES ('k', '')", NULL));
    assert_mentions(database_error(db), "permission denied");
    sql("RESET ROLE");
    server_connect_with("user=producer");
    close_replica(DEFAULT_REPLICA, NOW);
    server_connect_with("user=Worker");
    assert_runs_jobs();
}

static void a_role_that_lacks_the_new_grants_is_given_their_sql(void **state)
{
    (void)state;
    load_dump_with_roles();
    close_replica(DEFAULT_REPLICA, NOW);
    sql("REVOKE ALL ON ALL TABLES IN SCHEMA public FROM \"Worker\";"
        "REVOKE ALL ON ALL FUNCTIONS IN SCHEMA public FROM \"Worker\", PUBLIC;"
        "GRANT SELECT, INSERT, UPDATE, DELETE ON horae_jobs TO \"Worker\"");
    server_connect_with("user=Worker");
    const char *const why = refusal();
    assert_mentions(why, "GRANT SELECT, INSERT, UPDATE, DELETE ON horae_");
    sql("%s", strstr(why, "GRANT"));
    assert_runs_jobs();
}

static void a_role_that_cannot_put_back_a_trigger_is_told_who_can(void **state)
{
    (void)state;
    load_dump_with_roles();
    close_replica(DEFAULT_REPLICA, NOW);
    sql("DROP TRIGGER horae_deleted ON horae_jobs");
    server_connect_with("user=Worker");
    assert_mentions(refusal(), "lack triggers, which this version must put back, and only their");
}

/* ---- other shapes ---- */

static void the_new_tables_go_in_the_schema_of_the_old(void **state)
{
    (void)state;
    load_dump(1);
    sql("CREATE SCHEMA horae"); /* the role's own, which is first on the default path */
    assert_runs_jobs();
    sql("DROP SCHEMA horae");
}

static void a_table_that_is_partitioned_by_kind_migrates(void **state)
{
    (void)state;
    load_dump(1);
    sql("ALTER TABLE horae_jobs RENAME TO plain;"
        "CREATE TABLE horae_jobs (LIKE plain INCLUDING DEFAULTS INCLUDING IDENTITY)"
        " PARTITION BY LIST (kind);"
        "CREATE TABLE of_k PARTITION OF horae_jobs FOR VALUES IN ('k');"
        "CREATE TABLE of_others PARTITION OF horae_jobs DEFAULT;"
        "INSERT INTO horae_jobs OVERRIDING SYSTEM VALUE TABLE plain; DROP TABLE plain;"
        "CREATE UNIQUE INDEX ON horae_jobs (kind, key) WHERE key IS NOT NULL;"
        "CREATE INDEX horae_jobs_due ON horae_jobs (kind, due, id) WHERE state <> 'dead'");
    const int64_t before = jobs_checksum();
    close_replica(DEFAULT_REPLICA, NOW);
    assert_int_equal(jobs_checksum(), before);
    assert_runs_jobs();
}

static void an_earlier_trigger_for_ids_is_replaced(void **state)
{
    (void)state;
    load_dump(1);
    sql("CREATE FUNCTION horae_advance_ids() RETURNS trigger LANGUAGE plpgsql"
        " AS 'BEGIN RETURN NULL; END';"
        "CREATE TRIGGER horae_advance_ids BEFORE INSERT OR UPDATE OF id ON horae_jobs"
        " FOR EACH STATEMENT EXECUTE FUNCTION horae_advance_ids()");
    close_replica(DEFAULT_REPLICA, NOW);
    assert_tables_are_as_new();
}

#define published(name) \
    sql_integer("SELECT count(*) FROM pg_publication_tables WHERE pubname = '" name "'")

static void a_publication_of_the_whole_store_stays_one(void **state)
{
    (void)state;
    load_dump(1);
    sql("CREATE PUBLICATION whole FOR TABLE horae_jobs, horae_schema;"
        "CREATE PUBLICATION jobs FOR TABLE horae_jobs; CREATE PUBLICATION every FOR ALL TABLES");
    assert_runs_jobs();
    assert_true(published("whole") == published("every") && published("jobs") == 1);
    assert_int_equal(sql_integer("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"
                                 " AND to_regclass(tablename || '_pkey') IS NULL"),
                     0); /* without a key, a published table refuses updates */
    sql("DROP PUBLICATION whole, jobs, every");
}

static void a_subscriber_that_was_sent_the_new_version_still_migrates(void **state)
{
    (void)state;
    load_dump(1);
    sql("UPDATE horae_schema SET version = 2");
    assert_runs_jobs();
}

int main(int argc, char **argv)
{
    if (argc == 3)
        return open_and_put(argv[2]);
    const struct CMUnitTest tests[] = {
        rig_test(a_kill_midway_loses_nothing_and_no_row_is_rewritten),
        rig_test(a_migration_and_the_wait_for_it_may_outlast_a_call),
        rig_test(it_gives_way_to_others_while_a_long_transaction_holds_it_up),
        rig_test(a_role_that_cannot_migrate_is_told_what_to_do),
        rig_test(the_new_tables_get_the_owner_and_the_grants_of_the_jobs),
        rig_test(a_role_that_lacks_the_new_grants_is_given_their_sql),
        rig_test(a_role_that_cannot_put_back_a_trigger_is_told_who_can),
        rig_test(the_new_tables_go_in_the_schema_of_the_old),
        rig_test(a_table_that_is_partitioned_by_kind_migrates),
        rig_test(an_earlier_trigger_for_ids_is_replaced),
        rig_test(a_publication_of_the_whole_store_stays_one),
        rig_test(a_subscriber_that_was_sent_the_new_version_still_migrates),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
