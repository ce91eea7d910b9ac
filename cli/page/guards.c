#include "cli/page/guards.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>
#include <unistd.h>

#include "cli/messages.h"

static secret random_secret(size_t size)
{
    unsigned char bytes[LONGEST_TOKEN / 2];
    secret made = {""};
    if (getentropy(bytes, size) != 0)
        exit((int)complain(FAILED, "cannot make a token: %s", strerror(errno)));
    for (size_t i = 0; i < size; i++)
        (void)snprintf(made.text + 2 * i, 3, "%02x", bytes[i]);
    return made;
}

/* Space around the token is ignored, as it is by Prometheus. */
static secret read_token(const char *path)
{
    char text[4 * LONGEST_TOKEN];
    FILE *const file = fopen(path, "r");
    const size_t size = file ? fread(text, 1, sizeof text - 1, file) : 0;
    if (!file || ferror(file))
        exit((int)complain(FAILED, "cannot read the token file %s: %s", quoted(path),
                           strerror(errno)));
    (void)fclose(file);
    text[size] = '\0';
    const char *const start = text + strspn(text, " \t\r\n");
    const char *end = start;
    while (*end > ' ' && *end <= '~')
        end++;
    const size_t length = (size_t)(end - start);
    if (length < SHORTEST_TOKEN || length > LONGEST_TOKEN ||
        end + strspn(end, " \t\r\n") != text + size)
        refuse("the token file must hold one word of %d to %d ASCII characters, such as "
               "'openssl rand -hex 16' prints",
               SHORTEST_TOKEN, LONGEST_TOKEN);
    secret token = {""};
    memcpy(token.text, start, length);
    return token;
}

void make_secrets(guards *self, const char *token_file)
{
    self->link_token = random_secret(16);
    self->folder = random_secret(12);
    self->cookie = random_secret(16);
    self->form = random_secret(16);
    if (token_file)
        self->file_token = read_token(token_file);
}

static bool is_secret_of_length(const secret *right, const char *given, size_t length)
{
    if (length == 0 || length != strlen(right->text))
        return false;
    volatile int difference = 0;
    for (size_t i = 0; i < length; i++)
        difference |= right->text[i] ^ given[i];
    return difference == 0;
}

bool is_secret(const secret *right, const char *given)
{
    return given && is_secret_of_length(right, given, strlen(given));
}

bool is_token(const guards *self, const char *given)
{
    return is_secret(&self->link_token, given) || is_secret(&self->file_token, given);
}

bool is_bearer_of_token(const guards *self, const char *authorization)
{
    static const char scheme[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return false;
    const char *const token = authorization + strlen(scheme);
    return is_token(self, token + strspn(token, " "));
}

/* Any port is accepted, since a tunnel changes the port that the browser sees. */
bool is_own_host(const guards *self, const char *host)
{
    if (!host)
        return false;
    const bool bracketed = *host == '[';
    const size_t length = strcspn(host + bracketed, bracketed ? "]" : ":");
    const char *port = host + bracketed + length;
    char name[256];
    if (length >= sizeof name || (bracketed && *port++ != ']'))
        return false;
    if (*port && (*port != ':' || port[1 + strspn(port + 1, "0123456789")]))
        return false;
    memcpy(name, host + bracketed, length);
    name[length] = '\0';

    struct in6_addr six;
    struct in_addr four;
    if (bracketed)
        return inet_pton(AF_INET6, name, &six) == 1 &&
               (self->beyond_loopback || IN6_IS_ADDR_LOOPBACK(&six));
    if (self->host && strcasecmp(name, self->host) == 0)
        return true;
    if (inet_pton(AF_INET, name, &four) == 1)
        return self->beyond_loopback || ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET;
    return strcasecmp(name, "localhost") == 0;
}

/* A browser says "same-site" for a request from another port of this host. Only "same-origin" means
 * that the request came from the page itself. */
bool is_own_origin(const char *host, const char *origin, const char *site)
{
    if (site && strcmp(site, "same-origin") != 0)
        return false;
    if (!origin)
        return true;
    const char *const scheme_end = strstr(origin, "://");
    return scheme_end && strcasecmp(scheme_end + strlen("://"), host) == 0;
}

const char *path_in_folder(const guards *self, const char *path)
{
    const char *const end = *path == '/' ? strchr(path + 1, '/') : NULL;
    return end && is_secret_of_length(&self->folder, path + 1, (size_t)(end - path - 1)) ? end
                                                                                         : NULL;
}
