/* Giving back what this process has prefetched, when it stores a pause. A handler that pauses its
 * host for a Retry-After would otherwise go on to send those jobs. */
#ifndef HORAE_STORE_PAUSES_H
#define HORAE_STORE_PAUSES_H

#include "store/store.h"

/* No lock held. For a pause of that kind, or else of that group, which has been committed. */
void hr_note_pause(horae_store *store, const char *kind, const char *group);

/* Lock held. For the poller, between batches: a batch that was under way during a pause may have
 * claimed more. */
void hr_heed_pauses(horae_store *store);

#endif
