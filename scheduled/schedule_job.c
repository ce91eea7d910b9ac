/* Scheduling a job with any trigger and any options. */
#include "base/options.h"
#include "executor/submit.h"
#include "scheduled/schedule.h"
#include "scheduled/zones.h"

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
    const char *problem = hr_check_rules(options->late, options->failure);
    if (!problem)
        problem = check_trigger(options);
    return problem || !options->retry ? problem : hr_retry_policy_check(options->retry);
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

static hr_trigger trigger_for(const horae_scheduler *scheduler, const hr_request *request,
                              const horae_job_options *options, hr_calendar *room, int64_t shift)
{
    const horae_late late = options->late ? options->late : scheduler->late;
    if (options->trigger != HORAE_TRIGGER_CRON && options->trigger != HORAE_TRIGGER_AT)
        return hr_monotonic_trigger(options->trigger, late,
                                    hr_add(hr_after(request->now, options->delay), shift),
                                    options->period.ns, options->max_runs);
    const hr_reading at = hr_clock_read_at(scheduler->pool.clock, request->now);
    return options->cron ? hr_cron_trigger(room, options, late, request->task->arg, shift, at)
                         : hr_run_at_trigger(options->at, shift, at);
}

static hr_job *new_job(const horae_scheduler *scheduler, const hr_request *request,
                       const horae_job_options *options, hr_attempt *attempt)
{
    const horae_task *const task = request->task;
    const bool has_extras = attempt || options->retry || options->run_timeout.ns != 0 ||
                            (options->cron && options->jitter.ns != 0);
    size_t size = sizeof(hr_job) + (has_extras ? sizeof(hr_job_extras) : 0);
    const size_t calendar = add_part(&size, options->cron, sizeof(hr_calendar));
    const size_t member = add_part(&size, options->group, sizeof(hr_member));
    hr_job *const job = hr_job_new(task, size);
    if (!job)
        return NULL;

    job->has_extras = has_extras;
    hr_job_extras *const extras = hr_job_extras_of(job);
    if (has_extras)
        hr_job_extras_init(extras, options, attempt);
    const int64_t shift = hr_draw_shift(has_extras ? &extras->twin : NULL, task->name, options);
    const hr_trigger trigger =
        trigger_for(scheduler, request, options, part_at(job, calendar), shift);
    hr_job_init(job, &trigger, options->retry ? &extras->retries : NULL,
                options->failure ? options->failure : scheduler->failure);
    job->full.member = part_at(job, member);
    if (options->group)
        *job->full.member = (hr_member){.group = options->group,
                                        .task = &job->full.task,
                                        .recurs = hr_trigger_is_series(&trigger)};
    return job;
}

/* Cron jobs often have equal slots, which must start in the order of submission. That order holds
 * only within a shard, so they keep to their thread's own. Jitter with no seed gives each job a
 * shift of its own, so such cron jobs can be dealt out like other series. */
static hr_shard *choose_shard(hr_pool *pool, hr_request *request, const horae_job_options *options)
{
    if (options->group)
        return options->group->shard;
    const bool is_scattered = options->cron && options->jitter.ns >= HR_MS && options->seed == 0;
    return options->period.ns != 0 || is_scattered ? hr_deal_shard(pool, request)
                                                   : hr_pool_own_shard(pool);
}

horae_status hr_submit_with_options(horae_scheduler *scheduler, hr_request *request,
                                    const horae_job_options *options, hr_attempt *attempt)
{
    hr_shard *const shard = choose_shard(&scheduler->pool, request, options);
    hr_job *const job = new_job(scheduler, request, options, attempt);
    if (!job)
        return HORAE_NO_MEMORY;
    const hr_trigger *const trigger = &job->series.trigger;
    if (hr_trigger_is_exhausted(trigger))
        return hr_job_abandon(job, scheduler, HORAE_INVALID);
    const int64_t check = options->cron ? hr_watch_zone(scheduler, job, options->cron) : HR_NEVER;
    if (check != HR_NEVER)
        hr_pool_notify(&scheduler->pool, check);
    const horae_status status =
        hr_trigger_follows_wall(trigger) ? hr_watch_wall(scheduler, job) : HORAE_OK;
    if (status != HORAE_OK)
        return hr_job_abandon(job, scheduler, status);

    if (options->skip)
        hr_series_step(&job->series_to_step, &(hr_event){.kind = HR_RESOLVE_AHEAD});
    if (attempt && !attempt->task->fn)
        hr_series_step(&job->series_to_step, &(hr_event){.kind = HR_END});
    request->exempt = attempt != NULL;
    return hr_job_submit(job, shard, request);
}

horae_status horae_schedule_job(horae_scheduler *scheduler, horae_task task,
                                const horae_job_options *options, horae_future **future)
{
    if (!options)
        return horae_schedule(scheduler, task, horae_ns(0), future);
    hr_pool *const pool = scheduler ? &scheduler->pool : NULL;
    const horae_status status = hr_submit_check(pool, &task, future);
    if (status != HORAE_OK)
        return status;
    if (horae_job_options_check(options) || (options->group && options->group->shard->pool != pool))
        return HORAE_INVALID;
    hr_request request = hr_request_after(pool, &task, options->delay, future);
    const bool plain = options->trigger == HORAE_TRIGGER_ONCE && !options->retry &&
                       options->jitter.ns == 0 && options->run_timeout.ns == 0;
    if (!plain)
        return hr_submit_with_options(scheduler, &request, options, NULL);
    return options->group ? hr_pool_submit_full(pool, &request, options->group)
                          : hr_pool_submit(pool, &request);
}

horae_status horae_schedule_retry(horae_scheduler *scheduler, horae_task task,
                                  const horae_retry_policy *policy, horae_future **future)
{
    static const horae_retry_policy defaults;
    const horae_job_options options = {.retry = policy ? policy : &defaults};
    return horae_schedule_job(scheduler, task, &options, future);
}
