/* Order and fairness on the system's clock. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "futures/task.h"
#include "tests/scheduled/rig.h"

static int64_t now(void)
{
    return horae_clock_now(NULL).ns;
}

static void none_of_the_three_verbs_runs_early(void **state)
{
    (void)state;
    START_REAL(.threads = 2);
    const horae_duration step = horae_ms(3);
    const int64_t before = now();
    logbook *const single = JOB(PLAIN, .delay = step);
    logbook *const rate =
        JOB(PLAIN, .trigger = HORAE_TRIGGER_FIXED_RATE, .delay = step, .period = step);
    logbook *const delay =
        JOB(PLAIN, .trigger = HORAE_TRIGGER_FIXED_DELAY, .delay = step, .period = step);
    assert_eventually(rate->record.runs >= 10 && delay->record.runs >= 10);
    destroy_scheduler();
    assert_true(single->start[0] >= before + step.ns);
    int64_t ticks = 0;
    for (int i = 0; i < 10; i++) {
        ticks += 1 + rate->missed[i];
        assert_true(rate->start[i] >= before + ticks * step.ns);
        assert_true(delay->start[i] >= (i > 0 ? delay->end[i - 1] : before) + step.ns);
    }
}

enum { SUBMITTERS = 4, EACH = 1000, TIMERS = SUBMITTERS * EACH };

/* The library read the clock somewhere within the submit, so a deadline is known as a range. */
typedef struct {
    int64_t earliest, latest, started;
} timer;

static timer timers[TIMERS];
static const timer *order[TIMERS];

static int note_start(void *arg, horae_run *run)
{
    (void)run;
    timer *const self = arg;
    self->started = now();
    order[rig.turns++] = self;
    return 0;
}

static void *submit_timers(void *first)
{
    for (timer *self = first; self < (timer *)first + EACH; self++) {
        const int64_t delay = (self - timers) * 7919 % 500 * 100000; /* up to 50 ms, shuffled */
        self->earliest = now() + delay;
        if (horae_schedule(rig.scheduler, (horae_task){.fn = note_start, .arg = self},
                           horae_ns(delay), NULL) != HORAE_OK)
            abort();
        self->latest = now() + delay;
    }
    return NULL;
}

static void timers_from_many_threads_start_in_deadline_order(void **state)
{
    (void)state;
    START_REAL(.threads = 1);
    assert_ok(horae_execute(rig.executor, probe_task(&LOG(.record.gate = &rig.gate)->record)));
    gate_await(&rig.gate, 1);
    pthread_t threads[SUBMITTERS];
    for (int i = 0; i < SUBMITTERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, submit_timers, &timers[i * EACH]), 0);
    for (int i = 0; i < SUBMITTERS; i++)
        pthread_join(threads[i], NULL);
    gate_open(&rig.gate);
    assert_eventually(rig.turns == TIMERS);
    destroy_scheduler();
    int64_t passed = 0;
    for (int i = 0; i < TIMERS; i++) {
        assert_true(order[i]->started >= order[i]->earliest);
        assert_true(order[i]->latest >= passed);
        passed = order[i]->earliest > passed ? order[i]->earliest : passed;
    }
}

static int resubmit(void *arg, horae_run *run)
{
    (void)run;
    const horae_status status =
        horae_execute(horae_scheduler_executor(arg), (horae_task){.fn = resubmit, .arg = arg});
    return status != HORAE_OK && status != HORAE_SHUT_DOWN;
}

static void equal_wall_times_start_in_submission_order(void **state)
{
    (void)state;
    START_REAL(.threads = 1);
    const horae_wall_time when = {horae_clock_wall(NULL).unix_ns + 50 * MS};
    logbook *logs[100];
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        logs[i] = JOB(PLAIN, .trigger = HORAE_TRIGGER_AT, .at = when);
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        await_done(logs[i]);
        assert_int_equal(logs[i]->turn, i);
    }
}

