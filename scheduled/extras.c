/* What only a job with extras does: time its runs out, and report to the owner of its series. */
#include "scheduled/job.h"

static horae_status watch_deadline(hr_job *job, horae_run *run, bool deferred)
{
    return hr_run_timeout_set(&hr_job_extras_of(job)->timeout, run, deferred);
}

static void run_ended(hr_job *job, horae_run *run)
{
    hr_job_extras *const extras = hr_job_extras_of(job);
    hr_run_timeout_lift(&extras->timeout);
    if (extras->attempt) {
        horae_run_set_result(run, NULL, NULL);
        extras->advice = run->advice;
    }
}

static void destroy(hr_job_extras *extras)
{
    hr_twin_leave(&extras->twin);
}

static void job_ended(hr_job *job)
{
    const hr_job_extras *const extras = hr_job_extras_of(job);
    if (!extras->attempt)
        return;
    const hr_attempt_result result = {.status = job->full.last.status,
                                      .error = job->full.last.error,
                                      .advice = extras->advice,
                                      .explanation = job->full.last.explanation};
    extras->attempt->ops->ended(extras->attempt, job->runs > 0 ? &result : NULL);
}

static int64_t limit_of(horae_duration timeout)
{
    return timeout.ns != 0 ? timeout.ns : HR_NEVER;
}

void hr_job_extras_init(hr_job_extras *extras, const horae_job_options *options,
                        hr_attempt *attempt)
{
    static const hr_extras_ops ops = {.watch_deadline = watch_deadline,
                                      .run_ended = run_ended,
                                      .destroy = destroy,
                                      .job_ended = job_ended};
    const horae_retry_policy *const retry = options->retry;
    extras->ops = &ops;
    extras->attempt = attempt;
    extras->run_timeout = limit_of(options->run_timeout);
    if (!retry)
        return;
    extras->run_timeout = hr_min(extras->run_timeout, limit_of(retry->attempt_timeout));
    extras->on_retry = retry->on_retry;
    hr_backoff_init(&extras->retries.backoff, retry);
}
