/* systemd's calendar events: [weekdays] [[year-]month-day] [hour:minute[:second]] [zone], or a word
 * such as "daily". A day must match both the weekdays and the date. */
#include "cron/advice.h"
#include "cron/rewrite.h"

#include <stdio.h>

#define KIND "this is a systemd calendar event"

typedef struct {
    hr_text weekdays, year, month, day, hour, minute, second, zone;
    bool from_month_end; /* the day follows a ~, and 1 is the last */
} event;

static bool has(hr_text text, const char *part)
{
    return text.end > text.at && memmem(text.at, hr_text_length(text), part, strlen(part));
}

/* ---- reading ---- */

/* Takes what follows the last `separator`, and the separator; all of the text if there is none. */
static hr_text take_last(hr_text *text, char separator)
{
    hr_text part = {text->end, text->end};
    while (part.at > text->at && part.at[-1] != separator)
        part.at--;
    text->end = part.at > text->at ? part.at - 1 : text->at;
    return part;
}

static void read_date(hr_text word, event *e)
{
    e->from_month_end = has(word, "~");
    e->day = take_last(&word, e->from_month_end ? '~' : '-');
    e->month = take_last(&word, '-');
    if (!hr_text_is_empty(word))
        e->year = word;
}

static void read_time(hr_text word, event *e)
{
    e->minute = take_last(&word, ':');
    if (has(word, ":")) {
        e->second = e->minute;
        e->minute = take_last(&word, ':');
    }
    e->hour = word;
}

static bool is_numeric(hr_text word)
{
    return hr_is_digit(hr_text_peek(word)) || hr_text_peek(word) == '*';
}

/* The event that a word such as "daily" stands for; NULL for any other. */
static const char *spell_out(hr_text word)
{
    static const char *const shorthands[][2] = {
        {"minutely", "*:*"},        {"hourly", "*:0"},   {"daily", "0:0"},
        {"weekly", "Mon"},          {"monthly", "*-1"},  {"quarterly", "1,4,7,10-1"},
        {"yearly", "1-1"},          {"annually", "1-1"}, {"semiannually", "1,7-1"},
        {"semi-annually", "1,7-1"},
    };
    for (size_t i = 0; i < sizeof shorthands / sizeof *shorthands; i++) {
        if (hr_text_equals(word, shorthands[i][0]))
            return shorthands[i][1];
    }
    return NULL;
}

/* False if a word is left over. An abbreviation such as PM or CET is not taken for a zone. */
static bool read_event(hr_words words, event *e)
{
    const hr_text any = hr_text_of("*"), zero = hr_text_of("0");
    *e = (event){
        .year = any, .month = any, .day = any, .hour = zero, .minute = zero, .second = zero};
    const hr_text last = words.word[words.count - 1];
    if (hr_text_equals(last, "UTC") || (hr_is_letter(hr_text_peek(last)) && has(last, "/")))
        e->zone = words.word[--words.count];

    const char *spelled_out = spell_out(words.word[0]);
    if (spelled_out && words.count == 1)
        words.word[0] = hr_text_of(spelled_out);
    int i = 0;
    if (i < words.count && hr_is_letter(hr_text_peek(words.word[i])))
        e->weekdays = words.word[i++];
    if (i < words.count && (has(words.word[i], "-") || has(words.word[i], "~")))
        read_date(words.word[i++], e);
    if (i < words.count && has(words.word[i], ":"))
        read_time(words.word[i++], e);
    return i > 0 && i == words.count;
}

/* ---- writing ---- */

/* A star, or a list of values, ranges and steps. */
static void add_field(hr_rewrite *rewrite, hr_text values, const char *then)
{
    rewrite->is_spoiled |= hr_text_is_empty(values); /* or the next field would take its place */
    int number;
    while (!hr_text_is_empty(values)) {
        if (hr_text_take(&values, "..")) {
            hr_rewrite_add(rewrite, "-");
        } else if (hr_text_take_number(&values, &number)) {
            hr_rewrite_add(rewrite, "%d", number);
        } else {
            hr_rewrite_add(rewrite, "%c", hr_upper(*values.at++));
        }
    }
    hr_rewrite_add(rewrite, "%s", then);
}

