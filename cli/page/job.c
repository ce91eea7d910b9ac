/* One job: why it waits, its fields, its payload and its attempts. The attempts are still shown
 * once the job has left the table. */
#include <stdlib.h>

#include "cli/page/frame.h"
#include "cli/page/parts.h"
#include "cli/page/zone.h"
#include "cli/waits.h"

enum { MOST_RUNS = 100, MOST_BYTES_SHOWN = 16384 };

typedef struct {
    horae_stored_info *info;
    horae_stored_wait *waits;
    horae_stored_run *runs;
    size_t info_count, wait_count, run_count;
} dossier;

static void put_wait(visit *self, const horae_stored_wait *wait)
{
    char sentence[512] = "";
    FILE *const file = fmemopen(sentence, sizeof sentence - 1, "w");
    if (file) {
        write_wait(file, wait, self->now);
        (void)fclose(file);
    }
    PUT(self->out, "<li>%s", sentence);
    if (wait->job)
        PUT(self->out, " <a href='%s'>See that job</a>", LINK("job", .id = wait->job));
}

static void put_why(visit *self, const dossier *job)
{
    const horae_stored_info *const info = job->info;
    html *const out = self->out;
    if (info->state == HORAE_STORED_DEAD) {
        PUT(out,
            "<section class='card verdict bad'><h2>Why it is dead</h2><ul><li>%s</ul></section>",
            info->reason ? info->reason : "No reason was stored.");
    } else if (info->state == HORAE_STORED_WAITING) {
        PUT(out, "<section class='card verdict idle'><h2>Why it waits</h2><ul>");
        for (size_t i = 0; i < job->wait_count; i++)
            put_wait(self, &job->waits[i]);
        if (job->wait_count == 0)
            PUT(out, "<li>%s", WAITS_FOR_WORKER);
        PUT(out, "</ul></section>");
    }
}

static void put_name(html *out, const char *title, const char *name, query same)
{
    if (name)
        PUT(out, "<dt>%s<dd><a href='%s'>%s</a>", title, address_of("jobs", &same).text, name);
}

static void put_fields(visit *self, const horae_stored_info *info)
{
    const horae_stored_job *const job = &info->job;
    html *const out = self->out;
    PUT(out, "<dl class='card'>");
    put_name(out, "Kind", job->kind, (query){.kind = job->kind});
    put_name(out, "Key", job->key, (query){.key = job->key});
    put_name(out, "Order", job->order, (query){.order = job->order});
    put_name(out, "Group", job->group, (query){.group = job->group});
    if (job->last)
        PUT(out, "<dt>Last<dd>It runs after the rest of its group.");
    PUT(out, "<dt>Priority<dd>%d", job->priority);
    if (job->cron || job->period.ns) {
        PUT(out, "<dt>Schedule<dd>");
        put_recurrence(out, job);
    }
    if (info->state != HORAE_STORED_DEAD) {
        PUT(out, "<dt>%s<dd>%s (", info->state == HORAE_STORED_RUNNING ? "Lease ends" : "Due",
            time_in_zone(job, info->due).text);
        put_age(self, info->due);
        PUT(out, ")");
    }
    PUT(out, "<dt>Failed attempts<dd>%u", info->attempts);
    if (info->streak > 0)
        PUT(out, "<dt>Failures in a row<dd>%s", with_commas(info->streak).text);
    if (info->last_error || info->explanation) {
        PUT(out, "<dt>Last error<dd>");
        put_error(out, info->last_error, info->explanation, MOST_BYTES_SHOWN);
    }
    PUT(out, "</dl>\n");
}

static void put_bytes(html *out, const char *title, const void *bytes, size_t size)
{
    PUT(out, "<h2>%s <small>%s", title, count_of(size, "byte").text);
    if (size > MOST_BYTES_SHOWN)
        PUT(out, "; the first %s are shown", with_commas(MOST_BYTES_SHOWN).text);
    PUT(out, "</small></h2>");
    if (size == 0)
        return;
    PUT(out, "<pre class='card'>\n"); /* a browser drops one new line here */
    html_bytes(out, bytes, size, MOST_BYTES_SHOWN);
    PUT(out, "</pre>\n");
}

