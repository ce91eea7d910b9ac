/* A sweep is three *walks*: through the orders, the lanes that have jobs, and the rows of
 * horae_lanes. A walk reads one entry of an index for each order or lane, however many jobs that
 * has. A slice only reads, unless it finds something wrong. It may then wake what was about to be
 * put right anyway, which does no harm. */
#include "store/sweep.h"

#include "store/sql/lanes.h"

enum { STRIDE = 500 };

/* clang-format off */

/* Each walk defines the relation `seen`: the next :stride orders or lanes after the position that
 * the last slice reached. */
#define POSITION "kind, priority, name, is_last"
#define LAST_POSITION "0, :kind, CAST(:priority AS integer), :name, :last = 1"

/* ---- orders in which no job has the turn ---- */

#define ORDERS                                                                                     \
    "WITH RECURSIVE seen (n, " POSITION ") AS ("                                                      \
    "  SELECT " LAST_POSITION " UNION ALL"                                                            \
    "  SELECT n + 1, s.kind, j.priority, j.order_name, s.is_last FROM seen s, horae_jobs j"        \
    "  WHERE n < :stride AND j.id = ("                                                             \
    "    SELECT id FROM horae_jobs WHERE order_name > s.name AND state <> 'dead'"                  \
    "    ORDER BY order_name, has_turn DESC, id LIMIT 1))"
#define LACKS_TURN HR_NEXT_IN_ORDER("s.name") " IS NOT NULL"

/* ---- lanes that have jobs and no row ---- */

/* SQLite cannot seek by a row of values in an index that has an expression, so there is a search
 * for each column. */
#define GROUP_OF_JOB "coalesce(j.group_name, '')"
#define GROUP_SEEN "(s.name || '')" /* as in HR_IS_IN */
#define FIRST_JOB(which, sorted)                                                                   \
    "(SELECT j.id FROM horae_jobs j WHERE " which " AND " HR_IS_IN_LANE("j.")                      \
    " ORDER BY " sorted " LIMIT 1)"
#define SAME_LEVEL "j.kind = s.kind AND j.priority = s.priority"
#define LANES_OF_JOBS                                                                              \
    "WITH RECURSIVE seen (n, " POSITION ") AS ("                                                      \
    "  SELECT " LAST_POSITION " UNION ALL"                                                            \
    "  SELECT n + 1, h.kind, h.priority, coalesce(h.group_name, ''), h.is_last"                    \
    "  FROM seen s, horae_jobs h WHERE n < :stride AND h.id = coalesce("                           \
         FIRST_JOB(SAME_LEVEL " AND " GROUP_OF_JOB " = " GROUP_SEEN " AND j.is_last > s.is_last",  \
                   "j.is_last, j.due") ","                                                         \
         FIRST_JOB(SAME_LEVEL " AND " GROUP_OF_JOB " > " GROUP_SEEN,                               \
                   GROUP_OF_JOB ", j.is_last") ","                                                 \
         FIRST_JOB("j.kind = s.kind AND j.priority > s.priority",                                  \
                   "j.priority, " GROUP_OF_JOB ", j.is_last") ","                                  \
         FIRST_JOB("j.kind > s.kind", "j.kind, j.priority, " GROUP_OF_JOB ", j.is_last") "))"
#define LACKS_ROW                                                                                  \
    "(SELECT true FROM horae_lanes l WHERE l.group_name = s.name AND l.kind = s.kind"              \
    "   AND l.priority = s.priority AND l.is_last = s.is_last) IS NULL"

/* ---- rows that have the wrong first job, or that are closed for no reason ---- */

#define LANE_KEY "group_name, kind, priority, is_last"
#define ROWS_OF_LANES                                                                              \
    "WITH seen AS ("                                                                               \
    "  SELECT row_number() OVER (ORDER BY " LANE_KEY ") AS n, group_name AS name, l.* FROM ("      \
    "    SELECT * FROM horae_lanes"                                                                \
    "    WHERE (" LANE_KEY ") > (:name, :kind, CAST(:priority AS integer), :last = 1)"             \
    "    ORDER BY " LANE_KEY " LIMIT :stride) l)"

/* These mirror HR_WORK_OUT_LANES. A group at its limit is closed for a lease, and that is at most a
 * day. */
