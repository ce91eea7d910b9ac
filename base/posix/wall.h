/* The wall watch, with a limit, for the poller's thread to sleep in. */
#ifndef HORAE_BASE_POSIX_WALL_H
#define HORAE_BASE_POSIX_WALL_H

#include "base/system.h"

/* Waits like hr_wall_watch_await, but also returns once `until` has come. */
bool hr_wall_watch_await_until(hr_wall_watch *watch, int64_t until);

#endif
