/* Mending the times that a clock wrote while it was ahead. */
#ifndef HORAE_STORE_REPAIR_H
#define HORAE_STORE_REPAIR_H

#include "store/store.h"

/* The poller calls this, with no lock held. It reads every job. A failure is reported unless the
 * repair `failed_before`. `changed` may be NULL. */
horae_status hr_repair(horae_store *store, bool failed_before, int64_t deadline, bool *changed);

#endif
