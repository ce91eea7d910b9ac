#include "store/database.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"

static const int64_t PATIENCE = 10 * HR_SECOND;

enum {
    CALLS_FAIL = 1,
    BATCHES_FAIL = 2,
    MOST_SHARING = 1000 /* jobs of other puts in one commit */
};

int64_t hr_store_time(const horae_store *store)
{
    if (store->engine->ops->uses_callers_clock)
        return hr_clock_wall(store->clock);
    return hr_now() + atomic_load_explicit(&store->server_offset, memory_order_relaxed);
}

horae_status hr_complain(const horae_store_options *options, horae_status status,
                         const char *format, ...)
{
    enum { LONGEST = 600 };
    char text[LONGEST];
    char line[HR_ESCAPED_SIZE(LONGEST)];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    hr_escape(text, LONGEST, false, line);
    hr_witness_no_locks();
    if (options->on_error)
        options->on_error(options->context, line);
    else
        hr_log("%s", line);
    return status;
}

horae_status hr_check_connection(const horae_store *store, const void *ops, void *db,
                                 bool completes)
{
    const horae_status status = hr_check_store(store);
    if (status != HORAE_OK)
        return status;
    const hr_engine *const engine = store->engine;
    const char *const problem = db && ops == engine->ops
                                    ? engine->ops->check_callers(engine, db, completes)
                                    : "the connection is NULL, or the store is of the other engine";
    return problem ? hr_complain(&store->options, HORAE_INVALID, "cannot %s: %s",
                                 completes ? "complete a job" : "put jobs", problem)
                   : HORAE_OK;
}

/* One use of the database, or one that is waiting for its channel. */
typedef struct {
    hr_call call;
    int64_t began;
    unsigned who;
    hr_channel *channel;

    hr_waiter waiter;
    enum { WAITING, HAS_CHANNEL, BEING_SHARED, SHARED } state; /* under the store's lock */
    const hr_put *puts; /* if it is a put, which another may make for it */
    size_t put_count;
    bool succeeded;
} use;

static use new_use(horae_store *store, unsigned who, int64_t deadline)
{
    const bool apart = who == BATCHES_FAIL && !store->engine->ops->one_connection;
    return (use){.call = {.deadline = hr_min(deadline, hr_now() + PATIENCE),
                          .why = "it is busy with this process's other calls"},
                 .who = who,
                 .channel = &store->channels[apart]};
}

static void stamp(const horae_store *store, use *self)
{
    self->began = hr_now();
    self->call.busy = self->call.rejected = self->call.invalid = false;
    self->call.clock_runs = !store->clock;
    self->call.now = store->engine->ops->uses_callers_clock ? hr_store_time(store) / HR_US : 0;
}

/* Waits for the channel. Returns false if time ran out, or if another thread has made this put
 * along with its own. */
static bool take_channel(horae_store *store, use *self)
{
    hr_lock(&store->lock);
    if (self->channel->taken)
        hr_list_append(&self->channel->queue, &self->waiter.link);
    else
        self->state = HAS_CHANNEL;
    self->channel->taken = true;
    hr_limit limit = {.until = self->call.deadline, .uninterruptible = true};
    while (self->state == BEING_SHARED || (self->state == WAITING && hr_now() < limit.until)) {
        limit.until = self->state == WAITING ? limit.until : HR_NEVER;
        hr_wait(&self->waiter, &store->lock, limit);
    }
    if (self->state == WAITING)
        hr_unlink(&self->waiter.link);
    hr_unlock(&store->lock);
    if (self->state != SHARED) /* else it has been given its outcome */
        stamp(store, self);
    return self->state == HAS_CHANNEL;
}

static use *use_of(hr_link *link)
{
    return HR_CONTAINER(link, use, waiter.link);
}

static void leave_channel(horae_store *store, const use *self)
{
    hr_channel *const channel = self->channel;
    hr_lock(&store->lock);
    channel->taken = !hr_list_empty(&channel->queue);
    if (channel->taken) {
        use_of(channel->queue.next)->state = HAS_CHANNEL;
        hr_wake_first(&channel->queue, &store->lock);
    }
    hr_unlock(&store->lock);
}

static horae_status report_failure(const horae_store *store, const hr_call *call)
{
    if (call->invalid)
        return hr_complain(&store->options, HORAE_INVALID, "%s", call->why);
    return hr_complain(&store->options, HORAE_STORE_FAILED, "the job store failed: %s", call->why);
}

