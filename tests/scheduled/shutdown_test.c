/* What shutdown, shutdown_now, destroy and fork do to each kind of task. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/scheduled/rig.h"

static horae_state current_state(void)
{
    return horae_executor_stats(rig.executor).state;
}

static void assert_terminates(void)
{
    assert_ok(horae_executor_await_termination(rig.executor, horae_minutes(2)));
}

static void shutdown_ends_series_and_retries_and_keeps_one_shots(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const ended[] = {at_rate(PLAIN, 0, 10), with_delay(PLAIN, 0, 10),
                              on_cron(PLAIN, "1 * * * * *"), RETRY(LOG(.errors = "4"), STEADY(10))};
    logbook *const delayed = once(PLAIN, HOUR);
    logbook *const at = at_wall(PLAIN, 2 * HOUR);
    advance(1);
    horae_executor_shutdown(rig.executor);
    for (size_t i = 0; i < COUNT_OF(ended); i++)
        assert_done(ended[i], 1, HORAE_CANCELLED);
    assert_int_equal(horae_future_error(ended[3]->future), 4);
    advance(HOUR - 1);
    assert_starts(delayed, HOUR);
    assert_int_equal(current_state(), HORAE_STATE_SHUTDOWN);
    set_wall(2 * HOUR);
    assert_done(at, 1, HORAE_OK);
    assert_terminates();
}

static void shutdown_refuses_every_kind_of_task(void **state)
{
    (void)state;
    START_REAL(.rejection = HORAE_REJECT_DISCARD, .shutdown_keeps_series = true);
    horae_executor_shutdown(rig.executor);
    logbook *const log = PLAIN;
    const horae_job_options jobs[] = {
        {.delay = horae_hours(1)}, {EVERY(1)}, {CRON("@daily")}, {.retry = POLICY(0)}};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        assert_status(horae_schedule_job(rig.scheduler, task_of(log), &jobs[i], &log->future),
                      HORAE_SHUT_DOWN);
        assert_null(log->future);
    }
    assert_terminates();
    assert_untouched(&log->record);
}

static void shutdown_lets_runs_in_progress_finish_undisturbed(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const series = at_rate(LOG(.takes = 5), 0, 10);
    logbook *const retry = RETRY(LOG(.takes = 5, .errors = "3"), STEADY(1));
    advance(1);
    horae_executor_shutdown(rig.executor);
    assert_pending(series, 1);
    assert_status(horae_series_pause(series->future), HORAE_TOO_LATE);
    advance(4);
    assert_done(series, 1, HORAE_CANCELLED);
    assert_done(retry, 1, HORAE_CANCELLED);
    assert_int_equal(series->interruptions + retry->interruptions, 0);
    assert_terminates();
}

static void an_option_cancels_only_the_one_shots_that_are_not_due(void **state)
{
    (void)state;
    START(.threads = 1, .shutdown_cancels_delayed = true);
    once(LOG(.takes = 10), 0);
    logbook *const due[] = {once(PLAIN, 5), at_wall(PLAIN, 5)};
    logbook *const delayed[] = {once(PLAIN, 6), at_wall(PLAIN, 6)};
    advance(5);
    horae_executor_shutdown(rig.executor);
    assert_done(delayed[0], 0, HORAE_CANCELLED);
    assert_done(delayed[1], 0, HORAE_CANCELLED);
    advance(5);
    assert_starts(due[0], 10);
    assert_starts(due[1], 10);
    assert_terminates();
}

static void a_due_run_at_job_that_a_step_puts_off_does_not_hold_up_termination(void **state)
{
    (void)state;
    START(.threads = 1, .shutdown_cancels_delayed = true);
    once(LOG(.takes = 10), 0);
    logbook *const at = at_wall(PLAIN, 5);
    advance(5);
    horae_executor_shutdown(rig.executor);
    set_wall(-DAY);
    advance(5);
    assert_done(at, 0, HORAE_CANCELLED);
    assert_terminates();
}

static void an_option_keeps_series_until_they_end(void **state)
{
    (void)state;
    START(.shutdown_keeps_series = true);
    logbook *const rate = at_rate(PLAIN, 0, 10);
    logbook *const cron = on_cron(PLAIN, "*/10 * * * * *");
    logbook *const retry = RETRY(LOG(.errors = "1"), STEADY(5));
    advance(1);
    horae_executor_shutdown(rig.executor);
    assert_done(retry, 1, HORAE_CANCELLED);
    advance(20);
    assert_starts(rate, 0, 10, 20);
    assert_starts(cron, 10, 20);
    assert_ok(horae_series_end(rate->future));
    assert_int_equal(current_state(), HORAE_STATE_SHUTDOWN);
    horae_future_cancel(cron->future);
    assert_terminates();
}

static void shutdown_now_drops_what_waits_and_stops_what_runs(void **state)
{
    (void)state;
    START(.threads = 3, .shutdown_keeps_series = true);
    logbook *const running[] = {once(LOG(.takes = HOUR), 0),
                                at_rate(LOG(.takes = HOUR, .stubborn = true), 0, 1),
                                RETRY(LOG(.takes = HOUR), STEADY(1))};
    advance(1);
    logbook *const waiting[] = {once(PLAIN, 0), once(PLAIN, HOUR), at_rate(PLAIN, 1, 1),
                                on_cron(PLAIN, "@daily")};
    assert_ok(horae_series_pause(waiting[2]->future));
    assert_int_equal(horae_executor_shutdown_now(rig.executor), COUNT_OF(waiting));
    for (size_t i = 0; i < COUNT_OF(waiting); i++)
        assert_done(waiting[i], 0, HORAE_CANCELLED);
    assert_terminates();
    for (size_t i = 0; i < COUNT_OF(running); i++)
        assert_done(running[i], 1, HORAE_CANCELLED);
    assert_int_equal(rig.reports, 0);
}

