/* Sends each request to the function for its address, and writes the answer if the store fails. */
#include <string.h>
#include <time.h>

#include "cli/metrics.h"
#include "cli/page/frame.h"
#include "cli/page/source.h"

static horae_status show_metrics(visit *self)
{
    self->content_type = "text/plain; version=0.0.4; charset=utf-8";
    return write_metrics(self->body, self->store);
}

typedef struct {
    const char *screen;
    bool is_post, is_change;
    horae_status (*answer)(visit *self);
} destination;

static const destination destinations[] = {
    {"", false, false, show_overview},       {"schedules", false, false, show_schedules},
    {"jobs", false, false, show_jobs},       {"job", false, false, show_job},
    {"metrics", false, false, show_metrics}, {"remove", false, true, confirm_removal},
    {"remove", true, true, remove_jobs},     {"retry", true, true, retry_jobs},
    {"run", true, true, run_job_now},        {"pause", true, true, pause_jobs},
    {"resume", true, true, resume_jobs},
};

static const struct {
    const char *name, *type;
    void (*write)(FILE *file);
} files[] = {{"style.css", "text/css; charset=utf-8", write_style},
             {"refresh.js", "text/javascript; charset=utf-8", write_script},
             {"icon.svg", "image/svg+xml", write_icon}};

static bool send_file(visit *self)
{
    for (size_t i = 0; !self->is_post && i < sizeof files / sizeof *files; i++) {
        if (strcmp(self->screen, files[i].name) == 0) {
            self->content_type = files[i].type;
            files[i].write(self->body);
            return true;
        }
    }
    return false;
}

static void answer_from_store(visit *self, const destination *to)
{
    const bool is_open = source_store(to->is_post, &self->store) == HORAE_OK;
    const horae_status status = is_open ? to->answer(self) : HORAE_STORE_FAILED;
    if (status == HORAE_OK)
        return;
    const char *const why = *source_error() ? source_error() : horae_status_string(status);
    if (to->answer == show_metrics) {
        self->status = HTTP_UNAVAILABLE;
        self->content_type = "text/plain; charset=utf-8";
        (void)fprintf(self->body, "%s\n", why);
    } else if (status == HORAE_INVALID) {
        show_refusal(self, HTTP_BAD_REQUEST, "That cannot be done", why);
    } else {
        show_outage(self, why);
    }
}

void route(visit *self)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    self->now.unix_ns = (int64_t)now.tv_sec * horae_seconds(1).ns + now.tv_nsec;
    self->out = html_on(self->body);
    self->status = HTTP_OK;
    self->content_type = "text/html; charset=utf-8";
    if (send_file(self))
        return;

    const destination *to = NULL;
    bool exists = false;
    for (size_t i = 0; i < sizeof destinations / sizeof *destinations; i++) {
        const bool is_named = strcmp(self->screen, destinations[i].screen) == 0;
        exists |= is_named;
        if (is_named && self->is_post == destinations[i].is_post)
            to = &destinations[i];
    }
    if (!exists)
        show_refusal(self, HTTP_NOT_FOUND, "No such screen", "Nothing is at this address.");
    else if (!to)
        show_refusal(self, HTTP_BAD_METHOD, "Nothing was changed",
                     "A change takes a POST, and a screen takes a GET.");
    else if (to->is_change && !self->form_secret)
        show_refusal(self, HTTP_FORBIDDEN, "This page is read-only",
                     "horae-jobs was started with --read-only.");
    else if (self->bad_parameter)
        show_refusal(self, HTTP_BAD_REQUEST, "That cannot be looked up", self->bad_parameter);
    else
        answer_from_store(self, to);
}
