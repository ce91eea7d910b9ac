/* Opening a store, giving it handlers, and closing it. */
#include "store/store.h"

#include <horae/version.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "base/references.h"
#include "store/database.h"
#include "store/keeper.h"
#include "store/runs.h"

static const char *check_options(const horae_store_options *options)
{
    if (options->lease.ns != 0 && options->lease.ns < 100 * HR_MS)
        return "lease must be at least 100 ms";
    if (options->lease.ns > 86400 * HR_SECOND)
        return "lease must be at most a day: it is renewed for as long as a job runs";
    if (options->concurrency > HORAE_MAX_THREADS)
        return "concurrency must be at most a million: is it negative?";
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
    free(store->handlers);
    store->engine->ops->free(store->engine);
    if (store->options.scheduler)
        hr_pool_release(&store->options.scheduler->pool);
    free(store);
}

static void dispose(horae_store *store)
{
    hr_frame frame = {.owner = NULL};
    hr_frame_enter(&frame);
    for (size_t i = 0; i < store->handler_count; i++) {
        const hr_work work = hr_work_of(&store->handlers[i]->task);
        hr_work_wrap_up(&work, &(hr_outcome){0});
        free(store->handlers[i]);
    }
    hr_frame_leave(&frame);
    hr_store_release(store);
}

static void init(horae_store *self, hr_engine *engine, const horae_store_options *options)
{
    horae_scheduler *const scheduler = options->scheduler;
    *self = (horae_store){
        .engine = engine,
        .options = *options,
        .clock = scheduler && engine->ops->uses_callers_clock ? scheduler->pool.clock : NULL,
        .generation = hr_generation,
        .references = 1,
        .lock = HR_MUTEX_INIT(HR_RANK_SCHEDULER)};
    if (options->concurrency == 0)
        self->options.concurrency = 16;
    if (options->lease.ns == 0)
        self->options.lease = horae_seconds(30);
    if (scheduler)
        hr_pool_retain(&scheduler->pool);
    hr_thread_plan_init(&self->thread_plan, &(horae_thread_options){.block_signals = true},
                        "horae-store");
    hr_link *const lists[] = {
        &self->channels[0].queue, &self->channels[1].queue, &self->queued, &self->running,
        &self->settling,          &self->sleeper,           &self->hinter, &self->waiters};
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
    if (options->scheduler && hr_pool_inherited(&options->scheduler->pool))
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
    if (options->trigger || options->delay.ns || options->failure)
        return "a handler's options may set only retry, run_timeout, jitter, seed, late and group";
    if (options->group && options->group->lane->pool != &store->options.scheduler->pool)
        return "the group is another executor's";
    return horae_job_options_check(options);
}

static void heed_groups(hr_handler *handler)
{
    handler->places = UINT_MAX;
    for (const horae_group *group = handler->options.group; group; group = group->parent) {
        handler->places = hr_min(handler->places, group->outermost_ordered ? 1 : group->limit);
        handler->has_rate |= group->interval > 0;
    }
}

static hr_handler *new_handler(horae_store *store, const horae_task *task,
                               const horae_job_options *options)
{
    static const horae_retry_policy patient = {.max_attempts = 25,
                                               .first_backoff = HORAE_SECONDS_INIT(1),
                                               .max_backoff = HORAE_HOURS_INIT(1)};
    const horae_retry_policy *const retry = options->retry ? options->retry : &patient;
    const size_t size = strlen(task->name) + 1;
    hr_handler *const handler = malloc(sizeof *handler + size);
    if (!handler)
        return NULL;
    *handler = (hr_handler){
        .store = store, .task = *task, .options = *options, .on_retry = retry->on_retry};
    handler->task.name = memcpy(handler->kind, task->name, size);
    handler->cursor = (hr_cursor){.kind = handler->kind, .due = INT64_MIN};
    handler->options.retry = NULL;
    if (!options->late)
        handler->options.late = store->options.scheduler->late;
    const int64_t limit = retry->attempt_timeout.ns;
    if (limit != 0 && (options->run_timeout.ns == 0 || limit < options->run_timeout.ns))
        handler->options.run_timeout.ns = limit;
    hr_backoff_init(&handler->backoff, retry);
    heed_groups(handler);
    return handler;
}

