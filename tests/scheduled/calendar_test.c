/* Cron jobs that change: a new schedule, start and end dates, a count, and holidays. */
#include <stdlib.h>

#include "tests/scheduled/both_ways.h"

#define TENS CRON("*/10 * * * * *")
#define AFTER(seconds) .after = wall_time(seconds)
#define UNTIL(seconds) .until = wall_time(seconds)

/* The slots from the first to the second, both included, are skipped. */
static _Atomic int64_t closed_from, closed_to;

static bool is_closed(void *arg, horae_wall_time slot)
{
    logbook *const log = arg;
    if (log->inside++ > 0 || log->record.finishes > 0)
        log->overlapped = true;
    (void)horae_executor_stats(rig.executor); /* a checked build would notice a lock held */
    log->inside--;
    const int64_t second = slot.unix_ns / SECOND - ORIGIN;
    return closed_from <= second && second <= closed_to;
}

static void close_slots(int64_t from, int64_t to)
{
    closed_from = from;
    closed_to = to;
}

#define CLOSED(from, to) .skip = (close_slots(from, to), is_closed)

static void set_cron(const logbook *log, const char *expression)
{
    assert_ok(horae_series_set_cron(log->future, utc_cron(expression)));
    utc_cron("0 0 1 1 *"); /* destroys it: the job has its own hold */
}

static int64_t next_in_snapshot(const logbook *log)
{
    horae_job_info *jobs;
    size_t count;
    assert_ok(horae_scheduler_jobs(rig.scheduler, &jobs, &count));
    int64_t next = -1;
    for (size_t i = 0; i < count; i++)
        if (jobs[i].id == horae_future_id(log->future))
            next = jobs[i].next_due.unix_ns;
    free(jobs);
    assert_int_equal(info_of(log).next_due.unix_ns, next);
    return next;
}

#define assert_next(log, seconds) \
    assert_int_equal(next_in_snapshot(log) - ORIGIN * SECOND, (seconds)*SECOND)

static void a_new_cron_keeps_the_future_and_the_counters(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(LOG(.errors = "3"), TENS, .max_runs = 4);
    pass(21);
    set_cron(log, "0 0 * * *");
    assert_next(log, DAY);
    pass(10);
    set_cron(log, "5,35 * * * * *");
    assert_next(log, 35);
    const horae_job_info info = info_of(log);
    assert_true(info.runs == 2 && info.failures == 2 && info.streak == 2 && info.missed == 0);
    pass(100);
    assert_slots(log, 10, 20, 35, 65);
    assert_done(log, 4, HORAE_FAILED);
}

static void a_new_cron_brings_its_zone(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, CRON("0 12 * * *"));
    set_cron(log, "CRON_TZ=Asia/Tokyo 0 12 * * *");
    assert_next(log, 3 * HOUR);
}

static void a_new_cron_keeps_the_jitter(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, CRON("0 1 * * *"), .jitter = horae_minutes(10));
    const int64_t before = next_in_snapshot(log);
    set_cron(log, "0 2 * * *");
    assert_int_equal(next_in_snapshot(log) - before, HOUR * SECOND);
}

static void a_new_cron_keeps_a_slot_that_is_due(void **state)
{
    (void)state;
    START(.caller_driven = true);
    logbook *const log = JOB(PLAIN, TENS);
    advance(12);
    set_cron(log, "45 * * * * *");
    assert_int_equal(run_due(0), 1);
    assert_slots(log, 10);
    assert_next(log, 45);
}

static void a_new_cron_keeps_a_pending_retry(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(LOG(.errors = "10"), TENS, .retry = POLICY(STEADY(7)));
    pass(12);
    set_cron(log, "45 * * * * *");
    assert_next(log, 17);
    pass(40);
    assert_starts(log, 10, 17, 45);
    assert_slots(log, 10, 10, 45);
    assert_attempts(log, 1, 2, 1);
}

static void old_and_new_never_overlap(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = JOB(LOG(.first_takes = 8), TENS);
    advance(12);
    set_cron(log, "15,45 * * * * *");
    advance(40);
    assert_starts(log, 10, 18, 45);
    assert_slots(log, 10, 15, 45);
    assert_int_equal(log->interruptions, 0);
}

static void a_new_cron_keeps_a_slot_that_passed_during_the_run(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = JOB(LOG(.first_takes = 15), TENS);
    advance(22);
    set_cron(log, "45 * * * * *");
    advance(30);
    assert_starts(log, 10, 25, 45);
    assert_slots(log, 10, 20, 45);
}

