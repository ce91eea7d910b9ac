#include "executor/gate.h"

#include <stdlib.h>

static hr_member *first_of(const hr_link *parked)
{
    return hr_list_empty(parked) ? NULL : hr_member_of(hr_task_of(hr_entry_of(parked->next)));
}

static int64_t park(hr_member *member, hr_link *list)
{
    hr_list_append(list, &member->task->entry.link);
    member->state = HR_PARKED;
    member->group->lane->parked++;
    return HR_NEVER;
}

static bool has_place(const horae_group *group)
{
    return group->places < group->limit && !group->start_taken;
}

static bool lets_newcomer_in(const horae_group *group)
{
    return has_place(group) && hr_list_empty(&group->want_place);
}

static void take_place(hr_member *member)
{
    horae_group *const group = member->next;
    group->places++;
    if (group->interval > 0) {
        group->start_taken = true;
        member->start_at = hr_min(hr_subtract(group->paid_until, group->credit), HR_NEVER - 1);
    }
    member->next = group->parent;
}

bool hr_gate_is_shut(const horae_group *group)
{
    bool shut = group->outermost_ordered && group->outermost_ordered->turn_taken;
    for (; group && !shut; group = group->parent)
        shut = !lets_newcomer_in(group);
    return shut;
}

int64_t hr_gate_enter(hr_member *member, int64_t now)
{
    horae_group *const ordered = member->group->outermost_ordered;
    if (member->state == HR_OUTSIDE) {
        member->state = HR_UNDER_WAY;
        member->next = member->group;
        member->start_at = HR_AT_ONCE;
        member->key = member->task->entry.key;
    }
    if (ordered && !member->has_turn) {
        if (ordered->turn_taken)
            return park(member, &ordered->want_turn);
        ordered->turn_taken = member->has_turn = true;
    }
    while (member->next && member->start_at <= now) {
        if (!lets_newcomer_in(member->next))
            return park(member, &member->next->want_place);
        take_place(member);
    }
    return member->start_at;
}

/* For a task that has been handed what it was parked for. */
static int64_t go_on(hr_member *member)
{
    hr_lane *const lane = member->group->lane;
    const hr_source *const source = lane->pool->source;
    const int64_t now = source->has_clock ? hr_clock_now(lane->home.clock) : HR_NO_TIME;
    return hr_gate_enter(member, now) == HR_NEVER ? HR_NEVER
                                                  : source->readmit(lane, member->task, now);
}

/* Hands on whatever places are free, from `group` outwards. */
static int64_t hand_on_places(horae_group *group)
{
    int64_t notice = HR_NEVER;
    for (; group; group = group->parent) {
        for (hr_member *member; has_place(group) && (member = first_of(&group->want_place));) {
            hr_gate_unpark(member);
            take_place(member);
            notice = hr_min(notice, go_on(member));
        }
    }
    return notice;
}

static int64_t hand_on_turn(horae_group *ordered)
{
    hr_member *const member = first_of(&ordered->want_turn);
    ordered->turn_taken = hr_gate_unpark(member);
    if (!member)
        return HR_NEVER;
    member->has_turn = true;
    return go_on(member);
}

int64_t hr_gate_start(hr_member *member, int64_t now)
{
    member->state = HR_STARTED;
    for (horae_group *group = member->group; group; group = group->parent) {
        if (group->interval > 0) {
            group->paid_until = hr_add(hr_max(group->paid_until, now), group->interval);
            group->start_taken = false;
        }
    }
    return hand_on_places(member->group);
}

int64_t hr_gate_leave(hr_member *member)
{
    int64_t notice = HR_NEVER;
    if (member->state != HR_OUTSIDE) {
        for (horae_group *group = member->group; group != member->next; group = group->parent) {
            group->places--;
            group->start_taken &= member->state == HR_STARTED; /* then it is another task's */
        }
        member->state = HR_OUTSIDE;
        notice = hand_on_places(member->group);
    }
    if (!member->has_turn || member->keeps_turn)
        return notice;
    member->has_turn = false;
    return hr_min(notice, hand_on_turn(member->group->outermost_ordered));
}

void hr_gate_join(hr_member *member)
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

int64_t hr_gate_quit(hr_member *member)
{
    member->keeps_turn = false;
    const int64_t notice = hr_gate_leave(member);
    leave_members(member->group, &member->link);
    for (horae_group *group = member->group; group; group = group->parent)
        if (--group->tasks == 0)
            hr_wake_all(&group->waiters, &group->lane->home.lock);
    hr_task_full(member->task)->member = NULL;
    hr_group_release(member->group);
    return notice;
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

horae_group *hr_group_after(horae_group *group, const horae_group *top)
{
    const hr_link *next = group->children.next;
    for (; next == &group->children; group = group->parent) {
        if (group == top)
            return NULL;
        next = group->sibling.next;
    }
    return HR_CONTAINER(next, horae_group, sibling);
}

void hr_gate_extract(hr_lane *lane, bool (*pick)(hr_entry *entry, void *context), void *context,
                     hr_link *picked)
{
    const hr_link *const tasks = &lane->home.arena.full_tasks;
    for (hr_link *link = tasks->prev; link != tasks && lane->parked > 0; link = link->prev) {
        hr_full_task *const full = HR_CONTAINER(link, hr_full_task, link);
        if (full->member && full->member->state == HR_PARKED &&
            (!pick || pick(&full->task.entry, context))) {
            hr_gate_unpark(full->member);
            hr_list_append(picked, &full->task.entry.link);
        }
    }
}

bool hr_gate_has_turn(const hr_task *task, const horae_group *group)
{
    const hr_member *const member = hr_member_of(task);
    return member && member->group->outermost_ordered == group->outermost_ordered &&
           member->has_turn;
}
