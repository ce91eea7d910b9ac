/* Sorts a batch of entries, in far less time than a heap would take. */
#ifndef HORAE_DELAYQUEUE_SORT_H
#define HORAE_DELAYQUEUE_SORT_H

#include "queues/heap.h"

enum { HR_MOST_SORTED = 2048, HR_MOST_LISTS = 4 };

/* Room to work in. It needs no initialising. */
typedef struct {
    hr_heap_cell gathered[HR_MOST_SORTED], binned[HR_MOST_SORTED];
    uint16_t bins[HR_MOST_SORTED + 1];
    size_t count; /* of `gathered` */
} hr_sorter;

/* Collects the entries of up to HR_MOST_LISTS lists, which have at most HR_MOST_SORTED between
 * them. Each entry is a cache miss, and only then is the next one's address known. To overlap the
 * misses, this follows all the lists at once, from both ends. */
void hr_sorter_gather(hr_sorter *self, const hr_link *const lists[], size_t count);

/* Links the gathered entries to the end of `queue` in order, and sets their `container`. To take
 * only linear time, it leaves in `gathered` the entries whose keys crowd together. It also leaves
 * those whose keys are outside `first` to `last`. The lists that they came from must not be used
 * again. */
void hr_sorter_append(hr_sorter *self, int64_t first, int64_t last, hr_link *queue,
                      unsigned container);

#endif
