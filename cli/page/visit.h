/* One request that has passed the guards, and its answer. The screens see nothing else of HTTP. */
#ifndef HORAE_CLI_PAGE_VISIT_H
#define HORAE_CLI_PAGE_VISIT_H

#include "cli/page/html.h"
#include "cli/page/query.h"

enum {
    HTTP_OK = 200,
    HTTP_SEE_OTHER = 303,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_BAD_METHOD = 405,
    HTTP_TOO_LARGE = 413,
    HTTP_MISDIRECTED = 421,
    HTTP_UNAVAILABLE = 503,
};

typedef struct {
    const char *screen; /* the path, without its slash */
    bool is_post;
    query asked;
    const char *bad_parameter; /* what is wrong with one, or NULL */
    const char *form_secret;   /* NULL if changes are forbidden */
    horae_store *store;
    horae_wall_time now;

    FILE *body;
    html *out; /* `body`, as a stream of HTML */
    unsigned status;
    const char *content_type;
    address location; /* for HTTP_SEE_OTHER */
} visit;

/* Answers the request: fills in the status, the content type and the body. */
void route(visit *self);

/* The screens and the changes. Each reads all that it needs from the store before it writes any of
 * its answer. If the store fails, it writes nothing and returns the status, and `route` reports the
 * failure. */
horae_status show_overview(visit *self);
horae_status show_schedules(visit *self);
horae_status show_jobs(visit *self);
horae_status show_job(visit *self);
horae_status confirm_removal(visit *self);
horae_status retry_jobs(visit *self);
horae_status run_job_now(visit *self);
horae_status remove_jobs(visit *self);
horae_status pause_jobs(visit *self);
horae_status resume_jobs(visit *self);

void write_icon(FILE *file);
void write_style(FILE *file);
void write_script(FILE *file);

#endif
