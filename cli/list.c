/* The commands that list jobs, and their recorded runs. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/database.h"
#include "cli/filters.h"
#include "cli/format.h"
#include "cli/json.h"
#include "cli/listing.h"
#include "cli/values.h"

/* How many bytes of each payload are read. TABLE_PREVIEW is enough to fill a BRIEF column. */
enum { TABLE_PREVIEW = 256, JSON_PREVIEW = 1024 };

/* A recurring job's count of failed attempts goes back to 0 at each slot, even if the last slot
 * failed. So its streak of failed slots is shown too. */
static phrase format_failures(const horae_stored_info *info)
{
    phrase self;
    if (info->streak == 0)
        return format_number(info->attempts);
    (void)snprintf(self.text, sizeof self.text, "%.20s%s%" PRIu64 " in a row",
                   info->attempts ? format_number(info->attempts).text : "",
                   info->attempts ? ", after " : "", info->streak);
    return self;
}

static void add_job(void *output, const horae_stored_info *info)
{
    const size_t size = info->job.size;
    table_add(output, format_number(info->id).text);
    table_add(output, info->job.kind);
    table_add(output, info->job.key);
    table_add(output, format_state(info->state));
    const phrase due = info->state != HORAE_STORED_DEAD ? format_time(info->due) : (phrase){""};
    table_add(output, due.text);
    table_add(output, format_failures(info).text);
    add_schedule(output, &info->job);
    table_add_bytes(output, info->job.payload, size < TABLE_PREVIEW ? size : TABLE_PREVIEW);
    add_pair(output, info->reason, info->explanation);
}

static void add_json_job(void *output, const horae_stored_info *info)
{
    (void)output;
    json_open(NULL, '{');
    json_job(info);
    if (info->job.size <= JSON_PREVIEW)
        json_bytes("payload", info->job.payload, info->job.size);
    else
        json_null("payload");
    json_close('}');
}

static bool has_jobs(horae_store *store, const char *kind)
{
    horae_stored_kind *kinds;
    size_t count;
    bool found = false;
    check(horae_store_kinds(store, &kinds, &count));
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < STANDINGS && strcmp(kinds[i].kind, kind) == 0; j++)
            found |= count_standing(&kinds[i], j) > 0;
    free(kinds);
    return found;
}

exit_status run_list(const command_line *line)
{
    static const table_column columns[] = {
        {"ID", WHOLE},       {"KIND", WHOLE},           {"KEY", BRIEF},
        {"STATE", WHOLE},    {"DUE/LEASE ENDS", WHOLE}, {"FAILED", WHOLE},
        {"SCHEDULE", BRIEF}, {"PAYLOAD", BRIEF},        {"REASON", LONG_LINE}};
    horae_store_filter filter = read_filter(line, only_operand(line));
    horae_store *const store = open_database(line->database, false);
    table *const output = start_listing(line, columns, COUNT_OF(columns));
    filter.preview = output ? TABLE_PREVIEW : JSON_PREVIEW;
    const size_t count = visit_jobs(store, filter, output ? add_job : add_json_job, output);
    end_listing(output);
    if (count == 0 && output && filter.kind && !has_jobs(store, filter.kind))
        complain(DONE, "no job has the kind %s", quoted(filter.kind));
    return DONE;
}

static void add_run(void *output, const horae_stored_run *run)
{
    if (!output) {
        json_run(NULL, run);
        return;
    }
    const phrase error = format_error(run->error);
    table_add(output, format_time(run->ended).text);
    table_add(output, format_number(run->id).text);
    table_add(output, run->kind);
    table_add(output, run->key);
    table_add(output, format_number(run->attempt).text);
    table_add(output, format_roughly(time_between(run->due, run->started)).text);
    table_add(output, format_roughly(time_between(run->started, run->ended)).text);
    table_add(output, format_outcome(run->outcome));
    table_add(output, run->error != 0 ? error.text : NULL);
    table_add(output, run->explanation);
}

exit_status run_history(const command_line *line)
{
    static const table_column columns[] = {{"ENDED", WHOLE},   {"ID", WHOLE},
                                           {"KIND", WHOLE},    {"KEY", BRIEF},
                                           {"ATTEMPT", WHOLE}, {"WAITED", WHOLE},
                                           {"RAN", WHOLE},     {"OUTCOME", WHOLE},
                                           {"ERROR", WHOLE},   {"EXPLANATION", LONG_LINE}};
    const horae_store_filter filter = read_filter(line, only_operand(line));
    horae_store *const store = open_database(line->database, false);
    table *const output = start_listing(line, columns, COUNT_OF(columns));
    visit_runs(store, filter, add_run, output);
    end_listing(output);
    return DONE;
}
