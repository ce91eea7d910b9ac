/* The out parameter through which a call returns the future that it makes.
 *
 * A rejection handler is lent the submitter's out parameter. Once the handler has taken the task,
 * the task may end and free the memory that the parameter points to, so the library cannot look
 * afterwards whether the handler wrote a future there. Instead, an out parameter that is lent holds
 * a cancelled future whenever it would otherwise hold NULL. */
#ifndef HORAE_FUTURES_OUT_H
#define HORAE_FUTURES_OUT_H

#include "futures/task.h"

/* The cancelled future, which all callers share. It never changes: it counts as inherited from
 * another process, so no call locks it or counts its references. */
extern hr_full_task hr_cancelled;

/* The out parameter that is lent to the innermost rejection handler on this thread, or NULL. */
extern _Thread_local horae_future **hr_lent_out;

/* Notes that the call has made no future. `out` may be NULL. */
static inline void hr_clear_out(horae_future **out)
{
    if (out)
        *out = out == hr_lent_out ? &hr_cancelled.task : NULL;
}

#endif
