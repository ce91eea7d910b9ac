/* The gate: what holds a group's tasks back. Every call has the lock of the group's shard held.
 *
 * A task that is due comes to the gate. It first takes the turn of its outermost ordered group,
 * which keeps the order of every group inside that one too. Then it takes a permit in each group,
 * from its own outwards. Where there is a rate, the permit comes with the sole right to the next
 * start, and the task waits in the run queue until that may be; the start itself is counted when
 * the run begins. A pause with an end works in the same way, and one with no end leaves no permit.
 * Where there is no turn or permit, the task is parked until one is handed to it.
 *
 * While it waits at one group, a task holds permits only in groups inside that one, all of whose
 * tasks need that one too. So it keeps no task from running, and no circle of waits can form. */
#ifndef HORAE_EXECUTOR_GATE_H
#define HORAE_EXECUTOR_GATE_H

#include <horae/group.h>

#include "executor/pool.h"

struct horae_group {
    /* Fixed. A group and all inside it share one shard. */
    hr_shard *shard;
    horae_group *parent;
    horae_group *outermost_ordered; /* maybe itself; or NULL */
    size_t max_pending;             /* SIZE_MAX for none */

    unsigned limit; /* UINT_MAX for none */
    unsigned burst;
    int64_t interval;
    int64_t paused_until; /* HR_AT_ONCE once a run has started since */

    unsigned permits;          /* that are taken */
    struct hr_member *turn;    /* who has it; or NULL */
    struct hr_member *starter; /* who has the right to the next start; or NULL */
    int64_t paid_until;        /* when its starts so far will have been earned */
    hr_link want_turn;         /* doomed tasks, and then parked ones, first come first */
    hr_link want_last_turn;    /* doomed tasks that come after all that will still run */
    hr_link want_permit;       /* parked tasks, first come first */

    size_t references; /* its user's, and one for each task, child and waiter */
    size_t tasks;      /* its own, and those of the groups inside it */
    hr_link members;   /* its own, oldest first */
    /* Two marks in that list: each is a member's link, or the list's head for none. */
    hr_link *last_cancelled; /* a cancel of the group has come to this one and all before it */
    hr_link *last_stopped;   /* up to here, no cancel of it has a stop hook left to call */
    hr_link children, sibling;
    hr_link waiters; /* for `tasks` to be 0 */
};

/* A task's part in its group. Starts zeroed but for the first two. */
typedef struct hr_member {
    horae_group *group;
    hr_task *task;
    hr_link link; /* in the group's `members` */
    enum {
        HR_OUTSIDE,   /* not due, or not yet seen to be */
        HR_PARKED,    /* its entry is in a group's `want_turn` or `want_permit` */
        HR_UNDER_WAY, /* in the run queue, or claimed */
        HR_STARTED,
        HR_LINED_UP, /* doomed, and waiting for its turn; it has no permits */
    } state;
    horae_group *next; /* unless it is outside: the first in which it has no permit; or NULL */
    bool has_turn;
    bool keeps_turn;       /* for the run queue to set: it is between the runs of one turn */
    bool recurs;           /* likewise: it is a series */
    int64_t start_at;      /* the rates that it has passed allow it from then on */
    int64_t key;           /* its entry's, as it came to the gate */
    hr_link *dropped_from; /* for drop.h */
} hr_member;

/* NULL if the task has no group. */
static inline hr_member *hr_member_of(const hr_task *task)
{
    const hr_full_task *const full = hr_task_full(task);
    return full ? full->member : NULL;
}

/* From its link in the group's `members`. */
static inline hr_member *hr_member_at(const hr_link *link)
{
    return HR_CONTAINER(link, hr_member, link);
}

/* The time that the gate goes by: HR_NO_TIME on a pool with no clock. */
static inline int64_t hr_shard_now(const hr_shard *shard)
{
    return shard->pool->run_queue->has_clock ? hr_clock_now(shard->task_set.clock) : HR_NO_TIME;
}

/* Whether the task is doomed, and waits for its ordered group's turn. */
static inline bool hr_is_lined_up(const hr_task *task)
{
    return hr_task_phase(task) == HR_CANCEL_PENDING && hr_member_of(task) &&
           hr_member_of(task)->state == HR_LINED_UP;
}

