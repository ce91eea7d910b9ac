/* Durations, time arithmetic, statuses and pages. */
#include "base/pages.h"
#include "base/time.h"
#include "tests/base/support.h"

#include <horae/status.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/types.h>

static void constructors_scale_and_saturate(void **state)
{
    (void)state;
    static const struct {
        horae_duration (*make)(int64_t n);
        horae_duration three;
        int64_t unit;
    } units[] = {
        {horae_ns, HORAE_NS_INIT(3), 1},
        {horae_us, HORAE_US_INIT(3), HR_US},
        {horae_ms, HORAE_MS_INIT(3), HR_MS},
        {horae_seconds, HORAE_SECONDS_INIT(3), HR_SECOND},
        {horae_minutes, HORAE_MINUTES_INIT(3), 60 * HR_SECOND},
        {horae_hours, HORAE_HOURS_INIT(3), 3600 * HR_SECOND},
        {horae_days, HORAE_DAYS_INIT(3), 86400 * HR_SECOND},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        const int64_t unit = units[i].unit;
        const int64_t most = INT64_MAX / unit;
        assert_int_equal(units[i].three.ns, 3 * unit);
        assert_int_equal(units[i].make(0).ns, 0);
        assert_int_equal(units[i].make(most).ns, most * unit);
        assert_int_equal(units[i].make(-most).ns, -most * unit);
        assert_int_equal(units[i].make(hr_add(most, 1)).ns, INT64_MAX);
        assert_int_equal(units[i].make(-most - 1).ns, INT64_MIN);
        assert_int_equal(units[i].make(INT64_MAX).ns, HORAE_FOREVER.ns);
        assert_int_equal(units[i].make(INT64_MIN).ns, INT64_MIN);
    }
}

static void constant_initialisers_saturate(void **state)
{
    (void)state;
    static const horae_duration longest = HORAE_DAYS_INIT(200000);
    static const horae_duration shortest = HORAE_DAYS_INIT(-200000);
    static const horae_duration sum = HORAE_MS_INIT(1 + 2);
    assert_int_equal(longest.ns, INT64_MAX);
    assert_int_equal(shortest.ns, INT64_MIN);
    assert_int_equal(sum.ns, 3 * HR_MS);
}

static void zero_in_braces_sets_a_whole_duration(void **state)
{
    (void)state;
    const horae_duration zero = {0};
    assert_int_equal(zero.ns, 0);
#if UINTPTR_MAX < UINT64_MAX
    /* Garbage may happen to be zero. This shows that the first member is the whole. */
    assert_int_equal((horae_duration){INT64_MIN}.ns, INT64_MIN);
#endif
}

static void time_and_file_offsets_have_64_bits(void **state)
{
    (void)state;
    assert_int_equal(sizeof(off_t), 8);
    assert_int_equal(sizeof(ino_t), 8);
    assert_int_equal(hr_timespec(HR_NEVER).tv_sec, HR_NEVER / HR_SECOND);
}

static void fractions_are_not_cut_off(void **state)
{
    (void)state;
    static const horae_duration constant = HORAE_SECONDS_INIT(0.29);
    assert_int_equal(constant.ns, 290 * HR_MS);
    assert_int_equal(horae_us(1.5F).ns, 1500);
    assert_int_equal(horae_ms(-0.25).ns, -250 * HR_US);
    assert_int_equal(horae_seconds(0.29).ns, 290 * HR_MS);
    assert_int_equal(horae_minutes(0.5).ns, 30 * HR_SECOND);
    assert_int_equal(horae_hours(1.5).ns, 5400 * HR_SECOND);
    assert_int_equal(horae_days(0.5).ns, 43200 * HR_SECOND);
    assert_int_equal(horae_days(1e30).ns, INT64_MAX);
    assert_int_equal(horae_days(-1e30).ns, INT64_MIN);
}

static void time_arithmetic_saturates(void **state)
{
    (void)state;
    assert_int_equal(hr_add(INT64_MAX, 1), INT64_MAX);
    assert_int_equal(hr_add(INT64_MIN, -1), INT64_MIN);
    assert_int_equal(hr_add(INT64_MAX, INT64_MIN), -1);
    assert_int_equal(hr_subtract(0, INT64_MIN), INT64_MAX);
    assert_int_equal(hr_subtract(INT64_MIN, 1), INT64_MIN);
    assert_int_equal(hr_after(5, horae_ns(-9)), 5);
    assert_int_equal(hr_after(5, HORAE_FOREVER), HR_NEVER);
    assert_int_equal(hr_deadline(horae_ns(0)), HR_AT_ONCE);
    assert_int_equal(hr_deadline(horae_ns(INT64_MIN)), HR_AT_ONCE);
    assert_int_equal(hr_deadline(horae_ns(INT64_MAX - 1)), HR_NEVER);
    const int64_t before = hr_now();
    const int64_t deadline = hr_deadline(horae_seconds(1));
    assert_between(deadline - HR_SECOND, before, hr_now());
}

static void every_status_has_its_own_string(void **state)
{
    (void)state;
    assert_string_equal(horae_status_string(HORAE_TIMED_OUT), "timed out");
    assert_string_equal(horae_status_string((horae_status)-1), "unknown status");
    assert_string_equal(horae_status_string(HORAE_STORE_FAILED + 1), "unknown status");
    for (horae_status a = HORAE_OK; a <= HORAE_STORE_FAILED; a++)
        for (horae_status b = a + 1; b <= HORAE_STORE_FAILED + 1; b++)
            assert_string_not_equal(horae_status_string(a), horae_status_string(b));
}

static bool is_mapped(void *page)
{
    /* Not msync, which under qemu succeeds anywhere in a 32-bit address space. */
    unsigned char resident;
    return mincore(page, 1, &resident) == 0;
}

static void blocks_of_any_size_are_usable(void **state)
{
    (void)state;
    static const size_t sizes[] = {1, 65536, 65537, 3 << 20};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        char *const block = hr_pages_alloc(sizes[i]);
        assert_non_null(block);
        memset(block, 1, sizes[i]);
        hr_pages_free(block, sizes[i]);
    }
    assert_null(hr_pages_alloc(SIZE_MAX - (1 << 20)));
}

static void a_large_block_goes_back_to_the_system(void **state)
{
    (void)state;
    const size_t size = (size_t)1 << 20;
    char *const block = hr_pages_alloc(size);
    assert_non_null(block);
    assert_true(is_mapped(block));
    hr_pages_free(block, size);
    assert_false(is_mapped(block));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constructors_scale_and_saturate),
        cmocka_unit_test(constant_initialisers_saturate),
        cmocka_unit_test(zero_in_braces_sets_a_whole_duration),
        cmocka_unit_test(time_and_file_offsets_have_64_bits),
        cmocka_unit_test(fractions_are_not_cut_off),
        cmocka_unit_test(time_arithmetic_saturates),
        cmocka_unit_test(every_status_has_its_own_string),
        cmocka_unit_test(blocks_of_any_size_are_usable),
        cmocka_unit_test(a_large_block_goes_back_to_the_system),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
