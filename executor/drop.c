#include "executor/drop.h"

/* ---- dooming ---- */

void hr_shard_cancel(hr_shard *shard, hr_task *task, hr_link *dropped)
{
    hr_shard_give_up_room(shard, task);
    hr_task_set_phase(task, HR_CANCEL_PENDING);
    hr_list_append(dropped, &task->entry.link);
}

void hr_shard_cancel_all(hr_shard *shard, hr_link *tasks, hr_link *dropped)
{
    while (!hr_list_empty(tasks)) {
        hr_task *const task = hr_task_at(tasks->next);
        hr_unlink(tasks->next);
        hr_shard_cancel(shard, task, dropped);
    }
}

/* Moves a task from wherever it waits to `dropped`. False if it has started. */
static bool withdraw_and_cancel(hr_shard *shard, hr_task *task, hr_link *dropped)
{
    const bool withdrawn = hr_task_withdraw(&shard->task_set, task);
    if (withdrawn)
        hr_shard_cancel(shard, task, dropped);
    return withdrawn;
}

void hr_shard_cancel_held(hr_shard *shard, hr_link *dropped)
{
    while (!hr_list_empty(&shard->held))
        withdraw_and_cancel(shard, hr_task_at(shard->held.next), dropped);
}

void hr_cancel_if_paused(hr_member *member, hr_link *dropped)
{
    hr_shard *const shard = member->group->shard;
    if (hr_task_phase(member->task) == HR_QUEUED &&
        (member->has_turn || !member->group->outermost_ordered) &&
        hr_gate_is_paused(member->group, hr_shard_now(shard)))
        withdraw_and_cancel(shard, member->task, dropped);
}

/* Dooms the group's own tasks that wait, and asks those that run to stop. It passes over any that a
 * cancel or a shutdown has in hand already. Were it to take them over, each one's cleanup could do
 * the same, a level deeper in the stack. */
static size_t cancel_own_tasks(horae_group *group, hr_link *dropped)
{
    size_t count = 0;
    while (group->last_cancelled->next != &group->members) {
        group->last_cancelled = group->last_cancelled->next;
        hr_task *const task = hr_member_at(group->last_cancelled)->task;
        if (hr_task_phase(task) != HR_CANCEL_PENDING &&
            withdraw_and_cancel(group->shard, task, dropped)) {
            count++;
        } else if (hr_task_phase(task) == HR_RUNNING) {
            hr_stop_announce(&task->entry.run->stop, HR_STOP_CANCELLED);
            group->last_stopped = &group->members;
            count++;
        }
    }
    return count;
}

/* ---- lining up ---- */

/* Cleanups may take long, or wait for other tasks, so doomed tasks give up their permits at once.
 * Those of ordered groups move to `in_order`, sorted. */
