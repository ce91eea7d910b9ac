/* The calls that put a task on a scheduler. */
#include <stdlib.h>

#include "base/options.h"
#include "executor/submit.h"
#include "scheduled/job.h"
#include "scheduled/rush.h"
#include "scheduled/wall.h"

static const char *check_trigger(const horae_job_options *options)
{
    const horae_trigger trigger = options->trigger;
    const bool periodic =
        trigger == HORAE_TRIGGER_FIXED_RATE || trigger == HORAE_TRIGGER_FIXED_DELAY;
    if ((unsigned)trigger > HORAE_TRIGGER_AT)
        return "trigger must be one of the HORAE_TRIGGER_ kinds";
    if (periodic && options->period.ns <= 0)
        return "period must be positive";
    if (!periodic && options->period.ns != 0)
        return "period needs a trigger of HORAE_TRIGGER_FIXED_RATE or HORAE_TRIGGER_FIXED_DELAY";
    if ((trigger == HORAE_TRIGGER_CRON) != (options->cron != NULL))
        return "cron and a trigger of HORAE_TRIGGER_CRON must be set together";
    if (trigger != HORAE_TRIGGER_AT && options->at.unix_ns != 0)
        return "at needs a trigger of HORAE_TRIGGER_AT";
    if ((trigger == HORAE_TRIGGER_CRON || trigger == HORAE_TRIGGER_AT) && options->delay.ns != 0)
        return "delay must be 0 for a trigger that follows the wall clock";
    if (options->max_runs != 0 && !periodic && trigger != HORAE_TRIGGER_CRON)
        return "max_runs needs the trigger of a series; a retry policy has max_attempts";
    if ((options->after.unix_ns != 0 || options->until.unix_ns != 0 || options->skip) &&
        !options->cron)
        return "after, until and skip need a trigger of HORAE_TRIGGER_CRON";
    if (options->after.unix_ns != 0 && options->until.unix_ns != 0 &&
        options->until.unix_ns <= options->after.unix_ns)
        return "until must be later than after";
    return NULL;
}

const char *horae_job_options_check(const horae_job_options *options)
{
    if (!options)
        return NULL;
    if (HR_USES_RESERVED(options))
        return HR_RESERVED_SENTENCE;
    if (options->jitter.ns < 0)
        return "jitter must not be negative";
    if (options->run_timeout.ns < 0)
        return "run_timeout must not be negative";
    if ((unsigned)options->late > HORAE_LATE_SKIP)
        return "late must be one of the HORAE_LATE_ rules";
    if ((unsigned)options->failure > HORAE_FAILURE_END)
        return "failure must be one of the HORAE_FAILURE_ rules";
    const char *const problem = check_trigger(options);
    return problem || !options->retry ? problem : hr_retry_policy_check(options->retry);
}

static int64_t limit_of(horae_duration timeout)
{
    return timeout.ns != 0 ? timeout.ns : HR_NEVER;
}

/* Adds a part to a block of `*size` bytes, if it is `needed`. Returns where it starts, or 0. */
static size_t add_part(size_t *size, bool needed, size_t part_size)
{
    const size_t start = *size;
    if (!needed)
        return 0;
    *size += part_size;
    return start;
}

static void *part_at(hr_job *job, size_t start)
{
    return start ? (char *)job + start : NULL;
}

static void set_extras(hr_job_extras *extras, const horae_job_options *options, hr_attempt *attempt)
{
    const horae_retry_policy *const retry = options->retry;
    extras->attempt = attempt;
    extras->run_timeout = limit_of(options->run_timeout);
    if (!retry)
        return;
    extras->run_timeout = hr_min(extras->run_timeout, limit_of(retry->attempt_timeout));
    extras->on_retry = retry->on_retry;
    hr_backoff_init(&extras->retries.backoff, retry);
}

static hr_job *new_job(const horae_scheduler *scheduler, const hr_request *request,
                       const horae_job_options *options, hr_attempt *attempt)
{
    const horae_task *const task = request->task;
    const bool has_extras = attempt || options->retry || options->run_timeout.ns != 0 ||
                            (options->cron && options->jitter.ns != 0);
    size_t size = sizeof(hr_job);
    const size_t calendar = add_part(&size, options->cron, sizeof(hr_calendar));
    const size_t extras = add_part(&size, has_extras, sizeof(hr_job_extras));
    const size_t member = add_part(&size, options->group, sizeof(hr_member));
    hr_full_task *const full = hr_full_task_new(size, task, &hr_job_kind);
    if (!full)
        return NULL;

    hr_job *const job = HR_CONTAINER(full, hr_job, full);
    hr_series *const series = &job->series;
    job->extras = part_at(job, extras);
    if (has_extras)
        set_extras(job->extras, options, attempt);
    const int64_t shift =
        hr_draw_shift(has_extras ? &job->extras->twin : NULL, task->name, options);
    const hr_reading at = options->cron || options->trigger == HORAE_TRIGGER_AT
                              ? hr_clock_read_at(scheduler->pool.clock, request->now)
                              : (hr_reading){.now = request->now};
    hr_trigger_init(&series->trigger, part_at(job, calendar), options,
                    options->late ? options->late : scheduler->late, task->arg, shift, at);
    hr_series_init(series, options->retry ? &job->extras->retries : NULL,
                   (options->failure ? options->failure : scheduler->failure) == HORAE_FAILURE_END);
    job->repeats = hr_trigger_is_series(&series->trigger) || options->retry;
    job->last_start = HR_NO_TICK;
    full->member = part_at(job, member);
    if (options->group)
        *full->member = (hr_member){.group = options->group,
                                    .task = &full->task,
                                    .recurs = hr_trigger_is_series(&series->trigger)};
    return job;
}

