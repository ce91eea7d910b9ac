/* The calls on a future. */
#include "futures/future.h"

#include "base/spin.h"
#include "futures/listener.h"
#include "futures/out.h"
#include "futures/run.h"

bool horae_future_is_done(const horae_future *future)
{
    return future && hr_task_phase(future) == HR_DONE;
}

static bool done_after_spinning(const hr_task *task, int64_t until)
{
    static _Thread_local hr_spin spin;
    if (hr_interrupted() || !hr_spin_begin(&spin))
        return false;
    while (!horae_future_is_done(task) && hr_spin_again(&spin, until)) {
    }
    const bool done = horae_future_is_done(task);
    hr_spin_end(&spin, done);
    return done;
}

static horae_status sleep_until_done(hr_task_set *task_set, hr_task *task, hr_limit limit)
{
    hr_waiter waiter = {0};
    hr_listener listener = {.waiter = &waiter};
    horae_status status = HORAE_OK;
    hr_lock(&task_set->lock);
    if (hr_task_phase(task) != HR_DONE)
        LIST_INSERT_HEAD(&task->listeners, &listener, link);
    while (status == HORAE_OK && hr_task_phase(task) != HR_DONE)
        status = hr_wait(&waiter, &task_set->lock, hr_also_on(limit, task_set->clock));
    if (hr_task_phase(task) == HR_DONE)
        status = HORAE_OK;
    else
        LIST_REMOVE(&listener, link);
    hr_unlock(&task_set->lock);
    return status;
}

static bool is_ahead_of(const hr_frame *frame, const void *task)
{
    hr_task_set *const task_set = hr_task_set_of(task);
    return hr_frame_task(frame) && task_set->ops->is_behind(task_set, task, hr_frame_task(frame));
}

static horae_status sleep_unless_deadlocked(hr_task *task, hr_limit limit)
{
    hr_task *const needed = hr_retain_prerequisite(task);
    hr_task_set *const owner = needed && hr_task_can_end(needed) ? hr_task_set_of(needed) : NULL;
    horae_status status = HORAE_DEADLOCK;
    if (!owner ||
        (!hr_holds_up(is_ahead_of, needed) && owner->ops->begin_wait(owner, needed, task))) {
        status = sleep_until_done(hr_task_set_of(task), task, limit);
        if (owner)
            owner->ops->end_wait(owner);
    }
    horae_future_release(needed);
    return horae_future_is_done(task) ? HORAE_OK : status;
}

/* It may be this very thread that was going to end the task. */
static void catch_up(hr_task_set *task_set, hr_task *task)
{
    const bool dropping = hr_dropping(task_set->owner);
    if (dropping) {
        hr_lock(&task_set->lock);
        hr_deliver_announced_stop(task_set, task);
        hr_unlock(&task_set->lock);
    }
    hr_listeners_catch_up(task);
    if (!dropping)
        return;
    task_set->ops->catch_up(task_set, task);
    if (hr_task_phase(task) == HR_CANCEL_PENDING && hr_holds_up(is_ahead_of, task))
        horae_future_cancel(task);
}

horae_status hr_future_await(hr_task *task, hr_limit limit)
{
    if (horae_future_is_done(task))
        return HORAE_OK;
    hr_task_set *const task_set = hr_task_set_of(task);
    if (hr_task_set_inherited(task_set))
        return HORAE_SHUT_DOWN;
    if (limit.until == HR_AT_ONCE)
        return HORAE_TIMED_OUT;
    if (hr_inside_task(task))
        return HORAE_DEADLOCK;

    catch_up(task_set, task);

    if (done_after_spinning(task, limit.until))
        return HORAE_OK;
    return limit.until == HR_NEVER && hr_frame_current ? sleep_unless_deadlocked(task, limit)
                                                       : sleep_until_done(task_set, task, limit);
}

static horae_status take_result(hr_task *holder, horae_status outcome, void **result)
{
    hr_task_set *const task_set = hr_task_lock(holder);
    const horae_status status = holder->taken ? HORAE_TOO_LATE : outcome;
    *result = holder->outcome.result;
    if (holder != &hr_cancelled.task) {
        holder->taken = true;
        /* A get reads it without the lock. Seeing the task DONE has ordered all else. */
        __atomic_store_n(&holder->outcome.result, NULL, __ATOMIC_RELAXED);
        holder->outcome.destroy = NULL;
    }
    if (task_set)
        hr_unlock(&task_set->lock);
    return status;
}

static horae_status fetch(hr_task *task, horae_duration timeout, void **result, bool take)
{
    if (result)
        *result = NULL;
    if (!task || (take && !result))
        return HORAE_INVALID;
    const horae_status status = horae_future_is_done(task)
                                    ? HORAE_OK
                                    : hr_future_await(task, hr_until(hr_deadline(timeout)));
    if (status != HORAE_OK)
        return status;
    if (!result)
        return task->outcome.status;

    hr_task *const holder = hr_result_holder(task);
    if (take)
        return take_result(holder, task->outcome.status, result);
    *result = __atomic_load_n(&holder->outcome.result, __ATOMIC_RELAXED); /* see take_result */
    return task->outcome.status;
}

