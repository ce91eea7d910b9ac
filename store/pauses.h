/* Giving back what this process has prefetched, when it stores a pause. A handler that pauses its
 * host for a Retry-After would otherwise go on to send those jobs. */
#ifndef HORAE_STORE_PAUSES_H
#define HORAE_STORE_PAUSES_H

#include "store/store.h"

/* Call this, with no lock held, once a pause has been committed. The pause is of `kind`, or of
 * `group` if `kind` is NULL. */
void hr_note_pause(horae_store *store, const char *kind, const char *group);

/* Gives back the claims of the pauses noted since the last call, because a batch that was under way
 * during a pause may have claimed more. The poller calls this between batches, with the lock
 * held. */
void hr_heed_pauses(horae_store *store);

#endif
