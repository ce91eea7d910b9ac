/* The slot is where a call writes the future that it makes.
 *
 * A rejection handler is lent the submitter's slot. Once it has taken the task, the task may end
 * and free the slot, so the library cannot look afterwards whether the handler filled it. Instead
 * a slot that is lent out holds a cancelled future whenever it would otherwise be NULL. */
#ifndef HORAE_FUTURES_SLOT_H
#define HORAE_FUTURES_SLOT_H

#include "futures/task.h"

/* That future. All share it, and it never changes: it counts as inherited from another process, so
 * no call locks it or counts its references. */
extern hr_full_task hr_cancelled;

/* The slot that is lent to the innermost handler on this thread, or NULL. */
extern _Thread_local horae_future **hr_lent_slot;

/* `slot` may be NULL. */
static inline void hr_clear_slot(horae_future **slot)
{
    if (slot)
        *slot = slot == hr_lent_slot ? &hr_cancelled.task : NULL;
}

#endif