static void make_way(hr_link *dropped, hr_link *in_order)
{
    hr_list_init(in_order);
    for (hr_link *link = dropped->next, *next; link != dropped; link = next) {
        next = link->next;
        hr_member *const member = hr_member_of(hr_task_at(link));
        if (!member)
            continue;
        if (member->has_turn) /* a retry is due later than the tasks behind it */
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
    size_t count = 0;
    for (horae_group *group = top; group; group = hr_group_after(group, top))
        count += cancel_own_tasks(group, dropped);
    hr_link in_order;
    make_way(dropped, &in_order);
    if (is_behind_others(top))
        hr_list_splice(dropped, &in_order);
    else
        line_up(&in_order, dropped, false);
    return count;
}

/* For a task that the pool's closing drops. The tasks behind it have no permits to hand on. */
static void cut_line_behind(const hr_task *task)
{
    const hr_member *const member = hr_member_of(task);
    if (!member || !member->has_turn || member->recurs)
        return;
    hr_link dropped; /* it stays empty, since they all wait for this task's turn */
    hr_list_init(&dropped);
    hr_cancel_group(member->group->outermost_ordered, &dropped);
}

void hr_line_up_at_close(hr_shard *shard, hr_link *dropped, bool to_be_offered)
{
    hr_link in_order;
    make_way(dropped, &in_order);
    if (to_be_offered) {
        hr_list_splice(dropped, &in_order);
        return;
    }
    for (hr_link *link = in_order.next; link != &in_order; link = link->next)
        cut_line_behind(hr_task_at(link));
    line_up(&in_order, dropped, hr_pool_closing(shard->pool) != HR_CLOSE_NOW);
}

void hr_shard_end_unfinished(horae_run *run)
{
    hr_task *const task = hr_run_task(run);
    if (!(hr_stop_reasons(&run->stop) & (HR_STOP_CANCELLED | HR_STOP_HALTED)))
        cut_line_behind(task);
    run->outcome.status = HORAE_CANCELLED;
    hr_task_end(hr_task_set_of(task), task, &run->outcome, run);
}

/* Under destroy, a task that has just been handed the turn may be held back by a pause. */
static void judge_turn_holder(hr_shard *shard, const horae_group *ordered, hr_link *heirs)
{
    hr_link dropped;
    hr_list_init(&dropped);
    if (ordered->turn)
        hr_cancel_if_paused(ordered->turn, &dropped);
    hr_line_up_at_close(shard, &dropped, false);
    hr_list_splice(heirs->next, &dropped);
}

void hr_shard_leave_group(hr_shard *shard, hr_member *member)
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

void hr_shard_unlock_and_pass_turn(hr_shard *shard, const hr_task *task, int64_t notice)
{
    const hr_member *const member = hr_member_of(task);
    hr_link heirs;
    hr_list_init(&heirs);
    if (member)
        notice = hr_min(notice, hr_gate_hand_on_free_turn(member->group, &heirs));
    if (hr_list_empty(&heirs)) {
        hr_shard_unlock_and_notify(shard, notice);
        return;
    }
    hr_pool *const pool = hr_pool_retain(shard->pool);
    hr_unlock(&shard->task_set.lock);
    hr_pool_notify(pool, pool->run_queue->next(pool)); /* their cleanups may take long */
    hr_shard_drop_all(shard, &heirs, NULL);
    hr_pool_release(pool);
}

/* ---- dropping ---- */

/* Releases the lock meanwhile. True if the task was taken. */
static bool offer(hr_shard *shard, hr_task *task, const hr_taker *taker)
{
    const hr_full_task *const full = hr_task_full(task);
    if (full && full->kind && full->kind->is_bound(full))
        return false;
    hr_work *const work = &task->work;
    hr_task_fn *const fn = task->between_runs ? &work->last_run->fn : &work->fn;
    const horae_task offered = {
        .fn = *fn,
        .arg = work->arg,
        .finished = work->finished,
        .cleanup = work->cleanup,
        .name = hr_task_name(task),
        .priority = shard->pool->run_queue->has_clock ? 0 : (int)-task->entry.key,
    };
    hr_frame frame = {.task = task, .owner = shard->pool};
    hr_task_set_phase(task, HR_DROPPING);
    hr_unlock(&shard->task_set.lock);
    hr_frame_enter(&frame);
    const bool taken = taker->take(taker->context, &offered);
    hr_frame_leave(&frame);
    hr_lock(&shard->task_set.lock);
    if (taken) {
        *fn = NULL;
        work->finished = NULL;
        work->cleanup = NULL;
    }
    return taken;
}

/* For a task that a taker has declined. True if it now waits for its ordered group's turn. */
static bool lines_up_late(hr_member *member)
{
    if (!member || !member->group->outermost_ordered || member->has_turn ||
        hr_gate_take_turn(member))
        return false;
    hr_task_set_phase(member->task, HR_CANCEL_PENDING);
    hr_gate_line_up(member, false, NULL);
    return true;
}

/* The frame is there because a continuation of one task must not wait for termination, or for
 * another of them, while this thread still has the others to end. */
void hr_shard_drop_all(hr_shard *shard, hr_link *dropped, const hr_taker *taker)
{
    hr_frame frame = {.owner = shard->pool, .drops = true};
    hr_frame_enter(&frame);
    hr_lock(&shard->task_set.lock);
    while (!hr_list_empty(dropped)) {
        hr_task *const task = hr_task_at(dropped->next);
        hr_member *const member = hr_member_of(task);
        hr_unlink(&task->entry.link);
        if (taker && !offer(shard, task, taker) && lines_up_late(member))
            continue;
        if (member)
            member->dropped_from = dropped;
        hr_task_drop(&shard->task_set, task, HORAE_CANCELLED);
        hr_lock(&shard->task_set.lock);
    }
    hr_unlock(&shard->task_set.lock);
    hr_frame_leave(&frame);
}

void hr_shard_catch_up(hr_task_set *task_set, hr_task *task)
{
    hr_shard *const shard = hr_shard_of(task_set);
    hr_link dropped;
    hr_list_init(&dropped);
    hr_lock(&task_set->lock);
    const hr_member *const member = hr_member_of(task);
    const horae_group *const ordered = member ? member->group->outermost_ordered : NULL;
    if (ordered && ordered->turn && hr_is_ready_to_drop(ordered->turn->task))
        withdraw_and_cancel(shard, ordered->turn->task, &dropped);
    if (hr_is_ready_to_drop(task))
        withdraw_and_cancel(shard, task, &dropped);
    hr_unlock(&task_set->lock);
    hr_shard_drop_all(shard, &dropped, NULL);
}
