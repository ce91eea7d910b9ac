/* One replica: it puts numbered jobs and runs them until it is told to leave. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/store/ledger/application.h"
#include "tests/store/ledger/parcels.h"

enum { WORKERS = 8, PRODUCERS = 3, MOST_OUTSTANDING = 3000 };

static int own_index;

/* Writes a receipt and completes the job, in one transaction. */
static bool commit_receipt(horae_run *run, const char *name, uint64_t number)
{
    char insert[100];
    (void)snprintf(insert, sizeof insert, "BEGIN; INSERT INTO receipts VALUES ('%s', %" PRIu64 ")",
                   name, number);
    return ask(insert, NULL) && commit_completion(run);
}

/* ---- handlers ---- */

static int run_numbered(void *arg, horae_run *run)
{
    (void)arg;
    const uint64_t number = number_of(run);
    const unsigned char known = atomic_fetch_or(&books->jobs[number], STARTED);
    books->runs++;
    if (number % 31 == 0 && horae_run_attempt(run) == 1)
        return 1;
    /* A process may die between a commit and the mark, so there the receipt is the proof. */
    if (!(atomic_fetch_or(&books->jobs[number], SUCCEEDED) & SUCCEEDED))
        books->succeeded++;
    return known & HAS_RECEIPT && !commit_receipt(run, "job", number);
}

static int run_cron(void *arg, horae_run *run)
{
    (void)arg;
    pass_trap(IN_CRON);
    return !commit_receipt(run, horae_run_stored(run)->job.key,
                           (uint64_t)(horae_run_slot(run).unix_ns / horae_seconds(1).ns));
}

/* The job is running elsewhere. Each such run tries to save, and then the next of three things. */
static int act_stale(horae_run *run)
{
    const uint64_t choice = books->stale_runs++ % 3;
    if (horae_run_save(run, "stale", 5) == HORAE_OK)
        breach("a stale holder saved its progress");
    if (choice == 0 && commit_receipt(run, "stale", number_of(run)))
        breach("a stale holder completed its job");
    for (const int64_t give_up = patience_ends(); choice == 1 && !horae_run_should_stop(run);)
        if (!keep_waiting(give_up))
            breach("a stale holder was never asked to stop");
    horae_run_no_retry(run);
    return STALE_ERROR; /* if this counts, the job turns dead */
}

/* The rank of the lease that the row has now; 0 if it cannot be read. */
static int64_t read_rank(const horae_run *run)
{
    char text[100];
    char value[LONGEST_VALUE];
    char *rest;
    (void)snprintf(text, sizeof text,
                   "SELECT fence || ' ' || written FROM horae_jobs WHERE id = %" PRIu64,
                   horae_run_stored(run)->id);
    if (!ask(text, value) || !*value)
        return 0;
    const int64_t fence = strtoll(value, &rest, 10);
    const int64_t ms = (strtoll(rest, NULL, 10) - books->began_us) / 1000;
    const int64_t vigil = (int64_t)number_of(run);
    const int64_t rank = vigil << VIGIL_SHIFT | ms << FENCE_BITS | fence % (1 << FENCE_BITS);
    _Atomic int64_t *const known = &books->ranks[fence % KNOWN_FENCES];
    int64_t first = *known;
    return first >> VIGIL_SHIFT != vigil && atomic_compare_exchange_strong(known, &first, rank)
               ? rank
               : first;
}

/* A run is not told its fence, so it reads the row's. That ranks no lower than its own, and so any
 * higher one shows that it is stale. It ignores being asked to stop. */
static int keep_vigil(void *arg, horae_run *run)
{
    (void)arg;
    const uint64_t number = number_of(run);
    const int64_t rank = read_rank(run);
    if (rank == 0)
        return 1;
    for (int64_t newest = books->newest_rank;
         newest < rank && !atomic_compare_exchange_weak(&books->newest_rank, &newest, rank);) {
    }
    books->rank_held[own_index] = rank;
    while (books->newest_rank == rank && books->vigils_ended < number && !books->leave[own_index])
        pause_for(horae_ms(1));
    const int64_t newest = books->newest_rank;
    const int error = newest > rank && newest >> VIGIL_SHIFT == (int64_t)number
                          ? act_stale(run)
                          : books->vigils_ended < number || !commit_receipt(run, "vigil", number);
    atomic_compare_exchange_strong(&books->rank_held[own_index], &(int64_t){rank}, 0);
    return error;
}

static void note_failure(void *context, const horae_run_info *info)
{
    (void)context;
    books->slots_given_up += strcmp(info->name, "cron") == 0;
}

static void ignore_error(void *context, const char *message)
{
    (void)context, (void)message;
}

/* ---- puts ---- */

horae_status put_crons(horae_store *store)
{
    const horae_stored_job crons[CRONS] = {{.kind = "cron", .key = "cron0", .cron = "* * * * * *"},
                                           {.kind = "cron", .key = "cron1", .cron = "* * * * * *"}};
    return horae_store_put(store, crons, CRONS);
}

