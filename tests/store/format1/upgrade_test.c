/* An upgrade from format 1 on either engine: a backlog, several processes at once, the
 * application's own objects, and a process of version 0.2 that is still running. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "tests/store/child.h"
#include "tests/store/format1/dumps.h"

static void processes_migrate_a_backlog_at_once(void **state)
{
    (void)state;
    load_dump(1);
    add_backlog(backlog_size());
    const int64_t before = jobs_checksum();
    pid_t children[3];
    for (size_t i = 0; i < COUNT_OF(children); i++)
        children[i] = child_start("stop, then open and put");
    for (size_t i = 0; i < COUNT_OF(children); i++)
        assert_int_equal(waitpid(children[i], NULL, WUNTRACED), children[i]);
    const int64_t began = now_us();
    for (size_t i = 0; i < COUNT_OF(children); i++)
        kill(children[i], SIGCONT);
    for (size_t i = 0; i < COUNT_OF(children); i++)
        assert_int_equal(child_await(children[i]), 0);
    print_message("%d jobs were migrated in %.1f s\n", backlog_size(),
                  (double)(now_us() - began) / 1e6);
    assert_int_equal(count_jobs("kind = 'child'"), COUNT_OF(children));
    sql("DELETE FROM horae_jobs WHERE kind = 'child'");
    assert_int_equal(count_jobs("kind = 'backlog'"), backlog_size());
    assert_int_equal(jobs_checksum(), before);
    assert_tables_are_as_new();
}

static void the_applications_own_objects_go_on_working(void **state)
{
    (void)state;
    load_dump(1);
    sql("ALTER TABLE horae_jobs ADD tenant text DEFAULT 'no one' CHECK (tenant <> ')');"
        "UPDATE horae_jobs SET tenant = 'ada' WHERE id = 2;"
        "CREATE INDEX by_tenant ON horae_jobs (tenant, holder);"
        "CREATE VIEW held AS SELECT kind FROM horae_jobs WHERE holder <> 0 AND state = 'running';"
        "CREATE TABLE audit (kind text)");
    if (database_is_postgres)
        sql("CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql"
            " AS 'BEGIN INSERT INTO audit VALUES (coalesce(NEW.kind, OLD.kind)); RETURN NULL; END';"
            "CREATE TRIGGER noted AFTER INSERT OR DELETE ON horae_jobs"
            " FOR EACH ROW EXECUTE FUNCTION note()");
    else
        sql("CREATE TRIGGER put AFTER INSERT ON horae_jobs"
            " BEGIN INSERT INTO audit VALUES (NEW.kind); END;"
            "CREATE TRIGGER \"it's \"\"gone\"\"\" AFTER DELETE ON HORAE_JOBS"
            " BEGIN INSERT INTO audit VALUES (OLD.kind); END");
    replica *const one = DEFAULT_REPLICA;
    assert_int_equal(sql_integer("SELECT count(*) FROM audit"), 0);
    PUT(one, .kind = "new");
    assert_string_equal(sql_text("SELECT tenant FROM horae_jobs WHERE kind = 'new'"), "no one");
    assert_ok(horae_store_remove(one->store, 1));
    assert_int_equal(sql_integer("SELECT count(*) FROM audit"), 2);
    assert_int_equal(sql_integer("SELECT count(*) FROM held"), 4);
    assert_int_equal(count_jobs("tenant = 'ada' AND id = 2"), 1);
    assert_false(database_run(rig_db(), "UPDATE horae_jobs SET tenant = ')'", NULL));
    sql("DROP INDEX by_tenant");
}

static void a_column_or_table_that_has_a_new_name_fails_it_and_is_left(void **state)
{
    (void)state;
    load_dump(1);
    sql("ALTER TABLE horae_jobs ADD priority integer DEFAULT 7; CREATE TABLE horae_jobs_lane (n "
        "int)");
    const int64_t before = jobs_checksum();
    const horae_store_options options = {0};
    assert_mentions(refusal_to_open(database_name(), options, HORAE_STORE_FAILED), "priority");
    sql("ALTER TABLE horae_jobs RENAME priority TO urgency");
    const char *const why = refusal_to_open(database_name(), options, HORAE_STORE_FAILED);
    assert_mentions(why, "horae_jobs_lane");
    assert_mentions(why, "format 1");
    assert_true(stored_format() == 1 && of_kind("holder", "running") != 0);
    sql("DROP TABLE horae_jobs_lane");
    close_replica(DEFAULT_REPLICA, NOW);
    assert_true(stored_format() == 2 && column("min(urgency)") == 7);
    assert_int_equal(jobs_checksum(), before);
}

static void a_store_that_keeps_the_format_leaves_it_to_another(void **state)
{
    (void)state;
    load_dump(1);
    assert_mentions(refusal_to_open(database_name(), (horae_store_options){.keep_format = true},
                                    HORAE_STORE_FAILED),
                    "not been migrated");
    assert_int_equal(stored_format(), 1);
    close_replica(REPLICA(.must_exist = true), NOW);
    PUT(REPLICA(.keep_format = true), .kind = "k");
}

/* ---- a process of version 0.2 ---- */

