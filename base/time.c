#include "base/time.h"

#include <stdatomic.h>

#include "base/cold.h"

int64_t hr_now(void)
{
#ifdef __APPLE__
    return hr_system_time(CLOCK_UPTIME_RAW);
#else
    return hr_system_time(CLOCK_MONOTONIC);
#endif
}

typedef struct {
    int64_t least, most;
} bounds;

static bounds measure_lead(clockid_t clock)
{
    const int64_t before = hr_now();
    const int64_t time = hr_system_time(clock);
    return (bounds){time - hr_now(), time - before};
}

/* Most kernels slew all their clocks alike, so the lead changes only at a step. But no two
 * measurements of it agree exactly. So one value is kept until a measurement rules it out. */
int64_t hr_system_lead(clockid_t clock, _Atomic int64_t *kept)
{
    enum { TOLERANCE = 100 * HR_US, TRIES = 4 };
    const int64_t lead = atomic_load_explicit(kept, memory_order_relaxed);
    bounds best = measure_lead(clock);
    if (lead >= best.least - TOLERANCE && lead <= best.most)
        return lead;
    for (int i = 1; i < TRIES; i++) {
        const bounds next = measure_lead(clock);
        if (next.most - next.least < best.most - best.least)
            best = next;
    }
    atomic_store_explicit(kept, best.least, memory_order_relaxed);
    return best.least;
}

HR_COLD void hr_nap(int64_t until)
{
    const int64_t left = hr_subtract(until, hr_now());
    const struct timespec length = hr_timespec(hr_min(hr_max(left, 0), HR_MS));
    nanosleep(&length, NULL);
}
