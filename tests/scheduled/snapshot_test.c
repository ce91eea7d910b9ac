/* The copy of a scheduler's jobs, and their ids. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "scheduled/external.h"
#include "tests/scheduled/rig.h"

static horae_job_info *jobs;
static size_t count;

static void take_snapshot(void)
{
    free(jobs);
    assert_ok(horae_scheduler_jobs(rig.scheduler, &jobs, &count));
    for (size_t i = 1; i < count; i++)
        assert_true(jobs[i - 1].id < jobs[i].id);
}

/* NULL if the task is not in a fresh snapshot. */
static const horae_job_info *look_up(const logbook *log)
{
    take_snapshot();
    for (size_t i = 0; i < count; i++)
        if (jobs[i].id == horae_future_id(log->future))
            return &jobs[i];
    return NULL;
}

static horae_job_info row_of(const logbook *log)
{
    const horae_job_info *const info = look_up(log);
    assert_non_null(info);
    return info ? *info : (horae_job_info){0};
}

#define assert_wall(time, since_origin) \
    assert_int_equal((time).unix_ns, wall_time(since_origin).unix_ns)

static void bad_arguments_give_nothing_and_no_tasks_an_empty_snapshot(void **state)
{
    (void)state;
    START(.threads = 1);
    horae_job_info garbage;
    horae_job_info *none = &garbage;
    count = 1;
    assert_status(horae_scheduler_jobs(NULL, &none, &count), HORAE_INVALID);
    assert_null(none);
    assert_int_equal(count, 0);
    assert_status(horae_scheduler_jobs(rig.scheduler, NULL, &count), HORAE_INVALID);
    assert_status(horae_scheduler_jobs(rig.scheduler, &none, NULL), HORAE_INVALID);
    take_snapshot();
    assert_int_equal(count, 0);
}

static void every_kind_is_listed_with_a_copy_of_its_name(void **state)
{
    (void)state;
    START(.threads = 1);
    advance(5);
    char name[] = "once";
    once(LOG(.name = name), 55);
    name[0] = '?';
    at_rate(LOG(.name = "rate"), 115, 1);
    with_delay(LOG(.name = ""), 175, 1);
    on_cron(LOG(.name = "cron"), "4 * * * *");
    at_wall(PLAIN, 5 * MINUTE);
    take_snapshot();
    assert_int_equal(close_rig(NULL), 0);
    const char *const names[] = {"once", "rate", "", "cron"};
    assert_int_equal(count, 5);
    for (unsigned i = 0; i < 5; i++) {
        assert_int_equal(jobs[i].trigger, i);
        assert_int_equal(jobs[i].state, HORAE_JOB_WAITING);
        assert_wall(jobs[i].next_due, (i + 1) * MINUTE);
        assert_int_equal(jobs[i].last_start.unix_ns, 0);
        assert_int_equal(jobs[i].runs, 0);
        if (i < COUNT_OF(names))
            assert_string_equal(jobs[i].name, names[i]);
    }
    assert_null(jobs[4].name);
}

static void a_series_is_followed_through_every_state_under_one_id(void **state)
{
    (void)state;
    START(.threads = 1);
    logbook *const log = JOB(LOG(.first_takes = 3, .takes = 2, .errors = "70"), EVERY(100),
                             .delay = horae_seconds(10), .retry = POLICY(STEADY(5)));
    const uint64_t id = horae_future_id(log->future);
    advance(11);
    horae_job_info info = row_of(log);
    assert_int_equal(info.state, HORAE_JOB_RUNNING);
    assert_int_equal(info.next_due.unix_ns, 0);
    assert_wall(info.last_start, 10);
    assert_int_equal(info.runs, 0);

    advance(3);
    info = row_of(log);
    assert_int_equal(info.state, HORAE_JOB_RETRYING);
    assert_wall(info.next_due, 18);
    assert_int_equal(info.last_duration.ns, 3 * SECOND);

    advance(10);
    info = row_of(log);
    assert_int_equal(info.state, HORAE_JOB_WAITING);
    assert_wall(info.next_due, 110);
    assert_wall(info.last_start, 18);
    assert_int_equal(info.last_duration.ns, 2 * SECOND);
    assert_int_equal(info.runs, 2);
    assert_int_equal(info.failures, 1);
    assert_int_equal(info.last_error, 7);

    assert_ok(horae_series_pause(log->future));
    info = row_of(log);
    assert_int_equal(info.state, HORAE_JOB_PAUSED);
    assert_int_equal(info.next_due.unix_ns, 0);
    assert_int_equal(info.id, id);

    assert_ok(horae_series_end(log->future));
    assert_null(look_up(log));
    assert_int_equal(horae_future_id(log->future), id);
}

