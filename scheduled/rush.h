/* A *rush* is a burst of far timers on one shard, set so fast that reading the clock for each would
 * be half of their cost. They wait in the shard's `held_back` list, with their delay as their key.
 * The next reading of the clock *stamps* them: it turns each delay into a deadline, and files the
 * timer. That can only make a timer late, and the lateness comes out of its slack. Most are
 * cancelled before they are stamped, and so are never filed at all.
 *
 * The clock must be read soon even if the timers stop coming. So a rush is open only while a worker
 * sleeps with a short limit for its sake, and that worker closes it as soon as it wakes, for
 * whatever reason. With no worker asleep, each timer reads the clock.
 *
 *     closed --1,024 within 256 us--> wanted --a worker sleeps--> open --it wakes--> wanted,
 *                                                              or closed if they have slowed down
 *
 * Calls have the shard's lock held, unless they say otherwise. */
#ifndef HORAE_SCHEDULED_RUSH_H
#define HORAE_SCHEDULED_RUSH_H

#include "scheduled/deadlines.h"

/* A caller that expects a rush passes this as `now`, and this plus the delay as the entry's key. */
#define HR_UNREAD INT64_C(-1)

/* Call this while the scheduler is being made, after hr_slack_init. */
void hr_rush_init(horae_scheduler *scheduler);

/* With no lock held, this is only a hint. */
static inline bool hr_rush_is_open(const hr_timer_shard *shard)
{
    /* Pairs with hr_rush_close. A thread that finds the rush closed then reads a time that is no
     * earlier than the one with which the rush's timers were stamped. */
    return atomic_load_explicit(&shard->rush.is_open, memory_order_acquire);
}

static inline bool hr_rush_admits(const hr_pool *pool, int64_t delay)
{
    return (uint64_t)hr_max(delay, 0) >= hr_scheduler_of(pool)->shortest_rushed;
}

/* Whether a waiting entry's key is still its delay. */
static inline bool hr_is_unstamped(const hr_timer_shard *shard, const hr_entry *entry)
{
    return entry->container == HR_HELD_BACK && hr_rush_is_open(shard);
}

/* The next three return when a runner must look, as the run queue's `put` does. */

/* Reads the clock, and stamps the timers that are waiting for that. */
int64_t hr_rush_stamp(hr_timer_shard *shard);

/* Files an entry that cannot join a rush, and asks for a rush if entries are coming fast. */
int64_t hr_rush_add_stamped(hr_timer_shard *shard, hr_entry *entry, int64_t now);

/* Adds a new horae_timer, or a new task that is no job and has no group. The entry joins the
 * shard's rush if it can, and is filed otherwise. */
static inline int64_t hr_rush_add(hr_timer_shard *shard, hr_entry *entry, int64_t now)
{
    enum { MOST_UNSTAMPED = 32 }; /* so that they are filed while they are still in the cache */
    const int64_t delay = entry->key - now;
    if (!hr_rush_is_open(shard) || !hr_rush_admits(shard->shard.pool, delay))
        return hr_rush_add_stamped(shard, entry, now);
    shard->rush.arrivals++;
    entry->key = delay;
    hr_deadline_hold_back(shard, entry);
    return shard->held_back_count < MOST_UNSTAMPED ? HR_NEVER : hr_rush_stamp(shard);
}

/* If the shard's rush is open, stamps its timers and closes it. A runner must look afterwards. */
void hr_rush_close(hr_timer_shard *shard);

/* The run queue's `begin_sleep` and `end_sleep`. They have the pool's lock held, and no shard's. */
int64_t hr_rush_begin_sleep(hr_pool *pool);
void hr_rush_end_sleep(hr_pool *pool);

#endif
