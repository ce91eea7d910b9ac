/* Finding a zone: by name, from TZ, and when the file system or the process is in a poor state. */
#include "cron/zone_load.h"
#include "tests/cron/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TOKYO = 9 * 3600, PARIS_IN_SUMMER = 2 * 3600 };

/* The offset on 1 July 2024, as a job sees it. */
static int64_t offset_in(const char *zone)
{
    horae_cron *cron = must_parse("0 0 1 7 *", zone, HORAE_CRON_DEFAULT);
    const int64_t fire = next_after(cron, utc("2024-01-01"));
    horae_cron_destroy(cron);
    return utc("2024-07-01") - fire;
}

static void assert_refused(const char *zone, const char *reason)
{
    assert_contains(must_refuse("@daily", zone, HORAE_CRON_DEFAULT).message, reason);
}

static void set(const char *variable, const char *value)
{
    assert_int_equal(setenv(variable, value, 1), 0);
}

static path copy_tokyo(const char *directory, const char *name)
{
    return copy_zone("Asia/Tokyo", directory, name);
}

static void names_take_any_case_blanks_and_quotes(void **state)
{
    (void)state;
    assert_int_equal(offset_in("Europe/Paris"), PARIS_IN_SUMMER);
    assert_int_equal(offset_in(" EUROPE/paris\r\n"), PARIS_IN_SUMMER);
    assert_int_equal(offset_in("\"Europe/Paris\"\n"), PARIS_IN_SUMMER);
    assert_int_equal(offset_in(" 'Europe/Paris'"), PARIS_IN_SUMMER);
    assert_refused("'Europe/Paris\"", "write \"Europe/Paris\"");
    assert_int_equal(offset_in("america/argentina/buenos_aires"), -3 * 3600);
    assert_int_equal(offset_in("Etc/GMT-9"), TOKYO);
}

