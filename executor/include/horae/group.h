/* Groups: order, limits and waiting for a set of an executor's tasks.
 *
 * A task that waits for its group holds no thread, uses no attempt, and its run timeout has not
 * begun. It counts towards the executor's capacity and statistics, and is cancelled, rejected,
 * dropped and taken back like any other waiting task, except that:
 *
 *   - HORAE_REJECT_CALLER_RUNS refuses it;
 *   - horae_executor_destroy cancels it rather than wait for a rate or a pause;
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
typedef struct horae_group_options {
    /* One task at a time, in the order in which they fall due. A task keeps its turn through its
     * retries and its cleanup; a series takes a turn for each tick.
     *
     * The order holds to the end. If shutdown or destroy drops a one-off task whose turn has come,
     * the group's other tasks are dropped too. Tasks that are dropped, by that or by
     * horae_group_cancel, get their `finished` and cleanup one at a time, in order, and after those
     * of the task that is running. They do so on the thread that ended the task before them. */
    bool ordered HORAE_ZERO_;
    /* How many runs may be in progress at once. A task between attempts does not count. 0: any. */
    unsigned limit HORAE_ZERO_;
    /* On a scheduler: one run may start each interval. 0: no limit. */
    horae_duration interval HORAE_ZERO_;
    /* How many such starts may be saved up, as all are at first. 0: as many as fit in 5 ms, and at
     * least 1. */
    unsigned burst HORAE_ZERO_;
    horae_group *parent HORAE_ZERO_; /* its tasks are the parent's too, and obey both */
    /* While horae_group_pending is this many, a submit to the group, or to one inside it, returns
     * HORAE_REJECTED, whatever the executor's rejection policy. 0: no limit. */
    size_t max_pending HORAE_ZERO_;
    uint64_t reserved[3] HORAE_ZERO_; /* must be zero */
} horae_group_options;

/* The rules that can be changed. The three fields are as in horae_group_options. */
typedef struct horae_limits {
    unsigned limit HORAE_ZERO_;
    horae_duration interval HORAE_ZERO_;
    unsigned burst HORAE_ZERO_;
    uint64_t reserved[4] HORAE_ZERO_; /* must be zero */
} horae_limits;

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

/* Starts no run of the group, or of those inside it, for `duration` or until horae_group_resume.
 * Runs in progress go on. Tasks are still accepted, and those that wait use no attempt. A retry
 * whose `total_timeout` passes meanwhile fails when the pause ends, with no further attempt. A run
 * may pause its own group, as for a Retry-After.
 *
 * A pause never shortens one that is in force, so on a scheduler a duration of 0 or less does
 * nothing. A plain pool has no clock: there, any duration but HORAE_FOREVER is HORAE_INVALID.
 *
 * horae_executor_shutdown waits for the pause to end, and horae_executor_destroy cancels what it
 * holds back. */
horae_status horae_group_pause(horae_group *group, horae_duration duration);

/* Ends the group's own pause, if it has one. A pause of its parent still holds. */
horae_status horae_group_resume(horae_group *group);

/* Replaces all three of the group's limits, for every run that has yet to start. NULL is no limits.
 * Runs in progress go on, even above a lower `limit`. A group that has used up its burst has to
 * earn it again, at the new rate. HORAE_INVALID as for horae_group_create. */
horae_status horae_group_set_limits(horae_group *group, const horae_limits *limits);

/* How many of the group's tasks have not ended, those of the groups inside it included. They may be
 * running, waiting or not yet due. 0 for NULL. */
size_t horae_group_pending(const horae_group *group);

/* Waits until the group has no task left, counting those that are not yet due, those that its tasks
 * add, and those of the groups inside it. On HORAE_OK their cleanups have returned.
 *
 * Otherwise HORAE_TIMED_OUT or HORAE_INTERRUPTED; or HORAE_DEADLOCK from one of those tasks, and
 * where horae_future_get would give it. */
HORAE_MUST_CHECK horae_status horae_group_wait(horae_group *group, horae_duration timeout);

/* Calls horae_future_cancel on each of those tasks that is waiting or running, and returns how
 * many. Those that wait are cleaned up in this call, each group's in the order in which they were
 * submitted. But in an ordered group they are cleaned up in its order, and after any task that is
 * running: use horae_group_wait to know when that is done. The group stays usable.
 *
 * It does not count a task that an earlier cancel of the group has come to, or that a shutdown has
 * dropped, and may leave that task's cleanup or stop hook to the earlier call. On return every run
 * has been asked to stop all the same. Each task's `finished` may call this too. */
size_t horae_group_cancel(horae_group *group);

/* Gives the group up, before or after its executor. Its tasks, and the groups inside it, go on
 * under its rules, a pause included. NULL is ignored. */
void horae_group_destroy(horae_group *group);

HORAE_END_API

#endif
