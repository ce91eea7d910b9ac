/* Going through the ticks that are due: the late rule, and a cron job's `skip`. This is the only
 * part of a trigger that can take long or call the user. */
#ifndef HORAE_SCHEDULED_LATE_H
#define HORAE_SCHEDULED_LATE_H

#include "scheduled/calendar.h"

/* Under the skip rule, a tick that is this late does not run. */
#define HR_SKIP_AFTER (60 * HR_SECOND)

/* Leaves the trigger at the tick that its next run is to stand for. True if that tick is due; if
 * not, it has looked ahead. */
bool hr_trigger_resolve(hr_trigger *trigger, int64_t now);

/* The same, for a run that goes first unless a tick fell due by `asked_at`. If none did, it is
 * false, and the later ticks have yet to meet the late rule. */
bool hr_trigger_resolve_before(hr_trigger *trigger, int64_t now, int64_t asked_at);

/* Whether that would go through a cron's slots one by one, and so must not hold a lock. */
bool hr_trigger_resolves_slowly(const hr_trigger *trigger, int64_t now);

/* Whether the trigger cannot yet say when its next run is. Resolving it cures that, and so does
 * looking ahead unless it `overran`. */
bool hr_trigger_is_unresolved(const hr_trigger *trigger);

/* Asks `skip` which slot is to run next. If a reschedule is waiting to learn that, it moves that
 * slot. Nothing is merged or counted as missed. */
void hr_trigger_look_ahead(hr_trigger *trigger);

/* As hr_trigger_due, but past the slots that `skip` has said it will refuse. HR_NEVER if it refuses
 * all that were tried, or has yet to be asked. */
int64_t hr_trigger_next_run(const hr_trigger *trigger);

/* How late the next tick can be before the late rule would merge or skip it. */
int64_t hr_trigger_leeway(const hr_trigger *trigger);

/* Takes over what these have done to a copy of a cron's trigger, which is left to be destroyed.
 * Nothing else has changed either. */
void hr_trigger_adopt(hr_trigger *trigger, hr_trigger *copy);

#endif