static void an_endless_stream_of_plain_tasks_starves_no_timer(void **state)
{
    (void)state;
    START_REAL(.threads = 1);
    for (int i = 0; i < 8; i++)
        assert_ok(horae_execute(rig.executor, (horae_task){.fn = resubmit, .arg = rig.scheduler}));
    logbook *const log = JOB(PLAIN, .delay = horae_ms(20));
    await_done(log);
    assert_int_equal(rig.reports, 0);
}

static void timers_that_are_always_due_starve_no_plain_task(void **state)
{
    (void)state;
    for (horae_late late = HORAE_LATE_MERGE; late <= HORAE_LATE_SKIP; late++) {
        START_REAL(.threads = 1, .late = late);
        for (int i = 0; i < 4; i++)
            JOB(PLAIN, .trigger = HORAE_TRIGGER_FIXED_RATE, .period = horae_ns(1));
        for (int i = 0; i < 20; i++) {
            logbook *const log = PLAIN;
            assert_ok(horae_submit(rig.executor, task_of(log), &log->future));
            await_done(log);
        }
        assert_int_equal(close_rig(NULL), 0);
    }
}

static void a_new_earliest_deadline_wakes_a_sleeping_worker(void **state)
{
    (void)state;
    START_REAL(.threads = 2);
    once(PLAIN, HOUR);
    for (int i = 0; i < 50; i++) {
        logbook *const log = JOB(PLAIN, .delay = i % 2 ? horae_us(100) : horae_days(1));
        if (i % 2 == 0)
            assert_ok(horae_future_reschedule(log->future, horae_us(100)));
        await_done(log);
    }
}

static void timers_that_fall_due_together_get_a_worker_each(void **state)
{
    (void)state;
    START_REAL(.threads = 4);
    for (int i = 0; i < 4; i++)
        JOB(LOG(.record.gate = &rig.gate), .delay = horae_ms(5));
    gate_await(&rig.gate, 4);
    assert_int_equal(horae_executor_stats(rig.executor).active_threads, 4);
}

static int rearm_self(void *arg, horae_run *run)
{
    (void)run;
    horae_future **const future = arg;
    horae_series_run_now(*future);
    rig.turns++;
    return 0;
}

static void cancel_and_wait_frees_the_arg_of_a_callback_that_reschedules_itself(void **state)
{
    (void)state;
    START_REAL(.threads = 2);
    for (int round = 0; round < 200; round++) {
        horae_future **const arg = malloc(sizeof *arg);
        const int turns = rig.turns;
        assert_ok(horae_schedule_with_fixed_delay(rig.scheduler,
                                                  (horae_task){.fn = rearm_self, .arg = arg},
                                                  horae_ns(0), horae_hours(1), arg));
        assert_eventually(rig.turns > turns + 1);
        horae_future *const future = *arg;
        assert_ok(horae_future_cancel_and_wait(future));
        free(arg);
        assert_status(await_and_release(future), HORAE_CANCELLED);
    }
}

static atomic_int held, freed;

/* Two of these hold both workers until destroy has begun, and then free them at the same moment. */
static int hold_until_closing(void *executor, horae_run *run)
{
    (void)run;
    held++;
    while (horae_executor_stats(executor).state == HORAE_STATE_RUNNING)
        sched_yield();
    freed++;
    for (int spins = 0; freed < 2; spins++)
        if (spins > 2000)
            sched_yield();
    return 0;
}

static void destroy_runs_all_of_a_burst_though_two_workers_race_for_it(void **state)
{
    (void)state;
    const horae_group_options options = {.interval = horae_hours(1), .burst = 2};
    for (int round = 0; round < 2000; round++) {
        horae_scheduler *const scheduler = new_scheduler((horae_scheduler_options){.threads = 2});
        horae_executor *const executor = horae_scheduler_executor(scheduler);
        horae_group *group;
        assert_ok(horae_group_create(executor, &options, &group));
        held = freed = 0;
        for (int i = 0; i < 2; i++)
            assert_ok(
                horae_execute(executor, (horae_task){.fn = hold_until_closing, .arg = executor}));
        assert_eventually(held == 2);
        probe record = {0};
        for (int i = 0; i < 2; i++)
            assert_ok(horae_group_submit(group, probe_task(&record), NULL));
        horae_scheduler_destroy(scheduler);
        horae_group_destroy(group);
        assert_int_equal(record.runs, 2);
    }
}

