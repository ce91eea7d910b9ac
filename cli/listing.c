#include "cli/listing.h"

#include <stdio.h>

#include "cli/format.h"
#include "cli/json.h"

table *start_listing(const command_line *line, const table_column columns[], size_t count)
{
    static table output;
    if (line->options[JSON]) {
        json_open(NULL, '[');
        return NULL;
    }
    table_start(&output, columns, count);
    return &output;
}

void end_listing(table *output)
{
    if (output)
        table_flush(output);
    else
        json_close(']');
}

void add_schedule(table *output, const horae_stored_job *job)
{
    char text[4 * WHOLE];
    text[0] = '\0';
    if (job->cron)
        (void)snprintf(text, sizeof text, "%s%s%s", job->cron, job->zone ? " " : "",
                       job->zone ? job->zone : "");
    else if (job->period.ns > 0)
        (void)snprintf(text, sizeof text, "every %s", format_duration(job->period).text);
    table_add(output, text);
}

void add_pair(table *output, const char *first, const char *second)
{
    char text[4 * WHOLE];
    if (first && second)
        (void)snprintf(text, sizeof text, "%s: %s", first, second);
    table_add(output, !first ? second : !second ? first : text);
}

void json_job(const horae_stored_info *info)
{
    const horae_stored_job *const job = &info->job;
    const horae_wall_time none = {0};
    json_id("id", info->id);
    json_text("kind", job->kind);
    json_text("key", job->key);
    json_text("state", format_state(info->state));
    json_time("due", info->state == HORAE_STORED_WAITING ? info->due : none);
    json_time("lease_ends", info->state == HORAE_STORED_RUNNING ? info->due : none);
    json_integer("priority", job->priority);
    json_text("order", job->order);
    json_text("group", job->group);
    json_bool("last", job->last);
    json_text("cron", job->cron);
    json_text("zone", job->zone);
    if (job->period.ns != 0)
        json_seconds("period_seconds", job->period);
    else
        json_null("period_seconds");
    json_count("attempts", info->attempts);
    json_count("streak", info->streak);
    json_integer("last_error", info->last_error);
    json_text("reason", info->reason);
    json_text("explanation", info->explanation);
    json_count("payload_size", job->size);
    json_count("saved_size", info->saved_size);
}

void json_run(const char *name, const horae_stored_run *run)
{
    json_open(name, '{');
    json_id("id", run->id);
    json_text("kind", run->kind);
    json_text("key", run->key);
    json_text("order", run->order);
    json_text("group", run->group);
    json_count("attempt", run->attempt);
    json_text("outcome", format_outcome(run->outcome));
    json_integer("error", run->error);
    json_text("explanation", run->explanation);
    json_time("slot", run->slot);
    json_time("due", run->due);
    json_time("started", run->started);
    json_time("ended", run->ended);
    json_close('}');
}
