/* horae_invoke_all and horae_invoke_any. */
#include "tests/executor/support.h"

enum { SIZE = 4 };

typedef struct {
    probe records[SIZE];
    horae_task tasks[SIZE];
    horae_future *futures[SIZE];
} batch;

static void fill(batch *made)
{
    *made = (batch){0};
    for (size_t i = 0; i < SIZE; i++)
        made->tasks[i] = probe_task(&made->records[i]);
}

static int run_until_stopped(void *record, horae_run *run)
{
    ((probe *)record)->runs++;
    return sleep_until_stopped(NULL, run);
}

static void release_futures(const batch *made)
{
    for (size_t i = 0; i < SIZE; i++)
        horae_future_release(made->futures[i]);
}

/* Calls horae_invoke_any or horae_invoke_all, and asks for no futures. */
static horae_status invoke(bool any, horae_executor *pool, const batch *made,
                           horae_duration timeout)
{
    return any ? horae_invoke_any(pool, made->tasks, SIZE, timeout, NULL)
               : horae_invoke_all(pool, made->tasks, SIZE, timeout, NULL);
}

static void all_returns_done_futures_in_order_whatever_their_outcomes(void **state)
{
    (void)state;
    batch made;
    fill(&made);
    for (int i = 0; i < SIZE; i++)
        made.records[i].error = i;
    horae_executor *const pool = new_executor(horae_fixed_pool(2));
    assert_ok(horae_invoke_all(pool, made.tasks, SIZE, HORAE_FOREVER, made.futures));
    for (int i = 0; i < SIZE; i++) {
        assert_ended(&made.records[i], 1, i ? HORAE_FAILED : HORAE_OK);
        assert_true(horae_future_is_done(made.futures[i]));
        assert_int_equal(horae_future_error(made.futures[i]), i);
    }
    release_futures(&made);
    assert_ok(horae_invoke_all(pool, NULL, 0, NOW, NULL));
    horae_executor_destroy(pool);
}

static void a_timeout_cancels_what_is_left_and_waits_for_it(void **state)
{
    (void)state;
    for (int any = 0; any < 2; any++) {
        batch made;
        fill(&made);
        made.tasks[0].fn = run_until_stopped;
        horae_executor *const pool = new_executor(horae_single_thread());
        const int64_t began = horae_clock_now(NULL).ns;
        assert_status(invoke(any, pool, &made, horae_ms(20)), HORAE_TIMED_OUT);
        assert_true(horae_clock_now(NULL).ns - began >= horae_ms(20).ns);
        assert_int_equal(made.records[0].cleanups, 1);
        for (size_t i = 1; i < SIZE; i++)
            assert_ended(&made.records[i], 0, HORAE_CANCELLED);
        horae_executor_destroy(pool);
    }
}

static void the_timeout_also_ends_a_blocked_submit_or_one_never_begun(void **state)
{
    (void)state;
    blocker busy = {0};
    horae_executor *const pool = new_executor((horae_executor_options){
        .core_threads = 1, .queue_capacity = 1, .rejection = HORAE_REJECT_BLOCK});
    occupy(pool, &busy, 1);
    for (int variant = 0; variant < 4; variant++) {
        batch made;
        fill(&made);
        assert_status(invoke(variant % 2, pool, &made, variant < 2 ? NOW : A_MOMENT),
                      HORAE_TIMED_OUT);
        for (size_t i = 0; i < SIZE; i++)
            assert_ended(&made.records[i], 0, HORAE_CANCELLED);
    }
    finish(pool, &busy);
}

static void a_refused_submit_ends_the_batch_and_every_task_is_cleaned_up(void **state)
{
    (void)state;
    blocker busy = {0};
    batch made;
    horae_executor *const pool =
        new_executor((horae_executor_options){.core_threads = 1, .queue_capacity = 2});
    occupy(pool, &busy, 1);
    fill(&made);
    assert_status(horae_invoke_all(pool, made.tasks, SIZE, HORAE_FOREVER, made.futures),
                  HORAE_REJECTED);
    for (size_t i = 0; i < SIZE; i++) {
        assert_ended(&made.records[i], 0, HORAE_CANCELLED);
        assert_outcome(made.futures[i], i < 2 ? HORAE_CANCELLED : HORAE_INVALID);
    }
    release_futures(&made);

    fill(&made);
    assert_status(horae_invoke_any(pool, made.tasks, SIZE, HORAE_FOREVER, made.futures),
                  HORAE_REJECTED);
    assert_null(made.futures[0]);
    for (size_t i = 0; i < SIZE; i++)
        assert_ended(&made.records[i], 0, HORAE_CANCELLED);
    finish(pool, &busy);
}

typedef struct {
    bool any;
    horae_executor *pool;
    batch made;
} caller;

static int expect_interruption(void *arg, horae_run *run)
{
    (void)run;
    caller *const self = arg;
    return invoke(self->any, self->pool, &self->made, HORAE_FOREVER) != HORAE_INTERRUPTED;
}

static void stopping_the_caller_cancels_its_batch(void **state)
{
    (void)state;
    for (int any = 0; any < 2; any++) {
        caller self = {.any = any, .pool = new_executor(horae_fixed_pool(2))};
        fill(&self.made);
        self.made.tasks[0].fn = run_until_stopped;
        horae_future *const future =
            submit(self.pool, (horae_task){.fn = expect_interruption, .arg = &self});
        assert_eventually(self.made.records[0].runs == 1 && STATS(self.pool).queued == SIZE - 1);
        horae_future_cancel(future);
        assert_ok(await_and_release(future));
        assert_ended(&self.made.records[0], 1, HORAE_CANCELLED);
        horae_executor_destroy(self.pool);
    }
}

