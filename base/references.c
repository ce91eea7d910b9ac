#include "base/references.h"

bool hr_drop_reference(atomic_size_t *references)
{
    hr_note_release(references);
    /* Pairs with itself: the last holder sees what all the others did. */
    if (atomic_fetch_sub_explicit(references, 1, memory_order_acq_rel) != 1)
        return false;
    hr_note_acquire(references);
    return true;
}
