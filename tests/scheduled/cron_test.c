/* Cron and run-at jobs, on the manual clock. */
#include <pthread.h>
#include <stdlib.h>

#include "tests/scheduled/rig.h"

/* New York's rule, as a TZ string so that no tzdata is needed. In 2030 its clocks go forward on 10
 * March at 07:00 UTC, and back on 3 November at 06:00 UTC. */
#define SPRING (68 * DAY)
#define AUTUMN (306 * DAY)

static logbook *in_new_york(const char *expression)
{
    logbook *const log = PLAIN;
    assert_ok(horae_schedule_cron(rig.scheduler, task_of(log), expression, NULL, &log->future));
    return log;
}

__attribute__((constructor)) static void live_in_new_york(void)
{
    setenv("TZ", "EST5EDT,M3.2.0,M11.1.0", 1);
}

static void a_week_of_working_days(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = on_cron(PLAIN, "0 9 * * MON-FRI");
    assert_due_in(log, 9 * HOUR);
    advance(7 * DAY);
    assert_walls(log, 9 * HOUR, 33 * HOUR, 57 * HOUR, 81 * HOUR, 153 * HOUR);
    assert_slots(log, 9 * HOUR, 33 * HOUR, 57 * HOUR, 81 * HOUR, 153 * HOUR);
}

static void a_job_keeps_its_own_hold_on_a_parsed_cron(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = JOB(PLAIN, CRON("@hourly"));
    utc_cron("@yearly"); /* destroys the first */
    advance(2 * HOUR);
    assert_starts(log, HOUR, 2 * HOUR);
}

static void run_at_fires_once_at_its_nanosecond_or_now_if_that_has_passed(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = JOB(PLAIN, .trigger = HORAE_TRIGGER_AT, .at = {wall_time(5).unix_ns + 1});
    logbook *const past = at_wall(PLAIN, -DAY);
    logbook *const epoch = JOB(PLAIN, .trigger = HORAE_TRIGGER_AT);
    logbook *const never = JOB(PLAIN, .trigger = HORAE_TRIGGER_AT, .at = {INT64_MAX});
    advance(DAY);
    assert_logged(log, wall, 1, 5 * SECOND + 1);
    assert_done(log, 1, HORAE_OK);
    assert_starts(past, 0);
    assert_slots(past, -DAY);
    assert_starts(epoch, 0);
    assert_due_in(never, INT64_MAX);
}

static void a_time_long_past_does_not_jump_the_queue(void **state)
{
    (void)state;
    START(.threads = 1);
    once(LOG(.takes = 10), 0);
    logbook *const waiting = once(PLAIN, 1);
    advance(5);
    logbook *const past = at_wall(PLAIN, -DAY);
    advance(5);
    assert_int_equal(waiting->turn, 1);
    assert_int_equal(past->turn, 2);
}

static void the_wall_clock_steps_back_an_hour_during_a_two_second_delay(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const delay = once(PLAIN, 2);
    logbook *const rate = at_rate(PLAIN, 2, 2);
    advance(1);
    set_wall(-HOUR);
    advance(2);
    set_wall(DAY);
    advance(1);
    assert_starts(delay, 2);
    assert_starts(rate, 2, 4);
}

static void a_step_forward_brings_slots_nearer(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const logs[] = {on_cron(PLAIN, "@daily"), at_wall(PLAIN, DAY)};
    set_wall(DAY - 5);
    assert_due_in(logs[0], 5);
    advance(10);
    assert_starts(logs[0], 5);
    assert_starts(logs[1], 5);
}

static void a_suspend_over_slots_follows_the_late_rule(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const merge = JOB(PLAIN, CRON("@hourly"));
    logbook *const catch_up = JOB(PLAIN, CRON("@hourly"), .late = HORAE_LATE_CATCH_UP);
    logbook *const skip = JOB(PLAIN, CRON("@hourly"), .late = HORAE_LATE_SKIP);
    logbook *const at = at_wall(PLAIN, HOUR);
    suspend(3 * HOUR + 30 * MINUTE);
    assert_slots(at, HOUR);
    assert_slots(merge, 3 * HOUR);
    assert_missed(merge, 2);
    assert_slots(catch_up, HOUR, 2 * HOUR, 3 * HOUR);
    assert_pending(skip, 0);
    advance(HOUR);
    assert_walls(skip, 4 * HOUR);
}

static void times_that_a_step_passes_over_start_in_their_order(void **state)
{
    (void)state;
    START(.threads = 1);
    const logbook *const third = at_wall(PLAIN, 3 * HOUR);
    const logbook *const second = on_cron(PLAIN, "0 2 * * *");
    const logbook *const first = at_wall(PLAIN, HOUR);
    set_wall(3 * HOUR);
    assert_int_equal(first->turn, 0);
    assert_int_equal(second->turn, 1);
    assert_int_equal(third->turn, 2);
}

