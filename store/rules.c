/* Pausing a kind or a group of stored jobs, and setting its limits. store/sql/rules.h has what
 * those mean to a claim. */
#include "base/options.h"
#include "store/database.h"
#include "store/pauses.h"
#include "store/sql/lanes.h"

/* clang-format off */

#define IS_THE_RULE "kind = :kind AND group_name = :group"

/* A change sets `written`, after which no repair could tell that the rule's times are ahead. */
static const char repair_rule[] = HR_REPAIR_RULES " AND " IS_THE_RULE;

static const char add_pause[] =
    "INSERT INTO horae_rules AS r (kind, group_name, paused_until, written)"
    " VALUES (:kind, :group, CASE WHEN :pause < 0 THEN " HR_LARGEST " ELSE :now + :pause END, :now)"
    " ON CONFLICT (kind, group_name) DO UPDATE"
    " SET paused_until = excluded.paused_until, written = :now"
    " WHERE r.paused_until < excluded.paused_until";

static const char end_pause[] = "UPDATE horae_rules SET paused_until = 0 WHERE " IS_THE_RULE;

/* As in memory, a new rate keeps the starts that the old one had saved up, but no more than its own
 * burst. A first rate begins with all of its burst. */
#define SAVED_UP                                                                                   \
    "(r.burst - CASE WHEN r.paid_until <= :now THEN 0"                                             \
    "                ELSE (r.paid_until - :now + r.spacing - 1) / r.spacing END)"
static const char set_limits[] =
    "INSERT INTO horae_rules AS r (kind, group_name, most, spacing, burst, written)"
    " VALUES (:kind, :group, :most, :spacing, :burst, :now)"
    " ON CONFLICT (kind, group_name) DO UPDATE"
    " SET most = :most, spacing = :spacing, burst = :burst, written = :now,"
    "   paid_until = CASE WHEN r.spacing = :spacing AND r.burst = :burst THEN r.paid_until"
    "                     WHEN r.spacing = 0 OR :spacing = 0 THEN 0"
    "                     WHEN " SAVED_UP " >= :burst THEN 0"
    "                     WHEN " SAVED_UP " <= 0 THEN :now + :burst * :spacing"
    "                     ELSE :now + (:burst - " SAVED_UP ") * :spacing END"
    " WHERE (r.most, r.spacing, r.burst) <> (:most, :spacing, :burst)";

static const char drop_if_idle[] =
    "DELETE FROM horae_rules AS r WHERE " IS_THE_RULE " AND NOT " HR_RULE_HOLDS;

static const char wake_group[] =
    "INSERT INTO " HR_WOKEN_LANES " SELECT " HR_WHOLE_GROUP(":group") " WHERE :group <> ''"
    " ON CONFLICT DO NOTHING";

/* clang-format on */

/* Each claim takes a commit. With no burst to catch up from, a high rate would never be reached. */
static const int64_t DEFAULT_BURST_LASTS = 50 * HR_MS;

/* The values for those statements. Times are in microseconds. */
typedef struct {
    int64_t pause; /* negative for ever */
    int64_t most, spacing, burst;
} rule_change;

static const char *check_names(const char *kind, const char *group)
{
    if (!kind == !group)
        return "give a kind or a group, and NULL for the other";
    return kind ? hr_check_kind(kind) : hr_check_group(group);
}

static horae_status check_call(const horae_store *store, const char *verb, const char *problem)
{
    const horae_status status = hr_check_store(store);
    if (status != HORAE_OK || !problem)
        return status;
    return hr_complain(&store->options, HORAE_INVALID, "cannot %s: %s", verb, problem);
}

static horae_status change_rule(horae_store *store, const char *kind, const char *group,
                                const char *sql, rule_change change)
{
    const hr_parameter parameters[] = {
        {":kind", hr_text(kind ? kind : "")},     {":group", hr_text(group ? group : "")},
        {":pause", hr_integer(change.pause)},     {":most", hr_integer(change.most)},
        {":spacing", hr_integer(change.spacing)}, {":burst", hr_integer(change.burst)}};
    hr_query query = {HR_STATEMENTS({.sql = repair_rule}, {.sql = sql}, {.sql = drop_if_idle},
                                    {.sql = wake_group}),
                      .parameters = parameters,
                      .parameter_count = sizeof parameters / sizeof *parameters};
    return hr_database_change(store, &query);
}

horae_status horae_store_pause(horae_store *store, const char *kind, const char *group,
                               horae_duration duration)
{
    horae_status status = check_call(store, "pause", check_names(kind, group));
    if (status != HORAE_OK || duration.ns <= 0)
        return status;
    const int64_t pause = duration.ns == HORAE_FOREVER.ns ? -1 : hr_to_micros(duration.ns);
    hr_store_retain(store);
    status = change_rule(store, kind, group, add_pause, (rule_change){.pause = pause});
    if (status == HORAE_OK)
        hr_note_pause(store, kind, group);
    hr_store_release(store);
    return status;
}

horae_status horae_store_resume(horae_store *store, const char *kind, const char *group)
{
    const horae_status status = check_call(store, "resume", check_names(kind, group));
    return status == HORAE_OK ? change_rule(store, kind, group, end_pause, (rule_change){0})
                              : status;
}

static const char *check_limits(const horae_limits *limits)
{
    if (limits->interval.ns < 0)
        return "an interval cannot be negative";
    if (limits->burst > 0 && limits->interval.ns == 0)
        return "a burst needs an interval";
    return HR_USES_RESERVED(limits) ? HR_RESERVED_SENTENCE : NULL;
}

horae_status horae_store_set_limits(horae_store *store, const char *kind, const char *group,
                                    const horae_limits *limits)
{
    static const horae_limits none;
    const int64_t longest_burst = INT64_MAX / 4; /* so that no sum in SQL can overflow */
    limits = limits ? limits : &none;
    const char *const problem = check_names(kind, group);
    const horae_status status =
        check_call(store, "set limits", problem ? problem : check_limits(limits));
    if (status != HORAE_OK)
        return status;
    rule_change change = {.most = limits->limit, .spacing = hr_to_micros(limits->interval.ns)};
    if (change.spacing > 0) {
        const int64_t fit = hr_max(DEFAULT_BURST_LASTS / limits->interval.ns, 1);
        change.burst =
            hr_min(limits->burst > 0 ? limits->burst : fit, longest_burst / change.spacing);
    }
    return change_rule(store, kind, group, set_limits, change);
}
