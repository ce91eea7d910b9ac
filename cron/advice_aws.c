/* AWS's schedules: cron(minute hour day month weekday year), rate(5 minutes) and at(a date). They
 * are in UTC unless a zone is set beside them, and weekday 1 is Sunday. */
#include "cron/advice.h"
#include "cron/rewrite.h"

#include <stdio.h>

enum { MINUTE, HOUR, DAY, MONTH, WEEKDAY, YEAR, FIELDS };

/* If `text` is `name(...)`, gives what is inside. It is empty unless the ) ends the text. */
static bool is_call(hr_text text, const char *name, hr_text *inside)
{
    if (!hr_text_take(&text, name) || !(hr_text_take(&text, "(") || hr_text_take(&text, " (")))
        return false;
    *inside = (hr_text){text.at, text.end[-1] == ')' ? text.end - 1 : text.at};
    return true;
}

static hr_rewrite start_rewrite(const hr_pasted *pasted)
{
    hr_rewrite rewrite =
        hr_rewrite_in_zone(hr_text_is_empty(pasted->zone) ? hr_text_of("UTC") : pasted->zone);
    rewrite.is_spoiled |= pasted->is_cut;
    return rewrite;
}

/* Names mean the same days in every dialect. A number after # or / is not a day. */
static void add_weekdays(hr_rewrite *rewrite, hr_text field)
{
    static const char *const names[] = {"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"};
    if (hr_text_equals(field, "L"))
        field = hr_text_of("7");
    for (int previous = 0; !hr_text_is_empty(field); previous = (unsigned char)field.at[-1]) {
        int day;
        if (previous == '#' || previous == '/' || !hr_text_take_number(&field, &day))
            hr_rewrite_add(rewrite, "%c", *field.at++);
        else if (day >= 1 && day <= 7)
            hr_rewrite_add(rewrite, "%s", names[day - 1]);
        else
            rewrite->is_spoiled = true;
    }
}

/* Systems Manager also takes a seventh field, the second, in front. */
static hr_rewrite rewrite_fields(const hr_pasted *pasted, const hr_words *words)
{
    const int first = words->count == FIELDS + 1;
    hr_rewrite rewrite = start_rewrite(pasted);
    rewrite.is_spoiled |= words->count != first + FIELDS;
    hr_rewrite_add_text(&rewrite, first ? words->word[0] : hr_text_of("0"));
    for (int field = 0; field < FIELDS; field++) {
        const hr_text word = words->word[first + field];
        if (field == YEAR && hr_text_equals(word, "*"))
            break;
        hr_rewrite_add(&rewrite, " ");
        (field == WEEKDAY ? add_weekdays : hr_rewrite_add_text)(&rewrite, word);
    }
    return rewrite;
}

static void advise_on_cron(const hr_pasted *pasted, const hr_words *words, const char *kind,
                           horae_cron_error *error)
{
    const hr_rewrite rewrite = rewrite_fields(pasted, words);
    char lead[128];
    (void)snprintf(lead, sizeof lead,
                   "%s, with the year last and in UTC by default; for the same times write", kind);
    if (!hr_rewrite_offer(&rewrite, HORAE_CRON_DEFAULT, lead, error))
        (void)snprintf(error->message, sizeof error->message,
                       "%s: minute hour day month weekday year, in UTC by default; keep those six "
                       "fields, put CRON_TZ=UTC and a 0 for the second in front, and list weekdays "
                       "by name (1 is SUN)",
                       kind);
}

/* No cron expression stands for a rate, which counts from when it was set up. */
static void advise_on_rate(hr_text inside, horae_cron_error *error)
{
    static const char *const units[] = {"minutes", "hours", "days"};
    hr_rewrite period = {0};
    int count;
    if (hr_text_take_number(&inside, &count) && count > 0 && count < HR_HUGE) {
        const hr_words unit = hr_text_split(inside);
        for (size_t i = 0; unit.count == 1 && i < sizeof units / sizeof *units; i++) {
            if (hr_text_length(unit.word[0]) >= 3 && hr_text_abbreviates(unit.word[0], units[i]))
                hr_rewrite_add(&period, " with a period of horae_%s(%d)", units[i], count);
        }
    }
    (void)snprintf(
        error->message, sizeof error->message,
        "AWS's rate(...) is an interval, not a time; call horae_schedule_at_fixed_rate%.60s",
        period.string);
}

static void advise_on_at(const hr_pasted *pasted, hr_text inside, horae_cron_error *error)
{
    static const char *const separators[] = {"", "-", "-", "T", ":", ":"};
    hr_rewrite rewrite = start_rewrite(pasted);
    int part[6] = {0};
    for (size_t i = 0; i < sizeof part / sizeof *part; i++)
        rewrite.is_spoiled |=
            !hr_text_take(&inside, separators[i]) || !hr_text_take_number(&inside, &part[i]);
    rewrite.is_spoiled |= !hr_text_is_empty(inside);
    hr_rewrite_add(&rewrite, "%d %d %d %d %d ? %d", part[5], part[4], part[3], part[2], part[1],
                   part[0]);
    if (!hr_rewrite_offer(
            &rewrite, HORAE_CRON_DEFAULT,
            "AWS's at(...) is one time, in UTC by default; call horae_schedule_at, or write",
            error))
        (void)snprintf(error->message, sizeof error->message,
                       "AWS's at(...) is one time, in UTC by default; call horae_schedule_at");
}

/* Whether the words look like AWS's fields without cron( ). AWS wants a ? in one day field. In an
 * expression that starts with seconds, those two positions are the hour and the month, where a ? is
 * not valid. */
static bool is_bare_cron(const hr_words *words)
{
    return words->count == FIELDS &&
           (hr_text_equals(words->word[DAY], "?") || hr_text_equals(words->word[WEEKDAY], "?")) &&
           !hr_text_equals(words->word[YEAR], "?") &&
           (hr_is_digit(hr_text_peek(words->word[MINUTE])) ||
            hr_text_peek(words->word[MINUTE]) == '*');
}

bool hr_advise_on_aws(const hr_pasted *pasted, horae_cron_error *error)
{
    hr_text inside = pasted->schedule;
    if (is_call(pasted->schedule, "rate", &inside)) {
        advise_on_rate(inside, error);
        return true;
    }
    if (is_call(pasted->schedule, "at", &inside)) {
        advise_on_at(pasted, inside, error);
        return true;
    }
    const bool is_wrapped = is_call(pasted->schedule, "cron", &inside);
    const hr_words words = hr_text_split(inside);
    if (!is_wrapped && !is_bare_cron(&words))
        return false;
    advise_on_cron(pasted, &words,
                   is_wrapped ? "cron(...) is AWS's form" : "this looks like AWS's form", error);
    return true;
}
