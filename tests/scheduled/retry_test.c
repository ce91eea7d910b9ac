/* Delayed retries. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/scheduled/rig.h"

#define FAILING LOG(.errors = "1")

enum { MOST_ATTEMPTS = 10001 };

/* What the hook was told, by attempt. */
static int64_t waits[MOST_ATTEMPTS], errors[MOST_ATTEMPTS];
static int retries;

static void note_retry(void *arg, unsigned attempt, int error, horae_duration wait)
{
    (void)arg;
    retries = attempt == 1 ? 1 : retries + 1;
    waits[attempt - 1] = wait.ns;
    errors[attempt - 1] = error;
}

static void a_null_policy_is_three_jittered_attempts_that_keep_the_last_error(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = LOG(.errors = "456");
    assert_ok(horae_schedule_retry(rig.scheduler, task_of(log), NULL, &log->future));
    advance(HOUR);
    assert_done(log, 3, HORAE_FAILED);
    assert_attempts(log, 1, 2, 3);
    assert_int_equal(log->start[0], 0);
    assert_between(log->start[1], 50 * MS, 100 * MS);
    assert_between(log->start[2] - log->start[1], 100 * MS, 200 * MS);
    assert_int_not_equal(log->start[2], 300 * MS);
    assert_int_equal(horae_future_error(log->future), 6);
    assert_int_equal(log->record.finished_error, 6);
}

static void the_default_backoff_doubles_from_100_ms_to_30_s(void **state)
{
    (void)state;
    START(.threads = 2);
    RETRY(FAILING, .max_attempts = 12, .no_jitter = true, .on_retry = note_retry);
    advance(HOUR);
    assert_values(waits, retries, 100 * MS, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300);
}

static void a_default_bound_gives_way_to_the_other(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const low = RETRY(FAILING, .max_backoff = horae_ms(10), .no_jitter = true);
    logbook *const high = RETRY(FAILING, .first_backoff = horae_minutes(1), .no_jitter = true);
    advance(HOUR);
    assert_logged(low, start, MS, 0, 10, 20);
    assert_starts(high, 0, 60, 180);
}

static void waits_count_from_the_end_and_a_success_is_the_last(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = RETRY(LOG(.errors = "7890", .takes = 1), .max_attempts = 9,
                               .first_backoff = horae_seconds(4), .multiplier = 1.5,
                               .no_jitter = true, .on_retry = note_retry);
    advance(2);
    assert_due_in(log, 3);
    assert_int_equal(horae_future_error(log->future), 7);
    advance(HOUR);
    assert_starts(log, 0, 5, 12, 22);
    assert_values(waits, retries, SECOND, 4, 6, 9);
    assert_values(errors, retries, 1, 7, 8, 9);
    assert_done(log, 4, HORAE_OK);
    assert_int_equal(horae_future_error(log->future), 0);
}

static void no_worker_is_held_between_attempts(void **state)
{
    (void)state;
    START(.threads = 1);
    logbook *const log = RETRY(FAILING, STEADY(10));
    logbook *const other = once(PLAIN, 5);
    advance(20);
    assert_starts(other, 5);
    assert_starts(log, 0, 10, 20);
}

static void backoff_stays_in_bounds_through_attempts_31_64_65_and_10000(void **state)
{
    (void)state;
    START(.caller_driven = true);
    const double multipliers[] = {2, 1e308};
    for (size_t i = 0; i < COUNT_OF(multipliers); i++) {
        logbook *const log = RETRY(FAILING, .max_attempts = MOST_ATTEMPTS,
                                   .first_backoff = horae_ns(1), .max_backoff = horae_hours(1),
                                   .multiplier = multipliers[i], .on_retry = note_retry);
        while (!horae_future_is_done(log->future)) {
            advance_ns(horae_future_delay(log->future).ns);
            run_due(0);
        }
        assert_int_equal(retries, 10000);
        double whole = 1;
        for (int j = 0; j < retries; j++) {
            assert_between(waits[j], ((int64_t)whole + 1) / 2, (int64_t)whole);
            whole = whole * multipliers[i] < 3600e9 ? whole * multipliers[i] : 3600e9;
        }
    }
}

