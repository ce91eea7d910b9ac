/* The copies of zones that save reading their files again. */
#include "tests/cron/support.h"

#include <time.h>

#include "cron/zone_cache.h"

/* A file on a device that no real one is on. */
static hr_file_stamp stamp(unsigned inode, time_t changed)
{
    const struct stat file = {.st_dev = (dev_t)-1, .st_ino = inode, .st_ctime = changed};
    return hr_stamp_of_file(&file);
}

static hr_zone zone_of(size_t count, int32_t offset)
{
    static hr_transition transitions[HR_CACHED_TRANSITIONS + 1];
    for (size_t i = 0; i < count; i++)
        transitions[i] = (hr_transition){(int64_t)i, offset + (int32_t)i};
    return (hr_zone){.first_offset = offset, .transitions = transitions, .count = count};
}

static void put(hr_file_stamp of, hr_zone zone)
{
    hr_zone_cache_put(of, &zone);
}

static bool has(hr_file_stamp of, hr_zone expected)
{
    hr_zone copy;
    if (!hr_zone_cache_get(of, &copy))
        return false;
    assert_true(hr_zone_equals(&copy, &expected));
    hr_zone_free(&copy);
    return true;
}

static void only_the_same_unchanged_file_finds_a_copy(void **state)
{
    (void)state;
    put(stamp(1, 1000), zone_of(3, 60));
    assert_true(has(stamp(1, 1000), zone_of(3, 60)));
    assert_false(has(stamp(1, 1001), zone_of(3, 60)));
    assert_false(has(stamp(2, 1000), zone_of(3, 60)));
    hr_file_stamp elsewhere = stamp(1, 1000);
    elsewhere.device--;
    assert_false(has(elsewhere, zone_of(3, 60)));
    assert_false(has((hr_file_stamp){0}, zone_of(0, 0)));
}

/* It could change again within the same tick of the file system's clock. */
static void a_file_that_has_just_changed_is_not_kept(void **state)
{
    (void)state;
    time_t now;
    hr_file_stamp fresh;
    do
        fresh = stamp(3, now = time(NULL));
    while (time(NULL) != now);
    put(fresh, zone_of(1, 60));
    assert_false(has(fresh, zone_of(1, 60)));
}

static void a_zone_is_kept_whole_or_not_at_all(void **state)
{
    (void)state;
    const size_t counts[] = {0, HR_CACHED_TRANSITIONS, HR_CACHED_TRANSITIONS + 1};
    for (unsigned i = 0; i < COUNT_OF(counts); i++) {
        put(stamp(10 + i, 1000), zone_of(counts[i], 60));
        assert_int_equal(has(stamp(10 + i, 1000), zone_of(counts[i], 60)),
                         counts[i] <= HR_CACHED_TRANSITIONS);
    }
}

static void the_oldest_makes_room(void **state)
{
    (void)state;
    for (unsigned i = 0; i <= HR_CACHED_ZONES; i++)
        put(stamp(100 + i, 1000), zone_of(i, (int32_t)i));
    for (unsigned i = 0; i <= HR_CACHED_ZONES; i++)
        assert_int_equal(has(stamp(100 + i, 1000), zone_of(i, (int32_t)i)), i > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_same_unchanged_file_finds_a_copy),
        cmocka_unit_test(a_file_that_has_just_changed_is_not_kept),
        cmocka_unit_test(a_zone_is_kept_whole_or_not_at_all),
        cmocka_unit_test(the_oldest_makes_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
