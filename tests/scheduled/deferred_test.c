/* Runs that end when a future does, under a scheduler's retries, timeouts, series and groups. */
#include <string.h>

#include "tests/scheduled/both_ways.h"

enum { MANY = 100000 };

/* What each run has left to the test to complete, in the order they started. */
static struct {
    horae_promise *promise;
    horae_future *future;
    horae_run *run;
} requests[MANY];
static atomic_int request_count, after_runs, last_error;
static horae_group *group;

static int send_request(void *arg, horae_run *run)
{
    (void)arg;
    const int index = request_count++;
    requests[index].run = run;
    const horae_status status =
        horae_promise_create(&requests[index].promise, &requests[index].future);
    return (int)(status ? status : horae_run_finish_with(run, requests[index].future));
}

static void send_for(logbook *log, horae_run *run)
{
    log->record.error = send_request(NULL, run);
}

#define SENDER LOG(.during = send_for)

static void answer(int index, int error)
{
    horae_promise *const promise = requests[index].promise;
    assert_ok(error ? horae_promise_fail(promise, error) : horae_promise_set(promise, NULL, NULL));
    settle();
}

static int close_requests(void **state)
{
    const int faults = close_rig(state);
    for (int i = 0; i < request_count; i++) {
        horae_promise_release(requests[i].promise);
        horae_future_release(requests[i].future);
    }
    memset(requests, 0, (size_t)request_count * sizeof *requests);
    horae_group_destroy(group);
    group = NULL;
    request_count = after_runs = 0;
    return faults;
}

static void a_backoff_counts_from_the_futures_failure(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = RETRY(SENDER, STEADY(10));
    pass(5);
    assert_int_equal(info_of(log).state, HORAE_JOB_RUNNING);
    assert_status(horae_future_reschedule(log->future, NOW), HORAE_TOO_LATE);
    answer(0, 7);
    assert_int_equal(info_of(log).state, HORAE_JOB_RETRYING);
    assert_int_equal(info_of(log).last_error, 7);
    assert_int_equal(info_of(log).last_duration.ns, 5 * SECOND);
    pass(10);
    horae_future_cancel(requests[1].future);
    assert_int_equal(horae_future_error(log->future), HORAE_CANCELLED);
    pass(10);
    answer(2, 0);
    assert_starts(log, 0, 15, 25);
    assert_attempts(log, 1, 2, 3);
    assert_done(log, 3, HORAE_OK);
}

static void whoever_completes_an_attempt_can_steer_the_retry(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = RETRY(SENDER, STEADY(1), .max_attempts = 9);
    pass(1);
    horae_run_retry_after(requests[0].run, horae_seconds(30));
    answer(0, 429);
    pass(30);
    answer(1, 500);
    pass(1);
    horae_run_no_retry(requests[2].run);
    answer(2, 404);
    assert_starts(log, 0, 31, 32);
    assert_done(log, 3, HORAE_FAILED);
    assert_int_equal(horae_future_error(log->future), 404);
}

static int refuse_retry(void *outer, horae_run *run)
{
    (void)run;
    horae_run_no_retry(outer);
    return 0;
}

static void send_and_refuse_retry(logbook *log, horae_run *run)
{
    horae_future **const future = &requests[request_count].future;
    const horae_task steer = {.fn = refuse_retry, .arg = run};
    log->record.error = horae_promise_create(&requests[request_count++].promise, future) ||
                        horae_future_then(*future, NULL, steer, NULL) ||
                        horae_run_finish_with(run, *future);
}

static void so_can_a_continuation(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = RETRY(LOG(.during = send_and_refuse_retry), STEADY(1));
    settle();
    answer(0, 404);
    assert_done(log, 1, HORAE_FAILED);
}

static void a_run_timeout_cancels_the_future_and_fails_the_attempt(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(SENDER, .run_timeout = horae_seconds(5),
                             .retry = POLICY(STEADY(10), .max_attempts = 2));
    pass(4);
    assert_false(horae_future_is_done(requests[0].future));
    pass(1);
    assert_outcome(requests[0].future, HORAE_CANCELLED);
    pass(15);
    assert_starts(log, 0, 15);
    assert_done(log, 2, HORAE_FAILED);
    assert_int_equal(horae_future_error(log->future), HORAE_TIMED_OUT);
}

