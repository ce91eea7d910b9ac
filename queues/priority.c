/* The priority queue: a binary heap of the items themselves, in the order of the user's comparator.
 * It does not use heap.h, because an item has no key and does not record its index. */
#include <stdlib.h>

#include "queues/queue.h"

enum { SMALLEST = 64 };

typedef struct {
    void *item;
    uint64_t arrival; /* breaks ties */
} cell;

typedef struct {
    horae_queue queue;
    cell *cells;
    size_t count, room;
    uint64_t arrivals;
    int (*compare)(const void *a, const void *b, void *context);
    void *context;
} priority_queue;

static priority_queue *priority_of(horae_queue *queue)
{
    return HR_CONTAINER(queue, priority_queue, queue);
}

static bool precedes(const priority_queue *self, cell a, cell b)
{
    const int order = self->compare(a.item, b.item, self->context);
    return order != 0 ? order < 0 : a.arrival < b.arrival;
}

/* Makes room for twice the items that there are. False if memory ran out. */
static bool resize(priority_queue *self)
{
    if (self->count > SIZE_MAX / 2 / sizeof(cell))
        return false;
    const size_t room = self->count < SMALLEST / 2 ? SMALLEST : 2 * self->count;
    cell *const cells = realloc(self->cells, room * sizeof *cells);
    if (!cells)
        return false;
    self->cells = cells;
    self->room = room;
    return true;
}

static void sift_up(priority_queue *self, size_t hole, cell filler)
{
    for (; hole > 0 && precedes(self, filler, self->cells[(hole - 1) / 2]); hole = (hole - 1) / 2)
        self->cells[hole] = self->cells[(hole - 1) / 2];
    self->cells[hole] = filler;
}

static bool push(horae_queue *queue, void *item, horae_duration delay)
{
    (void)delay;
    priority_queue *const self = priority_of(queue);
    if (self->count == self->room && !resize(self))
        return false;
    sift_up(self, self->count++, (cell){item, self->arrivals++});
    return true;
}

/* Removes and returns the item at index `hole`. The hole first sinks to a leaf, because the last
 * item, which fills it, nearly always belongs there. */
static void *take_out(priority_queue *self, size_t hole)
{
    cell *const cells = self->cells;
    void *const item = cells[hole].item;
    const size_t count = --self->count;
    for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
        child += child + 1 < count && precedes(self, cells[child + 1], cells[child]);
        cells[hole] = cells[child];
    }
    if (hole < count)
        sift_up(self, hole, cells[count]);
    if (count < self->room / 8 && self->room > SMALLEST)
        resize(self);
    return item;
}

static void *peek(horae_queue *queue)
{
    return priority_of(queue)->cells[0].item;
}

static void *pop(horae_queue *queue)
{
    return take_out(priority_of(queue), 0);
}

static bool remove_item(horae_queue *queue, const void *item)
{
    priority_queue *const self = priority_of(queue);
    for (size_t i = 0; i < self->count; i++) {
        if (self->cells[i].item == item) {
            take_out(self, i);
            return true;
        }
    }
    return false;
}

/* This never calls the comparator, because items that are owned elsewhere may be freed already. */
static void dispose(horae_queue *queue, size_t count, void (*destroy_item)(void *item))
{
    cell *const cells = priority_of(queue)->cells;
    for (size_t i = 0; destroy_item && i < count; i++)
        destroy_item(cells[i].item);
    free(cells);
}

static const hr_storage storage = {
    .push = push,
    .pop = pop,
    .peek = peek,
    .remove = remove_item,
    .dispose = dispose,
};

horae_queue *hr_priority_queue_new(const horae_queue_options *options)
{
    priority_queue *const priority = hr_queue_new(
        sizeof *priority, &storage, options->capacity ? options->capacity : HR_UNBOUNDED);
    if (!priority)
        return NULL;
    priority->compare = options->compare;
    priority->context = options->compare_context;
    return &priority->queue;
}
