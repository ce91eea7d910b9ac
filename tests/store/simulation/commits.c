#include <stdlib.h>

#include "tests/store/simulation/simulation.h"

enum { MOST_RUNS = 1 << 16, MOST_AT_ONCE = 500 };

/* ---- the history ---- */

typedef struct {
    int64_t id, fence;
    const char *outcome;
    int64_t attempt; /* 0 if it is not checked */
    int explanation; /* the job's number; or -1 if it is not checked */
} run;

static run runs[MOST_RUNS], expected[MOST_AT_ONCE];
static int run_count, expected_count;

void forget_runs(void)
{
    run_count = expected_count = 0;
}

static run run_of(const hr_claim *claim, bool failed)
{
    return (run){claim->write.id, claim->write.fence, failed ? "failed" : "ok",
                 claim->attempt.plan.number, failed ? number_of(model_job_of(claim)) : -1};
}

void note_run(const hr_claim *claim, bool failed)
{
    assert_true(run_count < MOST_RUNS);
    runs[run_count++] = run_of(claim, failed || claim->completing);
}

/* NULL if no run has ended under that write's lease. */
static const run *find_run(const hr_write *write)
{
    for (int i = run_count - 1; i >= 0; i--)
        if (runs[i].id == write->id && runs[i].fence == write->fence)
            return &runs[i];
    return NULL;
}

static void expect(run entry)
{
    assert_true(expected_count < MOST_AT_ONCE);
    expected[expected_count++] = entry;
}

static int cross_off(void *strays, int count, char **values, char **names)
{
    (void)count, (void)names;
    for (run *each = expected; each < expected + expected_count; each++) {
        if (each->id == strtoll(values[0], NULL, 10) &&
            each->fence == strtoll(values[1], NULL, 10) && strcmp(each->outcome, values[2]) == 0 &&
            (each->attempt == 0 || each->attempt == strtoll(values[3], NULL, 10)) &&
            (each->explanation < 0 ||
             (values[4] && each->explanation == strtol(values[4], NULL, 10)))) {
            *each = expected[--expected_count];
            return 0;
        }
    }
    ++*(int *)strays;
    return 0;
}

/* It is emptied each time, so it has only what the last commit has added. */
static void check_history(void)
{
    int strays = 0;
    const bool expects_any = expected_count > 0;
    if (!expects_any && !table.has_history)
        return;
    assert_int_equal(sqlite3_exec((sqlite3 *)rig_db(),
                                  "SELECT job, fence, outcome, attempt, explanation "
                                  "FROM horae_history; DELETE FROM horae_history",
                                  cross_off, &strays, NULL),
                     SQLITE_OK);
    require(expected_count == 0, "the history lacks a run that was %s", expected[0].outcome);
    require(strays == 0, "the history has a run that it should not");
}

/* ---- writes ---- */

/* For a write that counted, and ends a run. `ended` is NULL if the job did not run to its end. */
static void note_write(model_job *job, const hr_write *write, const run *ended)
{
    stored_facts *const facts = &job->stored;
    const bool failed = ended && strcmp(ended->outcome, "failed") == 0;
    if (ended && (failed || recurs(job) || world.records_successes))
        expect(*ended);
    else if (!ended && recurs(job) && write->run.explanation) /* it gave up a slot, for crashes */
        expect((run){write->id, write->fence, "failed", 0, -1});
    require(write->action != HR_DELETE || (ended && !failed),
            "job %d was deleted, and had not succeeded", number_of(job));
    facts->failures += failed;
    if (recurs(job) && ((ended && !failed) || write->ends_slot))
        facts->saved = 0;
    if (write->action == HR_MARK_DEAD) {
        job->marked_dead = true;
        facts->began_turn = false;
    }
    if (write->action == HR_DELETE || facts->cancelled ||
        model_find(job->kind, job->key, BEHIND_RUN))
        model_vacate(job);
}

/* Returns the row, if the write has counted. */
static const table_row *check_fence(const hr_claim *claim, const hr_write *write)
{
    const table_row *const row = table_row_held(claim);
    require((write->result == HR_LOST) == !row, "a write by job %d was not fenced",
            number_of(model_job_of(claim)));
    return row;
}

void check_completion(const hr_claim *claim, const hr_write *write, bool made)
{
    const table_row *const row = check_fence(claim, write);
    const run success = run_of(claim, false);
    if (row && made)
        note_write(row->job, write, &success);
    table_read();
    check_history();
}

/* ---- claims ---- */

static bool is_claimed_by(const table_row *row, const hr_batch *batch)
{
    return row->state == HORAE_STORED_RUNNING && row->fence == batch->fence;
}

/* NULL if the batch did not ask for the kind. */
static const hr_cursor *cursor_of(const hr_batch *batch, int kind)
{
    for (size_t i = 0; i < batch->cursor_count; i++)
        if (strcmp(batch->cursors[i].kind, kinds[kind]) == 0)
            return &batch->cursors[i];
    return NULL;
}

/* Only a batch that rescues looks for the plain jobs that have crashed. */
static bool is_passed_over(const table_row *row)
{
    return is_claimable(row) && (row->crashes <= 0 || !is_plain(row->job));
}

