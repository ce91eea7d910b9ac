/* Options, presets and bad input. */
#include "tests/executor/support.h"

#include <limits.h>
#include <sched.h>
#include <string.h>

static horae_status refuse(void *context, const horae_rejected_task *task)
{
    (void)context, (void)task;
    return HORAE_REJECTED;
}

static const unsigned cpus[] = {0, 8191, 8192};

static void each_bad_option_is_refused_in_a_sentence_that_starts_with_its_name(void **state)
{
    (void)state;
    const struct {
        const char *field;
        horae_executor_options options;
    } cases[] = {
        {"core_threads ", {.core_threads = HORAE_MAX_THREADS + 1}},
        {"core_threads ", {.core_threads = (unsigned)-1}},
        {"max_threads ", {.max_threads = HORAE_MAX_THREADS + 1}},
        {"max_threads ", {.core_threads = 3, .max_threads = 2}},
        {"keep_alive ", {.keep_alive = horae_ns(-1)}},
        {"queue ", {.queue = (horae_queue_kind)(HORAE_QUEUE_PRIORITY + 1)}},
        {"queue ", {.queue = (horae_queue_kind)-1}},
        {"queue_capacity ", {.queue = HORAE_QUEUE_ARRAY}},
        {"queue_capacity ", {.queue = HORAE_QUEUE_SYNCHRONOUS, .queue_capacity = 1}},
        {"rejection ", {.rejection = (horae_rejection)(HORAE_REJECT_CUSTOM + 1)}},
        {"rejection ", {.rejection = (horae_rejection)-1}},
        {"hooks.rejected ", {.rejection = HORAE_REJECT_CUSTOM}},
        {"hooks.rejected ", {.hooks = {.rejected = refuse}}},
        {"block_timeout ", {.rejection = HORAE_REJECT_BLOCK, .block_timeout = horae_ns(-1)}},
        {"block_timeout ", {.block_timeout = horae_ns(1)}},
        {"thread.stack_size ", {.thread = {.stack_size = 512}}},
        {"thread.nice ", {.thread = {.nice = -21}}},
        {"thread.nice ", {.thread = {.nice = 20}}},
        {"thread.cpus ", {.thread = {.cpus = cpus}}},
        {"thread.cpus ", {.thread = {.cpu_count = 1}}},
        {"thread.cpus ", {.thread = {.cpus = cpus, .cpu_count = 3}}},
        {"reserved ", {.reserved = {1}}},
        {"reserved ", {.reserved = {[7] = 1}}},
        {"hooks.reserved ", {.hooks = {.reserved = {[3] = 1}}}},
        {"thread.reserved ", {.thread = {.reserved = {[3] = 1}}}},
    };
    horae_executor *const other = new_executor(horae_single_thread());
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const sentence = horae_executor_options_check(&cases[i].options);
        if (!sentence || strncmp(sentence, cases[i].field, strlen(cases[i].field)) != 0)
            fail_msg("case %zu, on %s: %s", i, cases[i].field, sentence ? sentence : "accepted");
        horae_executor *pool = other;
        assert_status(horae_executor_create(&cases[i].options, &pool), HORAE_INVALID);
        assert_null(pool);
    }
    horae_executor_destroy(other);
}

