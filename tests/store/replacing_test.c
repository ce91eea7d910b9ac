/* What a put keeps of the job that had its key, and what it refuses to replace. */
#include <stdio.h>
#include <stdlib.h>

#include "store/store.h"
#include "tests/store/rig.h"

#define YEARLY(month) .kind = "k", .key = "a", .cron = "0 0 1 " #month " *"
#define NEW_YEAR_2020 INT64_C(1577836800000000)

static void a_put_that_is_due_now_keeps_a_due_jobs_place(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 1);
    PUT(one, .kind = "k", .key = "a", TEXT("old"));
    const int64_t due = column("due");
    PUT(one, .kind = "k", TEXT("later"));
    PUT(one, .kind = "k", .key = "a", TEXT("new"));
    assert_int_equal(column("min(due)"), due);
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->ended == 2);
    assert_string_equal(log->runs[0].payload, "new");
}

static void a_put_for_later_still_puts_a_due_job_off(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .key = "a");
    PUT(one, .kind = "k", .key = "a", .delay = horae_hours(2));
    assert_true(column("due") > now_us() + HOUR_US);
}

static void a_job_behind_a_run_keeps_its_place_too(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("INSERT INTO horae_jobs (kind, key, state) VALUES ('k', 'a', 'running')");
    PUT(one, .kind = "k", .key = "a");
    const int64_t due = column("next_due");
    PUT(one, .kind = "k", .key = "a");
    assert_int_equal(column("next_due"), due);
}

static void a_changed_schedule_runs_the_slot_that_was_owed_once(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, YEARLY(1));
    sql("UPDATE horae_jobs SET due = %" PRId64 ", written = 1", NEW_YEAR_2020);
    PUT(one, YEARLY(2));
    PUT(one, YEARLY(3));
    const int64_t first_tick = column("slot");
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(column("due") == first_tick);
    assert_true(log->started == 1 && log->runs[0].slot == NEW_YEAR_2020);
}

static void a_changed_schedule_that_owes_nothing_starts_from_now(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("INSERT INTO horae_jobs (kind, key, cron) VALUES ('k', 'a', '0 0 1 1 *')");
    PUT(one, YEARLY(2));
    assert_true(column("due") > now_us() && column("slot") == 0);
    PUT(one, YEARLY(3));
    assert_true(column("due") > now_us() && column("slot") == 0);
}

/* As in a deploy: the new version puts its schedules, and then the old one is stopped. */
static void a_slot_that_is_given_back_after_the_change_is_still_owed(void **state)
{
    (void)state;
    replica *const old = DEFAULT_REPLICA;
    replica *const next = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    PUT(old, YEARLY(1));
    sql("UPDATE horae_jobs SET due = %" PRId64 ", written = 1", NEW_YEAR_2020);
    HANDLE(old, "k", log, PLAINLY);
    assert_eventually(log->started == 1);
    PUT(next, YEARLY(2));
    close_replica(old, NOW);
    log->let_go = 9;
    HANDLE(next, "k", log, PLAINLY);
    assert_eventually(log->ended == 2 && count_jobs("state = 'waiting'") == 1);
    assert_true(column("due") > now_us());
}

static void a_changed_period_that_was_due_runs_once(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    PUT(one, .kind = "k", .key = "a", .period = horae_hours(1));
    PUT(one, .kind = "k", .key = "a", .period = horae_hours(2));
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(column("due") > now_us() + HOUR_US);
    assert_int_equal(log->started, 1);
}

static void a_one_off_job_is_refused_a_recurring_jobs_key(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    const horae_stored_job jobs[] = {{.kind = "k", .key = "z"}, {.kind = "k", .key = "a"}};
    PUT(one, YEARLY(1));
    assert_status(horae_store_put(one->store, jobs, 2), HORAE_INVALID);
    assert_mentions(last_message(one), "job 1: it does not recur");

    sql("BEGIN; INSERT INTO horae_jobs (kind) VALUES ('kept')");
    assert_status(database_put(one->store, rig_db(), jobs, 2), HORAE_INVALID);
    assert_status(database_put(one->store, rig_db(), &jobs[1], 1), HORAE_INVALID);
    sql("COMMIT");
    assert_true(count_jobs("true") == 2 && count_jobs("cron IS NOT NULL OR kind = 'kept'") == 2);

    assert_ok(horae_store_cancel(one->store, "k", "a"));
    const horae_stored_job both[] = {{YEARLY(1)}, jobs[1]};
    assert_status(horae_store_put(one->store, both, 2), HORAE_INVALID);
    assert_ok(horae_store_put(one->store, jobs, 2));
}

