/* What a run can ask and say about its tick. */
#include "scheduled/job.h"

horae_wall_time horae_run_slot(const horae_run *run)
{
    const hr_job *const job = hr_job_of(hr_run_task(run));
    return (horae_wall_time){job ? hr_job_attempt_plan(job).slot : 0};
}

void horae_run_no_retry(horae_run *run)
{
    run->advice = (hr_advice){.no_retry = true};
}

static void ask_for_wait(horae_run *run, horae_duration wait, bool snoozes)
{
    if (!run->advice.no_retry)
        run->advice =
            (hr_advice){.asks_for_wait = true, .snoozes = snoozes, .wait = hr_max(wait.ns, 0)};
}

void horae_run_retry_after(horae_run *run, horae_duration wait)
{
    ask_for_wait(run, wait, false);
}

void horae_run_snooze(horae_run *run, horae_duration wait)
{
    ask_for_wait(run, wait, true);
}
