/* Seeded random histories, played on a real scheduler and on the model in model.c. After every
 * command the two must agree on each run that started and on all that a future and
 * the snapshot show.
 *
 * HORAE_MODEL_SEED=N plays only that seed, and HORAE_MODEL_SEEDS=N plays that many.
 *
 * A new option is a field of model_spec, set in draw_spec and passed on in add_for_real. A new call
 * is a model_verb, with a row in `verbs` and a case in do_for_real. */
#include "tests/scheduled/model.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tests/scheduled/rig.h"

enum { SEEDS = 1200, COMMANDS = 80, OFTEN_ENOUGH = 3 };

typedef struct {
    model_spec spec;
    horae_future *future;
    atomic_int runs, failed_ticks, streak, cleanups;
    horae_promise *promise; /* of its latest deferred run */
    horae_run *run;
} real_job;

/* What a history has. The seed chooses. */
typedef enum {
    PLAIN_JOBS,
    LIMITED_JOBS, /* adds max_runs, after, until and deferred runs, as the next two do */
    ONE_JOB,      /* adds skip, whose questions take the worker out of turn */
    GROUPS,
    THEMES,
} theme;

static const int most_alive[THEMES] = {
    [PLAIN_JOBS] = 3, [LIMITED_JOBS] = 3, [ONE_JOB] = 1, [GROUPS] = 5};

/* One history. */
static struct {
    uint64_t seed, random;
    theme theme;
    model expected;
    model_host host; /* as it began */
    horae_group *groups[MODEL_GROUPS];
    real_job jobs[MODEL_JOBS];
    model_start starts[MODEL_STARTS]; /* during the latest command, with times in nanoseconds */
    atomic_int start_count;
    model_command commands[COMMANDS];
    model_spec specs[COMMANDS];
    int command_count;
    bool stepped; /* the clock has been set since a caller's loop last had a turn */
} game;

/* Over all of them. */
static struct {
    int accepted[MODEL_VERBS];
    int runs[HORAE_TRIGGER_AT + 1][HORAE_LATE_SKIP + 1], retries[HORAE_TRIGGER_AT + 1];
} seen;

/* ---- drawing a history ---- */

static const struct {
    const char *name;
    int weight;
} verbs[MODEL_VERBS] = {
    [DO_ADD] = {"add", 10},
    [DO_ADVANCE] = {"advance", 24},
    [DO_JUMP] = {"jump", 8},
    [DO_SUSPEND] = {"suspend", 4},
    [DO_SET_WALL] = {"set_wall", 12},
    [DO_RUN_DUE] = {"run_due", 20},
    [DO_PAUSE] = {"pause", 3},
    [DO_RESUME] = {"resume", 8},
    [DO_RUN_NOW] = {"run_now", 7},
    [DO_SET_PERIOD] = {"set_period", 6},
    [DO_SET_CRON] = {"set_cron", 6},
    [DO_RESCHEDULE] = {"reschedule", 5},
    [DO_FINISH] = {"finish", 24},
    [DO_END] = {"end", 1},
    [DO_CANCEL] = {"cancel", 1},
    [DO_PAUSE_HOST] = {"pause_host", 5},
    [DO_RESUME_HOST] = {"resume_host", 5},
    [DO_LIMIT_HOST] = {"limit_host", 4},
};

static const model_cron crons[] = {
    {"*/20 * * * * *", 20, false},         {"0,20,40 0-59 0-23 * * *", 20, true},
    {"* 0-23 * * *", MINUTE, false},       {"0-59 0-23 * * *", MINUTE, true},
    {"0-59/5 * * * *", 5 * MINUTE, false}, {"0,30 0-23 * * *", 30 * MINUTE, true},
};

static int64_t below(int64_t limit)
{
    game.random = game.random * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(game.random >> 33) % limit;
}

static bool one_in(int64_t count)
{
    return below(count) == 0;
}

#define ONE_OF(...) \
    ((const int64_t[]){__VA_ARGS__})[below(COUNT_OF(((const int64_t[]){__VA_ARGS__})))]

/* Round numbers make things coincide. */
static int64_t draw_span(void)
{
    return one_in(2) ? 1 + below(12) : ONE_OF(5, 10, 10, 20, 20, 40, 59, 60, 61, 100);
}

