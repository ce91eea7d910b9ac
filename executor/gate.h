/* The gate holds a group's tasks back until the group's rules let them start.
 *
 *   turn     In an ordered group, the right to run next. One task has it at a time.
 *   permit   The right to be one of the `limit` runs that a group allows at once.
 *   parked   Said of a task that waits in one of a group's lists, and not in the run queue, until
 *            the turn or a permit is handed to it.
 *   lined up Said of a cancelled task that waits for the turn only in order to end: see drop.h.
 *
 * A task comes to the gate when it is due. It first takes the turn of its outermost ordered group,
 * which also keeps the order of every group inside that one. Then it takes a permit in each of its
 * groups, from its own outwards. If the turn or a permit is not free, the task is parked.
 *
 * In a group with a rate, a permit also gives the sole right to the group's next start. The task
 * waits in the run queue until the rate allows that start, and the start is charged to the rate
 * when the run begins. A pause with an end time delays the next start in the same way. A group that
 * is paused with no end gives out no permits.
 *
 * While a task waits at one group, it holds permits only in groups inside that one. Every task that
 * wants those permits has to pass the same outer group. So the waiting task keeps no other from
 * running, and no circle of waits can form.
 *
 * Every function here needs the lock of the group's shard, unless it says otherwise. Some of them
 * let parked tasks through to the run queue. If they return a time, it is a notice: see pool.h. */
#ifndef HORAE_EXECUTOR_GATE_H
#define HORAE_EXECUTOR_GATE_H

#include <horae/group.h>

#include "executor/pool.h"

struct horae_group {
    /* These four never change. A group shares its shard with all the groups inside it. */
    hr_shard *shard;
    horae_group *parent;
    horae_group *outermost_ordered; /* may be this group; NULL if none of them is ordered */
    size_t max_pending;             /* SIZE_MAX for no limit */

    unsigned limit; /* UINT_MAX for no limit */
    unsigned burst;
    int64_t interval;
    int64_t paused_until; /* HR_AT_ONCE if never paused, resumed, or a run has started since */

    unsigned permits;          /* how many are taken */
    struct hr_member *turn;    /* the task that has the turn, or NULL */
    struct hr_member *starter; /* the task that has the right to the next start, or NULL */
    int64_t paid_until;        /* when the rate will have earned all the starts made so far */
    hr_link want_turn;         /* lined-up tasks and then parked ones, each in order of arrival */
    hr_link want_last_turn;    /* lined-up tasks that end after all those that will still run */
    hr_link want_permit;       /* parked tasks, in order of arrival */

    size_t references; /* one for its user, and one for each task, child and waiter */
    size_t tasks;      /* counts its own tasks and those of the groups inside it */
    hr_link members;   /* its own tasks, oldest first */
    /* Two marks in `members`, which save a cancel of the group from visiting a task twice. Each
     * points to a member's link, or to the list's head if it covers no member. */
    hr_link *last_cancelled; /* the tasks up to here have been cancelled or asked to stop */
    hr_link *last_stopped;   /* the tasks up to here have no stop hook left to call */
    hr_link children, sibling;
    hr_link waiters; /* threads that wait for `tasks` to reach 0 */
};

/* A task's state in its group. It starts zeroed, except for `group` and `task`. */
typedef struct hr_member {
    horae_group *group;
    hr_task *task;
    hr_link link; /* in the group's `members` */
    enum {
        HR_OUTSIDE,   /* the task is not due, or no runner has yet seen that it is */
        HR_PARKED,    /* its entry is in a group's `want_turn` or `want_permit` */
        HR_UNDER_WAY, /* it is in the run queue, or a runner has claimed it */
        HR_STARTED,
        HR_LINED_UP, /* it is cancelled, holds no permits, and waits for its turn to end */
    } state;
    /* The innermost group in which the task has no permit yet, or NULL if it has them all. This
     * means nothing while the task is HR_OUTSIDE. */
    horae_group *next;
    bool has_turn;
    bool keeps_turn;       /* set by the run queue: its next run belongs to the same turn */
    bool recurs;           /* set by the run queue: the task is a series */
    int64_t start_at;      /* the earliest start that the groups it has passed will allow */
    int64_t key;           /* the key that its entry had when it came to the gate */
    hr_link *dropped_from; /* the list of dropped tasks from which it is being ended, or NULL */
} hr_member;

