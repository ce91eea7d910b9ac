#include "cli/values.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/messages.h"

static const char *const spaces[] = {" ",      "\t",     "\r",     "\n",    "\u00a0",
                                     "\u2009", "\u202f", "\u3000", "\ufeff"};

/* Returns the length in bytes of the space character that starts `text`, or 0 if none does. */
static size_t space_at(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        if (strncmp(text, spaces[i], strlen(spaces[i])) == 0)
            return strlen(spaces[i]);
    return 0;
}

char *tidied(const char *text)
{
    char *const copy = allocated(calloc(strlen(text) + 1, 1));
    size_t length = 0;
    for (bool gap = false; *text;) {
        const size_t space = space_at(text);
        if (!space && gap && length > 0)
            copy[length++] = ' ';
        if (!space)
            copy[length++] = *text;
        gap = space > 0;
        text += space ? space : 1;
    }
    return copy;
}

bool has_outer_space(const char *text)
{
    for (const char *at = text; *at; at++)
        if (space_at(at) && (at == text || !at[space_at(at)]))
            return true;
    return false;
}

bool is_word(const char *text, const char *word)
{
    char *const tidy = tidied(text);
    const bool same = strcasecmp(tidy, word) == 0;
    free(tidy);
    return same;
}

uint64_t read_id(const char *text)
{
    char *const tidy = tidied(text);
    const char *const digits = tidy + (*tidy == '#');
    errno = 0;
    const long long id = digits[strspn(digits, DIGITS)] ? 0 : strtoll(digits, NULL, 10);
    const bool valid = id > 0 && errno == 0;
    free(tidy);
    if (!valid)
        refuse("%s is not a job's id: give a number from 'list', with a space between two",
               quoted(text));
    return (uint64_t)id;
}

const char *read_name(const char *what, const char *text)
{
    if (text && has_outer_space(text))
        refuse("the %s %s starts or ends with space, or a line ending", what, quoted(text));
    return text;
}

int64_t read_integer(const char *option, const char *text, int64_t least, int64_t most)
{
    char *const tidy = tidied(text);
    char *end;
    errno = 0;
    const long long number = strtoll(tidy, &end, 10);
    const bool valid = end != tidy && !*end && errno == 0 && number >= least && number <= most;
    free(tidy);
    if (!valid)
        refuse("%s %s: give a whole number from %" PRId64 " to %" PRId64, option, quoted(text),
               least, most);
    return number;
}
