#include "cli/page/html.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "cli/utf8.h"

html *html_on(FILE *file)
{
    return (html *)(void *)file;
}

static FILE *file_of(html *out)
{
    return (FILE *)(void *)out;
}

/* The characters in the last two ranges change the direction of all the text after them, which
 * would include the page's own. */
static bool is_control(uint32_t code)
{
    return (code < ' ' && code != '\t' && code != '\n') || (code >= 0x7f && code <= 0x9f) ||
           (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

void html_bytes(html *out, const void *bytes, size_t size, size_t most)
{
    FILE *const file = file_of(out);
    const unsigned char *const text = bytes;
    for (size_t at = 0; at < size;) {
        if (at >= most) {
            (void)fputs("&hellip;", file);
            return;
        }
        uint32_t code;
        const size_t length = read_utf8((const char *)bytes + at, size - at, &code);
        if (length == 0 || is_control(code)) {
            (void)fprintf(file, "\\x%02x", text[at++]);
            continue;
        }
        if (length == 1 && strchr("<>&'\"", text[at]))
            (void)fprintf(file, "&#%d;", text[at]);
        else
            (void)fwrite(text + at, 1, length, file);
        at += length;
    }
}

void html_brief(html *out, const char *text, size_t most)
{
    if (text)
        html_bytes(out, text, strlen(text), most);
}

static bool skip(const char **at, const char *conversion)
{
    const bool found = strncmp(*at, conversion, strlen(conversion)) == 0;
    *at += found ? strlen(conversion) : 0;
    return found;
}

void html_put(html *out, const char *literal, ...)
{
    FILE *const file = file_of(out);
    va_list values;
    va_start(values, literal);
    for (const char *at = literal; *at;) {
        if (*at != '%')
            (void)fputc(*at++, file);
        else if (skip(&at, "%s"))
            html_brief(out, va_arg(values, const char *), SIZE_MAX);
        else if (skip(&at, "%d"))
            (void)fprintf(file, "%d", va_arg(values, int));
        else if (skip(&at, "%u"))
            (void)fprintf(file, "%u", va_arg(values, unsigned));
        else if (skip(&at, "%lld"))
            (void)fprintf(file, "%lld", va_arg(values, long long));
        else if (skip(&at, "%llu"))
            (void)fprintf(file, "%llu", va_arg(values, unsigned long long));
        else if (skip(&at, "%.1f"))
            (void)fprintf(file, "%.1f", va_arg(values, double));
        else if (skip(&at, "%%"))
            (void)fputc('%', file);
        else
            abort();
    }
    va_end(values);
}
