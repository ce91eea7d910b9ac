/* Priorities, orders and groups beside other transactions. */
#include "tests/store/postgres/server.h"
#include "tests/store/rig.h"

#define CLAIMS_LOCK "1752134241, 'horae_jobs'::regclass::oid::integer"

static connection *begin_with(const char *statement)
{
    connection *const db = database_connect(database_name());
    assert_true(db && database_run(db, "BEGIN", NULL) && database_run(db, statement, NULL));
    return db;
}

static void lanes_whose_jobs_are_locked_hold_up_no_other(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    insert_jobs(50, "kind, group_name", "'k', 'locked ' || i");
    connection *const db = begin_with("SELECT FROM horae_jobs FOR UPDATE");
    insert_jobs(5, "kind, group_name", "'k', 'free'");
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->ended == 5);
    database_disconnect(db);
    assert_eventually(log->ended == 55);
}

/* A rollback fires no trigger. */
static void a_job_that_was_locked_when_its_turn_came_gets_it_later(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    PUT(one, .kind = "k", .order = "o");
    connection *const db = begin_with("DELETE FROM horae_jobs");
    HANDLE(one, "k", log, PLAINLY);
    let_it_claim(one);
    assert_int_equal(log->started, 0);
    database_disconnect(db);
    assert_eventually(log->ended == 1);
}

static void a_put_that_commits_late_does_not_run_beside_the_one_with_the_turn(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    connection *const db =
        begin_with("INSERT INTO horae_jobs (kind, payload, order_name) VALUES ('k', '1', 'o')");
    PUT(one, .kind = "k", TEXT("2"), .order = "o");
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started == 1);
    assert_true(database_run(db, "COMMIT", NULL));
    database_disconnect(db);
    let_it_claim(one);
    assert_int_equal(count_jobs("state = 'running'"), 1);
    log->let_go = 2;
    assert_eventually(log->ended == 2);
    assert_string_equal(payloads_of(log), "21");
}

static void leases_are_renewed_while_another_batch_keeps_the_lock(void **state)
{
    (void)state;
    replica *const one = REPLICA(.lease = horae_seconds(2));
    run_log *const log = new_log(NULL, true);
    PUT(one, .kind = "k", .group = "g");
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started == 1);
    connection *const db = begin_with("SELECT pg_advisory_xact_lock(" CLAIMS_LOCK ")");
    PUT(one, .kind = "k", .group = "g");
    const int64_t lease_ends = sql_integer("SELECT due FROM horae_jobs WHERE state = 'running'");
    assert_eventually(column("max(written)") > lease_ends || log->stops > 0);
    assert_true(log->started == 1 && log->stops == 0 && one->errors == 0);
    database_disconnect(db);
    assert_eventually(log->started == 2);
}

/* A plan for lanes that is made while the tables are empty must not read them whole once they are
 * large. plans_test.c tests that for plain jobs. */
static void plans_made_for_empty_tables_suit_large_ones(void **state)
{
    (void)state;
    enum { BYSTANDERS = 3000 };
    replica *const one = DEFAULT_REPLICA;
    const horae_limits limits = {.limit = 2, .interval = horae_us(1)};
    sql("DO $$ DECLARE name text; BEGIN FOR name IN SELECT relname FROM pg_stat_user_tables LOOP "
        "EXECUTE 'ALTER TABLE ' || name || ' SET (autovacuum_enabled = off)'; END LOOP; END $$");
    sql("VACUUM ANALYZE");
    run_log *const log = new_log("100100", false);
    const horae_stored_job jobs[] = {{.kind = "k", .order = "o", .group = "g"},
                                     {.kind = "k", .group = "g", .last = true}};
    assert_ok(horae_store_set_limits(one->store, NULL, "g", &limits));
    HANDLE(one, "k", log, POLICY(.first_backoff = horae_ms(1)));
    assert_ok(horae_store_put(one->store, jobs, 2));
    assert_eventually(count_jobs("true") == 0);

    /* With the triggers off, these cost nothing until something reads them. */
    sql("BEGIN; SET LOCAL session_replication_role = replica;"
        "CREATE TEMPORARY TABLE n ON COMMIT DROP AS SELECT generate_series(1, %d) AS i;"
        "INSERT INTO horae_jobs (kind, group_name, order_name, has_turn, state, due) "
        "SELECT 'other', i, i, true, state, %" PRId64
        " FROM n, unnest('{waiting, running}'::text[]) state;"
        "INSERT INTO horae_rules (kind, group_name, most) SELECT '', i, 1 FROM n;"
        "INSERT INTO horae_lanes SELECT 0, 'other', i, false, 1, 1, 0 FROM n; COMMIT",
        BYSTANDERS, now_us() + HOUR_US);
    assert_ok(horae_store_put(one->store, jobs, 2));
    assert_eventually(log->ended == 6);
    close_replica(one, HORAE_FOREVER);

    /* A session reports what it has done as it ends. The upkeep may have read the rules once. */
    assert_eventually(
        sql_integer("SELECT n_tup_del FROM pg_stat_user_tables WHERE relname = 'horae_jobs'") == 4);
    assert_between(sql_integer("SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables "
                               "WHERE schemaname = 'public') + sum(idx_tup_read) "
                               "FROM pg_stat_user_indexes"),
                   1, 2 * BYSTANDERS);
}

static void many_orders_that_are_locked_hold_up_no_other(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    insert_jobs(1100, "kind, order_name", "'other', 'z' || i");
    connection *const db = begin_with("SELECT FROM horae_jobs FOR UPDATE");
    PUT(one, .kind = "k", .order = "a");
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->ended == 1);
    database_disconnect(db);
    assert_eventually(count_jobs("has_turn") == 1100);
}

