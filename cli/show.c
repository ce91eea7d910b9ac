/* The command that shows all of one job. */
#include <horae/clock.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/database.h"
#include "cli/escape.h"
#include "cli/format.h"
#include "cli/json.h"
#include "cli/listing.h"
#include "cli/values.h"
#include "cli/waits.h"

enum { LAST_RUNS = 10 };

typedef struct {
    horae_stored_info *info;
    horae_stored_wait *waits;
    horae_stored_run *runs;
    size_t wait_count, run_count;
} story;

/* ---- as text ---- */

static void show_bytes(const char *name, const char *bytes, size_t size)
{
    printf("%-12s", name);
    write_escaped(stdout, bytes, size, SIZE_MAX);
    putchar('\n');
}

static void show(const char *name, const char *text)
{
    if (text)
        show_bytes(name, text, strlen(text));
}

static void show_waits(const story *self)
{
    if (self->info->state == HORAE_STORED_WAITING && self->wait_count == 0)
        show("waits", WAITS_FOR_WORKER);
    for (size_t i = 0; i < self->wait_count; i++) {
        printf("%-12s", "waits");
        write_wait(stdout, &self->waits[i], horae_clock_wall(NULL));
        putchar('\n');
    }
}

static void show_run(const horae_stored_run *run)
{
    printf("%-12s%s attempt %u %s after %s", "run", format_time(run->ended).text, run->attempt,
           format_outcome(run->outcome),
           format_roughly(time_between(run->started, run->ended)).text);
    if (run->error != 0)
        printf(", error %d", run->error);
    if (run->explanation) {
        printf(": ");
        write_escaped(stdout, run->explanation, strlen(run->explanation), SIZE_MAX);
    }
    putchar('\n');
}

static void show_story(const story *self)
{
    const horae_stored_info *const info = self->info;
    show("id", format_number(info->id).text);
    show("kind", info->job.kind);
    show("key", info->job.key);
    show("state", format_state(info->state));
    show_waits(self);
    if (info->state != HORAE_STORED_DEAD)
        show(info->state == HORAE_STORED_RUNNING ? "lease ends" : "due",
             format_time(info->due).text);
    if (info->job.priority != 0)
        printf("%-12s%d\n", "priority", info->job.priority);
    show("order", info->job.order);
    show("group", info->job.group);
    show("last", info->job.last ? "yes" : NULL);
    show("cron", info->job.cron);
    show("zone", info->job.zone);
    if (info->job.period.ns > 0)
        show("period", format_duration(info->job.period).text);
    show("failed", format_number(info->attempts).text);
    if (info->streak > 0)
        printf("%-12s%" PRIu64 " given up in a row\n", "streak", info->streak);
    if (info->last_error)
        show("last error", format_error(info->last_error).text);
    show("reason", info->reason);
    show("explanation", info->explanation);
    for (size_t i = 0; i < self->run_count; i++)
        show_run(&self->runs[i]);
    if (info->saved_size > 0)
        show_bytes("saved", info->saved, info->saved_size);
    show("bytes", format_number(info->job.size).text);
    if (info->job.size > 0)
        show_bytes("payload", info->job.payload, info->job.size);
}

/* ---- as JSON ---- */

static void json_wait(const horae_stored_wait *wait)
{
    static const char *const causes[] = {
        [HORAE_WAITS_FOR_TIME] = "time",       [HORAE_WAITS_FOR_ORDER] = "order",
        [HORAE_WAITS_FOR_MEMBERS] = "members", [HORAE_WAITS_FOR_PAUSE] = "pause",
        [HORAE_WAITS_FOR_LIMIT] = "limit",     [HORAE_WAITS_FOR_RATE] = "rate",
        [HORAE_WAITS_FOR_REPLICA] = "replica"};
    const bool has_no_end = wait->until.unix_ns == INT64_MAX;
    json_open(NULL, '{');
    json_text("cause", causes[wait->cause]);
    json_bool("of_group", wait->of_group);
    json_time("until", has_no_end ? (horae_wall_time){0} : wait->until);
    json_id("job", wait->job);
    json_id("limit", wait->limit);
    json_close('}');
}

static void json_story(const story *self)
{
    json_open(NULL, '{');
    json_job(self->info);
    json_open("waits", '[');
    for (size_t i = 0; i < self->wait_count; i++)
        json_wait(&self->waits[i]);
    json_close(']');
    json_open("runs", '[');
    for (size_t i = 0; i < self->run_count; i++)
        json_run(NULL, &self->runs[i]);
    json_close(']');
    json_bytes("saved", self->info->saved, self->info->saved_size);
    json_bytes("payload", self->info->job.payload, self->info->job.size);
    json_close('}');
}

exit_status run_show(const command_line *line)
{
    const uint64_t id = read_id(line->operands[0]);
    horae_store *const store = open_database(line->database, false);
    story self = {.info = find_job(store, id, true)};
    if (!self.info)
        return NO_SUCH_JOB;
    check(horae_store_waits(store, id, &self.waits, &self.wait_count));
    self.runs = find_runs(store, self.info, LAST_RUNS, &self.run_count);
    (line->options[JSON] ? json_story : show_story)(&self);
    free(self.runs);
    free(self.waits);
    free(self.info);
    return DONE;
}
