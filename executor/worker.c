#include "executor/worker.h"

#include <stdlib.h>

#include "executor/monitor.h"
#include "executor/runner.h"
#include "executor/shard.h"
#include "executor/shutdown.h"
#include "executor/spare.h"
#include "executor/staffing.h"
#include "executor/standby.h"

typedef struct {
    _Alignas(HR_CACHE_LINE) hr_runner *runner;
    hr_sleeper sleeper;
    hr_contention contention;
    hr_activity activity;
    hr_thread thread;
    bool hired; /* under the pool's lock */
} worker;

static _Thread_local const hr_pool *hiring_for;

/* Needs the pool's lock. */
static void note_size(hr_pool *pool)
{
    if (pool->threads - pool->starting > pool->largest)
        pool->largest = pool->threads - pool->starting;
}

/* Returns true if the spare has become a worker. Needs the pool's lock. */
static bool wait_as_spare(hr_pool *pool, hr_sleeper *sleeper)
{
    hr_awakening awakening = HR_LOOK_AGAIN;
    while (awakening == HR_LOOK_AGAIN && !hr_pool_check(pool))
        awakening = hr_sleep_as_spare(pool, sleeper);
    *sleeper = (hr_sleeper){0};
    pool->spare = NULL;
    if (awakening == HR_WORK) {
        pool->threads++;
        pool->arriving++;
    }
    note_size(pool);
    hr_pool_publish(pool);
    return awakening == HR_WORK;
}

/* Waits until the thread that started this one is done with it. Returns false if this thread was a
 * spare and was never needed. */
static bool report_for_work(worker *self)
{
    hr_pool *const pool = self->runner->pool;
    hr_lock(&pool->lock);
    while (!self->hired)
        hr_wait_in(&pool->waiters, &pool->lock, HR_UNTIL_WOKEN);
    hr_clock_served = pool->clock; /* the thread that started it has engaged the clock */
    const bool works = pool->spare != &self->sleeper || wait_as_spare(pool, &self->sleeper);
    hr_unlock(&pool->lock);
    return works;
}

/* Spins or sleeps until there may be work, and then returns true. Returns false if the worker must
 * leave, in which case it no longer counts in `threads`. */
static bool rest(worker *self)
{
    hr_pool *const pool = self->runner->pool;
    if (hr_spin_for_work(pool, &self->sleeper, self->runner->runs, self->runner->run.started))
        return true;
    hr_lock(&pool->lock);
    pool->resting++;
    hr_awakening awakening = HR_LOOK_AGAIN;
    while (awakening == HR_LOOK_AGAIN && !hr_pool_check(pool) && !hr_is_overstaffed(pool))
        awakening = hr_sleep(pool, &self->sleeper);
    pool->threads -= awakening == HR_LOOK_AGAIN;
    pool->resting--;
    if (awakening != HR_WORK)
        hr_monitor_remove(pool, &self->activity);
    hr_pool_publish(pool);
    hr_unlock(&pool->lock);
    return awakening == HR_WORK;
}

static void work(worker *self)
{
    hr_pool *const pool = self->runner->pool;
    const horae_thread_options *const options = &pool->thread_plan.options;
    hr_runner_enter(self->runner);
    if (options->on_start)
        options->on_start(options->context);
    hr_lock(&pool->lock);
    pool->arriving--;
    hr_monitor_add(pool, &self->activity);
    hr_pool_publish_look(pool);
    hr_unlock(&pool->lock);

    if (hr_run_task(&self->runner->run))
        hr_runner_perform(&self->runner);
    do {
        while (!atomic_load_explicit(&pool->overstaffed, memory_order_relaxed) &&
               hr_run_next(&self->runner)) {
            hr_activity_count_run(&self->activity);
            if (hr_may_stand_by(&self->contention))
                hr_stand_by(pool, &self->sleeper, &self->contention);
        }
    } while (rest(self));

    /* This worker may have been woken for a task that it is now leaving behind. */
    hr_pool_notify(pool, pool->run_queue->next(pool));
    self->runner->run.frame.serves = false; /* another worker can now replace it */
    if (options->on_exit)
        options->on_exit(options->context);
    hr_runner_leave(self->runner);
}

