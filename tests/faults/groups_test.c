/* Groups, with each request for a resource failing in turn, and with none left to be had. */
#include "tests/faults/rig.h"

enum { TASKS = 6, PARKED = 300 };

static bool try_group(horae_group_options options, horae_group **group)
{
    const bool made = granted(horae_group_create(rig.pool, &options, group));
    assert_int_equal(*group != NULL, made);
    return made;
}

/* A pool with no queue refuses a task that it could start no thread for. */
static bool try_submit(horae_group *group, offer *self, bool named)
{
    const horae_status status = horae_group_submit(group, offer_task(self, named), &self->future);
    if (status != HORAE_REJECTED)
        return accepted(self, status);
    assert_true(faults_injected() > 0 && !self->future);
    return false;
}

static void fill_nested_groups(void)
{
    horae_group *outer, *inner;
    const horae_duration interval = horae_us(rig.scheduler ? 100 : 0);
    if (!try_group((horae_group_options){.limit = 2, .interval = interval}, &outer))
        return;
    if (try_group((horae_group_options){.ordered = true, .parent = outer}, &inner)) {
        offer tasks[TASKS] = {0};
        for (size_t i = 0; i < TASKS; i++)
            try_submit(i % 3 ? inner : outer, &tasks[i], i % 2);
        horae_group_destroy(inner);
        for (size_t i = 0; i < TASKS; i++)
            settle(&tasks[i], 1, HORAE_OK);
    }
    assert_ok(horae_group_wait(outer, NOW));
    horae_group_destroy(outer);
}

static void tasks_run_or_are_refused(void **state)
{
    (void)state;
    fail_each_on_pools(fill_nested_groups);
    fail_each_on_schedulers(fill_nested_groups);
}

static void cancel_a_backlog(void)
{
    horae_group *group;
    if (!try_group((horae_group_options){.ordered = true}, &group))
        return;
    test_gate gate = {0};
    offer first = {.record.gate = &gate}, behind[TASKS] = {0};
    if (try_submit(group, &first, false)) {
        gate_await(&gate, 1);
        size_t waiting = 0;
        for (size_t i = 0; i < TASKS; i++)
            waiting += try_submit(group, &behind[i], i % 2);
        assert_int_equal(horae_executor_stats(rig.pool).queued, waiting);
        assert_status(horae_group_wait(group, horae_us(1)), HORAE_TIMED_OUT);
        assert_int_equal(horae_group_cancel(group), waiting + 1);
        gate_open(&gate);
    }
    assert_ok(horae_group_wait(group, HORAE_FOREVER));
    horae_group_destroy(group);
    assert_settled(&first, 1, HORAE_OK);
    for (size_t i = 0; i < TASKS; i++)
        assert_settled(&behind[i], 0, HORAE_CANCELLED);
}

static void a_refused_task_is_not_in_its_group(void **state)
{
    (void)state;
    fail_each_on_pools(cancel_a_backlog);
}

static void schedule_in_a_group(void)
{
    horae_group *group;
    if (!try_group((horae_group_options){.ordered = true, .interval = horae_us(50)}, &group))
        return;
    const horae_duration moment = horae_us(100);
    const horae_retry_policy policy = {.first_backoff = moment};
    const struct {
        horae_job_options options;
        int runs, error;
    } jobs[] = {
        {{.delay = moment}, 1, 0},
        {{.retry = &policy}, 3, 5},
        {{.trigger = HORAE_TRIGGER_AT, .at = horae_clock_wall(rig.clock)}, 1, 0},
        {{.trigger = HORAE_TRIGGER_FIXED_RATE, .period = moment, .max_runs = 2}, 2, 0},
        {{.trigger = HORAE_TRIGGER_FIXED_DELAY, .period = moment, .max_runs = 2}, 2, 0},
    };
    offer offers[COUNT_OF(jobs)] = {0};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        horae_job_options options = jobs[i].options;
        options.group = group;
        offers[i].record.error = jobs[i].error;
        accepted(&offers[i], horae_schedule_job(rig.scheduler, offer_task(&offers[i], i % 2),
                                                &options, &offers[i].future));
    }
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        settle(&offers[i], jobs[i].runs, jobs[i].error ? HORAE_FAILED : HORAE_OK);
    assert_ok(horae_group_wait(group, NOW));
    horae_group_destroy(group);
}

