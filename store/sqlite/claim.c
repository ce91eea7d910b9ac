#include "store/sqlite/claim.h"

#include <stdlib.h>

#include "store/sql/claim.h"
#include "store/sqlite/busy_kinds.h"

/* clang-format off */

#define LAPSED                                                                                     \
    " WHERE j.id IN (SELECT j.id FROM horae_jobs j WHERE " HR_HAS_LAPSED(":kind") " LIMIT :most)"
static const char find_lapsed[] =
    "SELECT EXISTS (SELECT 1 FROM horae_jobs j WHERE " HR_HAS_LAPSED(":kind") ")";
static const char record_losses[] = HR_RECORD_LOSS " FROM horae_jobs j" LAPSED;
static const char rescue[] = "UPDATE horae_jobs AS j SET" HR_RESCUE LAPSED;

/* A trigger wakes the lane of a job that gets its turn. */
#define WOKEN_ORDERS                                                                               \
    "SELECT priority, order_name FROM horae_woken_orders"                                          \
    " ORDER BY priority DESC, order_name DESC LIMIT :most_orders"
#define WOKEN_LANES                                                                                \
    "SELECT " HR_LANE ", due FROM horae_woken_lanes"                                               \
    " ORDER BY priority DESC, kind DESC, group_name DESC, is_last DESC, due DESC LIMIT :most_lanes"
static const char find_woken[] = "SELECT " HR_ANYTHING_IS_WOKEN;
static const char wake_ripe_lanes[] =
    "INSERT OR IGNORE INTO " HR_WOKEN_LANES HR_RIPE_LANES(":kind") " LIMIT :most";
static const char *const admission[] = {
    "UPDATE horae_jobs SET has_turn = true"
    " WHERE id IN (SELECT " HR_NEXT_IN_ORDER("w.order_name") " FROM (" WOKEN_ORDERS ") w)",

    "DELETE FROM horae_woken_orders WHERE (priority, order_name) IN (" WOKEN_ORDERS ")",

    "WITH woken AS (" WOKEN_LANES ") " HR_WORK_OUT_LANES,

    "DELETE FROM horae_woken_lanes WHERE (" HR_LANE ", due) IN (" WOKEN_LANES ")",

    HR_DROP_EMPTY_LANES};

/* A kind's allowance, the `due` of its first plain job, whether any has crashed, and a bit for each
 * priority at which it has an open lane. */
#define BIT_IF_OPEN(priority, bit)                                                                 \
    "EXISTS (SELECT 1" HR_OPEN_LANES(":kind") " AND l.priority = " priority ") * " bit
static const char survey[] =
    "SELECT " HR_KINDS_ALLOWANCE(":kind") ","
    "   (SELECT j.due" HR_PLAIN_JOBS(":kind", "") " LIMIT 1),"
    "   :most_crashed > 0 AND EXISTS (SELECT 1" HR_CRASHED_JOBS(":kind") "), "
        BIT_IF_OPEN("-2", "1") " + " BIT_IF_OPEN("-1", "2") " + " BIT_IF_OPEN("0", "4") " + "
        BIT_IF_OPEN("1", "8") " + " BIT_IF_OPEN("2", "16");

/* The next open lane after the one whose first job has that `due` and id. */
static const char find_lane[] =
    "SELECT l.group_name, l.is_last, l.first_due, l.first_id,"
        HR_GROUPS_ALLOWANCE("l.group_name", "l.is_last") ", l.priority"
    HR_OPEN_LANES(":kind") " AND l.priority = :priority"
    "   AND (l.first_due, l.first_id) > (:due, :id)"
    " ORDER BY l.first_due, l.first_id LIMIT 1";
static const char find_only[] =
    "SELECT coalesce(j.group_name, ''), j.is_last, j.due, j.id,"
        HR_GROUPS_ALLOWANCE("coalesce(j.group_name, '')", "j.is_last") ", j.priority"
    " FROM horae_jobs j WHERE j.id = :id AND " HR_ONLY_JOB_IS_DUE(":kind");
