/* One-shots, fixed rates and fixed delays, on the manual clock. */
#include "tests/scheduled/rig.h"

static void a_one_shot_runs_at_its_deadline_and_not_a_nanosecond_before(void **state)
{
    (void)state;
    START(.threads = 2);
    const int64_t delays[] = {1, 999, 2 * MS + 1, SECOND, HOUR * SECOND + 7, 3650 * DAY * SECOND};
    for (size_t i = 0; i < COUNT_OF(delays); i++) {
        logbook *const log = JOB(PLAIN, .delay = horae_ns(delays[i]));
        assert_int_equal(horae_future_delay(log->future).ns, delays[i]);
        advance_ns(delays[i] - 1);
        assert_pending(log, 0);
        assert_int_equal(horae_future_delay(log->future).ns, 1);
        advance_ns(1);
        assert_done(log, 1, HORAE_OK);
        assert_due_in(log, 0);
        assert_attempts(log, 1);
        assert_missed(log, 0);
        assert_slots(log, 0);
    }
}

static void a_negative_delay_means_now(void **state)
{
    (void)state;
    START(.threads = 2);
    advance(5);
    logbook *const soon = once(PLAIN, -1);
    logbook *const sooner = once(PLAIN, INT64_MIN);
    logbook *const rate = at_rate(PLAIN, -25, 10);
    advance(10);
    assert_starts(soon, 5);
    assert_starts(sooner, 5);
    assert_starts(rate, 5, 15);
    assert_missed(rate, 0, 0);
}

static void huge_delays_and_periods_saturate_to_never(void **state)
{
    (void)state;
    START(.threads = 2);
    advance(5);
    logbook *const never = once(PLAIN, INT64_MAX);
    logbook *const nearly = JOB(PLAIN, .delay = horae_ns(INT64_MAX - 1), .jitter = horae_days(1));
    logbook *const rate = at_rate(PLAIN, 1, INT64_MAX);
    logbook *const delay = with_delay(PLAIN, 1, INT64_MAX);
    advance(36500 * DAY);
    assert_pending(never, 0);
    assert_pending(nearly, 0);
    assert_starts(rate, 6);
    assert_starts(delay, 6);
    assert_due_in(never, INT64_MAX);
    assert_due_in(rate, INT64_MAX);
}

static void a_rate_keeps_its_grid_and_a_delay_counts_from_the_end(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const rate = at_rate(LOG(.takes = 3), 2, 10);
    logbook *const delay = with_delay(LOG(.takes = 3), 2, 10);
    advance(3);
    assert_due_in(rate, 0);
    advance(36);
    assert_starts(rate, 2, 12, 22, 32);
    assert_starts(delay, 2, 15, 28);
    assert_attempts(rate, 1, 1, 1, 1);
    assert_slots(rate, 0, 0, 0, 0);
    assert_pending(rate, 4);
    assert_due_in(rate, 3);
    assert_due_in(delay, 2);
}

static void runs_of_a_series_never_overlap_with_workers_to_spare(void **state)
{
    (void)state;
    START(.threads = 4, .late = HORAE_LATE_CATCH_UP);
    logbook *const log = at_rate(LOG(.takes = 5), 0, 1);
    advance(16);
    assert_starts(log, 0, 5, 10, 15);
}

static void late_tasks_start_by_deadline_then_by_submission(void **state)
{
    (void)state;
    START(.threads = 1);
    const int64_t delays[] = {DAY, 1, HOUR, 2, MINUTE};
    const int ranks[] = {4, 0, 3, 1, 2};
    enum { EACH = 20 };
    logbook *logs[EACH][COUNT_OF(delays)];
    for (int i = 0; i < EACH; i++)
        for (size_t j = 0; j < COUNT_OF(delays); j++)
            logs[i][j] = i % 3 ? once(PLAIN, delays[j]) : at_rate(PLAIN, delays[j], 9 * DAY);
    jump(DAY);
    for (int i = 0; i < EACH; i++)
        for (size_t j = 0; j < COUNT_OF(delays); j++)
            assert_int_equal(logs[i][j]->turn, ranks[j] * EACH + i);
}

static void equal_deadlines_keep_their_order_when_set_from_far_and_near(void **state)
{
    (void)state;
    START(.threads = 1);
    logbook *const far = once(PLAIN, HOUR);
    advance(HOUR - 1);
    logbook *const near = once(PLAIN, 1);
    advance_ns(SECOND - 1);
    logbook *const nearest = JOB(PLAIN, .delay = horae_ns(1));
    advance(1);
    assert_int_equal(far->turn, 0);
    assert_int_equal(near->turn, 1);
    assert_int_equal(nearest->turn, 2);
}

static void a_plain_submit_is_due_at_once_behind_overdue_timers(void **state)
{
    (void)state;
    START(.threads = 1);
    once(LOG(.takes = 10), 0);
    logbook *const overdue = once(PLAIN, 3);
    logbook *const later = once(PLAIN, 7);
    advance(5);
    assert_due_in(overdue, 0);
    logbook *const plain = PLAIN;
    assert_ok(horae_submit(rig.executor, task_of(plain), &plain->future));
    advance(5);
    assert_int_equal(overdue->turn, 1);
    assert_int_equal(plain->turn, 2);
    assert_int_equal(later->turn, 3);
}

