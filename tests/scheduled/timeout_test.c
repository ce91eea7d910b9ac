/* Run timeouts, and a timeout on any future. */
#include <poll.h>
#include <unistd.h>

#include "scheduled/timeouts.h"
#include "tests/scheduled/rig.h"

#define LIMIT(seconds) .run_timeout = horae_seconds(seconds)

/* No public call shows the timers behind timeouts. */
static size_t timeouts_waiting(void)
{
    hr_timeouts *const queue = hr_timeouts_of(rig.scheduler, false);
    hr_lock(&queue->lock);
    const size_t count = queue->timers.count;
    hr_unlock(&queue->lock);
    return count;
}

static void giving_up_at_a_run_timeout_is_a_failure(void **state)
{
    (void)state;
    START(.threads = 1);
    logbook *const log = JOB(LOG(.takes = HOUR), .delay = horae_seconds(10), LIMIT(5));
    logbook *const next = once(LOG(.takes = 20), 11);
    advance(HOUR);
    assert_ends(log, 15);
    assert_done(log, 1, HORAE_FAILED);
    assert_int_equal(horae_future_error(log->future), GAVE_UP);
    assert_ends(next, 35);
}

static void a_run_that_succeeds_anyway_keeps_its_success(void **state)
{
    (void)state;
    START(.threads = 2);
    logbook *const log = JOB(LOG(.takes = HOUR, .stubborn = true), LIMIT(5));
    advance(5);
    assert_int_equal(log->interruptions, 1);
    assert_done(log, 1, HORAE_OK);
}

static void a_timeout_stops_only_that_run_of_a_series(void **state)
{
    (void)state;
    START(.threads = 1);
    logbook *const log = JOB(LOG(.first_takes = HOUR, .takes = 4), EVERY(10), LIMIT(5));
    advance(25);
    assert_ends(log, 5, 14, 24);
    assert_reported(GAVE_UP);
}

static horae_status statuses[2];

static void wait_in_cleanup(void *arg)
{
    horae_promise *promise;
    horae_future *never;
    if (horae_promise_create(&promise, &never) != HORAE_OK)
        return;
    *(horae_status *)arg = horae_future_get(never, horae_ms(1), NULL);
    horae_promise_release(promise);
    horae_future_release(never);
}

static int wait_for_ever(void *arg, horae_run *run)
{
    (void)arg;
    horae_queue *queue;
    if (horae_queue_create(NULL, &queue) != HORAE_OK)
        return 1;
    void *item;
    statuses[0] = horae_queue_take(queue, HORAE_FOREVER, &item);
    horae_queue_destroy(queue, NULL);
    return horae_run_should_stop(run) ? 2 : 0;
}

static void a_timeout_ends_a_library_wait_and_does_not_reach_cleanup(void **state)
{
    (void)state;
    START(.threads = 1);
    const horae_task task = {.fn = wait_for_ever, .cleanup = wait_in_cleanup, .arg = &statuses[1]};
    horae_future *future;
    assert_ok(horae_schedule_job(rig.scheduler, task, &(horae_job_options){LIMIT(5)}, &future));
    advance(4);
    assert_false(horae_future_is_done(future));
    advance(1);
    assert_status(await_and_release(future), HORAE_FAILED);
    assert_status(statuses[0], HORAE_INTERRUPTED);
    assert_status(statuses[1], HORAE_TIMED_OUT);
}

static atomic_int hook_calls;
static _Atomic int64_t hook_time;

static void note_stop(void *arg)
{
    (void)arg;
    hook_time = horae_clock_now(rig.clock).ns;
    hook_calls++;
    gate_open(&rig.gate);
}

static void set_hook(logbook *self, horae_run *run)
{
    (void)self;
    statuses[0] = horae_run_on_stop(run, note_stop, NULL);
}

/* It sees the timeout for itself first, which must not use the hook up. */
static void sleep_then_await_hook(logbook *self, horae_run *run)
{
    set_hook(self, run);
    horae_run_sleep(run, HORAE_FOREVER);
    gate_pass(&rig.gate);
}

