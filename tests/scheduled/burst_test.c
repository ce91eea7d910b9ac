/* After a burst, a pool that lives on gives the memory back to the system. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "executor/pool.h"
#include "tests/scheduled/rig.h"

enum {
    MILLION = 1000000,
    BURST = 200000,
    SUBMITTERS = 4,
    IDLE_SLABS = 64 << 10, /* the most that a shard with no tasks may keep */
    SLACK = 4 << 20,       /* for stacks, and for what malloc keeps */
};

static horae_future *futures[MILLION];
static atomic_int runs, refusals;
static int64_t resident_before;

size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

/* A sanitizer or an emulator has pages of its own, so there only the slabs are counted. */
static bool is_native(void)
{
    return !__sanitizer_get_current_allocated_bytes && !is_emulated();
}

static int64_t resident_bytes(void)
{
    char text[128] = "";
    char *second_field;
    const int statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    assert_true(read(statm, text, sizeof text - 1) > 0);
    close(statm);
    (void)strtoll(text, &second_field, 10);
    return strtoll(second_field, NULL, 10) * sysconf(_SC_PAGESIZE);
}

static size_t slabs_of_fullest_shard(hr_pool *pool)
{
    size_t most = 0;
    for (unsigned i = 0; i < pool->shard_count; i++) {
        hr_task_set *const task_set = &pool->shards[i]->task_set;
        hr_lock(&task_set->lock);
        most = task_set->arena.bytes > most ? task_set->arena.bytes : most;
        hr_unlock(&task_set->lock);
    }
    return most;
}

static void assert_memory_goes_back(horae_executor *pool)
{
    assert_eventually(slabs_of_fullest_shard(pool) <= IDLE_SLABS);
    if (is_native())
        assert_eventually(resident_bytes() - resident_before < SLACK);
}

static int count_run(void *gate, horae_run *run)
{
    (void)run;
    if (gate)
        gate_pass(gate);
    runs++;
    return 0;
}

static void *submit_share(void *pool)
{
    for (int i = 0; i < BURST / SUBMITTERS; i++)
        refusals += horae_execute(pool, (horae_task){.fn = count_run}) != HORAE_OK;
    return NULL;
}

/* Both workers are held until all of it is queued. Several threads submit, to fill every shard. */
static void run_a_burst(horae_executor *pool)
{
    static test_gate gate;
    gate = (test_gate){0};
    runs = 0;
    for (int i = 0; i < 2; i++)
        assert_ok(horae_execute(pool, (horae_task){.fn = count_run, .arg = &gate}));
    gate_await(&gate, 2);
    for (int i = 0; i < SUBMITTERS; i++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, submit_share, pool), 0);
        assert_int_equal(pthread_join(thread, NULL), 0);
    }
    assert_int_equal(refusals, 0);
    assert_true(slabs_of_fullest_shard(pool) > (size_t)16 * IDLE_SLABS);
    gate_open(&gate);
    assert_eventually(runs == BURST + 2);
}

static bool every_worker_sleeps(hr_pool *pool)
{
    hr_lock(&pool->lock);
    unsigned awake = pool->threads;
    for (const hr_link *link = pool->idle.next; link != &pool->idle; link = link->next)
        awake--;
    hr_unlock(&pool->lock);
    return awake == 0;
}

static void check_bursts(horae_executor *pool)
{
    for (int burst = 0; burst < 2; burst++) {
        run_a_burst(pool);
        assert_memory_goes_back(pool);
        assert_eventually(every_worker_sleeps(pool));
    }
}

static void an_executor_gives_back_what_a_burst_took(void **state)
{
    (void)state;
    horae_executor *const pool = new_executor(horae_fixed_pool(2));
    check_bursts(pool);
    horae_executor_destroy(pool);
}

static void a_scheduler_gives_back_what_a_burst_took(void **state)
{
    (void)state;
    START_REAL(.threads = 2);
    check_bursts(rig.executor);
}