static void reloading_during_a_long_run_leaves_one_merged_run(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = JOB(LOG(.first_takes = 25), TENS);
    advance(22);
    set_cron(log, "*/10 * * * * *");
    advance(18);
    assert_slots(log, 10, 30, 40);
    assert_missed(log, 0, 1, 0);
}

static void reloading_twice_during_a_long_run_loses_no_slot(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = JOB(LOG(.first_takes = 25), TENS, .late = HORAE_LATE_CATCH_UP);
    advance(22);
    set_cron(log, "*/10 * * * * *");
    advance(10);
    set_cron(log, "*/10 * * * * *");
    advance(8);
    assert_slots(log, 10, 20, 30, 40);
}

static void reloading_the_same_cron_repeats_and_loses_no_slot(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS);
    for (int second = 0; second < 30; second++) {
        advance(1);
        set_cron(log, "*/10 * * * * *");
        settle();
        set_cron(log, "*/10 * * * * *");
    }
    assert_starts(log, 10, 20, 30);
}

static void a_new_cron_leaves_a_paused_job_paused(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS);
    assert_ok(horae_series_pause(log->future));
    set_cron(log, "15,45 * * * * *");
    pass(20);
    assert_ok(horae_series_resume(log->future));
    pass(30);
    assert_starts(log, 45);
}

static void a_new_cron_keeps_the_dates_and_holidays(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS, AFTER(20), UNTIL(50), CLOSED(25, 30));
    set_cron(log, "5/10 * * * * *");
    assert_next(log, 35);
    pass(60);
    assert_slots(log, 35, 45);
    assert_done(log, 2, HORAE_OK);
}

static void a_refused_cron_changes_nothing(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS, UNTIL(20));
    const horae_cron *const daily = utc_cron("0 0 * * *");
    assert_status(horae_series_set_cron(log->future, daily), HORAE_INVALID);
    assert_status(horae_series_set_cron(log->future, NULL), HORAE_INVALID);
    assert_status(horae_series_set_cron(NULL, daily), HORAE_INVALID);
    assert_status(horae_series_set_cron(at_rate(PLAIN, 99, 1)->future, daily), HORAE_INVALID);
    assert_status(horae_series_set_cron(once(PLAIN, 99)->future, daily), HORAE_INVALID);
    pass(20);
    assert_slots(log, 10, 20);
    assert_status(horae_series_set_cron(log->future, utc_cron("* * * * * *")), HORAE_TOO_LATE);
}

static void after_is_exclusive_and_until_inclusive(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(LOG(.errors = "05"), TENS, AFTER(20), UNTIL(40));
    assert_next(log, 30);
    pass(40);
    assert_slots(log, 30, 40);
    assert_done(log, 2, HORAE_FAILED);
}

static void a_start_date_survives_a_resume_and_a_step_of_the_clock(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS, AFTER(DAY));
    assert_ok(horae_series_pause(log->future));
    assert_ok(horae_series_resume(log->future));
    assert_next(log, DAY + 10);
    const int64_t steps[] = {-HOUR, -DAY, 12 * HOUR};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        set_wall(steps[i]);
        pass(20);
        assert_next(log, DAY + 10);
    }
    assert_pending(log, 0);
}

static void slots_since_a_past_start_meet_the_late_rule(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    pass(5);
    logbook *const merged = JOB(PLAIN, CRON("0 12 * * *"), AFTER(-3 * DAY));
    logbook *const caught_up =
        JOB(PLAIN, CRON("0 12 * * *"), AFTER(-2 * DAY), .late = HORAE_LATE_CATCH_UP);
    logbook *const skipped =
        JOB(PLAIN, CRON("0 12 * * *"), AFTER(-3 * DAY), .late = HORAE_LATE_SKIP);
    logbook *const up_to_date = JOB(PLAIN, CRON("0 12 * * *"), AFTER(-12 * HOUR));
    settle();
    assert_slots(merged, -12 * HOUR);
    assert_missed(merged, 2);
    assert_slots(caught_up, -36 * HOUR, -12 * HOUR);
    assert_pending(skipped, 0);
    assert_int_equal(info_of(skipped).missed, 3);
    assert_pending(up_to_date, 0);
    assert_next(merged, 12 * HOUR);
    assert_next(skipped, 12 * HOUR);
}

static void nothing_past_the_end_date_is_merged(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const frozen = JOB(PLAIN, TENS, UNTIL(35));
    logbook *const restarted = JOB(PLAIN, TENS, AFTER(-100), UNTIL(-75));
    jump(100);
    settle();
    assert_slots(frozen, 30);
    assert_missed(frozen, 2);
    assert_done(frozen, 1, HORAE_OK);
    assert_slots(restarted, -80);
    assert_done(restarted, 1, HORAE_OK);
}

