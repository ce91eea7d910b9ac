/* The lists that tell how a store is doing: its rules, errors, tallies and replicas. */
#include "store/summaries.h"

#include <limits.h>

/* clang-format off */

static const char list_rules[] =
    "SELECT nullif(kind, ''), nullif(group_name, ''),"
    "   CASE WHEN paused_until > :now THEN paused_until ELSE 0 END, most, spacing, burst"
    " FROM horae_rules r WHERE " HR_RULE_HOLDS " ORDER BY r.group_name, r.kind";

#define OF_KIND " AND kind = :kind"
#define OF_ANY_KIND " AND kind IS NOT NULL"

#define DEAD_JOBS " FROM horae_jobs d WHERE " HR_IS_APART("d.", HR_IS_DEAD)
#define GROUP_ERRORS(kinds)                                                                        \
    "SELECT e.kind, e.last_error, e.jobs, j.id, j.reason, j.explanation"                           \
    " FROM (SELECT kind, last_error, count(*) AS jobs" DEAD_JOBS kinds                             \
    "       GROUP BY kind, last_error) e"                                                          \
    " CROSS JOIN horae_jobs j WHERE j.id = ("                                                      \
    "   SELECT d.id" DEAD_JOBS " AND d.kind = e.kind AND d.last_error = e.last_error"              \
    "   ORDER BY d.due DESC LIMIT 1)"                                                              \
    " ORDER BY e.jobs DESC, e.kind, e.last_error"

/* SQLite fails a sum of integers that overflows, as the waits of jobs due in 1970 would. */
#define TOTAL(column)                                                                              \
    "CASE WHEN sum(CAST(" column " AS double precision)) < 9e18"                                   \
    "     THEN CAST(sum(CAST(" column " AS double precision)) AS bigint) ELSE " HR_LARGEST " END"
#define SUM_TALLIES(kinds)                                                                         \
    "SELECT minute - minute % :step, kind, CAST(sum(runs) AS bigint),"                             \
    "   CAST(sum(failures) AS bigint), " TOTAL("total_wait") ", max(longest_wait), "               \
        TOTAL("total_run") ", max(longest_run)"                                                    \
    " FROM horae_tallies WHERE minute > :since - " HR_MINUTE kinds " GROUP BY 1, 2 ORDER BY 1, 2"

static const char list_replicas[] =
    "SELECT replica, kind, host, pid, since, seen FROM horae_replicas WHERE " HR_IS_LIVE
    " ORDER BY since, replica, kind";

/* clang-format on */

static horae_wall_time time_of(hr_value column)
{
    return (horae_wall_time){hr_from_micros(column.integer)};
}

static unsigned unsigned_of(hr_value column)
{
    return (unsigned)hr_min(hr_max(column.integer, 0), UINT_MAX);
}

static horae_status check_kind(const horae_store *store, const char *kind, const char *verb)
{
    const char *const problem = kind ? hr_check_kind(kind) : NULL;
    return problem ? hr_complain(&store->options, HORAE_INVALID, "cannot %s: %s", verb, problem)
                   : HORAE_OK;
}

/* ---- rules ---- */

static void read_rule(const hr_value columns[], void *item, char **space)
{
    horae_stored_rule *const rule = item;
    *rule = (horae_stored_rule){.paused_until = time_of(columns[2]),
                                .limits = {.limit = unsigned_of(columns[3]),
                                           .interval = horae_us(columns[4].integer),
                                           .burst = unsigned_of(columns[5])}};
    rule->kind = hr_copy_text(columns[0], space);
    rule->group = hr_copy_text(columns[1], space);
}

horae_status horae_store_rules(horae_store *store, horae_stored_rule **rules, size_t *count)
{
    horae_status status = HR_BEGIN_LIST(store, rules, count);
    if (status == HORAE_OK)
        *rules = hr_list_rows(store, (hr_query){HR_STATEMENTS({.sql = list_rules})},
                              (hr_row_form){6, sizeof **rules, read_rule}, count, &status);
    return status;
}

