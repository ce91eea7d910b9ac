/* Puts that keep or update a job, the ids that they give, and setting a kind's schedules. */
#include "tests/store/rig.h"

#define KEEP .if_present = HORAE_PUT_KEEP
#define UPDATE .if_present = HORAE_PUT_UPDATE
#define HOURLY .period = horae_hours(1)

static uint64_t id_of(const char *key)
{
    return (uint64_t)sql_integer("SELECT id FROM horae_jobs WHERE key = '%s'", key);
}

static void a_put_gives_each_jobs_id_in_the_order_given(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    uint64_t ids[4];
    PUT(one, .kind = "k", .key = "b");
    const uint64_t before = id_of("b");
    const horae_stored_job jobs[] = {{.kind = "k", .key = "c", .id = &ids[0]},
                                     {.kind = "k", .id = &ids[1]},
                                     {.kind = "k", .key = "b", .id = &ids[2]},
                                     {.kind = "k", .key = "skipped"},
                                     {.kind = "k", .key = "a", .id = &ids[3]}};
    assert_ok(horae_store_put(one->store, jobs, COUNT_OF(jobs)));
    assert_true(before < ids[0] && ids[0] < ids[1] && ids[1] < ids[2] && ids[2] < ids[3]);
    assert_int_equal(ids[0], id_of("c"));
    assert_int_equal(ids[1], sql_integer("SELECT id FROM horae_jobs WHERE key IS NULL"));
    assert_int_equal(ids[2], id_of("b"));
    assert_int_equal(ids[3], id_of("a"));
    assert_int_equal(count_jobs("state = 'waiting'"), 5);
}

static void so_does_one_on_the_callers_connection(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    uint64_t id, kept = 1;
    sql("BEGIN");
    for (int i = 0; i < 4; i++) {
        const horae_stored_job job = {
            .kind = "k", .key = i >= 2 ? "a" : NULL, .priority = (short)(i % 2), .id = &id};
        assert_ok(database_put(one->store, rig_db(), &job, 1));
        assert_int_equal(id, column("max(id)"));
        assert_int_equal(sql_integer("SELECT priority FROM horae_jobs WHERE id = %" PRIu64, id),
                         i % 2);
    }
    assert_ok(
        database_put(one->store, rig_db(), JOB(.kind = "k", .key = "a", KEEP, .id = &kept), 1));
    sql("COMMIT");
    assert_int_equal(kept, 0);
}

static void a_put_that_fails_gives_no_id(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    uint64_t id = 1;
    PUT(one, .kind = "k", .key = "r", HOURLY);
    const horae_stored_job jobs[] = {{.kind = "k", .id = &id}, {.kind = "k", .key = "r", UPDATE}};
    assert_status(horae_store_put(one->store, jobs, 2), HORAE_INVALID);
    assert_mentions(last_message(one), "job 1");
    assert_int_equal(id, 0);
}

static void a_job_that_is_put_behind_a_run_has_the_id_that_was_given(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    uint64_t second, updated, other;
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k", .key = "x", TEXT("1"));
    assert_eventually(log->started == 1);
    PUT(one, .kind = "k", .key = "x", TEXT("-"), UPDATE, .id = &second);
    PUT(one, .kind = "nobody's", .id = &other);
    PUT(one, .kind = "k", .key = "x", TEXT("2"), UPDATE, .delay = horae_hours(1), .id = &updated);
    log->let_go = 2;
    assert_eventually(log->ended == 2);
    assert_string_equal(payloads_of(log), "12");
    assert_true(log->runs[0].id < second && second < other);
    assert_int_equal(updated, second);
    assert_int_equal(log->runs[1].id, second);
}

static void keep_leaves_a_waiting_or_running_job_and_replaces_a_dead_or_cancelled_one(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log("10", true);
    uint64_t id;
    log->stubborn = true;
    PUT(one, .kind = "k", .key = "x", TEXT("1"), KEEP, .id = &id);
    assert_int_equal(id, id_of("x"));
    PUT(one, .kind = "k", .key = "x", TEXT("-"), KEEP, .id = &id);
    assert_int_equal(id, 0);
    HANDLE(one, "k", log, POLICY(.max_attempts = 1));
    assert_eventually(log->started == 1);
    PUT(one, .kind = "k", .key = "x", TEXT("-"), KEEP, .id = &id);
    assert_int_equal(id, 0);
    log->let_go = 1;
    assert_eventually(count_jobs("state = 'dead'") == 1);
    PUT(one, .kind = "k", .key = "x", TEXT("2"), KEEP);
    assert_eventually(log->started == 2);
    assert_ok(horae_store_cancel(one->store, "k", "x"));
    PUT(one, .kind = "k", .key = "x", TEXT("3"), KEEP, .id = &id);
    log->let_go = 3;
    assert_eventually(log->ended == 3);
    assert_string_equal(payloads_of(log), "123");
    assert_int_equal(log->runs[2].id, id);
}

static void update_changes_only_the_payload_of_a_waiting_job(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log("1", false);
    uint64_t first, id;
    PUT(one, .kind = "k", .key = "x", TEXT("old"), .group = "g", UPDATE, .id = &first);
    HANDLE(one, "k", log, POLICY(.first_backoff = horae_hours(1)));
    assert_eventually(count_jobs("attempts = 1") == 1);
    const int64_t due = column("due");
    PUT(one, .kind = "k", .key = "x", TEXT("new"), .priority = 1, UPDATE, .id = &id);
    assert_int_equal(id, first);
    assert_int_equal(column("due"), due);
    assert_int_equal(count_jobs("attempts = 1 AND priority = 0 AND group_name = 'g'"), 1);
    assert_ok(horae_store_retry(one->store, id));
    assert_eventually(log->ended == 2);
    assert_string_equal(payloads_of(log), "oldnew");
}