static void options_at_their_limits_are_accepted(void **state)
{
    (void)state;
    const horae_executor_options cases[] = {
        {.core_threads = HORAE_MAX_THREADS, .max_threads = HORAE_MAX_THREADS},
        {.keep_alive = HORAE_FOREVER},
        {.queue_capacity = SIZE_MAX},
        {.queue = HORAE_QUEUE_PRIORITY, .queue_capacity = SIZE_MAX},
        {.rejection = HORAE_REJECT_BLOCK, .block_timeout = HORAE_FOREVER},
        {.thread = {.nice = PORTABLE ? 0 : 19}},
        {.thread = {.stack_size = (256 << 10) + 1}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(horae_executor_options_check(&cases[i]));
        horae_executor *const pool = new_executor(cases[i]);
        assert_ok(run_on(pool, (horae_task){.fn = succeed}));
        assert_ok(run_on(pool, (horae_task){.fn = succeed}));
        horae_executor_destroy(pool);
    }
    assert_null(horae_executor_options_check(
        &(horae_executor_options){.thread.stack_size = (size_t)PTHREAD_STACK_MIN}));
}

static void an_option_that_the_system_lacks_is_refused_by_name(void **state)
{
    (void)state;
    const horae_executor_options nice = {.thread.nice = -20};
    const horae_executor_options bound = {.thread = {.cpus = cpus, .cpu_count = 2}};
    if (PORTABLE) {
        horae_executor *pool;
        assert_status(horae_executor_create(&nice, &pool), HORAE_INVALID);
        assert_string_equal(horae_executor_options_check(&nice), "thread.nice is only for Linux");
        assert_string_equal(horae_executor_options_check(&bound), "thread.cpus is only for Linux");
    } else {
        assert_null(horae_executor_options_check(&nice));
        assert_null(horae_executor_options_check(&bound));
    }
}

static horae_stats stats_of(const horae_executor_options *options)
{
    horae_executor *pool;
    assert_ok(horae_executor_create(options, &pool));
    const horae_stats stats = STATS(pool);
    horae_executor_destroy(pool);
    return stats;
}

static void assert_sizes(horae_executor_options options, unsigned core, unsigned max)
{
    const horae_stats stats = stats_of(&options);
    assert_int_equal(stats.state, HORAE_STATE_RUNNING);
    assert_int_equal(stats.core_threads, core);
    assert_int_equal(stats.max_threads, max);
    assert_int_equal(stats.keep_alive.ns, horae_seconds(60).ns);
    assert_int_equal(stats.largest_threads, 0);
}

static void zero_is_the_default_and_the_presets_are_javas(void **state)
{
    (void)state;
    assert_null(horae_executor_options_check(NULL));
    const unsigned usable = stats_of(NULL).core_threads;
    assert_true(usable >= 1);
    assert_sizes((horae_executor_options){0}, usable, usable);
    assert_sizes((horae_executor_options){.core_threads = 3}, 3, 3);
    assert_sizes((horae_executor_options){.max_threads = 3}, 0, 3);
    assert_sizes(horae_fixed_pool(0), usable, usable);
    assert_sizes(horae_fixed_pool(5), 5, 5);
    assert_sizes(horae_single_thread(), 1, 1);
    assert_sizes(horae_cached_pool(), 0, HORAE_MAX_THREADS);
    assert_int_equal(horae_cached_pool().queue, HORAE_QUEUE_SYNCHRONOUS);
}

static void the_default_size_respects_affinity(void **state)
{
    (void)state;
    if (PORTABLE)
        skip();
    cpu_set_t before, one;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    const horae_stats stats = stats_of(NULL);
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
    assert_int_equal(stats.max_threads, 1);
}

static void a_task_with_no_function_is_not_kept_or_counted(void **state)
{
    (void)state;
    probe record = {0};
    horae_task task = probe_task(&record);
    task.fn = NULL;
    horae_executor *const pool = new_executor(horae_single_thread());
    horae_future *const other = submit(pool, (horae_task){.fn = succeed});
    horae_future *future = other;
    assert_status(horae_submit(pool, task, &future), HORAE_INVALID);
    assert_null(future);
    assert_status(horae_execute(pool, task), HORAE_INVALID);
    assert_status(horae_future_then(other, pool, task, NULL), HORAE_INVALID);
    assert_ok(await_and_release(other));
    assert_totals(pool, 1, 0, 0, 0);
    horae_executor_destroy(pool);
    assert_untouched(&record);
}

static void a_null_executor_is_invalid_or_ignored(void **state)
{
    (void)state;
    probe record = {0};
    assert_status(horae_executor_create(NULL, NULL), HORAE_INVALID);
    assert_status(horae_submit(NULL, probe_task(&record), NULL), HORAE_INVALID);
    assert_status(horae_execute(NULL, probe_task(&record)), HORAE_INVALID);
    assert_status(horae_executor_prestart(NULL), HORAE_INVALID);
    assert_status(horae_executor_resize(NULL, 1, 1), HORAE_INVALID);
    assert_status(horae_executor_set_keep_alive(NULL, NOW, false), HORAE_INVALID);
    assert_status(horae_executor_await_termination(NULL, NOW), HORAE_INVALID);
    assert_int_equal(horae_executor_shutdown_now(NULL), 0);
    assert_int_equal(horae_executor_take_back(NULL, NULL, NULL), 0);
    assert_int_equal(STATS(NULL).state, HORAE_STATE_TERMINATED);
    horae_executor_shutdown(NULL);
    horae_executor_destroy(NULL);
    assert_untouched(&record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_bad_option_is_refused_in_a_sentence_that_starts_with_its_name),
        cmocka_unit_test(options_at_their_limits_are_accepted),
        cmocka_unit_test(an_option_that_the_system_lacks_is_refused_by_name),
        cmocka_unit_test(zero_is_the_default_and_the_presets_are_javas),
        cmocka_unit_test(the_default_size_respects_affinity),
        cmocka_unit_test(a_task_with_no_function_is_not_kept_or_counted),
        cmocka_unit_test(a_null_executor_is_invalid_or_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
