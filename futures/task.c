/* How a task is made, ends and is freed. */
#include "futures/task.h"

#include <stdlib.h>
#include <string.h>

#include "futures/listener.h"
#include "futures/memory.h"
#include "futures/run.h"

_Atomic(const hr_listener_ops *) hr_listener_ops_in_use;

void hr_task_set_init(hr_task_set *task_set, const hr_task_set_ops *ops, const void *owner,
                      horae_clock *clock)
{
    task_set->lock = HR_MUTEX_INIT(HR_RANK_TASK_SET);
    task_set->tasks = 0;
    task_set->closed = false;
    task_set->generation = hr_generation;
    task_set->ops = ops;
    task_set->owner = owner;
    task_set->clock = clock;
    hr_arena_init(&task_set->arena);
}

/* This avoids calloc, which in glibc bypasses the thread's cache of free blocks and takes a lock.
 */
hr_full_task *hr_full_task_alloc(size_t size, size_t zeroed, const horae_task *from,
                                 const hr_kind *kind)
{
    const size_t name_size = from->name ? strlen(from->name) + 1 : 0;
    hr_full_task *const full = malloc(size + name_size);
    if (!full)
        return NULL;
    memset(full, 0, zeroed);
    hr_task_init(&full->task, from);
    full->task.cell = HR_NO_CELL;
    full->kind = kind;
    if (from->name)
        full->name = memcpy((char *)full + size, from->name, name_size);
    return full;
}

/* No lock is held, and no other thread can reach the task. */
static inline void free_standalone(hr_full_task *full)
{
    void *const result = full->task.outcome.result;
    void (*const destroy)(void *) = full->task.outcome.destroy;
    if (full->task_set->clock)
        horae_clock_destroy(full->task_set->clock);
    if (full->task.outcome.explanation)
        free(full->task.outcome.explanation);
    free(full);
    if (destroy)
        destroy(result);
}

/* Releases the lock, and frees the task if nothing needs it any more. `run` may be NULL. */
static inline void let_go(hr_task_set *task_set, hr_task *task, horae_run *run, bool follow_up)
{
    if (task->references > 0 || hr_task_phase(task) != HR_DONE) {
        hr_unlock(&task_set->lock);
        if (follow_up)
            task_set->ops->follow_up(task_set);
        return;
    }
    hr_full_task *const full = hr_task_full(task);
    if (full && !task_set->owner) {
        hr_unlock(&task_set->lock);
        free_standalone(full);
        return;
    }
    void *const result = task->outcome.result;
    void (*const destroy)(void *) = task->outcome.destroy;
    char *const explanation = task->outcome.explanation;
    if (!full)
        hr_arena_free(&task_set->arena, task, false);
    else if (hr_linked(&full->link))
        hr_arena_unlist(&task_set->arena, &full->link);
    if (run)
        hr_surplus_take(&run->surplus, &task_set->arena);
    const bool deserted = --task_set->tasks == 0 && task_set->closed;
    hr_task_set_unlock(task_set);
    if (follow_up) /* before the destructor, which may take long */
        task_set->ops->follow_up(task_set);
    if (deserted)
        task_set->ops->deserted(task_set);
    if (full)
        free(full);
    if (explanation)
        free(explanation);
    if (destroy)
        destroy(result);
}

void hr_task_release(hr_task_set *task_set, hr_task *task)
{
    HR_ASSERT(task->references > 0);
    hr_task_drop_reference(task);
    let_go(task_set, task, NULL, false);
}

/* Whether the task is standalone and DONE, and the caller is the only thread that can still touch
 * it. A thread that ended the task, or dropped another reference, did so under the lock and may not
 * have released that yet. So the lock is read last, and must be free. */
static inline bool holds_last_reference(const hr_task *task)
{
    const hr_full_task *const full = hr_task_full(task);
    if (!full || full->task_set->owner || hr_task_set_inherited(full->task_set))
        return false;
    const hr_mutex *const lock = &full->task_set->lock;
    /* These pair with hr_task_drop_reference and with hr_unlock. */
    if (hr_task_phase(task) != HR_DONE ||
        __atomic_load_n(&task->references, __ATOMIC_ACQUIRE) != 1 ||
        atomic_load_explicit(&lock->state, memory_order_acquire) != HR_UNLOCKED)
        return false;
    hr_note_acquire(&lock->state);
    return true;
}

