/* Limits, rates and pauses across replicas, and jobs that come last. */
#include "tests/store/rig.h"

#define LIMITS(...) (&(const horae_limits){__VA_ARGS__})

/* `kind` or `group` is "k". Each job is of that kind and in that group, at one of two priorities.
 */
static void assert_limit_holds(const char *kind, const char *group)
{
    replica *const fleet[] = {DEFAULT_REPLICA, DEFAULT_REPLICA, DEFAULT_REPLICA};
    run_log *const log = new_log(NULL, true);
    assert_ok(horae_store_set_limits(fleet[0]->store, kind, group, LIMITS(.limit = 4)));
    insert_jobs(30, "kind, group_name, priority", "'k', 'k', i % 2");
    for (size_t i = 0; i < COUNT_OF(fleet); i++) {
        HANDLE(fleet[i], "k", log, PLAINLY);
        let_it_claim(fleet[i]);
    }
    assert_eventually(log->started == 4);
    assert_int_equal(count_jobs("state = 'running' AND priority = 1"), 4);
    log->let_go = 2;
    assert_eventually(log->started == 6);
    assert_ok(horae_store_set_limits(fleet[1]->store, kind, group, LIMITS(.limit = 5)));
    assert_eventually(log->started == 7);
    let_it_claim(fleet[2]);
    assert_int_equal(count_jobs("state = 'running'"), 5);
    assert_ok(horae_store_set_limits(fleet[2]->store, kind, group, NULL));
    assert_eventually(log->started >= 2 + 8);
    log->let_go = 30;
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(log->started, 30);
    assert_int_equal(sql_integer("SELECT count(*) FROM horae_rules"), 0);
}

static void a_kinds_limit_holds_across_replicas(void **state)
{
    (void)state;
    assert_limit_holds("k", NULL);
}

static void a_groups_limit_holds_across_replicas(void **state)
{
    (void)state;
    assert_limit_holds(NULL, "k");
}

static void a_group_spans_kinds_and_holds_up_no_other_job(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const slow = new_log(NULL, true);
    assert_ok(horae_store_set_limits(one->store, NULL, "host", LIMITS(.limit = 2)));
    HANDLE(one, "a", slow, PLAINLY);
    HANDLE(one, "b", slow, PLAINLY);
    insert_jobs(500, "kind, group_name", "CASE WHEN i % 2 = 0 THEN 'a' ELSE 'b' END, 'host'");
    PUT(one, .kind = "a", .group = "other host");
    PUT(one, .kind = "b");
    assert_eventually(slow->started == 4);
    let_it_claim(one);
    assert_int_equal(count_jobs("state = 'running' AND group_name = 'host'"), 2);
}

static void a_lost_lease_of_a_kind_that_nobody_handles_frees_its_place(void **state)
{
    (void)state;
    replica *const one = REPLICA(.lease = horae_ms(500));
    run_log *const log = new_log(NULL, false);
    assert_ok(horae_store_set_limits(one->store, NULL, "g", LIMITS(.limit = 1)));
    const int64_t lease_ends = now_us() + 100000;
    sql("INSERT INTO horae_jobs (kind, group_name, state, held_by, due) "
        "VALUES ('gone', 'g', 'running', 7, %" PRId64 ")",
        lease_ends);
    PUT(one, .kind = "k", .group = "g");
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started >= 1);
    assert_true(now_us() >= lease_ends);
}

static void assert_rate_holds(const char *kind, const char *group)
{
    replica *const one = DEFAULT_REPLICA, *const two = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    const horae_limits hourly = {.interval = horae_hours(1), .burst = 3};
    assert_ok(horae_store_set_limits(one->store, kind, group, &hourly));
    insert_jobs(13, "kind, group_name", "'k', 'k'");
    HANDLE(one, "k", log, PLAINLY);
    HANDLE(two, "k", log, PLAINLY);
    assert_eventually(log->ended == 3);
    assert_ok(horae_store_set_limits(two->store, kind, group, &hourly)); /* as at a restart */
    let_it_claim(two);
    assert_int_equal(count_jobs("kind = 'k' AND fence = 0"), 10);

    const int64_t changed_at = now_us();
    assert_ok(horae_store_set_limits(two->store, kind, group, LIMITS(.interval = horae_ms(20))));
    assert_eventually(log->ended == 13);
    assert_true(now_us() - changed_at >= 10 * 20000);
}

