/* Continuations on an executor. */
#include "executor/shutdown.h"
#include "executor/submit.h"
#include "executor/worker.h"
#include "futures/continuation.h"

/* Queues a continuation whose source is done. The pool accepted the task in horae_future_then, so
 * it is queued however full the queue is. */
static void enqueue(hr_task_set *task_set, hr_task *task)
{
    hr_shard *const shard = hr_shard_of(task_set);
    hr_pool *const pool = shard->pool;
    hr_task_withdraw(task_set, task);
    hr_shard_stamp(shard, task);
    hr_pool_retain(pool);
    const bool may_need_thread = !atomic_load_explicit(&pool->open, memory_order_relaxed);
    hr_shard_unlock_and_notify(shard, hr_shard_enqueue(shard, task, HR_NO_TIME));
    if (may_need_thread && hr_pool_enter(pool)) {
        hr_pool_staff_backlog(pool);
        hr_pool_check_and_leave(pool);
    }
    hr_pool_release(pool);
}

static horae_status continue_on(hr_pool *pool, hr_task *source, const horae_task *task,
                                horae_future **future)
{
    if (hr_pool_inherited(pool))
        return HORAE_SHUT_DOWN;
    hr_continuation *const continuation = hr_continuation_new(source, task, enqueue);
    if (!continuation)
        return HORAE_NO_MEMORY;
    hr_request request = hr_request_for(task, future);
    request.full = &continuation->standalone.full;
    request.held = true;
    /* Once the pool has the task, a shutdown may end it, and release the listener's reference. */
    horae_future_retain(source);
    bool accepted;
    const horae_status status = hr_pool_offer(pool, &request, &accepted);
    if (accepted) {
        hr_listener_attach(&continuation->listener);
    } else {
        hr_continuation_discard(continuation);
        horae_future_release(source);
    }
    return status;
}

horae_status horae_future_then(horae_future *source, horae_executor *executor, horae_task task,
                               horae_future **future)
{
    hr_clear_out(future);
    if (!source || !task.fn)
        return HORAE_INVALID;
    if (!hr_task_can_end(source))
        return HORAE_SHUT_DOWN;
    return executor ? continue_on(executor, source, &task, future)
                    : hr_continue_inline(source, &task, future);
}