static const char find_priority[] =
    "SELECT priority FROM horae_jobs WHERE id = :id AND NOT (" HR_IS_GONE(":kind", ":id") ")";

/* Jobs are read lane by lane, and those of many lanes are then leased together. SQLite forgets a
 * row as soon as it is deleted, so it has no use for the cursors' positions. */
#define READ(jobs) "SELECT " HR_CLAIMED(HR_AS_SQL) "j.due, " HR_WRITTEN_IF_NEW jobs " LIMIT :most"
static const char plain_jobs[] = READ(HR_PLAIN_JOBS(":kind", ""));
static const char crashed_jobs[] = READ(HR_CRASHED_JOBS(":kind"));
static const char only_job[] = READ(" FROM horae_jobs j WHERE j.id = :id");
static const char lanes_jobs[] = READ(
    " FROM horae_jobs j WHERE " HR_IS_IN(":priority", ":kind", ":group", ":last")
    " AND j.due <= :now ORDER BY j.due, j.id");
static const hr_sqlite_change lease =
    HR_SQLITE_CHANGE("UPDATE horae_jobs AS j SET" HR_TAKE_LEASE HR_PAD_CLAIMED " WHERE");

static const char charge[] =
    "UPDATE horae_rules AS r SET" HR_CHARGE(":claims", ":now")
    " WHERE r.kind = :kind AND r.group_name = :group AND r.spacing > 0";
static const char wake_lane[] =
    "INSERT OR IGNORE INTO " HR_WOKEN_LANES
    " VALUES (:priority, :kind, :group, :last, " HR_LARGEST ")";

static const char find_soonest[] = "SELECT " HR_SOONEST(":kind", ":id");

/* clang-format on */

/* What a kind has to offer. */
typedef struct {
    hr_cursor *cursor;
    int64_t left;      /* how many more of its jobs may be claimed */
    int64_t plain_due; /* of its first plain job; INT64_MAX if none is due, or they were taken */
    bool has_crashed;
    unsigned priorities; /* a bit for each at which it has jobs, from the lowest */
    unsigned lanes;      /* a bit for each priority at which it has an open lane */
} offer;

typedef struct {
    hr_sqlite_jobs *jobs;
    hr_batch *batch;
    hr_cursor **kinds; /* the batch's, less some that have nothing due */
    size_t kind_count;
    int64_t others_soonest; /* when one of the kinds that were left out may have a job to claim */
    int64_t total, most_rows;
    int64_t count, bytes; /* of the rows that have been handed over */
    int64_t *ids;         /* of those */
    int64_t leased;       /* how many of them, from the first, have their leases */
    bool owes_group;      /* one of the rest counts towards a group's limit */
} claiming;

static int64_t least(int64_t one, int64_t other)
{
    return one < other ? one : other;
}

/* ---- before the claims ---- */

static bool rescue_kind(claiming *self, const char *kind)
{
    const hr_batch *const batch = self->batch;
    const hr_parameter parameters[] = {{":kind", hr_text(kind)},
                                       {":most", hr_integer(self->most_rows)},
                                       {":holder", hr_integer(batch->holder)},
                                       {":keep_history", hr_integer(batch->keep_history)}};
    const bool records = batch->keep_history > 0 && !self->jobs->on.own->short_of_room;
    int64_t any = 0;
    if (!hr_sqlite_find(self->jobs, find_lapsed, parameters, 4, hr_keep_integer, &any))
        return false;
    if (!any)
        return true;
    return (!records || hr_sqlite_do(self->jobs, record_losses, parameters, 4)) &&
           hr_sqlite_do(self->jobs, rescue, parameters, 4);
}

static bool is_anything_woken(claiming *self, bool *woken)
{
    int64_t answer = 0;
    const bool well = hr_sqlite_find(self->jobs, find_woken, NULL, 0, hr_keep_integer, &answer);
    *woken = answer != 0;
    return well;
}

static bool choose_kinds(claiming *self)
{
    return hr_sqlite_find_busy_kinds(self->jobs, self->batch, self->kinds, &self->kind_count,
                                     &self->others_soonest);
}