static bool take(void *context, const horae_task *task)
{
    *(void **)context = task->arg;
    return true;
}

static void a_waiting_retry_can_be_taken_back(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = LOG(.errors = "1");
    assert_ok(horae_schedule_retry(rig.scheduler, task_of(log), POLICY(STEADY(5)), NULL));
    advance(1);
    void *taken = NULL;
    assert_int_equal(horae_executor_take_back(rig.executor, take, &taken), 1);
    assert_terminates();
    assert_ptr_equal(taken, log);
    assert_int_equal(log->record.cleanups, 0);
}

static void destroy_does_not_wait_for_a_timer_an_hour_away(void **state)
{
    (void)state;
    START_REAL(.shutdown_keeps_series = true);
    logbook *const logs[] = {once(PLAIN, HOUR), at_rate(PLAIN, HOUR, 1),
                             on_cron(PLAIN, "0 0 0 1 1 * 2199")};
    horae_executor_shutdown(rig.executor);
    destroy_scheduler();
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        assert_done(logs[i], 0, HORAE_CANCELLED);
        assert_due_in(logs[i], 0);
        assert_status(horae_future_reschedule(logs[i]->future, horae_ns(0)), HORAE_TOO_LATE);
    }
    assert_status(horae_series_run_now(logs[1]->future), HORAE_TOO_LATE);
}

static void *open_gate_when_done(void *future)
{
    horae_future_get(future, HORAE_FOREVER, NULL);
    gate_open(&rig.gate);
    return NULL;
}

static void destroy_finishes_what_runs_and_what_is_due_and_stops_nothing(void **state)
{
    (void)state;
    START_REAL(.threads = 1);
    logbook *const running = once(LOG(.record = {.gate = &rig.gate, .gives_up = true}), 0);
    gate_await(&rig.gate, 1);
    logbook *const due = once(LOG(.record.gives_up = true), 0);
    logbook *const series = at_rate(PLAIN, 0, 1);
    logbook *const distant = once(PLAIN, HOUR);
    pthread_t opener;
    assert_int_equal(pthread_create(&opener, NULL, open_gate_when_done, distant->future), 0);
    destroy_scheduler();
    pthread_join(opener, NULL);
    assert_done(running, 1, HORAE_OK);
    assert_done(due, 1, HORAE_OK);
    assert_done(series, 0, HORAE_CANCELLED);
}

static void destroy_from_inside(logbook *self, horae_run *run)
{
    (void)self;
    (void)run;
    destroy_scheduler();
}

static void a_series_destroys_its_own_scheduler(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const distant = on_cron(PLAIN, "@daily");
    logbook *const log = at_rate(LOG(.during = destroy_from_inside), 1, 1);
    advance(5);
    assert_done(log, 1, HORAE_CANCELLED);
    assert_done(distant, 0, HORAE_CANCELLED);
}

static bool fails_fast(horae_future *series)
{
    horae_job_info *jobs;
    size_t count;
    const horae_status statuses[] = {
        horae_schedule(rig.scheduler, task_of(PLAIN), horae_ns(0), NULL),
        horae_scheduler_run_due(rig.scheduler, 0, NULL),
        horae_scheduler_jobs(rig.scheduler, &jobs, &count),
        horae_future_reschedule(series, horae_ns(0)),
        horae_future_cancel_after(series, rig.scheduler, horae_ns(0)),
        horae_series_run_now(series),
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (statuses[i] != HORAE_SHUT_DOWN)
            return false;
    destroy_scheduler();
    if (PORTABLE && UNDER_TSAN) /* which cannot start a poller's thread in such a child */
        return true;
    START_REAL(.caller_driven = true);
    once(PLAIN, 0);
    return run_due(0) == 1;
}

static void a_forked_child_fails_fast_and_leaves_the_parent_alone(void **state)
{
    (void)state;
    START_REAL(.caller_driven = true);
    logbook *const series = at_rate(PLAIN, 0, HOUR);
    const pid_t child = fork();
    if (child == 0)
        _exit(fails_fast(series->future) ? EXIT_SUCCESS : EXIT_FAILURE);
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(is_readable(horae_scheduler_fd(rig.scheduler)));
    assert_int_equal(run_due(0), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(shutdown_ends_series_and_retries_and_keeps_one_shots),
        rig_test(shutdown_refuses_every_kind_of_task),
        rig_test(shutdown_lets_runs_in_progress_finish_undisturbed),
        rig_test(an_option_cancels_only_the_one_shots_that_are_not_due),
        rig_test(a_due_run_at_job_that_a_step_puts_off_does_not_hold_up_termination),
        rig_test(an_option_keeps_series_until_they_end),
        rig_test(shutdown_now_drops_what_waits_and_stops_what_runs),
        rig_test(a_waiting_retry_can_be_taken_back),
        rig_test(destroy_does_not_wait_for_a_timer_an_hour_away),
        rig_test(destroy_finishes_what_runs_and_what_is_due_and_stops_nothing),
        rig_test(a_series_destroys_its_own_scheduler),
        rig_test(a_forked_child_fails_fast_and_leaves_the_parent_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
