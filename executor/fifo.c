/* A run queue that is first in, first out. Submitters add tasks to `in`, and workers take them from
 * `out`, each side under its own lock. A worker takes both locks only when `out` is empty, to move
 * all of `in` there. */
#include "executor/plain.h"
#include "executor/runner.h"

enum { SPENT_BATCH = 128, MOST_SPENT = 32 * SPENT_BATCH };

typedef struct { /* NOLINT(clang-analyzer-optin.performance.Padding): by cache line */
    hr_pool pool;
    _Alignas(HR_CACHE_LINE) hr_shard shard;
    hr_link in; /* under the shard's lock */
    uint64_t added;
    _Alignas(HR_CACHE_LINE) atomic_bool in_has_tasks; /* written under the shard's lock */

    _Alignas(HR_CACHE_LINE) hr_mutex take_lock; /* guards the rest */
    hr_link out;
    uint64_t taken;
    atomic_bool out_has_tasks; /* may be read without `take_lock` */
    hr_link spent;             /* tasks that have succeeded and been cleaned up: see `settle` */
    size_t spent_count;
    size_t spent_awaited; /* the `spent_count` that a submitter waits for, or 0 */
} fifo;

static fifo *fifo_of(const hr_pool *pool)
{
    return HR_CONTAINER(pool, fifo, pool);
}

static int64_t put(hr_shard *shard, hr_task *task, int64_t now)
{
    (void)now;
    if (hr_parks(task))
        return HR_NEVER;
    fifo *const self = fifo_of(shard->pool);
    hr_list_append(&self->in, &task->entry.link);
    self->added++;
    return hr_announce(&self->in_has_tasks);
}

/* Moves all of `in` to `out`. Needs the shard's lock and `take_lock`. */
static void refill(fifo *self)
{
    hr_list_splice(&self->out, &self->in);
    /* The order of these stores matters: see `next`. */
    atomic_store(&self->out_has_tasks, !hr_list_empty(&self->out));
    atomic_store(&self->in_has_tasks, false);
}

static int64_t next(const hr_pool *pool)
{
    const fifo *const self = fifo_of(pool);
    /* See the pool's `next_look`. Tasks move from `in` to `out`, so reading the flags in this order
     * misses none. */
    return atomic_load(&self->in_has_tasks) || atomic_load(&self->out_has_tasks) ? HR_AT_ONCE
                                                                                 : HR_NEVER;
}

/* Needs `take_lock`. The task must be in `out`. */
static void unlink_task(fifo *self, hr_task *task)
{
    hr_unlink(&task->entry.link);
    self->taken++;
    if (hr_list_empty(&self->out))
        atomic_store_explicit(&self->out_has_tasks, false, memory_order_relaxed);
}

static bool remove_task(hr_shard *shard, hr_task *task)
{
    fifo *const self = fifo_of(shard->pool);
    hr_lock(&self->take_lock);
    const bool queued = hr_task_phase(task) == HR_QUEUED;
    if (queued) {
        if (!hr_list_empty(&self->in))
            refill(self);
        unlink_task(self, task);
    }
    hr_unlock(&self->take_lock);
    return queued;
}

static hr_task *first(const fifo *self)
{
    return hr_list_empty(&self->out) ? NULL : hr_task_at(self->out.next);
}

static void cancel_at_close(hr_shard *shard, hr_link *dropped)
{
    fifo *const self = fifo_of(shard->pool);
    if (hr_pool_closing(shard->pool) != HR_CLOSE_NOW)
        return;
    hr_lock(&self->take_lock);
    refill(self);
    for (hr_task *task; (task = first(self));) {
        unlink_task(self, task);
        hr_shard_cancel(shard, task, dropped);
    }
    hr_unlock(&self->take_lock);
    hr_cancel_parked(shard, dropped);
}

static void add_stats(hr_shard *shard, horae_stats *stats)
{
    fifo *const self = fifo_of(shard->pool);
    hr_lock(&self->take_lock);
    stats->queued += (size_t)(self->added - self->taken);
    hr_unlock(&self->take_lock);
}

