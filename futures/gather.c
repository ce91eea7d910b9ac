#include "futures/gather.h"

#include "futures/future.h"
#include "futures/listener.h"
#include "futures/out.h"
#include "futures/standalone.h"

typedef struct {
    hr_standalone_task standalone;
    hr_gather_rule rule;
    size_t remaining;  /* these three are under the task set's lock */
    hr_waiter *waiter; /* of the thread in hr_gather_await_loss, if any */
    bool all_succeeded;
    hr_listener listeners[];
} gather;

static hr_outcome outcome_of_all(const gather *self)
{
    for (size_t i = 0; !self->all_succeeded && i < self->standalone.full.follow_count; i++) {
        const hr_outcome *const outcome = &self->listeners[i].followed->outcome;
        if (outcome->status != HORAE_OK)
            return (hr_outcome){.status = outcome->status, .error = outcome->error};
    }
    return (hr_outcome){0};
}

static bool decides(gather *self, const hr_task *followed)
{
    self->all_succeeded &= followed->outcome.status == HORAE_OK;
    return --self->remaining == 0 || self->rule == HR_GATHER_ANY ||
           (self->rule == HR_GATHER_SUCCESS && followed->outcome.status == HORAE_OK);
}

static void fire(hr_listener *listener)
{
    hr_task *const task = listener->target;
    hr_task *const followed = listener->followed;
    gather *const self = HR_CONTAINER(task, gather, standalone.full.task);
    hr_task_set *const task_set = &self->standalone.task_set;
    hr_lock(&task_set->lock);
    if (self->waiter)
        hr_wake(self->waiter, &task_set->lock);
    if (hr_task_phase(task) != HR_HELD || !decides(self, followed)) {
        hr_task_release(task_set, task);
        return;
    }
    hr_task_drop_reference(task);
    hr_outcome outcome;
    if (self->rule == HR_GATHER_ALL) {
        outcome = outcome_of_all(self);
    } else {
        /* Retaining `followed` takes its lock, and two task sets are never locked at once. While
         * this one is unlocked, the phase keeps other threads from ending the task. */
        hr_task_set_phase(task, HR_FINISHING);
        hr_unlock(&task_set->lock);
        outcome = (hr_outcome){.result = horae_future_retain(followed),
                               .destroy = hr_release_result,
                               .error = followed->outcome.error,
                               .status = followed->outcome.status};
        hr_lock(&task_set->lock);
    }
    hr_task_end(task_set, task, &outcome, NULL);
}

/* What `check` learns of the futures. It learns all of this in one pass, because with many futures
 * each pass costs a cache miss for each. */
typedef struct {
    size_t first, end; /* the futures that matter are in this range */
    size_t count;      /* at most this many matter */
    horae_clock *clock;
} survey;

static bool has_succeeded(const hr_task *future)
{
    return hr_task_phase(future) == HR_DONE && future->outcome.status == HORAE_OK;
}

/* Whether the future can affect the outcome. One that cannot needs no listener. */
static bool matters(const hr_task *future, hr_gather_rule rule)
{
    return rule != HR_GATHER_ALL || !has_succeeded(future);
}

static bool decides_alone(const hr_task *future, hr_gather_rule rule)
{
    return rule == HR_GATHER_ANY ? hr_task_phase(future) == HR_DONE
                                 : rule == HR_GATHER_SUCCESS && has_succeeded(future);
}

static horae_status check(horae_future *const futures[], size_t count, hr_gather_rule rule,
                          survey *found)
{
    if (count > 0 ? !futures : rule != HR_GATHER_ALL)
        return HORAE_INVALID;
    if (count > UINT32_MAX / 2 || count > SIZE_MAX / 2 / sizeof(hr_listener))
        return HORAE_INVALID; /* each listener holds a reference */
    *found = (survey){0};
    bool decided = false;
    for (size_t i = 0; i < count; i++) {
        if (!hr_task_can_end(futures[i]))
            return futures[i] ? HORAE_SHUT_DOWN : HORAE_INVALID;
        if (!found->clock)
            found->clock = hr_task_set_of(futures[i])->clock;
        if (decided || !matters(futures[i], rule))
            continue;
        decided = decides_alone(futures[i], rule);
        if (decided || found->count == 0)
            *found = (survey){.first = i, .clock = found->clock};
        found->count++;
        found->end = i + 1;
    }
    return HORAE_OK;
}

