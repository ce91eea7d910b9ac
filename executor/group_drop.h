/* What groups add to the dropping of tasks, which drop.h describes.
 *
 * A cancelled task of an ordered group still needs the group's turn before it ends, so that the
 * group's `finished` calls keep their order. Until then it is lined up: it waits in the group's
 * line, and not in a list of dropped tasks. The thread that ends the task before it ends it too.
 *
 * No task may overtake a one-off task that has the turn. So when a closing pool drops such a task,
 * it also drops the rest of that ordered group.
 *
 * Every function here needs the shard's lock. */
#ifndef HORAE_EXECUTOR_GROUP_DROP_H
#define HORAE_EXECUTOR_GROUP_DROP_H

#include "executor/drop.h"

/* A shard is given this table with its first group. The pool reaches group_drop.c only through it,
 * so a program that makes no group does not link that file. */
typedef struct hr_group_drop_ops {
    /* Takes a task that is ending out of its group. If its turn goes to a lined-up task, that task
     * joins the list from which this one is being dropped, or else the shard's `to_drop`. */
    void (*leave_group)(hr_shard *shard, hr_member *member);
    /* Is called once a closing pool has cancelled the tasks in `dropped`. Under destroy, it also
     * cancels the tasks that a pause holds back. All of them give up their permits, and those of
     * ordered groups are lined up. If they are `to_be_offered` to a taker, those are only sorted.
     */
    void (*close)(hr_shard *shard, hr_link *dropped, bool to_be_offered);
    /* Is called for a task that a closing pool drops. If it is a one-off task that has the turn,
     * cancels the rest of its ordered group. */
    void (*cut_line_behind)(const hr_task *task);
    /* Is called for a task that a taker has declined. Returns true if the task has been lined up,
     * because another has its ordered group's turn. */
    bool (*line_up_late)(hr_member *member);
} hr_group_drop_ops;

/* The rest are only for the files that implement groups. */

extern const hr_group_drop_ops hr_group_drop;

/* Cancels the waiting tasks of `top` and of the groups inside it, and lines up those that need the
 * turn. Asks the running tasks to stop. Returns how many tasks it cancelled or asked to stop. */
size_t hr_cancel_group(horae_group *top, hr_link *dropped);

/* Cancels the tasks of `top`, and of the groups inside it, that a pause holds back. This is for a
 * pool that is being destroyed, which waits for no pause. */
void hr_cancel_paused(horae_group *top, hr_link *dropped);

#endif
