/* A rush: far timers that are set on one shard so fast that reading the clock for each would be
 * half of their cost. They wait in the shard's `held_back` list, with their delay as their key, and
 * count from the next reading. That can only make them late, and it comes out of their slack. Most
 * are cancelled before then, and so are never filed at all.
 *
 * That reading must come soon even if the timers stop coming. So a rush is open only while a worker
 * sleeps with a limit for it, and that worker closes it as soon as it wakes, for whatever reason.
 * With no worker asleep, each timer reads the clock.
 *
 *     closed --1,024 within 256 us--> wanted --a worker sleeps--> open --it wakes--> wanted,
 *                                                              or closed if they have slowed down
 *
 * Calls have the shard's lock held, unless they say otherwise. */
#ifndef HORAE_SCHEDULED_RUSH_H
#define HORAE_SCHEDULED_RUSH_H

#include "scheduled/deadlines.h"

/* In place of the time, from a caller that expects a rush. Its key is still that plus the delay. */
#define HR_UNREAD INT64_C(-1)

/* While the scheduler is being made, once it has its slack. */
void hr_rush_init(horae_scheduler *scheduler);

/* With no lock held, this is only a hint. */
static inline bool hr_rush_is_open(const hr_timer_shard *shard)
{
    /* Pairs with its closing: who finds it closed reads the clock after its timers were stamped. */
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

/* These return as the run queue's `put` does. */

int64_t hr_rush_stamp(hr_timer_shard *shard);
int64_t hr_rush_add_stamped(hr_timer_shard *shard, hr_entry *entry, int64_t now);

/* As hr_deadline_add, for a new horae_timer, or a new task that is no job and has no group. */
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

/* Stamps and closes it, if it is open. A runner must look next. */
void hr_rush_close(hr_timer_shard *shard);

/* The run queue's `begin_sleep` and `end_sleep`. They have the pool's lock held, and no shard's. */
int64_t hr_rush_begin_sleep(hr_pool *pool);
void hr_rush_end_sleep(hr_pool *pool);

#endif
