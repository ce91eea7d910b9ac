/* What the other files here need and POSIX does not settle. Together with hr_now, this is all the
 * code that differs between macOS, the BSDs, and Linux when it is built as they are. */
#ifndef HORAE_BASE_POSIX_DIALECT_H
#define HORAE_BASE_POSIX_DIALECT_H

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/time.h"

#ifdef __APPLE__
/* This clock runs on during a suspend, and otherwise keeps pace with hr_now. */
#define HR_CLOCK_WITH_SUSPENDS CLOCK_MONOTONIC_RAW
/* A condition variable cannot be given a clock here, but it can wait for a length of time. */
#define hr_cond_use_monotonic(attributes) 0
#define hr_cond_origin() hr_now()
#define hr_cond_timedwait pthread_cond_timedwait_relative_np
#else
#define hr_cond_use_monotonic(attributes) pthread_condattr_setclock(attributes, CLOCK_MONOTONIC)
#define hr_cond_origin() 0
#define hr_cond_timedwait pthread_cond_timedwait
#endif

#if defined(__APPLE__)
#define hr_setname(name) pthread_setname_np(name)
#elif defined(__FreeBSD__) || defined(__linux__)
#define hr_setname(name) pthread_setname_np(pthread_self(), name)
#else
#define hr_setname(name) (void)(name)
#endif

#ifdef __APPLE__
/* A thread has no CPU clock that others can read here, so its Mach port stands for one. */
#include <mach/mach.h>

static inline long hr_own_cpu_clock(void)
{
    return (long)pthread_mach_thread_np(pthread_self());
}

static inline int64_t hr_read_cpu_clock(long clock)
{
    thread_basic_info_data_t info;
    mach_msg_type_number_t count = THREAD_BASIC_INFO_COUNT;
    if (thread_info((thread_act_t)clock, THREAD_BASIC_INFO, (thread_info_t)&info, &count) != 0)
        return 0;
    return (info.user_time.seconds + info.system_time.seconds) * HR_SECOND +
           (info.user_time.microseconds + info.system_time.microseconds) * HR_US;
}
#else
static inline long hr_own_cpu_clock(void)
{
    clockid_t clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    return clock;
}

#define hr_read_cpu_clock(clock) hr_cpu_clock_time((clockid_t)(clock))
#endif

#ifdef __linux__
#include <errno.h>
#include <sys/auxv.h>
#define hr_getprogname() program_invocation_short_name
#define hr_issetugid() getauxval(AT_SECURE)
#else
#define hr_getprogname getprogname
#define hr_issetugid issetugid
#endif

#endif
