/* What the tests share: gates to use in place of sleeps, and a task that records what became of it.
 * A function here asserts only if its comment says so. Call those on the test's own thread only. */
#ifndef HORAE_TESTS_SUPPORT_H
#define HORAE_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <horae/horae.h>
#include <stdatomic.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define NOW horae_ns(0)

/* Whether the library is built as for macOS and the BSDs. */
#ifdef HORAE_PORTABLE
enum { PORTABLE = true };
#else
enum { PORTABLE = false };
#endif

#if defined(__has_feature)
#define HAS_FEATURE(feature) __has_feature(feature)
#else
#define HAS_FEATURE(feature) 0
#endif

#if defined(__SANITIZE_THREAD__) || HAS_FEATURE(thread_sanitizer)
#define UNDER_TSAN true
#else
#define UNDER_TSAN false
#endif

#if defined(__SANITIZE_ADDRESS__) || HAS_FEATURE(address_sanitizer)
#define UNDER_ASAN true
#else
#define UNDER_ASAN false
#endif

#define assert_status(actual, expected) \
    assert_string_equal(horae_status_string(actual), horae_status_string(expected))
#define assert_ok(actual) assert_status(actual, HORAE_OK)
#define assert_outcome(future, expected) \
    assert_status(horae_future_get(future, NOW, NULL), expected)

/* Asserts that low <= value <= high, as signed numbers. It stands for assert_in_range, which is
 * unsigned and which cmocka 2 deprecates, and for assert_int_in_range, which cmocka 1 lacks. */
#define assert_between(value, low, high)                                                \
    do {                                                                                \
        const long long value_ = (long long)(value);                                    \
        const long long low_ = (long long)(low), high_ = (long long)(high);             \
        if (value_ < low_ || value_ > high_)                                            \
            fail_msg("%s is %lld, not from %lld to %lld", #value, value_, low_, high_); \
    } while (0)

/* Polls until `condition` is true, and fails if it never is. The time limit is long: it is there
 * only to turn a hang into a failure. */
#define assert_eventually(condition)                         \
    do {                                                     \
        const int64_t give_up_ = patience_ends();            \
        while (!(condition))                                 \
            if (!keep_waiting(give_up_))                     \
                fail_msg("never came true: %s", #condition); \
    } while (0)

int64_t patience_ends(void);
bool keep_waiting(int64_t give_up);

/* Holds the threads that come to it until it is opened. Starts zeroed. It does not use the library,
 * so a request to stop does not end the wait. */
typedef struct {
    atomic_int arrived;
    atomic_uint is_open;
} test_gate;

void gate_pass(test_gate *gate);
void gate_open(test_gate *gate);

/* Asserts that `count` threads come to the gate. */
void gate_await(const test_gate *gate, int count);

int succeed(void *arg, horae_run *run);

/* Callbacks to use as cleanups, destructors or hooks. count_call adds 1 to an atomic_int, and
 * pass_gate waits at a test_gate. */
void count_call(void *counter);
void pass_gate(void *gate);

/* Records what the library did with a task that probe_task made. A test may set the first three
 * fields, which control the task, and leaves the rest zero. */
typedef struct {
    test_gate *gate; /* if set, every run passes it */
    int error;       /* what every run returns */
    bool gives_up;   /* instead, returns -1 if asked to stop by the time it has passed the gate */

    atomic_int runs, finishes, cleanups;
    _Atomic(horae_status) outcome; /* as `finished` was told */
    atomic_int finished_error;
    atomic_bool out_of_order; /* ran after `finished`, or was cleaned up before it */
} probe;

horae_task probe_task(probe *record);

/* Asserts that the task ran `runs` times, then finished as `outcome` and was cleaned up, once. */
void assert_ended(const probe *record, int runs, horae_status outcome);

/* Asserts that the library has called none of the task's functions. */
void assert_untouched(const probe *record);

/* Waits for the future, releases it, and returns the status that horae_future_get gave. */
horae_status await_and_release(horae_future *future);

/* These assert that they succeed. */
pthread_t spawn(void *(*body)(void *), void *arg);
horae_executor *new_executor(horae_executor_options options);
horae_scheduler *new_scheduler(horae_scheduler_options options);
horae_clock *new_clock(int64_t unix_seconds);

/* Collects the library's log lines, each with a newline, until end_capture. That returns them, and
 * they are valid until the next capture. One thread may log at a time. */
void capture_log(void);
const char *end_capture(void);

/* As gettid, which glibc lacks before 2.30. */
int this_thread_id(void);

/* How many threads the process has. */
int thread_count(void);

/* Whether it runs under qemu. */
bool is_emulated(void);

/* Returns the whole number in an environment variable, or `otherwise` if it is not set. Any other
 * value ends the process. */
uint64_t number_from(const char *variable, uint64_t otherwise);

#endif
