/* Time beyond POSIX: the poller, the wall watch and time spent suspended. The kernel reports a
 * step of the wall clock on a timerfd that has TFD_TIMER_CANCEL_ON_SET. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/system.h"
#include "base/time.h"

struct hr_wall_watch {
    int fd;
};

struct hr_system_poller {
    int fd;    /* an epoll set of the next three */
    int event; /* for a time already past, which a timerfd would report a moment late */
    int timer;
    int wall;
};

/* A 32-bit kernel before Linux 5.1 refuses a later time than HR_LATEST_TIME32. The timer would then
 * keep its old setting, and stay readable if that has expired. */
static void set_timer(int fd, int flags, int64_t time)
{
    struct itimerspec setting = {.it_value = hr_timespec(time)};
    if (timerfd_settime(fd, TFD_TIMER_ABSTIME | flags, &setting, NULL) == 0 ||
        time <= HR_LATEST_TIME32 || errno == ECANCELED)
        return;
    setting.it_value = hr_timespec(HR_LATEST_TIME32);
    timerfd_settime(fd, TFD_TIMER_ABSTIME | flags, &setting, NULL);
}

static int open_wall(void)
{
    const int fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
    if (fd >= 0)
        set_timer(fd, TFD_TIMER_CANCEL_ON_SET, HR_NEVER);
    return fd;
}

/* Returns whether the wall clock has stepped. The read that reports a step also readies the
 * descriptor for the next one. */
static bool take_step(int fd)
{
    uint64_t expirations;
    return read(fd, &expirations, sizeof expirations) < 0 && errno == ECANCELED;
}

hr_wall_watch *hr_wall_watch_open(const atomic_size_t *jobs)
{
    (void)jobs; /* a watch that hears nothing costs nothing */
    hr_wall_watch *const watch = malloc(sizeof *watch);
    if (watch)
        watch->fd = open_wall();
    if (watch && watch->fd >= 0)
        return watch;
    free(watch);
    return NULL;
}

void hr_wall_watch_close(hr_wall_watch *watch)
{
    close(watch->fd);
    free(watch);
}

void hr_wall_watch_resume(hr_wall_watch *watch)
{
    (void)watch;
}

bool hr_wall_watch_await(hr_wall_watch *watch)
{
    poll(&(struct pollfd){.fd = watch->fd, .events = POLLIN}, 1, -1);
    return take_step(watch->fd);
}

void hr_wall_watch_interrupt(hr_wall_watch *watch)
{
    timerfd_settime(watch->fd, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
}

static bool add(const hr_system_poller *poller, int fd)
{
    struct epoll_event readable = {.events = EPOLLIN};
    return fd >= 0 && epoll_ctl(poller->fd, EPOLL_CTL_ADD, fd, &readable) == 0;
}

horae_status hr_system_poller_open(const atomic_size_t *wall_jobs, hr_system_poller **made, int *fd)
{
    const bool timed = wall_jobs != NULL;
    hr_system_poller *const poller = *made = malloc(sizeof *poller);
    if (!poller)
        return HORAE_NO_MEMORY;
    poller->fd = *fd = epoll_create1(EPOLL_CLOEXEC);
    poller->event = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    poller->timer = timed ? timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC) : -1;
    poller->wall = timed ? open_wall() : -1;
    if (add(poller, poller->event) &&
        (!timed || (add(poller, poller->timer) && add(poller, poller->wall))))
        return HORAE_OK;
    hr_system_poller_close(poller);
    return HORAE_NO_MEMORY;
}

void hr_system_poller_close(hr_system_poller *poller)
{
    const int fds[] = {poller->fd, poller->event, poller->timer, poller->wall};
    for (size_t i = 0; i < sizeof fds / sizeof *fds; i++)
        if (fds[i] >= 0)
            close(fds[i]);
    free(poller);
}

void hr_system_poller_raise(hr_system_poller *poller)
{
    eventfd_write(poller->event, 1);
}

void hr_system_poller_clear(hr_system_poller *poller)
{
    eventfd_read(poller->event, &(eventfd_t){0});
}

void hr_system_poller_set(hr_system_poller *poller, int64_t time)
{
    set_timer(poller->timer, 0, time == HR_NEVER ? 0 : time);
}

bool hr_system_poller_stepped(hr_system_poller *poller)
{
    return take_step(poller->wall);
}

void hr_system_poller_resume(hr_system_poller *poller)
{
    (void)poller;
}

int64_t hr_time_suspended(void)
{
    static _Atomic int64_t kept;
    return hr_system_lead(CLOCK_BOOTTIME, &kept);
}
