/* The C library converts only to the zone in TZ, which threads cannot safely change, and it does
 * not know all the names that horae takes. So the minute, the hour and the weekday in a zone are
 * found by asking horae which cron expressions match the time there. */
#include "cli/page/zone.h"

#include <horae/cron.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { MINUTES_IN_WEEK = 7 * 24 * 60 };

/* Finds the value that one cron field has in `zone` at `minute`, by bisection. `before` and `after`
 * are the rest of the expression, and the field's values are below `count`. Returns -1 if the
 * expression or the zone is refused.
 *
 * Each expression has a wildcard for its minute or its hour, so it follows the clock through a
 * change of daylight saving time. */
static int find_field(const char *zone, int64_t minute, const char *before, const char *after,
                      int count)
{
    const horae_wall_time start = {minute * horae_minutes(1).ns};
    int low = 0, high = count - 1;
    while (low < high) {
        const int middle = (low + high) / 2;
        char expression[40];
        horae_cron *cron;
        horae_wall_time next;
        (void)snprintf(expression, sizeof expression, "%s0-%d%s", before, middle, after);
        if (horae_cron_parse(expression, &(horae_cron_options){.zone = zone}, &cron, NULL) !=
            HORAE_OK)
            return -1;
        if (horae_cron_next(cron, (horae_wall_time){start.unix_ns - 1}, &next) &&
            next.unix_ns == start.unix_ns)
            high = middle;
        else
            low = middle + 1;
        horae_cron_destroy(cron);
    }
    return low;
}

/* How many minutes the zone is ahead of UTC. */
static bool find_offset(const char *zone, int64_t minute, int64_t *offset)
{
    const int minutes = find_field(zone, minute, "", " * * * *", 60);
    const int hours = find_field(zone, minute, "* ", " * * *", 24);
    const int days = find_field(zone, minute, "* * * * ", "", 7);
    const int64_t local = (days * 24 + hours) * 60 + minutes;
    const int64_t utc = (minute + 4 * 24 * 60) % MINUTES_IN_WEEK; /* 1970 began on a Thursday */
    *offset = (local - utc + MINUTES_IN_WEEK * 3 / 2) % MINUTES_IN_WEEK - MINUTES_IN_WEEK / 2;
    return minutes >= 0 && hours >= 0 && days >= 0;
}

/* Returns the job's zone. A zone at the start of its cron expression overrides `job->zone`. */
static phrase zone_of(const horae_stored_job *job)
{
    phrase zone = {"UTC"};
    const char *const prefix = job->cron ? strstr(job->cron, "TZ=") : NULL;
    if (prefix) {
        const char *const name = prefix + strlen("TZ=");
        (void)snprintf(zone.text, sizeof zone.text, "%.*s", (int)strcspn(name, " \t\r\n"), name);
    } else if (job->cron && job->zone) {
        (void)snprintf(zone.text, sizeof zone.text, "%s", job->zone);
    }
    return zone;
}

phrase time_in_zone(const horae_stored_job *job, horae_wall_time time)
{
    phrase zone = zone_of(job);
    int64_t offset = 0;
    if (strcmp(zone.text, "UTC") == 0 || time.unix_ns < 0 ||
        !find_offset(zone.text, time.unix_ns / horae_minutes(1).ns, &offset)) {
        zone = (phrase){"UTC"};
        offset = 0;
    }
    const time_t seconds = time.unix_ns / horae_seconds(1).ns + offset * 60;
    struct tm fields;
    char date[32];
    gmtime_r(&seconds, &fields);
    (void)strftime(date, sizeof date, fields.tm_sec ? "%a %d %b %Y, %T" : "%a %d %b %Y, %R",
                   &fields);
    phrase self;
    (void)snprintf(self.text, sizeof self.text, "%s %.47s", date, zone.text);
    return self;
}
