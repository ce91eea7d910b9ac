/* Writing HTML. Markup can come only from a string literal, and every string that is put into it is
 * escaped, so stored text stays text. */
#ifndef HORAE_CLI_PAGE_HTML_H
#define HORAE_CLI_PAGE_HTML_H

#include <stddef.h>
#include <stdio.h>

/* A stream of HTML. It is not a FILE, so that nobody can bypass the escaping by calling fprintf. */
typedef struct html html;

/* Writes to `file`, which stays the caller's. */
html *html_on(FILE *file);

/* Like fprintf, but it escapes each %s, and its only other conversions are d, u, lld, llu and .1f.
 * An attribute's value must be in single or double quotes. */
#define PUT(out, ...) html_put(out, "" __VA_ARGS__)
__attribute__((format(printf, 2, 3))) void html_put(html *out, const char *literal, ...);

/* Writes any bytes as text. What is not UTF-8, and controls other than a tab and a new line, are
 * shown as \xNN. What would pass `most` bytes is replaced by an ellipsis. */
void html_bytes(html *out, const void *bytes, size_t size, size_t most);

/* The same for a string, which may be NULL. */
void html_brief(html *out, const char *text, size_t most);

#endif
