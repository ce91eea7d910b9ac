/* Changing a job from outside its own run, and filing it again to match. */
#include "scheduled/change.h"

#include "executor/drop.h"
#include "scheduled/deadlines.h"

/* Moves a queued job to the plan's deadline. A job that was due, and still is, keeps its position
 * in the queue. Returns what the run queue's `put` would. */
static int64_t refile(hr_job *job, hr_plan plan, int64_t now)
{
    hr_task *const task = &job->full.task;
    if (hr_task_phase(task) != HR_QUEUED || hr_max(task->entry.key, plan.deadline) <= now)
        return HR_NEVER;
    if (plan.deadline > now || !hr_is_at_gate(job->full.member))
        job->due = plan.deadline;
    return hr_deadline_move(hr_job_shard(job), task, hr_max(plan.deadline, job->queued_at), now);
}

void hr_job_follow_wall(hr_job *job)
{
    hr_event event = {.kind = HR_ZONE};
    const hr_plan plan = hr_job_step(job, &event);
    /* Jobs whose times the clock has stepped past are late, and start in the order of those times.
     */
    if (job->full.task.entry.key > event.at.now)
        job->queued_at = HR_AT_ONCE;
    if (hr_scheduler_keeps(hr_job_shard(job)->pool, &job->full.task, false))
        refile(job, plan, event.at.now);
    if (job->full.member) /* a sweep cannot release the lock to end a task */
        hr_gate_hand_on_free_turn(job->full.member->group, NULL);
}

/* Claims a waiting job on this thread, so that it can ask `skip` when the next run is. Releases the
 * lock. */
static void resolve_here(hr_job *job, hr_plan plan, int64_t now)
{
    hr_shard *const shard = hr_job_shard(job);
    hr_pool *const pool = hr_pool_retain(shard->pool);
    hr_runner runner = {.pool = pool}; /* not enlisted: the task itself keeps the pool going */
    hr_run_init(&runner.run, pool, pool->clock);
    const int64_t notice = /* it leaves the gate, if it is there */
        hr_deadline_move(shard, &job->full.task, HR_NEVER, now);
    hr_deadline_remove(shard, &job->full.task.entry);
    hr_run_claim(&runner.run, &job->full.task);
    runner.run.outcome = job->full.last;
    runner.run.started = now;
    hr_job_take_on(job, plan);
    /* The next task of the job's group must not have to wait for `skip`. */
    hr_shard_unlock_and_pass_turn(shard, &job->full.task, notice);
    hr_frame_enter(&runner.run.frame);
    hr_job_settle(job, &runner.run);
    hr_frame_leave(&runner.run.frame);
    hr_pool_notify(pool, HR_NEVER); /* it may have ended the last task */
    hr_pool_release(pool);
}

hr_plan hr_job_change(hr_job *job, hr_event event)
{
    const hr_plan plan = hr_job_step(job, &event);
    const int64_t now = event.at.now;
    /* Only resume, set_cron and reschedule may call `skip` on the caller's thread. But that takes
     * the job away from its group's gate. So a job that is waiting there for an extra run stays,
     * and its runner calls `skip`. */
    const bool may_ask =
        event.kind == HR_RESUME || event.kind == HR_SET_CRON || event.kind == HR_MOVE;
    const bool stays_at_gate = hr_is_at_gate(job->full.member) && job->series.asked_at != HR_NEVER;
    if (plan.action == HR_RESOLVE && hr_task_phase(&job->full.task) == HR_QUEUED && may_ask &&
        !stays_at_gate)
        resolve_here(job, plan, now);
    else
        hr_shard_unlock_and_pass_turn(hr_job_shard(job), &job->full.task, refile(job, plan, now));
    return plan;
}
