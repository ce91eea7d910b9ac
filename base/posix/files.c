/* POSIX has no way to hear of writes to files, so a watch hears nothing. A kqueue would need the
 * file open, and closing it again would drop SQLite's locks. */
#include <poll.h>

#include "base/system.h"

hr_file_watch *hr_file_watch_open(const char *const paths[], size_t count)
{
    (void)paths;
    (void)count;
    return NULL;
}

void hr_file_watch_close(hr_file_watch *watch)
{
    (void)watch;
}

void hr_file_watch_await(hr_file_watch *watch, int stop)
{
    (void)watch;
    poll(&(struct pollfd){.fd = stop, .events = POLLIN}, 1, -1);
}