static int yield_own_record(void *record, horae_run *run)
{
    horae_run_set_result(run, record, NULL);
    return 0;
}

static void any_passes_over_failures_for_the_first_success_and_cancels_the_rest(void **state)
{
    (void)state;
    batch made;
    void *result;
    horae_future *winner;
    fill(&made);
    made.tasks[0].fn = made.tasks[3].fn = run_until_stopped;
    made.records[1].error = 1;
    made.tasks[2].fn = yield_own_record;
    horae_executor *const pool = new_executor(horae_fixed_pool(2));
    assert_ok(horae_invoke_any(pool, made.tasks, SIZE, HORAE_FOREVER, &winner));
    assert_ok(horae_future_get(winner, NOW, &result));
    assert_ptr_equal(result, &made.records[2]);
    assert_ended(&made.records[0], 1, HORAE_CANCELLED);
    assert_ended(&made.records[1], 1, HORAE_FAILED);
    assert_status(made.records[3].outcome, HORAE_CANCELLED);
    horae_future_release(winner);
    horae_executor_destroy(pool);
}

static void with_no_success_any_has_the_outcome_of_the_last_to_end(void **state)
{
    (void)state;
    batch made;
    horae_future *winner;
    fill(&made);
    for (int i = 0; i < SIZE; i++)
        made.records[i].error = 10 + i;
    horae_executor *const pool = new_executor(horae_single_thread());
    assert_status(horae_invoke_any(pool, made.tasks, SIZE, HORAE_FOREVER, &winner), HORAE_FAILED);
    assert_int_equal(horae_future_error(winner), 10 + SIZE - 1);
    horae_future_release(winner);
    horae_executor_destroy(pool);
}

static void any_submits_no_more_once_its_caller_has_run_a_success(void **state)
{
    (void)state;
    blocker busy = {0};
    batch made;
    fill(&made);
    made.records[0].error = 1;
    horae_executor *const pool =
        new_executor((horae_executor_options){.core_threads = 1,
                                              .queue = HORAE_QUEUE_SYNCHRONOUS,
                                              .rejection = HORAE_REJECT_CALLER_RUNS});
    occupy(pool, &busy, 1);
    assert_ok(invoke(true, pool, &made, HORAE_FOREVER));
    assert_ended(&made.records[1], 1, HORAE_OK);
    assert_ended(&made.records[2], 0, HORAE_CANCELLED);
    finish(pool, &busy);
}

static horae_status refuse_once_the_queue_has_run(void *busy, const horae_rejected_task *task)
{
    gate_open(&((blocker *)busy)->gate);
    for (const int64_t end = patience_ends(); STATS(task->executor).completed < 2;)
        if (!keep_waiting(end))
            break;
    return HORAE_REJECTED;
}

static void for_any_a_success_outweighs_a_later_refusal(void **state)
{
    (void)state;
    blocker busy = {0};
    batch made;
    fill(&made);
    horae_executor *const pool = new_executor((horae_executor_options){
        .core_threads = 1,
        .queue_capacity = 1,
        .rejection = HORAE_REJECT_CUSTOM,
        .hooks = {.context = &busy, .rejected = refuse_once_the_queue_has_run}});
    occupy(pool, &busy, 1);
    assert_ok(invoke(true, pool, &made, HORAE_FOREVER));
    assert_ended(&made.records[0], 1, HORAE_OK);
    assert_ended(&made.records[1], 0, HORAE_CANCELLED);
    finish(pool, &busy);
}

static void bad_input_touches_no_task(void **state)
{
    (void)state;
    batch made;
    fill(&made);
    horae_executor *const pool = new_executor(horae_single_thread());
    assert_status(invoke(false, NULL, &made, HORAE_FOREVER), HORAE_INVALID);
    assert_status(invoke(true, NULL, &made, HORAE_FOREVER), HORAE_INVALID);
    assert_status(horae_invoke_all(pool, NULL, 1, HORAE_FOREVER, NULL), HORAE_INVALID);
    assert_status(horae_invoke_any(pool, NULL, 1, HORAE_FOREVER, NULL), HORAE_INVALID);
    assert_status(horae_invoke_any(pool, made.tasks, 0, HORAE_FOREVER, NULL), HORAE_INVALID);
    made.tasks[SIZE - 1].fn = NULL;
    assert_status(invoke(false, pool, &made, HORAE_FOREVER), HORAE_INVALID);
    assert_status(invoke(true, pool, &made, HORAE_FOREVER), HORAE_INVALID);
    horae_executor_destroy(pool);
    for (size_t i = 0; i < SIZE; i++)
        assert_untouched(&made.records[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_returns_done_futures_in_order_whatever_their_outcomes),
        cmocka_unit_test(a_timeout_cancels_what_is_left_and_waits_for_it),
        cmocka_unit_test(the_timeout_also_ends_a_blocked_submit_or_one_never_begun),
        cmocka_unit_test(a_refused_submit_ends_the_batch_and_every_task_is_cleaned_up),
        cmocka_unit_test(stopping_the_caller_cancels_its_batch),
        cmocka_unit_test(any_passes_over_failures_for_the_first_success_and_cancels_the_rest),
        cmocka_unit_test(with_no_success_any_has_the_outcome_of_the_last_to_end),
        cmocka_unit_test(any_submits_no_more_once_its_caller_has_run_a_success),
        cmocka_unit_test(for_any_a_success_outweighs_a_later_refusal),
        cmocka_unit_test(bad_input_touches_no_task),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
