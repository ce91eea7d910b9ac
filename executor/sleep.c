#include "executor/sleep.h"

#include "executor/deadlock.h"
#include "executor/staffing.h"

/* When deadlines are less than DENSE apart, a sleep until each would cost more than its task. So
 * such tasks all get the pool's slack, up to NAP, however short their delays are. */
static const int64_t DENSE = 16 * HR_US;
static const int64_t NAP = 900 * HR_US;

/* This many dense tasks in a row are a stream, and more are likely to follow. */
static const int64_t STREAM = 1000;

/* After a run this long, the wake-up that a spin might save is too small to matter. */
static const int64_t LONG_RUN = 5 * HR_MS;

static hr_sleeper *first_of(const hr_link *list)
{
    return hr_list_empty(list) ? NULL : HR_CONTAINER(list->next, hr_sleeper, waiter.link);
}

static int64_t watched_until(const hr_pool *pool)
{
    const hr_sleeper *const watcher = first_of(&pool->watchers);
    return watcher ? watcher->watching : HR_NEVER;
}

static bool several_watch(const hr_pool *pool)
{
    return pool->watchers.next != pool->watchers.prev;
}

static bool nobody_sleeps(const hr_pool *pool)
{
    return hr_list_empty(&pool->idle) && hr_list_empty(&pool->watchers);
}

int64_t hr_sleepers_look_at(const hr_pool *pool)
{
    if (pool->searching > 0 || (pool->has_standby && pool->resting < pool->threads))
        return HR_AT_ONCE;
    if (!nobody_sleeps(pool))
        return watched_until(pool);
    const hr_hiring hiring = hr_demand_calls_for(pool);
    if (hiring == HR_HIRE_ON_STALL && pool->spare)
        return pool->spare->watching;
    return hiring == HR_HIRE_NOBODY ? HR_AT_ONCE : HR_NEVER;
}

static void call(hr_pool *pool, hr_sleeper *sleeper)
{
    hr_unlink(&sleeper->waiter.link);
    pool->searching++;
    hr_wake(&sleeper->waiter, &pool->lock);
}

static void call_spare(hr_pool *pool)
{
    pool->spare->watching = HR_AT_ONCE;
    pool->spare->idle_since = hr_now();
    hr_wake(&pool->spare->waiter, &pool->lock);
}

/* This avoids waking the first watcher, since the time that it watches for still needs a
 * watcher. */
bool hr_wake_sleeper(hr_pool *pool, int64_t time)
{
    hr_sleeper *const idle = first_of(&pool->idle);
    if (idle && (time == HR_AT_ONCE || !several_watch(pool)))
        call(pool, idle);
    else if (!hr_list_empty(&pool->watchers))
        call(pool, HR_CONTAINER(pool->watchers.prev, hr_sleeper, waiter.link));
    else if (pool->spare && hr_demand_calls_for(pool) == HR_HIRE_ON_STALL)
        call_spare(pool);
    else
        return false;
    return true;
}

void hr_wake_sleepers(hr_pool *pool)
{
    while (!nobody_sleeps(pool))
        hr_wake_sleeper(pool, HR_AT_ONCE);
    if (pool->spare)
        call_spare(pool);
    hr_pool_publish_look(pool);
}

void hr_unlist_sleeper(hr_pool *pool, hr_sleeper *sleeper)
{
    if (hr_linked(&sleeper->waiter.link))
        hr_unlink(&sleeper->waiter.link);
    else
        pool->searching--;
    hr_pool_publish_look(pool);
}

static void count_searching(hr_pool *pool, bool begins)
{
    hr_lock(&pool->lock);
    pool->searching = begins ? pool->searching + 1 : pool->searching - 1;
    hr_pool_publish_look(pool);
    hr_unlock(&pool->lock);
}

/* Spins in case more work is about to be submitted. `next` is what the run queue last said. */
static bool found_by_spinning(hr_pool *pool, hr_spin *spin, int64_t next)
{
    if (!hr_spin_begin(spin))
        return false;
    count_searching(pool, true);
    while (pool->run_queue->next(pool) == next && hr_spin_again(spin, HR_NEVER)) {
    }
    count_searching(pool, false);
    const bool found = pool->run_queue->next(pool) <= hr_now();
    hr_spin_end_thriftily(spin, found);
    return found;
}

/* On one CPU, a worker naps instead of spinning. If it went to sleep as usual, each task of a
 * stream would wake it, and it would take the CPU from the submitter every time. */
static bool found_by_napping(hr_pool *pool, int64_t now)
{
    hr_futex never_woken = 0;
    count_searching(pool, true);
    hr_futex_wait_punctually(&never_woken, 0, now + HR_SPIN_FOR);
    count_searching(pool, false);
    return pool->run_queue->next(pool) <= hr_now();
}

