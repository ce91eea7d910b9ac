#include "base/text.h"

#include <stdint.h>
#include <stdio.h>

#include "base/cold.h"

enum { LONGEST_ESCAPE = 4 };

/* The length of the UTF-8 character at `text`, or 0 if it is not one. */
static size_t decode(const unsigned char *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = text[0];
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xc0 || text[0] >= 0xf8)
        return 0;
    const size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3fU);
    }
    const bool surrogate = *code >= 0xd800 && *code < 0xe000;
    return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

bool hr_is_utf8(const char *text)
{
    uint32_t code;
    size_t length = 1;
    for (; *text && length > 0; text += length)
        length = decode((const unsigned char *)text, &code);
    return length > 0;
}

size_t hr_cut_length(const char *text, size_t longest)
{
    size_t kept = 0;
    while (text[kept]) {
        uint32_t code;
        const size_t length = decode((const unsigned char *)text + kept, &code);
        const size_t end = kept + (length > 0 ? length : 1);
        if (end > longest)
            break;
        kept = end;
    }
    return kept;
}

static bool is_unsafe(uint32_t code, bool quoted)
{
    const bool is_control = code < ' ' || (code >= 0x7f && code < 0xa0);
    const bool ends_line = code == 0x2028 || code == 0x2029;
    const bool changes_direction =
        (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return is_control || ends_line || changes_direction ||
           (quoted && (code == '"' || code == '\\'));
}

HR_COLD void hr_escape(const char *text, size_t longest, bool quoted, char *out)
{
    const unsigned char *const bytes = (const unsigned char *)text;
    const size_t kept = hr_cut_length(text, longest);
    size_t i = 0;
    while (i < kept) {
        uint32_t code;
        const size_t length = decode(bytes + i, &code);
        for (const size_t end = i + (length > 0 ? length : 1); i < end; i++) {
            if (length == 0 || is_unsafe(code, quoted))
                out += snprintf(out, LONGEST_ESCAPE + 1, "\\x%02x", bytes[i]);
            else
                *out++ = text[i];
        }
    }
    (void)snprintf(out, sizeof "...", "%s", text[i] ? "..." : "");
}
