/* Opening a store, giving it handlers, and closing it. */
#include "store/store.h"

#include <horae/version.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "base/references.h"
#include "futures/frame.h"
#include "store/database.h"
#include "store/dispatch.h"
#include "store/poller.h"

static const char *check_options(const horae_store_options *options)
{
    if (options->lease.ns != 0 && options->lease.ns < 100 * HR_MS)
        return "lease must be at least 100 ms";
    if (options->lease.ns > 86400 * HR_SECOND)
        return "lease must be at most a day: it is renewed for as long as a job runs";
    if (options->concurrency > HORAE_MAX_THREADS)
        return "concurrency must be at most a million: is it negative?";
    if (options->record_successes && options->keep_history.ns < 0)
        return "record_successes needs a history, but keep_history is negative";
    return HR_USES_RESERVED(options) ? HR_RESERVED_SENTENCE : NULL;
}

void hr_store_retain(horae_store *store)
{
    hr_add_reference(&store->references);
}

void hr_store_release(horae_store *store)
{
    if (!hr_drop_reference(&store->references))
        return;
    store->engine->ops->free(store->engine);
    if (store->options.scheduler)
        hr_scheduler_release(store->options.scheduler);
    free(store);
}

static void dispose(horae_store *store)
{
    hr_frame frame = {.owner = NULL};
    hr_frame_enter(&frame);
    const hr_link *const handlers = &store->replica.handlers;
    for (hr_link *link = handlers->next; link != handlers; link = link->next) {
        const hr_work work = hr_work_of(&hr_handler_of(link)->task);
        hr_work_wrap_up(&work, &(hr_outcome){0});
    }
    hr_frame_leave(&frame);
    hr_replica_destroy(&store->replica);
    hr_store_release(store);
}

static void init(horae_store *self, hr_engine *engine, const horae_store_options *options)
{
    horae_scheduler *const scheduler = options->scheduler;
    *self = (horae_store){.engine = engine,
                          .options = *options,
                          .clock = scheduler && engine->ops->uses_callers_clock
                                       ? hr_scheduler_facts_of(scheduler).clock
                                       : NULL,
                          .generation = hr_generation,
                          .references = 1,
                          .lock = HR_MUTEX_INIT(HR_RANK_SCHEDULER)};
    if (options->concurrency == 0)
        self->options.concurrency = 16;
    if (options->lease.ns == 0)
        self->options.lease = horae_seconds(30);
    if (options->keep_history.ns == 0)
        self->options.keep_history = horae_hours((int64_t)7 * 24);
    if (scheduler)
        hr_scheduler_retain(scheduler);
    hr_replica_init(&self->replica, self->options.concurrency, self->options.lease.ns,
                    hr_random_seed());
    hr_thread_plan_init(&self->thread_plan, &(horae_thread_options){.block_signals = true},
                        "horae-store");
    hr_link *const lists[] = {&self->channels[0].queue, &self->channels[1].queue,
                              &self->sleeper,           &self->hinter,
                              &self->waiters,           &self->pauses};
    for (size_t i = 0; i < sizeof lists / sizeof(hr_link *); i++)
        hr_list_init(lists[i]);
}

static horae_status check_open(int version, const hr_engine *engine,
                               const horae_store_options *options, horae_store **store)
{
    const char *const problem = version != HORAE_VERSION
                                    ? "the engine's library is of another version than libhorae"
                                : !store                    ? "there is nowhere to put the store"
                                : engine && engine->refusal ? engine->refusal
                                                            : check_options(options);
    if (problem) {
        hr_complain(options, HORAE_INVALID, "cannot open the job store: %s", problem);
        return HORAE_INVALID;
    }
    if (options->scheduler && hr_scheduler_facts_of(options->scheduler).inherited)
        return HORAE_SHUT_DOWN;
    return engine && hr_count_forks() ? HORAE_OK : HORAE_NO_MEMORY;
}

horae_status horae_store_open_(int version, hr_engine *engine, const horae_store_options *options,
                               horae_store **store)
{
    static const horae_store_options defaults;
    if (store)
        *store = NULL;
    if (!options)
        options = &defaults;
    horae_status status = check_open(version, engine, options, store);
    horae_store *const self = status == HORAE_OK ? malloc(sizeof *self) : NULL;
    if (!self) {
        if (engine)
            engine->ops->free(engine);
        return status == HORAE_OK ? HORAE_NO_MEMORY : status;
    }
    init(self, engine, options);
    status = hr_database_open(self);
    if (status == HORAE_OK)
        *store = self;
    else
        dispose(self);
    return status;
}