/* L takes no range or step, so each day is listed. A step moves toward the month's end. */
static void add_last_days(hr_rewrite *rewrite, hr_text days)
{
    const char *comma = "";
    do {
        int from = 0, to, step = 1;
        (void)hr_text_take_number(&days, &from);
        to = from;
        if (hr_text_take(&days, ".."))
            (void)hr_text_take_number(&days, &from);
        else if (hr_text_take(&days, "/") && hr_text_take_number(&days, &step))
            to = 1;
        rewrite->is_spoiled |= to < 1 || from < to || step < 1;
        for (; !rewrite->is_spoiled && from >= to; from -= step, comma = ",") {
            hr_rewrite_add(rewrite, "%sL", comma);
            if (from > 1)
                hr_rewrite_add(rewrite, "-%d", from - 1);
        }
    } while (hr_text_take(&days, ","));
    rewrite->is_spoiled |= !hr_text_is_empty(days);
    hr_rewrite_add(rewrite, " ");
}

static hr_rewrite rewrite_event(const event *e, hr_text zone, bool with_day)
{
    hr_rewrite rewrite = hr_rewrite_in_zone(hr_text_is_empty(e->zone) ? zone : e->zone);
    add_field(&rewrite, e->second, " ");
    add_field(&rewrite, e->minute, " ");
    add_field(&rewrite, e->hour, " ");
    if (with_day && e->from_month_end)
        add_last_days(&rewrite, e->day);
    else
        add_field(&rewrite, with_day ? e->day : hr_text_of("?"), " ");
    add_field(&rewrite, e->month, " ");

    hr_text weekdays = hr_text_is_empty(e->weekdays) ? hr_text_of("?") : e->weekdays;
    weekdays.end -= weekdays.end[-1] == ','; /* as in "Wed, 17:48" */
    const bool has_year = !hr_text_equals(e->year, "*");
    add_field(&rewrite, weekdays, has_year ? " " : "");
    if (has_year)
        add_field(&rewrite, e->year, "");
    return rewrite;
}

static bool offer(const event *e, hr_text zone, horae_cron_error *error)
{
    const bool has_weekdays = !hr_text_is_empty(e->weekdays);
    hr_rewrite rewrite = rewrite_event(e, zone, !has_weekdays);
    if (!has_weekdays || hr_text_equals(e->day, "*"))
        return hr_rewrite_offer(&rewrite, HORAE_CRON_DEFAULT, KIND "; for the same times write",
                                error);
    if (!hr_rewrite_is_valid(&rewrite, HORAE_CRON_DEFAULT))
        return false;
    rewrite = rewrite_event(e, zone, true);
    return hr_rewrite_offer(&rewrite, HORAE_CRON_SPRING,
                            KIND " that needs both its weekday and its date; choose the Spring "
                                 "dialect and write",
                            error);
}

/* ---- recognising an event ---- */

/* Whether the word shows that the text is a calendar event. "9-17" alone does not: it is more
 * likely a piece of a cron expression than the 17th of September. */
static bool is_telling(hr_text word)
{
    hr_text rest = word;
    (void)take_last(&rest, '-');
    return has(word, "..") || (is_numeric(word) && (has(word, ":") || has(word, "~") ||
                                                    has(rest, "-") || has(word, "*-")));
}

bool hr_advise_on_systemd(const hr_pasted *pasted, horae_cron_error *error)
{
    enum { MOST_WORDS = 4 };
    hr_text text = pasted->schedule;
    const bool is_labelled =
        hr_text_take(&text, "OnCalendar=") || hr_text_take(&text, "OnCalendar =");
    const hr_words words = hr_text_split(text);
    bool is_likely = is_labelled || spell_out(words.word[0]);
    for (int i = 0; i < words.count; i++)
        is_likely |= is_telling(words.word[i]);
    if (!is_likely || words.count == 0 || words.count > MOST_WORDS)
        return false;

    event e;
    if (!pasted->is_cut && read_event(words, &e) && offer(&e, pasted->zone, error))
        return true;
    if (!is_labelled && !has(text, "..") && !has(text, "*-*"))
        return false;
    (void)snprintf(error->message, sizeof error->message,
                   KIND "; write second minute hour day-of-month month day-of-week, with a zone in "
                        "front as CRON_TZ=Zone: Mon..Fri 08:30 is 0 30 8 ? * MON-FRI");
    return true;
}