/* ---- errors ---- */

static void read_error(const hr_value columns[], void *item, char **space)
{
    horae_stored_error *const group = item;
    *group =
        (horae_stored_error){.error = (int)hr_min(hr_max(columns[1].integer, INT_MIN), INT_MAX),
                             .count = (uint64_t)columns[2].integer,
                             .id = (uint64_t)columns[3].integer};
    group->kind = hr_copy_text(columns[0], space);
    group->reason = hr_copy_text(columns[4], space);
    group->explanation = hr_copy_text(columns[5], space);
}

horae_status horae_store_errors(horae_store *store, const char *kind, horae_stored_error **errors,
                                size_t *count)
{
    horae_status status = HR_BEGIN_LIST(store, errors, count);
    if (status != HORAE_OK || (status = check_kind(store, kind, "list errors")) != HORAE_OK)
        return status;
    const hr_query query = {
        HR_STATEMENTS({.sql = kind ? GROUP_ERRORS(OF_KIND) : GROUP_ERRORS(OF_ANY_KIND)}),
        .parameters = HR_WITH({":kind", hr_text(kind)}), .by_index = true};
    *errors =
        hr_list_rows(store, query, (hr_row_form){6, sizeof **errors, read_error}, count, &status);
    return status;
}

/* ---- tallies ---- */

static void read_tally(const hr_value columns[], void *item, char **space)
{
    *(horae_stored_tally *)item = (horae_stored_tally){.start = time_of(columns[0]),
                                                       .kind = hr_copy_text(columns[1], space),
                                                       .runs = (uint64_t)columns[2].integer,
                                                       .failures = (uint64_t)columns[3].integer,
                                                       .total_wait = horae_us(columns[4].integer),
                                                       .longest_wait = horae_us(columns[5].integer),
                                                       .total_run = horae_us(columns[6].integer),
                                                       .longest_run = horae_us(columns[7].integer)};
}

horae_status horae_store_tallies(horae_store *store, const char *kind, horae_wall_time since,
                                 horae_duration step, horae_stored_tally **tallies, size_t *count)
{
    horae_status status = HR_BEGIN_LIST(store, tallies, count);
    if (status != HORAE_OK || (status = check_kind(store, kind, "list tallies")) != HORAE_OK)
        return status;
    if (step.ns <= 0 || step.ns % horae_minutes(1).ns != 0)
        return hr_complain(&store->options, HORAE_INVALID,
                           "cannot list tallies: a step must be one or more whole minutes");
    const hr_query query = {
        HR_STATEMENTS({.sql = kind ? SUM_TALLIES(OF_KIND) : SUM_TALLIES(OF_ANY_KIND)}),
        .parameters = HR_WITH({":kind", hr_text(kind)}, {":step", hr_integer(step.ns / HR_US)},
                              {":since", hr_integer(since.unix_ns / HR_US)})};
    *tallies =
        hr_list_rows(store, query, (hr_row_form){8, sizeof **tallies, read_tally}, count, &status);
    return status;
}

/* ---- replicas ---- */

static void read_replica(const hr_value columns[], void *item, char **space)
{
    horae_stored_replica *const replica = item;
    *replica = (horae_stored_replica){.id = (uint64_t)columns[0].integer,
                                      .pid = (uint64_t)columns[3].integer,
                                      .since = time_of(columns[4]),
                                      .seen = time_of(columns[5])};
    replica->kind = hr_copy_text(columns[1], space);
    replica->host = hr_copy_text(columns[2], space);
}

horae_status horae_store_replicas(horae_store *store, horae_stored_replica **replicas,
                                  size_t *count)
{
    horae_status status = HR_BEGIN_LIST(store, replicas, count);
    if (status == HORAE_OK)
        *replicas = hr_list_rows(store, (hr_query){HR_STATEMENTS({.sql = list_replicas})},
                                 (hr_row_form){6, sizeof **replicas, read_replica}, count, &status);
    return status;
}