static void a_stop_hook_is_called_once_on_time(void **state)
{
    (void)state;
    START(.threads = 1);
    hook_calls = 0;
    logbook *const log = JOB(LOG(.takes = HOUR, .during = sleep_then_await_hook),
                             .delay = horae_seconds(2), LIMIT(5));
    advance(HOUR);
    assert_ok(statuses[0]);
    assert_done(log, 1, HORAE_FAILED);
    assert_int_equal(hook_calls, 1);
    assert_int_equal(hook_time, 7 * SECOND);
}

static void a_run_finishes_early_and_its_timeouts_timer_goes_at_once(void **state)
{
    (void)state;
    START(.threads = 1);
    hook_calls = 0;
    JOB(LOG(.takes = 2, .during = set_hook), LIMIT(10));
    logbook *const next = once(LOG(.takes = 20), 3);
    advance(1);
    assert_int_equal(timeouts_waiting(), 1);
    advance(1);
    assert_int_equal(timeouts_waiting(), 0);
    advance(HOUR);
    assert_int_equal(hook_calls, 0);
    assert_done(next, 1, HORAE_OK);
}

static void write_a_byte(void *fd)
{
    if (write(*(int *)fd, "", 1) != 1)
        close(*(int *)fd);
}

static void block_in_poll(logbook *self, horae_run *run)
{
    int ends[2];
    if (pipe(ends) != 0)
        return;
    if (horae_run_on_stop(run, write_a_byte, &ends[1]) == HORAE_OK)
        poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, -1);
    self->interruptions += horae_run_should_stop(run);
    horae_run_on_stop(run, NULL, NULL);
    close(ends[0]);
    close(ends[1]);
}

static void poll_the_flag(logbook *self, horae_run *run)
{
    for (const int64_t give_up = patience_ends();
         !horae_run_should_stop(run) && keep_waiting(give_up);) {
    }
    self->interruptions += horae_run_should_stop(run);
}

static void every_worker_is_busy_and_the_run_is_still_asked_to_stop(void **state)
{
    (void)state;
    const logbook scripts[] = {
        {.during = block_in_poll}, {.during = poll_the_flag}, {.takes = HOUR}};
    for (size_t i = 0; i < 2 * COUNT_OF(scripts); i++) {
        const bool driven = i % 2;
        START_REAL(.threads = !driven, .caller_driven = driven);
        const int64_t before = horae_clock_now(NULL).ns;
        logbook *const log = JOB(new_logbook(&scripts[i / 2]), .run_timeout = horae_ms(10));
        if (driven)
            run_due(0);
        await_done(log);
        assert_int_equal(log->interruptions, 1);
        assert_true(log->end[0] - before >= 10 * MS);
        assert_int_equal(close_rig(NULL), 0);
    }
}

static void cancel_after(const logbook *log, int64_t seconds)
{
    assert_ok(horae_future_cancel_after(log->future, rig.scheduler, horae_seconds(seconds)));
}

static void cancel_after_acts_on_time_with_every_worker_busy(void **state)
{
    (void)state;
    START(.threads = 1);
    logbook *const running = once(LOG(.takes = HOUR), 0);
    logbook *const waiting = once(PLAIN, 1);
    cancel_after(waiting, 5);
    cancel_after(running, 9);
    advance_ns(5 * SECOND - 1);
    assert_pending(waiting, 0);
    advance_ns(1);
    assert_done(waiting, 0, HORAE_CANCELLED);
    advance(4);
    assert_done(running, 1, HORAE_CANCELLED);
}

static void cancel_after_works_on_a_promise_and_a_negative_timeout_is_now(void **state)
{
    (void)state;
    START(.threads = 1);
    horae_promise *promise;
    horae_future *future;
    assert_ok(horae_promise_create(&promise, &future));
    assert_ok(horae_future_cancel_after(future, rig.scheduler, horae_ns(INT64_MIN)));
    advance(0);
    assert_status(horae_promise_set(promise, NULL, NULL), HORAE_TOO_LATE);
    assert_status(await_and_release(future), HORAE_CANCELLED);
    horae_promise_release(promise);
}

static void a_future_that_is_done_in_time_lifts_its_timeout(void **state)
{
    (void)state;
    START(.threads = 1);
    logbook *const log = once(PLAIN, 1);
    cancel_after(log, HOUR);
    assert_int_equal(timeouts_waiting(), 1);
    advance(1);
    assert_done(log, 1, HORAE_OK);
    cancel_after(log, HOUR);
    assert_int_equal(timeouts_waiting(), 0);
}

