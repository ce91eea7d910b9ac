#include "delayqueue/timers.h"

#include <stdlib.h>
#include <string.h>

#include "base/pages.h"
#include "base/prefetch.h"
#include "base/time.h"
#include "delayqueue/bucket.h"

enum {
    NARROWEST_BUCKET = 1 << 18, /* a quarter of a millisecond */
    NEAR = 1 << 24,             /* 17 ms */
    /* A bucket's width is its distance divided by a number that grows with the population, so that
     * what is poured at once stays small enough for the cache. */
    FEWEST_DIVISIONS = 128,
    MOST_DIVISIONS = HR_HINTS / 2,
    ENTRIES_PER_DIVISION = 64,
    AIDS_FROM = 16384, /* entries */
    SLICE = 64,
    /* A bucket must be in the heap before its first deadline, or timers due then would wait for it.
     * This many nanoseconds an entry is several times what pouring takes. */
    POUR_LEAD = 512,
};

static int compare_buckets(const hr_bucket *a, const hr_bucket *b)
{
    return (a->first > b->first) - (a->first < b->first);
}

/* libbsd's RB_GENERATE_STATIC needs a BSD macro that it does not define. */
RB_GENERATE_INTERNAL(hr_buckets, hr_bucket, node, compare_buckets, __attribute__((unused)) static)

hr_bucket *hr_bucket_after(hr_bucket *bucket)
{
    return RB_NEXT(hr_buckets, NULL, bucket);
}

static hr_bucket *first_bucket(const hr_timers *timers)
{
    hr_bucket *const bucket = timers->earliest;
    return bucket && hr_list_empty(&bucket->entries) ? RB_NEXT(hr_buckets, NULL, bucket) : bucket;
}

static void forget_hint(hr_bucket *bucket)
{
    if (bucket->hint && *bucket->hint == bucket)
        *bucket->hint = NULL;
}

static void drop_bucket(hr_timers *timers, hr_bucket *bucket)
{
    if (timers->recent == bucket)
        timers->recent = NULL;
    if (timers->earliest == bucket)
        timers->earliest = RB_NEXT(hr_buckets, NULL, bucket);
    forget_hint(bucket);
    RB_REMOVE(hr_buckets, &timers->buckets, bucket);
    free(bucket);
}

void hr_timers_init(hr_timers *timers)
{
    *timers = (hr_timers){0};
    hr_list_init(&timers->due);
    hr_list_init(&timers->sorted);
}

void hr_timers_destroy(hr_timers *timers)
{
    while (!RB_EMPTY(&timers->buckets))
        drop_bucket(timers, RB_ROOT(&timers->buckets));
    hr_heap_destroy(&timers->heap);
    if (timers->aids)
        hr_pages_free(timers->aids, sizeof *timers->aids);
}

static int log2_of(int64_t positive)
{
    return 63 - __builtin_clzll((uint64_t)positive);
}

/* Returns the width of a bucket at this distance. It is a power of two, so that deadlines which are
 * filed at about the same distance divide time into the same cells. */
static int64_t width_at(const hr_timers *timers, int64_t distance)
{
    const int64_t divisions = hr_max(
        hr_min((int64_t)(timers->count / ENTRIES_PER_DIVISION), MOST_DIVISIONS), FEWEST_DIVISIONS);
    return INT64_C(1) << log2_of(hr_max(distance >> log2_of(divisions), NARROWEST_BUCKET));
}

static hr_bucket *search(hr_timers *timers, int64_t deadline, int64_t width, bool may_allocate)
{
    const int64_t last = deadline | (width - 1);
    hr_bucket cell;
    cell.first = deadline & -width;
    hr_bucket *bucket = RB_NFIND(hr_buckets, &timers->buckets, &cell);
    if (bucket && bucket->first <= last) {
        /* No other bucket starts between the cell's start and this one, so the order holds. */
        bucket->first = hr_min(bucket->first, deadline);
        bucket->reach = hr_max(bucket->reach, last);
        return bucket;
    }
    bucket = may_allocate ? malloc(sizeof *bucket) : NULL;
    if (bucket) {
        *bucket = (hr_bucket){.first = deadline, .reach = last};
        hr_list_init(&bucket->entries);
        RB_INSERT(hr_buckets, &timers->buckets, bucket);
        if (!timers->earliest || deadline < timers->earliest->first)
            timers->earliest = bucket;
    }
    return bucket;
}

