#include "scheduled/backoff.h"

#include <float.h>

#include "base/options.h"
#include "base/random.h"
#include "base/time.h"
#include "scheduled/jitter.h"

/* A run that asks for a longer wait is given up, unless its policy has a total timeout or retries
 * for ever. */
static const int64_t LONGEST_ASKED_FOR = 86400 * HR_SECOND;

const char *hr_retry_policy_check(const horae_retry_policy *policy)
{
    if (policy->first_backoff.ns < 0)
        return "retry.first_backoff must not be negative";
    if (policy->max_backoff.ns < 0)
        return "retry.max_backoff must not be negative";
    if (policy->max_backoff.ns != 0 && policy->max_backoff.ns < policy->first_backoff.ns)
        return "retry.max_backoff must not be below retry.first_backoff";
    if (policy->multiplier != 0 && !(policy->multiplier >= 1 && policy->multiplier <= DBL_MAX))
        return "retry.multiplier must be a finite number, at least 1";
    if (policy->total_timeout.ns < 0)
        return "retry.total_timeout must not be negative";
    if (policy->attempt_timeout.ns < 0)
        return "retry.attempt_timeout must not be negative";
    return HR_USES_RESERVED(policy) ? "retry." HR_RESERVED_SENTENCE : NULL;
}

static int64_t grown(const hr_backoff *backoff, int64_t wait)
{
    const double longer = (double)wait * backoff->multiplier + 0.5;
    return longer >= (double)backoff->cap ? backoff->cap : (int64_t)longer;
}

void hr_backoff_resume(hr_backoff *backoff, unsigned attempts)
{
    backoff->next = backoff->first;
    for (; attempts > 0 && grown(backoff, backoff->next) != backoff->next; attempts--)
        backoff->next = grown(backoff, backoff->next);
}

/* Returns a random amount from 0 to `most`, or 0 if the policy has no jitter. */
static int64_t draw(hr_backoff *backoff, int64_t most)
{
    return backoff->jitter ? (int64_t)(hr_random(&backoff->random) % (uint64_t)(most + 1)) : 0;
}

/* Adds up to a tenth to a wait that the run asked for. It adds less if that would push the attempt
 * past the total timeout. */
static int64_t lengthened(hr_backoff *backoff, int64_t wait, int64_t time_left)
{
    const int64_t spare = hr_max(hr_subtract(time_left, wait) - 1, 0);
    return hr_add(wait, draw(backoff, hr_min(wait / 10, spare)));
}

static int64_t wait_after(hr_backoff *backoff, unsigned attempt, hr_advice advice,
                          int64_t time_left)
{
    if (advice.snoozes)
        return lengthened(backoff, advice.wait, time_left);
    if (attempt >= backoff->max_attempts || advice.no_retry)
        return HR_GIVE_UP;
    const int64_t wait = attempt == 1 ? backoff->first : backoff->next;
    backoff->next = grown(backoff, wait);
    if (!advice.asks_for_wait)
        return wait - draw(backoff, wait / 2);
    const bool is_patient =
        backoff->total != HR_NEVER || backoff->max_attempts == HORAE_RETRY_FOREVER;
    return is_patient || advice.wait <= LONGEST_ASKED_FOR
               ? lengthened(backoff, advice.wait, time_left)
               : HR_GIVE_UP;
}

void hr_backoff_init(hr_backoff *backoff, const horae_retry_policy *policy)
{
    const int64_t first = policy->first_backoff.ns ? policy->first_backoff.ns : 100 * HR_MS;
    const int64_t default_cap = first > HR_NEVER / 30 ? HR_NEVER : 30 * hr_max(HR_SECOND, first);
    const int64_t cap = policy->max_backoff.ns ? policy->max_backoff.ns : default_cap;
    *backoff = (hr_backoff){
        .wait_after = wait_after,
        .max_attempts = policy->max_attempts ? policy->max_attempts : 3,
        .first = hr_min(first, cap),
        .cap = cap,
        .multiplier = policy->multiplier != 0 ? policy->multiplier : 2,
        .total = policy->total_timeout.ns ? policy->total_timeout.ns : HR_NEVER,
        .jitter = !policy->no_jitter,
        .random = policy->seed || policy->no_jitter ? policy->seed : hr_fresh_seed(),
    };
}
