/* The store behind the page. If its database is down at the start, it is opened by the first
 * request that finds it up. From then on the store reconnects by itself. */
#ifndef HORAE_CLI_PAGE_SOURCE_H
#define HORAE_CLI_PAGE_SOURCE_H

#include <horae/store.h>

/* Exits if `name` can never be opened, as the other commands do. */
void source_start(const char *name);
void source_stop(void);

/* The rest are safe on any thread. Changes have a store of their own, so that one which waits for a
 * lock holds up no screen. */
horae_status source_store(bool for_change, horae_store **store);

/* Why this thread's last call on the store failed. */
const char *source_error(void);

/* What to call the database. It has no part of a connection string. */
const char *source_title(void);

#endif
