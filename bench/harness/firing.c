/* Workloads whose timers fire. */
#include "contender.h"
#include "probes.h"

#include <stddef.h>

/* Fires `count` timers at random times within `window`, which begins `lead` from now. Returns the
 * CPU time that this took. */
static int64_t fire_within(int64_t count, int64_t lead, int64_t window)
{
    uint64_t random = RANDOM_SEED;
    probes_reset(count);
    probes_expect(count);
    int64_t cpu = process_cpu_ns();
    int64_t first = now_ns() + lead;
    for (int64_t i = 0; i < count; i++)
        probe_at(first + random_below(&random, window));
    probes_await();
    settle();
    return process_cpu_ns() - cpu;
}

static void warm_up(void)
{
    start_timers();
    int64_t warm_at = now_ns() + param("warmup_ms") * MILLISECOND;
    while (now_ns() < warm_at)
        fire_within(20000, 10 * MILLISECOND, 20 * MILLISECOND);
}

static void fire(void)
{
    int64_t count = param("count");
    warm_up();
    int64_t cpu =
        fire_within(count, param("lead_ms") * MILLISECOND, param("window_ms") * MILLISECOND);
    report("cpu_ns", (double)cpu / (double)count);
    report_lateness();
}

/* No warm-up: it would hide the cost of starting threads. */
static void blocking(void)
{
    int64_t count = param("count");
    start_timers();
    probes_block_for(param("block_ms") * MILLISECOND);
    int64_t cpu = fire_within(count, 100 * MILLISECOND, param("window_ms") * MILLISECOND);
    report("cpu_ns", (double)cpu / (double)count);
    report_lateness();
}

static void tick(void)
{
    int64_t count = param("count");
    warm_up();
    probes_reset(count);
    for (int64_t i = 0; i < count; i++)
        probe_once(MILLISECOND);
    report_lateness();
}

/* Returns the CPU time used per second. */
static double trickle(int64_t count, int64_t period)
{
    probes_reset(count);
    probes_expect(count);
    int64_t cpu = process_cpu_ns();
    int64_t start = now_ns();
    for (int64_t i = 0; i < count; i++) {
        probe_at(now_ns() + period / 2);
        sleep_ns(period);
    }
    probes_await();
    return (double)(process_cpu_ns() - cpu) * 1e9 / (double)(now_ns() - start);
}

static void light_load(void)
{
    int64_t count = param("count");
    int64_t period = param("period_ms") * MILLISECOND;
    warm_up();
    /* Shorter rounds first, which in Java give the JIT compiler time to finish. */
    trickle(10 * count, period / 100);
    trickle(count / 4 + 1, period);
    report("cpu_ns_per_s", trickle(count, period));
}

const program firing_programs[] = {
    {"fire", fire}, {"blocking", blocking}, {"tick", tick}, {"light-load", light_load},
    {NULL, NULL},
};
