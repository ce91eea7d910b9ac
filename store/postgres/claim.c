#include "store/postgres/claim.h"

#include "store/postgres/dialect.h"
#include "store/sql/claim.h"

/* clang-format off */

/* A row for each cursor, in their order. */
#define CURSORS                                                                                    \
    "(SELECT convert_from(name, 'UTF8') AS kind, c.*"                                              \
    " FROM unnest(:kind, :due, :id, :share, :most, :most_crashed, :only)"                          \
    "   WITH ORDINALITY AS c (name, due, id, share, most, most_crashed, only_id, rank) OFFSET 0) k"

/* The search starts from the cursor, because under an old snapshot the server keeps the deleted
 * rows before it. */
#define PLAIN_JOBS HR_PLAIN_JOBS("k.kind", " AND (j.due, j.id) > (k.due, k.id)")
#define HAS_CRASHED "(k.most_crashed > 0 AND (SELECT true" HR_CRASHED_JOBS("k.kind") " LIMIT 1))"

#define NEEDS_FULL                                                                                 \
    "coalesce(" HR_ANYTHING_IS_WOKEN " OR ("                                                       \
    "  SELECT true FROM " CURSORS                                                                  \
    "  WHERE k.only_id <> 0 OR " HR_HAS_RULE_OR_LANE("k.kind") " OR " HAS_CRASHED                  \
    "    OR (:rescues = 1"                                                                         \
    "        AND (SELECT true FROM horae_jobs j WHERE " HR_HAS_LAPSED("k.kind") " LIMIT 1))"       \
    "  LIMIT 1), false)"

/* ---- a plain claim ---- */

/* `tableoid` and `ctid` are where a row is stored, in a partitioned table too. A row that changed
 * just as it was found waits for a later batch. */
#define LOCATE "SELECT j.tableoid AS part, j.ctid AS spot, " HR_PAYLOAD_SIZE " AS size"
#define BYTES_BEFORE "sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before"
#define TAKE_LEASES(locations)                                                                     \
    "UPDATE horae_jobs j SET" HR_TAKE_LEASE ", claimed_written = " HR_WRITTEN_IF_NEW               \
    " FROM " locations " WHERE j.ctid = spot AND j.tableoid = part"
#define CLAIMED_COLUMNS HR_CLAIMED(HR_AS_SQL) "j.claimed_due, j.claimed_written"

#define FIND_PLAIN(more_columns)                                                                   \
    "WITH needs AS MATERIALIZED (SELECT " NEEDS_FULL " AS full_claim),"                            \
    " found AS MATERIALIZED ("                                                                     \
    "   SELECT jobs.* FROM " CURSORS ","                                                           \
    "     LATERAL (" LOCATE more_columns PLAIN_JOBS " LIMIT k.share FOR UPDATE SKIP LOCKED) jobs"  \
    "   WHERE NOT (SELECT full_claim FROM needs) LIMIT :total),"

static const char claim_large[] =
    FIND_PLAIN("")
    " kept AS (SELECT part, spot, " BYTES_BEFORE " FROM found),"
    " claimed AS (" TAKE_LEASES("kept") " AND before < :bytes)"
    " SELECT full_claim::integer FROM needs";

/* A small claim sends its rows before it commits. They are too few to fill a socket's buffer, so
 * the server never waits for the client. If the rows would be too large, it claims none. Each row
 * ends with the two findings. If it claims no job, it returns them after a row of NULLs. */
enum { SMALL_CLAIM = 8000, AROUND_ROW = 300 }; /* bytes */
_Static_assert(HR_PG_MOST_COLUMNS == HR_MOST_COLUMNS + 2, "in SQL");
static const char claim_small[] =
    FIND_PLAIN(", j.saved, j.kind, j.key, j.cron, j.zone, j.explanation")
    " sized AS MATERIALIZED ("
    "   SELECT coalesce(sum(300::bigint + size + coalesce(octet_length(saved), 0)"
    "     + octet_length(concat(kind, key, cron, zone, explanation))), 0) > 8000 AS too_large"
    "   FROM found),"
    " claimed AS (" TAKE_LEASES("found") " AND NOT (SELECT too_large FROM sized)"
    "   RETURNING " CLAIMED_COLUMNS ")"
    " SELECT claimed.*, full_claim::integer, too_large::integer"
    " FROM needs CROSS JOIN sized LEFT JOIN claimed ON true";
