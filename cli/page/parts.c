#include "cli/page/parts.h"

#include <string.h>
#include <time.h>

/* ---- words ---- */

phrase with_commas(uint64_t number)
{
    const phrase digits = format_number(number);
    phrase self = {""};
    char *end = self.text;
    for (size_t at = 0, length = strlen(digits.text); at < length; at++) {
        if (at > 0 && (length - at) % 3 == 0)
            *end++ = ',';
        *end++ = digits.text[at];
    }
    return self;
}

phrase count_of(uint64_t count, const char *noun)
{
    phrase self;
    (void)snprintf(self.text, sizeof self.text, "%.30s %s%s", with_commas(count).text, noun,
                   count == 1 ? "" : "s");
    return self;
}

phrase date_in_utc(horae_wall_time time)
{
    const time_t seconds = time.unix_ns / horae_seconds(1).ns;
    struct tm fields;
    phrase self;
    (void)strftime(self.text, sizeof self.text, "%Y-%m-%d %H:%M:%S UTC",
                   gmtime_r(&seconds, &fields));
    return self;
}

/* ---- tables ---- */

static const char *class_of(const char *title)
{
    return *title == '#' ? "number" : *title ? "text" : "buttons";
}

grid grid_start(html *out, const char *name, const char *const titles[])
{
    PUT(out, "<div class='card rows'><table aria-label='%s'><thead><tr>", name);
    for (const char *const *title = titles; *title; title++) {
        PUT(out, "<th scope='col' class='%s'>%s", class_of(*title), *title + (**title == '#'));
        if (!**title)
            PUT(out, "<span class='unseen'>Changes</span>");
    }
    PUT(out, "<tbody>");
    return (grid){.out = out, .titles = titles};
}

html *next_cell(grid *self)
{
    const char *const title = self->titles[self->column];
    if (self->column == 0)
        PUT(self->out, "<tr>");
    PUT(self->out, "<td class='%s' data-title='%s'>", class_of(title), title + (*title == '#'));
    self->column = self->titles[self->column + 1] ? self->column + 1 : 0;
    return self->out;
}

void grid_end(const grid *self)
{
    PUT(self->out, "</table></div>\n");
}

/* ---- jobs and runs ---- */

void put_badge(html *out, const char *tone, const char *text)
{
    PUT(out, "<span class='badge %s'>%s</span>", tone, text);
}

void put_state(html *out, const horae_stored_info *job)
{
    if (job->state != HORAE_STORED_WAITING)
        put_badge(out, job->state == HORAE_STORED_DEAD ? "bad" : "busy", format_state(job->state));
    else if (job->streak > 0)
        put_badge(out, "bad", "failing");
    else if (job->attempts > 0)
        put_badge(out, "warn", "retrying");
    else
        put_badge(out, "idle", format_state(job->state));
}

const char *tone_of(horae_status outcome)
{
    return outcome == HORAE_OK ? "good" : outcome == HORAE_FAILED ? "bad" : "warn";
}

void put_outcome(html *out, horae_status outcome)
{
    put_badge(out, tone_of(outcome), format_outcome(outcome));
}

void put_age(visit *self, horae_wall_time time)
{
    PUT(self->out, "<time datetime='%s' title='%s'>%s</time>", format_time(time).text,
        date_in_utc(time).text, format_age(time, self->now).text);
}

void put_error(html *out, int error, const char *explanation, size_t most)
{
    char number[16];
    const size_t length = (size_t)snprintf(number, sizeof number, "%d ", error);
    if (error && !(explanation && strncmp(explanation, number, length) == 0))
        PUT(out, "<code>%d</code> ", error);
    html_brief(out, explanation, most);
}

void put_recurrence(html *out, const horae_stored_job *job)
{
    if (job->cron)
        PUT(out, "<code>%s</code>", job->cron);
    else
        PUT(out, "every %s", format_duration(job->period).text);
}

void put_kind(html *out, const char *kind)
{
    PUT(out, "<a class='name' href='%s'>", LINK("jobs", .kind = kind));
    html_brief(out, kind, BRIEF_NAME);
    PUT(out, "</a>");
}

void put_nothing(html *out, const char *title, const char *advice)
{
    PUT(out, "<div class='card empty'><p><strong>%s</strong></p><p>%s</p></div>", title, advice);
}

/* ---- links and buttons ---- */

void put_pager(visit *self, uint64_t last)
{
    query page = self->asked;
    if (!last && !page.after)
        return;
    page.did = NULL;
    page.count = page.after = 0;
    PUT(self->out, "<nav class='pager' aria-label='Pages'>");
    if (self->asked.after)
        PUT(self->out, "<a class='button' href='%s'>First page</a>",
            address_of(self->screen, &page).text);
    page.after = last;
    if (last)
        PUT(self->out, "<a class='button' rel='next' href='%s'>Next page</a>",
            address_of(self->screen, &page).text);
    PUT(self->out, "</nav>");
}

void put_button(visit *self, const char *change, query target, const char *label,
                const char *subject)
{
    if (self->form_secret)
        PUT(self->out,
            "<form method='post' action='%s'><input type='hidden' name='secret' value='%s'>"
            "<button class='%s' aria-label='%s %s'>%s</button></form>",
            address_of(change, &target).text, self->form_secret, change, label, subject, label);
}

void put_removal_link(visit *self, query target, const char *label, const char *subject)
{
    if (self->form_secret)
        PUT(self->out, "<a class='button' href='%s' aria-label='%s %s'>%s&hellip;</a>",
            address_of("remove", &target).text, label, subject, label);
}

void put_start_button(visit *self, const horae_stored_info *job, query back)
{
    back.id = job->id;
    if (job->state == HORAE_STORED_DEAD)
        put_button(self, "retry", back, "Retry", format_number(job->id).text);
    else if (job->state == HORAE_STORED_WAITING)
        put_button(self, "run", back, "Run now", format_number(job->id).text);
}
