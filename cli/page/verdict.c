/* The overview's answer to "is all well?", and what is wrong if it is not. */
#include "cli/page/overview.h"
#include "cli/page/parts.h"

enum { MOST_OF_EACH = 3, LONG_WAIT_MINUTES = 5 };

typedef enum { WELL, UNHANDLED, LATE } kind_trouble;

/* A paused kind is never reported as trouble, since somebody chose to make its jobs wait. */
static kind_trouble trouble_of(const overview *facts, const horae_stored_kind *kind)
{
    if (kind->due == 0 || rule_of_kind(facts, kind->kind)->paused_until.unix_ns)
        return WELL;
    if (kind->replicas == 0)
        return UNHANDLED;
    return kind->oldest_wait.ns > horae_minutes(LONG_WAIT_MINUTES).ns ? LATE : WELL;
}

static void put_failing_schedules(html *out, const overview *facts)
{
    uint64_t count = 0;
    for (size_t i = 0; i < facts->schedule_count; i++) {
        const horae_stored_info *const each = &facts->schedules[i];
        if (!is_failing(each) || ++count > MOST_OF_EACH)
            continue;
        PUT(out, "<li>The schedule <a href='%s'>", LINK("job", .id = each->id));
        html_brief(out, each->job.kind, BRIEF_NAME);
        PUT(out, " / ");
        html_brief(out, each->job.key, BRIEF_NAME);
        if (each->streak <= 1)
            PUT(out, "</a> failed last time.");
        else
            PUT(out, "</a> has failed %s times in a row.", with_commas(each->streak).text);
    }
    if (count > MOST_OF_EACH)
        PUT(out, "<li><a href='schedules'>%s</a> failed too.",
            count_of(count - MOST_OF_EACH, "other schedule").text);
}

static void put_troubled_kinds(html *out, const overview *facts)
{
    uint64_t count = 0;
    for (size_t i = 0; i < facts->kind_count; i++) {
        const horae_stored_kind *const kind = &facts->kinds[i];
        const kind_trouble trouble = trouble_of(facts, kind);
        if (trouble == WELL || ++count > MOST_OF_EACH)
            continue;
        PUT(out, "<li>");
        put_kind(out, kind->kind);
        PUT(out, " has %s due", count_of(kind->due, "job").text);
        if (trouble == UNHANDLED)
            PUT(out, ", and no live replica handles it.");
        else
            PUT(out, ", and the oldest has waited %s.", format_roughly(kind->oldest_wait).text);
    }
    if (count > MOST_OF_EACH)
        PUT(out, "<li>Jobs of %s are held up too.",
            count_of(count - MOST_OF_EACH, "other kind").text);
}

void put_verdict(visit *self, const overview *facts)
{
    html *const out = self->out;
    uint64_t dead = 0, paused = 0;
    bool has_trouble = false;
    for (size_t i = 0; i < facts->kind_count; i++) {
        dead += facts->kinds[i].dead;
        has_trouble |= facts->kinds[i].dead > 0 || trouble_of(facts, &facts->kinds[i]) != WELL;
    }
    for (size_t i = 0; i < facts->schedule_count; i++)
        has_trouble |= is_failing(&facts->schedules[i]);
    for (size_t i = 0; i < facts->rule_count; i++)
        paused += facts->rules[i].paused_until.unix_ns != 0;

    PUT(out, "<section class='card verdict %s'><h1>%s</h1><ul>", has_trouble ? "warn" : "good",
        has_trouble ? "Needs attention" : "All is well");
    put_failing_schedules(out, facts);
    put_troubled_kinds(out, facts);
    if (dead > 0)
        PUT(out, "<li><a href='jobs?state=dead'>%s</a> will not run again unless retried.",
            count_of(dead, "dead job").text);
    if (!has_trouble)
        PUT(out, "<li>No job is dead or overdue, and no schedule is failing.");
    if (!has_trouble && paused > 0)
        PUT(out, "<li>%s in force.", count_of(paused, "pause").text);
    if (facts->schedule_count == MOST_SCHEDULES_JUDGED)
        PUT(out, "<li>Only the first %s were looked at.",
            count_of(MOST_SCHEDULES_JUDGED, "schedule").text);
    PUT(out, "</ul></section>\n");
}
