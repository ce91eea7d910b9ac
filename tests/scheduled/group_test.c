/* Groups on a scheduler: triggers, retries, rates and scale. */
#include "tests/scheduled/groups.h"

static void every_trigger_joins_the_line_as_it_falls_due(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const group = GROUP(.ordered = true);
    hold(group, 10);
    logbook *const last_first[] = {
        JOB(PLAIN, .group = group, IN(9)),
        JOB(PLAIN, .group = group, CRON("8 * * * * *")),
        JOB(PLAIN, .group = group, .trigger = HORAE_TRIGGER_AT, .at = wall_time(7)),
        JOB(PLAIN, .group = group, EVERY(60), IN(6)),
        JOB(PLAIN, .group = group, .trigger = HORAE_TRIGGER_FIXED_DELAY, IN(5),
            .period = horae_seconds(60)),
        add(group),
    };
    pass(10);
    for (int i = 0; i < 6; i++) {
        assert_starts(last_first[i], 10);
        assert_int_equal(last_first[i]->turn, 7 - i);
    }
    assert_slots(last_first[1], 8);
    pass(60);
    assert_starts(last_first[1], 10, 68);
    assert_starts(last_first[3], 10, 66);
    assert_starts(last_first[4], 10, 70);
}

static void a_task_that_is_not_due_holds_no_turn_but_is_waited_for(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const group = GROUP(.ordered = true);
    logbook *const later = JOB(PLAIN, .group = group, IN(5));
    logbook *const now = add(group);
    pass(4);
    assert_done(now, 1, HORAE_OK);
    assert_status(horae_group_wait(group, NOW), HORAE_TIMED_OUT);
    pass(1);
    assert_ok(horae_group_wait(group, NOW));
    assert_done(later, 1, HORAE_OK);
}

static void *schedule_elsewhere(void *log)
{
    logbook *const self = log;
    const horae_job_options options = {.group = groups[0], IN(self->turn)};
    return horae_schedule_job(rig.scheduler, task_of(self), &options, &self->future) ? log : NULL;
}

static void the_order_is_that_of_the_deadlines_even_if_nobody_was_looking(void **state)
{
    (void)state;
    START_EITHER();
    horae_group *const group = GROUP(.ordered = true);
    once(LOG(.takes = driven ? 0 : 20), 0);
    logbook *logs[5];
    for (int i = 3; i >= 0; i--) {
        logs[i] = LOG(.turn = i + 1);
        pthread_join(spawn(schedule_elsewhere, logs[i]), NULL);
    }
    jump(10);
    logs[4] = add(group);
    pass(10);
    for (int i = 0; i < 5; i++)
        assert_int_equal(logs[i]->turn, i + 1);
}

static void a_series_takes_a_turn_for_each_tick(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const group = GROUP(.ordered = true);
    logbook *const series =
        JOB(LOG(.errors = "10"), .group = group, EVERY(10), .retry = POLICY(STEADY(3)));
    logbook *const during_retry = JOB(PLAIN, .group = group, IN(1));
    logbook *const between_ticks = JOB(PLAIN, .group = group, IN(5));
    pass(10);
    assert_starts(series, 0, 3, 10);
    assert_starts(during_retry, 3);
    assert_starts(between_ticks, 5);
}

static void ticks_that_pass_in_the_line_meet_the_late_rule(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const group = GROUP(.ordered = true);
    hold(group, 35);
    logbook *const merged = JOB(PLAIN, .group = group, EVERY(10), IN(10));
    logbook *const skipped = JOB(PLAIN, .group = group, EVERY(10), IN(10), .late = HORAE_LATE_SKIP);
    logbook *const caught_up =
        JOB(PLAIN, .group = group, CRON("*/10 * * * * *"), .late = HORAE_LATE_CATCH_UP);
    pass(40);
    assert_starts(merged, 35, 40);
    assert_missed(merged, 2, 0);
    assert_starts(skipped, 40);
    assert_slots(caught_up, 10, 20, 30, 40);
}

static void no_limit_is_held_between_attempts(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const host = GROUP(.limit = 1);
    horae_group *const customer = GROUP(.ordered = true, .parent = host);
    hold(customer, 10);
    logbook *const same = add(customer);
    logbook *const other = add(GROUP(.ordered = true, .parent = host));
    pass(10);
    assert_starts(other, 0);
    assert_starts(same, 10);
}

static void cancelling_a_retry_passes_its_turn_on(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const group = GROUP(.ordered = true);
    logbook *const first = hold(group, 10);
    logbook *const second = add(group);
    pass(2);
    assert_int_equal(horae_future_cancel(first->future), HORAE_CANCEL_PREVENTED);
    settle();
    assert_starts(second, 2);
}

