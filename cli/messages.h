/* What the command says when something is wrong, and the status that it exits with. */
#ifndef HORAE_CLI_MESSAGES_H
#define HORAE_CLI_MESSAGES_H

#include <stdbool.h>

typedef enum { DONE = 0, FAILED = 1, BAD_USAGE = 2, NO_SUCH_JOB = 3 } exit_status;

/* Writes one line to stderr, and returns `status`. Text from the user must go through `quoted`. */
__attribute__((format(printf, 2, 3))) exit_status complain(exit_status status, const char *format,
                                                           ...);

/* Like `complain`, but for a mistake in the command line. Exits with BAD_USAGE. */
__attribute__((format(printf, 1, 2))) _Noreturn void refuse(const char *format, ...);

/* Whether an argument could be a connection string, or part of one, however badly written. */
bool may_hold_password(const char *argument);

/* An argument as a message may show it: escaped, shortened, or withheld if it may hold a password.
 * Valid until the next call. */
const char *quoted(const char *argument);

/* Returns what an allocation gave, and exits if that was NULL. */
void *allocated(void *memory);

#endif