static void destroy_lifts_the_timeout(void **state)
{
    (void)state;
    START(.threads = 1);
    horae_promise *promise;
    horae_future *future;
    assert_ok(horae_promise_create(&promise, &future));
    assert_status(horae_future_cancel_after(NULL, rig.scheduler, horae_ns(1)), HORAE_INVALID);
    assert_status(horae_future_cancel_after(future, NULL, horae_ns(1)), HORAE_INVALID);
    assert_ok(horae_future_cancel_after(future, rig.scheduler, horae_seconds(5)));
    horae_executor_shutdown(rig.executor);
    assert_status(horae_future_cancel_after(future, rig.scheduler, horae_ns(1)), HORAE_SHUT_DOWN);
    destroy_scheduler();
    advance(HOUR);
    assert_ok(horae_promise_set(promise, NULL, NULL));
    assert_ok(await_and_release(future));
    horae_promise_release(promise);
}

static void on_a_caller_driven_scheduler_cancel_after_acts_in_the_loop(void **state)
{
    (void)state;
    START(.caller_driven = true);
    logbook *const log = once(PLAIN, HOUR);
    cancel_after(log, 5);
    advance(5);
    assert_pending(log, 0);
    assert_true(is_readable(horae_scheduler_fd(rig.scheduler)));
    run_due(0);
    assert_done(log, 0, HORAE_CANCELLED);
}

/* HORAE_OK is a promise to cancel: the timeout may be neither dropped nor evicted, nor evict. */
static void no_discard_policy_loses_a_timeout(void **state)
{
    (void)state;
    for (int i = 0; i < 4; i++) {
        const bool driven = i / 2;
        START(.caller_driven = driven, .max_pending = 1,
              .rejection = i % 2 ? HORAE_REJECT_DISCARD : HORAE_REJECT_DISCARD_OLDEST);
        logbook *const log = once(PLAIN, HOUR);
        cancel_after(log, 5);
        assert_pending(log, 0);
        advance(5);
        if (driven)
            run_due(0);
        assert_done(log, 0, HORAE_CANCELLED);
        assert_int_equal(close_rig(NULL), 0);
    }
}

static void count_failure(void *counter, const horae_run_info *run)
{
    (void)run;
    ++*(atomic_int *)counter;
}

static void a_timeout_does_not_hide_the_failure_of_a_task_whose_future_was_released(void **state)
{
    (void)state;
    for (int kept = 0; kept < 2; kept++) {
        atomic_int failures = 0;
        probe record = {.error = 7};
        horae_clock *const clock = new_clock(0);
        horae_scheduler *const scheduler = new_scheduler((horae_scheduler_options){
            .clock = clock, .hooks = {.context = &failures, .failed = count_failure}});
        const horae_task task = {.fn = probe_task(&record).fn, .arg = &record};
        horae_future *future;
        assert_ok(horae_schedule(scheduler, task, horae_seconds(1), &future));
        assert_ok(horae_future_cancel_after(future, scheduler, horae_hours(1)));
        if (!kept)
            horae_future_release(future);
        assert_ok(horae_clock_advance(clock, horae_seconds(1)));
        assert_int_equal(record.runs, 1);
        assert_int_equal(failures, !kept);
        if (kept)
            assert_status(await_and_release(future), HORAE_FAILED);
        horae_scheduler_destroy(scheduler);
        horae_clock_destroy(clock);
    }
}

/* The continuation stays at its gate until the call has returned, however early the timeout acts.
 */
static void cancel_after_waits_for_no_continuation(void **state)
{
    (void)state;
    START_REAL(.threads = 1);
    for (int round = 0; round < 2000; round++) {
        test_gate gate = {0};
        probe record = {.gate = &gate};
        horae_promise *promise;
        horae_future *reply;
        horae_future *handled;
        assert_ok(horae_promise_create(&promise, &reply));
        assert_ok(horae_future_then(reply, NULL, probe_task(&record), &handled));
        assert_ok(horae_future_cancel_after(reply, rig.scheduler, NOW));
        gate_open(&gate);
        assert_ok(await_and_release(handled));
        assert_status(await_and_release(reply), HORAE_CANCELLED);
        horae_promise_release(promise);
    }
}

/* A promise that nobody keeps, so only a timeout ends its future. */
typedef struct {
    horae_promise *promise;
    horae_future *future;
} awaited_reply;

