/* A series that is dropped between its attempts keeps its turn until its cleanup has returned. */
#include "tests/scheduled/rig.h"

static int fail_attempt(void *arg, horae_run *run)
{
    (void)arg;
    (void)run;
    return 1;
}

static void *shut_down(void *executor)
{
    horae_executor_shutdown(executor);
    return NULL;
}

static void shutdown_starts_no_task_during_the_cleanup_of_the_one_before(void **state)
{
    (void)state;
    START(.threads = 1);
    horae_group *group;
    assert_ok(horae_group_create(rig.executor, &(horae_group_options){.ordered = true}, &group));
    const horae_task first = {.fn = fail_attempt, .arg = &rig.gate, .cleanup = pass_gate};
    const horae_job_options options = {EVERY(60), .retry = POLICY(STEADY(10)), .group = group};
    assert_ok(horae_schedule_job(rig.scheduler, first, &options, NULL));
    logbook *const second = JOB(PLAIN, .group = group);
    horae_group_destroy(group);
    advance(1);
    assert_pending(second, 0);

    const pthread_t closer = spawn(shut_down, rig.executor);
    gate_await(&rig.gate, 1);
    advance(0);
    const int runs_meanwhile = second->record.runs;
    gate_open(&rig.gate);
    pthread_join(closer, NULL);
    assert_int_equal(runs_meanwhile, 0);
    await_done(second);
    assert_done(second, 1, HORAE_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(shutdown_starts_no_task_during_the_cleanup_of_the_one_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
