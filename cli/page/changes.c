/* The requests that change the store, and the screen that asks for confirmation before a removal.
 *
 * If a retry or a removal has an id, it applies to that job, and the filter in its address only
 * says which list to go back to. If it has none, it applies to the dead jobs that the filter
 * selects. */
#include <stdlib.h>
#include <string.h>

#include "cli/page/frame.h"
#include "cli/page/parts.h"

static bool is(const char *text, const char *word)
{
    return text && strcmp(text, word) == 0;
}

/* Returns the address to go back to after a change. The parameter `from` can only pick one of the
 * page's own screens, so a link cannot redirect a browser elsewhere. */
static address way_back(const query *asked, const char *did, uint64_t count)
{
    query back = {.did = did, .count = count};
    if (is(asked->from, "job") && !is(did, "remove")) {
        back.id = asked->id;
        return address_of("job", &back);
    }
    if (is(asked->from, "overview")) {
        back.span = asked->span;
        return address_of("", &back);
    }
    if (is(asked->from, "schedules")) {
        back.after = asked->after;
        return address_of("schedules", &back);
    }
    if (asked->id || !asked->state) {
        back = *asked;
        back.did = did;
        back.count = count;
        back.from = back.was = NULL;
        back.id = 0;
    }
    back.state = asked->state;
    return address_of("jobs", &back);
}

static horae_status go_back(visit *self, horae_status status, uint64_t count)
{
    if (status != HORAE_OK && status != HORAE_TOO_LATE)
        return status;
    self->status = HTTP_SEE_OTHER;
    self->location = way_back(&self->asked, self->screen, status == HORAE_OK ? count : 0);
    return HORAE_OK;
}

/* Refuses a change that has neither an id nor state=dead, and returns whether it did. So a request
 * can select every dead job, but only by asking for that. */
static bool refuses_vague_target(visit *self)
{
    const bool is_vague = !self->asked.id && !is(self->asked.state, "dead");
    if (is_vague)
        show_refusal(self, HTTP_BAD_REQUEST, "Nothing was changed",
                     "This change needs an id, or state=dead.");
    return is_vague;
}

/* Returns the filter for the jobs to change. For one job it includes `was`, the state that the user
 * was shown, so the job is left alone if its state has changed since. */
static horae_store_filter target_of(const query *asked)
{
    horae_store_filter filter = query_filter(asked->id ? &(query){.state = asked->was} : asked);
    filter.id = asked->id;
    return filter;
}

horae_status retry_jobs(visit *self)
{
    if (refuses_vague_target(self))
        return HORAE_OK;
    const horae_store_filter filter = target_of(&self->asked);
    size_t count;
    const horae_status status = horae_store_retry_all(self->store, &filter, &count);
    return go_back(self, status, count);
}

horae_status remove_jobs(visit *self)
{
    if (refuses_vague_target(self))
        return HORAE_OK;
    const horae_store_filter filter = target_of(&self->asked);
    size_t count;
    const horae_status status = horae_store_remove_all(self->store, &filter, &count);
    return go_back(self, status, count);
}

horae_status run_job_now(visit *self)
{
    if (self->asked.id)
        return go_back(self, horae_store_retry(self->store, self->asked.id), 1);
    show_refusal(self, HTTP_BAD_REQUEST, "Nothing was changed", "This change needs an id.");
    return HORAE_OK;
}

horae_status pause_jobs(visit *self)
{
    const query *const asked = &self->asked;
    return go_back(self, horae_store_pause(self->store, asked->kind, asked->group, HORAE_FOREVER),
                   1);
}

horae_status resume_jobs(visit *self)
{
    return go_back(self, horae_store_resume(self->store, self->asked.kind, self->asked.group), 1);
}

/* ---- asking first ---- */

static void put_term(html *out, const char *name, const char *value)
{
    if (value)
        PUT(out, "<dt>%s<dd>%s", name, value);
}

static void ask(visit *self, const char *what, const query *terms, const char *warning,
                query target)
{
    html *const out = self->out;
    frame_start(self, "Remove", STILL);
    PUT(out, "<div class='card question'><h1>Remove %s?</h1><dl>", what);
    put_term(out, "Kind", terms->kind ? terms->kind : "every kind");
    put_term(out, "Key", terms->key);
    put_term(out, "Order", terms->order);
    put_term(out, "Group", terms->group);
    put_term(out, "State", terms->state);
    put_term(out, "Error", terms->error);
    PUT(out, "</dl><p>%s This cannot be undone.</p><div class='buttons'>", warning);
    PUT(out, "<a class='button' href='%s'>Cancel</a>", way_back(&self->asked, NULL, 0).text);
    put_button(self, "remove", target, "Remove", what);
    PUT(out, "</div></div>");
    frame_end(self);
}

static horae_status confirm_one(visit *self)
{
    const horae_store_filter filter = {.id = self->asked.id, .without_payloads = true};
    horae_stored_info *found;
    size_t count;
    const horae_status status = horae_store_find(self->store, &filter, &found, &count);
    if (status != HORAE_OK)
        return status;
    if (count == 0) {
        free(found);
        return go_back(self, HORAE_TOO_LATE, 0);
    }
    const horae_stored_job *const job = &found->job;
    query target = self->asked;
    target.was = format_state(found->state);
    char what[40];
    (void)snprintf(what, sizeof what, "job %.20s", format_number(found->id).text);
    ask(self, what, &(query){.kind = job->kind, .key = job->key, .state = target.was},
        job->cron || job->period.ns            ? "It is a schedule, and will not run again."
        : found->state == HORAE_STORED_RUNNING ? "It is running, and will be asked to stop."
                                               : "Its payload goes with it.",
        target);
    free(found);
    return HORAE_OK;
}

enum { MOST_COUNTED = 10000 };

/* The store counts dead jobs by kind and error. For any other filter they have to be listed. */
static horae_status count_dead(visit *self, uint64_t *total, bool *has_more)
{
    horae_store_filter filter = query_filter(&self->asked);
    size_t count = 0;
    if (filter.key || filter.order || filter.group) {
        horae_stored_info *jobs = NULL;
        filter.limit = MOST_COUNTED + 1;
        const horae_status status = horae_store_find(self->store, &filter, &jobs, &count);
        free(jobs);
        *has_more = count > MOST_COUNTED;
        *total = count - *has_more;
        return status;
    }
    horae_stored_error *errors = NULL;
    const horae_status status = horae_store_errors(self->store, filter.kind, &errors, &count);
    for (size_t i = 0; i < count; i++)
        if (!filter.exact_error || errors[i].error == filter.error)
            *total += errors[i].count;
    free(errors);
    return status;
}

horae_status confirm_removal(visit *self)
{
    if (refuses_vague_target(self))
        return HORAE_OK;
    if (self->asked.id)
        return confirm_one(self);
    uint64_t total = 0;
    bool has_more = false;
    const horae_status status = count_dead(self, &total, &has_more);
    if (status != HORAE_OK || total == 0)
        return go_back(self, status, 0);
    char what[sizeof(phrase) + 16];
    (void)snprintf(what, sizeof what, "%s%s", has_more ? "more than " : "",
                   count_of(total, "dead job").text);
    ask(self, what, &self->asked, "Any more that match when you confirm are removed too.",
        self->asked);
    return HORAE_OK;
}
