/* horae_future_cancel_after: a timeout that cancels a future, and is lifted when that is done. */
#include <stdlib.h>

#include "base/references.h"
#include "futures/listener.h"
#include "scheduled/timeouts.h"

/* It has two references. One is dropped when the timeout has ended or been withdrawn. The other is
 * dropped when the listener has fired, or has been kept from firing. */
typedef struct {
    hr_timeout timeout;
    hr_listener listener;
    atomic_size_t references;
    hr_pool *pool; /* retained, since the listener may fire after the scheduler is destroyed */
} future_timeout;

static void release(future_timeout *self)
{
    if (!hr_drop_reference(&self->references))
        return;
    hr_pool_release(self->pool);
    free(self);
}

static void end(hr_timeout *timeout, bool expired)
{
    future_timeout *const self = HR_CONTAINER(timeout, future_timeout, timeout);
    if (expired)
        horae_future_cancel(self->listener.followed);
    if (hr_listener_detach(&self->listener))
        hr_drop_reference(&self->references); /* the listener's, which is never the last here */
    release(self);
}

static void lift(hr_listener *listener)
{
    future_timeout *const self = HR_CONTAINER(listener, future_timeout, listener);
    if (hr_timeout_withdraw(&self->timeout)) {
        hr_listener_detach(listener);
        hr_drop_reference(&self->references); /* the timeout's, which is never the last here */
    }
    release(self);
}

horae_status horae_future_cancel_after(horae_future *future, horae_scheduler *scheduler,
                                       horae_duration timeout)
{
    if (!future || !scheduler)
        return HORAE_INVALID;
    hr_pool *const pool = &scheduler->pool;
    if (hr_pool_inherited(pool) || hr_pool_closing(pool) != HR_NOT_CLOSING ||
        !hr_task_can_end(future))
        return HORAE_SHUT_DOWN;
    if (horae_future_is_done(future))
        return HORAE_OK;
    future_timeout *const self = malloc(sizeof *self);
    if (!self)
        return HORAE_NO_MEMORY;
    self->timeout = (hr_timeout){.end = end};
    hr_listener_init(&self->listener, future, NULL, lift, HR_LISTENER_QUIET);
    self->listener.ignores_outcome = true;
    atomic_init(&self->references, 2);
    self->pool = hr_pool_retain(pool);
    /* The timeout may act at once, and the future's cleanup may release the caller's reference. */
    horae_future_retain(future);
    const int64_t now = hr_clock_now(pool->clock);
    const horae_status status = hr_timeout_set(scheduler, scheduler->caller_driven, &self->timeout,
                                               now, hr_after(now, timeout));
    if (status == HORAE_OK) {
        hr_listener_attach(&self->listener);
    } else {
        horae_future_release(future);
        hr_pool_release(pool);
        free(self);
    }
    horae_future_release(future);
    return status;
}
