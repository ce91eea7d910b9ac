/* What a run can ask and say about its tick. Only the runner that has claimed a job writes these
 * fields, so no lock is needed. */
#include "scheduled/job.h"

static hr_attempt_plan attempt_of(const horae_run *run)
{
    const hr_job *const job = hr_job_of(hr_run_task(run));
    if (!job)
        return (hr_attempt_plan){.number = 1};
    const hr_series *const series = &job->series;
    return hr_job_attempt(job) ? hr_job_attempt(job)->plan
                               : (hr_attempt_plan){.number = series->attempts,
                                                   .slot = hr_trigger_slot(&series->trigger),
                                                   .missed = series->trigger.merged};
}

uint64_t horae_run_missed(const horae_run *run)
{
    return attempt_of(run).missed;
}

unsigned horae_run_attempt(const horae_run *run)
{
    return attempt_of(run).number;
}

horae_wall_time horae_run_slot(const horae_run *run)
{
    return (horae_wall_time){attempt_of(run).slot};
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
