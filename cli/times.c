/* Reading a time, as people type one or as other programs print one. */
#include <horae/cron.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli/messages.h"
#include "cli/values.h"

/* A time as it was written. */
typedef struct {
    struct tm fields;
    int64_t fraction_ns;
    bool has_offset, has_weekday;
    int offset_seconds;
} written_time;

static bool match(const char *pattern, const char *text, regmatch_t groups[], size_t count)
{
    regex_t compiled;
    allocated(regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE) == 0 ? &compiled : NULL);
    const bool matches = regexec(&compiled, text, count, groups, 0) == 0;
    regfree(&compiled);
    return matches;
}

/* Returns the number that a group of the regular expression matched, or 0 if it matched nothing. */
static int number_in(const char *text, regmatch_t group)
{
    int number = 0;
    for (regoff_t i = group.rm_so; i < group.rm_eo; i++)
        number = number * 10 + (text[i] - '0');
    return number;
}

static int64_t fraction_in(const char *text, regmatch_t group)
{
    int64_t ns = 0;
    for (regoff_t i = 0; i < 9; i++)
        ns = ns * 10 + (group.rm_so + i < group.rm_eo ? text[group.rm_so + i] - '0' : 0);
    return ns;
}

static bool scan_seconds(const char *text, written_time *time)
{
    regmatch_t groups[3];
    if (!match("^@[0-9]{1,15}(\\.([0-9]+))?$", text, groups, COUNT_OF(groups)))
        return false;
    const time_t seconds = strtoll(text + 1, NULL, 10);
    *time = (written_time){.fraction_ns = fraction_in(text, groups[2]), .has_offset = true};
    return gmtime_r(&seconds, &time->fields) != NULL;
}

/* An offset may be followed by its zone's name, as Go, Java and JavaScript print it. */
static bool scan_offset(const char *text, written_time *time)
{
    static const char pattern[] = "^ ?(Z|UTC?|GMT|(UTC|GMT)?([+-])([01][0-9])(:?([0-5][0-9]))?)"
                                  "( [A-Z]{3,5}( m=[+-][0-9.]+)?| \\([^()]+\\)|\\[[^]]+])?$";
    enum { SIGN = 3, HOURS, MINUTES = 6, NAME };
    regmatch_t groups[NAME + 1];
    if (!match(pattern, text, groups, COUNT_OF(groups)))
        return !*text;
    const int offset =
        number_in(text, groups[HOURS]) * 3600 + number_in(text, groups[MINUTES]) * 60;
    const bool west = groups[SIGN].rm_so >= 0 && text[groups[SIGN].rm_so] == '-';
    time->has_offset = true;
    time->offset_seconds = west ? -offset : offset;
    return groups[SIGN].rm_so >= 0 || groups[NAME].rm_so < 0 || text[groups[NAME].rm_so] == '[';
}

/* Reads ISO 8601's extended form (2030-03-01T09:00), with some looser spellings, and its basic form
 * (20300301T0900). */
static bool scan_numbers(const char *text, written_time *time)
{
    static const char extended[] = "^([0-9]{4})[-/]([0-9]{1,2})[-/]([0-9]{1,2})[T ]"
                                   "([0-9]{1,2}):([0-9]{2})(:([0-9]{2})([.,]([0-9]+))?)?";
    static const char basic[] = "^([0-9]{4})([0-9]{2})([0-9]{2})T"
                                "([0-9]{2})([0-9]{2})(([0-9]{2})([.,]([0-9]+))?)?";
    enum { YEAR = 1, MONTH, DAY, HOUR, MINUTE, SECOND = 7, FRACTION = 9 };
    regmatch_t groups[FRACTION + 1];
    if (!match(extended, text, groups, COUNT_OF(groups)) &&
        !match(basic, text, groups, COUNT_OF(groups)))
        return false;
    *time = (written_time){.fields = {.tm_year = number_in(text, groups[YEAR]) - 1900,
                                      .tm_mon = number_in(text, groups[MONTH]) - 1,
                                      .tm_mday = number_in(text, groups[DAY]),
                                      .tm_hour = number_in(text, groups[HOUR]),
                                      .tm_min = number_in(text, groups[MINUTE]),
                                      .tm_sec = number_in(text, groups[SECOND])},
                           .fraction_ns = fraction_in(text, groups[FRACTION])};
    return scan_offset(text + groups[0].rm_eo, time);
}

