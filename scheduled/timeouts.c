#include "scheduled/timeouts.h"

#include <stdlib.h>
#include <string.h>

#include "scheduled/slack.h"

static const int64_t KEEP_ALIVE = 60 * HR_SECOND;

static hr_timeout *timeout_of(hr_entry *entry)
{
    return HR_CONTAINER(entry, hr_timeout, entry);
}

/* ---- expiring. The queue's lock is held, and is released around each timeout's `end`. ---- */

static void take_out(hr_timeouts *queue, hr_entry *entry)
{
    hr_timers_remove(&queue->timers, entry);
    hr_heap_trim(&queue->timers.heap, queue->timers.count);
    entry->tag = 0;
    if (queue->timers.count > 0 || queue->state != HR_THREAD_SERVING)
        return;
    if (queue->leaves_at == HR_NEVER) /* otherwise it wakes at the old time, and sees the new */
        hr_wake_all(&queue->sleeper, &queue->lock);
    queue->leaves_at = hr_add(hr_now(), queue->keep_alive);
}

static void expire_one(hr_timeouts *queue, hr_timeout *timeout)
{
    take_out(queue, &timeout->entry);
    queue->ending = timeout;
    queue->ender = pthread_self();
    hr_unlock(&queue->lock);
    timeout->end(timeout, true);
    /* A forked child that has returned to here must not go on with its parent's timeouts. */
    if (hr_pool_inherited(queue->pool))
        pthread_exit(NULL);
    hr_lock(&queue->lock);
    queue->ending = NULL;
    hr_wake_all(&queue->waiters, &queue->lock);
}

static void expire_due(hr_timeouts *queue)
{
    enum { MOST_SLICES_AHEAD = 16 }; /* so that pouring does not hold up a caller's loop */
    hr_timers *const timers = &queue->timers;
    const int64_t now = hr_clock_now(queue->pool->clock);
    const uint64_t arrivals = queue->arrivals;
    for (int slices_ahead = 0; slices_ahead < MOST_SLICES_AHEAD;) {
        hr_entry *const first = hr_timers_first(timers);
        if (first && first->key <= now && hr_entry_number(first) < arrivals) {
            expire_one(queue, timeout_of(first));
            continue;
        }
        slices_ahead += hr_timers_horizon(timers).due > now;
        if (!hr_timers_pour(timers, now))
            break;
        hr_unlock_and_give_way(&queue->lock);
        hr_lock(&queue->lock);
    }
    const int64_t work = hr_timers_horizon(timers).work;
    queue->next = queue->next > now ? hr_min(queue->next, work) : work;
}

/* ---- the thread ---- */

static int64_t next_wake_up(hr_timeouts *queue)
{
    const bool is_exact = queue->next >= hr_timers_horizon(&queue->timers).work;
    return is_exact ? hr_slack_wake_time_of(queue->pool, &queue->timers) : queue->next;
}

/* The queue's lock is held, and released meanwhile. Returns false if the thread should leave. */
static bool await_next(hr_timeouts *queue)
{
    horae_clock *const clock = queue->pool->clock;
    if (queue->timers.count > 0)
        queue->leaves_at = HR_NEVER;
    else if (queue->closed || queue->leaves_at <= hr_now())
        return false;
    else if (queue->leaves_at == HR_NEVER)
        queue->leaves_at = hr_add(hr_now(), queue->keep_alive);
    queue->sleeps_until = next_wake_up(queue);
    if (queue->sleeps_until <= hr_clock_now(clock))
        return true;
    hr_limit limit = hr_until_on(clock, queue->sleeps_until);
    limit.until = hr_min(limit.until, queue->leaves_at);
    limit.punctual = queue->timers.count > 0 && !clock;
    hr_wait_in(&queue->sleeper, &queue->lock, limit);
    return true;
}

static void serve(hr_timeouts *queue)
{
    hr_lock(&queue->lock);
    queue->leaves_at = HR_NEVER;
    do
        expire_due(queue);
    while (await_next(queue));
    queue->state = HR_NO_THREAD; /* the next timeout starts another */
    hr_unlock(&queue->lock);
}

static void depart(hr_timeouts *queue)
{
    hr_pool *const pool = queue->pool;
    hr_lock(&queue->lock);
    const bool joins = queue->has_leaver;
    const pthread_t previous = queue->leaver;
    queue->has_leaver = !queue->abandoned;
    queue->leaver = pthread_self();
    if (queue->abandoned)
        pthread_detach(pthread_self());
    queue->present--;
    hr_wake_all(&queue->waiters, &queue->lock);
    hr_unlock(&queue->lock);
    hr_clock_served = NULL;
    hr_clock_dismiss(pool->clock);
    hr_pool_release(pool);
    if (joins)
        pthread_join(previous, NULL);
}

/* The user's thread hooks count as the scheduler's own, so a destroy in one does not wait for the
 * workers. They may be waiting for this thread. */