static void a_job_resumed_past_its_end_date_ends(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS, UNTIL(25));
    assert_ok(horae_series_pause(log->future));
    pass(30);
    (void)horae_series_resume(log->future);
    settle();
    assert_done(log, 0, HORAE_OK);
}

static void max_runs_counts_ticks_that_ran_in_any_series(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const retried =
        JOB(LOG(.errors = "1010"), TENS, .max_runs = 2, .retry = POLICY(STEADY(1)));
    logbook *const delayed = JOB(LOG(.errors = "02"), .trigger = HORAE_TRIGGER_FIXED_DELAY,
                                 .period = horae_seconds(10), .max_runs = 2);
    pass(21);
    assert_starts(retried, 10, 11, 20, 21);
    assert_done(retried, 4, HORAE_OK);
    assert_done(delayed, 2, HORAE_FAILED);
    logbook *const merged = JOB(PLAIN, EVERY(10), .delay = horae_seconds(10), .max_runs = 2);
    jump(55);
    pass(5);
    assert_missed(merged, 4, 0);
    assert_done(merged, 2, HORAE_OK);
}

static void assert_too_late(const logbook *log)
{
    assert_status(horae_series_pause(log->future), HORAE_TOO_LATE);
    assert_status(horae_series_resume(log->future), HORAE_TOO_LATE);
    assert_status(horae_series_run_now(log->future), HORAE_TOO_LATE);
    assert_status(horae_series_end(log->future), HORAE_TOO_LATE);
}

static void calls_in_the_last_run_are_too_late(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const counted =
        JOB(LOG(.takes = 5), EVERY(10), .delay = horae_seconds(10), .max_runs = 2);
    logbook *const dated = JOB(LOG(.takes = 5), TENS, UNTIL(25));
    advance(12);
    assert_ok(horae_series_resume(counted->future));
    assert_ok(horae_series_resume(dated->future));
    advance(10);
    assert_too_late(counted);
    assert_too_late(dated);
    assert_status(horae_series_set_period(counted->future, horae_seconds(1)), HORAE_TOO_LATE);
    assert_status(horae_series_set_cron(dated->future, utc_cron("* * * * * *")), HORAE_TOO_LATE);
    set_wall(5); /* even this does not prove those answers wrong */
    advance(3);
    assert_done(counted, 2, HORAE_OK);
    assert_done(dated, 2, HORAE_OK);
}

static void a_run_is_not_the_last_while_a_retry_may_follow(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const retried = JOB(
        LOG(.errors = "1", .takes = 5), TENS, .max_runs = 1,
        .retry = POLICY(.max_attempts = 2, .first_backoff = horae_seconds(1), .no_jitter = true));
    advance(12);
    assert_ok(horae_series_resume(retried->future));
    advance(5);
    assert_too_late(retried);
    advance(5);
    assert_done(retried, 2, HORAE_FAILED);
}

static void a_run_out_of_turn_is_no_tick(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS, .max_runs = 1);
    assert_ok(horae_series_run_now(log->future));
    pass(20);
    assert_starts(log, 0, 10);
    assert_done(log, 2, HORAE_OK);
}

static void the_dates_bound_slots_and_not_their_jitter(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log =
        JOB(PLAIN, TENS, AFTER(10), UNTIL(30), .jitter = horae_seconds(9), .seed = 1);
    pass(40);
    assert_slots(log, 20, 30);
    assert_done(log, 2, HORAE_OK);
}

static void holidays_are_not_run_shown_or_counted(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const first = JOB(PLAIN, TENS, AFTER(15), CLOSED(20, 40), .max_runs = 2);
    logbook *const middle = JOB(PLAIN, TENS, .skip = is_closed);
    assert_next(first, 50);
    pass(10);
    assert_next(middle, 50);
    assert_due_in(middle, 40);
    pass(50);
    assert_slots(first, 50, 60);
    assert_slots(middle, 10, 50, 60);
    assert_missed(middle, 0, 0, 0);
    assert_int_equal(horae_executor_stats(rig.executor).missed_ticks, 0);
}

static void a_holiday_is_never_merged_or_missed(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const merged = JOB(PLAIN, TENS, CLOSED(30, 40));
    logbook *const caught_up = JOB(PLAIN, TENS, .skip = is_closed, .late = HORAE_LATE_CATCH_UP);
    logbook *const skipped = JOB(PLAIN, TENS, .skip = is_closed, .late = HORAE_LATE_SKIP);
    jump(45);
    pass(5);
    assert_slots(merged, 20, 50);
    assert_missed(merged, 1, 0);
    assert_slots(caught_up, 10, 20, 50);
    assert_int_equal(info_of(skipped).missed + info_of(skipped).runs, 3);
}