static int64_t draw_step(bool may_go_back)
{
    int64_t size = one_in(5) ? ONE_OF(HOUR, 3 * HOUR, 3 * HOUR + 1, 4 * HOUR) : draw_span();
    if (!may_go_back)
        return size;
    if (size == 4 * HOUR)
        size = ONE_OF(4 * HOUR, DAY, 365 * DAY);
    return one_in(2) ? -size : size;
}

static bool is_alive(int job)
{
    return game.expected.jobs[job].outcome == HORAE_TIMED_OUT;
}

static bool is_due(int job)
{
    return model_delay(&game.expected, &game.expected.jobs[job]) == 0;
}

static int count_alive(void)
{
    int count = 0;
    for (int i = 0; i < game.expected.job_count; i++)
        count += is_alive(i);
    return count;
}

static void draw_script(model_spec *spec)
{
    /* The timeout thread would race the worker for the order of other jobs' runs. */
    const bool races = (spec->run_timeout || spec->total_timeout) && !game.expected.caller_driven &&
                       game.theme != ONE_JOB;
    const int64_t deferring = game.theme == PLAIN_JOBS || races ? 0 : ONE_OF(0, 0, 2, 6);
    const int64_t slow = game.expected.caller_driven ? 0 : ONE_OF(0, 1, 3, 6);
    const int64_t flaky = ONE_OF(0, 1, 4, 7);
    /* A task with only a delay keeps no count of its runs to compare. */
    const bool is_job = spec->trigger != HORAE_TRIGGER_ONCE || spec->max_attempts > 0;
    for (model_act *act = spec->script; act < spec->script + MODEL_SCRIPT; act++) {
        act->takes = below(8) < slow ? draw_span() : 0;
        act->defers = below(8) < deferring;
        act->error = below(8) < flaky ? 1 + (int)below(9) : 0;
        act->no_retry = one_in(12);
        act->retry_after = one_in(5) ? draw_span() : 0;
        act->snoozes = act->retry_after > 0 && is_job && one_in(2);
    }
}

static const model_cron *draw_cron(void)
{
    return &crons[below(COUNT_OF(crons))];
}

static void draw_limits(model_spec *spec)
{
    if ((spec->cron || spec->period) && one_in(3))
        spec->max_runs = 1 + below(6);
    if (!spec->cron)
        return;
    const int64_t wall = game.expected.wall;
    const int64_t near = one_in(2) ? wall : wall - wall % 20;
    if (one_in(2))
        spec->after = near + ONE_OF(-HOUR, -300, -60, -20, 0, 20, 60);
    if (one_in(2))
        spec->until = (spec->after > near ? spec->after : near) + ONE_OF(20, 60, 120, 300, HOUR);
    if (game.theme == ONE_JOB && !one_in(4))
        spec->closed = ONE_OF(20, 60, 100);
}

static void draw_spec(model_spec *spec)
{
    *spec = (model_spec){0};
    spec->trigger = (horae_trigger)ONE_OF(
        HORAE_TRIGGER_ONCE, HORAE_TRIGGER_AT, HORAE_TRIGGER_FIXED_DELAY, HORAE_TRIGGER_FIXED_RATE,
        HORAE_TRIGGER_FIXED_RATE, HORAE_TRIGGER_CRON, HORAE_TRIGGER_CRON, HORAE_TRIGGER_CRON);
    if (spec->trigger == HORAE_TRIGGER_CRON)
        spec->cron = draw_cron();
    else
        spec->first = one_in(4) ? 0 : draw_span();
    if (spec->trigger == HORAE_TRIGGER_AT)
        spec->first += game.expected.wall - 5;
    if (spec->trigger == HORAE_TRIGGER_FIXED_RATE || spec->trigger == HORAE_TRIGGER_FIXED_DELAY)
        spec->period = 2 + draw_span();
    spec->late = (horae_late)ONE_OF(HORAE_LATE_MERGE, HORAE_LATE_CATCH_UP, HORAE_LATE_SKIP);
    spec->failure = one_in(6) ? HORAE_FAILURE_END : HORAE_FAILURE_CONTINUE;
    spec->run_timeout = one_in(5) ? draw_span() : 0;
    if (one_in(2)) {
        spec->max_attempts = 1 + (unsigned)below(4);
        spec->backoff = draw_span();
        spec->total_timeout = one_in(3) ? draw_span() : 0;
    }
    if (game.theme != PLAIN_JOBS)
        draw_limits(spec);
    if (game.theme == GROUPS)
        spec->group = (model_group)ONE_OF(NO_GROUP, HOST, HOST, CUSTOMER_A, CUSTOMER_A, CUSTOMER_B);
    draw_script(spec);
}