static void jobs_run_or_are_refused(void **state)
{
    (void)state;
    fail_each_on_schedulers(schedule_in_a_group);
}

/* An offer's task that explains itself, pauses its group and snoozes, once. */
static horae_group *snoozers_group;

static int snooze_once(void *record, horae_run *run)
{
    const int error = probe_task(record).fn(record, run);
    horae_run_explain(run, "a text that needs memory");
    if (((const probe *)record)->runs > 1)
        return error;
    horae_group_pause(snoozers_group, horae_us(100));
    horae_run_snooze(run, NOW);
    return 1;
}

static void snooze_in_a_paused_group(void)
{
    if (!try_group((horae_group_options){.ordered = true, .max_pending = TASKS}, &snoozers_group))
        return;
    offer offers[TASKS] = {0};
    for (size_t i = 0; i < TASKS; i++) {
        const horae_retry_policy once = {.max_attempts = 1};
        const horae_job_options options = {.group = snoozers_group, .retry = i % 2 ? &once : NULL};
        offers[i].record.error = i < TASKS / 2 ? 0 : 5;
        horae_task task = offer_task(&offers[i], false);
        task.fn = snooze_once;
        accepted(&offers[i], horae_schedule_job(rig.scheduler, task, &options, &offers[i].future));
    }
    for (size_t i = 0; i < TASKS; i++)
        settle(&offers[i], 2, i < TASKS / 2 ? HORAE_OK : HORAE_FAILED);
    horae_group_destroy(snoozers_group);
}

static void a_snooze_a_pause_and_an_explanation_lose_nothing(void **state)
{
    (void)state;
    fail_each_on_schedulers(snooze_in_a_paused_group);
}

/* ---- after acceptance ---- */

static offer parked[PARKED];

static void exhaust(void)
{
    faults_arm(FAULT_ANY, 0, FAIL_FROM_THEN_ON);
}

static horae_group *new_group(horae_executor *pool, horae_group_options options)
{
    horae_group *group;
    assert_ok(horae_group_create(pool, &options, &group));
    return group;
}

static void park_all(horae_group *group)
{
    for (size_t i = 0; i < PARKED; i++) {
        parked[i] = (offer){0};
        assert_ok(horae_group_submit(group, offer_task(&parked[i], i % 2), &parked[i].future));
    }
}

/* Each pool would like more threads for what is released, and lets its idle ones go at once. */
static void parked_tasks_are_released(void **state)
{
    (void)state;
    const horae_queue_kind kinds[] = {HORAE_QUEUE_LINKED, HORAE_QUEUE_ARRAY,
                                      HORAE_QUEUE_SYNCHRONOUS, HORAE_QUEUE_PRIORITY};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        faults_disarm();
        horae_executor *const pool = new_executor((horae_executor_options){
            .max_threads = 4,
            .keep_alive = horae_ns(1),
            .queue = kinds[kind],
            .queue_capacity = kinds[kind] == HORAE_QUEUE_ARRAY ? PARKED : 0});
        horae_group *const group = new_group(pool, (horae_group_options){.ordered = true});
        test_gate gate = {0};
        offer first = {.record.gate = &gate};
        assert_ok(horae_group_submit(group, offer_task(&first, false), &first.future));
        gate_await(&gate, 1);
        park_all(group);
        exhaust();
        gate_open(&gate);
        assert_settled(&first, 1, HORAE_OK);
        for (size_t i = 0; i < PARKED; i++)
            assert_settled(&parked[i], 1, HORAE_OK);
        horae_executor_destroy(pool);
        horae_group_destroy(group);
    }
}

