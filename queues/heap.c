#include "queues/heap.h"

#include <string.h>

#include "base/checks.h"
#include "base/pages.h"
#include "base/prefetch.h"

enum { ARITY = HR_HEAP_ARITY };

bool hr_heap_resize(hr_heap *heap, size_t room)
{
    if (room > SIZE_MAX / 2 / sizeof *heap->cells)
        return false;
    const size_t capacity = room < HR_HEAP_SMALLEST / 2 ? HR_HEAP_SMALLEST : 2 * room;
    hr_heap_cell *const cells = hr_pages_alloc(capacity * sizeof *cells);
    if (!cells)
        return false;
    if (heap->count > 0)
        memcpy(cells, heap->cells, heap->count * sizeof *cells);
    hr_heap_destroy(heap);
    heap->cells = cells;
    heap->capacity = capacity;
    return true;
}

void hr_heap_destroy(hr_heap *heap)
{
    hr_pages_free(heap->cells, heap->capacity * sizeof *heap->cells);
    heap->cells = NULL;
    heap->capacity = 0;
}

static inline bool precedes(hr_heap_cell a, hr_heap_cell b)
{
    if (__builtin_expect(a.key == b.key, 0))
        return a.entry->sequence < b.entry->sequence;
    return a.key < b.key;
}

static void put(hr_heap *heap, size_t index, hr_heap_cell cell)
{
    heap->cells[index] = cell;
    cell.entry->index = index;
}

static size_t parent(size_t index)
{
    return (index - 1) / ARITY;
}

static void sift_up(hr_heap *heap, size_t hole, hr_heap_cell cell)
{
    for (; hole > 0 && precedes(cell, heap->cells[parent(hole)]); hole = parent(hole))
        put(heap, hole, heap->cells[parent(hole)]);
    put(heap, hole, cell);
}

/* Returns the index of the lesser of two entries. It uses arithmetic, because a branch here would
 * be mispredicted half the time. */
static inline size_t lesser(const hr_heap *heap, size_t a, size_t b)
{
    return a + ((b - a) & -(size_t)precedes(heap->cells[b], heap->cells[a]));
}

/* Moves the hole down to a leaf. The entry that will fill it came from the bottom of the heap and
 * nearly always belongs there, so comparing it on the way down would be wasted. */
static size_t sink(hr_heap *heap, size_t hole)
{
    for (size_t first; (first = hole * ARITY + 1) < heap->count;) {
        size_t least = first;
        if (first + ARITY <= heap->count)
            least =
                lesser(heap, lesser(heap, first, first + 1), lesser(heap, first + 2, first + 3));
        else
            for (size_t child = first + 1; child < heap->count; child++)
                least = lesser(heap, least, child);
        put(heap, hole, heap->cells[least]);
        hole = least;
    }
    return hole;
}

void hr_heap_add(hr_heap *heap, hr_entry *entry)
{
    HR_ASSERT(heap->count < heap->capacity);
    sift_up(heap, heap->count++, (hr_heap_cell){entry->key, entry});
}

void hr_heap_remove(hr_heap *heap, hr_entry *entry)
{
    HR_ASSERT(entry->index < heap->count && heap->cells[entry->index].entry == entry);
    const hr_heap_cell last = heap->cells[--heap->count];
    if (last.entry != entry)
        sift_up(heap, sink(heap, entry->index), last);
    if (heap->count > 0)
        hr_prefetch(hr_heap_first(heap), 64);
}

bool hr_heap_is_valid(const hr_heap *heap)
{
    for (size_t i = 0; i < heap->count; i++) {
        const hr_heap_cell cell = heap->cells[i];
        if (cell.entry->index != i || cell.key != cell.entry->key ||
            (i > 0 && precedes(cell, heap->cells[parent(i)])))
            return false;
    }
    return heap->count <= heap->capacity;
}
