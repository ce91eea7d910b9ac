/* Shutdown, termination and destruction. */
#include "executor/shutdown.h"

#include "executor/group_drop.h"
#include "executor/sleep.h"
#include "futures/future.h"

/* A list of dropped tasks for each shard. Each shard's lock guards its own list. */
typedef struct {
    hr_link of_shard[HR_MOST_SHARDS];
} dropped_tasks;

/* Cancels the tasks that must not run, and returns how many there were. Needs the pool's lock. */
static size_t cancel_all(hr_pool *pool, bool held_too, bool to_be_offered, dropped_tasks *dropped)
{
    size_t count = 0;
    for (unsigned i = 0; i < pool->shard_count; i++) {
        hr_shard *const shard = pool->shards[i];
        hr_link *const list = &dropped->of_shard[i];
        hr_list_init(list);
        hr_lock(&shard->task_set.lock);
        pool->run_queue->cancel_at_close(shard, list);
        if (held_too)
            hr_shard_cancel_held(shard, list);
        for (const hr_link *link = list->next; link != list; link = link->next)
            count++;
        if (shard->group_drop)
            shard->group_drop->close(shard, list, to_be_offered);
        hr_unlock(&shard->task_set.lock);
    }
    /* Cancelling tasks may have let others through a gate. */
    hr_pool_wake(pool, pool->run_queue->next(pool), false);
    return count;
}

/* Needs the pool's lock, and releases it meanwhile. */
static void drop(hr_pool *pool, dropped_tasks *dropped, const hr_taker *taker)
{
    hr_frame frame = {.owner = pool, .drops = true};
    hr_unlock(&pool->lock);
    hr_frame_enter(&frame);
    for (unsigned i = 0; i < pool->shard_count; i++)
        hr_shard_drop_all(pool->shards[i], &dropped->of_shard[i], taker);
    hr_frame_leave(&frame);
    hr_lock(&pool->lock);
}

bool hr_pool_halt_runs(hr_pool *pool)
{
    for (hr_link *link = pool->runners.next; link != &pool->runners; link = link->next)
        hr_stop_announce(&HR_CONTAINER(link, hr_runner, link)->run.stop, HR_STOP_HALTED);
    bool unlocked = false;
    /* Each runner moves to the back of the list as it is visited. So the walk misses none if others
     * come and go while the lock is released. */
    for (unsigned left = pool->present; left > 0 && pool->present > 0; left--) {
        hr_link *const link = pool->runners.next;
        horae_run *const run = &HR_CONTAINER(link, hr_runner, link)->run;
        hr_unlink(link);
        hr_list_append(&pool->runners, link);
        if (hr_stop_request(&run->stop, HR_STOP_HALTED)) {
            hr_frame frame = {.owner = pool, .drops = true};
            hr_unlock(&pool->lock);
            hr_frame_enter(&frame);
            hr_deliver_stop(run);
            hr_frame_leave(&frame);
            hr_lock(&pool->lock);
            unlocked = true;
        }
    }
    return unlocked;
}

size_t hr_pool_close(hr_pool *pool, hr_closing closing, const hr_taker *taker)
{
    if (closing <= hr_pool_closing(pool) || pool->state >= HORAE_STATE_TIDYING)
        return 0;
    atomic_store_explicit(&pool->closing, closing, memory_order_relaxed);
    pool->state = closing == HR_CLOSE_NOW ? HORAE_STATE_STOP : HORAE_STATE_SHUTDOWN;
    hr_pool_publish(pool);
    hr_pool_wake_blocked(pool);
    dropped_tasks dropped;
    const size_t count = cancel_all(pool, closing == HR_CLOSE_NOW, taker != NULL, &dropped);
    if (closing == HR_CLOSE_NOW)
        hr_pool_halt_runs(pool);
    drop(pool, &dropped, taker);
    return count;
}

