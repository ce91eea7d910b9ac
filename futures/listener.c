#include "futures/listener.h"

#include <sched.h>

#include "futures/run.h"

enum { DEEPEST = 8 }; /* how far the firing of listeners may nest on one stack */

/* A thread's state while it fires listeners. */
typedef struct hr_firing {
    unsigned depth;
    hr_link *put_off; /* listeners that became ready too deep to be fired there */
    size_t ready;     /* how many listeners this thread has yet to fire */
} hr_firing;

static _Thread_local hr_firing firing;

static void make_ready(hr_listener *listener, hr_link *ready)
{
    atomic_store_explicit(&listener->ready_on, &firing, memory_order_relaxed);
    hr_list_prepend(ready, &listener->ready_link);
    firing.ready++;
}

/* Moves the task's remaining listeners, which are all HR_LISTENER_LAST, to the end of `ready`. */
static void collect_last(hr_task *task, hr_link *ready)
{
    hr_link last;
    hr_list_init(&last);
    for (hr_listener *listener; (listener = LIST_FIRST(&task->listeners));) {
        LIST_REMOVE(listener, link);
        make_ready(listener, &last);
    }
    hr_list_splice(ready, &last);
}

static bool collect(hr_task *task, hr_link *ready)
{
    bool user_code = false;
    task->entry.index = 0;
    for (hr_listener *each = LIST_FIRST(&task->listeners), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        user_code |= each->role != HR_LISTENER_QUIET;
        if (each->role == HR_LISTENER_LAST)
            continue;
        LIST_REMOVE(each, link);
        each->counted = each->role == HR_LISTENER_INLINE;
        task->entry.index += each->counted;
        make_ready(each, ready);
    }
    task->continuing = task->entry.index > 0;
    if (task->continuing)
        hr_task_add_reference(task);
    else
        collect_last(task, ready);
    return user_code;
}

/* Notes that one of the task's inline continuations has returned. After the last one, the runs that
 * are deferred to the task become ready. */
static void count_return(hr_task *task, hr_link *ready)
{
    hr_task_set *const task_set = hr_task_lock(task);
    if (!task_set)
        return;
    if (--task->entry.index > 0) {
        hr_unlock(&task_set->lock);
        return;
    }
    task->continuing = false;
    collect_last(task, ready);
    hr_task_release(task_set, task);
}

static void drain(hr_link *ready)
{
    hr_link *const outer = firing.put_off;
    hr_link own;
    hr_list_init(firing.put_off = &own);
    while (!hr_list_empty(ready)) {
        hr_listener *const listener = HR_CONTAINER(ready->next, hr_listener, ready_link);
        hr_unlink(&listener->ready_link);
        atomic_store_explicit(&listener->ready_on, NULL, memory_order_relaxed);
        firing.ready--;
        hr_task *const counts = listener->counted ? listener->followed : NULL;
        hr_frame frame = {.continues = counts};
        if (counts)
            hr_frame_enter(&frame);
        listener->fire(listener);
        if (counts) {
            hr_frame_leave(&frame);
            count_return(counts, &own);
        }
        /* The listeners that were put off go next, as they would have if they had nested. */
        hr_list_splice(ready->next, &own);
    }
    firing.put_off = outer;
}

static void fire_ready(hr_link *ready)
{
    if (firing.depth == DEEPEST) {
        hr_list_splice(firing.put_off, ready);
        return;
    }
    firing.depth++;
    drain(ready);
    firing.depth--;
}

/* Returns a reference to the listener's followed future, or NULL if the target no longer waits for
 * it. This needs the locks of two task sets, which have no order, so it only tries the second. */
static hr_task *retain_followed(const hr_listener *listener)
{
    for (hr_task_set *task_set; (task_set = hr_task_lock(listener->target)); sched_yield()) {
        hr_task *const followed =
            hr_task_phase(listener->target) == HR_HELD ? listener->followed : NULL;
        const bool counted = followed && !hr_task_set_inherited(hr_task_set_of(followed));
        hr_task_set *const other = counted ? hr_task_set_of(followed) : task_set;
        const bool locked = other == task_set || hr_try_lock(&other->lock);
        if (counted && locked)
            hr_task_add_reference(followed);
        if (other != task_set && locked)
            hr_unlock(&other->lock);
        hr_unlock(&task_set->lock);
        if (locked)
            return followed;
    }
    return NULL;
}

static void fire_early(hr_listener *listener)
{
    hr_link ready;
    hr_list_init(&ready);
    hr_unlink(&listener->ready_link);
    hr_list_append(&ready, &listener->ready_link);
    drain(&ready);
}

void hr_listeners_pick(const hr_task *task, hr_link *picked)
{
    hr_listener *const listener =
        hr_task_phase(task) == HR_RUNNING ? &task->entry.run->awaited : NULL;
    if (listener && atomic_load_explicit(&listener->ready_on, memory_order_relaxed) == &firing) {
        hr_unlink(&listener->ready_link);
        hr_list_append(picked, &listener->ready_link);
    }
}

static void settle_if_ready(const hr_task *task)
{
    hr_task_set *const task_set = hr_task_lock(task);
    if (!task_set)
        return;
    hr_link picked;
    hr_list_init(&picked);
    hr_listeners_pick(task, &picked);
    hr_unlock(&task_set->lock);
    drain(&picked);
}

/* Fires those of this thread's ready listeners that `task` depends on, directly or through other
 * tasks. Takes over a reference to `task`. The search recurses only where a task follows several
 * futures, so only such forks are limited. NOLINTNEXTLINE(misc-no-recursion) */
