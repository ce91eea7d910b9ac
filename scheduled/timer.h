/* A horae_timer among a shard's tasks. It is an entry with no task around it. Each time that it is
 * armed, the shard counts it as one live task; and once more while its function runs.
 *
 *     IDLE --start--> ARMED --expires--> FIRED --stop_and_wait--> STOPPING
 *
 * The function may free the timer, so nothing is written there when it returns, unless the timer
 * has been started again. Whether a FIRED timer is still running is known only to its shard's
 * `firings`. A start during a firing is noted there too, and is filed afterwards: so it never
 * overlaps itself.
 *
 * These have the shard's lock held. */
#ifndef HORAE_SCHEDULED_TIMER_H
#define HORAE_SCHEDULED_TIMER_H

#include "scheduled/scheduler.h"

/* For an entry that is filed. A task's tag is 0. */
static inline bool hr_is_timer(const hr_entry *entry)
{
    return entry->tag != 0;
}

/* For a timer that has been taken out as due. Releases the lock, and calls its function. */
void hr_timer_fire(hr_timer_shard *shard, hr_entry *entry, hr_runner *runner, int64_t now);

/* At shutdown: takes the timers out of `picked`, a list of entries that are filed no longer, and
 * disarms those and the ones that are running. */
void hr_timer_disarm_all(hr_timer_shard *shard, hr_link *picked);

/* Adds the timers that are running, and those of them that are armed. */
void hr_timer_add_stats(const hr_timer_shard *shard, horae_stats *stats);

#endif
