/* The poller is a pipe, which holds one byte for each reason to be readable. A timed one has a
 * thread, which adds the reasons that come from the clocks. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/posix/wall.h"
#include "base/thread.h"

enum { READ_END, WRITE_END };

struct hr_system_poller {
    hr_wall_watch *wall; /* what the thread sleeps in; NULL if there is no thread */
    hr_thread thread;
    hr_thread_plan plan;

    hr_mutex lock; /* guards the rest */
    int pipe[2];
    bool raised, expired, stepped; /* the reasons */
    int64_t time;                  /* when it expires */
    int64_t sleeps_until;          /* the thread looks at `time` again by then */
    bool closing;
};

/* Sets or clears one reason to be readable, and returns its old value. */
static bool set_reason(hr_system_poller *poller, bool *reason, bool holds)
{
    const bool held = *reason;
    char byte = 0;
    /* The pipe is never full, and is only empty too soon if the user has read from it. */
    if (holds != held)
        (void)!(holds ? write(poller->pipe[WRITE_END], &byte, 1)
                      : read(poller->pipe[READ_END], &byte, 1));
    *reason = holds;
    return held;
}

static void follow_clocks(hr_thread *thread)
{
    hr_system_poller *const poller = HR_CONTAINER(thread, hr_system_poller, thread);
    hr_lock(&poller->lock);
    while (!poller->closing) {
        if (poller->time <= hr_now()) {
            poller->time = HR_NEVER;
            set_reason(poller, &poller->expired, true);
        }
        const int64_t until = poller->sleeps_until = poller->time;
        hr_unlock(&poller->lock);
        const bool stepped = hr_wall_watch_await_until(poller->wall, until);
        hr_lock(&poller->lock);
        if (stepped)
            set_reason(poller, &poller->stepped, true);
    }
    hr_unlock(&poller->lock);
}

static horae_status start_thread(hr_system_poller *poller, const atomic_size_t *wall_jobs)
{
    poller->wall = hr_wall_watch_open(wall_jobs);
    if (!poller->wall)
        return HORAE_NO_MEMORY;
    hr_thread_plan_init(&poller->plan, &(horae_thread_options){.block_signals = true},
                        "horae-poller");
    if (hr_thread_start(&poller->thread, &poller->plan, 0, follow_clocks))
        return HORAE_OK;
    hr_wall_watch_close(poller->wall);
    return HORAE_NO_THREAD;
}

/* macOS has no pipe2. */
static void set_flags(int fd)
{
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    fcntl(fd, F_SETFL, O_NONBLOCK);
}

static void free_poller(hr_system_poller *poller)
{
    close(poller->pipe[READ_END]);
    close(poller->pipe[WRITE_END]);
    free(poller);
}

horae_status hr_system_poller_open(const atomic_size_t *wall_jobs, hr_system_poller **made, int *fd)
{
    hr_system_poller *const poller = *made = malloc(sizeof *poller);
    if (!poller)
        return HORAE_NO_MEMORY;
    *poller = (hr_system_poller){.lock = HR_MUTEX_INIT(HR_RANK_SYSTEM), .time = HR_NEVER};
    if (pipe(poller->pipe) != 0) {
        free(poller);
        return HORAE_NO_MEMORY;
    }
    set_flags(*fd = poller->pipe[READ_END]);
    set_flags(poller->pipe[WRITE_END]);
    const horae_status status = wall_jobs ? start_thread(poller, wall_jobs) : HORAE_OK;
    if (status != HORAE_OK)
        free_poller(poller);
    return status;
}

void hr_system_poller_close(hr_system_poller *poller)
{
    if (poller->wall) {
        hr_lock(&poller->lock);
        poller->closing = true;
        hr_unlock(&poller->lock);
        hr_wall_watch_interrupt(poller->wall);
        pthread_join(poller->thread.id, NULL);
        hr_wall_watch_close(poller->wall);
    }
    free_poller(poller);
}

void hr_system_poller_raise(hr_system_poller *poller)
{
    hr_lock(&poller->lock);
    set_reason(poller, &poller->raised, true);
    hr_unlock(&poller->lock);
}

void hr_system_poller_clear(hr_system_poller *poller)
{
    hr_lock(&poller->lock);
    set_reason(poller, &poller->raised, false);
    set_reason(poller, &poller->expired, false);
    hr_unlock(&poller->lock);
}

void hr_system_poller_set(hr_system_poller *poller, int64_t time)
{
    hr_lock(&poller->lock);
    set_reason(poller, &poller->expired, false);
    poller->time = time;
    const bool too_late = time < poller->sleeps_until;
    hr_unlock(&poller->lock);
    if (too_late)
        hr_wall_watch_interrupt(poller->wall);
}

bool hr_system_poller_stepped(hr_system_poller *poller)
{
    hr_lock(&poller->lock);
    const bool stepped = set_reason(poller, &poller->stepped, false);
    hr_unlock(&poller->lock);
    return stepped;
}

void hr_system_poller_resume(hr_system_poller *poller)
{
    hr_wall_watch_resume(poller->wall);
}
