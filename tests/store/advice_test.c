/* What a stored job's run can say: snoozing and explaining. And retries with no limit. */
#include <limits.h>

#include "tests/store/rig.h"

enum { NOT_YET = 9 };

/* A run that is to return NOT_YET snoozes for an hour, and any other failure explains itself. */
static int advise(void *log, horae_run *run)
{
    const int error = logged(log, run);
    if (error == NOT_YET)
        horae_run_snooze(run, horae_hours(1));
    else
        horae_run_explain(run, "it's \"down\"\n\xff");
    return error;
}

static run_log *handle_script(const replica *one, const char *errors, horae_job_options options)
{
    run_log *const log = new_log(errors, false);
    const horae_task task = {.name = "k", .fn = advise, .arg = log};
    assert_ok(horae_store_handle(one->store, task, &options));
    return log;
}

static void await_wait(const run_log *log, int runs)
{
    assert_eventually(log->ended == runs && count_jobs("state = 'waiting'") == 1);
}

/* Moves all of the job's times back, as if that long had passed. */
static void pass(const replica *one, int64_t time)
{
    sql("UPDATE horae_jobs SET due = due - %" PRId64 ", slot = slot - %" PRId64
        ", started = started - started / abs(started) * %" PRId64,
        time, time, time);
    nudge(one);
}

static void a_snooze_uses_no_attempt_and_is_no_failure(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    const run_log *const log = handle_script(
        one, "99190",
        (horae_job_options){POLICY(.max_attempts = 2, .first_backoff = horae_hours(1))});
    const int64_t before = now_us();
    PUT(one, .kind = "k");
    const unsigned attempts[] = {1, 1, 1, 2};
    for (int i = 0; i < 4; i++) {
        await_wait(log, i + 1);
        assert_int_equal(log->runs[i].attempt, attempts[i]);
        assert_int_equal(column("attempts"), i >= 2);
        assert_true(column("due") >= before + HOUR_US);
        pass(one, 2 * HOUR_US);
    }
    assert_eventually(column("count(*)") == 0);
    assert_int_equal(one->failures, 0);
    assert_int_equal(horae_executor_stats(horae_scheduler_executor(one->scheduler)).failed_runs, 1);
}

static void the_total_timeout_counts_from_the_first_snooze(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    const run_log *const log =
        handle_script(one, "9", (horae_job_options){POLICY(.total_timeout = horae_minutes(150))});
    PUT(one, .kind = "k");
    for (int runs = 1; runs <= 2; runs++) {
        await_wait(log, runs);
        pass(one, HOUR_US + MINUTE_US);
    }
    assert_eventually(count_jobs("state = 'dead'") == 1 && one->failures == 1);
    assert_int_equal(log->started, 3);
    assert_mentions(sql_text("SELECT reason FROM horae_jobs"), "total_timeout");
}

static int ask_for_two_days(void *arg, horae_run *run)
{
    (void)arg;
    horae_run_retry_after(run, horae_hours(48));
    return 1;
}

static void the_reason_says_if_it_asked_for_too_long_a_wait(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    assert_ok(
        horae_store_handle(one->store, (horae_task){.name = "k", .fn = ask_for_two_days}, NULL));
    PUT(one, .kind = "k");
    assert_eventually(one->failures == 1);
    assert_mentions(sql_text("SELECT reason FROM horae_jobs"), "more than a day");
}

static void a_recurring_job_snoozes_within_its_slot(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    const run_log *const log =
        handle_script(one, "90", (horae_job_options){.late = HORAE_LATE_SKIP});
    PUT(one, .kind = "k", .key = "a", .period = horae_hours(24));
    await_wait(log, 1);
    const int64_t tick = column("slot");
    pass(one, 2 * HOUR_US);
    await_wait(log, 2);
    assert_int_equal(column("due"), tick + 22 * HOUR_US);
    assert_int_equal(column("streak"), 0);
}

static void an_endless_retry_never_runs_out_of_attempts(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("INSERT INTO horae_jobs (kind, attempts) VALUES ('k', %u)", UINT_MAX - 2);
    const run_log *const log = handle_script(
        one, "1",
        (horae_job_options){POLICY(.max_attempts = HORAE_RETRY_FOREVER,
                                   .first_backoff = horae_ms(1), .max_backoff = horae_ms(1))});
    assert_eventually(log->ended >= 5);
    assert_int_equal(count_jobs("state = 'dead'"), 0);
}

static void a_dead_job_keeps_its_explanation_and_the_log_shows_it(void **state)
{
    (void)state;
    horae_scheduler *const scheduler = new_scheduler((horae_scheduler_options){0});
    replica own = {0};
    assert_ok(
        database_open(database_name(), &(horae_store_options){.scheduler = scheduler}, &own.store));
    capture_log();
    handle_script(&own, "7", (horae_job_options){POLICY(.max_attempts = 1)});
    PUT(&own, .kind = "k");
    assert_eventually(count_jobs("state = 'dead'") == 1);
    horae_store_close(own.store, HORAE_FOREVER);
    horae_scheduler_destroy(scheduler);
    assert_mentions(end_capture(), "(last error 7): it's \"down\"\\x0a\\xff\n");
    assert_mentions(sql_text("SELECT explanation FROM horae_jobs"), "it's \"down\"\\x0a\\xff");
}

static void trouble_with_no_on_error_goes_to_the_log(void **state)
{
    (void)state;
    horae_store *store;
    capture_log();
    assert_status(
        database_open(database_name(), &(horae_store_options){.lease = horae_ms(1)}, &store),
        HORAE_INVALID);
    assert_string_equal(end_capture(),
                        "horae: cannot open the job store: lease must be at least 100 ms\n");
}

static void a_snooze_past_the_next_slot_gives_up_the_slot_in_hand(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .key = "a", .period = horae_minutes(30));
    const int64_t next = column("due") + 30 * MINUTE_US;
    handle_script(one, "9", (horae_job_options){PLAINLY});
    assert_eventually(one->failures == 1);
    assert_true(column("due") == next && one->last_failure == NOT_YET);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_snooze_uses_no_attempt_and_is_no_failure),
        rig_test(the_total_timeout_counts_from_the_first_snooze),
        rig_test(the_reason_says_if_it_asked_for_too_long_a_wait),
        rig_test(a_recurring_job_snoozes_within_its_slot),
        rig_test(an_endless_retry_never_runs_out_of_attempts),
        rig_test(a_dead_job_keeps_its_explanation_and_the_log_shows_it),
        rig_test(trouble_with_no_on_error_goes_to_the_log),
        rig_test(a_snooze_past_the_next_slot_gives_up_the_slot_in_hand),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