bool hr_spin_for_work(hr_pool *pool, hr_sleeper *sleeper, uint64_t runs, int64_t last_start)
{
    const int64_t now = hr_now();
    const int64_t ran = (int64_t)(runs - sleeper->runs);
    const bool dense = ran > 1 && now - sleeper->idle_since < ran * DENSE && !pool->clock;
    sleeper->nap_until = dense ? now + hr_min(pool->slack, NAP) : 0;
    if (ran > 0 || sleeper->idle_since == 0) {
        sleeper->idle_since = now;
        sleeper->runs = runs;
    }
    if (ran == 0 || pool->clock || atomic_load_explicit(&pool->overstaffed, memory_order_relaxed))
        return false;
    if (last_start != 0 && now - last_start > LONG_RUN)
        return false;
    const int64_t next = pool->run_queue->next(pool);
    if (next < now + 2 * HR_SPIN_FOR) /* never toward a deadline */
        return false;
    return dense && ran >= STREAM && !hr_spinning_can_pay()
               ? found_by_napping(pool, now)
               : found_by_spinning(pool, &sleeper->spin, next);
}

/* Tries to let a worker leave, once it has been idle for its keep-alive. Returns false if the pool
 * still needs it. */
static bool retire(hr_pool *pool, bool watched)
{
    /* Publish the smaller pool first, so that no submit which skips the pool's lock can count on
     * this worker. */
    const bool lingering = atomic_exchange_explicit(&pool->lingering, true, memory_order_relaxed);
    pool->threads--;
    hr_pool_publish(pool);
    if (hr_can_do_without(pool, hr_pool_tally(pool), watched)) {
        atomic_store_explicit(&pool->lingering, lingering, memory_order_relaxed);
        return true;
    }
    pool->threads++;
    hr_pool_publish(pool);
    return false;
}

/* Returns the run queue's `wake_time`, given that it has just returned `next`. If the worker is
 * going to nap for nearly all of the slack, there is no need to ask it. */
static int64_t wake_time(const hr_pool *pool, const hr_sleeper *sleeper, int64_t next,
                         int64_t after)
{
    const bool naps = sleeper->nap_until > next && pool->slack <= NAP + NAP / 8;
    if (pool->slack > 0 && next != HR_NEVER && !naps)
        return pool->run_queue->wake_time(pool, after);
    return after == HR_AT_ONCE ? next : HR_NEVER;
}

static hr_awakening sleep_listed(hr_pool *pool, hr_sleeper *sleeper)
{
    const int64_t next = pool->run_queue->next(pool); /* after publishing: see `next_look` */
    if (next <= hr_clock_now(pool->clock)) {
        hr_note_fresh_worker(pool, false);
        return HR_WORK;
    }
    /* This looks at the run queue too. Any earlier, it could see a task that is then cancelled, and
     * nothing would wake this worker to ask again. */
    if (hr_idle_worker_hides_deadlock(pool)) {
        pool->threads--;
        return HR_LEAVE;
    }
    int64_t until = wake_time(pool, sleeper, next, HR_AT_ONCE);
    const bool watched = until >= watched_until(pool);

    int64_t leave_at = hr_leave_time(pool, sleeper->idle_since);
    if (leave_at != HR_NEVER && leave_at <= hr_now()) {
        if (retire(pool, watched))
            return HR_LEAVE;
        leave_at = HR_NEVER;
    }

    if (watched) {
        const bool backs_up = until != HR_NEVER && !several_watch(pool);
        until = backs_up ? wake_time(pool, sleeper, next, watched_until(pool)) : HR_NEVER;
    }
    if (until != HR_NEVER) {
        hr_unlink(&sleeper->waiter.link);
        (watched ? hr_list_append : hr_list_prepend)(&pool->watchers, &sleeper->waiter.link);
        sleeper->watching = until;
        hr_pool_publish_look(pool);
    }
    hr_limit limit = hr_until_on(pool->clock, hr_max(until, sleeper->nap_until));
    const int64_t chore = pool->slack > 0 ? pool->run_queue->begin_sleep(pool) : HR_NEVER;
    limit.until = hr_min(limit.until, hr_min(leave_at, chore));
    limit.punctual = until != HR_NEVER && !pool->clock;
    hr_wait(&sleeper->waiter, &pool->lock, limit);
    if (chore != HR_NEVER)
        pool->run_queue->end_sleep(pool);
    sleeper->nap_until = 0;
    return HR_LOOK_AGAIN;
}

hr_awakening hr_sleep(hr_pool *pool, hr_sleeper *sleeper)
{
    hr_list_prepend(&pool->idle, &sleeper->waiter.link);
    hr_pool_publish_look(pool);
    const hr_awakening awakening = sleep_listed(pool, sleeper);
    hr_unlist_sleeper(pool, sleeper);
    return awakening;
}
