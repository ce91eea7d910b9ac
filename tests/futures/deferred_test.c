/* Runs that end when a future does, with no scheduler: who owns what, and long chains. */
#include <sys/wait.h>
#include <unistd.h>

#include "tests/futures/support.h"

enum { MANY = 100000 };

static promised inner;
static atomic_int destroyed; /* a result, which counts its own destructions */

static int set_up(void **state)
{
    (void)state;
    inner = new_promise();
    destroyed = 0;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    release_promise(inner);
    return 0;
}

static void release_inner(void)
{
    release_promise(inner);
    inner = (promised){0};
}

static void set_inner(void)
{
    assert_ok(horae_promise_set(inner.promise, &destroyed, count_call));
}

static int follow(void *future, horae_run *run)
{
    return (int)horae_run_finish_with(run, future);
}

static int follow_inner(void *record, horae_run *run)
{
    const int error = follow(inner.future, run);
    return error ? error : probe_task(record).fn(record, run);
}

static horae_task following_task(probe *record)
{
    horae_task task = probe_task(record);
    task.fn = follow_inner;
    return task;
}

/* Calls the task's function here, and returns its future. */
static horae_future *run(horae_task task)
{
    const wrapped both = wrap(task);
    assert_ok(horae_future_task_run(both.runnable));
    horae_future_task_release(both.runnable);
    return both.future;
}

static horae_future *follower_of(horae_future *future)
{
    return run((horae_task){.fn = follow, .arg = future});
}

static void *result_of(horae_future *future)
{
    void *result;
    assert_ok(horae_future_get(future, NOW, &result));
    return result;
}

static void a_run_ends_as_its_future_does_or_did(void **state)
{
    static const struct {
        horae_status inner, outer;
        int error;
    } cases[] = {{HORAE_OK, HORAE_OK, 0},
                 {HORAE_FAILED, HORAE_FAILED, 7},
                 {HORAE_CANCELLED, HORAE_FAILED, HORAE_CANCELLED}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        probe records[2] = {0};
        horae_future *futures[2] = {run(following_task(&records[0]))};
        assert_pending(futures[0]);
        assert_int_equal(records[0].finishes + records[0].cleanups, 0);
        end_as(inner, cases[i].inner, 7);
        futures[1] = run(following_task(&records[1]));
        for (int j = 0; j < 2; j++) {
            assert_ended(&records[j], 1, cases[i].outer);
            assert_int_equal(records[j].finished_error, cases[i].error);
            assert_int_equal(horae_future_error(futures[j]), cases[i].error);
            assert_status(await_and_release(futures[j]), cases[i].outer);
        }
        release_inner();
        set_up(state);
    }
}

static void it_counts_as_running_and_a_cancel_reaches_its_future(void **state)
{
    (void)state;
    probe record = {0};
    horae_future *const outer = run(following_task(&record));
    assert_false(horae_future_cancel_if_waiting(outer));
    assert_pending(inner.future);
    assert_int_equal(horae_future_cancel(outer), HORAE_CANCEL_RUNNING);
    assert_outcome(inner.future, HORAE_CANCELLED);
    assert_ended(&record, 1, HORAE_CANCELLED);
    horae_future_release(outer);
}

static void a_cancel_that_came_before_the_task_returned_reaches_it_too(void **state)
{
    (void)state;
    static test_gate gate;
    static probe record = {.gate = &gate};
    const wrapped outer = start(following_task(&record));
    gate_await(&gate, 1);
    assert_int_equal(horae_future_cancel(outer.future), HORAE_CANCEL_RUNNING);
    gate_open(&gate);
    assert_status(join(outer), HORAE_CANCELLED);
    assert_outcome(inner.future, HORAE_CANCELLED);
}

static void a_cancelled_run_waits_for_a_future_that_is_slow_to_stop(void **state)
{
    (void)state;
    static test_gate gate;
    static probe record = {.gate = &gate};
    const wrapped slow = start(probe_task(&record));
    gate_await(&gate, 1);
    horae_future *const outer = follower_of(slow.future);
    horae_future_cancel(outer);
    assert_pending(outer);
    gate_open(&gate);
    assert_ok(join(slow));
    assert_ok(await_and_release(outer));
}

