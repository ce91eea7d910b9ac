#include "base/spin.h"

#include <sched.h>

#include "base/system.h"

enum { LONGEST_BACKOFF = 1023, PAUSES_BETWEEN_LOOKS = 8 };

/* After this long, the awaited thread may be waiting for this very CPU. */
static const int64_t YIELD_AFTER = 4 * HR_US;

/* SLEEP_COSTS is the CPU time that a sleep and its wake-up cost the two threads. A spin that
 * succeeds earns that much credit, and a thread may save up to MOST_CREDIT. */
static const int64_t SLEEP_COSTS = 20 * HR_US;
static const int64_t MOST_CREDIT = 4 * HR_SPIN_FOR;

static _Thread_local unsigned cpus; /* how many this thread may use; 0 until asked */

bool hr_spinning_can_pay(void)
{
    if (cpus == 0)
        cpus = hr_cpus_allowed();
    return cpus > 1;
}

void hr_pause(int times)
{
    while (times-- > 0) {
#if defined(__x86_64__) || defined(__i386__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        __asm__ volatile("isb");
#else
        __asm__ volatile("");
#endif
    }
}

bool hr_spin_begin(hr_spin *spin)
{
    if (spin->skips > 0) {
        spin->skips--;
        return false;
    }
    if (spin->backoff > 0)
        cpus = 0; /* count again: a new affinity may be why the last spin failed */
    if (!hr_spinning_can_pay()) {
        spin->skips = spin->backoff = LONGEST_BACKOFF;
        return false;
    }
    spin->started = hr_now();
    return true;
}

bool hr_spin_again(const hr_spin *spin, int64_t until)
{
    const int64_t now = hr_now();
    if (now >= until || now - spin->started >= HR_SPIN_FOR)
        return false;
    if (now - spin->started >= YIELD_AFTER)
        sched_yield();
    else
        hr_pause(PAUSES_BETWEEN_LOOKS);
    return true;
}

static void back_off(hr_spin *spin)
{
    spin->skips = spin->backoff = (uint16_t)hr_min(2 * spin->backoff + 1, LONGEST_BACKOFF);
}

void hr_spin_end(hr_spin *spin, bool paid)
{
    /* A yield that lost the CPU for long did worse than a sleep would have. */
    if (paid && hr_now() - spin->started < HR_SPIN_FOR)
        spin->backoff = 0;
    else
        back_off(spin);
}

void hr_spin_end_thriftily(hr_spin *spin, bool paid)
{
    const int64_t credit = spin->credit + (paid ? SLEEP_COSTS : 0) - (hr_now() - spin->started);
    spin->credit = (int32_t)hr_min(hr_max(credit, 0), MOST_CREDIT);
    if (credit < 0)
        back_off(spin);
    else if (credit >= HR_SPIN_FOR)
        spin->backoff = 0;
}
