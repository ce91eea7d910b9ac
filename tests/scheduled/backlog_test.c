/* A series among other work: calls on it cost it neither its place in line nor its error. */
#include "tests/scheduled/both_ways.h"

static void end_keeps_the_last_error(void **state)
{
    (void)state;
    START_EITHER();
    logbook *const between_ticks = at_rate(LOG(.errors = "7"), 0, 10);
    logbook *const between_attempts =
        JOB(LOG(.errors = "8"), EVERY(10), .retry = POLICY(STEADY(1)));
    logbook *const recovered = at_rate(LOG(.errors = "70"), 0, 10);
    settle();
    assert_ok(horae_series_end(between_ticks->future));
    assert_ok(horae_series_end(between_attempts->future));
    live(10);
    assert_ok(horae_series_end(recovered->future));
    assert_done(between_ticks, 1, HORAE_OK);
    assert_done(between_attempts, 1, HORAE_OK);
    assert_int_equal(horae_future_error(between_ticks->future), 7);
    assert_int_equal(between_ticks->record.finished_error, 7);
    assert_int_equal(horae_future_error(between_attempts->future), 8);
    assert_int_equal(horae_future_error(recovered->future), 0);
}

static void end_itself(logbook *self, horae_run *run)
{
    (void)run;
    horae_series_end(self->future);
}

static void end_keeps_the_error_of_the_run_in_progress(void **state)
{
    (void)state;
    START_EITHER();
    logbook *const log = at_rate(LOG(.errors = "7", .during = end_itself), 0, 10);
    settle();
    assert_done(log, 1, HORAE_OK);
    assert_int_equal(horae_future_error(log->future), 7);
}

static void run_now_leaves_a_due_run_its_place(void **state)
{
    (void)state;
    START_EITHER();
    occupy_for(5);
    logbook *const series = at_rate(PLAIN, 1, HOUR);
    logbook *const behind = once(PLAIN, 2);
    advance(3);
    assert_ok(horae_series_run_now(series->future));
    advance(2);
    settle();
    assert_starts(series, 5, 5);
    assert_int_equal(behind->turn, series->turn - 1); /* after the tick, before the run_now */
}

static void run_now_does_not_overtake_a_due_slot_that_is_merged(void **state)
{
    (void)state;
    START_EITHER();
    logbook *const log = on_cron(PLAIN, "* * * * *");
    occupy_for(150);
    advance(90);
    assert_ok(horae_series_run_now(log->future));
    advance(60);
    settle();
    assert_slots(log, 120, 150);
    assert_missed(log, 1, 0);
}

static void a_second_run_now_leaves_the_first_its_place(void **state)
{
    (void)state;
    START_EITHER();
    occupy_for(5);
    logbook *const series = at_rate(PLAIN, HOUR, HOUR);
    logbook *const behind = once(PLAIN, 2);
    assert_ok(horae_series_run_now(series->future));
    advance(3);
    assert_ok(horae_series_run_now(series->future));
    advance(2);
    settle();
    assert_starts(series, 5);
    assert_true(series->turn < behind->turn);
}

static void set_period_leaves_a_due_run_its_place(void **state)
{
    (void)state;
    START_EITHER();
    logbook *const rate = at_rate(PLAIN, 0, 1);
    logbook *const delay = with_delay(PLAIN, 0, 1);
    logbook *const behind = once(PLAIN, 2);
    settle();
    occupy_for(5);
    advance(3);
    assert_ok(horae_series_set_period(rate->future, horae_hours(1)));
    assert_ok(horae_series_set_period(delay->future, horae_hours(1)));
    advance(2);
    settle();
    assert_starts(rate, 0, 5);
    assert_starts(delay, 0, 5);
    assert_true(rate->turn < behind->turn && delay->turn < behind->turn);
    assert_due_in(rate, HOUR - 4);
    assert_due_in(delay, HOUR);
}

static int chore(void *arg, horae_run *run)
{
    if (horae_run_sleep(run, horae_seconds(1)) != HORAE_OK)
        return 0;
    return horae_schedule(arg, (horae_task){.fn = chore, .arg = arg}, NOW, NULL) != HORAE_OK;
}

/* The only worker stays 40 seconds behind for good. */
static void start_with_a_backlog(void)
{
    START(.threads = 1);
    for (int i = 0; i < 40; i++)
        assert_ok(horae_schedule(rig.scheduler, (horae_task){.fn = chore, .arg = rig.scheduler},
                                 NOW, NULL));
}

static void a_cheap_series_keeps_pace_behind_a_steady_backlog(void **state)
{
    (void)state;
    start_with_a_backlog();
    logbook *const rate = JOB(PLAIN, EVERY(10), .late = HORAE_LATE_CATCH_UP);
    logbook *const cron = JOB(PLAIN, CRON("*/10 * * * * *"), .late = HORAE_LATE_CATCH_UP);
    advance(1000);
    assert_between(rate->record.runs, 96, 101);
    assert_between(cron->record.runs, 95, 100);
}

static void a_stream_of_calls_starves_no_series(void **state)
{
    (void)state;
    start_with_a_backlog();
    logbook *const hurried = at_rate(PLAIN, 100, 100);
    logbook *const retuned = at_rate(PLAIN, 100, 100);
    for (int i = 0; i < 200; i++) {
        advance(5);
        assert_ok(horae_series_run_now(hurried->future));
        assert_ok(horae_series_set_period(retuned->future, horae_seconds(100)));
    }
    assert_true(hurried->record.runs >= 20);
    assert_int_equal(retuned->record.runs, 9);
}

static logbook *far;

static void bring_forward(logbook *self, horae_run *run)
{
    (void)run;
    if (horae_future_reschedule(far->future, NOW) != HORAE_OK)
        self->errors = "1";
}

static void run_due_leaves_a_timer_that_was_brought_forward_meanwhile(void **state)
{
    (void)state;
    START(.caller_driven = true);
    far = once(PLAIN, HOUR);
    logbook *const mover = once(LOG(.during = bring_forward), 0);
    assert_int_equal(run_due(0), 1);
    assert_done(mover, 1, HORAE_OK);
    assert_pending(far, 0);
    assert_true(is_readable(horae_scheduler_fd(rig.scheduler)));
    assert_int_equal(run_due(0), 1);
    assert_done(far, 1, HORAE_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        both_ways(end_keeps_the_last_error),
        both_ways(end_keeps_the_error_of_the_run_in_progress),
        both_ways(run_now_leaves_a_due_run_its_place),
        both_ways(run_now_does_not_overtake_a_due_slot_that_is_merged),
        both_ways(a_second_run_now_leaves_the_first_its_place),
        both_ways(set_period_leaves_a_due_run_its_place),
        rig_test(a_cheap_series_keeps_pace_behind_a_steady_backlog),
        rig_test(a_stream_of_calls_starves_no_series),
        rig_test(run_due_leaves_a_timer_that_was_brought_forward_meanwhile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