static void the_answer_when_the_slot_comes_decides(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS, CLOSED(20, 30));
    pass(5);
    closed_from = 10; /* declared late */
    pass(10);
    closed_to = 20; /* and called off */
    pass(25);
    assert_slots(log, 30, 40);
    assert_int_equal(info_of(log).missed, 0);
}

static void a_resume_looks_past_holidays_and_run_now_ignores_them(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS, CLOSED(15, 40));
    assert_ok(horae_series_pause(log->future));
    pass(15);
    assert_ok(horae_series_resume(log->future));
    assert_next(log, 50);
    assert_ok(horae_series_run_now(log->future));
    settle();
    assert_starts(log, 15);
    assert_next(log, 50);
}

static void the_next_time_is_true_after_a_step_of_the_clock(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS, CLOSED(-DAY, -DAY + 30));
    set_wall(-DAY + 5);
    settle();
    assert_next(log, -DAY + 40);
}

static void the_next_time_is_true_while_the_group_is_busy(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *group;
    assert_ok(horae_group_create(rig.executor, &(horae_group_options){.ordered = true}, &group));
    JOB(LOG(.errors = "10"), .group = group, .retry = POLICY(STEADY(25)));
    logbook *const log = JOB(PLAIN, TENS, .group = group, CLOSED(10, 40));
    horae_group_destroy(group);
    pass(15);
    assert_next(log, 50);
    set_cron(log, "5/10 * * * * *");
    settle();
    assert_next(log, 45);
    pass(30);
    assert_starts(log, 45);
}

static void a_new_cron_with_the_same_slots_brings_its_rule_for_a_step_back(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, CRON("*/20 * * * * *"));
    set_cron(log, "0,20,40 0-59 0-23 * * *");
    pass(45);
    set_wall(5);
    pass(55);
    assert_slots(log, 20, 40, 60);
}

static void a_holiday_overtakes_no_slot_under_the_skip_rule(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS, CLOSED(20, 20), .late = HORAE_LATE_SKIP);
    jump(25);
    settle();
    assert_slots(log, 10);
    assert_int_equal(info_of(log).missed, 0);
}

static void a_holiday_does_not_part_a_slot_from_its_repeat(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS, CLOSED(10, 10));
    pass(25);
    set_wall(5);
    jump(15);
    pass(10);
    assert_slots(log, 20, 30);
}

static void a_merged_run_stands_for_a_repeat_behind_a_holiday(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS, CLOSED(20, 20));
    pass(35);
    set_wall(5);
    settle();
    jump(30);
    pass(5);
    assert_slots(log, 10, 30, 10, 40);
}

static void the_next_time_is_true_after_a_moved_run(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS, CLOSED(20, 40));
    assert_ok(horae_future_reschedule(log->future, horae_seconds(3)));
    assert_next(log, 3);
    pass(3);
    assert_slots(log, 10);
    assert_next(log, 50);
}

static void a_paused_job_moves_the_run_that_is_next_then(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS, CLOSED(-50, -30));
    assert_ok(horae_series_pause(log->future));
    set_wall(-55);
    assert_ok(horae_future_reschedule(log->future, horae_seconds(48)));
    pass(47);
    assert_ok(horae_series_resume(log->future));
    pass(1);
    assert_slots(log, -20);
}

static void with_only_holidays_left_there_is_no_run_to_move(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS, UNTIL(30), CLOSED(10, 30));
    assert_ok(horae_future_reschedule(log->future, horae_seconds(1)));
    assert_int_equal(next_in_snapshot(log), 0);
    pass(5);
    closed_from = 20; /* and no slot was used up */
    pass(25);
    assert_starts(log, 10);
    assert_done(log, 1, HORAE_OK);
}

static void a_moved_slot_is_asked_about_when_it_comes(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS, CLOSED(0, 0));
    assert_ok(horae_future_reschedule(log->future, horae_seconds(25)));
    closed_to = 10;
    pass(30);
    assert_starts(log, 30);
    assert_int_equal(info_of(log).missed, 0);
}

/* Leaves slot 20 kept, with the clock at 5 and slot 10 just run. */
static logbook *run_one_of_two_kept_slots(bool (*skip)(void *, horae_wall_time))
{
    START(.caller_driven = true);
    logbook *const log = JOB(PLAIN, TENS, .late = HORAE_LATE_CATCH_UP, .skip = skip);
    advance(25);
    set_wall(5);
    assert_int_equal(run_due(1), 1);
    return log;
}