static model_host draw_host(void)
{
    model_host host = {.limit = (unsigned)below(3)};
    if (one_in(2)) {
        host.interval = 1 + below(12);
        host.burst = (unsigned)below(4);
    }
    return host;
}

static bool is_possible(model_verb verb)
{
    if (verb == DO_ADD)
        return game.expected.job_count < MODEL_JOBS && count_alive() < most_alive[game.theme];
    if (verb >= DO_PAUSE_HOST && verb <= DO_LIMIT_HOST)
        return game.theme == GROUPS;
    return game.expected.job_count > 0 && (verb != DO_RUN_DUE || game.expected.caller_driven);
}

static model_command draw_any_command(void)
{
    model_command command = {0};
    do
        command.verb = (model_verb)below(MODEL_VERBS);
    while (below(verbs[DO_ADVANCE].weight) >= verbs[command.verb].weight ||
           !is_possible(command.verb));

    if (command.verb == DO_ADD) {
        command.job = game.expected.job_count;
        command.spec = &game.specs[game.command_count];
        draw_spec(&game.specs[game.command_count]);
    } else if (command.verb >= DO_PAUSE) {
        do
            command.job = (int)below(game.expected.job_count);
        while (!is_alive(command.job) && !one_in(20));
    }
    if (command.verb == DO_SUSPEND || command.verb == DO_SET_WALL)
        command.amount = draw_step(command.verb == DO_SET_WALL);
    else if (command.verb == DO_RESCHEDULE) /* nothing says where "now" puts what is overdue */
        command.amount = one_in(4) && !is_due(command.job) ? 0 : draw_span();
    else if (command.verb == DO_SET_PERIOD)
        command.amount = 2 + draw_span();
    else if (command.verb == DO_PAUSE_HOST)
        command.amount = one_in(4) ? MODEL_NEVER : draw_span();
    else if (command.verb == DO_LIMIT_HOST)
        command.amount = below(3);
    else if (command.verb == DO_SET_CRON)
        command.cron = draw_cron();
    else if (command.verb == DO_FINISH)
        command.amount = !one_in(8);
    else if (command.verb >= DO_ADVANCE && command.verb <= DO_RUN_DUE)
        command.amount = draw_span();
    return command;
}

static bool is_worth_playing(model_command command)
{
    const model_job *const job = &game.expected.jobs[command.job];
    if (command.verb == DO_FINISH)
        return job->deferred;
    /* Nothing says if a new fixed time counts as a repeat when the clock has passed it once. The
     * half hours are slots of every cron here, so for them it is clear. */
    if (command.cron && command.cron->fixed_time && command.cron->every < 30 * MINUTE)
        return false;
    /* Nor whether a kept slot that is moved still comes between the last one and its repeat. */
    return !(command.verb == DO_RESCHEDULE && job->tick_count > 0 && job->ticks[0].kept &&
             job->last >= game.expected.wall);
}

static model_command draw_command(void)
{
    model_command command;
    do
        command = draw_any_command();
    while (!is_worth_playing(command));
    return command;
}

/* ---- the real scheduler ---- */

static void advise(horae_run *run, const model_act *act)
{
    if (act->retry_after > 0)
        (act->snoozes ? horae_run_snooze : horae_run_retry_after)(run,
                                                                  horae_seconds(act->retry_after));
    if (act->no_retry)
        horae_run_no_retry(run);
}

/* A failure here shows as the run's error. */
static int defer(real_job *job, horae_run *run)
{
    horae_promise_release(job->promise);
    job->run = run;
    horae_future *future = NULL;
    horae_status status = horae_promise_create(&job->promise, &future);
    if (status == HORAE_OK)
        status = horae_run_finish_with(run, future);
    horae_future_release(future);
    job->runs++;
    return (int)status;
}

