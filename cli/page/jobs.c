/* The list of jobs, with its filter. A list of dead jobs has a table above it that groups them by
 * error. */
#include <stdlib.h>
#include <string.h>

#include "cli/page/frame.h"
#include "cli/page/parts.h"

enum { PAGE = 50, MOST_ERRORS = 20 };

typedef struct {
    query filter; /* what was asked, without the page or the last change */
    bool is_dead;
    horae_stored_info *jobs;
    horae_stored_error *errors;
    size_t job_count, error_count;
} listing;

static void put_state_link(html *out, query filter, const char *state, const char *name)
{
    const bool is_current =
        state && filter.state ? strcmp(state, filter.state) == 0 : state == filter.state;
    filter.state = state;
    PUT(out, "<a href='%s' aria-current='%s'>%s</a>", address_of("jobs", &filter).text,
        is_current ? "true" : "false", name);
}

static void put_field(html *out, const char *label, const char *name, const char *value)
{
    PUT(out,
        "<label>%s<input name='%s' value='%s' autocapitalize='none' spellcheck='false'></label>",
        label, name, value ? value : "");
}

static bool is_narrowed(const query *filter)
{
    return filter->kind || filter->key || filter->order || filter->group || filter->error;
}

static void put_filter(html *out, const query *filter)
{
    PUT(out, "<div class='heading'><h1>Jobs</h1><nav class='switch' aria-label='State'>");
    put_state_link(out, *filter, NULL, "All");
    put_state_link(out, *filter, "waiting", "Waiting");
    put_state_link(out, *filter, "running", "Running");
    put_state_link(out, *filter, "dead", "Dead");
    PUT(out, "</nav></div><form class='card filter' action='jobs' role='search'>");
    if (filter->state)
        PUT(out, "<input type='hidden' name='state' value='%s'>", filter->state);
    put_field(out, "Kind", "kind", filter->kind);
    put_field(out, "Key", "key", filter->key);
    put_field(out, "Order", "order", filter->order);
    put_field(out, "Group", "group", filter->group);
    put_field(out, "Error number", "error", filter->error);
    PUT(out, "<div class='buttons'><button>Filter</button>");
    if (is_narrowed(filter))
        PUT(out, "<a class='button' href='%s'>Clear</a>", LINK("jobs", .state = filter->state));
    PUT(out, "</div></form>\n");
}

static void put_errors(visit *self, const listing *list)
{
    static const char *const titles[] = {"Kind", "#Jobs", "Error", "", NULL};
    html *const out = self->out;
    PUT(out, "<h2>By error</h2>");
    grid rows = grid_start(out, "Errors", titles);
    for (size_t i = 0; i < list->error_count && i < MOST_ERRORS; i++) {
        const horae_stored_error *const each = &list->errors[i];
        char number[16], subject[HORAE_STORE_MAX_KIND + 40];
        (void)snprintf(number, sizeof number, "%d", each->error);
        (void)snprintf(subject, sizeof subject, "of %.200s with error %s", each->kind, number);
        const query group = {.kind = each->kind, .state = "dead", .error = number};
        put_kind(next_cell(&rows), each->kind);
        PUT(next_cell(&rows), "<a href='%s'>%s</a>", address_of("jobs", &group).text,
            with_commas(each->count).text);
        put_error(next_cell(&rows), each->error,
                  each->explanation ? each->explanation : each->reason, BRIEF_TEXT);
        next_cell(&rows);
        /* An empty kind, which only plain SQL can put, would select the jobs of every kind. */
        if (*each->kind) {
            put_button(self, "retry", group, "Retry these", subject);
            put_removal_link(self, group, "Remove these", subject);
        }
    }
    grid_end(&rows);
    if (list->error_count > MOST_ERRORS)
        PUT(out, "<p class='quiet'>And %s. Filter by kind or error to see them.</p>",
            count_of(list->error_count - MOST_ERRORS, "smaller group").text);
}

