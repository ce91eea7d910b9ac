#include "store/handler.h"

#include <stdlib.h>

/* A stored job should outlast an outage of hours, so its defaults are not those of a retry in
 * memory. A default never contradicts a field that is stated. `stated` may be NULL. */
static horae_retry_policy with_defaults(const horae_retry_policy *stated)
{
    horae_retry_policy policy = stated ? *stated : (horae_retry_policy){0};
    if (policy.max_attempts == 0)
        policy.max_attempts = 25;
    if (policy.max_backoff.ns == 0)
        policy.max_backoff.ns = hr_max(horae_hours(1).ns, policy.first_backoff.ns);
    if (policy.first_backoff.ns == 0)
        policy.first_backoff.ns = hr_min(HR_SECOND, policy.max_backoff.ns);
    return policy;
}

/* A timeout of 0 means none. */
static horae_duration shorter_timeout(horae_duration one, horae_duration other)
{
    return one.ns == 0 || (other.ns != 0 && other.ns < one.ns) ? other : one;
}

hr_handler *hr_handler_new(const horae_task *task, const horae_job_options *options,
                           horae_late late)
{
    const horae_retry_policy policy = with_defaults(options->retry);
    const size_t size = strlen(task->name) + 1;
    hr_handler *const handler = malloc(sizeof *handler + size);
    if (!handler)
        return NULL;
    *handler =
        (hr_handler){.task = *task,
                     .group = options->group,
                     .run_timeout = shorter_timeout(options->run_timeout, policy.attempt_timeout),
                     .jitter = options->jitter.ns,
                     .seed = options->seed,
                     .late = options->late ? options->late : late,
                     .on_retry = policy.on_retry,
                     .rests_until = HR_AT_ONCE,
                     .quiet_until = HR_AT_ONCE};
    const bool states_attempts = options->retry && options->retry->max_attempts != 0;
    handler->yields = !states_attempts && handler->late != HORAE_LATE_CATCH_UP;
    handler->task.name = memcpy(handler->kind, task->name, size);
    handler->hint = hr_hint_of_kind(handler->kind);
    handler->cursor = (hr_cursor){.kind = handler->kind, .due = INT64_MIN};
    hr_backoff_init(&handler->backoff, &policy);
    return handler;
}
