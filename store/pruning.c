/* A slice looks at a *window* of one kind's history: its newest runs, as many as a kind may keep
 * plus as many as one slice may delete. It takes a lock only if there is something to delete. Older
 * runs come into the window as others are deleted, so a slice's work is bounded however long the
 * history is. */
#include "store/pruning.h"

#include "store/sql/rules.h"
#include "store/upkeep.h"

enum { SLICE_ROWS = 2 * HR_CROWD };

/* clang-format off */

/* PostgreSQL runs a subquery in this form once. As a join, on stale statistics, it might run it for
 * each row. */
#define IS_AMONG(columns, rows) "CASE WHEN (" columns ") IN (" rows ") THEN true ELSE false END"

#define RUN "ended, job, fence"
#define NEWEST_FIRST " ORDER BY ended DESC, job DESC, fence DESC"
#define KINDS_RUNS " FROM horae_history WHERE kind = :kind"
#define WINDOW(columns) "(SELECT " columns KINDS_RUNS NEWEST_FIRST " LIMIT :window) w"
#define DELETE_RUNS "DELETE" KINDS_RUNS " AND ended >= :oldest AND "

static const char find_next_kind[] =
    "SELECT kind FROM horae_history WHERE kind > :kind ORDER BY kind LIMIT 1";

static const char survey[] =
    "SELECT count(*), count(CASE WHEN expires <= :now THEN 1 END),"
    "   count(CASE WHEN slot <> 0 THEN 1 END), min(ended)"
    " FROM " WINDOW("ended, slot, expires");

static const char delete_expired[] = DELETE_RUNS "expires <= :now";

static const char delete_oldest[] =
    DELETE_RUNS "(" RUN ") <= (SELECT " RUN KINDS_RUNS NEWEST_FIRST " LIMIT 1 OFFSET :most)";

/* The runs of each schedule are a series, and all those of one-off jobs are another. The longest
 * series lose their oldest runs, so neither a frequent schedule nor an outage pushes out a nightly
 * one. */
#define SERIES "CASE WHEN slot <> 0 THEN key END"
static const char delete_fairly[] =
    DELETE_RUNS IS_AMONG(RUN,
    "SELECT " RUN " FROM ("
    "  SELECT " RUN ", row_number() OVER (PARTITION BY series" NEWEST_FIRST ") AS place"
    "  FROM " WINDOW(RUN ", " SERIES " AS series") ") placed"
    " ORDER BY place, ended DESC, job DESC, fence DESC LIMIT :window OFFSET :most");

/* Deletes the oldest ten minutes of the tallies that have expired. */
static const char delete_tallies[] =
    "DELETE FROM horae_tallies WHERE minute < :now - :keep"
    "   AND minute < (SELECT min(minute) FROM horae_tallies) + 10 * " HR_MINUTE;

static const char delete_rules[] =
    "DELETE FROM horae_rules AS r WHERE NOT " HR_RULE_HOLDS " AND "
    IS_AMONG("kind, group_name",
             "SELECT kind, group_name FROM horae_rules r WHERE NOT " HR_RULE_HOLDS " LIMIT :slice");

/* clang-format on */

/* ---- the history ---- */

typedef struct {
    int64_t runs, expired, of_schedules, oldest;
} window;

static bool keep_survey(void *context, const hr_value columns[])
{
    *(window *)context =
        (window){columns[0].integer, columns[1].integer, columns[2].integer, columns[3].integer};
    return true;
}

static bool prune_kind(hr_slice *slice, hr_value kind, int64_t most_deleted)
{
    const int64_t size = HR_MOST_RUNS_OF_KIND + most_deleted;
    window seen = {0};
    hr_query look = {HR_STATEMENTS({.sql = survey, .take = keep_survey, .context = &seen}),
                     .parameters = HR_WITH({":kind", kind}, {":window", hr_integer(size)})};
    if (!hr_slice_query(slice, &look))
        return false;
    if (seen.expired == 0 && seen.runs <= HR_MOST_RUNS_OF_KIND)
        return true;
    const char *const sql = seen.expired > 0        ? delete_expired
                            : seen.of_schedules > 0 ? delete_fairly
                                                    : delete_oldest;
    hr_query deletion = {HR_STATEMENTS({.sql = sql}),
                         .parameters = HR_WITH({":kind", kind}, {":window", hr_integer(size)},
                                               {":oldest", hr_integer(seen.oldest)},
                                               {":most", hr_integer(HR_MOST_RUNS_OF_KIND)}),
                         .writes = true};
    if (!hr_slice_query(slice, &deletion))
        return false;
    /* If nothing was deleted, another replica is ahead of this one, or a trigger forbids it. */
    const int64_t deleted = deletion.statements->changes;
    slice->has_more =
        deleted > 0 && (seen.runs == size || seen.runs - deleted > HR_MOST_RUNS_OF_KIND);
    return true;
}

static bool keep_kind(void *bookmark, const hr_value columns[])
{
    return hr_bookmark_set(bookmark, columns[0]);
}

bool hr_prune_history(hr_slice *slice, hr_bookmark *done)
{
    hr_bookmark next = {0};
    hr_query query = {HR_STATEMENTS({.sql = find_next_kind, .take = keep_kind, .context = &next}),
                      .parameters = HR_WITH({":kind", hr_bookmark_value(done)})};
    const bool well = hr_slice_query(slice, &query) &&
                      (!next.bytes || prune_kind(slice, hr_bookmark_value(&next), SLICE_ROWS));
    if (well && !slice->has_more) {
        hr_bookmark_clear(done);
        *done = next;
        slice->has_more = next.bytes != NULL;
    } else {
        hr_bookmark_clear(&next);
    }
    return well;
}

static hr_run_tally *most_crowded(const hr_tallies *tallies)
{
    hr_run_tally *most = NULL;
    for (size_t i = 0; i < tallies->count; i++)
        if (tallies->items[i].recorded >= (most ? most->recorded : HR_CROWD))
            most = &tallies->items[i];
    return most;
}

/* A slice may delete more runs than the replica has added since the last one, so that pruning keeps
 * up with batches of any size. */
bool hr_prune_crowded(hr_slice *slice, hr_tallies *tallies)
{
    hr_run_tally *const tally = most_crowded(tallies);
    if (!tally)
        return true;
    const bool well = prune_kind(slice, hr_text(tally->handler->kind), 2 * tally->recorded);
    tally->recorded = slice->has_more ? HR_CROWD : 0;
    slice->has_more = most_crowded(tallies) != NULL;
    return well;
}

/* ---- the rest ---- */

bool hr_prune_tallies(hr_slice *slice)
{
    hr_query query = {HR_STATEMENTS({.sql = delete_tallies}),
                      .parameters = HR_WITH({":keep", hr_integer(HR_KEEP_TALLIES)}),
                      .writes = true};
    const bool well = hr_slice_query(slice, &query);
    slice->has_more = hr_query_changed(&query);
    return well;
}

bool hr_prune_rules(hr_slice *slice)
{
    hr_query query = {HR_STATEMENTS({.sql = delete_rules}),
                      .parameters = HR_WITH({":slice", hr_integer(SLICE_ROWS)}), .writes = true};
    const bool well = hr_slice_query(slice, &query);
    slice->has_more = query.statements->changes >= SLICE_ROWS;
    return well;
}
