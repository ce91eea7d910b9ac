/* What a task or an item carries so that it can wait in a list or a heap without allocating. */
#ifndef HORAE_BASE_ENTRY_H
#define HORAE_BASE_ENTRY_H

#include <stdint.h>

#include "base/list.h"

typedef struct hr_entry {
    union {
        hr_link link;                   /* in a list */
        size_t index;                   /* in a heap */
        struct horae_run *run;          /* in neither, and running */
        struct horae_future *next_free; /* in neither, and freed */
    };
    int64_t key;                          /* smallest first: a deadline, or a negated priority */
    __extension__ uint64_t sequence : 60; /* breaks ties: the order of arrival */
    __extension__ uint64_t container : 2; /* which part of its container holds the entry */
    __extension__ uint64_t tag : 2;       /* for the struct that embeds it; 0 if unused */
} hr_entry;

/* A `sequence` is either a time of arrival (HR_STAMP) or a count of arrivals (HR_SEQUENCE). A count
 * is shifted left, so that the container may use the low HR_SPARE_BITS. */
enum { HR_SPARE_BITS = 8 };
#define HR_STAMP(time) ((time) & (UINT64_MAX >> 4))
#define HR_SEQUENCE(count) HR_STAMP((uint64_t)(count) << HR_SPARE_BITS)

/* The count that HR_SEQUENCE was given. */
static inline uint64_t hr_entry_number(const hr_entry *entry)
{
    return (uint64_t)entry->sequence >> HR_SPARE_BITS;
}

static inline hr_entry *hr_entry_of(hr_link *link)
{
    return HR_CONTAINER(link, hr_entry, link);
}

static inline bool hr_entry_precedes(const hr_entry *a, const hr_entry *b)
{
    return a->key != b->key ? a->key < b->key : a->sequence < b->sequence;
}

#endif
