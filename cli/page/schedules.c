/* The schedules: when each recurring job runs next, and how its latest runs went. */
#include <stdlib.h>

#include "cli/page/frame.h"
#include "cli/page/parts.h"
#include "cli/page/zone.h"

enum { PAGE = 25, STRIP = 14 };

typedef struct {
    horae_stored_run *runs; /* newest first */
    size_t count;
} recent;

/* Draws the latest runs as a row of bars. A success is short and a failure is tall, and each has
 * its own symbol, so they can be told apart without colour. */
static void put_strip(html *out, const recent *latest)
{
    PUT(out, "<ol class='strip' aria-label='Oldest first'>");
    for (size_t i = latest->count; i-- > 0;) {
        const horae_stored_run *const run = &latest->runs[i];
        PUT(out, "<li class='%s' title='%s: %s%s", tone_of(run->outcome),
            date_in_utc(run->ended).text, format_outcome(run->outcome),
            run->explanation ? ", " : "");
        html_brief(out, run->explanation, BRIEF_TEXT);
        PUT(out, "'><span class='unseen'>%s</span>", format_outcome(run->outcome));
    }
    PUT(out, "</ol>");
}

static void put_last_run(visit *self, const horae_stored_info *info, const recent *latest)
{
    html *const out = self->out;
    if (latest->count > 0) {
        put_outcome(out, latest->runs->outcome);
        PUT(out, " ");
        put_age(self, latest->runs->ended);
    } else {
        PUT(out, "<span class='quiet'>None recorded</span>");
    }
    if (info->streak > 0)
        PUT(out, "<small><strong>%s in a row</strong></small>",
            count_of(info->streak, "failure").text);
    if (latest->count > 0 && latest->runs->outcome != HORAE_OK) {
        PUT(out, "<small>");
        put_error(out, latest->runs->error, latest->runs->explanation, BRIEF_TEXT);
        PUT(out, "</small>");
    }
}

static void put_next_run(visit *self, const horae_stored_info *info)
{
    if (info->state != HORAE_STORED_WAITING) {
        put_state(self->out, info);
        return;
    }
    if (info->due.unix_ns < self->now.unix_ns - horae_minutes(1).ns)
        put_badge(self->out, "warn", "overdue");
    put_age(self, info->due);
    PUT(self->out, "<small>%s</small>", time_in_zone(&info->job, info->due).text);
}

static void put_row(visit *self, grid *rows, const horae_stored_info *info, const recent *latest)
{
    html *const out = self->out;
    PUT(next_cell(rows), "<a class='name' href='%s'>", LINK("job", .id = info->id));
    html_brief(out, info->job.kind, BRIEF_NAME);
    PUT(out, " / ");
    html_brief(out, info->job.key, BRIEF_NAME);
    PUT(out, "</a><small>");
    put_recurrence(out, &info->job);
    PUT(out, "</small>");
    next_cell(rows);
    put_next_run(self, info);
    next_cell(rows);
    put_last_run(self, info, latest);
    next_cell(rows);
    if (latest->count > 0)
        put_strip(out, latest);
    next_cell(rows);
    put_start_button(self, info, (query){.from = "schedules", .after = self->asked.after});
}

static void put_schedules(visit *self, const horae_stored_info jobs[], size_t count,
                          const recent latest[])
{
    static const char *const titles[] = {"Schedule",    "Next run", "Last run",
                                         "Recent runs", "",         NULL};
    frame_start(self, "Schedules", REFRESHING);
    PUT(self->out, "<h1>Schedules</h1>");
    if (count == 0) {
        put_nothing(self->out, self->asked.after ? "No more schedules" : "No schedules",
                    "A job that is put with a cron expression or a period appears here.");
    } else {
        grid rows = grid_start(self->out, "Schedules", titles);
        for (size_t i = 0; i < count && i < PAGE; i++)
            put_row(self, &rows, &jobs[i], &latest[i]);
        grid_end(&rows);
    }
    put_pager(self, count > PAGE ? jobs[PAGE - 1].id : 0);
    frame_end(self);
}

horae_status show_schedules(visit *self)
{
    const horae_store_filter filter = {.kind = self->asked.kind,
                                       .recurring = true,
                                       .without_payloads = true,
                                       .after = self->asked.after,
                                       .limit = PAGE + 1};
    horae_stored_info *jobs = NULL;
    size_t count = 0;
    recent latest[PAGE] = {0};
    horae_status status = horae_store_find(self->store, &filter, &jobs, &count);
    for (size_t i = 0; status == HORAE_OK && i < count && i < PAGE; i++) {
        const horae_store_filter runs = {
            .kind = jobs[i].job.kind, .key = jobs[i].job.key, .limit = STRIP};
        status = horae_store_history(self->store, &runs, &latest[i].runs, &latest[i].count);
        if (status == HORAE_INVALID) /* plain SQL can put a name that the store refuses */
            status = HORAE_OK;
    }
    if (status == HORAE_OK)
        put_schedules(self, jobs, count, latest);
    for (size_t i = 0; i < PAGE; i++)
        free(latest[i].runs);
    free(jobs);
    return status;
}
