/* Scheduling a run-at. It has a file to itself, so that a program which makes only this call links
 * the code that follows the wall clock, but none for crons. */
#include "executor/submit.h"
#include "scheduled/schedule.h"
#include "scheduled/wall.h"

horae_status horae_schedule_at(horae_scheduler *scheduler, horae_task task, horae_wall_time when,
                               horae_future **future)
{
    hr_pool *const pool = scheduler ? &scheduler->pool : NULL;
    horae_status status = hr_submit_check(pool, &task, future);
    if (status != HORAE_OK)
        return status;
    hr_job *const job = hr_job_new(&task, sizeof *job);
    if (!job)
        return HORAE_NO_MEMORY;
    hr_request request = hr_request_after(pool, &task, horae_ns(0), future);
    const hr_trigger trigger =
        hr_run_at_trigger(when, 0, hr_clock_read_at(pool->clock, request.now));
    hr_job_init(job, &trigger, NULL, scheduler->failure);
    status = hr_watch_wall(scheduler, job);
    return status == HORAE_OK ? hr_job_submit(job, hr_pool_own_shard(pool), &request)
                              : hr_job_abandon(job, scheduler, status);
}
