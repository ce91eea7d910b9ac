#include "cron/field.h"

#include "cron/calendar.h"

#include <stdarg.h>
#include <stdio.h>

static const char *const month_names[] = {"JANUARY",   "FEBRUARY", "MARCH",    "APRIL",
                                          "MAY",       "JUNE",     "JULY",     "AUGUST",
                                          "SEPTEMBER", "OCTOBER",  "NOVEMBER", "DECEMBER"};
static const char *const weekday_names[] = {"SUNDAY",   "MONDAY", "TUESDAY", "WEDNESDAY",
                                            "THURSDAY", "FRIDAY", "SATURDAY"};

typedef struct {
    const char *name;
    int min, max;
    int cycle; /* how many distinct values there are */
    const char *const *names;
    const char *or_names; /* for messages */
} field_kind;

static const field_kind kinds[HR_FIELD_COUNT] = {
    [HR_FIELD_SECOND] = {"second", 0, 59, 60, NULL, ""},
    [HR_FIELD_MINUTE] = {"minute", 0, 59, 60, NULL, ""},
    [HR_FIELD_HOUR] = {"hour", 0, 23, 24, NULL, ""},
    [HR_FIELD_DAY] = {"day-of-month", 1, 31, 31, NULL, " or L"},
    [HR_FIELD_MONTH] = {"month", 1, 12, 12, month_names, " or JAN-DEC"},
    [HR_FIELD_WEEKDAY] = {"day-of-week", 0, 7, 7, weekday_names, " or SUN-SAT"},
    [HR_FIELD_YEAR] = {"year", HR_FIRST_YEAR, HR_LAST_YEAR, HR_LAST_YEAR - HR_FIRST_YEAR + 1, NULL,
                       ""},
};

/* Values stay in the dialect's own numbering until they are added to a set. */
typedef struct {
    hr_fields *fields;
    hr_field field;
    field_kind kind;
    hr_text rest;
} parser;

typedef struct {
    int first, last, step;
    bool named; /* `first` was written as a name */
} range;

static bool is_weekday_in(const parser *p, horae_cron_dialect dialect)
{
    return p->field == HR_FIELD_WEEKDAY && p->fields->dialect == dialect;
}

static bool origin_is_unknown(const parser *p)
{
    return p->fields->dialect == HORAE_CRON_DEFAULT && p->fields->has_seconds;
}

static bool at_item_end(const parser *p)
{
    return hr_text_is_empty(p->rest) || hr_text_peek(p->rest) == ',';
}

