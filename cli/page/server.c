#include "cli/page/server.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "cli/page/clients.h"
#include "cli/page/visit.h"

#if MHD_VERSION < 0x00097002
#error "the page needs libmicrohttpd 0.9.71 or later"
#endif

/* docs/page.md states these. */
enum { MOST_HEADER_BYTES = 32 * 1024, MOST_BODY_BYTES = 1024, IDLE_SECONDS = 10 };

/* The default thread stacks of musl and macOS are too small for the database engines. */
enum { STACK_BYTES = 2 * 1024 * 1024 };

typedef struct MHD_Connection connection;

typedef struct {
    size_t size;
    char text[MOST_BODY_BYTES + 1];
} request_body;

static const char *header(connection *from, const char *name)
{
    return MHD_lookup_connection_value(from, MHD_HEADER_KIND, name);
}

/* ---- answers ---- */

/* Every answer has these headers. The Referrer-Policy is not "no-referrer", because a browser would
 * then submit the page's own forms with an Origin of "null". */
static const char *const fixed_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
     "img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"},
    {"Cache-Control", "no-store"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
};

typedef struct {
    unsigned status;
    const char *type, *body;
    size_t size;
    const char *location, *cookie;
} answer;

static bool add(struct MHD_Response *response, const char *name, const char *value)
{
    return !value || MHD_add_response_header(response, name, value) == MHD_YES;
}

