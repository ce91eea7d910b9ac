/* Which timers share a wake-up. The deadlines are mostly far off, and the tests read the times that
 * the loop or the workers have chosen to sleep until. */
#include <poll.h>

#include "executor/sleep.h"
#include "executor/submit.h"
#include "scheduled/deadlines.h"
#include "scheduled/slack.h"
#include "tests/scheduled/rig.h"

#define US INT64_C(1000)
#define FAR (HOUR * SECOND)

enum { CROWD = 1000 };

static horae_future *futures[CROWD + 1];
static size_t future_count;

static int tear_down(void **state)
{
    const int faults = close_rig(state);
    while (future_count > 0)
        horae_future_release(futures[--future_count]);
    return faults;
}

#define slack_test(test) cmocka_unit_test_teardown(test, tear_down)

static int64_t now(void)
{
    return horae_clock_now(NULL).ns;
}

static int64_t deadline_of(const horae_future *future)
{
    hr_task_set *const task_set = hr_task_lock(future);
    const int64_t deadline = future->entry.key;
    hr_unlock(&task_set->lock);
    return deadline;
}

/* Returns the deadline. */
static int64_t add_after(int64_t delay)
{
    horae_future **const future = &futures[future_count++];
    assert_ok(horae_schedule(rig.scheduler, (horae_task){.fn = succeed}, horae_ns(delay), future));
    return deadline_of(*future);
}

/* Equal steps of the wall clock make equal steps between deadlines, however slow this thread is. */
static int64_t origin;

static int64_t add_at(int64_t offset)
{
    horae_future **const future = &futures[future_count++];
    assert_ok(horae_schedule_at(rig.scheduler, (horae_task){.fn = succeed},
                                (horae_wall_time){origin + offset}, future));
    return deadline_of(*future);
}

static void start(horae_scheduler_options options)
{
    start_rig(options);
    origin = horae_clock_wall(NULL).unix_ns;
}

static void start_loop(horae_duration slack)
{
    start((horae_scheduler_options){.caller_driven = true, .slack = slack});
}

static int64_t loop_wakes_at(void)
{
    run_due(0);
    return rig.scheduler->poller_time;
}

static void a_timer_with_no_neighbour_is_woken_for_at_its_deadline(void **state)
{
    (void)state;
    start_loop(horae_seconds(MINUTE));
    const int64_t first = add_at(FAR);
    add_at(FAR + 61 * SECOND);
    assert_int_equal(loop_wakes_at(), first);
}

static void neighbours_are_woken_for_at_the_last_deadline_within_the_slack(void **state)
{
    (void)state;
    start_loop(horae_seconds(MINUTE));
    add_at(FAR + 61 * SECOND);
    const int64_t last = add_at(FAR + 59 * SECOND);
    add_at(FAR + SECOND);
    add_at(FAR);
    assert_int_equal(loop_wakes_at(), last);
}

static void by_default_that_is_at_most_a_millisecond(void **state)
{
    (void)state;
    start_loop(horae_ns(0));
    add_at(FAR);
    const int64_t last = add_at(FAR + 800 * US);
    add_at(FAR + 1200 * US);
    assert_int_equal(loop_wakes_at(), last);
}

static void and_at_most_a_thousandth_of_the_delay(void **state)
{
    (void)state;
    start_loop(horae_ns(0));
    const int64_t first = add_at(400 * MS);
    add_at(400 * MS + 600 * US);
    const int64_t wake = loop_wakes_at();
    if (now() < first)
        assert_int_equal(wake, first);
}

static void a_stated_slack_is_at_most_half_of_the_delay(void **state)
{
    (void)state;
    start_loop(HORAE_FOREVER);
    add_at(FAR);
    const int64_t last = add_at(FAR + FAR * 4 / 10);
    add_at(FAR + FAR * 6 / 10);
    assert_int_equal(loop_wakes_at(), last);
}

static void never_called(horae_timer *timer)
{
    (void)timer;
}

static bool give_full_slack(hr_entry *entry, void *context)
{
    (void)context;
    entry->sequence |= HR_FULL_SHARE;
    return true;
}

