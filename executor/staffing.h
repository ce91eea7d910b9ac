/* When a pool grows and shrinks. These functions only decide, and worker.c and sleep.c act. Each
 * needs the pool's lock.
 *
 * Until the pool has its core threads, every submit adds a worker. After that, the pool's `growth`
 * says when one is added:
 *
 *   on submit   When a submit finds no room. Each worker adds one to the pool's capacity, and a
 *               task takes up room until it is done.
 *   on demand   When the run queue has work and no worker is free to look at it.
 *   on stall    When that is so and the workers are also blocked, or seem stuck: see spare.h. */
#ifndef HORAE_EXECUTOR_STAFFING_H
#define HORAE_EXECUTOR_STAFFING_H

#include "executor/pool.h"

/* Workers are stuck if no run has ended for this long. */
#define HR_STUCK_AFTER (100 * HR_MS)

/* Whether a task that was accepted now would be sure of a thread to run it. */
bool hr_is_staffed(const hr_pool *pool);

/* Whether no submit would add a worker. */
bool hr_is_fully_staffed(const hr_pool *pool);

bool hr_is_overstaffed(const hr_pool *pool);

/* These two also need the shard's lock, taken with hr_shard_lock_counted. `runnable` says that the
 * task could start now. `hired` says that this submit has already added a worker. */
bool hr_has_room(const hr_shard *shard, bool runnable);
bool hr_submit_needs_worker(const hr_shard *shard, bool runnable, bool hired);

/* Whether each worker adds one to the pool's capacity. If so, a worker that a submit adds goes
 * straight to that submit's task, and a task frees its room when it leaves its worker. */
bool hr_workers_add_capacity(const hr_pool *pool);

/* Whether the tasks that are queued would have added a worker, had they been submitted now. */
bool hr_backlog_needs_worker(const hr_pool *pool, hr_tally tally);

/* What to do when the run queue has work and no worker is free. */
typedef enum { HR_HIRE_NOBODY, HR_HIRE_WORKER, HR_HIRE_ON_STALL } hr_hiring;
hr_hiring hr_demand_calls_for(const hr_pool *pool);

/* Records that a worker is taking up work after a rest, or has just been added. `for_stall` says
 * that it was added because the others are stuck. */
void hr_note_fresh_worker(hr_pool *pool, bool for_stall);

/* Returns when the workers will count as stuck, on the system's clock, unless a run ends first. */
int64_t hr_stall_time(hr_pool *pool, int64_t now);

/* Returns when a worker that has been idle since `idle_since` should try to leave. */
int64_t hr_leave_time(const hr_pool *pool, int64_t idle_since);

/* Whether the pool can do without a worker that wants to leave. The caller has already taken that
 * worker out of `threads`. `watched` says that no deadline needs this worker to watch it. */
bool hr_can_do_without(const hr_pool *pool, hr_tally tally, bool watched);

#endif