static awaited_reply expect_reply(int (*then)(void *arg, horae_run *run), void *arg)
{
    awaited_reply made;
    assert_ok(horae_promise_create(&made.promise, &made.future));
    if (then)
        assert_ok(horae_future_then(made.future, NULL, (horae_task){.fn = then, .arg = arg}, NULL));
    return made;
}

static void time_out(awaited_reply awaited, horae_duration timeout)
{
    assert_ok(horae_future_cancel_after(awaited.future, rig.scheduler, timeout));
}

static void assert_timed_out(awaited_reply awaited)
{
    assert_status(await_and_release(awaited.future), HORAE_CANCELLED);
    horae_promise_release(awaited.promise);
}

static atomic_int threads_started, threads_exited;

static void count_start(void *context)
{
    (void)context;
    threads_started++;
}

static void count_exit(void *context)
{
    (void)context;
    threads_exited++;
}

static void start_counting_threads(void)
{
    threads_started = threads_exited = 0;
    START(.threads = 1, .thread = {.on_start = count_start, .on_exit = count_exit});
}

static void the_thread_leaves_only_when_no_timeout_waits_and_comes_back(void **state)
{
    (void)state;
    start_counting_threads();
    const awaited_reply late = expect_reply(NULL, NULL), soon = expect_reply(NULL, NULL);
    time_out(late, horae_hours(1));
    time_out(soon, horae_seconds(1));
    hr_timeouts *const queue = hr_timeouts_of(rig.scheduler, false);
    hr_lock(&queue->lock);
    queue->keep_alive = 0;
    hr_unlock(&queue->lock);
    advance(1);
    assert_timed_out(soon);
    assert_int_equal(threads_exited, 0);
    horae_future_cancel(late.future);
    assert_timed_out(late);
    advance(0);
    assert_eventually(threads_exited == 1);

    for (int round = 0; round < 200; round++) { /* each may meet a thread that is leaving */
        const awaited_reply next = expect_reply(NULL, NULL);
        time_out(next, NOW);
        assert_timed_out(next);
    }
    destroy_scheduler();
    assert_true(threads_started >= 2);
    assert_int_equal(threads_exited, threads_started);
}

static int destroy_it(void *arg, horae_run *run)
{
    (void)arg;
    (void)run;
    horae_scheduler_destroy(rig.scheduler);
    return 0;
}

static void a_timeout_may_destroy_its_scheduler_and_those_that_expired_still_act(void **state)
{
    (void)state;
    start_counting_threads();
    const awaited_reply first = expect_reply(destroy_it, NULL), second = expect_reply(NULL, NULL),
                        later = expect_reply(NULL, NULL);
    time_out(first, horae_seconds(5));
    time_out(second, horae_seconds(5));
    time_out(later, horae_seconds(6));
    advance(HOUR);
    rig.scheduler = NULL;
    rig.executor = NULL;
    assert_int_equal(threads_exited, 1);
    assert_timed_out(first);
    assert_timed_out(second);
    assert_ok(horae_promise_set(later.promise, NULL, NULL));
    assert_ok(await_and_release(later.future));
    horae_promise_release(later.promise);
}

static int set_a_timeout(void *awaited, horae_run *run)
{
    (void)run;
    statuses[0] = horae_future_cancel_after(((awaited_reply *)awaited)->future, rig.scheduler, NOW);
    return 0;
}

static void a_timeout_that_is_set_in_the_loop_waits_for_the_next_call_or_destroy(void **state)
{
    (void)state;
    for (int destroys = 0; destroys < 2; destroys++) {
        START(.caller_driven = true);
        awaited_reply second = expect_reply(NULL, NULL);
        const awaited_reply first = expect_reply(set_a_timeout, &second);
        time_out(first, NOW);
        assert_int_equal(run_due(0), 0);
        assert_timed_out(first);
        assert_false(horae_future_is_done(second.future));
        assert_true(is_readable(horae_scheduler_fd(rig.scheduler)));
        if (destroys) {
            destroy_scheduler();
        } else {
            run_due(0);
            assert_false(is_readable(horae_scheduler_fd(rig.scheduler)));
        }
        assert_true(horae_future_is_done(second.future));
        assert_timed_out(second);
        assert_int_equal(close_rig(NULL), 0);
    }
}