/* The task releases every followed future when it ends. If it needs all of them, that cannot happen
 * before the last listener is attached. Otherwise every reference must be taken first. */
static void attach_all(gather *self)
{
    const size_t count = self->standalone.full.follow_count;
    const bool may_end_early = self->rule != HR_GATHER_ALL;
    for (size_t i = 0; may_end_early && i < count; i++)
        horae_future_retain(self->listeners[i].followed);
    for (size_t i = 0; i < count; i++)
        if (may_end_early)
            hr_listener_attach(&self->listeners[i]);
        else
            hr_listener_retain_and_attach(&self->listeners[i]);
}

static horae_status create(horae_future *const futures[], hr_gather_rule rule, const survey *found,
                           hr_task **made)
{
    hr_standalone_task *const standalone = hr_standalone_task_new(
        sizeof(gather) + found->count * sizeof(hr_listener), &(horae_task){0}, found->clock);
    if (!standalone)
        return HORAE_NO_MEMORY;
    gather *const self = HR_CONTAINER(standalone, gather, standalone);
    hr_task *const task = *made = &standalone->full.task;
    task->references = 1;
    size_t count = 0;
    for (size_t i = found->first; i < found->end; i++)
        if (matters(futures[i], rule))
            hr_listener_prepare(&self->listeners[count++], futures[i], task, fire,
                                rule == HR_GATHER_SUCCESS ? HR_LISTENER_QUIET : HR_LISTENER_RELAY);
    self->rule = rule;
    self->waiter = NULL;
    self->all_succeeded = true;
    standalone->full.needs_all = rule == HR_GATHER_ALL;
    standalone->full.follows = self->listeners;
    standalone->full.follow_count = self->remaining = count;
    attach_all(self);
    if (count == 0)
        hr_task_drop(hr_task_lock(task), task, HORAE_OK);
    return HORAE_OK;
}

horae_status hr_gather(horae_future *const futures[], size_t count, hr_gather_rule rule,
                       horae_future **gathered)
{
    if (!gathered)
        return HORAE_INVALID;
    hr_task *made = NULL; /* `gathered` may point into `futures` */
    survey found;
    horae_status status = check(futures, count, rule, &found);
    if (status == HORAE_OK)
        status = create(futures, rule, &found, &made);
    if (made)
        *gathered = made;
    else
        hr_clear_out(gathered);
    return status;
}

bool hr_gather_await_loss(horae_future *gathered, size_t *remaining)
{
    gather *const self = HR_CONTAINER(gathered, gather, standalone.full.task);
    hr_task_set *const task_set = &self->standalone.task_set;
    const hr_limit limit = hr_also_on(hr_until(HR_NEVER), task_set->clock);
    hr_waiter waiter = {0};
    horae_status status = HORAE_OK;
    hr_lock(&task_set->lock);
    self->waiter = &waiter;
    while (status == HORAE_OK && hr_task_phase(gathered) == HR_HELD &&
           self->remaining == *remaining)
        status = hr_wait(&waiter, &task_set->lock, limit);
    self->waiter = NULL;
    *remaining = self->remaining;
    const bool undecided = hr_task_phase(gathered) == HR_HELD;
    hr_unlock(&task_set->lock);
    return status == HORAE_OK && undecided;
}

horae_status horae_future_all(horae_future *const futures[], size_t count, horae_future **all)
{
    return hr_gather(futures, count, HR_GATHER_ALL, all);
}

horae_status horae_future_any(horae_future *const futures[], size_t count, horae_future **any)
{
    return hr_gather(futures, count, HR_GATHER_ANY, any);
}
