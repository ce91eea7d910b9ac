#include "executor/gate.h"

#include <stdlib.h>

static hr_member *first_of(const hr_link *parked)
{
    return hr_list_empty(parked) ? NULL : hr_member_of(hr_task_at(parked->next));
}

static int64_t park(hr_member *member, hr_link *list)
{
    hr_list_append(list, &member->task->entry.link);
    member->state = HR_PARKED;
    member->group->shard->parked++;
    return HR_NEVER;
}

static bool has_permit(const horae_group *group)
{
    return group->permits < group->limit && !group->starter && group->paused_until != HR_NEVER;
}

static bool lets_newcomer_in(const horae_group *group)
{
    return has_permit(group) && hr_list_empty(&group->want_permit);
}

/* Returns when the group's rate and pause next allow a start. Up to `burst` starts may come before
 * the rate has earned them. */
static int64_t next_start(const horae_group *group)
{
    int64_t credit;
    if (__builtin_mul_overflow((int64_t)group->burst - 1, group->interval, &credit))
        credit = HR_NEVER;
    return hr_min(hr_max(hr_subtract(group->paid_until, credit), group->paused_until),
                  HR_NEVER - 1);
}

static void take_permit(hr_member *member)
{
    horae_group *const group = member->next;
    group->permits++;
    if (group->interval > 0 || group->paused_until != HR_AT_ONCE) {
        group->starter = member;
        member->start_at = next_start(group);
    }
    member->next = group->parent;
}

static bool is_shut(const horae_group *group)
{
    bool shut = group->outermost_ordered && group->outermost_ordered->turn;
    for (; group && !shut; group = group->parent)
        shut = !lets_newcomer_in(group);
    return shut;
}

bool hr_gate_take_turn(hr_member *member)
{
    horae_group *const ordered = member->group->outermost_ordered;
    if (ordered->turn)
        return false;
    ordered->turn = member;
    return member->has_turn = true;
}

static int64_t enter(hr_member *member, int64_t now)
{
    horae_group *const ordered = member->group->outermost_ordered;
    if (member->state == HR_OUTSIDE) {
        member->state = HR_UNDER_WAY;
        member->next = member->group;
        member->start_at = HR_AT_ONCE;
        member->key = member->task->entry.key;
    }
    if (ordered && !member->has_turn && !hr_gate_take_turn(member))
        return park(member, &ordered->want_turn);
    while (member->next && member->start_at <= now) {
        if (!lets_newcomer_in(member->next))
            return park(member, &member->next->want_permit);
        take_permit(member);
    }
    return member->start_at;
}

/* Takes a task through the rest of the gate, once it has been handed what it was parked for. */
static int64_t go_on(hr_member *member)
{
    hr_shard *const shard = member->group->shard;
    const hr_run_queue *const run_queue = shard->pool->run_queue;
    const int64_t now = hr_shard_now(shard);
    return enter(member, now) == HR_NEVER ? HR_NEVER : run_queue->readmit(shard, member->task, now);
}

int64_t hr_gate_hand_on_permits(horae_group *group)
{
    int64_t notice = HR_NEVER;
    for (; group; group = group->parent) {
        for (hr_member *member; has_permit(group) && (member = first_of(&group->want_permit));) {
            hr_gate_unpark(member);
            take_permit(member);
            notice = hr_min(notice, go_on(member));
        }
    }
    return notice;
}

static void give_up_turn(hr_member *member)
{
    if (member->has_turn)
        member->group->outermost_ordered->turn = NULL;
    member->has_turn = false;
}

/* Gives a free turn to the first task in line, which must be parked and not lined up. */
static int64_t hand_on_turn(const horae_group *ordered)
{
    hr_member *const member = first_of(&ordered->want_turn);
    if (!member)
        return HR_NEVER;
    HR_ASSERT(member->state == HR_PARKED);
    hr_gate_unpark(member);
    hr_gate_take_turn(member);
    return go_on(member);
}

static int64_t start(hr_member *member, int64_t now)
{
    member->state = HR_STARTED;
    for (horae_group *group = member->group; group; group = group->parent) {
        if (group->interval > 0)
            group->paid_until = hr_add(hr_max(group->paid_until, now), group->interval);
        if (group->starter == member)
            group->starter = NULL;
        group->paused_until = HR_AT_ONCE;
    }
    return hr_gate_hand_on_permits(member->group);
}

/* Gives up the task's permits from the group `from` outwards. */
static void give_up_permits(hr_member *member, horae_group *from)
{
    for (horae_group *group = from; group != member->next; group = group->parent) {
        group->permits--;
        if (group->starter == member)
            group->starter = NULL;
    }
    member->next = from;
}

int64_t hr_gate_leave_permits(hr_member *member)
{
    if (member->state == HR_OUTSIDE || member->state == HR_LINED_UP)
        return HR_NEVER;
    give_up_permits(member, member->group);
    member->state = HR_OUTSIDE;
    return hr_gate_hand_on_permits(member->group);
}

static int64_t leave(hr_member *member)
{
    const int64_t notice = hr_gate_leave_permits(member);
    if (!member->keeps_turn)
        give_up_turn(member);
    return notice;
}

static bool precedes(const hr_link *first, const hr_link *second)
{
    const hr_member *const a = hr_member_of(hr_task_at(first));
    const hr_member *const b = hr_member_of(hr_task_at(second));
    if (a->key != b->key && a->group->shard->pool->run_queue->has_clock)
        return a->key < b->key;
    return a->task->entry.sequence < b->task->entry.sequence;
}

static void sort(hr_link *tasks)
{
    /* The tasks of a single group are nearly always in order already. */
    const hr_link *link = tasks->next;
    while (link->next != tasks && !precedes(link->next, link))
        link = link->next;
    if (link->next != tasks)
        hr_list_sort(tasks, precedes);
}

