#include "cli/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/format.h"
#include "cli/utf8.h"

static unsigned depth;
static bool needs_comma;

static void put(const char *text)
{
    while (*text)
        putchar_unlocked(*text++);
}

static void begin_value(const char *name)
{
    if (needs_comma)
        putchar_unlocked(',');
    if (name) {
        putchar_unlocked('"');
        put(name);
        put("\":");
    } else if (depth == 1) {
        putchar_unlocked('\n');
    }
    needs_comma = true;
}

void json_open(const char *name, char bracket)
{
    begin_value(name);
    putchar_unlocked(bracket);
    depth++;
    needs_comma = false;
}

void json_close(char bracket)
{
    if (--depth == 0 && bracket == ']' && needs_comma)
        putchar_unlocked('\n');
    putchar_unlocked(bracket);
    if (depth == 0)
        putchar_unlocked('\n');
    needs_comma = true;
}

/* ---- numbers and times ---- */

void json_null(const char *name)
{
    begin_value(name);
    put("null");
}

void json_bool(const char *name, bool value)
{
    begin_value(name);
    put(value ? "true" : "false");
}

void json_count(const char *name, uint64_t value)
{
    begin_value(name);
    put(format_number(value).text);
}

void json_integer(const char *name, int64_t value)
{
    begin_value(name);
    put(value < 0 ? "-" : "");
    put(format_number(value < 0 ? 0 - (uint64_t)value : (uint64_t)value).text);
}

void json_real(const char *name, double value)
{
    begin_value(name);
    printf("%.15g", value);
}

void json_seconds(const char *name, horae_duration duration)
{
    json_real(name, (double)duration.ns / 1e9);
}

void json_id(const char *name, uint64_t id)
{
    if (id == 0)
        json_null(name);
    else
        json_integer(name, (int64_t)id);
}

void json_time(const char *name, horae_wall_time time)
{
    if (time.unix_ns == 0) {
        json_null(name);
        return;
    }
    const int64_t micros = time.unix_ns > 0 ? time.unix_ns / 1000 % 1000000 : 0;
    const phrase whole = format_time(time);
    begin_value(name);
    printf("\"%.*s.%06" PRId64 "Z\"", (int)strlen(whole.text) - 1, whole.text, micros);
}

/* ---- text ---- */

static void put_character(uint32_t c)
{
    if (c == '"' || c == '\\' || c == '\n')
        printf("\\%c", c == '\n' ? 'n' : (char)c);
    else if (c >= ' ' && c <= '~')
        putchar_unlocked((char)c);
    else if (c < 0x10000)
        printf("\\u%04" PRIx32, c);
    else
        printf("\\u%04" PRIx32 "\\u%04" PRIx32, 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
}

static void put_string(const char *name, const char *bytes, size_t size)
{
    begin_value(name);
    putchar_unlocked('"');
    for (size_t i = 0; i < size;) {
        uint32_t c;
        const size_t length = read_utf8(bytes + i, size - i, &c);
        put_character(length > 0 ? c : 0xfffd);
        i += length > 0 ? length : 1;
    }
    putchar_unlocked('"');
}

void json_text(const char *name, const char *text)
{
    if (text)
        put_string(name, text, strlen(text));
    else
        json_null(name);
}

static bool is_utf8(const char *bytes, size_t size)
{
    uint32_t c;
    for (size_t i = 0, length; i < size; i += length)
        if ((length = read_utf8(bytes + i, size - i, &c)) == 0)
            return false;
    return true;
}

static void put_base64(const unsigned char *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < size; i += 3) {
        uint32_t bits = 0;
        for (size_t j = 0; j < 3; j++)
            bits = bits << 8 | (i + j < size ? bytes[i + j] : 0U);
        for (size_t j = 0; j < 4; j++)
            putchar_unlocked(i + j <= size ? digits[bits >> (18 - 6 * j) & 63] : '=');
    }
}

void json_bytes(const char *name, const void *bytes, size_t size)
{
    if (is_utf8(bytes, size)) {
        put_string(name, bytes, size);
        return;
    }
    json_null(name);
    printf(",\"%s_base64\":\"", name);
    put_base64(bytes, size);
    putchar_unlocked('"');
}