static enum MHD_Result send_answer(connection *to, answer what)
{
    struct MHD_Response *const response =
        MHD_create_response_from_buffer(what.size, (void *)what.body, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    bool whole =
        add(response, "Content-Type", what.type) && add(response, "Location", what.location) &&
        add(response, "Set-Cookie", what.cookie) &&
        add(response, "WWW-Authenticate", what.status == HTTP_UNAUTHORIZED ? "Bearer" : NULL);
    for (size_t i = 0; i < sizeof fixed_headers / sizeof *fixed_headers; i++)
        whole = whole && add(response, fixed_headers[i][0], fixed_headers[i][1]);
    const enum MHD_Result result = whole ? MHD_queue_response(to, what.status, response) : MHD_NO;
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result turn_away(connection *to, unsigned status, const char *why)
{
    return send_answer(to, (answer){.status = status,
                                    .type = "text/plain; charset=utf-8",
                                    .body = why,
                                    .size = strlen(why)});
}

/* The redirect keeps the token out of the address bar, and so out of any Referer. */
static enum MHD_Result trade_token_for_cookie(connection *to, const guards *rules)
{
    char folder[sizeof(secret) + 2], cookie[3 * sizeof(secret)];
    (void)snprintf(folder, sizeof folder, "/%s/", rules->folder.text);
    (void)snprintf(cookie, sizeof cookie, COOKIE_NAME "=%s; Path=%s; HttpOnly; SameSite=Lax",
                   rules->cookie.text, folder);
    return send_answer(
        to, (answer){.status = HTTP_SEE_OTHER, .body = "", .location = folder, .cookie = cookie});
}

static enum MHD_Result take_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                      size_t name_size, const char *value, size_t size)
{
    visit *const self = context;
    (void)kind, (void)name_size;
    self->bad_parameter = query_take(&self->asked, name, value, size, self->is_post);
    return self->bad_parameter ? MHD_NO : MHD_YES;
}

static client *client_of(connection *from)
{
    return MHD_get_connection_info(from, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static enum MHD_Result serve(connection *to, const guards *rules, const char *path, bool is_post)
{
    char *body = NULL;
    size_t size = 0;
    visit self = {.screen = path + (*path == '/'),
                  .is_post = is_post,
                  .form_secret = rules->read_only ? NULL : rules->form.text,
                  .body = open_memstream(&body, &size)};
    if (!self.body)
        return MHD_NO;
    MHD_get_connection_values_n(to, MHD_GET_ARGUMENT_KIND, take_parameter, &self);
    /* Turn off the idle timeout while the answer is worked out, so that a slow database does not
     * count as a silent client. */
    MHD_set_connection_option(to, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    client_set_served(client_of(to), true);
    route(&self);
    client_set_served(client_of(to), false);
    MHD_set_connection_option(to, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)IDLE_SECONDS);

    const bool failed = ferror(self.body);
    enum MHD_Result result = MHD_NO;
    if (fclose(self.body) == 0 && !failed)
        result = send_answer(
            to, (answer){.status = self.status,
                         .type = self.content_type,
                         .body = body,
                         .size = size,
                         .location = self.status == HTTP_SEE_OTHER ? self.location.text : NULL});
    free(body);
    return result;
}

/* ---- guards ---- */

typedef struct {
    const secret *right;
    bool found;
} cookie_search;

/* A server on another port can set a cookie of the same name, so every cookie of that name is
 * checked. */
static enum MHD_Result look_at_cookie(void *context, enum MHD_ValueKind kind, const char *name,
                                      const char *value)
{
    cookie_search *const search = context;
    (void)kind;
    search->found |= strcmp(name, COOKIE_NAME) == 0 && is_secret(search->right, value);
    return MHD_YES;
}

static bool has_cookie(connection *from, const guards *rules)
{
    cookie_search search = {.right = &rules->cookie};
    MHD_get_connection_values(from, MHD_COOKIE_KIND, look_at_cookie, &search);
    return search.found;
}

/* A form's only field is the secret. The jobs to change are named in the form's address. */
static bool has_form_secret(const request_body *body, const guards *rules)
{
    static const char field[] = "secret=";
    return strncmp(body->text, field, strlen(field)) == 0 &&
           is_secret(&rules->form, body->text + strlen(field));
}

static enum MHD_Result guard(connection *from, const guards *rules, const char *path,
                             const char *method, const request_body *body)
{
    const char *const host = header(from, "Host");
    if (!is_own_host(rules, host))
        return turn_away(from, HTTP_MISDIRECTED,
                         "The page does not answer to this host name. See --allow-host.\n");

    const bool is_post = strcmp(method, "POST") == 0;
    const char *const inner = path_in_folder(rules, path);
    const bool is_program = is_bearer_of_token(rules, header(from, "Authorization"));
    const bool is_browser = inner && has_cookie(from, rules);
    const bool has_link =
        !is_post &&
        is_token(rules, MHD_lookup_connection_value(from, MHD_GET_ARGUMENT_KIND, "token"));
    if (!is_program && !is_browser && !has_link)
        return turn_away(from, HTTP_UNAUTHORIZED,
                         "Open the link that horae-jobs printed. It is new at each start.\n"
                         "A program sends its token as \"Authorization: Bearer TOKEN\".\n");
    if (!is_post && strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return turn_away(from, HTTP_BAD_METHOD, "The page takes only GET, HEAD and POST.\n");
    if (has_link && strcmp(path, "/metrics") != 0)
        return trade_token_for_cookie(from, rules);
    if (is_post && (!is_own_origin(host, header(from, "Origin"), header(from, "Sec-Fetch-Site")) ||
                    (!is_program && !has_form_secret(body, rules))))
        return turn_away(from, HTTP_FORBIDDEN, "A change must come from the page's own forms.\n");
    return serve(from, rules, inner ? inner : path, is_post);
}

/* ---- libmicrohttpd's callbacks ---- */

/* libmicrohttpd calls this once for the headers, then for each part of the body, and a last time
 * with an empty part. */
static enum MHD_Result on_request(void *rules, connection *from, const char *path,
                                  const char *method, const char *version, const char *part,
                                  size_t *part_size, void **state)
{
    request_body *const body = *state;
    (void)version;
    if (!body) {
        const char *const length = header(from, "Content-Length");
        if (length && strtoull(length, NULL, 10) > MOST_BODY_BYTES)
            return turn_away(from, HTTP_TOO_LARGE, "A request's body may have 1 KiB.\n");
        *state = calloc(1, sizeof *body);
        return *state ? MHD_YES : MHD_NO;
    }
    if (*part_size == 0)
        return guard(from, rules, path, method, body);
    if (*part_size > MOST_BODY_BYTES - body->size)
        return MHD_NO;
    memcpy(body->text + body->size, part, *part_size);
    body->size += *part_size;
    *part_size = 0;
    return MHD_YES;
}

static void on_request_end(void *context, connection *from, void **state,
                           enum MHD_RequestTerminationCode how)
{
    (void)context, (void)from, (void)how;
    free(*state);
    *state = NULL;
}

static void on_connection(void *context, connection *from, void **state,
                          enum MHD_ConnectionNotificationCode what)
{
    (void)context;
    if (what == MHD_CONNECTION_NOTIFY_STARTED)
        *state = client_arrived(
            MHD_get_connection_info(from, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        client_left(*state);
}

/* libmicrohttpd's log stays off, because it would quote addresses, which may hold the token. Its
 * limit on connections is well above MOST_CLIENTS, to allow for connections that clients.c has shut
 * down but that have not yet ended. */
server *server_start(int socket, guards *rules)
{
    /* clang-format off */
    return MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
        0, NULL, NULL, on_request, rules,
        MHD_OPTION_LISTEN_SOCKET, socket,
        MHD_OPTION_CONNECTION_LIMIT, 12U * MOST_CLIENTS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MOST_HEADER_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_THREAD_STACK_SIZE, (size_t)STACK_BYTES,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, NULL,
        MHD_OPTION_END);
    /* clang-format on */
}

void server_stop(server *self)
{
    MHD_stop_daemon(self);
}
