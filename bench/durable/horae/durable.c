#include "durable.h"

#include <horae/horae.h>
#include <horae/postgres.h>
#include <horae/sqlite.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const program *const contender_programs[] = {producer_programs, worker_programs, contract_programs,
                                             call_programs,     flight_programs, NULL};

static char kinds[MOST_KINDS][32];
static int64_t kind_count;
static size_t payload_bytes;

void require_ok(horae_status status)
{
    require(status == HORAE_OK, horae_status_string(status));
}

static void fail(void *context, const char *message)
{
    (void)context;
    check_failed(message);
}

horae_scheduler *new_scheduler(void)
{
    horae_scheduler *scheduler;
    require_ok(horae_scheduler_create(NULL, &scheduler));
    return scheduler;
}

horae_store *open_store(horae_scheduler *scheduler)
{
    return open_store_for(scheduler, 0);
}

horae_store *open_store_for(horae_scheduler *scheduler, unsigned concurrency)
{
    payload_bytes = (size_t)param("payload");
    require(payload_bytes >= sizeof(label), "payload is at least 16");
    kind_count = param("kinds");
    require(kind_count >= 1 && kind_count <= MOST_KINDS, "kinds is from 1 to 1000");
    for (int i = 0; i < kind_count; i++)
        snprintf(kinds[i], sizeof kinds[i], "kind-%d", i);

    const horae_store_options options = {
        .scheduler = scheduler, .concurrency = concurrency, .on_error = fail};
    const char *const database = param_text("database");
    horae_store *store;
    require_ok(strcmp(param_text("engine"), "sqlite") == 0
                   ? horae_sqlite_open(database, &options, &store)
                   : horae_postgres_open(database, &options, &store));
    return store;
}

size_t payload_size(void)
{
    return payload_bytes;
}

const char *kind_of(int64_t number)
{
    return kinds[number % kind_count];
}

int64_t jobs_in(horae_store *store)
{
    horae_stored_count *counts;
    size_t count;
    require_ok(horae_store_counts(store, &counts, &count));
    uint64_t jobs = 0;
    for (size_t i = 0; i < count; i++)
        jobs += counts[i].waiting + counts[i].running + counts[i].dead;
    free(counts);
    return (int64_t)jobs;
}