static horae_status finish(real_job *job, bool drops)
{
    const model_act *const act = &job->spec.script[(job->runs - 1) % MODEL_SCRIPT];
    horae_promise *const promise = job->promise;
    job->promise = NULL; /* the next run may start before this returns */
    horae_status status = HORAE_OK;
    if (!drops) {
        advise(job->run, act);
        status = act->error ? horae_promise_fail(promise, act->error)
                            : horae_promise_set(promise, NULL, NULL);
    }
    horae_promise_release(promise);
    return status;
}

static bool is_closed(void *arg, horae_wall_time slot)
{
    return model_is_closed(&((real_job *)arg)->spec, slot.unix_ns / SECOND);
}

static int act_out(void *arg, horae_run *run)
{
    real_job *const job = arg;
    const model_act *const act = &job->spec.script[job->runs % MODEL_SCRIPT];
    game.starts[game.start_count % MODEL_STARTS] =
        (model_start){.job = job - game.jobs,
                      .time = horae_clock_now(rig.clock).ns,
                      .slot = horae_run_slot(run).unix_ns,
                      .missed = (int64_t)horae_run_missed(run),
                      .attempt = horae_run_attempt(run)};
    game.start_count++;
    if (act->defers)
        return defer(job, run);
    advise(run, act);
    if (act->takes > 0)
        (void)horae_run_sleep(run, horae_seconds(act->takes));
    job->runs++;
    return act->error;
}

static void count_cleanup(void *arg)
{
    ((real_job *)arg)->cleanups++;
}

static void count_failed_tick(void *context, const horae_run_info *run)
{
    (void)context;
    real_job *const job = run->arg;
    job->failed_ticks++;
    job->streak = (int)run->streak;
}

static horae_status add_for_real(real_job *job)
{
    const model_spec *const spec = &job->spec;
    const horae_retry_policy retry = {.max_attempts = spec->max_attempts,
                                      .first_backoff = horae_seconds(spec->backoff),
                                      .total_timeout = horae_seconds(spec->total_timeout),
                                      .no_jitter = true};
    const bool at = spec->trigger == HORAE_TRIGGER_AT;
    const horae_job_options options = {.trigger = spec->trigger,
                                       .delay = horae_seconds(at ? 0 : spec->first),
                                       .at = {at ? spec->first * SECOND : 0},
                                       .period = horae_seconds(spec->period),
                                       .cron = spec->cron ? utc_cron(spec->cron->text) : NULL,
                                       .max_runs = (uint64_t)spec->max_runs,
                                       .after = {spec->after * SECOND},
                                       .until = {spec->until * SECOND},
                                       .skip = spec->closed ? is_closed : NULL,
                                       .group = game.groups[spec->group],
                                       .run_timeout = horae_seconds(spec->run_timeout),
                                       .retry = spec->max_attempts > 0 ? &retry : NULL,
                                       .late = spec->late,
                                       .failure = spec->failure};
    const horae_task task = {.fn = act_out, .arg = job, .cleanup = count_cleanup};
    return horae_schedule_job(rig.scheduler, task, &options, &job->future);
}

static void create_groups(model_host host)
{
    const horae_group_options rules = {
        .limit = host.limit, .interval = horae_seconds(host.interval), .burst = host.burst};
    assert_ok(horae_group_create(rig.executor, &rules, &game.groups[HOST]));
    const horae_group_options in_order = {.ordered = true, .parent = game.groups[HOST]};
    assert_ok(horae_group_create(rig.executor, &in_order, &game.groups[CUSTOMER_A]));
    assert_ok(horae_group_create(rig.executor, &in_order, &game.groups[CUSTOMER_B]));
}

