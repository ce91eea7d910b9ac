/* Bar charts of runs, failures and wait, as inline SVG. The labels are HTML, so that they keep
 * their size when the bars are stretched. */
#include <string.h>

#include "cli/page/overview.h"
#include "cli/page/parts.h"

enum { MOST_STEPS = 60, BAR_WIDTH = 10, CHART_HEIGHT = 100 };

typedef struct {
    const char *title;
    bool is_duration; /* in nanoseconds */
    double bars[MOST_STEPS];
    phrase figure, remark;
} chart;

chart_span span_of(const visit *self)
{
    chart_span span = {.name = "hour", .step = horae_minutes(1), .steps = MOST_STEPS};
    if (self->asked.span && strcmp(self->asked.span, "day") == 0)
        span = (chart_span){.name = "day", .step = horae_minutes(30), .steps = 48};
    span.start.unix_ns = (self->now.unix_ns / span.step.ns - span.steps + 1) * span.step.ns;
    return span;
}

static phrase amount(const chart *self, double value)
{
    const int64_t whole = value < 0 ? 0 : value < 9e18 ? (int64_t)value : INT64_MAX;
    return self->is_duration ? format_roughly(horae_ns(whole)) : with_commas((uint64_t)whole);
}

static phrase time_of_step(const chart_span *span, unsigned step)
{
    const int64_t minute = (span->start.unix_ns + step * span->step.ns) / horae_minutes(1).ns;
    phrase self;
    (void)snprintf(self.text, sizeof self.text, "%02d:%02d", (int)(minute / 60 % 24),
                   (int)(minute % 60));
    return self;
}

static void put_chart(html *out, const chart *self, const chart_span *span)
{
    double peak = 0;
    for (unsigned i = 0; i < span->steps; i++)
        peak = self->bars[i] > peak ? self->bars[i] : peak;
    PUT(out,
        "<figure class='card chart %s'><figcaption><span>%s</span> <strong>%s</strong> "
        "<small>%s</small></figcaption><small>%s%s</small>",
        self->title, self->title, self->figure.text, self->remark.text, peak > 0 ? "peak " : "none",
        peak > 0 ? amount(self, peak).text : "");
    PUT(out,
        "<svg viewBox='0 0 %u %d' preserveAspectRatio='none' role='img' "
        "aria-label='%s in the last %s'>",
        span->steps * BAR_WIDTH, CHART_HEIGHT, self->title, span->name);
    for (unsigned i = 0; i < span->steps; i++) {
        if (self->bars[i] <= 0)
            continue;
        const double scaled = CHART_HEIGHT * self->bars[i] / peak;
        const double height = scaled < 2 ? 2 : scaled;
        PUT(out, "<rect x='%u' y='%.1f' width='%d' height='%.1f'><title>%s UTC: %s</title></rect>",
            i * BAR_WIDTH + 1, CHART_HEIGHT - height, BAR_WIDTH - 2, height,
            time_of_step(span, i).text, amount(self, self->bars[i]).text);
    }
    PUT(out, "</svg><div class='axis'><small>%s UTC</small><small>%s</small><small>now</small>",
        time_of_step(span, 0).text, time_of_step(span, span->steps / 2).text);
    PUT(out, "</div></figure>");
}

static void put_span_link(visit *self, const chart_span *shown, const char *name)
{
    PUT(self->out, "<a href='%s' aria-current='%s'>Last %s</a>",
        LINK("", .kind = self->asked.kind, .span = name),
        strcmp(shown->name, name) == 0 ? "true" : "false", name);
}

void put_charts(visit *self, const overview *facts)
{
    const chart_span *const span = &facts->span;
    chart runs = {.title = "Runs"}, failures = {.title = "Failures"};
    chart wait = {.title = "Wait", .is_duration = true};
    double all_runs = 0, all_failures = 0, all_wait = 0, longest = 0;
    for (size_t i = 0; i < facts->tally_count; i++) {
        const horae_stored_tally *const tally = &facts->tallies[i];
        /* The database's clock may be ahead of this machine's. */
        int64_t step = (tally->start.unix_ns - span->start.unix_ns) / span->step.ns;
        step = step < 0 ? 0 : step < span->steps ? step : span->steps - 1;
        runs.bars[step] += (double)tally->runs;
        failures.bars[step] += (double)tally->failures;
        wait.bars[step] += (double)tally->total_wait.ns;
        if ((double)tally->longest_wait.ns > longest)
            longest = (double)tally->longest_wait.ns;
    }
    for (unsigned i = 0; i < span->steps; i++) {
        all_runs += runs.bars[i];
        all_failures += failures.bars[i];
        all_wait += wait.bars[i];
        wait.bars[i] = runs.bars[i] > 0 ? wait.bars[i] / runs.bars[i] : 0;
    }

    html *const out = self->out;
    PUT(out, "<div class='heading'><h2>Activity");
    if (self->asked.kind)
        PUT(out, " of %s <a href='./'>Show all kinds</a>", self->asked.kind);
    PUT(out, "</h2><nav class='switch' aria-label='Span of the charts'>");
    put_span_link(self, span, "hour");
    put_span_link(self, span, "day");
    PUT(out, "</nav></div>");
    if (all_runs <= 0) {
        put_nothing(out, "No runs counted in this time",
                    "Replicas add their runs about once a minute.");
        return;
    }
    runs.figure = amount(&runs, all_runs);
    failures.figure = amount(&failures, all_failures);
    wait.figure = amount(&wait, all_wait / all_runs);
    (void)snprintf(runs.remark.text, sizeof(phrase), "a bar is %.20s",
                   count_of((uint64_t)(span->step.ns / horae_minutes(1).ns), "minute").text);
    (void)snprintf(failures.remark.text, sizeof(phrase), "%.1f%% of runs",
                   100 * all_failures / all_runs);
    (void)snprintf(wait.remark.text, sizeof(phrase), "on average; longest %.20s",
                   amount(&wait, longest).text);
    PUT(out, "<div class='charts'>");
    put_chart(out, &runs, span);
    put_chart(out, &failures, span);
    put_chart(out, &wait, span);
    PUT(out, "</div>\n");
}
