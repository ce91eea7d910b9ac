/* What this thread is in the middle of. A frame is pushed around all user code, so that a wait
 * can tell when it would be waiting for its own caller. */
#ifndef HORAE_FUTURES_FRAME_H
#define HORAE_FUTURES_FRAME_H

#include "base/stop.h"
#include "futures/task.h"

typedef struct hr_frame {
    /* What has to wait until this frame is left. Each may be NULL. */
    _Atomic(hr_task *) task; /* this task cannot become done */
    const void *owner;       /* this executor cannot terminate */
    hr_task *continues;      /* runs that are deferred to this future cannot end */

    bool serves; /* this thread is one of those that run the owner's queue */
    bool drops;  /* this thread has the owner's CANCEL_PENDING tasks to end, or runs to stop */
    struct hr_frame *outer;
    hr_stop *outer_stop;
} hr_frame;

extern _Thread_local hr_frame *hr_frame_current;

/* Pushes the frame. A request to stop the enclosing run does not reach into the frame. */
static inline void hr_frame_enter(hr_frame *frame)
{
    hr_witness_no_locks();
    frame->outer = hr_frame_current;
    frame->outer_stop = hr_stop_current;
    hr_frame_current = frame;
    hr_stop_current = NULL;
}

static inline void hr_frame_leave(const hr_frame *frame)
{
    hr_frame_current = frame->outer;
    hr_stop_current = frame->outer_stop;
}

static inline hr_task *hr_frame_task(const hr_frame *frame)
{
    return atomic_load_explicit(&frame->task, memory_order_relaxed);
}

/* Whether this thread holds up a frame that `matches`. It holds up its own frames, and those of the
 * deferred runs that cannot end until it leaves one. The caller holds no task set's lock, and none
 * is held while `matches` is called. */
bool hr_holds_up(bool (*matches)(const hr_frame *frame, const void *context), const void *context);

/* Whether this thread holds up a frame with this task, or with this owner. */
bool hr_inside_task(const hr_task *task);
bool hr_inside_owner(const void *owner);

/* Returns this thread's innermost frame that `serves` the owner, or NULL. */
hr_frame *hr_serving_frame(const void *owner);

/* Whether one of this thread's frames `drops` for the owner. */
bool hr_dropping(const void *owner);

#endif
