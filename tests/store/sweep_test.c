/* The sweep for lost wake-ups. A replica makes its first after a minute, so these tests make it
 * themselves, while no replica is running. */
#include "store/sweep.h"
#include "tests/store/rig.h"

#define count_in(table_and_condition) sql_integer("SELECT count(*) FROM " table_and_condition)
#define WOKEN (count_in("horae_woken_orders") + count_in("horae_woken_lanes"))
#define NUMBERS "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) "

/* Returns whether it tried to write. */
static bool sweep(const replica *idle)
{
    hr_sweep position = {0};
    hr_slice slice;
    bool wrote = false;
    do {
        slice = (hr_slice){.store = idle->store, .call = {.deadline = HR_NEVER}};
        if (!hr_sweep_on(&slice, &position))
            fail_msg("%s", slice.call.why);
        wrote |= slice.woke_jobs;
    } while (slice.has_more);
    return wrote;
}

/* A replica's batches give the turns and work out the lanes, of all kinds. */
static void work_out_lanes(void)
{
    replica *const passing = DEFAULT_REPLICA;
    HANDLE(passing, "none", new_log(NULL, false), PLAINLY);
    assert_eventually(WOKEN == 0);
    close_replica(passing, NOW);
}

static void assert_all_run(void)
{
    const replica *const one = DEFAULT_REPLICA;
    assert_ok(horae_store_handle(one->store, (horae_task){.fn = succeed, .name = "k"}, NULL));
    assert_eventually(count_jobs("kind = 'k'") == 0);
}

static void put_jobs_that_wait(const replica *idle)
{
    assert_ok(horae_store_pause(idle->store, NULL, "paused", HORAE_FOREVER));
    assert_ok(horae_store_set_limits(idle->store, NULL, "full", &(horae_limits){.limit = 1}));
    assert_ok(horae_store_set_limits(idle->store, NULL, "slow",
                                     &(horae_limits){.interval = horae_hours(1)}));
    sql("UPDATE horae_rules SET paid_until = %" PRId64 " WHERE group_name = 'slow';"
        "INSERT INTO horae_jobs (kind, group_name, state, due) VALUES"
        " ('other', 'full', 'running', %" PRId64 "), ('other', 'import', 'dead', 0)",
        now_us() + HOUR_US, now_us() + HOUR_US);
    PUT(idle, .kind = "k", .group = "paused");
    PUT(idle, .kind = "k", .group = "full");
    PUT(idle, .kind = "k", .group = "slow");
    PUT(idle, .kind = "k", .group = "import", .last = true);
    PUT(idle, .kind = "k", .group = "later", .delay = horae_hours(1));
    PUT(idle, .kind = "k", .order = "o", .priority = 1);
    PUT(idle, .kind = "k", .order = "o");
    PUT(idle, .kind = "k");
}

static void a_sweep_writes_nothing_if_nothing_is_wrong(void **state)
{
    (void)state;
    const replica *const idle = DEFAULT_REPLICA;
    assert_false(sweep(idle));
    put_jobs_that_wait(idle);
    work_out_lanes();
    assert_int_equal(count_in("horae_lanes WHERE opens_at > 0"), 5);
    assert_false(sweep(idle));
    assert_int_equal(WOKEN, 0);
}

/* There are more than one slice looks at, and their lanes differ in every column. */
static void it_finds_every_order_and_lane_that_was_never_woken(void **state)
{
    (void)state;
    enum { EACH = 620 };
    const replica *const idle = DEFAULT_REPLICA;
    sql(NUMBERS "INSERT INTO horae_jobs (kind, order_name) SELECT 'k', 'o' || (i / 2) FROM n",
        2 * EACH - 1);
    sql(NUMBERS "INSERT INTO horae_jobs (kind, priority, group_name, is_last)"
                " SELECT CASE WHEN i %% 2 = 0 THEN 'k' ELSE 'j' END, i / 2 %% 5 - 2,"
                "   'g' || ((i - 1) / 20), i / 10 %% 2 = 0 FROM n",
        EACH);
    sql("DELETE FROM horae_woken_orders; DELETE FROM horae_woken_lanes");
    assert_true(sweep(idle));
    assert_int_equal(count_in("horae_woken_orders"), EACH);
    assert_int_equal(count_in("horae_woken_lanes"), EACH);
    work_out_lanes();
    assert_false(sweep(idle));
    sql("UPDATE horae_lanes SET first_id = first_id + 1");
    assert_true(sweep(idle));
    assert_int_equal(count_in("horae_woken_lanes"), EACH + 1);
    sql("DELETE FROM horae_jobs WHERE kind = 'j'");
    assert_all_run();
}

/* As after a restore of only the jobs and the rules. */
static void it_finds_lanes_that_no_longer_fit_their_jobs_and_rules(void **state)
{
    (void)state;
    const replica *const idle = DEFAULT_REPLICA;
    put_jobs_that_wait(idle);
    work_out_lanes();
    sql("DELETE FROM horae_rules; UPDATE horae_jobs SET due = 1 WHERE group_name = 'later';"
        "DELETE FROM horae_jobs WHERE kind = 'other' OR has_turn;"
        "DELETE FROM horae_woken_orders; DELETE FROM horae_woken_lanes");
    assert_true(sweep(idle));
    assert_int_equal(count_in("horae_woken_orders"), 1);
    assert_int_equal(count_in("horae_woken_lanes"), 6);
    assert_all_run();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_sweep_writes_nothing_if_nothing_is_wrong),
        rig_test(it_finds_every_order_and_lane_that_was_never_woken),
        rig_test(it_finds_lanes_that_no_longer_fit_their_jobs_and_rules),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
