/* Where the library's own messages go: a failure that nothing else would show, a clock that was
 * corrected, or trouble with a store that has no `on_error`. */
#ifndef HORAE_LOG_H
#define HORAE_LOG_H

#include <horae/linkage.h>

HORAE_BEGIN_API

/* Has `log` get each line that the library would write to stderr, for the whole process. With NULL,
 * lines go to stderr again. A line starts with "horae: ", is UTF-8, is under 12 KiB, and has no
 * newline or other control character. It is valid until `log` returns.
 *
 * `log` is called on any thread, and on several at once. It must be brief, and must not call the
 * library. A line that another thread has begun may still go to the previous function, so keep
 * `context` alive for as long as any executor or store is. */
void horae_set_log(void (*log)(void *context, const char *line), void *context);

HORAE_END_API

#endif