static void call_hook(hr_timeouts *queue, void (*hook)(void *context))
{
    hr_frame frame = {.owner = queue->pool};
    hr_frame_enter(&frame);
    if (hook)
        hook(queue->plan.options.context);
    hr_frame_leave(&frame);
}

static void live(hr_thread *thread)
{
    hr_timeouts *const queue = HR_CONTAINER(thread, hr_timeouts, thread);
    hr_lock(&queue->lock);
    while (queue->state == HR_THREAD_STARTING)
        hr_wait_in(&queue->waiters, &queue->lock, HR_UNTIL_WOKEN);
    hr_unlock(&queue->lock);
    hr_clock_served = queue->pool->clock; /* the starter has engaged it */
    hr_frame frame = {.owner = queue};
    hr_frame_enter(&frame);
    call_hook(queue, queue->plan.options.on_start);
    serve(queue);
    call_hook(queue, queue->plan.options.on_exit);
    hr_frame_leave(&frame);
    depart(queue);
}

/* The queue's lock is held, and released meanwhile. The thread gets a reference to the pool. */
static bool start_thread(hr_timeouts *queue)
{
    hr_pool *const pool = hr_pool_retain(queue->pool);
    queue->state = HR_THREAD_STARTING;
    queue->starter = pthread_self();
    queue->present++;
    hr_unlock(&queue->lock);
    hr_clock_engage(pool->clock);
    hr_frame frame = {.owner = queue}, hook_frame = {.owner = pool}; /* see call_hook */
    hr_frame_enter(&frame);
    hr_frame_enter(&hook_frame);
    const bool started = hr_thread_start(&queue->thread, &queue->plan, 0, live);
    hr_frame_leave(&hook_frame);
    hr_frame_leave(&frame);
    if (!started) {
        hr_clock_dismiss(pool->clock);
        hr_pool_release(pool);
    }
    hr_lock(&queue->lock);
    queue->state = started ? HR_THREAD_SERVING : HR_NO_THREAD;
    queue->present -= !started;
    hr_wake_all(&queue->waiters, &queue->lock);
    return started;
}

/* The queue's lock is held, and may be released meanwhile. On success the queue is open, and its
 * thread cannot leave before the lock is next released. */
static horae_status need_thread(hr_timeouts *queue)
{
    while (queue->state == HR_THREAD_STARTING) {
        if (pthread_equal(queue->starter, pthread_self()))
            return HORAE_NO_THREAD; /* the call comes from the user's `create` function */
        hr_wait_in(&queue->waiters, &queue->lock, HR_UNTIL_WOKEN);
    }
    if (!queue->closed && queue->state == HR_NO_THREAD && !start_thread(queue))
        return HORAE_NO_THREAD;
    return queue->closed ? HORAE_SHUT_DOWN : HORAE_OK;
}

/* ---- what the scheduler calls ---- */

static void expire(hr_timeouts *queue)
{
    hr_lock(&queue->lock);
    expire_due(queue);
    hr_unlock(&queue->lock);
}

static int64_t wake_time(hr_timeouts *queue)
{
    hr_lock(&queue->lock);
    const int64_t time = next_wake_up(queue);
    hr_unlock(&queue->lock);
    return time;
}

static bool pick_unexpired(hr_entry *entry, void *now)
{
    const bool picked = entry->key > *(const int64_t *)now;
    entry->tag = !picked;
    return picked;
}

static void drop_unexpired(hr_timeouts *queue)
{
    hr_link dropped;
    hr_list_init(&dropped);
    hr_lock(&queue->lock);
    queue->closed = true;
    hr_timers_extract(&queue->timers, pick_unexpired, &(int64_t){hr_clock_now(queue->pool->clock)},
                      &dropped);
    hr_wake_all(&queue->sleeper, &queue->lock);
    hr_unlock(&queue->lock);
    for (hr_link *link = dropped.next, *next; link != &dropped; link = next) {
        next = link->next;
        hr_timeout *const timeout = timeout_of(hr_entry_of(link));
        timeout->end(timeout, false);
    }
}

static void close_queue(hr_timeouts *queue)
{
    const bool is_inside = hr_inside_owner(queue);
    drop_unexpired(queue);
    hr_lock(&queue->lock);
    queue->abandoned = is_inside;
    while (!is_inside && queue->present > 0)
        hr_wait_in(&queue->waiters, &queue->lock, HR_UNTIL_WOKEN);
    if (!is_inside) /* only the loop's queue has any left, since a thread ends its own */
        expire_due(queue);
    const bool has_leaver = queue->has_leaver;
    const pthread_t leaver = queue->leaver;
    queue->has_leaver = false;
    hr_unlock(&queue->lock);
    if (has_leaver && is_inside)
        pthread_detach(leaver);
    else if (has_leaver)
        pthread_join(leaver, NULL);
}

static void free_queue(hr_timeouts *queue)
{
    hr_timers_destroy(&queue->timers);
    free(queue);
}