static void a_suspend_of_decades_is_one_run_for_the_latest_slot(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = on_cron(PLAIN, "*/2 * * * * *");
    suspend(10000 * DAY + 1);
    advance(1);
    suspend(10000 * DAY - 2);
    assert_slots(log, 10000 * DAY, 10000 * DAY + 2, 20000 * DAY);
    assert_true(log->missed[0] >= 100000);
}

static void a_step_back_repeats_no_fixed_time(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const cron = on_cron(PLAIN, "0 0-23 * * *");
    logbook *const done = at_wall(PLAIN, HOUR);
    logbook *const waiting = at_wall(PLAIN, 3 * HOUR);
    advance(2 * HOUR + 1);
    set_wall(0);
    advance(3 * HOUR);
    assert_walls(cron, HOUR, 2 * HOUR, 3 * HOUR);
    assert_walls(done, HOUR);
    assert_walls(waiting, 3 * HOUR);
}

static void a_step_back_before_the_first_run_finds_earlier_slots(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = on_cron(PLAIN, "@hourly");
    set_wall(-DAY - 5);
    advance(5);
    assert_walls(log, -DAY);
}

static void a_step_during_a_run_is_followed_after_it(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = on_cron(LOG(.takes = 10), "@hourly");
    advance(HOUR + 1);
    set_wall(HOUR - 30);
    advance(HOUR + 31);
    set_wall(3 * HOUR - 20);
    advance(20);
    assert_walls(log, HOUR, 2 * HOUR, 3 * HOUR);
}

static void *schedule_daily(void *arg)
{
    logbook *const log = arg;
    const horae_status status =
        horae_schedule_cron(rig.scheduler, task_of(log), "@daily", "UTC", &log->future);
    return status == HORAE_OK ? log : NULL;
}

static void a_step_back_while_the_submit_is_blocked_is_followed(void **state)
{
    (void)state;
    START(.threads = 1, .max_pending = 1, .rejection = HORAE_REJECT_BLOCK);
    const logbook *const in_the_way = once(PLAIN, HOUR);
    logbook *const log = PLAIN;
    pthread_t submitter;
    assert_int_equal(pthread_create(&submitter, NULL, schedule_daily, log), 0);
    assert_eventually(horae_executor_stats(rig.executor).saturated == 1);
    set_wall(-2 * DAY - HOUR);
    horae_future_cancel(in_the_way->future);
    void *accepted;
    pthread_join(submitter, &accepted);
    assert_non_null(accepted);
    advance(HOUR);
    assert_slots(log, -2 * DAY);
}

static void a_step_leaves_a_paused_job_paused(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = on_cron(PLAIN, "@hourly");
    assert_ok(horae_series_pause(log->future));
    set_wall(5 * HOUR + 1);
    assert_ok(horae_series_resume(log->future));
    advance(HOUR);
    assert_walls(log, 6 * HOUR);
}

static void a_time_that_daylight_saving_skips_runs_once_after_the_gap(void **state)
{
    (void)state;
    START(.threads = 2);
    set_wall(SPRING - DAY);
    logbook *const log = in_new_york("30 2 * * *");
    advance(3 * DAY);
    assert_walls(log, SPRING - DAY + 450 * MINUTE, SPRING + 7 * HOUR, SPRING + DAY + 390 * MINUTE);
}

static void a_repeated_hour_runs_a_fixed_time_once_and_a_wildcard_twice(void **state)
{
    (void)state;
    START(.threads = 2);
    set_wall(AUTUMN + 5 * HOUR);
    logbook *const fixed = in_new_york("30 1 * * *");
    logbook *const wildcard = in_new_york("30 * * * *");
    advance(2 * HOUR);
    assert_starts(fixed, 30 * MINUTE);
    assert_starts(wildcard, 30 * MINUTE, 90 * MINUTE);
}

static void jitter_delays_each_run_alike_and_not_its_slot(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const cron = JOB(PLAIN, CRON("* * * * *"), .jitter = horae_hours(1), .seed = 9);
    logbook *const at = JOB(PLAIN, .trigger = HORAE_TRIGGER_AT, .at = wall_time(MINUTE),
                            .jitter = horae_hours(1), .seed = 9);
    const int64_t shift = horae_future_delay(at->future).ns - MINUTE * SECOND;
    assert_between(shift, MINUTE * SECOND, HOUR * SECOND - 1); /* longer than the period */
    const int64_t first = -shift / SECOND / MINUTE * MINUTE;   /* whose run is still to come */
    advance(2 * MINUTE);
    assert_logged(cron, wall, 1, shift + first * SECOND, shift + (first + MINUTE) * SECOND);
    assert_slots(cron, first, first + MINUTE);
    assert_missed(cron, 0, 0);
    horae_future_cancel(cron->future);
    advance(HOUR);
    assert_logged(at, wall, 1, shift + MINUTE * SECOND);
    assert_slots(at, MINUTE);
}

static void a_cron_that_runs_out_ends_as_its_last_run_did(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const good = on_cron(LOG(.errors = "10"), "0 0 1,2 1 1 * 2030");
    logbook *const bad = on_cron(LOG(.errors = "06"), "0 0 1,2 1 1 * 2030");
    advance(2 * HOUR);
    assert_done(good, 2, HORAE_OK);
    assert_done(bad, 2, HORAE_FAILED);
    assert_int_equal(horae_future_error(bad->future), 6);
}

