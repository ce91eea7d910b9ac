#include "cli/page/frame.h"

#include <string.h>

#include "cli/page/parts.h"
#include "cli/page/source.h"

static void put_tab(visit *self, const char *screen, const char *name)
{
    PUT(self->out, "<a href='%s'", LINK(screen, 0));
    if (strcmp(self->screen, screen) == 0)
        PUT(self->out, " aria-current='page'");
    PUT(self->out, ">%s</a>", name);
}

/* Shows a notice of the change that was just made. The address only picks one of these fixed
 * messages, so a link cannot put its own words on the page. */
static void put_last_change(visit *self)
{
    static const struct {
        const char *did, *words;
        bool counted;
    } changes[] = {{"retry", "Retried", true},
                   {"remove", "Removed", true},
                   {"run", "The job is due now, with fresh attempts.", false},
                   {"pause", "Paused. Runs that have begun will finish.", false},
                   {"resume", "Resumed.", false}};
    const uint64_t count = self->asked.count;
    for (size_t i = 0; self->asked.did && i < sizeof changes / sizeof *changes; i++) {
        if (strcmp(self->asked.did, changes[i].did) != 0)
            continue;
        PUT(self->out, "<p class='notice' role='status'>");
        if (count == 0)
            PUT(self->out, "Nothing was changed: the job has gone, or is in another state now.");
        else if (changes[i].counted)
            PUT(self->out, "%s %s.", changes[i].words, count_of(count, "job").text);
        else
            PUT(self->out, "%s", changes[i].words);
        PUT(self->out, "</p>");
    }
}

void frame_start(visit *self, const char *title, liveness live)
{
    html *const out = self->out;
    PUT(out,
        "<!doctype html>\n<html lang='en'><head><meta charset='utf-8'>"
        "<meta name='viewport' content='width=device-width, initial-scale=1'>"
        "<title>%s &middot; horae</title><link rel='icon' href='icon.svg'>"
        "<link rel='stylesheet' href='style.css'><script src='refresh.js' defer></script>",
        title);
    if (live)
        PUT(out, "<noscript><meta http-equiv='refresh' content='30'></noscript>");
    PUT(out, "</head>\n<body><a class='skip' href='#main'>Skip to the content</a><header><div>"
             "<span class='brand'><img src='icon.svg' alt='' width='22' height='22'>horae</span>"
             "<nav aria-label='Screens'>");
    put_tab(self, "", "Overview");
    put_tab(self, "schedules", "Schedules");
    put_tab(self, "jobs", "Jobs");
    PUT(out, "</nav><span class='source'>");
    html_brief(out, source_title(), 40);
    if (!self->form_secret)
        PUT(out, " <span class='badge'>read-only</span>");
    PUT(out, "</span></div></header>\n<main id='main'><p id='lost' class='notice bad' role='alert' "
             "hidden>horae-jobs does not answer, so this is out of date. If it was restarted, open "
             "its new link.</p>");
    put_last_change(self);
    PUT(out, "<div id='screen' data-refresh='%s'>\n", live ? "yes" : "no");
}

void frame_end(visit *self)
{
    PUT(self->out,
        "\n</div></main><footer><span id='as-of'>As of %s</span><label id='live' hidden>"
        "<input type='checkbox' checked> Refresh every 5 seconds</label></footer></body></html>\n",
        date_in_utc(self->now).text);
}

void show_refusal(visit *self, unsigned status, const char *title, const char *why)
{
    self->status = status;
    frame_start(self, title, STILL);
    PUT(self->out,
        "<div class='card empty'><h1>%s</h1><p>%s</p><p><a href='jobs'>See all jobs</a></p></div>",
        title, why);
    frame_end(self);
}

void show_outage(visit *self, const char *why)
{
    self->status = HTTP_UNAVAILABLE;
    frame_start(self, "Database unavailable", self->is_post ? STILL : REFRESHING);
    PUT(self->out,
        "<div class='card verdict bad'><h1>The database is unavailable</h1><pre>%s</pre><p>%s</p>"
        "</div>",
        why,
        self->is_post ? "The change may have been made, wholly or in part. Look at the jobs before "
                        "you try it again."
                      : "This page keeps trying, and comes back when the database does.");
    frame_end(self);
}