/* The first put has all of the jobs, and the rest have one each, under another kind. */
static void one_put_with_repeated_keys_does_what_single_puts_would(void **state)
{
    (void)state;
    enum { ROUNDS = 30, JOBS = 8 };
    static const char *const keys[] = {"a", "b", "c"};
    replica *const one = DEFAULT_REPLICA;
    uint64_t dice = number_from("HORAE_SEED", 1);
    for (int round = 0; round < ROUNDS; round++) {
        horae_stored_job jobs[JOBS];
        uint64_t ids[JOBS], single;
        for (int i = 0; i < JOBS; i++) {
            dice = dice * 6364136223846793005U + 1442695040888963407U;
            jobs[i] = (horae_stored_job){.kind = "all",
                                         .key = keys[(dice >> 33) % 3],
                                         .payload = &"abcdefgh"[i],
                                         .size = 1,
                                         .priority = (short)(i % 3),
                                         .if_present = (horae_if_present)((dice >> 41) % 3),
                                         .id = (dice >> 50) % 3 == 0 ? &ids[i] : NULL};
        }
        assert_ok(horae_store_put(one->store, jobs, JOBS));
        for (int i = 0; i < JOBS; i++) {
            horae_stored_job job = jobs[i];
            job.kind = "each";
            job.id = &single;
            assert_ok(horae_store_put(one->store, &job, 1));
            assert_true(!jobs[i].id || (ids[i] == 0) == (single == 0));
        }
        assert_int_equal(2 * sql_integer("SELECT count(*) FROM horae_jobs a, horae_jobs b "
                                         "WHERE a.kind < b.kind AND a.key = b.key "
                                         "AND a.payload = b.payload AND a.priority = b.priority"),
                         count_jobs("true"));
        sql("DELETE FROM horae_jobs WHERE key = '%s'", keys[round % 3]);
    }
}

static void a_schedule_keeps_its_id_until_it_or_its_place_changes(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    uint64_t first, same, moved;
    PUT(one, .kind = "k", .key = "r", HOURLY, .group = "g", .id = &first);
    PUT(one, .kind = "k", .key = "r", HOURLY, .group = "g", .id = &same);
    PUT(one, .kind = "k", .key = "r", HOURLY, .priority = 1, .id = &moved);
    assert_int_equal(same, first);
    assert_true(moved > first);
    assert_int_equal(count_jobs("priority = 1 AND group_name IS NULL"), 1);
}

static void setting_schedules_cancels_only_that_kinds_other_recurring_jobs(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    const horae_stored_job before[] = {{.kind = "k", .key = "kept", .cron = "@yearly"},
                                       {.kind = "k", .key = "waits", .cron = "@yearly"},
                                       {.kind = "k", .key = "runs", HOURLY},
                                       {.kind = "k", .key = "once", .delay = horae_hours(1)},
                                       {.kind = "other", .key = "waits", HOURLY}};
    assert_ok(horae_store_put(one->store, before, COUNT_OF(before)));
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started == 1);
    const uint64_t kept = id_of("kept");

    const horae_stored_job after[] = {{.kind = "k", .key = "new", .cron = "@yearly"}, before[0]};
    assert_ok(horae_store_set_schedules(one->store, "k", after, COUNT_OF(after)));
    log->let_go = 1;
    assert_eventually(count_jobs("true") == 4);
    assert_int_equal(count_jobs("kind = 'k' AND key IN ('kept', 'new', 'once')"), 3);
    assert_int_equal(id_of("kept"), kept);

    assert_ok(horae_store_set_schedules(one->store, "k", NULL, 0));
    assert_int_equal(count_jobs("true"), 2);
}

static void a_bad_list_of_schedules_changes_nothing(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .key = "r", HOURLY);
    const struct {
        const char *kind;
        horae_stored_job job;
        const char *cause;
    } cases[] = {{"k", {.kind = "j", .key = "a", HOURLY}, "not of the kind k"},
                 {"k", {.kind = "k", .key = "a"}, "no cron or period"},
                 {"k", {.kind = "k", .key = "a", .cron = "61 * * * *"}, "job 0"},
                 {NULL, {.kind = "k", .key = "a", HOURLY}, "a kind must"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_status(horae_store_set_schedules(one->store, cases[i].kind, &cases[i].job, 1),
                      HORAE_INVALID);
        assert_mentions(last_message(one), cases[i].cause);
    }
    assert_string_equal(sql_text("SELECT key FROM horae_jobs"), "r");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_put_gives_each_jobs_id_in_the_order_given),
        rig_test(so_does_one_on_the_callers_connection),
        rig_test(a_put_that_fails_gives_no_id),
        rig_test(a_job_that_is_put_behind_a_run_has_the_id_that_was_given),
        rig_test(keep_leaves_a_waiting_or_running_job_and_replaces_a_dead_or_cancelled_one),
        rig_test(update_changes_only_the_payload_of_a_waiting_job),
        rig_test(one_put_with_repeated_keys_does_what_single_puts_would),
        rig_test(a_schedule_keeps_its_id_until_it_or_its_place_changes),
        rig_test(setting_schedules_cancels_only_that_kinds_other_recurring_jobs),
        rig_test(a_bad_list_of_schedules_changes_nothing),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
