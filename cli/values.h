/* Reading what people type: words, numbers, durations and times. Space around a value is ignored.
 * On a fault each function says what is wrong, and exits. */
#ifndef HORAE_CLI_VALUES_H
#define HORAE_CLI_VALUES_H

#include <horae/duration.h>
#include <stdbool.h>
#include <stdint.h>

#define DIGITS "0123456789"
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* A copy, to be freed, in which each run of space is one plain space and none is at either end.
 * No-break spaces and a byte-order mark, which come with pasted text, count as space. */
char *tidied(const char *text);

/* Whether `text` starts or ends with such space. */
bool has_outer_space(const char *text);

/* Whether `text` is `word`, in any letter case. */
bool is_word(const char *text, const char *word);

uint64_t read_id(const char *text);

/* Checks a kind, key, order or group, and returns it. `text` may be NULL. Space at either end is
 * refused, because a stray space or carriage return would make a job that no handler takes, or
 * pause a kind that does not exist. */
const char *read_name(const char *what, const char *text);

int64_t read_integer(const char *option, const char *text, int64_t least, int64_t most);

/* Such as 90s, 1h30m, "1.5 days", PT5M or 01:30:00. */
horae_duration read_duration(const char *option, const char *text);

/* Reads a date and time, or @SECONDS since 1970. A date and time must have an offset from UTC if
 * `zone` is NULL, and must have none otherwise. */
horae_wall_time read_time(const char *text, const char *zone);

#endif
