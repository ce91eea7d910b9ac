/* Several replicas on one thread, over a real SQLite file and a manual clock.
 *
 * Each is the store's own replica and batcher. Only what would need a thread is played here: the
 * poller's loop, and a scheduler that starts and ends the attempts. A seed picks every step, so a
 * failure can be repeated. */
#ifndef HORAE_TESTS_STORE_SIMULATION_SIMULATION_H
#define HORAE_TESTS_STORE_SIMULATION_SIMULATION_H

#include <sqlite3.h>

#include "base/random.h"
#include "store/batch.h"
#include "tests/store/rig.h"

#define LEASE (6 * HR_SECOND)

enum { PROCESSES = 3, MOST_ATTEMPTS = 3, GROUP_LIMIT = 2, MOST_JOBS = 4000 };

/* The handlers of LEFT and RIGHT share a group with a limit. That of SOLO has an ordered group, and
 * those of PING and PONG share another. The last process has no handler for OTHER. */
enum { PLAIN, OTHER, LEFT, RIGHT, SOLO, PING, PONG, KINDS };

/* Keys, orders and the jobs' groups go by number too, and 0 is none. The first keys are for one-off
 * jobs. Only HOST has recurring jobs, so only it has no `last` job. */
enum { ONE_OFF_KEYS = 3, RATE_KEY, CRON_KEY, FIRST_SCHEDULE_KEY, KEYS = FIRST_SCHEDULE_KEY + 3 };
enum { ORDERS = 5, IMPORT = 1, TENANT, HOST, GROUPS };

extern const char *const kinds[KINDS], *const keys[KEYS], *const orders[ORDERS],
                                                              *const groups[GROUPS];

/* ---- world.c: the clock, the database and the dice ---- */

typedef struct {
    uint64_t seed, dice;
    horae_clock *clock;
    horae_scheduler *scheduler; /* it only lends its clock to the store, and makes the groups */
    horae_group *limited, *solo, *duet;
    int kind_count; /* how many of the kinds are in use */
    int first_starts;
    bool records_successes;
    horae_store *store; /* every process reaches the file through this */
    sqlite3 *backup;
    bool polls;        /* if not, every hint arrives, and a wake-up that is lost strands a job */
    int live;          /* how many of the processes take part; the rest are frozen for good */
    bool calm;         /* no fault is being injected */
    int64_t last_jump; /* when the wall clock was last set, or the file restored */
} simulated_world;

extern simulated_world world;

void world_begin(uint64_t seed);
void world_end(void);

static inline int64_t world_now(void)
{
    return hr_clock_now(world.clock);
}

/* The time as the table has it. */
static inline int64_t world_time(void)
{
    return hr_clock_wall(world.clock) / HR_US;
}

/* The group of that kind's handler, or NULL. */
horae_group *world_group_of(int kind);

/* A number below `bound`. */
static inline int64_t roll(int64_t bound)
{
    return (int64_t)(hr_random(&world.dice) % (uint64_t)bound);
}

void world_advance_to(int64_t time);
void world_step_wall(int64_t by);
void world_back_up(void);
void world_restore(void);

/* The engine's next commit is rolled back, if it has anything to write. */
void world_spoil_commit(bool spoils);

/* Fails the test with the seed and the table, unless the condition holds. */
#define require(condition, ...) ((condition) ? (void)0 : world_fail(__VA_ARGS__))
__attribute__((format(printf, 1, 2))) void world_fail(const char *format, ...);

/* ---- model.c: what has been put, and what must become of it ---- */

typedef enum {
    SUCCEEDS,
    FAILS_ONCE,
    ALWAYS_FAILS,
    COMMITS_ITSELF, /* in a transaction of its own, which its first attempt rolls back */
    ADDS_MEMBER,    /* to its group, and then succeeds */
    CRASHES,        /* its process, when it has run for its duration */
} behaviour;

/* What the table must say of a job. A restore takes this back too. */
typedef struct {
    enum { ABSENT, HAS_ROW, BEHIND_RUN } place;
    bool cancelled;  /* while it ran */
    bool began_turn; /* it has been claimed, and has not died since */
    bool revived; /* it was dead and was retried, so a later job of its order may have the turn */
    int version;  /* of its payload */
    int64_t failures, saved, saved_slot;
} stored_facts;

/* A job's payload is its index in the model, a dot and its version. */
typedef struct {
    int kind, key, order, group;
    short priority;
    bool last;
    behaviour does;
    int64_t duration, delay;
    const char *cron;
    int64_t period;

    int64_t id;
    stored_facts stored, backed_up;
    int64_t put_at, first_start;
    int64_t condemned_at; /* when it was reported dead for its crashes; or 0 */
    int64_t cancelled_at; /* HR_NEVER if it has not been */
    int64_t overtakes;    /* the fence of a claim that must not start, for its ordered group */
    struct {
        int order, group;
        short priority;
        bool last;
    } in_backup; /* a rescue may change these */
    int rank;    /* of its first start, among all */
    int starts, successes, crashes, reports, retries;
    bool optional; /* it was cancelled, replaced or lost in a restore, so it need not run */
    bool removed;
    bool marked_dead; /* by a write that counted */
} model_job;

extern model_job jobs[MOST_JOBS];
extern int job_count;

#define EACH_JOB(job) for (model_job * (job) = jobs; (job) < jobs + job_count; (job)++)

