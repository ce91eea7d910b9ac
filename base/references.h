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
bool hr_drop_reference(atomic_size_t *references);

#endif