/* The highest priority of the jobs that the batch could have claimed, and did not. */
static int priority_left(const hr_batch *batch)
{
    int64_t room[KINDS];
    int highest = HR_LOWEST_PRIORITY;
    for (int kind = 0; kind < KINDS; kind++) {
        const hr_cursor *const cursor = cursor_of(batch, kind);
        room[kind] = cursor && cursor->only == 0 ? cursor->most : 0;
    }
    EACH_ROW (row)
        room[row->job->kind] -= is_claimed_by(row, batch);
    EACH_ROW (row)
        if (room[row->job->kind] > 0 && row->job->priority > highest && is_passed_over(row))
            highest = row->job->priority;
    return highest;
}

/* Whether a job of its ordered group that fell due before it was left in the table. */
static bool overtakes(const model_job *job, int64_t due)
{
    EACH_ROW (row)
        if (world_group_of(row->job->kind) == world_group_of(job->kind) && is_plain(row->job) &&
            (row->due < due || (row->due == due && row->job->id < job->id)) && is_passed_over(row))
            return true;
    return false;
}

/* A batch takes one lane after another, so only plain jobs come exactly as they fell due. */
static bool took_only_plain(const hr_batch *batch, const horae_group *group)
{
    EACH_ROW (row)
        if (is_claimed_by(row, batch) && world_group_of(row->job->kind) == group &&
            !is_plain(row->job))
            return false;
    return true;
}

static void check_claim(const hr_batch *batch, const hr_claim *claim, int least_priority)
{
    const table_row *const row = table_row_held(claim);
    require(row, "a batch gave a job that it has not claimed");
    model_job *const job = row->job;
    const bool has_groups_turn = cursor_of(batch, job->kind)->only != 0;
    require(!job->order || row->has_turn, "job %d was claimed out of turn", number_of(job));
    require(!waits_for_members(job), "job %d is last, and was claimed before a member",
            number_of(job));
    require(job->priority >= least_priority || has_groups_turn,
            "job %d was claimed before one of a higher priority", number_of(job));
    rules_check_claim(job);
    job->stored.began_turn = true;
    if (job->kind >= SOLO && took_only_plain(batch, world_group_of(job->kind)) &&
        !has_groups_turn && row->crashes <= 0 && overtakes(job, claim->due))
        job->overtakes = batch->fence;
}

/* A job that was cancelled or replaced leaves its order and its group when it is rescued. */
static void set_aside_if_rescued(const table_row *was)
{
    model_job *const job = was->job;
    const model_job *const next = model_find(job->kind, job->key, BEHIND_RUN);
    if (was->due > world_time() || !(next || job->stored.cancelled) ||
        sql_integer("SELECT state = 'running' AND fence = %" PRId64 " FROM horae_jobs"
                    " WHERE id = %" PRId64,
                    was->fence, job->id))
        return;
    job->order = job->group = 0;
    job->last = false;
    job->priority = (short)(next ? next->priority : 0);
}

void check_batch(const hr_batch_plan *plan, bool made)
{
    const hr_batch *const batch = &plan->batch;
    table_row leases[MOST_AT_ONCE];
    size_t lease_count = 0;
    bool ends[MOST_JOBS] = {0}, renewed[MOST_JOBS] = {0};
    for (size_t i = 0; i < batch->write_count && made; i++) {
        const hr_write *const write = &batch->writes[i];
        const table_row *const row = check_fence(plan->planned[i].claim, write);
        if (row)
            (write->action == HR_RENEW ? renewed : ends)[row - table.rows] = true;
        if (row && write->action != HR_RENEW)
            note_write(row->job, write, find_run(write));
    }
    EACH_ROW (row) {
        if (row->state != HORAE_STORED_RUNNING || ends[row - table.rows])
            continue;
        assert_true(lease_count < MOST_AT_ONCE);
        leases[lease_count] = *row;
        leases[lease_count++].due = renewed[row - table.rows] ? INT64_MAX : row->due;
    }
    for (size_t i = 0; i < lease_count; i++)
        set_aside_if_rescued(&leases[i]);
    table_read();
    for (const table_row *was = leases; was < leases + lease_count; was++) {
        const table_row *const row = table_row_of(was->job);
        if (row->state == HORAE_STORED_RUNNING && row->fence == was->fence)
            continue;
        require(was->due <= world_time(), "job %d was rescued before its lease ended",
                number_of(was->job));
        expect((run){was->job->id, was->fence, "lost",
                     recurs(was->job) ? 0 : was->job->stored.failures + 1, -1});
    }
    check_history();
    const int least_priority = plan->claim_count > 0 ? priority_left(batch) : 0;
    for (size_t i = 0; i < plan->claim_count && made; i++)
        check_claim(batch, plan->claimed[i], least_priority);
}

void check_saved(const hr_batch_plan *plan)
{
    for (size_t i = 0; i < plan->claim_count; i++) {
        const hr_claim *const claim = plan->claimed[i];
        if (claim->write.action != HR_RENEW)
            continue;
        const model_job *const job = model_job_of(claim);
        const bool applies = !recurs(job) || job->stored.saved_slot == claim->attempt.plan.tick;
        require((claim->info.saved ? strtoll(claim->info.saved, NULL, 10) : 0) ==
                    (applies ? job->stored.saved : 0),
                "job %d was given the wrong progress", number_of(job));
    }
}
