/* Making a group, and submitting, cancelling and waiting through it. */
#include "executor/group.h"

#include <limits.h>
#include <stdlib.h>

#include "base/options.h"
#include "executor/deadlock.h"
#include "executor/group_drop.h"
#include "executor/submit.h"
#include "futures/future.h"

_Static_assert(sizeof(horae_group) < 240, "with malloc's own, a group must stay under 256 bytes");

/* Each start is a little late, because a worker takes time to wake. Without a burst that lets it
 * catch up, a group would never reach a high rate. */
static const int64_t DEFAULT_BURST_LASTS = 5 * HR_MS;

bool hr_limits_are_valid(const hr_pool *pool, const horae_limits *limits)
{
    const int64_t interval = limits->interval.ns;
    return !HR_USES_RESERVED(limits) &&
           (interval == 0 ? limits->burst == 0 : interval > 0 && pool->run_queue->has_clock);
}

horae_limits hr_limits_with_defaults(const horae_limits *limits)
{
    const int64_t fit = limits->interval.ns > 0 ? DEFAULT_BURST_LASTS / limits->interval.ns : 0;
    return (horae_limits){.limit = limits->limit > 0 ? limits->limit : UINT_MAX,
                          .interval = limits->interval,
                          .burst = limits->burst > 0 ? limits->burst : (unsigned)hr_max(fit, 1)};
}

static horae_limits limits_of(const horae_group_options *options)
{
    return (horae_limits){
        .limit = options->limit, .interval = options->interval, .burst = options->burst};
}

static bool are_valid(const hr_pool *pool, const horae_group_options *options)
{
    const horae_limits limits = limits_of(options);
    return !HR_USES_RESERVED(options) && hr_limits_are_valid(pool, &limits) &&
           (!options->parent || options->parent->shard->pool == pool);
}

horae_status horae_group_create(horae_executor *executor, const horae_group_options *options,
                                horae_group **group)
{
    static const horae_group_options defaults;
    if (group)
        *group = NULL;
    if (!options)
        options = &defaults;
    if (!executor || !group || !are_valid(executor, options))
        return HORAE_INVALID;
    if (hr_pool_inherited(executor))
        return HORAE_SHUT_DOWN;
    horae_group *const self = malloc(sizeof *self);
    if (!self)
        return HORAE_NO_MEMORY;

    const horae_limits stated = limits_of(options);
    const horae_limits limits = hr_limits_with_defaults(&stated);
    horae_group *const parent = options->parent;
    horae_group *const ordered = parent ? parent->outermost_ordered : NULL;
    *self = (horae_group){.shard = parent ? parent->shard : hr_pool_own_shard(executor),
                          .parent = parent,
                          .outermost_ordered = ordered || !options->ordered ? ordered : self,
                          .max_pending = options->max_pending > 0 ? options->max_pending : SIZE_MAX,
                          .limit = limits.limit,
                          .burst = limits.burst,
                          .interval = limits.interval.ns,
                          .paused_until = HR_AT_ONCE,
                          .paid_until = HR_AT_ONCE,
                          .references = 1,
                          .last_cancelled = &self->members,
                          .last_stopped = &self->members};
    hr_list_init(&self->want_turn);
    hr_list_init(&self->want_last_turn);
    hr_list_init(&self->want_permit);
    hr_list_init(&self->members);
    hr_list_init(&self->children);
    hr_list_init(&self->waiters);
    hr_lock(&self->shard->task_set.lock);
    self->shard->gate = &hr_gate;
    self->shard->group_drop = &hr_group_drop;
    if (parent) {
        parent->references++;
        hr_list_append(&parent->children, &self->sibling);
    }
    hr_unlock(&self->shard->task_set.lock);
    hr_pool_retain(executor);
    *group = self;
    return HORAE_OK;
}

horae_status horae_group_submit(horae_group *group, horae_task task, horae_future **future)
{
    hr_pool *const pool = group ? group->shard->pool : NULL;
    const horae_status status = hr_submit_check(pool, &task, future);
    if (status != HORAE_OK)
        return status;
    const hr_request request = hr_request_for(&task, future);
    return hr_pool_submit_full(pool, &request, group);
}

hr_shard *hr_group_enter(horae_group *group)
{
    if (!group || hr_pool_inherited(group->shard->pool))
        return NULL;
    hr_pool_retain(group->shard->pool);
    hr_lock(&group->shard->task_set.lock);
    group->references++;
    return group->shard;
}

void hr_group_leave(horae_group *group)
{
    hr_shard *const shard = group->shard;
    hr_group_release(group);
    hr_unlock(&shard->task_set.lock);
    hr_pool_release(shard->pool);
}

void horae_group_destroy(horae_group *group)
{
    if (!group || hr_pool_inherited(group->shard->pool))
        return;
    hr_lock(&group->shard->task_set.lock);
    hr_group_leave(group);
}

size_t horae_group_pending(const horae_group *group)
{
    if (!group || hr_pool_inherited(group->shard->pool))
        return 0;
    hr_lock(&group->shard->task_set.lock);
    const size_t tasks = group->tasks;
    hr_unlock(&group->shard->task_set.lock);
    return tasks;
}

static hr_task *task_at(const hr_link *link)
{
    return hr_member_at(link)->task;
}

/* Calls the stop hooks of the runs that have been asked to stop, and cancels the futures that
 * deferred runs wait for. Several threads may share this work. Needs the shard's lock, and releases
 * it meanwhile. */
