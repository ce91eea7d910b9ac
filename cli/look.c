/* The commands that only read. */
#include <horae/clock.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/database.h"
#include "cli/escape.h"
#include "cli/format.h"
#include "cli/table.h"
#include "cli/values.h"

enum { WHOLE = 200, BRIEF = 40 }; /* the most columns for a cell */

static table output;

exit_status run_counts(const command_line *line)
{
    static const table_column columns[] = {{"KIND", WHOLE},
                                           {"WAITING", WHOLE},
                                           {"RUNNING", WHOLE},
                                           {"DEAD", WHOLE},
                                           {"OLDEST DUE", WHOLE}};
    horae_stored_count *counts;
    size_t count;
    check(horae_store_counts(open_database(line->database, false), &counts, &count));
    const horae_wall_time now = horae_clock_wall(NULL);
    table_start(&output, columns, sizeof columns / sizeof *columns);
    for (const horae_stored_count *each = counts; each < counts + count; each++) {
        table_add(&output, each->kind);
        table_add(&output, format_number(each->waiting).text);
        table_add(&output, format_number(each->running).text);
        table_add(&output, format_number(each->dead).text);
        const phrase age = format_age(each->oldest_due, now);
        table_add(&output, each->waiting ? age.text : NULL);
    }
    table_flush(&output);
    free(counts);
    return DONE;
}

static horae_stored_state read_state(const char *text)
{
    for (horae_stored_state state = HORAE_STORED_WAITING; state <= HORAE_STORED_DEAD; state++)
        if (is_word(text, format_state(state)))
            return state;
    refuse("--state %s: a state is waiting, running or dead", quoted(text));
}

static void add_schedule(const horae_stored_job *job)
{
    char text[4 * WHOLE] = "";
    if (job->cron)
        (void)snprintf(text, sizeof text, "%s%s%s", job->cron, job->zone ? " " : "",
                       job->zone ? job->zone : "");
    else if (job->period.ns > 0)
        (void)snprintf(text, sizeof text, "every %s", format_duration(job->period).text);
    table_add(&output, text);
}

/* Why a job is dead, and then what its last failed run said. */
static void add_reason(const horae_stored_info *info)
{
    char text[4 * WHOLE];
    (void)snprintf(text, sizeof text, "%s%s%s", info->reason ? info->reason : "",
                   info->reason && info->explanation ? ": " : "",
                   info->explanation ? info->explanation : "");
    table_add(&output, text);
}

typedef struct {
    bool one_state;
    horae_stored_state state;
    bool found_any; /* in whatever state */
} listing;

static bool add_job(void *context, const horae_stored_info *info)
{
    listing *const self = context;
    self->found_any = true;
    if (self->one_state && info->state != self->state)
        return true;
    const phrase due = format_time(info->due);
    table_add(&output, format_number(info->id).text);
    table_add(&output, info->job.kind);
    table_add(&output, info->job.key);
    table_add(&output, format_state(info->state));
    table_add(&output, info->state != HORAE_STORED_DEAD ? due.text : NULL);
    table_add(&output, format_number(info->attempts).text);
    add_schedule(&info->job);
    table_add_bytes(&output, info->job.payload, info->job.size);
    add_reason(info);
    return !ferror(stdout);
}

exit_status run_list(const command_line *line)
{
    enum { LONG_LINE = 160 }; /* a reason may end with pages of a handler's explanation */
    static const table_column columns[] = {
        {"ID", WHOLE},       {"KIND", WHOLE},           {"KEY", BRIEF},
        {"STATE", WHOLE},    {"DUE/LEASE ENDS", WHOLE}, {"FAILED", WHOLE},
        {"SCHEDULE", BRIEF}, {"PAYLOAD", BRIEF},        {"REASON", LONG_LINE}};
    const char *const kind = line->operand_count ? line->operands[0] : NULL;
    listing self = {.one_state = line->options[STATE] != NULL};
    if (self.one_state)
        self.state = read_state(line->options[STATE]);
    horae_store *const store = open_database(line->database, false);
    table_start(&output, columns, sizeof columns / sizeof *columns);
    visit_jobs(store, kind, add_job, &self);
    table_flush(&output);
    return kind && !self.found_any ? complain(DONE, "no job has the kind %s", quoted(kind)) : DONE;
}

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

exit_status run_show(const command_line *line)
{
    const uint64_t id = read_id(line->operands[0]);
    horae_stored_info *const info = find_job(open_database(line->database, false), id);
    if (!info)
        return NO_SUCH_JOB;
    show("id", format_number(id).text);
    show("kind", info->job.kind);
    show("key", info->job.key);
    show("state", format_state(info->state));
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
    if (info->last_error)
        printf("%-12s%d\n", "last error", info->last_error);
    show("reason", info->reason);
    show("explanation", info->explanation);
    show("bytes", format_number(info->job.size).text);
    if (info->job.size > 0)
        show_bytes("payload", info->job.payload, info->job.size);
    free(info);
    return DONE;
}
