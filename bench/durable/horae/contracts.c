/* Drains a store (runs all its jobs) under one of its contracts: priority, order, a limit or a
 * pause. Each drain is timed as a plain one is, and fails if a job's start breaks the contract. */
#include "durable.h"

/* An older horae lacks these features. The other programs must still build against it, so that two
 * versions can be compared. */
#ifndef HORAE_STORE_MAX_ORDER
const program contract_programs[] = {{NULL, NULL}};
#else

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { LEVELS = 5, LOWEST = -2, ORDERS = 10000, GROUPS = 1000, LIMIT = 4 };

/* The store's default concurrency. That many jobs can be on their way to a thread. */
enum { IN_PROGRESS = 16 };

/* Handlers that do nothing would seldom overlap even if the store wrongly let them. To catch that,
 * the first few jobs take a while, and share an extra order, or an extra group with a limit of
 * 1. */
enum { SLOW_JOBS = 8 };

#define HELD "held" /* the kind, group or order of the jobs that must not run */

/* A *set* is an order or a group. */
static struct {
    _Atomic int64_t unstarted[LEVELS];
    struct {
        _Atomic int64_t running, latest; /* `latest` is the number of a job */
    } sets[ORDERS + 1];
} * seen;

static int64_t set_of(int64_t number, int64_t sets)
{
    return number < SLOW_JOBS ? sets : number % sets;
}

static const char *name_of(int64_t set)
{
    static char names[ORDERS + 1][32];
    snprintf(names[set], sizeof names[set], "set-%d", (int)set);
    return names[set];
}

static void occupy(int64_t set, int64_t limit, int64_t number)
{
    require(++seen->sets[set].running <= limit,
            "no more run at once than an order or group allows");
    if (number < SLOW_JOBS)
        sleep_ns(MILLISECOND);
    seen->sets[set].running--;
}

/* ---- priorities ---- */

static void give_priority(horae_stored_job *job, int64_t number)
{
    job->priority = (short)(LOWEST + number % LEVELS);
}

static void watch_priority(int64_t number)
{
    seen->unstarted[number % LEVELS]--;
    int64_t passed = 0;
    for (int64_t level = number % LEVELS + 1; level < LEVELS; level++)
        passed += seen->unstarted[level];
    require(passed <= IN_PROGRESS, "a higher priority starts first");
}

/* ---- orders ---- */

static void give_order(horae_stored_job *job, int64_t number)
{
    job->order = name_of(set_of(number, ORDERS));
}

static void watch_order(int64_t number)
{
    const int64_t set = set_of(number, ORDERS);
    require(atomic_exchange(&seen->sets[set].latest, number) <= number,
            "an order's jobs start as they were put");
    occupy(set, 1, number);
}

/* ---- groups with limits ---- */

static unsigned limit_of(int64_t set)
{
    return set == GROUPS ? 1 : LIMIT;
}

static void limit_groups(horae_store *store)
{
    for (int64_t set = 0; set <= GROUPS; set++) {
        const horae_limits limits = {.limit = limit_of(set)};
        require_ok(horae_store_set_limits(store, NULL, name_of(set), &limits));
    }
}

static void give_group(horae_stored_job *job, int64_t number)
{
    job->group = name_of(set_of(number, GROUPS));
}

static void watch_group(int64_t number)
{
    const int64_t set = set_of(number, GROUPS);
    occupy(set, limit_of(set), number);
}

/* ---- jobs that are held up; the drain itself checks that none runs ---- */

static void pause_kind(horae_store *store)
{
    require_ok(horae_store_pause(store, HELD, NULL, HORAE_FOREVER));
}

static void hold_by_kind(horae_stored_job *job, int64_t number)
{
    (void)number;
    job->kind = HELD;
}

static void pause_group(horae_store *store)
{
    require_ok(horae_store_pause(store, NULL, HELD, HORAE_FOREVER));
}

static void hold_by_group(horae_stored_job *job, int64_t number)
{
    (void)number;
    job->group = HELD;
}

static void hold_by_order(horae_stored_job *job, int64_t number)
{
    static int64_t in_order;
    (void)number;
    job->order = HELD;
    if (in_order++ == 0)
        job->delay.ns = HOUR;
}

/* ---- the programs ---- */

typedef struct {
    const char *name;
    void (*set_rules)(horae_store *store);
    shape_fn *held;    /* for the `held` jobs, which are put first */
    shape_fn *drained; /* for the `count` jobs */
    drain_options options;
} contract;

static const contract contracts[] = {
    {"priorities", .drained = give_priority, .options.watch = watch_priority},
    {"orders", .drained = give_order, .options.watch = watch_order},
    {"groups", limit_groups, .drained = give_group, .options.watch = watch_group},
    {"paused-kind", pause_kind, .held = hold_by_kind, .options.other_kind = HELD},
    {"paused-group", pause_group, .held = hold_by_group},
    {"blocked-order", .held = hold_by_order},
};

static const contract *named_contract(void)
{
    for (size_t i = 0; i < sizeof contracts / sizeof *contracts; i++)
        if (strcmp(contracts[i].name, param_text("contract")) == 0)
            return &contracts[i];
    check_failed("contract names one of those in contracts.c");
}

static void fill(void)
{
    const contract *const chosen = named_contract();
    require(chosen->held || param("held") == 0, "held is 0 for a contract that holds up no jobs");
    horae_store *const store = open_store(NULL);
    if (chosen->set_rules)
        chosen->set_rules(store);
    put_in_batches(store, param("count"), param("held"), chosen->held);
    put_in_batches(store, 0, param("count"), chosen->drained);
    horae_store_close(store, horae_ns(0));
}

static void work(void)
{
    seen = allocate_shared(sizeof *seen);
    for (int64_t level = 0; level < LEVELS; level++)
        seen->unstarted[level] = (param("count") + LEVELS - 1 - level) / LEVELS;
    drain_options options = named_contract()->options;
    options.left = param("held");
    drain(options);
}

const program contract_programs[] = {
    {"fill-contract", fill},
    {"work-contract", work},
    {NULL, NULL},
};

#endif
