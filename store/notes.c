#include "store/notes.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/random.h"
#include "store/database.h"
#include "store/sql/words.h"

enum { TALLIES_IN_SLICE = 100, TALLY_PARAMETERS = 9 };

/* clang-format off */

static const char note_kind[] =
    "INSERT INTO horae_replicas (replica, kind, host, pid, since, seen)"
    " VALUES (:replica, :kind, :host, :pid, :since, :now)"
    " ON CONFLICT (replica, kind) DO UPDATE SET seen = excluded.seen";

/* A row from the future was written by a clock that was ahead. A live replica writes it again. */
static const char forget_silent[] =
    "DELETE FROM horae_replicas"
    " WHERE seen NOT BETWEEN :now - 10 * " HR_MINUTE " AND :now + 10 * " HR_MINUTE;

static const char forget_own[] = "DELETE FROM horae_replicas WHERE replica = :replica";

#define SUMS(X) X(failures) X(total_wait) X(longest_wait) X(total_run) X(longest_run)
#define AS_NAME(sum) ", " #sum
#define AS_VALUE(sum) ", :" #sum
#define AS_UPDATE(sum) ", " #sum " = excluded." #sum
#define AS_PARAMETER(sum) {":" #sum, hr_integer(tally->sum)},

/* A commit that timed out may still be made, after a later one. So a row is replaced only by one
 * with more runs. */
static const char write_tally[] =
    "INSERT INTO horae_tallies AS t (minute, kind, replica, part, runs" SUMS(AS_NAME) ")"
    " VALUES (:minute, :kind, :replica, :part, :runs" SUMS(AS_VALUE) ")"
    " ON CONFLICT (minute, kind, replica, part) DO UPDATE SET runs = excluded.runs" SUMS(AS_UPDATE)
    " WHERE t.runs < excluded.runs";

/* clang-format on */

/* The host's name is kept to ASCII, which a database of any encoding can store. */
void hr_identity_init(hr_identity *self, const horae_store *store)
{
    *self = (hr_identity){.id = (int64_t)(hr_random_seed() >> 1),
                          .since = hr_store_time(store) / HR_US};
    (void)gethostname(self->host, sizeof self->host - 1);
    for (char *each = self->host; *each; each++)
        if (*each < ' ' || *each > '~')
            *each = '?';
}

/* ---- being alive ---- */

/* A parameter for each of the store's kinds, to be freed. NULL if memory ran out. */
static hr_parameter *list_kinds(horae_store *store, size_t *count)
{
    const hr_link *const handlers = &store->replica.handlers;
    hr_lock(&store->lock);
    hr_parameter *const kinds = malloc((store->replica.handler_count + 1) * sizeof *kinds);
    for (hr_link *link = handlers->next; kinds && link != handlers; link = link->next)
        kinds[(*count)++] = (hr_parameter){":kind", hr_text(hr_handler_of(link)->kind)};
    hr_unlock(&store->lock);
    return kinds;
}

static bool note_kinds(hr_slice *slice, const hr_identity *self, const hr_parameter kinds[],
                       size_t count)
{
    hr_statement *const statements = malloc((count + 1) * sizeof *statements);
    if (!statements)
        return hr_slice_lacks_memory(slice);
    for (size_t i = 0; i < count; i++)
        statements[i] = (hr_statement){.sql = note_kind, .own = &kinds[i], .own_count = 1};
    statements[count] = (hr_statement){.sql = forget_silent};
    hr_query query = {
        .statements = statements,
        .count = count + 1,
        .parameters = HR_WITH({":replica", hr_integer(self->id)}, {":host", hr_text(self->host)},
                              {":pid", hr_integer(getpid())}, {":since", hr_integer(self->since)}),
        .writes = true,
        .is_dispensable = true};
    const bool well = hr_slice_query(slice, &query);
    free(statements);
    return well;
}

bool hr_note_replica(hr_slice *slice, hr_identity *self)
{
    size_t count = 0;
    hr_parameter *const kinds = list_kinds(slice->store, &count);
    const bool well = kinds ? note_kinds(slice, self, kinds, count) : hr_slice_lacks_memory(slice);
    self->is_noted |= !slice->call.rejected;
    free(kinds);
    return well;
}

bool hr_note_departure(hr_slice *slice, const hr_identity *self)
{
    hr_query query = {HR_STATEMENTS({.sql = forget_own}),
                      .parameters = HR_WITH({":replica", hr_integer(self->id)}), .writes = true,
                      .is_dispensable = true};
    return !self->is_noted || hr_slice_query(slice, &query);
}

/* ---- tallies ---- */

typedef struct {
    hr_statement statements[TALLIES_IN_SLICE];
    hr_parameter parameters[TALLIES_IN_SLICE][TALLY_PARAMETERS];
    size_t count;
} tally_writes;

static void add_write(tally_writes *self, const hr_run_tally *tally)
{
    const hr_parameter values[TALLY_PARAMETERS] = {{":minute", hr_integer(tally->minute)},
                                                   {":kind", hr_text(tally->handler->kind)},
                                                   {":part", hr_integer(tally->part)},
                                                   {":runs", hr_integer(tally->runs)},
                                                   SUMS(AS_PARAMETER)};
    hr_parameter *const own = memcpy(self->parameters[self->count], values, sizeof values);
    self->statements[self->count++] =
        (hr_statement){.sql = write_tally, .own = own, .own_count = TALLY_PARAMETERS};
}

bool hr_write_tallies(hr_slice *slice, const hr_identity *self, hr_tallies *tallies)
{
    tally_writes *const writes = calloc(1, sizeof *writes);
    if (!writes)
        return hr_slice_lacks_memory(slice);
    size_t end = 0;
    for (; end < tallies->count && writes->count < TALLIES_IN_SLICE; end++)
        if (!tallies->items[end].is_written)
            add_write(writes, &tallies->items[end]);
    hr_query query = {.statements = writes->statements,
                      .count = writes->count,
                      .parameters = HR_WITH({":replica", hr_integer(self->id)}),
                      .writes = true,
                      .is_dispensable = true};
    const bool well = query.count == 0 || hr_slice_query(slice, &query);
    free(writes);
    for (size_t i = 0; well && i < end; i++)
        tallies->items[i].is_written = true;
    slice->has_more = end < tallies->count;
    hr_drop_written_tallies(tallies);
    return well;
}
