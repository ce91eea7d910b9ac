#include "executor/standby.h"

#include "executor/monitor.h"

enum {
    STEADY_RUNS = 32, /* with fewer runs than this between two looks, the others may be stuck */
    LONGEST_WAIT = 1024,
};

static const int64_t BRISK = 1500; /* workers are brisk if a task takes at most this many ns */
static const int64_t GLANCE = 6 * HR_US;
static const int64_t LOOK_IN_EVERY = HR_MS;
static const int64_t SECOND_STANDBY_SLEEPS = 100 * HR_MS;

static bool brisk_between(hr_progress from, hr_progress to, unsigned workers)
{
    return (to.runs - from.runs) * BRISK >= (to.time - from.time) * workers;
}

/* The functions below need the pool's lock. Those that wait release it meanwhile. */

static hr_progress progress(const hr_pool *pool)
{
    return (hr_progress){hr_count_runs(pool), hr_now()};
}

static unsigned working(const hr_pool *pool)
{
    return pool->threads - pool->resting;
}

/* Measures the other workers over a few microseconds. Workers that sleep between batches look slow
 * over a longer time, even if their tasks are short. */
static bool others_are_brisk(hr_pool *pool, unsigned others)
{
    const hr_progress from = progress(pool);
    hr_unlock(&pool->lock);
    while (hr_now() - from.time < GLANCE)
        hr_pause(1);
    hr_lock(&pool->lock);
    return brisk_between(from, progress(pool), others);
}

static bool should_stay_aside(hr_pool *pool, hr_sleeper *sleeper)
{
    const hr_link *const uncalled = &sleeper->waiter.link;
    const hr_progress from = progress(pool);
    hr_wait(&sleeper->waiter, &pool->lock, hr_until(from.time + LOOK_IN_EVERY));
    const hr_progress to = progress(pool);
    if (!hr_linked(uncalled) || to.runs - from.runs < STEADY_RUNS)
        return false;
    if (brisk_between(from, to, working(pool)))
        return true;
    return (others_are_brisk(pool, working(pool)) || working(pool) == 0) && hr_linked(uncalled);
}

static void sleep_aside(hr_pool *pool, hr_sleeper *sleeper)
{
    const bool first = !pool->has_standby;
    pool->has_standby = true;
    pool->resting++;
    hr_list_append(&pool->idle, &sleeper->waiter.link);
    hr_pool_publish_look(pool);
    if (first) {
        while (should_stay_aside(pool, sleeper)) {
        }
        pool->has_standby = false;
    } else {
        hr_wait(&sleeper->waiter, &pool->lock, hr_until(hr_now() + SECOND_STANDBY_SLEEPS));
    }
    pool->resting--;
    hr_unlist_sleeper(pool, sleeper);
}

static bool should_stand_by(hr_pool *pool, const hr_contention *contention)
{
    if (pool->clock || working(pool) < 2)
        return false;
    const hr_progress now = progress(pool);
    if (now.runs - contention->tried.runs < contention->runs + HR_FEWEST_RUNS)
        return false; /* the others have made hardly any runs */
    return brisk_between(contention->tried, now, 2 * working(pool)) ||
           (hr_spinning_can_pay() && others_are_brisk(pool, working(pool) - 1));
}

void hr_stand_by(hr_pool *pool, hr_sleeper *sleeper, hr_contention *contention)
{
    hr_lock(&pool->lock);
    /* Too few runs have been made to pay for a visit to each worker. */
    if (contention->runs < pool->threads) {
        contention->wait = pool->threads;
    } else {
        const bool needless = should_stand_by(pool, contention);
        if (needless && working(pool) > 1 && pool->state == HORAE_STATE_RUNNING)
            sleep_aside(pool, sleeper);
        const int64_t wait = needless ? 0 : hr_min(2 * (int64_t)contention->wait + 1, LONGEST_WAIT);
        *contention = (hr_contention){.tried = progress(pool), .wait = (unsigned)wait};
    }
    hr_unlock(&pool->lock);
}
