/* The calls of timers.h that look at every entry. A scheduler needs neither, so they have an object
 * of their own. */
#include "delayqueue/bucket.h"

static bool visit_list(const hr_link *list, bool (*visit)(hr_entry *, void *), void *context)
{
    for (hr_link *link = list->next; link != list; link = link->next)
        if (!visit(hr_entry_of(link), context))
            return false;
    return true;
}

void hr_timers_each(hr_timers *timers, bool (*visit)(hr_entry *entry, void *context), void *context)
{
    hr_close_gap(timers);
    bool more =
        visit_list(&timers->due, visit, context) && visit_list(&timers->sorted, visit, context);
    for (size_t i = 0; more && i < timers->heap.count; i++)
        more = visit(hr_heap_at(&timers->heap, i), context);
    for (hr_bucket *bucket = timers->earliest; more && bucket; bucket = hr_bucket_after(bucket))
        more = visit_list(&bucket->entries, visit, context);
}

/* Returns how many entries the list has, or SIZE_MAX / 2 if one of them should not be there. */
static size_t count_valid(const hr_link *list, unsigned container, int64_t earliest)
{
    size_t count = 0;
    for (hr_link *link = list->next; link != list; link = link->next, count++) {
        const hr_entry *const entry = hr_entry_of(link);
        if (link->next->prev != link || entry->container != container || entry->key < earliest ||
            (container == HR_IN_QUEUE && count > 0 &&
             hr_entry_precedes(entry, hr_entry_of(link->prev))))
            return SIZE_MAX / 2;
    }
    return count;
}

bool hr_timers_is_valid(hr_timers *timers)
{
    hr_close_gap(timers);
    size_t count = timers->heap.count + count_valid(&timers->due, HR_IN_QUEUE, INT64_MIN) +
                   count_valid(&timers->sorted, HR_IN_QUEUE, INT64_MIN);
    const hr_bucket *previous = NULL;
    for (hr_bucket *bucket = timers->earliest; bucket;
         previous = bucket, bucket = hr_bucket_after(bucket)) {
        const size_t entries = count_valid(&bucket->entries, HR_IN_BUCKET, bucket->first);
        if (entries > timers->largest || entries > bucket->filed ||
            (entries == 0 && bucket != timers->recent) ||
            (previous && previous->first >= bucket->first))
            return false;
        count += entries;
    }
    const hr_bucket *leftmost = RB_ROOT(&timers->buckets);
    while (leftmost && RB_LEFT(leftmost, node))
        leftmost = RB_LEFT(leftmost, node);
    return count == timers->count && timers->earliest == leftmost &&
           hr_heap_is_valid(&timers->heap);
}
