/* horae_run_snooze, and retries with no limit. */
#include "tests/scheduled/both_ways.h"

enum { NOT_YET = 9 };

/* A run whose digit is NOT_YET snoozes for ten seconds. */
static void snooze(logbook *self, horae_run *run)
{
    const char *digit = self->errors;
    for (int i = 1; i < self->record.runs && digit[1]; i++)
        digit++;
    if (*digit - '0' == NOT_YET)
        horae_run_snooze(run, horae_seconds(10));
}

#define SNOOZER(script) LOG(.errors = (script), .during = snooze)

static atomic_int retries_told;

static void count_retry(void *arg, unsigned attempt, int error, horae_duration wait)
{
    (void)arg, (void)attempt, (void)error, (void)wait;
    retries_told++;
}

static void a_snooze_uses_no_attempt_and_leaves_the_backoff(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    retries_told = 0;
    logbook *const log = RETRY(SNOOZER("9199192"), .first_backoff = horae_seconds(1),
                               .no_jitter = true, .on_retry = count_retry);
    pass(100);
    assert_starts(log, 0, 10, 11, 21, 31, 33, 43);
    assert_attempts(log, 1, 1, 2, 2, 2, 3, 3);
    assert_done(log, 7, HORAE_FAILED);
    assert_int_equal(retries_told, 2);
    const horae_stats stats = horae_executor_stats(rig.executor);
    assert_int_equal(stats.runs, 7);
    assert_int_equal(stats.failed_runs, 3);
}

static void every_kind_of_task_can_snooze_with_no_policy(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    logbook *const logs[] = {once(SNOOZER("990"), 0), at_wall(SNOOZER("990"), 0),
                             JOB(SNOOZER("990"), .run_timeout = horae_seconds(5))};
    pass(5);
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        assert_due_in(logs[i], 5);
        assert_int_equal(horae_future_error(logs[i]->future), NOT_YET);
    }
    pass(100);
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        assert_starts(logs[i], 0, 10, 20);
        assert_attempts(logs[i], 1, 1, 1);
        assert_done(logs[i], 3, HORAE_OK);
    }
    assert_int_equal(horae_executor_stats(rig.executor).failed_runs, 0);
}

static void a_series_keeps_its_slot_and_reports_nothing(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    logbook *const log = on_cron(SNOOZER("990"), "* * * * *");
    pass(125);
    assert_starts(log, 60, 70, 80, 120);
    assert_slots(log, 60, 60, 60, 120);
    assert_int_equal(rig.reports, 0);
    assert_int_equal(info_of(log).failures, 0);
    assert_int_equal(info_of(log).streak, 0);
}

static void the_total_timeout_still_holds(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    logbook *const log = RETRY(SNOOZER("9"), .total_timeout = horae_seconds(25), .no_jitter = true);
    pass(100);
    assert_starts(log, 0, 10, 20);
    assert_done(log, 3, HORAE_FAILED);
    assert_int_equal(horae_executor_stats(rig.executor).failed_runs, 1);
}

static void always_snooze(logbook *self, horae_run *run)
{
    (void)self;
    horae_run_snooze(run, horae_hours(48));
}

static void snooze_then_ask(logbook *self, horae_run *run)
{
    always_snooze(self, run);
    horae_run_retry_after(run, horae_seconds(1));
}

static void refuse_then_snooze(logbook *self, horae_run *run)
{
    horae_run_no_retry(run);
    always_snooze(self, run);
}

static void success_and_other_advice_come_before_a_snooze(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    logbook *const succeeds = RETRY(LOG(.during = always_snooze), STEADY(1));
    logbook *const plain = once(LOG(.during = always_snooze), 0);
    logbook *const asks = RETRY(LOG(.errors = "1", .during = snooze_then_ask), STEADY(5));
    logbook *const refuses = once(LOG(.errors = "1", .during = refuse_then_snooze), 0);
    pass(2);
    assert_done(succeeds, 1, HORAE_OK);
    assert_done(plain, 1, HORAE_OK);
    assert_done(asks, 3, HORAE_FAILED);
    assert_done(refuses, 1, HORAE_FAILED);
}

static void ask_for_two_days(logbook *self, horae_run *run)
{
    (void)self;
    horae_run_retry_after(run, horae_hours(48));
}

static void a_snooze_or_an_endless_retry_may_wait_for_days(void **state)
{
    (void)state;
    START(.threads = 0);
    logbook *const snoozer = RETRY(LOG(.errors = "10", .during = always_snooze), STEADY(1));
    logbook *const endless = RETRY(LOG(.errors = "10", .during = ask_for_two_days), STEADY(1),
                                   .max_attempts = HORAE_RETRY_FOREVER);
    advance(2 * DAY);
    assert_starts(snoozer, 0, 2 * DAY);
    assert_starts(endless, 0, 2 * DAY);
}

