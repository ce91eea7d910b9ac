/* Entries ordered by deadline, which is their `key`; ties go by `sequence`. There is no thread, no
 * lock and no clock here: every call that needs the time is handed it.
 *
 * Most timers are timeouts, cancelled long before they fire, so ordering them would be wasted. An
 * entry is in one of four containers:
 *
 *   a bucket   far off: an unordered list of deadlines that lie within 1/128 of their distance, or
 *              less when there are many. A red-black tree orders the buckets.
 *   the heap   near, in exact order. Buckets are *poured* into it, a slice at a time, as they near.
 *   sorted     a queue in exact order. With many entries, small buckets are poured whole into this.
 *   due        already due when it came: a plain queue.
 *
 * No entry in a bucket is earlier than the bucket's `first`, but any may be later, which is why
 * postponing one is only a store. The owner reserves room in `heap` for every entry, so an entry
 * that cannot get a bucket goes there and nothing here can fail. */
#ifndef HORAE_DELAYQUEUE_TIMERS_H
#define HORAE_DELAYQUEUE_TIMERS_H

#include "base/bsd.h"
#include "delayqueue/sort.h"

enum { HR_HINTS = 8192 };

/* Tables that speed things up, but are worth their memory only when there are many entries. */
typedef struct {
    struct hr_bucket
        *hints[HR_HINTS]; /* a cache of buckets by deadline, to save searching the tree */
    hr_sorter sorter;
} hr_aids;

typedef struct {
    hr_heap heap;
    hr_link due, sorted;
    RB_HEAD(hr_buckets, hr_bucket) buckets;
    struct hr_bucket *earliest;
    struct hr_bucket *recent; /* the last one filed into; the only one that may be empty */
    size_t count;             /* of all entries */
    size_t largest;           /* no bucket holds more than this */
    /* The *gap*: the neighbours of the entry that last left a bucket, if they still point to it.
     * They are seldom in the cache, so removing the entry only prefetches them. A later call joins
     * them. */
    hr_link *gap_before, *gap_after;
    hr_aids *aids; /* or NULL */
} hr_timers;

enum { HR_IN_BUCKET, HR_IN_HEAP, HR_IN_QUEUE };

/* When the timers next need attention. Both are lower bounds, and HR_NEVER for never. */
typedef struct {
    int64_t due;  /* an entry may be due */
    int64_t work; /* an entry may be due, or pouring should start */
} hr_horizon;

void hr_timers_init(hr_timers *timers);

/* Frees the structure. It does not touch the entries. */
void hr_timers_destroy(hr_timers *timers);

/* Files the entry, and returns a horizon for it alone. The earlier of that and the previous horizon
 * is a horizon for all the entries. */
hr_horizon hr_timers_add(hr_timers *timers, hr_entry *entry, int64_t now);

void hr_timers_remove(hr_timers *timers, hr_entry *entry);

/* Changes an entry's deadline, and never allocates. Returns a horizon, as hr_timers_add does. */
hr_horizon hr_timers_move(hr_timers *timers, hr_entry *entry, int64_t deadline, int64_t now);

/* Makes an entry's deadline later, if storing the new one is all that takes. Otherwise it returns
 * false, and the caller must use hr_timers_move. */
static inline bool hr_timers_postpone(hr_entry *entry, int64_t deadline)
{
    if (entry->container != HR_IN_BUCKET || deadline < entry->key)
        return false;
    entry->key = deadline;
    return true;
}

/* Returns the earliest entry, due or not. Returns NULL if there is none, or if it may still be in a
 * bucket. In that case pour, and ask again. */
hr_entry *hr_timers_first(const hr_timers *timers);

/* Pours one bounded slice, if the horizon's `work` is at or before `now`. Returns false if there
 * was nothing to pour. Passing a later time, such as the horizon's `due`, pours ahead. */
bool hr_timers_pour(hr_timers *timers, int64_t now);

hr_horizon hr_timers_horizon(const hr_timers *timers);

/* A search for the entries that are due by `until`. `found` may lower `until` as the search goes
 * on. */
typedef struct hr_survey {
    int64_t until;
    int64_t longest_lead; /* a bucket that needs more time than this to be poured is not opened */
    int steps;            /* how many more entries it may look at; negative once it has given up */
    void (*found)(struct hr_survey *survey, const hr_entry *entry);
} hr_survey;

/* Reports the entries up to `until`, in no order. Returns when to pour the first bucket that it
 * left unopened, and that may hold more of them; or HR_NEVER. */
int64_t hr_timers_survey(hr_timers *timers, hr_survey *survey);

/* Calls `visit` for each entry, in no order, and stops when it returns false. `visit` must not
 * change the timers. */
void hr_timers_each(hr_timers *timers, bool (*visit)(hr_entry *entry, void *context),
                    void *context);

/* Moves the entries that `pick` chooses to the end of the list `picked`. */
void hr_timers_extract(hr_timers *timers, bool (*pick)(hr_entry *entry, void *context),
                       void *context, hr_link *picked);

/* For tests: checks the invariants that this header states. */
bool hr_timers_is_valid(hr_timers *timers);

#endif