/* Returns NULL if the task has no group. */
static inline hr_member *hr_member_of(const hr_task *task)
{
    const hr_full_task *const full = hr_task_full(task);
    return full ? full->member : NULL;
}

/* Returns the member that has this link in a group's `members`. */
static inline hr_member *hr_member_at(const hr_link *link)
{
    return HR_CONTAINER(link, hr_member, link);
}

/* Returns the time that the gate goes by, which is HR_NO_TIME on a pool with no clock. */
static inline int64_t hr_shard_now(const hr_shard *shard)
{
    return shard->pool->run_queue->has_clock ? hr_clock_now(shard->task_set.clock) : HR_NO_TIME;
}

static inline bool hr_is_lined_up(const hr_task *task)
{
    return hr_task_phase(task) == HR_CANCEL_PENDING && hr_member_of(task) &&
           hr_member_of(task)->state == HR_LINED_UP;
}

static inline bool hr_is_ready_to_drop(const hr_task *task)
{
    return hr_task_phase(task) == HR_CANCEL_PENDING && !hr_is_lined_up(task);
}

/* Whether the task has come to the gate and has not yet started. `member` may be NULL. */
static inline bool hr_is_at_gate(const hr_member *member)
{
    return member && (member->state == HR_PARKED || member->state == HR_UNDER_WAY);
}

/* Whether the group, or one that contains it, has reached `max_pending`. `group` may be NULL. */
static inline bool hr_group_is_full(const horae_group *group)
{
    while (group && group->tasks < group->max_pending)
        group = group->parent;
    return group != NULL;
}

/* Whether the group has a pause of its own in force. */
static inline bool hr_group_is_paused(const horae_group *group, int64_t now)
{
    return group->paused_until > now;
}

/* Whether the group, or one that contains it, is paused. */
static inline bool hr_gate_is_paused(const horae_group *group, int64_t now)
{
    while (group && !hr_group_is_paused(group, now))
        group = group->parent;
    return group != NULL;
}

/* Whether `task` has the turn that the tasks of `group` need. No lock is needed, but the task must
 * be one that this thread holds up: see hr_holds_up. */
static inline bool hr_gate_has_turn(const hr_task *task, const horae_group *group)
{
    const hr_member *const member = hr_member_of(task);
    return member && member->group->outermost_ordered == group->outermost_ordered &&
           member->has_turn;
}

/* Whether `group` is `top` or is inside it. No lock is needed. */
static inline bool hr_group_contains(const horae_group *top, const horae_group *group)
{
    while (group && group != top)
        group = group->parent;
    return group != NULL;
}

/* For a walk over `top` and all the groups inside it, parents first. Returns the group that comes
 * after `group`, or NULL at the end. */
static inline horae_group *hr_group_after(horae_group *group, const horae_group *top)
{
    const hr_link *next = group->children.next;
    for (; next == &group->children; group = group->parent) {
        if (group == top)
            return NULL;
        next = group->sibling.next;
    }
    return HR_CONTAINER(next, horae_group, sibling);
}

/* Takes a parked task out of its list. Returns false if it is not parked, or `member` is NULL. */
static inline bool hr_gate_unpark(hr_member *member)
{
    if (!member || member->state != HR_PARKED)
        return false;
    hr_unlink(&member->task->entry.link);
    member->state = HR_UNDER_WAY;
    member->group->shard->parked--;
    return true;
}

/* ---- for the pool and its run queue ---- */

/* A shard is given this table with its first group. The pool reaches gate.c only through it, so a
 * program that makes no group does not link that file. The functions below describe each entry. */
typedef struct hr_gate_ops {
    void (*join)(hr_member *member);
    bool (*is_shut)(const horae_group *group);
    int64_t (*enter)(hr_member *member, int64_t now);
    int64_t (*start)(hr_member *member, int64_t now);
    int64_t (*leave)(hr_member *member);
    int64_t (*hand_on_free_turn)(const horae_group *group, hr_link *heirs);
    void (*sort)(hr_link *tasks);
    void (*extract)(hr_shard *shard, bool (*pick)(hr_entry *entry, void *context), void *context,
                    hr_link *picked);
} hr_gate_ops;

