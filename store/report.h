/* Telling the user a claim's news: that its job failed, above all. That waits until the claim's
 * write has counted, so a replica that has lost the lease tells nothing. */
#ifndef HORAE_STORE_REPORT_H
#define HORAE_STORE_REPORT_H

#include "store/store.h"

/* The poller calls these with the store's lock held. They release it while they report. */

/* Has a worker tell each claim's news, so that a slow hook holds up no renewal. If the scheduler
 * refuses, this thread tells it. */
void hr_start_reports(horae_store *store);

/* Call this once the store has no lease left to renew. This thread tells whatever no worker has
 * begun to tell, since the scheduler may never get to it. */
void hr_finish_reports(horae_store *store);

#endif