static void an_uncapped_backoff_saturates(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log =
        RETRY(FAILING, .first_backoff = horae_seconds(1), .max_backoff = HORAE_FOREVER,
              .multiplier = 1e300, .no_jitter = true);
    advance(DAY);
    assert_pending(log, 2);
    assert_due_in(log, INT64_MAX);
}

static int64_t total_wait(uint64_t seed)
{
    START(.caller_driven = true);
    logbook *const log =
        RETRY(FAILING, .first_backoff = horae_hours(1), .seed = seed, .on_retry = note_retry);
    for (int i = 0; i < 3; i++, advance(2 * HOUR))
        run_due(0);
    assert_done(log, 3, HORAE_FAILED);
    assert_int_not_equal(waits[0], waits[1]);
    assert_int_equal(close_rig(NULL), 0);
    return waits[0] + waits[1];
}

static int64_t total_wait_in_a_child(uint64_t seed)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    int64_t total;
    const pid_t child = fork();
    if (child == 0) {
        total = total_wait(seed);
        _exit(write(ends[1], &total, sizeof total) < 0);
    }
    close(ends[1]);
    assert_int_equal(read(ends[0], &total, sizeof total), sizeof total);
    close(ends[0]);
    assert_int_equal(waitpid(child, NULL, 0), child);
    return total;
}

static void jitter_differs_between_processes_unless_it_is_seeded(void **state)
{
    (void)state;
    assert_int_not_equal(total_wait(0), total_wait(0));
    assert_int_not_equal(total_wait_in_a_child(0), total_wait_in_a_child(0));
    assert_int_equal(total_wait_in_a_child(42), total_wait(42));
    assert_int_not_equal(total_wait(43), total_wait(42));
}

static void it_gives_up_as_soon_as_the_next_attempt_could_not_start_in_time(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log =
        RETRY(FAILING, STEADY(10), .max_attempts = 99, .total_timeout = horae_seconds(30));
    advance(20);
    assert_done(log, 3, HORAE_FAILED);
}

static void an_attempt_that_is_held_up_past_the_total_timeout_never_starts(void **state)
{
    (void)state;
    START(.threads = 1);
    logbook *const log = RETRY(LOG(.errors = "40"), STEADY(10), .total_timeout = horae_seconds(30));
    logbook *const series = JOB(LOG(.errors = "50"), EVERY(100),
                                .retry = POLICY(STEADY(10), .total_timeout = horae_seconds(30)));
    once(LOG(.takes = 60), 1);
    advance(100);
    assert_done(log, 1, HORAE_FAILED);
    assert_int_equal(horae_future_error(log->future), 4);
    assert_starts(series, 0, 100);
    assert_reported(5);
}

static void the_total_timeout_counts_from_the_first_start_and_stops_an_attempt(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = JOB(LOG(.errors = "1", .takes = 10), .delay = horae_seconds(100),
                             .retry = POLICY(STEADY(1), .total_timeout = horae_seconds(15)));
    advance(HOUR);
    assert_ends(log, 110, 115);
    assert_done(log, 2, HORAE_FAILED);
}

static void each_attempt_gets_the_shorter_of_its_two_timeouts(void **state)
{
    (void)state;
    START(.threads = 2);
    for (int64_t run_timeout = 3; run_timeout <= 7; run_timeout += 4) {
        logbook *const log = JOB(LOG(.takes = HOUR), .run_timeout = horae_seconds(run_timeout),
                                 .retry = POLICY(STEADY(1), .attempt_timeout = horae_seconds(5)));
        advance(MINUTE);
        assert_done(log, 3, HORAE_FAILED);
        for (int i = 0; i < 3; i++)
            assert_int_equal(log->end[i] - log->start[i], (run_timeout < 5 ? 3 : 5) * SECOND);
    }
}

static void refuse_after_two(logbook *self, horae_run *run)
{
    if (self->record.runs == 2)
        horae_run_no_retry(run);
}

static void no_retry_makes_an_attempt_the_last_of_its_tick(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = RETRY(LOG(.errors = "12", .during = refuse_after_two), STEADY(1));
    logbook *const series =
        JOB(LOG(.errors = "1", .during = refuse_after_two), EVERY(10), .retry = POLICY(STEADY(1)));
    advance(15);
    assert_done(log, 2, HORAE_FAILED);
    assert_starts(series, 0, 1, 10, 11, 12);
    assert_streaks(1, 2);
}

