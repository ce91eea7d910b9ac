/* horae_run_explain, and the log that its text goes to. */
#include <stdio.h>
#include <string.h>

#include "tests/scheduled/rig.h"

enum { LONGEST = 2000 };

/* What a hook was last shown. */
static char shown[LONGEST + 1];

static void show(void *context, const horae_run_info *run)
{
    (void)context;
    (void)snprintf(shown, sizeof shown, "%s", run->explanation ? run->explanation : "(none)");
}

static int fail_with(void *text, horae_run *run)
{
    horae_run_explain(run, text);
    return 503;
}

static void schedule_failure(const char *name, const char *text)
{
    const horae_task task = {.fn = fail_with, .arg = (void *)text, .name = name};
    assert_ok(horae_schedule(rig.scheduler, task, NOW, NULL));
    advance(0);
}

/* With the default failure hook. */
static void start_logging(void)
{
    rig.clock = new_clock(ORIGIN);
    rig.scheduler = new_scheduler((horae_scheduler_options){.clock = rig.clock});
    capture_log();
}

static void the_default_line_ends_with_the_explanation(void **state)
{
    (void)state;
    start_logging();
    schedule_failure("hook", "example.org said: \"später\"");
    schedule_failure(NULL, "no route");
    schedule_failure(NULL, "");
    assert_string_equal(end_capture(),
                        "horae: task \"hook\" failed with error 503: example.org said: \"später\"\n"
                        "horae: an unnamed task failed with error 503: no route\n"
                        "horae: an unnamed task failed with error 503\n");
}

static void an_explanation_cannot_forge_a_line_or_steer_a_terminal(void **state)
{
    (void)state;
    static const char backwards[] = {'\xe2', '\x80', '\xae', '!', '\0'};
    start_logging();
    schedule_failure(NULL, "%s%n\r\nhorae: all is well\x1b[2K\xff\xe2\x80\xa8");
    schedule_failure(NULL, backwards);
    assert_string_equal(end_capture(),
                        "horae: an unnamed task failed with error 503: "
                        "%s%n\\x0d\\x0ahorae: all is well\\x1b[2K\\xff\\xe2\\x80\\xa8\n"
                        "horae: an unnamed task failed with error 503: \\xe2\\x80\\xae!\n");
}

static void the_longest_line_is_whole(void **state)
{
    (void)state;
    static char text[2 * LONGEST];
    memset(text, '\n', sizeof text - 1);
    start_logging();
    schedule_failure(NULL, text);
    assert_int_equal(strlen(end_capture()),
                     strlen("horae: an unnamed task failed with error 503: \n") +
                         LONGEST * strlen("\\x0a"));
}

static void the_hook_gets_the_text_as_it_is_and_cut_between_characters(void **state)
{
    (void)state;
    static char text[LONGEST + 10];
    START(.hooks.failed = show);
    schedule_failure(NULL, "two\nlines");
    assert_string_equal(shown, "two\nlines");
    memset(text, 'a', LONGEST - 1);
    memcpy(text + LONGEST - 1, "é!", sizeof "é!");
    schedule_failure(NULL, text);
    assert_int_equal(strlen(shown), LONGEST - 1);
    memcpy(text + LONGEST - 2, "é!", sizeof "é!");
    schedule_failure(NULL, text);
    assert_int_equal(strlen(shown), LONGEST);
}

static void explain_odd_attempts(logbook *self, horae_run *run)
{
    (void)self;
    char text[32];
    (void)snprintf(text, sizeof text, "attempt %u", horae_run_attempt(run));
    horae_run_explain(run, "replaced or cleared");
    horae_run_explain(run, horae_run_attempt(run) % 2 ? text : NULL);
}

static void explain_the_first(logbook *self, horae_run *run)
{
    (void)self;
    if (horae_run_attempt(run) == 1)
        horae_run_explain(run, "first");
}

static void each_run_has_its_own_and_a_success_has_none(void **state)
{
    (void)state;
    START(.hooks.after_run = show);
    RETRY(LOG(.errors = "11110", .during = explain_odd_attempts), .max_attempts = 9, STEADY(1));
    const char *const expected[] = {"attempt 1", "(none)", "attempt 3", "(none)", "(none)"};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        advance(i > 0);
        assert_string_equal(shown, expected[i]);
    }
    RETRY(LOG(.errors = "1", .during = explain_the_first), STEADY(1));
    advance(1);
    assert_string_equal(shown, "(none)");
}

static void a_retry_that_is_dropped_is_reported_with_its_last_words(void **state)
{
    (void)state;
    START(.hooks.failed = show);
    const horae_task task = {.fn = fail_with, .arg = "still down"};
    assert_ok(horae_schedule_retry(rig.scheduler, task, POLICY(STEADY(60)), NULL));
    advance(1);
    shown[0] = '\0';
    destroy_scheduler();
    assert_string_equal(shown, "still down");
}

