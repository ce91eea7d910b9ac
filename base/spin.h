/* Spinning before sleeping. Waking a thread on another core takes tens of microseconds, hundreds
 * of times more than handing over to one that spins; but a spin that ends in sleep anyway is
 * wasted. So each thread keeps its own record, and after each failure tries half as often. */
#ifndef HORAE_BASE_SPIN_H
#define HORAE_BASE_SPIN_H

#include <stdbool.h>
#include <stdint.h>

#include "base/time.h"

#define HR_SPIN_FOR (100 * HR_US)

/* What a thread has learnt about one kind of wait. Starts zeroed. */
typedef struct {
    uint16_t skips;   /* waits to sit out before the next spin */
    uint16_t backoff; /* what the last failure set that to */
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

/* In place of hr_spin_end, where only CPU time is at stake: the thread spins only while that costs
 * less, on the whole, than sleeping would. Of two threads that wait for each other, at most one may
 * use this. The other has to spin through the first one's waking, or both would sleep for good. */
void hr_spin_end_thriftily(hr_spin *spin, bool paid);

#endif
