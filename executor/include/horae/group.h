/* Groups. A group is a set of one executor's tasks. It can run them in order, limit how many run at
 * once or how often they start, and pause, cancel or wait for them all.
 *
 * A task that waits for its group to let it start holds no thread and uses no attempt, and its run
 * timeout has not begun. It counts towards the executor's capacity and statistics. It is cancelled,
 * rejected, dropped and taken back like any other waiting task, with these exceptions:
 *
 *   - HORAE_REJECT_CALLER_RUNS refuses the task instead of running it.
 *   - horae_executor_destroy cancels the task instead of waiting for a rate or a pause.
 *   - In an executor with no queue, any number of tasks may wait for a group.
 *
 * A group lets its waiting tasks start first come, first served, whatever their priority. An idle
 * group uses no thread and no timer. Every call is safe on any thread. */
#ifndef HORAE_GROUP_H
#define HORAE_GROUP_H

#include <horae/executor.h>

HORAE_BEGIN_API

typedef struct horae_group horae_group;

/* Options for a group. Zero is the default for every field. A group with the defaults holds no task
 * back, but still lets you wait for its tasks or cancel them. */
typedef struct horae_group_options {
    /* If true, the group runs one task at a time, in the order in which they fall due. The next
     * task waits until this one has made all its attempts and its cleanup has returned. A series
     * joins the order anew for each tick.
     *
     * The order also holds when tasks are dropped. If a shutdown or a destroy drops a one-shot that
     * has reached the front, it drops the group's other tasks too. Tasks that are dropped in that
     * way, or by horae_group_cancel, get their `finished` and `cleanup` calls one task at a time,
     * in order, and after those of the task that is running. Each task's calls run on the thread
     * that ended the task before it. */
    bool ordered HORAE_ZERO_;
    /* How many runs may be in progress at once; 0: no limit. A task that is waiting between
     * attempts does not count. */
    unsigned limit HORAE_ZERO_;
    /* A rate limit, only for a scheduler's groups: one run may start per `interval`. 0: no
     * limit. */
    horae_duration interval HORAE_ZERO_;
    /* How many starts the rate limit lets the group save up, and then use at once. A new group has
     * this many saved. 0: as many intervals as fit in 5 ms, and at least 1. */
    unsigned burst HORAE_ZERO_;
    /* Puts this group inside another. Its tasks then belong to the parent too, and obey the rules
     * of both. */
    horae_group *parent HORAE_ZERO_;
    /* The most tasks that the group may have, as horae_group_pending counts them; 0: no limit.
     * While it has that many, a submit to it or to a group inside it returns HORAE_REJECTED,
     * whatever the executor's rejection policy. */
    size_t max_pending HORAE_ZERO_;
    uint64_t reserved[3] HORAE_ZERO_; /* must be zero */
} horae_group_options;

/* The limits of a group that can be changed after it is made. The three fields mean what they do in
 * horae_group_options. */
typedef struct horae_limits {
    unsigned limit HORAE_ZERO_;
    horae_duration interval HORAE_ZERO_;
    unsigned burst HORAE_ZERO_;
    uint64_t reserved[4] HORAE_ZERO_; /* must be zero */
} horae_limits;

/* Makes an empty group for tasks of `executor`. The caller releases it with horae_group_destroy.
 * NULL options are the defaults.
 *
 * Returns HORAE_INVALID if `parent` belongs to another executor, if `interval` is negative or is
 * set on an executor that is not a scheduler, or if `burst` is set without an `interval`. */
HORAE_MUST_CHECK horae_status horae_group_create(horae_executor *executor,
                                                 const horae_group_options *options,
                                                 horae_group **group);

/* Like horae_submit to the group's executor, but the task belongs to the group. To put a delayed
 * task, a series or a retry in a group, set `group` in the options of horae_schedule_job. */
HORAE_MUST_CHECK horae_status horae_group_submit(horae_group *group, horae_task task,
                                                 horae_future **future);

/* Pauses the group for `duration`, or until horae_group_resume. Meanwhile no run starts in the
 * group, or in a group inside it. Runs in progress go on, and a run may pause its own group, for
 * example to obey a Retry-After. The group still accepts tasks, and tasks that wait use no attempt.
 * If a retry's `total_timeout` passes during the pause, the retry fails when the pause ends, with
 * no further attempt.
 *
 * A pause never shortens one that is in force, so on a scheduler a duration of 0 or less does
 * nothing. An executor that is not a scheduler has no clock, so there any duration but
 * HORAE_FOREVER is HORAE_INVALID.
 *
 * After horae_executor_shutdown, the tasks that a pause holds back still wait for it to end, so the
 * executor does not terminate before then. horae_executor_destroy cancels those tasks instead. */
horae_status horae_group_pause(horae_group *group, horae_duration duration);

/* Ends the group's own pause, if it has one. A pause of its parent still holds. */
horae_status horae_group_resume(horae_group *group);

/* Replaces all three of the group's limits, for every run that has not yet started. NULL removes
 * the limits. Runs in progress go on, even if there are more of them than the new `limit`. A change
 * does not refill the burst: a group that has used up its saved starts must save them up again, at
 * the new rate. Returns HORAE_INVALID for the values that horae_group_create refuses. */
horae_status horae_group_set_limits(horae_group *group, const horae_limits *limits);

/* Returns how many of the group's tasks have not ended, including those of the groups inside it.
 * Such a task may be running, waiting or not yet due. Returns 0 for NULL. */
size_t horae_group_pending(const horae_group *group);

/* Waits up to `timeout` until the group has no task left. That includes tasks that are not yet due,
 * tasks that are added meanwhile, and tasks of the groups inside it. On HORAE_OK all their cleanups
 * have returned.
 *
 * Returns HORAE_TIMED_OUT or HORAE_INTERRUPTED if the wait ends first. Returns HORAE_DEADLOCK if
 * the caller is one of those tasks, and in the other cases in which horae_future_get would. */
HORAE_MUST_CHECK horae_status horae_group_wait(horae_group *group, horae_duration timeout);

/* Cancels each waiting or running task of the group, and of the groups inside it, as
 * horae_future_cancel does. Returns how many tasks it cancelled. The group stays usable.
 *
 * The waiting tasks are cleaned up in this call, and within each group in the order they were
 * submitted. An ordered group is different: its tasks are cleaned up in the group's order, and only
 * after the task that is running. Use horae_group_wait to know when that is over.
 *
 * Cancels may overlap, and a task's `finished` may call this too. The count leaves out tasks that
 * an earlier horae_group_cancel has already cancelled, or that a shutdown has dropped. The cleanup
 * or stop hook of such a task may be left for that earlier call to run. Even so, every run has been
 * asked to stop by the time this call returns. */
size_t horae_group_cancel(horae_group *group);

/* Releases the caller's reference to the group. This may be done before or after its executor is
 * destroyed. The group's tasks, and the groups inside it, go on and still obey its rules, including
 * a pause. NULL is ignored. */
void horae_group_destroy(horae_group *group);

HORAE_END_API

#endif
