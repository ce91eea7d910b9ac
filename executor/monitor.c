#include "executor/monitor.h"

#include "executor/staffing.h"

enum { WHOLE_CPU = 100, BUSY_CPU = 75 };

/* The pause between samples doubles while they find the workers computing. */
static const int64_t SHORTEST_PAUSE = 250 * HR_US;
static const int64_t LONGEST_PAUSE = 8 * HR_MS;

/* Even a computing thread blocks now and then, on a page fault or in malloc. So samples must find
 * the workers blocked over a spell of at least SHORTEST_SPELL. The spell ends if samples then find
 * them computing for longer than LONGEST_GAP. */
static const int64_t SHORTEST_SPELL = HR_MS;
static const int64_t LONGEST_GAP = 4 * HR_MS;

/* On a machine with a CPU to spare, a runnable thread gets to run within this time. It is shorter
 * than a spell, so that a thread which gets no CPU is noticed before any worker is added. */
static const int64_t LONGEST_QUEUEING = 750 * HR_US;

void hr_monitor_add(hr_pool *pool, hr_activity *activity)
{
    hr_list_prepend(&pool->monitor.workers, &activity->link);
    if (pool->growth != HR_GROW_ON_STALL)
        return;
    activity->thread = hr_this_thread();
    const int64_t now = hr_now();
    activity->sample = (hr_sample){.time = now,
                                   .cpu_time = hr_thread_cpu_time(activity->thread),
                                   .load = WHOLE_CPU,
                                   .runs_since = now};
}

void hr_monitor_remove(hr_pool *pool, hr_activity *activity)
{
    if (pool->monitor.sampling == activity)
        pool->monitor.sampling = NULL;
    pool->monitor.past_runs += atomic_load_explicit(&activity->runs, memory_order_relaxed);
    hr_unlink(&activity->link);
}

unsigned hr_count_runs(const hr_pool *pool)
{
    const hr_link *const workers = &pool->monitor.workers;
    unsigned runs = pool->monitor.past_runs;
    for (const hr_link *link = workers->next; link != workers; link = link->next)
        runs += atomic_load_explicit(&HR_CONTAINER(link, hr_activity, link)->runs,
                                     memory_order_relaxed);
    return runs;
}

/* Estimates the load on a system that does not report a thread's state. A thread that waits for a
 * CPU uses no CPU time, just like a blocked one. To allow for that, the time used is doubled. */
static int load_from_cpu_time(int64_t used, int64_t window)
{
    const bool is_stale = window > 2 * LONGEST_PAUSE;
    return is_stale ? WHOLE_CPU : (int)hr_min(2 * used * WHOLE_CPU / window, WHOLE_CPU);
}

/* The caller holds no lock. A thread's state costs far more to read than its CPU time. So the state
 * is not read again if the thread was blocked and has used no CPU since. */
static hr_sample take_sample(hr_thread_handle thread, hr_sample sample)
{
    const int64_t now = hr_now();
    const int64_t cpu_time = hr_thread_cpu_time(thread);
    if (sample.state != HR_STATE_RUNNABLE || cpu_time != sample.cpu_time)
        sample.queued_since = now;
    if (sample.state != HR_STATE_BLOCKED || cpu_time != sample.cpu_time)
        sample.state = hr_thread_state_of(thread);
    if (sample.state != HR_STATE_UNKNOWN)
        sample.load = sample.state == HR_STATE_RUNNABLE ? WHOLE_CPU : 0;
    else if (now - sample.time >= SHORTEST_SPELL)
        sample.load = load_from_cpu_time(hr_max(cpu_time - sample.cpu_time, 0), now - sample.time);
    else
        return sample;
    sample.time = now;
    sample.cpu_time = cpu_time;
    return sample;
}

/* Samples the first worker, and moves it to the back of the list. This releases the pool's lock,
 * and the worker may leave meanwhile.
 *
 * A worker that was found blocked a moment ago is not sampled again. Otherwise a burst of blocking
 * tasks would sample every worker for each one that it adds. */
static hr_sample sample_next(hr_pool *pool, int64_t now)
{
    hr_monitor *const monitor = &pool->monitor;
    hr_activity *const worker = HR_CONTAINER(monitor->workers.next, hr_activity, link);
    hr_unlink(&worker->link);
    hr_list_append(&monitor->workers, &worker->link);
    if (worker->sample.load == 0 && now - worker->sample.time < SHORTEST_SPELL)
        return worker->sample;

    const hr_thread_handle thread = worker->thread;
    const unsigned runs = atomic_load_explicit(&worker->runs, memory_order_relaxed);
    hr_sample sample = worker->sample;
    monitor->sampling = worker;
    hr_unlock(&pool->lock);

    sample = take_sample(thread, sample);
    if (runs != sample.runs) {
        sample.runs = runs;
        sample.runs_since = sample.time;
    }

    hr_lock(&pool->lock);
    if (monitor->sampling)
        worker->sample = sample;
    return sample;
}

/* Workers that wait for one of the pool's own locks look blocked. But a new worker would only wait
 * for that lock too. */
static bool is_contended(const hr_pool *pool)
{
    bool contended = false;
    for (unsigned i = 0; i < pool->shard_count; i++)
        contended |= hr_looks_contended(&pool->shards[i]->task_set.lock);
    return contended;
}

/* If a worker is kept from a CPU, then no CPU is free. The blocked workers may only be waiting for
 * a lock that this one holds. */
static bool is_kept_from_a_cpu(hr_sample sample)
{
    return sample.state == HR_STATE_RUNNABLE &&
           sample.time - sample.queued_since >= LONGEST_QUEUEING;
}

static bool look_blocked(hr_pool *pool, int64_t now)
{
    const int64_t most_load = (int64_t)pool->monitor.cpus * BUSY_CPU;
    int64_t load = 0;
    bool any_blocked = false;
    for (unsigned left = pool->threads;
         left > 0 && load < most_load && !hr_list_empty(&pool->monitor.workers); left--) {
        const hr_sample sample = sample_next(pool, now);
        any_blocked |= sample.load < WHOLE_CPU / 2;
        if (sample.time - sample.runs_since < HR_STUCK_AFTER)
            load += is_kept_from_a_cpu(sample) ? most_load : sample.load;
    }
    return any_blocked && load < most_load && !is_contended(pool);
}

bool hr_workers_are_blocked(hr_pool *pool)
{
    hr_monitor *const monitor = &pool->monitor;
    const int64_t began = hr_now();
    const bool blocked = look_blocked(pool, began);
    const int64_t now = hr_now();
    if (!blocked) {
        const bool goes_on = began - monitor->next_sample < LONGEST_PAUSE;
        monitor->pause =
            hr_min(hr_max(goes_on ? 2 * monitor->pause : 0, SHORTEST_PAUSE), LONGEST_PAUSE);
        monitor->next_sample = now + monitor->pause;
        return false;
    }
    const bool computed_since = monitor->pause > 0;
    if (began - monitor->blocked_at > (computed_since ? LONGEST_GAP : HR_STUCK_AFTER))
        monitor->blocked_since = now;
    monitor->blocked_at = now;
    monitor->pause = 0;
    monitor->next_sample = monitor->blocked_since + SHORTEST_SPELL;
    return monitor->next_sample <= now;
}
