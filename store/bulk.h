/* Changing all the jobs that a filter selects, without holding up anything else for long. */
#ifndef HORAE_STORE_BULK_H
#define HORAE_STORE_BULK_H

#include "store/store.h"

/* `change` is an UPDATE or a DELETE of horae_jobs, with no WHERE. The filter must have passed
 * hr_check_filter. This adds how many jobs were changed to `*count`, even if it fails. */
horae_status hr_change_in_bulk(horae_store *store, const char *change, bool newest_first,
                               const horae_store_filter *filter, size_t *count);

#endif
