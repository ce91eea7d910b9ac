#include "futures/standalone.h"

#include "futures/deferred.h"
#include "futures/report.h"

static bool withdraw(hr_task_set *task_set, hr_task *task)
{
    (void)task_set, (void)task;
    return true;
}

static bool ended(hr_task_set *task_set, hr_task *task, horae_run *run, bool continuing)
{
    (void)task_set, (void)task, (void)run, (void)continuing;
    return false;
}

static void report(hr_task_set *task_set, const hr_task *task, const horae_run *run,
                   const hr_outcome *outcome, uint64_t streak)
{
    (void)task_set, (void)run;
    hr_report_failure(hr_task_name(task), outcome, streak);
}

static const hr_task_set_ops ops = {.withdraw = withdraw, .ended = ended, .report = report};

hr_standalone_task *hr_standalone_task_new(size_t size, const horae_task *from, horae_clock *clock)
{
    hr_full_task *const full =
        hr_count_forks() ? hr_full_task_alloc(size, sizeof *full, from, NULL) : NULL;
    if (!full)
        return NULL;
    hr_standalone_task *const standalone = HR_CONTAINER(full, hr_standalone_task, full);
    hr_task_set *const task_set = full->task_set = &standalone->task_set;
    task_set->lock = HR_MUTEX_INIT(HR_RANK_TASK_SET);
    task_set->generation = hr_generation;
    task_set->ops = &ops;
    task_set->owner = NULL;
    task_set->clock = clock ? hr_clock_retain(clock) : NULL;
    return standalone;
}

static void end_standalone(horae_run *run)
{
    hr_task *const task = hr_run_task(run);
    hr_task_end(hr_task_lock(task), task, &run->outcome, run);
}

static void settle_standalone(horae_run *run)
{
    hr_frame_enter(&run->frame);
    hr_run_adopt_outcome(run);
    hr_frame_leave(&run->frame);
    end_standalone(run);
}

void hr_run_here(hr_task_set *task_set, hr_task *task, horae_run *run)
{
    hr_run_init(run, task_set->owner, task_set->clock);
    hr_run_claim(run, task);
    hr_unlock(&task_set->lock);
    hr_frame_enter(&run->frame);
    hr_run_call(run);
    hr_frame_leave(&run->frame);
    if (hr_run_is_deferred(run))
        hr_run_defer(run, settle_standalone);
    else
        end_standalone(run);
}
