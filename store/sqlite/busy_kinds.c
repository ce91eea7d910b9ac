/* Each index that a batch reads is sorted by kind, and then by a time. So the first entry of each
 * kind tells whether that kind has anything due. Reading the next entry costs far less than a
 * search, so the entries are read one after another, and only a kind that has many is skipped. */
#include "store/sqlite/busy_kinds.h"

#include <stdlib.h>

#include "store/sql/words.h"

enum {
    MANY_KINDS = 8,        /* with fewer, a batch simply asks about each */
    MOST_OF_ONE_KIND = 4,  /* entries that are read before the rest are skipped */
    MOST_OTHER_KINDS = 16, /* that are read for each of the batch's own, before it gives up */
};

/* clang-format off */

#define ENTRIES(time, table, condition)                                                            \
    "SELECT j.kind, " time " FROM " table " j WHERE j.kind > :kind AND " condition " ORDER BY 1, 2"
#define PLAIN "j.state = 'waiting' AND " HR_IS_PLAIN("j.")
static const char *const indexes[] = {
    ENTRIES("j.due", "horae_jobs", PLAIN " AND j.crashes <= 0"),
    ENTRIES("j.due", "horae_jobs", PLAIN " AND j.crashes > 0"),
    ENTRIES("j.due", "horae_jobs", "j.state = 'running'"),
    ENTRIES("j.opens_at", "horae_lanes", "j.first_due IS NOT NULL")};

/* clang-format on */

typedef struct {
    const char *kind; /* NULL if this entry is free */
    int64_t first;    /* the earliest time that any index has for the kind */
} entry;

typedef struct {
    hr_sqlite_jobs *jobs;
    entry *table; /* a hash table of the batch's kinds */
    size_t mask;
    int64_t others_left; /* negative once it has given up */

    /* The kind of the latest entry, and how many of its entries have been read. */
    char *kind;
    size_t room;
    int repeats;
} search;

/* The kind's entry, or else the free one where it belongs. */
static entry *entry_of(const search *self, const char *kind)
{
    size_t index = (size_t)hr_hash_of_kind(kind) & self->mask;
    while (self->table[index].kind && strcmp(self->table[index].kind, kind) != 0)
        index = (index + 1) & self->mask;
    return &self->table[index];
}

static bool keep_kind(search *self, hr_value kind)
{
    if (kind.size >= self->room) {
        free(self->kind);
        self->room = 2 * kind.size + 1;
        if (!(self->kind = malloc(self->room)))
            return false;
    }
    memcpy(self->kind, kind.bytes, kind.size + 1);
    return true;
}

static bool note_entry(void *context, const hr_value columns[])
{
    search *const self = context;
    if (self->repeats == 0 || strcmp(self->kind, columns[0].bytes) != 0) {
        self->repeats = 0;
        entry *const found = entry_of(self, columns[0].bytes);
        if (!found->kind)
            self->others_left--;
        else if (columns[1].integer < found->first)
            found->first = columns[1].integer;
        if (!keep_kind(self, columns[0]))
            return false;
    }
    self->jobs->on.use.has_enough = ++self->repeats == MOST_OF_ONE_KIND || self->others_left < 0;
    return true;
}

/* A kind that another program wrote may be no valid text, so that a search cannot get past it.
 * Counting each search as another kind makes this end all the same. */
static bool read_index(search *self, const char *sql)
{
    bool well;
    self->repeats = 0;
    do {
        char *const after = strdup(self->repeats > 0 ? self->kind : "");
        self->repeats = 0;
        well = after ? hr_sqlite_find(self->jobs, sql, HR_WITH({":kind", hr_text(after)}),
                                      note_entry, self)
                     : hr_sqlite_refuse(&self->jobs->on.use, "out of memory");
        free(after);
    } while (well && self->repeats == MOST_OF_ONE_KIND && --self->others_left >= 0);
    return well;
}

static bool read_indexes(search *self, const hr_batch *batch)
{
    size_t size = 1;
    while (size < 2 * batch->cursor_count)
        size *= 2;
    self->mask = size - 1;
    if (!(self->table = calloc(size, sizeof *self->table)))
        return hr_sqlite_refuse(&self->jobs->on.use, "out of memory");
    for (size_t i = 0; i < batch->cursor_count; i++)
        *entry_of(self, batch->cursors[i].kind) = (entry){batch->cursors[i].kind, INT64_MAX};
    self->others_left = MOST_OTHER_KINDS * (int64_t)batch->cursor_count;
    bool well = true;
    for (size_t i = 0; i < sizeof indexes / sizeof *indexes && well && self->others_left >= 0; i++)
        well = read_index(self, indexes[i]);
    return well;
}

bool hr_sqlite_find_busy_kinds(hr_sqlite_jobs *jobs, const hr_batch *batch, hr_cursor *busy[],
                               size_t *count, int64_t *soonest)
{
    search self = {.jobs = jobs};
    const bool well = batch->cursor_count < MANY_KINDS || read_indexes(&self, batch);
    *count = 0;
    *soonest = INT64_MAX;
    for (size_t i = 0; i < batch->cursor_count && well; i++) {
        hr_cursor *const cursor = &batch->cursors[i];
        const bool is_known = self.table && self.others_left >= 0 && cursor->only == 0;
        const int64_t first = is_known ? entry_of(&self, cursor->kind)->first : INT64_MIN;
        if (first <= jobs->on.use.call->now)
            busy[(*count)++] = cursor;
        else if (first < *soonest)
            *soonest = first;
    }
    free(self.table);
    free(self.kind);
    return well;
}
