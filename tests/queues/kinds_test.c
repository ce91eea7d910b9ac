/* Options, and what is particular to the linked, array, synchronous and priority queues. */
#include "tests/queues/support.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "queues/queue.h"

static int by_remainder(const void *a, const void *b, void *context)
{
    const size_t divisor = *(const size_t *)context;
    return (int)(number(a) % divisor) - (int)(number(b) % divisor);
}

static size_t seven = 7;

static const horae_queue_options by_sevens = {
    .kind = HORAE_QUEUE_PRIORITY, .compare = by_remainder, .compare_context = &seven};

static void bad_options_are_refused_by_name(void **state)
{
    (void)state;
    static const struct {
        const char *field;
        horae_queue_options options;
    } cases[] = {
        {"kind ", {.kind = (horae_queue_kind)4}},
        {"kind ", {.kind = (horae_queue_kind)-1}},
        {"capacity ", {.kind = HORAE_QUEUE_ARRAY}},
        {"capacity ", {.kind = HORAE_QUEUE_ARRAY, .capacity = SIZE_MAX / sizeof(void *) + 2}},
        {"capacity ", {.kind = HORAE_QUEUE_SYNCHRONOUS, .capacity = 1}},
        {"fair ", {.fair = true}},
        {"fair ", {.kind = HORAE_QUEUE_PRIORITY, .compare = by_remainder, .fair = true}},
        {"compare ", {.kind = HORAE_QUEUE_PRIORITY}},
        {"compare ", {.compare = by_remainder}},
        {"compare_context ", {.compare_context = &seven}},
        {"reserved ", {.reserved[3] = 1}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const sentence = horae_queue_options_check(&cases[i].options);
        assert_true(sentence && strstr(sentence, cases[i].field) == sentence);
        horae_queue *queue = item(0);
        assert_int_equal(horae_queue_create(&cases[i].options, &queue), HORAE_INVALID);
        assert_null(queue);
    }
}

static void null_options_make_an_unbounded_queue(void **state)
{
    (void)state;
    assert_null(horae_queue_options_check(NULL));
    horae_queue *queue;
    assert_int_equal(horae_queue_create(NULL, &queue), HORAE_OK);
    assert_int_equal(horae_queue_remaining_capacity(queue), SIZE_MAX);
    horae_queue_destroy(queue, NULL);
}

static void a_null_queue_is_refused_or_ignored(void **state)
{
    (void)state;
    void *items[1];
    assert_int_equal(horae_queue_create(NULL, NULL), HORAE_INVALID);
    assert_int_equal(horae_delay_queue_create(NULL, NULL), HORAE_INVALID);
    assert_int_equal(horae_queue_put(NULL, item(0), NOW), HORAE_INVALID);
    assert_int_equal(horae_delay_queue_put(NULL, item(0), NOW), HORAE_INVALID);
    expect_nothing(NULL, HORAE_INVALID);
    assert_int_equal(horae_queue_drain(NULL, items, 1), 0);
    assert_null(horae_queue_peek(NULL));
    assert_false(horae_queue_remove(NULL, item(0)));
    assert_int_equal(horae_queue_size(NULL), 0);
    assert_int_equal(horae_queue_remaining_capacity(NULL), 0);
    horae_queue_close(NULL);
    horae_queue_destroy(NULL, free);
}

static void linked_remove_closes_the_gap_at_every_position(void **state)
{
    (void)state;
    horae_queue *const queue = make_with((horae_queue_options){0});
    for (size_t removed = 0; removed < 600; removed++) {
        put_range(queue, 0, 600);
        assert_true(horae_queue_remove(queue, item(removed)));
        expect_range(queue, 0, removed);
        expect_range(queue, removed + 1, 600);
    }
    put_range(queue, 0, 600);
    horae_queue_destroy(queue, NULL);
}

static void remove_takes_the_first_of_two_occurrences(void **state)
{
    (void)state;
    for (horae_queue_kind kind = HORAE_QUEUE_LINKED; kind <= HORAE_QUEUE_ARRAY; kind++) {
        horae_queue *const queue = make_with((horae_queue_options){.kind = kind, .capacity = 3});
        put_range(queue, 1, 2);
        put_range(queue, 0, 2);
        assert_true(horae_queue_remove(queue, item(1)));
        expect_range(queue, 0, 2);
        horae_queue_destroy(queue, NULL);
    }
}

static void linked_ends_do_not_block_one_another(void **state)
{
    (void)state;
    horae_queue *const queue = make_with((horae_queue_options){.capacity = 4});
    put_range(queue, 0, 1);
    call other;
    hr_lock(queue->taking.lock);
    start(&other, queue, item(1), HORAE_FOREVER, NULL);
    assert_int_equal(finish(&other), HORAE_OK);
    hr_unlock(queue->taking.lock);
    hr_lock(queue->putting.lock);
    start(&other, queue, NULL, HORAE_FOREVER, NULL);
    assert_int_equal(finish(&other), HORAE_OK);
    hr_unlock(queue->putting.lock);
    expect_range(queue, 1, 2);
    horae_queue_destroy(queue, NULL);
}

static void a_fair_array_serves_in_order_and_allows_no_barging(void **state)
{
    (void)state;
    horae_queue *const queue =
        make_with((horae_queue_options){.kind = HORAE_QUEUE_ARRAY, .capacity = 1, .fair = true});
    call calls[4];
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        start_waiting(&calls[i], queue, NULL);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        put_range(queue, i, i + 1);
        expect_nothing(queue, HORAE_TIMED_OUT);
    }
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        assert_int_equal(finish(&calls[i]), HORAE_OK);
        assert_ptr_equal(calls[i].item, item(i));
    }

    put_range(queue, 0, 1);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        start_waiting(&calls[i], queue, item(i + 1));
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        expect_range(queue, i, i + 1);
        assert_int_equal(horae_queue_put(queue, item(9), NOW), HORAE_TIMED_OUT);
        assert_int_equal(finish(&calls[i]), HORAE_OK);
    }
    horae_queue_destroy(queue, NULL);
}

