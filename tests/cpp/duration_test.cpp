/* std::chrono's types as horae's. */
#include <limits>
#include <random>

#include "tests/cpp/support.hpp"

using std::chrono::duration;

#define assert_ns(chrono, expected) assert_int_equal(horae_duration(chrono).ns, expected)

static void each_unit_is_exact(void **)
{
    assert_ns(7ns, 7);
    assert_ns(7us, 7000);
    assert_ns(-7ms, -7000000);
    assert_ns(7s, horae_seconds(7).ns);
    assert_ns(7min, horae_minutes(7).ns);
    assert_ns(7h, horae_hours(7).ns);
    assert_ns(0.25s, 250000000);
    assert_ns(duration<float>(1.5F), 1500000000);
    assert_ns(duration<double>(0.1), 100000000);
    assert_ns(duration<unsigned char>(200), horae_seconds(200).ns);
    assert_ns(std::chrono::nanoseconds(INT64_MAX - 1), INT64_MAX - 1);
    assert_ns(std::chrono::nanoseconds(INT64_MIN + 1), INT64_MIN + 1);
}

/* Zero would mean a field's default, which is often no limit. */
static void a_fraction_of_a_nanosecond_is_rounded_up(void **)
{
    using picoseconds = duration<int64_t, std::pico>;
    using frames = duration<int, std::ratio<1, 60>>;
    using odd = duration<int64_t, std::ratio<99991, 1000003>>;
    assert_ns(picoseconds(1), 1);
    assert_ns(picoseconds(1000), 1);
    assert_ns(picoseconds(-1999), -1);
    assert_ns(frames(2), 33333334);
    assert_ns(odd(1), 99990701);
    assert_ns(0.001ns, 1);
    assert_ns(-1.9ns, -1);
    assert_ns(0.0s, 0);
}

static void what_does_not_fit_saturates(void **)
{
    using unsigned_ns = duration<uint64_t, std::nano>;
    using real_ns = duration<double, std::nano>;
    using limits = std::numeric_limits<double>;
    assert_ns(9223372036s, 9223372036000000000);
    assert_ns(9223372037s, INT64_MAX);
    assert_ns(-9223372037s, INT64_MIN);
    assert_ns(std::chrono::hours::min(), INT64_MIN);
    assert_ns(unsigned_ns(UINT64_MAX - 1), INT64_MAX);
    assert_ns(real_ns(0x1p63), INT64_MAX);
    assert_ns(9223372036854775807.5ns, INT64_MAX);
    assert_ns(duration<double>(1e300), INT64_MAX);
    assert_ns(duration<double>(limits::infinity()), INT64_MAX);
    assert_ns(duration<double>(-limits::infinity()), INT64_MIN);
    assert_ns(duration<double>(limits::quiet_NaN()), horae_seconds(limits::quiet_NaN()).ns);
}

static void the_largest_of_any_type_is_for_ever(void **)
{
    using short_ms = duration<int32_t, std::milli>;
    using picoseconds = duration<int64_t, std::pico>;
    assert_ns(std::chrono::seconds::max(), HORAE_FOREVER.ns);
    assert_ns(short_ms::max(), HORAE_FOREVER.ns);
    assert_ns(picoseconds::max(), HORAE_FOREVER.ns);
    assert_ns(duration<float>::max(), HORAE_FOREVER.ns);
}

#ifdef __SIZEOF_INT128__
/* Compares the conversion with the same sum in 128 bits, at every magnitude and around both ends of
 * the range. */
template <class Rep, class Period> static void compare_with_wide_arithmetic()
{
    __extension__ using wide = __int128;
    const wide num = wide{Period::num} * 1000000000, den = Period::den;
    const auto check = [&](Rep count) {
        const wide exact = count * num / den + (count * num % den > 0);
        const bool for_ever = count == std::numeric_limits<Rep>::max() || exact > INT64_MAX;
        const wide expected = for_ever ? INT64_MAX : exact < INT64_MIN ? INT64_MIN : exact;
        assert_ns((duration<Rep, Period>(count)), static_cast<int64_t>(expected));
    };
    std::mt19937_64 random(1);
    for (int i = 0; i < 6400; i++) {
        const uint64_t bits = random() >> i % 64;
        check(static_cast<Rep>(bits));
        check(static_cast<Rep>(-bits));
    }
    for (int step = -100; step <= 100; step++) {
        check(static_cast<Rep>(INT64_MAX * den / num + step));
        check(static_cast<Rep>(INT64_MIN * den / num + step));
    }
}

static void whole_counts_agree_with_wide_arithmetic(void **)
{
    compare_with_wide_arithmetic<int64_t, std::nano>();
    compare_with_wide_arithmetic<int64_t, std::pico>();
    compare_with_wide_arithmetic<int64_t, std::ratio<1, 60>>();
    compare_with_wide_arithmetic<int64_t, std::ratio<1001, 30000>>();
    compare_with_wide_arithmetic<uint64_t, std::ratio<1, 44100>>();
    compare_with_wide_arithmetic<uint64_t, std::pico>();
    compare_with_wide_arithmetic<int32_t, std::ratio<86400>>();
}
#endif

static void options_take_them_and_so_does_a_wall_time(void **)
{
    probe record;
    rig rig;
    horae_job_options options{};
    options.trigger = HORAE_TRIGGER_AT;
    options.at = horae::wall_time(std::chrono::system_clock::from_time_t(100));
    options.run_timeout = 1min;
    future done;
    const auto nap = [&](horae_run *run) {
        record.runs++;
        return horae_run_sleep(run, 1h);
    };
    assert_ok(horae::call(horae_schedule_job, rig.scheduler.get(), nap, &options, done.out()));
    rig.advance(100s - 1ns);
    assert_probe(record, 0, 0);
    rig.advance(1min);
    assert_probe(record, 1, 0);
    assert_false(horae_future_is_done(done.get()));
    rig.advance(1ns);
    assert_outcome(done, HORAE_FAILED);
    assert_int_equal(horae_clock_now(rig.clock.get()).ns, 160000000000);
}

static void a_distant_wall_time_saturates(void **)
{
    using in_hours = std::chrono::time_point<std::chrono::system_clock, std::chrono::hours>;
    assert_int_equal(horae::wall_time(in_hours(24h * 365 * 300)).unix_ns, INT64_MAX);
    assert_int_equal(horae::wall_time(in_hours(-1h)).unix_ns, -3600000000000);
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(each_unit_is_exact),
        cmocka_unit_test(a_fraction_of_a_nanosecond_is_rounded_up),
        cmocka_unit_test(what_does_not_fit_saturates),
        cmocka_unit_test(the_largest_of_any_type_is_for_ever),
#ifdef __SIZEOF_INT128__
        cmocka_unit_test(whole_counts_agree_with_wide_arithmetic),
#endif
        cmocka_unit_test(options_take_them_and_so_does_a_wall_time),
        cmocka_unit_test(a_distant_wall_time_saturates),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
