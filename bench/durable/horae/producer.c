/* The programs that put jobs. */
#include "durable.h"

#include <stdatomic.h>
#include <string.h>

enum { BATCH = 5000 };

static horae_store *store;
static _Atomic int64_t numbers;

static horae_stored_job new_job(int64_t number, char payload[PAYLOAD_SIZE])
{
    const label mine = {.number = number, .put_at = now_ns()};
    memset(payload, 'x', PAYLOAD_SIZE);
    memcpy(payload, &mine, sizeof mine);
    return (horae_stored_job){.kind = kind_of(number), .payload = payload, .size = PAYLOAD_SIZE};
}

void put_in_batches(horae_store *into, int64_t first, int64_t count, shape_fn *shape)
{
    static horae_stored_job jobs[BATCH];
    static char payloads[BATCH][PAYLOAD_SIZE];
    for (int64_t number = first; count > 0; count -= BATCH) {
        const size_t size = count < BATCH ? (size_t)count : BATCH;
        for (size_t i = 0; i < size; i++, number++) {
            jobs[i] = new_job(number, payloads[i]);
            if (shape)
                shape(&jobs[i], number);
        }
        require_ok(horae_store_put(into, jobs, size));
    }
}

static void put_singly(int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        char payload[PAYLOAD_SIZE];
        const horae_stored_job job = new_job(atomic_fetch_add(&numbers, 1), payload);
        require_ok(horae_store_put(store, &job, 1));
    }
}

static void put_on_threads(int64_t count)
{
    run_on_threads(put_singly, count);
}

static void due_in_an_hour(horae_stored_job *job, int64_t number)
{
    (void)number;
    job->delay.ns = HOUR;
}

static void fill(void)
{
    store = open_store(NULL);
    put_in_batches(store, param("count"), param("future"), due_in_an_hour);
    put_in_batches(store, 0, param("count"), NULL);
    horae_store_close(store, horae_ns(0));
}

static void put(void)
{
    store = open_store(NULL);
    report_cost(measure(put_on_threads));
    require(jobs_in(store) == numbers, "every job that was put is stored");
    horae_store_close(store, horae_ns(0));
}

static void trickle(void)
{
    store = open_store(NULL);
    const int64_t gap = param("gap_ms") * MILLISECOND;
    uint64_t random = RANDOM_SEED;
    for (int64_t left = param("count"); left > 0; left--) {
        sleep_ns(gap / 2 + random_below(&random, gap));
        put_singly(1);
    }
    sleep_ns(gap); /* so that its exit does not slow the last job */
    horae_store_close(store, horae_ns(0));
}

const program producer_programs[] = {
    {"fill", fill},
    {"put", put},
    {"trickle", trickle},
    {NULL, NULL},
};