static void the_jobs_of_one_put_get_ids_in_the_order_given(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    const horae_stored_job jobs[] = {{.kind = "k", .key = "c", .at = {5000}},
                                     {.kind = "k", .key = "a"},
                                     {.kind = "k", .key = "b", .delay = horae_hours(2)}};
    assert_ok(horae_store_put(one->store, jobs, 3));
    for (int i = 0; i < 3; i++)
        assert_string_equal(sql_text("SELECT key FROM horae_jobs ORDER BY id LIMIT 1 OFFSET %d", i),
                            jobs[i].key);
    assert_int_equal(count_jobs("due = 5 AND written = 0"), 1);
    assert_true(count_jobs("next_due IS NULL") == 3 && column("max(due)") > now_us() + HOUR_US);
}

/* The job is put on a clock that is 50 years ahead, and promoted on the right one. */
static void a_corrected_clock_strands_no_job_that_was_put_behind_a_run(void **state)
{
    (void)state;
    const int64_t error = HOUR_US * 24 * 365 * 50;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k", .key = "a");
    assert_eventually(log->started == 1);
    PUT(one, .kind = "k", .key = "a", .delay = horae_hours(2));
    sql("UPDATE horae_jobs SET next_due = next_due + %" PRId64 ", started = started + %" PRId64,
        error, error);
    log->let_go++;
    assert_eventually(count_jobs("state = 'waiting'") == 1);
    assert_between(column("due") - now_us(), HOUR_US, 2 * HOUR_US);
}

static void a_renewal_takes_the_batchs_holder(void **state)
{
    (void)state;
    hr_engine *const engine = DEFAULT_REPLICA->store->engine;
    sql("INSERT INTO horae_jobs (kind, state, fence, held_by) VALUES ('k', 'running', 5, 1)");
    hr_write write = {.id = column("id"), .fence = 5, .action = HR_RENEW};
    hr_batch batch = {.writes = &write, .write_count = 1, .holder = 2};
    hr_call call = {.deadline = patience_ends(), .now = now_us()};
    assert_true(engine->ops->batch(engine, &call, &batch));
    assert_int_equal(column("held_by"), 2);
}

static void a_rejected_put_hides_no_later_failure(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("CREATE UNIQUE INDEX one_of_each ON horae_jobs (kind)");
    PUT(one, .kind = "k");
    for (int i = 1; i <= 2; i++) {
        assert_status(horae_store_put(one->store, JOB(.kind = "k"), 1), HORAE_STORE_FAILED);
        assert_int_equal(one->errors, i);
    }
    sql("DROP TABLE horae_jobs");
    HANDLE(one, "k", new_log(NULL, false), PLAINLY);
    assert_eventually(one->errors == 3);
    assert_mentions(last_message(one), "horae_jobs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_put_that_is_due_now_keeps_a_due_jobs_place),
        rig_test(a_put_for_later_still_puts_a_due_job_off),
        rig_test(a_job_behind_a_run_keeps_its_place_too),
        rig_test(a_changed_schedule_runs_the_slot_that_was_owed_once),
        rig_test(a_changed_schedule_that_owes_nothing_starts_from_now),
        rig_test(a_slot_that_is_given_back_after_the_change_is_still_owed),
        rig_test(a_changed_period_that_was_due_runs_once),
        rig_test(a_one_off_job_is_refused_a_recurring_jobs_key),
        rig_test(the_jobs_of_one_put_get_ids_in_the_order_given),
        rig_test(a_corrected_clock_strands_no_job_that_was_put_behind_a_run),
        rig_test(a_renewal_takes_the_batchs_holder),
        rig_test(a_rejected_put_hides_no_later_failure),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
