#include <stdio.h>

#include "store/run.h"
#include "tests/store/simulation/simulation.h"

static void note_change(void)
{
    table_read();
    hint_all();
}

static bool is_in(const model_job *job, horae_stored_state state)
{
    return job && table_row_of(job)->state == state;
}

/* ---- puts ---- */

/* A put, and what it must come to. */
typedef struct {
    model_job *job; /* NULL if it is not to be put */
    bool is_new;
    char payload[24];
    uint64_t id;
} planned_put;

static bool has_same_schedule(const model_job *one, const model_job *other)
{
    return recurs(one) && one->cron == other->cron && one->period == other->period &&
           one->priority == other->priority && one->group == other->group;
}

static model_job *add_job(model_job job)
{
    assert_true(job_count < MOST_JOBS);
    job.put_at = world_now();
    job.cancelled_at = HR_NEVER;
    jobs[job_count] = job;
    return &jobs[job_count++];
}

/* Changes the model as the put must change the table. */
static void plan_put(way_to_put way, const model_job *job, planned_put *plan)
{
    model_job *const old = model_find(job->kind, job->key, HAS_ROW);
    model_job *const next = model_find(job->kind, job->key, BEHIND_RUN);
    const bool runs = is_in(old, HORAE_STORED_RUNNING);
    const bool lives = old && !is_in(old, HORAE_STORED_DEAD) && !old->stored.cancelled;
    model_job *const present = next ? next : lives ? old : NULL;
    *plan = (planned_put){.payload = "none"};
    if (way == ROLLING_BACK || (way == KEEPING && present))
        return;
    if (present && (has_same_schedule(present, job) || (way == UPDATING && (next || !runs)))) {
        plan->job = present;
        present->stored.version++;
    } else {
        EACH_JOB (other)
            other->optional |= job->key && other->key == job->key && other->kind == job->kind;
        if (next)
            next->stored.place = ABSENT;
        plan->job = add_job(*job);
        plan->job->optional = recurs(job) && job->key >= FIRST_SCHEDULE_KEY;
        plan->job->stored.place = old ? BEHIND_RUN : HAS_ROW;
        plan->is_new = true;
    }
    if (plan->job->stored.place == BEHIND_RUN && !runs)
        model_vacate(old);
    (void)snprintf(plan->payload, sizeof plan->payload, "%d.%d", number_of(plan->job),
                   plan->job->stored.version);
}

static horae_stored_job describe(const model_job *job, planned_put *plan)
{
    return (horae_stored_job){.kind = kinds[job->kind],
                              .key = keys[job->key],
                              .payload = plan->payload,
                              .size = strlen(plan->payload),
                              .delay = horae_ns(job->delay),
                              .cron = job->cron,
                              .period = horae_ns(job->period),
                              .priority = job->priority,
                              .last = job->last,
                              .order = orders[job->order],
                              .group = groups[job->group],
                              .id = &plan->id};
}

static void check_id(const planned_put *plan)
{
    if (plan->is_new)
        plan->job->id = (int64_t)plan->id;
    require((int64_t)plan->id == (plan->job ? plan->job->id : 0), "a put gave the wrong id");
}

/* The default of `written` is the real time, which is not this world's. */
static void insert(const horae_stored_job *job)
{
    *job->id = (uint64_t)sql_integer(
        "INSERT INTO horae_jobs (kind, payload, due, written, priority, order_name, group_name,"
        " is_last) VALUES ('%s', '%s', %" PRId64 ", %" PRId64 ", %d, nullif('%s', ''),"
        " nullif('%s', ''), %d); SELECT last_insert_rowid()",
        job->kind, (const char *)job->payload, world_time() + job->delay.ns / HR_US, world_time(),
        job->priority, job->order ? job->order : "", job->group ? job->group : "", job->last);
}

model_job *put_by(way_to_put way, model_job job)
{
    planned_put plan;
    plan_put(way, &job, &plan);
    horae_stored_job stored = describe(&job, &plan);
    if (way == BY_INSERT) {
        insert(&stored);
    } else if (way == IN_TRANSACTION || way == ROLLING_BACK) {
        sql("BEGIN IMMEDIATE");
        assert_ok(database_put(world.store, rig_db(), &stored, 1));
        sql(way == IN_TRANSACTION ? "COMMIT" : "ROLLBACK");
    } else {
        stored.if_present = (horae_if_present)way;
        assert_ok(horae_store_put(world.store, &stored, 1));
    }
    if (way != ROLLING_BACK)
        check_id(&plan);
    note_change();
    return plan.job;
}

/* ---- other changes ---- */

static void plan_cancel(int kind, int key)
{
    model_job *const old = model_find(kind, key, HAS_ROW);
    EACH_JOB (job) {
        if (job->kind != kind || job->key != key)
            continue;
        job->optional = true;
        job->cancelled_at = hr_min(job->cancelled_at, world_now());
        if (job == old && is_in(old, HORAE_STORED_RUNNING))
            job->stored.cancelled = true;
        else
            job->stored.place = ABSENT;
    }
}

void set_schedules(const model_job schedules[], size_t count)
{
    planned_put plans[KEYS];
    horae_stored_job stored[KEYS] = {0};
    bool kept[KEYS] = {0};
    for (size_t i = 0; i < count; i++) {
        plan_put(REPLACING, &schedules[i], &plans[i]);
        stored[i] = describe(&schedules[i], &plans[i]);
        kept[schedules[i].key] = true;
    }
    for (int key = FIRST_SCHEDULE_KEY; key < KEYS; key++)
        if (!kept[key])
            plan_cancel(OTHER, key);
    assert_ok(horae_store_set_schedules(world.store, kinds[OTHER], stored, count));
    for (size_t i = 0; i < count; i++)
        check_id(&plans[i]);
    note_change();
}

void cancel_key(int kind, int key)
{
    plan_cancel(kind, key);
    horae_store_cancel(world.store, kinds[kind], keys[key]);
    note_change();
}

void retry_job(model_job *job)
{
    const bool runs = is_in(job, HORAE_STORED_RUNNING);
    require(horae_store_retry(world.store, (uint64_t)job->id) == (runs ? HORAE_TOO_LATE : HORAE_OK),
            "a retry of job %d gave the wrong answer", number_of(job));
    if (!runs) {
        job->stored.revived |= is_in(job, HORAE_STORED_DEAD);
        job->stored.failures = job->delay = 0;
        job->retries++;
    }
    note_change();
}

void remove_job(model_job *job)
{
    model_job *const next = model_find(job->kind, job->key, BEHIND_RUN);
    assert_ok(horae_store_remove(world.store, (uint64_t)job->id));
    job->stored.place = ABSENT;
    job->optional = job->removed = true;
    if (next) {
        next->stored.place = ABSENT;
        next->optional = true;
    }
    note_change();
}

/* Unlike horae_run_save, this goes on when its replica knows that the lease is lost. So only the
 * fence stops it. */
void save_progress(const hr_claim *claim)
{
    const table_row *const row = table_row_held(claim);
    const int64_t value = roll(4) ? 1 + roll(1000000) : 0;
    char text[24];
    const size_t size = (size_t)snprintf(text, sizeof text, "%" PRId64, value);
    require(hr_save_progress(world.store, claim, text, value ? size : 0) ==
                (row ? HORAE_OK : HORAE_TOO_LATE),
            "a save by job %d was not fenced", number_of(model_job_of(claim)));
    if (row) {
        row->job->stored.saved = value;
        row->job->stored.saved_slot = claim->attempt.plan.tick;
    }
    table_read();
}
