/* The scheduler's insides: a pool whose run queue is a set of timer structures.
 *
 * Each shard has its own timers under its own lock, so setting and cancelling a timer touches
 * nothing that another submitting thread uses. Each shard publishes its *horizon*, which says when
 * it next needs attention, and runners read the horizons to choose a shard. */
#ifndef HORAE_SCHEDULED_SCHEDULER_H
#define HORAE_SCHEDULED_SCHEDULER_H

#include <horae/job.h>

#include "base/poller.h"
#include "delayqueue/timers.h"
#include "executor/shard.h"

/* A lower bound on a shard's hr_horizon. It is written under the shard's lock, and read without. */
typedef struct {
    _Atomic int64_t due, work;
    _Atomic int64_t cover; /* the shard's part of the run queue's `cover_time` */
} hr_published;

/* For rush.h. Written under the shard's lock. */
typedef struct {
    atomic_bool is_open;
    int64_t arrivals, counted_from;
    int64_t stamped_at; /* every timer that is still unstamped came after this time */
} hr_rush;

typedef struct {
    _Alignas(HR_CACHE_LINE) hr_shard shard;
    hr_published *published;

    /* The rest is under the shard's lock. */
    hr_timers timers;
    /* Entries that are not in `timers` yet. In a caller's loop, they fell due after its `cutoff`.
     * With workers, they came in a rush. */
    hr_link held_back;
    size_t held_back_count;
    hr_rush rush;
    uint64_t missed_ticks;
    uint64_t uncounted_attempts, external_failures; /* see external.h */
    hr_link firings;                                /* see timer.h */
} hr_timer_shard;

struct horae_scheduler {
    hr_pool pool;
    horae_late late;
    horae_failure failure;
    bool shutdown_cancels_delayed;
    bool shutdown_keeps_series;
    horae_duration slack;    /* as the user gave it */
    int64_t full_slack_from; /* see slack.h */

    /* For rush.h. */
    uint64_t shortest_rushed;  /* the shortest delay that may join a rush */
    atomic_uint wanted_rushes; /* a bit for each shard */
    unsigned open_rushes;      /* a bit for each shard; under the pool's lock */

    /* For loop.h. The fields from `poller` to `runner` are under the pool's lock. */
    bool caller_driven;
    hr_poller poller;
    int64_t poller_time; /* when the descriptor turns readable */
    bool driving;        /* a thread is running the due tasks */
    bool may_have_runs;  /* there may be deferred runs that have not been asked to stop */
    hr_runner *runner;   /* for the driving thread */
    /* Tasks that fall due from this time on wait for the next horae_scheduler_run_due. Outside that
     * call it is HR_NEVER. The driving thread writes it, under the lock of the only shard. */
    int64_t cutoff;

    /* For wall.h. */
    _Atomic(const struct hr_wall_ops *) wall_ops; /* NULL until there is a wall job */
    _Atomic(const struct hr_zone_ops *) zone_ops; /* NULL until there is a zoned job */
    hr_step_observer observer;                    /* of a manual clock */
    atomic_size_t dropped_slots; /* jobs that a correction has cost one, not yet reported */
    atomic_size_t wall_jobs;     /* cron and run-at jobs */
    atomic_size_t zoned_jobs;    /* jobs whose zone can change */
    _Atomic int64_t zones_due;   /* when to read their zones again */
    _Atomic uint64_t zones_seen; /* what hr_zones_reload last returned */

    /* For timer.h. */
    _Atomic(const struct hr_timer_ops *) timer_ops; /* NULL until it has had a horae_timer */
    hr_mutex awaits_lock;                           /* guards which firing waits for which */

    /* These parts are made when they are first needed. */
    hr_mutex lock; /* guards them, but `timeouts` may be read without it */
    _Atomic(struct hr_timeouts *) timeouts[2]; /* [0] has a thread; [1] is the caller's loop's */
    struct hr_step_thread *step_thread;

    _Alignas(HR_CACHE_LINE) hr_published published[HR_MOST_SHARDS];
    hr_timer_shard shards[];
};

extern const hr_run_queue hr_timer_run_queue;

static inline horae_scheduler *hr_scheduler_of(const hr_pool *pool)
{
    return HR_CONTAINER(pool, horae_scheduler, pool);
}

static inline hr_timer_shard *hr_timer_shard_of(hr_shard *shard)
{
    return HR_CONTAINER(shard, hr_timer_shard, shard);
}

/* Checks the two rules that a scheduler and a job both have. Returns NULL, or a sentence that names
 * the bad one. */
static inline const char *hr_check_rules(horae_late late, horae_failure failure)
{
    if ((unsigned)late > HORAE_LATE_SKIP)
        return "late must be one of the HORAE_LATE_ rules";
    if ((unsigned)failure > HORAE_FAILURE_END)
        return "failure must be one of the HORAE_FAILURE_ rules";
    return NULL;
}

/* Returns the task's shard, or NULL if the task is not on a scheduler. */
static inline hr_shard *hr_scheduled_shard(const hr_task *task)
{
    hr_task_set *const task_set = task ? hr_task_set_of(task) : NULL;
    const bool scheduled = task_set && task_set->ops == &hr_shard_ops &&
                           hr_shard_of(task_set)->pool->run_queue == &hr_timer_run_queue;
    return scheduled ? hr_shard_of(task_set) : NULL;
}

/* A request for a task that is due `delay` from `now`. */
static inline hr_request hr_request_from(int64_t now, const horae_task *task, horae_duration delay,
                                         horae_future **future)
{
    return (hr_request){.task = task,
                        .future = future,
                        .key = hr_after(now, delay),
                        .now = now,
                        .give_up = HR_NEVER};
}

static inline hr_request hr_request_after(const hr_pool *pool, const horae_task *task,
                                          horae_duration delay, horae_future **future)
{
    return hr_request_from(hr_clock_now(pool->clock), task, delay, future);
}

#endif