static void synchronous_waiters_form_a_queue_if_fair_and_a_stack_if_not(void **state)
{
    (void)state;
    for (int fair = 0; fair < 2; fair++) {
        horae_queue *const queue =
            make_with((horae_queue_options){.kind = HORAE_QUEUE_SYNCHRONOUS, .fair = fair});
        call calls[3];
        for (size_t i = 0; i < 3; i++)
            start_waiting(&calls[i], queue, NULL);
        put_range(queue, 0, 3);
        for (size_t i = 0; i < 3; i++) {
            assert_int_equal(finish(&calls[i]), HORAE_OK);
            assert_ptr_equal(calls[i].item, item(fair ? i : 2 - i));
        }
        for (size_t i = 0; i < 3; i++)
            start_waiting(&calls[i], queue, item(fair ? i : 2 - i));
        expect_range(queue, 0, 3);
        for (size_t i = 0; i < 3; i++)
            assert_int_equal(finish(&calls[i]), HORAE_OK);
        horae_queue_destroy(queue, NULL);
    }
}

static void only_take_and_drain_see_a_synchronous_putter(void **state)
{
    (void)state;
    horae_queue *const queue = make_with((horae_queue_options){.kind = HORAE_QUEUE_SYNCHRONOUS});
    call put;
    start_waiting(&put, queue, item(0));
    assert_null(horae_queue_peek(queue));
    assert_false(horae_queue_remove(queue, item(0)));
    assert_int_equal(horae_queue_size(queue), 0);
    assert_int_equal(horae_queue_remaining_capacity(queue), 0);
    void *items[2];
    assert_int_equal(horae_queue_drain(queue, items, 2), 1);
    assert_ptr_equal(items[0], item(0));
    assert_int_equal(finish(&put), HORAE_OK);
    horae_queue_destroy(queue, NULL);
}

