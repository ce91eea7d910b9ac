/* An ordered group keeps its order when it is cancelled, or its scheduler closes. */
#include <ctype.h>
#include <string.h>

#include "tests/scheduled/groups.h"

/* Each event is a letter. It is written down as it finishes: in lower case if it was cancelled. The
 * text is not atomic, so that ThreadSanitizer checks that they come one at a time. */
static char written[64];

typedef struct {
    int letter;
    int error;
    bool waits; /* at the rig's gate */
    horae_future *future;
} event;

static event events[26];

static int deliver(void *arg, horae_run *run)
{
    (void)run;
    const event *const self = arg;
    if (self->waits)
        gate_pass(&rig.gate);
    return self->error;
}

static void write_down(void *arg, horae_status outcome, int error)
{
    (void)error;
    const int letter = ((const event *)arg)->letter;
    written[strlen(written)] = (char)(outcome == HORAE_CANCELLED ? tolower(letter) : letter);
}

static event *send_event(event script, horae_job_options options)
{
    event *const self = &events[script.letter - 'A'];
    *self = script;
    const horae_task task = {.fn = deliver, .arg = self, .finished = write_down};
    assert_ok(horae_schedule_job(rig.scheduler, task, &options, &self->future));
    return self;
}

#define SEND(name, ...) send_event((event){.letter = (name)}, (horae_job_options){__VA_ARGS__})

/* It is to be retried in a minute. */
static event *send_failing(horae_group *group, bool waits)
{
    return send_event((event){'A', 503, waits, NULL},
                      (horae_job_options){.group = group, .retry = POLICY(STEADY(60))});
}

static void send_running(horae_group *group, int error)
{
    send_event((event){'A', error, true, NULL}, (horae_job_options){.group = group});
    gate_await(&rig.gate, 1);
}

/* They are sent in another order than the one in which they are due. */
static void send_the_rest(horae_group *group)
{
    SEND('E', .group = group, IN(200));
    SEND('B', .group = GROUP(.parent = group));
    SEND('D', .group = group, IN(100), .retry = POLICY(STEADY(1)));
    SEND('C', .group = group);
}

static int close_events(void **state)
{
    const int faults = close_groups(state);
    for (size_t i = 0; i < COUNT_OF(events); i++)
        horae_future_release(events[i].future);
    memset(events, 0, sizeof events);
    memset(written, 0, sizeof written);
    return faults;
}

static void destroy_lets_nothing_overtake_a_dropped_retry(void **state)
{
    (void)state;
    START_EITHER_WIDE(.max_pending = 0);
    horae_group *const group = GROUP(.ordered = true);
    send_failing(group, false);
    pass(1);
    send_the_rest(group);
    destroy_scheduler();
    assert_string_equal(written, "abcde");
}

static void nor_does_shutdown_even_later(void **state)
{
    (void)state;
    START_EITHER_WIDE(.shutdown_keeps_series = true);
    horae_group *const group = GROUP(.ordered = true);
    send_failing(group, false);
    send_the_rest(group);
    SEND('F', .group = group, EVERY(10), IN(300));
    logbook *const other = JOB(PLAIN, .group = GROUP(.ordered = true), IN(5));
    pass(1);
    horae_executor_shutdown(rig.executor);
    assert_string_equal(written, "abcdef");
    pass(5);
    assert_done(other, 1, HORAE_OK);
}

static void nor_a_run_that_fails_once_no_retry_is_allowed(void **state)
{
    (void)state;
    START(.shutdown_cancels_delayed = true);
    horae_group *const group = GROUP(.ordered = true);
    send_failing(group, true);
    gate_await(&rig.gate, 1);
    send_the_rest(group);
    horae_executor_shutdown(rig.executor);
    assert_string_equal(written, "");
    gate_open(&rig.gate);
    destroy_scheduler();
    assert_string_equal(written, "abcde");
}