_Static_assert(SMALL_CLAIM == 8000 && AROUND_ROW == 300, "in SQL");

/* ---- before a full claim ---- */

/* While a batch waits for the lock its renewals wait too, so the wait is only a small part of a
 * lease. */
static const char take_lock[] =
    "SELECT pg_advisory_xact_lock(1752134241, 'horae_jobs'::regclass::oid::integer)"
    " FROM set_config('lock_timeout', least(2000, :lease / 6000 + 1)::text, true)";
static const char ask_if_needed[] = "SELECT " NEEDS_FULL "::integer";

static const char rescue[] =
    "WITH lapsed AS MATERIALIZED ("
    "   SELECT jobs.id AS job FROM " CURSORS ", LATERAL ("
    "     SELECT j.id FROM horae_jobs j WHERE " HR_HAS_LAPSED("k.kind")
    "     FOR UPDATE SKIP LOCKED) jobs),"
    " recorded AS ("
        HR_RECORD_LOSS " FROM lapsed" HR_JOIN("horae_jobs", "j", "j.id = lapsed.job")
    "   WHERE :keep_history > 0)"
    " UPDATE horae_jobs j SET" HR_RESCUE " WHERE j.id = ANY (ARRAY(SELECT job FROM lapsed))";

/* give_turns and work_out_lanes each return whether they may have left woken rows behind. They also
 * note that in the setting horae.backlog, which lasts until the commit, for HIGHEST_WOKEN to
 * read. */
#define NOTE_BACKLOG(condition)                                                                    \
    "CASE WHEN " condition " THEN set_config('horae.backlog', '1', true)::integer ELSE 0 END"
#define TAKE_WOKEN(table, most)                                                                    \
    "DELETE FROM " table " WHERE ctid = ANY (ARRAY("                                               \
    "  SELECT ctid FROM " table " ORDER BY priority DESC LIMIT " most "))"

/* Gives the turn to the first job of each woken order. If another transaction has locked that job,
 * the order is woken again, at a priority below all the real ones. A later transaction uses a lower
 * priority, so such orders are retried in rotation. */
static const char give_turns[] =
    "WITH taken AS (" TAKE_WOKEN("horae_woken_orders", ":most_orders") " RETURNING *),"
    " nexts AS MATERIALIZED ("
    "   SELECT order_name, " HR_NEXT_IN_ORDER("w.order_name") " AS job"
    "   FROM (SELECT DISTINCT order_name FROM taken) w),"
    " held AS MATERIALIZED ("
    "   SELECT nexts.*, (SELECT j.id FROM horae_jobs j WHERE j.id = job AND j.state <> 'dead'"
    "                    FOR UPDATE SKIP LOCKED) AS got"
    "   FROM nexts WHERE job IS NOT NULL),"
    " turned AS ("
    "   UPDATE horae_jobs j SET has_turn = true WHERE j.id = ANY (ARRAY(SELECT got FROM held))"
    "   RETURNING j.priority, j.kind, coalesce(j.group_name, '') AS group_name, j.is_last, j.due),"
    " lanes AS ("
    "   INSERT INTO " HR_WOKEN_LANES " SELECT " HR_LANE ", min(due) FROM turned"
    "   GROUP BY " HR_LANE " ON CONFLICT DO NOTHING),"
    " again AS ("
    "   INSERT INTO " HR_WOKEN_ORDERS " SELECT -3 - txid_current() % 2000000000, order_name"
    "   FROM held WHERE got IS NULL ON CONFLICT DO NOTHING)"
    " SELECT " NOTE_BACKLOG("count(*) >= :most_orders"
                            " AND (min(priority) > -3 OR (SELECT count(got) FROM held) > 0)")
    " FROM taken";

