/* A continuation is a task that is HELD until another future, its source, is done. */
#ifndef HORAE_FUTURES_CONTINUATION_H
#define HORAE_FUTURES_CONTINUATION_H

#include "futures/listener.h"
#include "futures/standalone.h"

typedef struct {
    hr_standalone_task standalone; /* an executor that adopts it replaces its task set */
    hr_listener listener;
    /* Called when the source is done. The task set's lock is held, and this releases it. */
    void (*start)(hr_task_set *task_set, hr_task *task);
} hr_continuation;

/* Makes a continuation, or returns NULL if memory ran out. If `start` is NULL it is inline: it runs
 * on the thread that ends `followed`. Its listener has had only hr_listener_prepare. The caller
 * gives it its reference to `followed` and attaches it, or else calls hr_continuation_discard. */
hr_continuation *hr_continuation_new(hr_task *followed, const horae_task *task,
                                     void (*start)(hr_task_set *task_set, hr_task *task));

/* Frees a continuation that was not accepted. None of its task's functions is called. */
void hr_continuation_discard(hr_continuation *continuation);

/* Runs `task` on the thread that ends `followed`. `future` may be NULL. */
horae_status hr_continue_inline(hr_task *followed, const horae_task *task, horae_future **future);

#endif