static int create_after_setting_a_timeout(void *awaited, pthread_t *thread,
                                          pthread_attr_t *attributes, void *(*start)(void *),
                                          void *arg)
{
    set_a_timeout(awaited, NULL);
    return pthread_create(thread, attributes, start, arg);
}

static void the_function_that_creates_the_thread_does_not_wait_for_that_thread(void **state)
{
    (void)state;
    awaited_reply awaited = expect_reply(NULL, NULL);
    START(.threads = 1, .thread = {.context = &awaited, .create = create_after_setting_a_timeout});
    time_out(awaited, NOW);
    assert_status(statuses[0], HORAE_NO_THREAD);
    assert_timed_out(awaited);
}

static void timeouts_within_the_slack_share_a_wake_up(void **state)
{
    (void)state;
    START_REAL(.caller_driven = true, .slack = horae_minutes(10));
    const int64_t minutes[] = {60, 65, 90};
    const int64_t before = horae_clock_now(NULL).ns;
    const awaited_reply awaited = expect_reply(NULL, NULL);
    for (size_t i = 0; i < COUNT_OF(minutes); i++)
        time_out(awaited, horae_minutes(minutes[i]));
    hr_timeouts *const queue = hr_timeouts_of(rig.scheduler, true);
    assert_between(queue->ops->wake_time(queue) - before, 65 * MINUTE * SECOND,
                   70 * MINUTE * SECOND);
    horae_future_cancel(awaited.future);
    assert_timed_out(awaited);
}

static awaited_reply deferred_to;

static void defer_to_reply(horae_run *run)
{
    statuses[1] = horae_run_finish_with(run, deferred_to.future);
}

static void await_hook(void)
{
    for (const int64_t give_up = patience_ends(); hook_calls == 0 && keep_waiting(give_up);) {
    }
}

static void hook_then_defer(logbook *self, horae_run *run)
{
    set_hook(self, run);
    defer_to_reply(run);
}

static void hook_then_defer_then_block(logbook *self, horae_run *run)
{
    hook_then_defer(self, run);
    await_hook();
}

static void defer_then_hook_then_block(logbook *self, horae_run *run)
{
    defer_to_reply(run);
    set_hook(self, run);
    await_hook();
}

static void in_a_loop_a_run_that_is_to_be_deferred_still_has_its_hook_called(void **state)
{
    (void)state;
    const logbook scripts[] = {{.during = hook_then_defer_then_block},
                               {.during = defer_then_hook_then_block}};
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        START_REAL(.caller_driven = true);
        hook_calls = 0;
        deferred_to = expect_reply(NULL, NULL);
        logbook *const log = JOB(new_logbook(&scripts[i]), .run_timeout = horae_ms(20));
        run_due(0);
        assert_ok(statuses[0]);
        assert_ok(statuses[1]);
        assert_int_equal(hook_calls, 1);
        assert_timed_out(deferred_to);
        assert_status(horae_future_get(log->future, NOW, NULL), HORAE_FAILED);
        assert_int_equal(close_rig(NULL), 0);
    }
}

static void in_a_loop_a_deferred_run_that_had_a_hook_times_out_in_the_loop(void **state)
{
    (void)state;
    START(.caller_driven = true);
    hook_calls = 0;
    deferred_to = expect_reply(NULL, NULL);
    JOB(LOG(.during = hook_then_defer), LIMIT(5));
    run_due(0);
    assert_int_equal(timeouts_waiting(), 0);
    advance(5);
    assert_false(horae_future_is_done(deferred_to.future));
    run_due(0);
    assert_true(horae_future_is_done(deferred_to.future));
    assert_timed_out(deferred_to);
    assert_int_equal(hook_calls, 0);
}

static atomic_bool hooks_destroy;
static atomic_int destroys_returned;

static void destroy_once(void *context)
{
    (void)context;
    if (!atomic_exchange(&hooks_destroy, false))
        return;
    horae_scheduler_destroy(rig.scheduler);
    destroys_returned++;
}

static int destroy_and_create(void *context, pthread_t *thread, pthread_attr_t *attributes,
                              void *(*start)(void *), void *arg)
{
    destroy_once(context);
    return pthread_create(thread, attributes, start, arg);
}