/* `group` must be the task's own group, or one that contains it. */
static bool has_permit_in(const hr_member *member, const horae_group *group)
{
    return member->state != HR_OUTSIDE && member->state != HR_LINED_UP &&
           !(member->next && hr_group_contains(group, member->next));
}

/* Moves to `recalled` each of the group's own tasks that has a permit in `top` and has not started.
 * The walk ends once it has seen all of the group's permits. The oldest tasks usually have those,
 * so it seldom visits a long backlog. */
static void recall_own_tasks(horae_group *group, const horae_group *top, hr_link *recalled)
{
    hr_shard *const shard = group->shard;
    unsigned left = group->permits;
    for (hr_link *link = group->members.next; link != &group->members && left > 0;
         link = link->next) {
        hr_member *const member = hr_member_at(link);
        left -= has_permit_in(member, group);
        if (has_permit_in(member, top) && hr_task_phase(member->task) == HR_QUEUED &&
            (hr_gate_unpark(member) || shard->pool->run_queue->remove(shard, member->task)))
            hr_list_append(recalled, &member->task->entry.link);
    }
}

void hr_gate_recall(horae_group *top)
{
    hr_link recalled;
    hr_list_init(&recalled);
    for (horae_group *group = top; top->permits > 0 && group; group = hr_group_after(group, top))
        recall_own_tasks(group, top, &recalled);
    sort(&recalled);
    hr_link *const first_parked = top->want_permit.next;
    for (hr_link *link = recalled.next, *next; link != &recalled; link = next) {
        next = link->next;
        hr_member *const member = hr_member_of(hr_task_at(link));
        give_up_permits(member, top);
        member->start_at = HR_AT_ONCE;
        member->task->entry.key = member->key;
        park(member, first_parked);
    }
}

void hr_gate_line_up(hr_member *member, bool last, const hr_member *previous)
{
    horae_group *const ordered = member->group->outermost_ordered;
    hr_link *const line = last ? &ordered->want_last_turn : &ordered->want_turn;
    hr_link *after = line->prev;
    if (previous && previous->state == HR_LINED_UP && previous->group->outermost_ordered == ordered)
        after = &previous->task->entry.link;
    while (after != line && !hr_is_lined_up(hr_task_at(after)))
        after = after->prev;
    hr_list_prepend(after, &member->task->entry.link);
    member->state = HR_LINED_UP;
}

/* Returns the task that should get the turn next. A task that is lined up last does not wait for a
 * series, because a series might never leave the line. */
static hr_member *next_in_line(const horae_group *ordered)
{
    hr_member *const last = first_of(&ordered->want_last_turn);
    const hr_link *link = ordered->want_turn.next;
    for (; last && link != &ordered->want_turn; link = link->next) {
        const hr_member *const member = hr_member_of(hr_task_at(link));
        if (!member->recurs || member->state == HR_LINED_UP)
            break;
    }
    return link == &ordered->want_turn ? last : first_of(&ordered->want_turn);
}

static int64_t hand_on_free_turn(const horae_group *group, hr_link *heirs)
{
    const horae_group *const ordered = group->outermost_ordered;
    if (!ordered || ordered->turn)
        return HR_NEVER;
    hr_member *const member = next_in_line(ordered);
    if (!heirs || !member || member->state != HR_LINED_UP)
        return hand_on_turn(ordered);
    hr_unlink(&member->task->entry.link);
    hr_list_prepend(heirs, &member->task->entry.link);
    member->state = HR_OUTSIDE;
    hr_gate_take_turn(member);
    return HR_NEVER;
}

static void join(hr_member *member)
{
    member->group->references++;
    hr_list_append(&member->group->members, &member->link);
    for (horae_group *group = member->group; group; group = group->parent)
        group->tasks++;
}

static void leave_members(horae_group *group, hr_link *link)
{
    if (group->last_cancelled == link)
        group->last_cancelled = link->prev;
    if (group->last_stopped == link)
        group->last_stopped = link->prev;
    hr_unlink(link);
}

void hr_gate_quit(hr_member *member, hr_link *heirs)
{
    hr_gate_leave_permits(member);
    give_up_turn(member);
    hand_on_free_turn(member->group, heirs);
    leave_members(member->group, &member->link);
    for (horae_group *group = member->group; group; group = group->parent)
        if (--group->tasks == 0)
            hr_wake_all(&group->waiters, &group->shard->task_set.lock);
    hr_task_full(member->task)->member = NULL;
    hr_group_release(member->group);
}

void hr_group_release(horae_group *group)
{
    for (horae_group *parent; group && --group->references == 0; group = parent) {
        parent = group->parent;
        if (parent)
            hr_unlink(&group->sibling);
        free(group);
    }
}

static void extract(hr_shard *shard, bool (*pick)(hr_entry *entry, void *context), void *context,
                    hr_link *picked)
{
    const hr_link *const tasks = &shard->task_set.arena.full_tasks;
    for (hr_link *link = tasks->prev; link != tasks && shard->parked > 0; link = link->prev) {
        hr_full_task *const full = HR_CONTAINER(link, hr_full_task, link);
        if (full->member && full->member->state == HR_PARKED &&
            (!pick || pick(&full->task.entry, context))) {
            hr_gate_unpark(full->member);
            hr_list_append(picked, &full->task.entry.link);
        }
    }
}

const hr_gate_ops hr_gate = {
    .join = join,
    .is_shut = is_shut,
    .enter = enter,
    .start = start,
    .leave = leave,
    .hand_on_free_turn = hand_on_free_turn,
    .sort = sort,
    .extract = extract,
};
