/* The gate: what holds a group's tasks back. Every call has the lock of the group's lane held.
 *
 * A task that is due comes to the gate. It first takes the turn of its outermost ordered group,
 * which keeps the order of every group inside that one too. Then it takes a place in each group,
 * from its own outwards. Where there is a rate, the place comes with the sole right to the next
 * start, and the task waits in the source until that may be; the start itself is counted when the
 * run begins. Where there is no turn or place, the task is parked until one is handed to it.
 *
 * While it waits at one group, a task holds places only in groups inside that one, all of whose
 * tasks need that one too. So it keeps no task from running, and no circle of waits can form. */
#ifndef HORAE_EXECUTOR_GATE_H
#define HORAE_EXECUTOR_GATE_H

#include <horae/group.h>

#include "executor/pool.h"

struct horae_group {
    /* Fixed. A group and all inside it share one lane. */
    hr_lane *lane;
    horae_group *parent;
    horae_group *outermost_ordered; /* maybe itself; or NULL */
    unsigned limit;                 /* UINT_MAX for none */
    int64_t interval;
    int64_t credit; /* how far ahead of `paid_until` a burst may start */

    unsigned places; /* that are taken */
    bool turn_taken;
    bool start_taken;
    int64_t paid_until; /* when its starts so far will have been earned */
    hr_link want_turn;  /* parked tasks, first come first */
    hr_link want_place;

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
        HR_PARKED,    /* its entry is in one of a group's two lists */
        HR_UNDER_WAY, /* in the source, or claimed */
        HR_STARTED,
    } state;
    horae_group *next; /* unless it is outside: the first in which it has no place; or NULL */
    bool has_turn;
    bool keeps_turn;  /* for the source to set: it is between the runs of one turn */
    int64_t start_at; /* the rates that it has passed allow it from then on */
    int64_t key;      /* its entry's, as it came to the gate */
} hr_member;

/* NULL if the task has no group. */
static inline hr_member *hr_member_of(const hr_task *task)
{
    const hr_full_task *const full = hr_task_full(task);
    return full ? full->member : NULL;
}

/* Whether it is due, and has yet to start. */
static inline bool hr_is_at_gate(const hr_member *member)
{
    return member && (member->state == HR_PARKED || member->state == HR_UNDER_WAY);
}

/* As the task is accepted, and as it ends. Those that return a time may have put other tasks in the
 * source, and return as its `put` does. */
void hr_gate_join(hr_member *member);
int64_t hr_gate_quit(hr_member *member);

/* Whether a task that came now would be parked, rates aside. */
bool hr_gate_is_shut(const horae_group *group);

/* For a task that is due and not in the source. Returns when it may start, which is `now` or
 * earlier unless it must wait for a rate; then come again. HR_NEVER if it has been parked: it will
 * be given to the source's `readmit`. */
int64_t hr_gate_enter(hr_member *member, int64_t now);

/* Its run begins. Needed only where there are rates. */
int64_t hr_gate_start(hr_member *member, int64_t now);

/* Its run is over, or it is no longer due: it gives up its places and, unless it `keeps_turn`, its
 * turn. It is not parked. */
int64_t hr_gate_leave(hr_member *member);

/* Takes a parked task out of its list. False if it is not parked. `member` may be NULL. */
static inline bool hr_gate_unpark(hr_member *member)
{
    if (!member || member->state != HR_PARKED)
        return false;
    hr_unlink(&member->task->entry.link);
    member->state = HR_UNDER_WAY;
    member->group->lane->parked--;
    return true;
}

/* Unparks the lane's tasks that `pick` chooses, or all if it is NULL, and moves them to the end of
 * `picked`, oldest first. */
void hr_gate_extract(hr_lane *lane, bool (*pick)(hr_entry *entry, void *context), void *context,
                     hr_link *picked);

/* Whether the task has the turn which the group's other tasks need. This one needs no lock, but
 * the task must be one that this thread holds up: see hr_holds_up. */
bool hr_gate_has_turn(const hr_task *task, const horae_group *group);

/* The group after `group` among `top` and all inside it; or NULL. */
horae_group *hr_group_after(horae_group *group, const horae_group *top);

/* Drops one of a group's `references`. */
void hr_group_release(horae_group *group);

#endif
