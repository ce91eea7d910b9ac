#include "executor/lane.h"

#include "executor/deadlock.h"
#include "executor/drop.h"
#include "executor/runner.h"
#include "executor/shutdown.h"
#include "executor/worker.h"
#include "futures/report.h"

static bool withdraw(hr_home *home, hr_task *task)
{
    hr_lane *const lane = hr_lane_of(home);
    const hr_phase phase = hr_task_phase(task);
    if (phase == HR_HELD || phase == HR_DOOMED) {
        lane->held_count -= phase == HR_HELD;
        hr_unlink(&task->entry.link);
        return true;
    }
    if (!hr_gate_unpark(hr_member_of(task)) && !lane->pool->source->remove(lane, task))
        return false;
    hr_lane_unseat(lane, task);
    return true;
}

/* A runner checks the pool by itself before it rests or leaves; any other thread that ends the last
 * task must do that for it. */
static bool needs_check(const hr_lane *lane)
{
    const hr_pool *const pool = lane->pool;
    return (hr_pool_closing(pool) != HR_NOT_CLOSING ||
            atomic_load_explicit(&pool->lingering, memory_order_relaxed)) &&
           lane->live == lane->held_count;
}

static bool ended(hr_home *home, hr_task *task, horae_run *run, bool continuing)
{
    hr_lane *const lane = hr_lane_of(home);
    if (run && continuing && task->seated) {
        task->seated = false;
        HR_CONTAINER(run, hr_runner, run)->owes_seat = true;
    }
    hr_lane_count_end(lane, task, task->outcome.status);
    hr_full_task *const full = hr_task_full(task);
    if (full && hr_linked(&full->age))
        hr_unlink(&full->age);
    bool opened = false;
    bool drops = false;
    if (full && full->member) {
        const uint64_t parked = lane->parked;
        hr_lane_leave_group(lane, full->member);
        opened = lane->parked < parked;
        drops = !hr_list_empty(&lane->to_drop);
        hr_wake_all(&lane->blocked, &home->lock); /* their groups may be open now */
    }
    const bool destroys = task->references == 0 && task->outcome.destroy;
    const bool looks_next = run && run->frame.serves && !continuing && !destroys;
    if (!drops && !(opened && !looks_next) && (run || !needs_check(lane)))
        return false;
    hr_pool_retain(lane->pool);
    return true;
}

static void follow_up(hr_home *home)
{
    hr_lane *const lane = hr_lane_of(home);
    hr_pool *const pool = lane->pool;
    hr_link dropped;
    hr_list_init(&dropped);
    hr_lock(&home->lock);
    hr_list_splice(&dropped, &lane->to_drop);
    const bool drops = !hr_list_empty(&dropped);
    hr_unlock(&home->lock);

    hr_lock(&hr_pool_retain(pool)->lock);
    hr_pool_staff_backlog(pool);
    hr_pool_check_and_leave(pool);
    if (drops)
        hr_lane_drop_all(lane, &dropped, NULL);
    hr_pool_release(pool);
}

void hr_lane_unlock_and_check(hr_lane *lane)
{
    const bool checks = needs_check(lane);
    if (checks)
        hr_pool_retain(lane->pool);
    hr_unlock(&lane->home.lock);
    if (checks)
        follow_up(&lane->home);
}

static bool is_behind(hr_home *home, const hr_task *task, const hr_task *other)
{
    if (!hr_task_full(task) || !hr_member_of(other))
        return false;
    hr_lock(&home->lock);
    const hr_member *const member = hr_member_of(task);
    const bool behind = member && (hr_task_phase(task) == HR_QUEUED || hr_is_lined_up(task)) &&
                        hr_gate_has_turn(other, member->group);
    hr_unlock(&home->lock);
    return behind;
}

static bool begin_wait(hr_home *home, const hr_task *task, const hr_task *future)
{
    return hr_pool_begin_wait(hr_lane_of(home)->pool, (hr_awaited){.task = task, .future = future});
}

static void end_wait(hr_home *home)
{
    hr_pool_end_wait(hr_lane_of(home)->pool);
}

static void report(hr_home *home, const hr_task *task, const horae_run *run,
                   const hr_outcome *outcome, uint64_t streak)
{
    const horae_hooks *const hooks = &hr_lane_of(home)->pool->hooks;
    horae_run_info info = hr_describe_run(task, run, outcome);
    info.streak = streak;
    hr_witness_no_locks();
    if (hooks->failed)
        hooks->failed(hooks->context, &info);
    else
        hr_report_failure(info.name, outcome, streak);
}

static void deserted(hr_home *home)
{
    hr_pool_release(hr_lane_of(home)->pool);
}

const hr_home_ops hr_lane_ops = {
    .withdraw = withdraw,
    .ended = ended,
    .follow_up = follow_up,
    .is_behind = is_behind,
    .catch_up = hr_lane_catch_up,
    .begin_wait = begin_wait,
    .end_wait = end_wait,
    .can_defer = hr_runner_can_defer,
    .report = report,
    .deserted = deserted,
};

void hr_pool_add_lane(hr_pool *pool, hr_lane *lane, hr_heap *heap)
{
    *lane = (hr_lane){.pool = pool, .heap = heap};
    hr_list_init(&lane->held);
    hr_list_init(&lane->by_age);
    hr_list_init(&lane->blocked);
    hr_list_init(&lane->to_drop);
    pool->lanes[pool->lane_count++] = lane;
    hr_pool_retain(pool); /* until it is closed and its last task is freed */
    hr_home_init(&lane->home, &hr_lane_ops, pool, pool->clock);
}

void hr_pool_notify(hr_pool *pool, int64_t time)
{
    if (!hr_pool_enter(pool))
        return;
    hr_pool_wake(pool, time, true);
    hr_pool_check_and_leave(pool);
}

void hr_lane_start(hr_lane *lane, hr_task *task, hr_runner *runner)
{
    hr_run_claim(&runner->run, task);
    if (lane->pool->source->begin)
        lane->pool->source->begin(lane, &runner->run);
}
