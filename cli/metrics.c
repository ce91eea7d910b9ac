/* Every metric has a series for each kind, so none vanishes when it would be zero. None has a
 * series for each key or group, since there may be any number of those. */
#include "cli/metrics.h"

#include <horae/clock.h>
#include <stdlib.h>
#include <string.h>

#include "cli/format.h"
#include "cli/utf8.h"

typedef enum {
    OLDEST_WAIT,
    REPLICAS,
    PAUSED,
    LIMIT,
    SCHEDULES,
    FAILING_SCHEDULES,
    LONGEST_STREAK,
    RUNS,
    FAILURES,
    TOTAL_WAIT,
    LONGEST_WAIT,
    TOTAL_RUN,
    LONGEST_RUN,
    GAUGE_COUNT,
} gauge;

enum { RECENT_MINUTES = 5 };
#define RECENT_RUNS "runs that ended in the five whole minutes before the last"

static const struct {
    const char *name, *help;
} gauges[GAUGE_COUNT] = {
    [OLDEST_WAIT] = {"horae_oldest_wait_seconds", "The longest that a waiting job has been due."},
    [REPLICAS] = {"horae_replicas", "Live replicas that handle the kind."},
    [PAUSED] = {"horae_paused", "1 if the kind is paused."},
    [LIMIT] = {"horae_limit", "Jobs that may run at once; 0 for any number."},
    [SCHEDULES] = {"horae_schedules", "Recurring jobs."},
    [FAILING_SCHEDULES] = {"horae_failing_schedules",
                           "Recurring jobs whose latest attempt failed."},
    [LONGEST_STREAK] = {"horae_longest_failure_streak",
                        "The most slots in a row that a recurring job has given up."},
    [RUNS] = {"horae_recent_runs", "The " RECENT_RUNS "."},
    [FAILURES] = {"horae_recent_failures", "Failed " RECENT_RUNS "."},
    [TOTAL_WAIT] = {"horae_recent_wait_seconds", "The sum of the waits of the " RECENT_RUNS "."},
    [LONGEST_WAIT] = {"horae_recent_longest_wait_seconds",
                      "The longest wait of the " RECENT_RUNS "."},
    [TOTAL_RUN] = {"horae_recent_run_seconds", "The sum of the run times of the " RECENT_RUNS "."},
    [LONGEST_RUN] = {"horae_recent_longest_run_seconds", "The longest of the " RECENT_RUNS "."},
};

typedef struct {
    horae_stored_kind *kinds;
    size_t count;
    double (*values)[GAUGE_COUNT]; /* for each kind */
    uint64_t paused_groups;
} figures;

/* ---- gathering ---- */

static double seconds(horae_duration duration)
{
    return (double)duration.ns / 1e9;
}

static void raise_to(double *value, double other)
{
    *value = other > *value ? other : *value;
}

/* Returns a kind's gauges, or NULL if the kind appeared after the kinds were read. The search
 * starts at `*place`, where the last one ended, because the store's lists are often sorted by kind
 * or are all of one kind. */
static double *values_of(const figures *self, const char *kind, size_t *place)
{
    for (size_t tried = 0; tried < self->count; tried++, *place = (*place + 1) % self->count)
        if (strcmp(self->kinds[*place].kind, kind) == 0)
            return self->values[*place];
    return NULL;
}

static horae_status gather_kinds(figures *self, horae_store *store)
{
    const horae_status status = horae_store_kinds(store, &self->kinds, &self->count);
    if (status != HORAE_OK)
        return status;
    if (!(self->values = calloc(self->count + 1, sizeof *self->values)))
        return HORAE_NO_MEMORY;
    for (size_t i = 0; i < self->count; i++) {
        self->values[i][OLDEST_WAIT] = seconds(self->kinds[i].oldest_wait);
        self->values[i][REPLICAS] = (double)self->kinds[i].replicas;
    }
    return HORAE_OK;
}

static horae_status gather_rules(figures *self, horae_store *store)
{
    horae_stored_rule *rules;
    size_t count, place = 0;
    const horae_status status = horae_store_rules(store, &rules, &count);
    for (size_t i = 0; i < count; i++) {
        const bool is_paused = rules[i].paused_until.unix_ns != 0;
        double *const values = rules[i].kind ? values_of(self, rules[i].kind, &place) : NULL;
        self->paused_groups += rules[i].group && is_paused;
        if (values) {
            values[PAUSED] = is_paused;
            values[LIMIT] = rules[i].limits.limit;
        }
    }
    free(rules);
    return status;
}

