/* Every way to hand the library a task, or to make a future. */
#include "tests/stress/ledger.h"

void submit_and_forget(void)
{
    entry *const record = new_entry(ONE_SHOT);
    record->forgotten = true;
    if (one_in(this_round.plan.brisk ? 16 : 4)) {
        book(record, true, submit_grouped(record, NULL));
    } else if (this_round.scheduler && one_in(2)) {
        const horae_duration delay = soon();
        record->not_before = now_ns() + delay.ns;
        book(record, true, horae_schedule(this_round.scheduler, task_of(record), delay, NULL));
    } else {
        book(record, true, horae_execute(this_round.pool, task_of(record)));
    }
}

static void submit(void)
{
    entry *const record = new_entry(ONE_SHOT);
    book(record, false, horae_submit(this_round.pool, task_of(record), &record->future));
}

static void submit_to_group(void)
{
    entry *const record = new_entry(ONE_SHOT);
    book(record, false, submit_grouped(record, NULL));
}

static void follow(void)
{
    entry *const source = pick();
    if (!source)
        return;
    entry *const record = new_entry(CONTINUATION);
    record->off_pool = one_in(2);
    record->lingers = source->lingers;
    const horae_status status =
        horae_future_then(source->future, record->off_pool ? NULL : this_round.pool,
                          task_of(record), &record->future);
    let_go(source);
    book(record, false, status);
}

static void gather(void)
{
    entry *const sources[] = {pick(), pick()};
    if (sources[0] && sources[1]) {
        entry *const record = new_entry(one_in(2) ? ALL : ANY);
        record->lingers = sources[0]->lingers || sources[1]->lingers;
        for (size_t i = 0; i < COUNT_OF(sources); i++)
            record->parts[i] = horae_future_retain(sources[i]->future);
        REQUIRE((record->kind == ALL ? horae_future_all : horae_future_any)(
                    record->parts, COUNT_OF(sources), &record->future) == HORAE_OK);
        /* They go first: waiting for the one that this evicts may need them ended. */
        let_go(sources[0]);
        let_go(sources[1]);
        post(record);
    } else {
        let_go(sources[0] ? sources[0] : sources[1]);
    }
}

static void promise(void)
{
    entry *const record = new_entry(PROMISE);
    REQUIRE(horae_promise_create(&record->promise, &record->future) == HORAE_OK);
    post(record);
}

static void run_future_task(void)
{
    entry *const record = new_entry(ONE_SHOT);
    record->off_pool = record->lingers = true;
    horae_future_task *runnable;
    REQUIRE(horae_future_task_create(task_of(record), &runnable, &record->future) == HORAE_OK);
    book(record, false, HORAE_OK);
    const horae_status status = horae_future_task_run(runnable);
    REQUIRE(status == HORAE_OK || status == HORAE_TOO_LATE);
    horae_future_task_release(runnable);
}

static void invoke(void)
{
    if (!this_round.has_batches || !one_in(4))
        return;
    entry *records[3];
    horae_task tasks[COUNT_OF(records)];
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        records[i] = new_entry(ONE_SHOT);
        records[i]->in_batch = true;
        tasks[i] = task_of(records[i]);
    }
    ADD(this_round.batches, 1);
    const horae_duration timeout = one_in(2) ? soon() : HORAE_FOREVER;
    const bool all = one_in(2);
    horae_future *futures[COUNT_OF(records)] = {0};
    const horae_status status =
        all ? horae_invoke_all(this_round.pool, tasks, COUNT_OF(tasks), timeout, futures)
            : horae_invoke_any(this_round.pool, tasks, COUNT_OF(tasks), timeout, futures);

    bool succeeded = false;
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        succeeded |= records[i]->outcome == HORAE_OK;
        REQUIRE(futures[i] ? horae_future_is_done(futures[i]) : !all || status != HORAE_OK);
        if (all && futures[i])
            REQUIRE(horae_future_get(futures[i], horae_ns(0), NULL) == records[i]->outcome);
        horae_future_release(futures[i]);
        close_entry(records[i]);
    }
    REQUIRE(all || status != HORAE_OK || succeeded);
}

/* ---- on a scheduler ---- */

static void schedule(void)
{
    entry *const record = new_entry(ONE_SHOT);
    record->lingers = one_in(2);
    const horae_duration delay =
        record->lingers && one_in(2) ? horae_minutes(60 + roll(600)) : soon();
    record->not_before = now_ns() + delay.ns;
    book(record, false,
         horae_schedule(this_round.scheduler, task_of(record), delay, &record->future));
}

/* Returns the initial delay. */
static horae_duration plan_times(entry *record)
{
    const horae_duration delay = soon();
    record->not_before = record->next_tick = now_ns() + delay.ns;
    if (is_series(record))
        record->period = horae_us(200).ns + soon().ns;
    return delay;
}

static void repeat(void)
{
    entry *const record = new_entry(one_in(2) ? FIXED_RATE : FIXED_DELAY);
    const horae_duration delay = plan_times(record);
    book(record, false,
         (record->kind == FIXED_RATE
              ? horae_schedule_at_fixed_rate
              : horae_schedule_with_fixed_delay)(this_round.scheduler, task_of(record), delay,
                                                 horae_ns(record->period), &record->future));
}

