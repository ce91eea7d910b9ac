#include "futures/standalone.h"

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

static void deserted(hr_task_set *task_set)
{
    horae_clock_destroy(task_set->clock);
}

static const hr_task_set_ops ops = {
    .withdraw = withdraw, .ended = ended, .report = report, .deserted = deserted};

hr_standalone_task *hr_standalone_task_new(size_t size, const horae_task *from, horae_clock *clock)
{
    hr_full_task *const full =
        hr_count_forks() ? hr_full_task_alloc(size, sizeof *full, from, NULL) : NULL;
    if (!full)
        return NULL;
    hr_standalone_task *const standalone = HR_CONTAINER(full, hr_standalone_task, full);
    hr_task_set_init(&standalone->task_set, &ops, NULL, hr_clock_retain(clock));
    full->task_set = &standalone->task_set;
    standalone->task_set.tasks = 1;
    standalone->task_set.closed = true;
    return standalone;
}
