/* Waiting on an address. */
#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cold.h"
#include "base/log.h"
#include "base/system.h"
#include "base/time.h"

/* From <linux/futex.h>, which musl's toolchains do not ship. */
enum {
    WAKE = 1,
    WAIT_BITSET = 9, /* unlike WAIT, takes an absolute time on the monotonic clock */
    PRIVATE = 128,
    MATCH_ANY = -1,
};

/* Newer 32-bit systems, such as riscv32, have only the call with 64-bit time, to which musl gives
 * both names. Elsewhere the old call works on every kernel version, and its 32 bits of seconds last
 * for 68 years from boot. `time_field` is for the call's own timespec, which may not be libc's. */
#if defined(SYS_futex_time64) && (!defined(SYS_futex) || SYS_futex == SYS_futex_time64)
#define FUTEX_CALL SYS_futex_time64
typedef int64_t time_field;
#elif defined(__x86_64__) /* x32 too, where a long has 32 bits */
#define FUTEX_CALL SYS_futex
typedef int64_t time_field;
#else
#define FUTEX_CALL SYS_futex
typedef long time_field;
#endif

/* Reports, once, that the system refuses the futex call, as a seccomp filter may. This avoids
 * `stderr`, whose lock is a futex too. */
HR_COLD static void report_refusal(int error)
{
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&reported))
        return;
    char line[80];
    (void)snprintf(line, sizeof line, "horae: the futex system call failed with errno %d", error);
    if (!hr_log_offer(line))
        (void)dprintf(STDERR_FILENO, "%s\n", line);
}

bool hr_futex_wait(hr_futex *word, uint32_t expected, int64_t until)
{
    const int64_t latest = sizeof(time_field) < sizeof until ? HR_LATEST_TIME32 : HR_NEVER;
    const int64_t time = hr_min(hr_max(until, 0), latest);
    const time_field limit[2] = {(time_field)(time / HR_SECOND), (time_field)(time % HR_SECOND)};
    const int saved = errno;
    bool in_time = true;
    if (syscall(FUTEX_CALL, word, WAIT_BITSET | PRIVATE, expected, until == HR_NEVER ? NULL : limit,
                NULL, MATCH_ANY) != 0) {
        if (errno == ETIMEDOUT) {
            in_time = false;
        } else if (errno == EINTR) {
            /* ThreadSanitizer holds a signal's handler back until a call to libc, such as this. */
            in_time = hr_now() < until;
        } else if (errno != EAGAIN) {
            report_refusal(errno);
            hr_nap(until);
            in_time = hr_now() < until;
        }
    }
    errno = saved;
    return in_time;
}

bool hr_futex_wait_punctually(hr_futex *word, uint32_t expected, int64_t until)
{
    const int slack = prctl(PR_GET_TIMERSLACK, 0UL, 0UL, 0UL, 0UL);
    if (slack <= 1)
        return hr_futex_wait(word, expected, until);
    prctl(PR_SET_TIMERSLACK, 1UL, 0UL, 0UL, 0UL); /* 0 would mean "the default" */
    const bool in_time = hr_futex_wait(word, expected, until);
    prctl(PR_SET_TIMERSLACK, (unsigned long)slack, 0UL, 0UL, 0UL);
    return in_time;
}

void hr_futex_wake(hr_futex *word)
{
    const int saved = errno;
    if (syscall(FUTEX_CALL, word, WAKE | PRIVATE, 1) < 0)
        report_refusal(errno);
    errno = saved;
}
