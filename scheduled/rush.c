#include "scheduled/rush.h"

#include "scheduled/slack.h"

enum { OPENS_AFTER = 1024 }; /* timers */

/* A rush must close within the least slack, with time left for the worker to wake. */
static const int64_t LONGEST_OPEN = 850 * HR_US;
static const int64_t LEAST_SLACK = HR_MS;

/* If timers come more nanoseconds apart than this, the worker's wake-ups cost most of what a rush
 * saves. */
static const int64_t WIDEST_GAP = 250;

void hr_rush_init(horae_scheduler *scheduler)
{
    const hr_pool *const pool = &scheduler->pool;
    /* A loop has no worker to sleep, and a bounded pool may keep a submitter waiting for long. */
    const bool has_rushes =
        pool->slack >= LEAST_SLACK && !scheduler->caller_driven && !pool->bounded;
    scheduler->shortest_rushed = has_rushes ? (uint64_t)scheduler->full_slack_from : UINT64_MAX;
}

static unsigned bit_of(const hr_timer_shard *shard)
{
    return 1U << (shard - hr_scheduler_of(shard->shard.pool)->shards);
}

/* Asks the next worker that sleeps to open a rush. Returns false if that was asked already. */
static bool want(hr_timer_shard *shard)
{
    /* Sequentially consistent, as lowering the run queue's `next` is: see the pool's `next_look`.
     */
    return !(atomic_fetch_or(&hr_scheduler_of(shard->shard.pool)->wanted_rushes, bit_of(shard)) &
             bit_of(shard));
}

int64_t hr_rush_add_stamped(hr_timer_shard *shard, hr_entry *entry, int64_t now)
{
    hr_rush *const rush = &shard->rush;
    const int64_t delay = entry->key - now;
    if (now == HR_UNREAD)
        entry->key = hr_add(now = hr_clock_now(shard->shard.task_set.clock), delay);
    const int64_t notice = hr_deadline_add(&shard->shard, entry, now);
    if (!hr_rush_admits(shard->shard.pool, delay) || ++rush->arrivals < OPENS_AFTER)
        return notice;
    const bool is_fast = now - rush->counted_from < OPENS_AFTER * WIDEST_GAP;
    rush->arrivals = 0;
    rush->counted_from = now;
    return is_fast && want(shard) ? HR_AT_ONCE : notice;
}

int64_t hr_rush_stamp(hr_timer_shard *shard)
{
    const hr_pool *const pool = shard->shard.pool;
    const int64_t now = hr_now();
    const int64_t slack_left = hr_max(pool->slack - (now - shard->rush.stamped_at), 0);
    /* Slack grows with distance. This is the distance at which an entry gets `slack_left`. */
    const int64_t nearer = slack_left * (hr_scheduler_of(pool)->full_slack_from / pool->slack);
    int64_t notice = HR_NEVER;
    shard->rush.stamped_at = now;
    while (!hr_list_empty(&shard->held_back)) {
        hr_entry *const entry = hr_entry_of(shard->held_back.next);
        hr_deadline_remove(&shard->shard, entry);
        entry->key = hr_add(now, entry->key);
        notice = hr_min(notice, hr_deadline_renew(&shard->shard, entry, now));
        const int64_t slack = hr_slack_grant(pool, entry, entry->key - nearer);
        notice = hr_min(notice, hr_add(entry->key, slack));
    }
    return notice;
}

static void open_rush(hr_timer_shard *shard, int64_t now)
{
    hr_rush *const rush = &shard->rush;
    rush->arrivals = 0;
    rush->counted_from = rush->stamped_at = now;
    atomic_store_explicit(&rush->is_open, true, memory_order_relaxed);
}

void hr_rush_close(hr_timer_shard *shard)
{
    hr_rush *const rush = &shard->rush;
    if (!hr_rush_is_open(shard))
        return;
    hr_rush_stamp(shard);
    atomic_store_explicit(&rush->is_open, false, memory_order_release); /* see hr_rush_is_open */
    if (rush->arrivals * WIDEST_GAP > rush->stamped_at - rush->counted_from)
        want(shard);
    rush->arrivals = 0;
    rush->counted_from = rush->stamped_at;
}

int64_t hr_rush_begin_sleep(hr_pool *pool)
{
    horae_scheduler *const scheduler = hr_scheduler_of(pool);
    if (scheduler->open_rushes != 0 || atomic_load(&scheduler->wanted_rushes) == 0 || /* see want */
        hr_pool_closing(pool) != HR_NOT_CLOSING)
        return HR_NEVER;
    const int64_t now = hr_now();
    scheduler->open_rushes = atomic_exchange(&scheduler->wanted_rushes, 0);
    for (unsigned left = scheduler->open_rushes; left != 0; left &= left - 1) {
        hr_timer_shard *const shard = &scheduler->shards[__builtin_ctz(left)];
        hr_lock(&shard->shard.task_set.lock);
        open_rush(shard, now);
        hr_unlock(&shard->shard.task_set.lock);
    }
    return now + LONGEST_OPEN;
}

void hr_rush_end_sleep(hr_pool *pool)
{
    horae_scheduler *const scheduler = hr_scheduler_of(pool);
    for (unsigned left = scheduler->open_rushes; left != 0; left &= left - 1) {
        hr_timer_shard *const shard = &scheduler->shards[__builtin_ctz(left)];
        hr_lock(&shard->shard.task_set.lock);
        hr_rush_close(shard);
        hr_unlock(&shard->shard.task_set.lock);
    }
    scheduler->open_rushes = 0;
}
