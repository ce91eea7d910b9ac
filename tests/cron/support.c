#include "tests/cron/support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

horae_cron *must_parse(const char *expression, const char *zone, horae_cron_dialect dialect)
{
    const horae_cron_options options = {.zone = zone, .dialect = dialect};
    horae_cron *cron;
    horae_cron_error error;
    if (horae_cron_parse(expression, &options, &cron, &error) != HORAE_OK)
        fail_msg("\"%s\" in dialect %d: %s", expression, dialect, error.message);
    return cron;
}

horae_cron_error must_refuse(const char *expression, const char *zone, horae_cron_dialect dialect)
{
    const horae_cron_options options = {.zone = zone, .dialect = dialect};
    horae_cron *cron;
    horae_cron_error error;
    if (horae_cron_parse(expression, &options, &cron, &error) != HORAE_INVALID)
        fail_msg("\"%s\" in dialect %d and zone %s was not refused", expression, dialect,
                 zone ? zone : "NULL");
    assert_null(cron);
    assert_true(error.offset <= strlen(expression));
    assert_between(strlen(error.message), 1, sizeof error.message - 2);
    for (const char *c = error.message; *c; c++)
        assert_between(*c, ' ', '~');
    return error;
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in: %s", part, text);
}

int64_t next_after(const horae_cron *cron, int64_t after)
{
    horae_wall_time next;
    if (!horae_cron_next(cron, (horae_wall_time){after * 1000000000}, &next))
        return NEVER;
    assert_int_equal(next.unix_ns % 1000000000, 0);
    return next.unix_ns / 1000000000;
}

int64_t utc(const char *text)
{
    long part[6] = {0};
    for (size_t i = 0; i < COUNT_OF(part) && *text; i++) {
        char *end;
        part[i] = strtol(text, &end, 10);
        text = *end ? end + 1 : end;
    }
    return timegm(&(struct tm){.tm_year = (int)part[0] - 1900,
                               .tm_mon = (int)part[1] - 1,
                               .tm_mday = (int)part[2],
                               .tm_hour = (int)part[3],
                               .tm_min = (int)part[4],
                               .tm_sec = (int)part[5]});
}

const char *zone_directory(void)
{
    const char *directory = getenv("TZDIR");
    return directory && *directory ? directory : "/usr/share/zoneinfo";
}

void read_file(const char *name, file_bytes *file)
{
    FILE *stream = fopen(name, "rb");
    assert_non_null(stream);
    file->size = fread(file->data, 1, sizeof file->data, stream);
    assert_int_equal(fclose(stream), 0);
}

void write_file(const char *name, const void *data, size_t size)
{
    FILE *stream = fopen(name, "wb");
    assert_non_null(stream);
    assert_int_equal(fwrite(data, 1, size, stream), size);
    assert_int_equal(fclose(stream), 0);
}

path join(const char *directory, const char *name)
{
    path joined;
    assert_between(snprintf(joined.string, sizeof joined.string, "%s/%s", directory, name), 1,
                   sizeof joined.string - 1);
    return joined;
}

path copy_zone(const char *zone, const char *directory, const char *name)
{
    file_bytes file;
    const path copy = join(directory, name);
    read_file(join(zone_directory(), zone).string, &file);
    write_file(copy.string, file.data, file.size);
    return copy;
}

static path scratch;
static struct {
    const char *name;
    char *value;
} saved[] = {{"TZ", NULL}, {"TZDIR", NULL}};

int make_scratch(void **state)
{
    for (size_t i = 0; i < COUNT_OF(saved); i++) {
        const char *value = getenv(saved[i].name);
        saved[i].value = value ? strdup(value) : NULL;
    }
    const char *parent = getenv("TEST_TMPDIR");
    scratch = join(parent ? parent : "/tmp", "horae-cron-XXXXXX");
    *state = mkdtemp(scratch.string);
    return *state ? 0 : -1;
}

static int remove_entry(const char *name, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(name);
}

int remove_scratch(void **state)
{
    for (size_t i = 0; i < COUNT_OF(saved); i++) {
        if (saved[i].value)
            setenv(saved[i].name, saved[i].value, 1);
        else
            unsetenv(saved[i].name);
        free(saved[i].value);
    }
    return nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