/* Each is first given more slack than its new delay allows, as if it had waited for long. */
static void also_when_a_short_delay_postpones_the_deadline(void **state)
{
    (void)state;
    for (int is_timer = 0; is_timer < 2; is_timer++) {
        start_loop(HORAE_FOREVER);
        static horae_timer timer;
        horae_timer_init(&timer, rig.scheduler, never_called);
        if (is_timer)
            assert_ok(horae_timer_start(&timer, horae_ns(FAR)));
        else
            add_after(FAR);
        hr_timers *const timers = &rig.scheduler->shards[0].timers;
        hr_timers_each(timers, give_full_slack, NULL);
        assert_ok(is_timer ? horae_timer_start(&timer, horae_ns(FAR))
                           : horae_future_reschedule(futures[0], horae_ns(FAR)));
        const int64_t last = add_after(FAR + FAR * 4 / 10);
        add_after(FAR + FAR * 6 / 10);
        assert_int_equal(loop_wakes_at(), last);
        assert_int_equal(tear_down(NULL), 0);
    }
}

static void a_huge_slack_leaves_near_timers_theirs(void **state)
{
    (void)state;
    start_loop(HORAE_FOREVER);
    add_at(20 * SECOND);
    const int64_t last = add_at(23 * SECOND);
    assert_int_equal(loop_wakes_at(), last);
}

static void an_entry_keeps_nearly_all_of_any_slack(void **state)
{
    (void)state;
    static const hr_pool pool;
    for (int64_t slack = 0; slack <= FAR; slack += slack / 50 + 1) {
        const uint64_t share = hr_share_of(slack);
        assert_true(share < HR_FULL_SHARE);
        assert_between(hr_slack_of(&pool, &(hr_entry){.sequence = share & HR_FULL_SHARE}),
                       slack - slack / 8 - HR_SHARE_UNIT, slack);
    }
}

/* A runner that takes a task has another worker look by then, in case the task blocks. */
static void a_large_slack_leaves_no_timer_long_behind_a_run(void **state)
{
    (void)state;
    start_loop(horae_seconds(MINUTE));
    const int64_t first = add_at(FAR);
    loop_wakes_at();
    hr_shard *const shard = hr_pool_own_shard(rig.executor);
    hr_lock(&shard->task_set.lock);
    while (hr_timers_pour(&hr_timer_shard_of(shard)->timers, first)) {
    }
    hr_deadlines_publish(shard);
    hr_unlock(&shard->task_set.lock);
    assert_between(rig.executor->run_queue->cover_time(rig.executor), first + 1, first + 10 * MS);
}

/* The job, on a loop, shares a wake-up with a timer 0.4 of its leeway later, but not with one 0.6
 * of it later. */
static void assert_leeway(const horae_future *job, int64_t leeway)
{
    const int64_t due = deadline_of(job);
    const int64_t near = add_after(due - now() + leeway * 4 / 10);
    add_after(due - now() + leeway * 6 / 10);
    assert_int_equal(loop_wakes_at(), near);
}

static void slack_does_not_cost_a_fixed_rate_its_first_tick(void **state)
{
    (void)state;
    start_loop(horae_hours(1));
    assert_leeway(at_rate(PLAIN, HOUR, 10 * MINUTE)->future, 10 * MINUTE * SECOND);
}

static void nor_one_whose_period_is_shortened_before_that_tick(void **state)
{
    (void)state;
    start_loop(horae_hours(1));
    horae_future *const series = at_rate(PLAIN, HOUR, DAY)->future;
    loop_wakes_at();
    assert_ok(horae_series_set_period(series, horae_minutes(10)));
    assert_leeway(series, 10 * MINUTE * SECOND);
}

static void nor_a_cron_a_slot_that_another_soon_follows(void **state)
{
    (void)state;
    start_loop(horae_hours(1));
    const horae_wall_time midsummer = wall_time((70 * INT64_C(365) + 180) * DAY);
    assert_leeway(JOB(PLAIN, CRON("0,10 0 1 1 *"), .after = midsummer)->future,
                  10 * MINUTE * SECOND);
}

