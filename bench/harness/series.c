/* Workloads for timers that repeat. */
#include "contender.h"
#include "probes.h"

#include <stdatomic.h>
#include <stddef.h>

static char *slots;
static _Atomic int64_t *ticks; /* of each series; no two ticks of one series overlap */

void series_ticked(void *slot)
{
    _Atomic int64_t *const mine = &ticks[((char *)slot - slots) / slot_size];
    atomic_store_explicit(mine, atomic_load_explicit(mine, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

static int64_t prepare(void)
{
    const int64_t count = param("series");
    start_timers();
    slots = allocate_touched(count, slot_size);
    ticks = allocate_touched(count, sizeof *ticks);
    return count;
}

static int64_t ticks_so_far(int64_t count)
{
    int64_t sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += ticks[i];
    return sum;
}

/* The series begin at random moments of the first period, which is not timed. */
static void tick_series(void)
{
    const int64_t count = prepare();
    const int64_t period = param("period_ms") * MILLISECOND;
    uint64_t random = RANDOM_SEED;
    const int64_t began = now_ns();
    for (int64_t i = 0; i < count; i++)
        series_start(slots + i * slot_size, random_below(&random, period), period);
    sleep_ns(period);

    const int64_t before = ticks_so_far(count);
    int64_t cpu = process_cpu_ns();
    sleep_ns(param("timed_ms") * MILLISECOND);
    cpu = process_cpu_ns() - cpu;
    const int64_t timed = ticks_so_far(count) - before;

    const int64_t due = count * param("timed_ms") * MILLISECOND / period;
    require(timed > due - due / 5, "the ticks keep up");
    for (int64_t i = 0; i < count; i++)
        require(ticks[i] >= 1 && ticks[i] <= (now_ns() - began) / period + 1,
                "every series ticks, and none too often");
    report("cpu_ns", (double)cpu / (double)timed);
}

static void weigh_series(void)
{
    const int64_t count = prepare();
    const int64_t before = resident_bytes();
    for (int64_t i = 0; i < count; i++)
        series_start(slots + i * slot_size, HOUR + i * MILLISECOND, HOUR);
    settle();
    report("bytes", (double)(resident_bytes() - before) / (double)count);
    for (int64_t i = 0; i < count; i++)
        require(timer_cancel(slots + i * slot_size), "every series was pending");
}

const program series_programs[] = {
    {"tick-series", tick_series},
    {"weigh-series", weigh_series},
    {NULL, NULL},
};
