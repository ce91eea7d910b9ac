/* The poller: the thread that commits a store's batches, from its first handler until it has
 * closed. It runs no handler, so leases are renewed however busy the workers are. */
#ifndef HORAE_STORE_POLLER_H
#define HORAE_STORE_POLLER_H

#include "store/store.h"

/* No lock held. Starts the store's threads, and sets `poller`. If the store is closed from inside,
 * the poller calls `dispose` when all has been given back. */
horae_status hr_store_poller_start(horae_store *store, void (*dispose)(horae_store *store));

/* No lock held, and the store is closing. Waits until all has been given back. */
void hr_store_poller_join(horae_store *store);

bool hr_store_poller_is_here(const horae_store *store);

#endif
