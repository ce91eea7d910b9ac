/* Every rejection policy, on every kind of queue. */
#include "futures/out.h"
#include "tests/executor/support.h"

enum { ROOM = 2 };

/* One busy worker, and a full queue. In a priority queue the oldest task is not at the head. */
typedef struct {
    horae_executor *pool;
    size_t room;
    blocker busy;
    probe waiting[ROOM], newcomer;
    horae_future *futures[ROOM], *future;
} full_pool;

static void saturate(void **state, full_pool *full, horae_executor_options options)
{
    options.core_threads = 1;
    options.queue = *(const horae_queue_kind *)*state;
    options.queue_capacity = options.queue == HORAE_QUEUE_SYNCHRONOUS ? 0 : ROOM;
    *full = (full_pool){.pool = new_executor(options), .room = options.queue_capacity};
    occupy(full->pool, &full->busy, 1);
    for (size_t i = 0; i < full->room; i++) {
        horae_task task = probe_task(&full->waiting[i]);
        task.priority = (int)i;
        full->futures[i] = submit(full->pool, task);
    }
    assert_int_equal(STATS(full->pool).saturated, 0);
}

static void saturate_under(void **state, full_pool *full, horae_rejection rejection)
{
    saturate(state, full, (horae_executor_options){.rejection = rejection});
}

static horae_status submit_newcomer(void *arg)
{
    full_pool *const full = arg;
    return horae_submit(full->pool, probe_task(&full->newcomer), &full->future);
}

/* Checks that the first `evicted` waiting tasks were cancelled, and that the others run. */
static void drain(full_pool *full, size_t evicted)
{
    finish(full->pool, &full->busy);
    for (size_t i = 0; i < full->room; i++) {
        const horae_status outcome = i < evicted ? HORAE_CANCELLED : HORAE_OK;
        assert_status(await_and_release(full->futures[i]), outcome);
        assert_ended(&full->waiting[i], i >= evicted, outcome);
    }
    horae_future_release(full->future);
}

static void assert_totals_besides_the_fill(full_pool *full, int completed, uint64_t cancelled,
                                           uint64_t rejected)
{
    gate_open(&full->busy.gate);
    assert_totals(full->pool, 1 + full->room + (uint64_t)completed, 0, cancelled, rejected);
    assert_int_equal(STATS(full->pool).saturated, 1);
}

static void abort_leaves_the_task_with_the_caller(void **state)
{
    full_pool full;
    saturate_under(state, &full, HORAE_REJECT_ABORT);
    assert_status(submit_newcomer(&full), HORAE_REJECTED);
    assert_null(full.future);
    assert_totals_besides_the_fill(&full, 0, 0, 1);
    drain(&full, 0);
    assert_untouched(&full.newcomer);
}

static void get_on_a_discarded_task_is_cancelled_at_once(void **state)
{
    full_pool full;
    saturate_under(state, &full, HORAE_REJECT_DISCARD);
    assert_ok(submit_newcomer(&full));
    assert_outcome(full.future, HORAE_CANCELLED);
    assert_ended(&full.newcomer, 0, HORAE_CANCELLED);
    assert_totals_besides_the_fill(&full, 0, 1, 0);
    drain(&full, 0);
}

static void discard_oldest_evicts_the_earliest_accepted_or_with_none_the_newcomer(void **state)
{
    full_pool full;
    saturate_under(state, &full, HORAE_REJECT_DISCARD_OLDEST);
    assert_ok(submit_newcomer(&full));
    assert_outcome(full.room ? full.futures[0] : full.future, HORAE_CANCELLED);
    assert_ended(full.room ? &full.waiting[0] : &full.newcomer, 0, HORAE_CANCELLED);
    assert_int_equal(STATS(full.pool).queued, full.room);
    assert_totals_besides_the_fill(&full, 0, 1, 0);
    drain(&full, 1);
    assert_int_equal(full.newcomer.runs, full.room > 0);
}

