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