/* Reads the forms that spell out the month. The names are English, since the command never sets a
 * locale for times. */
static bool scan_words(const char *text, written_time *time)
{
    static const struct {
        const char *format;
        bool is_utc;
    } forms[] = {
        {"%a, %d %b %Y %H:%M:%S", false},   /* HTTP and mail */
        {"%d %b %Y %H:%M:%S", false},       /* mail */
        {"%a, %d-%b-%y %H:%M:%S", false},   /* HTTP's older form */
        {"%a, %d-%b-%Y %H:%M:%S", false},   /* cookies */
        {"%a %b %d %Y %H:%M:%S", false},    /* JavaScript */
        {"%a %b %d %H:%M:%S %Y", false},    /* asctime, and git */
        {"%a %b %d %H:%M:%S UTC %Y", true}, /* date -u */
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        *time =
            (written_time){.has_offset = forms[i].is_utc, .has_weekday = forms[i].format[1] == 'a'};
        const char *const rest = strptime(text, forms[i].format, &time->fields);
        if (rest && (forms[i].is_utc ? !*rest : scan_offset(rest, time)))
            return true;
    }
    return false;
}

static int weekday_of(struct tm fields)
{
    (void)timegm(&fields);
    return fields.tm_wday;
}

/* Whether the date and time exist. timegm alone would turn the 30th of February into a day in
 * March. */
static bool is_on_the_calendar(const struct tm *fields)
{
    struct tm made = *fields;
    (void)timegm(&made);
    return made.tm_mon == fields->tm_mon && made.tm_mday == fields->tm_mday &&
           made.tm_hour == fields->tm_hour && made.tm_min == fields->tm_min;
}

/* Converts a local time in `zone` to Unix nanoseconds. It writes the time as a cron expression that
 * fires once, and asks horae when that is. */
static int64_t place_in_zone(const struct tm *fields, const char *zone)
{
    char once[64];
    horae_cron *cron;
    horae_cron_error error;
    horae_wall_time time;
    (void)strftime(once, sizeof once, "%S %M %H %d %m ? %Y", fields);
    if (horae_cron_parse(once, &(horae_cron_options){.zone = zone}, &cron, &error) != HORAE_OK)
        refuse("--at with --zone: %s", error.message);
    const bool found = horae_cron_next(cron, (horae_wall_time){INT64_MIN}, &time);
    horae_cron_destroy(cron);
    if (!found)
        refuse("--at: that time never comes in that zone");
    return time.unix_ns;
}

static const char *check_time(const written_time *time, const char *zone)
{
    const int year = time->fields.tm_year + 1900;
    if (year < 1970 || year > 2199)
        return "the year must be from 1970 to 2199, and a number after @ is in seconds";
    if (!is_on_the_calendar(&time->fields))
        return "there is no such date or time of day";
    if (time->has_weekday && time->fields.tm_wday != weekday_of(time->fields))
        return "that date falls on another day of the week";
    if (time->has_offset && zone)
        return "it says its own offset from UTC, so leave out --zone";
    if (!time->has_offset && !zone)
        return "say which zone it is in: end it with Z or an offset such as +01:00, or add --zone";
    return NULL;
}

horae_wall_time read_time(const char *text, const char *zone)
{
    char *const tidy = tidied(text);
    written_time time;
    const bool scanned =
        scan_seconds(tidy, &time) || scan_numbers(tidy, &time) || scan_words(tidy, &time);
    free(tidy);
    const char *const fault =
        scanned ? check_time(&time, zone)
                : "write the year first and a 24-hour time of day, such as 2030-03-01T09:00Z or "
                  "'2030-03-01 21:00 +01:00', or an HTTP date, or @SECONDS since 1970";
    if (fault)
        refuse("--at %s: %s", quoted(text), fault);
    const int64_t ns = zone ? place_in_zone(&time.fields, zone)
                            : horae_seconds(timegm(&time.fields) - time.offset_seconds).ns;
    return (horae_wall_time){ns + time.fraction_ns};
}
