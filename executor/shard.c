#include "executor/shard.h"

#include "executor/deadlock.h"
#include "executor/group_drop.h"
#include "executor/runner.h"
#include "executor/shutdown.h"
#include "executor/worker.h"
#include "futures/report.h"

static bool withdraw(hr_task_set *task_set, hr_task *task)
{
    hr_shard *const shard = hr_shard_of(task_set);
    const hr_phase phase = hr_task_phase(task);
    if (phase == HR_HELD || phase == HR_CANCEL_PENDING) {
        shard->held_count -= phase == HR_HELD;
        hr_unlink(&task->entry.link);
        return true;
    }
    if (!hr_gate_unpark(hr_member_of(task)) && !shard->pool->run_queue->remove(shard, task))
        return false;
    hr_shard_give_up_room(shard, task);
    return true;
}

/* Whether the pool may be waiting for this shard's last task to end. A runner checks the pool by
 * itself before it rests or leaves. Any other thread that ends the last task has to make that
 * check. */
static bool needs_check(const hr_shard *shard)
{
    const hr_pool *const pool = shard->pool;
    return (hr_pool_closing(pool) != HR_NOT_CLOSING ||
            atomic_load_explicit(&pool->lingering, memory_order_relaxed)) &&
           shard->live == shard->held_count;
}

static bool ended(hr_task_set *task_set, hr_task *task, horae_run *run, bool continuing)
{
    hr_shard *const shard = hr_shard_of(task_set);
    if (run && continuing && task->takes_room) {
        task->takes_room = false;
        HR_CONTAINER(run, hr_runner, run)->holds_room = true;
    }
    hr_shard_count_end(shard, task, task->outcome.status);
    hr_full_task *const full = hr_task_full(task);
    if (full && hr_linked(&full->age))
        hr_unlink(&full->age);
    bool opened = false;
    bool drops = false;
    if (full && full->member) {
        const uint64_t parked = shard->parked;
        shard->group_drop->leave_group(shard, full->member);
        opened = shard->parked < parked;
        drops = !hr_list_empty(&shard->to_drop);
        hr_wake_all(&shard->blocked, &task_set->lock); /* the submitters' groups may be open now */
    }
    const bool destroys = task->references == 0 && task->outcome.destroy;
    const bool looks_next = run && run->frame.serves && !continuing && !destroys;
    if (!drops && !(opened && !looks_next) && (run || !needs_check(shard)))
        return false;
    hr_pool_retain(shard->pool);
    return true;
}

static void follow_up(hr_task_set *task_set)
{
    hr_shard *const shard = hr_shard_of(task_set);
    hr_pool *const pool = shard->pool;
    hr_link dropped;
    hr_list_init(&dropped);
    hr_lock(&task_set->lock);
    hr_list_splice(&dropped, &shard->to_drop);
    const bool drops = !hr_list_empty(&dropped);
    hr_unlock(&task_set->lock);

    hr_lock(&hr_pool_retain(pool)->lock);
    hr_pool_staff_backlog(pool);
    hr_pool_check_and_leave(pool);
    if (drops)
        hr_shard_drop_all(shard, &dropped, NULL);
    hr_pool_release(pool);
}

void hr_shard_unlock_and_check(hr_shard *shard)
{
    const bool checks = needs_check(shard);
    if (checks)
        hr_pool_retain(shard->pool);
    hr_unlock(&shard->task_set.lock);
    if (checks)
        follow_up(&shard->task_set);
}

static bool is_behind(hr_task_set *task_set, const hr_task *task, const hr_task *other)
{
    if (!hr_task_full(task) || !hr_member_of(other))
        return false;
    hr_lock(&task_set->lock);
    const hr_member *const member = hr_member_of(task);
    const bool behind = member && (hr_task_phase(task) == HR_QUEUED || hr_is_lined_up(task)) &&
                        hr_gate_has_turn(other, member->group);
    hr_unlock(&task_set->lock);
    return behind;
}

static bool begin_wait(hr_task_set *task_set, const hr_task *task, const hr_task *future)
{
    return hr_pool_begin_wait(hr_shard_of(task_set)->pool,
                              (hr_awaited){.task = task, .future = future});
}

static void end_wait(hr_task_set *task_set)
{
    hr_pool_end_wait(hr_shard_of(task_set)->pool);
}

static void report(hr_task_set *task_set, const hr_task *task, const horae_run *run,
                   const hr_outcome *outcome, uint64_t streak)
{
    const horae_hooks *const hooks = &hr_shard_of(task_set)->pool->hooks;
    horae_run_info info = hr_describe_run(task, run, outcome);
    info.streak = streak;
    hr_witness_no_locks();
    if (hooks->failed)
        hooks->failed(hooks->context, &info);
    else
        hr_report_failure(info.name, outcome, streak);
}

static void deserted(hr_task_set *task_set)
{
    hr_pool_release(hr_shard_of(task_set)->pool);
}

const hr_task_set_ops hr_shard_ops = {
    .withdraw = withdraw,
    .ended = ended,
    .follow_up = follow_up,
    .is_behind = is_behind,
    .catch_up = hr_shard_catch_up,
    .begin_wait = begin_wait,
    .end_wait = end_wait,
    .can_defer = hr_runner_can_defer,
    .report = report,
    .deserted = deserted,
};

void hr_pool_add_shard(hr_pool *pool, hr_shard *shard, hr_heap *heap)
{
    *shard = (hr_shard){.pool = pool, .heap = heap};
    hr_list_init(&shard->held);
    hr_list_init(&shard->by_age);
    hr_list_init(&shard->blocked);
    hr_list_init(&shard->to_drop);
    pool->shards[pool->shard_count++] = shard;
    hr_pool_retain(pool); /* released once the shard is closed and its last task is freed */
    hr_task_set_init(&shard->task_set, &hr_shard_ops, pool, pool->clock);
}

void hr_pool_notify(hr_pool *pool, int64_t time)
{
    if (!hr_pool_enter(pool))
        return;
    hr_pool_wake(pool, time, true);
    hr_pool_check_and_leave(pool);
}

void hr_shard_start(hr_shard *shard, hr_task *task, hr_runner *runner)
{
    hr_run_claim(&runner->run, task);
    if (shard->pool->run_queue->begin)
        shard->pool->run_queue->begin(shard, &runner->run);
}