static void deliver_stops(horae_group *top)
{
    top->references++;
    for (horae_group *group = top, *next; group; group = next) {
        while (group->last_stopped->next != &group->members) {
            group->last_stopped = group->last_stopped->next;
            hr_deliver_announced_stop(&top->shard->task_set, task_at(group->last_stopped));
        }
        if ((next = hr_group_after(group, top)))
            next->references++;
        hr_group_release(group);
    }
}

size_t horae_group_cancel(horae_group *group)
{
    hr_shard *const shard = hr_group_enter(group);
    if (!shard)
        return 0;
    hr_link dropped;
    hr_list_init(&dropped);
    const size_t count = hr_cancel_group(group, &dropped);
    /* With nothing of its own to drop, this call still helps a cancel on another thread to deliver
     * its stops. It does not help one that is further down this thread's stack. */
    if (count > 0 || !hr_dropping(shard->pool)) {
        hr_shard_unlock_and_notify(shard, shard->pool->run_queue->next(shard->pool));
        hr_frame frame = {.owner = shard->pool, .drops = true};
        hr_frame_enter(&frame);
        hr_lock(&shard->task_set.lock);
        deliver_stops(group);
        hr_unlock(&shard->task_set.lock);
        hr_shard_drop_all(shard, &dropped, NULL);
        hr_frame_leave(&frame);
        hr_lock(&shard->task_set.lock);
    }
    hr_group_leave(group);
    return count;
}

static bool is_inside(const hr_frame *frame, const void *group)
{
    const hr_task *const task = hr_frame_task(frame);
    const hr_member *const member = task ? hr_member_of(task) : NULL;
    return member && hr_group_contains(group, member->group);
}

static bool has_turn(const hr_frame *frame, const void *group)
{
    return hr_frame_task(frame) && hr_gate_has_turn(hr_frame_task(frame), group);
}

/* Needs the shard's lock. The wait is over once the group has been empty, even if a new task has
 * come since. */
static horae_status await_empty(horae_group *group, int64_t until)
{
    hr_task_set *const task_set = &group->shard->task_set;
    const hr_limit limit = hr_also_on(hr_until(until), task_set->clock);
    hr_waiter waiter = {0};
    hr_list_append(&group->waiters, &waiter.link);
    hr_unlock(&task_set->lock);
    const bool tells_pool = until == HR_NEVER;
    const bool can_end =
        !tells_pool ||
        hr_pool_begin_wait(group->shard->pool,
                           (hr_awaited){.shard = group->shard, .waiter = &waiter, .group = group});
    horae_status status = can_end ? HORAE_OK : HORAE_DEADLOCK;
    hr_lock(&task_set->lock);
    while (status == HORAE_OK && hr_linked(&waiter.link))
        status = hr_wait(&waiter, &task_set->lock, limit);
    if (hr_linked(&waiter.link))
        hr_unlink(&waiter.link);
    else
        status = HORAE_OK;
    hr_unlock(&task_set->lock);
    if (tells_pool && can_end)
        hr_pool_end_wait(group->shard->pool);
    hr_lock(&task_set->lock);
    return status;
}

/* The next three functions need the shard's lock, and release it meanwhile. */
static void drop_pending(horae_group *top)
{
    hr_shard *const shard = top->shard;
    hr_link dropped;
    hr_list_init(&dropped);
    for (horae_group *group = top; group; group = hr_group_after(group, top)) {
        for (const hr_link *link = group->members.next; link != &group->members;
             link = link->next) {
            hr_task *const task = task_at(link);
            if (hr_is_ready_to_drop(task) && hr_task_withdraw(&shard->task_set, task))
                hr_shard_cancel(shard, task, &dropped);
        }
    }
    hr_unlock(&shard->task_set.lock);
    hr_shard_drop_all(shard, &dropped, NULL);
    hr_lock(&shard->task_set.lock);
}

static void settle_deferred(horae_group *top)
{
    hr_link picked;
    hr_list_init(&picked);
    for (horae_group *group = top; group; group = hr_group_after(group, top))
        for (const hr_link *link = group->members.next; link != &group->members; link = link->next)
            hr_listeners_pick(task_at(link), &picked);
    hr_unlock(&top->shard->task_set.lock);
    hr_listeners_catch_up_on(&picked);
    hr_lock(&top->shard->task_set.lock);
}

/* This thread may be the one that was going to end the group's tasks. If so, it must end them
 * before it waits for them. */
static void catch_up(horae_group *group)
{
    if (hr_dropping(group->shard->pool)) {
        for (horae_group *each = group; each; each = hr_group_after(each, group))
            each->last_stopped = &each->members; /* a shutdown does not update this mark */
        deliver_stops(group);
        drop_pending(group->outermost_ordered ? group->outermost_ordered : group);
    }
    if (hr_listeners_pending())
        settle_deferred(group);
}

horae_status horae_group_wait(horae_group *group, horae_duration timeout)
{
    if (!group)
        return HORAE_INVALID;
    const int64_t until = hr_deadline(timeout);
    const bool inside = hr_holds_up(is_inside, group);
    const bool own = inside || (until == HR_NEVER && hr_holds_up(has_turn, group));
    if (!hr_group_enter(group))
        return HORAE_SHUT_DOWN;
    if (until != HR_AT_ONCE && !inside)
        catch_up(group);
    horae_status status = HORAE_OK;
    if (group->tasks > 0)
        status = own ? HORAE_DEADLOCK : await_empty(group, until);
    hr_group_leave(group);
    return status;
}