static hr_bucket *bucket_for(hr_timers *timers, int64_t deadline, int64_t now, bool may_allocate)
{
    const int64_t width = width_at(timers, hr_subtract(deadline, now));
    hr_bucket **const hint =
        timers->aids ? &timers->aids->hints[((uint64_t)deadline >> log2_of(width)) % HR_HINTS]
                     : NULL;
    hr_bucket *bucket = hint ? *hint : timers->recent;
    if (!bucket || deadline < bucket->first || deadline > bucket->reach ||
        bucket->first < (deadline & -width)) {
        if (!(bucket = search(timers, deadline, width, may_allocate)))
            return NULL;
        forget_hint(bucket);
        if ((bucket->hint = hint))
            *hint = bucket;
    }
    hr_bucket *const recent = timers->recent;
    if (recent && recent != bucket && hr_list_empty(&recent->entries))
        drop_bucket(timers, recent);
    return timers->recent = bucket;
}

/* Returns how long before its first deadline a bucket must start to be poured. While all buckets
 * are small that is 0, so pouring costs no wake-up of its own. */
static int64_t lead(const hr_timers *timers)
{
    if (timers->largest <= SLICE)
        return 0;
    /* Rounded up to a power of two, so that a growing bucket seldom brings the time forward. */
    return (INT64_C(2) << log2_of((int64_t)timers->largest)) * POUR_LEAD;
}

static int64_t pour_time(const hr_timers *timers, const hr_bucket *bucket)
{
    return bucket->first == HR_NEVER ? HR_NEVER : hr_subtract(bucket->first, lead(timers));
}

static bool is_far(const hr_timers *timers, int64_t deadline, int64_t now)
{
    return deadline > hr_add(now, NEAR + lead(timers));
}

static void add_to_heap(hr_timers *timers, hr_entry *entry)
{
    entry->container = HR_IN_HEAP;
    hr_heap_add(&timers->heap, entry);
}

static hr_horizon add_to_bucket(hr_timers *timers, hr_bucket *bucket, hr_entry *entry)
{
    bucket->filed = hr_list_empty(&bucket->entries) ? 1 : bucket->filed + 1;
    if (bucket->filed > timers->largest && timers->largest < timers->count)
        timers->largest++;
    entry->container = HR_IN_BUCKET;
    if (timers->gap_after == &bucket->entries) /* the only gap that an append could meet */
        hr_close_gap(timers);
    hr_list_append(&bucket->entries, &entry->link);
    return (hr_horizon){bucket->first, pour_time(timers, bucket)};
}

static hr_horizon file(hr_timers *timers, hr_entry *entry, int64_t now, bool may_allocate)
{
    const int64_t deadline = entry->key;
    hr_bucket *const bucket =
        is_far(timers, deadline, now) ? bucket_for(timers, deadline, now, may_allocate) : NULL;
    if (bucket)
        return add_to_bucket(timers, bucket, entry);
    if (deadline <= now &&
        (hr_list_empty(&timers->due) || hr_entry_precedes(hr_entry_of(timers->due.prev), entry))) {
        entry->container = HR_IN_QUEUE;
        hr_list_append(&timers->due, &entry->link);
    } else {
        add_to_heap(timers, entry);
    }
    return (hr_horizon){deadline, deadline};
}

hr_horizon hr_timers_add(hr_timers *timers, hr_entry *entry, int64_t now)
{
    if (++timers->count == AIDS_FROM && !timers->aids &&
        (timers->aids = hr_pages_alloc(sizeof *timers->aids)))
        memset(timers->aids->hints, 0, sizeof timers->aids->hints);
    return file(timers, entry, now, true);
}

static void unfile(hr_timers *timers, hr_entry *entry)
{
    if (entry->container == HR_IN_HEAP) {
        hr_heap_remove(&timers->heap, entry);
        return;
    }
    hr_close_gap(timers);
    hr_link *const next = entry->link.next;
    if (entry->container == HR_IN_QUEUE) {
        hr_unlink(&entry->link);
        hr_prefetch(next->next, 0);
    } else if (next != entry->link.prev) {
        hr_prefetch(timers->gap_before = entry->link.prev, 0);
        hr_prefetch(timers->gap_after = next, 0);
        hr_prefetch(next, sizeof *entry - 1); /* when pouring, it is the next to go */
    } else {
        hr_bucket *const bucket = HR_CONTAINER(next, hr_bucket, entries);
        hr_list_init(&bucket->entries);
        if (bucket != timers->recent)
            drop_bucket(timers, bucket);
    }
}

