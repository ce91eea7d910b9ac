#include "futures/memory.h"

#include "base/pages.h"

enum { SMALLEST_SLAB = 8 << 10, LARGEST_SLAB = 64 << 10, FULL_TASKS_IN_SLICE = 64 };

_Static_assert(sizeof(hr_task) <= 80, "a waiting task and its handle must fit in 96 bytes");
_Static_assert(LARGEST_SLAB / sizeof(hr_task) <= HR_LONGEST_SLICE, "a slab is one slice");

void hr_arena_init(hr_arena *arena)
{
    hr_list_init(&arena->with_room);
    hr_list_init(&arena->surplus);
    hr_list_init(&arena->slabs);
    hr_list_init(&arena->full_tasks);
    hr_list_init(&arena->walks);
    arena->bytes = 0;
}

bool hr_arena_grow(hr_task_set *task_set)
{
    hr_arena *const arena = &task_set->arena;
    const size_t bytes = arena->bytes == 0 ? SMALLEST_SLAB : LARGEST_SLAB;
    hr_slab *const slab = hr_pages_alloc(bytes);
    if (!slab)
        return false;
    *slab = (hr_slab){
        .task_set = task_set,
        .bytes = bytes,
        .capacity = (uint16_t)((bytes - offsetof(hr_slab, cells)) / sizeof(hr_task)),
    };
    hr_list_prepend(&arena->with_room, &slab->room_link);
    hr_list_prepend(&arena->slabs, &slab->link);
    arena->bytes += bytes;
    return true;
}

void hr_arena_unlist(hr_arena *arena, hr_link *link)
{
    for (hr_link *each = arena->walks.next; each != &arena->walks; each = each->next) {
        hr_walk *const walk = HR_CONTAINER(each, hr_walk, link);
        if (walk->full_task == link)
            walk->full_task = link->next;
        if (walk->slab == link)
            walk->slab = link->next;
    }
    hr_unlink(link);
}

/* Without a spare, a task that comes and goes at a slab's edge would map and unmap that slab every
 * time. The spare is last in `with_room`. A slab that empties replaces it, and the old spare
 * becomes surplus. */
void hr_arena_set_aside(hr_arena *arena, hr_slab *empty)
{
    empty->free = NULL; /* back to the order of addresses */
    empty->touched = 0;
    hr_unlink(&empty->room_link);
    hr_slab *const spare = HR_CONTAINER(arena->with_room.prev, hr_slab, room_link);
    if (!hr_list_empty(&arena->with_room) && spare->used == 0) {
        hr_unlink(&spare->room_link);
        hr_arena_unlist(arena, &spare->link);
        hr_list_append(&arena->surplus, &spare->link);
        arena->bytes -= spare->bytes;
    }
    hr_list_append(&arena->with_room, &empty->room_link);
}

static void free_first(hr_link *slabs)
{
    hr_slab *const slab = HR_CONTAINER(slabs->next, hr_slab, link);
    slabs->next = slab->link.next;
    slabs->next->prev = slabs;
    hr_unpoison(slab, slab->bytes);
    hr_pages_free(slab, slab->bytes);
}

static void free_slabs(hr_link *slabs)
{
    while (!hr_list_empty(slabs))
        free_first(slabs);
}

bool hr_surplus_free_one(hr_surplus *surplus)
{
    if (hr_list_empty(&surplus->slabs))
        return false;
    free_first(&surplus->slabs);
    return true;
}

void hr_surplus_free_some(hr_surplus *surplus)
{
    enum { SHARE = 16 };
    const int64_t now = hr_now();
    if (now - surplus->since < HR_MS)
        return;
    const int64_t until = now + (now - surplus->since) / SHARE;
    while (hr_surplus_free_one(surplus) && (surplus->since = hr_now()) < until) {
    }
}

void hr_unlock_and_free_slabs(hr_task_set *task_set)
{
    hr_link surplus;
    hr_list_init(&surplus);
    hr_list_splice(&surplus, &task_set->arena.surplus);
    hr_unlock(&task_set->lock);
    free_slabs(&surplus);
}

void hr_arena_destroy(hr_arena *arena)
{
    free_slabs(&arena->slabs);
    free_slabs(&arena->surplus);
}

/* New tasks and slabs join the front of their lists, so a walk ends however fast they come. */
void hr_walk_begin(hr_walk *walk, hr_task_set *task_set, bool plain_tasks_too)
{
    hr_arena *const arena = &task_set->arena;
    walk->full_task = arena->full_tasks.next;
    walk->slab = plain_tasks_too ? arena->slabs.next : &arena->slabs;
    hr_list_append(&arena->walks, &walk->link);
}

size_t hr_walk_slice(hr_walk *walk, hr_task_set *task_set, hr_task *tasks[HR_LONGEST_SLICE])
{
    size_t count = 0;
    for (; walk->full_task != &task_set->arena.full_tasks && count < FULL_TASKS_IN_SLICE;
         walk->full_task = walk->full_task->next)
        tasks[count++] = &HR_CONTAINER(walk->full_task, hr_full_task, link)->task;
    for (; walk->slab != &task_set->arena.slabs && count == 0; walk->slab = walk->slab->next) {
        hr_slab *const slab = HR_CONTAINER(walk->slab, hr_slab, link);
        for (; count < slab->touched; count++)
            tasks[count] = &slab->cells[count];
    }
    return count;
}