static void a_plain_timer_keeps_its_id_and_nobody_inherits_it(void **state)
{
    (void)state;
    START(.threads = 1);
    logbook *const log = once(LOG(.takes = 5), HOUR);
    const uint64_t id = horae_future_id(log->future);
    assert_int_not_equal(id, 0);
    assert_ok(horae_future_reschedule(log->future, HORAE_FOREVER));
    assert_int_equal(row_of(log).next_due.unix_ns, 0);
    assert_ok(horae_future_reschedule(log->future, horae_seconds(2)));
    advance(3);
    assert_int_equal(row_of(log).state, HORAE_JOB_RUNNING);
    assert_wall(row_of(log).last_start, 2);
    advance(4);
    assert_null(look_up(log));
    assert_int_equal(horae_future_id(log->future), id);
    horae_future_release(log->future);
    log->future = NULL;
    assert_int_not_equal(horae_future_id(once(PLAIN, 1)->future), id);
}

static void next_due_follows_jitter_steps_moves_and_run_now(void **state)
{
    (void)state;
    START(.caller_driven = true);
    logbook *const cron = JOB(PLAIN, CRON("@hourly"), .jitter = horae_minutes(1));
    logbook *const delay = once(PLAIN, 10);
    const int64_t due = wall_time(0).unix_ns + horae_future_delay(cron->future).ns;
    set_wall(MINUTE);
    assert_int_equal(row_of(cron).next_due.unix_ns, due);
    assert_wall(row_of(delay).next_due, 70);
    assert_ok(horae_future_reschedule(cron->future, horae_seconds(5)));
    assert_wall(row_of(cron).next_due, 65);
    assert_ok(horae_series_pause(cron->future));
    assert_ok(horae_series_run_now(cron->future));
    assert_int_equal(row_of(cron).state, HORAE_JOB_WAITING);
    assert_wall(row_of(cron).next_due, 60);
}

static void *start_busy_series(void *arg)
{
    if (horae_schedule_at_fixed_rate(rig.scheduler, task_of(arg), horae_ms(1), horae_us(200),
                                     NULL) != HORAE_OK)
        abort();
    return NULL;
}

static void series_from_many_threads_each_appear_once_while_they_run(void **state)
{
    (void)state;
    START_REAL(.threads = 2);
    enum { SERIES = 12 };
    for (int i = 0; i < SERIES; i++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, start_busy_series, LOG(.name = "busy")), 0);
        pthread_join(thread, NULL);
    }
    for (int round = 0; round < 500 || rig.turns < 500; round++) {
        take_snapshot();
        assert_int_equal(count, SERIES);
        assert_string_equal(jobs[round % SERIES].name, "busy");
    }
}

static void ignore_end(hr_attempt *attempt, const hr_attempt_result *result)
{
    (void)attempt;
    (void)result;
}

/* A store submits such an attempt to have its hooks called on a worker. Its series is over from the
 * start, but it has no run until a worker takes it. */
static void an_attempt_with_nothing_to_run_is_waiting_while_it_is_queued(void **state)
{
    (void)state;
    static const hr_attempt_ops ops = {.ended = ignore_end};
    static const horae_task nothing_to_run = {.name = "report"};
    static hr_attempt attempts[3];
    horae_future *futures[COUNT_OF(attempts)];
    START(.caller_driven = true);
    advance(5);
    for (size_t i = 0; i < COUNT_OF(attempts); i++) {
        attempts[i] = (hr_attempt){.ops = &ops, .task = &nothing_to_run};
        assert_ok(hr_schedule_attempt(rig.scheduler, &attempts[i], &futures[i]));
    }
    take_snapshot();
    assert_int_equal(count, COUNT_OF(attempts));
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(jobs[i].state, HORAE_JOB_WAITING);
        assert_wall(jobs[i].next_due, 5);
        assert_int_equal(jobs[i].last_start.unix_ns, 0);
    }
    run_due(0);
    for (size_t i = 0; i < COUNT_OF(futures); i++) {
        assert_true(horae_future_is_done(futures[i]));
        horae_future_release(futures[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(bad_arguments_give_nothing_and_no_tasks_an_empty_snapshot),
        rig_test(every_kind_is_listed_with_a_copy_of_its_name),
        rig_test(a_series_is_followed_through_every_state_under_one_id),
        rig_test(a_plain_timer_keeps_its_id_and_nobody_inherits_it),
        rig_test(next_due_follows_jitter_steps_moves_and_run_now),
        rig_test(series_from_many_threads_each_appear_once_while_they_run),
        rig_test(an_attempt_with_nothing_to_run_is_waiting_while_it_is_queued),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
