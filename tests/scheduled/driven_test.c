/* The caller-driven scheduler, under a real poll and epoll. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "tests/scheduled/rig.h"

enum { PATIENCE_MS = 120000 };

static int descriptor(void)
{
    return horae_scheduler_fd(rig.scheduler);
}

static void await_descriptor(void)
{
    assert_int_equal(poll(&(struct pollfd){.fd = descriptor(), .events = POLLIN}, 1, PATIENCE_MS),
                     1);
}

static _Thread_local int ran_here;

static int count_here(void *arg, horae_run *run)
{
    (void)arg;
    (void)run;
    ran_here++;
    return 0;
}

static void a_threaded_scheduler_cannot_be_driven(void **state)
{
    (void)state;
    START(.threads = 1);
    size_t ran = 1;
    assert_int_equal(descriptor(), -1);
    assert_status(horae_scheduler_run_due(rig.scheduler, 0, &ran), HORAE_INVALID);
    assert_int_equal(ran, 0);
}

static void it_has_no_worker_and_destroy_closes_its_descriptors(void **state)
{
    (void)state;
    const int threads = thread_count();
    int open_before = 0;
    for (int fd = 0; fd < 256; fd++)
        open_before += fcntl(fd, F_GETFD) >= 0;
    START_REAL(.caller_driven = true);
    on_cron(PLAIN, "0 0 0 1 1 * 2199");
    JOB(PLAIN, .run_timeout = horae_hours(1));
    assert_int_equal(run_due(0), 1);
    /* The poller has a thread, and ThreadSanitizer starts one of its own along with the first. */
    assert_true(thread_count() <= threads + (PORTABLE ? 1 + UNDER_TSAN : 0));
    assert_int_equal(fcntl(descriptor(), F_GETFD), FD_CLOEXEC);
    destroy_scheduler();
    for (int fd = 0; fd < 256; fd++)
        open_before -= fcntl(fd, F_GETFD) >= 0;
    assert_int_equal(open_before, 0);
}

static void the_descriptor_is_readable_until_nothing_is_due(void **state)
{
    (void)state;
    for (int manual = 0; manual <= 1; manual++) {
        START_REAL(.caller_driven = true, .clock = manual ? new_clock(ORIGIN) : NULL);
        assert_false(is_readable(descriptor()));
        once(PLAIN, HOUR);
        assert_false(is_readable(descriptor()));
        for (int i = 0; i < 5; i++)
            once(PLAIN, 0);
        assert_true(is_readable(descriptor()));
        assert_int_equal(run_due(2), 2);
        assert_int_equal(rig.turns, 2);
        assert_true(is_readable(descriptor()));
        assert_int_equal(run_due(0), 3);
        assert_false(is_readable(descriptor()));
        assert_int_equal(run_due(0), 0);
        assert_int_equal(close_rig(NULL), 0);
    }
}

static void a_timer_rings_and_then_falls_silent(void **state)
{
    (void)state;
    START_REAL(.caller_driven = true);
    const int64_t before = horae_clock_now(NULL).ns;
    logbook *const log = once(PLAIN, HOUR);
    assert_ok(horae_future_reschedule(log->future, horae_ms(20)));
    int wake_ups = 0;
    for (; log->record.runs == 0; wake_ups++) {
        await_descriptor();
        run_due(0);
    }
    assert_true(log->start[0] - before >= 20 * MS);
    assert_between(wake_ups, 1, 4);
    assert_false(is_readable(descriptor()));
}

static void a_manual_clock_rings_and_runs_nothing_itself(void **state)
{
    (void)state;
    START(.caller_driven = true);
    logbook *const rate = at_rate(PLAIN, 10, 10);
    logbook *const cron = on_cron(PLAIN, "@daily");
    advance(35);
    assert_int_equal(rig.turns, 0);
    assert_true(is_readable(descriptor()));
    assert_int_equal(run_due(0), 1);
    assert_missed(rate, 2);
    assert_false(is_readable(descriptor()));
    set_wall(DAY);
    assert_true(is_readable(descriptor()));
    assert_int_equal(run_due(0), 1);
    assert_slots(cron, DAY);
}

static void a_crowd_of_timers_that_draws_near_is_sorted_over_several_calls(void **state)
{
    (void)state;
    enum { CROWD = 30000 };
    START(.caller_driven = true);
    for (int i = 0; i < CROWD; i++)
        assert_ok(horae_schedule(rig.scheduler, (horae_task){.fn = count_here},
                                 horae_ns(HOUR * SECOND + i), NULL));
    advance_ns(HOUR * SECOND - MS * 3);
    once(PLAIN, 0);
    assert_int_equal(run_due(1), 1);
    int calls = 0;
    for (; is_readable(descriptor()); calls++)
        assert_int_equal(run_due(0), 0);
    assert_between(calls, 2, CROWD / 100);
    advance(1);
    assert_int_equal(run_due(0), CROWD);
}