horae_status horae_future_get(horae_future *future, horae_duration timeout, void **result)
{
    return fetch(future, timeout, result, false);
}

horae_status horae_future_take(horae_future *future, horae_duration timeout, void **result)
{
    return fetch(future, timeout, result, true);
}

int horae_future_error(const horae_future *future)
{
    if (horae_future_is_done(future))
        return future->outcome.error;
    hr_task_set *const task_set = hr_task_lock(future);
    if (!task_set)
        return 0;
    const hr_full_task *const full = hr_task_full(future);
    const int error = horae_future_is_done(future) ? future->outcome.error
                      : future->between_runs       ? future->work.last_run->outcome.error
                      : full && full->kind         ? full->last.error
                                                   : 0;
    hr_unlock(&task_set->lock);
    return error;
}

/* Lock held. If it returns true, it has released it. */
static bool prevent(hr_task_set *task_set, hr_task *task)
{
    if (!hr_task_withdraw(task_set, task))
        return false;
    hr_task_drop(task_set, task, HORAE_CANCELLED);
    return true;
}

bool horae_future_cancel_if_waiting(horae_future *future)
{
    hr_task_set *const task_set = hr_task_lock(future);
    const bool prevented = task_set && prevent(task_set, future);
    if (task_set && !prevented)
        hr_unlock(&task_set->lock);
    return prevented;
}

/* Sets `*next` to a future that must be cancelled and released in turn, or to NULL. */
static inline horae_cancel_result cancel(hr_task *future, hr_task **next)
{
    *next = NULL;
    hr_task_set *const task_set = hr_task_lock(future);
    if (!task_set)
        return HORAE_CANCEL_TOO_LATE;
    if (prevent(task_set, future))
        return HORAE_CANCEL_PREVENTED;
    const hr_phase phase = hr_task_phase(future);
    horae_run *const run = phase == HR_RUNNING ? future->entry.run : NULL;
    const bool prevented = phase == HR_DROPPING || (run && run->skipped);
    const bool hooked = run && hr_stop_request(&run->stop, HR_STOP_CANCELLED);
    hr_unlock(&task_set->lock);
    if (hooked)
        *next = hr_run_call_stop_hook(run);
    if (phase == HR_DONE)
        return HORAE_CANCEL_TOO_LATE;
    return prevented ? HORAE_CANCEL_PREVENTED : HORAE_CANCEL_RUNNING;
}

/* That future may be a deferred run's too, and so on: follow them in a loop, not on the stack. */
static void cancel_chain(hr_task *future)
{
    for (hr_task *next; future; future = next) {
        cancel(future, &next);
        horae_future_release(future);
    }
}

void hr_deliver_stop(horae_run *run)
{
    cancel_chain(hr_run_call_stop_hook(run));
}

void hr_deliver_announced_stop(hr_task_set *task_set, hr_task *task)
{
    horae_run *const run = hr_task_phase(task) == HR_RUNNING ? task->entry.run : NULL;
    if (!run || !hr_stop_take_hook(&run->stop))
        return;
    hr_unlock(&task_set->lock);
    hr_deliver_stop(run);
    hr_lock(&task_set->lock);
}

horae_cancel_result horae_future_cancel(horae_future *future)
{
    hr_task *next;
    const horae_cancel_result result = cancel(future, &next);
    if (next)
        cancel_chain(next);
    return result;
}

horae_status horae_future_cancel_and_wait(horae_future *future)
{
    if (!future)
        return HORAE_INVALID;
    horae_future_retain(future); /* cleanup may release the caller's reference */
    horae_future_cancel(future);
    const horae_status status = hr_future_await(future, HR_UNTIL_WOKEN);
    horae_future_release(future);
    return status;
}

horae_future *horae_future_retain(horae_future *future)
{
    hr_task_set *const task_set = hr_task_lock(future);
    if (task_set) {
        future->references++;
        hr_unlock(&task_set->lock);
    }
    return future;
}

void horae_future_release(horae_future *future)
{
    hr_task_set *const task_set = hr_task_lock(future);
    if (task_set)
        hr_task_release(task_set, future);
}

void hr_release_result(void *future)
{
    /* Its own result may be another such, and so on: unwind that in a loop, not on the stack. */
    for (hr_task *task = future, *inner; task; task = inner) {
        hr_task_set *const task_set = hr_task_lock(task);
        if (!task_set)
            return;
        const bool unwinds = task->references == 1 && task->outcome.destroy == hr_release_result;
        inner = unwinds ? task->outcome.result : NULL;
        if (unwinds)
            task->outcome.destroy = NULL;
        hr_task_release(task_set, task);
    }
}
