#include "executor/group_drop.h"

/* Destroy waits for no pause, so this cancels the task if a pause holds it back. A task that has
 * yet to get its ordered group's turn is left alone, and is judged when it gets the turn. */
static void cancel_if_paused(hr_member *member, hr_link *dropped)
{
    hr_shard *const shard = member->group->shard;
    if (hr_task_phase(member->task) == HR_QUEUED &&
        (member->has_turn || !member->group->outermost_ordered) &&
        hr_gate_is_paused(member->group, hr_shard_now(shard)))
        hr_shard_cancel_waiting(shard, member->task, dropped);
}

/* Cancels the group's own waiting tasks, and asks its running ones to stop. It skips any task that
 * another cancel or a shutdown is already dropping. If it took those over, the cleanup of each
 * could do the same again, one level deeper in the stack. */
static size_t cancel_own_tasks(horae_group *group, hr_link *dropped)
{
    size_t count = 0;
    while (group->last_cancelled->next != &group->members) {
        group->last_cancelled = group->last_cancelled->next;
        hr_task *const task = hr_member_at(group->last_cancelled)->task;
        if (hr_task_phase(task) != HR_CANCEL_PENDING &&
            hr_shard_cancel_waiting(group->shard, task, dropped)) {
            count++;
        } else if (hr_task_phase(task) == HR_RUNNING) {
            hr_stop_announce(&task->entry.run->stop, HR_STOP_CANCELLED);
            group->last_stopped = &group->members;
            count++;
        }
    }
    return count;
}

/* Cancelled tasks give up their permits at once, because their cleanups may take long or wait for
 * other tasks. This also moves the tasks of ordered groups to `in_order`, and sorts them. */
static void give_up_permits(hr_link *dropped, hr_link *in_order)
{
    hr_list_init(in_order);
    for (hr_link *link = dropped->next, *next; link != dropped; link = next) {
        next = link->next;
        hr_member *const member = hr_member_of(hr_task_at(link));
        if (!member)
            continue;
        /* It must sort first, though a retry is due later than the tasks behind it. */
        if (member->has_turn)
            member->key = HR_AT_ONCE;
        else if (member->state == HR_OUTSIDE)
            member->key = member->task->entry.key;
        hr_gate_leave_permits(member);
        if (member->group->outermost_ordered) {
            hr_unlink(link);
            hr_list_append(in_order, link);
        }
    }
    hr_gate_sort(in_order);
}

/* Empties `in_order`. A task that has its turn, or gets it at once, goes back to `dropped`. The
 * rest go ahead of the tasks that wait to run or, if they are to be `last`, after them. */
static void line_up(hr_link *in_order, hr_link *dropped, bool last)
{
    hr_member *previous = NULL;
    for (hr_link *link = in_order->next, *next; link != in_order; link = next) {
        next = link->next;
        hr_member *const member = hr_member_of(hr_task_at(link));
        hr_unlink(link);
        if (member->has_turn || hr_gate_take_turn(member))
            hr_list_append(dropped, &member->task->entry.link);
        else
            hr_gate_line_up(member, last, previous);
        previous = member;
    }
}

/* Whether a cancel of this group would have to wait for a task that it leaves alone. */
static bool is_behind_others(const horae_group *group)
{
    const hr_member *const holder =
        group->outermost_ordered ? group->outermost_ordered->turn : NULL;
    if (!holder || hr_group_contains(group, holder->group))
        return false;
    const hr_phase phase = hr_task_phase(holder->task);
    return phase != HR_CANCEL_PENDING && phase != HR_DROPPING;
}

size_t hr_cancel_group(horae_group *top, hr_link *dropped)
{
    size_t count = cancel_own_tasks(top, dropped);
    for (horae_group *group = top; (group = hr_group_after(group, top));)
        count += cancel_own_tasks(group, dropped);
    hr_link in_order;
    give_up_permits(dropped, &in_order);
    if (is_behind_others(top))
        hr_list_splice(dropped, &in_order);
    else
        line_up(&in_order, dropped, false);
    return count;
}

/* The tasks behind this one wait for the turn, so they have no permits to hand on. */
static void cut_line_behind(const hr_task *task)
{
    const hr_member *const member = hr_member_of(task);
    if (!member->has_turn || member->recurs)
        return;
    hr_link dropped; /* stays empty, since the others are all lined up behind this task */
    hr_list_init(&dropped);
    hr_cancel_group(member->group->outermost_ordered, &dropped);
}

static void line_up_at_close(hr_shard *shard, hr_link *dropped, bool to_be_offered)
{
    hr_link in_order;
    give_up_permits(dropped, &in_order);
    if (to_be_offered) {
        hr_list_splice(dropped, &in_order);
        return;
    }
    for (hr_link *link = in_order.next; link != &in_order; link = link->next)
        cut_line_behind(hr_task_at(link));
    line_up(&in_order, dropped, hr_pool_closing(shard->pool) != HR_CLOSE_NOW);
}

/* Under destroy, a task that has just been handed the turn may be held back by a pause. */
static void judge_turn_holder(hr_shard *shard, const horae_group *ordered, hr_link *heirs)
{
    hr_link dropped;
    hr_list_init(&dropped);
    if (ordered->turn)
        cancel_if_paused(ordered->turn, &dropped);
    line_up_at_close(shard, &dropped, false);
    hr_list_splice(heirs->next, &dropped);
}

static void leave_group(hr_shard *shard, hr_member *member)
{
    hr_link *const heirs = member->dropped_from ? member->dropped_from : &shard->to_drop;
    horae_group *const ordered = member->group->outermost_ordered;
    if (!ordered || hr_pool_closing(shard->pool) != HR_CLOSE_DESTROY) {
        hr_gate_quit(member, heirs);
        return;
    }
    ordered->references++;
    hr_gate_quit(member, heirs);
    judge_turn_holder(shard, ordered, heirs);
    hr_group_release(ordered);
}

static bool line_up_late(hr_member *member)
{
    if (!member->group->outermost_ordered || member->has_turn || hr_gate_take_turn(member))
        return false;
    hr_task_set_phase(member->task, HR_CANCEL_PENDING);
    hr_gate_line_up(member, false, NULL);
    return true;
}

void hr_cancel_paused(horae_group *top, hr_link *dropped)
{
    hr_shard *const shard = top->shard;
    for (horae_group *group = top; group; group = hr_group_after(group, top))
        for (hr_link *link = group->members.next; link != &group->members; link = link->next)
            cancel_if_paused(hr_member_at(link), dropped);
    line_up_at_close(shard, dropped, false);
}

static void cancel_all_paused(const hr_shard *shard, hr_link *dropped)
{
    const hr_link *const tasks = &shard->task_set.arena.full_tasks;
    for (const hr_link *link = tasks->prev; link != tasks; link = link->prev) {
        hr_member *const member = HR_CONTAINER(link, hr_full_task, link)->member;
        if (member)
            cancel_if_paused(member, dropped);
    }
}

static void close_groups(hr_shard *shard, hr_link *dropped, bool to_be_offered)
{
    if (hr_pool_closing(shard->pool) == HR_CLOSE_DESTROY)
        cancel_all_paused(shard, dropped);
    line_up_at_close(shard, dropped, to_be_offered);
}

const hr_group_drop_ops hr_group_drop = {
    .leave_group = leave_group,
    .close = close_groups,
    .cut_line_behind = cut_line_behind,
    .line_up_late = line_up_late,
};