/* It grows past its first block and shrinks again, and items leave from anywhere in it. */
static void priority_keeps_its_order_through_removals_at_any_size(void **state)
{
    (void)state;
    enum { COUNT = 1500 };
    static bool held[COUNT];
    horae_queue *const queue = make_with(by_sevens);
    put_range(queue, 0, COUNT);
    for (size_t n = 0; n < COUNT; n++)
        held[n] = true;
    for (size_t step = 0; step < COUNT; step++) {
        const size_t n = step * 601 % COUNT;
        assert_int_equal(horae_queue_remove(queue, item(n)), held[n]);
        held[n] = false;
        size_t least = COUNT;
        for (size_t i = 0; i < COUNT; i++)
            if (held[i] && (least == COUNT || i % 7 < least % 7))
                least = i;
        if (least == COUNT)
            break;
        expect_range(queue, least, least + 1);
        held[least] = false;
    }
    assert_int_equal(horae_queue_size(queue), 0);
    horae_queue_destroy(queue, NULL);
}

static void priority_puts_the_least_first_and_ties_in_order(void **state)
{
    (void)state;
    horae_queue *const queue = make_with(by_sevens);
    put_range(queue, 0, 1000);
    for (size_t n = 0; n < 1000; n += 5)
        assert_true(horae_queue_remove(queue, item(n)));
    for (size_t remainder = 0; remainder < 7; remainder++) {
        for (size_t n = remainder; n < 1000; n += 7) {
            if (n % 5 == 0)
                continue;
            assert_ptr_equal(horae_queue_peek(queue), item(n));
            expect_range(queue, n, n + 1);
        }
    }
    expect_nothing(queue, HORAE_TIMED_OUT);
    horae_queue_destroy(queue, NULL);
}

static int count_comparison(const void *a, const void *b, void *count)
{
    ++*(size_t *)count;
    return (a > b) - (a < b);
}

static void destroy_does_not_call_the_comparator(void **state)
{
    (void)state;
    size_t count = 0;
    horae_queue *const queue = make_with((horae_queue_options){
        .kind = HORAE_QUEUE_PRIORITY, .compare = count_comparison, .compare_context = &count});
    put_range(queue, 0, 20);
    count = 0;
    horae_queue_destroy(queue, NULL);
    assert_int_equal(count, 0);
}

static size_t bytes_in_use(void)
{
#ifdef __GLIBC__
    const struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
#else
    return 0;
#endif
}

static void memory_goes_back_after_a_burst(void **state)
{
    (void)state;
    const variant kinds[] = {{.delay = false}, {.options = by_sevens}, {.delay = true}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        horae_queue *const queue = make(&kinds[i]);
        const size_t before = bytes_in_use();
        put_range(queue, 0, ITEMS);
        const bool measurable = bytes_in_use() > before; /* only with glibc's own allocator */
        for (void *taken; horae_queue_take(queue, NOW, &taken) == HORAE_OK;) {
        }
        const size_t after = bytes_in_use();
        horae_queue_destroy(queue, NULL);
        if (!measurable)
            skip();
        assert_between(after, 0, before + 16384);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_options_are_refused_by_name),
        cmocka_unit_test(null_options_make_an_unbounded_queue),
        cmocka_unit_test(a_null_queue_is_refused_or_ignored),
        cmocka_unit_test(linked_remove_closes_the_gap_at_every_position),
        cmocka_unit_test(remove_takes_the_first_of_two_occurrences),
        cmocka_unit_test(linked_ends_do_not_block_one_another),
        cmocka_unit_test(a_fair_array_serves_in_order_and_allows_no_barging),
        cmocka_unit_test(synchronous_waiters_form_a_queue_if_fair_and_a_stack_if_not),
        cmocka_unit_test(only_take_and_drain_see_a_synchronous_putter),
        cmocka_unit_test(priority_keeps_its_order_through_removals_at_any_size),
        cmocka_unit_test(priority_puts_the_least_first_and_ties_in_order),
        cmocka_unit_test(destroy_does_not_call_the_comparator),
        cmocka_unit_test(memory_goes_back_after_a_burst),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