static void a_kinds_rate_holds_across_replicas(void **state)
{
    (void)state;
    assert_rate_holds("k", NULL);
}

static void a_groups_rate_holds_across_replicas(void **state)
{
    (void)state;
    assert_rate_holds(NULL, "k");
}

static void assert_pause_holds(const char *kind, const char *group)
{
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    assert_ok(horae_store_pause(one->store, kind, group, HORAE_FOREVER));
    assert_ok(horae_store_pause(one->store, kind, group, horae_ns(1))); /* does not shorten it */
    assert_ok(horae_store_set_limits(one->store, kind, group, NULL));   /* nor does this end it */
    PUT(one, .kind = "k", .group = group);
    sql("INSERT INTO horae_jobs (kind, group_name, state, held_by) VALUES ('k', %s, 'running', 7)",
        group ? "'k'" : "NULL");
    close_replica(one, NOW);

    replica *const two = DEFAULT_REPLICA;
    HANDLE(two, "k", log, PLAINLY);
    let_it_claim(two);
    assert_int_equal(count_jobs("state = 'waiting' AND attempts = 0 AND fence = 0"), 2);
    assert_ok(horae_store_resume(two->store, kind, group));
    assert_eventually(log->ended == 2);

    const int64_t paused_at = now_us();
    assert_ok(horae_store_pause(two->store, kind, group, horae_ms(100)));
    PUT(two, .kind = "k", .group = group);
    assert_eventually(log->ended == 3);
    assert_true(now_us() - paused_at >= 100000);
}

static void a_kinds_pause_outlasts_a_restart_and_holds_rescued_jobs_too(void **state)
{
    (void)state;
    assert_pause_holds("k", NULL);
}

static void so_does_a_groups(void **state)
{
    (void)state;
    assert_pause_holds(NULL, "k");
}

static void slots_that_pass_in_a_pause_meet_the_late_rule(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    assert_ok(horae_store_pause(one->store, NULL, "g", HORAE_FOREVER));
    PUT(one, .kind = "k", .key = "r", .group = "g", .period = horae_hours(1));
    sql("UPDATE horae_jobs SET due = due - %" PRId64, 3 * HOUR_US + MINUTE_US);
    HANDLE(one, "k", log, .late = HORAE_LATE_MERGE);
    let_it_claim(one);
    assert_int_equal(log->started, 0);
    assert_ok(horae_store_resume(one->store, NULL, "g"));
    assert_eventually(log->ended == 1);
    assert_int_equal(log->runs[0].missed, 3);
}

static void an_order_and_a_limit_combine(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    assert_ok(horae_store_set_limits(one->store, NULL, "host", LIMITS(.limit = 2)));
    insert_jobs(9, "kind, group_name, order_name", "'k', 'host', 'customer ' || ((i - 1) / 3)");
    HANDLE(one, "k", log, PLAINLY);
    for (int i = 0; i < 6; i++) {
        assert_eventually(log->started == i + 2);
        let_it_claim(one);
        assert_int_equal(count_jobs("state = 'running'"), 2);
        assert_int_equal(
            sql_integer(
                "SELECT count(DISTINCT order_name) FROM horae_jobs WHERE state = 'running'"),
            2);
        if (sql_integer("SELECT count(DISTINCT order_name) FROM horae_jobs") < 3)
            break;
        log->let_go = i + 1;
    }
}

static void a_bad_rule_is_refused_with_its_cause(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    horae_store *const store = one->store;
    assert_status(horae_store_pause(store, NULL, NULL, HORAE_FOREVER), HORAE_INVALID);
    assert_mentions(last_message(one), "a kind or a group");
    assert_status(horae_store_resume(store, "k", "g"), HORAE_INVALID);
    assert_status(horae_store_set_limits(store, NULL, "", NULL), HORAE_INVALID);
    assert_mentions(last_message(one), "a group must");
    assert_status(horae_store_set_limits(store, "k", NULL, LIMITS(.burst = 2)), HORAE_INVALID);
    assert_mentions(last_message(one), "needs an interval");
    assert_status(horae_store_set_limits(store, "k", NULL, LIMITS(.interval = horae_ns(-1))),
                  HORAE_INVALID);
    assert_status(horae_store_set_limits(store, "k", NULL, LIMITS(.reserved = {1})), HORAE_INVALID);
    assert_status(horae_store_pause(NULL, "k", NULL, HORAE_FOREVER), HORAE_INVALID);
    assert_ok(horae_store_pause(store, "k", NULL, NOW));
    assert_int_equal(sql_integer("SELECT count(*) FROM horae_rules"), 0);
}