static void an_endless_retry_stays_at_its_longest_backoff(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    logbook *const log = RETRY(LOG(.errors = "1"), .max_attempts = HORAE_RETRY_FOREVER,
                               .first_backoff = horae_seconds(1), .no_jitter = true);
    pass(1 + 2 + 4 + 8 + 16 + 50 * 30);
    assert_pending(log, 56);
    assert_due_in(log, 30);
}

static void a_snoozer_keeps_its_turn_and_frees_its_permit(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    horae_group *host, *customer;
    assert_ok(horae_group_create(rig.executor, &(horae_group_options){.limit = 1}, &host));
    assert_ok(horae_group_create(
        rig.executor, &(horae_group_options){.ordered = true, .parent = host}, &customer));
    logbook *const plain = JOB(SNOOZER("90"), .group = customer);
    logbook *const retry = JOB(SNOOZER("90"), .group = customer, .retry = POLICY(STEADY(1)));
    logbook *const last = JOB(PLAIN, .group = customer);
    logbook *const other = JOB(PLAIN, .group = host, .delay = horae_seconds(1));
    horae_group_destroy(customer);
    horae_group_destroy(host);
    pass(30);
    assert_starts(plain, 0, 10);
    assert_starts(retry, 10, 20);
    assert_starts(last, 20);
    assert_starts(other, 1);
}

static void shutdown_drops_a_snoozer_with_its_error(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    logbook *const plain = once(SNOOZER("9"), 0);
    logbook *const retry = RETRY(SNOOZER("9"), STEADY(1));
    pass(1);
    horae_executor_shutdown(rig.executor);
    assert_done(retry, 1, HORAE_CANCELLED);
    assert_done(plain, 1, HORAE_CANCELLED);
    assert_int_equal(horae_future_error(retry->future), NOT_YET);
    assert_int_equal(horae_future_error(plain->future), NOT_YET);
}

static int snooze_for_an_hour(void *arg, horae_run *run)
{
    (void)arg;
    horae_run_explain(run, "too many requests");
    horae_run_snooze(run, horae_hours(1));
    return NOT_YET;
}

static void and_reports_one_that_nobody_watches(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    assert_ok(horae_execute(rig.executor, (horae_task){.fn = snooze_for_an_hour}));
    pass(2 * 3600);
    assert_int_equal(rig.reports, 0);
    destroy_scheduler();
    assert_reported(NOT_YET);
}

static bool take_snoozer(void *context, const horae_task *task)
{
    (void)context;
    assert_true(task->fn == snooze_for_an_hour);
    return true;
}

static void a_snoozer_can_be_taken_back(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    assert_ok(horae_execute(rig.executor, (horae_task){.fn = snooze_for_an_hour}));
    pass(1);
    assert_int_equal(horae_executor_take_back(rig.executor, take_snoozer, NULL), 1);
    assert_int_equal(rig.reports, 0);
}

static void cancel_and_snooze(logbook *self, horae_run *run)
{
    horae_future_cancel(self->future);
    always_snooze(self, run);
}

static void a_cancel_beats_a_snooze(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    logbook *const plain = once(LOG(.errors = "1", .during = cancel_and_snooze), 0);
    logbook *const retry = RETRY(LOG(.errors = "1", .during = cancel_and_snooze), STEADY(1));
    logbook *const waiting = once(SNOOZER("9"), 0);
    pass(1);
    assert_int_equal(horae_future_cancel(waiting->future), HORAE_CANCEL_PREVENTED);
    assert_done(plain, 1, HORAE_CANCELLED);
    assert_done(retry, 1, HORAE_CANCELLED);
    assert_done(waiting, 1, HORAE_CANCELLED);
}

static void on_a_plain_pool_the_run_has_failed(void **state)
{
    (void)state;
    horae_executor *const pool = new_executor(horae_single_thread());
    horae_future *future;
    assert_ok(horae_submit(pool, (horae_task){.fn = snooze_for_an_hour}, &future));
    assert_status(await_and_release(future), HORAE_FAILED);
    horae_executor_destroy(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        both_ways(a_snooze_uses_no_attempt_and_leaves_the_backoff),
        both_ways(every_kind_of_task_can_snooze_with_no_policy),
        both_ways(a_series_keeps_its_slot_and_reports_nothing),
        both_ways(the_total_timeout_still_holds),
        both_ways(success_and_other_advice_come_before_a_snooze),
        rig_test(a_snooze_or_an_endless_retry_may_wait_for_days),
        both_ways(an_endless_retry_stays_at_its_longest_backoff),
        both_ways(a_snoozer_keeps_its_turn_and_frees_its_permit),
        both_ways(shutdown_drops_a_snoozer_with_its_error),
        both_ways(and_reports_one_that_nobody_watches),
        both_ways(a_snoozer_can_be_taken_back),
        both_ways(a_cancel_beats_a_snooze),
        cmocka_unit_test(on_a_plain_pool_the_run_has_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
