/* Measures many jobs in progress at once, as when each waits for a reply. Each handler returns at
 * once, and its run lasts until a promise is set. Once `in_flight` jobs are waiting, replies come
 * at a steady pace, each for a random job, and the store starts new jobs to replace them. */
#include "durable.h"

#include <horae/horae.h>
#include <pthread.h>

enum { REPLIES_EACH_MILLISECOND = 5 };

static struct {
    pthread_mutex_t lock;
    pthread_cond_t grew;
    horae_promise **promises;
    int64_t count, most;
} waiting = {.lock = PTHREAD_MUTEX_INITIALIZER, .grew = PTHREAD_COND_INITIALIZER};

static int start_job(void *arg, horae_run *run)
{
    (void)arg;
    horae_promise *promise;
    horae_future *reply;
    require_ok(horae_promise_create(&promise, &reply));
    require_ok(horae_run_finish_with(run, reply));
    horae_future_release(reply);

    pthread_mutex_lock(&waiting.lock);
    require(waiting.count < waiting.most, "no more are in flight than the store allows");
    waiting.promises[waiting.count++] = promise;
    pthread_cond_signal(&waiting.grew);
    pthread_mutex_unlock(&waiting.lock);
    return 0;
}

/* Waits until at least `fewest` jobs are in flight, and ends one. */
static void reply_among(int64_t fewest)
{
    static uint64_t random = RANDOM_SEED;
    pthread_mutex_lock(&waiting.lock);
    while (waiting.count < fewest)
        pthread_cond_wait(&waiting.grew, &waiting.lock);
    horae_promise **const chosen = &waiting.promises[random_below(&random, waiting.count)];
    horae_promise *const promise = *chosen;
    *chosen = waiting.promises[--waiting.count];
    pthread_mutex_unlock(&waiting.lock);
    require_ok(horae_promise_set(promise, NULL, NULL));
    horae_promise_release(promise);
}

static void fly(void)
{
    const int64_t in_flight = param("in_flight");
    const int64_t timed = param("count") - in_flight - 1;
    require(in_flight > 0 && timed > 0, "count is well above in_flight");
    waiting.most = in_flight;
    waiting.promises = allocate_touched(in_flight, sizeof *waiting.promises);
    horae_store *const store = open_store_for(new_scheduler(), (unsigned)in_flight);
    require_ok(horae_store_handle(store, (horae_task){.name = kind_of(0), .fn = start_job}, NULL));
    reply_among(in_flight);

    const int64_t cpu = process_cpu_ns();
    for (int64_t i = 0; i < timed; i++) {
        if (i % REPLIES_EACH_MILLISECOND == 0)
            sleep_ns(MILLISECOND);
        reply_among(in_flight - in_flight / 10);
    }
    report("cpu_ns", (double)(process_cpu_ns() - cpu) / (double)timed);

    for (int64_t i = 0; i < in_flight; i++)
        reply_among(1);
    horae_store_close(store, horae_seconds(10));
    require(jobs_in(open_store(NULL)) == 0, "every job's end is stored");
}

const program flight_programs[] = {
    {"fly", fly},
    {NULL, NULL},
};