static horae_status do_for_real(model_command command)
{
    horae_future *const future = game.jobs[command.job].future;
    const horae_duration amount = horae_seconds(command.amount);
    switch (command.verb) {
    case DO_ADD:
        game.jobs[command.job].spec = *command.spec;
        return add_for_real(&game.jobs[command.job]);
    case DO_ADVANCE:
        return horae_clock_advance(rig.clock, amount);
    case DO_JUMP:
        return horae_clock_jump(rig.clock, amount);
    case DO_SUSPEND:
        return horae_clock_suspend(rig.clock, amount);
    case DO_SET_WALL:
        return horae_clock_set_wall(
            rig.clock, (horae_wall_time){horae_clock_wall(rig.clock).unix_ns + amount.ns});
    case DO_RUN_DUE:
        return horae_scheduler_run_due(rig.scheduler, (size_t)command.amount, NULL);
    case DO_PAUSE_HOST:
        return horae_group_pause(game.groups[HOST], amount);
    case DO_RESUME_HOST:
        return horae_group_resume(game.groups[HOST]);
    case DO_LIMIT_HOST:
        return horae_group_set_limits(game.groups[HOST],
                                      &(horae_limits){.limit = (unsigned)command.amount,
                                                      .interval = horae_seconds(game.host.interval),
                                                      .burst = game.host.burst});
    case DO_PAUSE:
        return horae_series_pause(future);
    case DO_RESUME:
        return horae_series_resume(future);
    case DO_RUN_NOW:
        return horae_series_run_now(future);
    case DO_SET_PERIOD:
        return horae_series_set_period(future, amount);
    case DO_SET_CRON:
        return horae_series_set_cron(future, utc_cron(command.cron->text));
    case DO_FINISH:
        return finish(&game.jobs[command.job], command.amount == 0);
    case DO_RESCHEDULE:
        return horae_future_reschedule(future, amount);
    case DO_END:
        return horae_series_end(future);
    default:
        return horae_future_cancel(future) == HORAE_CANCEL_TOO_LATE ? HORAE_TOO_LATE : HORAE_OK;
    }
}

/* ---- comparing the two ---- */

static void print_spec(const model_spec *spec)
{
    static const char *const triggers[] = {"once", "rate", "delay", "cron", "at"};
    static const char *const rules[] = {"", "merge", "catch up", "skip"};
    print_error("    %s \"%s\", first %" PRId64 ", period %" PRId64 ", %s, failure %s, %u attempts"
                ", backoff %" PRId64 ", timeouts %" PRId64 " and %" PRId64 " in all\n",
                triggers[spec->trigger], spec->cron ? spec->cron->text : "", spec->first,
                spec->period, rules[spec->late],
                spec->failure == HORAE_FAILURE_END ? "ends" : "continues", spec->max_attempts,
                spec->backoff, spec->run_timeout, spec->total_timeout);
    print_error("    max_runs %" PRId64 ", after %" PRId64 ", until %" PRId64 ", closed %" PRId64
                ", group %d\n",
                spec->max_runs, spec->after ? spec->after - ORIGIN : 0,
                spec->until ? spec->until - ORIGIN : 0, spec->closed, (int)spec->group);
}

static void print_start(const char *label, model_start start, int64_t unit)
{
    print_error("    %s job %" PRId64 " at %" PRId64 ", slot %" PRId64 ", missed %" PRId64
                ", attempt %" PRId64 "\n",
                label, start.job, start.time / unit, start.slot ? start.slot / unit - ORIGIN : 0,
                start.missed, start.attempt);
}

/* Plays the model again, to show each command with the runs that it should start. */
static void print_history(void)
{
    enum { MOST_SHOWN = 12 };
    model again = {.caller_driven = game.expected.caller_driven, .wall = ORIGIN, .host = game.host};
    print_error("host: limit %u, interval %" PRId64 ", burst %u\n", again.host.limit,
                again.host.interval, again.host.burst);
    for (const model_command *command = game.commands; command < game.commands + game.command_count;
         command++) {
        print_error("at %" PRId64 ", wall %" PRId64 ": %s(job %d, %" PRId64 ")\n", again.now,
                    again.wall - ORIGIN, verbs[command->verb].name, command->job, command->amount);
        if (command->spec)
            print_spec(command->spec);
        if (command->cron)
            print_error("    \"%s\"\n", command->cron->text);
        model_do(&again, *command);
        for (int i = 0; i < again.start_count && i < MOST_SHOWN; i++)
            print_start("expected", again.starts[i], 1);
    }
    for (int i = 0; i < game.start_count && i < MOST_SHOWN; i++)
        print_start("but ran ", game.starts[i], SECOND);
}

static void agree(const char *what, int64_t job, int64_t actual, int64_t expected)
{
    if (actual == expected)
        return;
    print_history();
    fail_msg("HORAE_MODEL_SEED=%" PRIu64 ", job %" PRId64 ": %s is %" PRId64 ", not %" PRId64,
             game.seed, job, what, actual, expected);
}

