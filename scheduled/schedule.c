/* The three simple calls that put a task on a scheduler, and the submitting of any job. */
#include "scheduled/schedule.h"

#include <stdlib.h>

#include "executor/submit.h"
#include "scheduled/rush.h"

horae_status horae_schedule(horae_scheduler *scheduler, horae_task task, horae_duration delay,
                            horae_future **future)
{
    hr_pool *const pool = scheduler ? &scheduler->pool : NULL;
    const horae_status status = hr_submit_check(pool, &task, future);
    if (status != HORAE_OK)
        return status;
    const bool rushes = hr_rush_admits(pool, delay.ns) &&
                        hr_rush_is_open(hr_timer_shard_of(hr_pool_own_shard(pool)));
    const hr_request request =
        hr_request_from(rushes ? HR_UNREAD : hr_clock_now(pool->clock), &task, delay, future);
    return hr_pool_submit(pool, &request);
}

/* A series takes its shard's lock twice for every tick. So once a thread has made many series, it
 * deals them out over as many shards as there are workers.
 *
 * Equal deadlines keep their order only within a shard. So a series that is dealt out counts from a
 * nanosecond that the clock has since passed over. Its thread's earlier tasks counted from before
 * that time, and its later tasks will count from after it. */
hr_shard *hr_deal_shard(hr_pool *pool, hr_request *request)
{
    enum { KEPT_TOGETHER = 64 };
    static _Thread_local unsigned made;
    hr_shard *const own = hr_pool_own_shard(pool);
    if (pool->shard_count == 1 || ++made <= KEPT_TOGETHER || hr_now() <= request->now + 1)
        return own;
    request->now++;
    hr_lock(&pool->lock);
    const unsigned workers = pool->core > 0 ? pool->core : 1;
    hr_unlock(&pool->lock);
    return pool->shards[(hr_submitter + made % workers) & (pool->shard_count - 1)];
}

horae_status hr_job_abandon(hr_job *job, horae_scheduler *scheduler, horae_status status)
{
    hr_job_tidy_up(job, scheduler);
    free(job);
    return status;
}

horae_status hr_job_submit(hr_job *job, hr_shard *shard, hr_request *request)
{
    hr_pool *const pool = shard->pool;
    horae_scheduler *const scheduler = hr_scheduler_of(pool);
    request->full = &job->full;
    request->key = hr_trigger_due(&job->series.trigger);
    request->repeats = job->repeats;
    /* The rejection handler may destroy the scheduler. A job that the scheduler has counted needs
     * its memory after that, to take itself off the count. */
    const bool is_counted = job->on_wall || job->zoned;
    if (is_counted)
        hr_pool_retain(pool);
    bool accepted;
    const horae_status status = hr_shard_offer(shard, request, &accepted);
    if (!accepted)
        hr_job_abandon(job, scheduler, status);
    if (is_counted)
        hr_pool_release(pool);
    return status;
}

static horae_status schedule_periodic(horae_scheduler *scheduler, const horae_task *task,
                                      horae_trigger kind, horae_duration delay,
                                      horae_duration period, horae_future **future)
{
    hr_pool *const pool = scheduler ? &scheduler->pool : NULL;
    const horae_status status = hr_submit_check(pool, task, future);
    if (status != HORAE_OK)
        return status;
    if (period.ns <= 0)
        return HORAE_INVALID;
    hr_request request = hr_request_after(pool, task, delay, future);
    hr_shard *const shard = hr_deal_shard(pool, &request);
    hr_job *const job = hr_job_new(task, sizeof *job);
    if (!job)
        return HORAE_NO_MEMORY;
    const hr_trigger trigger =
        hr_monotonic_trigger(kind, scheduler->late, hr_after(request.now, delay), period.ns, 0);
    hr_job_init(job, &trigger, NULL, scheduler->failure);
    return hr_job_submit(job, shard, &request);
}

horae_status horae_schedule_at_fixed_rate(horae_scheduler *scheduler, horae_task task,
                                          horae_duration initial_delay, horae_duration period,
                                          horae_future **future)
{
    return schedule_periodic(scheduler, &task, HORAE_TRIGGER_FIXED_RATE, initial_delay, period,
                             future);
}

horae_status horae_schedule_with_fixed_delay(horae_scheduler *scheduler, horae_task task,
                                             horae_duration initial_delay, horae_duration delay,
                                             horae_future **future)
{
    return schedule_periodic(scheduler, &task, HORAE_TRIGGER_FIXED_DELAY, initial_delay, delay,
                             future);
}
