/* Durable jobs outlive their worker. This puts jobs in a temporary SQLite file and starts a worker
 * process, which is killed with SIGKILL in the middle of a job. A second worker finishes the rest.
 * The exit status is 1 if any job was lost. */
#include <horae/horae.h>
#include <horae/sqlite.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "must.h"

enum { JOBS = 200, NEVER = -1 };

static const char file[] = "jobs.db";

/* How often each job's work was done. All the processes share this memory, so the check for lost
 * jobs does not depend on what the store reports. */
static atomic_int *times_done;

static _Noreturn void fail(const char *what)
{
    perror(what);
    exit(EXIT_FAILURE);
}

static void put_jobs(void)
{
    int numbers[JOBS];
    horae_stored_job jobs[JOBS];
    for (int i = 0; i < JOBS; i++) {
        numbers[i] = i;
        jobs[i] = (horae_stored_job){.kind = "email", .payload = &numbers[i], .size = sizeof(int)};
    }
    horae_store *store;
    MUST(horae_sqlite_open(file, NULL, &store));
    MUST(horae_store_put(store, jobs, JOBS));
    horae_store_close(store, HORAE_FOREVER);
}

static int send_email(void *fatal_job, horae_run *run)
{
    int number;
    memcpy(&number, horae_run_stored(run)->job.payload, sizeof number);
    if (horae_run_sleep(run, horae_ms(20)) != HORAE_OK)
        return 1;
    if (number == *(const int *)fatal_job)
        kill(getpid(), SIGKILL); /* as the kernel does when memory runs out: with no warning */
    else
        times_done[number]++;
    return 0;
}

static horae_stored_count count_stored(horae_store *store)
{
    horae_stored_count *counts, total = {0};
    size_t kinds;
    MUST(horae_store_counts(store, &counts, &kinds));
    if (kinds > 0)
        total = counts[0];
    free(counts);
    return total;
}

/* Runs jobs until none is left. If a worker dies, its jobs wait until their lease ends, and then
 * another worker can take them. */
static void work(int fatal_job)
{
    horae_store_options options = {.concurrency = 4, .lease = horae_seconds(1)};
    const horae_task handler = {.name = "email", .fn = send_email, .arg = &fatal_job};
    horae_store *store;
    MUST(horae_scheduler_create(&(horae_scheduler_options){.threads = 4}, &options.scheduler));
    MUST(horae_sqlite_open(file, &options, &store));
    MUST(horae_store_handle(store, handler, NULL));
    for (horae_stored_count left; left = count_stored(store), left.waiting + left.running > 0;)
        usleep(50000);
    horae_store_close(store, HORAE_FOREVER);
    horae_scheduler_destroy(options.scheduler);
}

static int jobs_done_more_than(int times)
{
    int count = 0;
    for (int i = 0; i < JOBS; i++)
        count += times_done[i] > times;
    return count;
}

static void report(const char *event)
{
    horae_store *store;
    MUST(horae_sqlite_open(file, NULL, &store));
    const horae_stored_count stored = count_stored(store);
    horae_store_close(store, HORAE_FOREVER);
    printf("%-32s %4d %8d %8d\n", event, jobs_done_more_than(0), (int)stored.waiting,
           (int)stored.running);
}

static void run_worker(int number, int fatal_job)
{
    (void)fflush(stdout);
    const pid_t worker = fork();
    if (worker == 0) {
        work(fatal_job);
        exit(EXIT_SUCCESS);
    }
    int status;
    if (worker < 0 || waitpid(worker, &status, 0) < 0)
        fail("cannot run a worker");
    char event[64];
    if (WIFSIGNALED(status))
        (void)snprintf(event, sizeof event, "worker %d is killed by signal %d", number,
                       WTERMSIG(status));
    else
        (void)snprintf(event, sizeof event, "worker %d %s", number, status ? "fails" : "finishes");
    report(event);
}

int main(void)
{
    char folder[] = "/tmp/horae-demo-XXXXXX";
    times_done = mmap(NULL, JOBS * sizeof *times_done, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (times_done == MAP_FAILED || !mkdtemp(folder) || chdir(folder) != 0)
        fail("cannot start");

    printf("%-32s %4s %8s %8s\n", "", "done", "waiting", "running");
    put_jobs();
    report("jobs are put in an SQLite file");
    run_worker(1, JOBS / 2);
    run_worker(2, NEVER);

    const int lost = JOBS - jobs_done_more_than(0);
    printf("\nOf %d jobs, %d were lost and %d ran more than once.\n", JOBS, lost,
           jobs_done_more_than(1));
    puts("A job runs again if its worker dies after doing it and before recording that.");
    if (unlink(file) != 0 || rmdir(folder) != 0)
        fail(folder);
    return lost > 0;
}
