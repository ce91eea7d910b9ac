/* The programs that time one kind of call: with a key, or in the caller's own transaction. */
#include "durable.h"

#include <horae/horae.h>
#include <horae/postgres.h>
#include <pthread.h>
#include <semaphore.h>

#include "../native/sessions.h"

static horae_store *store;

static void put_keyed(int64_t number)
{
    horae_stored_job job = new_job(number, scratch_payload());
    give_key(&job, number / 2);
    require_ok(horae_store_put(store, &job, 1));
}

static void keyed_put(void)
{
    store = open_store(NULL);
    call_in_a_row(put_keyed);
    require(jobs_in(store) == (param("count") + 1) / 2, "each key has one job");
}

static void cancel_one(int64_t number)
{
    horae_stored_job job = {.kind = kind_of(number)};
    give_key(&job, number);
    require_ok(horae_store_cancel(store, job.kind, job.key));
}

static void cancel(void)
{
    store = open_store(NULL);
    call_in_a_row(cancel_one);
    require(jobs_in(store) == 0, "every job is cancelled");
}

static void put_in(PGconn *session, int64_t number)
{
    const horae_stored_job job = new_job(number, scratch_payload());
    require_ok(horae_postgres_put(store, session, &job, 1));
}

static void transact_put(void)
{
    store = open_store(NULL);
    transact_on_threads(NULL, put_in);
    require(jobs_in(store) == param("warmup") + param("count"), "every job that was put is stored");
}

/* The handlers share one PostgreSQL session, and hold the lock while they use it. */
static struct {
    pthread_mutex_t lock;
    PGconn *session;
    horae_run *run;
    int64_t done, warmup, count;
    sem_t all_done;
} completing = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void complete_in(PGconn *session, int64_t number)
{
    (void)number;
    require_ok(horae_postgres_complete(completing.run, session));
}

static int complete_job(void *arg, horae_run *run)
{
    (void)arg;
    pthread_mutex_lock(&completing.lock);
    completing.run = run;
    transact(completing.session, complete_in, completing.done++);
    if (completing.done == completing.warmup || completing.done == completing.count)
        mark(completing.done, PQbackendPID(completing.session));
    if (completing.done == completing.count)
        sem_post(&completing.all_done);
    pthread_mutex_unlock(&completing.lock);
    return 0;
}

static void complete(void)
{
    completing.session = open_session();
    completing.warmup = param("warmup");
    completing.count = param("count");
    sem_init(&completing.all_done, 0, 0);
    store = open_store(new_scheduler());
    const horae_task handler = {.name = kind_of(0), .fn = complete_job};
    require_ok(horae_store_handle(store, handler, NULL));
    sem_wait(&completing.all_done);
    horae_store_close(store, horae_seconds(10));
    require(completing.done == completing.count, "no job runs twice");
    require(jobs_in(open_store(NULL)) == 0, "every job is completed");
}

const program call_programs[] = {
    {"keyed-put", keyed_put}, {"cancel", cancel}, {"transact-put", transact_put},
    {"complete", complete},   {NULL, NULL},
};
