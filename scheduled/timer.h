/* A horae_timer waits among a shard's tasks, as an entry with no task around it. A *firing* is one
 * call of its function. The shard counts an armed timer as one live task, and a firing as another.
 *
 *     IDLE --start--> ARMED --expires--> FIRED --stop_and_wait--> STOPPING
 *
 * The function may free the timer. So when it returns, nothing is written to the timer unless it
 * has been started again. Only the shard's `firings` list tells whether a FIRED timer is still
 * running. A start during a firing is noted in that list too, and the timer is filed when the
 * firing ends. So two firings of one timer never overlap.
 *
 * Every call here has the shard's lock held. */
#ifndef HORAE_SCHEDULED_TIMER_H
#define HORAE_SCHEDULED_TIMER_H

#include "scheduled/scheduler.h"

/* Whether a filed entry is a horae_timer. A task's tag is always 0. */
static inline bool hr_is_timer(const hr_entry *entry)
{
    return entry->tag != 0;
}

/* The run queue reaches timers through this table, which horae_timer_init gives to the scheduler.
 * So a program that has no horae_timer does not link their code. */
typedef struct hr_timer_ops {
    /* Calls the function of a due timer that is no longer filed. Releases the lock. */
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