static void a_task_leaves_the_line_when_paused_moved_or_ended(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const group = GROUP(.ordered = true);
    hold(group, 10);
    logbook *const paused = JOB(PLAIN, .group = group, EVERY(15));
    logbook *const moved = add(group);
    logbook *const ended = JOB(PLAIN, .group = group, EVERY(15));
    logbook *const last = add(group);
    pass(1);
    assert_ok(horae_series_pause(paused->future));
    assert_ok(horae_future_reschedule(moved->future, horae_seconds(11)));
    assert_ok(horae_series_end(ended->future));
    assert_done(ended, 0, HORAE_OK);
    pass(12);
    assert_ok(horae_series_resume(paused->future));
    pass(2);
    assert_starts(last, 10);
    assert_starts(moved, 12);
    assert_starts(paused, 15);
}

static void waiting_uses_no_attempt_and_no_timeout(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const group = GROUP(RATE(30));
    add(group);
    logbook *const log =
        JOB(LOG(.record.gives_up = true), .group = group, .run_timeout = horae_seconds(1),
            .retry = POLICY(.max_attempts = 1, .total_timeout = horae_seconds(2)));
    pass(29);
    const horae_stats stats = horae_executor_stats(rig.executor);
    assert_int_equal(stats.queued, 1);
    assert_int_equal(stats.active_threads, 0);
    assert_int_equal(info_of(log).state, HORAE_JOB_WAITING);
    pass(1);
    assert_done(log, 1, HORAE_OK);
    assert_attempts(log, 1);
}

static void assert_next_starts(horae_group *group, int count, const int64_t *starts)
{
    logbook *logs[8];
    for (int i = 0; i < count; i++)
        logs[i] = add(group);
    pass(100);
    for (int i = 0; i < count; i++)
        assert_starts(logs[i], starts[i]);
}

static void a_rate_saves_up_its_burst_and_no_more(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const group = GROUP(RATE(10), .burst = 3);
    assert_next_starts(group, 5, (const int64_t[]){0, 0, 0, 10, 20});
    assert_next_starts(group, 4, (const int64_t[]){100, 100, 100, 110});
    assert_next_starts(GROUP(RATE(10)), 3, (const int64_t[]){200, 210, 220});
}

static void each_attempt_and_each_tick_takes_a_start(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const retry =
        JOB(LOG(.errors = "1"), .group = GROUP(RATE(10)), .retry = POLICY(STEADY(1)));
    logbook *const series = JOB(PLAIN, .group = GROUP(RATE(10)), EVERY(3));
    pass(25);
    assert_starts(retry, 0, 10, 20);
    assert_starts(series, 0, 10, 20);
}

static void nested_rates_are_taken_together(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const host = GROUP(RATE(4));
    horae_group *const slow = GROUP(RATE(10), .parent = host);
    logbook *const logs[] = {add(slow), add(slow), add(host), add(host)};
    pass(20);
    assert_starts(logs[0], 0);
    assert_starts(logs[2], 4); /* the second, still waiting for its own group, took no start */
    assert_starts(logs[3], 8);
    assert_starts(logs[1], 12);
}

static void a_cancelled_task_takes_no_start(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const group = GROUP(RATE(10));
    logbook *const logs[] = {add(group), add(group), add(group)};
    pass(5);
    assert_int_equal(horae_future_cancel(logs[1]->future), HORAE_CANCEL_PREVENTED);
    pass(5);
    assert_starts(logs[2], 10);
}

static void a_start_is_taken_only_when_a_thread_is_free(void **state)
{
    (void)state;
    START_EITHER();
    horae_group *const group = GROUP(RATE(10));
    once(LOG(.takes = driven ? 0 : 25), 0);
    logbook *const logs[] = {add(group), add(group), add(group)};
    advance(25);
    pass(20);
    for (int i = 0; i < 3; i++)
        assert_starts(logs[i], 25 + 10 * i);
}

static bool before_half_past(void *arg, horae_wall_time slot)
{
    (void)arg;
    return slot.unix_ns < wall_time(30).unix_ns;
}

static void a_skipped_slot_takes_no_start(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const group = GROUP(RATE(100), .ordered = true);
    JOB(PLAIN, .group = group, CRON("*/10 * * * * *"), .skip = before_half_past);
    logbook *const log = JOB(PLAIN, .group = group, IN(25));
    pass(25);
    assert_starts(log, 25);
}