static const char work_out_lanes[] =
    "WITH taken AS ("
        TAKE_WOKEN("horae_woken_lanes", ":most_lanes") " RETURNING " HR_LANE ", due),"
    " ripe AS MATERIALIZED ("
    "   SELECT l.* FROM " CURSORS ", LATERAL (" HR_RIPE_LANES("k.kind") " OFFSET 0) l"
    "   LIMIT :most_lanes),"
    " woken AS MATERIALIZED (SELECT * FROM taken UNION ALL SELECT * FROM ripe),"
    " worked AS (" HR_WORK_OUT_LANES ")"
    " SELECT " NOTE_BACKLOG("count(*) >= :most_lanes") " FROM woken";
static const char drop_empty_lanes[] = HR_DROP_EMPTY_LANES;

/* ---- a full claim ---- */

/* The present time. :now will not do for a rate, because it is from before the wait for the
 * lock. */
#define AFTER_WAIT "CAST(date_part('epoch', clock_timestamp()) * 1000000 AS bigint)"

#define LOCKED(jobs) "SELECT * FROM (" LOCATE jobs " FOR UPDATE SKIP LOCKED) locked"

/* The sources of the kind `k` at its `level`, in order. None is read before it is needed. */
#define LANES(compared)                                                                            \
    "(SELECT 'lane', l.priority, l.group_name, l.is_last, l.first_due, l.first_id"                 \
      HR_OPEN_LANES("k.kind") " AND l.priority = k.level AND k.only_id = 0"                        \
    "   AND l.first_due " compared " coalesce(k.plain_at_level, " HR_LARGEST ")"                   \
    " ORDER BY l.first_due, l.first_id)"
#define SOURCES                                                                                    \
    "SELECT *, " HR_GROUPS_ALLOWANCE("s.group_name", "s.is_last") " AS permitted FROM ("           \
    "  SELECT 'only' AS source, j.priority, coalesce(j.group_name, '') AS group_name, j.is_last,"  \
    "    j.due AS first_due, j.id AS first_id"                                                     \
    "  FROM horae_jobs j WHERE k.only_id <> 0 AND j.id = k.only_id"                                \
    "    AND " HR_ONLY_JOB_IS_DUE("k.kind")                                                        \
    "  UNION ALL SELECT 'crashed', 0, '', false, 0, 0 WHERE k.level = 0 AND k.has_crashed"         \
    "  UNION ALL " LANES("<")                                                                      \
    "  UNION ALL SELECT 'plain', 0, '', false, 0, 0 WHERE k.plain_at_level IS NOT NULL"            \
    "  UNION ALL " LANES(">=")                                                                     \
    "  OFFSET 0) s OFFSET 0"

/* The jobs of the source `l`. */
#define JOBS_OF_SOURCE                                                                             \
    LOCKED(HR_LANES_JOBS("l.first_due", "l.first_id", " AND j.due <= :now AND l.source = 'lane'")  \
           " LIMIT l.permitted")                                                                   \
    " UNION ALL " LOCKED(HR_PLAIN_JOBS("k.kind", " AND (j.due, j.id) > (k.due, k.id)"              \
                                                 " AND l.source = 'plain'"))                       \
    " UNION ALL " LOCKED(HR_CRASHED_JOBS("k.kind")                                                 \
                         " LIMIT CASE WHEN l.source = 'crashed' THEN k.most_crashed ELSE 0 END")   \
    " UNION ALL " LOCKED(" FROM horae_jobs j WHERE l.source = 'only' AND j.id = l.first_id"        \
                         "   AND " HR_ONLY_JOB_IS_DUE("k.kind") " LIMIT l.permitted")

/* Each statement has its own snapshot, so a put may commit after the lanes were worked out. The
 * claim can then see that put's plain jobs, but not its other jobs. HIGHEST_WOKEN is the highest
 * priority of a job that may be hidden in that way. The claim takes no job of a lower priority, and
 * leaves those to the next batch.
 *
 * Only a job that this batch could have taken counts, or a steady stream of puts would stop every
 * claim. The claim also does not wait for a backlog of woken rows, which may be long and be of
 * other kinds. */
