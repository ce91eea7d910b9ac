#include "store/suspects.h"

#include "base/random.h"

static const hr_claim *last_spaced(const hr_replica *replica)
{
    const hr_claim *last = NULL;
    HR_EACH_CLAIM (claim, replica, HR_CLAIM_PREFETCHED, HR_CLAIM_DEFERRED)
        if (hr_crashes_spacing(claim->crashes, replica->lease) > 0 &&
            (!last || claim->since > last->since))
            last = claim;
    return last;
}

int64_t hr_suspect_delay(hr_replica *replica, const hr_claim *claim, int64_t now)
{
    const int64_t lease = replica->lease;
    const int64_t backoff =
        claim->rescued ? hr_crashes_backoff(claim->crashes, lease, hr_random(&replica->random)) : 0;
    const int64_t spacing = hr_crashes_spacing(claim->crashes, lease);
    const hr_claim *const other = backoff == 0 && spacing > 0 ? last_spaced(replica) : NULL;
    const bool too_close =
        other && now - other->since < hr_max(spacing, hr_crashes_spacing(other->crashes, lease));
    return too_close ? lease : backoff;
}

void hr_put_on_probation(hr_replica *replica, hr_claim *claim)
{
    claim->on_probation = true;
    replica->probations++;
    if (!replica->trial && hr_needs_trial(claim->crashes))
        replica->trial = claim;
}

/* A trial starts once every other run has ended, or has lasted for a lease. */
static int64_t admission_time(const hr_replica *replica, const hr_claim *suspect)
{
    int64_t time = HR_AT_ONCE;
    if (suspect != replica->trial)
        return replica->trial ? HR_NEVER : time;
    HR_EACH_CLAIM (claim, replica, HR_SCHEDULED_STATES)
        time = hr_max(time, claim->since + replica->lease);
    return time;
}

int64_t hr_next_hearing(const hr_replica *replica, const hr_claim *claim)
{
    if (claim->state == HR_CLAIM_SUSPECT)
        return admission_time(replica, claim);
    const bool runs = hr_claim_is_in(claim, HR_CLAIM_RUNNING, HR_CLAIM_DEFERRED);
    return runs && claim->on_probation ? claim->since + replica->lease : HR_NEVER;
}

bool hr_may_admit(const hr_replica *replica, const hr_claim *claim, int64_t now)
{
    return claim->state == HR_CLAIM_SUSPECT && hr_next_hearing(replica, claim) <= now;
}

bool hr_may_acquit(const hr_replica *replica, const hr_claim *claim, int64_t now)
{
    return claim->state != HR_CLAIM_SUSPECT && hr_next_hearing(replica, claim) <= now;
}

void hr_acquit(hr_replica *replica, hr_claim *claim)
{
    replica->probations -= claim->on_probation;
    claim->on_probation = false;
    if (replica->trial == claim)
        replica->trial = NULL;
}

static bool stays_on_probation(const hr_replica *replica, const hr_claim *claim, int64_t now)
{
    return claim->on_probation && !hr_may_acquit(replica, claim, now);
}

hr_lineup hr_line_up(const hr_replica *replica, int64_t now)
{
    hr_lineup lineup = {.last_spaced = last_spaced(replica)};
    HR_EACH_CLAIM (claim, replica, HR_CLAIM_PREFETCHED, HR_CLAIM_DEFERRED)
        lineup.any_on_probation |= stays_on_probation(replica, claim, now);
    return lineup;
}

int64_t hr_crashes_to_store(const hr_replica *replica, const hr_lineup *lineup,
                            const hr_claim *claim, int64_t now)
{
    if (claim->state == HR_CLAIM_SUSPECT && !hr_may_admit(replica, claim, now))
        return hr_column_before_start(claim->crashes);
    if (stays_on_probation(replica, claim, now))
        return hr_crashes_to_column(claim->crashes);
    const bool spaced = hr_crashes_spacing(claim->crashes, replica->lease) > 0;
    return hr_column_after_probation(claim->crashes, lineup->any_on_probation ||
                                                         (spaced && claim != lineup->last_spaced));
}
