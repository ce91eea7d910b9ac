#include "base/checks.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/system.h"

#ifdef HORAE_CHECKED
static _Thread_local uint64_t held; /* a count for each rank, in one byte each */
_Static_assert(HR_RANK_SYSTEM < sizeof held, "a rank has no byte");

void hr_check_failed(const char *condition, const char *file, int line)
{
    (void)fprintf(stderr, "%s:%d: check failed: %s\n", file, line, condition);
    abort();
}

void hr_witness_lock(hr_rank rank)
{
    HR_ASSERT(held >> 8 * rank == 0);
    hr_witness_try_lock(rank);
}

void hr_witness_try_lock(hr_rank rank)
{
    held += UINT64_C(1) << 8 * rank;
}

void hr_witness_unlock(hr_rank rank)
{
    HR_ASSERT(held >> 8 * rank & 0xff);
    held -= UINT64_C(1) << 8 * rank;
}

void hr_witness_no_locks(void)
{
    HR_ASSERT(held == 0);
}
#endif

#ifdef HORAE_CHAOS
void hr_chaos(void)
{
    static _Thread_local uint64_t state;
    if (state == 0)
        state = hr_random_seed();
    if (hr_random(&state) % 16 == 0)
        sched_yield();
}
#endif