static void an_answered_attempts_timeout_does_not_reach_the_next(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = RETRY(SENDER, STEADY(1), .attempt_timeout = horae_seconds(5));
    pass(2);
    answer(0, 1);
    pass(5);
    answer(1, 0);
    assert_done(log, 2, HORAE_OK);
}

static void a_total_timeout_cancels_the_future(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = RETRY(SENDER, STEADY(1), .total_timeout = horae_seconds(5));
    pass(5);
    assert_outcome(requests[0].future, HORAE_CANCELLED);
    assert_done(log, 1, HORAE_FAILED);
    assert_int_equal(horae_future_error(log->future), HORAE_TIMED_OUT);
}

static void a_fixed_delay_counts_from_the_futures_end(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = with_delay(SENDER, 0, 10);
    pass(25);
    answer(0, 4);
    pass(30);
    assert_starts(log, 0, 35);
    assert_reported(4);
    assert_int_equal(horae_future_cancel(log->future), HORAE_CANCEL_RUNNING);
    assert_outcome(requests[1].future, HORAE_CANCELLED);
    assert_done(log, 2, HORAE_CANCELLED);
}

static void a_series_never_overlaps_itself(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = on_cron(SENDER, "*/10 * * * * *");
    pass(45);
    answer(0, 0);
    assert_ok(horae_series_run_now(log->future));
    pass(2);
    answer(1, 0);
    assert_starts(log, 10, 45, 47);
    assert_missed(log, 0, 2, 0);
    assert_ok(horae_series_end(log->future));
    pass(20);
    assert_pending(log, 3);
    answer(2, 0);
    assert_done(log, 3, HORAE_OK);
}

static void each_result_of_a_series_is_destroyed_once(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    static atomic_int destroyed[3];
    logbook *const log = JOB(SENDER, EVERY(1), .max_runs = 3);
    for (int i = 0; i < 3; i++) {
        destroyed[i] = 0;
        pass(1);
        assert_ok(horae_promise_set(requests[i].promise, &destroyed[i], count_call));
    }
    void *result;
    assert_ok(horae_future_get(log->future, NOW, &result));
    assert_ptr_equal(result, &destroyed[2]);
    assert_int_equal(close_requests(state), 0);
    for (int i = 0; i < 3; i++)
        assert_int_equal(destroyed[i], 1);
}

static void it_keeps_its_permit_in_a_group(void **state)
{
    const horae_group_options kinds[] = {{.limit = 1}, {.ordered = true}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        START_EITHER_WIDE();
        assert_ok(horae_group_create(rig.executor, &kinds[i], &group));
        JOB(SENDER, .group = group);
        logbook *const second = JOB(SENDER, .group = group);
        pass(5);
        answer(0, 0);
        assert_starts(second, 5);
        assert_status(horae_group_wait(group, NOW), HORAE_TIMED_OUT);
        assert_int_equal(horae_group_cancel(group), 1);
        assert_done(second, 1, HORAE_CANCELLED);
        assert_ok(horae_group_wait(group, NOW));
        assert_int_equal(close_requests(state), 0);
    }
}

static void note_end(void *context, const horae_run_info *run)
{
    (void)context;
    last_error = run->error;
    after_runs++;
}

static void hooks_and_statistics_wait_for_the_future(void **state)
{
    (void)state;
    START_EITHER_WIDE(.hooks.after_run = note_end);
    once(SENDER, 0);
    settle();
    horae_stats stats = horae_executor_stats(rig.executor);
    assert_int_equal(stats.queued + stats.runs + stats.active_threads, 0);
    assert_int_equal(after_runs, 0);
    answer(0, 6);
    assert_int_equal(after_runs, 1);
    assert_int_equal(last_error, 6);
    stats = horae_executor_stats(rig.executor);
    assert_true(stats.runs == 1 && stats.failed_runs == 1 && stats.failed == 1);
}

static void shutdown_waits_for_it_and_arms_no_retry(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const logs[] = {once(SENDER, 0),
                             JOB(SENDER, .delay = horae_seconds(1), .retry = POLICY(STEADY(1)))};
    pass(1);
    horae_executor_shutdown(rig.executor);
    answer(1, 5);
    assert_done(logs[1], 1, HORAE_CANCELLED);
    assert_int_equal(horae_executor_stats(rig.executor).state, HORAE_STATE_SHUTDOWN);
    answer(0, 0);
    assert_done(logs[0], 1, HORAE_OK);
    assert_ok(horae_executor_await_termination(rig.executor, HORAE_FOREVER));
}

