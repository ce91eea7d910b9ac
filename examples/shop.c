/* The background jobs of a small shop, on three replicas that share one SQLite file: shop FILE.
 * It runs until it is interrupted, and `./dev demo page` shows it on the page of horae-jobs.
 *
 * The work is a sleep. Some of it fails, some jobs die, one schedule never succeeds, one kind is
 * paused, and one has no handler, so that there is something of everything to look at. */
#include <horae/horae.h>
#include <horae/sqlite.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "must.h"

enum { REPLICAS = 3 };

/* How the jobs of one kind behave. A run takes up to `longest_ms`. Out of every thousand runs,
 * `failing` fail, and `fatal` of those are not retried. */
typedef struct {
    const char *kind;
    unsigned longest_ms, failing, fatal;
    int error;
    const char *explanation;
} behaviour;

static behaviour behaviours[] = {
    {"email", 1500, 12, 4, 550, "550 No such mailbox"},
    {"webhook", 1600, 200, 3, 503, "503 Service Unavailable"},
    {"thumbnail", 2000, 6, 6, 22, "The upload is not an image"},
    {"newsletter", 100, 0, 0, 0, NULL},
    {"sync-stock", 1500, 150, 150, 110, "The warehouse did not answer in time"},
    {"report", 800, 0, 0, 0, NULL},
    {"backup", 400, 1000, 1000, 28, "No space left on /var/backups"},
};

/* Mixes a number's bits, and so stands in for a random one. */
static unsigned scramble(uint64_t number)
{
    number = (number ^ number >> 31) * 0x9e3779b97f4a7c15U;
    number = (number ^ number >> 29) * 0xbf58476d1ce4e5b9U;
    return (unsigned)(number >> 33);
}

static int work(void *arg, horae_run *run)
{
    const behaviour *const how = arg;
    const horae_stored_info *const job = horae_run_stored(run);
    const unsigned luck = scramble(job->id + (uint64_t)job->due.unix_ns);
    if (horae_run_sleep(run, horae_ms(luck / 1000 % how->longest_ms)) != HORAE_OK)
        return 1;
    const bool is_broken = strstr(job->job.payload, "broken") != NULL;
    if (!is_broken && luck % 1000 >= how->failing)
        return 0;
    horae_run_explain(run, how->explanation);
    if (is_broken || luck % 1000 < how->fatal)
        horae_run_no_retry(run);
    return how->error;
}

/* Runs jobs until the parent's end of the pipe is closed. That happens even if the parent is
 * killed. */
static void be_a_replica(const char *file, int pipe_end)
{
    horae_store_options options = {.concurrency = 4, .record_successes = true};
    const horae_retry_policy retry = {.max_attempts = 4, .first_backoff = horae_seconds(1)};
    horae_store *store;
    (void)signal(SIGINT, SIG_IGN);
    MUST(horae_scheduler_create(&(horae_scheduler_options){.threads = 4}, &options.scheduler));
    MUST(horae_sqlite_open(file, &options, &store));
    for (size_t i = 0; i < sizeof behaviours / sizeof *behaviours; i++) {
        const horae_task task = {.name = behaviours[i].kind, .fn = work, .arg = &behaviours[i]};
        MUST(horae_store_handle(store, task, &(horae_job_options){.retry = &retry}));
    }
    for (char byte; read(pipe_end, &byte, 1) > 0;)
        continue;
    horae_store_close(store, horae_ms(0));
    horae_scheduler_destroy(options.scheduler);
}

static void put(horae_store *store, horae_stored_job job, const char *what, unsigned number)
{
    char payload[80];
    job.payload = payload;
    job.size = (size_t)snprintf(payload, sizeof payload, "{\"%s\": %u}", what, number);
    MUST(horae_store_put(store, &job, 1));
}

static void set_up_shop(const char *file)
{
    const horae_stored_job schedules[] = {
        {.kind = "sync-stock", .key = "warehouse", .period = horae_seconds(5)},
        {.kind = "backup", .key = "offsite", .period = horae_seconds(20)},
        {.kind = "report", .key = "live-sales", .cron = "* * * * *", .zone = "America/New_York"},
        {.kind = "report", .key = "nightly", .cron = "30 2 * * *", .zone = "Europe/Paris"},
    };
    horae_store *store;
    MUST(horae_sqlite_open(file, NULL, &store));
    MUST(horae_store_put(store, schedules, sizeof schedules / sizeof *schedules));
    MUST(horae_store_set_limits(store, "thumbnail", NULL, &(horae_limits){.limit = 2}));
    MUST(horae_store_set_limits(store, NULL, "hooks.example.com",
                                &(horae_limits){.limit = 4, .interval = horae_ms(200)}));
    MUST(horae_store_pause(store, "newsletter", NULL, HORAE_FOREVER));
    for (unsigned i = 1; i <= 120; i++)
        put(store, (horae_stored_job){.kind = "newsletter", .priority = -1}, "subscriber", i);
    for (unsigned i = 1; i <= 3; i++) {
        put(store, (horae_stored_job){.kind = "email"}, "broken_address", i);
        put(store, (horae_stored_job){.kind = "email", .delay = horae_hours(i)}, "reminder", i);
    }
    put(store, (horae_stored_job){.kind = "export", .key = "accounts"}, "year", 1);
    horae_store_close(store, HORAE_FOREVER);
}

static void take_order(horae_store *store, unsigned number)
{
    char customer[32];
    (void)snprintf(customer, sizeof customer, "customer-%u", scramble(number) % 12);
    put(store, (horae_stored_job){.kind = "email", .priority = 1}, "receipt", number);
    put(store,
        (horae_stored_job){.kind = "webhook", .order = customer, .group = "hooks.example.com"},
        "order", number);
    for (unsigned photo = 0; number % 16 == 0 && photo < 12; photo++)
        put(store, (horae_stored_job){.kind = "thumbnail"}, "photo", number + photo);
}

static volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
    (void)number;
    interrupted = 1;
}

/* Trade is brisker in some minutes than in others. */
static void take_orders(const char *file)
{
    horae_store *store;
    MUST(horae_sqlite_open(file, NULL, &store));
    for (unsigned number = 1; !interrupted; number++) {
        take_order(store, number);
        const long gap_ms = 200 + scramble((uint64_t)time(NULL) / 45) % 700;
        nanosleep(&(struct timespec){.tv_nsec = gap_ms * 1000000}, NULL);
    }
    horae_store_close(store, HORAE_FOREVER);
}

int main(int argc, char *argv[])
{
    int ends[2];
    if (argc != 2 || pipe(ends) != 0) {
        (void)fputs("usage: shop FILE\n", stderr);
        return 2;
    }
    set_up_shop(argv[1]);
    for (int i = 0; i < REPLICAS; i++) {
        const pid_t child = fork();
        if (child < 0)
            return 1;
        if (child == 0) {
            close(ends[1]);
            be_a_replica(argv[1], ends[0]);
            return 0;
        }
    }
    sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESTART}, NULL);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESTART}, NULL);
    puts("The shop is open, with three replicas.");
    (void)fflush(stdout);
    take_orders(argv[1]);

    close(ends[1]);
    bool failed = false;
    for (int status; wait(&status) > 0;)
        failed |= status != 0;
    return failed;
}
