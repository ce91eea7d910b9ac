/* Groups: order, limits and waiting for a set of an executor's tasks.
 *
 * A task that waits for its group holds no thread, uses no attempt, and its run timeout has not
 * begun. It counts towards the executor's capacity and statistics, and is cancelled, rejected,
 * dropped and taken back like any other waiting task, except that:
 *
 *   - HORAE_REJECT_CALLER_RUNS refuses it;
 *   - horae_executor_destroy cancels it rather than wait for a rate;
 *   - in an executor with no queue, any number may wait.
 *
 * Tasks that wait for a group leave it first come, first served, whatever their priority. An idle
 * group has no thread and no timer. Every call is safe on any thread. */
#ifndef HORAE_GROUP_H
#define HORAE_GROUP_H

#include <horae/executor.h>

HORAE_BEGIN_API

typedef struct horae_group horae_group;

/* Zero is the default for every field, and makes a group that only waits and cancels. */
typedef struct {
    /* One task at a time, in the order in which they fall due. A task keeps its turn through its
     * retries and its cleanup; a series takes a turn for each tick. */
    bool ordered;
    unsigned limit;          /* runs in progress at once; none is held between attempts. 0: any */
    horae_duration interval; /* on a scheduler: one run may start each interval. 0: no limit */
    unsigned burst;          /* how many such starts may be saved up, as all are at first; 0: 1 */
    horae_group *parent;     /* its tasks are the parent's too, and obey both */
    uint64_t reserved[4];    /* must be zero */
} horae_group_options;

/* Makes a group of the executor's tasks. NULL options are the defaults. HORAE_INVALID for a parent
 * of another executor, a negative `interval`, an `interval` on an executor that is not a scheduler,
 * or a `burst` without one. */
HORAE_MUST_CHECK horae_status horae_group_create(horae_executor *executor,
                                                 const horae_group_options *options,
                                                 horae_group **group);

/* horae_submit, to the group's executor. For delays, series and retries, set `group` in the options
 * of horae_schedule_job. */
HORAE_MUST_CHECK horae_status horae_group_submit(horae_group *group, horae_task task,
                                                 horae_future **future);

/* Waits until the group has no task left, counting those that are not yet due, those that its tasks
 * add, and those of the groups inside it. On HORAE_OK their cleanups have returned.
 *
 * Otherwise HORAE_TIMED_OUT or HORAE_INTERRUPTED; or HORAE_DEADLOCK from one of those tasks, and
 * where horae_future_get would give it. */
HORAE_MUST_CHECK horae_status horae_group_wait(horae_group *group, horae_duration timeout);

/* Calls horae_future_cancel on each of those tasks that is waiting or running, and returns how
 * many. Those that wait are cleaned up in this call, each group's in the order in which they were
 * submitted. The group stays usable.
 *
 * It does not count a task that an earlier cancel of the group has come to, or that a shutdown has
 * dropped, and may leave that task's cleanup or stop hook to the earlier call. On return every run
 * has been asked to stop all the same. Each task's `finished` may call this too. */
size_t horae_group_cancel(horae_group *group);

/* Gives the group up, before or after its executor. Its tasks, and the groups inside it, go on
 * under its rules. NULL is ignored. */
void horae_group_destroy(horae_group *group);

HORAE_END_API

#endif