/* Gives turns, and works out the lanes that have been woken. */
static bool admit(claiming *self)
{
    hr_batch *const batch = self->batch;
    const hr_parameter parameters[] = {
        {":most_orders", hr_integer(least(hr_most_woken_orders(batch), self->most_rows))},
        {":most_lanes", hr_integer(least(hr_most_woken_lanes(batch), self->most_rows))},
        {":holder", hr_integer(batch->holder)},
        {":lease", hr_integer(batch->lease)}};
    bool woken;
    bool well = is_anything_woken(self, &woken);
    if (!woken)
        return well;
    for (size_t i = 0; i < sizeof admission / sizeof *admission && well; i++)
        well = hr_sqlite_do(self->jobs, admission[i], parameters, 4);
    well = well && is_anything_woken(self, &woken);
    batch->cut_short |= woken;
    return well && choose_kinds(self);
}

static bool prepare_kinds(claiming *self)
{
    const hr_batch *const batch = self->batch;
    const hr_value most = hr_integer(least(hr_most_woken_orders(batch), self->most_rows));
    bool well = choose_kinds(self);
    for (size_t i = 0; i < self->kind_count && well; i++) {
        const char *const kind = self->kinds[i]->kind;
        well = (!batch->rescues || rescue_kind(self, kind)) &&
               hr_sqlite_do(self->jobs, wake_ripe_lanes,
                            HR_WITH({":kind", hr_text(kind)}, {":most", most}));
    }
    return well && admit(self);
}

static unsigned bit_of(int priority)
{
    return 1U << (priority - HR_LOWEST_PRIORITY);
}

static bool note_offer(void *context, const hr_value columns[])
{
    offer *const self = context;
    self->left = least(columns[0].integer, self->cursor->most);
    self->plain_due = columns[1].type == HR_NULL ? INT64_MAX : columns[1].integer;
    self->has_crashed = columns[2].integer != 0;
    self->priorities = self->lanes = (unsigned)columns[3].integer;
    if (self->plain_due != INT64_MAX || self->has_crashed)
        self->priorities |= bit_of(0);
    return true;
}

static bool find_offer(claiming *self, hr_cursor *cursor, offer *found)
{
    *found = (offer){.cursor = cursor};
    bool well = hr_sqlite_find(self->jobs, survey,
                               HR_WITH({":kind", hr_text(cursor->kind)},
                                       {":most_crashed", hr_integer(cursor->most_crashed)},
                                       {":holder", hr_integer(self->batch->holder)}),
                               note_offer, found);
    if (well && cursor->only != 0) {
        int64_t priority = INT64_MAX;
        well = hr_sqlite_find(
            self->jobs, find_priority,
            HR_WITH({":kind", hr_text(cursor->kind)}, {":id", hr_integer(cursor->only)}),
            hr_keep_integer, &priority);
        cursor->only_is_gone = priority < HR_LOWEST_PRIORITY || priority > HR_HIGHEST_PRIORITY;
        found->priorities = cursor->only_is_gone ? 0 : bit_of((int)priority);
    }
    if (found->left == 0)
        found->priorities = 0;
    return well;
}

/* ---- taking the jobs of a lane, or a kind's plain jobs ---- */

/* A lane, or a cursor's `only` job. */
typedef struct {
    char *group; /* NULL if none was found */
    int64_t priority, is_last, due, id, allowed;
} lane_info;

static bool take_found(void *context, const hr_value columns[])
{
    claiming *const self = context;
    self->ids[self->count++] = columns[HR_COLUMN_ID].integer;
    self->owes_group |= columns[HR_COLUMN_GROUP].type != HR_NULL;
    self->bytes += (int64_t)columns[HR_COLUMN_PAYLOAD].size;
    self->jobs->on.use.has_enough = self->bytes >= self->batch->bytes;
    return self->batch->take(self->batch->context, columns);
}

/* Leases the jobs that have been taken. Until then they still wait in the table, so this must come
 * before their lane is read again, and before their group's allowance is next worked out. One call
 * of take_from_kind reads each lane once, and only one of a group's lanes in that call can be
 * allowed any job. */
