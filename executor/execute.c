/* The calls that submit a task to run as soon as it can. */
#include "executor/submit.h"

static inline horae_status submit(hr_pool *pool, const horae_task *task, horae_future **future)
{
    const horae_status status = hr_submit_check(pool, task, future);
    if (status != HORAE_OK)
        return status;
    const hr_request request = hr_request_for(task, future);
    return hr_pool_submit(pool, &request);
}

horae_status horae_submit(horae_executor *executor, horae_task task, horae_future **future)
{
    return submit(executor, &task, future);
}

horae_status horae_execute(horae_executor *executor, horae_task task)
{
    return submit(executor, &task, NULL);
}
