/* The commands that tell how the store is doing as a whole. */
#include <horae/clock.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/database.h"
#include "cli/format.h"
#include "cli/json.h"
#include "cli/listing.h"
#include "cli/metrics.h"
#include "cli/rules.h"
#include "cli/values.h"

/* ---- counts ---- */

static void add_kind(table *output, const horae_stored_kind *kind, const horae_stored_rule *rule)
{
    const phrase wait = format_roughly(kind->oldest_wait);
    table_add(output, kind->kind);
    for (size_t i = 0; i < STANDINGS; i++)
        table_add(output, format_number(count_standing(kind, i)).text);
    table_add(output, kind->oldest_wait.ns > 0 ? wait.text : NULL);
    table_add(output, format_number(kind->replicas).text);
    add_rule(output, rule);
}

static void json_kind(const horae_stored_kind *kind, const horae_stored_rule *rule)
{
    json_open(NULL, '{');
    json_text("kind", kind->kind);
    for (size_t i = 0; i < STANDINGS; i++)
        json_count(standing_names[i], count_standing(kind, i));
    json_seconds("oldest_wait_seconds", kind->oldest_wait);
    json_count("replicas", kind->replicas);
    json_rule(rule);
    json_close('}');
}

exit_status run_counts(const command_line *line)
{
    static const table_column columns[] = {
        {"KIND", WHOLE},     {"DUE", WHOLE},     {"FUTURE", WHOLE}, {"RETRYING", WHOLE},
        {"BLOCKED", WHOLE},  {"RUNNING", WHOLE}, {"DEAD", WHOLE},   {"OLDEST WAIT", WHOLE},
        {"REPLICAS", WHOLE}, {"RULES", WHOLE}};
    horae_store *const store = open_database(line->database, false);
    horae_stored_kind *kinds;
    horae_stored_rule *rules;
    size_t count, rule_count;
    check(horae_store_kinds(store, &kinds, &count));
    check(horae_store_rules(store, &rules, &rule_count));
    table *const output = start_listing(line, columns, COUNT_OF(columns));
    for (const horae_stored_kind *each = kinds; each < kinds + count; each++) {
        const horae_stored_rule rule = rule_among(rules, rule_count, each->kind, NULL);
        if (output)
            add_kind(output, each, &rule);
        else
            json_kind(each, &rule);
    }
    end_listing(output);
    free(rules);
    free(kinds);
    return DONE;
}

/* ---- errors ---- */

static void add_error(table *output, const horae_stored_error *group)
{
    table_add(output, format_number(group->count).text);
    table_add(output, group->kind);
    table_add(output, format_error(group->error).text);
    table_add(output, format_number(group->id).text);
    add_pair(output, group->reason, group->explanation);
}

static void json_error(const horae_stored_error *group)
{
    json_open(NULL, '{');
    json_count("count", group->count);
    json_text("kind", group->kind);
    json_integer("error", group->error);
    json_id("id", group->id);
    json_text("reason", group->reason);
    json_text("explanation", group->explanation);
    json_close('}');
}

exit_status run_errors(const command_line *line)
{
    static const table_column columns[] = {{"DEAD", WHOLE},
                                           {"KIND", WHOLE},
                                           {"ERROR", WHOLE},
                                           {"EXAMPLE", WHOLE},
                                           {"REASON", LONG_LINE}};
    horae_store *const store = open_database(line->database, false);
    horae_stored_error *groups;
    size_t count;
    check(horae_store_errors(store, only_operand(line), &groups, &count));
    table *const output = start_listing(line, columns, COUNT_OF(columns));
    for (size_t i = 0; i < count; i++) {
        if (output)
            add_error(output, &groups[i]);
        else
            json_error(&groups[i]);
    }
    end_listing(output);
    free(groups);
    return DONE;
}

/* ---- replicas ---- */

static void add_replica(table *output, const horae_stored_replica *replica)
{
    table_add(output, replica->host);
    table_add(output, format_number(replica->pid).text);
    table_add(output, replica->kind);
    table_add(output, format_time(replica->since).text);
    table_add(output, format_age(replica->seen, horae_clock_wall(NULL)).text);
}

/* The id is text, since it has more digits than JavaScript's numbers keep. */
static void json_replica(const horae_stored_replica *replica)
{
    json_open(NULL, '{');
    json_text("id", format_number(replica->id).text);
    json_text("host", replica->host);
    json_count("pid", replica->pid);
    json_text("kind", replica->kind);
    json_time("since", replica->since);
    json_time("seen", replica->seen);
    json_close('}');
}

exit_status run_replicas(const command_line *line)
{
    static const table_column columns[] = {
        {"HOST", WHOLE}, {"PID", WHOLE}, {"KIND", WHOLE}, {"SINCE", WHOLE}, {"SEEN", WHOLE}};
    horae_stored_replica *replicas;
    size_t count;
    check(horae_store_replicas(open_database(line->database, false), &replicas, &count));
    table *const output = start_listing(line, columns, COUNT_OF(columns));
    for (size_t i = 0; i < count; i++) {
        if (output)
            add_replica(output, &replicas[i]);
        else
            json_replica(&replicas[i]);
    }
    end_listing(output);
    free(replicas);
    return DONE;
}

/* ---- metrics ---- */

static void json_sample(void *context, const sample *each)
{
    (void)context;
    json_open(NULL, '{');
    json_text("name", each->name);
    json_text("kind", each->kind);
    json_text("state", each->state);
    json_real("value", each->value);
    json_close('}');
}

exit_status run_metrics(const command_line *line)
{
    horae_store *const store = open_database(line->database, false);
    if (!line->options[JSON]) {
        check(write_metrics(stdout, store));
        return DONE;
    }
    json_open(NULL, '[');
    check(visit_metrics(store, json_sample, NULL));
    json_close(']');
    return DONE;
}
