/* A cron job's jitter, across jobs and across restarts of the program. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/scheduled/both_ways.h"

enum { JOBS = 40 };

typedef enum { SEEDED, NAMED, NAMELESS } job_kind;

/* Nightly at 02:00, with an hour of jitter. */
static logbook *nightly(job_kind kind, int number)
{
    static char names[JOBS][16];
    (void)snprintf(names[number], sizeof names[number], "job %d", number);
    return JOB(LOG(.name = kind == NAMED ? names[number] : NULL), CRON("0 2 * * *"),
               .jitter = horae_hours(1), .seed = kind == SEEDED ? (uint64_t)number + 1 : 0);
}

/* One life of the program, an hour long. Adds each job's runs, and returns how many there were. */
static int live_once(job_kind kind, int64_t from, int runs[JOBS])
{
    logbook *logs[JOBS];
    START_EITHER();
    set_wall(from);
    for (int i = 0; i < JOBS; i++)
        logs[i] = nightly(kind, i);
    live(HOUR);
    int total = 0;
    for (int i = 0; i < JOBS; i++) {
        if (logs[i]->record.runs > 0)
            assert_slots(logs[i], 2 * HOUR);
        runs[i] += logs[i]->record.runs;
        total += logs[i]->record.runs;
    }
    assert_int_equal(close_rig(NULL), 0);
    return total;
}

static void check_restart_at_half_past_two(job_kind kind)
{
    int runs[JOBS] = {0};
    assert_between(live_once(kind, 90 * MINUTE, runs), 1, JOBS - 1);
    live_once(kind, 150 * MINUTE, runs);
    for (int i = 0; i < JOBS; i++)
        assert_int_equal(runs[i], 1);
}

static void a_restart_in_the_window_loses_and_repeats_no_seeded_run(void **state)
{
    (void)state;
    check_restart_at_half_past_two(SEEDED);
}

static void nor_does_it_with_no_seed(void **state)
{
    (void)state;
    check_restart_at_half_past_two(NAMED);
    check_restart_at_half_past_two(NAMELESS);
}

static int64_t delay_of(const logbook *log)
{
    return horae_future_delay(log->future).ns;
}

static void shifts_differ_between_jobs_even_if_nothing_else_does(void **state)
{
    (void)state;
    START(.caller_driven = true);
    int64_t delays[2 * JOBS];
    for (int i = 0; i < 2 * JOBS; i++) {
        delays[i] = delay_of(nightly(i < JOBS ? NAMED : NAMELESS, i % JOBS));
        assert_between(delays[i], 2 * HOUR * SECOND, 3 * HOUR * SECOND - 1);
        for (int j = 0; j < i; j++)
            assert_int_not_equal(delays[i], delays[j]);
    }
}

static void a_named_job_keeps_its_shift_when_others_come_first(void **state)
{
    (void)state;
    START(.caller_driven = true);
    const int64_t alone = delay_of(nightly(NAMED, 0));
    assert_int_equal(close_rig(NULL), 0);
    START(.caller_driven = true);
    nightly(NAMED, 1);
    nightly(NAMELESS, 2);
    assert_int_equal(delay_of(nightly(NAMED, 0)), alone);
}

static void a_job_that_is_ended_and_set_up_again_keeps_its_shift(void **state)
{
    (void)state;
    START(.caller_driven = true);
    logbook *const old = nightly(NAMED, 0);
    const int64_t before = delay_of(old);
    assert_ok(horae_series_end(old->future)); /* its future is still held */
    assert_int_equal(delay_of(nightly(NAMED, 0)), before);
}

static const char *program;

static int print_a_delay(void)
{
    START(.caller_driven = true);
    printf("%lld\n", (long long)delay_of(nightly(NAMELESS, 0)));
    return close_rig(NULL);
}

static void another_process_of_the_program_gets_the_same_shift(void **state)
{
    (void)state;
    if (is_emulated()) /* it cannot start itself */
        skip();
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    const pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execl(program, program, "print", (char *)NULL);
        _exit(1);
    }
    close(ends[1]);
    char text[32] = "";
    assert_true(read(ends[0], text, sizeof text - 1) > 0);
    assert_int_equal(waitpid(child, NULL, 0), child);
    close(ends[0]);
    START(.caller_driven = true);
    assert_int_equal(delay_of(nightly(NAMELESS, 0)), strtoll(text, NULL, 10));
}

int main(int argc, char **argv)
{
    program = argv[0];
    if (argc > 1)
        return print_a_delay();
    const struct CMUnitTest tests[] = {
        both_ways(a_restart_in_the_window_loses_and_repeats_no_seeded_run),
        both_ways(nor_does_it_with_no_seed),
        rig_test(shifts_differ_between_jobs_even_if_nothing_else_does),
        rig_test(a_named_job_keeps_its_shift_when_others_come_first),
        rig_test(a_job_that_is_ended_and_set_up_again_keeps_its_shift),
        rig_test(another_process_of_the_program_gets_the_same_shift),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