static void set_timeout(int i)
{
    assert_ok(horae_schedule(rig.scheduler, (horae_task){.fn = count_run},
                             horae_ms(HOUR * 1000 + i % 100000), &futures[i]));
}

static void cancel_timeout(int i)
{
    assert_int_equal(horae_future_cancel(futures[i]), HORAE_CANCEL_PREVENTED);
    horae_future_release(futures[i]);
}

static void a_million_pending_timers_are_cancelled_over_and_over(void **state)
{
    (void)state;
    /* Oldest first, scattered, and newest first: each is coprime to a million. */
    static const int64_t strides[] = {1, 7919, MILLION - 1};
    const int count = is_native() ? MILLION : MILLION / 10;
    START_REAL(.threads = 2);
    for (size_t round = 0; round < (is_native() ? 2 : 1) * COUNT_OF(strides); round++) {
        for (int i = 0; i < count; i++)
            set_timeout(i);
        assert_int_equal(horae_executor_stats(rig.executor).queued, count);
        for (int i = 0; i < count; i++)
            cancel_timeout((int)((i + 1) * strides[round % COUNT_OF(strides)] % count));
        assert_memory_goes_back(rig.executor);
    }
}

static void the_room_of_cancelled_timers_is_used_again(void **state)
{
    (void)state;
    START_REAL(.threads = 1);
    for (int i = 0; i < BURST; i++)
        set_timeout(i);
    const size_t full = slabs_of_fullest_shard(rig.executor);
    for (int i = 0; i < BURST; i += 2) {
        cancel_timeout(i);
        set_timeout(i);
    }
    assert_int_equal(slabs_of_fullest_shard(rig.executor), full);
    for (int i = 0; i < BURST; i++)
        cancel_timeout(i);
}

static void a_few_survivors_of_a_burst_pin_little(void **state)
{
    (void)state;
    const int count = is_native() ? MILLION : MILLION / 10;
    START_REAL(.threads = 1);
    for (int i = 0; i < count; i++)
        set_timeout(i);
    for (int i = 0; i < count; i++)
        if (i % 10000 != 0)
            cancel_timeout(i);
    assert_between(slabs_of_fullest_shard(rig.executor), 0, 10 * count);
    if (is_native())
        assert_true(resident_bytes() - resident_before < (int64_t)10 * MILLION);
    for (int i = 0; i < count; i += 10000)
        cancel_timeout(i);
}

static int keep_busy(void *pool, horae_run *run)
{
    (void)run;
    const horae_status status = horae_execute(pool, (horae_task){.fn = keep_busy, .arg = pool});
    return status != HORAE_OK && status != HORAE_SHUT_DOWN;
}

static void a_pool_that_stays_busy_gives_back_what_a_burst_took(void **state)
{
    (void)state;
    horae_executor *const pool = new_executor(horae_fixed_pool(2));
    for (int i = 0; i < 4; i++)
        assert_ok(horae_execute(pool, (horae_task){.fn = keep_busy, .arg = pool}));
    run_a_burst(pool);
    assert_eventually(slabs_of_fullest_shard(pool) <= (size_t)16 * IDLE_SLABS);
    horae_executor_destroy(pool);
}

static int measure_baseline(void **state)
{
    (void)state;
    prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL); /* or each stack may count as megabytes */
    for (int i = 0; i < MILLION; i++)
        futures[i] = NULL; /* so that its pages are counted */
    resident_before = resident_bytes();
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_executor_gives_back_what_a_burst_took),
        rig_test(a_scheduler_gives_back_what_a_burst_took),
        rig_test(a_million_pending_timers_are_cancelled_over_and_over),
        rig_test(the_room_of_cancelled_timers_is_used_again),
        rig_test(a_few_survivors_of_a_burst_pin_little),
        cmocka_unit_test(a_pool_that_stays_busy_gives_back_what_a_burst_took),
    };
    return cmocka_run_group_tests(tests, measure_baseline, NULL);
}