static void mark(uint64_t first, size_t count, unsigned char fact)
{
    for (size_t i = 0; i < count; i++)
        books->jobs[first + i] |= fact;
    books->acknowledged += fact == ACKNOWLEDGED ? count : 0;
}

/* Each replaces the one before, or runs after it. So only the last is sure to run. */
static void put_under_one_key(horae_store *store, uint64_t first, size_t count)
{
    char key[32];
    (void)snprintf(key, sizeof key, "%" PRIu64, first);
    for (uint64_t number = first; number < first + count; number++)
        if (horae_store_put(
                store, JOB(.kind = "even", .key = key, .payload = &number, .size = sizeof number),
                1) != HORAE_OK)
            return;
    mark(first + count - 1, 1, ACKNOWLEDGED);
}

static void put_together(horae_store *store, uint64_t first, size_t count, uint64_t *dice)
{
    uint64_t numbers[MOST_IN_PUT];
    horae_stored_job jobs[MOST_IN_PUT];
    for (size_t i = 0; i < count; i++) {
        numbers[i] = first + i;
        jobs[i] = (horae_stored_job){.kind = numbers[i] % 2 ? "odd" : "even",
                                     .payload = &numbers[i],
                                     .size = sizeof *numbers,
                                     .delay = horae_ms(roll(dice, 8) ? 0 : 30)};
        mark(numbers[i], 1, i > 0 ? FOLLOWS : 0);
    }
    mark(first + roll(dice, count), 1, HAS_RECEIPT); /* only one, as each is a commit */
    const uint64_t way = roll(dice, 8);
    if (way > 1) {
        if (horae_store_put(store, jobs, count) == HORAE_OK)
            mark(first, count, ACKNOWLEDGED);
    } else if (begin_transaction() && put_in_transaction(store, jobs, count) &&
               ask(way ? "COMMIT" : "ROLLBACK", NULL)) {
        mark(first, count, way ? ACKNOWLEDGED : ROLLED_BACK);
    }
}

static void put_some(horae_store *store, uint64_t *dice)
{
    const bool keyed = roll(dice, 8) == 0;
    const size_t count = keyed ? 3 : 1 + roll(dice, books->largest_put);
    const uint64_t first = atomic_fetch_add(&books->numbered, count);
    if (first + count > books->room)
        breach("the ledger is full");
    if (keyed)
        put_under_one_key(store, first, count);
    else
        put_together(store, first, count, dice);
}

static bool backlog_is_long(void)
{
    return books->acknowledged > books->succeeded + MOST_OUTSTANDING;
}

/* There are several of these, so that puts share commits. */
static void *produce(void *store)
{
    static _Atomic uint64_t producers;
    uint64_t dice =
        books->seed + (books->numbered * REPLICAS + (uint64_t)own_index) * PRODUCERS + producers++;
    while (!books->leave[own_index]) {
        books->putting[own_index]++;
        if (!books->stop_putting && !backlog_is_long())
            put_some(store, &dice);
        if (!books->stop_putting && roll(&dice, 4) == 0)
            put_parcels(store, &dice);
        books->putting[own_index]--;
        pause_for(horae_ms(roll(&dice, 2) ? 0 : 60));
    }
    return NULL;
}

/* ---- its life ---- */

static void add_handler(horae_store *store, const char *kind, int (*fn)(void *, horae_run *))
{
    const horae_job_options options = {
        .late = HORAE_LATE_CATCH_UP,
        POLICY(.max_attempts = 1000000, .first_backoff = horae_ms(5), .max_backoff = horae_ms(50))};
    if (horae_store_handle(store, (horae_task){.fn = fn, .arg = store, .name = kind}, &options) !=
        HORAE_OK)
        breach("a handler was refused");
}

int be_replica(int index)
{
    own_index = index;
    application_start();
    const horae_store_options options = {
        .scheduler = new_scheduler(
            (horae_scheduler_options){.threads = WORKERS, .hooks = {.failed = note_failure}}),
        .concurrency = WORKERS,
        .lease = horae_ms(LEASE_MS),
        .on_error = ignore_error};
    horae_store *store;
    while (database_open(books->database, &options, &store) != HORAE_OK)
        pause_for(horae_ms(10));
    while (put_crons(store) != HORAE_OK)
        pause_for(horae_ms(10));
    add_handler(store, "even", run_numbered);
    add_handler(store, "odd", run_numbered);
    add_handler(store, "cron", run_cron);
    add_handler(store, "vigil", keep_vigil);
    for (int i = 0; i < PARCEL_KINDS; i++)
        add_handler(store, parcel_kinds[i], run_parcel);

    pthread_t producers[PRODUCERS];
    for (int i = 0; i < PRODUCERS; i++)
        producers[i] = spawn(produce, store);
    for (int i = 0; i < PRODUCERS; i++)
        pthread_join(producers[i], NULL);
    horae_store_close(store, horae_ms(books->numbered % 2 ? 0 : 1000));
    horae_scheduler_destroy(options.scheduler);
    return 0;
}
