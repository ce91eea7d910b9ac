/* Timers that are set so fast that they count from the next reading of the clock.
 *
 * A sanitizer makes any thread too slow for that, and a worker closes a rush within a millisecond.
 * So most of these tests play that worker themselves, while the real one is held at a gate. */
#include "scheduled/rush.h"

#include <sched.h>

#include "tests/scheduled/rig.h"

enum { MANY = 100 };

static int64_t now(void)
{
    return horae_clock_now(NULL).ns;
}

static void want_rushes(void)
{
    rig.scheduler->wanted_rushes = (1U << rig.executor->shard_count) - 1;
}

static void open_rushes(horae_duration slack)
{
    START_REAL(.threads = 1, .slack = slack);
    once(LOG(.record.gate = &rig.gate), 0);
    gate_await(&rig.gate, 1);
    want_rushes();
    hr_lock(&rig.executor->lock);
    const int64_t limit = hr_rush_begin_sleep(rig.executor);
    hr_unlock(&rig.executor->lock);
    assert_true(limit <= now() + MS);
}

static void close_rushes(void)
{
    hr_lock(&rig.executor->lock);
    hr_rush_end_sleep(rig.executor);
    hr_unlock(&rig.executor->lock);
}

static logbook *after(horae_duration delay)
{
    logbook *const log = PLAIN;
    assert_ok(horae_schedule(rig.scheduler, task_of(log), delay, &log->future));
    return log;
}

static bool is_unstamped(const logbook *log)
{
    hr_task_set *const task_set = hr_task_lock(log->future);
    const bool is = hr_is_unstamped(hr_timer_shard_of(hr_shard_of(task_set)), &log->future->entry);
    hr_unlock(&task_set->lock);
    return is;
}

static void none_is_early_and_they_keep_their_order(void **state)
{
    (void)state;
    open_rushes(horae_ms(1));
    logbook *logs[MANY];
    int64_t earliest[MANY];
    for (int i = 0; i < MANY; i++) {
        earliest[i] = now() + 5 * MS;
        logs[i] = after(horae_ms(5));
    }
    assert_false(is_unstamped(logs[0]));
    assert_true(is_unstamped(logs[MANY - 1]));
    assert_int_equal(horae_executor_stats(rig.executor).queued, MANY);
    close_rushes();
    gate_open(&rig.gate);
    for (int i = 0; i < MANY; i++) {
        await_done(logs[i]);
        assert_true(logs[i]->start[0] >= earliest[i]);
        assert_int_equal(logs[i]->turn, i + 1);
    }
}

static void a_short_delay_a_job_and_a_task_in_a_group_read_the_clock(void **state)
{
    (void)state;
    open_rushes(horae_ns(0));
    horae_group *group;
    assert_ok(horae_group_create(rig.executor, NULL, &group));
    assert_true(is_unstamped(after(horae_seconds(1))));
    assert_false(is_unstamped(after(horae_ms(999))));
    assert_false(is_unstamped(at_rate(PLAIN, HOUR, HOUR)));
    assert_false(is_unstamped(JOB(PLAIN, .delay = horae_hours(1), .group = group)));
    horae_group_cancel(group);
    horae_group_destroy(group);
}

static void an_unstamped_task_tells_its_time_and_can_be_moved_or_cancelled(void **state)
{
    (void)state;
    open_rushes(horae_ns(0));
    logbook *const moved = after(horae_hours(1));
    logbook *const shelved = after(horae_hours(1));
    logbook *const cancelled = after(horae_hours(1));
    logbook *const never = after(HORAE_FOREVER);
    assert_due_in(moved, HOUR);
    assert_int_equal(horae_future_delay(never->future).ns, HORAE_FOREVER.ns);
    const int64_t in_an_hour = horae_clock_wall(NULL).unix_ns + HOUR * SECOND;
    assert_between(info_of(moved).next_due.unix_ns, in_an_hour - SECOND,
                   in_an_hour + MINUTE * SECOND);

    assert_int_equal(horae_future_cancel(cancelled->future), HORAE_CANCEL_PREVENTED);
    assert_ok(horae_future_reschedule(shelved->future, HORAE_FOREVER));
    const int64_t earliest = now() + 2 * MS;
    assert_ok(horae_future_reschedule(moved->future, horae_ms(2)));
    close_rushes();
    gate_open(&rig.gate);
    await_done(moved);
    assert_true(moved->start[0] >= earliest);
    assert_int_equal(horae_future_delay(shelved->future).ns, HORAE_FOREVER.ns);
    assert_int_equal(horae_future_delay(never->future).ns, HORAE_FOREVER.ns);
    assert_done(cancelled, 0, HORAE_CANCELLED);
}

static void shutdown_stamps_what_it_keeps(void **state)
{
    (void)state;
    open_rushes(horae_ms(1));
    const int64_t earliest = now() + 5 * MS;
    logbook *const log = after(horae_ms(5));
    assert_true(is_unstamped(log));
    horae_executor_shutdown(rig.executor);
    gate_open(&rig.gate);
    await_done(log);
    assert_done(log, 1, HORAE_OK);
    assert_true(log->start[0] >= earliest);
}

typedef struct {
    horae_timer timer;
    int64_t earliest;
    _Atomic int64_t fired_at;
} timed;

static timed timers[MANY];

static void note_firing(horae_timer *timer)
{
    ((timed *)timer)->fired_at = now();
}

static void start_timer(timed *self, horae_duration delay)
{
    self->earliest = now() + delay.ns;
    assert_ok(horae_timer_start(&self->timer, delay));
}