static void nor_a_task_that_waits_for_a_rate(void **state)
{
    (void)state;
    START_EITHER_WIDE(.max_pending = 0);
    horae_group *const group = GROUP(.ordered = true);
    horae_group *const slow = GROUP(.parent = group, RATE(60));
    SEND('A', .group = slow);
    SEND('B', .group = slow);
    SEND('C', .group = group);
    destroy_scheduler();
    assert_string_equal(written, "Abc");
}

static void nor_one_that_waits_for_a_pause(void **state)
{
    (void)state;
    const horae_duration lengths[] = {horae_hours(1), HORAE_FOREVER};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        START_EITHER_WIDE(.max_pending = 0);
        horae_group *const group = GROUP(.ordered = true);
        horae_group *const paused = GROUP(.parent = group);
        assert_ok(horae_group_pause(paused, lengths[i]));
        SEND('A', .group = group);
        SEND('B', .group = group);
        SEND('C', .group = paused);
        SEND('D', .group = group);
        destroy_scheduler();
        assert_string_equal(written, "ABcd");
        assert_int_equal(close_events(NULL), 0);
    }
}

static void what_is_not_yet_due_is_dropped_after_what_is(void **state)
{
    (void)state;
    START_EITHER_WIDE(.max_pending = 0);
    horae_group *const group = GROUP(.ordered = true);
    send_event((event){.letter = 'A', .error = 1}, (horae_job_options){.group = group});
    send_the_rest(group);
    destroy_scheduler();
    assert_string_equal(written, "ABCde");
}

static void a_dropped_series_stops_nothing(void **state)
{
    (void)state;
    START_EITHER_WIDE(.max_pending = 0);
    horae_group *const group = GROUP(.ordered = true);
    send_event((event){.letter = 'A', .error = 1},
               (horae_job_options){.group = group, EVERY(600), .retry = POLICY(STEADY(60))});
    pass(1);
    SEND('B', .group = group);
    destroy_scheduler();
    assert_string_equal(written, "aB");
}

static void nor_does_a_task_that_its_owner_cancels(void **state)
{
    (void)state;
    START(.threads = 2);
    horae_group *const group = GROUP(.ordered = true);
    const event *const first = send_failing(group, true);
    gate_await(&rig.gate, 1);
    SEND('B', .group = group);
    horae_executor_shutdown(rig.executor);
    horae_future_cancel(first->future);
    gate_open(&rig.gate);
    destroy_scheduler();
    assert_string_equal(written, "aB");
}

static void a_cancel_ends_them_after_the_running_one(void **state)
{
    (void)state;
    START(.threads = 2);
    horae_group *const group = GROUP(.ordered = true);
    send_running(group, 503);
    send_the_rest(group);
    assert_int_equal(horae_group_cancel(GROUP(.parent = group)), 0);
    assert_int_equal(horae_group_cancel(group), 5);
    assert_int_equal(horae_group_cancel(group), 0);
    SEND('F', .group = group);
    assert_string_equal(written, "");
    assert_int_equal(horae_group_pending(group), 6);
    gate_open(&rig.gate);
    assert_ok(horae_group_wait(group, HORAE_FOREVER));
    assert_string_equal(written, "abcdeF");
}

static void or_in_the_call_if_none_is_running(void **state)
{
    (void)state;
    START_EITHER_WIDE(.max_pending = 0);
    horae_group *const host = GROUP(.limit = 1);
    horae_group *const group = GROUP(.ordered = true, .parent = host);
    SEND('G', .group = group, IN(300));
    send_failing(group, false);
    send_the_rest(group);
    pass(1);
    assert_int_equal(horae_group_cancel(host), 6);
    assert_string_equal(written, "abcdeg");
}