static void a_task_that_fails_leaves_the_future_alone(void **state)
{
    (void)state;
    probe record = {.error = 3};
    horae_future_release(run(following_task(&record)));
    assert_ended(&record, 1, HORAE_FAILED);
    assert_int_equal(record.finished_error, 3);
    set_inner();
    release_inner();
    assert_int_equal(destroyed, 1);
}

static void a_shared_result_lasts_until_the_last_release(void **state)
{
    for (int last = 0; last < 3; last++) {
        horae_future *futures[3] = {horae_future_retain(inner.future), follower_of(inner.future)};
        futures[2] = follower_of(futures[1]);
        set_inner();
        release_inner();
        for (int i = 1; i <= 3; i++) {
            assert_ptr_equal(result_of(futures[(last + i) % 3]), &destroyed);
            assert_int_equal(destroyed, 0);
            horae_future_release(futures[(last + i) % 3]);
        }
        assert_int_equal(destroyed, 1);
        set_up(state);
    }
}

static void a_shared_result_is_taken_once(void **state)
{
    for (int taker = 0; taker < 3; taker++) {
        horae_future *const futures[] = {horae_future_retain(inner.future),
                                         follower_of(inner.future), follower_of(inner.future)};
        set_inner();
        release_inner();
        void *result;
        assert_ok(horae_future_take(futures[taker], NOW, &result));
        assert_ptr_equal(result, &destroyed);
        for (int i = 0; i < 3; i++) {
            assert_null(result_of(futures[i]));
            assert_status(horae_future_take(futures[i], NOW, &result), HORAE_TOO_LATE);
            horae_future_release(futures[i]);
        }
        assert_int_equal(destroyed, 0);
        set_up(state);
    }
}

static int set_then_follow(void *own, horae_run *run)
{
    horae_run_set_result(run, own, count_call);
    return follow(inner.future, run);
}

static void the_futures_result_replaces_the_tasks_own(void **state)
{
    (void)state;
    atomic_int own = 0;
    horae_future *const outer = run((horae_task){.fn = set_then_follow, .arg = &own});
    set_inner();
    assert_ptr_equal(result_of(outer), &destroyed);
    horae_future_release(outer);
    release_inner();
    assert_int_equal(own, 1);
    assert_int_equal(destroyed, 1);
}

static int fail_if_finished(void *record, horae_run *run)
{
    (void)run;
    return ((probe *)record)->finishes;
}

static void earlier_continuations_may_still_use_the_argument(void **state)
{
    (void)state;
    probe record = {0};
    const horae_task check = {.fn = fail_if_finished, .arg = &record};
    horae_future *const earlier[] = {then(inner.future, check), then(inner.future, check)};
    horae_future_release(run(following_task(&record)));
    set_inner();
    assert_ended(&record, 1, HORAE_OK);
    assert_ok(await_and_release(earlier[0]));
    assert_ok(await_and_release(earlier[1]));
}

static int wait_at_gate(void *arg, horae_run *run)
{
    gate_pass(arg);
    return succeed(arg, run);
}

static void *set_inner_here(void *unused)
{
    horae_promise_set(inner.promise, NULL, NULL);
    return unused;
}

/* The future is done before the task returns, but its continuation is not. */
static void a_run_waits_for_a_continuation_on_another_thread(void **state)
{
    (void)state;
    static test_gate in_task, in_continuation;
    static probe record = {.gate = &in_task};
    horae_future_release(
        then(inner.future, (horae_task){.fn = wait_at_gate, .arg = &in_continuation}));
    const wrapped outer = start(following_task(&record));
    gate_await(&in_task, 1);
    const pthread_t setter = spawn(set_inner_here, NULL);
    gate_await(&in_continuation, 1);
    gate_open(&in_task);
    pthread_join(outer.thread, NULL);
    const int early = record.finishes;
    gate_open(&in_continuation);
    pthread_join(setter, NULL);
    assert_ok(unwrap(outer));
    assert_int_equal(early, 0);
}

static wrapped misuser;
static horae_status answers[5];

static int misuse(void *arg, horae_run *run)
{
    (void)arg;
    answers[0] = horae_run_finish_with(NULL, inner.future);
    answers[1] = horae_run_finish_with(run, NULL);
    answers[2] = horae_run_finish_with(run, misuser.future);
    answers[3] = horae_run_finish_with(run, inner.future);
    answers[4] = horae_run_finish_with(run, inner.future);
    return 0;
}

