#include "store/sqlite/put.h"

#include <stdlib.h>

#include "store/sql/put.h"
#include "store/sqlite/jobs.h"

/* clang-format off */

static const char put_new[] = HR_INSERT_JOBS "VALUES (" HR_ONE_JOB ")";

/* Many new jobs cost far less in one statement, which sets up the indexes and the trigger once. It
 * copies their payloads on the way. SQLite 3.31 allows 999 parameters. */
enum { TOGETHER = 100, COLUMNS = 8, LARGEST_TOGETHER = 4096 };
static const char put_many[] =
    "INSERT INTO horae_jobs"
    " (kind, payload, due, written, priority, order_name, group_name, is_last)"
    " VALUES " HR_FIVE(HR_TWENTY("(?,?,?,?,?,?,?,?)"));

static const char put_keyed[] =
    HR_INSERT_JOBS "VALUES (" HR_ONE_JOB ")" HR_PUT_BEHIND("false", "false");
static const char find_key[] =
    "SELECT id, " HR_ID_OF_PUT ", " HR_CAN_PROMOTE
    " FROM horae_jobs j WHERE kind = :kind AND key = :key";
static const char promote[] = "UPDATE horae_jobs AS j SET" HR_PROMOTE_AT_ONCE " WHERE id = :id";

static const char find_schedules[] =
    "SELECT id, key FROM horae_jobs j WHERE kind = :kind AND key IS NOT NULL AND " HR_RECURS;
static const char mark_cancelled[] = HR_MARK_CANCELLED("id = :id");
static const char delete_cancelled[] = HR_DELETE_CANCELLED("id = :id");

/* clang-format on */

/* ---- one job ---- */

static void add_growth(hr_sqlite_growth *growth, const hr_put *put)
{
    enum { REST_OF_ROW = 180 };
    const int64_t size = (int64_t)put->job->size;
    growth->bytes += size + REST_OF_ROW;
    growth->largest_payload = size > growth->largest_payload ? size : growth->largest_payload;
}

typedef struct {
    int64_t row, id;
    bool can_promote;
} keyed_row;

static bool keep_keyed_row(void *row, const hr_value columns[])
{
    *(keyed_row *)row = (keyed_row){columns[0].integer, columns[1].integer, columns[2].integer};
    return true;
}

/* Sets `*id`, unless the job was not put. */
static bool put_with_key(hr_sqlite_jobs *self, const hr_put *put, size_t index,
                         const hr_parameter job[], int64_t *id, bool *wrote)
{
    keyed_row found = {0};
    if (!hr_sqlite_do(self, put_keyed, job, HR_PUT_PARAMETERS))
        return false;
    *wrote = hr_sqlite_changed_a_row(self);
    if (!*wrote && put->job->if_present == HORAE_PUT_KEEP)
        return true;
    if (!*wrote && !hr_put_recurs(put))
        return hr_refuse_one_off(self->on.use.call, index);
    if (!hr_sqlite_find(self, find_key, job, HR_PUT_PARAMETERS, keep_keyed_row, &found))
        return false;
    *id = found.id;
    return !found.can_promote ||
           (hr_sqlite_take_id(self) &&
            hr_sqlite_do(self, promote, HR_WITH({":id", hr_integer(found.row)})));
}

static bool put_one(hr_sqlite_jobs *self, const hr_put *put, size_t index, hr_sqlite_growth *growth)
{
    hr_parameter job[HR_PUT_PARAMETERS];
    hr_put_parameters(put, job);
    int64_t id = 0;
    bool wrote = true;
    if (!(put->job->key ? put_with_key(self, put, index, job, &id, &wrote)
                        : hr_sqlite_do(self, put_new, job, HR_PUT_PARAMETERS)))
        return false;
    if (put->job->id)
        *put->job->id = (uint64_t)(put->job->key ? id : sqlite3_last_insert_rowid(self->on.use.db));
    if (wrote)
        add_growth(growth, put);
    return true;
}

/* ---- many jobs ---- */

/* How many of the puts, from the first, are small, new for certain, and want no id. */
static size_t count_simple(const hr_put puts[], size_t count)
{
    size_t simple = 0;
    for (const hr_put *put = puts; simple < count && simple < TOGETHER; put++, simple++)
        if (put->job->key || put->job->id || hr_put_recurs(put) ||
            put->job->size > LARGEST_TOGETHER)
            break;
    return simple;
}