static void one_call_catches_up_on_every_tick_that_is_due(void **state)
{
    (void)state;
    START(.caller_driven = true, .late = HORAE_LATE_CATCH_UP);
    at_rate(PLAIN, 10, 10);
    advance(30);
    assert_int_equal(run_due(0), 3);
}

static void ask_for_another_run(logbook *self, horae_run *run)
{
    (void)run;
    if (self->record.runs < 50)
        horae_series_run_now(self->future);
}

static int resubmit(void *count, horae_run *run)
{
    (void)run;
    return ++*(int *)count < 50 &&
           horae_execute(rig.executor, (horae_task){.fn = resubmit, .arg = count}) != HORAE_OK;
}

static void what_falls_due_meanwhile_is_left_for_the_next_call(void **state)
{
    (void)state;
    for (int i = 0; i < 4; i++) {
        START_REAL(.caller_driven = true, .clock = i / 2 ? new_clock(ORIGIN) : NULL);
        static int count;
        count = 0;
        if (i % 2)
            assert_ok(horae_execute(rig.executor, (horae_task){.fn = resubmit, .arg = &count}));
        else
            at_rate(LOG(.during = ask_for_another_run), 0, HOUR);
        for (int call = 0; call < 3; call++) {
            await_descriptor();
            assert_int_equal(run_due(0), 1);
        }
        assert_int_equal(close_rig(NULL), 0);
    }
}

enum { SUBMITTERS = 3, EACH = 700 };

static void *submit_many(void *refused)
{
    for (int i = 0; i < EACH; i++)
        *(atomic_int *)refused += horae_schedule(rig.scheduler, (horae_task){.fn = count_here},
                                                 horae_us(i % 3 ? 0 : i * 17), NULL) != HORAE_OK;
    return NULL;
}

static void loop_while_others_submit(uint32_t events, size_t limit)
{
    START_REAL(.caller_driven = true);
    const int epoll = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = {.events = events};
    assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor(), &event), 0);
    static atomic_int refused;
    pthread_t threads[SUBMITTERS];
    for (int i = 0; i < SUBMITTERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, submit_many, &refused), 0);
    for (ran_here = 0; ran_here < SUBMITTERS * EACH; run_due(limit))
        assert_int_equal(epoll_wait(epoll, &event, 1, PATIENCE_MS), 1);
    for (int i = 0; i < SUBMITTERS; i++)
        pthread_join(threads[i], NULL);
    close(epoll);
    assert_int_equal(refused, 0);
    assert_int_equal(close_rig(NULL), 0);
}

static void level_triggered_epoll_misses_nothing_from_other_threads(void **state)
{
    (void)state;
    loop_while_others_submit(EPOLLIN, 0);
    loop_while_others_submit(EPOLLIN, 1);
}

static void edge_triggered_epoll_misses_nothing_from_other_threads(void **state)
{
    (void)state;
    loop_while_others_submit(EPOLLIN | EPOLLET, 0);
    loop_while_others_submit(EPOLLIN | EPOLLET, 1);
}

static void a_job_that_is_due_again_holds_up_no_other(void **state)
{
    (void)state;
    START(.caller_driven = true);
    at_rate(LOG(.during = ask_for_another_run), 0, HOUR);
    logbook *const other = once(PLAIN, 0);
    assert_int_equal(run_due(0), 2);
    assert_done(other, 1, HORAE_OK);
}

static logbook *pair[2];

static void make_the_other_due(logbook *self, horae_run *run)
{
    (void)run;
    if (horae_future_reschedule(pair[self == pair[0]]->future, horae_ns(0)) != HORAE_OK)
        self->record.out_of_order = true;
}

static void series_that_make_each_other_due_take_a_call_each(void **state)
{
    (void)state;
    START(.caller_driven = true);
    for (int i = 0; i < 2; i++)
        pair[i] = at_rate(LOG(.during = make_the_other_due), i, HOUR);
    for (int call = 0; call < 4; call++)
        assert_int_equal(run_due(100), 1);
}

static void then_brings_a_pools_result_back_to_the_loop(void **state)
{
    (void)state;
    START_REAL(.caller_driven = true);
    horae_executor *const pool = new_executor(horae_single_thread());
    logbook *const work = LOG(.record.gate = &rig.gate);
    assert_ok(horae_submit(pool, task_of(work), &work->future));
    assert_ok(horae_future_then(work->future, rig.executor, (horae_task){.fn = count_here}, NULL));
    ran_here = 0;
    assert_int_equal(run_due(0), 0);
    gate_open(&rig.gate);
    await_descriptor();
    assert_int_equal(run_due(0), 1);
    assert_int_equal(ran_here, 1);
    horae_executor_destroy(pool);
}

