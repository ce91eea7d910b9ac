/* What the overview has read, and the parts of it that have files of their own. */
#ifndef HORAE_CLI_PAGE_OVERVIEW_H
#define HORAE_CLI_PAGE_OVERVIEW_H

#include "cli/page/visit.h"

/* The verdict looks at the first so many schedules. */
enum { MOST_SCHEDULES_JUDGED = 5000 };

/* The time that the charts cover. */
typedef struct {
    const char *name;
    horae_wall_time start;
    horae_duration step;
    unsigned steps;
} chart_span;

typedef struct {
    horae_stored_kind *kinds;
    horae_stored_rule *rules;
    horae_stored_info *schedules;
    horae_stored_replica *replicas;
    horae_stored_tally *tallies;
    size_t kind_count, rule_count, schedule_count, replica_count, tally_count;
    chart_span span;
} overview;

/* Never NULL: a kind without a rule gets an empty one. */
const horae_stored_rule *rule_of_kind(const overview *facts, const char *kind);

/* verdict.c */
void put_verdict(visit *self, const overview *facts);

/* charts.c */
chart_span span_of(const visit *self);
void put_charts(visit *self, const overview *facts);

#endif
