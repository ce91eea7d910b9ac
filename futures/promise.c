/* Promises and future tasks. Each handle is one more reference to a standalone task. */
#include <horae/promise.h>

#include "futures/out.h"
#include "futures/run.h"
#include "futures/standalone.h"

struct horae_promise {
    hr_standalone_task standalone; /* only the first HR_BARE_STANDALONE_SIZE bytes */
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

/* Returns false, and takes no lock, if this process inherited the task. */
static inline bool lock(hr_standalone_task *standalone)
{
    if (hr_task_set_inherited(&standalone->task_set))
        return false;
    hr_lock(&standalone->task_set.lock);
    return true;
}

/* On HORAE_OK the lock is held, and the task has not started. */
static inline horae_status lock_unstarted(hr_standalone_task *standalone)
{
    if (!lock(standalone))
        return HORAE_SHUT_DOWN;
    if (hr_task_phase(&standalone->full.task) == HR_HELD)
        return HORAE_OK;
    hr_unlock(&standalone->task_set.lock);
    return HORAE_TOO_LATE;
}

/* Inlined, because to copy an outcome that has only just been stored would stall the processor. */
__attribute__((always_inline)) static inline horae_status complete(hr_standalone_task *standalone,
                                                                   hr_outcome outcome)
{
    const horae_status status = lock_unstarted(standalone);
    if (status != HORAE_OK)
        return status;
    hr_task *const task = &standalone->full.task;
    if (LIST_EMPTY(&task->listeners)) {
        /* A promise has no cleanup and no owner, and the caller's reference keeps it alive. So with
         * nobody to tell, this is all that hr_task_end would do. */
        task->outcome = outcome;
        hr_task_set_phase(task, HR_DONE);
        hr_unlock(&standalone->task_set.lock);
    } else {
        const hr_outcome copy = outcome; /* so that `outcome` can stay in registers */
        hr_task_end(&standalone->task_set, task, &copy, NULL);
    }
    return HORAE_OK;
}

static void release(hr_standalone_task *standalone)
{
    hr_task *const task = &standalone->full.task;
    hr_task_set *const task_set = &standalone->task_set;
    if (!lock(standalone))
        return;
    if (hr_task_phase(task) == HR_HELD) {
        hr_task_drop_reference(task);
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
    *promise = (horae_promise *)create(HR_BARE_STANDALONE_SIZE, &(horae_task){0}, future);
    return *promise ? HORAE_OK : HORAE_NO_MEMORY;
}

horae_status horae_promise_set(horae_promise *promise, void *result, void (*destroy)(void *))
{
    if (!promise)
        return HORAE_INVALID;
    return complete(&promise->standalone, (hr_outcome){.result = result, .destroy = destroy});
}

horae_status horae_promise_fail(horae_promise *promise, int error)
{
    if (!promise || error == 0)
        return HORAE_INVALID;
    return complete(&promise->standalone, (hr_outcome){.error = error, .status = HORAE_FAILED});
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