static void an_unknown_name_is_an_error(void **state)
{
    (void)state;
    static const char *const names[] = {
        "",        "Paris",       "Europe",         "europe",
        "Europe/", "Europe/Pari", "Europe/Paris/x", "Europe/Paris x",
        "UTC+2",   "+02:00",      "\033[2J"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_refused(names[i], "unknown");

    char long_name[PATH_MAX + 100] = {0};
    memset(long_name, 'a', sizeof long_name - 1);
    assert_refused(long_name, "unknown");
}

static void a_name_stays_inside_the_zone_directory(void **state)
{
    const path inside = join(*state, "zones"), outside = copy_tokyo(*state, "Outside");
    assert_int_equal(mkdir(inside.string, 0700), 0);
    assert_int_equal(mkdir(join(inside.string, "Area").string, 0700), 0);
    copy_tokyo(inside.string, "Area/City");
    set("TZDIR", inside.string);

    assert_int_equal(offset_in("Area/City"), TOKYO);
    assert_refused("../Outside", "unknown");
    assert_refused("Area/../../Outside", "unknown");
    assert_refused(outside.string, "unknown");
    assert_contains(must_refuse("TZ=../Outside @daily", "UTC", HORAE_CRON_DEFAULT).message,
                    "unknown");
}

static void utc_needs_no_tzdata(void **state)
{
    set("TZDIR", join(*state, "absent").string);
    assert_int_equal(offset_in("UTC"), 0);
    assert_int_equal(offset_in("Etc/UTC"), 0);
    set("TZ", "UTC");
    assert_int_equal(offset_in(NULL), 0);
    assert_refused("Europe/Paris", "tzdata");
}

static void odd_files_are_refused(void **state)
{
    assert_int_equal(mkfifo(join(*state, "Fifo").string, 0600), 0);
    assert_int_equal(truncate(copy_tokyo(*state, "Huge").string, 1 << 30), 0);
    assert_int_equal(truncate(copy_tokyo(*state, "Short").string, 60), 0);
    write_file(join(*state, "Empty").string, "", 0);
    assert_int_equal(symlink("Loop", join(*state, "Loop").string), 0);
    set("TZDIR", *state);

    assert_refused("Fifo", "not a valid TZif");
    assert_refused("Huge", "not a valid TZif");
    assert_refused("Short", "not a valid TZif");
    assert_refused("Empty", "not a valid TZif");
    assert_refused("Loop", "cannot be read");
}

static void a_zone_with_leap_seconds_is_refused(void **state)
{
    /* Version 1: one leap second, one type and one byte of names. */
    const uint8_t file[44 + 6 + 1 + 8] = {
        'T', 'Z', 'i', 'f', [31] = 1, [39] = 1, [43] = 1, [58] = 1};
    write_file(join(*state, "Right").string, file, sizeof file);
    set("TZDIR", *state);
    assert_refused("Right", "leap seconds");
}

static void the_machine_follows_tz(void **state)
{
    const path file = copy_tokyo(*state, "zone");
    char with_colon[PATH_MAX + 1];
    (void)snprintf(with_colon, sizeof with_colon, ":%s", file.string);
    const struct {
        const char *tz;
        int offset;
    } cases[] = {
        {"Asia/Tokyo", TOKYO},
        {":Asia/Tokyo", TOKYO},
        {file.string, TOKYO},
        {with_colon, TOKYO},
        {"", 0},
        {":", 0},
        {"UTC0", 0},
        {"JST-9", TOKYO},
        {"UTC+2", -2 * 3600},
        {"CET-1CEST,M3.5.0,M10.5.0/3", PARIS_IN_SUMMER},
        {"AAA-1BBB", PARIS_IN_SUMMER},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        set("TZ", cases[i].tz);
        assert_int_equal(offset_in(NULL), cases[i].offset);
    }

    set("TZ", "Mars/Olympus");
    assert_refused(NULL, "TZ variable");
    assert_int_equal(offset_in("Asia/Tokyo"), TOKYO);
    set("TZ", join(*state, "absent").string);
    assert_refused(NULL, "unknown");
    assert_int_equal(symlink("nowhere", join(*state, "absent").string), 0);
    assert_refused(NULL, "symbolic link");
    set("TZ", *state);
    assert_refused(NULL, "is a directory");
}

static void without_tz_the_machine_follows_localtime(void **state)
{
    const path localtime = join(*state, "localtime");
    hr_found_zone found;
    assert_int_equal(hr_zone_load_machine(NULL, localtime.string, &found), HR_ZONE_OK);
    assert_int_equal(hr_zone_period(&found.zone, 0).offset, 0);

    assert_int_equal(symlink("zone", localtime.string), 0);
    assert_int_equal(hr_zone_load_machine(NULL, localtime.string, &found), HR_ZONE_BROKEN_LINK);

    copy_tokyo(*state, "zone");
    assert_int_equal(hr_zone_load_machine(NULL, localtime.string, &found), HR_ZONE_OK);
    assert_int_equal(hr_zone_period(&found.zone, 0).offset, TOKYO);
    hr_zone_free(&found.zone);

    assert_int_equal(truncate(localtime.string, 60), 0);
    assert_int_equal(hr_zone_load_machine(NULL, localtime.string, &found), HR_ZONE_CORRUPT);
    assert_int_equal(hr_zone_load_machine(NULL, *state, &found), HR_ZONE_DIRECTORY);

    set("TZ", ":" HR_LOCALTIME);
    const int64_t expected = offset_in(NULL);
    assert_int_equal(unsetenv("TZ"), 0);
    assert_int_equal(offset_in(NULL), expected);
}

static horae_status parse_without_descriptors(const horae_cron_options *options)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}), 0);
    horae_cron *cron;
    const horae_status status = horae_cron_parse("@daily", options, &cron, NULL);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    horae_cron_destroy(cron);
    return status;
}

/* The zone is in a new file, since one that was read before needs no descriptor. */
static void running_out_of_descriptors_is_not_an_unknown_zone(void **state)
{
    copy_zone("Asia/Tokyo", *state, "EST5EDT");
    const path file = join(*state, "EST5EDT");
    set("TZDIR", *state);
    assert_int_equal(parse_without_descriptors(&(horae_cron_options){.zone = "EST5EDT"}),
                     HORAE_NO_MEMORY);
    assert_int_equal(parse_without_descriptors(&(horae_cron_options){.zone = "UTC"}), HORAE_OK);
    set("TZ", "EST5EDT");
    assert_int_equal(parse_without_descriptors(NULL), HORAE_NO_MEMORY);
    set("TZ", file.string);
    assert_int_equal(parse_without_descriptors(NULL), HORAE_NO_MEMORY);
}

static void a_zone_that_was_read_before_is_not_opened_again(void **state)
{
    (void)state;
    horae_cron_destroy(must_parse("@daily", "Asia/Tokyo", HORAE_CRON_DEFAULT));
    assert_int_equal(parse_without_descriptors(&(horae_cron_options){.zone = "Asia/Tokyo"}),
                     HORAE_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(names_take_any_case_blanks_and_quotes),
        scratch_test(an_unknown_name_is_an_error),
        scratch_test(a_name_stays_inside_the_zone_directory),
        scratch_test(utc_needs_no_tzdata),
        scratch_test(odd_files_are_refused),
        scratch_test(a_zone_with_leap_seconds_is_refused),
        scratch_test(the_machine_follows_tz),
        scratch_test(without_tz_the_machine_follows_localtime),
        scratch_test(running_out_of_descriptors_is_not_an_unknown_zone),
        scratch_test(a_zone_that_was_read_before_is_not_opened_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