static void a_resume_that_drops_kept_slots_repeats_none(void **state)
{
    (void)state;
    logbook *const log = run_one_of_two_kept_slots(NULL);
    assert_ok(horae_series_pause(log->future));
    assert_ok(horae_series_resume(log->future));
    assert_next(log, 20);
}

static void a_kept_holiday_is_not_shown_and_lets_no_slot_repeat(void **state)
{
    (void)state;
    close_slots(20, 30);
    logbook *const log = run_one_of_two_kept_slots(is_closed);
    assert_next(log, 40);
    advance(5);
    assert_int_equal(run_due(0), 0);
    assert_next(log, 40);
}

static void a_kept_holiday_is_not_moved(void **state)
{
    (void)state;
    close_slots(20, 30);
    logbook *const log = run_one_of_two_kept_slots(is_closed);
    assert_ok(horae_future_reschedule(log->future, horae_ns(0)));
    assert_int_equal(run_due(0), 1);
    assert_slots(log, 10, 40);
}

static void the_next_time_is_true_after_a_kept_run(void **state)
{
    (void)state;
    START(.caller_driven = true);
    logbook *const log = JOB(PLAIN, TENS, CLOSED(15, 40));
    advance(12);
    set_cron(log, "5/10 * * * * *");
    assert_next(log, 10);
    assert_int_equal(run_due(0), 1);
    assert_next(log, 45);
}

static void a_step_of_the_clock_shows_no_slot_that_skip_has_not_seen(void **state)
{
    (void)state;
    START(.caller_driven = true);
    logbook *const log = JOB(PLAIN, TENS, CLOSED(-50, -30));
    set_wall(-55);
    assert_int_equal(next_in_snapshot(log), 0);
    assert_true(is_readable(horae_scheduler_fd(rig.scheduler)));
    assert_int_equal(run_due(0), 0);
    assert_next(log, -20);
}

static void nor_is_such_a_slot_moved(void **state)
{
    (void)state;
    START(.caller_driven = true);
    logbook *const log = JOB(PLAIN, TENS, CLOSED(-50, -30));
    set_wall(-55);
    assert_ok(horae_future_reschedule(log->future, horae_seconds(1)));
    assert_next(log, -54);
    advance(1);
    assert_int_equal(run_due(0), 1);
    assert_slots(log, -20);
}

static void looking_ahead_leaves_a_due_tick_before_run_now(void **state)
{
    (void)state;
    START(.threads = 1);
    logbook *const log = JOB(LOG(.first_takes = 25), TENS, CLOSED(0, 0));
    advance(22);
    assert_ok(horae_series_run_now(log->future));
    advance(13);
    assert_slots(log, 10, 30, 35);
    assert_missed(log, 0, 1, 0);
}

static void looking_ahead_counts_nothing_as_missed(void **state)
{
    (void)state;
    START(.threads = 1);
    logbook *const log = JOB(LOG(.first_takes = 25), TENS, CLOSED(0, 0));
    once(LOG(.takes = 10), 15);
    advance(36);
    assert_next(log, 20);
    assert_int_equal(info_of(log).missed, 0);
    advance(9);
    assert_slots(log, 10, 40);
    assert_int_equal(info_of(log).missed, 2);
}

static void a_holiday_gives_a_later_tick_no_lead_over_run_now(void **state)
{
    (void)state;
    START(.caller_driven = true);
    logbook *const log = JOB(PLAIN, TENS, CLOSED(10, 10));
    advance(12);
    assert_ok(horae_series_run_now(log->future));
    advance(13);
    assert_int_equal(run_due(0), 2);
    assert_slots(log, 25, 20);
}

static void a_due_holiday_does_not_put_off_run_now(void **state)
{
    (void)state;
    START(.caller_driven = true);
    logbook *const log = JOB(PLAIN, TENS, CLOSED(10, 10));
    advance(12);
    assert_ok(horae_series_run_now(log->future));
    assert_int_equal(run_due(0), 1);
    assert_slots(log, 12);
}

static void a_job_whose_last_slots_are_holidays_ends(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS, UNTIL(40), CLOSED(20, 40));
    pass(10);
    assert_true(horae_future_is_done(log->future) || next_in_snapshot(log) == 0);
    pass(30);
    assert_done(log, 1, HORAE_OK);
}

