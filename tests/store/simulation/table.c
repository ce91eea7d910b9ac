#include <stdlib.h>

#include "tests/store/simulation/simulation.h"

table_copy table;

enum { OF_JOBS, OF_RULES, OF_WOKEN, OF_LANES, QUERIES };

static sqlite3_stmt *queries[QUERIES];
static const table_row *rows_by_job[MOST_JOBS];

/* Moves on to the query's next row. At the end it returns NULL, and the query starts again. */
static sqlite3_stmt *next_row(int query)
{
    static const char *const texts[QUERIES] = {
        "SELECT id, payload, state, due, fence, crashes, has_turn, attempts, saved, cancelled,"
        "  kind, priority, order_name, group_name, is_last, next_id FROM horae_jobs ORDER BY id",
        "SELECT kind, group_name, most, max(paused_until, paid_until - (burst - 1) * spacing)"
        " FROM horae_rules",
        "SELECT EXISTS (SELECT 1 FROM horae_woken_orders),"
        "  EXISTS (SELECT 1 FROM horae_woken_lanes), EXISTS (SELECT 1 FROM horae_history)",
        "SELECT kind, group_name, priority, is_last, first_due, first_id, opens_at FROM "
        "horae_lanes"};
    if (!queries[query])
        assert_int_equal(
            sqlite3_prepare_v2((sqlite3 *)rig_db(), texts[query], -1, &queries[query], NULL),
            SQLITE_OK);
    if (sqlite3_step(queries[query]) == SQLITE_ROW)
        return queries[query];
    assert_int_equal(sqlite3_reset(queries[query]), SQLITE_OK);
    return NULL;
}

void table_close(void)
{
    for (int i = 0; i < QUERIES; i++) {
        sqlite3_finalize(queries[i]);
        queries[i] = NULL;
    }
}

/* "" for NULL. */
static const char *text_at(sqlite3_stmt *row, int column)
{
    const unsigned char *const text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}

static bool is_named(sqlite3_stmt *row, int column, const char *name)
{
    return strcmp(text_at(row, column), name ? name : "") == 0;
}

static int find_name(sqlite3_stmt *row, int column, const char *const names[], int count)
{
    int i = 0;
    while (i < count - 1 && !is_named(row, column, names[i]))
        i++;
    return i;
}

/* ---- the jobs, against the model ---- */

/* A row has the payload of the last job that was put behind it, if any was. */
static model_job *job_of_row(int64_t id, model_job *by_payload)
{
    if (by_payload->id == id && by_payload->stored.place == HAS_ROW)
        return by_payload;
    EACH_JOB (job)
        if (job->id == id && job->stored.place == HAS_ROW)
            return job;
    world_fail("job %d should have no row", number_of(by_payload));
    return by_payload;
}

/* Returns how many jobs the row stands for. */
static int read_job(sqlite3_stmt *from, table_row *row)
{
    char *dot;
    model_job *const newest = &jobs[strtol(text_at(from, 1), &dot, 10)];
    model_job *const job = job_of_row(sqlite3_column_int64(from, 0), newest);
    const char state = *text_at(from, 2);
    const int64_t next_id = sqlite3_column_int64(from, 15);
    const stored_facts *const facts = &job->stored;
    *row = (table_row){.job = job,
                       .state = state == 'w'   ? HORAE_STORED_WAITING
                                : state == 'r' ? HORAE_STORED_RUNNING
                                               : HORAE_STORED_DEAD,
                       .due = sqlite3_column_int64(from, 3),
                       .fence = sqlite3_column_int64(from, 4),
                       .crashes = sqlite3_column_int64(from, 5),
                       .has_turn = sqlite3_column_int(from, 6)};
    require(next_id == 0 || (newest->id == next_id && newest->stored.place == BEHIND_RUN),
            "job %d has the wrong job behind it", number_of(job));
    require((newest == job || next_id != 0 || facts->cancelled) &&
                (facts->cancelled || strtol(dot + 1, NULL, 10) == newest->stored.version),
            "job %d has the wrong payload", number_of(job));
    require(recurs(job) || sqlite3_column_int64(from, 7) == facts->failures,
            "job %d has failed %" PRId64 " times, which is not what its row says", number_of(job),
            facts->failures);
    require(strtoll(text_at(from, 8), NULL, 10) == facts->saved, "job %d has the wrong progress",
            number_of(job));
    require(sqlite3_column_int(from, 9) == facts->cancelled &&
                is_named(from, 10, kinds[job->kind]) &&
                sqlite3_column_int(from, 11) == job->priority &&
                is_named(from, 12, orders[job->order]) && is_named(from, 13, groups[job->group]) &&
                sqlite3_column_int(from, 14) == job->last,
            "job %d is not stored as it was put", number_of(job));
    return next_id != 0 ? 2 : 1;
}

static void count_run(int rule, const table_row *row)
{
    table.rules[rule].running++;
    table.rules[rule].leased += row->due > world_time();
}

static void read_jobs(void)
{
    int unaccounted = 0;
    memset((void *)rows_by_job, 0, (size_t)job_count * sizeof *rows_by_job);
    table.count = 0;
    for (sqlite3_stmt *from; (from = next_row(OF_JOBS));) {
        table_row *const row = &table.rows[table.count++];
        unaccounted -= read_job(from, row);
        rows_by_job[number_of(row->job)] = row;
        if (row->state == HORAE_STORED_RUNNING) {
            count_run(row->job->kind, row);
            count_run(rule_of_group(row->job->group), row);
        }
    }
    EACH_JOB (job) {
        if (job->stored.place == ABSENT)
            continue;
        const table_row *const row = table_row_of(job);
        require(row || job->stored.place == BEHIND_RUN, "job %d is lost", number_of(job));
        unaccounted++;
        table.members[job->group] += !job->last;
        if (job->order && !table.orders[job->order].first &&
            (!row || row->state != HORAE_STORED_DEAD))
            table.orders[job->order].first = job;
    }
    require(unaccounted == 0, "a job that was put behind a run is lost");
}