static void a_run_out_of_turn_obeys_the_group(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const group = GROUP(.ordered = true);
    hold(group, 10);
    logbook *const log = JOB(PLAIN, .group = group, CRON("0 0 * * *"));
    assert_ok(horae_series_run_now(log->future));
    pass(20);
    assert_starts(log, 10);
}

static void a_retry_that_runs_out_of_time_in_the_line_gives_up_its_turn(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const group = GROUP(RATE(10), .ordered = true);
    logbook *const first = JOB(LOG(.errors = "1"), .group = group,
                               .retry = POLICY(STEADY(1), .total_timeout = horae_seconds(5)));
    logbook *const second = add(group);
    pass(10);
    assert_done(first, 1, HORAE_FAILED);
    assert_starts(second, 10);
}

static void a_cancel_reaches_tasks_in_every_state(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const group = GROUP(.ordered = true, RATE(1));
    logbook *const logs[] = {hold(group, 10), add(group), JOB(PLAIN, .group = group, IN(50)),
                             JOB(PLAIN, .group = group, CRON("0 0 * * *")),
                             JOB(PLAIN, .group = group, EVERY(5), IN(5))};
    assert_ok(horae_series_pause(logs[4]->future));
    pass(1);
    assert_int_equal(horae_group_cancel(group), 5);
    for (int i = 0; i < 5; i++)
        assert_done(logs[i], i == 0, HORAE_CANCELLED);
    assert_ok(horae_group_wait(group, NOW));
    assert_next_starts(group, 1, (const int64_t[]){1});
}

static void shutdown_waits_for_a_rate_and_destroy_does_not(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const group = GROUP(RATE(10), .ordered = true);
    logbook *const logs[] = {add(group), add(group), add(group), add(group)};
    horae_executor_shutdown(rig.executor);
    pass(10);
    assert_starts(logs[1], 10);
    destroy_scheduler();
    assert_done(logs[2], 0, HORAE_CANCELLED);
    assert_done(logs[3], 0, HORAE_CANCELLED);
}

typedef struct {
    horae_future *future;
    horae_cancel_result answer;
} self_canceller;

static void cancel_self(void *arg)
{
    self_canceller *const self = arg;
    self->answer = horae_future_cancel(self->future);
}

static void a_task_that_destroy_drops_for_its_rate_is_never_said_to_be_running(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const group = GROUP(RATE(10));
    add(group);
    const horae_job_options kinds[] = {{.group = group},
                                       {.group = group, .run_timeout = horae_hours(1)},
                                       {.group = group, .retry = POLICY(STEADY(1))},
                                       {.group = group, EVERY(60)}};
    static self_canceller tasks[COUNT_OF(kinds)];
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        const horae_task task = {.fn = succeed, .arg = &tasks[i], .cleanup = cancel_self};
        tasks[i].answer = HORAE_CANCEL_TOO_LATE;
        assert_ok(horae_schedule_job(rig.scheduler, task, &kinds[i], &tasks[i].future));
    }
    pass(1);
    destroy_scheduler();
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        assert_status(await_and_release(tasks[i].future), HORAE_CANCELLED);
        assert_int_equal(tasks[i].answer, HORAE_CANCEL_PREVENTED);
    }
}

static void destroy_runs_a_backlog_that_needs_no_clock(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const group = GROUP(.ordered = true, .parent = GROUP(RATE(10), .burst = 3));
    logbook *const logs[] = {add(group), add(group), add(group)};
    destroy_scheduler();
    for (int i = 0; i < 3; i++) {
        assert_done(logs[i], 1, HORAE_OK);
        assert_int_equal(logs[i]->turn, i);
    }
}

static void tasks_that_wait_for_a_rate_fill_the_scheduler_and_are_dropped(void **state)
{
    (void)state;
    START_EITHER_WIDE(.max_pending = 2);
    horae_group *const group = GROUP(RATE(10));
    add(group);
    settle();
    logbook *const logs[] = {add(group), add(group)};
    settle();
    assert_status(horae_execute(rig.executor, task_of(PLAIN)), HORAE_REJECTED);
    assert_int_equal(horae_executor_shutdown_now(rig.executor), 2);
    assert_done(logs[0], 0, HORAE_CANCELLED);
    assert_done(logs[1], 0, HORAE_CANCELLED);
    assert_ok(horae_group_wait(group, NOW));
}

static void a_foreign_group_or_a_bad_rate_is_refused(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_scheduler *const other = new_scheduler((horae_scheduler_options){0});
    logbook *const log = PLAIN;
    const horae_job_options options = {.group = GROUP(.limit = 1)};
    assert_status(horae_schedule_job(other, task_of(log), &options, NULL), HORAE_INVALID);
    horae_scheduler_destroy(other);
    assert_untouched(&log->record);
    const horae_group_options bad[] = {{RATE(-1)}, {.burst = 1}};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_status(horae_group_create(rig.executor, &bad[i], &groups[1]), HORAE_INVALID);
}