static void nor_a_tick_under_the_skip_rule(void **state)
{
    (void)state;
    start_loop(horae_hours(1));
    assert_leeway(JOB(PLAIN, EVERY(DAY), .delay = horae_hours(1), .late = HORAE_LATE_SKIP)->future,
                  MINUTE * SECOND);
}

static int fail_at_once(void *arg, horae_run *run)
{
    (void)arg;
    (void)run;
    return 1;
}

static void nor_a_retry_its_last_attempt(void **state)
{
    (void)state;
    start_loop(horae_hours(1));
    assert_ok(horae_schedule_retry(rig.scheduler, (horae_task){.fn = fail_at_once},
                                   POLICY(STEADY(HOUR), .total_timeout = horae_minutes(70)),
                                   &futures[future_count]));
    horae_future *const retry = futures[future_count++];
    assert_eventually(run_due(0) == 1);
    assert_leeway(retry, 10 * MINUTE * SECOND);
}

static void a_negative_slack_shares_nothing(void **state)
{
    (void)state;
    start_loop(horae_ns(-1));
    const int64_t first = add_at(FAR);
    add_at(FAR + 200 * US);
    assert_int_equal(loop_wakes_at(), first);
}

static void a_crowd_shares_a_wake_up_within_the_slack(void **state)
{
    (void)state;
    start_loop(horae_seconds(MINUTE));
    const int64_t first = add_after(FAR);
    for (int i = 1; i <= CROWD; i++)
        add_after(FAR + i * 50 * MS);
    assert_between(loop_wakes_at(), first + 30 * SECOND, first + MINUTE * SECOND);
}

static void a_crowd_with_one_deadline_is_not_delayed(void **state)
{
    (void)state;
    start_loop(horae_seconds(MINUTE));
    int64_t last = 0;
    for (int i = 0; i < CROWD; i++)
        last = hr_max(last, add_at(FAR));
    const int64_t wake = loop_wakes_at();
    if (deadline_of(futures[0]) == last) /* the system's two clocks can slip against each other */
        assert_int_equal(wake, last);
}

static void the_descriptor_waits_for_the_neighbour(void **state)
{
    (void)state;
    start_loop(horae_seconds(1));
    const int64_t first = add_at(100 * MS);
    const int64_t second = add_at(110 * MS);
    const bool had_its_slack = now() < first - 50 * MS;
    const size_t ran = run_due(0);
    if (ran > 0 || !had_its_slack)
        return; /* the machine is very busy */
    assert_int_equal(
        poll(&(struct pollfd){.fd = horae_scheduler_fd(rig.scheduler), .events = POLLIN}, 1, -1),
        1);
    assert_true(now() >= second);
    assert_int_equal(run_due(0), 2);
}

/* Whether the watchers are just these two, and no worker is about to look. */
static bool are_watching(int64_t first, int64_t second)
{
    hr_pool *const pool = rig.executor;
    hr_lock(&pool->lock);
    const hr_link *const list = &pool->watchers;
    const bool are = !hr_list_empty(list) && list->next->next == list->prev &&
                     list->next != list->prev && pool->searching == 0 &&
                     HR_CONTAINER(list->next, hr_sleeper, waiter.link)->watching == first &&
                     HR_CONTAINER(list->prev, hr_sleeper, waiter.link)->watching == second;
    hr_unlock(&pool->lock);
    return are;
}

/* Has every worker choose its time again. */
static void rouse_workers(void)
{
    hr_lock(&rig.executor->lock);
    hr_wake_sleepers(rig.executor);
    hr_unlock(&rig.executor->lock);
}

static void *add_from_another_shard(void *delay)
{
    (void)!horae_schedule(rig.scheduler, (horae_task){.fn = succeed}, *(horae_duration *)delay,
                          &futures[future_count++]);
    return NULL;
}

static int64_t add_on_thread(int64_t delay)
{
    horae_duration duration = horae_ns(delay);
    pthread_join(spawn(add_from_another_shard, &duration), NULL);
    assert_non_null(futures[future_count - 1]);
    return deadline_of(futures[future_count - 1]);
}