#define IS_WANTED(row) row "due <= :now AND " row "kind IN (SELECT k.kind FROM " CURSORS ")"
#define HIGHEST_OF(table, most)                                                                    \
    "(SELECT * FROM " table " ORDER BY priority DESC LIMIT " most ") w"
#define HIGHEST_WOKEN                                                                              \
    "CASE WHEN current_setting('horae.backlog', true) = '1' THEN -2 ELSE greatest(-2,"             \
    "  (SELECT max(w.priority) FROM " HIGHEST_OF("horae_woken_orders", ":most_orders")             \
        HR_JOIN("horae_jobs", "j", "w.priority > -2 AND j.id = " HR_NEXT_IN_ORDER("w.order_name")) \
    "   WHERE " IS_WANTED("j.") "),"                                                               \
    "  (SELECT max(w.priority) FROM " HIGHEST_OF("horae_woken_lanes", ":most_lanes")               \
    "   WHERE " IS_WANTED("w.") ")) END"

/* `found` reads and locks jobs only until it has enough. Each pass over a kind, and each source,
 * keeps within what its kind and its group allow. But several of them may have the same kind or
 * group, so `kept` drops the excess. The statement returns whether it left jobs behind, either as
 * excess or because of HIGHEST_WOKEN.
 *
 * `charged` is an INSERT only because an UPDATE might read all the rules for each one that it
 * changes. It never inserts, since it has locked each rule. */
static const char claim_fully[] =
    "WITH bound AS MATERIALIZED (SELECT " HIGHEST_WOKEN " AS lowest),"
    " kinds AS MATERIALIZED ("
    "   SELECT k.*, least(k.most, " HR_KINDS_ALLOWANCE("k.kind") ") AS allowed,"
    "     CASE WHEN k.only_id = 0 THEN (SELECT j.due" PLAIN_JOBS " LIMIT 1) END AS plain_due,"
    "     k.only_id = 0 AND " HAS_CRASHED " AS has_crashed"
    "   FROM " CURSORS "),"
    " levels AS MATERIALIZED ("
    "   SELECT k.*, least(share, allowed) AS first, level,"
    "     CASE WHEN level = 0 THEN plain_due END AS plain_at_level"
    "   FROM kinds k, generate_series((SELECT lowest FROM bound), 2) level"
    "   WHERE allowed > 0 AND CASE"
    "     WHEN only_id <> 0 THEN level = (SELECT priority FROM horae_jobs WHERE id = only_id)"
    "     WHEN level = 0 AND (has_crashed OR plain_due IS NOT NULL) THEN true"
    "     ELSE (SELECT true" HR_OPEN_LANES("k.kind") " AND l.priority = level"
    "           ORDER BY l.first_due LIMIT 1) END),"
    " passes AS MATERIALIZED ("
    "   SELECT levels.*, skip, take"
    "   FROM levels, LATERAL (VALUES (1, 0, first), (2, first, allowed - first))"
    "     AS rounds (round, skip, take)"
    "   WHERE take > 0 AND (round = 1 OR level > (SELECT min(level) FROM levels))"
    "   ORDER BY level DESC, round, rank),"
    " found AS MATERIALIZED ("
    "   SELECT k.rank, k.allowed, jobs.* FROM passes k, LATERAL ("
    "     SELECT l.group_name, l.permitted, each.*"
    "     FROM (SELECT k.kind, s.* FROM (" SOURCES ") s) l, LATERAL (" JOBS_OF_SOURCE ") each"
    "     OFFSET k.skip LIMIT k.take) jobs"
    "   LIMIT :total),"
    " kept AS ("
    "   SELECT part, spot FROM ("
    "     SELECT *, row_number() OVER (PARTITION BY rank ORDER BY nth) AS in_kind,"
    "       row_number() OVER (PARTITION BY group_name ORDER BY nth) AS in_group"
    "     FROM (SELECT *, row_number() OVER (ROWS UNBOUNDED PRECEDING) AS nth, " BYTES_BEFORE
    "           FROM found) numbered) counted"
    "   WHERE in_kind <= allowed AND in_group <= permitted AND before < :bytes),"
    " claimed AS (" TAKE_LEASES("kept")
    "   RETURNING j.priority, j.kind, coalesce(j.group_name, '') AS group_name, j.is_last,"
    "     NOT (" HR_IS_PLAIN("j.") ") AS has_lane),"
    " lanes AS MATERIALIZED ("
    "   SELECT " HR_LANE ", bool_or(has_lane) AS has_lane, count(*) AS claims"
    "   FROM claimed GROUP BY " HR_LANE "),"
    " woken AS ("
    "   INSERT INTO " HR_WOKEN_LANES " SELECT " HR_LANE ", " HR_LARGEST " FROM lanes"
    "   WHERE has_lane ON CONFLICT DO NOTHING),"
    " charged AS ("
    "   INSERT INTO horae_rules AS r (kind, group_name, most) SELECT * FROM ("
    "     SELECT kind, '' AS group_name, sum(claims) FROM lanes GROUP BY kind"
    "     UNION ALL SELECT '', group_name, sum(claims) FROM lanes GROUP BY group_name) owed"
    "   WHERE (SELECT true FROM horae_rules WHERE spacing > 0"
    "          AND kind = owed.kind AND group_name = owed.group_name FOR UPDATE)"
    "   ON CONFLICT (kind, group_name) DO UPDATE SET"
        HR_CHARGE("excluded.most", AFTER_WAIT) ")"
    " SELECT ((SELECT count(*) FROM found) > coalesce(sum(claims), 0)"
    "         OR (SELECT lowest FROM bound) > -2)::integer FROM lanes";

