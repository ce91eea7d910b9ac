/* The statements that a store's sessions parse and plan only once. */
#include "tests/store/postgres/server.h"
#include "tests/store/rig.h"

static void plans_made_for_an_empty_table_suit_a_large_one(void **state)
{
    (void)state;
    enum { BYSTANDERS = 20000 };
    replica *const one = DEFAULT_REPLICA;
    sql("ALTER TABLE horae_jobs SET (autovacuum_enabled = off)"); /* it would renew the plans */
    sql("VACUUM ANALYZE horae_jobs");
    run_log *const log = new_log("1010", false);
    HANDLE(one, "k", log, POLICY(.first_backoff = horae_ms(1)));
    PUT(one, .kind = "k");
    assert_eventually(log->ended == 2);

    sql("INSERT INTO horae_jobs (kind) SELECT 'other' FROM generate_series(1, %d)", BYSTANDERS);
    PUT(one, .kind = "k");
    assert_eventually(log->ended == 4);
    close_replica(one, HORAE_FOREVER);

    /* A session reports what it has done as it ends. */
#define TOTAL(what) \
    sql_integer("SELECT " what " FROM pg_stat_user_tables WHERE relid = 'horae_jobs'::regclass")
    assert_eventually(TOTAL("n_tup_del") == 2);
    assert_between(TOTAL("seq_tup_read + idx_tup_fetch"), 1, BYSTANDERS / 2);
}

/* Nothing announces these jobs, so a batch that only looks has to see them. The trigger counts the
 * statements that could change a row. */
static void a_poll_claims_only_if_it_sees_a_job(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("CREATE SEQUENCE updates; CREATE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN PERFORM nextval('updates'); RETURN NULL; END $$;"
        "CREATE TRIGGER tally BEFORE UPDATE ON horae_jobs EXECUTE FUNCTION tally()");
    HANDLE(one, "k", new_log(NULL, false), PLAINLY);
    for (int crashes = 0; crashes <= 1; crashes++) {
        sql("INSERT INTO horae_jobs (kind, crashes) VALUES ('k', %d)", crashes);
        assert_eventually(count_jobs("true") == 0);
    }
    const int64_t updates = sql_integer("SELECT last_value FROM updates");
    sql("CREATE TABLE since AS SELECT now()");
    assert_eventually(sql_integer("SELECT count(*) FROM pg_stat_activity, since "
                                  "WHERE application_name = 'horae' AND state = 'idle' "
                                  "AND query_start > since.now + interval '200 ms'") > 0);
    assert_int_equal(sql_integer("SELECT last_value FROM updates"), updates);
}

static void *put_one(void *store)
{
    (void)!horae_store_put(store, JOB(.kind = "k"), 1);
    return NULL;
}

static void a_statement_that_met_a_lock_as_it_was_parsed_is_parsed_again(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("BEGIN; LOCK TABLE horae_jobs");
    const pthread_t thread = spawn(put_one, one->store);
    assert_eventually(server_has_logged("lock timeout"));
    sql("COMMIT");
    pthread_join(thread, NULL);
    assert_int_equal(one->errors, 0);
    assert_int_equal(count_jobs("true"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(plans_made_for_an_empty_table_suit_a_large_one),
        rig_test(a_poll_claims_only_if_it_sees_a_job),
        rig_test(a_statement_that_met_a_lock_as_it_was_parsed_is_parsed_again),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