static void a_series_that_is_ever_further_behind_starves_nobody(void **state)
{
    (void)state;
    START(.threads = 1, .late = HORAE_LATE_CATCH_UP);
    at_rate(LOG(.takes = 10), 0, 1);
    logbook *const other = once(PLAIN, 95);
    advance(100);
    assert_starts(other, 100);
}

static void two_series_that_overload_a_worker_only_together_starve_nobody(void **state)
{
    (void)state;
    START(.threads = 1, .late = HORAE_LATE_CATCH_UP);
    at_rate(LOG(.takes = 7), 0, 10);
    at_rate(LOG(.takes = 7), 0, 10);
    logbook *const other = once(PLAIN, 200);
    advance(200 + 2 * 7);
    assert_done(other, 1, HORAE_OK);
}

static void a_cancelled_timer_leaves_at_once(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const logs[] = {once(PLAIN, HOUR), at_rate(PLAIN, 1, 1), on_cron(PLAIN, "@hourly")};
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        assert_int_equal(horae_executor_stats(rig.executor).queued, COUNT_OF(logs) - i);
        assert_int_equal(horae_future_cancel(logs[i]->future), HORAE_CANCEL_PREVENTED);
        assert_done(logs[i], 0, HORAE_CANCELLED);
        assert_due_in(logs[i], 0);
    }
    set_wall(DAY);
    advance(DAY);
    assert_int_equal(rig.turns, 0);
    assert_int_equal(horae_executor_stats(rig.executor).cancelled, COUNT_OF(logs));
}

static void cancelling_a_running_series_makes_that_run_its_last(void **state)
{
    (void)state;
    for (int stubborn = 0; stubborn <= 1; stubborn++) {
        START(.threads = 2);
        logbook *const log = at_rate(LOG(.takes = 5, .stubborn = stubborn), 0, 10);
        advance(12);
        assert_int_equal(horae_future_cancel(log->future), HORAE_CANCEL_RUNNING);
        advance(HOUR);
        assert_done(log, 2, HORAE_CANCELLED);
        assert_ends(log, 5, 12);
        assert_int_equal(rig.reports, 0);
        assert_int_equal(close_rig(NULL), 0);
    }
}

static void count_destruction(void *counter)
{
    ++*(atomic_int *)counter;
}

static atomic_int destroyed[2];

static void set_two_results(logbook *self, horae_run *run)
{
    if (self->record.runs <= 2)
        horae_run_set_result(run, &destroyed[self->record.runs - 1], count_destruction);
}

static void a_series_keeps_its_latest_result(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = at_rate(LOG(.during = set_two_results), 0, 1);
    advance(5);
    assert_ok(horae_series_end(log->future));
    void *result = NULL;
    assert_ok(horae_future_get(log->future, horae_ns(0), &result));
    assert_ptr_equal(result, &destroyed[1]);
    assert_int_equal(destroyed[0], 1);
    assert_int_equal(destroyed[1], 0);
    assert_int_equal(close_rig(NULL), 0);
    assert_int_equal(destroyed[1], 1);
}

static void jitter_shifts_a_whole_schedule_by_one_amount(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *logs[40];
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        logs[i] = JOB(PLAIN, EVERY(100), .delay = horae_seconds(5), .jitter = horae_seconds(10),
                      .seed = i < 2 ? 7 : 0);
    logbook *const single = JOB(PLAIN, .jitter = horae_seconds(10), .seed = 7);
    advance(120);
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        assert_between(logs[i]->start[0], 5 * SECOND, 15 * SECOND - 1);
        assert_int_equal(logs[i]->start[1], logs[i]->start[0] + 100 * SECOND);
        if (i > 0)
            assert_int_equal(logs[i]->start[0] == logs[i - 1]->start[0], i == 1);
    }
    assert_int_equal(single->start[0], logs[0]->start[0] - 5 * SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_one_shot_runs_at_its_deadline_and_not_a_nanosecond_before),
        rig_test(a_negative_delay_means_now),
        rig_test(huge_delays_and_periods_saturate_to_never),
        rig_test(a_rate_keeps_its_grid_and_a_delay_counts_from_the_end),
        rig_test(runs_of_a_series_never_overlap_with_workers_to_spare),
        rig_test(late_tasks_start_by_deadline_then_by_submission),
        rig_test(equal_deadlines_keep_their_order_when_set_from_far_and_near),
        rig_test(a_plain_submit_is_due_at_once_behind_overdue_timers),
        rig_test(a_series_that_is_ever_further_behind_starves_nobody),
        rig_test(two_series_that_overload_a_worker_only_together_starve_nobody),
        rig_test(a_cancelled_timer_leaves_at_once),
        rig_test(cancelling_a_running_series_makes_that_run_its_last),
        rig_test(a_series_keeps_its_latest_result),
        rig_test(jitter_shifts_a_whole_schedule_by_one_amount),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
