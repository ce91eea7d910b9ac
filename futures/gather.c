#include "futures/gather.h"

#include "futures/future.h"
#include "futures/listener.h"
#include "futures/slot.h"
#include "futures/standalone.h"

typedef struct {
    hr_standalone_task standalone;
    hr_gather_rule rule;
    size_t remaining; /* under the home's lock */
    hr_listener listeners[];
} gather;

static hr_outcome outcome_of_all(const gather *self)
{
    for (size_t i = 0; i < self->standalone.full.follow_count; i++) {
        const hr_outcome *const outcome = &self->listeners[i].followed->outcome;
        if (outcome->status != HORAE_OK)
            return (hr_outcome){.status = outcome->status, .error = outcome->error};
    }
    return (hr_outcome){0};
}

static bool decides(gather *self, const hr_task *followed)
{
    return --self->remaining == 0 || self->rule == HR_GATHER_ANY ||
           (self->rule == HR_GATHER_SUCCESS && followed->outcome.status == HORAE_OK);
}

static void fire(hr_listener *listener)
{
    hr_task *const task = listener->target;
    hr_task *const followed = listener->followed;
    gather *const self = HR_CONTAINER(task, gather, standalone.full.task);
    hr_home *const home = &self->standalone.home;
    hr_lock(&home->lock);
    if (hr_task_phase(task) != HR_HELD || !decides(self, followed)) {
        hr_task_release(home, task);
        return;
    }
    task->references--;
    hr_outcome outcome;
    if (self->rule == HR_GATHER_ALL) {
        outcome = outcome_of_all(self);
    } else {
        /* Two homes are never locked at once. Meanwhile the phase keeps others from ending it. */
        hr_task_set_phase(task, HR_FINISHING);
        hr_unlock(&home->lock);
        outcome = (hr_outcome){.result = horae_future_retain(followed),
                               .destroy = hr_release_result,
                               .error = followed->outcome.error,
                               .status = followed->outcome.status};
        hr_lock(&home->lock);
    }
    hr_task_end(home, task, &outcome, NULL);
}

static horae_status check(horae_future *const futures[], size_t count, hr_gather_rule rule)
{
    if (count > 0 ? !futures : rule != HR_GATHER_ALL)
        return HORAE_INVALID;
    if (count > UINT32_MAX / 2 || count > SIZE_MAX / 2 / sizeof(hr_listener))
        return HORAE_INVALID; /* each listener holds a reference */
    for (size_t i = 0; i < count; i++)
        if (!hr_task_can_end(futures[i]))
            return futures[i] ? HORAE_SHUT_DOWN : HORAE_INVALID;
    return HORAE_OK;
}

static horae_clock *clock_of(horae_future *const futures[], size_t count)
{
    horae_clock *clock = NULL;
    for (size_t i = 0; i < count && !clock; i++)
        clock = hr_task_home(futures[i])->clock;
    return clock;
}

static horae_status create(horae_future *const futures[], size_t count, hr_gather_rule rule,
                           hr_task **made)
{
    hr_standalone_task *const standalone = hr_standalone_task_new(
        sizeof(gather) + count * sizeof(hr_listener), &(horae_task){0}, clock_of(futures, count));
    if (!standalone)
        return HORAE_NO_MEMORY;
    gather *const self = HR_CONTAINER(standalone, gather, standalone);
    hr_task *const task = *made = &standalone->full.task;
    task->references = 1;
    self->rule = rule;
    standalone->full.needs_all = rule == HR_GATHER_ALL;
    standalone->full.follows = self->listeners;
    standalone->full.follow_count = self->remaining = count;
    for (size_t i = 0; i < count; i++)
        hr_listener_init(&self->listeners[i], futures[i], task, fire,
                         rule == HR_GATHER_SUCCESS ? HR_LISTENER_QUIET : HR_LISTENER_RELAY);
    for (size_t i = 0; i < count; i++)
        hr_listener_attach(&self->listeners[i]);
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
    horae_status status = check(futures, count, rule);
    if (status == HORAE_OK)
        status = create(futures, count, rule, &made);
    if (made)
        *gathered = made;
    else
        hr_clear_slot(gathered);
    return status;
}

horae_status horae_future_all(horae_future *const futures[], size_t count, horae_future **all)
{
    return hr_gather(futures, count, HR_GATHER_ALL, all);
}

horae_status horae_future_any(horae_future *const futures[], size_t count, horae_future **any)
{
    return hr_gather(futures, count, HR_GATHER_ANY, any);
}