static void discard_oldest_passes_over_a_task_that_has_started(void **state)
{
    full_pool full;
    blocker second = {0};
    saturate_under(state, &full, HORAE_REJECT_DISCARD_OLDEST);
    gate_open(&full.busy.gate);
    assert_totals(full.pool, 1 + full.room, 0, 0, 0);
    occupy(full.pool, &second, 1);
    for (size_t i = 0; i < full.room + 5; i++)
        assert_ok(horae_execute(full.pool, probe_task(&full.newcomer)));
    assert_int_equal(full.newcomer.cleanups, 5);
    gate_open(&second.gate);
    drain(&full, 0);
    assert_ended(&second.record, 1, HORAE_OK);
    assert_int_equal(full.newcomer.runs, full.room);
}

static void count_hook(void *counter, const horae_run_info *run)
{
    (void)run;
    count_call(counter);
}

static void caller_runs_runs_it_in_the_submit_without_the_workers_hooks(void **state)
{
    full_pool full;
    atomic_int hooked = 0;
    saturate(state, &full,
             (horae_executor_options){
                 .rejection = HORAE_REJECT_CALLER_RUNS,
                 .hooks = {.context = &hooked, .before_run = count_hook, .after_run = count_hook}});
    assert_ok(submit_newcomer(&full));
    assert_outcome(full.future, HORAE_OK);
    assert_ended(&full.newcomer, 1, HORAE_OK);
    assert_int_equal(hooked, 1);
    assert_int_equal(STATS(full.pool).queued, full.room);
    assert_totals_besides_the_fill(&full, 1, 0, 0);
    drain(&full, 0);
}

static void a_task_run_by_its_caller_can_be_stopped_and_delays_termination(void **state)
{
    full_pool full;
    test_gate gate = {0};
    side_call caller;
    saturate_under(state, &full, HORAE_REJECT_CALLER_RUNS);
    full.newcomer = (probe){.gate = &gate, .gives_up = true};
    start_blocking(&caller, submit_newcomer, &full);
    gate_await(&gate, 1);
    assert_int_equal(STATS(full.pool).active_threads, 1);
    assert_int_equal(horae_executor_shutdown_now(full.pool), full.room);
    gate_open(&full.busy.gate);
    assert_status(horae_executor_await_termination(full.pool, A_MOMENT), HORAE_TIMED_OUT);
    gate_open(&gate);
    assert_ok(horae_executor_await_termination(full.pool, HORAE_FOREVER));
    assert_ended(&full.newcomer, 1, HORAE_CANCELLED);
    assert_ok(join_call(&caller));
    drain(&full, ROOM);
}

static void block_newcomer(void **state, full_pool *full, side_call *submitter)
{
    saturate_under(state, full, HORAE_REJECT_BLOCK);
    start_blocking(submitter, submit_newcomer, full);
    assert_eventually(STATS(full->pool).saturated == 1);
}

static void block_waits_for_a_task_to_end(void **state)
{
    full_pool full;
    side_call submitter;
    block_newcomer(state, &full, &submitter);
    assert_untouched(&full.newcomer);
    gate_open(&full.busy.gate);
    assert_ok(join_call(&submitter));
    assert_totals_besides_the_fill(&full, 1, 0, 0);
    drain(&full, 0);
    assert_ended(&full.newcomer, 1, HORAE_OK);
}

static void block_takes_the_room_that_a_cancel_or_a_resize_makes(void **state)
{
    for (int cancels = 0; cancels < 2; cancels++) {
        full_pool full;
        side_call submitter;
        block_newcomer(state, &full, &submitter);
        if (cancels && full.room > 0)
            horae_future_cancel(full.futures[0]);
        else
            assert_ok(horae_executor_resize(full.pool, 1, 2));
        assert_ok(join_call(&submitter));
        drain(&full, (size_t)cancels);
        assert_ended(&full.newcomer, 1, HORAE_OK);
    }
}

static void a_blocked_submitter_wakes_when_the_pool_shuts_down(void **state)
{
    full_pool full;
    side_call submitter;
    block_newcomer(state, &full, &submitter);
    horae_executor_shutdown(full.pool);
    assert_status(join_call(&submitter), HORAE_SHUT_DOWN);
    assert_null(full.future);
    assert_totals_besides_the_fill(&full, 0, 0, 1);
    drain(&full, 0);
    assert_untouched(&full.newcomer);
}