static inline bool hr_is_ready_to_drop(const hr_task *task)
{
    return hr_task_phase(task) == HR_CANCEL_PENDING && !hr_is_lined_up(task);
}

/* Whether it is due, and has yet to start. */
static inline bool hr_is_at_gate(const hr_member *member)
{
    return member && (member->state == HR_PARKED || member->state == HR_UNDER_WAY);
}

/* Whether the group, which may be NULL, or one that it is inside has all the tasks it may have. */
static inline bool hr_group_is_full(const horae_group *group)
{
    while (group && group->tasks < group->max_pending)
        group = group->parent;
    return group != NULL;
}

/* As the task is accepted. */
void hr_gate_join(hr_member *member);

/* As it ends. This may put other tasks in the run queue, as may the calls that return a time; those
 * return as its `put` does. If the turn goes to a doomed task, that moves to the front of `heirs`.
 */
void hr_gate_quit(hr_member *member, hr_link *heirs);

/* Hands on the turn of the group's line in that way, if nobody has it. A caller that cannot end a
 * doomed task passes NULL, and the turn then goes only to one that is to run. */
int64_t hr_gate_hand_on_free_turn(const horae_group *group, hr_link *heirs);

static inline bool hr_group_is_paused(const horae_group *group, int64_t now)
{
    return group->paused_until > now;
}

/* Whether the group is, or one that it is inside. */
bool hr_gate_is_paused(const horae_group *group, int64_t now);

/* Whether a task that came now would be parked, rates aside. */
bool hr_gate_is_shut(const horae_group *group);

/* For a task that is due and not in the run queue. Returns when it may start, which is `now` or
 * earlier unless it must wait for a rate; then come again. HR_NEVER if it has been parked: it will
 * be given to the run queue's `readmit`. */
int64_t hr_gate_enter(hr_member *member, int64_t now);

/* Its run begins. Needed only where there are rates. */
int64_t hr_gate_start(hr_member *member, int64_t now);

/* Its run is over, or it is no longer due: it gives up its permits and, unless it `keeps_turn`, its
 * turn. It is not parked. Hand on the free turn before releasing the lock. */
int64_t hr_gate_leave(hr_member *member);

/* The same, but it always keeps its turn. */
int64_t hr_gate_leave_permits(hr_member *member);

/* Before a group's rules change: parks the tasks that have a permit in it but have not started, at
 * the front of its `want_permit`. After the change, hand on its permits. */
void hr_gate_recall(horae_group *top);

/* Hands on whatever permits are free, from `group` outwards. */
int64_t hr_gate_hand_on_permits(horae_group *group);

/* Gives the task its ordered group's turn. False if another has that. */
bool hr_gate_take_turn(hr_member *member);

/* Has a doomed task wait for that turn: ahead of the tasks that are to run or, if `last`, after
 * them all. Those ahead of it must be sure to end without running again. `previous`, if not NULL,
 * is the task that the caller dealt with just before, and saves a search. */
void hr_gate_line_up(hr_member *member, bool last, const hr_member *previous);

/* Sorts a list of tasks with groups in the order in which they fall due: by their members' keys on
 * a scheduler, and then as they were submitted. */
void hr_gate_sort(hr_link *tasks);

/* Takes a parked task out of its list. False if it is not parked. `member` may be NULL. */
static inline bool hr_gate_unpark(hr_member *member)
{
    if (!member || member->state != HR_PARKED)
        return false;
    hr_unlink(&member->task->entry.link);
    member->state = HR_UNDER_WAY;
    member->group->shard->parked--;
    return true;
}

/* Unparks the shard's tasks that `pick` chooses, or all if it is NULL, and moves them to the end of
 * `picked`, oldest first. */
void hr_gate_extract(hr_shard *shard, bool (*pick)(hr_entry *entry, void *context), void *context,
                     hr_link *picked);

/* Whether the task has the turn which the group's other tasks need. This one needs no lock, but
 * the task must be one that this thread holds up: see hr_holds_up. */
bool hr_gate_has_turn(const hr_task *task, const horae_group *group);

/* Whether `group` is `top`, or inside it. This one needs no lock. */
bool hr_group_contains(const horae_group *top, const horae_group *group);

/* The group after `group` among `top` and all inside it; or NULL. */
horae_group *hr_group_after(horae_group *group, const horae_group *top);

/* Drops one of a group's `references`. */
void hr_group_release(horae_group *group);

#endif
