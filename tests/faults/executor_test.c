/* Executors and futures, with each request for a resource failing in turn. */
#include "tests/faults/offers.h"

static horae_executor_options options;

static void destroy_working_pool(horae_executor *pool)
{
    faults_disarm();
    assert_eventually(horae_executor_stats(pool).active_threads == 0);
    assert_pool_works(pool);
    horae_executor_shutdown(pool);
    assert_ok(horae_executor_await_termination(pool, HORAE_FOREVER));
    const horae_stats stats = horae_executor_stats(pool);
    assert_int_equal(stats.submitted,
                     stats.completed + stats.failed + stats.cancelled + stats.rejected);
    horae_executor_destroy(pool);
}

static horae_executor *try_executor(horae_executor_options wanted)
{
    horae_executor *pool;
    if (!granted(horae_executor_create(&wanted, &pool)))
        assert_null(pool);
    return pool;
}

static void submit_a_backlog(void)
{
    horae_executor *const pool = try_executor(options);
    if (!pool)
        return;
    test_gate gate = {0};
    offer offers[200] = {0};
    for (size_t i = 0; i < COUNT_OF(offers); i++) {
        offers[i].record.gate = &gate;
        horae_task task = offer_task(&offers[i], i % 100 == 1);
        task.priority = (int)(i % 3);
        accepted(&offers[i], horae_submit(pool, task, &offers[i].future));
    }
    probe forgotten = {0};
    const bool kept = granted(horae_execute(pool, probe_task(&forgotten)));
    gate_open(&gate);
    for (size_t i = 0; i < COUNT_OF(offers); i++)
        assert_settled(&offers[i], 1, HORAE_OK);
    assert_eventually(forgotten.cleanups == kept);
    destroy_working_pool(pool);
    assert_int_equal(forgotten.runs, kept);
}

static void every_queue_takes_a_backlog(void **state)
{
    (void)state;
    const horae_executor_options pools[] = {
        {.core_threads = 2, .thread = {.name = "named", .nice = PORTABLE ? 0 : 1}},
        {.core_threads = 1, .max_threads = 3},
        {.core_threads = 2, .queue = HORAE_QUEUE_ARRAY, .queue_capacity = 256},
        {.core_threads = 2, .queue = HORAE_QUEUE_PRIORITY},
        {0},
    };
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        options = pools[i];
        fail_each_request(submit_a_backlog);
    }
}

static horae_status take_over(void *context, const horae_rejected_task *rejected)
{
    (void)context;
    rejected->task.finished(rejected->task.arg, HORAE_CANCELLED, 0);
    rejected->task.cleanup(rejected->task.arg);
    return HORAE_OK;
}

/* One task holds the worker, a second the queue's one slot, and a third meets the policy. */
static void saturate(void)
{
    horae_executor *const pool = try_executor(options);
    if (!pool)
        return;
    test_gate gate = {0};
    offer held = {.record.gate = &gate}, queued = {0}, extra = {0};
    const horae_rejection policy = options.rejection;
    if (accepted(&held, horae_submit(pool, offer_task(&held, true), &held.future))) {
        gate_await(&gate, 1);
        if (accepted(&queued, horae_submit(pool, offer_task(&queued, true), &queued.future))) {
            const horae_status status = horae_submit(pool, offer_task(&extra, true), &extra.future);
            if (status != (policy == HORAE_REJECT_BLOCK ? HORAE_TIMED_OUT : HORAE_REJECTED))
                accepted(&extra, status);
        }
    }
    gate_open(&gate);
    const bool evicted = extra.future && policy == HORAE_REJECT_DISCARD_OLDEST;
    const bool extra_ran = evicted || policy == HORAE_REJECT_CALLER_RUNS;
    assert_settled(&held, 1, HORAE_OK);
    assert_settled(&queued, !evicted, evicted ? HORAE_CANCELLED : HORAE_OK);
    assert_settled(&extra, extra_ran, extra_ran ? HORAE_OK : HORAE_CANCELLED);
    destroy_working_pool(pool);
}

static void every_policy_meets_a_full_queue(void **state)
{
    (void)state;
    for (horae_rejection policy = 0; policy <= HORAE_REJECT_CUSTOM; policy++) {
        options = (horae_executor_options){
            .core_threads = 1,
            .queue_capacity = 1,
            .rejection = policy,
            .block_timeout = horae_us(policy == HORAE_REJECT_BLOCK ? 100 : 0),
            .hooks.rejected = policy == HORAE_REJECT_CUSTOM ? take_over : NULL};
        fail_each_request(saturate);
        options.queue = HORAE_QUEUE_PRIORITY;
        fail_each_request(saturate);
    }
}

static void grow(void)
{
    horae_executor *const pool = try_executor(horae_cached_pool());
    if (!pool)
        return;
    offer first = {0};
    accepted(&first, horae_submit(pool, offer_task(&first, false), &first.future));
    assert_settled(&first, 1, HORAE_OK);
    assert_ok(horae_executor_resize(pool, 3, 4));
    if (granted(horae_executor_prestart(pool)))
        assert_int_equal(horae_executor_stats(pool).threads, 3);
    assert_ok(horae_executor_set_keep_alive(pool, horae_hours(1), true));
    faults_disarm();
    assert_ok(horae_executor_prestart(pool));
    destroy_working_pool(pool);
}

