/* A replica for upgrade_test.c, to be built on version 0.2.0: old_replica DATABASE. Define POSTGRES
 * for that engine.
 *
 * It starts two jobs, and waits for a line that says that the tables have been migrated. It then
 * puts jobs, and lets its runs succeed. Unless the line is "close", it first goes on for longer
 * than a lease. It exits with 0 if every put succeeded, and it started no job but those two. */
#include <horae/horae.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef POSTGRES
#include <horae/postgres.h>
#define open_store horae_postgres_open
#else
#include <horae/sqlite.h>
#define open_store horae_sqlite_open
#endif

static atomic_int started;
static atomic_bool may_end;

static int hold(void *arg, horae_run *run)
{
    (void)arg, (void)run;
    started++;
    while (!may_end)
        usleep(1000);
    return 0;
}

static bool handle(horae_store *store, const char *kind)
{
    return horae_store_handle(store, (horae_task){.fn = hold, .name = kind}, NULL) == HORAE_OK;
}

int main(int argc, char **argv)
{
    const horae_stored_job held[] = {{.kind = "held"}, {.kind = "held", .key = "a"}};
    const horae_stored_job later[] = {{.kind = "later"}, {.kind = "later", .key = "a"}};
    horae_store_options options = {.lease = horae_seconds(5)};
    horae_store *store;
    char line[20];
    if (argc != 2 ||
        horae_scheduler_create(&(horae_scheduler_options){.threads = 4}, &options.scheduler) !=
            HORAE_OK ||
        open_store(argv[1], &options, &store) != HORAE_OK)
        return 2;
    const bool well = horae_store_put(store, held, 2) == HORAE_OK && handle(store, "later") &&
                      handle(store, "held") && fgets(line, sizeof line, stdin) &&
                      horae_store_put(store, later, 2) == HORAE_OK &&
                      horae_store_put(store, &later[1], 1) == HORAE_OK;
    may_end = true;
    if (well && strcmp(line, "close\n") != 0)
        sleep(7);
    horae_store_close(store, HORAE_FOREVER);
    horae_scheduler_destroy(options.scheduler);
    return !well || started != 2;
}
