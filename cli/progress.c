#include "cli/progress.h"

#include <horae/clock.h>
#include <stdio.h>
#include <unistd.h>

/* The line first appears once a change has reached MANY_JOBS jobs or has taken PAUSE_MS. After that
 * it is redrawn at most once every PAUSE_MS. */
enum { MANY_JOBS = 5000, PAUSE_MS = 200 };

progress start_progress(const char *past_tense)
{
    return (progress){past_tense, horae_clock_now(NULL).ns + horae_ms(PAUSE_MS).ns, 0};
}

void show_progress(void *context, size_t count)
{
    progress *const self = context;
    const int64_t now = horae_clock_now(NULL).ns;
    if ((now < self->next_at && (self->width > 0 || count < MANY_JOBS)) || !isatty(STDERR_FILENO))
        return;
    self->width = fprintf(stderr, "\r%s %zu so far", self->past_tense, count);
    self->next_at = now + horae_ms(PAUSE_MS).ns;
}

void end_progress(const progress *self)
{
    if (self->width > 0)
        (void)fprintf(stderr, "\r%*s\r", self->width, "");
}