static void a_cancel_of_a_part_does_not_wait_for_the_rest(void **state)
{
    (void)state;
    START_EITHER_WIDE(.max_pending = 0);
    horae_group *const group = GROUP(.ordered = true);
    horae_group *const part = GROUP(.parent = group);
    hold(group, 10);
    SEND('A', .group = part);
    SEND('B', .group = group);
    SEND('C', .group = part);
    pass(1);
    assert_int_equal(horae_group_cancel(part), 2);
    assert_string_equal(written, "ac");
    pass(9);
    assert_string_equal(written, "acB");
}

static void shutdown_now_ends_them_after_the_running_one(void **state)
{
    (void)state;
    START(.threads = 2);
    horae_group *const group = GROUP(.ordered = true);
    send_running(group, 0);
    send_the_rest(group);
    assert_int_equal(horae_executor_shutdown_now(rig.executor), 4);
    assert_string_equal(written, "");
    gate_open(&rig.gate);
    destroy_scheduler();
    assert_string_equal(written, "Abcde");
}

static bool take_c(void *offered, const horae_task *task)
{
    const char letter = (char)((const event *)task->arg)->letter;
    ((char *)offered)[strlen(offered)] = letter;
    return letter == 'C';
}

static void they_are_offered_back_in_order_and_at_once(void **state)
{
    (void)state;
    START(.threads = 2);
    horae_group *const group = GROUP(.ordered = true);
    send_running(group, 0);
    send_the_rest(group);
    char offered[8] = "";
    assert_int_equal(horae_executor_take_back(rig.executor, take_c, offered), 4);
    assert_string_equal(offered, "BCDE");
    assert_string_equal(written, "");
    gate_open(&rig.gate);
    destroy_scheduler();
    assert_string_equal(written, "Abde");
}

static int cancel_own_group(void *group, horae_run *run)
{
    (void)run;
    gate_pass(&rig.gate);
    horae_group_cancel(group);
    return 0;
}

static void wait_for_b(void *group, horae_status outcome, int error)
{
    (void)group, (void)outcome, (void)error;
    events[0].error = (int)horae_future_get(events[1].future, HORAE_FOREVER, NULL);
}

static void waiting_for_a_cancelled_task_behind_oneself_is_a_deadlock(void **state)
{
    (void)state;
    START(.threads = 2);
    horae_group *const group = GROUP(.ordered = true);
    const horae_task first = {.fn = cancel_own_group, .arg = group, .finished = wait_for_b};
    assert_ok(horae_group_submit(group, first, NULL));
    SEND('B', .group = group);
    gate_open(&rig.gate);
    assert_ok(horae_group_wait(group, HORAE_FOREVER));
    assert_status((horae_status)events[0].error, HORAE_DEADLOCK);
    assert_string_equal(written, "b");
}

static void send_and_await_c(void *group)
{
    event *const last = &events[2];
    *last = (event){.letter = 'C'};
    const horae_task task = {.fn = deliver, .arg = last, .finished = write_down};
    if (horae_group_submit(group, task, &last->future) == HORAE_OK)
        horae_future_get(last->future, HORAE_FOREVER, NULL);
}

static void a_cleanup_may_wait_for_a_new_task_of_a_group_that_is_being_dropped(void **state)
{
    (void)state;
    START_REAL(.threads = 2);
    horae_group *const host = GROUP(.limit = 0);
    horae_group *const group = GROUP(.ordered = true, .parent = host);
    const horae_task task = {.fn = succeed, .arg = group, .cleanup = send_and_await_c};
    assert_ok(horae_schedule_job(rig.scheduler, task, &(horae_job_options){.group = host, IN(DAY)},
                                 NULL));
    SEND('A', .group = group, IN(DAY));
    SEND('B', .group = group, IN(DAY));
    assert_int_equal(horae_group_cancel(host), 3);
    assert_string_equal(written, "abC");
}

static size_t finished_so_far, misplaced;

static void count_in_order(void *number, horae_status outcome, int error)
{
    (void)outcome, (void)error;
    misplaced += (size_t)((char *)number - (char *)groups) != finished_so_far++;
}

