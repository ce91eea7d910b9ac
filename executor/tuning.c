/* Changing a live pool. */
#include "executor/options.h"
#include "executor/shutdown.h"
#include "executor/sleep.h"
#include "executor/worker.h"

static horae_status enter_to_change(hr_pool *pool, const horae_executor_options *change)
{
    if (!pool || pool->driver != &hr_worker_driver || horae_executor_options_check(change))
        return HORAE_INVALID;
    return hr_pool_enter(pool) ? HORAE_OK : HORAE_SHUT_DOWN;
}

static horae_status leave_changed(hr_pool *pool, horae_status status)
{
    hr_pool_publish(pool);
    hr_wake_sleepers(pool);
    hr_pool_staff_backlog(pool);
    hr_pool_wake_blocked(pool);
    hr_pool_check_and_leave(pool);
    return status;
}

horae_status horae_executor_prestart(horae_executor *executor)
{
    horae_status status = enter_to_change(executor, NULL);
    if (status != HORAE_OK)
        return status;
    /* The starts are counted, because a core thread with a short keep-alive may leave before the
     * last one starts. */
    for (unsigned started = 0; status == HORAE_OK; started++) {
        if (executor->state != HORAE_STATE_RUNNING)
            status = HORAE_SHUT_DOWN;
        else if (executor->threads < executor->core && started < executor->core)
            status = hr_pool_hire(executor, NULL);
        else
            break;
    }
    return leave_changed(executor, status);
}

horae_status horae_executor_resize(horae_executor *executor, unsigned core_threads,
                                   unsigned max_threads)
{
    hr_default_sizes(&core_threads, &max_threads);
    const horae_executor_options change = {.core_threads = core_threads,
                                           .max_threads = max_threads};
    const horae_status status = enter_to_change(executor, &change);
    if (status != HORAE_OK)
        return status;
    executor->core = core_threads;
    executor->max = max_threads;
    if (executor->growth == HR_GROW_ON_STALL) /* the user has now chosen its sizes */
        executor->growth = HR_GROW_ON_DEMAND;
    return leave_changed(executor, HORAE_OK);
}

horae_status horae_executor_set_keep_alive(horae_executor *executor, horae_duration keep_alive,
                                           bool core_threads_time_out)
{
    const horae_executor_options change = {.keep_alive = keep_alive};
    const horae_status status = enter_to_change(executor, &change);
    if (status != HORAE_OK)
        return status;
    executor->keep_alive = hr_default_keep_alive(keep_alive);
    executor->core_times_out = core_threads_time_out;
    return leave_changed(executor, HORAE_OK);
}
