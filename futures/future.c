/* The calls on a future that nearly every program makes. horae_future_release is in task.c. */
#include "futures/future.h"

bool horae_future_is_done(const horae_future *future)
{
    return future && hr_task_phase(future) == HR_DONE;
}

horae_status horae_future_get(horae_future *future, horae_duration timeout, void **result)
{
    if (result)
        *result = NULL;
    const horae_status status = future ? hr_future_await_for(future, timeout) : HORAE_INVALID;
    if (status != HORAE_OK)
        return status;
    /* The load is atomic because horae_future_take may be clearing the result. */
    if (result)
        *result = __atomic_load_n(&hr_result_holder(future)->outcome.result, __ATOMIC_RELAXED);
    return future->outcome.status;
}

horae_future *horae_future_retain(horae_future *future)
{
    hr_task_set *const task_set = hr_task_lock(future);
    if (task_set) {
        hr_task_add_reference(future);
        hr_unlock(&task_set->lock);
    }
    return future;
}
