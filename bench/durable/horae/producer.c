/* The programs that put jobs. */
#include "durable.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static horae_store *store;
static _Atomic int64_t numbers;

char *scratch_payload(void)
{
    static _Thread_local char *payload;
    if (!payload)
        payload = allocate_touched(1, (int64_t)payload_size());
    return payload;
}

horae_stored_job new_job(int64_t number, char *payload)
{
    const label mine = {.number = number, .put_at = now_ns()};
    memset(payload, 'x', payload_size());
    memcpy(payload, &mine, sizeof mine);
    return (horae_stored_job){.kind = kind_of(number), .payload = payload, .size = payload_size()};
}

void give_key(horae_stored_job *job, int64_t number)
{
    static char keys[BULK][32];
    char *const key = keys[number % BULK];
    snprintf(key, sizeof *keys, "key-%" PRId64, number);
    job->key = key;
}

void put_in_batches(horae_store *into, int64_t first, int64_t count, shape_fn *shape)
{
    static horae_stored_job jobs[BULK];
    char *const payloads =
        allocate_touched(count < BULK ? count + 1 : BULK, (int64_t)payload_size());
    for (int64_t number = first; count > 0; count -= BULK) {
        const size_t size = count < BULK ? (size_t)count : BULK;
        for (size_t i = 0; i < size; i++, number++) {
            jobs[i] = new_job(number, payloads + i * payload_size());
            if (shape)
                shape(&jobs[i], number);
        }
        require_ok(horae_store_put(into, jobs, size));
    }
    free(payloads);
}

static void put_one(int64_t number)
{
    const horae_stored_job job = new_job(number, scratch_payload());
    require_ok(horae_store_put(store, &job, 1));
}

static void put_singly(int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        put_one(numbers++);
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
    const int64_t count = param("count");
    const int64_t began = now_ns();
    put_in_batches(store, 0, count, param("keyed") ? give_key : NULL);
    if (count > 0)
        report("fill_ns", (double)(now_ns() - began) / (double)count);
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
    call_now_and_then(put_one);
    horae_store_close(store, horae_ns(0));
}

const program producer_programs[] = {
    {"fill", fill},
    {"put", put},
    {"trickle", trickle},
    {NULL, NULL},
};
