/* How horae behaves as the number of timers grows, and while a great many come and go. */
#include "pending.h"
#include "probes.h"
#include "programs.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

static void scale(void)
{
    start_timers();
    report("bytes", populate_and_weigh());
    report("schedule_cancel_ns", measure(schedule_cancel_batch).cpu);
    report("replace_ns", measure(replace_batch).cpu);
}

static void cancel_population(void)
{
    require(depopulate() == param("pending"), "every cancel succeeded");
}

static void let_population_fire(void)
{
    int64_t pending = param("pending");
    while (expired_count() < pending)
        sleep_ns(10 * MILLISECOND);
    settle();
    require(depopulate() == 0 && expired_count() == pending, "every timer fired once");
}

static void burst(int64_t lead, int64_t window, void (*end)(void))
{
    start_timers();
    report("before_bytes", (double)resident_bytes());
    schedule_population(now_ns() + lead, window);
    report("peak_bytes", (double)resident_bytes());
    end();
    sleep_ns(param("rest_ms") * MILLISECOND);
    report("after_bytes", (double)resident_bytes());
}

static void burst_cancelled(void)
{
    burst(HOUR, HOUR, cancel_population);
}

static void burst_fired(void)
{
    burst(param("lead_ms") * MILLISECOND, param("window_ms") * MILLISECOND, let_population_fire);
}

/* Fires one probe after another, each with a delay of 1 ms. All are due before `end`. */
static void tick_until(int64_t end)
{
    require(now_ns() + 10 * MILLISECOND < end, "there is time left to tick");
    probes_reset((end - now_ns()) / MILLISECOND);
    while (now_ns() + MILLISECOND + 100 * MICROSECOND < end)
        probe_once(MILLISECOND);
}

static void tick_while_pouring(void)
{
    start_timers();
    int64_t first = now_ns() + param("lead_ms") * MILLISECOND;
    schedule_population(first, param("window_ms") * MILLISECOND);
    tick_until(first);
    let_population_fire();
    report_lateness();
}

static atomic_bool ticking = true;

/* Only the thread in tick_until may use the probes, so this thread must not call settle(). */
static void *schedule_and_cancel_populations(void *unused)
{
    while (ticking) {
        schedule_population(now_ns() + HOUR, HOUR);
        cancel_population();
    }
    return unused;
}

static void tick_while_cancelling(void)
{
    pthread_t thread;
    start_timers();
    require(pthread_create(&thread, NULL, schedule_and_cancel_populations, NULL) == 0,
            "a thread starts");
    tick_until(now_ns() + param("seconds") * SECOND);
    ticking = false;
    pthread_join(thread, NULL);
    report_lateness();
}

const program load_programs[] = {
    {"scale", scale},
    {"burst-cancelled", burst_cancelled},
    {"burst-fired", burst_fired},
    {"tick-while-pouring", tick_while_pouring},
    {"tick-while-cancelling", tick_while_cancelling},
    {NULL, NULL},
};
