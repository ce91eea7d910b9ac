/* The array queue, and the synchronous queue, which is a ring with no cells. */
#include <stdlib.h>

#include "queues/queue.h"

typedef struct {
    horae_queue queue;
    void **cells;
    size_t head;
} ring_queue;

static ring_queue *ring_of(horae_queue *queue)
{
    return HR_CONTAINER(queue, ring_queue, queue);
}

/* The cell that is `offset` behind the head. */
static void **cell(horae_queue *queue, size_t offset)
{
    const ring_queue *const ring = ring_of(queue);
    const size_t index = ring->head + offset;
    return &ring->cells[index < queue->capacity ? index : index - queue->capacity];
}

static bool push(horae_queue *queue, void *item, horae_duration delay)
{
    (void)delay;
    *cell(queue, horae_queue_size(queue)) = item;
    return true;
}

static void *peek(horae_queue *queue)
{
    return *cell(queue, 0);
}

static void *pop(horae_queue *queue)
{
    ring_queue *const ring = ring_of(queue);
    void *const item = peek(queue);
    if (++ring->head == queue->capacity)
        ring->head = 0;
    return item;
}

static bool remove_item(horae_queue *queue, const void *item)
{
    const size_t count = horae_queue_size(queue);
    size_t offset = 0;
    while (offset < count && *cell(queue, offset) != item)
        offset++;
    if (offset == count)
        return false;
    for (; offset > 0; offset--)
        *cell(queue, offset) = *cell(queue, offset - 1);
    pop(queue);
    return true;
}

static void dispose(horae_queue *queue, size_t count, void (*destroy_item)(void *item))
{
    for (size_t offset = 0; destroy_item && offset < count; offset++)
        destroy_item(*cell(queue, offset));
    free((void *)ring_of(queue)->cells);
}

static const hr_storage storage = {
    .push = push,
    .pop = pop,
    .peek = peek,
    .remove = remove_item,
    .dispose = dispose,
};

horae_queue *hr_ring_queue_new(const horae_queue_options *options)
{
    ring_queue *const ring = hr_queue_new(sizeof *ring, &storage, options->capacity);
    if (!ring)
        return NULL;
    if (options->kind == HORAE_QUEUE_SYNCHRONOUS) {
        ring->queue.service = options->fair ? HR_SERVE_IN_ORDER : HR_SERVE_LATEST_FIRST;
        return &ring->queue;
    }
    ring->queue.service = options->fair ? HR_SERVE_IN_ORDER : HR_WAKE_TO_RETRY;
    ring->cells = (void **)malloc(options->capacity * sizeof *ring->cells);
    if (!ring->cells) {
        free(ring);
        return NULL;
    }
    return &ring->queue;
}