/* Runs the part of data/ENGINE_calls.sql that has this heading, as one transaction. */
static bool old_call(const char *heading)
{
    const char *const start = strstr(read_data(1, "_calls.sql"), heading);
    assert_non_null(start);
    char *const text = strndup(start, (size_t)(strstr(start, "COMMIT;") - start));
    sql("BEGIN");
    connection *const db = rig_db();
    const bool well = database_run(db, text, NULL);
    if (!well)
        assert_mentions(database_error(db), "j.holder");
    sql(well ? "COMMIT" : "ROLLBACK");
    free(text);
    return well;
}

static void its_sql_can_put_and_finish_but_cannot_claim(void **state)
{
    (void)state;
    load_dump(1);
    assert_true(old_call("-- claim") && count_jobs("kind = 'waiting' AND state = 'running'") == 1);
    replica *const one = DEFAULT_REPLICA;
    assert_ok(horae_store_pause(one->store, "waiting", NULL, HORAE_FOREVER));
    PUT(one, .kind = "waiting");
    assert_false(old_call("-- claim"));
    assert_int_equal(count_jobs("kind = 'waiting' AND state = 'running'"), 1);

    assert_true(old_call("-- finish"));
    assert_int_equal(count_jobs("kind = 'running'"), 0);
    assert_true(of_kind("id", "replaced") > 15 && of_kind("next_due", "replaced") == 0);

    /* Its put replaces the first job of an order, and the second must still get its turn. */
    PUT(one, .kind = "old", .key = "a", .order = "o", .delay = horae_hours(1));
    PUT(one, .kind = "old", .key = "b", .order = "o", TEXT("second"));
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "old", log, PLAINLY);
    assert_eventually(count_jobs("has_turn") == 1);
    assert_true(old_call("-- put"));
    assert_eventually(count_jobs("kind = 'old'") == 0);
    assert_int_equal(log->started, 2);
    assert_string_equal(log->runs[strcmp(log->runs[0].payload, "second") == 0].payload, "from 0.2");
}

static void a_job_that_it_puts_behind_a_new_run_runs_next(void **state)
{
    (void)state;
    load_dump(1);
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    PUT(one, .kind = "old", .key = "a");
    HANDLE(one, "old", log, PLAINLY);
    assert_eventually(log->started == 1);
    assert_true(old_call("-- put"));
    log->let_go = 2;
    assert_eventually(count_jobs("kind = 'old'") == 0);
    assert_true(log->started == 2 && log->runs[1].id > log->runs[0].id);
    assert_string_equal(log->runs[1].payload, "from 0.2");
}

/* HORAE_OLD_REPLICA is old_replica.c, built on the release. `./dev soak durable` sets that. Returns
 * how many of the two jobs that it was running at the migration had to run again. */
static int upgrade_beside_the_release(const char *then)
{
    if (!getenv("HORAE_OLD_REPLICA"))
        skip();
    assert_int_equal(setenv("DATABASE", database_name(), 1), 0);
    load_dump(1);
    FILE *const old =
        popen("exec \"$HORAE_OLD_REPLICA\" \"$DATABASE\"", "w"); /* NOLINT(cert-env33-c) */
    assert_non_null(old);
    assert_eventually(count_jobs("kind = 'held' AND state = 'running'") == 2);
    replica *const one = DEFAULT_REPLICA;
    assert_ok(horae_store_pause(one->store, "later", NULL, HORAE_FOREVER));
    PUT(one, .kind = "later", .order = "o");
    PUT(one, .kind = "later", .order = "o");
    assert_true(fputs(then, old) >= 0);
    assert_int_equal(pclose(old), 0);
    assert_int_equal(count_jobs("kind = 'later' AND state = 'waiting' AND fence = 0"), 4);

    run_log *const later = new_log(NULL, false), *const held = new_log(NULL, false);
    HANDLE(one, "later", later, PLAINLY);
    HANDLE(one, "held", held, PLAINLY);
    assert_ok(horae_store_resume(one->store, "later", NULL));
    assert_eventually(count_jobs("kind IN ('later', 'held')") == 0);
    assert_int_equal(later->started, 4);
    return held->started;
}

/* On PostgreSQL it hangs up after a claim has failed, and then refuses the newer format. */
static void on_sqlite_the_release_writes_its_successes_as_it_closes(void **state)
{
    (void)state;
    assert_between(upgrade_beside_the_release("close\n"), 0, database_is_postgres ? 2 : 0);
}

static void the_jobs_of_a_release_that_goes_on_run_again_at_worst(void **state)
{
    (void)state;
    const int again = upgrade_beside_the_release("go on\n");
    print_message("%d of its 2 jobs ran again\n", again);
    assert_between(again, 0, 2);
}

int main(int argc, char **argv)
{
    if (argc == 3)
        return raise(SIGSTOP) || open_and_put(argv[2]);
    const struct CMUnitTest tests[] = {
        rig_test(processes_migrate_a_backlog_at_once),
        rig_test(the_applications_own_objects_go_on_working),
        rig_test(a_column_or_table_that_has_a_new_name_fails_it_and_is_left),
        rig_test(a_store_that_keeps_the_format_leaves_it_to_another),
        rig_test(its_sql_can_put_and_finish_but_cannot_claim),
        rig_test(a_job_that_it_puts_behind_a_new_run_runs_next),
        rig_test(on_sqlite_the_release_writes_its_successes_as_it_closes),
        rig_test(the_jobs_of_a_release_that_goes_on_run_again_at_worst),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
