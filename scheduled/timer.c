#include "scheduled/timer.h"

#include <horae/timer.h>
#include <string.h>

#include "executor/runner.h"
#include "executor/submit.h"
#include "scheduled/rush.h"
#include "scheduled/slack.h"

enum { IDLE, ARMED, FIRED, STOPPING }; /* the entry's `tag` */

/* What a horae_timer holds. The entry is under the shard's lock, and the rest is fixed. After the
 * timer has fired, `entry.link.next` holds the address of its firing, which may have ended. */
typedef struct {
    hr_timer_shard *shard; /* NULL if the timer cannot be started */
    hr_entry entry;
    void (*fn)(horae_timer *timer);
} timer_body;

_Static_assert(sizeof(timer_body) <= sizeof(horae_timer), "a timer must fit in its public type");

/* One call of a timer's function, on the stack of the thread that makes it. */
typedef struct firing {
    hr_link link;      /* in the shard's `firings` */
    timer_body *timer; /* may have been freed, unless `again` is set */
    bool again;        /* the timer was started during this firing */
    hr_link stoppers;
    const struct firing *awaits; /* under the scheduler's `awaits_lock` */
    const hr_pool *pool;
    struct firing *outer;
} firing;

/* A thread that waits for a firing to end. */
typedef struct {
    hr_waiter waiter;
    firing *inside; /* the firing on the same scheduler that this thread is in, or NULL */
} stopper;

static _Thread_local firing *innermost;

/* Whether the last timer that this thread started was a stopped one that met a rush. If so, the
 * next start does not read the clock first. It cannot ask the timer's shard about a rush instead,
 * because it reads the clock while the timer's memory is still being fetched. */
static _Thread_local bool expects_rush;

static timer_body *body_of(horae_timer *timer)
{
    return (timer_body *)(void *)timer;
}

static firing *firing_at(hr_link *link)
{
    return HR_CONTAINER(link, firing, link);
}

/* The static functions below have the shard's lock held. */

/* Returns the timer's firing, or NULL if it is not running. A function may free its timer, and a
 * new timer may get that address before the function returns. So the timer must point to the
 * firing, as well as the firing to the timer. */
static firing *firing_of(const timer_body *self)
{
    hr_link *const list = &self->shard->firings;
    for (hr_link *link = list->next; link != list && self->entry.tag >= FIRED; link = link->next)
        if (link == self->entry.link.next && firing_at(link)->timer == self)
            return firing_at(link);
    return NULL;
}

/* ---- starting ---- */

static void count_in(timer_body *self)
{
    hr_shard *const shard = &self->shard->shard;
    shard->live++;
    self->entry.sequence = HR_SEQUENCE(shard->accepted++);
}

/* Arms the timer. The pool is running, and has a worker if it needs one. `*notice` gets the time by
 * which a runner must look. */
static inline horae_status arm(timer_body *self, firing *running, int64_t deadline, int64_t now,
                               int64_t *notice)
{
    hr_shard *const shard = &self->shard->shard;
    if (self->entry.tag == ARMED) {
        *notice = hr_deadline_refile(shard, &self->entry, deadline, now);
        return HORAE_OK;
    }
    if (self->entry.tag == STOPPING)
        return HORAE_OK;
    if (!running && !hr_shard_grow_heap(shard)) /* a firing keeps its own space in the heap */
        return HORAE_NO_MEMORY;
    if (!running || !running->again)
        count_in(self);
    self->entry.key = deadline;
    if (running) {
        running->again = true;
        return HORAE_OK;
    }
    self->entry.tag = ARMED;
    *notice = hr_rush_add(self->shard, &self->entry, now);
    return HORAE_OK;
}

typedef struct {
    hr_request request;
    timer_body *timer;
} timer_request;

static horae_status arm_admitted(hr_admission *admission)
{
    const hr_request *const request = admission->request;
    timer_body *const self = HR_CONTAINER(request, timer_request, request)->timer;
    const horae_status status =
        arm(self, firing_of(self), request->key, request->now, &admission->notice);
    admission->accepted = status == HORAE_OK;
    return hr_admission_unlock(admission, status);
}

