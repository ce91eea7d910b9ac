/* A bounded pool frees room in batches. Its capacity stays exact, and no submitter goes on waiting
 * while there is room. */
#include <sched.h>

#include "tests/executor/support.h"

enum { LARGE = 100, WORKERS = 2, MOST_SUBMITTERS = 3, STREAM = 3000 };

static horae_executor *new_bounded(unsigned threads, size_t capacity, horae_rejection rejection)
{
    return new_executor((horae_executor_options){
        .core_threads = threads, .queue_capacity = capacity, .rejection = rejection});
}

static horae_status add_one(void *pool)
{
    return horae_execute(pool, (horae_task){.fn = succeed});
}

static void fill(horae_executor *pool, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_ok(add_one(pool));
}

static void tasks_that_have_ended_take_no_room_while_their_worker_goes_on(void **state)
{
    (void)state;
    blocker first = {0}, second = {.record = {.gate = &second.gate}};
    horae_executor *const pool = new_bounded(1, LARGE, HORAE_REJECT_ABORT);
    occupy(pool, &first, 1);
    fill(pool, LARGE - 1);
    assert_ok(horae_execute(pool, probe_task(&second.record)));
    assert_status(add_one(pool), HORAE_REJECTED);
    gate_open(&first.gate);
    gate_await(&second.gate, 1);
    fill(pool, LARGE);
    assert_status(add_one(pool), HORAE_REJECTED);
    finish(pool, &second);
}

/* Fills the pool. Once the first gate is open, `freed` tasks end and the worker is held again. */
static horae_executor *new_full_pool(blocker *first, blocker *second, size_t freed)
{
    horae_executor *const pool = new_bounded(1, LARGE, HORAE_REJECT_BLOCK);
    occupy(pool, first, 1);
    fill(pool, freed - 1);
    second->record.gate = &second->gate;
    assert_ok(horae_execute(pool, probe_task(&second->record)));
    fill(pool, LARGE - freed);
    return pool;
}

typedef struct {
    horae_executor *pool;
    test_gate *gate;
} opener;

static void *open_once_saturated(void *arg)
{
    const opener *const self = arg;
    while (STATS(self->pool).saturated == 0)
        sched_yield();
    gate_open(self->gate);
    return NULL;
}

static void a_submitter_that_awaits_a_batch_settles_for_room_for_one(void **state)
{
    (void)state;
    for (int round = 0; round < 10; round++) {
        blocker first = {0}, second = {0};
        horae_executor *const pool = new_full_pool(&first, &second, 1);
        opener plan = {pool, &first.gate};
        const pthread_t thread = spawn(open_once_saturated, &plan);
        assert_ok(add_one(pool));
        pthread_join(thread, NULL);
        gate_await(&second.gate, 1);
        assert_int_equal(STATS(pool).queued, LARGE);
        finish(pool, &second);
    }
}

static void each_task_that_ends_wakes_one_of_several_submitters(void **state)
{
    (void)state;
    blocker first = {0}, second = {0};
    side_call submitters[MOST_SUBMITTERS];
    horae_executor *const pool = new_full_pool(&first, &second, MOST_SUBMITTERS);
    for (size_t i = 0; i < MOST_SUBMITTERS; i++)
        start_blocking(&submitters[i], add_one, pool);
    gate_open(&first.gate);
    for (size_t i = 0; i < MOST_SUBMITTERS; i++)
        assert_ok(join_call(&submitters[i]));
    finish(pool, &second);
}

static void a_timeout_longer_than_the_wait_for_a_batch_is_waited_out(void **state)
{
    (void)state;
    blocker busy = {0};
    horae_executor *const pool = new_executor((horae_executor_options){
        .core_threads = 1,
        .queue_capacity = LARGE,
        .rejection = HORAE_REJECT_BLOCK,
        .block_timeout = horae_ms(20),
    });
    occupy(pool, &busy, 1);
    fill(pool, LARGE);
    const int64_t began = horae_clock_now(NULL).ns;
    assert_status(add_one(pool), HORAE_TIMED_OUT);
    assert_true(horae_clock_now(NULL).ns - began >= horae_ms(20).ns);
    finish(pool, &busy);
}

typedef struct {
    horae_executor *pool;
    int most_live;
    atomic_int accepted, ended, faults;
} test_stream;

static int end_one(void *stream, horae_run *run)
{
    (void)run;
    ((test_stream *)stream)->ended++;
    return 0;
}

/* Every seventh task has a name, so it is not counted in a batch but ends under the shard's
 * lock. */
static void *pour(void *arg)
{
    test_stream *const stream = arg;
    for (int i = 0; i < STREAM; i++) {
        const horae_task task = {.fn = end_one, .arg = stream, .name = i % 7 ? NULL : "named"};
        stream->faults += horae_execute(stream->pool, task) != HORAE_OK;
        const int accepted = ++stream->accepted;
        stream->faults += accepted - stream->ended > stream->most_live;
    }
    return NULL;
}

