#include "scheduled/deadlines.h"

#include "scheduled/job.h"
#include "scheduled/rush.h"
#include "scheduled/slack.h"
#include "scheduled/timer.h"

/* Lowers `*bound` to `time`. Returns false if it was that low already. */
static inline bool lower_bound(_Atomic int64_t *bound, int64_t time)
{
    if (time >= atomic_load_explicit(bound, memory_order_relaxed))
        return false;
    atomic_store(bound, time); /* see the pool's `next_look` */
    return true;
}

static inline void set_bound(_Atomic int64_t *bound, int64_t time)
{
    if (!lower_bound(bound, time))
        atomic_store_explicit(bound, time, memory_order_relaxed);
}

/* A job's *leeway* is how late it can start without losing a run. That may be short even after a
 * long delay, and a slack that the user has stated may exceed it. So a job gets the slack of its
 * delay or of its leeway, whichever is shorter. */
static inline int64_t grant_slack(const hr_pool *pool, hr_entry *entry, int64_t now)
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
static inline int64_t lower(hr_timer_shard *self, hr_entry *entry, hr_horizon horizon, int64_t now)
{
    const hr_pool *const pool = self->shard.pool;
    hr_published *const published = self->published;
    const int64_t slack = grant_slack(pool, entry, now);
    if (horizon.due < atomic_load_explicit(&published->due, memory_order_relaxed))
        atomic_store_explicit(&published->due, horizon.due, memory_order_relaxed);
    const bool is_first = /* `cover` is never below `work` */
        lower_bound(&published->cover, horizon.work) && lower_bound(&published->work, horizon.work);
    if (horizon.due <= now)
        return HR_AT_ONCE; /* even if it is not the first, since the watcher may be napping */
    if (is_first)
        return horizon.work;
    /* The first entry may have more slack than this one, so its watcher may sleep too long. If that
     * watcher has surveyed the shard already, the caller will see its `next_look`, because it
     * published that before it took the shard's lock. */
    return pool->slack > 0 ? hr_add(entry->key, slack) : HR_NEVER;
}

/* Only the first entry's slack counts here, since the others wait for that entry anyway. */
static int64_t cover_time(const hr_timer_shard *self, hr_horizon horizon)
{
    const hr_entry *const first = hr_timers_first(&self->timers);
    if (!first || !hr_list_empty(&self->timers.due))
        return horizon.work;
    return hr_add(horizon.work, hr_slack_patience(hr_slack_of(self->shard.pool, first)));
}

void hr_deadlines_publish(hr_shard *shard)
{
    hr_timer_shard *const self = hr_timer_shard_of(shard);
    const hr_horizon horizon = hr_timers_horizon(&self->timers);
    hr_published *const published = self->published;
    atomic_store_explicit(&published->due, horizon.due, memory_order_relaxed);
    set_bound(&published->cover, cover_time(self, horizon));
    set_bound(&published->work, horizon.work);
}

static bool is_held_back(const hr_shard *shard, int64_t deadline, int64_t now)
{
    return deadline <= now && deadline >= hr_scheduler_of(shard->pool)->cutoff;
}

int64_t hr_deadline_renew(hr_shard *shard, hr_entry *entry, int64_t now)
{
    hr_timer_shard *const self = hr_timer_shard_of(shard);
    return lower(self, entry, hr_timers_add(&self->timers, entry, now), now);
}

int64_t hr_deadline_add(hr_shard *shard, hr_entry *entry, int64_t now)
{
    if (!is_held_back(shard, entry->key, now))
        return hr_deadline_renew(shard, entry, now);
    hr_deadline_hold_back(hr_timer_shard_of(shard), entry);
    return HR_NEVER;
}

/* Files an entry as if it were due, which never allocates. It can then be moved like any other. */
static int64_t file_as_due(hr_shard *shard, hr_entry *entry)
{
    return hr_deadline_renew(shard, entry, entry->key);
}

static void stop_holding_back(hr_shard *shard, hr_entry *entry)
{
    hr_deadline_remove(shard, entry);
    file_as_due(shard, entry);
}

int64_t hr_deadline_refile(hr_shard *shard, hr_entry *entry, int64_t deadline, int64_t now)
{
    hr_timer_shard *const self = hr_timer_shard_of(shard);
    if (hr_is_unstamped(self, entry))
        entry->key = HR_NEVER; /* valid both as a delay and as a deadline */
    if (deadline == entry->key && entry->container == HR_HELD_BACK)
        return HR_NEVER;
    if (deadline == entry->key) /* it stays where it is, but its slack may have to shrink */
        return lower(self, entry, (hr_horizon){deadline, deadline}, now);
    if (is_held_back(shard, deadline, now)) {
        hr_deadline_remove(shard, entry);
        entry->key = deadline;
        return hr_deadline_add(shard, entry, now);
    }
    if (entry->container == HR_HELD_BACK)
        stop_holding_back(shard, entry);
    return lower(self, entry, hr_timers_move(&self->timers, entry, deadline, now), now);
}

int64_t hr_deadline_move(hr_shard *shard, hr_task *task, int64_t deadline, int64_t now)
{
    hr_member *const member = hr_member_of(task);
    if (!hr_is_at_gate(member))
        return hr_deadline_refile(shard, &task->entry, deadline, now);
    if (deadline <= now)
        return HR_NEVER; /* it stays where it is in the gate's line */
    const int64_t filed = hr_gate_unpark(member) ? file_as_due(shard, &task->entry) : HR_NEVER;
    const int64_t moved = hr_deadline_refile(shard, &task->entry, deadline, now);
    return hr_min(hr_min(filed, moved), hr_gate_leave(member));
}

void hr_deadlines_catch_up(hr_shard *shard)
{
    const hr_link *const held_back = &hr_timer_shard_of(shard)->held_back;
    while (!hr_list_empty(held_back))
        stop_holding_back(shard, hr_entry_of(held_back->next));
}