/* Adds a task to its group, when the pool accepts the task. */
static inline void hr_gate_join(const hr_shard *shard, hr_member *member)
{
    shard->gate->join(member);
}

/* Whether a task that came to the gate now would be parked. A wait for a rate does not count. */
static inline bool hr_gate_is_shut(const horae_group *group)
{
    return group->shard->gate->is_shut(group);
}

/* Brings a task to the gate. The task must be due, and not in the run queue.
 *
 * Returns the time at which the task may start. If that is later than `now`, the task must wait for
 * a rate, and the caller calls this again at that time. HR_NEVER means that the task was parked;
 * the gate will later pass it to the run queue's `readmit`. */
static inline int64_t hr_gate_enter(hr_member *member, int64_t now)
{
    return member->group->shard->gate->enter(member, now);
}

/* Records that the task's run begins. A pool with no clock has no rates, and need not call this. */
static inline int64_t hr_gate_start(hr_member *member, int64_t now)
{
    return member->group->shard->gate->start(member, now);
}

/* Takes back the permits of a task whose run is over, or that is no longer due. Takes back its turn
 * too, unless `keeps_turn` is set. The task must not be parked. The caller must hand on the free
 * turn before it releases the lock. */
static inline int64_t hr_gate_leave(hr_member *member)
{
    return member->group->shard->gate->leave(member);
}

/* If no task has the turn of the group's outermost ordered group, gives it to the next in line. If
 * that task is lined up, it moves to the front of `heirs`, and the caller must end it. A caller
 * that cannot end a task passes NULL, and the turn then goes only to a task that is to run. */
static inline int64_t hr_gate_hand_on_free_turn(const horae_group *group, hr_link *heirs)
{
    return group->shard->gate->hand_on_free_turn(group, heirs);
}

/* Sorts a list of tasks, which all have groups, into the order in which they fall due. On a
 * scheduler that is by their members' keys, and then by submission. Elsewhere it is by submission.
 */
static inline void hr_gate_sort(hr_link *tasks)
{
    if (!hr_list_empty(tasks))
        hr_member_of(hr_task_at(tasks->next))->group->shard->gate->sort(tasks);
}

/* Unparks each of the shard's parked tasks for which `pick` returns true, or all of them if `pick`
 * is NULL. Appends them to `picked`, oldest first. */
static inline void hr_gate_extract(hr_shard *shard, bool (*pick)(hr_entry *entry, void *context),
                                   void *context, hr_link *picked)
{
    if (shard->parked > 0)
        shard->gate->extract(shard, pick, context, picked);
}

/* ---- only for the files that implement groups ---- */

extern const hr_gate_ops hr_gate;

/* Takes a task that is ending out of its group, and hands on its permits and its turn. That may put
 * other tasks in the run queue. `heirs` is as in hr_gate_hand_on_free_turn. */
void hr_gate_quit(hr_member *member, hr_link *heirs);

/* Takes back the task's permits, as hr_gate_leave does, but never its turn. */
int64_t hr_gate_leave_permits(hr_member *member);

/* Call this before a group's rules change. It parks every task that has a permit in `top` and has
 * not started, at the front of `top`'s `want_permit`. After the change, hand on the permits. */
void hr_gate_recall(horae_group *top);

/* Gives the free permits of `group`, and of each group that contains it, to parked tasks. */
int64_t hr_gate_hand_on_permits(horae_group *group);

/* Gives the task its ordered group's turn. Returns false if another task has the turn. */
bool hr_gate_take_turn(hr_member *member);

/* Lines up a cancelled task. It goes ahead of the tasks that are to run or, if `last` is set, after
 * all of them. Each task ahead of it must be sure to end without running again. `previous` is the
 * task that the caller dealt with just before, which saves a search; it may be NULL. */
void hr_gate_line_up(hr_member *member, bool last, const hr_member *previous);

/* Drops one of a group's `references`, and frees the group after the last. */
void hr_group_release(horae_group *group);

#endif
