/* Dropping tasks that will never run. A task is first doomed, under its shard's lock: it moves to a
 * list of dropped tasks, which that lock guards. The list's owner then ends them one by one.
 *
 * A doomed task of an ordered group still needs the group's turn, so that the group's `finished`
 * calls keep their order. It waits for that in the group's line, and is then ended by the thread
 * that ended the task before it. When the pool's closing drops a one-off task that has the turn, it
 * drops the rest of that group too, since nothing may overtake the task.
 *
 * Every call has the shard's lock held, unless it says otherwise. Dooming a task can let others
 * through the gate, so the caller then has a runner look at the run queue. */
#ifndef HORAE_EXECUTOR_DROP_H
#define HORAE_EXECUTOR_DROP_H

#include "executor/shard.h"

/* Adds a task that is in no queue to `dropped`. */
void hr_shard_cancel(hr_shard *shard, hr_task *task, hr_link *dropped);

/* Dooms all of a list of tasks that are in no queue. */
void hr_shard_cancel_all(hr_shard *shard, hr_link *tasks, hr_link *dropped);

/* The same for every continuation that is held. */
void hr_shard_cancel_held(hr_shard *shard, hr_link *dropped);

/* Dooms the waiting tasks of the group and of those inside it, asks the running ones to stop, and
 * lines the doomed ones up. Returns how many tasks that came to. */
size_t hr_cancel_group(horae_group *top, hr_link *dropped);

/* Destroy waits for no pause. This dooms the task if a pause holds it back, unless it has yet to
 * get its ordered group's turn: it is judged when it does. */
void hr_cancel_if_paused(hr_member *member, hr_link *dropped);

/* After dooming tasks because the pool is closing. They give up their permits at the gate, and
 * those of ordered groups are lined up. If they are `to_be_offered` to a taker, those are only
 * sorted. */
void hr_line_up_at_close(hr_shard *shard, hr_link *dropped, bool to_be_offered);

/* Ends a claimed task as cancelled, because it was asked to stop or the pool's closing allows it no
 * further run. Releases the lock. */
void hr_shard_end_unfinished(horae_run *run);

/* As the task ends. If its turn goes to a doomed task, that joins the list from which this one is
 * being dropped, or else the shard's `to_drop`. */
void hr_shard_leave_group(hr_shard *shard, hr_member *member);

/* As hr_shard_unlock_and_notify, after a task has gone back to wait. If it has left its ordered
 * group's turn free, this hands that on, and ends the doomed tasks that were waiting only for it.
 */
void hr_shard_unlock_and_pass_turn(hr_shard *shard, const hr_task *task, int64_t notice);

/* Someone who wants dropped tasks back. */
typedef struct {
    bool (*take)(void *context, const horae_task *task);
    void *context;
} hr_taker;

/* No lock held, and the caller keeps the pool alive. Ends each task in `dropped` as cancelled.
 * `taker` may be NULL. */
void hr_shard_drop_all(hr_shard *shard, hr_link *dropped, const hr_taker *taker);

/* A task set's `catch_up`. No lock held. */
void hr_shard_catch_up(hr_task_set *task_set, hr_task *task);

#endif
