#include "executor/drop.h"

#include "executor/group_drop.h"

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

bool hr_shard_cancel_waiting(hr_shard *shard, hr_task *task, hr_link *dropped)
{
    const bool withdrawn = hr_task_withdraw(&shard->task_set, task);
    if (withdrawn)
        hr_shard_cancel(shard, task, dropped);
    return withdrawn;
}

void hr_shard_cancel_held(hr_shard *shard, hr_link *dropped)
{
    while (!hr_list_empty(&shard->held))
        hr_shard_cancel_waiting(shard, hr_task_at(shard->held.next), dropped);
}

void hr_shard_end_unfinished(horae_run *run)
{
    hr_task *const task = hr_run_task(run);
    const hr_member *const member = hr_member_of(task);
    if (member && !(hr_stop_reasons(&run->stop) & (HR_STOP_CANCELLED | HR_STOP_HALTED)))
        member->group->shard->group_drop->cut_line_behind(task);
    run->outcome.status = HORAE_CANCELLED;
    hr_task_end(hr_task_set_of(task), task, &run->outcome, run);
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
    /* Get another runner to look first, since the heirs' cleanups may take long. */
    hr_pool_notify(pool, pool->run_queue->next(pool));
    hr_shard_drop_all(shard, &heirs, NULL);
    hr_pool_release(pool);
}

/* The frame marks this thread as one that still has tasks to end. Without it, a continuation of one
 * task could wait for ever for another of them, or for the pool to terminate. */
void hr_shard_drop_all(hr_shard *shard, hr_link *dropped, const hr_taker *taker)
{
    hr_frame frame = {.owner = shard->pool, .drops = true};
    hr_frame_enter(&frame);
    hr_lock(&shard->task_set.lock);
    while (!hr_list_empty(dropped)) {
        hr_task *const task = hr_task_at(dropped->next);
        hr_member *const member = hr_member_of(task);
        hr_unlink(&task->entry.link);
        if (taker && !taker->offer(taker, shard, task))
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
        hr_shard_cancel_waiting(shard, ordered->turn->task, &dropped);
    if (hr_is_ready_to_drop(task))
        hr_shard_cancel_waiting(shard, task, &dropped);
    hr_unlock(&task_set->lock);
    hr_shard_drop_all(shard, &dropped, NULL);
}
