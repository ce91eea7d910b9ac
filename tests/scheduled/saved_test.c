/* A series that is kept outside the scheduler: restored, stepped and saved again. */
#include "scheduled/external.h"
#include "tests/scheduled/rig.h"

static const int64_t ONE_HOUR = 3600 * HR_SECOND;
static const int64_t MIDNIGHT = 1800057600 * HR_SECOND;

static hr_series_rules rules_for(const horae_cron *cron, int64_t period)
{
    hr_series_rules rules = {.cron = cron, .period = period, .late = HORAE_LATE_MERGE};
    hr_backoff_init(&rules.backoff,
                    &(horae_retry_policy){.first_backoff = horae_seconds(1), .no_jitter = true});
    return rules;
}

static horae_cron *hourly(void)
{
    horae_cron *cron;
    assert_ok(horae_cron_parse("@hourly", &(horae_cron_options){.zone = "UTC"}, &cron, NULL));
    return cron;
}

/* Restores a series whose tick is at midnight, and begins its first attempt then. */
static void begin_at_midnight(hr_external_series *series, const hr_series_rules *rules)
{
    hr_attempt_plan plan;
    hr_series_restore(series, rules, &(hr_saved_series){.due = MIDNIGHT, .slot = MIDNIGHT},
                      MIDNIGHT);
    assert_int_equal(hr_series_begin(series, MIDNIGHT, &plan), HR_ATTEMPT_BEGUN);
    assert_int_equal(plan.tick, MIDNIGHT);
}

/* Also discards the series. */
static hr_saved_series end_and_save(hr_external_series *series, horae_status status, int64_t now)
{
    hr_saved_series saved;
    hr_series_end(series, status, (hr_advice){0}, now);
    assert_int_equal(hr_series_save(series, now, &saved), HR_SERIES_GOES_ON);
    hr_series_discard(series);
    return saved;
}

static void a_series_starts_afresh_if_the_clock_is_corrected_during_a_run(void **state)
{
    (void)state;
    horae_cron *const cron = hourly();
    const hr_series_rules rules[] = {rules_for(cron, 0), rules_for(NULL, ONE_HOUR)};
    const int64_t now = MIDNIGHT - 4 * ONE_HOUR;
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        hr_external_series series = {0};
        begin_at_midnight(&series, &rules[i]);
        const hr_saved_series saved = end_and_save(&series, HORAE_OK, now);
        assert_int_equal(saved.slot, 0);
        assert_int_equal(saved.due, now + rules[i].period);
    }
    horae_cron_destroy(cron);
}

static void a_copy_of_a_series_shares_neither_its_calendar_nor_its_retries(void **state)
{
    (void)state;
    horae_cron *const cron = hourly();
    const hr_series_rules rules = rules_for(cron, 0);
    hr_external_series series = {0};
    hr_external_series copy;
    begin_at_midnight(&series, &rules);
    horae_cron_destroy(cron);

    hr_series_duplicate(&copy, &series);
    assert_ptr_equal(hr_series_retries(&copy.series), &copy.retries);
    assert_int_equal(end_and_save(&copy, HORAE_OK, MIDNIGHT).due, MIDNIGHT + ONE_HOUR);

    const hr_saved_series saved = end_and_save(&series, HORAE_FAILED, MIDNIGHT);
    assert_true(saved.has_tick);
    assert_int_equal(saved.slot, MIDNIGHT);
    assert_int_equal(saved.due, MIDNIGHT + HR_SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_series_starts_afresh_if_the_clock_is_corrected_during_a_run),
        cmocka_unit_test(a_copy_of_a_series_shares_neither_its_calendar_nor_its_retries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
