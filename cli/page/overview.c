/* The overview: the verdict, the charts, and tables of kinds, groups and replicas. */
#include "cli/page/overview.h"

#include <stdlib.h>
#include <string.h>

#include "cli/page/frame.h"
#include "cli/page/parts.h"

enum { MOST_KINDS = 200, MOST_GROUPS = 50, MOST_REPLICAS = 100, MOST_KINDS_OF_REPLICA = 12 };

static horae_status read_facts(visit *self, overview *facts)
{
    horae_store *const store = self->store;
    const horae_store_filter recurring = {
        .recurring = true, .without_payloads = true, .limit = MOST_SCHEDULES_JUDGED};
    horae_status status = horae_store_kinds(store, &facts->kinds, &facts->kind_count);
    if (status == HORAE_OK)
        status = horae_store_rules(store, &facts->rules, &facts->rule_count);
    if (status == HORAE_OK)
        status = horae_store_find(store, &recurring, &facts->schedules, &facts->schedule_count);
    if (status == HORAE_OK)
        status = horae_store_replicas(store, &facts->replicas, &facts->replica_count);
    if (status == HORAE_OK)
        status = horae_store_tallies(store, self->asked.kind, facts->span.start, facts->span.step,
                                     &facts->tallies, &facts->tally_count);
    return status;
}

const horae_stored_rule *rule_of_kind(const overview *facts, const char *kind)
{
    static const horae_stored_rule none;
    for (size_t i = 0; i < facts->rule_count && facts->rules[i].kind; i++)
        if (strcmp(facts->rules[i].kind, kind) == 0)
            return &facts->rules[i];
    return &none;
}

static void put_rest(html *out, size_t total, size_t most, const char *noun, const char *advice)
{
    if (total > most)
        PUT(out, "<p class='quiet'>And %s. %s</p>", count_of(total - most, noun).text, advice);
}

/* ---- kinds and groups ---- */

static void put_rule(visit *self, const horae_stored_rule *rule)
{
    const int64_t until = rule->paused_until.unix_ns;
    if (until)
        put_badge(self->out, "warn", "paused");
    if (until && until != INT64_MAX)
        PUT(self->out, " %s", format_pause(rule->paused_until, self->now).text);
    if (rule->limits.limit || rule->limits.interval.ns)
        PUT(self->out, " <span class='quiet'>%s</span>", format_limits(&rule->limits).text);
}

static void put_pause_button(visit *self, const horae_stored_rule *rule, query target)
{
    const bool paused = rule->paused_until.unix_ns != 0;
    target.from = "overview";
    target.span = self->asked.span;
    put_button(self, paused ? "resume" : "pause", target, paused ? "Resume" : "Pause",
               target.kind ? target.kind : target.group);
}

/* Writes a count of jobs. If `state` is given, the count links to the list of those jobs. */
static void put_count(html *out, uint64_t count, const char *kind, const char *state)
{
    if (count == 0)
        PUT(out, "<span class='zero'>0</span>");
    else if (state)
        PUT(out, "<a class='%s' href='%s'>%s</a>", state,
            LINK("jobs", .kind = kind, .state = state), with_commas(count).text);
    else
        PUT(out, "%s", with_commas(count).text);
}

static void put_kind_row(visit *self, grid *rows, const horae_stored_kind *kind,
                         const horae_stored_rule *rule)
{
    html *const out = self->out;
    put_kind(next_cell(rows), kind->kind);
    put_count(next_cell(rows), kind->due, NULL, NULL);
    put_count(next_cell(rows), kind->future, NULL, NULL);
    put_count(next_cell(rows), kind->retrying, NULL, NULL);
    put_count(next_cell(rows), kind->blocked, NULL, NULL);
    put_count(next_cell(rows), kind->running, kind->kind, "running");
    put_count(next_cell(rows), kind->dead, kind->kind, "dead");
    next_cell(rows);
    if (kind->oldest_wait.ns > 0)
        PUT(out, "%s", format_roughly(kind->oldest_wait).text);
    next_cell(rows);
    if (kind->replicas == 0)
        put_badge(out, kind->due > 0 ? "bad" : "idle", "no replica");
    put_rule(self, rule);
    next_cell(rows);
    put_pause_button(self, rule, (query){.kind = kind->kind});
}