static void a_run_timeout_still_holds_after_shutdown(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(SENDER, .run_timeout = horae_seconds(5));
    settle();
    horae_executor_shutdown(rig.executor);
    pass(5);
    assert_done(log, 1, HORAE_FAILED);
}

static void shutdown_now_stops_it_and_does_not_count_it_as_dropped(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = once(SENDER, 0);
    settle();
    assert_int_equal(horae_executor_shutdown_now(rig.executor), 0);
    assert_outcome(requests[0].future, HORAE_CANCELLED);
    assert_done(log, 1, HORAE_CANCELLED);
}

static void destroying_a_driven_scheduler_cancels_the_futures(void **state)
{
    (void)state;
    START(.caller_driven = true);
    assert_ok(horae_group_create(rig.executor, &(horae_group_options){.limit = 1}, &group));
    logbook *const logs[] = {at_rate(SENDER, 0, 1), RETRY(SENDER, STEADY(1)),
                             JOB(SENDER, .group = group), JOB(SENDER, .group = group),
                             once(SENDER, 0)};
    assert_int_equal(run_due(3), 3);
    destroy_scheduler();
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        assert_outcome(logs[i]->future, HORAE_CANCELLED);
    for (int i = 0; i < request_count; i++)
        assert_outcome(requests[i].future, HORAE_CANCELLED);
}

static void *destroy_here(void *scheduler)
{
    horae_scheduler_destroy(scheduler);
    return NULL;
}

static void destroying_a_threaded_one_waits_for_them(void **state)
{
    (void)state;
    START(.threads = 1);
    logbook *const log = once(SENDER, 0);
    logbook *const distant = once(PLAIN, DAY);
    advance(0);
    const pthread_t destroyer = spawn(destroy_here, rig.scheduler);
    rig.scheduler = NULL;
    rig.executor = NULL;
    await_done(distant);
    const horae_status status = horae_promise_set(requests[0].promise, NULL, NULL);
    pthread_join(destroyer, NULL);
    assert_ok(status);
    assert_done(log, 1, HORAE_OK);
}

static void a_hundred_thousand_attempts_are_in_flight_on_one_thread(void **state)
{
    (void)state;
    START_EITHER();
    const horae_job_options options = {.retry = POLICY(.max_attempts = 1),
                                       .run_timeout = horae_seconds(5)};
    for (int i = 0; i < MANY; i++)
        assert_ok(
            horae_schedule_job(rig.scheduler, (horae_task){.fn = send_request}, &options, NULL));
    settle();
    assert_int_equal(request_count, MANY);
    for (int i = 0; i < MANY; i += 2)
        assert_ok(horae_promise_set(requests[i].promise, NULL, NULL));
    pass(5);
    const horae_stats stats = horae_executor_stats(rig.executor);
    assert_int_equal(stats.completed, MANY / 2);
    assert_int_equal(stats.failed, MANY / 2);
    assert_int_equal(stats.largest_threads, !driven);
}

#define request_test(test) both_ways_then(test, close_requests)

int main(void)
{
    const struct CMUnitTest tests[] = {
        request_test(a_backoff_counts_from_the_futures_failure),
        request_test(whoever_completes_an_attempt_can_steer_the_retry),
        request_test(so_can_a_continuation),
        request_test(a_run_timeout_cancels_the_future_and_fails_the_attempt),
        request_test(an_answered_attempts_timeout_does_not_reach_the_next),
        request_test(a_total_timeout_cancels_the_future),
        request_test(a_fixed_delay_counts_from_the_futures_end),
        request_test(a_series_never_overlaps_itself),
        request_test(each_result_of_a_series_is_destroyed_once),
        request_test(it_keeps_its_permit_in_a_group),
        request_test(hooks_and_statistics_wait_for_the_future),
        request_test(shutdown_waits_for_it_and_arms_no_retry),
        request_test(a_run_timeout_still_holds_after_shutdown),
        request_test(shutdown_now_stops_it_and_does_not_count_it_as_dropped),
        request_test(a_hundred_thousand_attempts_are_in_flight_on_one_thread),
        cmocka_unit_test_teardown(destroying_a_driven_scheduler_cancels_the_futures,
                                  close_requests),
        cmocka_unit_test_teardown(destroying_a_threaded_one_waits_for_them, close_requests),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