static void block_gives_up_after_its_timeout(void **state)
{
    full_pool full;
    saturate(state, &full,
             (horae_executor_options){.rejection = HORAE_REJECT_BLOCK, .block_timeout = A_MOMENT});
    const int64_t began = horae_clock_now(NULL).ns;
    assert_status(submit_newcomer(&full), HORAE_TIMED_OUT);
    assert_true(horae_clock_now(NULL).ns - began >= A_MOMENT.ns);
    assert_totals_besides_the_fill(&full, 0, 0, 1);
    drain(&full, 0);
    assert_untouched(&full.newcomer);
}

static int expect_interrupted_submit(void *full, horae_run *run)
{
    (void)run;
    return submit_newcomer(full) != HORAE_INTERRUPTED;
}

static horae_status wait_for_ever(void *queue, const horae_rejected_task *task)
{
    (void)task;
    void *item;
    return horae_queue_take(queue, HORAE_FOREVER, &item);
}

static void a_stop_interrupts_a_submit_that_blocks_or_whose_handler_does(void **state)
{
    horae_queue *empty;
    assert_ok(horae_queue_create(NULL, &empty));
    const horae_executor_options cases[] = {
        {.rejection = HORAE_REJECT_BLOCK},
        {.rejection = HORAE_REJECT_CUSTOM, .hooks = {.context = empty, .rejected = wait_for_ever}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        full_pool full;
        saturate(state, &full, cases[i]);
        horae_executor *const other = new_executor(horae_single_thread());
        horae_future *const future =
            submit(other, (horae_task){.fn = expect_interrupted_submit, .arg = &full});
        assert_eventually(STATS(full.pool).saturated == 1);
        horae_future_cancel(future);
        assert_ok(await_and_release(future));
        horae_executor_destroy(other);
        drain(&full, 0);
        assert_untouched(&full.newcomer);
    }
    horae_queue_destroy(empty, NULL);
}

typedef struct {
    horae_status answer;
    horae_executor *overflow;
    horae_rejected_task seen;
    size_t queued;
} handler;

static horae_status handle(void *context, const horae_rejected_task *task)
{
    handler *const self = context;
    self->seen = *task;
    self->queued = STATS(task->executor).queued;
    return self->overflow ? horae_submit(self->overflow, task->task, task->future) : self->answer;
}

static void saturate_with(void **state, full_pool *full, handler *custom)
{
    saturate(state, full,
             (horae_executor_options){.rejection = HORAE_REJECT_CUSTOM,
                                      .hooks = {.context = custom, .rejected = handle}});
}

static void a_handler_sees_the_task_and_the_pool_and_answers_for_the_submit(void **state)
{
    full_pool full;
    handler custom = {.answer = HORAE_TOO_LATE};
    saturate_with(state, &full, &custom);
    assert_status(submit_newcomer(&full), HORAE_TOO_LATE);
    assert_null(full.future);
    assert_ptr_equal(custom.seen.executor, full.pool);
    assert_ptr_equal(custom.seen.task.arg, &full.newcomer);
    assert_ptr_equal(custom.seen.future, &full.future);
    assert_int_equal(custom.seen.delay.ns, 0);
    assert_false(custom.seen.repeats);
    assert_int_equal(custom.queued, full.room);
    assert_totals_besides_the_fill(&full, 0, 0, 1);
    drain(&full, 0);
    assert_untouched(&full.newcomer);
}

static void a_handler_that_keeps_the_task_and_sets_no_future_yields_a_cancelled_one(void **state)
{
    full_pool full;
    handler custom = {.answer = HORAE_OK};
    saturate_with(state, &full, &custom);
    assert_ok(submit_newcomer(&full));
    assert_outcome(full.future, HORAE_CANCELLED);
    horae_task named = probe_task(&full.newcomer);
    named.name = "named";
    assert_ok(horae_execute(full.pool, named));
    assert_null(custom.seen.future);
    drain(&full, 0);
    assert_untouched(&full.newcomer);
}

static void a_handler_can_pass_the_task_and_its_future_to_another_pool(void **state)
{
    full_pool full;
    handler custom = {.overflow = new_executor(horae_single_thread())};
    saturate_with(state, &full, &custom);
    assert_ok(submit_newcomer(&full));
    assert_ok(horae_future_get(full.future, HORAE_FOREVER, NULL));
    assert_totals_besides_the_fill(&full, 0, 0, 1);
    drain(&full, 0);
    horae_executor_destroy(custom.overflow);
    assert_ended(&full.newcomer, 1, HORAE_OK);
}

static horae_status spill_or_drop(void *overflow, const horae_rejected_task *task)
{
    horae_executor *const pool = overflow;
    if (horae_submit(pool, task->task, task->future) == HORAE_OK)
        horae_executor_destroy(pool); /* so the task ends before the submit returns */
    else
        task->task.cleanup(task->task.arg);
    return HORAE_OK;
}

static void saturate_spilling(void **state, full_pool *full, horae_executor *overflow)
{
    saturate(state, full,
             (horae_executor_options){.rejection = HORAE_REJECT_CUSTOM,
                                      .hooks = {.context = overflow, .rejected = spill_or_drop}});
}

static void release_and_clear(void *slot)
{
    horae_future **const future = slot;
    horae_future_release(*future);
    *future = NULL;
}

static void the_future_is_left_alone_once_a_handler_has_the_task(void **state)
{
    for (int dropped = 0; dropped <= 1; dropped++) {
        full_pool full;
        saturate_spilling(state, &full, dropped ? NULL : new_executor(horae_single_thread()));
        horae_future *future;
        const horae_task task = {.fn = succeed, .arg = &future, .cleanup = release_and_clear};
        assert_ok(horae_submit(full.pool, task, &future));
        assert_null(future);
        drain(&full, 0);
    }
}

static void a_handler_that_drops_what_it_cannot_pass_on_yields_a_cancelled_future(void **state)
{
    full_pool full;
    saturate_spilling(state, &full, NULL);
    for (int i = 1; i <= 2; i++) {
        horae_future *future, *any, *next;
        assert_ok(horae_submit(full.pool, probe_task(&full.newcomer), &future));
        assert_int_equal(full.newcomer.cleanups, i);
        void *result = &full;
        assert_status(horae_future_take(future, NOW, &result), HORAE_CANCELLED);
        assert_null(result);
        assert_int_equal(horae_future_cancel(future), HORAE_CANCEL_TOO_LATE);
        assert_ok(horae_future_then(future, NULL, (horae_task){.fn = succeed}, &next));
        assert_ok(horae_future_any(&future, 1, &any));
        assert_true(horae_future_is_done(next) && horae_future_is_done(any));
        horae_future_release(any);
        horae_future_release(next);
        horae_future_release(future);
    }
    drain(&full, 0);
}

static horae_status time_out_elsewhere(const horae_rejected_task *task)
{
    horae_executor *const other = new_executor(horae_single_thread());
    blocker busy = {0};
    occupy(other, &busy, 1);
    const horae_status status = horae_invoke_any(other, &task->task, 1, horae_ms(20), task->future);
    finish(other, &busy);
    return status;
}

static horae_status fail_to_set_the_future(void *ways_left, const horae_rejected_task *task)
{
    switch (--*(int *)ways_left) {
    case 4:
        return time_out_elsewhere(task) != HORAE_TIMED_OUT;
    case 3:
        return horae_invoke_all(NULL, &task->task, 1, NOW, task->future) != HORAE_INVALID;
    case 2:
        return horae_invoke_any(NULL, &task->task, 1, NOW, task->future) != HORAE_INVALID;
    case 1:
        return horae_future_any(NULL, 0, task->future) != HORAE_INVALID;
    default:
        *task->future = NULL;
        return HORAE_OK;
    }
}

static void no_failing_call_in_a_handler_takes_the_cancelled_future_away(void **state)
{
    full_pool full;
    int ways_left = 5;
    saturate(state, &full,
             (horae_executor_options){
                 .rejection = HORAE_REJECT_CUSTOM,
                 .hooks = {.context = &ways_left, .rejected = fail_to_set_the_future}});
    const horae_task task = {.fn = succeed};
    horae_future *future;
    while (ways_left > 1) {
        assert_ok(horae_submit(full.pool, task, &future));
        assert_outcome(future, HORAE_CANCELLED);
    }
    assert_ok(horae_invoke_all(full.pool, &task, 1, HORAE_FOREVER, &future));
    assert_outcome(future, HORAE_CANCELLED);
    drain(&full, 0);
}

/* Before this task sleeps, its wait searches the futures that it depends on for a deadlock. */
static int await_both(void *futures, horae_run *run)
{
    (void)run;
    horae_future *all;
    if (horae_future_all(futures, 2, &all) != HORAE_OK)
        return 1;
    return await_and_release(all) != HORAE_CANCELLED;
}

static void a_wait_leaves_the_shared_cancelled_future_untouched(void **state)
{
    (void)state;
    horae_scheduler *const timers = new_scheduler((horae_scheduler_options){.threads = 2});
    horae_future *futures[2] = {NULL, &hr_cancelled.task};
    assert_ok(horae_schedule(timers, (horae_task){.fn = succeed}, horae_ms(50), &futures[0]));
    assert_ok(
        run_on(horae_scheduler_executor(timers), (horae_task){.fn = await_both, .arg = futures}));
    assert_int_equal(hr_cancelled.task.references, 0);
    horae_future_release(futures[0]);
    horae_scheduler_destroy(timers);
}

static void after_shutdown_every_policy_refuses(void **state)
{
    for (horae_rejection policy = HORAE_REJECT_ABORT; policy <= HORAE_REJECT_CUSTOM; policy++) {
        full_pool full;
        handler custom = {.answer = HORAE_OK};
        if (policy == HORAE_REJECT_CUSTOM)
            saturate_with(state, &full, &custom);
        else
            saturate_under(state, &full, policy);
        horae_executor_shutdown(full.pool);
        assert_status(submit_newcomer(&full), HORAE_SHUT_DOWN);
        assert_null(full.future);
        assert_int_equal(STATS(full.pool).saturated, 0);
        drain(&full, 0);
        assert_untouched(&full.newcomer);
    }
}

static int run_on_queue(const char *name, horae_queue_kind kind)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(abort_leaves_the_task_with_the_caller, &kind),
        cmocka_unit_test_prestate(get_on_a_discarded_task_is_cancelled_at_once, &kind),
        cmocka_unit_test_prestate(
            discard_oldest_evicts_the_earliest_accepted_or_with_none_the_newcomer, &kind),
        cmocka_unit_test_prestate(discard_oldest_passes_over_a_task_that_has_started, &kind),
        cmocka_unit_test_prestate(caller_runs_runs_it_in_the_submit_without_the_workers_hooks,
                                  &kind),
        cmocka_unit_test_prestate(a_task_run_by_its_caller_can_be_stopped_and_delays_termination,
                                  &kind),
        cmocka_unit_test_prestate(block_waits_for_a_task_to_end, &kind),
        cmocka_unit_test_prestate(block_takes_the_room_that_a_cancel_or_a_resize_makes, &kind),
        cmocka_unit_test_prestate(a_blocked_submitter_wakes_when_the_pool_shuts_down, &kind),
        cmocka_unit_test_prestate(block_gives_up_after_its_timeout, &kind),
        cmocka_unit_test_prestate(a_stop_interrupts_a_submit_that_blocks_or_whose_handler_does,
                                  &kind),
        cmocka_unit_test_prestate(a_handler_sees_the_task_and_the_pool_and_answers_for_the_submit,
                                  &kind),
        cmocka_unit_test_prestate(
            a_handler_that_keeps_the_task_and_sets_no_future_yields_a_cancelled_one, &kind),
        cmocka_unit_test_prestate(the_future_is_left_alone_once_a_handler_has_the_task, &kind),
        cmocka_unit_test_prestate(
            a_handler_that_drops_what_it_cannot_pass_on_yields_a_cancelled_future, &kind),
        cmocka_unit_test_prestate(no_failing_call_in_a_handler_takes_the_cancelled_future_away,
                                  &kind),
        cmocka_unit_test_prestate(a_wait_leaves_the_shared_cancelled_future_untouched, &kind),
        cmocka_unit_test_prestate(a_handler_can_pass_the_task_and_its_future_to_another_pool,
                                  &kind),
        cmocka_unit_test_prestate(after_shutdown_every_policy_refuses, &kind),
    };
    return cmocka_run_group_tests_name(name, tests, NULL, NULL);
}

int main(void)
{
    return run_on_queue("linked", HORAE_QUEUE_LINKED) | run_on_queue("array", HORAE_QUEUE_ARRAY) |
           run_on_queue("synchronous", HORAE_QUEUE_SYNCHRONOUS) |
           run_on_queue("priority", HORAE_QUEUE_PRIORITY);
}
