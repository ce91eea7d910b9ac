/* A stream of tiny tasks is left to one worker while the others stand by or nap. If a task then
 * blocks, they must come back for the rest. */
#include "executor/pool.h"
#include "tests/executor/support.h"

enum { CHAINS = 64, ROUNDS = 5, LONG_STREAM = 20000 };

typedef enum { TASKS, DUE_TIMERS, DENSE_TIMERS, KINDS } stream_kind;

typedef struct {
    stream_kind kind;
    unsigned threads;
    void (*before_blocking)(horae_executor *pool);
    bool unblocks_itself; /* once the rest are done */
    bool runs_dry;        /* instead of blocking */

    horae_scheduler *scheduler;
    horae_executor *pool;
    test_gate gate;
    atomic_bool blocked;
    atomic_int unfinished, dropped;
} test_stream;

static test_stream stream;

static void open_stream(test_stream plan)
{
    stream = plan;
    if (plan.kind == TASKS) {
        stream.pool = new_executor(horae_fixed_pool(plan.threads));
    } else {
        stream.scheduler = new_scheduler((horae_scheduler_options){.threads = plan.threads});
        stream.pool = horae_scheduler_executor(stream.scheduler);
    }
    assert_ok(horae_executor_prestart(stream.pool));
}

static void count_end(void *arg, horae_status outcome, int error)
{
    (void)arg, (void)error;
    stream.dropped += outcome != HORAE_OK;
    const bool unblocks = stream.unblocks_itself; /* the test may move on once it has counted */
    if (--stream.unfinished == 1 && unblocks && stream.blocked)
        gate_open(&stream.gate);
}

static horae_status add(int (*fn)(void *, horae_run *), horae_duration delay)
{
    const horae_task task = {.fn = fn, .finished = count_end};
    stream.unfinished++;
    const horae_status status = stream.kind == DENSE_TIMERS
                                    ? horae_schedule(stream.scheduler, task, delay, NULL)
                                    : horae_execute(stream.pool, task);
    stream.unfinished -= status != HORAE_OK;
    return status;
}

static int block(void *arg, horae_run *run)
{
    (void)arg, (void)run;
    if (stream.before_blocking)
        stream.before_blocking(stream.pool);
    gate_pass(&stream.gate);
    return 0;
}

/* Each call adds to the count of runs, so that the pool looks brisk even under a sanitizer or an
 * emulator. */
static bool the_others_stand_by(hr_pool *pool)
{
    hr_lock(&pool->lock);
    pool->monitor.past_runs += 4096;
    const bool alone = pool->has_standby && pool->resting == pool->threads - 1;
    hr_unlock(&pool->lock);
    return alone;
}

/* Adds its own successor until it finds its worker alone, and then blocks. */
static int hop(void *arg, horae_run *run)
{
    if (stream.blocked)
        return 0;
    if (the_others_stand_by(stream.pool) && !atomic_exchange(&stream.blocked, true))
        return stream.runs_dry ? 0 : block(arg, run);
    const horae_status status = add(hop, horae_us(2));
    return status != HORAE_OK && status != HORAE_SHUT_DOWN;
}

static int start_chains(void *arg, horae_run *run)
{
    (void)arg, (void)run;
    int refused = 0;
    for (int i = 0; i < CHAINS; i++)
        refused += add(hop, horae_us(i)) == HORAE_NO_MEMORY;
    return refused;
}

/* Calls `then` as soon as a task has blocked, for each kind of stream. */
static void with_a_blocked_stream(test_stream plan, void (*then)(void))
{
    for (int round = 0; round < ROUNDS * KINDS; round++) {
        plan.kind = (stream_kind)(round % KINDS);
        open_stream(plan);
        assert_ok(add(start_chains, NOW));
        gate_await(&stream.gate, 1);
        then();
    }
}

static void await_the_rest(void)
{
    assert_eventually(stream.unfinished == 1);
}

static void unblock_and_destroy(void)
{
    gate_open(&stream.gate);
    horae_executor_destroy(stream.pool);
    assert_int_equal(stream.unfinished, 0);
    assert_int_equal(stream.dropped, 0);
}

static bool all_but_one_rest(hr_pool *pool)
{
    hr_lock(&pool->lock);
    const bool resting = pool->resting == pool->threads - 1 && pool->searching == 0;
    hr_unlock(&pool->lock);
    return resting;
}