static void put_runs(visit *self, const dossier *job)
{
    static const char *const titles[] = {"Started", "#Attempt",    "Result", "#Waited",
                                         "#Took",   "Explanation", NULL};
    html *const out = self->out;
    PUT(out, "<h2>Attempts");
    if (job->run_count == MOST_RUNS)
        PUT(out, " <small>the latest %d</small>", MOST_RUNS);
    PUT(out, "</h2>");
    if (job->run_count == 0) {
        put_nothing(out, "No attempt is recorded",
                    "The history has failed attempts, lost leases and the runs of schedules.");
        return;
    }
    grid rows = grid_start(out, "Attempts", titles);
    for (size_t i = 0; i < job->run_count; i++) {
        const horae_stored_run *const run = &job->runs[i];
        PUT(next_cell(&rows), "<time>%s</time>", date_in_utc(run->started).text);
        PUT(next_cell(&rows), "%u", run->attempt);
        put_outcome(next_cell(&rows), run->outcome);
        PUT(next_cell(&rows), "%s", format_roughly(time_between(run->due, run->started)).text);
        PUT(next_cell(&rows), "%s", format_roughly(time_between(run->started, run->ended)).text);
        put_error(next_cell(&rows), run->error, run->explanation, MOST_BYTES_SHOWN);
    }
    grid_end(&rows);
}

static void put_job(visit *self, const dossier *job, const char *title)
{
    const horae_stored_info *const info = job->info;
    const query back = {.from = "job", .id = info->id};
    frame_start(self, title, REFRESHING);
    PUT(self->out, "<div class='heading'><h1>%s ", title);
    put_state(self->out, info);
    PUT(self->out, "</h1><div class='buttons'>");
    put_start_button(self, info, back);
    put_removal_link(self, back, "Remove", title);
    PUT(self->out, "</div></div>");
    put_why(self, job);
    put_fields(self, info);
    put_bytes(self->out, "Payload", info->job.payload, info->job.size);
    if (info->saved)
        put_bytes(self->out, "Saved progress", info->saved, info->saved_size);
    put_runs(self, job);
    frame_end(self);
}

static void put_past_job(visit *self, const dossier *job, const char *title)
{
    frame_start(self, title, STILL);
    PUT(self->out,
        "<h1>%s</h1><section class='card verdict idle'><h2>It has left the table</h2>"
        "<p>This job of ",
        title);
    put_kind(self->out, job->runs->kind);
    PUT(self->out, " has succeeded, or was removed or replaced.</p></section>");
    put_runs(self, job);
    frame_end(self);
}

static horae_status read_dossier(visit *self, dossier *job)
{
    horae_store_filter filter = {.id = self->asked.id};
    horae_status status = horae_store_find(self->store, &filter, &job->info, &job->info_count);
    if (status == HORAE_OK)
        status = horae_store_waits(self->store, filter.id, &job->waits, &job->wait_count);
    if (status != HORAE_OK)
        return status;
    /* The history is stored in order of kind, so naming the kind saves reading the other kinds. */
    filter.kind = job->info_count > 0 ? job->info->job.kind : NULL;
    filter.limit = MOST_RUNS;
    status = horae_store_history(self->store, &filter, &job->runs, &job->run_count);
    return status == HORAE_INVALID ? HORAE_OK : status; /* plain SQL can put an invalid kind */
}

horae_status show_job(visit *self)
{
    dossier job = {0};
    char title[32];
    (void)snprintf(title, sizeof title, "Job %.20s", format_number(self->asked.id).text);
    const horae_status status = self->asked.id ? read_dossier(self, &job) : HORAE_OK;
    if (status == HORAE_OK && job.info_count > 0)
        put_job(self, &job, title);
    else if (status == HORAE_OK && job.run_count > 0)
        put_past_job(self, &job, title);
    else if (status == HORAE_OK)
        show_refusal(self, HTTP_NOT_FOUND, "No such job",
                     "A job leaves the table when it succeeds, or is removed or replaced.");
    free(job.info);
    free(job.waits);
    free(job.runs);
    return status;
}
