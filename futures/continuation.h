/* A task that is HELD until another future is done. */
#ifndef HORAE_FUTURES_CONTINUATION_H
#define HORAE_FUTURES_CONTINUATION_H

#include "futures/listener.h"
#include "futures/standalone.h"

typedef struct {
    hr_standalone_task standalone; /* an executor that adopts it replaces its task set */
    hr_listener listener;
    /* Called with the task set's lock held, which it releases, when the followed future is done. */
    void (*start)(hr_task_set *task_set, hr_task *task);
} hr_continuation;

/* NULL if memory ran out. With a NULL `start` it runs on the thread that ends `followed`. Follow
 * with hr_listener_attach or hr_continuation_discard. */
hr_continuation *hr_continuation_new(hr_task *followed, const horae_task *task,
                                     void (*start)(hr_task_set *task_set, hr_task *task));

/* Frees one that was not accepted; none of the task's functions is called. */
void hr_continuation_discard(hr_continuation *continuation);

/* Runs `task` on the thread that ends `followed`. `future` may be NULL. */
horae_status hr_continue_inline(hr_task *followed, const horae_task *task, horae_future **future);

#endif