static void ask_for_waits(logbook *self, horae_run *run)
{
    if (self->record.runs <= 2)
        horae_run_retry_after(run, horae_seconds(self->record.runs == 1 ? HOUR : -5));
}

static void retry_after_is_uncapped_and_for_one_attempt(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = RETRY(LOG(.errors = "1", .during = ask_for_waits), .max_attempts = 4,
                               .first_backoff = horae_seconds(2), .max_backoff = horae_seconds(2),
                               .on_retry = note_retry);
    advance(DAY);
    assert_between(log->start[1], HOUR * SECOND, 66 * MINUTE * SECOND);
    assert_int_equal(log->start[2], log->start[1]);
    assert_int_equal(waits[0], log->start[1]);
    assert_between(waits[2], SECOND, 2 * SECOND);
}

static void retry_after_is_held_to_the_limits(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const logs[] = {
        RETRY(LOG(.errors = "1", .during = ask_for_waits), .max_attempts = 1),
        RETRY(LOG(.errors = "1", .during = ask_for_waits), .total_timeout = horae_minutes(59)),
        JOB(LOG(.errors = "1", .during = ask_for_waits), .run_timeout = horae_hours(9)),
        once(LOG(.errors = "1", .during = ask_for_waits), 0),
    };
    advance(0);
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        assert_done(logs[i], 1, HORAE_FAILED);
}

static void cancel_in_hook(void *arg, unsigned attempt, int error, horae_duration wait)
{
    (void)attempt;
    (void)error;
    (void)wait;
    horae_future_cancel(((logbook *)arg)->future);
}

static void a_retry_is_cancelled_while_waiting_while_running_and_between(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const waiting = RETRY(FAILING, STEADY(10));
    logbook *const between = RETRY(FAILING, STEADY(10), .on_retry = cancel_in_hook);
    logbook *const running = RETRY(LOG(.takes = 5), STEADY(10), .on_retry = note_retry);
    retries = 0;
    advance(1);
    assert_done(between, 1, HORAE_CANCELLED);
    assert_int_equal(horae_future_cancel(waiting->future), HORAE_CANCEL_PREVENTED);
    assert_int_equal(horae_future_cancel(running->future), HORAE_CANCEL_RUNNING);
    advance(HOUR);
    assert_done(waiting, 1, HORAE_CANCELLED);
    assert_done(running, 1, HORAE_CANCELLED);
    assert_int_equal(horae_future_error(waiting->future), 1);
    assert_int_equal(retries, 0);
}

static void the_hook_is_not_told_of_a_retry_that_shutdown_prevents(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = RETRY(LOG(.takes = 5, .errors = "1"), .on_retry = note_retry);
    retries = 0;
    advance(1);
    horae_executor_shutdown(rig.executor);
    advance(HOUR);
    assert_done(log, 1, HORAE_CANCELLED);
    assert_int_equal(retries, 0);
}

static void end_in_hook(void *arg, unsigned attempt, int error, horae_duration wait)
{
    (void)attempt;
    (void)error;
    (void)wait;
    horae_series_end(((logbook *)arg)->future);
}

static void a_series_is_ended_between_a_failure_and_its_retry(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = JOB(FAILING, EVERY(10), .retry = POLICY(.on_retry = end_in_hook));
    advance(0);
    assert_done(log, 1, HORAE_OK);
}

static void each_tick_starts_its_backoff_and_its_total_afresh(void **state)
{
    (void)state;
    START(.failure = HORAE_FAILURE_END);
    logbook *const log = JOB(LOG(.errors = "1101"), EVERY(100),
                             .retry = POLICY(.first_backoff = horae_seconds(1), .no_jitter = true,
                                             .total_timeout = horae_seconds(50)));
    advance(HOUR);
    assert_starts(log, 0, 1, 3, 100, 101, 103);
    assert_done(log, 6, HORAE_FAILED);
    assert_reported(1);
}