static const char *check_handler(const horae_store *store, const horae_task *task,
                                 const horae_job_options *options)
{
    if (!store->options.scheduler)
        return "the store was opened with no scheduler";
    if (!task->fn)
        return "the task has no fn";
    if (hr_check_kind(task->name))
        return "the task's name is its kind, and must be 1 to 200 bytes of UTF-8";
    if (options->trigger || options->delay.ns || options->period.ns || options->cron ||
        options->failure)
        return "a handler's options may set only retry, run_timeout, jitter, seed, late and group";
    if (options->group && !hr_group_belongs_to(options->group, store->options.scheduler))
        return "the group is another executor's";
    return horae_job_options_check(options);
}

/* Lock held; releases it meanwhile. */
static horae_status start_poller(horae_store *store)
{
    while (store->poller_starting)
        hr_wait_in(&store->waiters, &store->lock, HR_UNTIL_WOKEN);
    if (store->poller)
        return HORAE_OK;
    store->poller_starting = true;
    hr_unlock(&store->lock);
    const horae_status status = hr_store_poller_start(store, dispose);
    hr_lock(&store->lock);
    store->poller_starting = false;
    hr_wake_all(&store->waiters, &store->lock);
    return status;
}

horae_status horae_store_handle(horae_store *store, horae_task task,
                                const horae_job_options *options)
{
    static const horae_job_options defaults;
    if (!store || hr_store_inherited(store))
        return store ? HORAE_SHUT_DOWN : HORAE_INVALID;
    const char *const problem = check_handler(store, &task, options ? options : &defaults);
    if (problem)
        return hr_complain(&store->options, HORAE_INVALID, "cannot add a handler: %s", problem);
    hr_handler *const handler = hr_handler_new(
        &task, options ? options : &defaults, hr_scheduler_facts_of(store->options.scheduler).late);
    if (!handler)
        return HORAE_NO_MEMORY;
    handler->keep_history = hr_to_micros(hr_max(store->options.keep_history.ns, 0));
    handler->records_successes = store->options.record_successes;
    hr_lock(&store->lock);
    horae_status status = store->closer != HR_NO_CLOSER ? HORAE_SHUT_DOWN : start_poller(store);
    if (status == HORAE_OK)
        status = hr_replica_add_handler(&store->replica, handler);
    hr_store_hint(store, HR_ANY_NEWS);
    hr_unlock(&store->lock);
    if (status != HORAE_OK)
        free(handler);
    if (status == HORAE_INVALID)
        hr_complain(&store->options, status, "cannot add a handler: the kind %s has one",
                    task.name);
    return status;
}

static bool is_of_store(const hr_attempt *attempt, const void *store)
{
    return hr_store_of(HR_CONTAINER(attempt, hr_claim, attempt)) == store;
}

/* Whether this thread is holding up one of the store's runs, or its poller. If so, it must not wait
 * for them. */
static bool is_inside(const horae_store *store)
{
    return hr_store_poller_is_here(store) || hr_holds_up_attempt(is_of_store, store);
}

/* Lock held; releases it meanwhile. Unless it `waits`, the runs in progress are left to the poller.
 */
static void wind_down(horae_store *store, horae_duration grace, bool waits)
{
    store->closer = HR_CLOSER_STOPS_RUNS;
    store->replica.closing = true;
    store->stop_at = hr_deadline(grace);
    hr_store_wake(store);
    while (store->dispatching)
        hr_wait_in(&store->waiters, &store->lock, HR_UNTIL_WOKEN);
    hr_send_stops(store, HR_WITHDRAW);
    if (waits) {
        const hr_limit limit = {.until = store->stop_at, .uninterruptible = true};
        while (hr_count_in(store->replica.counts, HR_SCHEDULED_STATES) > 0 &&
               hr_wait_in(&store->waiters, &store->lock, limit) == HORAE_OK) {
        }
        hr_send_stops(store, HR_CANCEL_FULLY);
    }
    store->closer = waits ? HR_CLOSER_WAITS : HR_CLOSER_LEFT;
    hr_store_wake(store);
}

void horae_store_close(horae_store *store, horae_duration grace)
{
    if (!store || hr_store_inherited(store))
        return;
    const bool inside = is_inside(store);
    hr_lock(&store->lock);
    const bool first = store->closer == HR_NO_CLOSER;
    if (first)
        wind_down(store, grace, !inside);
    hr_unlock(&store->lock);
    if (!first || inside)
        return;
    if (store->poller)
        hr_store_poller_join(store);
    dispose(store);
}
