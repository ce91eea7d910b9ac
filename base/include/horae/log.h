/* Where the library's own messages go. It logs a failure that nothing else would show, a correction
 * of the wall clock, and trouble with a store that has no `on_error`. */
#ifndef HORAE_LOG_H
#define HORAE_LOG_H

#include <horae/linkage.h>

HORAE_BEGIN_API

/* Sends the library's messages to `log` instead of stderr, for the whole process. If `log` is NULL,
 * they go to stderr again. Each message is one `line`, which is valid until `log` returns. It
 * starts with "horae: ", is UTF-8, is under 12 KiB, and has no newline or other control character.
 *
 * `log` is called with `context`, on any thread, and on several at once. It must be brief, and must
 * not call the library. A line that another thread has begun to log may still go to the previous
 * function. So keep `context` alive for as long as any executor or store exists. */
void horae_set_log(void (*log)(void *context, const char *line), void *context);

HORAE_END_API

#endif