static void fire_towards(hr_task *task, unsigned search, unsigned forks_left)
{
    for (hr_task *next; task; task = next) {
        next = NULL;
        settle_if_ready(task);
        hr_full_task *const full = hr_task_full(task);
        const bool is_new =
            hr_follow_count(full) > 0 &&
            atomic_exchange_explicit(&full->searched, search, memory_order_relaxed) != search;
        for (size_t i = 0; is_new && i < full->follow_count && firing.ready > 0; i++) {
            hr_listener *const listener = &full->follows[i];
            if (atomic_load_explicit(&listener->ready_on, memory_order_relaxed) == &firing)
                fire_early(listener);
            else if (i + 1 == full->follow_count)
                next = retain_followed(listener);
            else if (forks_left > 0)
                fire_towards(retain_followed(listener), search, forks_left - 1);
        }
        horae_future_release(task);
    }
}

static void fire_put_off(void)
{
    if (firing.depth == DEEPEST)
        drain(firing.put_off);
}

bool hr_listeners_pending(void)
{
    return firing.ready > 0;
}

void hr_listeners_catch_up_on(hr_link *picked)
{
    fire_put_off();
    drain(picked);
}

static void catch_up(hr_task *task)
{
    fire_put_off();
    static atomic_uint searches;
    if (firing.ready > 0)
        fire_towards(horae_future_retain(task),
                     atomic_fetch_add_explicit(&searches, 1, memory_order_relaxed) + 1, DEEPEST);
}

/* If the task needs all the futures that it follows, returns a reference to one that is not done.
 * The search starts from the last, which is the likeliest to be unfinished. */
static hr_task *retain_one_unfinished(const hr_full_task *full)
{
    for (size_t i = hr_follow_count(full) > 0 && full->needs_all ? full->follow_count : 0;
         i-- > 0;) {
        hr_task *const followed = retain_followed(&full->follows[i]);
        if (!horae_future_is_done(followed))
            return followed;
        horae_future_release(followed);
    }
    return NULL;
}

static hr_task *retain_prerequisite(hr_task *task)
{
    for (horae_future_retain(task); task && !hr_task_set_of(task)->owner;) {
        hr_task *const followed = retain_one_unfinished(hr_task_full(task));
        horae_future_release(task);
        task = followed;
    }
    return task;
}

bool hr_listener_detach(hr_listener *listener)
{
    hr_task *const followed = listener->followed;
    /* The listener of a future that is done fires, whether or not it has been attached yet. */
    if (hr_task_phase(followed) == HR_DONE) {
        horae_future_release(followed);
        return false;
    }
    hr_task_set *const task_set = hr_task_lock(followed);
    if (!task_set)
        return false;
    const bool will_not_fire =
        listener->state == HR_LISTENER_ATTACHED && hr_task_phase(followed) != HR_DONE;
    if (will_not_fire)
        LIST_REMOVE(listener, link);
    listener->state = HR_LISTENER_DETACHED;
    hr_task_release(task_set, followed);
    if (will_not_fire)
        horae_future_release(listener->target);
    return will_not_fire;
}

static const hr_listener_ops ops = {
    .collect = collect,
    .fire = fire_ready,
    .detach = hr_listener_detach,
    .catch_up = catch_up,
    .retain_prerequisite = retain_prerequisite,
};

static void publish_ops(void)
{
    if (!hr_listeners())
        atomic_store_explicit(&hr_listener_ops_in_use, &ops, memory_order_relaxed);
}

/* This sets field by field, because gcc would clear the whole listener with an instruction that is
 * slow to start. Each link is set as it joins a list. */
void hr_listener_prepare(hr_listener *listener, hr_task *followed, hr_task *target,
                         void (*fire)(hr_listener *listener), hr_listener_role role)
{
    publish_ops();
    listener->waiter = NULL;
    listener->followed = followed;
    listener->target = target;
    listener->fire = fire;
    listener->role = (uint8_t)role;
    listener->state = HR_LISTENER_NEW;
    listener->counted = listener->ignores_outcome = false;
    atomic_store_explicit(&listener->ready_on, NULL, memory_order_relaxed);
    if (target)
        hr_task_add_reference(target);
}

void hr_listener_init(hr_listener *listener, hr_task *followed, hr_task *target,
                      void (*fire)(hr_listener *listener), hr_listener_role role)
{
    hr_listener_prepare(listener, horae_future_retain(followed), target, fire, role);
}

static void attach(hr_listener *listener, bool retains)
{
    hr_task *const followed = listener->followed;
    hr_task_set *const task_set = hr_task_lock(followed);
    if (task_set) {
        if (retains)
            hr_task_add_reference(followed);
        const bool waits = listener->state == HR_LISTENER_NEW &&
                           (hr_task_phase(followed) != HR_DONE ||
                            (listener->role == HR_LISTENER_LAST && followed->continuing));
        if (waits) {
            listener->state = HR_LISTENER_ATTACHED;
            LIST_INSERT_HEAD(&followed->listeners, listener, link);
        }
        hr_unlock(&task_set->lock);
        if (waits)
            return;
    }
    hr_link ready;
    hr_list_init(&ready);
    make_ready(listener, &ready);
    fire_ready(&ready);
}

void hr_listener_attach(hr_listener *listener)
{
    publish_ops(); /* the caller may have filled in the listener itself */
    attach(listener, false);
}

void hr_listener_retain_and_attach(hr_listener *listener)
{
    attach(listener, true);
}