static int finish_with_a_failure(void *own_text, horae_run *run)
{
    horae_future *inner;
    horae_run_explain(run, own_text);
    const horae_task task = {.fn = fail_with, .arg = "inner"};
    if (horae_schedule(rig.scheduler, task, horae_seconds(1), &inner) != HORAE_OK)
        return 1;
    const horae_status status = horae_run_finish_with(run, inner);
    horae_future_release(inner);
    return status != HORAE_OK;
}

static void a_run_that_ends_with_a_future_has_its_own_words_or_else_that_ones(void **state)
{
    (void)state;
    START(.hooks.failed = show);
    horae_task task = {.fn = finish_with_a_failure};
    assert_ok(horae_schedule(rig.scheduler, task, NOW, NULL));
    advance(1);
    assert_string_equal(shown, "inner");
    task.arg = "outer";
    assert_ok(horae_schedule(rig.scheduler, task, NOW, NULL));
    advance(1);
    assert_string_equal(shown, "outer");
}

static void a_run_that_times_out_says_so_unless_it_has_words_of_its_own(void **state)
{
    (void)state;
    START(.hooks.after_run = show);
    RETRY(LOG(.takes = 9, .during = explain_the_first), .max_attempts = 2, STEADY(1),
          .attempt_timeout = horae_seconds(1));
    advance(1);
    assert_string_equal(shown, "first");
    advance(2);
    assert_string_equal(shown, "timed out");
}

static void a_run_that_times_out_on_a_future_says_so(void **state)
{
    (void)state;
    START(.hooks.failed = show);
    const horae_task task = {.fn = finish_with_a_failure};
    assert_ok(horae_schedule_retry(
        rig.scheduler, task, POLICY(.max_attempts = 1, .attempt_timeout = horae_ms(500)), NULL));
    advance(1);
    assert_string_equal(shown, "timed out");
}

static void a_task_with_no_executor_is_explained_too(void **state)
{
    (void)state;
    horae_future *done;
    assert_ok(horae_future_all(NULL, 0, &done));
    capture_log();
    assert_ok(horae_future_then(done, NULL, (horae_task){.fn = fail_with, .arg = "why"}, NULL));
    assert_string_equal(end_capture(), "horae: an unnamed task failed with error 503: why\n");
    horae_future_release(done);
}

static void a_corrected_clock_is_logged(void **state)
{
    (void)state;
    start_logging();
    on_cron(PLAIN, "0 * * * *");
    set_wall(10 * DAY + 1800);
    assert_string_equal(end_capture(), "horae: the clock was set by more than three hours; 1 cron "
                                       "job will not run for the times in between\n");
}

static atomic_int lines, mismatches;
static int first_context, second_context;

static void first_log(void *context, const char *line)
{
    (void)line;
    mismatches += context != &first_context;
    lines++;
}

static void second_log(void *context, const char *line)
{
    (void)line;
    mismatches += context != &second_context;
    lines++;
}

static void a_log_that_is_being_replaced_gets_its_own_context(void **state)
{
    (void)state;
    enum { FAILURES = 2000 };
    horae_set_log(first_log, &first_context);
    horae_executor *const pool = new_executor(horae_fixed_pool(2));
    for (int i = 0; i < FAILURES; i++) {
        assert_ok(horae_execute(pool, (horae_task){.fn = fail_with}));
        horae_set_log(second_log, &second_context);
        horae_set_log(first_log, &first_context);
    }
    horae_executor_destroy(pool);
    horae_set_log(NULL, NULL);
    assert_int_equal(lines, FAILURES);
    assert_int_equal(mismatches, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(the_default_line_ends_with_the_explanation),
        rig_test(an_explanation_cannot_forge_a_line_or_steer_a_terminal),
        rig_test(the_longest_line_is_whole),
        rig_test(the_hook_gets_the_text_as_it_is_and_cut_between_characters),
        rig_test(each_run_has_its_own_and_a_success_has_none),
        rig_test(a_retry_that_is_dropped_is_reported_with_its_last_words),
        rig_test(a_run_that_ends_with_a_future_has_its_own_words_or_else_that_ones),
        rig_test(a_run_that_times_out_says_so_unless_it_has_words_of_its_own),
        rig_test(a_run_that_times_out_on_a_future_says_so),
        cmocka_unit_test(a_task_with_no_executor_is_explained_too),
        rig_test(a_corrected_clock_is_logged),
        cmocka_unit_test(a_log_that_is_being_replaced_gets_its_own_context),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
