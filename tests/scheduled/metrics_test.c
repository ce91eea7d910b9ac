/* What hooks, statistics and a job's row say about runs. */
#include <stdlib.h>

#include "tests/scheduled/both_ways.h"

/* What one hook was told, call by call. */
typedef struct {
    atomic_int count;
    int64_t due[MOST_LOGGED], started[MOST_LOGGED];
} sightings;

static sightings before, after, failed;

static void note(sightings *seen, const horae_run_info *run)
{
    const int index = seen->count++;
    seen->due[index] = run->due.ns;
    seen->started[index] = run->started.ns;
}

static void note_before(void *context, const horae_run_info *run)
{
    (void)context;
    note(&before, run);
}

static void note_after(void *context, const horae_run_info *run)
{
    (void)context;
    note(&after, run);
}

static void note_failed(void *context, const horae_run_info *run)
{
    (void)context;
    note(&failed, run);
}

static horae_hooks noting(void)
{
    before.count = after.count = failed.count = 0;
    return (horae_hooks){.before_run = note_before, .after_run = note_after, .failed = note_failed};
}

#define assert_seen(seen, field, ...) assert_values((seen).field, (seen).count, SECOND, __VA_ARGS__)
#define assert_around(field, ...)                \
    do {                                         \
        assert_seen(before, field, __VA_ARGS__); \
        assert_seen(after, field, __VA_ARGS__);  \
    } while (0)

static void hooks_see_how_late_each_trigger_was(void **state)
{
    (void)state;
    START_EITHER_WIDE(.hooks = noting());
    once(PLAIN, 5);
    at_wall(PLAIN, 15);
    JOB(LOG(.errors = "1"), CRON("25 * * * * *"));
    JOB(PLAIN, EVERY(100), .delay = horae_seconds(35));
    for (int i = 0; i < 4; i++) {
        jump(10);
        settle();
    }
    assert_around(due, 5, 15, 25, 35);
    assert_around(started, 10, 20, 30, 40);
    assert_seen(failed, due, 25);
    assert_seen(failed, started, 30);
}

static void a_retry_is_due_after_its_backoff(void **state)
{
    (void)state;
    START_EITHER_WIDE(.hooks = noting());
    pass(1);
    RETRY(LOG(.errors = "10"), STEADY(5));
    settle();
    jump(8);
    settle();
    assert_around(due, 1, 6);
    assert_around(started, 1, 9);
}

static void a_run_is_due_when_it_was_asked_for_or_moved_to(void **state)
{
    (void)state;
    START_EITHER_WIDE(.hooks = noting());
    logbook *const series = at_rate(PLAIN, 100, 100);
    assert_ok(horae_future_reschedule(once(PLAIN, 3)->future, horae_seconds(4)));
    assert_ok(horae_future_reschedule(on_cron(PLAIN, "0 0 * * *")->future, horae_seconds(5)));
    pass(2);
    assert_ok(horae_series_run_now(series->future));
    settle();
    jump(2);
    settle();
    jump(3);
    settle();
    assert_around(due, 2, 4, 5);
    assert_around(started, 2, 4, 7);
}

static void each_tick_that_is_caught_up_on_has_its_own_due_time(void **state)
{
    (void)state;
    START_EITHER_WIDE(.hooks = noting(), .late = HORAE_LATE_CATCH_UP);
    pass(25);
    JOB(PLAIN, CRON("*/10 * * * * *"), .after = wall_time(5));
    pass(5);
    assert_around(due, 10, 20, 30);
    assert_around(started, 25, 25, 30);
}

static bool is_first_slot(void *arg, horae_wall_time slot)
{
    (void)arg;
    return slot.unix_ns == wall_time(10).unix_ns;
}

static void a_slot_after_a_holiday_is_due_at_its_own_time(void **state)
{
    (void)state;
    START_EITHER_WIDE(.hooks = noting());
    JOB(PLAIN, CRON("*/10 * * * * *"), .skip = is_first_slot);
    jump(23);
    settle();
    assert_around(due, 20);
}

static void a_tick_after_skipped_ones_is_due_at_its_own_time(void **state)
{
    (void)state;
    START_EITHER_WIDE(.hooks = noting(), .late = HORAE_LATE_SKIP);
    at_rate(PLAIN, 10, 10);
    jump(40);
    settle();
    assert_around(due, 40);
}

