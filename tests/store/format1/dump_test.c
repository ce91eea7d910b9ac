/* Stored format 1, which every later release must open and run. The dumps in data/ hold a job in
 * every state, each of a kind of its own. A new format gets a folder of its own, beside this one.
 */
#include <stdlib.h>

#include "tests/store/format1/dumps.h"

#define DAY_US (24 * HOUR_US)
#define YEAR_US (365 * DAY_US)

enum { LAST_ID_USED = 15 };

static unsigned char every_byte[256];

/* In order of id, from 1. */
static const struct {
    horae_stored_info stored;
    unsigned next_attempt; /* 0 if it does not run */
} jobs[] = {
    {{.job = {.kind = "waiting", TEXT("one")}}, 1},
    {{.job = {.kind = "delayed", TEXT("two")}}, 0}, /* until 2200 */
    {{.job = {.kind = "retrying", TEXT("three")}, .attempts = 2, .last_error = 7}, 3},
    {{.job = {.kind = "running", TEXT("four")}, .state = HORAE_STORED_RUNNING}, 1},
    {{.job = {.kind = "cancelled", .key = "a", TEXT("five")}, .state = HORAE_STORED_RUNNING}, 0},
    {{.job = {.kind = "replaced", .key = "a", TEXT("new")}, .state = HORAE_STORED_RUNNING}, 1},
    {{.job = {.kind = "crashed", TEXT("seven")}, .state = HORAE_STORED_RUNNING}, 1},
    {{.job = {.kind = "dead", TEXT("eight")},
      .state = HORAE_STORED_DEAD,
      .attempts = 1,
      .last_error = 9,
      .reason = "it failed, and its retry policy gave up"},
     0},
    {{.job = {.kind = "keyed", .key = "l'\xc3\xa9t\xc3\xa9 \xe2\x82\xac", TEXT("")}}, 1},
    {{.job =
          {.kind = "cron", .key = "a", TEXT("ten"), .cron = "30 2 1 1 *", .zone = "Europe/Paris"}},
     1},
    {{.job =
          {.kind = "periodic", .key = "a", TEXT("eleven"), .period = HORAE_HOURS_INIT(365 * 24)}},
     1},
    {{.job = {.kind = "binary", .payload = every_byte, .size = sizeof every_byte}}, 1},
    /* A cron that is waiting to retry a slot. */
    {{.job = {.kind = "tick", .key = "a", TEXT("thirteen"), .cron = "* * * * * *"},
      .attempts = 1,
      .last_error = 8},
     2},
};

static bool same_text(const char *one, const char *other)
{
    return one && other ? strcmp(one, other) == 0 : one == other;
}

static bool same_job(const horae_stored_job *one, const horae_stored_job *other)
{
    return same_text(one->kind, other->kind) && same_text(one->key, other->key) &&
           same_text(one->cron, other->cron) && same_text(one->zone, other->zone) &&
           one->period.ns == other->period.ns && one->size == other->size &&
           memcmp(one->payload, other->payload, one->size) == 0;
}

static void every_job_is_listed_as_it_was_stored(void **state)
{
    (void)state;
    load_dump(1);
    int64_t dues[COUNT_OF(jobs)];
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        dues[i] = of_kind("due", jobs[i].stored.job.kind);
    replica *const one = REPLICA(.must_exist = true);
    horae_stored_info *listed;
    size_t count;
    assert_ok(horae_store_jobs(one->store, NULL, 0, SIZE_MAX, &listed, &count));
    assert_int_equal(count, COUNT_OF(jobs));
    for (size_t i = 0; i < count; i++) {
        const horae_stored_info *const stored = &jobs[i].stored;
        if (!same_job(&listed[i].job, &stored->job) || !same_text(listed[i].reason, stored->reason))
            fail_msg("the job of kind %s has changed", stored->job.kind);
        assert_int_equal(listed[i].id, i + 1);
        assert_int_equal(listed[i].state, stored->state);
        assert_int_equal(listed[i].attempts, stored->attempts);
        assert_int_equal(listed[i].last_error, stored->last_error);
        assert_int_equal(listed[i].due.unix_ns, dues[i] * 1000);
    }
    free(listed);
    PUT(one, .kind = "new");
    assert_true(of_kind("id", "new") > LAST_ID_USED);
}

