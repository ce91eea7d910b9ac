/* Running cron jobs whose zone changes on disk. In January Tokyo is 9 hours ahead of London. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/scheduled/both_ways.h"

static const char *zoneinfo = "/usr/share/zoneinfo";
static char folder[PATH_MAX / 2], zone_file[PATH_MAX], next_file[PATH_MAX];

static const char *installed(const char *zone)
{
    static char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", zoneinfo, zone);
    return path;
}

/* Both replace `zone_file` in one step, as a package manager and timedatectl do. */
static void install_part_of(const char *zone, size_t most)
{
    static char bytes[1 << 14];
    FILE *const from = fopen(installed(zone), "rb");
    assert_non_null(from);
    const size_t size = fread(bytes, 1, most < sizeof bytes ? most : sizeof bytes, from);
    (void)fclose(from);
    FILE *const to = fopen(next_file, "wb");
    assert_non_null(to);
    assert_int_equal(fwrite(bytes, 1, size, to), size);
    assert_int_equal(fclose(to), 0);
    assert_int_equal(rename(next_file, zone_file), 0);
}

static void link_to(const char *zone)
{
    assert_int_equal(symlink(installed(zone), next_file), 0);
    assert_int_equal(rename(next_file, zone_file), 0);
}

static void install(const char *zone)
{
    install_part_of(zone, SIZE_MAX);
}

/* The zone is both "Here" and the machine's. */
static int make_folder(void **state)
{
    (void)state;
    const char *const parent = getenv("TEST_TMPDIR");
    (void)snprintf(folder, sizeof folder, "%s/horae-zone-XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(folder))
        return -1;
    (void)snprintf(zone_file, sizeof zone_file, "%s/Here", folder);
    (void)snprintf(next_file, sizeof next_file, "%s/next", folder);
    return setenv("TZDIR", folder, 1) || setenv("TZ", zone_file, 1);
}

static int remove_folder(void **state)
{
    (void)state;
    unlink(zone_file);
    return rmdir(folder);
}

static logbook *in_zone(const char *expression, const char *zone)
{
    logbook *const log = PLAIN;
    assert_ok(horae_schedule_cron(rig.scheduler, task_of(log), expression, zone, &log->future));
    return log;
}

static void a_job_follows_a_tzdata_update_within_the_hour(void **state)
{
    (void)state;
    install("Asia/Tokyo");
    START_EITHER();
    logbook *const log = in_zone("0 9 * * *", "Here");
    live(DAY + MINUTE);
    install("Europe/London");
    live(HOUR);
    assert_due_in(log, 8 * HOUR - MINUTE);
    live(DAY);
    assert_walls(log, DAY, DAY + 9 * HOUR);
}

static void a_job_follows_the_machine_to_another_zone_and_back(void **state)
{
    (void)state;
    link_to("Asia/Tokyo");
    START_EITHER();
    logbook *const log = in_zone("0 9 * * *", NULL);
    live(DAY + 7 * HOUR + 59 * MINUTE);
    link_to("Europe/London");
    live(2 * HOUR);
    link_to("Asia/Tokyo");
    live(DAY);
    assert_walls(log, DAY, DAY + 9 * HOUR, 2 * DAY);
}

static void a_slot_of_the_old_rules_is_given_up(void **state)
{
    (void)state;
    install("Asia/Tokyo");
    START_EITHER();
    logbook *const log = in_zone("0 11 * * *", "Here");
    live(MINUTE);
    install("Europe/London");
    live(DAY);
    assert_walls(log, 11 * HOUR);
}

static void a_paused_job_resumes_under_the_new_rules(void **state)
{
    (void)state;
    install("Asia/Tokyo");
    START_EITHER();
    logbook *const log = in_zone("0 9 * * *", "Here");
    assert_ok(horae_series_pause(log->future));
    install("Europe/London");
    live(HOUR);
    assert_ok(horae_series_resume(log->future));
    assert_due_in(log, 8 * HOUR);
}

static void a_job_that_comes_after_the_last_has_gone_follows_too(void **state)
{
    (void)state;
    install("Asia/Tokyo");
    START_EITHER();
    assert_ok(horae_series_end(in_zone("0 9 * * *", "Here")->future));
    live(3 * HOUR);
    logbook *const log = in_zone("0 9 * * *", "Here");
    install("Europe/London");
    live(HOUR);
    assert_due_in(log, 5 * HOUR);
}

static void an_unreadable_file_leaves_the_old_rules_until_it_is_mended(void **state)
{
    (void)state;
    install("Asia/Tokyo");
    START_EITHER();
    logbook *const named = in_zone("0 9 * * *", "Here");
    logbook *const local = in_zone("0 9 * * *", NULL);
    install_part_of("Europe/London", 100);
    live(DAY);
    link_to("No/Such_Zone");
    live(DAY);
    assert_int_equal(unlink(zone_file), 0);
    live(DAY);
    install("Europe/London");
    live(DAY);
    assert_walls(named, DAY, 2 * DAY, 3 * DAY, 3 * DAY + 9 * HOUR);
    assert_walls(local, DAY, 2 * DAY, 3 * DAY, 3 * DAY + 9 * HOUR);
}

static void a_cron_that_the_user_holds_does_not_change(void **state)
{
    (void)state;
    install("Asia/Tokyo");
    START_EITHER();
    const horae_cron *const held = utc_cron("CRON_TZ=Here 0 9 * * *");
    logbook *const early = JOB(PLAIN, .trigger = HORAE_TRIGGER_CRON, .cron = held);
    install("Europe/London");
    live(HOUR);
    logbook *const late = JOB(PLAIN, .trigger = HORAE_TRIGGER_CRON, .cron = held);
    live(HOUR);
    assert_due_in(early, 7 * HOUR);
    assert_due_in(late, 7 * HOUR);
    horae_wall_time next;
    assert_true(horae_cron_next(held, wall_time(HOUR), &next));
    assert_int_equal(next.unix_ns, wall_time(DAY).unix_ns);
}

/* Each job parses its own expression. */
static void a_job_in_new_york_costs_under_a_kilobyte(void **state)
{
    (void)state;
    enum { JOBS = 5000 };
    install("America/New_York");
    START(.caller_driven = true);
    in_zone("0 9 * * *", "Here");
    const int64_t before = allocated_bytes();
    if (before == 0)
        skip();
    for (int i = 0; i < JOBS; i++)
        assert_ok(horae_schedule_cron(rig.scheduler, (horae_task){.fn = succeed}, "0 9 * * *",
                                      "Here", NULL));
    assert_between((allocated_bytes() - before) / JOBS, 0, 1023);
}

int main(void)
{
    static char given[PATH_MAX / 2];
    const char *const directory = getenv("TZDIR");
    if (directory && *directory) {
        (void)snprintf(given, sizeof given, "%s", directory);
        zoneinfo = given;
    }
    const struct CMUnitTest tests[] = {
        both_ways(a_job_follows_a_tzdata_update_within_the_hour),
        both_ways(a_job_follows_the_machine_to_another_zone_and_back),
        both_ways(a_slot_of_the_old_rules_is_given_up),
        both_ways(a_paused_job_resumes_under_the_new_rules),
        both_ways(a_job_that_comes_after_the_last_has_gone_follows_too),
        both_ways(an_unreadable_file_leaves_the_old_rules_until_it_is_mended),
        both_ways(a_cron_that_the_user_holds_does_not_change),
        rig_test(a_job_in_new_york_costs_under_a_kilobyte),
    };
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
