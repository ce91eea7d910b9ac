/* Three replicas put and run jobs while they are killed and frozen, and their database fails. Then
 * the books must balance: every acknowledged job has run, no stale holder's write has counted, each
 * cron slot has completed once, and each receipt is there exactly once. Some jobs have
 * priorities, orders and groups, which must have held too: see parcels.h.
 *
 * HORAE_SEED picks the faults and the puts; the interleaving is the kernel's. HORAE_SOAK_JOBS=N
 * goes on until N jobs have been acknowledged, and requires flat memory of a replica that lives on.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/store/ledger/faults.h"
#include "tests/store/ledger/parcels.h"

enum { QUICK_JOBS = 2000, MOST_FAULTS = 16 };

/* A replica's memory rises and falls by over 5 MiB with the size of its batches. */
enum { MEMORY_SLACK_KIB = 8192 };

ledger *books;

static uint64_t seed, soak_jobs;
static saboteur vandal;

bool open_books(const char *path, uint64_t room)
{
    const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || (room > 0 && ftruncate(file, (off_t)(sizeof *books + room)) != 0))
        return false;
    books =
        mmap(NULL, (size_t)lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return close(file) == 0 && books != MAP_FAILED;
}

/* ---- a round: one fault, during one vigil ---- */

static bool find_holder(uint64_t vigil)
{
    for (vandal.holder = 0; vandal.holder < REPLICAS; vandal.holder++)
        if (books->rank_held[vandal.holder] == books->newest_rank &&
            books->newest_rank >> VIGIL_SHIFT == (int64_t)vigil)
            return true;
    return false;
}

static bool has_stale_run(void)
{
    bool found = false;
    for (int i = 0; i < REPLICAS; i++)
        found |= books->rank_held[i] != 0 && books->rank_held[i] < books->newest_rank;
    return found;
}

static void play_round(const fault *chosen)
{
    const uint64_t vigil = books->vigils_ended + 1;
    if (!soak_jobs)
        print_message("%s\n", chosen->name);
    assert_ok(horae_store_put(vandal.store,
                              JOB(.kind = "vigil", .payload = &vigil, .size = sizeof vigil), 1));
    await(find_holder(vigil) || !revive_dead_job(&vandal));
    pause_for(horae_ms((int64_t)roll(&vandal.dice, 200)));
    const bool pauses = vigil % 3 == 0;
    if (pauses)
        pause_parcels(vandal.store, vigil % 2);
    chosen->strike(&vandal);
    await((find_holder(vigil) && !has_stale_run()) || !revive_dead_job(&vandal));
    if (pauses)
        resume_parcels(vandal.store, vigil % 2);
    books->vigils_ended = vigil;
    await(count_jobs("kind = 'vigil'") == 0 || !revive_dead_job(&vandal));
}

static void play_every_fault(void)
{
    const fault *deck[MOST_FAULTS];
    size_t count = 0;
    for (const fault *each = common_faults; each->name; each++)
        deck[count++] = each;
    for (const fault *each = engine_faults; each->name; each++)
        deck[count++] = each;
    while (count > 0) {
        const fault **const drawn = &deck[roll(&vandal.dice, count)];
        play_round(*drawn);
        *drawn = deck[--count];
    }
}

static void soak(void)
{
    while (books->acknowledged < soak_jobs / 10)
        play_every_fault();
    const long warm_kib = replica_memory_kib(vandal.spared);
    do {
        play_every_fault();
        const long kib = replica_memory_kib(vandal.spared);
        print_message("%" PRIu64 " jobs, %" PRIu64 " faults; %ld KiB resident, %ld when warm\n",
                      (uint64_t)books->acknowledged, (uint64_t)books->vigils_ended, kib, warm_kib);
        assert_between(kib, 1, warm_kib + MEMORY_SLACK_KIB);
    } while (books->acknowledged < soak_jobs);
}

/* ---- the audit ---- */

static void audit_jobs(void)
{
    int64_t receipts_due = 0;
    for (uint64_t i = 0; i < books->numbered; i++) {
        const unsigned job = books->jobs[i];
        if (job & ACKNOWLEDGED && !(job & SUCCEEDED))
            fail_msg("job %" PRIu64 " was acknowledged, and never succeeded", i);
        if (job & ROLLED_BACK && job & STARTED)
            fail_msg("job %" PRIu64 " was rolled back, and ran", i);
        if (job & FOLLOWS && (job ^ books->jobs[i - 1]) & SUCCEEDED)
            fail_msg("job %" PRIu64 " was put with the one before it, and only one succeeded", i);
        receipts_due += job & HAS_RECEIPT && job & STARTED;
    }
    assert_int_equal(sql_integer("SELECT count(*) FROM receipts WHERE name = 'job'"), receipts_due);
    assert_int_equal(sql_integer("SELECT count(*) FROM receipts WHERE name = 'vigil'"),
                     books->vigils_ended);
}