static void expect_business_as_usual(void)
{
    await_the_rest();
    assert_eventually(all_but_one_rest(stream.pool));
    assert_ok(add(succeed, horae_ms(1)));
    await_the_rest();
    unblock_and_destroy();
}

static void a_worker_that_stood_by_does_the_rest_and_what_comes_later(void **state)
{
    (void)state;
    for (unsigned threads = 2; threads <= 4; threads++)
        with_a_blocked_stream((test_stream){.threads = threads}, expect_business_as_usual);
}

static void resize_to_three(horae_executor *pool)
{
    stream.dropped += horae_executor_resize(pool, 3, 3) != HORAE_OK;
}

static void the_rest_is_done_when_the_pool_grows_or_shrinks_just_then(void **state)
{
    (void)state;
    for (unsigned threads = 2; threads <= 4; threads += 2)
        with_a_blocked_stream((test_stream){.threads = threads, .before_blocking = resize_to_three},
                              expect_business_as_usual);
}

static void expect_the_others_to_finish(void)
{
    await_the_rest();
    assert_int_equal(STATS(stream.pool).state, HORAE_STATE_SHUTDOWN);
    unblock_and_destroy();
}

static void the_rest_is_done_when_the_pool_is_shut_down_just_then(void **state)
{
    (void)state;
    for (unsigned threads = 2; threads <= 3; threads++)
        with_a_blocked_stream(
            (test_stream){.threads = threads, .before_blocking = horae_executor_shutdown},
            expect_the_others_to_finish);
}

static void assert_only_timers_were_dropped(void)
{
    assert_int_equal(stream.unfinished, 0);
    if (stream.kind != DENSE_TIMERS)
        assert_int_equal(stream.dropped, 0);
}

static void destroy_from_outside(void)
{
    if (stream.unfinished == 1) /* the rest may have ended before it blocked */
        gate_open(&stream.gate);
    horae_executor_destroy(stream.pool);
    assert_only_timers_were_dropped();
}

static void expect_it_to_end_by_itself(void)
{
    await_the_rest();
    gate_open(&stream.gate);
    assert_eventually(stream.unfinished == 0);
    assert_only_timers_were_dropped();
}

static void the_rest_is_done_when_the_pool_is_destroyed_just_then(void **state)
{
    (void)state;
    const int threads = thread_count();
    with_a_blocked_stream((test_stream){.threads = 2, .unblocks_itself = true},
                          destroy_from_outside);
    with_a_blocked_stream((test_stream){.threads = 3, .before_blocking = horae_executor_destroy},
                          expect_it_to_end_by_itself);
    assert_eventually(thread_count() <= threads);
}

static void workers_that_stood_by_still_time_out(void **state)
{
    (void)state;
    for (stream_kind kind = TASKS; kind < KINDS; kind++) {
        open_stream((test_stream){.kind = kind, .threads = 4, .runs_dry = true});
        assert_ok(horae_executor_set_keep_alive(stream.pool, horae_ms(20), true));
        assert_ok(add(start_chains, NOW));
        assert_eventually(stream.unfinished == 0 && STATS(stream.pool).threads == 0);
        unblock_and_destroy();
    }
}

/* Nothing is forced here, so whether the workers stand by or nap depends on the machine's speed. */
static void a_task_that_blocks_in_a_long_stream_holds_up_no_other(void **state)
{
    (void)state;
    for (int round = 0; round < 2 * KINDS; round++) {
        open_stream(
            (test_stream){.kind = (stream_kind)(round % KINDS), .threads = round < KINDS ? 2 : 3});
        for (int i = 0; i < LONG_STREAM; i++)
            assert_ok(add(i == LONG_STREAM / 2 ? block : succeed, horae_us(5000 + i)));
        gate_await(&stream.gate, 1);
        expect_business_as_usual();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_worker_that_stood_by_does_the_rest_and_what_comes_later),
        cmocka_unit_test(the_rest_is_done_when_the_pool_grows_or_shrinks_just_then),
        cmocka_unit_test(the_rest_is_done_when_the_pool_is_shut_down_just_then),
        cmocka_unit_test(the_rest_is_done_when_the_pool_is_destroyed_just_then),
        cmocka_unit_test(workers_that_stood_by_still_time_out),
        cmocka_unit_test(a_task_that_blocks_in_a_long_stream_holds_up_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
