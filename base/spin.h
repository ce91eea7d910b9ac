/* Spinning before sleeping. Waking a thread on another core takes tens of microseconds, which is
 * hundreds of times more than handing work to a thread that spins. But a spin that ends in a sleep
 * anyway is wasted. So each thread keeps a record of its spins, and after each failure it spins
 * half as often. */
#ifndef HORAE_BASE_SPIN_H
#define HORAE_BASE_SPIN_H

#include <stdbool.h>
#include <stdint.h>

#include "base/time.h"

#define HR_SPIN_FOR (100 * HR_US)

/* What a thread has learnt about one kind of wait. Starts zeroed. */
typedef struct {
    uint16_t skips;   /* how many waits go without a spin before the next try */
    uint16_t backoff; /* the value that the last failure gave `skips` */
    int32_t credit;   /* for hr_spin_end_thriftily: nanoseconds that recent spins have saved */
    int64_t started;
} hr_spin;

/* False on one CPU, where the awaited thread cannot run while this one spins. */
bool hr_spinning_can_pay(void);

void hr_pause(int times);

/*     if (hr_spin_begin(&spin)) {
 *         while (!ready() && hr_spin_again(&spin, until)) {}
 *         hr_spin_end(&spin, ready());
 *     } */
bool hr_spin_begin(hr_spin *spin);
bool hr_spin_again(const hr_spin *spin, int64_t until);
void hr_spin_end(hr_spin *spin, bool paid);

/* Replaces hr_spin_end where a spin saves only CPU time, not latency. The thread then spins only
 * while that costs less, on average, than sleeping would.
 *
 * If two threads wait for each other, at most one may use this. The other has to keep spinning
 * while the first wakes up, or from then on both would sleep in every wait. */
void hr_spin_end_thriftily(hr_spin *spin, bool paid);

#endif
