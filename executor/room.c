#include "executor/room.h"

#include "base/spin.h"
#include "executor/deadlock.h"

enum {
    MOST_TO_SPIN_FOR = 64,    /* the largest batch under caller-runs, which cannot sleep instead */
    FEWEST_TO_SLEEP_FOR = 32, /* for a smaller batch, the timeout costs more than it saves */
};

static const int64_t LONGEST_SPIN = 8 * HR_US; /* about what it costs to sleep and be woken */
static const int64_t PATIENCE = HR_MS;

/* Returns how much room the submitter can wait for without delaying any task, or 0. Needs the
 * shard's lock. */
static size_t batch_for(const hr_shard *shard, const hr_request *request)
{
    const hr_pool *const pool = shard->pool;
    const bool can_wait = pool->run_queue->collect && hr_list_empty(&shard->blocked) &&
                          shard->parked == 0 && !request->held && !hr_request_group(request) &&
                          !hr_serving_frame(pool); /* a worker has tasks to run */
    const size_t half = can_wait ? pool->capacity / 2 : 0;
    if (pool->rejection == HORAE_REJECT_CALLER_RUNS)
        return half < MOST_TO_SPIN_FOR ? half : MOST_TO_SPIN_FOR;
    return pool->rejection == HORAE_REJECT_BLOCK ? half : 0;
}

/* Needs the shard's lock. */
static void await_room(hr_shard *shard, size_t batch)
{
    atomic_store_explicit(&shard->room_awaited, batch, memory_order_relaxed);
    if (shard->pool->run_queue->collect)
        shard->pool->run_queue->collect(shard);
}

static bool batch_has_come(const hr_shard *shard)
{
    return atomic_load_explicit(&shard->room_awaited, memory_order_relaxed) == 0;
}

bool hr_spin_for_room(hr_shard *shard, const hr_request *request)
{
    static _Thread_local hr_spin spin;
    const bool is_full =
        atomic_load_explicit(&shard->pool->open_capacity, memory_order_relaxed) > 0;
    const size_t batch = is_full ? batch_for(shard, request) : 0;
    if (batch == 0 || !hr_spin_begin(&spin))
        return false;
    await_room(shard, batch);
    hr_unlock(&shard->task_set.lock);
    while (!batch_has_come(shard) && hr_spin_again(&spin, spin.started + LONGEST_SPIN)) {
    }
    hr_spin_end(&spin, batch_has_come(shard));
    hr_lock(&shard->task_set.lock);
    return true;
}

horae_status hr_block_for_room(hr_admission *self)
{
    hr_pool *const pool = self->pool;
    hr_shard *const shard = self->shard;
    if (self->blocking != HORAE_OK)
        return hr_admission_unlock(self, self->blocking);
    size_t batch = batch_for(shard, self->request);
    if (self->has_blocked || shard->room_comes_slowly || batch < FEWEST_TO_SLEEP_FOR)
        batch = 0;
    self->has_blocked = true;
    /* Join the list now, so that no wake-up is missed while the locks are released. */
    hr_waiter waiter = {0};
    hr_list_append(&shard->blocked, &waiter.link);
    await_room(shard, batch);
    hr_unlock(&shard->task_set.lock);
    hr_unlock(&pool->lock);
    const int64_t began = hr_now();
    const int64_t until = hr_min(self->block_until, batch > 0 ? began + PATIENCE : HR_NEVER);
    const bool untimed = until == HR_NEVER;
    const bool can_end =
        !untimed || hr_pool_begin_wait(pool, (hr_awaited){.shard = shard, .waiter = &waiter});

    hr_lock(&shard->task_set.lock);
    horae_status status = can_end ? HORAE_OK : HORAE_DEADLOCK;
    if (can_end && hr_linked(&waiter.link)) /* room is freed as the pool's clock moves */
        status = hr_wait(&waiter, &shard->task_set.lock, hr_also_on(hr_until(until), pool->clock));
    if (hr_linked(&waiter.link)) {
        hr_unlink(&waiter.link);
        self->blocking = status == HORAE_TIMED_OUT && until < self->block_until ? HORAE_OK : status;
    }
    if (batch == 0)
        shard->room_comes_slowly = hr_now() - began >= PATIENCE / 2;
    hr_unlock(&shard->task_set.lock);

    if (untimed && can_end)
        hr_pool_end_wait(pool);
    hr_lock(&pool->lock);
    self->again = true;
    return HORAE_OK;
}