static void a_long_line_is_dropped_in_order_on_a_small_stack(void **state)
{
    (void)state;
    START(.threads = 1, .thread.stack_size = 128 << 10);
    horae_group *const group = GROUP(.ordered = true);
    send_running(group, 0);
    for (size_t i = 0; i < MANY; i++) {
        const size_t number = i * 7919 % MANY;
        const horae_task task = {
            .fn = succeed, .arg = (char *)groups + number, .finished = count_in_order};
        assert_ok(horae_schedule_job(
            rig.scheduler, task, &(horae_job_options){.group = group, IN((int64_t)number)}, NULL));
    }
    horae_group_cancel(group);
    gate_open(&rig.gate);
    assert_ok(horae_group_wait(group, HORAE_FOREVER));
    assert_int_equal(finished_so_far, MANY);
    assert_int_equal(misplaced, 0);
}

static void a_series_that_shutdown_keeps_passes_its_turn_to_what_is_dropped(void **state)
{
    (void)state;
    START(.shutdown_keeps_series = true, .shutdown_cancels_delayed = true);
    horae_group *const group = GROUP(.ordered = true);
    send_event((event){'A', 0, true, NULL}, (horae_job_options){.group = group, EVERY(10)});
    gate_await(&rig.gate, 1);
    const event *const delayed = SEND('B', .group = group, IN(100));
    horae_executor_shutdown(rig.executor);
    gate_open(&rig.gate);
    assert_status(horae_future_get(delayed->future, HORAE_FOREVER, NULL), HORAE_CANCELLED);
    assert_string_equal(written, "b");
}

static void also_when_another_series_wants_it(void **state)
{
    (void)state;
    START(.shutdown_keeps_series = true, .shutdown_cancels_delayed = true);
    horae_group *const group = GROUP(.ordered = true);
    send_event((event){'A', 0, true, NULL}, (horae_job_options){.group = group, EVERY(10)});
    gate_await(&rig.gate, 1);
    logbook *const other = JOB(PLAIN, .group = GROUP(.parent = group), EVERY(10));
    assert_ok(horae_group_pause(groups[1], HORAE_FOREVER)); /* so it would keep the turn */
    const event *const delayed = SEND('B', .group = group, IN(100));
    horae_executor_shutdown(rig.executor);
    gate_open(&rig.gate);
    assert_status(horae_future_get(delayed->future, HORAE_FOREVER, NULL), HORAE_CANCELLED);
    assert_pending(other, 0);
}

static void so_does_a_task_that_is_put_off(void **state)
{
    (void)state;
    START_EITHER_WIDE(.max_pending = 0);
    horae_group *const host = GROUP(.limit = 1);
    assert_ok(horae_group_pause(host, horae_seconds(50)));
    const event *const plain = SEND('A', .group = GROUP(.ordered = true, .parent = host));
    SEND('B', .group = groups[1], EVERY(10), IN(10));
    const event *const job =
        SEND('C', .group = GROUP(.ordered = true, .parent = host), .retry = POLICY(STEADY(1)));
    SEND('D', .group = groups[2], EVERY(10), IN(10));
    pass(1);
    horae_executor_shutdown(rig.executor);
    assert_string_equal(written, "");
    assert_ok(horae_future_reschedule(plain->future, horae_seconds(100)));
    assert_string_equal(written, "b");
    assert_ok(horae_future_reschedule(job->future, horae_seconds(100)));
    assert_string_equal(written, "bd");
}

static void and_a_series_that_is_put_off_with_another_behind_it(void **state)
{
    (void)state;
    START_EITHER_WIDE(.shutdown_keeps_series = true, .shutdown_cancels_delayed = true);
    horae_group *const host = GROUP(.limit = 1);
    horae_group *const group = GROUP(.ordered = true, .parent = host);
    assert_ok(horae_group_pause(host, horae_seconds(50)));
    const event *const first = SEND('A', .group = group, EVERY(10));
    SEND('B', .group = group, EVERY(10), IN(1));
    SEND('C', .group = group, IN(100));
    pass(2);
    horae_executor_shutdown(rig.executor);
    assert_ok(horae_future_reschedule(first->future, horae_seconds(100)));
    assert_string_equal(written, "c");
}