__attribute__((format(printf, 3, 4))) static bool refuse(const parser *p, const char *where,
                                                         const char *format, ...)
{
    char fault[sizeof p->fields->report->error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    return hr_refuse(p->fields->report, where, "%s field: %s", p->kind.name, fault);
}

/* What to write instead of the character that `text` starts with; NULL for no special advice. */
static const char *advice_on(hr_text text)
{
    static const struct {
        const char *character, *advice;
    } table[] = {
        {"?", "? stands alone, in a day field; check that no field is missing or out of place"},
        {"L", "L stands in a day field, as in L, L-3, LW or FRIL, and takes no range or step"},
        {"W", "W follows one day of the month, as in 15W or LW"},
        {"#", "# follows one day of the week, as in MON#2; a comment must be removed"},
        {"H", "Jenkins's H is not supported; write the number that it stands for, as in 7 for H or "
              "7/15 for H/15"},
        {":", "the minute and the hour are two of the fields: 9:30 each day is 0 30 9 * * ?"},
        {";", "separate values with commas"},
        {"*", "a star stands alone or before a step, as in */5"},
        {"/", "a step comes once, joined to a star, a value or a range: * /5 is the one field */5; "
              "only the Quartz dialect takes a bare /5"},
        {"-", "a range has two ends and no spaces, as in 1-5, and no value is negative"},
        {"..", "a range is written with a hyphen, as in 1-5"},
        {"\\", "remove the backslash; a step is written */5"},
    };
    for (size_t i = 0; i < sizeof table / sizeof *table; i++) {
        if (hr_text_take(&text, table[i].character))
            return table[i].advice;
    }
    if (hr_text_take_quote(&text))
        return "remove the quotation mark";
    return hr_text_peek(text) > '~' ? "retype it in plain ASCII" : NULL;
}

static bool refuse_unexpected(const parser *p)
{
    hr_text rest = p->rest;
    const bool is_word = hr_text_length(hr_text_take_letters(&rest)) > 1;
    const char *advice = is_word ? NULL : advice_on(p->rest);
    const field_kind *kind = &p->kind;

    if (at_item_end(p))
        return refuse(
            p, p->rest.at,
            "a value is missing; write %d-%d%s, with no space or extra comma in a list or range",
            kind->min, kind->max, kind->or_names);
    if (advice)
        return refuse(p, p->rest.at, "unexpected \"%s\"; %s", HR_ECHO(p->rest), advice);
    return refuse(p, p->rest.at,
                  "unexpected \"%s\"; write %d-%d%s, or a list, range or step of them",
                  HR_ECHO(p->rest), kind->min, kind->max, kind->or_names);
}

/* ---- values ---- */

/* Takes a name, or its first three or more letters, and gives its index in the list of names. */
static bool take_name(const field_kind *kind, hr_text *text, int *index)
{
    hr_text rest = *text;
    hr_text word = hr_text_take_letters(&rest);
    if (!kind->names || hr_text_length(word) < 3)
        return false;
    if (kind->names == weekday_names && hr_text_length(word) > 3 &&
        hr_text_equals((hr_text){word.end - 1, word.end}, "L"))
        word.end--; /* the L of FRIL is not part of the name */

    for (*index = 0; *index < kind->cycle; ++*index) {
        if (hr_text_abbreviates(word, kind->names[*index])) {
            text->at = word.end;
            return true;
        }
    }
    return false;
}

static int weekday_of(const parser *p, int value)
{
    return (is_weekday_in(p, HORAE_CRON_QUARTZ) ? value + 6 : value) % 7;
}

static bool parse_value(parser *p, int *value)
{
    const char *start = p->rest.at;
    const field_kind *kind = &p->kind;

    if (take_name(kind, &p->rest, value)) {
        *value += kind->min;
        if (is_weekday_in(p, HORAE_CRON_SPRING) && *value == HR_SUNDAY)
            *value = 7;
        return true;
    }
    if (!hr_text_take_number(&p->rest, value))
        return refuse_unexpected(p);
    if (*value < kind->min || *value > kind->max)
        return refuse(p, start, "%s is out of range; write %d-%d%s",
                      HR_ECHO(((hr_text){start, p->rest.at})), kind->min, kind->max,
                      kind->or_names);
    if (p->field == HR_FIELD_WEEKDAY && origin_is_unknown(p))
        return refuse(p, start,
                      "%d is ambiguous: %.*s in Quartz, %.3s in Spring; write the day's name, or "
                      "choose a dialect",
                      *value, *value ? 3 : 8, *value ? weekday_names[*value - 1] : "an error",
                      weekday_names[*value % 7]);
    return true;
}

static void add_value(parser *p, int value)
{
    hr_pattern *pattern = p->fields->pattern;
    switch (p->field) {
    case HR_FIELD_SECOND:
        pattern->seconds |= UINT64_C(1) << value;
        break;
    case HR_FIELD_MINUTE:
        pattern->minutes |= UINT64_C(1) << value;
        break;
    case HR_FIELD_HOUR:
        pattern->hours |= UINT32_C(1) << value;
        break;
    case HR_FIELD_DAY:
        p->fields->days.days |= UINT32_C(1) << value;
        break;
    case HR_FIELD_MONTH:
        pattern->months |= (uint16_t)(1 << value);
        break;
    case HR_FIELD_WEEKDAY:
        p->fields->days.weekdays |= (uint8_t)(1 << weekday_of(p, value));
        break;
    default: {
        const unsigned bit = (unsigned)(value - HR_FIRST_YEAR);
        pattern->years[bit / 64] |= UINT64_C(1) << bit % 64;
    }
    }
}

/* ---- ranges and steps ---- */

static bool parse_range_end(parser *p, range *r)
{
    const char *start = p->rest.at;
    if (!parse_value(p, &r->last))
        return false;
    if (p->field == HR_FIELD_YEAR && r->last < r->first)
        return refuse(p, start, "years do not wrap around; for those in between, write %d-%d",
                      r->last, r->first);
    if (p->field == HR_FIELD_WEEKDAY && origin_is_unknown(p) && r->first == HR_SUNDAY &&
        r->last == HR_SUNDAY)
        return refuse(
            p, start,
            "SUN-SUN is ambiguous: Sunday in Quartz, every day in Spring; write SUN or *");
    if (is_weekday_in(p, HORAE_CRON_SPRING) && r->first == 7)
        r->first = 0;
    if (r->last < r->first)
        r->last += p->kind.cycle;
    return true;
}

/* Parses the step that follows a slash. */
static bool parse_step(parser *p, range *r)
{
    const char *start = p->rest.at;
    if (!hr_text_take_number(&p->rest, &r->step) || r->step == 0)
        return refuse(p, start,
                      "a step is a whole number from 1 to %d, right after the slash, as in */2",
                      p->kind.cycle);

    const hr_text step = {start, p->rest.at};
    if (r->step == HR_HUGE)
        return refuse(p, start, "the step %s is out of range; a step is 1 to %d", HR_ECHO(step),
                      p->kind.cycle);
    if (r->step > p->kind.cycle && p->fields->dialect == HORAE_CRON_DEFAULT)
        return refuse(p, start,
                      "the step %d is ambiguous: larger than the field, it selects only the first "
                      "value and is no interval; for an interval, schedule at a fixed rate",
                      r->step);
    if (r->named && origin_is_unknown(p))
        return refuse(p, start,
                      "a step after a name is ambiguous: Quartz ignores it, Spring does not; list "
                      "the names, or choose a dialect");
    if (p->field == HR_FIELD_WEEKDAY && origin_is_unknown(p))
        return refuse(p, start,
                      "a step is ambiguous: it starts on SUN in Quartz, on MON in Spring; list the "
                      "days' names, or choose a dialect");
    return true;
}

/* Parses what may follow a star or a first value, and adds the whole. */
static bool finish_range(parser *p, range r, bool closed)
{
    if (hr_text_take(&p->rest, "/")) {
        if (!parse_step(p, &r))
            return false;
        if (r.named && p->fields->dialect == HORAE_CRON_QUARTZ)
            r.step = 1; /* Quartz ignores a step after a name */
        else if (!closed)
            r.last = p->kind.max;
    }
    for (int value = r.first; value <= r.last; value += r.step)
        add_value(p, value > p->kind.max ? value - p->kind.cycle : value);
    return true;
}

/* ---- the day fields' special forms ---- */

/* Parses what follows the L of L, LW, L-n or L-nW. */
static bool parse_last_day(parser *p)
{
    hr_day_rules *days = &p->fields->days;
    int before = 0;
    if (hr_text_take(&p->rest, "-")) {
        const char *start = p->rest.at;
        if (!hr_text_take_number(&p->rest, &before) || before > 30)
            return refuse(p, start, "L- counts back from the last day; write L-1 to L-30");
    }
    *(hr_text_take(&p->rest, "W") ? &days->nearest_before_last : &days->before_last) |= UINT32_C(1)
                                                                                        << before;
    return true;
}

/* Parses what follows an L that has no weekday before it. */
static bool parse_last_day_of_week(parser *p)
{
    const char *start = p->rest.at - 1;
    if (!at_item_end(p))
        return refuse(p, start,
                      "L follows a day of the week; write FRIL for the month's last Friday");
    if (p->fields->dialect == HORAE_CRON_DEFAULT)
        return refuse(p, start,
                      "a bare L is ambiguous: Saturday in Quartz, Sunday elsewhere; write SAT or "
                      "SUN, or FRIL for the month's last Friday");
    add_value(p, 7);
    return true;
}

/* Parses what follows the # of d#n. */
static bool parse_nth_weekday(parser *p, int weekday)
{
    const char *start = p->rest.at;
    int nth = 0;
    if (!hr_text_take_number(&p->rest, &nth) || nth < 1 || nth > 5)
        return refuse(p, start,
                      "# takes 1 to 5, as in MON#2; write MONL for the month's last Monday");
    p->fields->days.nth_weekdays[nth - 1] |= (uint8_t)(1 << weekday);
    return true;
}

/* ---- lists ---- */

static bool parse_item(parser *p)
{
    const bool day = p->field == HR_FIELD_DAY, weekday = p->field == HR_FIELD_WEEKDAY;

    if (hr_text_take(&p->rest, "*") ||
        (p->fields->dialect == HORAE_CRON_QUARTZ && hr_text_peek(p->rest) == '/')) {
        const int first = is_weekday_in(p, HORAE_CRON_SPRING) ? 1 : p->kind.min;
        return finish_range(p, (range){first, p->kind.max, 1, false}, true);
    }
    if ((day || weekday) && hr_text_take(&p->rest, "L"))
        return day ? parse_last_day(p) : parse_last_day_of_week(p);

    range r = {.step = 1, .named = hr_is_letter(hr_text_peek(p->rest))};
    if (!parse_value(p, &r.first))
        return false;
    if (day && hr_text_take(&p->rest, "W")) {
        p->fields->days.nearest |= UINT32_C(1) << r.first;
        return true;
    }
    if (weekday && hr_text_take(&p->rest, "L")) {
        p->fields->days.last_weekdays |= (uint8_t)(1 << weekday_of(p, r.first));
        return true;
    }
    if (weekday && hr_text_take(&p->rest, "#"))
        return parse_nth_weekday(p, weekday_of(p, r.first));
    if (hr_text_take(&p->rest, "-"))
        return parse_range_end(p, &r) && finish_range(p, r, true);
    r.last = r.first;
    return finish_range(p, r, false);
}

bool hr_field_parse(hr_fields *fields, hr_field field, hr_text text)
{
    parser p = {fields, field, kinds[field], text};
    if (is_weekday_in(&p, HORAE_CRON_QUARTZ)) {
        p.kind.min = 1;
        p.kind.or_names = " (1 is Sunday) or SUN-SAT";
    }
    if ((field == HR_FIELD_DAY || field == HR_FIELD_WEEKDAY) && hr_text_equals(text, "?"))
        p.rest = hr_text_of("*");

    do {
        if (!parse_item(&p))
            return false;
    } while (hr_text_take(&p.rest, ","));
    return hr_text_is_empty(p.rest) || refuse_unexpected(&p);
}

bool hr_field_is_plausible(hr_field field, hr_text text)
{
    int index;
    if (take_name(&kinds[field], &text, &index))
        return true;
    const hr_text letters = hr_text_take_letters(&text);
    if (!hr_text_is_empty(letters))
        return hr_text_equals(letters, "L");
    (void)hr_text_take(&text, "/");
    const int c = hr_text_peek(text);
    return hr_is_digit(c) || c == '*' || c == '?';
}

const char *hr_field_name(hr_field field)
{
    return kinds[field].name;
}
