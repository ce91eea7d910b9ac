#include "probes.h"

#include "contender.h"

#include <stdatomic.h>
#include <stdlib.h>

/* The `due` of a probe that only wakes its waiter. */
#define UNRECORDED 0

/* On a cache line of its own. */
static struct {
    _Alignas(128) _Atomic int64_t count;
    _Atomic int64_t stored;
} fired;

static int64_t *samples;
static char *probes; /* as many as there is room for samples */
static int64_t room;
static int64_t scheduled;
static int64_t expected;
static int64_t blocks_for;
static sem_t done;

void probe_fired(int64_t due)
{
    if (due == UNRECORDED) {
        sem_post(&done);
        return;
    }
    int64_t lateness = llabs(now_ns() - due);
    int64_t goal = expected;
    int64_t index = atomic_fetch_add(&fired.count, 1);
    require(index < goal, "every timer fired once");
    samples[index] = lateness;
    if (blocks_for > 0)
        sleep_ns(blocks_for);
    if (atomic_fetch_add(&fired.stored, 1) + 1 == goal)
        sem_post(&done);
}

void start_timers(void)
{
    sem_init(&done, 0, 0);
    timers_start((unsigned)param("workers"));
    settle();
}

/* Waits for a timer with no delay, twice. The first may run ahead of clean-up that the contender
 * handles in the same batch. */
void settle(void)
{
    static void *probe;
    if (!probe)
        probe = allocate_touched(1, probe_size + 1);
    for (int i = 0; i < 2; i++) {
        probe_schedule(probe, 0, UNRECORDED);
        contender_await(&done);
    }
}

void probes_reset(int64_t capacity)
{
    settle();
    free(samples);
    samples = allocate_touched(capacity, sizeof *samples);
    probes =
        allocate_touched(capacity * probe_size + 1, 1); /* a loop may still list the old ones */
    room = capacity;
    scheduled = 0;
    expected = 0;
    fired.count = 0;
    fired.stored = 0;
}

void probes_block_for(int64_t duration)
{
    blocks_for = duration;
}

void probes_expect(int64_t count)
{
    expected += count;
    require(count > 0 && expected <= room, "there is room for every sample");
}

void probe_at(int64_t due)
{
    probe_schedule(probes + scheduled++ * probe_size, due - now_ns(), due);
}

void probes_await(void)
{
    contender_await(&done);
}

void probe_once(int64_t delay)
{
    probes_expect(1);
    probe_schedule(probes + scheduled++ * probe_size, delay, now_ns() + delay);
    probes_await();
}

static double percentile(int64_t percent)
{
    int64_t rank = (expected - 1) * percent / 100;
    return (double)samples[rank];
}

void report_lateness(void)
{
    settle();
    require(expected > 0 && fired.count == expected, "every timer fired once");
    sort_samples(samples, expected);
    report("median_ns", percentile(50));
    report("p99_ns", percentile(99));
    report("worst_ns", percentile(100));
}