static void run_stream(horae_rejection rejection, int capacity, size_t submitters)
{
    test_stream stream = {.pool = new_bounded(WORKERS, (size_t)capacity, rejection),
                          .most_live = capacity + WORKERS};
    pthread_t threads[MOST_SUBMITTERS];
    for (size_t i = 0; i < submitters; i++)
        threads[i] = spawn(pour, &stream);
    for (size_t i = 0; i < submitters; i++)
        pthread_join(threads[i], NULL);
    assert_totals(stream.pool, submitters * STREAM, 0, 0, 0);
    horae_executor_destroy(stream.pool);
    assert_int_equal(stream.ended, submitters * STREAM);
    assert_int_equal(stream.faults, 0);
}

static void a_stream_never_overfills_the_pool_and_all_of_it_runs(void **state)
{
    (void)state;
    static const int capacities[] = {2, 16, LARGE};
    for (size_t i = 0; i < COUNT_OF(capacities); i++) {
        for (size_t submitters = 1; submitters <= MOST_SUBMITTERS; submitters += 2) {
            run_stream(HORAE_REJECT_BLOCK, capacities[i], submitters);
            run_stream(HORAE_REJECT_CALLER_RUNS, capacities[i], submitters);
        }
    }
}

/* Two submits. The second comes `lag` after the first has started a thread. */
typedef struct {
    horae_executor *pool;
    horae_task task;
    int64_t lag;
    atomic_int step;
    horae_status second;
} hiring_race;

static void await_step(const hiring_race *race, int step)
{
    for (unsigned looks = 1; race->step < step; looks++)
        if (looks % 4096 == 0)
            sched_yield();
}

static int create_and_cue(void *arg, pthread_t *thread, pthread_attr_t *attributes,
                          void *(*start)(void *), void *start_arg)
{
    hiring_race *const race = arg;
    const int error = pthread_create(thread, attributes, start, start_arg);
    race->step = 1;
    await_step(race, 2);
    race->step = 3;
    return error;
}

static void *submit_second(void *arg)
{
    hiring_race *const race = arg;
    await_step(race, 1);
    race->step = 2;
    await_step(race, 3);
    const int64_t until = horae_clock_now(NULL).ns + race->lag;
    while (horae_clock_now(NULL).ns < until) {
    }
    race->second = horae_execute(race->pool, race->task);
    return NULL;
}

static void a_new_workers_capacity_goes_only_to_the_submit_that_added_it(void **state)
{
    (void)state;
    for (int round = 0; round < 400; round++) {
        blocker busy = {.record = {.gate = &busy.gate}};
        hiring_race race = {.task = probe_task(&busy.record), .lag = round % 100 * 10};
        race.pool = new_executor((horae_executor_options){
            .core_threads = 1,
            .queue = HORAE_QUEUE_SYNCHRONOUS,
            .thread = {.create = create_and_cue, .context = &race},
        });
        const pthread_t thread = spawn(submit_second, &race);
        assert_ok(horae_execute(race.pool, race.task));
        pthread_join(thread, NULL);
        finish(race.pool, &busy);
        assert_status(race.second, HORAE_REJECTED);
    }
}

static void linger(void *gate)
{
    gate_pass(gate);
}

static int add_one_from_inside(void *pool, horae_run *run)
{
    (void)run;
    return (int)add_one(pool);
}

static void the_last_worker_is_told_of_its_deadlock_once_another_has_left(void **state)
{
    (void)state;
    test_gate leaving = {0};
    horae_executor *const pool = new_executor((horae_executor_options){
        .core_threads = 2,
        .queue = HORAE_QUEUE_SYNCHRONOUS,
        .rejection = HORAE_REJECT_BLOCK,
        .thread = {.on_exit = linger, .context = &leaving},
    });
    assert_ok(horae_executor_prestart(pool));
    assert_ok(horae_executor_resize(pool, 1, 1));
    gate_await(&leaving, 1);
    horae_future *const stuck = submit(pool, (horae_task){.fn = add_one_from_inside, .arg = pool});
    while (STATS(pool).saturated == 0)
        sched_yield();
    assert_status(horae_future_get(stuck, A_MOMENT, NULL), HORAE_TIMED_OUT);
    gate_open(&leaving);
    assert_status(horae_future_get(stuck, HORAE_FOREVER, NULL), HORAE_FAILED);
    assert_int_equal(horae_future_error(stuck), HORAE_DEADLOCK);
    horae_future_release(stuck);
    horae_executor_destroy(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_that_have_ended_take_no_room_while_their_worker_goes_on),
        cmocka_unit_test(a_submitter_that_awaits_a_batch_settles_for_room_for_one),
        cmocka_unit_test(each_task_that_ends_wakes_one_of_several_submitters),
        cmocka_unit_test(a_timeout_longer_than_the_wait_for_a_batch_is_waited_out),
        cmocka_unit_test(a_stream_never_overfills_the_pool_and_all_of_it_runs),
        cmocka_unit_test(a_new_workers_capacity_goes_only_to_the_submit_that_added_it),
        cmocka_unit_test(the_last_worker_is_told_of_its_deadlock_once_another_has_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