static bool put_together(hr_sqlite_jobs *self, const hr_put puts[], hr_sqlite_growth *growth)
{
    const int64_t now = self->on.use.call->now;
    hr_parameter *const all = malloc((size_t)TOGETHER * COLUMNS * sizeof *all);
    if (!all)
        return hr_sqlite_refuse(&self->on.use, "out of memory");
    for (size_t i = 0; i < TOGETHER; i++) {
        const horae_stored_job *const job = puts[i].job;
        const hr_value row[COLUMNS] = {hr_text(job->kind),
                                       {.type = HR_BYTES, .bytes = job->payload, .size = job->size},
                                       hr_integer(puts[i].due + (puts[i].relative ? now : 0)),
                                       hr_integer(job->at.unix_ns == 0 ? now : 0),
                                       hr_integer(job->priority),
                                       hr_text(job->order),
                                       hr_text(job->group),
                                       hr_integer(job->last)};
        for (size_t column = 0; column < COLUMNS; column++)
            all[i * COLUMNS + column] = (hr_parameter){.value = row[column]};
        add_growth(growth, &puts[i]);
    }
    const bool well = hr_sqlite_do(self, put_many, all, (size_t)TOGETHER * COLUMNS);
    free(all);
    return well;
}

/* A caller may have lowered its connection's limit on parameters. */
static bool put_all(hr_sqlite_jobs *self, const hr_put puts[], size_t count,
                    hr_sqlite_growth *growth)
{
    const bool fits =
        sqlite3_limit(self->on.use.db, SQLITE_LIMIT_VARIABLE_NUMBER, -1) >= TOGETHER * COLUMNS;
    bool well = true;
    for (size_t i = 0; i < count && well;) {
        const size_t simple = count_simple(puts + i, count - i);
        if (simple == TOGETHER && fits) {
            well = put_together(self, puts + i, growth);
            i += TOGETHER;
            continue;
        }
        for (const size_t last = i + simple; i <= last && i < count && well; i++)
            well = put_one(self, &puts[i], i, growth);
    }
    return well;
}

/* ---- a kind's other schedules ---- */

typedef struct {
    const char **kept; /* the keys, sorted */
    size_t kept_count;
    int64_t *ids; /* of the others */
    size_t count;
} others;

static int by_text(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

static bool note_other(void *context, const hr_value columns[])
{
    others *const self = context;
    if (bsearch((const void *)&columns[1].bytes, (const void *)self->kept, self->kept_count,
                sizeof *self->kept, by_text))
        return true;
    if ((self->count & (self->count + 1)) == 0) { /* it has room for one less than a power of two */
        int64_t *const grown = realloc(self->ids, (2 * self->count + 1) * sizeof *grown);
        if (!grown)
            return false;
        self->ids = grown;
    }
    self->ids[self->count++] = columns[0].integer;
    return true;
}

/* Cancels the kind's recurring jobs that are not among the puts. Sets `*any` if there were any. */
static bool cancel_others(hr_sqlite_jobs *self, const char *kind, const hr_put puts[], size_t count,
                          bool *any)
{
    others found = {.kept = (const char **)calloc(count + 1, sizeof(char *)), .kept_count = count};
    if (!found.kept)
        return hr_sqlite_refuse(&self->on.use, "out of memory");
    for (size_t i = 0; i < count; i++)
        found.kept[i] = puts[i].job->key;
    qsort((void *)found.kept, count, sizeof *found.kept, by_text);
    bool well =
        hr_sqlite_find(self, find_schedules, HR_WITH({":kind", hr_text(kind)}), note_other, &found);
    for (size_t i = 0; i < found.count && well; i++) {
        const hr_parameter id = {":id", hr_integer(found.ids[i])};
        well = hr_sqlite_do(self, mark_cancelled, &id, 1) &&
               hr_sqlite_do(self, delete_cancelled, &id, 1);
    }
    *any = found.count > 0;
    free(found.ids);
    free((void *)found.kept);
    return well;
}

/* ---- a put ---- */

bool hr_sqlite_put(hr_engine *engine, hr_call *call, const hr_put puts[], size_t count,
                   const char *whole_kind)
{
    hr_sqlite_jobs self;
    if (!hr_sqlite_jobs_begin(&self, engine, call))
        return false;
    hr_sqlite_growth growth = {0};
    bool cancelled = false;
    bool well = hr_sqlite_advance_ids(&self) && put_all(&self, puts, count, &growth);
    well = well && (!whole_kind || cancel_others(&self, whole_kind, puts, count, &cancelled));
    if (well && growth.bytes == 0 && !cancelled) {
        /* Nothing has changed, so roll back. That lets a program put its schedules, and start, on a
         * full disk. */
        hr_sqlite_jobs_end(&self, false);
        return true;
    }
    return hr_sqlite_jobs_end(&self,
                              well && (growth.bytes == 0 || hr_sqlite_keep_reserve(&self, growth)));
}
