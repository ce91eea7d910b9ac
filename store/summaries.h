/* What the calls that tell how a store is doing have in common. */
#ifndef HORAE_STORE_SUMMARIES_H
#define HORAE_STORE_SUMMARIES_H

#include "store/lists.h"
#include "store/sql/apart.h"
#include "store/sql/rules.h"

/* Whether a row of horae_replicas is of a live replica. A replica sets `seen` about once a minute,
 * and may miss one of those times. */
#define HR_IS_LIVE "seen > :now - 3 * " HR_MINUTE

/* Starts a public call that returns a list. It empties the list, checks the arguments, and gives a
 * status. */
#define HR_BEGIN_LIST(store, items, count)                                    \
    ((void)((items) && (*(items) = NULL)), (void)((count) && (*(count) = 0)), \
     (items) && (count) ? hr_check_store(store) : HORAE_INVALID)

#endif
