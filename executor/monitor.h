/* Tells whether a pool's busy workers are blocked or computing. More workers help only if they are
 * blocked. The pool's spare worker asks, and only while tasks are overdue, so the only cost to a
 * worker is that it counts its runs.
 *
 * The workers count as blocked if at least one is, and the load of the others would leave a quarter
 * of the CPUs free. A worker that has been in one run for a long time is left out of that load, so
 * that a few long computations do not keep blocking tasks on a single thread. A worker that other
 * programs keep from a CPU counts as using all the CPUs. */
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
    int64_t runs_since; /* when the monitor first saw that count */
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

/* The rest need the pool's lock. */

/* A worker calls these on its own thread, when it starts and stops working. */
void hr_monitor_add(hr_pool *pool, hr_activity *activity);
void hr_monitor_remove(hr_pool *pool, hr_activity *activity);

/* Returns how many runs the pool's workers have made. Each worker keeps its own count, so that a
 * run writes to no shared memory. This therefore visits every worker. */
unsigned hr_count_runs(const hr_pool *pool);

/* Samples the workers, and sets the monitor's `next_sample`. Returns true if they are blocked, and
 * an earlier sample found them blocked too. Releases the lock meanwhile. */
bool hr_workers_are_blocked(hr_pool *pool);

#endif
