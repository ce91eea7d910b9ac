/* Pausing a group, changing its limits, and its default burst. */
#include "tests/scheduled/groups.h"

#define PAUSE(group, seconds) assert_ok(horae_group_pause(group, horae_seconds(seconds)))
#define LIMITS(group, ...) assert_ok(horae_group_set_limits(group, &(horae_limits){__VA_ARGS__}))

static void a_pause_holds_back_all_inside_and_uses_no_attempt(void **state)
{
    (void)state;
    START_EITHER_WIDE(.max_pending = 0);
    horae_group *const host = GROUP(.limit = 4);
    horae_group *const customer = GROUP(.ordered = true, .parent = host);
    logbook *const retry = hold(customer, 5);
    logbook *const behind = add(customer);
    logbook *const series = JOB(PLAIN, .group = host, EVERY(7));
    logbook *const outside = once(PLAIN, 2);
    pass(1);
    PAUSE(host, 19);
    logbook *const late = add(host);
    pass(20);
    assert_starts(retry, 0, 20);
    assert_attempts(retry, 1, 2);
    assert_starts(behind, 20);
    assert_starts(late, 20);
    assert_starts(series, 0, 20, 21);
    assert_missed(series, 0, 1, 0);
    assert_starts(outside, 2);
}

static void it_reaches_tasks_that_only_wait_for_a_worker(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    horae_group *const host = GROUP(.limit = 3);
    horae_group *const customer = GROUP(.parent = host);
    PAUSE(host, 100);
    logbook *const logs[] = {add(customer), add(host), add(customer), add(host)};
    pass(1);
    occupy_for(5);
    assert_ok(horae_group_resume(host));
    LIMITS(host, .limit = 2);
    PAUSE(host, 9);
    pass(9);
    for (int i = 0; i < 4; i++) {
        assert_starts(logs[i], 10);
        assert_int_equal(logs[i]->turn - logs[0]->turn, i);
    }
}

static void a_paused_group_holds_no_permit_of_its_parent(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    horae_group *const all = GROUP(RATE(10));
    horae_group *const host = GROUP(.parent = all);
    add(all);
    logbook *const paused = add(host);
    logbook *const other = add(all);
    pass(1);
    assert_ok(horae_group_pause(host, HORAE_FOREVER));
    pass(49);
    assert_starts(other, 10);
    assert_ok(horae_group_resume(all));
    assert_pending(paused, 0);
    assert_ok(horae_group_resume(host));
    pass(0);
    assert_starts(paused, 50);
}

static void a_pause_is_never_shortened_but_a_resume_ends_it(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    horae_group *const group = GROUP(.limit = 0);
    PAUSE(group, 10);
    logbook *const first = add(group);
    pass(5);
    PAUSE(group, 15);
    PAUSE(group, 1);
    PAUSE(group, -1);
    pass(15);
    assert_starts(first, 20);
    PAUSE(group, 100);
    logbook *const second = add(group);
    pass(5);
    assert_ok(horae_group_resume(group));
    pass(0);
    assert_starts(second, 25);
}

static void ask_for_a_minute(logbook *self, horae_run *run)
{
    if (self->record.runs > 1)
        return;
    horae_group_pause(groups[0], horae_seconds(60));
    horae_run_snooze(run, horae_seconds(1));
}

static void a_run_can_pause_its_host_and_the_rate_holds_afterwards(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    horae_group *const host = GROUP(RATE(1));
    logbook *const refused =
        JOB(LOG(.errors = "40", .during = ask_for_a_minute), .group = host, IN(1));
    logbook *const next = JOB(PLAIN, .group = host, IN(1));
    pass(70);
    assert_starts(next, 61);
    assert_starts(refused, 1, 62);
}

static void shutdown_waits_for_a_pause_and_destroy_does_not(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    logbook *logs[3];
    const horae_duration lengths[] = {horae_seconds(5), horae_seconds(50), HORAE_FOREVER};
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        horae_group *const group = GROUP(.limit = 0);
        assert_ok(horae_group_pause(group, lengths[i]));
        logs[i] = add(group);
    }
    horae_executor_shutdown(rig.executor);
    pass(10);
    assert_done(logs[0], 1, HORAE_OK);
    assert_pending(logs[1], 0);
    destroy_scheduler();
    assert_done(logs[1], 0, HORAE_CANCELLED);
    assert_done(logs[2], 0, HORAE_CANCELLED);
    assert_ok(horae_group_resume(groups[2]));
}

static void pause_for_good(logbook *self, horae_run *run)
{
    (void)self, (void)run;
    horae_group_pause(groups[0], HORAE_FOREVER);
}

static void a_pause_that_begins_during_destroy_does_not_hang_it(void **state)
{
    (void)state;
    START(.caller_driven = true);
    horae_group *const host = GROUP(.limit = 1);
    horae_group *const customer = GROUP(.ordered = true, .parent = host);
    logbook *const first = JOB(LOG(.during = pause_for_good), .group = customer);
    logbook *const rest[] = {add(customer), add(host), add(customer)};
    destroy_scheduler();
    assert_done(first, 1, HORAE_OK);
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        assert_done(rest[i], 0, HORAE_CANCELLED);
}

static void a_new_limit_holds_for_all_that_have_not_started(void **state)
{
    (void)state;
    START(.threads = 4);
    horae_group *const group = GROUP(.limit = 1);
    logbook *logs[6];
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        logs[i] = JOB(LOG(.takes = 10), .group = group);
    advance(1);
    LIMITS(group, .limit = 3);
    advance(1);
    LIMITS(group, .limit = 1);
    advance(10);
    assert_ok(horae_group_set_limits(group, NULL));
    advance(0);
    const int64_t starts[] = {0, 1, 1, 11, 12, 12};
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        assert_starts(logs[i], starts[i]);
}

