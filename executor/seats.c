#include "executor/seats.h"

#include "base/spin.h"
#include "executor/deadlock.h"

enum {
    MOST_TO_SPIN_FOR = 64,    /* seats, for a submitter that cannot sleep instead */
    FEWEST_TO_SLEEP_FOR = 32, /* or the timer costs more than the wake-ups that it saves */
};

static const int64_t LONGEST_SPIN = 8 * HR_US; /* about what it costs to sleep and be woken */
static const int64_t PATIENCE = HR_MS;

/* Lane's lock held. How many seats the submitter can wait for at no cost to anyone, or 0. */
static size_t batch_for(const hr_lane *lane, const hr_request *request)
{
    const hr_pool *const pool = lane->pool;
    const bool can_wait = pool->source->collect && hr_list_empty(&lane->blocked) &&
                          lane->parked == 0 && !request->held && !hr_request_group(request) &&
                          !hr_serving_frame(pool); /* a worker has tasks to run */
    const size_t half = can_wait ? pool->capacity / 2 : 0;
    if (pool->rejection == HORAE_REJECT_CALLER_RUNS)
        return half < MOST_TO_SPIN_FOR ? half : MOST_TO_SPIN_FOR;
    return pool->rejection == HORAE_REJECT_BLOCK ? half : 0;
}

/* Lane's lock held. */
static void await_seats(hr_lane *lane, size_t batch)
{
    atomic_store_explicit(&lane->seats_awaited, batch, memory_order_relaxed);
    if (lane->pool->source->collect)
        lane->pool->source->collect(lane);
}

static bool batch_has_come(const hr_lane *lane)
{
    return atomic_load_explicit(&lane->seats_awaited, memory_order_relaxed) == 0;
}

bool hr_spin_for_seats(hr_lane *lane, const hr_request *request)
{
    static _Thread_local hr_spin spin;
    const bool is_full = atomic_load_explicit(&lane->pool->open_seats, memory_order_relaxed) > 0;
    const size_t batch = is_full ? batch_for(lane, request) : 0;
    if (batch == 0 || !hr_spin_begin(&spin))
        return false;
    await_seats(lane, batch);
    hr_unlock(&lane->home.lock);
    while (!batch_has_come(lane) && hr_spin_again(&spin, spin.started + LONGEST_SPIN)) {
    }
    hr_spin_end(&spin, batch_has_come(lane));
    hr_lock(&lane->home.lock);
    return true;
}

horae_status hr_block_for_seat(hr_admission *self)
{
    hr_pool *const pool = self->pool;
    hr_lane *const lane = self->lane;
    if (self->blocking != HORAE_OK)
        return hr_admission_unlock(self, self->blocking);
    size_t batch = batch_for(lane, self->request);
    if (self->has_blocked || lane->seats_come_slowly || batch < FEWEST_TO_SLEEP_FOR)
        batch = 0;
    self->has_blocked = true;
    /* In the list from now, so that no wake-up is missed while the locks are released. */
    hr_waiter waiter = {0};
    hr_list_append(&lane->blocked, &waiter.link);
    await_seats(lane, batch);
    hr_unlock(&lane->home.lock);
    hr_unlock(&pool->lock);
    const int64_t began = hr_now();
    const int64_t until = hr_min(self->block_until, batch > 0 ? began + PATIENCE : HR_NEVER);
    const bool untimed = until == HR_NEVER;
    const bool can_end =
        !untimed || hr_pool_begin_wait(pool, (hr_awaited){.lane = lane, .waiter = &waiter});

    hr_lock(&lane->home.lock);
    horae_status status = can_end ? HORAE_OK : HORAE_DEADLOCK;
    if (can_end && hr_linked(&waiter.link)) /* seats are freed as the pool's clock moves */
        status = hr_wait(&waiter, &lane->home.lock, hr_also_on(hr_until(until), pool->clock));
    if (hr_linked(&waiter.link)) {
        hr_unlink(&waiter.link);
        self->blocking = status == HORAE_TIMED_OUT && until < self->block_until ? HORAE_OK : status;
    }
    if (batch == 0)
        lane->seats_come_slowly = hr_now() - began >= PATIENCE / 2;
    hr_unlock(&lane->home.lock);

    if (untimed && can_end)
        hr_pool_end_wait(pool);
    hr_lock(&pool->lock);
    self->again = true;
    return HORAE_OK;
}
