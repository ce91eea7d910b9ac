/* When a pool grows and shrinks. These only decide; worker.c and sleep.c act. Each has the pool's
 * lock held.
 *
 * Up to core, every submit adds a worker. Beyond that it depends on the pool's `growth`:
 *
 *   on submit   when a submit finds no seat. Each worker brings a seat, which a task keeps until it
 *               is done.
 *   on demand   when the run queue has work and no worker is free to look at it.
 *   on stall    when, besides, the workers are blocked, or seem stuck: see spare.h. */
#ifndef HORAE_EXECUTOR_STAFFING_H
#define HORAE_EXECUTOR_STAFFING_H

#include "executor/pool.h"

/* Workers are stuck if no run has ended for this long. */
#define HR_STUCK_AFTER (100 * HR_MS)

/* Whether an accepted task is sure to be run. */
bool hr_is_staffed(const hr_pool *pool);

/* Whether no submit would add a worker. */
bool hr_is_fully_staffed(const hr_pool *pool);

bool hr_is_overstaffed(const hr_pool *pool);

/* These two have the shard's lock held too, from hr_shard_lock_counted. `runnable`: the task could
 * start now. `hired`: this submit has added a worker already. */
bool hr_has_room(const hr_shard *shard, bool runnable);
bool hr_submit_needs_worker(const hr_shard *shard, bool runnable, bool hired);

/* If so, a worker that a submit adds goes straight to that submit's task, and a task that leaves
 * its worker leaves its seat. */
bool hr_workers_add_capacity(const hr_pool *pool);

/* Whether the tasks that are queued would have added a worker, had they been submitted now. */
bool hr_backlog_needs_worker(const hr_pool *pool, hr_tally tally);

/* What to do when the run queue has work and no worker is free. */
typedef enum { HR_HIRE_NOBODY, HR_HIRE_WORKER, HR_HIRE_ON_STALL } hr_hiring;
hr_hiring hr_demand_calls_for(const hr_pool *pool);

/* A worker is taking up work after a rest, or has just been added: `for_stall` if that was because
 * the others are stuck. */
void hr_note_fresh_worker(hr_pool *pool, bool for_stall);

/* When the workers will count as stuck, unless a run ends first. On the system's clock. */
int64_t hr_stall_time(hr_pool *pool, int64_t now);

/* When a worker that has been idle since then should think of leaving. */
int64_t hr_leave_time(const hr_pool *pool, int64_t idle_since);

/* Whether the others can do without a worker, which no longer counts among the `threads`.
 * `watched`: it need not watch a deadline. */
bool hr_can_do_without(const hr_pool *pool, hr_tally tally, bool watched);

#endif