static void misuse_is_refused(void **state)
{
    (void)state;
    misuser = wrap((horae_task){.fn = misuse});
    assert_ok(horae_future_task_run(misuser.runnable));
    const horae_status expected[] = {HORAE_INVALID, HORAE_INVALID, HORAE_DEADLOCK, HORAE_OK,
                                     HORAE_INVALID};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_status(answers[i], expected[i]);
    assert_pending(misuser.future);
    set_inner();
    assert_ok(unwrap(misuser));
}

static void a_continuation_can_compose(void **state)
{
    (void)state;
    const promised first = new_promise();
    horae_future *const composed =
        then(first.future, (horae_task){.fn = follow, .arg = inner.future});
    end_as(first, HORAE_OK, 0);
    release_promise(first);
    assert_pending(composed);
    set_inner();
    assert_ptr_equal(result_of(composed), &destroyed);
    horae_future_release(composed);
}

/* Each link is kept alive only by the run that comes after it. */
static horae_future *long_chain(void)
{
    horae_future *last = horae_future_retain(inner.future);
    for (int i = 0; i < MANY; i++) {
        horae_future *const next = follower_of(last);
        horae_future_release(last);
        last = next;
    }
    return last;
}

static void a_long_chain_completes(void **state)
{
    (void)state;
    horae_future *const last = long_chain();
    set_inner();
    release_inner();
    assert_ptr_equal(result_of(last), &destroyed);
    horae_future_release(last);
    assert_int_equal(destroyed, 1);
}

static void a_long_chain_is_cancelled_from_its_far_end(void **state)
{
    (void)state;
    horae_future *const last = long_chain();
    assert_ok(horae_future_cancel_and_wait(last));
    assert_outcome(inner.future, HORAE_CANCELLED);
    assert_status(await_and_release(last), HORAE_CANCELLED);
}

static void a_long_chain_fails_when_its_promise_is_abandoned(void **state)
{
    (void)state;
    horae_future *const last = long_chain();
    release_inner();
    assert_int_equal(horae_future_error(last), HORAE_CANCELLED);
    assert_status(await_and_release(last), HORAE_FAILED);
}

static void a_forked_child_cannot_end_an_inherited_run(void **state)
{
    (void)state;
    probe record = {0};
    horae_future *const outer = run(following_task(&record));
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        horae_future_cancel(outer);
        horae_promise_set(inner.promise, NULL, NULL);
        _exit(horae_future_get(outer, HORAE_FOREVER, NULL) != HORAE_SHUT_DOWN || record.cleanups);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    set_inner();
    assert_ok(await_and_release(outer));
    assert_int_equal(status, 0);
}

static void a_pool_counts_it_as_running_but_lends_it_no_thread(void **state)
{
    (void)state;
    static probe record;
    horae_executor *const pool = new_executor(horae_single_thread());
    horae_future *next;
    assert_ok(horae_execute(pool, following_task(&record)));
    assert_ok(horae_submit(pool, (horae_task){.fn = succeed}, &next));
    assert_ok(await_and_release(next));
    horae_executor_shutdown(pool);
    assert_status(horae_executor_await_termination(pool, horae_ms(5)), HORAE_TIMED_OUT);
    assert_int_equal(horae_executor_stats(pool).queued, 0);
    set_inner();
    assert_ok(horae_executor_await_termination(pool, HORAE_FOREVER));
    assert_ended(&record, 1, HORAE_OK);
    assert_int_equal(horae_executor_stats(pool).runs, 2);
    horae_executor_destroy(pool);
}

static void a_caller_that_runs_it_does_not_wait_for_the_future(void **state)
{
    (void)state;
    static test_gate gate;
    static probe busy = {.gate = &gate}, record;
    horae_executor *const pool =
        new_executor((horae_executor_options){.core_threads = 1,
                                              .queue = HORAE_QUEUE_SYNCHRONOUS,
                                              .rejection = HORAE_REJECT_CALLER_RUNS});
    assert_ok(horae_execute(pool, probe_task(&busy)));
    gate_await(&gate, 1);
    assert_ok(horae_execute(pool, following_task(&record)));
    gate_open(&gate);
    assert_true(record.runs == 1 && record.cleanups == 0);
    horae_executor_shutdown_now(pool);
    horae_executor_destroy(pool);
    assert_outcome(inner.future, HORAE_CANCELLED);
    assert_ended(&record, 1, HORAE_CANCELLED);
}

