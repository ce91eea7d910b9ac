/* Why a job waits. Each cause is one of the things that a claim tests: see store/sql/claim.h. */
#include "store/filter.h"
#include "store/summaries.h"

/* clang-format off */

/* `cause` is a horae_wait_cause. */
#define WAIT(cause, of_group, until, job, most, from)                                              \
    " UNION ALL SELECT " cause ", " of_group ", " until ", " job ", " most " FROM " from

#define WAITS_FOR_RULE(of_group, column, which)                                                    \
    WAIT("3", of_group, "r.paused_until", "0", "0",                                                \
         "j, horae_rules r WHERE " which " AND r.paused_until > :now")                             \
    WAIT("4", of_group, "0", "0", "r.most",                                                        \
         "j, horae_rules r WHERE " which " AND r.most > 0 AND r.most <= "                          \
         HR_COUNT_LEASES(column, "false"))                                                         \
    WAIT("5", of_group, HR_RATE_OPENS_AT, "0", "0",                                                \
         "j, horae_rules r WHERE " which " AND r.spacing > 0 AND " HR_RATE_OPENS_AT " > :now")

/* A job that was put behind a run has no row of its own, so that run stands for it. */
#define FIRST_IN_ORDER                                                                             \
    "coalesce((SELECT o.id FROM horae_jobs o WHERE o.order_name = j.order_name"                    \
    "            AND o.state <> 'dead' ORDER BY o.has_turn DESC, o.id LIMIT 1), j.id)"
#define AHEAD                                                                                      \
    "CASE WHEN j.order_name IS NULL OR j.has_turn THEN NULL"                                       \
    "     WHEN " FIRST_IN_ORDER " <> j.id THEN " FIRST_IN_ORDER                                    \
    "     ELSE (SELECT n.id FROM horae_jobs n WHERE n.next_order = j.order_name"                   \
    "           AND n.next_id < j.id LIMIT 1) END"

/* 'dead' is the first of the states. */
#define MEMBER                                                                                     \
    "CASE WHEN j.is_last THEN coalesce("                                                           \
    "  (SELECT m.id FROM horae_jobs m WHERE m.group_name = j.group_name AND m.is_last = false"     \
    "   ORDER BY m.state LIMIT 1),"                                                                \
    "  (SELECT m.id FROM horae_jobs m WHERE m.next_group = j.group_name AND m.next_last = false"   \
    "   LIMIT 1)) END"

static const char find_waits[] =
    "WITH j AS (SELECT j.kind, j.group_name, j.due, " AHEAD " AS ahead, " MEMBER " AS member"
    "           FROM horae_jobs j WHERE j.id = :id AND j.state = 'waiting')"
    " SELECT 0, 0, j.due, 0, 0 FROM j WHERE j.due > :now"
    WAIT("1", "0", "0", "j.ahead", "0", "j WHERE j.ahead IS NOT NULL")
    WAIT("2", "0", "0", "j.member", "0", "j WHERE j.member IS NOT NULL")
    WAITS_FOR_RULE("0", "kind", HR_IS_KINDS_RULE("j.kind"))
    WAITS_FOR_RULE("1", "group_name", HR_IS_GROUPS_RULE("j.group_name"))
    WAIT("6", "0", "0", "0", "0",
         "j WHERE NOT EXISTS ("
         "  SELECT 1 FROM horae_replicas p WHERE p.kind = j.kind AND " HR_IS_LIVE ")")
    " ORDER BY 1, 2";
_Static_assert(HORAE_WAITS_FOR_PAUSE == 3 && HORAE_WAITS_FOR_REPLICA == 6, "in SQL");

/* clang-format on */

enum { CAUSE, OF_GROUP, UNTIL, JOB, LIMIT, WIDTH };

static void read_wait(const hr_value columns[], void *item, char **space)
{
    (void)space;
    *(horae_stored_wait *)item =
        (horae_stored_wait){.cause = (horae_wait_cause)columns[CAUSE].integer,
                            .of_group = columns[OF_GROUP].integer != 0,
                            .until = {hr_from_micros(columns[UNTIL].integer)},
                            .job = (uint64_t)columns[JOB].integer,
                            .limit = (uint64_t)columns[LIMIT].integer};
}

horae_status horae_store_waits(horae_store *store, uint64_t id, horae_stored_wait **waits,
                               size_t *count)
{
    const int64_t no_holder = -1;
    const hr_query query = {
        HR_STATEMENTS({.sql = find_waits}),
        .parameters = HR_WITH({":id", hr_unsigned(id)}, {":holder", hr_integer(no_holder)}),
        .by_index = true};
    horae_status status = HR_BEGIN_LIST(store, waits, count);
    if (status == HORAE_OK)
        *waits = hr_list_rows(store, query, (hr_row_form){WIDTH, sizeof **waits, read_wait}, count,
                              &status);
    return status;
}
