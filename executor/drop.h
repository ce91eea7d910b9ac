/* Dropping tasks that will never run. That takes two steps, since ending a task calls user code.
 *
 * First, under the shard's lock, the task is cancelled: its phase becomes HR_CANCEL_PENDING, and it
 * moves to a list of dropped tasks. That list is usually on the caller's stack, but the shard's
 * lock guards it, since another thread may take a task from it. Then the list's owner calls
 * hr_shard_drop_all, which ends the tasks one by one. Groups add to this: see group_drop.h.
 *
 * Every function here needs the shard's lock, unless it says otherwise. Cancelling a task can let
 * others through the gate, so the caller must then have a runner look at the run queue. */
#ifndef HORAE_EXECUTOR_DROP_H
#define HORAE_EXECUTOR_DROP_H

#include "executor/shard.h"

/* Cancels a task that is in no queue, and appends it to `dropped`. */
void hr_shard_cancel(hr_shard *shard, hr_task *task, hr_link *dropped);

/* Takes a task from wherever it waits, and cancels it. Returns false if the task has started. */
bool hr_shard_cancel_waiting(hr_shard *shard, hr_task *task, hr_link *dropped);

/* Cancels every task in the list `tasks`. None of them may be in a queue. */
void hr_shard_cancel_all(hr_shard *shard, hr_link *tasks, hr_link *dropped);

/* Cancels every continuation that still waits for its source. */
void hr_shard_cancel_held(hr_shard *shard, hr_link *dropped);

/* Ends a claimed task as cancelled, because it was asked to stop or because the closing pool allows
 * it no further run. Releases the lock. */
void hr_shard_end_unfinished(horae_run *run);

/* Use this instead of hr_shard_unlock_and_notify after a task has gone back to wait. If the task
 * has left its ordered group's turn free, this also hands the turn on, and ends the cancelled tasks
 * that were waiting only for it. */
void hr_shard_unlock_and_pass_turn(hr_shard *shard, const hr_task *task, int64_t notice);

/* Someone who is offered each dropped task before it ends, for horae_executor_take_back. */
typedef struct hr_taker {
    /* Is called with the shard's lock, and may release it meanwhile. Returns true if the task is to
     * end now, and false if it has been lined up to end later. */
    bool (*offer)(const struct hr_taker *self, hr_shard *shard, hr_task *task);
} hr_taker;

/* Ends each task in `dropped` as cancelled. `taker` may be NULL. The caller holds no lock, and
 * keeps the pool alive. */
void hr_shard_drop_all(hr_shard *shard, hr_link *dropped, const hr_taker *taker);

/* The task set's `catch_up`. The caller holds no lock. */
void hr_shard_catch_up(hr_task_set *task_set, hr_task *task);

#endif