static void a_wait_for_a_group_is_lateness(void **state)
{
    (void)state;
    START_EITHER_WIDE(.hooks = noting());
    horae_group *group;
    const horae_group_options options = {.ordered = true, .interval = horae_seconds(10)};
    assert_ok(horae_group_create(rig.executor, &options, &group));
    pass(1);
    assert_ok(horae_group_submit(group, body_of(PLAIN), NULL));
    assert_ok(horae_group_submit(group, body_of(PLAIN), NULL));
    JOB(PLAIN, .group = group, CRON("4 * * * * *"));
    horae_group_destroy(group);
    pass(20);
    assert_around(due, 1, 1, 4);
    assert_around(started, 1, 11, 21);
}

static void a_task_reported_as_it_is_dropped_has_no_times(void **state)
{
    (void)state;
    START_EITHER_WIDE(.hooks = noting());
    pass(1);
    assert_ok(
        horae_schedule_retry(rig.scheduler, body_of(LOG(.errors = "1")), POLICY(STEADY(5)), NULL));
    settle();
    destroy_scheduler();
    assert_seen(failed, due, 0);
    assert_seen(failed, started, 0);
}

static void a_plain_pool_shows_its_queue_wait_and_counts_its_runs(void **state)
{
    (void)state;
    horae_executor_options options = horae_single_thread();
    options.hooks = noting();
    rig.executor = new_executor(options);
    assert_ok(horae_execute(rig.executor, body_of(LOG(.record.gate = &rig.gate))));
    const int64_t first = horae_clock_now(NULL).ns;
    assert_ok(horae_execute(rig.executor, body_of(LOG(.errors = "1"))));
    const int64_t queued = horae_clock_now(NULL).ns;
    gate_open(&rig.gate);
    horae_executor_shutdown(rig.executor);
    assert_ok(horae_executor_await_termination(rig.executor, HORAE_FOREVER));
    const horae_stats stats = horae_executor_stats(rig.executor);
    horae_executor_destroy(rig.executor);
    rig.executor = NULL;
    assert_between(before.due[1], first, queued);
    assert_between(before.started[1], queued, horae_clock_now(NULL).ns);
    assert_true(failed.due[0] == before.due[1] && failed.started[0] == before.started[1]);
    assert_true(stats.runs == 2 && stats.failed_runs == 1 && stats.missed_ticks == 0);
}

static void statistics_count_each_run_of_a_series_and_a_retry(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    on_cron(LOG(.errors = "1"), "* * * * * *");
    RETRY(LOG(.errors = "110"), STEADY(1));
    horae_future_cancel(once(PLAIN, 1)->future);
    pass(720);
    horae_stats stats = horae_executor_stats(rig.executor);
    assert_int_equal(stats.runs, 723);
    assert_int_equal(stats.failed_runs, 722);
    assert_int_equal(stats.failed, 0);
    horae_executor_shutdown(rig.executor);
    assert_ok(horae_executor_await_termination(rig.executor, HORAE_FOREVER));
    stats = horae_executor_stats(rig.executor);
    assert_true(stats.runs == 723 && stats.failed_runs == 722);
}

static void missed_ticks_are_those_merged_or_skipped(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    static const uint64_t missed[] = {
        [HORAE_LATE_MERGE] = 3, [HORAE_LATE_CATCH_UP] = 0, [HORAE_LATE_SKIP] = 4};
    logbook *logs[COUNT_OF(missed)][2];
    for (horae_late late = HORAE_LATE_MERGE; late <= HORAE_LATE_SKIP; late++) {
        logs[late][0] = JOB(PLAIN, EVERY(10), .delay = horae_seconds(10), .late = late);
        logs[late][1] = JOB(PLAIN, CRON("*/10 * * * * *"), .late = late);
    }
    logbook *const paused = at_rate(PLAIN, 10, 10);
    assert_ok(horae_series_pause(paused->future));
    jump(45);
    assert_ok(horae_series_resume(paused->future));
    pass(5);
    for (horae_late late = HORAE_LATE_MERGE; late <= HORAE_LATE_SKIP; late++)
        for (int i = 0; i < 2; i++) {
            assert_int_equal(info_of(logs[late][i]).missed, missed[late]);
            assert_int_equal(info_of(logs[late][i]).runs, 5 - missed[late]);
        }
    assert_int_equal(horae_executor_stats(rig.executor).missed_ticks, 14);
}

static void a_streak_counts_ticks_and_a_success_ends_it(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const log =
        JOB(LOG(.errors = "111110"), EVERY(10), .retry = POLICY(STEADY(5), .max_attempts = 2));
    static const uint64_t streaks[] = {0, 1, 1, 2, 2, 0};
    for (size_t i = 0; i < COUNT_OF(streaks); i++) {
        pass(i == 0 ? 0 : 5);
        assert_int_equal(info_of(log).streak, streaks[i]);
    }
    assert_int_equal(info_of(log).failures, 5);
}

