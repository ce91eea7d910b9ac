#include "futures/deferred.h"

#include "futures/future.h"

static horae_status watch_deadline(horae_run *run)
{
    return run->stop.deadline != HR_NEVER
               ? hr_task_full(hr_run_task(run))->kind->watch_deadline(run, true)
               : HORAE_OK;
}

static void defer(horae_run *run, void (*settle)(horae_run *run))
{
    hr_task *const future = run->awaited.followed;
    run->settle = settle;
    watch_deadline(run);
    hr_stop_set_hook(&run->stop, hr_retain_for_cancel, future);
    if (!run->stop.hooked) { /* the run has already been asked to stop */
        horae_future_cancel(future);
        horae_future_release(future);
    }
    hr_listener_attach(&run->awaited);
}

static void borrow_result(horae_run *run, hr_task *future)
{
    hr_task *const holder = hr_result_holder(future);
    horae_run_set_result(run, NULL, NULL);
    hr_task_set *const task_set = hr_task_lock(holder);
    if (!task_set)
        return;
    if (holder->outcome.result) {
        hr_task_add_reference(holder);
        run->outcome.result = holder;
        run->outcome.destroy = hr_release_result;
        run->outcome.borrowed = true;
    }
    hr_unlock(&task_set->lock);
}

static void adopt_outcome(horae_run *run)
{
    hr_task *const future = run->awaited.followed;
    hr_stop_set_hook(&run->stop, NULL, NULL);
    borrow_result(run, future);
    const horae_status status = future->outcome.status;
    const int stopped =
        hr_stop_reasons(&run->stop) == HR_STOP_TIMED_OUT ? HORAE_TIMED_OUT : HORAE_CANCELLED;
    hr_run_set_error(run, status == HORAE_OK       ? 0
                          : status == HORAE_FAILED ? future->outcome.error
                                                   : stopped);
    if (status == HORAE_OK)
        horae_run_explain(run, NULL);
    else if (!run->outcome.explanation)
        horae_run_explain(run, future->outcome.explanation);
    hr_run_explain_timeout(run);
    run->awaited.followed = NULL;
    horae_future_release(future);
}

static const hr_deferral deferral = {.defer = defer, .adopt_outcome = adopt_outcome};

static void fire(hr_listener *listener)
{
    horae_run *const run = HR_CONTAINER(listener, horae_run, awaited);
    run->settle(run);
}

horae_status horae_run_finish_with(horae_run *run, horae_future *future)
{
    if (!run || !future || hr_run_is_deferred(run))
        return HORAE_INVALID;
    hr_task *const task = hr_run_task(run);
    hr_task_set *const task_set = hr_task_set_of(task);
    if (hr_task_set_inherited(task_set) || !hr_task_can_end(future))
        return HORAE_SHUT_DOWN;
    if (future == task ||
        (hr_task_set_of(future) == task_set && task_set->ops->is_behind(task_set, future, task)))
        return HORAE_DEADLOCK;
    if (task_set->ops->can_defer && !task_set->ops->can_defer(run))
        return HORAE_NO_MEMORY;
    const horae_status status = watch_deadline(run);
    if (status != HORAE_OK)
        return status;
    run->deferral = &deferral;
    hr_listener_init(&run->awaited, future, NULL, fire, HR_LISTENER_LAST);
    return HORAE_OK;
}
