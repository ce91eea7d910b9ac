/* Reading a duration, as people type one or as other programs print one. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cli/messages.h"
#include "cli/values.h"

static const char negative[] =
    "it cannot be negative: write 5m for five minutes, or give --at for a time that has passed";

/* Returns the nanoseconds in the unit that `word` names, or 0 if it names none. */
static int64_t unit_ns(const char *word, size_t length)
{
    static const struct {
        horae_duration size;
        const char *names[6];
    } units[] = {
        {HORAE_US_INIT(1), {"us", "\u00b5s", "\u03bcs", "usec", "microsecond", "microseconds"}},
        {HORAE_MS_INIT(1), {"ms", "msec", "millisecond", "milliseconds"}},
        {HORAE_SECONDS_INIT(1), {"s", "sec", "secs", "second", "seconds"}},
        {HORAE_MINUTES_INIT(1), {"m", "min", "mins", "minute", "minutes"}},
        {HORAE_HOURS_INIT(1), {"h", "hr", "hrs", "hour", "hours"}},
        {HORAE_DAYS_INIT(1), {"d", "day", "days"}},
        {HORAE_DAYS_INIT(7), {"w", "week", "weeks"}},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        for (size_t j = 0; j < COUNT_OF(units[i].names) && units[i].names[j]; j++)
            if (strlen(units[i].names[j]) == length &&
                strncasecmp(word, units[i].names[j], length) == 0)
                return units[i].size.ns;
    return 0;
}

/* Reads the digits and decimal points at the start of `text`. Returns false unless they form
 * exactly one number. */
static bool read_number(const char *text, char **end, long double *number)
{
    *number = strtold(text, end);
    return *end != text && *end == text + strspn(text, DIGITS ".");
}

static bool is_sixtieth(const char *text)
{
    return text[0] == ':' && strspn(text + 1, DIGITS) == 2 && text[1] < '6';
}

/* Reads the ":30:00" of 1:30:00, as Python and PostgreSQL print a duration, and adds the whole
 * duration to `*ns`. The seconds are required, because 1:30 could also mean minutes and seconds.
 * Returns the end of the text, or NULL if it does not have this form. */
static const char *add_clock(const char *at, long double hours, long double *ns)
{
    char *end;
    long double seconds;
    if (!is_sixtieth(at) || !is_sixtieth(at + 3) || !read_number(at + 4, &end, &seconds) || *end)
        return NULL;
    *ns += (hours * 3600 + strtold(at + 1, NULL) * 60 + seconds) * 1e9L;
    return end;
}

/* Adds one number and its unit to `*ns`, and moves `*at` past them. Returns the fault, or NULL. */
static const char *add_term(const char **at, long double *ns)
{
    char *end;
    long double number;
    if (**at == '-')
        return negative;
    if (!read_number(*at, &end, &number))
        return "write numbers with units, such as 90s, 1h30m or 2d";
    const bool is_whole = end == *at + strspn(*at, DIGITS);
    const char *const after_clock = is_whole ? add_clock(end, number, ns) : NULL;
    if (after_clock) {
        *at = after_clock;
        return NULL;
    }
    if (*end == ',')
        return "write a number with no comma, such as 1500ms or 1.5h";
    const char *const word = end + (*end == ' ');
    const size_t length = strcspn(word, DIGITS " ,.");
    const int64_t unit = unit_ns(word, length);
    if (length == 1 && *word == 'M')
        return "M could be minutes or months: write m for minutes, or days, such as 30d";
    if (!unit)
        return "each number needs a unit: us, ms, s, m (minutes), h, d or w";
    *ns += number * (long double)unit;
    *at = word + length + strspn(word + length, " ,");
    return NULL;
}

/* Adds an ISO 8601 duration to `*ns`, from the text after its P. The letters must be in order, and
 * an M before the T means months. Returns what is wrong with the text, or NULL. */
static const char *add_iso_terms(char *at, long double *ns)
{
    static const char letters[] = "YMWDTHMS";
    static const int seconds[] = {0, 0, 7 * 86400, 86400, 0, 3600, 60, 1};
    static const char misspelt[] = "write ISO 8601's form as PT5M, PT1H30M or P2DT12H";
    const char *const time_part = strchr(letters, 'T');
    const char *next = letters;
    for (char *comma; (comma = strchr(at, ','));)
        *comma = '.';
    do {
        long double number;
        if (toupper((unsigned char)*at) == 'T' && next <= time_part) {
            next = time_part + 1;
            at++;
        }
        if (*at == '-')
            return negative;
        if (!read_number(at, &at, &number) || !*at)
            return misspelt;
        const char *const letter = strchr(next, toupper((unsigned char)*at++));
        if (!letter || (letter >= time_part && next <= time_part))
            return misspelt;
        if (seconds[letter - letters] == 0 && number > 0)
            return "months and years have no fixed length: write days, such as P30D, or for "
                   "minutes PT5M";
        *ns += number * seconds[letter - letters] * 1e9L;
        next = letter + 1;
    } while (*at);
    return NULL;
}

horae_duration read_duration(const char *option, const char *text)
{
    char *const tidy = tidied(text);
    const char *fault = *tidy ? NULL : "it is empty";
    long double ns = 0;
    char *const start = tidy + (tidy[0] == '+' && tidy[1]);
    if (*start == 'P' || *start == 'p')
        fault = add_iso_terms(start + 1, &ns);
    else if (strcmp(tidy, "0") != 0)
        for (const char *at = start; *at && !fault;)
            fault = add_term(&at, &ns);
    free(tidy);
    if (!fault && ns > (long double)horae_days(36525).ns)
        fault = "it must be at most 100 years";
    if (fault)
        refuse("%s %s: %s", option, quoted(text), fault);
    return horae_ns((int64_t)(ns + 0.5L));
}
