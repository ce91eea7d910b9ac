/* How a replica runs the jobs that have lost a lease. crashes.h explains the policy and its words.
 * There is no lock, thread or clock here. */
#ifndef HORAE_STORE_SUSPECTS_H
#define HORAE_STORE_SUSPECTS_H

#include "store/replica.h"

/* How long a suspect that has just been claimed must be put off. 0 if it may run here now. */
int64_t hr_suspect_delay(hr_replica *replica, const hr_claim *claim, int64_t now);

/* Puts on probation a suspect that is to run here. If it needs a trial and none is under way, its
 * trial begins. */
void hr_put_on_probation(hr_replica *replica, hr_claim *claim);

/* Whether a batch that begins now lets a suspect start, or ends a run's probation. Each takes
 * effect only once that batch has stored what a crash would then mean, for every run. */
bool hr_may_admit(const hr_replica *replica, const hr_claim *claim, int64_t now);
bool hr_may_acquit(const hr_replica *replica, const hr_claim *claim, int64_t now);
void hr_acquit(hr_replica *replica, hr_claim *claim);

/* When hr_may_admit or hr_may_acquit will be true of the claim. HR_NEVER if that time is not known
 * yet. */
int64_t hr_next_hearing(const hr_replica *replica, const hr_claim *claim);

/* Who would be blamed if the process died after a batch that begins now. */
typedef struct {
    bool any_on_probation;
    const hr_claim *last_spaced; /* of the runs near the limit of late losses, the last to start */
} hr_lineup;

hr_lineup hr_line_up(const hr_replica *replica, int64_t now);

/* What a renewal in a batch that begins now is to store in the claim's `crashes`. */
int64_t hr_crashes_to_store(const hr_replica *replica, const hr_lineup *lineup,
                            const hr_claim *claim, int64_t now);

#endif
