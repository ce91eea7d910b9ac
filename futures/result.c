/* A future's result and error, beyond what horae_future_get gives. */
#include "futures/future.h"
#include "futures/out.h"

horae_status horae_future_take(horae_future *future, horae_duration timeout, void **result)
{
    if (!result)
        return HORAE_INVALID;
    *result = NULL;
    if (!future)
        return HORAE_INVALID;
    const horae_status waited = hr_future_await_for(future, timeout);
    if (waited != HORAE_OK)
        return waited;

    hr_task *const holder = hr_result_holder(future);
    hr_task_set *const task_set = hr_task_lock(holder);
    const horae_status status = holder->taken ? HORAE_TOO_LATE : future->outcome.status;
    *result = holder->outcome.result;
    if (holder != &hr_cancelled.task) {
        holder->taken = true;
        /* horae_future_get reads the result without the lock. Relaxed is enough, because seeing the
         * task DONE has ordered everything else. */
        __atomic_store_n(&holder->outcome.result, NULL, __ATOMIC_RELAXED);
        holder->outcome.destroy = NULL;
    }
    if (task_set)
        hr_unlock(&task_set->lock);
    return status;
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

void hr_release_result(void *future)
{
    /* The future's own result may be a reference to another future, and so on. A loop unwinds that
     * chain, so that its length costs no stack. */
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