static void the_default_cap_is_thirty_first_backoffs_if_that_is_longer(void **state)
{
    (void)state;
    START(.threads = 1);
    RETRY(FAILING, .max_attempts = 8, .first_backoff = horae_minutes(1), .no_jitter = true,
          .on_retry = note_retry);
    advance(DAY);
    assert_values(waits, retries, MINUTE * SECOND, 1, 2, 4, 8, 16, 30, 30);
}

static int64_t asked; /* seconds */

static void ask_once(logbook *self, horae_run *run)
{
    if (self->record.runs == 1)
        horae_run_retry_after(run, horae_seconds(asked));
}

#define THROTTLED LOG(.errors = "90", .during = ask_once)

static void jitter_lengthens_a_retry_after_by_up_to_a_tenth(void **state)
{
    (void)state;
    START(.threads = 1);
    asked = 100;
    logbook *const exact = RETRY(THROTTLED, .no_jitter = true);
    logbook *spread[40];
    logbook *tight[40];
    for (uint64_t i = 0; i < COUNT_OF(spread); i++) {
        spread[i] = RETRY(THROTTLED, .seed = i + 1);
        tight[i] = RETRY(THROTTLED, .seed = i + 1, .total_timeout = horae_seconds(101));
    }
    advance(HOUR);
    assert_starts(exact, 0, 100);
    int in_first_half = 0;
    for (size_t i = 0; i < COUNT_OF(spread); i++) {
        assert_between(spread[i]->start[1], 100 * SECOND, 110 * SECOND);
        in_first_half += spread[i]->start[1] < 105 * SECOND;
        assert_done(tight[i], 2, HORAE_OK);
    }
    assert_between(in_first_half, 10, 30);
}

static void a_retry_after_of_more_than_a_day_needs_a_total_timeout(void **state)
{
    (void)state;
    START(.threads = 1);
    asked = DAY;
    logbook *const a_day = RETRY(THROTTLED, .no_jitter = true);
    advance(0);
    asked = DAY + 1;
    logbook *const unlimited = RETRY(THROTTLED, .no_jitter = true);
    logbook *const limited = RETRY(THROTTLED, .no_jitter = true, .total_timeout = horae_days(2));
    advance(0);
    assert_done(unlimited, 1, HORAE_FAILED);
    assert_int_equal(horae_future_error(unlimited->future), 9);
    advance(2 * DAY);
    assert_starts(a_day, 0, DAY);
    assert_starts(limited, 0, DAY + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_null_policy_is_three_jittered_attempts_that_keep_the_last_error),
        rig_test(the_default_backoff_doubles_from_100_ms_to_30_s),
        rig_test(a_default_bound_gives_way_to_the_other),
        rig_test(waits_count_from_the_end_and_a_success_is_the_last),
        rig_test(no_worker_is_held_between_attempts),
        rig_test(backoff_stays_in_bounds_through_attempts_31_64_65_and_10000),
        rig_test(an_uncapped_backoff_saturates),
        rig_test(jitter_differs_between_processes_unless_it_is_seeded),
        rig_test(it_gives_up_as_soon_as_the_next_attempt_could_not_start_in_time),
        rig_test(an_attempt_that_is_held_up_past_the_total_timeout_never_starts),
        rig_test(the_total_timeout_counts_from_the_first_start_and_stops_an_attempt),
        rig_test(each_attempt_gets_the_shorter_of_its_two_timeouts),
        rig_test(no_retry_makes_an_attempt_the_last_of_its_tick),
        rig_test(retry_after_is_uncapped_and_for_one_attempt),
        rig_test(retry_after_is_held_to_the_limits),
        rig_test(a_retry_is_cancelled_while_waiting_while_running_and_between),
        rig_test(the_hook_is_not_told_of_a_retry_that_shutdown_prevents),
        rig_test(a_series_is_ended_between_a_failure_and_its_retry),
        rig_test(each_tick_starts_its_backoff_and_its_total_afresh),
        rig_test(the_default_cap_is_thirty_first_backoffs_if_that_is_longer),
        rig_test(jitter_lengthens_a_retry_after_by_up_to_a_tenth),
        rig_test(a_retry_after_of_more_than_a_day_needs_a_total_timeout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
