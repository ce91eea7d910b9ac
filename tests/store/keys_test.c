/* Keys: replacing and cancelling stored jobs. */
#include "tests/store/rig.h"

static void a_key_replaces_a_waiting_job_of_its_own_kind(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .key = "a", TEXT("old"), .delay = horae_hours(1));
    PUT(one, .kind = "other", .key = "a");
    const horae_stored_job twice[] = {{.kind = "k", .key = "a", TEXT("newer")},
                                      {.kind = "k", .key = "a", TEXT("newest")}};
    assert_ok(horae_store_put(one->store, twice, 2));
    assert_int_equal(count_jobs("true"), 2);
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(count_jobs("true") == 1);
    assert_int_equal(log->started, 1);
    assert_string_equal(log->runs[0].payload, "newest");
}

static void a_key_replaces_a_dead_or_retrying_job_with_fresh_attempts(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log("1110", false);
    HANDLE(one, "k", log, POLICY(.max_attempts = 2, .first_backoff = horae_hours(1)));
    for (int runs = 1; runs <= 2; runs++) {
        PUT(one, .kind = "k", .key = "a");
        assert_eventually(log->ended == runs && count_jobs("attempts = 1") == 1);
    }
    sql("UPDATE horae_jobs SET due = 1");
    nudge(one);
    assert_eventually(count_jobs("state = 'dead'") == 1);
    PUT(one, .kind = "k", .key = "a");
    assert_eventually(count_jobs("true") == 0);
    assert_true(log->runs[1].attempt == 1 && log->runs[2].attempt == 2 &&
                log->runs[3].attempt == 1);
    assert_true(log->runs[0].id < log->runs[1].id && log->runs[1].id == log->runs[2].id &&
                log->runs[2].id < log->runs[3].id);
}

static void removing_a_dead_job_spares_the_one_that_has_replaced_it(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("INSERT INTO horae_jobs (kind, key, state) VALUES ('k', 'a', 'dead')");
    const int64_t dead = column("id");
    PUT(one, .kind = "k", .key = "a");
    assert_status(horae_store_remove(one->store, (uint64_t)dead), HORAE_TOO_LATE);
    assert_int_equal(count_jobs("state = 'waiting'"), 1);
}

static void only_a_put_that_makes_a_new_job_takes_a_new_id(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .key = "a", TEXT("old"), .period = horae_hours(1));
    const int64_t first = column("id");
    PUT(one, .kind = "k", .key = "a", TEXT("new"), .period = horae_hours(1));
    assert_int_equal(column("id"), first);

    assert_ok(database_put(one->store, rig_db(),
                           JOB(.kind = "k", .key = "a", .period = horae_hours(2)), 1));
    const int64_t second = column("id");
    assert_true(second > first);
    assert_int_equal(column("period"), 2 * HOUR_US);
    PUT(one, .kind = "k", .key = "a", .period = horae_hours(2));
    assert_int_equal(column("id"), second);

    assert_ok(horae_store_cancel(one->store, "k", "a"));
    PUT(one, .kind = "k");
    assert_true(column("id") > second);
}

static void a_job_put_over_a_running_one_runs_after_it_however_that_ends(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log("010", true);
    HANDLE(one, "k", log, POLICY(.max_attempts = 1));
    HANDLE(DEFAULT_REPLICA, "k", log, POLICY(.max_attempts = 1));
    PUT(one, .kind = "k", .key = "a", TEXT("first"));
    for (int runs = 1; runs <= 2; runs++) {
        assert_eventually(log->started == runs);
        PUT(one, .kind = "k", .key = "a", TEXT("overtaken"));
        PUT(one, .kind = "k", .key = "a", TEXT("next"));
        assert_int_equal(count_jobs("state = 'running'"), 1);
        assert_int_equal(log->started, runs);
        log->let_go++;
    }
    log->let_go++;
    assert_eventually(count_jobs("true") == 0);
    assert_true(log->started == 3 && log->stops == 0);
    assert_string_equal(log->runs[1].payload, "next");
    assert_string_equal(log->runs[2].payload, "next");
    assert_true(log->runs[0].id < log->runs[1].id && log->runs[1].id < log->runs[2].id);
}