/* Arms the timer, first having the pool add a worker if it needs one. Releases the lock. */
static horae_status start(timer_body *self, horae_duration delay, int64_t now)
{
    hr_shard *const shard = &self->shard->shard;
    firing *const running = firing_of(self);
    const bool is_live = running || self->entry.tag == ARMED; /* if so, a worker stays for it */
    if (is_live ? hr_pool_closing(shard->pool) != HR_NOT_CLOSING
                : !atomic_load_explicit(&shard->pool->open, memory_order_relaxed)) {
        hr_unlock(&shard->task_set.lock);
        now = now == HR_UNREAD ? hr_now() : now; /* another thread may arm it meanwhile */
        const timer_request asked = {{.key = hr_after(now, delay), .now = now, .exempt = true},
                                     self};
        return hr_pool_admit_by(shard, &asked.request, arm_admitted, &(bool){false});
    }
    int64_t notice = HR_NEVER;
    const horae_status status = arm(self, running, hr_after(now, delay), now, &notice);
    hr_shard_unlock_and_notify(shard, notice);
    return status;
}

horae_status horae_timer_start(horae_timer *timer, horae_duration delay)
{
    /* Reading the clock waits for every earlier load. A prefetch lets the two overlap. */
    hr_prefetch(timer, 0);
    hr_prefetch(timer, offsetof(timer_body, fn) - 1);
    const int64_t system_time = expects_rush ? HR_UNREAD : hr_now();
    timer_body *const self = body_of(timer);
    if (!self || !self->shard)
        return HORAE_INVALID;
    hr_task_set *const task_set = &self->shard->shard.task_set;
    if (hr_task_set_inherited(task_set))
        return HORAE_SHUT_DOWN;
    int64_t now = task_set->clock ? hr_clock_now(task_set->clock) : system_time;
    hr_lock(&task_set->lock);
    expects_rush = self->entry.tag == IDLE && hr_rush_is_open(self->shard);
    if (now == HR_UNREAD && !expects_rush)
        now = hr_now();
    if (self->entry.tag != ARMED ||
        !hr_slack_postpone(self->shard->shard.pool, &self->entry, hr_after(now, delay), now))
        return start(self, delay, now);
    hr_unlock(&task_set->lock);
    return HORAE_OK;
}

/* ---- stopping ---- */

static bool withdraw_restart(hr_timer_shard *shard, firing *running)
{
    if (!running || !running->again)
        return false;
    running->again = false;
    hr_shard_count_out(&shard->shard, HORAE_CANCELLED);
    return true;
}

static inline bool disarm(timer_body *self)
{
    if (self->entry.tag != ARMED)
        return withdraw_restart(self->shard, firing_of(self));
    hr_deadline_remove(&self->shard->shard, &self->entry);
    self->entry.tag = IDLE;
    hr_shard_count_out(&self->shard->shard, HORAE_CANCELLED);
    return true;
}

static void disarm_all(hr_timer_shard *shard, hr_link *picked)
{
    for (hr_link *link = picked->next, *next; link != picked; link = next) {
        next = link->next;
        if (!hr_is_timer(hr_entry_of(link)))
            continue;
        hr_unlink(link);
        hr_entry_of(link)->tag = IDLE;
        hr_shard_count_out(&shard->shard, HORAE_CANCELLED);
    }
    for (hr_link *link = shard->firings.next; link != &shard->firings; link = link->next)
        withdraw_restart(shard, firing_at(link));
}

bool horae_timer_stop(horae_timer *timer)
{
    hr_prefetch(timer, offsetof(timer_body, fn) - 1);
    timer_body *const self = body_of(timer);
    hr_shard *const shard = self && self->shard ? &self->shard->shard : NULL;
    if (!shard || hr_task_set_inherited(&shard->task_set))
        return false;
    hr_lock(&shard->task_set.lock);
    const bool was_armed = disarm(self);
    hr_shard_unlock_and_check(shard);
    return was_armed;
}

/* Notes that `waiting` waits for `awaited`, or for nothing if that is NULL. Returns false, and
 * notes nothing, if the firings would then wait for one another in a circle. */
static bool set_awaits(hr_shard *shard, firing *waiting, const firing *awaited)
{
    hr_mutex *const lock = &hr_scheduler_of(shard->pool)->awaits_lock;
    hr_lock(lock);
    const firing *last = awaited;
    while (last && last != waiting)
        last = last->awaits;
    if (!last)
        waiting->awaits = awaited;
    hr_unlock(lock);
    return !last;
}

