/* Long chains of every shape are set off, and freed, on a small stack. */
#include "tests/futures/support.h"

enum { LENGTH = 100000, SMALL_STACK = 256 << 10 };

static atomic_int steps;
static horae_executor *small_pool;

static int new_small_pool(void **state)
{
    (void)state;
    steps = 0;
    small_pool = new_executor(
        (horae_executor_options){.core_threads = 1, .thread = {.stack_size = SMALL_STACK}});
    return 0;
}

static int destroy_small_pool(void **state)
{
    (void)state;
    horae_executor_destroy(small_pool);
    return 0;
}

static void on_small_stack(void (*call)(void *), void *arg)
{
    horae_future *future;
    const horae_task task = {.fn = succeed, .arg = arg, .cleanup = call};
    assert_ok(horae_submit(small_pool, task, &future));
    assert_ok(await_and_release(future));
}

static int step(void *arg, horae_run *run)
{
    (void)arg, (void)run;
    steps++;
    return 0;
}

static void set_promise(void *promise)
{
    horae_promise_set(promise, NULL, NULL);
    horae_promise_release(promise);
}

static void drop_promise(void *promise)
{
    horae_promise_release(promise);
}

static void release_future(void *future)
{
    horae_future_release(future);
}

static horae_future *by_then(horae_future *source)
{
    return then(source, (horae_task){.fn = step});
}

static horae_future *by_then_on_a_pool(horae_future *source)
{
    horae_future *next;
    assert_ok(horae_future_then(source, small_pool, (horae_task){.fn = step}, &next));
    return next;
}

static horae_future *by_all(horae_future *source)
{
    horae_future *next;
    assert_ok(horae_future_all(&source, 1, &next));
    return next;
}

static horae_future *by_any(horae_future *source)
{
    horae_future *next;
    assert_ok(horae_future_any(&source, 1, &next));
    return next;
}

static int step_and_set(void *promise, horae_run *run)
{
    set_promise(promise);
    return step(NULL, run);
}

static horae_future *by_setting_a_promise(horae_future *source)
{
    const promised next = new_promise();
    horae_future_release(then(source, (horae_task){.fn = step_and_set, .arg = next.promise}));
    return next.future;
}

static horae_future *by_dropping_a_promise(horae_future *source)
{
    const promised next = new_promise();
    const horae_task task = {.fn = step, .arg = next.promise, .cleanup = drop_promise};
    horae_future_release(then(source, task));
    return next.future;
}

static horae_future *by_turns(horae_future *source)
{
    static horae_future *(*const links[])(horae_future *) = {by_then, by_any, by_setting_a_promise,
                                                             by_all};
    static size_t made;
    return links[made++ % COUNT_OF(links)](source);
}

static void check_chain(horae_future *(*link)(horae_future *), void (*set_off)(void *),
                        horae_status outcome, int expected_steps)
{
    const promised head = new_promise();
    horae_future *tail = head.future;
    for (int i = 0; i < LENGTH; i++) {
        horae_future *const next = link(tail);
        horae_future_release(tail);
        tail = next;
    }
    assert_pending(tail);
    on_small_stack(set_off, head.promise);
    assert_status(horae_future_get(tail, HORAE_FOREVER, NULL), outcome);
    assert_int_equal(steps, expected_steps);
    on_small_stack(release_future, tail);
}

static void inline_continuations(void **state)
{
    (void)state;
    check_chain(by_then, set_promise, HORAE_OK, LENGTH);
}

static void continuations_on_an_executor(void **state)
{
    (void)state;
    check_chain(by_then_on_a_pool, set_promise, HORAE_OK, LENGTH);
}

static void alls_passing_on_a_cancel(void **state)
{
    (void)state;
    check_chain(by_all, drop_promise, HORAE_CANCELLED, 0);
}

static void anys_each_holding_the_one_before(void **state)
{
    (void)state;
    check_chain(by_any, set_promise, HORAE_OK, 0);
}

static void promises_set_by_continuations(void **state)
{
    (void)state;
    check_chain(by_setting_a_promise, set_promise, HORAE_OK, LENGTH);
}

static void promises_dropped_by_cleanups(void **state)
{
    (void)state;
    check_chain(by_dropping_a_promise, drop_promise, HORAE_CANCELLED, LENGTH);
}

static void a_mixture(void **state)
{
    (void)state;
    check_chain(by_turns, set_promise, HORAE_OK, LENGTH / 2);
}