static const char find_gone[] =
    "SELECT k.rank FROM " CURSORS " WHERE k.only_id <> 0 AND " HR_IS_GONE("k.kind", "k.only_id");

/* ---- after a claim ---- */

static const char find_soonest[] =
    "SELECT min(" HR_SOONEST("k.kind", "k.only_id") ") FROM " CURSORS;

/* A large or a full claim returns no rows itself. A server that is sending to a frozen process
 * waits, and would keep its locks meanwhile. So a cursor that outlasts the commit copies the rows,
 * and they are sent once every lock is free. */
static const char copy_claimed[] =
    "DECLARE horae_claimed NO SCROLL CURSOR WITH HOLD FOR"
    " SELECT " CLAIMED_COLUMNS " FROM unnest(:kind) k"
      HR_JOIN("horae_jobs", "j", "j.kind = convert_from(k, 'UTF8') AND j.state = 'running'"
                                 " AND j.due = :now + :lease AND j.fence = :fence");
static const char allow_memory[] = "SELECT set_config('work_mem', '128MB', true)";
static const char fetch_claimed[] = "FETCH ALL FROM horae_claimed";

/* clang-format on */

static bool note_needs(void *findings, const hr_value columns[])
{
    ((hr_pg_findings *)findings)->needs_full = columns[0].integer != 0;
    return true;
}

static bool take_claimed(void *findings, const hr_value columns[])
{
    hr_pg_findings *const self = findings;
    self->bytes += AROUND_ROW;
    for (int i = 0; i < HR_MOST_COLUMNS; i++)
        self->bytes += columns[i].size;
    self->is_large = self->bytes > SMALL_CLAIM;
    return self->batch->take(self->batch->context, columns);
}

static bool take_from_small_claim(void *findings, const hr_value columns[])
{
    hr_pg_findings *const self = findings;
    self->needs_full = columns[HR_MOST_COLUMNS].integer != 0;
    self->is_large = columns[HR_MOST_COLUMNS + 1].integer != 0;
    return columns[HR_COLUMN_ID].type == HR_NULL ||
           self->batch->take(self->batch->context, columns);
}

static bool note_cut_short(void *findings, const hr_value columns[])
{
    ((hr_pg_findings *)findings)->batch->cut_short |= columns[0].integer != 0;
    return true;
}

static bool note_gone(void *findings, const hr_value columns[])
{
    ((hr_pg_findings *)findings)->batch->cursors[columns[0].integer - 1].only_is_gone = true;
    return true;
}