/* Waits for a firing to end, with the lock released. Returns false if the wait could never end. */
static bool await_end(timer_body *self, firing *running)
{
    hr_shard *const shard = &self->shard->shard;
    stopper me = {.inside = innermost};
    while (me.inside && me.inside->pool != shard->pool)
        me.inside = me.inside->outer;
    if (me.inside && !set_awaits(shard, me.inside, running))
        return false;
    self->entry.tag = STOPPING;
    hr_list_append(&running->stoppers, &me.waiter.link);
    while (hr_linked(&me.waiter.link))
        hr_wait(&me.waiter, &shard->task_set.lock,
                hr_also_on(HR_UNTIL_WOKEN, shard->task_set.clock));
    return true;
}

horae_status horae_timer_stop_and_wait(horae_timer *timer)
{
    timer_body *const self = body_of(timer);
    if (!self || !self->shard)
        return self ? HORAE_OK : HORAE_INVALID;
    hr_shard *const shard = &self->shard->shard;
    if (hr_task_set_inherited(&shard->task_set))
        return HORAE_SHUT_DOWN;
    hr_pool *kept = NULL; /* a destroy may be waiting for the same firing */
    hr_lock(&shard->task_set.lock);
    firing *running;
    do {
        disarm(self);
        running = firing_of(self);
        if (running && !kept)
            kept = hr_pool_retain(shard->pool);
    } while (running && await_end(self, running));
    if (!running)
        self->entry.tag = IDLE;
    hr_shard_unlock_and_check(shard);
    if (kept)
        hr_pool_release(kept);
    return running ? HORAE_DEADLOCK : HORAE_OK;
}

/* ---- firing ---- */

static void release_stoppers(hr_shard *shard, firing *self)
{
    while (!hr_list_empty(&self->stoppers)) {
        stopper *const first = HR_CONTAINER(self->stoppers.next, stopper, waiter.link);
        hr_unlink(&first->waiter.link);
        if (first->inside)
            set_awaits(shard, first->inside, NULL);
        hr_wake(&first->waiter, &shard->task_set.lock);
    }
}

static void call(void *timer)
{
    body_of(timer)->fn(timer);
}

static void fire(hr_timer_shard *timer_shard, hr_entry *entry, hr_runner *runner, int64_t now)
{
    hr_shard *const shard = &timer_shard->shard;
    firing self = {
        .timer = HR_CONTAINER(entry, timer_body, entry), .pool = shard->pool, .outer = innermost};
    hr_list_init(&self.stoppers);
    hr_list_append(&timer_shard->firings, &self.link);
    entry->link.next = &self.link;
    entry->tag = FIRED;
    runner->run.due = entry->key;
    runner->run.started = now;
    hr_unlock(&shard->task_set.lock);

    innermost = &self;
    hr_runner_call(runner, call, self.timer, "horae_timer");
    innermost = self.outer;

    hr_lock(&shard->task_set.lock);
    hr_unlink(&self.link);
    hr_shard_count_run(shard, HORAE_OK);
    hr_shard_count_out(shard, HORAE_OK);
    release_stoppers(shard, &self);
    if (self.again) { /* no runner needs waking, since this one looks next */
        entry->tag = ARMED;
        hr_deadline_add(shard, entry, hr_clock_now(shard->task_set.clock));
    }
    hr_unlock(&shard->task_set.lock);
}

static void add_stats(const hr_timer_shard *shard, horae_stats *stats)
{
    for (hr_link *link = shard->firings.next; link != &shard->firings; link = link->next) {
        stats->active_threads++;
        stats->queued += firing_at(link)->again;
    }
}

void horae_timer_init(horae_timer *timer, horae_scheduler *scheduler,
                      void (*fn)(horae_timer *timer))
{
    static const hr_timer_ops ops = {
        .fire = fire, .disarm_all = disarm_all, .add_stats = add_stats};
    if (!timer)
        return;
    timer_body *const self = memset(timer, 0, sizeof *self);
    self->fn = fn;
    if (!scheduler || !fn)
        return;
    self->shard = hr_timer_shard_of(hr_pool_own_shard(&scheduler->pool));
    if (!hr_timer_ops_of(self->shard))
        atomic_store_explicit(&scheduler->timer_ops, &ops, memory_order_relaxed);
}
