/* The calls through which a run learns that it has been asked to stop. */
#include "futures/run.h"

bool horae_run_should_stop(const horae_run *run)
{
    return hr_stop_reasons(&run->stop) != 0;
}

horae_status horae_run_sleep(horae_run *run, horae_duration duration)
{
    if (!run)
        return HORAE_INVALID;
    horae_clock *const clock = run->stop.clock;
    const hr_limit limit = hr_until_on(clock, hr_after(hr_clock_now(clock), duration));
    hr_mutex lock = HR_MUTEX_INIT(HR_RANK_TASK_SET);
    hr_waiter waiter = {0};
    horae_status status = HORAE_OK;
    hr_lock(&lock);
    while (status == HORAE_OK)
        status = hr_wait(&waiter, &lock, limit);
    hr_unlock(&lock);
    return status == HORAE_TIMED_OUT ? HORAE_OK : status;
}

horae_status horae_run_on_stop(horae_run *run, void (*hook)(void *arg), void *arg)
{
    if (!run)
        return HORAE_INVALID;
    if (hook && run->stop.deadline != HR_NEVER) {
        const horae_status status =
            hr_task_full(hr_run_task(run))->kind->watch_deadline(run, false);
        if (status != HORAE_OK)
            return status;
    }
    hr_stop_set_hook(&run->stop, hook, arg);
    return HORAE_OK;
}