static void a_rate_is_kept(void **state)
{
    (void)state;
    horae_clock *const clock = new_clock(0);
    horae_scheduler *const scheduler = new_scheduler(
        (horae_scheduler_options){.threads = 2, .keep_alive = horae_ns(1), .clock = clock});
    horae_group *const group = new_group(horae_scheduler_executor(scheduler),
                                         (horae_group_options){.interval = horae_hours(1)});
    park_all(group);
    assert_ok(horae_clock_advance(clock, NOW));
    exhaust();
    for (size_t i = 1; i < PARKED / 2; i++) {
        assert_ok(horae_clock_advance(clock, horae_ns(horae_hours(1).ns - 1)));
        assert_untouched(&parked[i].record);
        assert_ok(horae_clock_advance(clock, horae_ns(1)));
        assert_int_equal(parked[i].record.runs, 1);
    }
    horae_group_destroy(group);
    horae_scheduler_destroy(scheduler);
    horae_clock_destroy(clock);
    for (size_t i = 0; i < PARKED; i++)
        assert_settled(&parked[i], i < PARKED / 2, i < PARKED / 2 ? HORAE_OK : HORAE_CANCELLED);
}

static void a_group_is_paused_changed_and_cancelled_with_nothing_left(void **state)
{
    (void)state;
    horae_scheduler *const scheduler = new_scheduler((horae_scheduler_options){0});
    horae_group *const group =
        new_group(horae_scheduler_executor(scheduler), (horae_group_options){.ordered = true});
    assert_ok(horae_group_pause(group, horae_hours(1)));
    park_all(group);
    exhaust();
    assert_ok(
        horae_group_set_limits(group, &(horae_limits){.interval = horae_hours(1), .burst = 2}));
    assert_ok(horae_group_resume(group));
    assert_eventually(horae_group_pending(group) == PARKED - 2);
    assert_ok(horae_group_pause(group, HORAE_FOREVER));
    assert_int_equal(horae_group_cancel(group), PARKED - 2);
    for (size_t i = 0; i < PARKED; i++)
        assert_settled(&parked[i], i < 2, i < 2 ? HORAE_OK : HORAE_CANCELLED);
    horae_group_destroy(group);
    horae_scheduler_destroy(scheduler);
}

static void reschedule_does_not_try_to_allocate(void **state)
{
    (void)state;
    /* Caller-driven, so that no other thread's request is counted. */
    horae_clock *const clock = new_clock(0);
    horae_scheduler *const loop =
        new_scheduler((horae_scheduler_options){.caller_driven = true, .clock = clock});
    horae_executor *const pool = horae_scheduler_executor(loop);
    horae_group *const outer = new_group(pool, (horae_group_options){.interval = horae_seconds(1)});
    horae_group *const inner =
        new_group(pool, (horae_group_options){.ordered = true, .parent = outer});
    for (size_t i = 0; i < PARKED; i++) {
        const horae_job_options job = {.group = i % 3 ? inner : outer,
                                       .run_timeout = horae_hours(i % 2 ? 1 : 0)};
        parked[i] = (offer){0};
        assert_ok(horae_schedule_job(loop, offer_task(&parked[i], false), &job, &parked[i].future));
    }
    assert_ok(horae_scheduler_run_due(loop, 0, NULL));
    assert_settled(&parked[0], 1, HORAE_OK);

    /* Each move hands the turn, or the next start, to a task that was parked. */
    exhaust();
    for (int i = 1; i < PARKED; i++) {
        const horae_duration delays[] = {NOW, horae_days(i), NOW, HORAE_FOREVER, horae_minutes(i)};
        for (size_t j = 0; j < COUNT_OF(delays); j++)
            assert_ok(horae_future_reschedule(parked[i].future, delays[j]));
    }
    assert_int_equal(faults_injected(), 0);
    for (int i = 1; i < PARKED; i++) {
        assert_untouched(&parked[i].record);
        assert_ok(horae_clock_advance(clock, horae_minutes(1)));
        assert_ok(horae_scheduler_run_due(loop, 0, NULL));
        assert_settled(&parked[i], 1, HORAE_OK);
    }
    horae_group_destroy(inner);
    horae_group_destroy(outer);
    horae_scheduler_destroy(loop);
    horae_clock_destroy(clock);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_run_or_are_refused),
        cmocka_unit_test(a_refused_task_is_not_in_its_group),
        cmocka_unit_test(jobs_run_or_are_refused),
        cmocka_unit_test(a_snooze_a_pause_and_an_explanation_lose_nothing),
        accounted_test(a_group_is_paused_changed_and_cancelled_with_nothing_left),
        accounted_test(parked_tasks_are_released),
        accounted_test(a_rate_is_kept),
        accounted_test(reschedule_does_not_try_to_allocate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
