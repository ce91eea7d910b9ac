/* Telling whether a pool's busy workers are blocked or computing. More workers help only if they
 * are blocked. The pool's spare asks, and only while tasks are overdue, so a worker pays nothing
 * but a count of its runs.
 *
 * The workers count as blocked if at least one is, and those that are not would leave a quarter of
 * the CPUs free. A worker that has been in one run for a long time is left out of that sum, so that
 * a few long computations do not keep blocking tasks on a single thread. One that other programs
 * keep from a CPU counts as using them all. */
#ifndef HORAE_EXECUTOR_MONITOR_H
#define HORAE_EXECUTOR_MONITOR_H

#include "executor/pool.h"

/* What the monitor last saw of a worker. */
typedef struct {
    int64_t time, cpu_time;
    hr_thread_state state;
    int64_t queued_since; /* if it is runnable, it has used no CPU since then */
    int load;             /* how much of a CPU it wants, in per cent */
    unsigned runs;
    int64_t runs_since; /* when it first saw that count */
} hr_sample;

/* Part of each worker. Starts zeroed. */
typedef struct hr_activity {
    atomic_uint runs; /* only the worker writes it */
    hr_link link;     /* the rest is under the pool's lock */
    hr_thread_handle thread;
    hr_sample sample;
} hr_activity;

static inline void hr_activity_count_run(hr_activity *activity)
{
    const unsigned runs = atomic_load_explicit(&activity->runs, memory_order_relaxed);
    atomic_store_explicit(&activity->runs, runs + 1, memory_order_relaxed);
}

/* The rest have the pool's lock held. */

/* On the worker's own thread, as it starts and stops working. */
void hr_monitor_add(hr_pool *pool, hr_activity *activity);
void hr_monitor_remove(hr_pool *pool, hr_activity *activity);

/* How many runs all of the pool's workers have taken. Each keeps its own count, so that a turn
 * writes to no memory that they share, and this visits them all. */
unsigned hr_count_runs(const hr_pool *pool);

/* Samples the workers, with the lock released meanwhile, and sets the monitor's `next_sample`. True
 * if they are blocked, and an earlier sample found so too. */
bool hr_workers_are_blocked(hr_pool *pool);

#endif
