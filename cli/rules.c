/* The commands that list and change the pauses and limits of kinds and groups. */
#include <horae/clock.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/database.h"
#include "cli/format.h"
#include "cli/json.h"
#include "cli/listing.h"
#include "cli/messages.h"
#include "cli/rules.h"
#include "cli/values.h"

static bool is_same(const char *one, const char *other)
{
    return one && other && strcmp(one, other) == 0;
}

horae_stored_rule rule_among(const horae_stored_rule rules[], size_t count, const char *kind,
                             const char *group)
{
    horae_stored_rule rule = {.kind = kind, .group = group};
    for (size_t i = 0; i < count; i++) {
        if (is_same(rules[i].kind, kind) || is_same(rules[i].group, group)) {
            rule.paused_until = rules[i].paused_until;
            rule.limits = rules[i].limits;
        }
    }
    return rule;
}

void json_rule(const horae_stored_rule *rule)
{
    const bool has_no_end = rule->paused_until.unix_ns == INT64_MAX;
    json_bool("paused", rule->paused_until.unix_ns != 0);
    json_time("paused_until", has_no_end ? (horae_wall_time){0} : rule->paused_until);
    json_count("at_once", rule->limits.limit);
    json_seconds("interval_seconds", rule->limits.interval);
    json_count("burst", rule->limits.burst);
}

void add_rule(table *output, const horae_stored_rule *rule)
{
    char text[2 * sizeof(phrase) + sizeof "paused ; "];
    const phrase pause = format_pause(rule->paused_until, horae_clock_wall(NULL));
    const phrase limits = format_limits(&rule->limits);
    (void)snprintf(text, sizeof text, "%s%s%s%s", *pause.text ? "paused " : "", pause.text,
                   *pause.text && *limits.text ? "; " : "", limits.text);
    table_add(output, text);
}

static void json_named_rule(const horae_stored_rule *rule)
{
    json_open(NULL, '{');
    json_text("kind", rule->kind);
    json_text("group", rule->group);
    json_rule(rule);
    json_close('}');
}

static void list_rules(const command_line *line, const horae_stored_rule rules[], size_t count)
{
    static const table_column columns[] = {{"KIND", WHOLE}, {"GROUP", WHOLE}, {"RULES", WHOLE}};
    table *const output = start_listing(line, columns, COUNT_OF(columns));
    for (const horae_stored_rule *each = rules; each < rules + count; each++) {
        if (!output) {
            json_named_rule(each);
            continue;
        }
        table_add(output, each->kind);
        table_add(output, each->group);
        add_rule(output, each);
    }
    end_listing(output);
}

exit_status run_rules(const command_line *line)
{
    horae_stored_rule *rules;
    size_t count;
    check(horae_store_rules(open_database(line->database, false), &rules, &count));
    list_rules(line, rules, count);
    free(rules);
    return DONE;
}

/* ---- changing one ---- */

typedef struct {
    horae_store *store;
    const char *kind, *group;
} target;

static target open_target(const command_line *line)
{
    target self = {.kind = read_name("kind", only_operand(line)),
                   .group = read_name("group", line->options[GROUP])};
    if (!self.kind == !self.group)
        refuse("give either a kind or --group GROUP");
    self.store = open_database(line->database, false);
    return self;
}

static horae_stored_rule rule_of(const target *self)
{
    horae_stored_rule *rules;
    size_t count;
    check(horae_store_rules(self->store, &rules, &count));
    const horae_stored_rule rule = rule_among(rules, count, self->kind, self->group);
    free(rules);
    return rule;
}

static bool has_a_job(const target *self)
{
    const horae_store_filter filter = {
        .kind = self->kind, .group = self->group, .limit = 1, .without_payloads = true};
    horae_stored_info *jobs;
    size_t count;
    check(horae_store_find(self->store, &filter, &jobs, &count));
    free(jobs);
    return count > 0;
}

static bool has_a_replica(const target *self)
{
    horae_stored_replica *replicas;
    size_t count;
    check(horae_store_replicas(self->store, &replicas, &count));
    bool found = false;
    for (size_t i = 0; i < count; i++)
        found |= is_same(replicas[i].kind, self->kind);
    free(replicas);
    return found;
}

/* Warns if a pause or a limit names a kind or group that no job or replica has. That is allowed,
 * since a rule may be set before its first job is put. But more often the name is mistyped, and the
 * operator would wrongly believe that the jobs are held back. */
static void warn_if_unknown(const target *self, const horae_stored_rule *rule)
{
    const bool is_in_force =
        rule->paused_until.unix_ns != 0 || rule->limits.limit != 0 || rule->limits.interval.ns != 0;
    if (!is_in_force || has_a_replica(self) || has_a_job(self))
        return;
    if (self->kind)
        complain(DONE, "no job or live replica has the kind %s; check its spelling",
                 quoted(self->kind));
    else
        complain(DONE, "no job is in the group %s; check its spelling", quoted(self->group));
}

/* Prints the rule that is now in force. It may be stricter than the user asked for, since a new
 * pause never shortens an existing one. */
static exit_status report(const command_line *line, const target *self, horae_status status)
{
    check(status);
    const horae_stored_rule rule = rule_of(self);
    if (line->options[JSON])
        json_named_rule(&rule);
    else
        list_rules(line, &rule, 1);
    warn_if_unknown(self, &rule);
    return DONE;
}

exit_status run_pause(const command_line *line)
{
    const char *const text = line->options[FOR_TIME];
    const horae_duration duration = text ? read_duration("--for", text) : HORAE_FOREVER;
    if (duration.ns == 0)
        refuse("--for must be more than zero; to end a pause, use resume");
    const target self = open_target(line);
    return report(line, &self, horae_store_pause(self.store, self.kind, self.group, duration));
}

exit_status run_resume(const command_line *line)
{
    const target self = open_target(line);
    return report(line, &self, horae_store_resume(self.store, self.kind, self.group));
}

static horae_limits read_limits(const char *const options[])
{
    horae_limits limits = {0};
    if (!(options[AT_ONCE] || options[INTERVAL] || options[BURST]) == !options[NO_LIMITS])
        refuse("limit takes --at-once, --interval and --burst, or else --none; to see the limits, "
               "use rules");
    if (options[AT_ONCE])
        limits.limit = (unsigned)read_integer("--at-once", options[AT_ONCE], 0, INT_MAX);
    if (options[INTERVAL])
        limits.interval = read_duration("--interval", options[INTERVAL]);
    if (options[BURST])
        limits.burst = (unsigned)read_integer("--burst", options[BURST], 1, INT_MAX);
    return limits;
}

/* A limit that is not named stays as it is. */
exit_status run_limit(const command_line *line)
{
    const char *const *const options = line->options;
    horae_limits limits = read_limits(options);
    const target self = open_target(line);
    const horae_limits old = options[NO_LIMITS] ? limits : rule_of(&self).limits;
    if (!options[AT_ONCE])
        limits.limit = old.limit;
    if (!options[INTERVAL])
        limits.interval = old.interval;
    if (!options[BURST] && limits.interval.ns == old.interval.ns) /* a new rate resets it */
        limits.burst = old.burst;
    return report(line, &self, horae_store_set_limits(self.store, self.kind, self.group, &limits));
}
