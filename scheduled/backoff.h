/* A retry policy's arithmetic: no lock and no clock. */
#ifndef HORAE_SCHEDULED_BACKOFF_H
#define HORAE_SCHEDULED_BACKOFF_H

#include <horae/retry.h>

#include "futures/advice.h"

typedef struct {
    unsigned max_attempts;
    bool jitter;
    int64_t first, cap;
    double multiplier;
    int64_t total; /* HR_NEVER for no limit */
    uint64_t random;
    int64_t next; /* the next wait, before jitter */
} hr_backoff;

/* NULL, or a sentence that names the bad field. */
const char *hr_retry_policy_check(const horae_retry_policy *policy);

/* The policy is valid. */
void hr_backoff_init(hr_backoff *backoff, const horae_retry_policy *policy);

/* For one that is new, when that many attempts have failed already. */
void hr_backoff_resume(hr_backoff *backoff, unsigned attempts);

enum { HR_GIVE_UP = -1 };

/* The wait after the failure of attempt number `attempt`, or HR_GIVE_UP. Call it for each in turn,
 * from 1, and with the same number again after a snooze. `time_left` is of the total timeout. */
int64_t hr_backoff_next(hr_backoff *backoff, unsigned attempt, hr_advice advice, int64_t time_left);

#endif