static void on_retry(void *arg, unsigned attempt, int error, horae_duration wait)
{
    entry *const record = arg;
    REQUIRE(is_last_error(record, error) && attempt < 3 && record->finishes == 0);
    REQUIRE(!record->refused_retry && wait.ns >= record->retry_after.ns);
    take_turn(record); /* a series too keeps it until its tick is over */
    record->next_attempt += wait.ns;
}

static const horae_retry_policy RETRIES = {.first_backoff = HORAE_US_INIT(50),
                                           .on_retry = on_retry};

static void retry(void)
{
    entry *const record = new_entry(RETRY);
    book(record, false,
         horae_schedule_retry(this_round.scheduler, task_of(record), &RETRIES, &record->future));
}

static void cron(void)
{
    entry *const record = new_entry(CRON);
    book(record, false,
         horae_schedule_cron(this_round.scheduler, task_of(record), "* * * * * *", "UTC",
                             &record->future));
}

static void run_at(void)
{
    entry *const record = new_entry(RUN_AT);
    const horae_wall_time when = {horae_clock_wall(this_round.clock).unix_ns + soon().ns};
    record->last_slot = when.unix_ns - 1;
    book(record, false,
         horae_schedule_at(this_round.scheduler, task_of(record), when, &record->future));
}

static void general_job(void)
{
    static const entry_kind kinds[] = {[HORAE_TRIGGER_ONCE] = ONE_SHOT,
                                       [HORAE_TRIGGER_FIXED_RATE] = FIXED_RATE,
                                       [HORAE_TRIGGER_FIXED_DELAY] = FIXED_DELAY,
                                       [HORAE_TRIGGER_CRON] = CRON};
    horae_job_options options = {.trigger = (horae_trigger)roll(COUNT_OF(kinds)),
                                 .jitter = one_in(3) ? soon() : horae_ns(0),
                                 .run_timeout = one_in(3) ? horae_ns(0) : soon(),
                                 .retry = one_in(3) ? &RETRIES : NULL,
                                 .late = (horae_late)roll(HORAE_LATE_SKIP + 1),
                                 .failure = (horae_failure)roll(HORAE_FAILURE_END + 1)};
    const entry_kind kind = kinds[options.trigger];
    entry *const record = new_entry(kind == ONE_SHOT && options.retry ? RETRY : kind);
    record->has_limit = options.run_timeout.ns > 0;
    if (kind == CRON) {
        options.cron = this_round.cron;
    } else if (is_series(record) || one_in(2)) {
        options.delay = plan_times(record);
        options.period = horae_ns(record->period);
    }
    if (is_series(record))
        bound_series(record, &options);
    book(record, false,
         one_in(2) ? submit_grouped(record, &options)
                   : horae_schedule_job(this_round.scheduler, task_of(record), &options,
                                        &record->future));
}

static void retry_in_group(void)
{
    entry *const record = new_entry(RETRY);
    book(record, false, submit_grouped(record, &(horae_job_options){.retry = &RETRIES}));
}

static void snooze(void)
{
    entry *const record = new_entry(RETRY);
    record->snoozes = true;
    record->is_plain = one_in(2);
    const horae_job_options options = {.retry = record->is_plain ? NULL : &RETRIES};
    book(record, false, submit_grouped(record, &options));
}

/* A timeout on a future that nothing else will end. */
static void expire(void)
{
    if (!one_in(8))
        return;
    horae_promise *never;
    horae_future *future;
    REQUIRE(horae_promise_create(&never, &future) == HORAE_OK);
    const horae_duration timeout = soon();
    const int64_t deadline = now_ns() + timeout.ns;
    const horae_status status = horae_future_cancel_after(future, this_round.scheduler, timeout);
    if (status == HORAE_OK) {
        REQUIRE(horae_future_get(future, HORAE_FOREVER, NULL) == HORAE_CANCELLED);
        REQUIRE(now_ns() >= deadline);
    } else {
        REQUIRE(status == HORAE_SHUT_DOWN && PEEK(this_round.closing_began));
    }
    horae_promise_release(never);
    horae_future_release(future);
}

void submit_anything(void)
{
    static void (*const plain[])(void) = {submit_and_forget,
                                          submit,
                                          submit,
                                          follow,
                                          follow,
                                          run_future_task,
                                          gather,
                                          promise,
                                          invoke,
                                          submit_to_group,
                                          submit_to_group,
                                          submit_to_group,
                                          fill_and_await_group,
                                          pause_and_resume_group};
    static void (*const timed[])(void) = {
        schedule,    schedule,    repeat,      retry,          cron,   run_at, general_job,
        general_job, general_job, general_job, retry_in_group, expire, snooze};
    if (ADD(this_round.attempts, 1) % 64 == 0)
        ADD(submits_attempted, 64);
    if (this_round.plan.brisk && !one_in(64))
        (one_in(2) ? submit_and_forget : this_round.scheduler ? schedule : submit)();
    else if (this_round.scheduler && !one_in(3))
        timed[roll(COUNT_OF(timed))]();
    else
        plain[roll(COUNT_OF(plain))]();
}