static void the_largest_limits_overflow_nothing(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    const horae_limits largest = {
        .limit = UINT32_MAX, .interval = HORAE_FOREVER, .burst = UINT32_MAX};
    assert_ok(horae_store_set_limits(one->store, "k", NULL, &largest));
    assert_ok(horae_store_set_limits(one->store, NULL, "g", &largest));
    assert_ok(horae_store_pause(one->store, "other", NULL, horae_ns(INT64_MAX - 1)));
    HANDLE(one, "k", log, PLAINLY);
    insert_jobs(20, "kind, group_name", "'k', 'g'");
    nudge(one);
    assert_eventually(log->ended == 20);
    assert_int_equal(one->errors, 0);
}

/* ---- a last job ---- */

typedef struct {
    horae_store *store;
    run_log *log;
} importer;

/* A member with the payload "1" adds one with the payload "2". */
static int import(void *context, horae_run *run)
{
    const importer *const self = context;
    const int error = logged(self->log, run);
    if (strcmp(horae_run_stored(run)->job.payload, "1") != 0)
        return error;
    return horae_store_put(self->store, JOB(.kind = "part", TEXT("2"), .group = "g"), 1) !=
           HORAE_OK;
}

static void a_last_job_waits_for_its_group_and_for_the_members_that_those_add(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA, *const two = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    static importer context;
    context = (importer){one->store, log};
    const horae_stored_job jobs[] = {
        {.kind = "end", TEXT("L"), .group = "g", .last = true, .priority = 2},
        {.kind = "part", TEXT("1"), .group = "g"},
        {.kind = "end", TEXT("L"), .group = "g", .last = true}};
    HANDLE(two, "end", log, PLAINLY);
    assert_ok(horae_store_put(one->store, jobs, COUNT_OF(jobs)));
    assert_ok(horae_store_handle(
        one->store, (horae_task){.name = "part", .fn = import, .arg = &context}, NULL));
    for (int i = 1; i <= 2; i++) {
        assert_eventually(log->started == i);
        let_it_claim(two);
        assert_int_equal(count_jobs("is_last AND fence = 0"), 2);
        log->let_go = i;
    }
    assert_eventually(log->started == 4); /* neither waits for the other */
    assert_string_equal(payloads_of(log), "12LL");
}

static void a_dead_member_holds_it_up_until_it_is_retried_or_removed(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const parts = new_log("110", false), *const end = new_log(NULL, false);
    uint64_t ids[2];
    PUT(one, .kind = "part", .group = "g", .id = &ids[0]);
    PUT(one, .kind = "part", .group = "g", .id = &ids[1]);
    PUT(one, .kind = "end", .group = "g", .last = true);
    HANDLE(one, "part", parts, POLICY(.max_attempts = 1));
    HANDLE(one, "end", end, PLAINLY);
    assert_eventually(count_jobs("state = 'dead'") == 2);
    assert_ok(horae_store_retry(one->store, ids[0]));
    assert_eventually(count_jobs("kind = 'part'") == 1);
    let_it_claim(one);
    assert_int_equal(count_jobs("is_last AND fence = 0"), 1);
    assert_ok(horae_store_remove(one->store, ids[1]));
    assert_eventually(end->ended == 1);
}

static void so_does_a_member_that_was_put_behind_a_run_outside_the_group(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k", .key = "x", TEXT("0"));
    assert_eventually(log->started == 1);
    PUT(one, .kind = "k", .key = "x", TEXT("1"), .group = "g");
    PUT(one, .kind = "k", TEXT("L"), .group = "g", .last = true);
    let_it_claim(one);
    assert_int_equal(count_jobs("is_last AND fence = 0"), 1);
    log->let_go = 3;
    assert_eventually(log->ended == 3);
    assert_string_equal(payloads_of(log), "01L");
}

typedef struct {
    horae_store *store;
    atomic_int runs;
} pauser;

static int pause_in_the_hundredth(void *context, horae_run *run)
{
    (void)run;
    pauser *const self = context;
    return ++self->runs == 100 &&
           horae_store_pause(self->store, NULL, "g", HORAE_FOREVER) != HORAE_OK;
}