static void a_huge_rate_does_not_wrap_around(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const never = GROUP(.interval = HORAE_FOREVER);
    pass(1);
    logbook *const logs[] = {add(never), add(never)};
    assert_next_starts(GROUP(.interval = horae_days(365), .burst = UINT32_MAX), 3,
                       (const int64_t[]){1, 1, 1});
    assert_done(logs[0], 1, HORAE_OK);
    assert_pending(logs[1], 0);
}

static void a_hundred_thousand_groups_are_ordinary(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    const int threads = thread_count();
    horae_group *const host = GROUP(.limit = 2);
    const int64_t before = allocated_bytes();
    while (group_count < MANY)
        GROUP(.ordered = true, RATE(1), .parent = host);
    assert_true(allocated_bytes() - before < 256 * MANY);
    assert_true(thread_count() <= threads);
    for (size_t i = 1; i < MANY; i++)
        assert_ok(horae_group_submit(groups[i], (horae_task){.fn = succeed}, NULL));
    settle();
    assert_ok(horae_group_wait(host, NOW));
    assert_int_equal(horae_executor_stats(rig.executor).completed, MANY - 1);
    advance(10); /* no timer is left to fire */
    assert_false(driven && is_readable(horae_scheduler_fd(rig.scheduler)));
}

static void a_backlog_of_a_hundred_thousand_is_cancelled(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_group *const group = GROUP(.ordered = true);
    hold(group, 10);
    for (int i = 1; i < MANY; i++)
        assert_ok(horae_group_submit(group, (horae_task){.fn = succeed}, NULL));
    settle();
    assert_int_equal(horae_group_cancel(group), MANY);
    assert_ok(horae_group_wait(group, NOW));
    assert_int_equal(horae_executor_stats(rig.executor).runs, 1);
}

static void wait_for_first_group(logbook *log, horae_run *run)
{
    (void)run;
    log->record.error = (int)horae_group_wait(groups[0], HORAE_FOREVER);
}

static void a_wait_for_a_delayed_task_does_not_hold_up_the_clock(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    JOB(PLAIN, .group = GROUP(.limit = 0), IN(5));
    logbook *const waiter = once(LOG(.during = wait_for_first_group), 0);
    pass(5);
    await_done(waiter);
    assert_status((horae_status)waiter->record.error, driven ? HORAE_DEADLOCK : HORAE_OK);
}

#define group_test(test) both_ways_then(test, close_groups)

int main(void)
{
    const struct CMUnitTest tests[] = {
        group_test(every_trigger_joins_the_line_as_it_falls_due),
        group_test(a_task_that_is_not_due_holds_no_turn_but_is_waited_for),
        group_test(the_order_is_that_of_the_deadlines_even_if_nobody_was_looking),
        group_test(a_series_takes_a_turn_for_each_tick),
        group_test(ticks_that_pass_in_the_line_meet_the_late_rule),
        group_test(no_limit_is_held_between_attempts),
        group_test(cancelling_a_retry_passes_its_turn_on),
        group_test(a_task_leaves_the_line_when_paused_moved_or_ended),
        group_test(waiting_uses_no_attempt_and_no_timeout),
        group_test(a_rate_saves_up_its_burst_and_no_more),
        group_test(each_attempt_and_each_tick_takes_a_start),
        group_test(nested_rates_are_taken_together),
        group_test(a_cancelled_task_takes_no_start),
        group_test(a_start_is_taken_only_when_a_thread_is_free),
        group_test(a_skipped_slot_takes_no_start),
        group_test(a_run_out_of_turn_obeys_the_group),
        group_test(a_retry_that_runs_out_of_time_in_the_line_gives_up_its_turn),
        group_test(a_cancel_reaches_tasks_in_every_state),
        group_test(shutdown_waits_for_a_rate_and_destroy_does_not),
        group_test(a_task_that_destroy_drops_for_its_rate_is_never_said_to_be_running),
        group_test(destroy_runs_a_backlog_that_needs_no_clock),
        group_test(tasks_that_wait_for_a_rate_fill_the_scheduler_and_are_dropped),
        group_test(a_foreign_group_or_a_bad_rate_is_refused),
        group_test(a_huge_rate_does_not_wrap_around),
        group_test(a_hundred_thousand_groups_are_ordinary),
        group_test(a_backlog_of_a_hundred_thousand_is_cancelled),
        group_test(a_wait_for_a_delayed_task_does_not_hold_up_the_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