static void compare_starts(void)
{
    for (int i = 0; i < game.start_count && i < game.expected.start_count; i++) {
        const model_start actual = game.starts[i];
        const model_start expected = game.expected.starts[i];
        agree("the job that starts", expected.job, actual.job, expected.job);
        agree("a start time", expected.job, actual.time, expected.time * SECOND);
        agree("a slot", expected.job, actual.slot, expected.slot * SECOND);
        agree("a missed count", expected.job, actual.missed, expected.missed);
        agree("an attempt", expected.job, actual.attempt, expected.attempt);
        const model_spec *const spec = &game.jobs[actual.job].spec;
        seen.runs[spec->trigger][spec->late]++;
        seen.retries[spec->trigger] += actual.attempt > 1;
    }
    agree("the number of starts", -1, game.start_count, game.expected.start_count);
}

static horae_job_state state_of(const model_job *job)
{
    if (model_is_running(&game.expected, job))
        return HORAE_JOB_RUNNING;
    if (job->asked != MODEL_NEVER)
        return HORAE_JOB_WAITING;
    if (job->paused)
        return HORAE_JOB_PAUSED;
    return job->retry_at != MODEL_NONE ? HORAE_JOB_RETRYING : HORAE_JOB_WAITING;
}

/* Nobody may have asked `skip` about the new time yet. Then the job shows no time at all. */
static bool awaits_skip(const model_job *job, int64_t shown)
{
    return job->spec->closed && game.stepped && shown == 0;
}

static void compare_next_time(int index, const horae_job_info *row)
{
    const model_job *const expected = &game.expected.jobs[index];
    const int64_t delay = model_delay(&game.expected, expected);
    const int64_t wall = game.expected.wall;
    const int64_t shown = row->next_due.unix_ns;
    if (delay == MODEL_NEVER || row->state == HORAE_JOB_RUNNING)
        agree("the next time", index, shown, 0);
    else if (delay > 0)
        agree("the next time", index, shown, (wall + delay) * SECOND);
    else if (!model_is_spent(expected))
        agree("whether the next time has come", index, shown > 0 && shown <= wall * SECOND, true);
}

static void compare_row(int index, const horae_job_info *row)
{
    const model_job *const expected = &game.expected.jobs[index];
    agree("a row's id", index, (int64_t)row->id, (int64_t)horae_future_id(game.jobs[index].future));
    agree("a row's state", index, row->state, state_of(expected));
    agree("a row's runs", index, (int64_t)row->runs, expected->runs);
    agree("a row's failures", index, (int64_t)row->failures, expected->failures);
    agree("a row's streak", index, (int64_t)row->streak, expected->streak);
    agree("a row's missed", index, (int64_t)row->missed, expected->missed);
    if (!awaits_skip(expected, row->next_due.unix_ns))
        compare_next_time(index, row);
}

/* One thread adds all the jobs, so their ids are in order. */
static void compare_rows(void)
{
    horae_job_info *block;
    size_t count;
    horae_job_info rows[MODEL_JOBS] = {0};
    assert_ok(horae_scheduler_jobs(rig.scheduler, &block, &count));
    for (size_t i = 0; i < count && i < MODEL_JOBS; i++)
        rows[i] = block[i];
    free(block);
    agree("the number of rows", -1, (int64_t)count, count_alive());
    for (int i = 0, row = 0; i < game.expected.job_count; i++) {
        horae_job_info info;
        const horae_status status = horae_future_info(game.jobs[i].future, &info);
        agree("the status of its info", i, status, is_alive(i) ? HORAE_OK : HORAE_TOO_LATE);
        if (status == HORAE_OK) {
            compare_row(i, &info);
            compare_row(i, &rows[row++]);
        }
    }
}

static void compare_job(int index)
{
    const real_job *const job = &game.jobs[index];
    const model_job *const expected = &game.expected.jobs[index];
    const int64_t delay = model_delay(&game.expected, expected);
    agree("the number of returned runs", index, job->runs, expected->runs + expected->deferred);
    agree("the outcome", index, horae_future_get(job->future, NOW, NULL), expected->outcome);
    agree("the number of cleanups", index, job->cleanups, !is_alive(index));
    agree("the number of failed ticks", index, job->failed_ticks, expected->failed_ticks);
    if (!awaits_skip(expected, horae_future_delay(job->future).ns))
        agree("the delay", index, horae_future_delay(job->future).ns,
              delay == MODEL_NEVER ? HORAE_FOREVER.ns : delay * SECOND);
    if (expected->streak > 0)
        agree("the streak", index, job->streak, expected->streak);
    if (!is_alive(index))
        agree("the error", index, horae_future_error(job->future), expected->error);
}