/* Lock held; releases it meanwhile. */
static horae_status start_keeper(horae_store *store)
{
    while (store->keeper_starting)
        hr_wait_in(&store->waiters, &store->lock, HR_UNTIL_WOKEN);
    if (store->keeper)
        return HORAE_OK;
    store->keeper_starting = true;
    hr_unlock(&store->lock);
    const horae_status status = hr_keeper_start(store, dispose);
    hr_lock(&store->lock);
    store->keeper_starting = false;
    hr_wake_all(&store->waiters, &store->lock);
    return status;
}

/* Lock held. */
static horae_status add_handler(horae_store *store, hr_handler *handler)
{
    for (size_t i = 0; i < store->handler_count; i++)
        if (strcmp(store->handlers[i]->kind, handler->kind) == 0)
            return HORAE_INVALID;
    hr_handler **const handlers =
        realloc(store->handlers, (store->handler_count + 1) * sizeof(hr_handler *));
    if (!handlers)
        return HORAE_NO_MEMORY;
    store->handlers = handlers;
    handlers[store->handler_count++] = handler;
    hr_store_hint(store);
    return HORAE_OK;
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
    hr_handler *const handler = new_handler(store, &task, options ? options : &defaults);
    if (!handler)
        return HORAE_NO_MEMORY;
    hr_lock(&store->lock);
    horae_status status = store->closing ? HORAE_SHUT_DOWN : start_keeper(store);
    if (status == HORAE_OK)
        status = add_handler(store, handler);
    hr_unlock(&store->lock);
    if (status != HORAE_OK)
        free(handler);
    if (status == HORAE_INVALID)
        hr_complain(&store->options, status, "cannot add a handler: the kind %s has one",
                    task.name);
    return status;
}

/* Lock held. Whether one of its runs could not end, or its keeper go on, until this thread returns.
 */
static bool is_inside(const horae_store *store)
{
    bool inside = hr_keeper_is_here(store);
    for (hr_link *link = store->running.next; link != &store->running && !inside; link = link->next)
        inside = hr_claim_of(link)->future && hr_inside_task(hr_claim_of(link)->future);
    for (const hr_frame *frame = hr_frame_current; frame && !inside; frame = frame->outer) {
        const hr_claim *const claim =
            hr_claim_of_task(atomic_load_explicit(&frame->task, memory_order_relaxed));
        inside = claim && claim->handler->store == store;
    }
    return inside;
}

/* Lock held; releases it meanwhile. Unless it `waits`, the runs in progress are left to the keeper.
 */
static void wind_down(horae_store *store, horae_duration grace, bool waits)
{
    store->closing = true;
    store->stop_at = hr_deadline(grace);
    store->starters++; /* the keeper stays for as long as this thread is at the runs */
    hr_store_wake(store);
    while (store->starters > 1)
        hr_wait_in(&store->waiters, &store->lock, HR_UNTIL_WOKEN);
    hr_runs_cancel(store, true);
    if (waits) {
        const hr_limit limit = {.until = store->stop_at, .uninterruptible = true};
        while (store->running_count > 0 &&
               hr_wait_in(&store->waiters, &store->lock, limit) == HORAE_OK) {
        }
        hr_runs_cancel(store, false);
    }
    store->starters--;
    store->abandoned = !waits;
    hr_store_wake(store);
}

void horae_store_close(horae_store *store, horae_duration grace)
{
    if (!store || hr_store_inherited(store))
        return;
    hr_lock(&store->lock);
    const bool first = !store->closing;
    const bool waits = first && !is_inside(store);
    if (first)
        wind_down(store, grace, waits);
    hr_unlock(&store->lock);
    if (waits && store->keeper)
        hr_keeper_join(store);
    if (waits)
        dispose(store);
}
