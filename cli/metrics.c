/* Every metric has a series for each kind, so none vanishes when it would be zero. None has a
 * series for each key or group, since there may be any number of those. */
#include "cli/metrics.h"

#include <horae/clock.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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
    [OLDEST_WAIT] = {"oldest_wait_seconds", "The longest that a waiting job has been due."},
    [REPLICAS] = {"replicas", "Live replicas that handle the kind."},
    [PAUSED] = {"paused", "1 if the kind is paused."},
    [LIMIT] = {"limit", "Jobs that may run at once; 0 for any number."},
    [SCHEDULES] = {"schedules", "Recurring jobs."},
    [FAILING_SCHEDULES] = {"failing_schedules", "Recurring jobs that gave up their last slot."},
    [LONGEST_STREAK] = {"longest_failure_streak",
                        "The most slots in a row that a recurring job has given up."},
    [RUNS] = {"recent_runs", "The " RECENT_RUNS "."},
    [FAILURES] = {"recent_failures", "Failed " RECENT_RUNS "."},
    [TOTAL_WAIT] = {"recent_wait_seconds", "The sum of the waits of the " RECENT_RUNS "."},
    [LONGEST_WAIT] = {"recent_longest_wait_seconds", "The longest wait of the " RECENT_RUNS "."},
    [TOTAL_RUN] = {"recent_run_seconds", "The sum of the run times of the " RECENT_RUNS "."},
    [LONGEST_RUN] = {"recent_longest_run_seconds", "The longest of the " RECENT_RUNS "."},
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

/* NULL for a kind that has only just appeared. Lists are often in order of kind, or all of one. */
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
            values[FAILING_SCHEDULES] += jobs[i].streak > 0;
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

/* ---- writing ---- */

static void write_heading(FILE *out, const char *name, const char *help)
{
    (void)fprintf(out, "# HELP horae_%s %s\n# TYPE horae_%s gauge\n", name, help, name);
}

/* The format has no escape for a control character or a byte that is not UTF-8. So the label spells
 * such a byte as the four characters \xNN. */
static void begin_series(FILE *out, const char *name, const char *kind)
{
    (void)fprintf(out, "horae_%s{kind=\"", name);
    for (const char *const end = kind + strlen(kind); kind < end;) {
        uint32_t c;
        const size_t length = read_utf8(kind, (size_t)(end - kind), &c);
        const bool is_shown = length > 0 && c >= ' ' && (c < 0x7f || c > 0x9f);
        if (*kind == '\\' || *kind == '"' || *kind == '\n')
            (void)fprintf(out, "\\%c", *kind == '\n' ? 'n' : *kind);
        else if (!is_shown)
            (void)fprintf(out, "\\\\x%02x", (unsigned char)*kind);
        else
            (void)fwrite(kind, length, 1, out);
        kind += is_shown ? length : 1;
    }
    (void)fputc('"', out);
}

static void write_counts(FILE *out, const horae_stored_kind *kind)
{
    static const char *const states[] = {"due", "future", "retrying", "blocked", "running", "dead"};
    const uint64_t counts[] = {kind->due,     kind->future,  kind->retrying,
                               kind->blocked, kind->running, kind->dead};
    for (size_t i = 0; i < sizeof states / sizeof *states; i++) {
        begin_series(out, "jobs", kind->kind);
        (void)fprintf(out, ",state=\"%s\"} %" PRIu64 "\n", states[i], counts[i]);
    }
}

static void write_figures(FILE *out, const figures *self)
{
    write_heading(out, "jobs", "Stored jobs. Each is in one state.");
    for (size_t i = 0; i < self->count; i++)
        write_counts(out, &self->kinds[i]);
    for (gauge each = 0; each < GAUGE_COUNT; each++) {
        write_heading(out, gauges[each].name, gauges[each].help);
        for (size_t i = 0; i < self->count; i++) {
            begin_series(out, gauges[each].name, self->kinds[i].kind);
            (void)fprintf(out, "} %.15g\n", self->values[i][each]);
        }
    }
    write_heading(out, "paused_groups", "Groups that are paused.");
    (void)fprintf(out, "horae_paused_groups %" PRIu64 "\n", self->paused_groups);
}

horae_status write_metrics(FILE *out, horae_store *store)
{
    figures self = {0};
    horae_status status;
    if ((status = gather_kinds(&self, store)) == HORAE_OK &&
        (status = gather_rules(&self, store)) == HORAE_OK &&
        (status = gather_schedules(&self, store)) == HORAE_OK &&
        (status = gather_tallies(&self, store)) == HORAE_OK)
        write_figures(out, &self);
    free(self.values);
    free(self.kinds);
    return status;
}
