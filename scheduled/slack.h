/* Slack: how late a timer may be, so that one wake-up serves it and its neighbours.
 *
 * Slack changes no deadline, so order is exact, nothing is early and nothing drifts. It only makes
 * a sleep longer: the sleep lasts until the last deadline that keeps every earlier timer within its
 * slack. A timer with no neighbour is woken for at its own deadline.
 *
 * The pool's `slack` is the most that any entry has. An entry that is filed `full_slack_from` ahead
 * has all of it, and a nearer one has less in proportion. An entry keeps its slack in the spare
 * bits of its `sequence`, as a *share*. A share is HR_FULL_SHARE, or a tiny floating-point number
 * of HR_SHARE_UNITs. */
#ifndef HORAE_SCHEDULED_SLACK_H
#define HORAE_SCHEDULED_SLACK_H

#include "scheduled/scheduler.h"

enum {
    HR_FULL_SHARE = (1 << HR_SPARE_BITS) - 1,
    HR_SHARE_UNIT = 1024,          /* ns */
    HR_SHARE_STEPS = 8,            /* from one power of two to the next */
    HR_DEFAULT_SLACK_RATIO = 1000, /* of a delay to its slack */
    HR_STATED_SLACK_RATIO = 2,     /* so that slack never costs a series a tick */
};

/* Encodes a slack as a share. This rounds it down, by less than an eighth or one unit. */
static inline uint64_t hr_share_of(int64_t slack)
{
    const uint64_t units = (uint64_t)slack / HR_SHARE_UNIT;
    const unsigned shift = 60U - (unsigned)__builtin_clzll(units | HR_SHARE_STEPS);
    return (uint64_t)shift * HR_SHARE_STEPS + (units >> shift);
}

/* Returns the share of an entry that is filed `distance` ahead, which is not negative. */
static inline uint64_t hr_share_at(const hr_pool *pool, int64_t distance)
{
    const horae_scheduler *const scheduler = hr_scheduler_of(pool);
    if (distance >= scheduler->full_slack_from)
        return HR_FULL_SHARE;
    return hr_share_of(scheduler->slack.ns == 0 ? distance / HR_DEFAULT_SLACK_RATIO
                                                : distance / HR_STATED_SLACK_RATIO);
}

/* Sets a new scheduler's slack from the user's option. */
void hr_slack_init(horae_scheduler *scheduler, horae_duration option);

/* These three are called with the lock that guards the entry held. */

static inline int64_t hr_slack_of(const hr_pool *pool, const hr_entry *entry)
{
    const int64_t share = (int64_t)(entry->sequence & HR_FULL_SHARE);
    if (share == HR_FULL_SHARE)
        return pool->slack;
    const int64_t shift = hr_max(share / HR_SHARE_STEPS - 1, 0);
    return (share - shift * HR_SHARE_STEPS) * HR_SHARE_UNIT << shift;
}

/* Gives an entry the slack that suits its distance from `now`, and returns that slack. */
static inline int64_t hr_slack_grant(const hr_pool *pool, hr_entry *entry, int64_t now)
{
    const uint64_t share = hr_share_at(pool, hr_max(hr_subtract(entry->key, now), 0));
    entry->sequence = HR_STAMP(HR_SEQUENCE(hr_entry_number(entry)) | share);
    return hr_slack_of(pool, entry);
}

/* The cheap way to give an entry a later deadline. It returns false, and changes nothing, if the
 * entry must be filed again, or has more slack than its new delay allows. */
static inline bool hr_slack_postpone(const hr_pool *pool, hr_entry *entry, int64_t deadline,
                                     int64_t now)
{
    return hr_share_at(pool, deadline - now) >= (entry->sequence & HR_FULL_SHARE) &&
           hr_timers_postpone(entry, deadline);
}

/* Returns how long an entry with this slack may be left waiting behind a run that might block. A
 * second worker that sleeps until the next shared wake-up usually wakes within that time, and so
 * need not be woken early. The time has a limit, because entries with less slack may be behind this
 * one. */
static inline int64_t hr_slack_patience(int64_t slack)
{
    return hr_min(2 * slack + hr_min(slack, HR_MS), 10 * HR_MS);
}

/* The run queue's `wake_time`. */
int64_t hr_slack_wake_time(const hr_pool *pool, int64_t after);

/* Returns when to wake for timers that are not a shard's, but have been granted the pool's slack.
 * The lock that guards them is held. */
int64_t hr_slack_wake_time_of(const hr_pool *pool, hr_timers *timers);

#endif
