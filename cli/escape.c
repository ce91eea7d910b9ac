#include "cli/escape.h"

#include <stdbool.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

/* libc calls these printable, but they cannot be seen, or they reorder the text around them. */
static bool is_invisible(wchar_t c)
{
    return c == 0xad || c == 0x61c || (c >= 0x200b && c <= 0x200f) ||
           (c >= 0x2028 && c <= 0x202e) || (c >= 0x2060 && c <= 0x206f) || c == 0xfeff ||
           (c >= 0xe0000 && c <= 0xe007f);
}

/* The first character of some bytes, as it is to be printed. */
typedef struct {
    char text[16];
    size_t columns, bytes_used;
} piece;

static piece first_piece(const char *bytes, size_t size)
{
    static const char special[] = "\\\n\r\t", letters[] = "\\nrt";
    piece self = {.bytes_used = 1};
    wchar_t c = 0;
    const size_t length = mbrtowc(&c, bytes, size, &(mbstate_t){0});
    const char *const found = *bytes ? strchr(special, *bytes) : NULL;
    if (found) {
        self.columns =
            (size_t)snprintf(self.text, sizeof self.text, "\\%c", letters[found - special]);
    } else if (length < sizeof self.text && iswprint((wint_t)c) && wcwidth(c) >= 0 &&
               !is_invisible(c)) {
        memcpy(self.text, bytes, length);
        self.columns = (size_t)wcwidth(c);
        self.bytes_used = length;
    } else {
        self.columns =
            (size_t)snprintf(self.text, sizeof self.text, "\\x%02x", (unsigned char)*bytes);
    }
    return self;
}

size_t write_escaped(FILE *out, const char *bytes, size_t size, size_t most)
{
    size_t columns = 0;
    for (size_t i = 0; i < size;) {
        piece next = first_piece(bytes + i, size - i);
        if (columns + next.columns > most)
            next = (piece){.text = "...", .columns = 3, .bytes_used = size - i};
        if (out)
            (void)fputs(next.text, out);
        columns += next.columns;
        i += next.bytes_used;
    }
    return columns;
}
