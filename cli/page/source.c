#include "cli/page/source.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/database.h"
#include "cli/messages.h"

static const char *database;
static bool is_server;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static horae_store *stores[2]; /* under the lock: one for reading, and one for changes */

static _Thread_local char last_error[1024];

static void keep_error(void *context, const char *message)
{
    (void)context;
    (void)snprintf(last_error, sizeof last_error, "%s%s", message, advice_on(message));
}

/* The lock is not held while connecting. If it were, each request would wait for the others'
 * attempts to time out. */
horae_status source_store(bool for_change, horae_store **store)
{
    horae_store **const opened = &stores[for_change];
    pthread_mutex_lock(&lock);
    *store = *opened;
    pthread_mutex_unlock(&lock);
    if (*store)
        return HORAE_OK;

    const horae_store_options options = {
        .must_exist = true, .keep_format = true, .on_error = keep_error};
    horae_store *fresh = NULL;
    const horae_status status = try_database(database, is_server, &options, &fresh);
    if (status != HORAE_OK)
        return status;
    pthread_mutex_lock(&lock);
    if (!*opened)
        *opened = fresh;
    *store = *opened;
    pthread_mutex_unlock(&lock);
    if (*store != fresh)
        horae_store_close(fresh, HORAE_FOREVER);
    return HORAE_OK;
}

void source_start(const char *name)
{
    database = name;
    is_server = names_a_server(name, false);
    horae_store *store;
    const horae_status status = source_store(false, &store);
    if (status == HORAE_INVALID)
        exit((int)complain(BAD_USAGE, "%s", last_error));
    if (status != HORAE_OK)
        complain(FAILED, "%s; the page will keep trying", last_error);
}

void source_stop(void)
{
    horae_store_close(stores[0], HORAE_FOREVER);
    horae_store_close(stores[1], HORAE_FOREVER);
}

const char *source_error(void)
{
    return last_error;
}

const char *source_title(void)
{
    const char *const slash = strrchr(database, '/');
    return is_server ? "PostgreSQL" : slash ? slash + 1 : database;
}
