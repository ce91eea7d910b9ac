#include "cron/expression.h"

#include "cron/field.h"

_Static_assert((int)HR_MAX_WORDS > HR_FIELD_COUNT, "a word past the fields is kept, to point at");

/* ---- the zone prefix ---- */

/* Whether a word that no schedule starts with may belong to the zone before it, as in
 * "Pacific Standard Time" or "UTC +2". Jenkins's H and AWS's cron( do not. */
static bool continues_zone(hr_text word)
{
    const int first = hr_text_peek(word);
    if (first == '+' || first == '(' || first == '&')
        return true;
    if (first == '-')
        return hr_text_length(word) > 1;
    const size_t letters = hr_text_length(hr_text_take_letters(&word));
    return letters == 1 ? hr_text_peek(word) == '.' : letters > 1 && hr_text_peek(word) != '(';
}

/* No zone has a space in its name. If the user wrote one that has, take all of its words, so that
 * the error message shows the whole name. */
static void take_rest_of_zone(hr_text *text, hr_text *zone)
{
    hr_text rest = *text, word;
    const char *end = zone->end;
    while (continues_zone(word = hr_text_take_word(&rest)))
        end = word.end;
    const hr_text schedule = {end, text->end};
    if (end != zone->end && (hr_text_peek(word) == '@' || hr_text_split(schedule).count >= 5)) {
        zone->end = end;
        *text = schedule;
    }
}

/* Takes a crontab's `CRON_TZ=Zone`, if it is there. As in a crontab, blanks may surround the equals
 * sign and quotes the value. */
static bool take_zone_prefix(const hr_report *report, hr_text *text, hr_text *zone)
{
    hr_text rest = *text;
    rest.at = hr_text_take_word(&rest).at;
    if (!hr_text_take(&rest, "CRON_TZ") && !hr_text_take(&rest, "TZ"))
        return true;
    rest.at = hr_text_take_word(&rest).at;
    if (!hr_text_take(&rest, "="))
        return hr_refuse(
            report, rest.at,
            "zone: = is missing; it comes before the name, as in CRON_TZ=Europe/Paris");

    *zone = hr_text_take_word(&rest);
    const int first = hr_text_peek(*zone);
    if (first == '"' || first == '\'') {
        while (hr_text_length(*zone) < 2 || zone->end[-1] != first) {
            const hr_text more = hr_text_take_word(&rest);
            if (hr_text_is_empty(more))
                return hr_refuse(report, zone->at,
                                 "zone: the quotation mark is not closed; a name needs none, as in "
                                 "CRON_TZ=Europe/Paris");
            zone->end = more.end;
        }
        *zone = (hr_text){zone->at + 1, zone->end - 1};
    } else if (first == '*' || first == '@' || first == 0 || hr_is_digit(first)) {
        return hr_refuse(report, zone->at,
                         "zone: the name is missing; it follows the =, as in CRON_TZ=Europe/Paris");
    } else {
        take_rest_of_zone(&rest, zone);
    }
    *text = rest;
    return true;
}

/* ---- macros ---- */