/* Returns how many locks they have between them. */
static size_t start_many_series(void)
{
    const hr_task_set *task_sets[EACH];
    size_t count = 0;
    for (int i = 0; i < EACH; i++) {
        horae_future *series;
        assert_ok(horae_schedule_at_fixed_rate(rig.scheduler,
                                               (horae_task){.fn = note_start, .arg = &timers[i]},
                                               horae_ns(0), horae_hours(1), &series));
        size_t at = 0;
        task_sets[count] = hr_task_set_of(series);
        while (task_sets[at] != task_sets[count])
            at++;
        count += at == count;
        horae_future_release(series);
    }
    return count;
}

static void one_threads_series_spread_over_locks_and_keep_their_order(void **state)
{
    (void)state;
    enum { WORKERS = 3 };
    START_REAL(.threads = WORKERS);
    test_gate last = {0};
    assert_ok(horae_execute(rig.executor, probe_task(&LOG(.record.gate = &last)->record)));
    for (int i = 1; i < WORKERS; i++)
        assert_ok(horae_execute(rig.executor, probe_task(&LOG(.record.gate = &rig.gate)->record)));
    gate_await(&last, 1);
    gate_await(&rig.gate, WORKERS - 1);
    const size_t locks = start_many_series();
    gate_open(&last); /* one worker runs them all */
    assert_eventually(rig.turns == EACH);
    gate_open(&rig.gate);
    destroy_scheduler();
    assert_int_equal(locks, WORKERS);
    for (int i = 0; i < EACH; i++)
        assert_ptr_equal(order[i], &timers[i]);
}

static int never_run(void *arg, horae_run *run)
{
    (void)arg;
    (void)run;
    abort();
}

/* Schedules many cron jobs that are never due, and returns whether they all share one lock. */
static bool cron_jobs_share_a_lock(horae_duration jitter, uint64_t seed)
{
    enum { JOBS = 200 };
    const horae_job_options options = {CRON("0 0 0 1 1 ? 2099"), .jitter = jitter, .seed = seed};
    const hr_task_set *first = NULL;
    bool shared = true;
    for (int i = 0; i < JOBS; i++) {
        horae_future *job;
        assert_ok(horae_schedule_job(rig.scheduler, (horae_task){.fn = never_run}, &options, &job));
        first = first ? first : hr_task_set_of(job);
        shared = shared && hr_task_set_of(job) == first;
        horae_future_release(job);
    }
    return shared;
}

static void one_threads_cron_jobs_spread_over_locks_only_if_jitter_parts_their_slots(void **state)
{
    (void)state;
    START_REAL(.threads = 2);
    assert_true(cron_jobs_share_a_lock(horae_ns(0), 0));
    assert_true(cron_jobs_share_a_lock(horae_seconds(1), 7));
    assert_false(cron_jobs_share_a_lock(horae_seconds(1), 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(none_of_the_three_verbs_runs_early),
        rig_test(timers_from_many_threads_start_in_deadline_order),
        rig_test(one_threads_series_spread_over_locks_and_keep_their_order),
        rig_test(one_threads_cron_jobs_spread_over_locks_only_if_jitter_parts_their_slots),
        rig_test(equal_wall_times_start_in_submission_order),
        rig_test(an_endless_stream_of_plain_tasks_starves_no_timer),
        rig_test(timers_that_are_always_due_starve_no_plain_task),
        rig_test(a_new_earliest_deadline_wakes_a_sleeping_worker),
        rig_test(timers_that_fall_due_together_get_a_worker_each),
        rig_test(cancel_and_wait_frees_the_arg_of_a_callback_that_reschedules_itself),
        cmocka_unit_test(destroy_runs_all_of_a_burst_though_two_workers_race_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
