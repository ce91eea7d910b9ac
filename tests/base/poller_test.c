/* The descriptor that a loop waits on, as each back end must make it. */
#include "base/poller.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fork.h"
#include "tests/base/support.h"

static const atomic_size_t no_jobs;
static hr_poller poller;

static int open_poller(void **state)
{
    (void)state;
    return hr_poller_open(&poller, NULL, &no_jobs) != HORAE_OK;
}

static int close_poller(void **state)
{
    (void)state;
    hr_poller_close(&poller);
    return 0;
}

static bool turns_readable(int ms)
{
    return poll(&(struct pollfd){.fd = poller.fd, .events = POLLIN}, 1, ms) == 1;
}

static void expect_expiry(hr_poller *which)
{
    const int64_t time = hr_now() + 2 * HR_MS;
    hr_poller_set(which, time);
    assert_true(turns_readable(60000));
    assert_true(hr_now() >= time);
}

static void reset(hr_poller *which, int64_t time)
{
    hr_poller_clear(which);
    hr_poller_set(which, time);
}

static void any_number_of_raises_are_cleared_at_once(void **state)
{
    (void)state;
    assert_false(turns_readable(0));
    for (int i = 0; i < 100000; i++) /* more than a pipe holds */
        hr_poller_set(&poller, HR_AT_ONCE);
    assert_true(turns_readable(0));
    hr_poller_clear(&poller);
    assert_false(turns_readable(0));
}

static void a_time_brought_forward_is_kept_and_a_far_one_is_quiet(void **state)
{
    (void)state;
    const int64_t far[] = {hr_now() + 3600 * HR_SECOND, HR_LATEST_TIME32 + 1, HR_NEVER - 1,
                           HR_NEVER};
    for (size_t i = 0; i < COUNT_OF(far); i++) {
        reset(&poller, far[i]);
        assert_false(turns_readable(10));
        expect_expiry(&poller);
    }
}

static void the_descriptor_is_closed_on_exec(void **state)
{
    (void)state;
    assert_int_equal(fcntl(poller.fd, F_GETFD), FD_CLOEXEC);
}

static void a_stray_read_loses_no_later_setting(void **state)
{
    (void)state;
    expect_expiry(&poller);
    char bytes[8];
    assert_int_equal(read(poller.fd, bytes, sizeof bytes), PORTABLE ? 1 : -1);
    reset(&poller, HR_NEVER);
    expect_expiry(&poller);
}

static void a_child_that_moves_a_manual_clock_leaves_the_descriptor_alone(void **state)
{
    (void)state;
    assert_true(hr_count_forks());
    horae_clock *const clock = new_clock(0);
    assert_ok(hr_poller_open(&poller, clock, &no_jobs));
    hr_poller_set(&poller, HR_SECOND);
    const pid_t child = fork();
    if (child == 0)
        _exit(horae_clock_advance(clock, horae_seconds(1)) != HORAE_OK);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_false(turns_readable(0));
    assert_ok(horae_clock_advance(clock, horae_seconds(1)));
    assert_true(turns_readable(0));
    hr_poller_close(&poller);
    horae_clock_destroy(clock);
}

#define poller_test(test) cmocka_unit_test_setup_teardown(test, open_poller, close_poller)

int main(void)
{
    const struct CMUnitTest tests[] = {
        poller_test(any_number_of_raises_are_cleared_at_once),
        poller_test(a_time_brought_forward_is_kept_and_a_far_one_is_quiet),
        poller_test(the_descriptor_is_closed_on_exec),
        poller_test(a_stray_read_loses_no_later_setting),
        cmocka_unit_test(a_child_that_moves_a_manual_clock_leaves_the_descriptor_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
