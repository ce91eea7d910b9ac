/* A server's idle timeouts. Events arrive in batches at a fixed rate, each for a random connection.
 * Most are packets, which push its timeout back; a few close it and open another in its place. */
#include "contender.h"
#include "probes.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>

/* How early or late a timeout may fire without failing the check on the number of expiries. */
#define TOLERANCE (20 * MILLISECOND)

typedef struct {
    atomic_bool expired;
    _Alignas(int64_t) char slot[];
} connection;

typedef struct {
    int64_t index; /* of its connection */
    bool closes;
} event;

/* When a batch really ran. */
typedef struct {
    int64_t began;
    int64_t ended;
} span;

static int64_t population;
static int64_t timeout;
static int64_t close_one_in;
static int64_t batch_size;
static char *connections;

/* On a cache line of its own. */
static struct {
    _Alignas(128) _Atomic int64_t count;
} expiries;

void timeout_expired(void *slot)
{
    connection *self = (connection *)((char *)slot - offsetof(connection, slot));
    atomic_store_explicit(&self->expired, true, memory_order_release);
    atomic_fetch_add(&expiries.count, 1);
}

static int64_t connection_size(void)
{
    return (int64_t)sizeof(connection) + slot_size;
}

static connection *connection_at(int64_t index)
{
    return (connection *)(connections + index * connection_size());
}

static event next_event(uint64_t *random)
{
    int64_t index = random_below(random, population);
    return (event){.index = index, .closes = random_below(random, close_one_in) == 0};
}

static void handle(event next)
{
    connection *self = connection_at(next.index);
    if (!next.closes && !self->expired && timeout_restart(self->slot, timeout))
        return;
    timeout_close(self->slot);
    atomic_store_explicit(&self->expired, false, memory_order_release);
    timeout_open(self->slot, timeout);
}

static span open_all(void)
{
    connections = allocate_touched(population, connection_size());
    int64_t began = now_ns();
    timeouts_turn();
    for (int64_t i = 0; i < population; i++)
        timeout_open(connection_at(i)->slot, timeout);
    return (span){began, now_ns()};
}

static span run_batch(int64_t due, int64_t events, uint64_t *random)
{
    int64_t wait = due - now_ns();
    if (wait > 0)
        sleep_ns(wait);
    int64_t began = now_ns();
    timeouts_turn();
    for (int64_t i = 0; i < events; i++)
        handle(next_event(random));
    return (span){began, now_ns()};
}

/* Checks the number of expiries, by replaying the events to find how long each connection was
 * silent. There must be at least as many expiries as silences that were surely longer than the
 * timeout, and at most as many as may have been. The first span opened the connections, and the one
 * at `last` had no events. */
static void check_expiries(int64_t expired, const span *spans, int64_t last)
{
    uint64_t random = RANDOM_SEED;
    int64_t *heard_in = allocate_touched(population, sizeof *heard_in);
    int64_t fewest = 0;
    int64_t most = 0;
    for (int64_t batch = 1; batch <= last; batch++) {
        for (int64_t i = 0; i < (batch < last ? batch_size : population); i++) {
            int64_t index = batch < last ? next_event(&random).index : i;
            span heard = spans[heard_in[index]];
            fewest += spans[batch].began - heard.ended > timeout + TOLERANCE;
            most += spans[batch].ended - heard.began > timeout - TOLERANCE;
            heard_in[index] = batch;
        }
    }
    free(heard_in);
    require(expired >= fewest, "the connections that fell silent expired");
    require(expired <= most, "only connections that fell silent expired");
}

static void serve(void)
{
    population = param("connections");
    timeout = param("timeout_ms") * MILLISECOND;
    close_one_in = param("close_one_in");
    int64_t period = param("period_ms") * MILLISECOND;
    batch_size = param("rate") * period / SECOND;
    require(population > 0 && close_one_in > 0 && batch_size > 0 && param("count") >= batch_size,
            "there are connections, and events for a batch");
    /* Nothing expires during the first timeout, so the warm-up counts from its end. */
    int64_t warm = (timeout + param("warmup_ms") * MILLISECOND) / period;
    int64_t measured = param("count") / batch_size;
    int64_t last = warm + measured + 1;
    span *spans = allocate_touched(last + 1, sizeof *spans);
    uint64_t random = RANDOM_SEED;

    start_timers();
    spans[0] = open_all();
    int64_t start = spans[0].ended;
    int64_t cpu = 0;
    for (int64_t batch = 1; batch < last; batch++) {
        if (batch == warm + 1)
            cpu = process_cpu_ns();
        spans[batch] = run_batch(start + batch * period, batch_size, &random);
    }
    cpu = process_cpu_ns() - cpu;
    spans[last] = run_batch(start + last * period, 0, &random);
    int64_t expired = expiries.count;
    spans[last].ended = now_ns();

    require(spans[last].began - start < last * period * 11 / 10, "the contender kept the rate");
    check_expiries(expired, spans, last);
    free(spans);
    report("cpu_ns", (double)cpu / (double)(measured * batch_size));
    report("expiries", (double)expired);
}

const program connection_programs[] = {
    {"connections", serve},
    {NULL, NULL},
};