/* ---- setting and lifting ---- */

static hr_timeouts *new_queue(hr_pool *pool)
{
    static const hr_timeouts_ops ops = {
        .expire = expire, .wake_time = wake_time, .close = close_queue, .free = free_queue};
    static const char name[] = "horae-timeout";
    hr_timeouts *const queue = calloc(1, sizeof *queue);
    if (!queue)
        return NULL;
    queue->ops = &ops;
    queue->pool = pool;
    /* Stop hooks and cleanups run on the thread, so it is made as the user's workers are. */
    queue->plan = pool->thread_plan;
    memcpy(queue->plan.name, name, sizeof name);
    queue->lock = HR_MUTEX_INIT(HR_RANK_TASK_SET);
    queue->next = HR_NEVER;
    queue->keep_alive = KEEP_ALIVE;
    hr_timers_init(&queue->timers);
    hr_list_init(&queue->waiters);
    hr_list_init(&queue->sleeper);
    return queue;
}

static hr_timeouts *find_or_make(horae_scheduler *scheduler, bool in_loop)
{
    hr_timeouts *queue = hr_timeouts_of(scheduler, in_loop);
    if (queue)
        return queue;
    hr_lock(&scheduler->lock);
    queue = hr_timeouts_of(scheduler, in_loop);
    if (!queue && (queue = new_queue(&scheduler->pool))) {
        hr_note_release(&scheduler->timeouts[in_loop]);
        /* Pairs with hr_timeouts_of. */
        atomic_store_explicit(&scheduler->timeouts[in_loop], queue, memory_order_release);
    }
    hr_unlock(&scheduler->lock);
    return queue;
}

/* The queue's lock is held. `*notice` gets the time by which the queue needs attention. */
static horae_status file(hr_timeouts *queue, hr_entry *entry, int64_t now, int64_t *notice)
{
    if (!hr_heap_reserve(&queue->timers.heap, queue->timers.count + 1))
        return HORAE_NO_MEMORY;
    entry->sequence = HR_SEQUENCE(queue->arrivals++);
    entry->tag = 1;
    hr_slack_grant(queue->pool, entry, now);
    *notice = hr_timers_add(&queue->timers, entry, now).work;
    queue->next = hr_min(queue->next, *notice);
    return HORAE_OK;
}

static horae_status set_for_thread(hr_timeouts *queue, hr_entry *entry, int64_t now)
{
    int64_t notice = HR_NEVER;
    hr_lock(&queue->lock);
    horae_status status = need_thread(queue);
    if (status == HORAE_OK)
        status = file(queue, entry, now, &notice);
    if (notice < queue->sleeps_until)
        hr_wake_all(&queue->sleeper, &queue->lock);
    hr_unlock(&queue->lock);
    return status;
}

/* The pool's lock is held throughout. Otherwise the timeout could act at once and destroy the
 * scheduler, and this would then set a descriptor that has been closed. */
static horae_status set_for_loop(hr_timeouts *queue, hr_entry *entry, int64_t now)
{
    hr_pool *const pool = queue->pool;
    int64_t notice = HR_NEVER;
    hr_lock(&pool->lock);
    hr_lock(&queue->lock);
    const horae_status status =
        pool->state < HORAE_STATE_TIDYING ? file(queue, entry, now, &notice) : HORAE_SHUT_DOWN;
    hr_unlock(&queue->lock);
    hr_pool_wake(pool, notice, false);
    hr_unlock(&pool->lock);
    return status;
}

horae_status hr_timeout_set(horae_scheduler *scheduler, bool in_loop, hr_timeout *timeout,
                            int64_t now, int64_t deadline)
{
    if (hr_pool_inherited(&scheduler->pool))
        return HORAE_SHUT_DOWN;
    hr_timeouts *const queue = timeout->queue = find_or_make(scheduler, in_loop);
    if (!queue)
        return HORAE_NO_MEMORY;
    timeout->entry.key = deadline;
    return (in_loop ? set_for_loop : set_for_thread)(queue, &timeout->entry, now);
}

bool hr_timeout_withdraw(hr_timeout *timeout)
{
    hr_timeouts *const queue = timeout->queue;
    if (hr_pool_inherited(queue->pool))
        return false;
    hr_lock(&queue->lock);
    const bool waits = timeout->entry.tag;
    if (waits)
        take_out(queue, &timeout->entry);
    hr_unlock(&queue->lock);
    return waits;
}

void hr_timeout_await_end(const hr_timeout *timeout)
{
    hr_timeouts *const queue = timeout->queue;
    if (hr_pool_inherited(queue->pool))
        return;
    hr_lock(&queue->lock);
    while (queue->ending == timeout && !pthread_equal(queue->ender, pthread_self()))
        hr_wait_in(&queue->waiters, &queue->lock, hr_also_on(HR_UNTIL_WOKEN, queue->pool->clock));
    hr_unlock(&queue->lock);
}
