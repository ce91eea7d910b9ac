#include "base/wait.h"

#include "base/stop.h"

enum { AWAKE, ASLEEP, WOKEN };

/* Returns true if the thread is asleep in the kernel, or about to be, and so needs a futex wake. */
static bool mark_woken(hr_waiter *waiter)
{
    /* Relaxed: the waiter takes the waker's lock before it reads anything. */
    return atomic_exchange_explicit(&waiter->state, WOKEN, memory_order_relaxed) == ASLEEP;
}

static void ring(hr_alarm *alarm)
{
    hr_waiter *const waiter = HR_CONTAINER(alarm, hr_waiter, alarm);
    if (mark_woken(waiter))
        hr_futex_wake(&waiter->state);
}

void hr_wake(hr_waiter *waiter, hr_mutex *lock)
{
    if (waiter->clock)
        hr_alarm_cancel(waiter->clock, &waiter->alarm);
    if (mark_woken(waiter))
        hr_wake_on_unlock(lock, &waiter->state);
}

static void park(hr_waiter *waiter, const hr_limit *limit)
{
    uint32_t expected = AWAKE;
    if (!atomic_compare_exchange_strong_explicit(&waiter->state, &expected, ASLEEP,
                                                 memory_order_relaxed, memory_order_relaxed))
        return;
    hr_chaos();
    bool (*const wait)(hr_futex *, uint32_t, int64_t) =
        limit->punctual ? hr_futex_wait_punctually : hr_futex_wait;
    while (wait(&waiter->state, ASLEEP, limit->until) &&
           atomic_load_explicit(&waiter->state, memory_order_relaxed) == ASLEEP) {
    }
}

static bool expired(const hr_limit *limit)
{
    if (limit->clock && hr_clock_now(limit->clock) >= limit->clock_until)
        return true;
    return limit->until != HR_NEVER && hr_now() >= limit->until;
}

/* A run's timeout needs no timer: each wait in the run simply ends no later than it. */
static hr_limit within_run(hr_limit limit, const hr_stop *stop)
{
    if (!stop || stop->deadline == HR_NEVER)
        return limit;
    if (!stop->clock) {
        limit.until = hr_min(limit.until, stop->deadline);
        return limit;
    }
    if (!limit.clock)
        limit.clock_until = HR_NEVER;
    else if (limit.clock != stop->clock)
        return limit; /* a thread can wait on only one manual clock */
    limit.clock = stop->clock;
    limit.clock_until = hr_min(limit.clock_until, stop->deadline);
    return limit;
}

/* Registers the waiter with the stop token and the manual clock. Both happen under the token's
 * lock, so a request to stop sees both or neither. Returns false if the run has already been asked
 * to stop. */
static bool enrol(hr_waiter *waiter, hr_stop *stop, const hr_limit *limit)
{
    atomic_store_explicit(&waiter->state, AWAKE, memory_order_relaxed);
    waiter->clock = limit->clock;
    waiter->alarm.ring = ring;
    waiter->alarm.after_others = limit->after_others;
    if (stop) {
        hr_lock(&stop->lock);
        if (hr_stop_reasons(stop)) {
            hr_unlock(&stop->lock);
            return false;
        }
        stop->waiter = waiter;
    }
    if (limit->clock)
        hr_alarm_rest(limit->clock, &waiter->alarm, limit->clock_until);
    if (stop)
        hr_unlock(&stop->lock);
    return true;
}

static void withdraw(hr_waiter *waiter, hr_stop *stop)
{
    if (waiter->clock)
        hr_alarm_cancel(waiter->clock, &waiter->alarm);
    if (stop) {
        hr_lock(&stop->lock);
        stop->waiter = NULL;
        hr_unlock(&stop->lock);
    }
}

horae_status hr_wait(hr_waiter *waiter, hr_mutex *lock, hr_limit limit)
{
    if (limit.until == HR_AT_ONCE)
        return HORAE_TIMED_OUT;
    hr_stop *const stop = limit.uninterruptible ? NULL : hr_stop_current;
    const hr_limit earliest = within_run(limit, stop);
    if (enrol(waiter, stop, &earliest)) {
        hr_unlock(lock);
        hr_witness_no_locks();
        park(waiter, &earliest);
        withdraw(waiter, stop);
        hr_lock(lock);
    }
    if (stop && hr_stop_reasons(stop))
        return HORAE_INTERRUPTED;
    return expired(&limit) ? HORAE_TIMED_OUT : HORAE_OK;
}

horae_status hr_wait_in(hr_link *list, hr_mutex *lock, hr_limit limit)
{
    hr_waiter waiter = {0};
    hr_list_append(list, &waiter.link);
    const horae_status status = hr_wait(&waiter, lock, limit);
    if (!hr_linked(&waiter.link))
        return HORAE_OK;
    hr_unlink(&waiter.link);
    return status;
}

bool hr_wake_first(hr_link *list, hr_mutex *lock)
{
    if (hr_list_empty(list))
        return false;
    hr_waiter *const waiter = HR_CONTAINER(list->next, hr_waiter, link);
    hr_unlink(&waiter->link);
    hr_wake(waiter, lock);
    return true;
}

void hr_wake_all(hr_link *list, hr_mutex *lock)
{
    while (hr_wake_first(list, lock)) {
    }
}
