/* Jobs with the same order run one at a time, as they were put. */
#include "tests/store/rig.h"

static void an_order_holds_across_kinds_priorities_and_replicas(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA, *const two = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "a", log, PLAINLY);
    HANDLE(two, "b", log, PLAINLY);
    const horae_stored_job jobs[] = {{.kind = "b", TEXT("1"), .order = "o", .key = "z"},
                                     {.kind = "a", TEXT("2"), .order = "o", .priority = 2},
                                     {.kind = "b", TEXT("3"), .order = "o", .key = "y"},
                                     {.kind = "b", TEXT("4"), .order = "o", .group = "g"}};
    assert_ok(horae_store_put(one->store, jobs, COUNT_OF(jobs)));
    sql("INSERT INTO horae_jobs (kind, payload, order_name) VALUES ('a', '5', 'o')");
    for (int i = 1; i <= 5; i++) {
        assert_eventually(log->started == i);
        let_it_claim(one);
        let_it_claim(two);
        assert_int_equal(count_jobs("state = 'running'"), 1);
        log->let_go = i;
    }
    assert_string_equal(payloads_of(log), "12345");
    assert_eventually(count_jobs("true") == 0);
}

static void other_orders_run_side_by_side(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    insert_jobs(60, "kind, order_name", "'k', 'customer ' || (i % 3)");
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started == 3);
    let_it_claim(one);
    assert_int_equal(count_jobs("state = 'running'"), 3);
}

static void the_first_keeps_its_turn_through_a_delay_and_a_retry_until_it_dies(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log("110", false);
    uint64_t first;
    HANDLE(one, "k", log, POLICY(.first_backoff = horae_ms(50), .max_attempts = 2));
    PUT(one, .kind = "k", TEXT("1"), .order = "o", .delay = horae_hours(1), .id = &first);
    PUT(one, .kind = "k", TEXT("2"), .order = "o");
    let_it_claim(one);
    assert_int_equal(log->started, 0);
    assert_ok(horae_store_retry(one->store, first));
    assert_eventually(log->ended == 3);
    assert_string_equal(payloads_of(log), "112");
    assert_int_equal(count_jobs("state = 'dead'"), 1);
}

static void a_dead_job_that_is_retried_goes_next_after_the_one_with_the_turn(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log("10", true);
    uint64_t first;
    PUT(one, .kind = "k", TEXT("1"), .order = "o", .id = &first);
    PUT(one, .kind = "k", TEXT("2"), .order = "o");
    PUT(one, .kind = "k", TEXT("3"), .order = "o");
    HANDLE(one, "k", log, POLICY(.max_attempts = 1));
    log->let_go = 1;
    assert_eventually(log->started == 2);
    assert_ok(horae_store_retry(one->store, first));
    let_it_claim(one);
    assert_int_equal(log->started, 2);
    log->let_go = 4;
    assert_eventually(log->ended == 4);
    assert_string_equal(payloads_of(log), "1213");
}

static void a_cancel_a_removal_or_a_delete_passes_the_turn_on(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    uint64_t second;
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k", .key = "1", .order = "o", .delay = horae_hours(1));
    PUT(one, .kind = "nobody's", .order = "o", .id = &second);
    PUT(one, .kind = "k", .key = "3", .order = "o", .delay = horae_hours(1));
    PUT(one, .kind = "k", TEXT("4"), .order = "o");
    assert_ok(horae_store_cancel(one->store, "k", "1"));
    let_it_claim(one);
    assert_ok(horae_store_remove(one->store, second));
    let_it_claim(one);
    assert_int_equal(log->started, 0);
    sql("DELETE FROM horae_jobs WHERE key = '3'");
    assert_eventually(log->ended == 1);
}

static void the_first_keeps_its_turn_through_a_rescue_and_a_restart(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    PUT(one, .kind = "k", TEXT("1"), .order = "o");
    PUT(one, .kind = "k", TEXT("2"), .order = "o");
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started == 1);
    close_replica(one, NOW);
    sql("UPDATE horae_jobs SET state = 'running', held_by = 7, due = %" PRId64 " WHERE has_turn",
        now_us() + HOUR_US);
    replica *const two = DEFAULT_REPLICA;
    HANDLE(two, "k", log, PLAINLY);
    let_it_claim(two);
    assert_int_equal(log->started, 1);
    log->let_go = 3;
    sql("UPDATE horae_jobs SET due = %" PRId64 " WHERE has_turn", now_us());
    assert_eventually(log->ended == 3);
    assert_string_equal(payloads_of(log), "112");
}

static void a_job_that_is_put_behind_a_run_has_its_place_from_the_put(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k", .key = "x", TEXT("0"));
    assert_eventually(log->started == 1);
    PUT(one, .kind = "k", .key = "x", TEXT("1"), .order = "o");
    PUT(one, .kind = "k", TEXT("2"), .order = "o");
    let_it_claim(one);
    assert_int_equal(log->started, 1);
    log->let_go = 3;
    assert_eventually(log->ended == 3);
    assert_string_equal(payloads_of(log), "012");
}

