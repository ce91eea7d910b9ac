#include "futures/frame.h"

#include "futures/run.h"

_Thread_local hr_frame *hr_frame_current;

/* Returns the first listener of the deferred runs that wait for the frame to be left, or NULL.
 * Until the frame is left that list grows only at its head, so the rest can be read without the
 * lock. */
static const hr_listener *held_up_by(const hr_frame *frame)
{
    hr_task_set *const task_set = frame->continues ? hr_task_lock(frame->continues) : NULL;
    if (!task_set)
        return NULL;
    const hr_listener *const first = LIST_FIRST(&frame->continues->listeners);
    hr_unlock(&task_set->lock);
    return first;
}

bool hr_holds_up(bool (*matches)(const hr_frame *frame, const void *context), const void *context)
{
    for (const hr_frame *frame = hr_frame_current; frame; frame = frame->outer) {
        if (matches(frame, context))
            return true;
        for (const hr_listener *each = held_up_by(frame); each; each = LIST_NEXT(each, link))
            if (matches(&HR_CONTAINER(each, horae_run, awaited)->frame, context))
                return true;
    }
    return false;
}

static bool has_task(const hr_frame *frame, const void *task)
{
    return hr_frame_task(frame) == task;
}

bool hr_inside_task(const hr_task *task)
{
    return hr_holds_up(has_task, task);
}

static bool has_owner(const hr_frame *frame, const void *owner)
{
    return frame->owner == owner;
}

bool hr_inside_owner(const void *owner)
{
    return hr_holds_up(has_owner, owner);
}

hr_frame *hr_serving_frame(const void *owner)
{
    hr_frame *frame = hr_frame_current;
    while (frame && !(frame->owner == owner && frame->serves))
        frame = frame->outer;
    return frame;
}

bool hr_dropping(const void *owner)
{
    const hr_frame *frame = hr_frame_current;
    while (frame && !(frame->owner == owner && frame->drops))
        frame = frame->outer;
    return frame != NULL;
}
