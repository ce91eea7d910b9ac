/* The steps of filing an entry, which deadlines.c and refile.c share. They are inline because every
 * timer takes them. The shard's lock is held. */
#ifndef HORAE_SCHEDULED_FILING_H
#define HORAE_SCHEDULED_FILING_H

#include "scheduled/deadlines.h"
#include "scheduled/job.h"
#include "scheduled/slack.h"
#include "scheduled/timer.h"

/* Lowers `*bound` to `time`. Returns false if it was that low already. */
static inline bool hr_lower_bound(_Atomic int64_t *bound, int64_t time)
{
    if (time >= atomic_load_explicit(bound, memory_order_relaxed))
        return false;
    atomic_store(bound, time); /* see the pool's `next_look` */
    return true;
}

/* A job's *leeway* is how late it can start without losing a run. That may be short even after a
 * long delay, and a slack that the user has stated may exceed it. So a job gets the slack of its
 * delay or of its leeway, whichever is shorter. */
static inline int64_t hr_grant_slack(const hr_pool *pool, hr_entry *entry, int64_t now)
{
    const bool is_stated = hr_scheduler_of(pool)->slack.ns > 0;
    const hr_job *const job =
        is_stated && !hr_is_timer(entry) ? hr_job_of(hr_task_of(entry)) : NULL;
    const int64_t leeway = job ? hr_series_leeway(&job->series) : HR_NEVER;
    return hr_slack_grant(pool, entry,
                          leeway == HR_NEVER ? now : hr_max(now, hr_subtract(entry->key, leeway)));
}

/* Grants a newly filed entry its slack, and lowers the shard's published horizon to cover it.
 * Keeping that horizon exact would make each cancel write to a cache line that workers read. So it
 * is only lowered here, and a runner that finds it too low raises it. */
static inline int64_t hr_lower_horizon(hr_timer_shard *self, hr_entry *entry, hr_horizon horizon,
                                       int64_t now)
{
    const hr_pool *const pool = self->shard.pool;
    hr_published *const published = self->published;
    const int64_t slack = hr_grant_slack(pool, entry, now);
    if (horizon.due < atomic_load_explicit(&published->due, memory_order_relaxed))
        atomic_store_explicit(&published->due, horizon.due, memory_order_relaxed);
    const bool is_first = /* `cover` is never below `work` */
        hr_lower_bound(&published->cover, horizon.work) &&
        hr_lower_bound(&published->work, horizon.work);
    if (horizon.due <= now)
        return HR_AT_ONCE; /* even if it is not the first, since the watcher may be napping */
    if (is_first)
        return horizon.work;
    /* The first entry may have more slack than this one, so its watcher may sleep too long. If that
     * watcher has surveyed the shard already, the caller will see its `next_look`, because it
     * published that before it took the shard's lock. */
    return pool->slack > 0 ? hr_add(entry->key, slack) : HR_NEVER;
}

static inline bool hr_is_held_back(const hr_shard *shard, int64_t deadline, int64_t now)
{
    return deadline <= now && deadline >= hr_scheduler_of(shard->pool)->cutoff;
}

/* Files an entry as if it were due, which never allocates. It can then be moved like any other. */
static inline int64_t hr_file_as_due(hr_shard *shard, hr_entry *entry)
{
    return hr_deadline_renew(shard, entry, entry->key);
}

static inline void hr_stop_holding_back(hr_shard *shard, hr_entry *entry)
{
    hr_deadline_remove(shard, entry);
    hr_file_as_due(shard, entry);
}

#endif
