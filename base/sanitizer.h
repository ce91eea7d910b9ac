/* Telling a program's ThreadSanitizer how the library orders memory, when the library itself was
 * built without it. It cannot see the library's atomics then, and would report a race on whatever
 * the program hands from one thread to another.
 *
 * Each release that passes data on has hr_note_release before it, and each acquire that takes data
 * over has hr_note_acquire after it, with the same address. Without the sanitizer each costs one
 * branch that is never taken. */
#ifndef HORAE_BASE_SANITIZER_H
#define HORAE_BASE_SANITIZER_H

#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define HR_TSAN
#endif
#endif

/* In a library that is built with it, these would only hide a wrong memory order. */
#if defined(__ELF__) && !defined(HR_TSAN) && !defined(__SANITIZE_THREAD__)
/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the sanitizer's names */
__attribute__((weak, cold)) void __tsan_acquire(void *address);
__attribute__((weak, cold)) void __tsan_release(void *address);
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
#define hr_note_acquire(atomic) (__tsan_acquire ? __tsan_acquire((void *)(atomic)) : (void)0)
#define hr_note_release(atomic) (__tsan_release ? __tsan_release((void *)(atomic)) : (void)0)
#else
#define hr_note_acquire(atomic) ((void)0)
#define hr_note_release(atomic) ((void)0)
#endif

#endif