/* Every slot from the first to the one that is next has a receipt, unless it lost five leases. */
static void audit_crons(int64_t first_slots)
{
    const int64_t slots = column("sum(slot / 1000000)") - first_slots;
    const int64_t receipts = sql_integer("SELECT count(*) FROM receipts WHERE name LIKE 'cron%%'");
    if (receipts > slots || receipts < slots - (int64_t)books->slots_given_up)
        fail_msg("%" PRId64 " cron slots have %" PRId64 " receipts", slots, receipts);
    print_message("%" PRId64 " cron slots, %" PRId64 " given up\n", slots, slots - receipts);
}

#define count_runs(condition) sql_integer("SELECT count(*) FROM horae_history WHERE " condition)

/* A soak may outgrow what the history keeps. */
static void audit_history(void)
{
    assert_int_equal(
        sql_integer("SELECT count(*) FROM horae_history WHERE error = %d", STALE_ERROR), 0);
    assert_string_equal(
        sql_text("SELECT job FROM horae_history GROUP BY job, fence HAVING count(*) > 1"), "");
    if (soak_jobs)
        return;
    assert_true(count_runs("kind = 'vigil' AND outcome = 'lost'") >= (int64_t)books->stale_runs);
    assert_int_equal(count_runs("kind = 'cron' AND outcome = 'ok'"),
                     sql_integer("SELECT count(*) FROM receipts WHERE name LIKE 'cron%%'"));
}

static void audit(int64_t first_slots)
{
    assert_string_equal(sql_text("SELECT name || ' ' || number FROM receipts "
                                 "GROUP BY name, number HAVING count(*) > 1"),
                        "");
    assert_int_equal(count_jobs("kind <> 'cron'"), 0);
    audit_jobs();
    audit_crons(first_slots);
    audit_history();
    audit_parcels();
    print_message("%" PRIu64 " jobs acknowledged, %" PRIu64 " runs, %" PRIu64 " faults, %" PRIu64
                  " stale holders\n",
                  (uint64_t)books->acknowledged, (uint64_t)books->runs,
                  (uint64_t)books->vigils_ended, (uint64_t)books->stale_runs);
}

/* ---- the test ---- */

static void wind_down(void)
{
    books->stop_putting = true;
    for (int i = 0; i < REPLICAS; i++)
        await(books->putting[i] == 0);
    await(count_jobs("kind <> 'cron'") == 0 || !revive_dead_job(&vandal));
    for (int i = 0; i < REPLICAS; i++)
        replica_dismiss(i);
}

static void the_books_balance(void **state)
{
    (void)state;
    static char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/ledger", rig_folder());
    const uint64_t room = 2 * soak_jobs + 10000000;
    assert_true(open_books(path, room));
    books->seed = seed;
    books->room = room;
    books->began_us = now_us();
    books->largest_put = soak_jobs ? MOST_IN_PUT : 10;
    (void)snprintf(books->database, sizeof books->database, "%s", database_name());

    vandal = (saboteur){.dice = seed, .spared = soak_jobs ? 0 : -1};
    assert_ok(database_open(database_name(), NULL, &vandal.store));
    sql("CREATE TABLE receipts (name text, number bigint)");
    assert_ok(put_crons(vandal.store));
    limit_parcels(vandal.store);
    const int64_t first_slots = column("sum(due / 1000000)");

    books->trap = IN_CRON; /* a job's first slot is a case of its own */
    fleet_start(path);
    spring_trap(&vandal, true);
    play_every_fault();
    await(books->acknowledged >= QUICK_JOBS && every_check_has_judged());
    if (soak_jobs)
        soak();
    wind_down();
    audit(first_slots);
}

static int tear_down(void **state)
{
    fleet_disband();
    horae_store_close(vandal.store, NOW);
    return rig_tear_down(state);
}

int main(int argc, char **argv)
{
    if (argc == 3)
        return open_books(argv[1], 0) ? be_replica(argv[2][0] - '0') : 1;
    seed = number_from("HORAE_SEED", 1);
    soak_jobs = number_from("HORAE_SOAK_JOBS", 0);
    print_message("HORAE_SEED=%" PRIu64 "\n", seed);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_books_balance, rig_set_up, tear_down)};
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