static inline int number_of(const model_job *job)
{
    return (int)(job - jobs);
}

static inline bool recurs(const model_job *job)
{
    return job->cron || job->period != 0;
}

static inline bool is_plain(const model_job *job)
{
    return job->priority == 0 && !job->order && !job->group;
}

model_job *model_job_of(const hr_claim *claim);

/* The job that has the key and is in that place, or NULL. */
model_job *model_find(int kind, int key, unsigned place);

/* For a job that leaves its row. One that was put behind it takes that. */
void model_vacate(model_job *job);

void model_note_backup(void);
void model_note_restore(void);

/* These check what they are told. */
void model_check_claim(const hr_claim *claim);
void model_note_start(const hr_claim *claim);
void model_note_failure(const hr_claim *claim);

static inline bool should_end_dead(const model_job *job)
{
    return job->does == ALWAYS_FAILS || job->does == CRASHES;
}

/* For a table with no one-off job left to run: every job has ended as it should. */
void model_audit(void);

/* ---- calls.c: what a program does to the store. Each checks the answer and the table ---- */

typedef enum {
    REPLACING = HORAE_PUT_REPLACE,
    KEEPING = HORAE_PUT_KEEP,
    UPDATING = HORAE_PUT_UPDATE,
    IN_TRANSACTION,
    ROLLING_BACK,
    BY_INSERT, /* of a job with no key */
} way_to_put;

/* Returns the job that was put or updated, or NULL. */
model_job *put_by(way_to_put way, model_job job);

static inline model_job *put(model_job job)
{
    return put_by(REPLACING, job);
}

/* They are recurring jobs of the kind OTHER. */
void set_schedules(const model_job schedules[], size_t count);

void cancel_key(int kind, int key);
void retry_job(model_job *job);
void remove_job(model_job *job);
void save_progress(const hr_claim *claim);

/* ---- rules.c: limits, rates and pauses ---- */

/* Each kind has a rule, and then each group. */
enum { RULES = KINDS + GROUPS };

static inline int rule_of_group(int group)
{
    return KINDS + group;
}

void rules_reset(void);
void rules_pause(int rule, horae_duration duration);
void rules_resume(int rule);
void rules_end_endless_pauses(void);
void rules_set_limits(int rule, horae_limits limits);
void rules_note_backup(void);
void rules_note_jump(bool restores);

/* For each job that the last batch has claimed. */
void rules_check_claim(const model_job *job);

/* ---- table.c: a copy of the tables, and what follows from it by brute force ---- */

typedef struct {
    model_job *job;
    int64_t due, fence, crashes;
    horae_stored_state state;
    bool has_turn;
} table_row;

typedef struct {
    table_row rows[MOST_JOBS];
    int count;
    struct {
        int64_t most, opens_at;  /* as stored */
        int64_t running, leased; /* the second leaves out the leases that have ended */
    } rules[RULES];
    struct {
        const model_job *first, *holder; /* of those that have not died; the second has the turn */
    } orders[ORDERS];
    int members[GROUPS]; /* that are not `last` */
    bool has_history;
} table_copy;

extern table_copy table;

#define EACH_ROW(row) \
    for (const table_row *(row) = table.rows; (row) < table.rows + table.count; (row)++)

/* After every change. It checks the jobs against the model, and the turns and lanes against the
 * jobs. */
void table_read(void);
void table_close(void);

/* NULL if there is none. The second is for a row that is running under that claim's fence. */
const table_row *table_row_of(const model_job *job);
const table_row *table_row_held(const hr_claim *claim);

/* Whether it is a `last` job whose group has members. */
bool waits_for_members(const model_job *job);

/* Whether the row waits, is due, and is held up by no order, rule or member. */
bool is_claimable(const table_row *row);

/* ---- commits.c: what a batch or a completion may do to the tables ---- */

/* For each run that ends. If it is `completing`, it fails unless that is committed. */
void note_run(const hr_claim *claim, bool failed);
void forget_runs(void);

/* Each is for a commit that has just been made, or rolled back if it is not `made`. */
void check_batch(const hr_batch_plan *plan, bool made);
void check_completion(const hr_claim *claim, const hr_write *write, bool made);

/* For a batch whose claims have been loaded: each has the progress that was saved for it. */
void check_saved(const hr_batch_plan *plan);

/* ---- process.c: a replica's process ---- */

typedef struct {
    hr_replica replica;
    hr_batcher batcher;
    hr_batch_plan plan;
    enum { NO_BATCH, PLANNED, COMMITTED, FAILED } batch;
    int64_t offset, committed_at;
    int64_t check_at, try_again_at, frozen_until;
    /* For each ordered group, a job that has failed here and must run next; or NULL. */
    const model_job *turns[2];
} process;

extern process processes[PROCESSES];

void process_start(process *self);
void process_end(process *self);

/* As a supervisor would, this starts another in its place. */
void process_kill(process *self);

/* Whether it would claim the job if that could start, and it had a free slot. */
bool process_would_take(const process *self, const model_job *job);

/* One step of its poller, and of its scheduler. Each is false if there was nothing to do. */
bool process_poll(process *self);
bool process_work(process *self);

/* When it next has something to do, if it has nothing now. */
int64_t process_next_time(process *self);

/* Checks its counters against its lists, and its limits. */
void process_check(const process *self);

void hint_all(void);

#endif