static void a_cron_whose_last_slots_are_dropped_ends_too(void **state)
{
    (void)state;
    START(.late = HORAE_LATE_SKIP);
    logbook *const skipped = on_cron(LOG(.errors = "6"), "0 0 1,2 1 1 * 2030");
    logbook *const paused = on_cron(PLAIN, "0 0 1,2 1 1 * 2030");
    advance(HOUR);
    assert_ok(horae_series_pause(paused->future));
    jump(DAY);
    assert_done(skipped, 1, HORAE_FAILED);
    assert_ok(horae_series_resume(paused->future));
    advance(0);
    assert_done(paused, 1, HORAE_OK);
}

static void await_in_cleanup(void *log)
{
    (void)await_and_release(horae_future_retain(((logbook *)log)->future));
}

static void the_cleanup_of_a_cron_that_runs_out_unrun_holds_up_no_other_task(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const other = PLAIN;
    horae_task task = body_of(other);
    task.cleanup = await_in_cleanup;
    const horae_job_options options = {CRON("0 0 1 1 1 * 2030"), .late = HORAE_LATE_SKIP};
    assert_ok(horae_schedule_job(rig.scheduler, task, &options, NULL));
    once(other, 2 * HOUR);
    jump(3 * HOUR);
    assert_done(other, 1, HORAE_OK);
}

static void a_run_now_that_waits_behind_the_last_slot_gets_its_run(void **state)
{
    (void)state;
    START(.threads = 1);
    logbook *const log = on_cron(LOG(.takes = 5), "0 0 1 1 1 * 2030");
    once(LOG(.takes = 3), HOUR - 1);
    advance(HOUR + 1);
    assert_ok(horae_series_run_now(log->future));
    advance(2);
    assert_ok(horae_series_run_now(log->future)); /* in the slot's run, which is not the last */
    advance(5);
    assert_status(horae_series_run_now(log->future), HORAE_TOO_LATE);
    advance(5);
    assert_done(log, 2, HORAE_OK);
}

static void a_nightly_job_retries_and_times_out_with_fresh_attempts_each_night(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = JOB(LOG(.errors = "0230", .first_takes = DAY), CRON("0 3 * * *"),
                             .run_timeout = horae_hours(1), .retry = POLICY(STEADY(HOUR)));
    advance(2 * DAY);
    assert_starts(log, 3 * HOUR, 5 * HOUR, 6 * HOUR, 27 * HOUR);
    assert_slots(log, 3 * HOUR, 3 * HOUR, 3 * HOUR, 27 * HOUR);
    assert_attempts(log, 1, 2, 3, 1);
    assert_reported(3);
}

static void the_wait_between_attempts_ignores_steps(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = JOB(LOG(.errors = "110"), .trigger = HORAE_TRIGGER_AT, .at = wall_time(5),
                             .retry = POLICY(STEADY(10)));
    advance(6);
    set_wall(-DAY);
    advance(10);
    set_wall(DAY);
    advance(10);
    assert_starts(log, 5, 15, 25);
    assert_done(log, 3, HORAE_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_week_of_working_days),
        rig_test(a_job_keeps_its_own_hold_on_a_parsed_cron),
        rig_test(run_at_fires_once_at_its_nanosecond_or_now_if_that_has_passed),
        rig_test(a_time_long_past_does_not_jump_the_queue),
        rig_test(the_wall_clock_steps_back_an_hour_during_a_two_second_delay),
        rig_test(a_step_forward_brings_slots_nearer),
        rig_test(a_suspend_over_slots_follows_the_late_rule),
        rig_test(times_that_a_step_passes_over_start_in_their_order),
        rig_test(a_suspend_of_decades_is_one_run_for_the_latest_slot),
        rig_test(a_step_back_repeats_no_fixed_time),
        rig_test(a_step_back_before_the_first_run_finds_earlier_slots),
        rig_test(a_step_during_a_run_is_followed_after_it),
        rig_test(a_step_back_while_the_submit_is_blocked_is_followed),
        rig_test(a_step_leaves_a_paused_job_paused),
        rig_test(a_time_that_daylight_saving_skips_runs_once_after_the_gap),
        rig_test(a_repeated_hour_runs_a_fixed_time_once_and_a_wildcard_twice),
        rig_test(jitter_delays_each_run_alike_and_not_its_slot),
        rig_test(a_cron_that_runs_out_ends_as_its_last_run_did),
        rig_test(a_cron_whose_last_slots_are_dropped_ends_too),
        rig_test(the_cleanup_of_a_cron_that_runs_out_unrun_holds_up_no_other_task),
        rig_test(a_run_now_that_waits_behind_the_last_slot_gets_its_run),
        rig_test(a_nightly_job_retries_and_times_out_with_fresh_attempts_each_night),
        rig_test(the_wait_between_attempts_ignores_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
