/* Waiting, when the kernel cannot do as it is asked. */
#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/system.h"
#include "base/time.h"
#include "tests/support/support.h"

#ifdef SYS_timerfd_settime64
enum { SET_TIMER = SYS_timerfd_settime64 };
#else
enum { SET_TIMER = SYS_timerfd_settime };
#endif

static bool kernel_has_time32; /* as a 32-bit one has before Linux 5.1 */
static int wall_watches;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
int timerfd_settime(int fd, int flags, const struct itimerspec *setting, struct itimerspec *old)
{
    if (kernel_has_time32 && setting->it_value.tv_sec > INT32_MAX) {
        errno = EOVERFLOW;
        return -1;
    }
    wall_watches += (flags & TFD_TIMER_CANCEL_ON_SET) != 0;
    return (int)syscall(SET_TIMER, fd, flags, setting, old);
}

static bool turns_readable(int fd, int ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, ms) == 1;
}

static void a_far_timer_leaves_the_descriptor_quiet(void **state)
{
    (void)state;
    const int64_t times[] = {HR_LATEST_TIME32 + HR_SECOND, (INT64_C(1) << 32) * HR_SECOND + 1,
                             HR_NEVER - 1, HR_NEVER};
    for (int old = 0; old < 2; old++) {
        kernel_has_time32 = old;
        wall_watches = 0;
        int fd;
        hr_system_poller *poller;
        static const atomic_size_t no_jobs;
        assert_ok(hr_system_poller_open(&no_jobs, &poller, &fd));
        assert_int_equal(wall_watches, 1);
        for (size_t i = 0; i < COUNT_OF(times); i++) {
            hr_system_poller_set(poller, 1);
            assert_true(turns_readable(fd, -1));
            hr_system_poller_set(poller, times[i]);
            assert_false(turns_readable(fd, 10));
        }
        hr_system_poller_close(poller);
    }
}

static void a_refused_wait_is_reported_once_and_does_not_spin(void **state)
{
    (void)state;
    /* The kernel refuses a word that is not aligned. */
    static uint32_t words[2];
    hr_futex *const word = (hr_futex *)((char *)words + 1);
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    const int original = dup(STDERR_FILENO);
    assert_true(original >= 0);
    dup2(ends[1], STDERR_FILENO);

    const int64_t until = hr_now() + 20 * HR_MS;
    int waits = 0;
    errno = EDOM;
    while (waits < 100 && hr_futex_wait(word, 0, until))
        waits++;
    const int64_t ended = hr_now();
    const bool endless_wait_expired = !hr_futex_wait(word, 0, HR_NEVER);
    hr_futex_wake(word);
    const int error = errno;

    dup2(original, STDERR_FILENO);
    close(original);
    close(ends[1]);
    char text[256] = "";
    assert_true(read(ends[0], text, sizeof text - 1) > 0);
    close(ends[0]);
    assert_string_equal(text, "horae: the futex system call failed with errno 22\n");
    assert_between(waits, 0, 20);
    assert_true(ended >= until);
    assert_false(endless_wait_expired);
    assert_int_equal(error, EDOM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_far_timer_leaves_the_descriptor_quiet),
        cmocka_unit_test(a_refused_wait_is_reported_once_and_does_not_spin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
