/* What a run can ask about its tick. Only a job has ticks, and it answers through its kind. */
#include "futures/run.h"

static hr_tick_facts facts_of(const horae_run *run)
{
    const hr_full_task *const full = hr_task_full(hr_run_task(run));
    return full && full->kind ? full->kind->tick_facts(full) : (hr_tick_facts){.attempt = 1};
}

uint64_t horae_run_missed(const horae_run *run)
{
    return facts_of(run).missed;
}

unsigned horae_run_attempt(const horae_run *run)
{
    return facts_of(run).attempt;
}
