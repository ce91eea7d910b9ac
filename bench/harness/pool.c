/* Workloads for thread pools. */
#include "contender.h"

#include <stdatomic.h>
#include <stddef.h>

/* On a cache line of its own. */
static struct {
    _Alignas(128) _Atomic int64_t left;
} tasks;

static sem_t all_ran;

void task_ran(void)
{
    if (atomic_fetch_sub(&tasks.left, 1) == 1)
        sem_post(&all_ran);
}

static void execute_share(int64_t operations)
{
    for (int64_t i = 0; i < operations; i++)
        pool_execute();
}

static void execute_batch(int64_t operations)
{
    require(atomic_exchange(&tasks.left, operations) == 0, "every task ran once");
    run_on_threads(execute_share, operations);
    contender_await(&all_ran);
}

static void time_tasks(batch_fn *batch)
{
    sem_init(&all_ran, 0, 0);
    pool_start((unsigned)param("workers"));
    report_cost(measure(batch));
    require(tasks.left == 0, "every task ran once");
}

/* The submitter sleeps between tasks, and its CPU time counts too. */
static void spaced_batch(int64_t operations)
{
    const int64_t gap = param("gap_us") * MICROSECOND;
    require(atomic_exchange(&tasks.left, operations) == 0, "every task ran once");
    for (int64_t due = now_ns(); operations > 0; operations--) {
        due += gap;
        const int64_t left = due - now_ns();
        sleep_ns(left > 0 ? left : 1);
        pool_execute();
    }
    contender_await(&all_ran);
}

static void execute(void)
{
    time_tasks(execute_batch);
}

static void spaced(void)
{
    time_tasks(spaced_batch);
}

static void round_trip_share(int64_t operations)
{
    int64_t value = 0;
    for (int64_t i = 0; i < operations; i++)
        value = pool_round_trip(value);
    require(value == operations, "every result came back");
}

static void round_trip_batch(int64_t operations)
{
    run_on_threads(round_trip_share, operations);
}

static void round_trip(void)
{
    pool_start((unsigned)param("workers"));
    report_cost(measure(round_trip_batch));
}

const program pool_programs[] = {
    {"execute", execute},
    {"spaced", spaced},
    {"round-trip", round_trip},
    {NULL, NULL},
};
