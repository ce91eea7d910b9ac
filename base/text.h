/* Users' text, on its way into a line that people read. */
#ifndef HORAE_BASE_TEXT_H
#define HORAE_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

bool hr_is_utf8(const char *text);

/* How many bytes of `text` to keep, so that there are at most `longest` and no character is cut. */
size_t hr_cut_length(const char *text, size_t longest);

#define HR_ESCAPED_SIZE(longest) ((size_t)(longest)*4 + sizeof "...")

/* Copies up to `longest` bytes of `text`, and writes as \xNN those that are not UTF-8, could end
 * the line or steer a terminal or, if it is to be `quoted`, could end the quotes. */
void hr_escape(const char *text, size_t longest, bool quoted, char *out);

#endif
