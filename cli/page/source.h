/* The store behind the page. If its database is down at the start, it is opened by the first
 * request that finds it up. From then on the store reconnects by itself. */
#ifndef HORAE_CLI_PAGE_SOURCE_H
#define HORAE_CLI_PAGE_SOURCE_H

#include <horae/store.h>

/* Tries to open the store. If `name` can never be opened, it exits, as the other commands do. */
void source_start(const char *name);
void source_stop(void);

/* Gives the store, opening it if need be. Changes use a second store, so that a change that waits
 * for a database lock holds up no screen. This call and those below are safe on any thread. */
horae_status source_store(bool for_change, horae_store **store);

/* Why this thread's last call on the store failed. */
const char *source_error(void);

/* Returns the name to show for the database. It never includes any part of a connection string. */
const char *source_title(void);

#endif
