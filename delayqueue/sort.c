#include "delayqueue/sort.h"

#include <string.h>

#include "base/prefetch.h"

enum {
    CROWD = 24,      /* a bin with more entries than this is left unsorted */
    AND_BEYOND = 63, /* the bytes after an entry are usually needed along with it */
};

static inline hr_heap_cell cell_for(hr_link *link)
{
    return (hr_heap_cell){hr_entry_of(link)->key, hr_entry_of(link)};
}

void hr_sorter_gather(hr_sorter *self, const hr_link *const lists[], size_t count)
{
    hr_link *front[HR_MOST_LISTS], *back[HR_MOST_LISTS];
    size_t open = 0;
    for (size_t i = 0; i < count; i++) {
        front[open] = lists[i]->next;
        back[open] = lists[i]->prev;
        open += !hr_list_empty(lists[i]);
    }
    hr_heap_cell *end = self->gathered;
    while (open > 0) {
        for (size_t i = open; i-- > 0;) {
            hr_link *const first = front[i], *const last = back[i];
            *end++ = cell_for(first);
            if (last != first)
                *end++ = cell_for(last);
            if (last == first || first->next == last) {
                front[i] = front[--open];
                back[i] = back[open];
            } else {
                front[i] = first->next;
                back[i] = last->prev;
            }
        }
    }
    self->count = (size_t)(end - self->gathered);
}

static inline bool precedes(hr_heap_cell a, hr_heap_cell b)
{
    return a.key != b.key ? a.key < b.key : hr_entry_precedes(a.entry, b.entry);
}

/* This is fast because the cells are nearly in order already. */
static void sort_by_insertion(hr_heap_cell cells[], size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const hr_heap_cell cell = cells[i];
        size_t hole = i;
        for (; hole > 0 && precedes(cell, cells[hole - 1]); hole--)
            cells[hole] = cells[hole - 1];
        cells[hole] = cell;
    }
}

/* A counting sort by the keys' leading bits. Returns how many went to `binned`. */
static size_t sort_into_bins(hr_sorter *self, int64_t first, uint64_t span)
{
    enum { LEFT_OUT = UINT16_MAX };
    int shift = 0;
    while (span >> shift >= HR_MOST_SORTED || span >> shift >= 4 * self->count)
        shift++;
    const size_t outside = (size_t)(span >> shift) + 1; /* one more bin */
    uint16_t *const bins = self->bins;
    memset(bins, 0, (outside + 1) * sizeof *bins);
    for (size_t i = 0; i < self->count; i++) {
        const uint64_t offset = (uint64_t)self->gathered[i].key - (uint64_t)first;
        bins[offset <= span ? offset >> shift : outside]++;
    }

    uint16_t total = 0;
    for (size_t i = 0; i < outside; i++) {
        const uint16_t size = bins[i];
        bins[i] = size > CROWD ? LEFT_OUT : total;
        total = (uint16_t)(total + (size > CROWD ? 0 : size));
    }
    bins[outside] = LEFT_OUT;

    size_t left = 0;
    for (size_t i = 0; i < self->count; i++) {
        const hr_heap_cell cell = self->gathered[i];
        const uint64_t offset = (uint64_t)cell.key - (uint64_t)first;
        uint16_t *const bin = &bins[offset <= span ? offset >> shift : outside];
        if (*bin == LEFT_OUT)
            self->gathered[left++] = cell;
        else
            self->binned[(*bin)++] = cell;
    }
    self->count = left;
    return total;
}

void hr_sorter_append(hr_sorter *self, int64_t first, int64_t last, hr_link *queue,
                      unsigned container)
{
    if (last < first || self->count == 0)
        return;
    const size_t count = sort_into_bins(self, first, (uint64_t)last - (uint64_t)first);
    sort_by_insertion(self->binned, count);
    for (size_t i = 0; i < count; i++) {
        hr_entry *const entry = self->binned[i].entry;
        hr_prefetch(entry, AND_BEYOND);
        entry->container = container & 3;
        hr_list_append(queue, &entry->link);
    }
}