void horae_future_release(horae_future *future)
{
    hr_task_prefetch(future, 0);
    if (future && holds_last_reference(future)) {
        free_standalone(hr_task_full(future));
        return;
    }
    hr_task_set *const task_set = hr_task_lock(future);
    if (task_set)
        hr_task_release(task_set, future);
}

/* Lock held. Whether anyone holds a reference through which to read the task's outcome. */
static bool is_observed(const hr_task *task)
{
    uint32_t observers = task->references;
    for (const hr_listener *each = LIST_FIRST(&task->listeners); each; each = LIST_NEXT(each, link))
        observers -= each->ignores_outcome;
    return observers > 0;
}

static bool needs_cleanup(const hr_task *task, const hr_outcome *outcome)
{
    const hr_full_task *const full = hr_task_full(task);
    return task->work.finished || task->work.cleanup || outcome->unreported ||
           (full && (full->kind || full->follows));
}

static void clean_up(hr_task_set *task_set, hr_task *task, const hr_outcome *outcome,
                     const horae_run *run)
{
    /* A task with no `fn` was handed back to the program, which now answers for it. */
    const bool reports =
        outcome->unreported && task->work.fn && !task->work.finished && !is_observed(task);
    hr_frame frame = {.task = task, .owner = task_set->owner};
    hr_unlock(&task_set->lock);
    hr_frame_enter(&frame);
    if (reports)
        task_set->ops->report(task_set, task, run, outcome, 1);
    hr_work_wrap_up(&task->work, outcome);
    hr_full_task *const full = hr_task_full(task);
    for (size_t i = 0; i < hr_follow_count(full); i++)
        hr_listeners()->detach(&full->follows[i]);
    if (full && full->kind)
        full->kind->tidy_up(full);
    hr_frame_leave(&frame);
    hr_lock(&task_set->lock);
}

/* Wakes the threads that wait for the task, and moves its other listeners to `ready`. Returns true
 * if any of those runs user code. */
static bool collect_listeners(hr_task_set *task_set, hr_task *task, hr_link *ready)
{
    for (hr_listener *each = LIST_FIRST(&task->listeners), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        if (each->waiter) {
            LIST_REMOVE(each, link);
            hr_wake(each->waiter, &task_set->lock);
        }
    }
    return !LIST_EMPTY(&task->listeners) && hr_listeners()->collect(task, ready);
}

void hr_task_end(hr_task_set *task_set, hr_task *task, const hr_outcome *outcome, horae_run *run)
{
    if (run)
        hr_run_detach(run);
    if (needs_cleanup(task, outcome)) {
        const bool prevented = (!run || run->skipped) && outcome->status == HORAE_CANCELLED;
        hr_task_set_phase(task, prevented ? HR_DROPPING : HR_FINISHING);
        clean_up(task_set, task, outcome, run);
    }
    if (run)
        hr_run_set_task(run, NULL);

    hr_link ready;
    hr_list_init(&ready);
    const bool continuing = collect_listeners(task_set, task, &ready);
    task->outcome = *outcome;
    const bool follow_up = task_set->ops->ended(task_set, task, run, continuing);
    hr_task_set_phase(task, HR_DONE);
    let_go(task_set, task, run, follow_up);
    if (!hr_list_empty(&ready))
        hr_listeners()->fire(&ready);
}

void hr_task_keep_outcome(hr_task *task, hr_last_run *room, const hr_outcome *outcome)
{
    *room = (hr_last_run){.fn = task->work.fn, .outcome = *outcome};
    task->work.last_run = room;
    task->between_runs = true;
}

hr_outcome hr_task_take_outcome(hr_task *task)
{
    const hr_last_run last = *task->work.last_run;
    free(task->work.last_run);
    task->work.fn = last.fn;
    task->between_runs = false;
    return last.outcome;
}

void hr_task_drop(hr_task_set *task_set, hr_task *task, horae_status status)
{
    /* Copying an outcome whose status was only just stored would stall the processor. */
    static const hr_outcome cancelled = {.status = HORAE_CANCELLED};
    const hr_full_task *const full = hr_task_full(task);
    if (!full && !task->between_runs && status == HORAE_CANCELLED) {
        hr_task_end(task_set, task, &cancelled, NULL);
        return;
    }
    hr_outcome outcome = full && full->kind ? full->last : (hr_outcome){0};
    if (task->between_runs)
        outcome = hr_task_take_outcome(task);
    outcome.status = status;
    hr_task_end(task_set, task, &outcome, NULL);
}