static void a_pool_grows(void **state)
{
    (void)state;
    fail_each_request(grow);
}

static void invoke(void)
{
    horae_executor *const pool = try_executor(horae_fixed_pool(2));
    if (!pool)
        return;
    for (int call = 0; call < 3; call++) {
        offer offers[3] = {0};
        horae_task tasks[COUNT_OF(offers)];
        horae_future *futures[COUNT_OF(offers)] = {0};
        for (size_t i = 0; i < COUNT_OF(offers); i++)
            tasks[i] = offer_task(&offers[i], true);
        const bool ok = granted(
            call == 0 ? horae_invoke_any(pool, tasks, COUNT_OF(tasks), HORAE_FOREVER, futures)
                      : horae_invoke_all(pool, tasks, COUNT_OF(tasks), HORAE_FOREVER,
                                         call == 1 ? futures : NULL));
        if (ok && call < 2)
            assert_ok(horae_future_get(futures[0], horae_ns(0), NULL));
        for (size_t i = 0; i < COUNT_OF(offers); i++) {
            const bool ran = offers[i].record.runs > 0 || (ok && call > 0);
            assert_ended(&offers[i].record, ran, ran ? HORAE_OK : HORAE_CANCELLED);
            horae_future_release(futures[i]);
        }
    }
    destroy_working_pool(pool);
}

static void a_batch_is_always_cleaned_up(void **state)
{
    (void)state;
    fail_each_request(invoke);
}

static void follow_a_promise(horae_executor *pool, horae_promise *promise, horae_future *source)
{
    offer here = {0}, there = {0}, wrapped = {0};
    accepted(&here, horae_future_then(source, NULL, offer_task(&here, true), &here.future));
    accepted(&there, horae_future_then(source, pool, offer_task(&there, true), &there.future));
    horae_future_task *runnable;
    if (accepted(&wrapped,
                 horae_future_task_create(offer_task(&wrapped, true), &runnable, &wrapped.future)))
        assert_ok(horae_future_task_run(runnable));
    horae_future_task_release(runnable);

    horae_future *const sources[] = {source, source};
    horae_future *all, *any;
    const bool has_all = granted(horae_future_all(sources, COUNT_OF(sources), &all));
    const bool has_any = granted(horae_future_any(sources, COUNT_OF(sources), &any));
    assert_ok(horae_promise_set(promise, NULL, NULL));
    assert_status(await_and_release(all), has_all ? HORAE_OK : HORAE_INVALID);
    assert_status(await_and_release(any), has_any ? HORAE_OK : HORAE_INVALID);
    assert_settled(&here, 1, HORAE_OK);
    assert_settled(&there, 1, HORAE_OK);
    assert_settled(&wrapped, 1, HORAE_OK);
}

static void compose(void)
{
    horae_executor *const pool = try_executor(horae_fixed_pool(2));
    if (!pool)
        return;
    horae_promise *promise;
    horae_future *source;
    if (granted(horae_promise_create(&promise, &source)))
        follow_a_promise(pool, promise, source);
    horae_promise_release(promise);
    horae_future_release(source);
    destroy_working_pool(pool);
}

static void futures_compose(void **state)
{
    (void)state;
    fail_each_request(compose);
}

static void with_no_first_thread_the_task_is_not_kept(void **state)
{
    (void)state;
    horae_executor *const pool = new_executor(horae_fixed_pool(4));
    offer refused = {0};
    faults_arm(FAULT_THREAD, 0, FAIL_FROM_THEN_ON);
    assert_status(horae_submit(pool, offer_task(&refused, false), &refused.future),
                  HORAE_NO_THREAD);
    assert_null(refused.future);
    assert_int_equal(horae_executor_stats(pool).queued, 0);
    destroy_working_pool(pool);
    assert_untouched(&refused.record);
}

static void with_no_third_thread_two_finish_everything(void **state)
{
    (void)state;
    horae_executor *const pool = new_executor(horae_fixed_pool(4));
    test_gate gate = {0};
    offer offers[20] = {0};
    faults_arm(FAULT_THREAD, 2, FAIL_FROM_THEN_ON);
    for (size_t i = 0; i < COUNT_OF(offers); i++) {
        offers[i].record.gate = &gate;
        assert_ok(horae_submit(pool, offer_task(&offers[i], false), &offers[i].future));
    }
    gate_open(&gate);
    for (size_t i = 0; i < COUNT_OF(offers); i++)
        assert_settled(&offers[i], 1, HORAE_OK);
    assert_true(faults_injected() > 0);
    assert_int_equal(horae_executor_stats(pool).largest_threads, 2);
    destroy_working_pool(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_queue_takes_a_backlog),
        cmocka_unit_test(every_policy_meets_a_full_queue),
        cmocka_unit_test(a_pool_grows),
        cmocka_unit_test(a_batch_is_always_cleaned_up),
        cmocka_unit_test(futures_compose),
        accounted_test(with_no_first_thread_the_task_is_not_kept),
        accounted_test(with_no_third_thread_two_finish_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