static void a_skip_that_refuses_everything_hangs_nobody(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, CRON("* * * * * *"), CLOSED(INT64_MIN, INT64_MAX));
    assert_int_equal(next_in_snapshot(log), 0);
    pass(5);
    assert_ok(horae_series_pause(log->future));
    assert_ok(horae_series_resume(log->future));
    set_cron(log, "*/2 * * * * *");
    logbook *const other = once(PLAIN, 1);
    pass(5);
    assert_done(other, 1, HORAE_OK);
    assert_pending(log, 0);
    closed_to = 12;
    pass(5);
    assert_slots(log, 14);
}

/* A billion slots are owed, so to ask about each would take minutes. */
static void nor_does_it_with_decades_to_catch_up_on(void **state)
{
    (void)state;
    START(.threads = 1);
    logbook *const log =
        JOB(PLAIN, CRON("* * * * * *"), AFTER(-30 * 365 * DAY), CLOSED(INT64_MIN, INT64_MAX));
    logbook *const other = once(PLAIN, 0);
    await_done(other);
    assert_ok(horae_future_cancel_and_wait(log->future));
    assert_done(log, 0, HORAE_CANCELLED);
}

static bool cancel_own_job(void *arg, horae_wall_time slot)
{
    logbook *const log = arg;
    if (horae_clock_wall(rig.clock).unix_ns >= slot.unix_ns)
        horae_future_cancel(log->future);
    return false;
}

static void skip_may_cancel_its_own_job(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log = JOB(PLAIN, TENS, .skip = cancel_own_job);
    pass(20);
    assert_outcome(log->future, HORAE_CANCELLED);
}

static void options_that_do_not_fit_are_refused(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    const horae_cron *const cron = utc_cron("0 0 * * *");
    const horae_job_options bad[] = {
        {.max_runs = 1},
        {.trigger = HORAE_TRIGGER_AT, .at = wall_time(1), .max_runs = 1},
        {EVERY(1), AFTER(1)},
        {EVERY(1), UNTIL(1)},
        {EVERY(1), .skip = is_closed},
        {.reserved[0] = 1},
        /* The rest have no fire time left. */
        {.trigger = HORAE_TRIGGER_CRON, .cron = cron, UNTIL(HOUR)},
        {.trigger = HORAE_TRIGGER_CRON, .cron = cron, AFTER(DAY), UNTIL(DAY)},
        {.trigger = HORAE_TRIGGER_CRON, .cron = cron, .after = {INT64_MAX}},
    };
    logbook *const log = PLAIN;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_true(bad[i].cron || horae_job_options_check(&bad[i]));
        assert_status(horae_schedule_job(rig.scheduler, task_of(log), &bad[i], &log->future),
                      HORAE_INVALID);
    }
    assert_untouched(&log->record);
}

/* Leaves the slots 10 and 20, 25, and 37 due, each under a cron that has since been replaced. */
static logbook *fall_behind_three_crons(logbook *log)
{
    jump(21);
    set_cron(log, "25 * * * * *");
    jump(5);
    set_cron(log, "37 * * * * *");
    jump(12);
    set_cron(log, "@daily");
    return log;
}

static void every_change_of_cron_keeps_the_slots_that_are_due(void **state)
{
    (void)state;
    START(.caller_driven = true);
    logbook *const log = fall_behind_three_crons(JOB(PLAIN, TENS, .late = HORAE_LATE_CATCH_UP));
    run_due(0);
    assert_slots(log, 10, 20, 25, 37);
    assert_int_equal(info_of(log).missed, 0);
}

static void each_backlog_is_merged_by_itself(void **state)
{
    (void)state;
    START(.caller_driven = true);
    logbook *const log = fall_behind_three_crons(JOB(PLAIN, TENS));
    run_due(0);
    assert_slots(log, 20, 25, 37);
    assert_missed(log, 1, 0, 0);
}

static void a_suspend_ages_every_backlog(void **state)
{
    (void)state;
    START(.caller_driven = true);
    logbook *const log = fall_behind_three_crons(JOB(PLAIN, TENS, .late = HORAE_LATE_SKIP));
    suspend(50);
    run_due(0);
    assert_slots(log, 37);
    assert_int_equal(info_of(log).missed, 3);
}

static void the_next_run_is_found_behind_backlogs_of_holidays(void **state)
{
    (void)state;
    START(.caller_driven = true);
    logbook *const log = fall_behind_three_crons(JOB(PLAIN, TENS, CLOSED(10, 25)));
    assert_next(log, 37);
    run_due(0);
    assert_slots(log, 37);
    assert_int_equal(info_of(log).missed, 0);
}