static void drop_aids(hr_timers *timers)
{
    hr_bucket *bucket;
    RB_FOREACH (bucket, hr_buckets, &timers->buckets)
        bucket->hint = NULL;
    hr_pages_free(timers->aids, sizeof *timers->aids);
    timers->aids = NULL;
}

static void count_one_less(hr_timers *timers)
{
    if (--timers->count < timers->largest)
        timers->largest--;
    if (timers->count == AIDS_FROM / 4 && timers->aids)
        drop_aids(timers);
}

void hr_timers_remove(hr_timers *timers, hr_entry *entry)
{
    unfile(timers, entry);
    count_one_less(timers);
}

hr_horizon hr_timers_move(hr_timers *timers, hr_entry *entry, int64_t deadline, int64_t now)
{
    if (hr_timers_postpone(entry, deadline))
        return (hr_horizon){HR_NEVER, HR_NEVER};
    unfile(timers, entry);
    entry->key = deadline;
    return file(timers, entry, now, false);
}

/* Returns the earlier of `entry`, which may be NULL, and the first entry of a queue. */
static hr_entry *earlier(hr_entry *entry, const hr_link *queue)
{
    if (hr_list_empty(queue))
        return entry;
    hr_entry *const first = hr_entry_of(queue->next);
    return entry && hr_entry_precedes(entry, first) ? entry : first;
}

static hr_entry *first_in_order(const hr_timers *timers)
{
    return earlier(earlier(hr_heap_first(&timers->heap), &timers->sorted), &timers->due);
}

hr_entry *hr_timers_first(const hr_timers *timers)
{
    hr_entry *const entry = first_in_order(timers);
    const hr_bucket *const bucket = first_bucket(timers);
    return entry && bucket && bucket->first <= entry->key ? NULL : entry;
}

/* Files an entry that has left the bucket which began at `first`. It usually goes to the heap. If
 * it was postponed, or was filed when buckets were wider, it may go to a later bucket instead. */
static void pour_entry(hr_timers *timers, hr_entry *entry, int64_t first, int64_t reach,
                       int64_t now)
{
    const int64_t key = entry->key;
    const bool beyond = key > reach && (key & -width_at(timers, hr_subtract(key, now))) > first;
    hr_bucket *const later = beyond ? bucket_for(timers, key, now, is_far(timers, key, now)) : NULL;
    if (later)
        add_to_bucket(timers, later, entry);
    else
        add_to_heap(timers, entry);
}

/* Pours a bounded part of the bucket, since each entry is a cache miss. */
static void pour_slice(hr_timers *timers, hr_bucket *bucket, int64_t now)
{
    const int64_t first = bucket->first, reach = bucket->reach;
    bool last = false;
    for (int poured = 0; poured < SLICE && !last; poured++) {
        hr_close_gap(timers);
        hr_entry *const entry = hr_entry_of(bucket->entries.next);
        last = entry->link.next == &bucket->entries;
        if (timers->recent == bucket)
            timers->recent = NULL;
        unfile(timers, entry);
        pour_entry(timers, entry, first, reach, now);
    }
}

/* Pours a whole bucket, and as many of the buckets close behind it as can be sorted together. */
static void pour_batch(hr_timers *timers, hr_bucket *next, int64_t now)
{
    hr_sorter *const sorter = &timers->aids->sorter;
    const int64_t first = next->first;
    int64_t reach = first;
    hr_bucket *buckets[HR_MOST_LISTS];
    const hr_link *lists[HR_MOST_LISTS];
    size_t count = 0;
    for (size_t room = HR_MOST_SORTED;
         next && count < HR_MOST_LISTS && next->filed <= room && next->first <= hr_add(first, NEAR);
         next = RB_NEXT(hr_buckets, NULL, next)) {
        room -= next->filed;
        reach = hr_max(reach, next->reach);
        buckets[count] = next;
        lists[count++] = &next->entries;
    }
    hr_close_gap(timers);
    hr_sorter_gather(sorter, lists, count);
    while (count > 0)
        drop_bucket(timers, buckets[--count]);

    /* Only what precedes the next bucket is sorted, so that the next batch can follow on. */
    reach = next ? hr_min(reach, next->first - 1) : reach;
    hr_link *const sorted = &timers->sorted;
    if (hr_list_empty(sorted) || hr_entry_of(sorted->prev)->key < first)
        hr_sorter_append(sorter, first, reach, sorted, HR_IN_QUEUE);
    for (size_t i = 0; i < sorter->count; i++)
        pour_entry(timers, sorter->gathered[i].entry, first, reach, now);
}

