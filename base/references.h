/* A count of references that any thread may take and drop. */
#ifndef HORAE_BASE_REFERENCES_H
#define HORAE_BASE_REFERENCES_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/sanitizer.h"

static inline void hr_add_reference(atomic_size_t *references)
{
    atomic_fetch_add_explicit(references, 1, memory_order_relaxed);
}

/* Returns true if that was the last reference. */
static inline bool hr_drop_reference(atomic_size_t *references)
{
    hr_note_release(references);
    /* Pairs with itself: the last holder sees what all the others did. */
    if (atomic_fetch_sub_explicit(references, 1, memory_order_acq_rel) != 1)
        return false;
    hr_note_acquire(references);
    return true;
}

#endif
