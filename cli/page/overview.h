/* The data that the overview reads from the store, and the functions that draw its verdict and its
 * charts. */
#ifndef HORAE_CLI_PAGE_OVERVIEW_H
#define HORAE_CLI_PAGE_OVERVIEW_H

#include "cli/page/visit.h"

/* The verdict on whether all is well looks at no more than this many schedules. */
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

/* Returns the kind's pause and limits. It is never NULL: a kind without a rule gets an empty
 * one. */
const horae_stored_rule *rule_of_kind(const overview *facts, const char *kind);

/* verdict.c */
void put_verdict(visit *self, const overview *facts);

/* charts.c */
chart_span span_of(const visit *self);
void put_charts(visit *self, const overview *facts);

#endif