static bool lease_taken(claiming *self)
{
    const hr_batch *const batch = self->batch;
    const hr_parameter parameters[] = {{":fence", hr_integer(batch->fence)},
                                       {":holder", hr_integer(batch->holder)},
                                       {":lease", hr_integer(batch->lease)}};
    self->owes_group = false;
    for (int64_t some; self->leased < self->count; self->leased += some) {
        some = least(self->count - self->leased, HR_SQLITE_MOST_IDS);
        if (!hr_sqlite_change_jobs(self->jobs, &lease, parameters, 3, self->ids + self->leased,
                                   (size_t)some))
            return false;
    }
    return true;
}

static bool has_room(const claiming *self, int64_t until)
{
    return self->count < until && self->bytes < self->batch->bytes;
}

static bool charge_rule(claiming *self, const char *kind, const char *group, int64_t claims)
{
    return claims == 0 || hr_sqlite_do(self->jobs, charge,
                                       HR_WITH({":kind", hr_text(kind)}, {":group", hr_text(group)},
                                               {":claims", hr_integer(claims)}));
}

/* Takes the jobs that `sql` finds, until the batch has `until`. `from` is NULL for plain jobs. */
static bool take(claiming *self, const char *sql, const char *kind, const lane_info *from,
                 int64_t until)
{
    static const lane_info none;
    const lane_info *const lane = from ? from : &none;
    const int64_t first = self->count;
    const hr_parameter parameters[] = {
        {":most", hr_integer(until - first)},      {":kind", hr_text(kind)},
        {":priority", hr_integer(lane->priority)}, {":group", hr_text(lane->group)},
        {":last", hr_integer(lane->is_last)},      {":id", hr_integer(lane->id)}};
    enum { COUNT = sizeof parameters / sizeof *parameters };
    if (has_room(self, until) &&
        !hr_sqlite_find(self->jobs, sql, parameters, COUNT, take_found, self))
        return false;
    return !from || (charge_rule(self, "", lane->group, self->count - first) &&
                     hr_sqlite_do(self->jobs, wake_lane, parameters, COUNT));
}

static bool note_lane(void *context, const hr_value columns[])
{
    lane_info *const self = context;
    self->is_last = columns[1].integer;
    self->due = columns[2].integer;
    self->id = columns[3].integer;
    self->allowed = columns[4].integer;
    self->priority = columns[5].integer;
    return (self->group = strdup(columns[0].bytes)) != NULL;
}

/* Moves `*found` on to what `sql` finds. */
static bool next_lane(claiming *self, const char *sql, const char *kind, lane_info *found)
{
    free(found->group);
    found->group = NULL;
    return hr_sqlite_find(self->jobs, sql,
                          HR_WITH({":kind", hr_text(kind)},
                                  {":priority", hr_integer(found->priority)},
                                  {":due", hr_integer(found->due)}, {":id", hr_integer(found->id)},
                                  {":holder", hr_integer(self->batch->holder)}),
                          note_lane, found);
}

/* ---- going round the kinds ---- */

static bool take_only(claiming *self, const hr_cursor *cursor)
{
    lane_info job = {.id = cursor->only};
    const bool well =
        next_lane(self, find_only, cursor->kind, &job) &&
        (job.allowed == 0 || take(self, only_job, cursor->kind, &job, self->count + 1));
    free(job.group);
    return well;
}