static horae_status inner;

static void drive_again(logbook *self, horae_run *run)
{
    (void)self;
    (void)run;
    inner = horae_scheduler_run_due(rig.scheduler, 0, NULL);
}

static void a_second_call_in_progress_is_refused(void **state)
{
    (void)state;
    START(.caller_driven = true);
    once(LOG(.during = drive_again), 0);
    once(PLAIN, 0);
    assert_int_equal(run_due(0), 2);
    assert_status(inner, HORAE_INVALID);
}

static void after_shutdown_the_loop_runs_the_rest_and_it_terminates(void **state)
{
    (void)state;
    START(.caller_driven = true);
    logbook *const log = once(PLAIN, 5);
    horae_executor_shutdown(rig.executor);
    advance(5);
    assert_status(horae_executor_await_termination(rig.executor, horae_ns(0)), HORAE_TIMED_OUT);
    assert_int_equal(run_due(0), 1);
    assert_done(log, 1, HORAE_OK);
    assert_ok(horae_executor_await_termination(rig.executor, horae_ns(0)));
    assert_int_equal(run_due(0), 0);
}

static void destroy_from_inside(logbook *self, horae_run *run)
{
    (void)self;
    (void)run;
    destroy_scheduler();
}

static int destroy_in_a_continuation(void *arg, horae_run *run)
{
    (void)arg;
    (void)run;
    destroy_scheduler();
    return 0;
}

/* Termination waits for no timeout, so the loop may be at work after it. */
static void a_timeout_may_destroy_a_scheduler_that_has_terminated(void **state)
{
    (void)state;
    START(.caller_driven = true);
    const int fd = descriptor();
    horae_promise *promise;
    horae_future *future;
    assert_ok(horae_promise_create(&promise, &future));
    assert_ok(horae_future_then(future, NULL, (horae_task){.fn = destroy_in_a_continuation}, NULL));
    assert_ok(horae_future_cancel_after(future, rig.scheduler, horae_seconds(5)));
    horae_executor_shutdown(rig.executor);
    advance(5);
    run_due(0);
    assert_status(await_and_release(future), HORAE_CANCELLED);
    horae_promise_release(promise);
    assert_int_equal(fcntl(fd, F_GETFD), -1);
    advance(1); /* finds no alarm in the freed scheduler */
}

static void destroy_runs_the_due_one_shots_from_outside_or_inside(void **state)
{
    (void)state;
    for (int inside = 0; inside <= 1; inside++) {
        START_REAL(.caller_driven = true);
        const int fd = descriptor();
        logbook *const first = once(LOG(.during = inside ? destroy_from_inside : NULL), 0);
        logbook *const due = once(PLAIN, 0);
        logbook *const series = at_rate(PLAIN, 0, 1);
        logbook *const distant = once(PLAIN, HOUR);
        if (inside)
            run_due(1);
        else
            destroy_scheduler();
        assert_done(first, 1, HORAE_OK);
        assert_done(due, 1, HORAE_OK);
        assert_done(series, 0, HORAE_CANCELLED);
        assert_done(distant, 0, HORAE_CANCELLED);
        assert_int_equal(fcntl(fd, F_GETFD), -1);
        assert_int_equal(close_rig(NULL), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_threaded_scheduler_cannot_be_driven),
        rig_test(it_has_no_worker_and_destroy_closes_its_descriptors),
        rig_test(the_descriptor_is_readable_until_nothing_is_due),
        rig_test(a_timer_rings_and_then_falls_silent),
        rig_test(a_manual_clock_rings_and_runs_nothing_itself),
        rig_test(a_crowd_of_timers_that_draws_near_is_sorted_over_several_calls),
        rig_test(one_call_catches_up_on_every_tick_that_is_due),
        rig_test(what_falls_due_meanwhile_is_left_for_the_next_call),
        rig_test(level_triggered_epoll_misses_nothing_from_other_threads),
        rig_test(edge_triggered_epoll_misses_nothing_from_other_threads),
        rig_test(a_job_that_is_due_again_holds_up_no_other),
        rig_test(series_that_make_each_other_due_take_a_call_each),
        rig_test(then_brings_a_pools_result_back_to_the_loop),
        rig_test(a_second_call_in_progress_is_refused),
        rig_test(after_shutdown_the_loop_runs_the_rest_and_it_terminates),
        rig_test(a_timeout_may_destroy_a_scheduler_that_has_terminated),
        rig_test(destroy_runs_the_due_one_shots_from_outside_or_inside),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
