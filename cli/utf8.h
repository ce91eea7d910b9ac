/* Reading UTF-8, whatever the locale is. Another program may have stored any bytes as text. */
#ifndef HORAE_CLI_UTF8_H
#define HORAE_CLI_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* Reads the first character of `size` bytes, and returns its length. 0 if it is not valid. */
size_t read_utf8(const char *bytes, size_t size, uint32_t *character);

#endif
