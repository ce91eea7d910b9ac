/* JSON on stdout, written as it comes. It is all ASCII, so it is safe on any terminal.
 *
 * `name` is that of an object's member, and NULL for any other value. Each item of the outermost
 * array has a line of its own. */
#ifndef HORAE_CLI_JSON_H
#define HORAE_CLI_JSON_H

#include <horae/duration.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For an object or an array. */
void json_open(const char *name, char bracket);
void json_close(char bracket);

void json_null(const char *name);
void json_bool(const char *name, bool value);
void json_integer(const char *name, int64_t value);
void json_count(const char *name, uint64_t value);
void json_real(const char *name, double value);
void json_seconds(const char *name, horae_duration duration);

/* Each of these is null for 0 or NULL. A time is in UTC, to the microsecond. In text, a byte that
 * is not UTF-8 becomes U+FFFD. */
void json_id(const char *name, uint64_t id);
void json_time(const char *name, horae_wall_time time);
void json_text(const char *name, const char *text);

/* Loses nothing. Bytes that are not UTF-8 go in NAME_base64, and then NAME is null. */
void json_bytes(const char *name, const void *bytes, size_t size);

#endif
