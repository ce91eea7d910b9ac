/* The programs that run jobs. Each replica is a process, and all record their runs in `ledger`,
 * which is in shared memory. */
#include "durable.h"

#include <horae/horae.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    pthread_barrier_t all_open;
    sem_t all_ran;
    _Atomic int64_t ran, first_start, last_close, written;
    _Atomic int64_t waits[]; /* from each job's put to its start; 0 until then */
} * ledger;

static int64_t count;
static drain_options chosen;

static int run_job(void *arg, horae_run *run)
{
    (void)arg;
    const int64_t now = now_ns();
    const horae_stored_job *const job = &horae_run_stored(run)->job;
    require(job->size == payload_size(), "payloads come back whole");
    label mine;
    memcpy(&mine, job->payload, sizeof mine);
    require(mine.number >= 0 && mine.number < count, "no job runs that should wait");
    require(atomic_exchange(&ledger->waits[mine.number], now - mine.put_at) == 0,
            "no job runs twice");
    if (chosen.watch)
        chosen.watch(mine.number);
    const int64_t ran = atomic_fetch_add(&ledger->ran, 1) + 1;
    if (ran == 1)
        ledger->first_start = now;
    if (ran == count)
        sem_post(&ledger->all_ran);
    return 0;
}

static void handle_kind(horae_store *store, const char *kind)
{
    require_ok(horae_store_handle(store, (horae_task){.name = kind, .fn = run_job}, NULL));
}

static void handle_jobs(horae_store *store)
{
    if (chosen.other_kind)
        handle_kind(store, chosen.other_kind);
    for (int64_t i = 0; i < param("kinds"); i++)
        handle_kind(store, kind_of(i));
}

static void say_ready(void)
{
    puts("ready");
    fflush(stdout);
}

static void be_replica(bool first)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    horae_store *const store = open_store(new_scheduler());
    pthread_barrier_wait(&ledger->all_open);
    const int64_t written = bytes_written();
    handle_jobs(store);
    if (first)
        say_ready();
    sem_wait(&ledger->all_ran);
    sem_post(&ledger->all_ran); /* for the next replica */
    horae_store_close(store, horae_seconds(10));
    ledger->last_close = now_ns();
    ledger->written += bytes_written() - written;
    _Exit(0);
}

void *allocate_shared(size_t size)
{
    void *const memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "memory is available");
    return memory;
}

static void open_ledger(unsigned replicas)
{
    ledger = allocate_shared(sizeof *ledger + (size_t)count * sizeof *ledger->waits);
    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&ledger->all_open, &shared, replicas);
    sem_init(&ledger->all_ran, 1, 0);
}

static double median_wait(void)
{
    const int64_t warmup = param("warmup");
    require(warmup < count, "some jobs come after the warm-up");
    int64_t *const waits = allocate_touched(count - warmup, sizeof *waits);
    for (int64_t i = warmup; i < count; i++)
        waits[i - warmup] = ledger->waits[i];
    sort_samples(waits, count - warmup);
    const int64_t median = waits[(count - warmup) / 2];
    free(waits);
    return (double)median;
}

void drain(drain_options options)
{
    chosen = options;
    count = param("count");
    const unsigned replicas = (unsigned)param("replicas");
    require(replicas > 0, "there is a replica");
    open_ledger(replicas);
    const int64_t began = now_ns();
    for (unsigned i = 0; i < replicas; i++) {
        const pid_t child = fork();
        require(child >= 0, "a replica starts");
        if (child == 0)
            be_replica(i == 0);
    }
    for (int status; wait(&status) > 0;) {
        require(WIFEXITED(status), "no replica crashes");
        if (WEXITSTATUS(status) != 0)
            _Exit(1); /* the replica has printed why */
    }
    require(ledger->ran == count, "every job ran");
    require(jobs_in(open_store(NULL)) == options.left, "every job's end is stored");
    report("wall_ns", (double)(ledger->last_close - ledger->first_start) / (double)count);
    report("first_job_ns", (double)(ledger->first_start - began));
    report("written_bytes", (double)ledger->written / (double)count);
    report("median_ns", median_wait());
}

static void work(void)
{
    drain((drain_options){.left = param("future")});
}

/* Keeps an idle replica alive until stdin ends, so that trial.py can measure the server
 * meanwhile. */
static void idle(void)
{
    handle_jobs(open_store(new_scheduler()));
    sleep_ns(SECOND / 2);
    say_ready();
    const int64_t began = now_ns();
    const int64_t cpu = process_cpu_ns();
    while (getchar() != EOF)
        continue;
    report("cpu_ns_per_s", (double)(process_cpu_ns() - cpu) * SECOND / (double)(now_ns() - began));
}

const program worker_programs[] = {
    {"work", work},
    {"idle", idle},
    {NULL, NULL},
};
