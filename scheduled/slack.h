/* Slack: how late a timer may be, so that one wake-up serves it and its neighbours.
 *
 * No deadline is changed, so order is exact, nothing is early and nothing drifts. Only the sleep
 * is: it lasts until the last deadline that keeps every earlier timer within its slack. For a timer
 * with no neighbour, that is its own.
 *
 * The pool's `slack` is the most that any entry has. An entry that is filed `full_slack_from` ahead
 * has all of it, and a nearer one has less in proportion. It keeps that share in the spare bits of
 * its `sequence`. */
#ifndef HORAE_SCHEDULED_SLACK_H
#define HORAE_SCHEDULED_SLACK_H

#include "scheduled/scheduler.h"

enum { HR_FULL_SHARE = (1 << HR_SPARE_BITS) - 1 };

/* `option` is the user's. */
void hr_slack_init(horae_scheduler *scheduler, horae_duration option);

/* These two have the lane's lock held. */

static inline int64_t hr_slack_of(const hr_pool *pool, const hr_entry *entry)
{
    const int64_t share = (int64_t)(entry->sequence & HR_FULL_SHARE);
    return share == HR_FULL_SHARE ? pool->slack : (pool->slack >> HR_SPARE_BITS) * share;
}

/* For an entry that has just got its key. Returns its slack. */
static inline int64_t hr_slack_grant(const hr_pool *pool, hr_entry *entry, int64_t now)
{
    const int64_t full_from = hr_scheduler_of(pool)->full_slack_from;
    const int64_t distance = hr_max(hr_subtract(entry->key, now), 0);
    if (distance >= full_from) {
        entry->sequence |= HR_FULL_SHARE;
        return pool->slack;
    }
    const uint64_t share = (uint64_t)((distance << HR_SPARE_BITS) / full_from);
    entry->sequence = HR_STAMP(HR_SEQUENCE(hr_entry_number(entry)) | share);
    return hr_slack_of(pool, entry);
}

/* How long an entry with this slack may be left behind a run that might block. A second worker that
 * sleeps until the next shared wake-up is usually in time for that, and so need not be woken. */
static inline int64_t hr_slack_patience(int64_t slack)
{
    return 2 * slack + hr_min(slack, HR_MS);
}

/* The source's `wake_time`. */
int64_t hr_slack_wake_time(const hr_pool *pool, int64_t after);

#endif
