/* How idle workers sleep, and which of them is woken.
 *
 * One idle worker, the watcher, sleeps until the run queue next needs a look. The others sleep with
 * no time limit. To call a sleeper is to take it off its list and wake it. A sleeper is called only
 * if work cannot wait until the watcher wakes, and no other worker is already about to look. A
 * worker that takes a task applies the same rule to the tasks that it leaves behind.
 *
 * If the pool has slack, a second watcher sleeps until the look after the first one's. The two then
 * alternate, and neither has to wake the other only to keep watch.
 *
 * A nap is a short sleep that deadlines do not end, so that several can share one wake-up.
 *
 * sleep.pml and slack.pml model this. standby.pml and spare.pml add the two other ways to sleep. */
#ifndef HORAE_EXECUTOR_SLEEP_H
#define HORAE_EXECUTOR_SLEEP_H

#include "base/spin.h"
#include "executor/pool.h"

/* What a worker keeps from one sleep to the next. It starts zeroed. */
typedef struct hr_sleeper {
    hr_waiter waiter; /* a worker's link is in the pool's `idle` or `watchers` */
    int64_t watching; /* the time that it watches for, as a watcher or as the spare */
    hr_spin spin;
    int64_t idle_since; /* on the system's clock */
    uint64_t runs;      /* how many runs it had made at `idle_since` */
    int64_t nap_until;  /* it wakes for no deadline before this */
} hr_sleeper;

/* Spins for a short while, if that is likely to pay, after a worker has found nothing to do.
 * Returns true if work came meanwhile. `runs` is how many runs the worker has made in all.
 * `last_start` is when its latest run began, or 0 if the pool does not time runs. The caller holds
 * no lock. */
bool hr_spin_for_work(hr_pool *pool, hr_sleeper *sleeper, uint64_t runs, int64_t last_start);

/* The rest need the pool's lock. */

typedef enum { HR_LOOK_AGAIN, HR_WORK, HR_LEAVE } hr_awakening;

/* Sleeps, unless there is work. After HR_LEAVE the worker no longer counts in the pool's
 * `threads`. */
hr_awakening hr_sleep(hr_pool *pool, hr_sleeper *sleeper);

/* Records that a worker is awake again, whether or not it was called. */
void hr_unlist_sleeper(hr_pool *pool, hr_sleeper *sleeper);

/* Returns the value that the pool's `next_look` should have. */
int64_t hr_sleepers_look_at(const hr_pool *pool);

/* Wakes the sleeper that is best placed to look at the run queue by `time`. Returns false if there
 * is none. */
bool hr_wake_sleeper(hr_pool *pool, int64_t time);

void hr_wake_sleepers(hr_pool *pool);

#endif