static void depart(worker *self)
{
    hr_pool *const pool = self->runner->pool;
    horae_clock *const clock = hr_clock_retain(pool->clock);
    /* Until now, the runner's presence has kept the pool alive. */
    hr_lock(&hr_pool_retain(pool)->lock);
    const bool joins = pool->has_leaver;
    const pthread_t previous = pool->leaver;
    pool->has_leaver = true;
    pool->leaver = pthread_self();
    hr_runner_dismiss(self->runner);
    hr_pool_check_and_leave(pool);

    hr_clock_served = NULL;
    hr_clock_dismiss(clock);
    horae_clock_destroy(clock);
    free(self->runner);
    free(self);
    if (joins)
        pthread_join(previous, NULL);
}

static void live(hr_thread *thread)
{
    worker *const self = HR_CONTAINER(thread, worker, thread);
    if (report_for_work(self))
        work(self);
    depart(self);
}

/* Needs the pool's lock. */
static worker *new_worker(hr_pool *pool)
{
    worker *const self = aligned_alloc(_Alignof(worker), sizeof *self);
    hr_runner *const runner = self ? hr_runner_new() : NULL;
    if (!runner) {
        free(self);
        return NULL;
    }
    *self = (worker){.runner = runner};
    hr_runner_enlist(self->runner, pool, true);
    hr_clock_engage(pool->clock);
    return self;
}

/* Needs the pool's lock, and releases it meanwhile. If this returns false, the caller must discard
 * the worker. */
static bool start(hr_pool *pool, worker *self)
{
    const unsigned number = ++pool->hired;
    const hr_pool *const outer = hiring_for;
    hr_frame frame = {.owner = pool};
    hr_pool_publish(pool);
    hr_unlock(&pool->lock);
    hr_frame_enter(&frame);
    hiring_for = pool;
    const bool started = hr_thread_start(&self->thread, &pool->thread_plan, number, live);
    hiring_for = outer;
    hr_frame_leave(&frame);
    hr_lock(&pool->lock);
    hr_wake_all(&pool->waiters, &pool->lock);
    return self->hired = started;
}

static void discard(hr_pool *pool, worker *self)
{
    hr_clock_dismiss(pool->clock);
    hr_runner_dismiss(self->runner);
    free(self->runner);
    free(self);
}

bool hr_pool_hiring_here(const hr_pool *pool)
{
    return hiring_for == pool;
}

horae_status hr_pool_hire(hr_pool *pool, hr_runner **runner)
{
    worker *const self = new_worker(pool);
    if (!self)
        return HORAE_NO_MEMORY;
    pool->threads++;
    pool->starting++;
    pool->arriving++;
    const bool started = start(pool, self);
    pool->starting--;
    if (started) {
        hr_note_fresh_worker(pool, false);
        if (runner)
            *runner = self->runner;
    } else {
        pool->threads--;
        pool->arriving--;
        discard(pool, self);
    }
    note_size(pool);
    if (!runner)
        hr_pool_publish(pool);
    return started ? HORAE_OK : HORAE_NO_THREAD;
}

static void hire_spare(hr_pool *pool)
{
    worker *const self = new_worker(pool);
    if (!self)
        return;
    self->sleeper = (hr_sleeper){.watching = HR_AT_ONCE, .idle_since = hr_now()};
    pool->spare = &self->sleeper;
    if (!start(pool, self)) {
        pool->spare = NULL;
        discard(pool, self);
    }
}

void hr_pool_staff_backlog(hr_pool *pool)
{
    hr_pool_wake(pool, pool->run_queue->next(pool), true);
    while (!hr_is_fully_staffed(pool) && hr_backlog_needs_worker(pool, hr_pool_tally(pool)) &&
           hr_pool_hire(pool, NULL) == HORAE_OK) {
    }
}

/* If no thread can be started, a busy worker comes to the work later. */
static void wake(hr_pool *pool, int64_t time, bool may_hire)
{
    if (hr_wake_sleeper(pool, time) || !may_hire)
        return;
    const hr_hiring hiring = hr_demand_calls_for(pool);
    if (hiring == HR_HIRE_WORKER)
        hr_pool_hire(pool, NULL);
    else if (hiring == HR_HIRE_ON_STALL)
        hire_spare(pool);
}

const hr_driver hr_worker_driver = {.next_look = hr_sleepers_look_at, .wake = wake};