bool hr_pool_check(hr_pool *pool)
{
    const bool running = pool->state == HORAE_STATE_RUNNING;
    if (running && !atomic_load_explicit(&pool->lingering, memory_order_relaxed))
        return false;
    hr_tally tally = hr_pool_tally(pool);
    /* Destroy lets the pool's last tasks trigger their continuations. Once only continuations are
     * left and every worker is idle, it drops them instead of waiting for their sources. */
    if (pool->destroyed && tally.held > 0 && tally.held == tally.live &&
        pool->resting + (pool->spare != NULL) == pool->present) {
        dropped_tasks dropped;
        cancel_all(pool, true, false, &dropped);
        drop(pool, &dropped, NULL);
        tally = hr_pool_tally(pool);
    }
    if (tally.live > 0)
        return false;
    atomic_store_explicit(&pool->lingering, false, memory_order_relaxed);
    hr_wake_sleepers(pool);
    return !running;
}

/* Needs the pool's lock, and releases it to call the hook. */
static void terminate(hr_pool *pool)
{
    pool->state = HORAE_STATE_TIDYING;
    hr_pool_publish(pool);
    if (pool->hooks.terminated) {
        hr_frame frame = {.owner = pool};
        hr_unlock(&pool->lock);
        hr_frame_enter(&frame);
        pool->hooks.terminated(pool->hooks.context);
        hr_frame_leave(&frame);
        hr_lock(&pool->lock);
    }
    pool->state = HORAE_STATE_TERMINATED;
    hr_wake_all(&pool->waiters, &pool->lock);
}

/* A driver may still enlist a runner after the pool has terminated. */
static bool is_at_rest(const hr_pool *pool)
{
    return pool->state == HORAE_STATE_TERMINATED && pool->present == 0;
}

/* Is called once, with no lock, when the pool is at rest and has been destroyed. */
static void dispose(hr_pool *pool, bool join)
{
    if (pool->has_leaver && join)
        pthread_join(pool->leaver, NULL);
    else if (pool->has_leaver)
        pthread_detach(pool->leaver);
    if (pool->run_queue->close)
        pool->run_queue->close(pool);
    for (unsigned i = 0; i < pool->shard_count; i++) {
        hr_task_set *const task_set = &pool->shards[i]->task_set;
        hr_lock(&task_set->lock);
        task_set->closed = true;
        const bool deserted = task_set->tasks == 0;
        hr_unlock(&task_set->lock);
        if (deserted)
            hr_pool_release(pool);
    }
    hr_pool_release(pool); /* the user's reference */
}

static void check_and_terminate(hr_pool *pool)
{
    if (hr_pool_check(pool) && pool->present == 0 && pool->state < HORAE_STATE_TIDYING)
        terminate(pool);
}

static bool drain(hr_pool *pool)
{
    return pool->driver->drain && pool->driver->drain(pool);
}

void hr_pool_check_and_leave(hr_pool *pool)
{
    do
        check_and_terminate(pool);
    while (pool->abandoned && drain(pool));
    const bool disposes = pool->abandoned && is_at_rest(pool);
    if (disposes)
        pool->abandoned = false;
    hr_unlock(&pool->lock);
    if (disposes)
        dispose(pool, false);
    hr_pool_release(pool);
}

void horae_executor_destroy(horae_executor *executor)
{
    hr_pool *const pool = executor;
    if (!hr_pool_enter(pool))
        return;
    pool->destroyed = true;
    hr_pool_close(pool, HR_CLOSE_DESTROY, NULL);
    if (hr_inside_owner(pool)) {
        pool->abandoned = true;
        hr_pool_check_and_leave(pool);
        return;
    }
    for (check_and_terminate(pool); !is_at_rest(pool); check_and_terminate(pool))
        if (!drain(pool))
            hr_wait_in(&pool->waiters, &pool->lock, HR_UNTIL_WOKEN);
    hr_unlock(&pool->lock);
    dispose(pool, true);
    hr_pool_release(pool);
}