static void a_new_rate_leaves_no_wait_from_the_old_one(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    horae_group *const group = GROUP(RATE(100));
    logbook *const logs[] = {add(group), add(group), add(group), add(group)};
    pass(50);
    LIMITS(group, RATE(10));
    pass(15);
    LIMITS(group, RATE(20));
    pass(20);
    const int64_t starts[] = {0, 55, 65, 85};
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        assert_starts(logs[i], starts[i]);
}

static void nor_does_it_hand_out_a_fresh_burst(void **state)
{
    (void)state;
    START_EITHER(.max_pending = 0);
    horae_group *const group = GROUP(RATE(10), .burst = 2);
    logbook *const logs[] = {add(group), add(group), add(group), add(group)};
    pass(0);
    LIMITS(group, RATE(10), .burst = 1);
    LIMITS(group, RATE(10), .burst = 5);
    pass(20);
    const int64_t starts[] = {0, 0, 10, 20};
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        assert_starts(logs[i], starts[i]);
}

/* How many of a backlog have started once the clock has jumped by each step in turn. */
static int starts_at_rate(horae_duration interval, unsigned burst, horae_duration step, int steps)
{
    static probe record;
    record = (probe){0};
    START(.caller_driven = true);
    horae_group *const group = GROUP(.interval = interval, .burst = burst);
    for (int i = 0; i < 3000; i++)
        assert_ok(horae_group_submit(group, probe_task(&record), NULL));
    for (int i = 0; i <= steps; i++) {
        assert_ok(horae_clock_jump(rig.clock, i > 0 ? step : NOW));
        run_due(0);
    }
    const int runs = record.runs;
    assert_int_equal(close_groups(NULL), 0);
    return runs;
}

static void the_default_burst_is_five_milliseconds_of_starts(void **state)
{
    (void)state;
    assert_int_equal(starts_at_rate(horae_us(10), 0, NOW, 0), 500);
    assert_int_equal(starts_at_rate(horae_ms(2), 0, NOW, 0), 2);
    assert_int_equal(starts_at_rate(horae_ms(6), 0, NOW, 0), 1);
    assert_int_equal(starts_at_rate(horae_us(10), 1, NOW, 0), 1);
}

static void so_a_worker_that_wakes_late_loses_no_start(void **state)
{
    (void)state;
    assert_int_equal(starts_at_rate(horae_us(10), 0, horae_ms(1), 20), 500 + 2000);
    assert_int_equal(starts_at_rate(horae_us(10), 1, horae_ms(1), 20), 1 + 20);
}

static void a_series_or_a_retry_is_pending_until_it_ends(void **state)
{
    (void)state;
    START_EITHER(.rejection = HORAE_REJECT_DISCARD);
    horae_group *const group = GROUP(.max_pending = 2);
    JOB(PLAIN, .group = group, EVERY(1));
    hold(group, 5);
    pass(4);
    logbook *const refused = PLAIN;
    assert_status(horae_schedule_job(rig.scheduler, task_of(refused),
                                     &(horae_job_options){.group = group, IN(60)}, NULL),
                  HORAE_REJECTED);
    assert_untouched(&refused->record);
    pass(1);
    assert_int_equal(horae_group_pending(group), 1);
    add(group);
}

static void bad_limits_are_refused_and_change_nothing(void **state)
{
    (void)state;
    START(.threads = 1);
    horae_group *const group = GROUP(RATE(10));
    const horae_limits bad[] = {{RATE(-1)}, {.burst = 2}, {.reserved[3] = 1}};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_status(horae_group_set_limits(group, &bad[i]), HORAE_INVALID);
    add(group);
    logbook *const second = add(group);
    advance(10);
    assert_starts(second, 10);
    assert_status(horae_group_set_limits(NULL, NULL), HORAE_INVALID);
    assert_status(horae_group_pause(NULL, NOW), HORAE_INVALID);
    assert_status(horae_group_resume(NULL), HORAE_INVALID);
    assert_int_equal(horae_group_pending(NULL), 0);
}

#define either_test(test) both_ways_then(test, close_groups)
#define one_way_test(test) cmocka_unit_test_teardown(test, close_groups)

int main(void)
{
    const struct CMUnitTest tests[] = {
        either_test(a_pause_holds_back_all_inside_and_uses_no_attempt),
        either_test(it_reaches_tasks_that_only_wait_for_a_worker),
        either_test(a_paused_group_holds_no_permit_of_its_parent),
        either_test(a_pause_is_never_shortened_but_a_resume_ends_it),
        either_test(a_run_can_pause_its_host_and_the_rate_holds_afterwards),
        either_test(shutdown_waits_for_a_pause_and_destroy_does_not),
        one_way_test(a_pause_that_begins_during_destroy_does_not_hang_it),
        one_way_test(a_new_limit_holds_for_all_that_have_not_started),
        either_test(a_new_rate_leaves_no_wait_from_the_old_one),
        either_test(nor_does_it_hand_out_a_fresh_burst),
        one_way_test(the_default_burst_is_five_milliseconds_of_starts),
        one_way_test(so_a_worker_that_wakes_late_loses_no_start),
        either_test(a_series_or_a_retry_is_pending_until_it_ends),
        one_way_test(bad_limits_are_refused_and_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