static void shut_down_now(void *executor)
{
    horae_executor_shutdown_now(executor);
}

static void continuations_dropped_by_their_executor(void **state)
{
    (void)state;
    horae_executor *const pool = new_executor(horae_single_thread());
    const promised head = new_promise();
    horae_future *tail = horae_future_retain(head.future);
    for (int i = 0; i < LENGTH; i++) {
        horae_future *const source = tail;
        assert_ok(horae_future_then(source, pool, (horae_task){.fn = step}, &tail));
        horae_future_release(source);
    }
    on_small_stack(shut_down_now, pool);
    assert_status(await_and_release(tail), HORAE_CANCELLED);
    release_promise(head);
    horae_executor_destroy(pool);
    assert_int_equal(steps, 0);
}

static int follow_again(void *arg, horae_run *run)
{
    (void)arg;
    const horae_task again = {.fn = follow_again};
    return ++steps < LENGTH ? (int)horae_future_then(horae_run_source(run), NULL, again, NULL) : 0;
}

static void continuations_that_each_add_the_next_to_a_done_future(void **state)
{
    (void)state;
    const promised head = new_promise();
    horae_future_release(then(head.future, (horae_task){.fn = follow_again}));
    on_small_stack(set_promise, head.promise);
    assert_int_equal(steps, LENGTH);
    horae_future_release(head.future);
}

static int add_one_and_wait_for_it(void *arg, horae_run *run)
{
    (void)arg;
    horae_future *inner;
    if (horae_future_then(horae_run_source(run), NULL, (horae_task){.fn = step}, &inner))
        return 1;
    return (int)await_and_release(inner);
}

static horae_future *by_waiting(horae_future *source)
{
    return then(source, (horae_task){.fn = add_one_and_wait_for_it});
}

static void continuations_that_each_wait_for_one_of_their_own(void **state)
{
    (void)state;
    check_chain(by_waiting, set_promise, HORAE_OK, LENGTH);
}

static int step_around_a_wait(void *pending, horae_run *run)
{
    const int before = steps;
    if (horae_future_get(pending, horae_ns(1), NULL) == HORAE_TIMED_OUT && steps == before)
        step(NULL, run);
    return 0;
}

static void continuations_of_one_future_run_one_after_another_at_any_depth(void **state)
{
    (void)state;
    enum { DEEP = 12, SIBLINGS = 100 };
    const promised never = new_promise();
    for (int depth = 0; depth < DEEP; depth++) {
        const promised head = new_promise();
        horae_future *tail = head.future;
        for (int i = 0; i < depth; i++) {
            horae_future *const next = by_all(tail);
            horae_future_release(tail);
            tail = next;
        }
        const horae_task task = {.fn = step_around_a_wait, .arg = never.future};
        for (int i = 0; i < SIBLINGS; i++)
            horae_future_release(then(tail, task));
        steps = 0;
        on_small_stack(set_promise, head.promise);
        assert_int_equal(steps, SIBLINGS);
        horae_future_release(tail);
    }
    release_promise(never);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(inline_continuations, new_small_pool, destroy_small_pool),
        cmocka_unit_test_setup_teardown(continuations_on_an_executor, new_small_pool,
                                        destroy_small_pool),
        cmocka_unit_test_setup_teardown(alls_passing_on_a_cancel, new_small_pool,
                                        destroy_small_pool),
        cmocka_unit_test_setup_teardown(anys_each_holding_the_one_before, new_small_pool,
                                        destroy_small_pool),
        cmocka_unit_test_setup_teardown(promises_set_by_continuations, new_small_pool,
                                        destroy_small_pool),
        cmocka_unit_test_setup_teardown(promises_dropped_by_cleanups, new_small_pool,
                                        destroy_small_pool),
        cmocka_unit_test_setup_teardown(a_mixture, new_small_pool, destroy_small_pool),
        cmocka_unit_test_setup_teardown(continuations_dropped_by_their_executor, new_small_pool,
                                        destroy_small_pool),
        cmocka_unit_test_setup_teardown(continuations_that_each_add_the_next_to_a_done_future,
                                        new_small_pool, destroy_small_pool),
        cmocka_unit_test_setup_teardown(continuations_that_each_wait_for_one_of_their_own,
                                        new_small_pool, destroy_small_pool),
        cmocka_unit_test_setup_teardown(
            continuations_of_one_future_run_one_after_another_at_any_depth, new_small_pool,
            destroy_small_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