/* What became of the job of one kind. */
typedef struct {
    const horae_stored_job *expected;
    int64_t slot; /* these three are of its first run */
    unsigned attempt;
    bool intact;
    atomic_int runs;
} record;

static int note_run(void *context, horae_run *run)
{
    record *const self = context;
    if (self->runs == 0) {
        self->slot = horae_run_slot(run).unix_ns / 1000;
        self->attempt = horae_run_attempt(run);
        self->intact = same_job(&horae_run_stored(run)->job, self->expected);
    }
    self->runs++;
    return 0;
}

static void every_job_goes_on_from_where_it_was(void **state)
{
    (void)state;
    enum { DEAD = 7, CRON = 9, TICK = 12 };
    static record records[COUNT_OF(jobs)];
    load_dump(1);
    const int64_t periodic_due = of_kind("due", "periodic");
    const int64_t slot_in_hand = of_kind("slot", "tick");
    replica *const one = DEFAULT_REPLICA;
    for (size_t i = 0; i < COUNT_OF(jobs); i++) /* as at any start */
        if (jobs[i].stored.job.cron || jobs[i].stored.job.period.ns)
            assert_ok(horae_store_put(one->store, &jobs[i].stored.job, 1));
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        records[i].expected = &jobs[i].stored.job;
        assert_ok(horae_store_handle(
            one->store,
            (horae_task){.fn = note_run, .arg = &records[i], .name = jobs[i].stored.job.kind},
            &(horae_job_options){POLICY(.max_attempts = 25)})); /* so a late slot is retried */
    }
    assert_eventually(records[TICK].runs >= 2);
    /* A job that has crashed is put off for a while. */
    assert_eventually(count_jobs("kind = 'crashed' AND state = 'running'") == 0);
    sql("UPDATE horae_jobs SET due = %" PRId64 " WHERE kind = 'crashed' AND state = 'waiting'",
        now_us());
    assert_ok(horae_store_cancel(one->store, "tick", "a"));
    assert_eventually(
        sql_integer("SELECT count(*) FROM horae_jobs WHERE state = 'running' OR due < %" PRId64,
                    now_us()) == 1); /* the dead one */
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        if (i != TICK && records[i].runs != (jobs[i].next_attempt > 0))
            fail_msg("the job of kind %s ran %d times", jobs[i].stored.job.kind, records[i].runs);
        assert_int_equal(records[i].attempt, jobs[i].next_attempt);
        assert_true(records[i].runs == 0 || records[i].intact);
    }
    assert_int_equal(records[TICK].slot, slot_in_hand);
    assert_int_equal(records[CRON].slot % DAY_US, 90 * MINUTE_US); /* half past two in Paris */
    assert_int_equal(of_kind("due", "cron") % DAY_US, 90 * MINUTE_US);
    assert_int_equal((of_kind("due", "periodic") - periodic_due) % YEAR_US, 0);
    assert_int_equal(count_jobs("true"), 4); /* those two, the delayed and the dead */

    assert_ok(horae_store_retry(one->store, DEAD + 1));
    assert_eventually(records[DEAD].runs == 1);
    assert_true(records[DEAD].intact && one->errors + one->failures == 0);
}

static void its_crashes_are_still_counted(void **state)
{
    (void)state;
    load_dump(1);
    HANDLE(REPLICA(.lease = horae_hours(24)), "crashed", new_log(NULL, true), PLAINLY);
    assert_eventually(count_jobs("kind = 'crashed' AND state = 'waiting'") == 1);
    assert_int_equal(of_kind("crashes", "crashed"), 3);
}

/* So a change to the tables needs a new version, and a migration. */
static void once_opened_its_tables_are_the_same_as_new_ones(void **state)
{
    (void)state;
    load_dump(1);
    close_replica(DEFAULT_REPLICA, NOW);
    assert_tables_are_as_new();
}

int main(void)
{
    for (size_t i = 0; i < sizeof every_byte; i++)
        every_byte[i] = (unsigned char)i;
    const struct CMUnitTest tests[] = {
        rig_test(every_job_is_listed_as_it_was_stored),
        rig_test(every_job_goes_on_from_where_it_was),
        rig_test(its_crashes_are_still_counted),
        rig_test(once_opened_its_tables_are_the_same_as_new_ones),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
