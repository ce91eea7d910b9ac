/* Pieces of what the user wrote, and the messages that point at them. Nothing here depends on the
 * locale. */
#ifndef HR_CRON_TEXT_H
#define HR_CRON_TEXT_H

#include <horae/cron.h>
#include <string.h>

/* The bytes from `at` up to `end`. Parsers consume a text by moving `at`. */
typedef struct {
    const char *at, *end;
} hr_text;

static inline hr_text hr_text_of(const char *string)
{
    return (hr_text){string, string + strlen(string)};
}

static inline size_t hr_text_length(hr_text text)
{
    return (size_t)(text.end - text.at);
}

static inline bool hr_text_is_empty(hr_text text)
{
    return text.at == text.end;
}

/* The first byte, or 0 when there is none. */
static inline int hr_text_peek(hr_text text)
{
    return hr_text_is_empty(text) ? 0 : (unsigned char)*text.at;
}

static inline bool hr_is_digit(int c)
{
    return c >= '0' && c <= '9';
}

static inline bool hr_is_letter(int c)
{
    return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
}

static inline int hr_upper(int c)
{
    return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c;
}

/* These three ignore letter case. */
bool hr_text_equals(hr_text text, const char *word);
bool hr_text_abbreviates(hr_text text, const char *word);
bool hr_text_take(hr_text *text, const char *prefix);

/* Takes digits, if there are any. A number too large for any use saturates at HR_HUGE. */
enum { HR_HUGE = 1000000 };
bool hr_text_take_number(hr_text *text, int *number);

hr_text hr_text_take_letters(hr_text *text);

/* Takes a straight, curly or angled quotation mark, or a backtick. */
bool hr_text_take_quote(hr_text *text);

/* Takes blanks and the word after them, which is empty at the end of the text. */
hr_text hr_text_take_word(hr_text *text);

/* The first words of a text. If there is room, an empty one follows them. */
enum { HR_MAX_WORDS = 8 };
typedef struct {
    hr_text word[HR_MAX_WORDS];
    int count;
} hr_words;
hr_words hr_text_split(hr_text text);

/* A text made safe for a message: printable ASCII, cut short if it is long. */
typedef struct {
    char string[48];
} hr_echo;
hr_echo hr_text_echo(hr_text text);
#define HR_ECHO(text) (hr_text_echo(text).string)

/* Where a refusal goes. */
typedef struct {
    const char *expression;
    horae_cron_error *error;
} hr_report;

/* Writes the error. `where` points at the fault in the expression, or is NULL if the fault is
 * elsewhere. Always returns false. */
bool hr_refuse(const hr_report *report, const char *where, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
