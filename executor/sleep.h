/* Sleeping and waking.
 *
 * One idle worker sleeps until the run queue next needs a look, and the rest sleep untimed. One is
 * woken only for work that cannot wait for any sleeper's time, and only if none is already on its
 * way; a worker that takes a task then does the same for whatever is left.
 *
 * If the pool has slack, a second worker sleeps until the look after that one. The two then take
 * turns, and neither has to wake the other just to watch.
 *
 * sleep.pml and slack.pml model this, and standby.pml and spare.pml add the two other ways to
 * sleep. */
#ifndef HORAE_EXECUTOR_SLEEP_H
#define HORAE_EXECUTOR_SLEEP_H

#include "base/spin.h"
#include "executor/pool.h"

/* What a thread keeps for its rests. Starts zeroed. */
typedef struct hr_sleeper {
    hr_waiter waiter; /* a worker's link is in the pool's `idle` or `watchers` */
    int64_t watching; /* as a watcher or the spare, for what time */
    hr_spin spin;
    int64_t idle_since; /* on the system's clock */
    uint64_t runs;      /* its runner's count at that time */
    int64_t nap_until;  /* it wakes for no deadline before this */
} hr_sleeper;

/* No lock held. For a worker that has found nothing to do, and has now made `runs` runs in all.
 * True if work came while it spun. `last_start` is when its latest run began, or 0 if the pool does
 * not time runs. */
bool hr_spin_for_work(hr_pool *pool, hr_sleeper *sleeper, uint64_t runs, int64_t last_start);

/* The rest have the pool's lock held. */

typedef enum { HR_LOOK_AGAIN, HR_WORK, HR_LEAVE } hr_awakening;

/* Sleeps, unless there is work. After HR_LEAVE the worker is no longer one of the `threads`. */
hr_awakening hr_sleep(hr_pool *pool, hr_sleeper *sleeper);

/* For a worker that is awake again, whether or not it was called. */
void hr_unlist_sleeper(hr_pool *pool, hr_sleeper *sleeper);

/* What the pool's `next_look` should be. */
int64_t hr_sleepers_look_at(const hr_pool *pool);

/* Wakes the best sleeper to look at the run queue by `time`. False if there is none. */
bool hr_wake_sleeper(hr_pool *pool, int64_t time);

void hr_wake_sleepers(hr_pool *pool);

#endif
