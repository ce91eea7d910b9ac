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

/* The run queue reaches timers through this table, which horae_timer_init gives to the scheduler.
 * So a program that has no horae_timer does not link their code. */
typedef struct hr_timer_ops {
    /* Calls the function of a timer that has been taken out because it is due. Releases the lock.
     */
    void (*fire)(hr_timer_shard *shard, hr_entry *entry, hr_runner *runner, int64_t now);
    /* Called at shutdown. `picked` lists entries that are no longer filed. This takes the timers
     * out of that list and disarms them, and also disarms the timers that are running. */
    void (*disarm_all)(hr_timer_shard *shard, hr_link *picked);
    /* Counts the running timers as active, and as queued too if they have been started again. */
    void (*add_stats)(const hr_timer_shard *shard, horae_stats *stats);
} hr_timer_ops;

/* Returns NULL only if the shard has never had a timer. */
static inline const hr_timer_ops *hr_timer_ops_of(const hr_timer_shard *shard)
{
    /* Relaxed: a timer is initialised before it is started, and starting it takes the lock. */
    return atomic_load_explicit(&hr_scheduler_of(shard->shard.pool)->timer_ops,
                                memory_order_relaxed);
}

#endif
