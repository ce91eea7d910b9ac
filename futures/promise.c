/* Promises and future tasks. Each handle is one more reference to a standalone task. */
#include <horae/promise.h>

#include "futures/deferred.h"
#include "futures/out.h"
#include "futures/standalone.h"

struct horae_promise {
    hr_standalone_task standalone;
};

struct horae_future_task {
    hr_standalone_task standalone;
    horae_run run;
};

static hr_standalone_task *create(size_t size, const horae_task *task, horae_future **future)
{
    hr_standalone_task *const standalone = hr_standalone_task_new(size, task, NULL);
    if (!standalone)
        return NULL;
    standalone->full.task.references = future ? 2 : 1;
    if (future)
        *future = &standalone->full.task;
    return standalone;
}

/* On HORAE_OK the lock is held, and the task has not started. */
static horae_status lock_unstarted(hr_standalone_task *standalone)
{
    if (!hr_task_lock(&standalone->full.task))
        return HORAE_SHUT_DOWN;
    if (hr_task_phase(&standalone->full.task) == HR_HELD)
        return HORAE_OK;
    hr_unlock(&standalone->task_set.lock);
    return HORAE_TOO_LATE;
}

static horae_status complete(hr_standalone_task *standalone, const hr_outcome *outcome)
{
    const horae_status status = lock_unstarted(standalone);
    if (status == HORAE_OK)
        hr_task_end(&standalone->task_set, &standalone->full.task, outcome, NULL);
    return status;
}

static void release(hr_standalone_task *standalone)
{
    hr_task *const task = &standalone->full.task;
    hr_task_set *const task_set = hr_task_lock(task);
    if (!task_set)
        return;
    if (hr_task_phase(task) == HR_HELD) {
        task->references--;
        hr_task_drop(task_set, task, HORAE_CANCELLED);
    } else {
        hr_task_release(task_set, task);
    }
}

horae_status horae_promise_create(horae_promise **promise, horae_future **future)
{
    hr_clear_out(future);
    if (!promise)
        return HORAE_INVALID;
    *promise = (horae_promise *)create(sizeof **promise, &(horae_task){0}, future);
    return *promise ? HORAE_OK : HORAE_NO_MEMORY;
}

horae_status horae_promise_set(horae_promise *promise, void *result, void (*destroy)(void *))
{
    if (!promise)
        return HORAE_INVALID;
    return complete(&promise->standalone, &(hr_outcome){.result = result, .destroy = destroy});
}

horae_status horae_promise_fail(horae_promise *promise, int error)
{
    if (!promise || error == 0)
        return HORAE_INVALID;
    return complete(&promise->standalone, &(hr_outcome){.error = error, .status = HORAE_FAILED});
}

void horae_promise_release(horae_promise *promise)
{
    if (promise)
        release(&promise->standalone);
}

horae_status horae_future_task_create(horae_task task, horae_future_task **runnable,
                                      horae_future **future)
{
    hr_clear_out(future);
    if (runnable)
        *runnable = NULL;
    if (!runnable || !task.fn)
        return HORAE_INVALID;
    *runnable = (horae_future_task *)create(sizeof **runnable, &task, future);
    return *runnable ? HORAE_OK : HORAE_NO_MEMORY;
}

horae_status horae_future_task_run(horae_future_task *runnable)
{
    const horae_status status = runnable ? lock_unstarted(&runnable->standalone) : HORAE_INVALID;
    if (status == HORAE_OK)
        hr_run_here(&runnable->standalone.task_set, &runnable->standalone.full.task,
                    &runnable->run);
    return status;
}

void horae_future_task_release(horae_future_task *runnable)
{
    if (runnable)
        release(&runnable->standalone);
}
