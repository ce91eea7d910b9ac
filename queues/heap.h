/* A 4-ary min-heap of entries. Each key is copied beside its pointer, so sifting reads no entry
 * unless two keys tie. The heap has no lock. The caller reserves room first, so that adding cannot
 * fail. */
#ifndef HORAE_QUEUES_HEAP_H
#define HORAE_QUEUES_HEAP_H

#include "base/entry.h"

typedef struct {
    int64_t key;
    hr_entry *entry;
} hr_heap_cell;

/* Starts zeroed. */
typedef struct hr_heap {
    hr_heap_cell *cells;
    size_t count, capacity;
} hr_heap;

enum { HR_HEAP_SMALLEST = 64, HR_HEAP_ARITY = 4 };

bool hr_heap_resize(hr_heap *heap, size_t room);

/* Makes room for `room` entries in all. False if memory ran out. */
static inline bool hr_heap_reserve(hr_heap *heap, size_t room)
{
    return room <= heap->capacity || hr_heap_resize(heap, room);
}

/* Gives memory back if there is far more than `room` entries need. */
static inline void hr_heap_trim(hr_heap *heap, size_t room)
{
    if (room < heap->capacity / 8 && heap->capacity > HR_HEAP_SMALLEST)
        hr_heap_resize(heap, room);
}

void hr_heap_destroy(hr_heap *heap);

static inline hr_entry *hr_heap_at(const hr_heap *heap, size_t index)
{
    return heap->cells[index].entry;
}

static inline hr_entry *hr_heap_first(const hr_heap *heap)
{
    return heap->count > 0 ? heap->cells[0].entry : NULL;
}

void hr_heap_add(hr_heap *heap, hr_entry *entry);
void hr_heap_remove(hr_heap *heap, hr_entry *entry);

/* For tests: whether every entry is in order and knows its index. */
bool hr_heap_is_valid(const hr_heap *heap);

#endif
