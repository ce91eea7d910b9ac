/* The linked queue: a chain of blocks, filled at the tail and freed at the head. The two ends
 * share only the count, which tells the head how far it may read. */
#include <stdlib.h>

#include "queues/queue.h"

enum {
    BLOCK_ITEMS = 254 /* 2 KiB, with the link and malloc's header */
};

typedef struct block {
    struct block *next;
    void *items[BLOCK_ITEMS];
} block;

/* A position in the chain. It moves on to the next block only when it needs a cell there. */
typedef struct {
    block *block;
    size_t index;
} cursor;

typedef struct {
    horae_queue queue;
    _Alignas(HR_QUEUE_ALIGNMENT) cursor tail; /* guarded by the putting lock */
    _Alignas(HR_QUEUE_ALIGNMENT) cursor head; /* guarded by the taking lock */
} linked_queue;

static linked_queue *linked_of(horae_queue *queue)
{
    return HR_CONTAINER(queue, linked_queue, queue);
}

/* Returns the cell at the cursor, and moves the cursor past it. */
static void **advance(cursor *at)
{
    if (at->index == BLOCK_ITEMS)
        *at = (cursor){.block = at->block->next};
    return &at->block->items[at->index++];
}

static bool push(horae_queue *queue, void *item, horae_duration delay)
{
    (void)delay;
    cursor *const tail = &linked_of(queue)->tail;
    if (tail->index == BLOCK_ITEMS) {
        tail->block->next = malloc(sizeof(block));
        if (!tail->block->next)
            return false;
    }
    *advance(tail) = item;
    return true;
}

static void *peek(horae_queue *queue)
{
    cursor at = linked_of(queue)->head;
    return *advance(&at);
}

static void *pop(horae_queue *queue)
{
    cursor *const head = &linked_of(queue)->head;
    block *const spent = head->index == BLOCK_ITEMS ? head->block : NULL;
    void *const item = *advance(head);
    free(spent);
    return item;
}

static bool remove_item(horae_queue *queue, const void *item)
{
    const size_t count = horae_queue_size(queue);
    cursor at = linked_of(queue)->head;
    size_t ahead = 0;
    while (ahead < count && *advance(&at) != item)
        ahead++;
    if (ahead == count)
        return false;
    /* Each item ahead of the removed one moves back by one cell. */
    void *carried = pop(queue);
    for (at = linked_of(queue)->head; ahead > 0; ahead--) {
        void **const cell = advance(&at);
        void *const displaced = *cell;
        *cell = carried;
        carried = displaced;
    }
    return true;
}

static void dispose(horae_queue *queue, size_t count, void (*destroy_item)(void *item))
{
    for (; count > 0; count--) {
        void *const item = pop(queue);
        if (destroy_item)
            destroy_item(item);
    }
    free(linked_of(queue)->head.block);
}

static const hr_storage storage = {
    .push = push,
    .pop = pop,
    .peek = peek,
    .remove = remove_item,
    .dispose = dispose,
    .two_locks = true,
};

horae_queue *hr_linked_queue_new(const horae_queue_options *options)
{
    linked_queue *const linked = hr_queue_new(sizeof *linked, &storage,
                                              options->capacity ? options->capacity : HR_UNBOUNDED);
    block *const first = linked ? malloc(sizeof *first) : NULL;
    if (!first) {
        free(linked);
        return NULL;
    }
    linked->head = linked->tail = (cursor){.block = first};
    return &linked->queue;
}