static void put_kinds(visit *self, const overview *facts)
{
    static const char *const titles[] = {
        "Kind",  "#Due",         "#Future",          "#Retrying", "#Blocked", "#Running",
        "#Dead", "#Oldest wait", "Pause and limits", "",          NULL};
    PUT(self->out, "<h2>Kinds</h2>");
    grid rows = grid_start(self->out, "Kinds", titles);
    size_t count = 0;
    for (size_t i = 0; i < facts->kind_count; i++) {
        const horae_stored_kind *const kind = &facts->kinds[i];
        const bool is_wanted = !self->asked.kind || strcmp(self->asked.kind, kind->kind) == 0;
        if (is_wanted && ++count <= MOST_KINDS)
            put_kind_row(self, &rows, kind, rule_of_kind(facts, kind->kind));
    }
    grid_end(&rows);
    put_rest(self->out, count, MOST_KINDS, "more kind", "Filter the jobs by kind to see one.");
}

/* Paused groups come first. The table shows only MOST_GROUPS, and groups that just have limits must
 * not push out one that the user wants to resume. */
static void put_groups(visit *self, const overview *facts)
{
    static const char *const titles[] = {"Group", "Pause and limits", "", NULL};
    if (facts->rule_count == 0 || !facts->rules[facts->rule_count - 1].group)
        return;
    PUT(self->out, "<h2>Groups that have a pause or limits</h2>");
    grid rows = grid_start(self->out, "Groups", titles);
    size_t count = 0;
    for (int paused = 1; paused >= 0; paused--) {
        for (size_t i = 0; i < facts->rule_count; i++) {
            const horae_stored_rule *const rule = &facts->rules[i];
            if (!rule->group || (rule->paused_until.unix_ns != 0) != paused ||
                ++count > MOST_GROUPS)
                continue;
            PUT(next_cell(&rows), "<a class='name' href='%s'>", LINK("jobs", .group = rule->group));
            html_brief(self->out, rule->group, BRIEF_NAME);
            PUT(self->out, "</a>");
            next_cell(&rows);
            put_rule(self, rule);
            next_cell(&rows);
            put_pause_button(self, rule, (query){.group = rule->group});
        }
    }
    grid_end(&rows);
    put_rest(self->out, count, MOST_GROUPS, "more group", "Filter the jobs by group to see one.");
}

/* ---- replicas ---- */

static void put_replica_row(visit *self, grid *rows, const horae_stored_replica kinds[],
                            size_t count)
{
    html_brief(next_cell(rows), kinds->host, BRIEF_NAME);
    PUT(next_cell(rows), "%s", format_number(kinds->pid).text);
    next_cell(rows);
    put_age(self, kinds->since);
    next_cell(rows);
    put_age(self, kinds->seen);
    next_cell(rows);
    for (size_t i = 0; i < count && i < MOST_KINDS_OF_REPLICA; i++) {
        PUT(self->out, "%s", i ? ", " : "");
        html_brief(self->out, kinds[i].kind, BRIEF_NAME);
    }
    if (count > MOST_KINDS_OF_REPLICA)
        PUT(self->out, " and %s more", with_commas(count - MOST_KINDS_OF_REPLICA).text);
}

static void put_replicas(visit *self, const overview *facts)
{
    static const char *const titles[] = {"Host", "#Process", "Started", "Seen", "Handles", NULL};
    PUT(self->out, "<h2>Live replicas</h2>");
    if (facts->replica_count == 0) {
        put_nothing(self->out, "No replica is alive",
                    "A program appears here once it handles a kind, with horae_store_handle.");
        return;
    }
    grid rows = grid_start(self->out, "Replicas", titles);
    size_t count = 0;
    for (size_t first = 0, end = 0; first < facts->replica_count; first = end) {
        while (end < facts->replica_count && facts->replicas[end].id == facts->replicas[first].id)
            end++;
        if (++count <= MOST_REPLICAS)
            put_replica_row(self, &rows, &facts->replicas[first], end - first);
    }
    grid_end(&rows);
    put_rest(self->out, count, MOST_REPLICAS, "more replica", "");
}

horae_status show_overview(visit *self)
{
    overview facts = {.span = span_of(self)};
    const horae_status status = read_facts(self, &facts);
    if (status == HORAE_OK) {
        frame_start(self, "Overview", REFRESHING);
        if (facts.kind_count == 0) {
            PUT(self->out, "<div class='card empty'><h1>No jobs yet</h1><p>Jobs appear here as a "
                           "program puts them. To put one by hand:</p>"
                           "<p><code>horae-jobs DATABASE put KIND PAYLOAD</code></p></div>");
        } else {
            put_verdict(self, &facts);
            put_charts(self, &facts);
            put_kinds(self, &facts);
        }
        put_groups(self, &facts);
        put_replicas(self, &facts);
        frame_end(self);
    }
    free(facts.kinds);
    free(facts.rules);
    free(facts.schedules);
    free(facts.replicas);
    free(facts.tallies);
    return status;
}