static void two_workers_sleep_until_the_next_two_wake_ups(void **state)
{
    (void)state;
    START_REAL(.threads = 3, .slack = horae_minutes(10));
    assert_ok(horae_executor_prestart(rig.executor));
    add_after(FAR);
    const int64_t first = add_on_thread(FAR + 5 * MINUTE * SECOND);
    add_on_thread(2 * FAR);
    const int64_t second = add_after(2 * FAR + 5 * MINUTE * SECOND);
    add_after(3 * FAR);
    rouse_workers();
    assert_eventually(are_watching(first, second));

    logbook *const at_once = once(PLAIN, 0);
    await_done(at_once);
    assert_eventually(are_watching(first, second));
}

static void *add_series_from_another_shard(void *unused)
{
    (void)!horae_schedule_at_fixed_rate(rig.scheduler, (horae_task){.fn = succeed}, horae_ns(FAR),
                                        horae_seconds(1), &futures[future_count++]);
    return unused;
}

static void *add_crowd_from_another_shard(void *unused)
{
    for (int i = 0; i < CROWD; i++) {
        horae_duration delay = horae_ns(FAR + i * 50 * MS);
        add_from_another_shard(&delay);
    }
    return unused;
}

/* Opens the buckets, as happens when they come near. */
static void pour_all(void)
{
    for (unsigned i = 0; i < rig.executor->shard_count; i++) {
        hr_timer_shard *const shard = &rig.scheduler->shards[i];
        hr_lock(&shard->shard.task_set.lock);
        while (hr_timers_pour(&shard->timers, HR_NEVER - 1)) {
        }
        hr_deadlines_publish(&shard->shard);
        hr_unlock(&shard->shard.task_set.lock);
    }
}

/* Shards are surveyed in order, and threads take them in turn. So in at least one of two rounds,
 * the crowd's shard comes first. */
static void a_crowd_does_not_hide_a_timer_in_another_shard(void **state)
{
    for (int round = 0; round < 2; round++) {
        START_REAL(.threads = 1, .slack = horae_minutes(1));
        pthread_join(spawn(add_crowd_from_another_shard, NULL), NULL);
        pthread_join(spawn(add_series_from_another_shard, NULL), NULL);
        pour_all();
        assert_between(hr_slack_wake_time(rig.executor, HR_AT_ONCE), deadline_of(futures[0]),
                       deadline_of(futures[CROWD]) + SECOND / 2);
        assert_int_equal(tear_down(state), 0);
    }
}

/* The first task has time to wait, but the one that is filed after it has not. */
static void a_timer_with_less_slack_brings_the_wake_up_forward(void **state)
{
    (void)state;
    start_loop(horae_hours(1));
    const int64_t first = add_after(FAR);
    const int64_t last = add_after(FAR + FAR * 4 / 10);
    assert_int_equal(loop_wakes_at(), last);

    rig.scheduler->full_slack_from = HR_NEVER; /* it gets only a thousandth of its delay */
    rig.scheduler->slack = horae_ns(0);
    const int64_t tight = add_after(first - now() + MINUTE * SECOND);
    assert_between(rig.scheduler->poller_time, tight, tight + 4 * SECOND);
    assert_int_equal(loop_wakes_at(), tight);
}

static void a_run_that_blocks_does_not_hold_up_its_batch(void **state)
{
    for (unsigned threads = 0; threads <= 2; threads += 2) {
        START_REAL(.threads = threads, .slack = horae_ms(5));
        assert_ok(horae_executor_prestart(rig.executor));
        once(PLAIN, HOUR);
        JOB(LOG(.record.gate = &rig.gate), .delay = horae_ms(20));
        logbook *const behind = JOB(PLAIN, .delay = horae_ms(21));
        logbook *const later = JOB(PLAIN, .delay = horae_ms(40));
        rouse_workers();
        await_done(behind);
        await_done(later);
        assert_int_equal(close_rig(state), 0);
    }
}