/* Each link is a task that submits the next, as a recursive thenCompose does. */
static int descend(void *pool, horae_run *run)
{
    static int depth;
    if (++depth == MANY)
        return follow(inner.future, run);
    horae_future *next;
    horae_status status = horae_submit(pool, (horae_task){.fn = descend, .arg = pool}, &next);
    if (status == HORAE_OK)
        status = horae_run_finish_with(run, next);
    horae_future_release(next);
    return (int)status;
}

static void a_long_chain_unwinds_on_a_worker(void **state)
{
    (void)state;
    horae_executor *const pool = new_executor(horae_single_thread());
    set_inner();
    horae_future *first;
    assert_ok(horae_submit(pool, (horae_task){.fn = descend, .arg = pool}, &first));
    assert_ok(horae_future_get(first, HORAE_FOREVER, NULL));
    assert_ptr_equal(result_of(first), &destroyed);
    horae_future_release(first);
    horae_executor_destroy(pool);
    release_inner();
    assert_int_equal(destroyed, 1);
}

#define inner_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static horae_run *latest_run;

typedef struct {
    horae_group *group;
    size_t counted;
    bool other_was_asked;
} second_cancel;

static int cancel_again(void *arg, horae_run *run)
{
    (void)run;
    second_cancel *const self = arg;
    self->counted = horae_group_cancel(self->group);
    self->other_was_asked = horae_run_should_stop(latest_run);
    return 0;
}

static int finish_with_arg(void *future, horae_run *run)
{
    latest_run = run;
    return (int)horae_run_finish_with(run, future);
}

static void a_cancel_of_a_group_during_another_finds_every_run_asked_to_stop(void **state)
{
    (void)state;
    horae_scheduler *const loop = new_scheduler((horae_scheduler_options){.caller_driven = true});
    second_cancel second = {0};
    horae_promise *promises[2];
    horae_future *futures[2];
    assert_ok(horae_group_create(horae_scheduler_executor(loop), NULL, &second.group));
    for (int i = 0; i < 2; i++) {
        assert_ok(horae_promise_create(&promises[i], &futures[i]));
        assert_ok(horae_group_submit(second.group,
                                     (horae_task){.fn = finish_with_arg, .arg = futures[i]}, NULL));
    }
    assert_ok(horae_future_then(futures[0], NULL, (horae_task){.fn = cancel_again, .arg = &second},
                                NULL));
    assert_ok(horae_scheduler_run_due(loop, 0, NULL));
    assert_int_equal(horae_group_cancel(second.group), 2);
    assert_int_equal(second.counted, 0);
    assert_true(second.other_was_asked);
    assert_outcome(futures[1], HORAE_CANCELLED);
    for (int i = 0; i < 2; i++) {
        horae_future_release(futures[i]);
        horae_promise_release(promises[i]);
    }
    horae_group_destroy(second.group);
    horae_scheduler_destroy(loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        inner_test(a_run_ends_as_its_future_does_or_did),
        inner_test(it_counts_as_running_and_a_cancel_reaches_its_future),
        inner_test(a_cancel_that_came_before_the_task_returned_reaches_it_too),
        inner_test(a_cancelled_run_waits_for_a_future_that_is_slow_to_stop),
        inner_test(a_task_that_fails_leaves_the_future_alone),
        inner_test(a_shared_result_lasts_until_the_last_release),
        inner_test(a_shared_result_is_taken_once),
        inner_test(the_futures_result_replaces_the_tasks_own),
        inner_test(earlier_continuations_may_still_use_the_argument),
        inner_test(a_run_waits_for_a_continuation_on_another_thread),
        inner_test(misuse_is_refused),
        inner_test(a_continuation_can_compose),
        inner_test(a_long_chain_completes),
        inner_test(a_long_chain_is_cancelled_from_its_far_end),
        inner_test(a_long_chain_fails_when_its_promise_is_abandoned),
        inner_test(a_forked_child_cannot_end_an_inherited_run),
        inner_test(a_pool_counts_it_as_running_but_lends_it_no_thread),
        inner_test(a_caller_that_runs_it_does_not_wait_for_the_future),
        inner_test(a_long_chain_unwinds_on_a_worker),
        cmocka_unit_test(a_cancel_of_a_group_during_another_finds_every_run_asked_to_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
