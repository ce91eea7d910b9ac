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
    PUT(one, .kind = "other", .key = "a");
    assert_eventually(log->ended == 2);

    sql("INSERT INTO horae_jobs (kind) SELECT 'other' FROM generate_series(1, %d)", BYSTANDERS);
    PUT(one, .kind = "k");
    PUT(one, .kind = "other", .key = "b");
    assert_eventually(log->ended == 4);
    close_replica(one, HORAE_FOREVER);

    /* A session reports what it has done as it ends. */
#define TOTAL(what) \
    sql_integer("SELECT " what " FROM pg_stat_user_tables WHERE relid = 'horae_jobs'::regclass")
    assert_eventually(TOTAL("n_tup_del") == 2);
    assert_between(TOTAL("seq_tup_read + idx_tup_fetch"), 1, BYSTANDERS / 2);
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
        rig_test(a_statement_that_met_a_lock_as_it_was_parsed_is_parsed_again),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
