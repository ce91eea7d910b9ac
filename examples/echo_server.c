/* An epoll echo server on loopback, with an idle timeout per connection and no mutex.
 *
 *     $ echo_server 0 30000
 *     listening on 127.0.0.1:40123
 *
 * Timers run in the event loop, on a caller-driven scheduler. Each request goes to a pool, where it
 * may block ("sleep 500" does, for 500 ms), and horae_future_then brings it back to the loop. While
 * the pool has a request, it owns that connection's buffer. All else belongs to the loop. */
#include "arguments.h"
#include "must.h"

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <horae/horae.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* A connection reads a request, waits for the pool, writes the reply, and only then reads again. */
typedef struct connection {
    horae_timer idle;                /* first, so that its address is the connection's */
    struct connection *next, **link; /* `link` is the pointer that points here */
    unsigned id;
    int fd;             /* -1 once closed */
    horae_future *work; /* NULL unless the pool has the buffer */
    size_t length, sent;
    char buffer[64 * 1024];
} connection;

static struct {
    horae_scheduler *loop;
    horae_executor *pool;
    horae_duration idle_timeout;
    int epoll, listener, signals;
    connection *connections;
    unsigned last_id;
} server;

static bool watch(int operation, int fd, uint32_t events, void *tag)
{
    struct epoll_event event = {.events = events, .data.ptr = tag};
    return epoll_ctl(server.epoll, operation, fd, &event) == 0;
}

static void hang_up(connection *c, const char *why)
{
    printf("%u: closed, %s\n", c->id, why);
    close(c->fd);
    c->fd = -1;
    *c->link = c->next;
    if (c->next)
        c->next->link = c->link;

    horae_timer_stop(&c->idle);
    if (c->work)
        horae_future_cancel(c->work); /* work_done will free it, once the pool has let go */
    else
        free(c);
}

static void time_out(horae_timer *idle)
{
    hang_up((connection *)idle, "idle");
}

/* Pushes the timeout back, which is cheap enough to do for every packet, and waits for `events`. */
static void carry_on(connection *c, uint32_t events)
{
    const horae_status status = horae_timer_start(&c->idle, server.idle_timeout);
    if (status != HORAE_OK)
        hang_up(c, horae_status_string(status));
    else if (!watch(EPOLL_CTL_MOD, c->fd, events, c))
        hang_up(c, strerror(errno));
}

static void write_reply(connection *c)
{
    const ssize_t count = send(c->fd, c->buffer + c->sent, c->length - c->sent, MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) {
        hang_up(c, strerror(errno));
        return;
    }
    c->sent += count > 0 ? (size_t)count : 0;
    carry_on(c, c->sent < c->length ? EPOLLOUT : EPOLLIN);
}

/* Runs on the pool. The sleep stands for a database call, and a cancel cuts it short. */
static int work(void *arg, horae_run *run)
{
    const connection *const c = arg;
    if (strncmp(c->buffer, "sleep ", 6) != 0)
        return 0;
    printf("%u: working\n", c->id);
    return horae_run_sleep(run, horae_ms(strtoll(c->buffer + 6, NULL, 10))) != HORAE_OK;
}

/* Runs on the loop once the work has ended, whether it succeeded, failed or was cancelled. */
static int work_done(void *arg, horae_run *run)
{
    (void)run;
    connection *const c = arg;
    const horae_status outcome = horae_future_get(c->work, horae_ms(0), NULL);
    horae_future_release(c->work);
    c->work = NULL;

    if (c->fd < 0) {
        printf("%u: work abandoned, %s\n", c->id, horae_status_string(outcome));
        free(c);
    } else if (outcome != HORAE_OK) {
        hang_up(c, horae_status_string(outcome));
    } else {
        write_reply(c);
    }
    return 0;
}

static horae_status offload(connection *c)
{
    horae_status status = horae_submit(server.pool, (horae_task){.fn = work, .arg = c}, &c->work);
    if (status != HORAE_OK)
        return status;
    status = horae_future_then(c->work, horae_scheduler_executor(server.loop),
                               (horae_task){.fn = work_done, .arg = c}, NULL);
    if (status != HORAE_OK) {
        horae_future_cancel_and_wait(c->work);
        horae_future_release(c->work);
        c->work = NULL;
    }
    return status;
}

static void read_request(connection *c)
{
    const ssize_t count = recv(c->fd, c->buffer, sizeof c->buffer - 1, 0);
    if (count <= 0) {
        if (count == 0 || errno != EAGAIN)
            hang_up(c, count == 0 ? "end of input" : strerror(errno));
        return;
    }
    c->buffer[count] = '\0';
    c->length = (size_t)count;
    c->sent = 0;

    const horae_status status = offload(c);
    if (status == HORAE_OK)
        carry_on(c, 0); /* epoll still reports a broken connection */
    else
        hang_up(c, horae_status_string(status));
}

