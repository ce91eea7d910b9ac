/* Works out the waits between a retry policy's attempts. There is no lock or clock here. */
#ifndef HORAE_SCHEDULED_BACKOFF_H
#define HORAE_SCHEDULED_BACKOFF_H

#include <horae/retry.h>

#include "futures/advice.h"

enum { HR_GIVE_UP = -1 };

typedef struct hr_backoff {
    /* Returns the wait after attempt number `attempt` has failed, or HR_GIVE_UP. Call it for each
     * attempt in order, from 1, and with the same number again after a snooze. `time_left` is what
     * remains of the total timeout. It is a pointer so that a program with no retry policy does not
     * link backoff.c. */
    int64_t (*wait_after)(struct hr_backoff *backoff, unsigned attempt, hr_advice advice,
                          int64_t time_left);
    unsigned max_attempts;
    bool jitter;
    int64_t first, cap;
    double multiplier;
    int64_t total; /* HR_NEVER for no limit */
    uint64_t random;
    int64_t next; /* the next wait, before jitter */
} hr_backoff;

/* Returns NULL if the policy is valid, or else a sentence that names the bad field. */
const char *hr_retry_policy_check(const horae_retry_policy *policy);

/* The policy must be valid. */
void hr_backoff_init(hr_backoff *backoff, const horae_retry_policy *policy);

/* Brings a new backoff to where it would be after that many failed attempts. */
void hr_backoff_resume(hr_backoff *backoff, unsigned attempts);

#endif