static void a_run_that_has_locked_its_row_keeps_its_place_past_its_lease(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    assert_ok(horae_store_set_limits(one->store, "k", NULL, &(horae_limits){.limit = 1}));
    sql("INSERT INTO horae_jobs (kind, state, held_by) VALUES ('k', 'running', 7)");
    connection *const db = begin_with("DELETE FROM horae_jobs");
    PUT(one, .kind = "k");
    HANDLE(one, "k", log, PLAINLY);
    let_it_claim(one);
    assert_int_equal(count_jobs("kind = 'k' AND state = 'waiting'"), 1);
    assert_true(database_run(db, "COMMIT", NULL));
    database_disconnect(db);
    assert_eventually(log->ended == 1);
}

/* A trigger of the test's own stops the batch between working out its lanes and claiming. */
static void a_put_that_commits_during_a_batch_starts_by_priority(void **state)
{
    (void)state;
    static const char *const orders[] = {"NULL", "'o'"};
    replica *const one = REPLICA(.concurrency = 1);
    run_log *const log = new_log(NULL, false);
    assert_ok(horae_store_set_limits(one->store, "k", NULL, &(horae_limits){.limit = 5}));
    sql("CREATE FUNCTION stop() RETURNS trigger LANGUAGE plpgsql AS"
        " 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';"
        "CREATE TRIGGER stop AFTER DELETE ON horae_lanes EXECUTE FUNCTION stop()");
    HANDLE(one, "k", log, PLAINLY);
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        assert_eventually(count_jobs("true") == 0);
        connection *const db = begin_with("SELECT pg_advisory_xact_lock(7)");
        nudge(one);
        assert_eventually(sql_integer("SELECT count(*) FROM pg_locks WHERE NOT granted") > 0);
        sql("INSERT INTO horae_jobs (kind, payload, due, priority, order_name)"
            " VALUES ('k', '2', 1, 0, NULL), ('k', '1', 1, 1, %s)",
            orders[i]);
        database_disconnect(db);
        assert_eventually(log->ended == 2 * ((int)i + 1));
    }
    assert_string_equal(payloads_of(log), "1212");
}

static void many_new_orders_of_another_kind_hold_up_no_plain_job(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 1);
    run_log *const log = new_log(NULL, true);
    insert_jobs(3000, "kind, priority, order_name", "'other', 1, i");
    insert_jobs(1, "kind", "'k'");
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started == 1);
    assert_true(sql_integer("SELECT count(*) FROM horae_woken_orders") > 0);
}

/* The trigger stands for producers so busy that a put commits in the middle of every batch. */
static void a_stream_of_urgent_jobs_that_it_cannot_take_holds_up_no_plain_job(void **state)
{
    (void)state;
    static const char *const streams[] = {"'other', 1, NULL", "'other', 1, txid_current()",
                                          "'k', 4e15, NULL", "'k', 4e15, txid_current()"};
    replica *const one = REPLICA(.concurrency = 1);
    run_log *const log = new_log(NULL, false);
    assert_ok(horae_store_set_limits(one->store, "k", NULL, &(horae_limits){.limit = 5}));
    for (int i = 0; i < (int)COUNT_OF(streams); i++) {
        sql("CREATE OR REPLACE FUNCTION put() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
            " INSERT INTO horae_jobs (priority, kind, due, order_name) VALUES (1, %s);"
            " RETURN NULL; END $$",
            streams[i]);
        if (i == 0) {
            sql("CREATE TRIGGER put AFTER DELETE ON horae_lanes EXECUTE FUNCTION put()");
            HANDLE(one, "k", log, PLAINLY);
        }
        PUT(one, .kind = "k");
        assert_eventually(log->ended == i + 1);
    }
}

/* A batch turns off the trigger horae_deleted for the jobs that it deletes itself. */
static void a_job_that_the_applications_trigger_deletes_in_a_batch_passes_on_its_turn(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    /* With a limit, every batch expects lanes. */
    assert_ok(horae_store_set_limits(one->store, "k", NULL, &(horae_limits){.limit = 5}));
    sql("CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS"
        " $$ BEGIN DELETE FROM horae_jobs WHERE kind = 'other'; RETURN NULL; END $$;"
        "CREATE TRIGGER tidy AFTER DELETE ON horae_jobs FOR EACH ROW WHEN (OLD.kind = 'k')"
        " EXECUTE FUNCTION tidy()");
    sql("INSERT INTO horae_jobs (kind, order_name) VALUES ('k', 'a'), ('other', 'b'), ('k', 'b')");
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->ended == 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(lanes_whose_jobs_are_locked_hold_up_no_other),
        rig_test(a_job_that_was_locked_when_its_turn_came_gets_it_later),
        rig_test(a_put_that_commits_late_does_not_run_beside_the_one_with_the_turn),
        rig_test(leases_are_renewed_while_another_batch_keeps_the_lock),
        rig_test(plans_made_for_empty_tables_suit_large_ones),
        rig_test(many_orders_that_are_locked_hold_up_no_other),
        rig_test(a_run_that_has_locked_its_row_keeps_its_place_past_its_lease),
        rig_test(a_put_that_commits_during_a_batch_starts_by_priority),
        rig_test(many_new_orders_of_another_kind_hold_up_no_plain_job),
        rig_test(a_stream_of_urgent_jobs_that_it_cannot_take_holds_up_no_plain_job),
        rig_test(a_job_that_the_applications_trigger_deletes_in_a_batch_passes_on_its_turn),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
