/* Checks that only the project's own test builds make.
 *
 * HORAE_CHECKED turns on assertions and the witness. As in FreeBSD, the witness tracks the locks
 * that each thread holds. It checks the lock order, and that no lock is held when user code runs.
 * HORAE_CHAOS makes threads yield at random at synchronisation points. */
#ifndef HORAE_BASE_CHECKS_H
#define HORAE_BASE_CHECKS_H

#include <stdbool.h>

/* The lock order: a thread may only take a lock of a later rank than all that it holds. */
typedef enum {
    HR_RANK_SCHEDULER, /* a scheduler's helper threads */
    HR_RANK_POOL,      /* an executor's workers and state */
    HR_RANK_TASK_SET,  /* a set of tasks; a queue, or its putting end */
    HR_RANK_TAKE,      /* a two-lock queue's taking end; a run queue's own lock */
    HR_RANK_STOP,      /* a stop token */
    HR_RANK_CLOCK,     /* a manual clock */
    HR_RANK_PROCESS,   /* tables that the whole process shares */
    HR_RANK_SYSTEM,    /* what implements system.h */
} hr_rank;

#ifdef HORAE_CHECKED
_Noreturn void hr_check_failed(const char *condition, const char *file, int line);
#define HR_ASSERT(condition) \
    ((condition) ? (void)0 : hr_check_failed(#condition, __FILE__, __LINE__))
void hr_witness_lock(hr_rank rank);
void hr_witness_try_lock(hr_rank rank);
void hr_witness_unlock(hr_rank rank);
void hr_witness_no_locks(void);
#else
#define HR_ASSERT(condition) ((void)sizeof(condition))
#define hr_witness_lock(rank) ((void)0)
#define hr_witness_try_lock(rank) ((void)0)
#define hr_witness_unlock(rank) ((void)0)
#define hr_witness_no_locks() ((void)0)
#endif

/* Lets AddressSanitizer, in anyone's build, see a use of a freed cell in a slab. */
#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define HR_ASAN
#endif
#endif
#if defined(HR_ASAN) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#define hr_poison __asan_poison_memory_region
#define hr_unpoison __asan_unpoison_memory_region
#else
#define hr_poison(memory, size) ((void)(memory))
#define hr_unpoison(memory, size) ((void)(memory))
#endif

#ifdef HORAE_CHAOS
void hr_chaos(void);
#else
#define hr_chaos() ((void)0)
#endif

#endif