static void await_destroy(logbook *self, horae_run *run)
{
    (void)run;
    hooks_destroy = true;
    for (const int64_t give_up = patience_ends();
         destroys_returned == 0 && keep_waiting(give_up);) {
    }
    self->interruptions = destroys_returned;
}

static void destroy_in_a_hook_of_the_timeout_thread_does_not_wait_for_the_workers(void **state)
{
    (void)state;
    const horae_thread_options threads[] = {{.on_start = destroy_once, .on_exit = count_exit},
                                            {.create = destroy_and_create, .on_exit = count_exit}};
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        destroys_returned = threads_exited = 0;
        START_REAL(.threads = 1, .thread = threads[i]);
        logbook *const log = once(LOG(.during = await_destroy), 0);
        assert_eventually(hooks_destroy);
        const awaited_reply awaited = expect_reply(NULL, NULL);
        const horae_status status =
            horae_future_cancel_after(awaited.future, rig.scheduler, HORAE_FOREVER);
        assert_true(status == HORAE_OK || status == HORAE_SHUT_DOWN);
        assert_status(horae_future_get(log->future, HORAE_FOREVER, NULL), HORAE_OK);
        assert_eventually(threads_exited == 2);
        rig.scheduler = NULL;
        rig.executor = NULL;
        horae_future_release(awaited.future);
        horae_promise_release(awaited.promise);
        assert_int_equal(log->interruptions, 1);
        assert_int_equal(close_rig(NULL), 0);
    }
}

static int64_t time_to_leave(void)
{
    hr_timeouts *const queue = hr_timeouts_of(rig.scheduler, false);
    hr_lock(&queue->lock);
    const int64_t time = queue->leaves_at;
    hr_unlock(&queue->lock);
    return time;
}

static void a_timeout_that_the_thread_never_sees_restarts_its_keep_alive(void **state)
{
    (void)state;
    START(.threads = 1);
    for (int round = 0; round < 3; round++) {
        const awaited_reply awaited = expect_reply(NULL, NULL);
        time_out(awaited, horae_hours(1));
        const int64_t before = horae_clock_now(NULL).ns;
        horae_future_cancel(awaited.future);
        assert_timed_out(awaited);
        advance(0);
        assert_between(time_to_leave(), before + 60 * SECOND,
                       horae_clock_now(NULL).ns + 60 * SECOND);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(giving_up_at_a_run_timeout_is_a_failure),
        rig_test(a_run_that_succeeds_anyway_keeps_its_success),
        rig_test(a_timeout_stops_only_that_run_of_a_series),
        rig_test(a_timeout_ends_a_library_wait_and_does_not_reach_cleanup),
        rig_test(a_stop_hook_is_called_once_on_time),
        rig_test(a_run_finishes_early_and_its_timeouts_timer_goes_at_once),
        rig_test(every_worker_is_busy_and_the_run_is_still_asked_to_stop),
        rig_test(cancel_after_acts_on_time_with_every_worker_busy),
        rig_test(cancel_after_works_on_a_promise_and_a_negative_timeout_is_now),
        rig_test(a_future_that_is_done_in_time_lifts_its_timeout),
        rig_test(destroy_lifts_the_timeout),
        rig_test(on_a_caller_driven_scheduler_cancel_after_acts_in_the_loop),
        rig_test(no_discard_policy_loses_a_timeout),
        cmocka_unit_test(a_timeout_does_not_hide_the_failure_of_a_task_whose_future_was_released),
        rig_test(cancel_after_waits_for_no_continuation),
        rig_test(the_thread_leaves_only_when_no_timeout_waits_and_comes_back),
        rig_test(a_timeout_may_destroy_its_scheduler_and_those_that_expired_still_act),
        rig_test(a_timeout_that_is_set_in_the_loop_waits_for_the_next_call_or_destroy),
        rig_test(the_function_that_creates_the_thread_does_not_wait_for_that_thread),
        rig_test(timeouts_within_the_slack_share_a_wake_up),
        rig_test(in_a_loop_a_run_that_is_to_be_deferred_still_has_its_hook_called),
        rig_test(in_a_loop_a_deferred_run_that_had_a_hook_times_out_in_the_loop),
        rig_test(destroy_in_a_hook_of_the_timeout_thread_does_not_wait_for_the_workers),
        rig_test(a_timeout_that_the_thread_never_sees_restarts_its_keep_alive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
