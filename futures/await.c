/* Waiting for a future, and refusing a wait that could never end. */
#include "base/spin.h"
#include "futures/future.h"
#include "futures/listener.h"
#include "futures/run.h"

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

/* Whether `task` cannot start until the frame's task has ended. */
static bool is_ahead_of(const hr_frame *frame, const void *task)
{
    hr_task_set *const task_set = hr_task_set_of(task);
    return hr_frame_task(frame) && task_set->ops->is_behind(task_set, task, hr_frame_task(frame));
}

/* Returns a reference to a task that has an owner and that must end before `task` can, or NULL. */
static hr_task *retain_prerequisite(hr_task *task)
{
    if (hr_task_set_of(task)->owner)
        return horae_future_retain(task);
    return hr_listeners() ? hr_listeners()->retain_prerequisite(task) : NULL;
}

static horae_status sleep_unless_deadlocked(hr_task *task, hr_limit limit)
{
    hr_task *const needed = retain_prerequisite(task);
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

/* The work that would end the task may be work that this thread has yet to do, further up its
 * stack. Does that work now, because the wait would otherwise never end. */
static void catch_up(hr_task_set *task_set, hr_task *task)
{
    const bool dropping = hr_dropping(task_set->owner);
    if (dropping) {
        hr_lock(&task_set->lock);
        hr_deliver_announced_stop(task_set, task);
        hr_unlock(&task_set->lock);
    }
    if (hr_listeners())
        hr_listeners()->catch_up(task);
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