static void read_rules(void)
{
    for (sqlite3_stmt *from; (from = next_row(OF_RULES));) {
        const int group = find_name(from, 1, groups, GROUPS);
        const int rule = group ? rule_of_group(group) : find_name(from, 0, kinds, KINDS);
        table.rules[rule].most = sqlite3_column_int64(from, 2);
        table.rules[rule].opens_at = sqlite3_column_int64(from, 3);
    }
}

/* ---- the turns and the lanes, against the jobs ---- */

static void check_turns(bool any_woken)
{
    EACH_ROW (row) {
        const model_job *const job = row->job;
        require(row->has_turn || !job->order || !job->stored.began_turn, "job %d has lost its turn",
                number_of(job));
        if (!row->has_turn)
            continue;
        require(job->order && row->state != HORAE_STORED_DEAD && !table.orders[job->order].holder,
                "job %d has a turn that it cannot have", number_of(job));
        table.orders[job->order].holder = job;
        for (const model_job *other = table.orders[job->order].first; other < job; other++)
            require(other->order != job->order || other->stored.place == ABSENT ||
                        other->stored.revived ||
                        (table_row_of(other) && table_row_of(other)->state == HORAE_STORED_DEAD),
                    "job %d has the turn before job %d", number_of(job), number_of(other));
    }
    for (int i = 1; i < ORDERS && !any_woken; i++) {
        const model_job *const first = table.orders[i].first;
        require(!first || table.orders[i].holder || first->stored.place == BEHIND_RUN,
                "job %d has no turn, and its order is not woken", number_of(first));
    }
}

static bool is_full(int rule)
{
    return table.rules[rule].most > 0 && table.rules[rule].running >= table.rules[rule].most;
}

/* The latest that a lane may be looked at. A full group must be woken when a run ends. */
static int64_t latest_opening(const table_row *head)
{
    const int rule = rule_of_group(head->job->group);
    if (waits_for_members(head->job) || is_full(rule))
        return INT64_MAX;
    return hr_max(hr_max(head->due, table.rules[rule].opens_at), world_time());
}

static void check_lanes(void)
{
    const table_row *heads[KINDS][GROUPS][5][2] = {0};
    int missing = 0;
    EACH_ROW (row) {
        const model_job *const job = row->job;
        const table_row **const head = &heads[job->kind][job->group][job->priority + 2][job->last];
        if (row->state != HORAE_STORED_WAITING || is_plain(job) || (job->order && !row->has_turn))
            continue;
        missing += !*head;
        if (!*head || row->due < (*head)->due)
            *head = row;
    }
    for (sqlite3_stmt *from; (from = next_row(OF_LANES)); missing--) {
        const table_row *const head =
            heads[find_name(from, 0, kinds, KINDS)][find_name(from, 1, groups, GROUPS)]
                 [sqlite3_column_int(from, 2) + 2][sqlite3_column_int(from, 3)];
        require(head && head->due == sqlite3_column_int64(from, 4) &&
                    head->job->id == sqlite3_column_int64(from, 5),
                "a lane of %s has the wrong first job, and is not woken", text_at(from, 0));
        require(!head || sqlite3_column_int64(from, 6) <= latest_opening(head),
                "the lane of job %d opens too late, and is not woken", number_of(head->job));
    }
    require(missing == 0, "a lane is missing, and is not woken");
}

void table_read(void)
{
    memset(table.rules, 0, sizeof table.rules);
    memset(table.orders, 0, sizeof table.orders);
    memset(table.members, 0, sizeof table.members);
    for (sqlite3_stmt *from; (from = next_row(OF_WOKEN));) { /* so all share one transaction */
        table.has_history = sqlite3_column_int(from, 2);
        read_jobs();
        read_rules();
        check_turns(sqlite3_column_int(from, 0));
        if (!sqlite3_column_int(from, 1))
            check_lanes();
    }
}

/* ---- what follows ---- */

const table_row *table_row_of(const model_job *job)
{
    return job->stored.place == HAS_ROW ? rows_by_job[number_of(job)] : NULL;
}

const table_row *table_row_held(const hr_claim *claim)
{
    EACH_ROW (row)
        if (row->job->id == claim->write.id && row->fence == claim->write.fence &&
            row->state == HORAE_STORED_RUNNING)
            return row;
    return NULL;
}

bool waits_for_members(const model_job *job)
{
    return job->last && table.members[job->group] > 0;
}

static bool is_held_up_by(int rule)
{
    return is_full(rule) || table.rules[rule].opens_at > world_time();
}

bool is_claimable(const table_row *row)
{
    const model_job *const job = row->job;
    const model_job *const holder = table.orders[job->order].holder;
    return row->state == HORAE_STORED_WAITING && row->due <= world_time() &&
           (!job->order || job == (holder ? holder : table.orders[job->order].first)) &&
           !waits_for_members(job) && !is_held_up_by(job->kind) &&
           !is_held_up_by(rule_of_group(job->group));
}
