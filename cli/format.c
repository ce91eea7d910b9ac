#include "cli/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

static const struct {
    horae_duration size;
    const char *name;
} units[] = {{HORAE_DAYS_INIT(1), "d"},    {HORAE_HOURS_INIT(1), "h"}, {HORAE_MINUTES_INIT(1), "m"},
             {HORAE_SECONDS_INIT(1), "s"}, {HORAE_MS_INIT(1), "ms"},   {HORAE_US_INIT(1), "us"}};

/* This avoids snprintf, which would take much of the time of a list with millions of numbers. */
phrase format_number(uint64_t number)
{
    phrase self = {""};
    size_t length = 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10)
        length++;
    for (; length > 0; number /= 10)
        self.text[--length] = (char)('0' + number % 10);
    return self;
}

phrase format_error(int error)
{
    phrase self;
    (void)snprintf(self.text, sizeof self.text, "%d", error);
    return self;
}

phrase format_time(horae_wall_time time)
{
    const time_t seconds = time.unix_ns / horae_seconds(1).ns;
    struct tm fields;
    phrase self;
    (void)strftime(self.text, sizeof self.text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&seconds, &fields));
    return self;
}

phrase format_duration(horae_duration duration)
{
    phrase self = {"0s"};
    size_t length = 0;
    int64_t left = duration.ns;
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        if (left >= units[i].size.ns)
            length += (size_t)snprintf(self.text + length, sizeof self.text - length,
                                       "%" PRId64 "%s", left / units[i].size.ns, units[i].name);
        left %= units[i].size.ns;
    }
    return self;
}

phrase format_roughly(horae_duration duration)
{
    const int64_t ns = duration.ns;
    const horae_duration step = ns >= horae_days(1).ns      ? horae_hours(1)
                                : ns >= horae_hours(1).ns   ? horae_minutes(1)
                                : ns >= horae_seconds(1).ns ? horae_seconds(1)
                                : ns >= horae_ms(1).ns      ? horae_ms(1)
                                                            : horae_us(1);
    return format_duration(horae_ns(ns - ns % step.ns));
}

horae_duration time_between(horae_wall_time first, horae_wall_time second)
{
    int64_t ns;
    if (second.unix_ns <= first.unix_ns)
        return horae_ns(0);
    return horae_ns(__builtin_sub_overflow(second.unix_ns, first.unix_ns, &ns) ? INT64_MAX : ns);
}

static phrase format_seconds_between(horae_wall_time first, horae_wall_time second)
{
    const int64_t ns = time_between(first, second).ns;
    return format_roughly(horae_ns(ns - ns % horae_seconds(1).ns));
}

phrase format_age(horae_wall_time time, horae_wall_time now)
{
    const bool past = time.unix_ns <= now.unix_ns;
    phrase self;
    (void)snprintf(self.text, sizeof self.text, past ? "%.40s ago" : "in %.40s",
                   format_seconds_between(past ? time : now, past ? now : time).text);
    return self;
}

phrase format_limits(const horae_limits *limits)
{
    phrase self = {""};
    size_t length = 0;
    if (limits->limit > 0)
        length = (size_t)snprintf(self.text, sizeof self.text, "%u at once", limits->limit);
    if (limits->interval.ns > 0)
        length += (size_t)snprintf(self.text + length, sizeof self.text - length, "%s1 every %.30s",
                                   length ? ", " : "", format_duration(limits->interval).text);
    if (limits->burst > 1 && length < sizeof self.text)
        (void)snprintf(self.text + length, sizeof self.text - length, " in bursts of %u",
                       limits->burst);
    return self;
}

phrase format_pause(horae_wall_time until, horae_wall_time now)
{
    phrase self = {""};
    if (until.unix_ns == INT64_MAX)
        self = (phrase){"until resumed"};
    else if (until.unix_ns != 0)
        (void)snprintf(self.text, sizeof self.text, "for %.40s",
                       format_seconds_between(now, until).text);
    return self;
}

const char *format_state(horae_stored_state state)
{
    return state == HORAE_STORED_DEAD      ? "dead"
           : state == HORAE_STORED_RUNNING ? "running"
                                           : "waiting";
}

const char *format_outcome(horae_status outcome)
{
    return outcome == HORAE_OK ? "ok" : outcome == HORAE_INTERRUPTED ? "lost" : "failed";
}

const char *const standing_names[STANDINGS] = {"due",     "future",  "retrying",
                                               "blocked", "running", "dead"};

uint64_t count_standing(const horae_stored_kind *kind, size_t standing)
{
    const uint64_t counts[STANDINGS] = {kind->due,     kind->future,  kind->retrying,
                                        kind->blocked, kind->running, kind->dead};
    return counts[standing];
}
