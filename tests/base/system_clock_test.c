/* Reading the system's clocks. The machine's own are never touched: this program stands in for
 * clock_gettime, and can suspend or be set between any two calls of it. */
#include "base/clock.h"
#include "tests/base/support.h"

static const int64_t HOUR = 3600 * HR_SECOND;
static const int64_t CALL_TAKES = 50;

static int64_t monotonic, offset, suspended;
static int calls_until_step; /* 0 for no step */
static bool step_is_suspend;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (calls_until_step > 0 && --calls_until_step == 0) {
        offset += HOUR;
        suspended += step_is_suspend ? HOUR : 0;
    }
    monotonic += CALL_TAKES;
    const int64_t lead = clock == CLOCK_REALTIME ? offset : clock == CLOCK_BOOTTIME ? suspended : 0;
    *time = hr_timespec(monotonic + lead);
    return 0;
}

static int64_t nearest_hours(int64_t time)
{
    return (time + HOUR / 2) / HOUR;
}

static void readings_agree_until_there_is_a_step(void **state)
{
    (void)state;
    offset += 5 * HOUR;
    suspended += HOUR;
    const hr_reading first = hr_clock_read(NULL);
    const hr_reading second = hr_clock_read(NULL);
    assert_between(first.offset, offset - CALL_TAKES, offset);
    if (!PORTABLE)
        assert_between(first.suspended, suspended - CALL_TAKES, suspended);
    assert_true(second.now > first.now);
    assert_int_equal(second.offset, first.offset);
    assert_int_equal(second.suspended, first.suspended);
}

static void a_step_at_any_point_of_a_reading_is_seen_whole_or_not_at_all(void **state)
{
    (void)state;
    for (int round = 0; round < 40; round++) {
        const hr_reading before = hr_clock_read(NULL);
        step_is_suspend = round % 2;
        calls_until_step = 1 + round / 2;
        const hr_reading during = hr_clock_read(NULL);
        const int64_t moved = nearest_hours(during.offset - before.offset);
        assert_int_equal(nearest_hours(during.suspended - before.suspended),
                         step_is_suspend || PORTABLE ? moved : 0);
        while (calls_until_step > 0)
            hr_now();
        assert_int_equal(nearest_hours(hr_clock_read(NULL).offset - before.offset), 1);
    }
}

static void a_step_back_is_never_a_suspend(void **state)
{
    (void)state;
    const hr_reading before = hr_clock_read(NULL);
    offset -= 2 * HOUR;
    const hr_reading after = hr_clock_read(NULL);
    assert_int_equal(nearest_hours(before.offset - after.offset), 2);
    assert_int_equal(after.suspended, before.suspended);
    offset += HOUR;
    suspended += HOUR;
    assert_int_equal(nearest_hours(hr_clock_read(NULL).suspended - after.suspended), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readings_agree_until_there_is_a_step),
        cmocka_unit_test(a_step_at_any_point_of_a_reading_is_seen_whole_or_not_at_all),
        cmocka_unit_test(a_step_back_is_never_a_suspend),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
