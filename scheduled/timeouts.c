#include "scheduled/timeouts.h"

#include <stdlib.h>
#include <string.h>

#include "executor/submit.h"
#include "futures/future.h"

static horae_status new_timeouts(const hr_pool *pool, bool in_loop, horae_scheduler **made)
{
    const horae_scheduler_options options = {.threads = !in_loop,
                                             .keep_alive = horae_seconds(in_loop ? 0 : 60),
                                             .caller_driven = in_loop,
                                             .clock = pool->clock,
                                             .slack = hr_scheduler_of(pool)->slack};
    const horae_status status = horae_scheduler_create(&options, made);
    if (status != HORAE_OK)
        return status;
    /* Stop hooks and cleanups run on its thread, so that is made as the user's workers are. */
    static const char name[] = "horae-timeout";
    (*made)->pool.thread_plan = pool->thread_plan;
    memcpy((*made)->pool.thread_plan.name, name, sizeof name);
    return HORAE_OK;
}

static horae_scheduler *existing(horae_scheduler *scheduler, bool in_loop)
{
    hr_lock(&scheduler->lock);
    horae_scheduler *const timeouts = scheduler->timeouts[in_loop];
    hr_unlock(&scheduler->lock);
    return timeouts;
}

static horae_status find_or_make(horae_scheduler *scheduler, bool in_loop,
                                 horae_scheduler **timeouts)
{
    *timeouts = existing(scheduler, in_loop);
    if (*timeouts)
        return HORAE_OK;
    horae_scheduler *made;
    const horae_status status = new_timeouts(&scheduler->pool, in_loop, &made);
    hr_lock(&scheduler->lock);
    if (made && !scheduler->timeouts[in_loop] &&
        (!in_loop || hr_poller_include(&scheduler->poller, &made->poller)))
        scheduler->timeouts[in_loop] = made;
    *timeouts = scheduler->timeouts[in_loop];
    hr_unlock(&scheduler->lock);
    if (*timeouts != made)
        horae_scheduler_destroy(made);
    if (*timeouts)
        return HORAE_OK;
    return status != HORAE_OK ? status : HORAE_NO_MEMORY;
}

void hr_run_loop_timeouts(horae_scheduler *scheduler)
{
    horae_scheduler *const timeouts = existing(scheduler, true);
    if (timeouts)
        horae_scheduler_run_due(timeouts, 0, NULL);
}

void hr_timeouts_close(horae_scheduler *scheduler)
{
    horae_scheduler_destroy(existing(scheduler, false));
    horae_scheduler_destroy(existing(scheduler, true));
}

static int stop_run(void *arg, horae_run *own)
{
    (void)own;
    horae_run *const run = arg;
    if (hr_stop_request(&run->stop, HR_STOP_TIMED_OUT))
        hr_deliver_stop(run);
    return 0;
}

horae_status hr_time_out_run(horae_scheduler *scheduler, horae_run *run, bool in_loop,
                             horae_future **timer)
{
    horae_scheduler *timeouts;
    const horae_status status = find_or_make(scheduler, in_loop, &timeouts);
    const horae_duration left = horae_ns(run->stop.deadline - hr_clock_now(run->stop.clock));
    const horae_task task = {.fn = stop_run, .arg = run};
    return timeouts ? horae_schedule(timeouts, task, left, timer) : status;
}

void hr_lift_run_timeout(horae_future **timer)
{
    if (!*timer)
        return;
    horae_future_cancel_and_wait(*timer);
    horae_future_release(*timer);
    *timer = NULL;
}

/* A timer that follows the future which it is to cancel, and is lifted when that is done. */
typedef struct {
    hr_full_task full;
    hr_listener listener;
} future_timeout;

static int cancel_source(void *arg, horae_run *run)
{
    (void)arg;
    horae_future_cancel(horae_run_source(run));
    return 0;
}

static void lift(hr_listener *listener)
{
    hr_task *const timer = listener->target;
    horae_future_cancel_if_waiting(timer);
    horae_future_release(timer);
}

static horae_status set_future_timeout(hr_pool *timeouts, horae_future *future,
                                       horae_duration delay)
{
    const horae_task task = {.fn = cancel_source};
    hr_full_task *const full = hr_full_task_new(sizeof(future_timeout), &task, NULL);
    if (!full)
        return HORAE_NO_MEMORY;
    hr_listener *const listener = &HR_CONTAINER(full, future_timeout, full)->listener;
    hr_listener_init(full->follows = listener, future, &full->task, lift, HR_LISTENER_QUIET);
    full->follow_count = 1;
    listener->ignores_outcome = true;
    hr_request request = hr_request_after(timeouts, &task, delay, NULL);
    request.full = full;
    horae_future_retain(future); /* the timer may fire, and its cleanup release the caller's */
    bool accepted;
    const horae_status status = hr_pool_offer(timeouts, &request, &accepted);
    if (accepted) {
        hr_listener_attach(listener);
    } else {
        horae_future_release(future);
        free(full);
    }
    horae_future_release(future);
    return status;
}

horae_status horae_future_cancel_after(horae_future *future, horae_scheduler *scheduler,
                                       horae_duration timeout)
{
    if (!future || !scheduler)
        return HORAE_INVALID;
    const hr_pool *const pool = &scheduler->pool;
    if (hr_pool_inherited(pool) || hr_pool_closing(pool) != HR_NOT_CLOSING ||
        !hr_task_can_end(future))
        return HORAE_SHUT_DOWN;
    if (horae_future_is_done(future))
        return HORAE_OK;
    horae_scheduler *timeouts;
    const horae_status status = find_or_make(scheduler, scheduler->caller_driven, &timeouts);
    return timeouts ? set_future_timeout(&timeouts->pool, future, timeout) : status;
}