static void a_future_gives_its_row_of_the_snapshot(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    logbook *const logs[] = {once(LOG(.name = "one-shot"), 100), at_wall(PLAIN, 100),
                             at_rate(LOG(.name = "rate", .errors = "4"), 1, 2),
                             RETRY(LOG(.errors = "1"), STEADY(50)), on_cron(PLAIN, "* * * * * *")};
    jump(8);
    settle();
    assert_ok(horae_series_pause(logs[4]->future));
    horae_job_info *rows;
    size_t count;
    assert_ok(horae_scheduler_jobs(rig.scheduler, &rows, &count));
    assert_int_equal(count, COUNT_OF(logs));
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        const horae_job_info a = info_of(logs[i]), b = rows[i];
        assert_string_equal(a.name ? a.name : "", logs[i]->name ? logs[i]->name : "");
        assert_true(a.id == b.id && a.trigger == b.trigger && a.state == b.state);
        assert_int_equal(a.next_due.unix_ns, b.next_due.unix_ns);
        assert_int_equal(a.last_start.unix_ns, b.last_start.unix_ns);
        assert_true(a.runs == b.runs && a.failures == b.failures && a.last_error == b.last_error);
        assert_true(a.streak == b.streak && a.missed == b.missed);
    }
    free(rows);
}

static horae_job_info own_row;

static void look_at_self(logbook *log, horae_run *run)
{
    (void)run;
    log->record.error = (int)horae_future_info(log->future, &own_row);
}

static void only_a_live_task_on_a_scheduler_has_a_row(void **state)
{
    (void)state;
    START_EITHER_WIDE();
    horae_job_info info;
    logbook *const log = once(LOG(.during = look_at_self), 1);
    logbook *const follower = PLAIN;
    assert_ok(horae_future_then(log->future, rig.executor, task_of(follower), &follower->future));
    assert_status(horae_future_info(follower->future, &info), HORAE_INVALID);
    assert_status(horae_future_info(log->future, NULL), HORAE_INVALID);
    assert_status(horae_future_info(NULL, &info), HORAE_INVALID);
    horae_future *unscheduled;
    assert_ok(horae_future_all(&log->future, 1, &unscheduled));
    assert_status(horae_future_info(unscheduled, &info), HORAE_INVALID);
    horae_future_release(unscheduled);
    own_row.state = HORAE_JOB_WAITING;
    pass(1);
    assert_int_equal(own_row.state, HORAE_JOB_RUNNING);
    assert_status(horae_future_info(log->future, &info), HORAE_TOO_LATE);
    destroy_scheduler();
    assert_status(horae_future_info(log->future, &info), HORAE_TOO_LATE);
}

/* Programs built against 0.1.0 allocate these, and read the fields that it had. */
static void structs_keep_their_first_layout(void **state)
{
    (void)state;
    if (sizeof(void *) != 8)
        skip();
    assert_int_equal(sizeof(horae_executor_options), 304);
    assert_int_equal(sizeof(horae_scheduler_options), 328);
    assert_int_equal(sizeof(horae_retry_policy), 104);
    assert_int_equal(sizeof(horae_job_options), 144);
    assert_int_equal(sizeof(horae_job_info), 104);
    assert_int_equal(sizeof(horae_stats), 160);
    assert_int_equal(offsetof(horae_job_options, failure), 76);
    assert_int_equal(offsetof(horae_job_info, last_error), 64);
    assert_int_equal(offsetof(horae_stats, saturated), 88);
    assert_int_equal(offsetof(horae_run_info, streak), 24);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        both_ways(hooks_see_how_late_each_trigger_was),
        both_ways(a_retry_is_due_after_its_backoff),
        both_ways(a_run_is_due_when_it_was_asked_for_or_moved_to),
        both_ways(each_tick_that_is_caught_up_on_has_its_own_due_time),
        both_ways(a_slot_after_a_holiday_is_due_at_its_own_time),
        both_ways(a_tick_after_skipped_ones_is_due_at_its_own_time),
        both_ways(a_wait_for_a_group_is_lateness),
        both_ways(a_task_reported_as_it_is_dropped_has_no_times),
        both_ways(statistics_count_each_run_of_a_series_and_a_retry),
        both_ways(missed_ticks_are_those_merged_or_skipped),
        both_ways(a_streak_counts_ticks_and_a_success_ends_it),
        both_ways(a_future_gives_its_row_of_the_snapshot),
        both_ways(only_a_live_task_on_a_scheduler_has_a_row),
        rig_test(a_plain_pool_shows_its_queue_wait_and_counts_its_runs),
        cmocka_unit_test(structs_keep_their_first_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
