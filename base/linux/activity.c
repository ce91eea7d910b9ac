/* What another thread of the process is doing. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cold.h"
#include "base/system.h"
#include "base/time.h"

hr_thread_handle hr_this_thread(void)
{
    clockid_t clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    return (hr_thread_handle){.id = syscall(SYS_gettid), .clock = clock};
}

int64_t hr_thread_cpu_time(hr_thread_handle thread)
{
    return hr_cpu_clock_time((clockid_t)thread.clock);
}

/* The file begins "ID (NAME) STATE". A name has at most 15 bytes, and may contain a bracket. */
HR_COLD hr_thread_state hr_thread_state_of(hr_thread_handle thread)
{
    char text[64];
    (void)snprintf(text, sizeof text, "/proc/self/task/%ld/stat", thread.id);
    const int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return HR_STATE_UNKNOWN;
    const ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    const char *const name_end = strrchr(text, ')');
    if (!name_end || strlen(name_end) < sizeof ") S")
        return HR_STATE_UNKNOWN;
    return strchr("SD", name_end[2]) ? HR_STATE_BLOCKED : HR_STATE_RUNNABLE;
}
