#include "futures/standalone.h"

#include "futures/report.h"

static bool withdraw(hr_home *home, hr_task *task)
{
    (void)home, (void)task;
    return true;
}

static bool ended(hr_home *home, hr_task *task, horae_run *run, bool continuing)
{
    (void)home, (void)task, (void)run, (void)continuing;
    return false;
}

static void report(hr_home *home, const hr_task *task, const horae_run *run,
                   const hr_outcome *outcome, uint64_t streak)
{
    (void)home, (void)run;
    hr_report_failure(hr_task_name(task), outcome, streak);
}

static void deserted(hr_home *home)
{
    horae_clock_destroy(home->clock);
}

static const hr_home_ops ops = {
    .withdraw = withdraw, .ended = ended, .report = report, .deserted = deserted};

hr_standalone_task *hr_standalone_task_new(size_t size, const horae_task *from, horae_clock *clock)
{
    hr_full_task *const full =
        hr_count_forks() ? hr_full_task_alloc(size, sizeof *full, from, NULL) : NULL;
    if (!full)
        return NULL;
    hr_standalone_task *const standalone = HR_CONTAINER(full, hr_standalone_task, full);
    hr_home_init(&standalone->home, &ops, NULL, hr_clock_retain(clock));
    full->home = &standalone->home;
    standalone->home.tasks = 1;
    standalone->home.closed = true;
    return standalone;
}
