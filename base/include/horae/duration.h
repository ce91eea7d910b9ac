/* Durations and calendar time. All arithmetic on them saturates: a result that would overflow
 * becomes the largest or smallest value. A negative delay or timeout means now, unless the call or
 * the option says otherwise. */
#ifndef HORAE_DURATION_H
#define HORAE_DURATION_H

#include <horae/linkage.h>
#include <stdint.h>

HORAE_BEGIN_API

#ifndef __cplusplus
/* A span of time. Make one with horae_ms, horae_seconds and the like, and read its nanoseconds from
 * `.ns`.
 *
 * It is not an integer type, so that a number with no unit, such as 500, does not compile as an
 * argument. In an initialiser, C++ refuses such a number too, and C on a 64-bit system warns of it.
 * C on a 32-bit system reads it there as nanoseconds. */
typedef union {
#if UINTPTR_MAX == UINT64_MAX
    /* Never used. This member comes first so that the compiler complains of `.keep_alive = 60`. It
     * must be as wide as `ns`, because `{0}` sets only the first member. */
    const struct horae_duration_needs_a_unit *needs_a_unit;
#endif
    int64_t ns;
} horae_duration;
#else
extern "C++" {
/* Not for programs. <horae/horae.hpp> defines it for each std::chrono::duration. */
template <class Duration> struct horae_duration_needs_horae_hpp;

/* The same type for C++. It must stay a trivial type, or it would not be passed and returned as it
 * is in C. */
union horae_duration {
    int64_t ns;

    horae_duration() = default;
    explicit horae_duration(int64_t needs_a_unit) = delete;

    /* Converts a std::chrono::duration. */
    template <class Duration, class = typename Duration::period, class = decltype(Duration::zero())>
    constexpr horae_duration(Duration duration)
        : ns(horae_duration_needs_horae_hpp<Duration>::ns(duration))
    {
    }

    /* Not for programs: how the constant initialisers below give a count of nanoseconds. */
    enum class ns_ : int64_t {};
    explicit constexpr horae_duration(ns_ count) : ns(static_cast<int64_t>(count))
    {
    }
};
}
#endif

/* Wall time, or calendar time: nanoseconds since 1970 UTC. Of a scheduler's tasks, only cron jobs
 * and run-at jobs follow it. */
typedef struct {
    int64_t unix_ns;
} horae_wall_time;

/* Not for programs: `n` times `unit` nanoseconds, saturating, as a constant expression. */
#define HORAE_SCALE_(n, unit) \
    ((n) > INT64_MAX / (unit) ? INT64_MAX : (n) < INT64_MIN / (unit) ? INT64_MIN : (n) * (unit))

/* Not for programs: the same for a fraction, such as 0.5, to the nearest nanosecond. */
#define HORAE_IS_REAL_(n) (__builtin_classify_type(n) == __builtin_classify_type(0.5))
#define HORAE_ROUND_(ns)                                                                \
    ((ns) > -9e18 && (ns) < 9e18 ? HORAE_CAST_(int64_t, (ns) + ((ns) < 0 ? -0.5 : 0.5)) \
     : (ns) > 0                  ? INT64_MAX                                            \
                                 : INT64_MIN)
#define HORAE_CONSTANT_(n, unit)                                                                   \
    (HORAE_IS_REAL_(n) ? HORAE_ROUND_(HORAE_CAST_(double, n) * HORAE_CAST_(double, INT64_C(unit))) \
                       : HORAE_SCALE_(HORAE_CAST_(int64_t, n), INT64_C(unit)))

// clang-format off
#ifdef __cplusplus
#define HORAE_CAST_(type, n) static_cast<type>(n)
#define HORAE_INIT_(n, unit) {horae_duration(static_cast<horae_duration::ns_>(HORAE_CONSTANT_(n, unit)))}
#else
#define HORAE_CAST_(type, n) ((type)(n))
#define HORAE_INIT_(n, unit) {.ns = HORAE_CONSTANT_(n, unit)}
#endif
// clang-format on

/* Constant initialisers, for static options: `.keep_alive = HORAE_SECONDS_INIT(60)`. */
#define HORAE_NS_INIT(n) HORAE_INIT_(n, 1)
#define HORAE_US_INIT(n) HORAE_INIT_(n, 1000)
#define HORAE_MS_INIT(n) HORAE_INIT_(n, 1000000)
#define HORAE_SECONDS_INIT(n) HORAE_INIT_(n, 1000000000)
#define HORAE_MINUTES_INIT(n) HORAE_INIT_(n, 60000000000)
#define HORAE_HOURS_INIT(n) HORAE_INIT_(n, 3600000000000)
#define HORAE_DAYS_INIT(n) HORAE_INIT_(n, 86400000000000)

/* Each of these makes a duration of `n` units. Each is also exported from the library, for other
 * languages' bindings. */
inline horae_duration horae_ns(int64_t n)
{
    horae_duration duration;
    duration.ns = n; /* clang's analyser reads a union's designated initialiser as zero */
    return duration;
}

inline horae_duration horae_us(int64_t n)
{
    return horae_ns(HORAE_SCALE_(n, INT64_C(1000)));
}

inline horae_duration horae_ms(int64_t n)
{
    return horae_us(HORAE_SCALE_(n, INT64_C(1000)));
}

inline horae_duration horae_seconds(int64_t n)
{
    return horae_ms(HORAE_SCALE_(n, INT64_C(1000)));
}

inline horae_duration horae_minutes(int64_t n)
{
    return horae_seconds(HORAE_SCALE_(n, INT64_C(60)));
}

inline horae_duration horae_hours(int64_t n)
{
    return horae_minutes(HORAE_SCALE_(n, INT64_C(60)));
}

inline horae_duration horae_days(int64_t n)
{
    return horae_hours(HORAE_SCALE_(n, INT64_C(24)));
}

/* Not for programs. */
static inline horae_duration horae_round_(double ns)
{
    return horae_ns(HORAE_ROUND_(ns));
}

/* Not for programs. It rounds a fraction to the nearest nanosecond. Without it C would drop the
 * fraction, and half a second would be zero. */
#define HORAE_MAKE_(whole, unit, n)                                    \
    (HORAE_IS_REAL_(n) ? horae_round_(HORAE_CAST_(double, n) * (unit)) \
                       : (whole)(HORAE_CAST_(int64_t, (n)*1)))

/* These macros let the functions of the same names take a fraction too. For example,
 * `horae_seconds(0.5)` is 500 ms. horae_ns has no such macro, and drops a fraction. */
#define horae_us(...) HORAE_MAKE_(horae_us, 1e3, (__VA_ARGS__))
#define horae_ms(...) HORAE_MAKE_(horae_ms, 1e6, (__VA_ARGS__))
#define horae_seconds(...) HORAE_MAKE_(horae_seconds, 1e9, (__VA_ARGS__))
#define horae_minutes(...) HORAE_MAKE_(horae_minutes, 60e9, (__VA_ARGS__))
#define horae_hours(...) HORAE_MAKE_(horae_hours, 3600e9, (__VA_ARGS__))
#define horae_days(...) HORAE_MAKE_(horae_days, 86400e9, (__VA_ARGS__))

/* As a timeout, this means no limit. As a delay, it means never. */
#define HORAE_FOREVER horae_ns(INT64_MAX)

HORAE_END_API

#endif