static void past_a_hundred_backlogs_the_slots_are_still_run_or_counted(void **state)
{
    (void)state;
    START(.caller_driven = true);
    logbook *const catch_up = JOB(PLAIN, TENS, .late = HORAE_LATE_CATCH_UP);
    logbook *const merge = JOB(PLAIN, TENS);
    for (int i = 0; i < 103; i++) {
        jump(20);
        set_cron(catch_up, i % 2 ? "*/10 * * * * *" : "5/10 * * * * *");
        set_cron(merge, i % 2 ? "*/10 * * * * *" : "5/10 * * * * *");
    }
    run_due(0);
    assert_pending(catch_up, 206);
    assert_values(catch_up->slot, 9, SECOND, 10, 10, 10, 10, 10, 10, 10, 20, 25);
    assert_pending(merge, 100);
    assert_int_equal(info_of(merge).missed, 106);
    assert_int_equal(horae_executor_stats(rig.executor).missed_ticks, 106);
}

static _Atomic(horae_future *) awaited_by_skip;
static horae_status wait_in_skip;

static bool waits_once(void *arg, horae_wall_time slot)
{
    (void)arg;
    horae_future *const awaited = atomic_exchange(&awaited_by_skip, NULL);
    if (awaited)
        wait_in_skip = horae_future_get(awaited, horae_seconds(20), NULL);
    return slot.unix_ns == wall_time(10).unix_ns;
}

static void a_job_that_gives_up_its_turn_lets_the_next_start_before_skip_returns(void **state)
{
    (void)state;
    START(.threads = 2);
    horae_group *in_order, *slow;
    assert_ok(horae_group_create(rig.executor, &(horae_group_options){.ordered = true}, &in_order));
    const horae_group_options hourly = {.interval = horae_hours(1), .parent = in_order};
    assert_ok(horae_group_create(rig.executor, &hourly, &slow));
    JOB(PLAIN, .group = slow);
    logbook *const job = JOB(PLAIN, TENS, .skip = waits_once, .group = slow);
    logbook *const next = JOB(PLAIN, .delay = horae_seconds(11), .group = in_order);
    horae_group_destroy(slow);
    horae_group_destroy(in_order);
    advance(12); /* the job has the turn, and waits for the rate */
    assert_pending(next, 0);

    wait_in_skip = HORAE_INVALID;
    awaited_by_skip = next->future;
    set_cron(job, "@daily");
    assert_ok(wait_in_skip);
}

/* The worker goes through a copy of the backlogs, with no lock held. */
static logbook *hold_in_skip_behind_three_crons(horae_future **hold)
{
    START(.threads = 1);
    *hold = once(PLAIN, DAY)->future;
    logbook *const log = JOB(PLAIN, TENS, .skip = waits_once, .late = HORAE_LATE_CATCH_UP);
    once(LOG(.takes = 40), 0);
    advance(0);
    fall_behind_three_crons(log);
    set_cron(log, "45 * * * * *");
    awaited_by_skip = *hold;
    advance(8);
    assert_null(awaited_by_skip);
    return log;
}

static void a_backlog_may_be_added_while_skip_is_asked(void **state)
{
    (void)state;
    horae_future *hold;
    logbook *const log = hold_in_skip_behind_three_crons(&hold);
    set_cron(log, "@daily");
    horae_future_cancel(hold);
    advance(0);
    assert_slots(log, 20, 25, 37, 45);
}

static void the_backlogs_may_be_dropped_while_skip_is_asked(void **state)
{
    (void)state;
    horae_future *hold;
    logbook *const log = hold_in_skip_behind_three_crons(&hold);
    assert_ok(horae_series_pause(log->future));
    assert_ok(horae_series_resume(log->future));
    horae_future_cancel(hold);
    advance(60);
    assert_slots(log, 105);
}

static void give_up(logbook *log, horae_run *run)
{
    (void)log;
    horae_run_no_retry(run);
}

static void await_future(void *future, const horae_run_info *run)
{
    (void)run;
    (void)horae_future_get(*(horae_future **)future, horae_seconds(60), NULL);
}