static void put_tools(visit *self, const listing *list)
{
    const query *const filter = &list->filter;
    PUT(self->out, "<div class='heading'><h2>%s, in order of id</h2><div class='buttons'>",
        list->is_dead ? "Dead jobs" : "Jobs");
    if (filter->kind)
        PUT(self->out, "<a class='button' href='%s'>Charts of this kind</a>",
            LINK("", .kind = filter->kind));
    if (filter->group) {
        const query group = {.group = filter->group};
        put_button(self, "pause", group, "Pause group", filter->group);
        put_button(self, "resume", group, "Resume group", filter->group);
    }
    if (list->is_dead && list->job_count > 0) {
        put_button(self, "retry", *filter, "Retry all", "dead jobs that match");
        put_removal_link(self, *filter, "Remove all", "dead jobs that match");
    }
    PUT(self->out, "</div></div>");
}

static void put_row(visit *self, grid *rows, const horae_stored_info *info, query back)
{
    html *const out = self->out;
    const phrase id = format_number(info->id);
    PUT(next_cell(rows), "<a class='id' href='%s'>%s</a>", LINK("job", .id = info->id), id.text);
    html_brief(next_cell(rows), info->job.kind, BRIEF_NAME);
    if (info->job.key) {
        PUT(out, "<small>");
        html_brief(out, info->job.key, BRIEF_NAME);
        PUT(out, "</small>");
    }
    put_state(next_cell(rows), info);
    next_cell(rows);
    if (info->state == HORAE_STORED_WAITING)
        put_age(self, info->due);
    next_cell(rows);
    if (info->attempts > 0)
        PUT(out, "%u", info->attempts);
    put_error(next_cell(rows), info->last_error,
              info->explanation ? info->explanation : info->reason, BRIEF_TEXT);
    next_cell(rows);
    put_start_button(self, info, back);
    back.id = info->id;
    put_removal_link(self, back, "Remove", id.text);
}

static void put_listing(visit *self, const listing *list)
{
    static const char *const titles[] = {"Job",     "Kind",       "State", "Due",
                                         "#Failed", "Last error", "",      NULL};
    frame_start(self, "Jobs", STILL);
    put_filter(self->out, &list->filter);
    if (list->error_count > 0)
        put_errors(self, list);
    put_tools(self, list);
    if (list->job_count == 0) {
        put_nothing(self->out, self->asked.after ? "No more jobs" : "No jobs here",
                    is_narrowed(&list->filter) ? "Each field of the filter must match exactly."
                    : list->is_dead            ? "A job that gives up would be kept here."
                                               : "A job leaves the table when it succeeds.");
    } else {
        query back = list->filter;
        back.after = self->asked.after;
        grid rows = grid_start(self->out, "Jobs", titles);
        for (size_t i = 0; i < list->job_count && i < PAGE; i++)
            put_row(self, &rows, &list->jobs[i], back);
        grid_end(&rows);
    }
    put_pager(self, list->job_count > PAGE ? list->jobs[PAGE - 1].id : 0);
    frame_end(self);
}

horae_status show_jobs(visit *self)
{
    const query *const asked = &self->asked;
    horae_store_filter filter = query_filter(asked);
    filter.after = asked->after;
    filter.limit = PAGE + 1;
    listing list = {.filter = {.kind = asked->kind,
                               .key = asked->key,
                               .order = asked->order,
                               .group = asked->group,
                               .state = asked->state,
                               .error = asked->error},
                    .is_dead = filter.states == 1U << HORAE_STORED_DEAD};
    horae_status status = horae_store_find(self->store, &filter, &list.jobs, &list.job_count);
    /* The store can only group all of a kind's dead jobs by error. Those counts would not match a
     * narrower filter, so they are left out when there is one. */
    if (status == HORAE_OK && list.is_dead && list.job_count > 0 && !asked->after && !asked->key &&
        !asked->order && !asked->group && !asked->error)
        status = horae_store_errors(self->store, asked->kind, &list.errors, &list.error_count);
    if (status == HORAE_OK)
        put_listing(self, &list);
    free(list.jobs);
    free(list.errors);
    return status;
}
