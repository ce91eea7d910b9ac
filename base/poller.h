/* One descriptor that turns readable at a set time, or when the wall clock is stepped: what an
 * event loop waits on in place of a sleeping worker. The owner serialises calls. */
#ifndef HORAE_BASE_POLLER_H
#define HORAE_BASE_POLLER_H

#include "base/clock.h"

typedef struct {
    int fd;
    unsigned generation;
    hr_system_poller *system;
    horae_clock *clock; /* manual, or NULL; then `alarm` stands in for the system's clocks */
    hr_alarm alarm;
} hr_poller;

/* `wall_jobs` is as for hr_wall_watch_open. It can fail with HORAE_NO_MEMORY or HORAE_NO_THREAD. */
horae_status hr_poller_open(hr_poller *poller, horae_clock *clock, const atomic_size_t *wall_jobs);
void hr_poller_close(hr_poller *poller);

/* Call when `*wall_jobs` has risen from zero. Any thread may. */
void hr_poller_resume(const hr_poller *poller);

/* Makes the descriptor readable whenever that of `other` would be. `other` has never been set, and
 * its own descriptor is of no more use. False if memory ran out. */
bool hr_poller_include(const hr_poller *poller, const hr_poller *other);

/* Makes it readable at `time`. An earlier setting may still take effect once. */
void hr_poller_set(hr_poller *poller, int64_t time);

/* Whether the system's wall clock was stepped since the last call. */
bool hr_poller_stepped(const hr_poller *poller);

/* Takes back a setting that was for now. A timed one may last until the next hr_poller_set. */
void hr_poller_clear(const hr_poller *poller);

#endif