static void nor_a_task_that_is_due_at_once(void **state)
{
    (void)state;
    START_REAL(.threads = 2, .slack = horae_hours(1));
    assert_ok(horae_executor_prestart(rig.executor));
    const int64_t first = add_after(FAR);
    const int64_t second = add_after(2 * FAR);
    rouse_workers();
    assert_eventually(are_watching(first, second));
    once(LOG(.record.gate = &rig.gate), 0);
    logbook *const behind = once(PLAIN, 0);
    await_done(behind);
}

static void with_slack_nothing_is_early_and_a_fixed_rate_keeps_its_grid(void **state)
{
    (void)state;
    enum { SERIES = 20, RUNS = 8, PERIOD = 10 * MS };
    START_REAL(.threads = 2, .slack = horae_ms(4));
    logbook *logs[SERIES];
    int64_t earliest[SERIES], latest[SERIES];
    for (int i = 0; i < SERIES; i++) {
        const int64_t delay = PERIOD + i * PERIOD / SERIES;
        earliest[i] = now() + delay;
        logs[i] = JOB(PLAIN, .trigger = HORAE_TRIGGER_FIXED_RATE, .delay = horae_ns(delay),
                      .period = horae_ns(PERIOD), .late = HORAE_LATE_CATCH_UP);
        latest[i] = now() + delay;
    }
    for (int i = 0; i < SERIES; i++)
        assert_eventually(logs[i]->record.runs > RUNS);
    for (int i = 0; i < SERIES; i++) {
        int64_t before, delay;
        assert_eventually((before = now(), delay = horae_future_delay(logs[i]->future).ns) > 0);
        const int64_t after = now();
        const int64_t unknown = (after - before) + (latest[i] - earliest[i]);
        assert_between((after + delay - earliest[i]) % PERIOD, 0, unknown);
    }
    destroy_scheduler();
    for (int i = 0; i < SERIES; i++)
        for (int run = 0; run < RUNS; run++)
            assert_true(logs[i]->start[run] >= earliest[i] + (int64_t)run * PERIOD);
}

static void a_manual_clock_is_exact(void **state)
{
    (void)state;
    START(.slack = horae_hours(1));
    logbook *const first = at_rate(PLAIN, 10, 10);
    logbook *const second = with_delay(PLAIN, 11, 10);
    advance(31);
    assert_starts(first, 10, 20, 30);
    assert_starts(second, 11, 21, 31);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        slack_test(a_timer_with_no_neighbour_is_woken_for_at_its_deadline),
        slack_test(neighbours_are_woken_for_at_the_last_deadline_within_the_slack),
        slack_test(by_default_that_is_at_most_a_millisecond),
        slack_test(and_at_most_a_thousandth_of_the_delay),
        slack_test(a_stated_slack_is_at_most_half_of_the_delay),
        slack_test(also_when_a_short_delay_postpones_the_deadline),
        slack_test(a_huge_slack_leaves_near_timers_theirs),
        cmocka_unit_test(an_entry_keeps_nearly_all_of_any_slack),
        slack_test(a_large_slack_leaves_no_timer_long_behind_a_run),
        slack_test(slack_does_not_cost_a_fixed_rate_its_first_tick),
        slack_test(nor_one_whose_period_is_shortened_before_that_tick),
        slack_test(nor_a_cron_a_slot_that_another_soon_follows),
        slack_test(nor_a_tick_under_the_skip_rule),
        slack_test(nor_a_retry_its_last_attempt),
        slack_test(a_negative_slack_shares_nothing),
        slack_test(a_crowd_shares_a_wake_up_within_the_slack),
        slack_test(a_crowd_with_one_deadline_is_not_delayed),
        slack_test(the_descriptor_waits_for_the_neighbour),
        slack_test(two_workers_sleep_until_the_next_two_wake_ups),
        slack_test(a_crowd_does_not_hide_a_timer_in_another_shard),
        slack_test(a_timer_with_less_slack_brings_the_wake_up_forward),
        slack_test(a_run_that_blocks_does_not_hold_up_its_batch),
        slack_test(nor_a_task_that_is_due_at_once),
        slack_test(with_slack_nothing_is_early_and_a_fixed_rate_keeps_its_grid),
        slack_test(a_manual_clock_is_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