#define HAS_FIRST_JOB                                                                              \
    "coalesce((SELECT j.due = s.first_due AND j.id = s.first_id FROM horae_jobs j"                 \
    "  WHERE " HR_IS_IN("s.priority", "s.kind", "s.name", "s.is_last")                             \
    "  ORDER BY j.due, j.id LIMIT 1), false)"
#define OPENS_IN_TIME                                                                              \
    "(s.opens_at BETWEEN 0 AND :now OR s.opens_at = s.first_due"                                   \
    " OR (s.is_last AND " HR_HAS_MEMBERS("s.name") ")"                                             \
    " OR (SELECT true FROM horae_rules r WHERE " HR_IS_GROUPS_RULE("s.name")                       \
    "     AND (s.opens_at <= r.paused_until OR s.opens_at <= r.paid_until"                         \
    "          OR (r.most > 0 AND s.opens_at <= :now + 8 * " HR_THREE_HOURS "))) IS NOT NULL)"
#define IS_WRONG_ROW "NOT (" HAS_FIRST_JOB " AND " OPENS_IN_TIME ")"

/* ---- the statements ---- */

#define AS_NUMBER(condition) "CASE WHEN " condition " THEN 1 ELSE 0 END"
#define WALK(seen, is_wrong, table, values)                                                        \
    {seen " SELECT kind, priority, name, " AS_NUMBER("is_last") ", " AS_NUMBER(is_wrong)           \
          " FROM seen s WHERE n > 0 ORDER BY n",                                                   \
     "INSERT INTO " table " " seen " SELECT " values " FROM seen s WHERE n > 0 AND " is_wrong      \
     " ON CONFLICT DO NOTHING"}
#define WHOLE_LANE "priority, kind, name, is_last, " HR_SMALLEST

static const struct {
    const char *look, *wake;
} walks[] = {WALK(ORDERS, LACKS_TURN, HR_WOKEN_ORDERS, "priority, name"),
             WALK(LANES_OF_JOBS, LACKS_ROW, HR_WOKEN_LANES, WHOLE_LANE),
             WALK(ROWS_OF_LANES, IS_WRONG_ROW, HR_WOKEN_LANES, WHOLE_LANE)};

/* clang-format on */

typedef struct {
    int64_t seen;
    bool any_is_wrong;
    hr_sweep next; /* where the next slice goes on, if this one has gone its whole stride */
} findings;

static bool note_position(void *context, const hr_value columns[])
{
    findings *const self = context;
    self->any_is_wrong |= columns[4].integer != 0;
    if (++self->seen < STRIDE)
        return true;
    self->next.has_position = true;
    self->next.priority = columns[1].integer;
    self->next.is_last = columns[3].integer;
    return hr_bookmark_set(&self->next.kind, columns[0]) &&
           hr_bookmark_set(&self->next.name, columns[2]);
}

static bool take_stride(hr_slice *slice, const hr_sweep *self, findings *found)
{
    hr_statement statement = {
        .sql = walks[self->walk].look, .take = note_position, .context = found};
    hr_query query = {
        .statements = &statement,
        .count = 1,
        .parameters = HR_WITH(
            {":kind", hr_bookmark_value(&self->kind)}, {":name", hr_bookmark_value(&self->name)},
            {":priority", hr_integer(self->has_position ? self->priority : INT32_MIN)},
            {":last", hr_integer(self->is_last)}, {":stride", hr_integer(STRIDE)})};
    if (!hr_slice_query(slice, &query))
        return false;
    statement = (hr_statement){.sql = walks[self->walk].wake};
    query.writes = query.frees_jobs = slice->woke_jobs = found->any_is_wrong;
    return !found->any_is_wrong || hr_slice_query(slice, &query);
}

bool hr_sweep_on(hr_slice *slice, hr_sweep *self)
{
    findings found = {0};
    if (!take_stride(slice, self, &found)) {
        hr_sweep_reset(&found.next);
        return false;
    }
    const size_t walk = self->walk + !found.next.has_position;
    hr_sweep_reset(self);
    *self = found.next;
    slice->has_more = walk < sizeof walks / sizeof *walks;
    self->walk = slice->has_more ? walk : 0;
    return true;
}

void hr_sweep_reset(hr_sweep *self)
{
    hr_bookmark_clear(&self->kind);
    hr_bookmark_clear(&self->name);
    *self = (hr_sweep){0};
}
