/* The command `serve`: it listens, prints the link, and runs until it is told to stop. */
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "cli/commands.h"
#include "cli/page/server.h"
#include "cli/page/source.h"

typedef union {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
} endpoint;

static bool is_six(const endpoint *at)
{
    return at->any.sa_family == AF_INET6;
}

static uint16_t read_port(const char *text)
{
    char *end;
    const long port = strtol(text, &end, 10);
    if (end == text || *end || port < 0 || port > UINT16_MAX)
        refuse("--port takes a number from 0 to 65535, not %s", quoted(text));
    return (uint16_t)port;
}

static endpoint read_endpoint(const command_line *line)
{
    const char *const text = line->options[LISTEN] ? line->options[LISTEN] : "127.0.0.1";
    const uint16_t port = htons(line->options[PORT] ? read_port(line->options[PORT]) : 0);
    endpoint at = {.six = {.sin6_family = AF_INET6, .sin6_port = port}};
    if (inet_pton(AF_INET6, text, &at.six.sin6_addr) == 1)
        return at;
    at.four = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port};
    if (inet_pton(AF_INET, text, &at.four.sin_addr) != 1)
        refuse("--listen takes an address with no port, such as 127.0.0.1 or ::1, not %s",
               quoted(text));
    return at;
}

static const char *read_host(const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._";
    if (name && (!*name || name[strspn(name, allowed)]))
        refuse("--allow-host takes one host name with no port, not %s", quoted(name));
    return name;
}

static bool is_loopback(const endpoint *at)
{
    return is_six(at) ? IN6_IS_ADDR_LOOPBACK(&at->six.sin6_addr)
                      : ntohl(at->four.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static unsigned port_of(const endpoint *at)
{
    return ntohs(is_six(at) ? at->six.sin6_port : at->four.sin_port);
}

/* Returns a listening socket, and stores the port that it was given in `at`. */
static int listen_at(endpoint *at)
{
    const int on = 1;
    socklen_t size = is_six(at) ? sizeof at->six : sizeof at->four;
    const int listener = socket(at->any.sa_family, SOCK_STREAM, 0);
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(listener, &at->any, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, &at->any, &size) != 0)
        exit((int)complain(FAILED, "cannot listen on port %u: %s", port_of(at), strerror(errno)));
    return listener;
}

static void print_link(const endpoint *at, const guards *rules, bool as_json)
{
    char host[INET6_ADDRSTRLEN] = "";
    inet_ntop(at->any.sa_family, is_six(at) ? (const void *)&at->six.sin6_addr : &at->four.sin_addr,
              host, sizeof host);
    const bool is_every = strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0;
    (void)fputs(as_json ? "{\"link\":\"" : "", stdout);
    printf(is_six(at) ? "http://[%s]" : "http://%s", !is_every    ? host
                                                     : is_six(at) ? "::1"
                                                                  : "127.0.0.1");
    printf(":%u/?token=%s%s\n", port_of(at), rules->link_token.text, as_json ? "\"}" : "");
}

exit_status run_serve(const command_line *line)
{
    endpoint at = read_endpoint(line);
    guards rules = {.host = read_host(line->options[ALLOW_HOST]),
                    .beyond_loopback = !is_loopback(&at),
                    .read_only = line->options[READ_ONLY] != NULL};
    make_secrets(&rules, line->options[TOKEN_FILE]);
    const int listener = listen_at(&at);
    (void)signal(SIGPIPE, SIG_IGN);

    /* Block these signals before any other thread starts, so that only sigwait receives them. */
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);

    source_start(line->database);
    server *const running = server_start(listener, &rules);
    if (!running) {
        source_stop();
        return complain(FAILED, "cannot start the page's server");
    }
    if (rules.beyond_loopback)
        complain(DONE, "other machines can reach this address, and the page is not encrypted");
    print_link(&at, &rules, line->options[JSON] != NULL);
    int taken;
    if (fflush(stdout) == 0)
        sigwait(&stops, &taken);

    /* From here on, a second signal ends the process at once. */
    pthread_sigmask(SIG_UNBLOCK, &stops, NULL);
    server_stop(running);
    source_stop();
    return DONE;
}
