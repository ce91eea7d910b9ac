/* A mutex on a futex. It needs no destruction, and its memory may be freed as soon as another
 * thread could have taken it.
 *
 * With no sleeper, releasing it is a load and a plain store: an atomic exchange there is a quarter
 * of the cost of a timer. If the holder is preempted between those two instructions, the store can
 * erase the mark of a thread that went to sleep meanwhile. So one of the sleepers, the lookout,
 * also wakes by itself every two milliseconds. In the end it takes the lock with the mark on, and
 * so wakes the next. If they all looked, a crowd would leave the holder no CPU. wait.pml shows that
 * one is enough. */
#ifndef HORAE_BASE_LOCK_H
#define HORAE_BASE_LOCK_H

#include <stddef.h>

#include "base/checks.h"
#include "base/sanitizer.h"
#include "base/system.h"

enum { HR_UNLOCKED, HR_LOCKED, HR_LOCKED_WITH_SLEEPERS };

typedef struct {
    hr_futex state;
    _Atomic uint16_t contenders; /* threads that are spinning or sleeping for it; a hint */
    uint8_t rank;
    atomic_bool has_lookout;
    hr_futex *wake; /* guarded by the lock itself: whom to wake once it is released */
} hr_mutex;

#define HR_MUTEX_INIT(lock_rank) ((hr_mutex){.rank = (lock_rank)})

/* These two are only hints. */
static inline bool hr_looks_free(const hr_mutex *lock)
{
    return atomic_load_explicit(&lock->state, memory_order_relaxed) == HR_UNLOCKED;
}

static inline bool hr_looks_contended(const hr_mutex *lock)
{
    return atomic_load_explicit(&lock->contenders, memory_order_relaxed) > 0;
}

/* These are not inline. Beside the atomic instruction a call costs next to nothing, and a copy at
 * each of their hundreds of uses would be a tenth of the library. */
void hr_lock(hr_mutex *lock);
void hr_unlock(hr_mutex *lock);

/* Takes the lock if it is free. It never waits, so the lock order does not apply. */
bool hr_try_lock(hr_mutex *lock);

/* Wakes the sleeper on `word` when `lock` is released, so that it does not wake only to find the
 * lock still held. */
void hr_wake_on_unlock(hr_mutex *lock, hr_futex *word);

/* Releases the lock and lets a thread that wants it go first. For work done in slices, which
 * would otherwise take the lock straight back. The caller must keep the lock's memory alive. */
void hr_unlock_and_give_way(hr_mutex *lock);

#endif