bool hr_timers_pour(hr_timers *timers, int64_t now)
{
    hr_bucket *const bucket = first_bucket(timers);
    if (!bucket || pour_time(timers, bucket) > now)
        return false;
    if (timers->aids && bucket->filed <= HR_MOST_SORTED)
        pour_batch(timers, bucket, now);
    else
        pour_slice(timers, bucket, now);
    return true;
}

hr_horizon hr_timers_horizon(const hr_timers *timers)
{
    const hr_entry *const entry = first_in_order(timers);
    const hr_bucket *const bucket = first_bucket(timers);
    const int64_t due = entry ? entry->key : HR_NEVER;
    if (!bucket)
        return (hr_horizon){due, due};
    return (hr_horizon){hr_min(due, bucket->first), hr_min(due, pour_time(timers, bucket))};
}

/* Reports the entry. Returns false instead if it is too late, or if the survey has given up. */
static bool survey_entry(hr_survey *survey, int64_t key, const hr_entry *entry)
{
    if (key > survey->until || --survey->steps < 0)
        return false;
    survey->found(survey, entry);
    return true;
}

static void survey_queue(hr_survey *survey, const hr_link *queue)
{
    for (hr_link *link = queue->next;
         link != queue && survey_entry(survey, hr_entry_of(link)->key, hr_entry_of(link));)
        link = link->next;
}

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as the heap */
static void survey_heap(hr_survey *survey, const hr_heap *heap, size_t index)
{
    if (!survey_entry(survey, heap->cells[index].key, hr_heap_at(heap, index)))
        return;
    const size_t first = HR_HEAP_ARITY * index + 1;
    for (size_t child = first; child < first + HR_HEAP_ARITY && child < heap->count; child++)
        if (heap->cells[child].key <= survey->until)
            survey_heap(survey, heap, child);
}

int64_t hr_timers_survey(hr_timers *timers, hr_survey *survey)
{
    survey_queue(survey, &timers->due);
    survey_queue(survey, &timers->sorted);
    if (timers->heap.count > 0)
        survey_heap(survey, &timers->heap, 0);
    hr_close_gap(timers);
    for (hr_bucket *bucket = first_bucket(timers);
         bucket && survey->steps >= 0 && pour_time(timers, bucket) <= survey->until;
         bucket = RB_NEXT(hr_buckets, NULL, bucket)) {
        if (lead(timers) > survey->longest_lead)
            return pour_time(timers, bucket);
        for (hr_link *link = bucket->entries.next; link != &bucket->entries && --survey->steps >= 0;
             link = link->next)
            if (hr_entry_of(link)->key <= survey->until)
                survey->found(survey, hr_entry_of(link));
    }
    return HR_NEVER;
}

static void extract_from_list(hr_timers *timers, hr_link *list, bool (*pick)(hr_entry *, void *),
                              void *context, hr_link *picked)
{
    for (hr_link *link = list->next, *next; link != list; link = next) {
        next = link->next;
        if (pick(hr_entry_of(link), context)) {
            hr_unlink(link);
            hr_list_append(picked, link);
            count_one_less(timers);
        }
    }
}

void hr_timers_extract(hr_timers *timers, bool (*pick)(hr_entry *entry, void *context),
                       void *context, hr_link *picked)
{
    hr_close_gap(timers);
    hr_link near;
    hr_list_init(&near);
    for (hr_entry *entry; (entry = hr_heap_first(&timers->heap));) {
        hr_heap_remove(&timers->heap, entry);
        hr_list_append(&near, &entry->link);
    }
    extract_from_list(timers, &timers->due, pick, context, picked);
    extract_from_list(timers, &timers->sorted, pick, context, picked);
    extract_from_list(timers, &near, pick, context, picked);
    while (!hr_list_empty(&near)) {
        hr_entry *const entry = hr_entry_of(near.next);
        hr_unlink(&entry->link);
        add_to_heap(timers, entry);
    }
    for (hr_bucket *bucket = first_bucket(timers), *next; bucket; bucket = next) {
        next = RB_NEXT(hr_buckets, NULL, bucket);
        extract_from_list(timers, &bucket->entries, pick, context, picked);
        if (hr_list_empty(&bucket->entries))
            drop_bucket(timers, bucket);
    }
}
