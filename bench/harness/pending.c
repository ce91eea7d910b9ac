/* Workloads beside a large population of timers that are far from due. */
#include "pending.h"

#include "contender.h"
#include "probes.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>

#define PUSHED_BY (30 * SECOND)
#define OPERATIONS_PER_CLOCK_READ 1024
#define LARGEST_SLOT 256

static char *slots;
static int64_t *deadlines; /* kept only by push-back */
static int64_t population;
static uint64_t random_state = RANDOM_SEED;
static _Atomic int64_t expired;

void timer_expired(void)
{
    atomic_fetch_add(&expired, 1);
}

int64_t expired_count(void)
{
    return expired;
}

static int64_t random_offset(int64_t window)
{
    return random_below(&random_state, window / MICROSECOND) * MICROSECOND;
}

static void *slot_at(int64_t index)
{
    return slots + index * slot_size;
}

void schedule_population(int64_t first, int64_t window)
{
    population = param("pending");
    require(population > 0, "pending is at least 1");
    slots = allocate_touched(population, slot_size);
    for (int64_t i = 0; i < population; i++) {
        int64_t due = first + random_offset(window);
        timer_schedule(slot_at(i), due - now_ns());
        if (deadlines)
            deadlines[i] = due;
    }
}

void populate(void)
{
    schedule_population(now_ns() + HOUR, HOUR);
    settle();
}

double populate_and_weigh(void)
{
    int64_t before = resident_bytes();
    populate();
    return (double)(resident_bytes() - before) / (double)population;
}

int64_t depopulate(void)
{
    int64_t cancelled = 0;
    for (int64_t i = 0; i < population; i++)
        cancelled += timer_cancel(slot_at(i));
    free(slots);
    return cancelled;
}

static void schedule_cancel_share(int64_t operations)
{
    int64_t cancelled = 0;
    static _Thread_local _Alignas(64) char slot[LARGEST_SLOT];
    require(slot_size <= LARGEST_SLOT, "a slot fits");
    for (int64_t i = 0; i < operations; i++) {
        timer_schedule(slot, FIXED_DELAY);
        cancelled += timer_cancel(slot);
    }
    require(cancelled == operations, "every cancel succeeded");
}

void schedule_cancel_batch(int64_t operations)
{
    run_on_threads(schedule_cancel_share, operations);
    settle();
}

void replace_batch(int64_t operations)
{
    int64_t cancelled = 0;
    for (int64_t i = 0; i < operations; i++) {
        void *chosen = slot_at(random_below(&random_state, population));
        cancelled += timer_cancel(chosen);
        timer_schedule(chosen, HOUR + random_offset(HOUR));
    }
    require(cancelled == operations, "every cancel succeeded");
    settle();
}

static void push_back_batch(int64_t operations)
{
    int64_t moved = 0;
    int64_t now = 0;
    for (int64_t i = 0; i < operations; i++) {
        if (i % OPERATIONS_PER_CLOCK_READ == 0)
            now = now_ns();
        int64_t chosen = random_below(&random_state, population);
        deadlines[chosen] += PUSHED_BY;
        moved += timer_reset(slot_at(chosen), deadlines[chosen] - now);
    }
    require(moved == operations, "every reset found its timer pending");
    settle();
}

static void measure_beside_population(batch_fn *batch)
{
    start_timers();
    populate();
    report_cost(measure(batch));
    require(expired == 0, "no distant or cancelled timer fired");
}

static void schedule_cancel(void)
{
    measure_beside_population(schedule_cancel_batch);
}

static void replace(void)
{
    measure_beside_population(replace_batch);
}

static void push_back(void)
{
    deadlines = allocate_touched(param("pending"), sizeof *deadlines);
    measure_beside_population(push_back_batch);
}

static void memory(void)
{
    start_timers();
    report("bytes", populate_and_weigh());
}

static long times_asleep(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return usage.ru_nvcsw;
}

/* Measures the CPU time and wake-ups of every thread but this one, while no timer is due. */
static void idle(void)
{
    int64_t seconds = param("seconds");
    start_timers();
    populate();
    sleep_ns(param("warmup_ms") * MILLISECOND);
    long wakeups = times_asleep(RUSAGE_SELF) - times_asleep(RUSAGE_THREAD);
    int64_t cpu = process_cpu_ns() - thread_cpu_ns();
    sleep_ns(seconds * SECOND);
    cpu = process_cpu_ns() - thread_cpu_ns() - cpu;
    wakeups = times_asleep(RUSAGE_SELF) - times_asleep(RUSAGE_THREAD) - wakeups;
    report("cpu_ns_per_s", cpu > 0 ? (double)cpu / (double)seconds : 0);
    report("wakeups_per_s", (double)wakeups / (double)seconds);
}

const program pending_programs[] = {
    {"schedule-cancel", schedule_cancel},
    {"replace", replace},
    {"push-back", push_back},
    {"memory", memory},
    {"idle", idle},
    {NULL, NULL},
};
