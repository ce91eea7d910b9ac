/* The buckets that timers.h describes. */
#ifndef HORAE_DELAYQUEUE_BUCKET_H
#define HORAE_DELAYQUEUE_BUCKET_H

#include "delayqueue/timers.h"

typedef struct hr_bucket {
    RB_ENTRY(hr_bucket) node;
    int64_t first; /* the earliest deadline ever filed here, which is the tree's key */
    int64_t reach; /* an entry with a later deadline than this was postponed after it was filed */
    size_t filed;  /* how many entries have come since it was last empty, even if some have left */
    hr_link entries;
    struct hr_bucket **hint; /* the only hint that may point to this bucket */
} hr_bucket;

/* Returns the next later bucket, or NULL. */
hr_bucket *hr_bucket_after(hr_bucket *bucket);

/* Finishes unlinking the entry that last left a bucket. Call it before following a bucket's links.
 */
static inline void hr_close_gap(hr_timers *timers)
{
    if (!timers->gap_after)
        return;
    timers->gap_before->next = timers->gap_after;
    timers->gap_after->prev = timers->gap_before;
    timers->gap_after = NULL;
}

#endif