static void cancel_deletes_a_waiting_or_dead_job(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .key = "a");
    sql("INSERT INTO horae_jobs (kind, key, state) VALUES ('k', 'b', 'dead')");
    assert_status(horae_store_cancel(one->store, "other", "a"), HORAE_TOO_LATE);
    assert_status(horae_store_cancel(one->store, "k", NULL), HORAE_INVALID);
    assert_ok(horae_store_cancel(one->store, "k", "a"));
    assert_ok(horae_store_cancel(one->store, "k", "b"));
    assert_status(horae_store_cancel(one->store, "k", "a"), HORAE_TOO_LATE);
    assert_int_equal(count_jobs("true"), 0);
}

static void cancel_stops_a_running_job_for_good(void **state)
{
    (void)state;
    replica *const one = REPLICA(LONG_LEASE);
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k", .key = "a", .period = horae_ms(1));
    assert_eventually(log->started == 1);
    assert_ok(horae_store_cancel(DEFAULT_REPLICA->store, "k", "a"));
    renew_leases(one);
    assert_eventually(count_jobs("true") == 0);
    assert_true(log->started == 1 && log->stops == 1 && one->failures == 0);
}

static void a_put_after_a_cancel_runs_and_a_cancel_after_that_wins(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    log->stubborn = true;
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k", .key = "a");
    assert_eventually(log->started == 1);
    assert_ok(horae_store_cancel(one->store, "k", "a"));
    assert_status(horae_store_cancel(one->store, "k", "a"), HORAE_TOO_LATE);
    PUT(one, .kind = "k", .key = "a");
    log->let_go++;
    assert_eventually(log->started == 2);
    PUT(one, .kind = "k", .key = "a");
    assert_ok(horae_store_cancel(one->store, "k", "a"));
    log->let_go++;
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(log->started, 2);
}

static void what_was_done_to_a_dead_processs_job_holds_at_its_rescue(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("INSERT INTO horae_jobs (kind, key, payload, state, due) VALUES "
        "('k', 'cancelled', 'old', 'running', 1), ('k', 'replaced', 'old', 'running', 1)");
    assert_ok(horae_store_cancel(one->store, "k", "cancelled"));
    PUT(one, .kind = "k", .key = "replaced", TEXT("new"));
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(log->started, 1);
    assert_string_equal(log->runs[0].payload, "new");
}

static int put_self_again(void *context, horae_run *run)
{
    const replica *const self = context;
    const horae_stored_job *const job = &horae_run_stored(run)->job;
    const char left = (char)(*(const char *)job->payload - 1);
    return left < '0'
               ? 0
               : (int)horae_store_put(
                     self->store,
                     JOB(.kind = job->kind, .key = job->key, .payload = &left, .size = 1), 1);
}

static void a_handler_can_put_its_own_key_again(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .key = "a", TEXT("9"));
    assert_ok(horae_store_handle(
        one->store, (horae_task){.fn = put_self_again, .arg = one, .name = "k"}, NULL));
    assert_eventually(count_jobs("true") == 0);
    assert_eventually(horae_executor_stats(horae_scheduler_executor(one->scheduler)).runs == 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_key_replaces_a_waiting_job_of_its_own_kind),
        rig_test(a_key_replaces_a_dead_or_retrying_job_with_fresh_attempts),
        rig_test(removing_a_dead_job_spares_the_one_that_has_replaced_it),
        rig_test(only_a_put_that_makes_a_new_job_takes_a_new_id),
        rig_test(a_job_put_over_a_running_one_runs_after_it_however_that_ends),
        rig_test(cancel_deletes_a_waiting_or_dead_job),
        rig_test(cancel_stops_a_running_job_for_good),
        rig_test(a_put_after_a_cancel_runs_and_a_cancel_after_that_wins),
        rig_test(what_was_done_to_a_dead_processs_job_holds_at_its_rescue),
        rig_test(a_handler_can_put_its_own_key_again),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
