#include "executor/submit.h"

#include <stdlib.h>

_Thread_local unsigned hr_submitter;

unsigned hr_number_submitter(void)
{
    static atomic_uint submitters;
    return hr_submitter = atomic_fetch_add_explicit(&submitters, 1, memory_order_relaxed) + 1;
}

typedef struct {
    hr_full_task full;
    hr_member member;
} grouped_task;

horae_status hr_pool_submit_full(hr_pool *pool, const hr_request *request, horae_group *group)
{
    hr_request with_full = *request;
    hr_full_task *const full = with_full.full =
        hr_full_task_new(group ? sizeof(grouped_task) : sizeof *full, request->task, NULL);
    if (!full)
        return HORAE_NO_MEMORY;
    if (group) {
        full->member = &HR_CONTAINER(full, grouped_task, full)->member;
        *full->member = (hr_member){.group = group, .task = &full->task};
    }
    bool accepted;
    const horae_status status = hr_pool_offer(pool, &with_full, &accepted);
    if (!accepted)
        free(with_full.full);
    return status;
}
