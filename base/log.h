/* The one way in which the library writes a line for people to read. */
#ifndef HORAE_BASE_LOG_H
#define HORAE_BASE_LOG_H

#include <stdbool.h>

/* Writes "horae: " and the text, to the program's log or else to stderr. The caller has escaped any
 * text that came from a user, with hr_escape. No lock held. */
__attribute__((format(printf, 1, 2))) void hr_log(const char *format, ...);

/* Passes a whole line to the program's log function, or returns false if the program has set none.
 * It takes no lock, so it can be used to report that locks do not work. */
bool hr_log_offer(const char *line);

#endif
