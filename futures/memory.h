/* Where tasks live, and how their memory goes back to the system.
 *
 * A plain task is a cell in a slab. Each task set has its own slabs, under its lock, so a task
 * costs no header and no second lock. Slabs are small, so that a task which outlives its burst pins
 * little. One empty slab is kept as a spare. Any other is surplus, and the thread that emptied it
 * frees it after releasing the lock. A thread that runs tasks puts that off until it will delay
 * them least. */
#ifndef HORAE_FUTURES_MEMORY_H
#define HORAE_FUTURES_MEMORY_H

#include "base/checks.h"
#include "futures/task.h"

void hr_arena_init(hr_arena *arena);
void hr_arena_destroy(hr_arena *arena);

/* Unless they say otherwise, the rest are called with the task set's lock held. */

bool hr_arena_grow(hr_task_set *task_set);
void hr_arena_set_aside(hr_arena *arena, hr_slab *empty);

/* Returns a plain task in which only `cell` is set, or NULL if memory ran out. */
static inline hr_task *hr_arena_alloc(hr_task_set *task_set)
{
    if (hr_list_empty(&task_set->arena.with_room) && !hr_arena_grow(task_set))
        return NULL;
    hr_slab *const slab = HR_CONTAINER(task_set->arena.with_room.next, hr_slab, room_link);
    hr_task *const task = slab->free ? slab->free : &slab->cells[slab->touched];
    hr_unpoison(&task->work, sizeof task->work);
    if (slab->free)
        slab->free = task->entry.next_free;
    else
        task->cell = slab->touched++;
    hr_task_prefetch(task, HR_PREFETCH_AHEAD);
    if (++slab->used == slab->capacity)
        hr_unlink(&slab->room_link);
    return task;
}

/* Frees a plain task that is DONE. Normally its cell is the next to be used again, while it is
 * still in this core's cache. With `reuse_last` it is the last. Cells that stream from one core to
 * another and back then keep the order of their addresses, and both cores can fetch ahead. */
static inline void hr_arena_free(hr_arena *arena, hr_task *task, bool reuse_last)
{
    hr_slab *const slab = hr_task_slab(task);
    const bool last = reuse_last || !slab->free;
    task->entry.next_free = last ? NULL : slab->free;
    *(last && slab->free ? &slab->last_free->entry.next_free : &slab->free) = task;
    if (last)
        slab->last_free = task;
    hr_poison(&task->work, sizeof task->work);
    if (slab->used-- == slab->capacity)
        hr_list_prepend(&arena->with_room, &slab->room_link);
    if (slab->used == 0)
        hr_arena_set_aside(arena, slab);
}

/* A full task is listed with its task set until it is freed, so that a walk finds it. */
static inline void hr_arena_list(hr_arena *arena, hr_full_task *full)
{
    hr_list_prepend(&arena->full_tasks, &full->link);
}

void hr_arena_unlist(hr_arena *arena, hr_link *link);

void hr_unlock_and_free_slabs(hr_task_set *task_set);

/* Releases the lock, and gives back the slabs that were emptied under it. */
static inline void hr_task_set_unlock(hr_task_set *task_set)
{
    if (hr_list_empty(&task_set->arena.surplus))
        hr_unlock(&task_set->lock);
    else
        hr_unlock_and_free_slabs(task_set);
}

/* The slabs that a thread's runs have emptied. Only that thread touches them. */
typedef struct {
    hr_link slabs;
    int64_t since; /* when it last gave some back, on the system's clock */
} hr_surplus;

/* Takes over the slabs that were emptied under the lock. */
static inline void hr_surplus_take(hr_surplus *surplus, hr_arena *arena)
{
    if (hr_list_empty(&arena->surplus))
        return;
    if (hr_list_empty(&surplus->slabs))
        surplus->since = hr_now();
    hr_list_splice(&surplus->slabs, &arena->surplus);
}

/* No lock held. Frees one slab, or returns false if there is none. An idle thread calls this. */
bool hr_surplus_free_one(hr_surplus *surplus);

/* No lock held. Frees as many slabs as fit in a small share of the thread's time. A busy thread
 * calls this. */
void hr_surplus_free_some(hr_surplus *surplus);

/* A walk visits a task set's tasks in slices, and the lock may be released between them. A task
 * that is live for the whole walk is met exactly once. Any other may be met once, in any phase. */
typedef struct {
    hr_link link;       /* in the arena's `walks` */
    hr_link *full_task; /* the next full task to visit */
    hr_link *slab;      /* the next slab to visit */
} hr_walk;

/* A slab holds more tasks where pointers are smaller. */
enum { HR_LONGEST_SLICE = sizeof(void *) < 8 ? 1280 : 1024 };

void hr_walk_begin(hr_walk *walk, hr_task_set *task_set, bool plain_tasks_too);

/* Fills `tasks`, which are valid while the lock is held, and returns how many. Returns 0 at the end
 * of the walk. */
size_t hr_walk_slice(hr_walk *walk, hr_task_set *task_set, hr_task *tasks[HR_LONGEST_SLICE]);

static inline void hr_walk_end(hr_walk *walk)
{
    hr_unlink(&walk->link);
}

#endif