static void serve(connection *c, uint32_t events)
{
    if (events & (EPOLLERR | EPOLLHUP))
        hang_up(c, "connection lost");
    else if (events & EPOLLOUT)
        write_reply(c);
    else
        read_request(c);
}

static int resume_accepting(void *arg, horae_run *run)
{
    (void)arg;
    (void)run;
    return watch(EPOLL_CTL_MOD, server.listener, EPOLLIN, &server.listener) ? 0 : errno;
}

/* When accept fails, for example for lack of descriptors, the listener stays readable. Ignoring it
 * for a while keeps the loop from spinning. */
static void pause_accepting(void)
{
    printf("cannot accept: %s\n", strerror(errno));
    const horae_task resume = {.fn = resume_accepting, .name = "resume accepting"};
    if (horae_schedule(server.loop, resume, horae_ms(100), NULL) == HORAE_OK)
        watch(EPOLL_CTL_MOD, server.listener, 0, &server.listener);
}

static void accept_connection(void)
{
    const int fd = accept4(server.listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) {
        if (errno != EAGAIN && errno != ECONNABORTED)
            pause_accepting();
        return;
    }
    connection *const c = calloc(1, sizeof *c);
    if (!c || !watch(EPOLL_CTL_ADD, fd, 0, c)) {
        warnx("no room for another connection");
        close(fd);
        free(c);
        return;
    }
    c->id = ++server.last_id;
    c->fd = fd;
    c->link = &server.connections;
    c->next = server.connections;
    if (c->next)
        c->next->link = &c->next;
    server.connections = c;
    horae_timer_init(&c->idle, server.loop, time_out);
    carry_on(c, EPOLLIN);
}

static void run_until_signalled(void)
{
    for (;;) {
        struct epoll_event events[64];
        const int count = epoll_wait(server.epoll, events, 64, -1);
        if (count < 0 && errno != EINTR)
            err(EXIT_FAILURE, "epoll_wait");

        bool tasks_due = false;
        for (int i = 0; i < count; i++) {
            void *const tag = events[i].data.ptr;
            if (tag == &server.signals)
                return;
            if (tag == &server.loop)
                tasks_due = true;
            else if (tag == &server.listener)
                accept_connection();
            else
                serve(tag, events[i].events);
        }
        /* Run the tasks last, because a task may free a connection that `events` points to. */
        if (tasks_due)
            MUST(horae_scheduler_run_due(server.loop, 64, NULL));
    }
}

/* Returns the port, which the kernel picks if asked for 0. */
static uint16_t listen_on(uint16_t port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons(port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    socklen_t size = sizeof address;
    server.listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (server.listener < 0 ||
        setsockopt(server.listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(server.listener, (struct sockaddr *)&address, size) != 0 ||
        listen(server.listener, SOMAXCONN) != 0 ||
        getsockname(server.listener, (struct sockaddr *)&address, &size) != 0)
        err(EXIT_FAILURE, "cannot listen on port %u", port);
    return ntohs(address.sin_port);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(EXIT_USAGE, "usage: echo_server PORT IDLE_MS");
    server.idle_timeout = horae_ms(number_argument("IDLE_MS", argv[2], 1, INT32_MAX));
    const uint16_t port = listen_on((uint16_t)number_argument("PORT", argv[1], 0, UINT16_MAX));
    setlinebuf(stdout);

    /* Block the signals before creating the pool, because its workers get the signal mask of the
     * thread that creates it. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    MUST(horae_executor_create(&(horae_executor_options){.core_threads = 4}, &server.pool));
    MUST(horae_scheduler_create(&(horae_scheduler_options){.caller_driven = true}, &server.loop));

    server.signals = signalfd(-1, &signals, SFD_CLOEXEC);
    server.epoll = epoll_create1(EPOLL_CLOEXEC);
    if (server.signals < 0 || server.epoll < 0 ||
        !watch(EPOLL_CTL_ADD, server.signals, EPOLLIN, &server.signals) ||
        !watch(EPOLL_CTL_ADD, server.listener, EPOLLIN, &server.listener) ||
        !watch(EPOLL_CTL_ADD, horae_scheduler_fd(server.loop), EPOLLIN, &server.loop))
        err(EXIT_FAILURE, "cannot set up the event loop");

    printf("listening on 127.0.0.1:%u\n", port);
    run_until_signalled();

    for (connection *c = server.connections, *next; c; c = next) {
        next = c->next;
        hang_up(c, "server stopping");
    }
    horae_executor_destroy(server.pool);  /* waits for the cancelled work, */
    horae_scheduler_destroy(server.loop); /* so that this runs the last calls of work_done */
    printf("stopped\n");
    return EXIT_SUCCESS;
}
