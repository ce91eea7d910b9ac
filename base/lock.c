#include "base/lock.h"

#include <sched.h>

#include "base/spin.h"
#include "base/time.h"

enum {
    SPIN_ROUNDS = 16, /* with the pauses doubling up to the limit below: some microseconds */
    MOST_PAUSES = 32,
    CROWD = 64, /* contenders; with more, spinning only takes the CPU from the holder */
};

static const int64_t LOOK_EVERY = 2 * HR_MS;
static const int64_t GIVE_WAY_FOR = 200 * HR_US; /* time for a sleeper to wake */

static bool spin_for(hr_mutex *lock, uint32_t locked)
{
    if (atomic_load_explicit(&lock->contenders, memory_order_relaxed) > CROWD)
        return false;
    for (int round = 0, pauses = 1; round < SPIN_ROUNDS && hr_spinning_can_pay(); round++) {
        hr_pause(pauses);
        pauses = pauses < MOST_PAUSES ? pauses * 2 : pauses;
        uint32_t expected = HR_UNLOCKED;
        /* Pairs with both ways of releasing it. */
        if (hr_looks_free(lock) &&
            atomic_compare_exchange_strong_explicit(&lock->state, &expected, locked,
                                                    memory_order_acquire, memory_order_relaxed))
            return true;
    }
    return false;
}

/* Not inlined, so that hr_lock needs no stack frame. */
__attribute__((noinline)) static void contend(hr_mutex *lock)
{
    atomic_fetch_add_explicit(&lock->contenders, 1, memory_order_relaxed);
    bool is_lookout = false;
    /* A thread that has slept cannot know whether others still do, so it must assume so. */
    for (uint32_t locked = HR_LOCKED; !spin_for(lock, locked); locked = HR_LOCKED_WITH_SLEEPERS) {
        /* Pairs with both ways of releasing it. */
        if (atomic_exchange_explicit(&lock->state, HR_LOCKED_WITH_SLEEPERS, memory_order_acquire) ==
            HR_UNLOCKED)
            break;
        /* Relaxed: a lookout resigns under the lock, so whoever marks a later hold sees that. */
        if (!is_lookout)
            is_lookout = !atomic_exchange_explicit(&lock->has_lookout, true, memory_order_relaxed);
        hr_futex_wait(&lock->state, HR_LOCKED_WITH_SLEEPERS,
                      is_lookout ? hr_now() + LOOK_EVERY : HR_NEVER);
    }
    hr_note_acquire(&lock->state);
    if (is_lookout)
        atomic_store_explicit(&lock->has_lookout, false, memory_order_relaxed);
    atomic_fetch_sub_explicit(&lock->contenders, 1, memory_order_relaxed);
}

static bool take_if_free(hr_mutex *lock)
{
    uint32_t expected = HR_UNLOCKED;
    /* Pairs with both ways of releasing it. */
    if (!atomic_compare_exchange_strong_explicit(&lock->state, &expected, HR_LOCKED,
                                                 memory_order_acquire, memory_order_relaxed))
        return false;
    hr_note_acquire(&lock->state);
    return true;
}

void hr_lock(hr_mutex *lock)
{
    hr_chaos();
    hr_witness_lock(lock->rank);
    if (!take_if_free(lock))
        contend(lock);
}

bool hr_try_lock(hr_mutex *lock)
{
    hr_chaos();
    if (!take_if_free(lock))
        return false;
    hr_witness_try_lock(lock->rank);
    return true;
}

/* Not inlined, so that hr_unlock needs no stack frame. */
__attribute__((noinline)) static void unlock_and_wake(hr_mutex *lock)
{
    hr_futex *const wake = lock->wake;
    lock->wake = NULL;
    hr_note_release(&lock->state);
    /* Pairs with every way of taking the lock. */
    if (atomic_exchange_explicit(&lock->state, HR_UNLOCKED, memory_order_release) != HR_LOCKED)
        hr_futex_wake(&lock->state);
    if (wake)
        hr_futex_wake(wake);
}

void hr_unlock(hr_mutex *lock)
{
    hr_witness_unlock(lock->rank);
    if (lock->wake || atomic_load_explicit(&lock->state, memory_order_relaxed) != HR_LOCKED) {
        unlock_and_wake(lock);
    } else {
        hr_chaos();
        hr_note_release(&lock->state);
        /* Pairs with every way of taking the lock. */
        atomic_store_explicit(&lock->state, HR_UNLOCKED, memory_order_release);
    }
    hr_chaos();
}

void hr_wake_on_unlock(hr_mutex *lock, hr_futex *word)
{
    if (lock->wake)
        hr_futex_wake(lock->wake);
    lock->wake = word;
}

void hr_unlock_and_give_way(hr_mutex *lock)
{
    hr_unlock(lock);
    if (!hr_looks_contended(lock))
        return;
    const int64_t until = hr_now() + GIVE_WAY_FOR;
    while (hr_looks_contended(lock) && hr_looks_free(lock) && hr_now() < until)
        sched_yield();
}