static void init_timers(void)
{
    for (int i = 0; i < MANY; i++) {
        timers[i].fired_at = 0;
        horae_timer_init(&timers[i].timer, rig.scheduler, note_firing);
    }
}

static void assert_fires_and_not_early(const timed *self)
{
    assert_eventually(self->fired_at != 0);
    assert_true(self->fired_at >= self->earliest);
}

static void timers_in_a_rush_can_be_stopped_and_started_again(void **state)
{
    (void)state;
    open_rushes(horae_ms(1));
    init_timers();
    for (int i = 0; i < MANY; i++) {
        start_timer(&timers[i], i % 4 == 0   ? horae_ms(5)
                                : i % 4 == 1 ? horae_ms(1)
                                             : horae_hours(1));
        if (i % 4 == 2)
            start_timer(&timers[i], horae_ms(5));
        if (i % 4 == 3)
            assert_true(horae_timer_stop(&timers[i].timer));
    }
    close_rushes();
    gate_open(&rig.gate);
    for (int i = 0; i < MANY; i++)
        if (i % 4 != 3)
            assert_fires_and_not_early(&timers[i]);
    assert_int_equal(horae_executor_stats(rig.executor).queued, 0);
}

/* The thread still expects a rush, and so starts with no reading. */
static void the_first_timer_after_a_rush_reads_the_clock(void **state)
{
    (void)state;
    open_rushes(horae_ms(1));
    init_timers();
    start_timer(&timers[0], horae_ms(5));
    close_rushes();
    start_timer(&timers[1], horae_ms(5));
    gate_open(&rig.gate);
    assert_fires_and_not_early(&timers[0]);
    assert_fires_and_not_early(&timers[1]);
}

/* Has the worker open a rush, and tries to get a task into that before it is closed. */
static bool catch_rush(logbook *log, int64_t *earliest)
{
    horae_future_cancel(log->future);
    horae_future_release(log->future);
    want_rushes();
    hr_pool_notify(rig.executor, HR_AT_ONCE);
    const hr_timer_shard *const shard = &rig.scheduler->shards[rig.executor->shard_count - 1];
    for (const int64_t give_up = now() + 5 * MS; !hr_rush_is_open(shard) && now() < give_up;)
        sched_yield();
    *earliest = now() + 50 * MS;
    assert_ok(
        horae_schedule(rig.scheduler, (horae_task){.fn = succeed}, horae_ms(50), &log->future));
    return is_unstamped(log);
}

static void the_worker_stamps_the_last_of_a_rush(void **state)
{
    (void)state;
    START_REAL(.threads = 1, .slack = horae_ms(1));
    assert_ok(horae_executor_prestart(rig.executor));
    logbook log = {0};
    int64_t earliest;
    assert_eventually(catch_rush(&log, &earliest));
    assert_eventually(horae_future_is_done(log.future));
    assert_true(now() >= earliest);
    assert_ok(await_and_release(log.future));
}

/* The times are made up, so that the thread's speed does not matter. */
static bool is_wanted_after_timers_every(int64_t gap)
{
    hr_timer_shard *const shard = &rig.scheduler->shards[0];
    rig.scheduler->wanted_rushes = 0;
    bool was_called_for = false;
    hr_lock(&shard->shard.task_set.lock);
    const bool has_room = hr_shard_grow_heap(&shard->shard);
    for (int64_t i = 0, time = now(); i < 4096 && has_room; i++, time += gap) {
        hr_entry entry = {.key = time + HOUR * SECOND};
        was_called_for |= hr_rush_add(shard, &entry, time) == HR_AT_ONCE;
        hr_deadline_remove(&shard->shard, &entry);
    }
    hr_unlock(&shard->shard.task_set.lock);
    assert_int_equal(was_called_for, rig.scheduler->wanted_rushes != 0);
    return was_called_for;
}

static void only_timers_that_come_very_fast_call_for_a_rush(void **state)
{
    (void)state;
    START_REAL(.threads = 1);
    assert_false(is_wanted_after_timers_every(1000));
    assert_true(is_wanted_after_timers_every(100));
}

static bool has_rushes(horae_scheduler_options options)
{
    start_rig(options);
    const bool has = hr_rush_admits(rig.executor, HR_NEVER);
    assert_int_equal(close_rig(NULL), 0);
    return has;
}

#define HAS_RUSHES(...) has_rushes((horae_scheduler_options){__VA_ARGS__})

static void only_workers_with_a_millisecond_of_slack_have_rushes(void **state)
{
    (void)state;
    assert_true(HAS_RUSHES(.slack = horae_ms(1)));
    assert_false(HAS_RUSHES(.slack = horae_us(999)));
    assert_false(HAS_RUSHES(.slack = horae_ns(-1)));
    assert_false(HAS_RUSHES(.caller_driven = true));
    assert_false(HAS_RUSHES(.max_pending = 1));
    assert_false(HAS_RUSHES(.clock = new_clock(ORIGIN)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(none_is_early_and_they_keep_their_order),
        rig_test(a_short_delay_a_job_and_a_task_in_a_group_read_the_clock),
        rig_test(an_unstamped_task_tells_its_time_and_can_be_moved_or_cancelled),
        rig_test(shutdown_stamps_what_it_keeps),
        rig_test(timers_in_a_rush_can_be_stopped_and_started_again),
        rig_test(the_first_timer_after_a_rush_reads_the_clock),
        rig_test(the_worker_stamps_the_last_of_a_rush),
        rig_test(only_timers_that_come_very_fast_call_for_a_rush),
        rig_test(only_workers_with_a_millisecond_of_slack_have_rushes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
