#include "scheduled/rush.h"

#include "scheduled/slack.h"

enum { OPENS_AFTER = 1024 }; /* timers */

/* Within a slack of a millisecond, with time to wake. */
static const int64_t LONGEST_OPEN = 850 * HR_US;
static const int64_t LEAST_SLACK = HR_MS;

/* With timers more nanoseconds apart than this, the worker's wake-ups take most of the saving. */
static const int64_t WIDEST_GAP = 250;

void hr_rush_init(horae_scheduler *scheduler)
{
    const hr_pool *const pool = &scheduler->pool;
    /* A loop has no worker to sleep, and a bounded pool may keep a submitter waiting for long. */
    const bool has_rushes =
        pool->slack >= LEAST_SLACK && !scheduler->caller_driven && !pool->bounded;
    scheduler->shortest_rushed = has_rushes ? (uint64_t)scheduler->full_slack_from : UINT64_MAX;
}

static unsigned bit_of(const hr_timer_lane *lane)
{
    return 1U << (lane - hr_scheduler_of(lane->lane.pool)->lanes);
}

/* True if it was not wanted already. */
static bool want(hr_timer_lane *lane)
{
    /* Like the source's `next`: see the pool's `next_look`. */
    return !(atomic_fetch_or(&hr_scheduler_of(lane->lane.pool)->wanted_rushes, bit_of(lane)) &
             bit_of(lane));
}

int64_t hr_rush_add_stamped(hr_timer_lane *lane, hr_entry *entry, int64_t now)
{
    hr_rush *const rush = &lane->rush;
    const int64_t delay = entry->key - now;
    if (now == HR_UNREAD)
        entry->key = hr_add(now = hr_clock_now(lane->lane.home.clock), delay);
    const int64_t notice = hr_deadline_add(&lane->lane, entry, now);
    if (!hr_rush_admits(lane->lane.pool, delay) || ++rush->arrivals < OPENS_AFTER)
        return notice;
    const bool is_fast = now - rush->counted_from < OPENS_AFTER * WIDEST_GAP;
    rush->arrivals = 0;
    rush->counted_from = now;
    return is_fast && want(lane) ? HR_AT_ONCE : notice;
}

int64_t hr_rush_stamp(hr_timer_lane *lane)
{
    const hr_pool *const pool = lane->lane.pool;
    const int64_t now = hr_now();
    const int64_t slack_left = hr_max(pool->slack - (now - lane->rush.stamped_at), 0);
    /* An entry that is filed from this much nearer gets that much slack. */
    const int64_t nearer = slack_left * (hr_scheduler_of(pool)->full_slack_from / pool->slack);
    int64_t notice = HR_NEVER;
    lane->rush.stamped_at = now;
    while (!hr_list_empty(&lane->held_back)) {
        hr_entry *const entry = hr_entry_of(lane->held_back.next);
        hr_deadline_remove(&lane->lane, entry);
        entry->key = hr_add(now, entry->key);
        notice = hr_min(notice, hr_deadline_renew(&lane->lane, entry, now));
        const int64_t slack = hr_slack_grant(pool, entry, entry->key - nearer);
        notice = hr_min(notice, hr_add(entry->key, slack));
    }
    return notice;
}

static void open_rush(hr_timer_lane *lane, int64_t now)
{
    hr_rush *const rush = &lane->rush;
    rush->arrivals = 0;
    rush->counted_from = rush->stamped_at = now;
    atomic_store_explicit(&rush->is_open, true, memory_order_relaxed);
}

void hr_rush_close(hr_timer_lane *lane)
{
    hr_rush *const rush = &lane->rush;
    if (!hr_rush_is_open(lane))
        return;
    hr_rush_stamp(lane);
    atomic_store_explicit(&rush->is_open, false, memory_order_release); /* see hr_rush_is_open */
    if (rush->arrivals * WIDEST_GAP > rush->stamped_at - rush->counted_from)
        want(lane);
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
        hr_timer_lane *const lane = &scheduler->lanes[__builtin_ctz(left)];
        hr_lock(&lane->lane.home.lock);
        open_rush(lane, now);
        hr_unlock(&lane->lane.home.lock);
    }
    return now + LONGEST_OPEN;
}

void hr_rush_end_sleep(hr_pool *pool)
{
    horae_scheduler *const scheduler = hr_scheduler_of(pool);
    for (unsigned left = scheduler->open_rushes; left != 0; left &= left - 1) {
        hr_timer_lane *const lane = &scheduler->lanes[__builtin_ctz(left)];
        hr_lock(&lane->lane.home.lock);
        hr_rush_close(lane);
        hr_unlock(&lane->lane.home.lock);
    }
    scheduler->open_rushes = 0;
}
