/* Threads race every verb against every way to change a task or its pool, on every kind of pool.
 *
 * HORAE_SEED picks the pools' settings and each thread's dice; the interleaving is the kernel's.
 * HORAE_SOAK_TASKS=N goes on until N tasks have been accepted, and requires flat memory. */
#include "tests/stress/ledger.h"

#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    SHORT_ROUND = 600,
    SECONDS_TO_HANG = 60,
    MEMORY_SLACK_KIB = 16 << 10 /* each of malloc's arenas keeps its own high-water mark */
};

static uint64_t seed, soak_tasks;
static atomic_uint_fast64_t rounds;
static atomic_long peak_kib;
static pthread_t watchdog;
static sem_t watchdog_stops;

void violation(const char *file, int line, const char *what)
{
    (void)fprintf(stderr, "%s:%d: not true: %s\nHORAE_SEED=%" PRIu64 ", round %" PRIu64 ": ", file,
                  line, what, seed, (uint64_t)rounds);
    describe_round();
    abort();
}

/* ---- the watchdog ---- */

static long resident_kib(void)
{
    char line[128];
    FILE *const file = fopen("/proc/self/statm", "re");
    REQUIRE(file && fgets(line, sizeof line, file));
    (void)fclose(file);
    char *resident;
    (void)strtol(line, &resident, 10);
    return strtol(resident, NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

static void sample_memory(void)
{
    const long resident = resident_kib();
    for (long peak = peak_kib;
         resident > peak && !atomic_compare_exchange_weak(&peak_kib, &peak, resident);) {
    }
}

static bool a_second_passes(void)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec++;
    return sem_timedwait(&watchdog_stops, &until) != 0;
}

/* It also samples memory in mid-round, where a pool that hoards until it is destroyed shows. */
static void *watch(void *arg)
{
    uint64_t last = 0;
    for (unsigned still = 0; a_second_passes();) {
        const uint64_t progress = PEEK(submits_attempted);
        still = progress == last ? still + 1 : 0;
        last = progress;
        REQUIRE(still < SECONDS_TO_HANG);
        sample_memory();
    }
    return arg;
}

static int start_watchdog(void **state)
{
    (void)state;
    return sem_init(&watchdog_stops, 0, 0) || pthread_create(&watchdog, NULL, watch, NULL);
}

static int stop_watchdog(void **state)
{
    (void)state;
    return sem_post(&watchdog_stops) || pthread_join(watchdog, NULL);
}

/* ---- the rounds ---- */

static const round_plan POOLS[] = {
    {.queue = HORAE_QUEUE_LINKED},
    {.queue = HORAE_QUEUE_PRIORITY},
    {.timed = true},
    {.timed = true, .manual = true},
    {.timed = true, .driven = true},
    {.timed = true, .driven = true, .manual = true},
    {.bounded = true, .queue = HORAE_QUEUE_LINKED},
    {.bounded = true, .queue = HORAE_QUEUE_ARRAY},
    {.bounded = true, .queue = HORAE_QUEUE_SYNCHRONOUS},
    {.bounded = true, .queue = HORAE_QUEUE_PRIORITY},
    {.bounded = true, .timed = true},
    {.bounded = true, .timed = true, .manual = true},
    {.bounded = true, .timed = true, .driven = true},
    {.bounded = true, .timed = true, .driven = true, .manual = true},
};

static uint64_t play(round_plan plan)
{
    seed_thread(seed);
    const uint64_t accepted = play_round(plan, roll_seed() + ++rounds);
    sample_memory();
    return accepted;
}

/* Every pool under every policy. An unbounded one has no use for a policy, and gets as many rounds
 * all the same: it has fast paths of its own. */
static uint64_t play_every_pool(void)
{
    uint64_t accepted = 0;
    for (size_t i = 0; i < COUNT_OF(POOLS); i++) {
        for (unsigned policy = 0; policy <= HORAE_REJECT_CUSTOM; policy++) {
            round_plan plan = POOLS[i];
            plan.rejection = plan.bounded ? (horae_rejection)policy : HORAE_REJECT_ABORT;
            plan.destruction = (destruction)((seed + rounds + i) % DESTRUCTIONS);
            /* On the system's clock a jam takes 100 ms to be noticed, so there is only one. */
            const unsigned every = plan.manual || plan.bounded ? 2 : HORAE_REJECT_CUSTOM + 1;
            plan.grows = plan.timed && !plan.driven && (seed + policy) % every == 0;
            plan.submits = SHORT_ROUND;
            if (!plan.driven || plan.rejection != HORAE_REJECT_CALLER_RUNS)
                accepted += play(plan);
        }
    }
    return accepted;
}

static void the_books_balance_on_every_pool(void **state)
{
    (void)state;
    const uint64_t accepted = play_every_pool();
    print_message("%" PRIu64 " tasks in %" PRIu64 " rounds\n", accepted, (uint64_t)rounds);
    assert_true(accepted > rounds * SHORT_ROUND / 4);
}

/* Most of the tasks go through a few long-lived pools, where a slow leak has time to show. */
static uint64_t play_long_rounds(uint64_t submits)
{
    uint64_t accepted = 0;
    for (size_t i = 0; !POOLS[i].bounded; i++) {
        round_plan plan = POOLS[i];
        plan.submits = SHORT_ROUND + submits;
        plan.brisk = true;
        accepted += play(plan);
    }
    return accepted;
}

static void memory_stays_flat(void **state)
{
    (void)state;
    uint64_t accepted = play_every_pool() + play_long_rounds(20000);
    const long warm_kib = peak_kib;
    const uint64_t stride = soak_tasks / 60 < 2000000 ? soak_tasks / 60 : 2000000;
    do {
        accepted += play_every_pool() + play_long_rounds(stride);
        print_message("%" PRIu64 " tasks, %" PRIu64
                      " rounds; peak %ld KiB resident, %ld when warm\n",
                      accepted, (uint64_t)rounds, (long)peak_kib, warm_kib);
        assert_between(peak_kib, 1, warm_kib + MEMORY_SLACK_KIB);
    } while (accepted < soak_tasks);
}

int main(void)
{
    seed = number_from("HORAE_SEED", 1);
    soak_tasks = number_from("HORAE_SOAK_TASKS", 0);
    print_message("HORAE_SEED=%" PRIu64 "\n", seed);
    const struct CMUnitTest quick[] = {cmocka_unit_test(the_books_balance_on_every_pool)};
    const struct CMUnitTest soak[] = {cmocka_unit_test(memory_stays_flat)};
    return soak_tasks > 0 ? cmocka_run_group_tests(soak, start_watchdog, stop_watchdog)
                          : cmocka_run_group_tests(quick, start_watchdog, stop_watchdog);
}