/* Each correction of the clock is logged. */
static void ignore_line(void *context, const char *line)
{
    (void)context, (void)line;
}

static int end_game(void **state)
{
    for (int i = 0; i < MODEL_JOBS; i++)
        horae_future_cancel(game.jobs[i].future);
    for (int i = 0; i < MODEL_GROUPS; i++)
        horae_group_destroy(game.groups[i]);
    const int faults = close_rig(state);
    for (int i = 0; i < MODEL_JOBS; i++) {
        horae_future_release(game.jobs[i].future);
        horae_promise_release(game.jobs[i].promise);
    }
    memset(game.groups, 0, sizeof game.groups);
    memset(game.jobs, 0, sizeof game.jobs);
    return faults;
}

static void play(uint64_t seed, bool caller_driven)
{
    game.seed = seed;
    game.stepped = false;
    game.random = (seed * 2 + caller_driven) * 0x9e3779b97f4a7c15U;
    game.host = draw_host();
    game.expected = (model){.caller_driven = caller_driven, .wall = ORIGIN, .host = game.host};
    game.theme = (theme)(seed % THEMES);
    START(.threads = !caller_driven, .caller_driven = caller_driven,
          .hooks.failed = count_failed_tick);
    create_groups(game.host);
    for (game.command_count = 0; game.command_count < COMMANDS;) {
        const model_command command = draw_command();
        game.commands[game.command_count++] = command;
        game.start_count = 0;
        if (caller_driven && (command.verb == DO_SET_WALL || command.verb == DO_RUN_DUE))
            game.stepped = command.verb == DO_SET_WALL;
        const horae_status status = do_for_real(command);
        advance(0);
        agree("the call's status", command.job, status, model_do(&game.expected, command));
        seen.accepted[command.verb] += status == HORAE_OK;
        compare_starts();
        for (int i = 0; i < game.expected.job_count; i++)
            compare_job(i);
        compare_rows();
    }
    end_game(NULL);
}

static void play_all(bool caller_driven)
{
    const char *const only = getenv("HORAE_MODEL_SEED");
    const char *const count = getenv("HORAE_MODEL_SEEDS");
    const uint64_t first = only ? strtoull(only, NULL, 10) : 1;
    const uint64_t last = only ? first : count ? strtoull(count, NULL, 10) : SEEDS;
    for (uint64_t seed = first; seed <= last; seed++)
        play(seed, caller_driven);
}

static void one_worker_does_what_the_model_does(void **state)
{
    (void)state;
    play_all(false);
}

static void a_callers_loop_does_what_the_model_does(void **state)
{
    (void)state;
    play_all(true);
}

static void the_seeds_reached_every_kind_of_event(void **state)
{
    (void)state;
    if (getenv("HORAE_MODEL_SEED"))
        skip();
#define X(name) #name,
    static const char *const cases[] = {MODEL_CASES(X)};
#undef X
    for (int i = 0; i < MODEL_CASE_COUNT; i++)
        if (model_reached[i] < OFTEN_ENOUGH)
            fail_msg("%s came up %d times", cases[i], model_reached[i]);
    for (int verb = 0; verb < MODEL_VERBS; verb++)
        assert_true(seen.accepted[verb] >= OFTEN_ENOUGH);
    for (int trigger = 0; trigger <= HORAE_TRIGGER_AT; trigger++) {
        assert_true(seen.retries[trigger] >= OFTEN_ENOUGH);
        for (int late = HORAE_LATE_MERGE; late <= HORAE_LATE_SKIP; late++)
            assert_true(seen.runs[trigger][late] >= OFTEN_ENOUGH);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(one_worker_does_what_the_model_does, end_game),
        cmocka_unit_test_teardown(a_callers_loop_does_what_the_model_does, end_game),
        cmocka_unit_test(the_seeds_reached_every_kind_of_event),
    };
    horae_set_log(ignore_line, NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