static horae_status gather_schedules(figures *self, horae_store *store)
{
    horae_store_filter filter = {.recurring = true, .without_payloads = true, .limit = 1000};
    horae_status status = HORAE_OK;
    for (size_t count = filter.limit, place = 0; count == filter.limit;) {
        horae_stored_info *jobs;
        status = horae_store_find(store, &filter, &jobs, &count);
        for (size_t i = 0; i < count; i++) {
            double *const values = values_of(self, jobs[i].job.kind, &place);
            filter.after = jobs[i].id;
            if (!values)
                continue;
            values[SCHEDULES]++;
            values[FAILING_SCHEDULES] += is_failing(&jobs[i]);
            raise_to(&values[LONGEST_STREAK], (double)jobs[i].streak);
        }
        free(jobs);
    }
    return status;
}

/* The last whole minute is left out, since some replicas have yet to write all of it. */
static horae_status gather_tallies(figures *self, horae_store *store)
{
    const horae_duration minute = horae_minutes(1);
    const int64_t end = (horae_clock_wall(NULL).unix_ns / minute.ns - 1) * minute.ns;
    const horae_wall_time since = {end - RECENT_MINUTES * minute.ns};
    horae_stored_tally *tallies;
    size_t count, place = 0;
    const horae_status status = horae_store_tallies(store, NULL, since, minute, &tallies, &count);
    for (size_t i = 0; i < count && tallies[i].start.unix_ns < end; i++) {
        double *const values = values_of(self, tallies[i].kind, &place);
        if (!values)
            continue;
        values[RUNS] += (double)tallies[i].runs;
        values[FAILURES] += (double)tallies[i].failures;
        values[TOTAL_WAIT] += seconds(tallies[i].total_wait);
        values[TOTAL_RUN] += seconds(tallies[i].total_run);
        raise_to(&values[LONGEST_WAIT], seconds(tallies[i].longest_wait));
        raise_to(&values[LONGEST_RUN], seconds(tallies[i].longest_run));
    }
    free(tallies);
    return status;
}

static void visit_figures(const figures *self, visit_sample visit, void *context)
{
    for (size_t i = 0; i < self->count; i++)
        for (size_t j = 0; j < STANDINGS; j++)
            visit(context,
                  &(sample){"horae_jobs", "Stored jobs. Each is in one state.", self->kinds[i].kind,
                            standing_names[j], (double)count_standing(&self->kinds[i], j)});
    for (gauge each = 0; each < GAUGE_COUNT; each++)
        for (size_t i = 0; i < self->count; i++)
            visit(context, &(sample){gauges[each].name, gauges[each].help, self->kinds[i].kind,
                                     NULL, self->values[i][each]});
    visit(context, &(sample){"horae_paused_groups", "Groups that are paused.", NULL, NULL,
                             (double)self->paused_groups});
}

horae_status visit_metrics(horae_store *store, visit_sample visit, void *context)
{
    figures self = {0};
    horae_status status;
    if ((status = gather_kinds(&self, store)) == HORAE_OK &&
        (status = gather_rules(&self, store)) == HORAE_OK &&
        (status = gather_schedules(&self, store)) == HORAE_OK &&
        (status = gather_tallies(&self, store)) == HORAE_OK)
        visit_figures(&self, visit, context);
    free(self.values);
    free(self.kinds);
    return status;
}

/* ---- the text format ---- */

typedef struct {
    FILE *out;
    const char *name; /* of the last sample */
} writer;

/* The format has no escape for a control character or a byte that is not UTF-8. So the label spells
 * such a byte as the four characters \xNN. */
static void write_kind(FILE *out, const char *kind)
{
    (void)fputs("kind=\"", out);
    for (const char *const end = kind + strlen(kind); kind < end;) {
        uint32_t c;
        const size_t length = read_utf8(kind, (size_t)(end - kind), &c);
        const bool is_shown = length > 0 && c >= ' ' && (c < 0x7f || c > 0x9f);
        if (kind[0] == '\\' && kind[1] == 'x') /* or it could pass for a byte that is not shown */
            (void)fputs("\\\\x5c", out);
        else if (*kind == '\\' || *kind == '"' || *kind == '\n')
            (void)fprintf(out, "\\%c", *kind == '\n' ? 'n' : *kind);
        else if (!is_shown)
            (void)fprintf(out, "\\\\x%02x", (unsigned char)*kind);
        else
            (void)fwrite(kind, length, 1, out);
        kind += is_shown ? length : 1;
    }
    (void)fputc('"', out);
}

static void write_sample(void *context, const sample *each)
{
    writer *const self = context;
    FILE *const out = self->out;
    if (strcmp(self->name, each->name) != 0)
        (void)fprintf(out, "# HELP %s %s\n# TYPE %s gauge\n", each->name, each->help, each->name);
    self->name = each->name;
    (void)fputs(each->name, out);
    if (each->kind) {
        (void)fputc('{', out);
        write_kind(out, each->kind);
        if (each->state)
            (void)fprintf(out, ",state=\"%s\"", each->state);
        (void)fputc('}', out);
    }
    (void)fprintf(out, " %.15g\n", each->value);
}

horae_status write_metrics(FILE *out, horae_store *store)
{
    return visit_metrics(store, write_sample, &(writer){out, ""});
}
