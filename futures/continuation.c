#include "futures/continuation.h"

#include <stdlib.h>

#include "futures/run.h"

typedef struct {
    hr_continuation continuation;
    horae_run run;
} inline_continuation;

static void run_inline(hr_task_set *task_set, hr_task *task)
{
    hr_run_here(task_set, task,
                &HR_CONTAINER(task, inline_continuation, continuation.standalone.full.task)->run);
}

static void fire(hr_listener *listener)
{
    hr_task *const task = listener->target;
    hr_task_set *const task_set = hr_task_lock(task);
    if (!task_set)
        return;
    if (hr_task_phase(task) != HR_HELD) {
        hr_task_release(task_set, task);
        return;
    }
    hr_task_drop_reference(task);
    HR_CONTAINER(listener, hr_continuation, listener)->start(task_set, task);
}

hr_continuation *hr_continuation_new(hr_task *followed, const horae_task *task,
                                     void (*start)(hr_task_set *task_set, hr_task *task))
{
    /* A continuation that runs on an executor uses that executor's clock. */
    horae_clock *const clock = start ? NULL : hr_task_set_of(followed)->clock;
    hr_standalone_task *const standalone = hr_standalone_task_new(
        start ? sizeof(hr_continuation) : sizeof(inline_continuation), task, clock);
    if (!standalone)
        return NULL;
    hr_continuation *const continuation = HR_CONTAINER(standalone, hr_continuation, standalone);
    standalone->full.follows = &continuation->listener;
    standalone->full.follow_count = 1;
    standalone->full.needs_all = true;
    continuation->start = start ? start : run_inline;
    hr_listener_prepare(&continuation->listener, followed, &standalone->full.task, fire,
                        start ? HR_LISTENER_QUIET : HR_LISTENER_INLINE);
    return continuation;
}

void hr_continuation_discard(hr_continuation *continuation)
{
    horae_clock_destroy(continuation->standalone.task_set.clock);
    free(continuation);
}

horae_status hr_continue_inline(hr_task *followed, const horae_task *task, horae_future **future)
{
    hr_continuation *const continuation = hr_continuation_new(followed, task, NULL);
    if (!continuation)
        return HORAE_NO_MEMORY;
    if (future) {
        *future = &continuation->standalone.full.task;
        hr_task_add_reference(*future);
    }
    hr_listener_retain_and_attach(&continuation->listener);
    return HORAE_OK;
}
