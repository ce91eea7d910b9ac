/* The heap, against a linear search. */
#include "base/random.h"
#include "queues/heap.h"
#include "tests/queues/support.h"

enum { ENTRIES = 300 };

static hr_entry entries[ENTRIES];

static void keys_and_then_sequence_give_the_order(void **state)
{
    (void)state;
    hr_heap heap = {0};
    uint64_t random = 1;
    static const int64_t keys[] = {INT64_MIN, -5, 0, 1, 2, 3, 1000, INT64_MAX};
    bool held[ENTRIES] = {0};
    for (uint64_t step = 0; step < 10000; step++) {
        const bool pop = heap.count > 0 && hr_random(&random) % 4 == 0;
        hr_entry *const entry = pop ? hr_heap_first(&heap) : &entries[hr_random(&random) % ENTRIES];
        if (held[entry - entries]) {
            hr_heap_remove(&heap, entry);
            hr_heap_trim(&heap, heap.count);
        } else {
            *entry = (hr_entry){.key = keys[hr_random(&random) % COUNT_OF(keys)],
                                .sequence = HR_SEQUENCE(step)};
            assert_true(hr_heap_reserve(&heap, heap.count + 1));
            hr_heap_add(&heap, entry);
        }
        held[entry - entries] = !held[entry - entries];
        const hr_entry *least = NULL;
        for (size_t i = 0; i < ENTRIES; i++)
            if (held[i] && (!least || hr_entry_precedes(&entries[i], least)))
                least = &entries[i];
        assert_ptr_equal(hr_heap_first(&heap), least);
        assert_true(hr_heap_is_valid(&heap));
    }
    hr_heap_destroy(&heap);
}

static void room_grows_and_shrinks_without_losing_entries(void **state)
{
    (void)state;
    hr_heap heap = {0};
    assert_true(hr_heap_reserve(&heap, 1));
    entries[0] = (hr_entry){.key = 1};
    hr_heap_add(&heap, &entries[0]);
    assert_true(hr_heap_reserve(&heap, 100000));
    assert_false(hr_heap_reserve(&heap, SIZE_MAX / 4));
    hr_heap_trim(&heap, 100000);
    assert_true(heap.capacity >= 100000);
    hr_heap_trim(&heap, 1);
    assert_int_equal(heap.capacity, HR_HEAP_SMALLEST);
    assert_ptr_equal(hr_heap_first(&heap), &entries[0]);
    entries[0].key++;
    assert_false(hr_heap_is_valid(&heap));
    hr_heap_destroy(&heap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_and_then_sequence_give_the_order),
        cmocka_unit_test(room_grows_and_shrinks_without_losing_entries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
