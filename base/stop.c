#include "base/stop.h"

_Thread_local hr_stop *hr_stop_current;

void hr_stop_init(hr_stop *stop, horae_clock *clock)
{
    *stop = (hr_stop){.clock = clock, .deadline = HR_NEVER, .lock = HR_MUTEX_INIT(HR_RANK_STOP)};
    hr_list_init(&stop->clearers);
}

/* announce and take_hook are called with the token's lock held. */
static void announce(hr_stop *stop, unsigned reason)
{
    hr_note_release(&stop->reasons);
    /* Pairs with hr_stop_reasons. */
    atomic_fetch_or_explicit(&stop->reasons, reason, memory_order_release);
    if (stop->waiter)
        hr_wake(stop->waiter, &stop->lock);
}

static bool take_hook(hr_stop *stop)
{
    const bool call =
        stop->hook && !stop->calling && atomic_load_explicit(&stop->reasons, memory_order_relaxed);
    stop->calling |= call;
    return call;
}

void hr_stop_announce(hr_stop *stop, unsigned reason)
{
    hr_lock(&stop->lock);
    announce(stop, reason);
    hr_unlock(&stop->lock);
}

bool hr_stop_take_hook(hr_stop *stop)
{
    hr_lock(&stop->lock);
    const bool call = take_hook(stop);
    hr_unlock(&stop->lock);
    return call;
}

bool hr_stop_request(hr_stop *stop, unsigned reason)
{
    hr_lock(&stop->lock);
    announce(stop, reason);
    const bool call = take_hook(stop);
    hr_unlock(&stop->lock);
    return call;
}

void hr_stop_call_hook(hr_stop *stop)
{
    hr_witness_no_locks();
    stop->hook(stop->hook_arg); /* neither changes while `calling` */
    hr_lock(&stop->lock);
    stop->hook = NULL;
    stop->calling = false;
    hr_wake_all(&stop->clearers, &stop->lock);
    hr_unlock(&stop->lock);
}

void hr_stop_set_hook(hr_stop *stop, void (*hook)(void *arg), void *arg)
{
    hr_lock(&stop->lock);
    while (stop->calling)
        hr_wait_in(&stop->clearers, &stop->lock, HR_UNTIL_WOKEN);
    const bool call = hook && hr_stop_reasons(stop);
    stop->hook = call ? NULL : hook;
    stop->hook_arg = arg;
    stop->hooked = stop->hook != NULL;
    hr_unlock(&stop->lock);
    if (call)
        hook(arg);
}

unsigned hr_stop_reset(hr_stop *stop)
{
    const unsigned reasons = atomic_load_explicit(&stop->reasons, memory_order_relaxed);
    if (reasons)
        atomic_fetch_and_explicit(&stop->reasons, HR_STOP_HALTED, memory_order_relaxed);
    return reasons;
}
