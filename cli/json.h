/* Writes JSON to stdout, a value at a time. It is all ASCII, so it is safe on any terminal.
 *
 * For a member of an object, `name` is the member's name. For any other value it is NULL. Each item
 * of the outermost array has a line of its own. */
#ifndef HORAE_CLI_JSON_H
#define HORAE_CLI_JSON_H

#include <horae/duration.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These start and end an object or an array. */
void json_open(const char *name, char bracket);
void json_close(char bracket);

void json_null(const char *name);
void json_bool(const char *name, bool value);
void json_integer(const char *name, int64_t value);
void json_count(const char *name, uint64_t value);
void json_real(const char *name, double value);
void json_seconds(const char *name, horae_duration duration);

/* Each of these writes null for 0 or NULL. A time is in UTC, to the microsecond. In text, a byte
 * that is not UTF-8 becomes U+FFFD. */
void json_id(const char *name, uint64_t id);
void json_time(const char *name, horae_wall_time time);
void json_text(const char *name, const char *text);

/* Writes any bytes without loss. If they are not all UTF-8, the member NAME is null, and a second
 * member, NAME_base64, holds them. */
void json_bytes(const char *name, const void *bytes, size_t size);

#endif