/* The failure hook is called after the run, and before the job has been ended. */
static void a_series_does_not_outlive_a_call_that_came_after_its_last_run(void **state)
{
    (void)state;
    static horae_future *hold;
    START(.threads = 1, .hooks = {.failed = await_future, .context = &hold});
    hold = once(PLAIN, DAY)->future;
    logbook *const log = JOB(LOG(.errors = "1", .during = give_up), TENS, UNTIL(25),
                             .retry = POLICY(.max_attempts = 2));
    jump(20);
    advance(0);
    const horae_status answer = horae_series_end(log->future);
    set_wall(5);
    horae_future_cancel(hold);
    assert_status(answer, HORAE_TOO_LATE);
    advance(0);
    assert_done(log, 1, HORAE_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        both_ways(a_new_cron_keeps_the_future_and_the_counters),
        both_ways(a_new_cron_brings_its_zone),
        both_ways(a_new_cron_keeps_the_jitter),
        both_ways(a_new_cron_keeps_a_pending_retry),
        both_ways(reloading_the_same_cron_repeats_and_loses_no_slot),
        both_ways(a_new_cron_leaves_a_paused_job_paused),
        both_ways(a_new_cron_keeps_the_dates_and_holidays),
        both_ways(a_refused_cron_changes_nothing),
        both_ways(after_is_exclusive_and_until_inclusive),
        both_ways(a_start_date_survives_a_resume_and_a_step_of_the_clock),
        both_ways(slots_since_a_past_start_meet_the_late_rule),
        both_ways(nothing_past_the_end_date_is_merged),
        both_ways(a_job_resumed_past_its_end_date_ends),
        both_ways(max_runs_counts_ticks_that_ran_in_any_series),
        both_ways(calls_in_the_last_run_are_too_late),
        both_ways(a_run_is_not_the_last_while_a_retry_may_follow),
        both_ways(a_run_out_of_turn_is_no_tick),
        both_ways(the_dates_bound_slots_and_not_their_jitter),
        both_ways(holidays_are_not_run_shown_or_counted),
        both_ways(a_holiday_is_never_merged_or_missed),
        both_ways(the_answer_when_the_slot_comes_decides),
        both_ways(a_resume_looks_past_holidays_and_run_now_ignores_them),
        both_ways(the_next_time_is_true_after_a_step_of_the_clock),
        both_ways(the_next_time_is_true_while_the_group_is_busy),
        both_ways(a_new_cron_with_the_same_slots_brings_its_rule_for_a_step_back),
        both_ways(a_holiday_overtakes_no_slot_under_the_skip_rule),
        both_ways(a_holiday_does_not_part_a_slot_from_its_repeat),
        both_ways(a_merged_run_stands_for_a_repeat_behind_a_holiday),
        both_ways(the_next_time_is_true_after_a_moved_run),
        both_ways(a_paused_job_moves_the_run_that_is_next_then),
        both_ways(with_only_holidays_left_there_is_no_run_to_move),
        both_ways(a_moved_slot_is_asked_about_when_it_comes),
        both_ways(a_job_whose_last_slots_are_holidays_ends),
        both_ways(a_skip_that_refuses_everything_hangs_nobody),
        both_ways(skip_may_cancel_its_own_job),
        both_ways(options_that_do_not_fit_are_refused),
        rig_test(a_new_cron_keeps_a_slot_that_is_due),
        rig_test(every_change_of_cron_keeps_the_slots_that_are_due),
        rig_test(each_backlog_is_merged_by_itself),
        rig_test(a_suspend_ages_every_backlog),
        rig_test(the_next_run_is_found_behind_backlogs_of_holidays),
        rig_test(past_a_hundred_backlogs_the_slots_are_still_run_or_counted),
        rig_test(a_job_that_gives_up_its_turn_lets_the_next_start_before_skip_returns),
        rig_test(a_series_does_not_outlive_a_call_that_came_after_its_last_run),
        rig_test(a_backlog_may_be_added_while_skip_is_asked),
        rig_test(the_backlogs_may_be_dropped_while_skip_is_asked),
        rig_test(old_and_new_never_overlap),
        rig_test(reloading_during_a_long_run_leaves_one_merged_run),
        rig_test(reloading_twice_during_a_long_run_loses_no_slot),
        rig_test(a_new_cron_keeps_a_slot_that_passed_during_the_run),
        rig_test(a_resume_that_drops_kept_slots_repeats_none),
        rig_test(a_kept_holiday_is_not_shown_and_lets_no_slot_repeat),
        rig_test(a_kept_holiday_is_not_moved),
        rig_test(the_next_time_is_true_after_a_kept_run),
        rig_test(a_step_of_the_clock_shows_no_slot_that_skip_has_not_seen),
        rig_test(nor_is_such_a_slot_moved),
        rig_test(looking_ahead_leaves_a_due_tick_before_run_now),
        rig_test(looking_ahead_counts_nothing_as_missed),
        rig_test(a_holiday_gives_a_later_tick_no_lead_over_run_now),
        rig_test(a_due_holiday_does_not_put_off_run_now),
        rig_test(nor_does_it_with_decades_to_catch_up_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
