/* When a task gives up its turn or permit to another, some thread must run or end that other task.
 * The tasks' arguments are static, so that a failure leaves no thread with a dead stack frame. */
#include "tests/executor/support.h"

static horae_group *new_ordered_group(horae_executor *pool)
{
    horae_group *group;
    assert_ok(horae_group_create(pool, &(horae_group_options){.ordered = true}, &group));
    return group;
}

static int finish_with(void *future, horae_run *run)
{
    return (int)horae_run_finish_with(run, future);
}

/* Takes the group's turn with a run that holds no thread, until the promise is released. */
static horae_promise *hold_turn(horae_executor *pool, horae_group *group)
{
    horae_promise *promise;
    horae_future *future;
    assert_ok(horae_promise_create(&promise, &future));
    assert_ok(horae_group_submit(group, (horae_task){.fn = finish_with, .arg = future}, NULL));
    assert_eventually(STATS(pool).queued == 0 && STATS(pool).active_threads == 0);
    horae_future_release(future);
    return promise;
}

static void keep(horae_promise *promise)
{
    assert_ok(horae_promise_set(promise, NULL, NULL));
    horae_promise_release(promise);
}

static horae_executor *shared_pool;
static atomic_int inner_waits;

static void submit_and_wait(void *unused)
{
    (void)unused;
    horae_future *future;
    if (horae_submit(shared_pool, (horae_task){.fn = succeed}, &future) == HORAE_OK)
        inner_waits += await_and_release(future) == HORAE_OK;
}

static void a_worker_that_ends_its_own_deferred_run_is_not_free(void **state)
{
    (void)state;
    shared_pool = new_executor(horae_cached_pool());
    horae_future *done;
    assert_ok(horae_future_all(NULL, 0, &done));
    const horae_task task = {.fn = finish_with, .arg = done, .cleanup = submit_and_wait};
    assert_ok(horae_execute(shared_pool, task));
    assert_eventually(inner_waits == 1);
    horae_executor_destroy(shared_pool);
    horae_future_release(done);
}

static test_gate late_start;
static atomic_bool starts_late;

static void maybe_start_late(void *unused)
{
    (void)unused;
    if (starts_late)
        gate_pass(&late_start);
}

static void each_task_that_is_let_through_gets_a_thread_of_a_cached_pool(void **state)
{
    (void)state;
    static blocker busy;
    static test_gate meeting;
    static probe record = {.gate = &meeting};
    horae_executor_options options = horae_cached_pool();
    options.thread.on_start = maybe_start_late;
    horae_executor *const pool = new_executor(options);
    horae_group *groups[2];
    horae_promise *promises[2];
    for (size_t i = 0; i < COUNT_OF(promises); i++) {
        groups[i] = new_ordered_group(pool);
        promises[i] = hold_turn(pool, groups[i]);
    }
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        assert_ok(horae_group_submit(groups[i], probe_task(&record), NULL));
        horae_group_destroy(groups[i]);
    }
    occupy(pool, &busy, (int)STATS(pool).threads);

    starts_late = true;
    keep(promises[0]);
    keep(promises[1]);
    gate_open(&late_start);
    gate_await(&meeting, 2);
    gate_open(&meeting);
    finish(pool, &busy);
}

static horae_status submit_to_group(void *group)
{
    return horae_group_submit(group, (horae_task){.fn = succeed}, NULL);
}

static void the_end_of_a_deferred_run_wakes_a_submitter_that_it_makes_room_for(void **state)
{
    (void)state;
    static side_call submitter;
    horae_executor *const pool = new_executor((horae_executor_options){
        .core_threads = 2, .queue_capacity = 1, .rejection = HORAE_REJECT_BLOCK});
    horae_group *const slow = new_ordered_group(pool);
    horae_group *const quick = new_ordered_group(pool);
    horae_promise *const slow_reply = hold_turn(pool, slow);
    horae_promise *const quick_reply = hold_turn(pool, quick);
    assert_ok(submit_to_group(slow));
    start_blocking(&submitter, submit_to_group, quick);
    assert_eventually(STATS(pool).saturated == 1);

    keep(quick_reply);
    assert_ok(join_call(&submitter));
    keep(slow_reply);
    horae_group_destroy(slow);
    horae_group_destroy(quick);
    horae_executor_destroy(pool);
}

static test_gate running, destroying;

static int leave_slow_result(void *unused, horae_run *run)
{
    (void)unused;
    gate_pass(&running);
    horae_run_set_result(run, &destroying, pass_gate);
    return 0;
}

static void a_slow_destructor_of_a_result_holds_up_no_other_task(void **state)
{
    (void)state;
    static probe next, unrelated;
    horae_executor *const pool = new_executor(horae_fixed_pool(2));
    horae_group *const group = new_ordered_group(pool);
    assert_ok(horae_group_submit(group, (horae_task){.fn = leave_slow_result}, NULL));
    gate_await(&running, 1);
    assert_ok(horae_group_submit(group, probe_task(&next), NULL));
    /* Lets the other worker fall asleep. */
    assert_status(horae_group_wait(group, horae_ms(50)), HORAE_TIMED_OUT);

    gate_open(&running);
    gate_await(&destroying, 1);
    assert_ok(horae_execute(pool, probe_task(&unrelated)));
    assert_eventually(unrelated.runs == 1 && next.runs == 1);
    gate_open(&destroying);
    horae_group_destroy(group);
    horae_executor_destroy(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_worker_that_ends_its_own_deferred_run_is_not_free),
        cmocka_unit_test(each_task_that_is_let_through_gets_a_thread_of_a_cached_pool),
        cmocka_unit_test(the_end_of_a_deferred_run_wakes_a_submitter_that_it_makes_room_for),
        cmocka_unit_test(a_slow_destructor_of_a_result_holds_up_no_other_task),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
