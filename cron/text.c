#include "cron/text.h"

#include <stdarg.h>
#include <stdio.h>

bool hr_text_abbreviates(hr_text text, const char *word)
{
    for (; !hr_text_is_empty(text); text.at++, word++) {
        if (*word == '\0' || hr_upper(*text.at) != hr_upper(*word))
            return false;
    }
    return true;
}

bool hr_text_equals(hr_text text, const char *word)
{
    return hr_text_length(text) == strlen(word) && hr_text_abbreviates(text, word);
}

bool hr_text_take(hr_text *text, const char *prefix)
{
    const char *at = text->at;
    for (; *prefix != '\0'; at++, prefix++) {
        if (at == text->end || hr_upper(*at) != hr_upper(*prefix))
            return false;
    }
    text->at = at;
    return true;
}

bool hr_text_take_number(hr_text *text, int *number)
{
    if (!hr_is_digit(hr_text_peek(*text)))
        return false;
    for (*number = 0; hr_is_digit(hr_text_peek(*text)); text->at++) {
        const int longer = *number * 10 + (*text->at - '0');
        *number = longer < HR_HUGE ? longer : HR_HUGE;
    }
    return true;
}

hr_text hr_text_take_letters(hr_text *text)
{
    const char *start = text->at;
    while (hr_is_letter(hr_text_peek(*text)))
        text->at++;
    return (hr_text){start, text->at};
}

static bool take_any(hr_text *text, const char *const *choices)
{
    for (; *choices; choices++) {
        if (hr_text_take(text, *choices))
            return true;
    }
    return false;
}

bool hr_text_take_quote(hr_text *text)
{
    static const char *const quotes[] = {"\"",       "'",        "`",        u8"\u2018",
                                         u8"\u2019", u8"\u201c", u8"\u201d", u8"\u201a",
                                         u8"\u201e", u8"\u00ab", u8"\u00bb", NULL};
    return take_any(text, quotes);
}

/* ASCII white space, and the no-break, en, em, figure, thin and ideographic spaces. */
static bool take_blank(hr_text *text)
{
    static const char *const blanks[] = {" ",        "\t",       "\r",       "\n",       "\v",
                                         "\f",       u8"\u00a0", u8"\u202f", u8"\u2002", u8"\u2003",
                                         u8"\u2007", u8"\u2009", u8"\u3000", NULL};
    return take_any(text, blanks);
}

/* A byte order mark or a zero-width space. These are dropped around a word, but do not end one:
 * what looks like 15 must not be read as two fields. */
static bool take_invisible(hr_text *text)
{
    static const char *const marks[] = {u8"\ufeff", u8"\u200b", NULL};
    return take_any(text, marks);
}

/* Whether the first byte alone shows that `text` starts with neither a blank nor an invisible
 * character. */
static bool starts_visibly(hr_text text)
{
    return !hr_text_is_empty(text) && *text.at > ' ' && *text.at <= '~';
}

hr_text hr_text_take_word(hr_text *text)
{
    while (!starts_visibly(*text) && (take_blank(text) || take_invisible(text)))
        continue;
    hr_text word = {text->at, text->at};
    while (starts_visibly(*text) || (!hr_text_is_empty(*text) && !take_blank(text))) {
        if (starts_visibly(*text) || !take_invisible(text))
            word.end = ++text->at;
    }
    return word;
}

hr_words hr_text_split(hr_text text)
{
    hr_words words = {0};
    for (; words.count < HR_MAX_WORDS; words.count++) {
        words.word[words.count] = hr_text_take_word(&text);
        if (hr_text_is_empty(words.word[words.count]))
            break;
    }
    return words;
}

hr_echo hr_text_echo(hr_text text)
{
    hr_echo echo = {{0}};
    size_t used = 0;
    for (; !hr_text_is_empty(text) && used + sizeof "\\xff..." <= sizeof echo.string; text.at++) {
        const int c = hr_text_peek(text);
        if (c >= ' ' && c <= '~')
            echo.string[used++] = (char)c;
        else
            used += (size_t)snprintf(echo.string + used, sizeof "\\xff", "\\x%02x", (unsigned)c);
    }
    if (!hr_text_is_empty(text))
        memcpy(echo.string + used, "...", sizeof "...");
    return echo;
}

bool hr_refuse(const hr_report *report, const char *where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(report->error->message, sizeof report->error->message, format, arguments);
    va_end(arguments);
    report->error->offset = where ? (size_t)(where - report->expression) : 0;
    return false;
}
