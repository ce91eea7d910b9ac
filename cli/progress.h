/* A line on stderr that tells how far a long change has got, if stderr is a terminal. */
#ifndef HORAE_CLI_PROGRESS_H
#define HORAE_CLI_PROGRESS_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *past_tense;
    int64_t next_at; /* when it may be drawn again */
    int width;       /* of what is on the terminal */
} progress;

progress start_progress(const char *past_tense);

/* The `progress` callback of a horae_store_filter. `context` is what start_progress returned. */
void show_progress(void *context, size_t count);

/* Erases the line. */
void end_progress(const progress *self);

#endif