static void and_gives_it_up_if_it_is_cancelled(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    log->stubborn = true;
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k", .key = "x", TEXT("0"));
    assert_eventually(log->started == 1);
    PUT(one, .kind = "k", .key = "x", TEXT("1"), .order = "o");
    PUT(one, .kind = "k", TEXT("2"), .order = "o");
    let_it_claim(one);
    assert_ok(horae_store_cancel(one->store, "k", "x"));
    assert_eventually(log->started == 2);
    assert_string_equal(payloads_of(log), "02");
}

static void a_replacement_goes_to_the_back_and_an_update_keeps_its_place(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    PUT(one, .kind = "k", .key = "a", TEXT("-"), .order = "o");
    PUT(one, .kind = "k", .key = "b", TEXT("-"), .order = "o");
    PUT(one, .kind = "k", TEXT("2"), .order = "o");
    let_it_claim(one); /* so that the first has the turn */
    PUT(one, .kind = "k", .key = "a", TEXT("3"), .order = "o");
    PUT(one, .kind = "k", .key = "b", TEXT("1"), .order = "o", .if_present = HORAE_PUT_UPDATE);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->ended == 3);
    assert_string_equal(payloads_of(log), "123");
}

static int complete_it(void *log, horae_run *run)
{
    connection *const db = database_connect(database_name());
    const bool well = logged(log, run) == 0 && database_run(db, "BEGIN", NULL) &&
                      database_complete(run, db) == HORAE_OK && database_run(db, "COMMIT", NULL);
    database_disconnect(db);
    return !well;
}

static void a_completion_in_the_handlers_transaction_passes_the_turn_on(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    PUT(one, .kind = "k", TEXT("1"), .order = "o");
    PUT(one, .kind = "k", TEXT("2"), .order = "o");
    assert_ok(horae_store_handle(one->store,
                                 (horae_task){.name = "k", .fn = complete_it, .arg = log}, NULL));
    assert_eventually(count_jobs("true") == 0);
    assert_string_equal(payloads_of(log), "12");
}

static void more_orders_than_one_batch_wakes_all_run_and_leave_nothing_behind(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    insert_jobs(2400, "kind, order_name, group_name", "'k', 'o' || (i % 1200), 'g' || (i % 7)");
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->ended == 2400);
    assert_eventually(sql_integer("SELECT (SELECT count(*) FROM horae_lanes) + (SELECT count(*) "
                                  "FROM horae_woken_lanes) + count(*) FROM horae_woken_orders") ==
                      0);
}

/* The lost job must not wait for the member, which waits for the job behind the lost one. */
static void a_replaced_job_that_lost_its_lease_holds_up_nothing(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    PUT(one, .kind = "k", .key = "a", .group = "g", .last = true, TEXT("lost"));
    sql("UPDATE horae_jobs SET state = 'running', fence = 7, due = 1");
    PUT(one, .kind = "k", .key = "a", .order = "o", TEXT("next"));
    PUT(one, .kind = "k", .order = "o", .group = "g", TEXT("member"));
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(log->started, 2);
    assert_string_equal(log->runs[0].payload, "next");
    assert_string_equal(log->runs[1].payload, "member");
}

static void claim_between_slices(void *one, size_t changed)
{
    (void)changed;
    let_it_claim(one);
}

static void removing_a_long_order_starts_none_of_it(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    PUT(one, .kind = "k", .order = "o", .delay = horae_hours(1));
    insert_jobs(5100, "kind, order_name", "'k', 'o'");
    HANDLE(one, "k", log, PLAINLY);
    const horae_store_filter filter = {.order = "o",
                                       .states = 1 << HORAE_STORED_WAITING,
                                       .progress = claim_between_slices,
                                       .context = one};
    size_t count;
    assert_ok(horae_store_remove_all(one->store, &filter, &count));
    assert_int_equal(count, 5101);
    assert_int_equal(log->started, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(an_order_holds_across_kinds_priorities_and_replicas),
        rig_test(other_orders_run_side_by_side),
        rig_test(the_first_keeps_its_turn_through_a_delay_and_a_retry_until_it_dies),
        rig_test(a_dead_job_that_is_retried_goes_next_after_the_one_with_the_turn),
        rig_test(a_cancel_a_removal_or_a_delete_passes_the_turn_on),
        rig_test(the_first_keeps_its_turn_through_a_rescue_and_a_restart),
        rig_test(a_job_that_is_put_behind_a_run_has_its_place_from_the_put),
        rig_test(and_gives_it_up_if_it_is_cancelled),
        rig_test(a_replacement_goes_to_the_back_and_an_update_keeps_its_place),
        rig_test(a_completion_in_the_handlers_transaction_passes_the_turn_on),
        rig_test(more_orders_than_one_batch_wakes_all_run_and_leave_nothing_behind),
        rig_test(a_replaced_job_that_lost_its_lease_holds_up_nothing),
        rig_test(removing_a_long_order_starts_none_of_it),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
