/* In a stream of tiny tasks, some workers stand by and are not woken for new work. Whatever then
 * happens to the worker that carries on, the tasks behind it still run. */
#include "tests/executor/support.h"

enum { THREADS = 4, ROUNDS = 4, STREAM = 10000 };

static int count(void *counter, horae_run *run)
{
    (void)run;
    count_call(counter);
    return 0;
}

static void stream(horae_executor *pool, atomic_int *counter)
{
    for (int i = 0; i < STREAM; i++)
        assert_ok(horae_execute(pool, (horae_task){.fn = count, .arg = counter}));
}

/* Every worker is held while a stream is queued, so that they all start on it at once. */
static void hold_before_a_stream(horae_executor *pool, blocker *busy, atomic_int *counter)
{
    occupy(pool, busy, THREADS);
    stream(pool, counter);
}

static horae_executor *new_pool(void **state)
{
    const bool timed = *(const bool *)*state;
    return timed ? horae_scheduler_executor(
                       new_scheduler((horae_scheduler_options){.threads = THREADS}))
                 : new_executor(horae_fixed_pool(THREADS));
}

static void tasks_that_block_at_the_end_of_a_stream_get_every_worker(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        blocker before = {0}, after = {.record = {.gate = &after.gate}};
        atomic_int counter = 0;
        horae_executor *const pool = new_pool(state);
        hold_before_a_stream(pool, &before, &counter);
        for (int i = 0; i < THREADS; i++)
            assert_ok(horae_execute(pool, probe_task(&after.record)));
        gate_open(&before.gate);
        gate_await(&after.gate, THREADS);
        assert_int_equal(counter, STREAM);
        finish(pool, &after);
    }
}

static void a_shrink_in_a_stream_loses_no_task_and_keeps_no_surplus_worker(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        blocker before = {0};
        atomic_int counter = 0;
        horae_executor *const pool = new_pool(state);
        hold_before_a_stream(pool, &before, &counter);
        gate_open(&before.gate);
        stream(pool, &counter);
        assert_ok(horae_executor_resize(pool, 1, 1));
        assert_eventually(counter == 2 * STREAM && STATS(pool).threads == 1);
        finish(pool, &before);
    }
}

static int run_on_pool(const char *name, bool timed)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(tasks_that_block_at_the_end_of_a_stream_get_every_worker, &timed),
        cmocka_unit_test_prestate(a_shrink_in_a_stream_loses_no_task_and_keeps_no_surplus_worker,
                                  &timed),
    };
    return cmocka_run_group_tests_name(name, tests, NULL, NULL);
}

int main(void)
{
    return run_on_pool("executor", false) | run_on_pool("scheduler", true);
}
