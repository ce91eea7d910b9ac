/* The command that lists the recurring jobs, or runs one now. */
#include <horae/clock.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/database.h"
#include "cli/format.h"
#include "cli/json.h"
#include "cli/listing.h"
#include "cli/values.h"

typedef struct {
    horae_store *store;
    table *output;
} listing;

static void add_next_run(table *output, const horae_stored_info *info)
{
    char text[2 * sizeof(phrase) + sizeof " ()"];
    (void)snprintf(text, sizeof text, "%s (%s)", format_time(info->due).text,
                   format_age(info->due, horae_clock_wall(NULL)).text);
    table_add(output, info->state == HORAE_STORED_WAITING ? text : format_state(info->state));
}

/* `last` may be NULL. */
static void add_cells(table *output, const horae_stored_info *info, const horae_stored_run *last)
{
    const phrase ended = last ? format_time(last->ended) : (phrase){""};
    table_add(output, format_number(info->id).text);
    table_add(output, info->job.kind);
    table_add(output, info->job.key);
    add_schedule(output, &info->job);
    add_next_run(output, info);
    table_add(output, ended.text);
    table_add(output, last ? format_outcome(last->outcome) : NULL);
    table_add(output, format_number(info->streak).text);
    add_pair(output, info->reason, last ? last->explanation : info->explanation);
}

static void add_job(void *context, const horae_stored_info *info)
{
    const listing *const self = context;
    size_t count;
    horae_stored_run *const runs = find_runs(self->store, info, 1, &count);
    if (self->output) {
        add_cells(self->output, info, count > 0 ? runs : NULL);
    } else {
        json_open(NULL, '{');
        json_job(info);
        if (count > 0)
            json_run("last_run", runs);
        else
            json_null("last_run");
        json_close('}');
    }
    free(runs);
}

static void keep_id(void *id, const horae_stored_info *info)
{
    *(uint64_t *)id = info->id;
}

static exit_status run_now(const command_line *line, horae_store *store, horae_store_filter filter)
{
    uint64_t id = 0;
    if (visit_jobs(store, filter, keep_id, &id) == 0)
        return complain(NO_SUCH_JOB, "no recurring job of that kind has the key %s",
                        quoted(filter.key));
    if (!check(horae_store_retry(store, id)))
        return complain(NO_SUCH_JOB, "that job is running already, or has just been changed");
    if (line->options[JSON]) {
        json_open(NULL, '{');
        json_id("id", id);
        json_close('}');
    } else {
        printf("job %s is due now\n", format_number(id).text);
    }
    return DONE;
}

exit_status run_schedules(const command_line *line)
{
    static const table_column columns[] = {
        {"ID", WHOLE},       {"KIND", WHOLE},     {"KEY", BRIEF},
        {"SCHEDULE", WHOLE}, {"NEXT RUN", WHOLE}, {"LAST RUN", WHOLE},
        {"RESULT", WHOLE},   {"STREAK", WHOLE},   {"REASON", LONG_LINE}};
    const horae_store_filter filter = {
        .kind = only_operand(line), .key = line->options[RUN_NOW], .recurring = true};
    if (filter.key && !filter.kind)
        refuse("--run needs the kind too: schedules KIND --run KEY");
    listing self = {.store = open_database(line->database, false)};
    if (filter.key)
        return run_now(line, self.store, filter);
    self.output = start_listing(line, columns, COUNT_OF(columns));
    visit_jobs(self.store, filter, add_job, &self);
    end_listing(self.output);
    return DONE;
}
