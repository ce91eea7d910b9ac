/* Three replicas share one SQLite file, and one of them is killed midway.
 *
 * They deliver webhooks, in order for each customer, and within a limit and a rate for each host.
 * Meanwhile they run an import: one job reads a file and puts a job for each part of it, and a last
 * job announces the end. The work is a sleep, and some of it fails.
 *
 * This file is the service. fleet_witness.h records every run, and reports at the end which
 * guarantees held. The exit status is 1 if one did not. */
#include <horae/horae.h>
#include <horae/sqlite.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fleet_witness.h"
#include "must.h"

static const char file[] = "jobs.db";
static const char import[] = "import-1"; /* the group of all the import's jobs */

/* Each job's payload is one number: that of a webhook, or of a part of the file. */
static int number_of(const horae_run *run)
{
    int number;
    memcpy(&number, horae_run_stored(run)->job.payload, sizeof number);
    return number;
}

/* Stands in for a request. One job in eight fails at first, and some of those fail twice. */
static int call_a_server(horae_run *run, int number)
{
    if (horae_run_sleep(run, horae_ms(50)) != HORAE_OK)
        return 1;
    const unsigned attempt = horae_run_attempt(run);
    const bool fails = (attempt == 1 && number % 8 == 3) || (attempt == 2 && number % 40 == 3);
    if (!fails)
        return 0;
    horae_run_explain(run, "503 Service Unavailable");
    return 503;
}

/* ---- webhooks ---- */

static void put_webhooks(horae_store *store)
{
    for (int i = 0; i < HOSTS; i++) {
        const horae_limits limits = {.limit = hosts[i].limit,
                                     .interval = horae_seconds(1.0 / hosts[i].per_second),
                                     .burst = BURST};
        MUST(horae_store_set_limits(store, NULL, hosts[i].name, &limits));
    }
    for (int number = 0; number < WEBHOOKS; number++) {
        char customer[32];
        (void)snprintf(customer, sizeof customer, "customer-%d", customer_of(number));
        const horae_stored_job webhook = {.kind = "webhook",
                                          .payload = &number,
                                          .size = sizeof number,
                                          .order = customer,
                                          .group = host_of(number)->name};
        MUST(horae_store_put(store, &webhook, 1));
    }
}

static int deliver_webhook(void *store, horae_run *run)
{
    (void)store;
    sighting *const seen = saw_start(DELIVERY, number_of(run));
    return saw_end(seen, call_a_server(run, number_of(run)));
}

/* ---- the import ---- */

/* Both jobs go in one put, so that the last job cannot find its group empty and run before the
 * import has begun. */
static void put_import(horae_store *store)
{
    const horae_stored_job jobs[] = {
        {.kind = "read-file", .group = import},
        {.kind = "announce", .group = import, .last = true},
    };
    MUST(horae_store_put(store, jobs, 2));
}

/* Puts the job for one part, and saves the reader's progress. After a crash between the two, the
 * next attempt puts that part again. The key prevents a second job, unless the first has already
 * finished. In that case the part is imported twice: a job runs at least once, not exactly once. */
static horae_status read_part(horae_store *store, horae_run *run, int part)
{
    char key[32];
    (void)snprintf(key, sizeof key, "%s/%d", import, part);
    const horae_stored_job member = {.kind = "import-part",
                                     .key = key,
                                     .if_present = HORAE_PUT_KEEP,
                                     .payload = &part,
                                     .size = sizeof part,
                                     .group = import};
    const int next = part + 1;
    horae_status status = horae_run_sleep(run, horae_ms(50));
    if (status == HORAE_OK)
        status = horae_store_put(store, &member, 1);
    if (status == HORAE_OK)
        status = horae_run_save(run, &next, sizeof next);
    return status;
}

/* A long job. It resumes from the part that an earlier attempt saved. */
static int read_file(void *store, horae_run *run)
{
    const horae_stored_info *const job = horae_run_stored(run);
    int part = 0;
    if (job->saved)
        memcpy(&part, job->saved, sizeof part);

    sighting *const seen = saw_start(READING, part);
    horae_status status = HORAE_OK;
    for (; part < PARTS && status == HORAE_OK; part++) {
        maybe_kill_this_replica(part);
        status = read_part(store, run, part);
    }
    return saw_end(seen, (int)status);
}

static int import_part(void *store, horae_run *run)
{
    (void)store;
    sighting *const seen = saw_start(IMPORTING, number_of(run));
    return saw_end(seen, call_a_server(run, number_of(run)));
}

static int announce(void *store, horae_run *run)
{
    (void)store;
    sighting *const seen = saw_start(ANNOUNCING, 0);
    return saw_end(seen, call_a_server(run, 0));
}

/* ---- the replicas ---- */

static int jobs_in(horae_store *store)
{
    horae_stored_count *counts;
    size_t kinds;
    MUST(horae_store_counts(store, &counts, &kinds));
    uint64_t jobs = 0;
    for (size_t i = 0; i < kinds; i++)
        jobs += counts[i].waiting + counts[i].running + counts[i].dead;
    free(counts);
    return (int)jobs;
}

/* Every replica runs this same code, and none is a leader. If one dies, the others take its jobs
 * once their lease ends. */
static void be_a_replica(void)
{
    horae_store_options options = {.concurrency = 4, .lease = horae_seconds(2)};
    horae_store *store;
    MUST(horae_scheduler_create(&(horae_scheduler_options){.threads = 4}, &options.scheduler));
    MUST(horae_sqlite_open(file, &options, &store));

    const horae_retry_policy soon = {.first_backoff = horae_ms(100)};
    const horae_task handlers[] = {
        {.name = "webhook", .fn = deliver_webhook},
        {.name = "read-file", .fn = read_file, .arg = store},
        {.name = "import-part", .fn = import_part},
        {.name = "announce", .fn = announce},
    };
    for (size_t i = 0; i < sizeof handlers / sizeof *handlers; i++)
        MUST(horae_store_handle(store, handlers[i], &(horae_job_options){.retry = &soon}));

    while (jobs_in(store) > 0) /* a real service would wait for SIGTERM */
        usleep(100000);
    horae_store_close(store, HORAE_FOREVER);
    horae_scheduler_destroy(options.scheduler);
}

/* Returns when all the replicas have ended, with the number that did so cleanly. */
static int run_replicas(void)
{
    (void)fflush(stdout);
    for (int replica = 1; replica <= REPLICAS; replica++) {
        const pid_t child = fork();
        if (child < 0)
            fail("cannot start a replica");
        if (child == 0) {
            watch_replica(replica);
            be_a_replica();
            exit(EXIT_SUCCESS);
        }
    }
    int clean = 0;
    for (int status; wait(&status) > 0;)
        clean += status == 0;
    return clean;
}

int main(void)
{
    char folder[] = "/tmp/horae-demo-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        fail("cannot make a folder");

    horae_store *store;
    MUST(horae_sqlite_open(file, NULL, &store));
    put_webhooks(store);
    put_import(store);
    horae_store_close(store, HORAE_FOREVER); /* a child cannot use its parent's store */

    start_watching();
    const int clean_exits = run_replicas();

    MUST(horae_sqlite_open(file, NULL, &store));
    const bool all_held = say_what_held(clean_exits, jobs_in(store));
    horae_store_close(store, HORAE_FOREVER);
    if (unlink(file) != 0 || rmdir(folder) != 0)
        fail(folder);
    return all_held ? EXIT_SUCCESS : EXIT_FAILURE;
}