static void a_cancelled_task_is_not_evicted_to_make_room(void **state)
{
    (void)state;
    START(.max_pending = 2, .rejection = HORAE_REJECT_DISCARD_OLDEST);
    horae_group *const group = GROUP(.ordered = true);
    send_running(group, 0);
    SEND('B', .group = group);
    SEND('C', .group = group);
    horae_group_cancel(group);
    for (int i = 0; i < 5; i++)
        assert_ok(horae_schedule(rig.scheduler, (horae_task){.fn = succeed}, horae_hours(1), NULL));
    assert_int_equal(horae_executor_stats(rig.executor).queued, 2);
    gate_open(&rig.gate);
    assert_ok(horae_group_wait(group, HORAE_FOREVER));
    assert_string_equal(written, "Abc");
}

static int wait_after_the_gate(void *future, horae_run *run)
{
    (void)run;
    gate_pass(&rig.gate);
    return (int)horae_future_get(future, HORAE_FOREVER, NULL);
}

static void the_only_worker_cannot_wait_for_a_dropped_task_behind_one_that_is_to_run(void **state)
{
    (void)state;
    START(.threads = 1);
    horae_group *const group = GROUP(.ordered = true);
    const event *const series = SEND('B', .group = group, EVERY(10), IN(10));
    const horae_task waits = {.fn = wait_after_the_gate, .arg = series->future};
    horae_future *waiter;
    assert_ok(horae_submit(rig.executor, waits, &waiter));
    gate_await(&rig.gate, 1);
    SEND('A', .group = group);
    horae_executor_shutdown(rig.executor);
    gate_open(&rig.gate);
    assert_ok(horae_executor_await_termination(rig.executor, HORAE_FOREVER));
    assert_int_equal(horae_future_error(waiter), HORAE_DEADLOCK);
    horae_future_release(waiter);
    assert_string_equal(written, "Ab");
}

#define either_test(test) both_ways_then(test, close_events)
#define threaded_test(test) cmocka_unit_test_teardown(test, close_events)

int main(void)
{
    const struct CMUnitTest tests[] = {
        either_test(destroy_lets_nothing_overtake_a_dropped_retry),
        either_test(nor_does_shutdown_even_later),
        threaded_test(nor_a_run_that_fails_once_no_retry_is_allowed),
        either_test(nor_a_task_that_waits_for_a_rate),
        either_test(nor_one_that_waits_for_a_pause),
        either_test(what_is_not_yet_due_is_dropped_after_what_is),
        either_test(a_dropped_series_stops_nothing),
        threaded_test(nor_does_a_task_that_its_owner_cancels),
        threaded_test(a_cancel_ends_them_after_the_running_one),
        either_test(or_in_the_call_if_none_is_running),
        either_test(a_cancel_of_a_part_does_not_wait_for_the_rest),
        threaded_test(shutdown_now_ends_them_after_the_running_one),
        threaded_test(they_are_offered_back_in_order_and_at_once),
        threaded_test(waiting_for_a_cancelled_task_behind_oneself_is_a_deadlock),
        threaded_test(a_cleanup_may_wait_for_a_new_task_of_a_group_that_is_being_dropped),
        threaded_test(a_long_line_is_dropped_in_order_on_a_small_stack),
        threaded_test(a_series_that_shutdown_keeps_passes_its_turn_to_what_is_dropped),
        threaded_test(also_when_another_series_wants_it),
        either_test(so_does_a_task_that_is_put_off),
        either_test(and_a_series_that_is_put_off_with_another_behind_it),
        threaded_test(a_cancelled_task_is_not_evicted_to_make_room),
        threaded_test(the_only_worker_cannot_wait_for_a_dropped_task_behind_one_that_is_to_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