static void assert_pause_gives_back(bool ordered)
{
    replica *const one = REPLICA(.concurrency = 1);
    static pauser context;
    context = (pauser){.store = one->store};
    horae_group *group;
    assert_ok(horae_group_create(horae_scheduler_executor(one->scheduler),
                                 &(horae_group_options){.ordered = ordered}, &group));
    insert_jobs(1000, "kind, group_name", "'k', 'g'");
    const horae_task task = {.name = "k", .fn = pause_in_the_hundredth, .arg = &context};
    assert_ok(horae_store_handle(one->store, task, &(horae_job_options){.group = group}));
    assert_eventually(context.runs >= 100 && count_jobs("state = 'running'") == 0);
    close_replica(one, NOW);
    horae_group_destroy(group);
    assert_int_equal(context.runs, 100);
}

static void a_handler_that_pauses_its_group_gives_back_what_was_prefetched(void **state)
{
    (void)state;
    assert_pause_gives_back(false);
}

static void a_high_rate_has_a_burst_to_cover_its_commits(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    assert_ok(horae_store_set_limits(one->store, "high", NULL, LIMITS(.interval = horae_ms(10))));
    assert_ok(horae_store_set_limits(one->store, "low", NULL, LIMITS(.interval = horae_ms(100))));
    assert_int_equal(sql_integer("SELECT burst FROM horae_rules WHERE kind = 'high'"), 5);
    assert_int_equal(sql_integer("SELECT burst FROM horae_rules WHERE kind = 'low'"), 1);
}

static void so_does_one_in_an_ordered_group(void **state)
{
    (void)state;
    assert_pause_gives_back(true);
}

static void a_pause_gives_back_a_job_that_waits_in_its_handlers_group(void **state)
{
    (void)state;
    replica *const one = REPLICA(.lease = horae_hours(1));
    run_log *const log = new_log(NULL, false), *const occupier = new_log(NULL, true);
    horae_group *group;
    assert_ok(horae_group_create(horae_scheduler_executor(one->scheduler),
                                 &(horae_group_options){.limit = 1}, &group));
    horae_store *other; /* whose run takes the group's one place */
    assert_ok(database_open(database_name(), &(horae_store_options){.scheduler = one->scheduler},
                            &other));
    assert_ok(horae_store_handle(other, (horae_task){.fn = logged, .arg = occupier, .name = "o"},
                                 &(horae_job_options){.group = group}));
    assert_ok(horae_store_put(other, JOB(.kind = "o"), 1));
    assert_eventually(occupier->started == 1);
    HANDLE(one, "k", log, .group = group);
    PUT(one, .kind = "k");
    assert_eventually(horae_group_pending(group) == 2);
    assert_ok(horae_store_pause(one->store, "k", NULL, HORAE_FOREVER));
    assert_eventually(count_jobs("state = 'waiting' AND attempts = 0") == 1);
    assert_int_equal(log->started, 0);
    occupier->let_go++;
    assert_ok(horae_store_resume(one->store, "k", NULL));
    assert_eventually(count_jobs("true") == 0);
    horae_store_close(other, NOW);
    close_replica(one, NOW);
    horae_group_destroy(group);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_kinds_limit_holds_across_replicas),
        rig_test(a_groups_limit_holds_across_replicas),
        rig_test(a_group_spans_kinds_and_holds_up_no_other_job),
        rig_test(a_lost_lease_of_a_kind_that_nobody_handles_frees_its_place),
        rig_test(a_kinds_rate_holds_across_replicas),
        rig_test(a_groups_rate_holds_across_replicas),
        rig_test(a_kinds_pause_outlasts_a_restart_and_holds_rescued_jobs_too),
        rig_test(so_does_a_groups),
        rig_test(slots_that_pass_in_a_pause_meet_the_late_rule),
        rig_test(an_order_and_a_limit_combine),
        rig_test(a_bad_rule_is_refused_with_its_cause),
        rig_test(the_largest_limits_overflow_nothing),
        rig_test(a_last_job_waits_for_its_group_and_for_the_members_that_those_add),
        rig_test(a_dead_member_holds_it_up_until_it_is_retried_or_removed),
        rig_test(so_does_a_member_that_was_put_behind_a_run_outside_the_group),
        rig_test(a_handler_that_pauses_its_group_gives_back_what_was_prefetched),
        rig_test(a_high_rate_has_a_burst_to_cover_its_commits),
        rig_test(so_does_one_in_an_ordered_group),
        rig_test(a_pause_gives_back_a_job_that_waits_in_its_handlers_group),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