/* A call that was rejected, or that met a row's lock, says nothing of the database's health. It is
 * always reported, and begins no spell of trouble, which would hide the next one.
 *
 * A read can succeed while writes fail, so only a success at what failed, or a write, ends a spell.
 */
static horae_status conclude(horae_store *store, const use *self, bool wrote)
{
    if (!self->succeeded) {
        const bool alone = self->who == CALLS_FAIL && (self->call.rejected || self->call.busy);
        if (alone ||
            atomic_fetch_or_explicit(&store->failing, self->who, memory_order_relaxed) == 0)
            return report_failure(store, &self->call);
        return HORAE_STORE_FAILED;
    }
    const unsigned failing = atomic_load_explicit(&store->failing, memory_order_relaxed);
    if (failing && (wrote || failing & self->who))
        atomic_store_explicit(&store->failing, 0, memory_order_relaxed);
    if (self->call.now != 0)
        atomic_store_explicit(&store->server_offset, hr_from_micros(self->call.now) - self->began,
                              memory_order_relaxed);
    return HORAE_OK;
}

horae_status hr_database_open(horae_store *store)
{
    use self = new_use(store, CALLS_FAIL, HR_NEVER);
    stamp(store, &self);
    self.call.keeps_format = store->options.keep_format;
    self.succeeded =
        store->engine->ops->open(store->engine, &self.call, !store->options.must_exist);
    self.began = hr_now(); /* the engine reads the time last, perhaps after a long migration */
    return conclude(store, &self, false);
}

horae_status hr_database_query(horae_store *store, hr_query *query, int64_t deadline)
{
    use self = new_use(store, query->of_poller ? BATCHES_FAIL : CALLS_FAIL, deadline);
    if (take_channel(store, &self)) {
        self.succeeded = store->engine->ops->query(store->engine, &self.call, query);
        leave_channel(store, &self);
    }
    query->gave_way = !self.succeeded && query->gives_way && self.call.busy;
    if (!self.succeeded && (query->failed_before || query->gave_way))
        return HORAE_STORE_FAILED;
    return conclude(store, &self, hr_query_changed(query));
}

horae_status hr_database_batch(horae_store *store, hr_batch *batch, int64_t deadline, int64_t *now)
{
    use self = new_use(store, BATCHES_FAIL, deadline);
    if (take_channel(store, &self)) {
        self.succeeded = store->engine->ops->batch(store->engine, &self.call, batch);
        leave_channel(store, &self);
    }
    *now = hr_from_micros(self.call.now);
    return conclude(store, &self, batch->write_count > 0);
}

bool hr_database_tend(horae_store *store, hr_call *call, hr_query *query)
{
    use self = new_use(store, BATCHES_FAIL, call->deadline);
    query->of_poller = true;
    if (take_channel(store, &self)) {
        self.succeeded = store->engine->ops->query(store->engine, &self.call, query);
        leave_channel(store, &self);
    }
    *call = self.call;
    return self.succeeded;
}

bool hr_database_shrink(horae_store *store, hr_call *call, bool *has_more)
{
    use self = new_use(store, BATCHES_FAIL, call->deadline);
    self.succeeded = !store->engine->ops->shrink;
    if (!self.succeeded && take_channel(store, &self)) {
        self.succeeded = store->engine->ops->shrink(store->engine, &self.call, has_more);
        leave_channel(store, &self);
    }
    *call = self.call;
    return self.succeeded;
}

/* Trouble on the caller's own connection is no part of the store's, and is always reported. */
static horae_status conclude_on_callers(horae_store *store, const use *self)
{
    return self->succeeded ? HORAE_OK : report_failure(store, &self->call);
}

horae_status hr_database_complete(horae_store *store, void *db, hr_write *write)
{
    use self = {.call = {.deadline = HR_NEVER, .db = db}};
    stamp(store, &self);
    self.succeeded = store->engine->ops->complete(store->engine, &self.call, write,
                                                  store->options.lease.ns / HR_US);
    return conclude_on_callers(store, &self);
}

/* Moves the small puts that wait behind this one to `sharing`, and returns how many jobs they have.
 */
static size_t gather(horae_store *store, const use *self, hr_link *sharing)
{
    size_t count = 0;
    hr_link *const queue = &self->channel->queue;
    hr_lock(&store->lock);
    for (hr_link *link = queue->next, *next; link != queue; link = next) {
        next = link->next;
        use *const other = use_of(link);
        if (!other->puts || count + other->put_count > MOST_SHARING)
            continue;
        count += other->put_count;
        other->state = BEING_SHARED;
        hr_unlink(link);
        hr_list_append(sharing, link);
    }
    hr_unlock(&store->lock);
    return count;
}