static void collect(hr_shard *shard)
{
    fifo *const self = fifo_of(shard->pool);
    hr_link spent;
    hr_list_init(&spent);
    hr_lock(&self->take_lock);
    hr_list_splice(&spent, &self->spent);
    shard->task_set.tasks -= self->spent_count;
    const size_t awaited = atomic_load_explicit(&shard->room_awaited, memory_order_relaxed);
    self->spent_awaited =
        awaited > self->spent_count ? awaited - self->spent_count : !hr_list_empty(&shard->blocked);
    self->spent_count = 0;
    hr_unlock(&self->take_lock);
    for (hr_link *link = spent.next, *following; link != &spent; link = following) {
        following = link->next;
        hr_task *const task = hr_task_at(link);
        hr_shard_count_run(shard, HORAE_OK);
        hr_shard_count_end(shard, task, HORAE_OK);
        hr_arena_free(&shard->task_set.arena, task, true);
    }
}

static void collect_now(fifo *self)
{
    hr_shard_lock_counted(&self->shard);
    hr_task_set_unlock(&self->shard.task_set);
}

static bool take(hr_runner *runner)
{
    fifo *const self = fifo_of(runner->pool);
    hr_lock(&self->take_lock);
    if (!first(self) && atomic_load_explicit(&self->in_has_tasks, memory_order_relaxed)) {
        hr_unlock(&self->take_lock);
        hr_lock(&self->shard.task_set.lock);
        hr_lock(&self->take_lock);
        refill(self);
        hr_unlock(&self->shard.task_set.lock);
    }
    hr_task *const task = first(self);
    if (task) {
        unlink_task(self, task);
        hr_task_prefetch(task, HR_PREFETCH_AHEAD);
        hr_run_claim(&runner->run, task);
    }
    const bool tidies = !task && self->spent_count > 0;
    hr_unlock(&self->take_lock);
    if (tidies)
        collect_now(self);
    return task != NULL;
}

/* Whether the task has succeeded, and no thread can wait for it or cancel it. */
static bool ends_unseen(const hr_runner *runner, const hr_task *task)
{
    const hr_outcome *const outcome = &runner->run.outcome;
    return !hr_task_full(task) && task->detached && outcome->status == HORAE_OK &&
           !outcome->destroy;
}

/* A task that ends unseen goes to `spent`, and is counted later as part of a batch. That keeps the
 * worker off the lock that submitters take. */
static void settle(hr_runner *runner)
{
    fifo *const self = fifo_of(runner->pool);
    hr_task *const task = hr_run_task(&runner->run);
    if (!ends_unseen(runner, task)) {
        hr_runner_end_task(runner);
        return;
    }
    hr_work_wrap_up(&task->work, &runner->run.outcome);
    hr_run_set_task(&runner->run, NULL);
    hr_lock(&self->take_lock);
    hr_list_append(&self->spent, &task->entry.link);
    const size_t count = ++self->spent_count;
    const bool awaited = count == self->spent_awaited;
    hr_unlock(&self->take_lock);
    /* Put off a batch while a submitter has the shard's lock. It may hold that for long, if it is
     * waiting for a fresh page because these tasks have not been freed. */
    if (awaited || (count % SPENT_BATCH == 0 &&
                    (count >= MOST_SPENT || hr_looks_free(&self->shard.task_set.lock))))
        collect_now(self);
}

static const hr_run_queue run_queue = {
    .put = put,
    .readmit = put,
    .remove = remove_task,
    .cancel_at_close = cancel_at_close,
    .add_stats = add_stats,
    .collect = collect,
    .take = take,
    .settle = settle,
    .next = next,
};

hr_pool *hr_fifo_pool_new(hr_pool_plan plan, const horae_executor_options *options)
{
    plan.size = sizeof(fifo);
    plan.run_queue = &run_queue;
    hr_pool *const pool = hr_pool_new(&plan, options);
    if (!pool)
        return NULL;
    fifo *const self = fifo_of(pool);
    self->take_lock = HR_MUTEX_INIT(HR_RANK_TAKE);
    hr_list_init(&self->in);
    hr_list_init(&self->out);
    hr_list_init(&self->spent);
    hr_pool_add_shard(pool, &self->shard, NULL);
    return pool;
}