/* A series takes its shard's lock twice for every tick. So once a thread has made many, it deals
 * them out over as many shards as there are workers.
 *
 * Only within a shard do equal deadlines keep their order. So cron jobs, whose slots are often
 * equal, are not dealt out. A series that is counts from a nanosecond that the clock has since
 * passed over: that is later than its thread's earlier tasks count from, and sooner than the next
 * ones will. */
static hr_shard *choose_shard(hr_pool *pool, hr_request *request, const horae_job_options *options)
{
    enum { KEPT_TOGETHER = 64 };
    static _Thread_local unsigned made;
    if (options->group)
        return options->group->shard;
    hr_shard *const own = hr_pool_own_shard(pool);
    if (pool->shard_count == 1 || options->period.ns == 0 || ++made <= KEPT_TOGETHER ||
        hr_now() <= request->now + 1)
        return own;
    request->now++;
    hr_lock(&pool->lock);
    const unsigned workers = pool->core > 0 ? pool->core : 1;
    hr_unlock(&pool->lock);
    return pool->shards[(hr_submitter + made % workers) & (pool->shard_count - 1)];
}

horae_status hr_submit_job(horae_scheduler *scheduler, hr_request *request,
                           const horae_job_options *options, hr_attempt *attempt)
{
    hr_shard *const shard = choose_shard(&scheduler->pool, request, options);
    hr_job *const job = new_job(scheduler, request, options, attempt);
    if (!job)
        return HORAE_NO_MEMORY;
    hr_trigger *const trigger = &job->series.trigger;
    horae_status status = hr_trigger_is_exhausted(trigger) ? HORAE_INVALID : HORAE_OK;
    if (status == HORAE_OK && hr_trigger_follows_wall(trigger))
        status = hr_watch_wall(scheduler, job);

    if (status == HORAE_OK)
        hr_trigger_look_ahead(trigger);

    request->full = &job->full;
    request->key = hr_trigger_due(trigger);
    request->repeats = job->repeats;
    request->exempt = attempt != NULL;
    if (attempt && !attempt->task->fn)
        hr_series_step(&job->series, &(hr_event){.kind = HR_END});
    bool accepted = false;
    hr_pool_retain(&scheduler->pool); /* the rejection handler may destroy it */
    if (status == HORAE_OK)
        status = hr_shard_offer(shard, request, &accepted);
    if (!accepted) {
        hr_job_tidy_up(job, scheduler);
        free(job);
    }
    hr_pool_release(&scheduler->pool);
    return status;
}

static inline horae_status schedule(horae_scheduler *scheduler, const horae_task *task,
                                    horae_duration delay, const horae_job_options *options,
                                    horae_future **future)
{
    hr_pool *const pool = scheduler ? &scheduler->pool : NULL;
    const horae_status status = hr_submit_check(pool, task, future);
    if (status != HORAE_OK)
        return status;
    const bool rushes = !options && hr_rush_admits(pool, delay.ns) &&
                        hr_rush_is_open(hr_timer_shard_of(hr_pool_own_shard(pool)));
    hr_request request =
        hr_request_from(rushes ? HR_UNREAD : hr_clock_now(pool->clock), task, delay, future);
    if (!options)
        return hr_pool_submit(pool, &request);
    if (horae_job_options_check(options) || (options->group && options->group->shard->pool != pool))
        return HORAE_INVALID;
    const bool plain = options->trigger == HORAE_TRIGGER_ONCE && !options->retry &&
                       options->jitter.ns == 0 && options->run_timeout.ns == 0;
    if (!plain)
        return hr_submit_job(scheduler, &request, options, NULL);
    return options->group ? hr_pool_submit_full(pool, &request, options->group)
                          : hr_pool_submit(pool, &request);
}

horae_status horae_schedule(horae_scheduler *scheduler, horae_task task, horae_duration delay,
                            horae_future **future)
{
    return schedule(scheduler, &task, delay, NULL, future);
}

horae_status horae_schedule_job(horae_scheduler *scheduler, horae_task task,
                                const horae_job_options *options, horae_future **future)
{
    return schedule(scheduler, &task, options ? options->delay : horae_ns(0), options, future);
}

horae_status horae_schedule_at_fixed_rate(horae_scheduler *scheduler, horae_task task,
                                          horae_duration initial_delay, horae_duration period,
                                          horae_future **future)
{
    const horae_job_options options = {
        .trigger = HORAE_TRIGGER_FIXED_RATE, .delay = initial_delay, .period = period};
    return horae_schedule_job(scheduler, task, &options, future);
}

horae_status horae_schedule_with_fixed_delay(horae_scheduler *scheduler, horae_task task,
                                             horae_duration initial_delay, horae_duration delay,
                                             horae_future **future)
{
    const horae_job_options options = {
        .trigger = HORAE_TRIGGER_FIXED_DELAY, .delay = initial_delay, .period = delay};
    return horae_schedule_job(scheduler, task, &options, future);
}

horae_status horae_schedule_at(horae_scheduler *scheduler, horae_task task, horae_wall_time when,
                               horae_future **future)
{
    const horae_job_options options = {.trigger = HORAE_TRIGGER_AT, .at = when};
    return horae_schedule_job(scheduler, task, &options, future);
}

horae_status horae_schedule_retry(horae_scheduler *scheduler, horae_task task,
                                  const horae_retry_policy *policy, horae_future **future)
{
    static const horae_retry_policy defaults;
    const horae_job_options options = {.retry = policy ? policy : &defaults};
    return horae_schedule_job(scheduler, task, &options, future);
}
