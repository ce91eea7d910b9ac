/* Users' text, on its way into a line that people read. */
#ifndef HORAE_BASE_TEXT_H
#define HORAE_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

bool hr_is_utf8(const char *text);

/* How many bytes of `text` to keep, so that there are at most `longest` and no character is cut. */
size_t hr_cut_length(const char *text, size_t longest);

#define HR_ESCAPED_SIZE(longest) ((size_t)(longest)*4 + sizeof "...")

/* Copies up to `longest` bytes of `text` to `out`, which holds HR_ESCAPED_SIZE(longest). A byte is
 * written as \xNN if it is not valid UTF-8, or could end the line or control a terminal. With
 * `quoted`, so are quotation marks and backslashes. */
void hr_escape(const char *text, size_t longest, bool quoted, char *out);

#endif
