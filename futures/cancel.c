/* Cancelling a future: its task is dropped if it has not started, or else asked to stop. */
#include "futures/future.h"
#include "futures/run.h"

/* Lock held. Drops the task if it has not started, and then returns true with the lock released. */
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

/* If the task has a deferred run, sets `*next` to the future that the run waits for, which the
 * caller must cancel and release. Otherwise sets it to NULL. */
static horae_cancel_result cancel(hr_task *future, hr_task **next)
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

/* The future that a deferred run waits for may have a deferred run too, and so on. A loop follows
 * that chain, so that its length costs no stack. The callers below are not worth a copy each. */
__attribute__((noinline)) horae_cancel_result horae_future_cancel(horae_future *future)
{
    horae_cancel_result result = HORAE_CANCEL_TOO_LATE;
    bool is_first = true;
    for (hr_task *task = future, *next; task; task = next, is_first = false) {
        const horae_cancel_result found = cancel(task, &next);
        if (is_first)
            result = found;
        else
            horae_future_release(task);
    }
    return result;
}

void hr_deliver_stop(horae_run *run)
{
    hr_task *const awaited = hr_run_call_stop_hook(run);
    horae_future_cancel(awaited);
    horae_future_release(awaited);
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