static bool expand_macro(const hr_report *report, hr_words *w)
{
    static const struct {
        const char *name, *fields;
    } macros[] = {
        {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
        {"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},    {"@midnight", "0 0 * * *"},
        {"@hourly", "0 * * * *"},
    };
    const hr_text name = w->word[0];

    for (size_t i = 0; i < sizeof macros / sizeof *macros; i++) {
        if (!hr_text_equals(name, macros[i].name))
            continue;
        if (w->count > 1)
            return hr_refuse(
                report, w->word[1].at,
                "unexpected \"%s\"; %s stands alone: remove a command or comment, write fields for "
                "another time, and put a zone in front as CRON_TZ=Zone",
                HR_ECHO(w->word[1]), macros[i].name);
        *w = hr_text_split(hr_text_of(macros[i].fields));
        return true;
    }
    if (hr_text_equals(name, "@reboot"))
        return hr_refuse(
            report, name.at,
            "@reboot is an event, not a time; submit the task when the program starts");
    if (hr_text_equals(name, "@every"))
        return hr_refuse(report, name.at,
                         "@every is an interval, not a time; schedule at a fixed rate");
    return hr_refuse(report, name.at,
                     "unknown macro \"%s\"; there are @yearly, @monthly, @weekly, @daily and "
                     "@hourly; write fields for any other schedule",
                     HR_ECHO(name));
}

/* ---- slips that change which word is which field ---- */

static bool is_joiner(int c)
{
    return c == ',' || c == '-' || c == '/';
}

static bool check_separators(const hr_report *report, const hr_words *w)
{
    for (int i = 1; i < w->count; i++) {
        const hr_text before = w->word[i - 1], word = w->word[i];
        const size_t gap = (size_t)(word.at - before.end);
        const int first = hr_text_peek(word);

        if (memchr(before.end, '\n', gap) || memchr(before.end, '\r', gap))
            return hr_refuse(report, word.at,
                             "a second line starts at \"%s\"; write one schedule, on one line",
                             HR_ECHO(word));
        /* Five words are five fields, and each field explains its own faults. */
        if (w->count != 5 && i <= 5 &&
            (is_joiner(before.end[-1]) || first == ',' ||
             (is_joiner(first) && hr_text_length(word) == 1)))
            return hr_refuse(report, before.end,
                             "field %d: a space splits \"%s\" from \"%s\"; write lists, ranges and "
                             "steps without spaces, as in 0,30",
                             i, HR_ECHO(before), HR_ECHO(word));
    }
    return true;
}

static bool check_count(const hr_report *report, horae_cron_dialect dialect, const hr_words *w)
{
    const bool needs_seconds = dialect == HORAE_CRON_QUARTZ || dialect == HORAE_CRON_SPRING;

    for (int i = HR_FIELD_WEEKDAY; i < w->count && i < HR_FIELD_COUNT; i++) {
        if (!hr_field_is_plausible((hr_field)i, w->word[i]))
            return hr_refuse(
                report, w->word[i].at,
                "%s field: \"%s\" is not %s; correct it if it is part of the schedule, with commas "
                "in a list; remove a command or comment; put a zone in front as CRON_TZ=Zone",
                hr_field_name((hr_field)i), HR_ECHO(w->word[i]),
                i == HR_FIELD_YEAR ? "a year" : "one of SUN-SAT");
    }
    if (w->count > HR_FIELD_COUNT)
        return hr_refuse(report, w->word[HR_FIELD_COUNT].at,
                         "too many fields: the seventh, the year, is the last, yet \"%s\" follows; "
                         "join a list with commas, and remove a command or comment",
                         HR_ECHO(w->word[HR_FIELD_COUNT]));
    if (needs_seconds && w->count == 5)
        return hr_refuse(report, w->word[4].end,
                         "too few fields (5); this dialect takes second minute hour day-of-month "
                         "month day-of-week; for a crontab's five fields, choose the Unix dialect");
    if (w->count < (needs_seconds ? 6 : 5))
        return hr_refuse(report, w->count ? w->word[w->count - 1].end : w->word[0].at,
                         "too few fields (%d); write %sminute hour day-of-month month day-of-week, "
                         "with spaces between, as in %s30 9 * * MON",
                         w->count, needs_seconds ? "second " : "", needs_seconds ? "0 " : "");
    return true;
}

/* ---- fields ---- */

static bool is_restricted(hr_text field)
{
    return !hr_text_equals(field, "*") && !hr_text_equals(field, "?");
}

static bool is_starred(hr_text field)
{
    return hr_text_peek(field) == '*';
}

/* Decides whether a day must match both day fields, or either. */
static bool combine_days(hr_fields *fields, hr_text day, hr_text weekday)
{
    const horae_cron_dialect dialect = fields->dialect;
    const bool starred = is_starred(day) || is_starred(weekday);
    const char *or_unix = starred ? "" : ", or Unix for those that match either";

    if (!is_restricted(day) || !is_restricted(weekday) || dialect == HORAE_CRON_SPRING)
        return true;
    if (dialect == HORAE_CRON_QUARTZ)
        return hr_refuse(
            fields->report, weekday.at,
            "day-of-week field: Quartz does not combine it with a day of the month; "
            "name the weekdays, and choose the Spring dialect for days that match both%s",
            or_unix);
    if (dialect == HORAE_CRON_DEFAULT && fields->has_seconds)
        return hr_refuse(
            fields->report, weekday.at,
            "day-of-week field: ambiguous beside a day of the month: AND in Spring, OR elsewhere, "
            "an error in Quartz; choose the Spring dialect for days that match both%s",
            or_unix);
    if (dialect == HORAE_CRON_DEFAULT && starred)
        return hr_refuse(fields->report, is_starred(day) ? day.at : weekday.at,
                         "%s field: a starred step is ambiguous beside the other day field: AND in "
                         "Debian's cron, OR in most libraries; write %s for the star to get OR, or "
                         "choose the Unix dialect for AND",
                         hr_field_name(is_starred(day) ? HR_FIELD_DAY : HR_FIELD_WEEKDAY),
                         is_starred(day) ? "1-31" : "0-6");
    fields->days.either = !starred;
    return true;
}

static bool parse_fields(const hr_report *report, horae_cron_dialect dialect, const hr_words *w,
                         hr_pattern *pattern)
{
    hr_fields fields = {
        .report = report, .dialect = dialect, .has_seconds = w->count > 5, .pattern = pattern};
    hr_text text[HR_FIELD_COUNT] = {
        [HR_FIELD_SECOND] = hr_text_of("0"), [HR_FIELD_YEAR] = hr_text_of("*")};
    memcpy(&text[fields.has_seconds ? HR_FIELD_SECOND : HR_FIELD_MINUTE], w->word,
           (size_t)w->count * sizeof *text);

    for (int field = 0; field < HR_FIELD_COUNT; field++) {
        if (!hr_field_parse(&fields, (hr_field)field, text[field]))
            return false;
    }
    if (!combine_days(&fields, text[HR_FIELD_DAY], text[HR_FIELD_WEEKDAY]))
        return false;

    pattern->days = fields.days;
    pattern->every_year = !is_restricted(text[HR_FIELD_YEAR]);
    pattern->fixed_time = !is_starred(text[HR_FIELD_MINUTE]) && !is_starred(text[HR_FIELD_HOUR]);

    if (hr_pattern_next(pattern, 0) == HR_NO_MATCH)
        return hr_refuse(report, text[HR_FIELD_DAY].at,
                         "day-of-month field: never fires, as no date fits the day, month and year "
                         "fields together; change one, or write L for a month's last day");
    return true;
}

bool hr_expression_parse(const hr_report *report, horae_cron_dialect dialect,
                         hr_expression *expression)
{
    const char *start = report->expression;
    hr_text text = {start, start + strnlen(start, HORAE_CRON_MAX_LENGTH + 1)};

    *expression = (hr_expression){0};
    if (hr_text_length(text) > HORAE_CRON_MAX_LENGTH)
        return hr_refuse(
            report, start + HORAE_CRON_MAX_LENGTH,
            "the expression is longer than %d bytes; write ranges and steps in place of lists",
            HORAE_CRON_MAX_LENGTH);
    if (!take_zone_prefix(report, &text, &expression->zone))
        return false;

    hr_words w = hr_text_split(text);
    hr_text first = w.word[0];
    expression->fields = first.at;
    if (hr_text_take_quote(&first))
        return hr_refuse(report, expression->fields,
                         "remove the quotation marks around the expression");
    if (hr_text_peek(first) == '#')
        return hr_refuse(report, first.at,
                         "this is a comment; remove it, or the # before the schedule");
    if (hr_text_peek(first) == '@')
        return expand_macro(report, &w) &&
               parse_fields(report, HORAE_CRON_UNIX, &w, &expression->pattern);
    return check_separators(report, &w) && check_count(report, dialect, &w) &&
           parse_fields(report, dialect, &w, &expression->pattern);
}