/* Returns the end of the copy. */
static hr_put *copy_puts(hr_put *to, const use *from)
{
    memcpy(to, from->puts, from->put_count * sizeof *to);
    return to + from->put_count;
}

static bool put_together(horae_store *store, use *self, const hr_link *sharing, size_t others)
{
    hr_put *const all = malloc((self->put_count + others) * sizeof *all);
    self->call.busy = !all;
    if (!all)
        return false;
    hr_put *end = copy_puts(all, self);
    for (hr_link *link = sharing->next; link != sharing; link = link->next)
        end = copy_puts(end, use_of(link));
    const bool succeeded =
        store->engine->ops->put(store->engine, &self->call, all, (size_t)(end - all), NULL);
    free(all);
    return succeeded;
}

/* Gives the commit's outcome to the puts that shared it. If it only met a lock, or had a job
 * rejected, the cause may lie with one put, so each then tries by itself. */
static void share_outcome(horae_store *store, use *self, hr_link *sharing)
{
    hr_lock(&store->lock);
    while (!hr_list_empty(sharing)) {
        use *const other = use_of(sharing->next);
        other->state = SHARED;
        other->succeeded = self->succeeded;
        other->call.busy = self->call.busy;
        memcpy(other->call.why, self->call.why, sizeof other->call.why);
        hr_wake_first(sharing, &store->lock);
    }
    hr_unlock(&store->lock);
}

/* Makes one try at a put, and returns true if there should be another. None is begun close to the
 * deadline: if it were cut short, it would report a timeout instead of the lock, and might still be
 * committed. */
static bool try_put(horae_store *store, use *self, const hr_put puts[], size_t count,
                    const char *whole_kind)
{
    if (take_channel(store, self)) {
        hr_link sharing;
        hr_list_init(&sharing);
        const size_t others = self->puts ? gather(store, self, &sharing) : 0;
        self->succeeded = others > 0 ? put_together(store, self, &sharing, others)
                                     : store->engine->ops->put(store->engine, &self->call, puts,
                                                               count, whole_kind);
        self->call.busy |= others > 0 && self->call.rejected;
        share_outcome(store, self, &sharing);
        leave_channel(store, self);
    }
    return !self->succeeded && self->call.busy && hr_now() + PATIENCE / 4 < self->call.deadline;
}

static horae_status put(horae_store *store, void *db, const hr_put puts[], size_t count,
                        const char *whole_kind)
{
    use self = new_use(store, CALLS_FAIL, HR_NEVER);
    if (db) {
        self.call = (hr_call){.deadline = HR_NEVER, .db = db};
        stamp(store, &self);
        self.succeeded =
            store->engine->ops->put(store->engine, &self.call, puts, count, whole_kind);
        return conclude_on_callers(store, &self);
    }
    self.puts = whole_kind ? NULL : puts;
    self.put_count = count;
    while (try_put(store, &self, puts, count, whole_kind)) {
        self.puts = NULL;
        self.state = WAITING;
    }
    return conclude(store, &self, true);
}

/* Ends a change that began with hr_store_retain. It hints this store directly, which is quicker
 * than hearing from the database. */
static horae_status end_change(horae_store *store, horae_status status, hr_hint hint)
{
    if (status == HORAE_OK) {
        hr_lock(&store->lock);
        hr_store_hint(store, hint);
        hr_unlock(&store->lock);
    }
    hr_store_release(store);
    return status;
}

horae_status hr_database_put(horae_store *store, void *db, const hr_put puts[], size_t count,
                             const char *whole_kind)
{
    const hr_hint hint = db ? HR_ANY_NEWS : hr_hint_of_puts(puts, count);
    const int64_t began = hr_now();
    hr_store_retain(store);
    const horae_status status = put(store, db, puts, count, whole_kind);
    return end_change(store, status, hr_now() - began < HR_SLOW_PUT ? hint : HR_ANY_NEWS);
}

horae_status hr_database_change(horae_store *store, hr_query *query)
{
    query->writes = query->frees_jobs = true;
    hr_store_retain(store);
    return end_change(store, hr_database_query(store, query, HR_NEVER), HR_ANY_NEWS);
}