/* Goes through a kind's plain jobs and lanes at one priority, until the batch has `until` jobs. */
static bool take_in_order(claiming *self, offer *from, int priority, int64_t until)
{
    const char *const kind = from->cursor->kind;
    int64_t plain_due = priority == 0 ? from->plain_due : INT64_MAX;
    lane_info lane = {.priority = priority, .due = INT64_MIN};
    bool well = true;
    if (priority == 0 && from->has_crashed) {
        from->has_crashed = false;
        well = take(self, crashed_jobs, kind, NULL,
                    least(until, self->count + from->cursor->most_crashed));
    }
    do {
        well =
            well && (!(from->lanes & bit_of(priority)) || next_lane(self, find_lane, kind, &lane));
        if (well && plain_due != INT64_MAX && (!lane.group || plain_due <= lane.due)) {
            plain_due = INT64_MAX;
            well = take(self, plain_jobs, kind, NULL, until);
        }
        if (well && lane.group && has_room(self, until))
            well = take(self, lanes_jobs, kind, &lane, least(until, self->count + lane.allowed));
    } while (well && lane.group && has_room(self, until));
    free(lane.group);
    return well;
}

static bool take_from_kind(claiming *self, offer *from, int priority, int64_t most)
{
    const int64_t first = self->count;
    const int64_t until = least(first + least(most, from->left), self->total);
    if (!(from->priorities & bit_of(priority)) || !has_room(self, until))
        return true;
    const bool well = from->cursor->only != 0 ? take_only(self, from->cursor)
                                              : take_in_order(self, from, priority, until);
    from->left -= self->count - first;
    if (self->count < until) /* it has no more at this priority */
        from->priorities &= ~bit_of(priority);
    return well && charge_rule(self, from->cursor->kind, "", self->count - first) &&
           (!self->owes_group || lease_taken(self));
}

static bool take_from_kinds(claiming *self)
{
    offer *const offers = calloc(self->kind_count + 1, sizeof *offers);
    if (!offers)
        return hr_sqlite_refuse(&self->jobs->on.use, "out of memory");
    unsigned priorities = 0;
    bool well = true;
    for (size_t i = 0; i < self->kind_count && well; i++) {
        well = find_offer(self, self->kinds[i], &offers[i]);
        priorities |= offers[i].priorities;
    }
    for (int priority = HR_HIGHEST_PRIORITY; priority >= HR_LOWEST_PRIORITY; priority--) {
        const bool has_lower = priorities & (bit_of(priority) - 1);
        for (size_t i = 0; i < self->kind_count && well; i++)
            well = take_from_kind(self, &offers[i], priority, self->kinds[i]->share);
        well = well && lease_taken(self);
        for (size_t i = 0; i < self->kind_count && well && has_lower; i++)
            well = take_from_kind(self, &offers[i], priority, self->kinds[i]->most);
        well = well && lease_taken(self);
    }
    free(offers);
    return well;
}

/* ---- after the claims ---- */

static bool keep_soonest(void *soonest, const hr_value columns[])
{
    *(int64_t *)soonest = least(*(int64_t *)soonest, columns[0].integer);
    return true;
}

static bool look_ahead(claiming *self)
{
    hr_batch *const batch = self->batch;
    bool well = admit(self);
    batch->soonest = least(batch->soonest, self->others_soonest);
    for (size_t i = 0; i < self->kind_count && well; i++)
        well = hr_sqlite_find(self->jobs, find_soonest,
                              HR_WITH({":kind", hr_text(self->kinds[i]->kind)},
                                      {":id", hr_integer(self->kinds[i]->only)}),
                              keep_soonest, &batch->soonest);
    return well;
}

bool hr_sqlite_claim(hr_sqlite_jobs *jobs, hr_batch *batch, int64_t most_rows, int64_t *count)
{
    if (batch->cursor_count == 0)
        return true;
    claiming self = {.jobs = jobs,
                     .batch = batch,
                     .total = least(batch->total, most_rows),
                     .most_rows = most_rows};
    self.kinds = (hr_cursor **)malloc(batch->cursor_count * sizeof *self.kinds);
    self.ids = malloc(((size_t)self.total + 1) * sizeof *self.ids);
    const bool well = self.kinds && self.ids ? prepare_kinds(&self) && take_from_kinds(&self) &&
                                                   (!batch->wants_soonest || look_ahead(&self))
                                             : hr_sqlite_refuse(&jobs->on.use, "out of memory");
    batch->cut_short |= self.count >= most_rows;
    *count = self.count;
    free(self.ids);
    free((void *)self.kinds);
    return well;
}