static bool note_soonest(void *findings, const hr_value columns[])
{
    return hr_keep_integer(&((hr_pg_findings *)findings)->batch->soonest, columns);
}

/* Every statement here gets all of the batch's parameters. Returns the next statement. */
static hr_pg_statement *add(hr_pg_statement *statement, const char *sql, hr_take_row take,
                            hr_pg_findings *findings)
{
    const hr_batch *const batch = findings->batch;
    *statement = (hr_pg_statement){.sql = sql, .take = take, .context = findings};
    hr_pg_add(statement,
              HR_WITH({":total", hr_integer(batch->total)}, {":bytes", hr_integer(batch->bytes)},
                      {":fence", hr_integer(batch->fence)}, {":holder", hr_integer(batch->holder)},
                      {":lease", hr_integer(batch->lease)},
                      {":rescues", hr_integer(batch->rescues)},
                      {":keep_history", hr_integer(batch->keep_history)},
                      {":most_orders", hr_integer(hr_most_woken_orders(batch))},
                      {":most_lanes", hr_integer(hr_most_woken_lanes(batch))}));
    hr_pg_parameter *arrays = NULL;
    for (const hr_cursor *each = batch->cursors; each < batch->cursors + batch->cursor_count;
         each++) {
        const hr_parameter cursor[] = {
            {":kind", hr_text(each->kind)},    {":due", hr_integer(each->due)},
            {":id", hr_integer(each->id)},     {":share", hr_integer(each->share)},
            {":most", hr_integer(each->most)}, {":most_crashed", hr_integer(each->most_crashed)},
            {":only", hr_integer(each->only)}};
        enum { COUNT = sizeof cursor / sizeof *cursor };
        arrays = arrays ? arrays : hr_pg_add_arrays(statement, false, cursor, COUNT);
        hr_pg_append(arrays, cursor, COUNT);
    }
    return statement + 1;
}

static hr_pg_statement *add_lanes(hr_pg_statement *next, hr_pg_findings *findings)
{
    next = add(next, work_out_lanes, note_cut_short, findings);
    next->sql = drop_empty_lanes;
    return next + 1;
}

static hr_pg_statement *add_full_claim(hr_pg_statement *next, hr_pg_findings *findings)
{
    const hr_batch *const batch = findings->batch;
    bool has_only = false;
    for (size_t i = 0; i < batch->cursor_count; i++)
        has_only |= batch->cursors[i].only != 0;
    next = add(next, take_lock, NULL, findings);
    next = add(next, ask_if_needed, note_needs, findings);
    if (batch->rescues)
        next = add(next, rescue, NULL, findings);
    next = add_lanes(add(next, give_turns, note_cut_short, findings), findings);
    next = add(next, claim_fully, note_cut_short, findings);
    if (has_only)
        next = add(next, find_gone, note_gone, findings);
    return batch->wants_soonest ? add_lanes(next, findings) : next;
}

hr_pg_statement *hr_pg_add_claim(hr_pg_statement *next, hr_pg_claim claim, bool pooled,
                                 hr_pg_findings *findings)
{
    const hr_batch *const batch = findings->batch;
    const bool copies = claim >= HR_PG_LARGE_CLAIM;
    if (copies && pooled) /* another client may have been cut off before it closed its cursor */
        next++->sql = "CLOSE ALL";
    if (claim == HR_PG_FULL_CLAIM)
        next = add_full_claim(next, findings);
    else if (claim == HR_PG_LARGE_CLAIM)
        next = add(next, claim_large, note_needs, findings);
    else if (claim == HR_PG_SMALL_CLAIM)
        next = add(next, claim_small, take_from_small_claim, findings);
    if (claim != HR_PG_NO_CLAIM && batch->wants_soonest)
        next = add(next, find_soonest, note_soonest, findings);
    if (copies)
        next = add(next, copy_claimed, NULL, findings);
    *next++ = HR_PG_COMMIT;
    if (!copies)
        return next;
    if (pooled)
        next++->sql = allow_memory;
    *next++ = (hr_pg_statement){.sql = fetch_claimed, .take = take_claimed, .context = findings};
    next++->sql = "CLOSE horae_claimed";
    return next;
}
