/* Keeping wall jobs, which are cron and run-at jobs, on the wall clock. They wait among the other
 * timers, at the monotonic time of their next tick. They are filed again after each step, which is
 * a jump of the wall clock. A manual clock reports its own steps. The system's steps are heard by
 * the caller's loop if there is one, and otherwise by a thread.
 *
 * A scheduler reaches wall.c and zones.c only through two tables, which the first job that needs
 * each one installs. So a program with no such job links neither file.
 *
 * No lock is held for any of these functions. */
#ifndef HORAE_SCHEDULED_WALL_H
#define HORAE_SCHEDULED_WALL_H

#include "scheduled/job.h"

typedef struct hr_wall_ops {
    void (*stepped)(horae_scheduler *scheduler);
    void (*close)(horae_scheduler *scheduler);
} hr_wall_ops;

typedef struct hr_zone_ops {
    /* Reads the jobs' zones again. Returns true if one may have changed. */
    bool (*reload)(horae_scheduler *scheduler);
    void (*check)(horae_scheduler *scheduler, int64_t now);
} hr_zone_ops;

/* Sees to it that the scheduler hears of steps. Call it before submitting a wall job. */
horae_status hr_watch_wall(horae_scheduler *scheduler, hr_job *job);

/* Files every wall job again, and wakes a runner for them. */
void hr_refile_wall_jobs(horae_scheduler *scheduler);

/* Tells the wall jobs that the clock has stepped. If this finds no table, the first job has yet to
 * be filed, and hr_job_arm will read the clock after the step. */
static inline void hr_follow_wall_clock(horae_scheduler *scheduler)
{
    const hr_wall_ops *const ops = atomic_load(&scheduler->wall_ops);
    if (ops)
        ops->stepped(scheduler);
}

/* Checks the zones for new rules. A runner calls this when it finds that `zones_due` has come. That
 * time is first set after the table is, but the runner may have read it with a relaxed load. */
static inline void hr_check_zones(horae_scheduler *scheduler, int64_t now)
{
    const hr_zone_ops *const ops = atomic_load(&scheduler->zone_ops);
    if (ops)
        ops->check(scheduler, now);
}

static inline void hr_manual_clock_stepped(hr_step_observer *observer)
{
    hr_follow_wall_clock(HR_CONTAINER(observer, horae_scheduler, observer));
}

/* Call this as the scheduler is made. */
static inline void hr_wall_open(horae_scheduler *scheduler)
{
    scheduler->observer.stepped = hr_manual_clock_stepped;
    if (scheduler->pool.clock)
        hr_clock_observe(scheduler->pool.clock, &scheduler->observer);
}

/* Call this when the scheduler has come to rest. */
static inline void hr_wall_close(horae_scheduler *scheduler)
{
    if (scheduler->pool.clock)
        hr_clock_unobserve(scheduler->pool.clock, &scheduler->observer);
    hr_lock(&scheduler->lock); /* see hr_watch_wall */
    const hr_wall_ops *const ops = atomic_load(&scheduler->wall_ops);
    hr_unlock(&scheduler->lock);
    if (ops)
        ops->close(scheduler);
}

#endif
