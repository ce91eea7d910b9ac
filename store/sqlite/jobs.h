/* The SQLite engine's transactions on the jobs. */
#ifndef HORAE_STORE_SQLITE_JOBS_H
#define HORAE_STORE_SQLITE_JOBS_H

#include "store/sqlite/connection.h"
#include "store/sqlite/dialect.h"
#include "store/sqlite/reserve.h"

enum { HR_SQLITE_MOST_PREPARED = 64 };

/* The statements that a connection has prepared, each known by the address of its text. */
typedef struct {
    const char *sql[HR_SQLITE_MOST_PREPARED];
    sqlite3_stmt *statements[HR_SQLITE_MOST_PREPARED];
} hr_sqlite_prepared;

void hr_sqlite_finalize(hr_sqlite_prepared *self);

typedef struct {
    hr_engine engine;
    hr_sqlite_connection own;
    hr_sqlite_prepared prepared;
    int64_t most_rows; /* while it is short of room: how many jobs a commit may write, and claim */
} hr_sqlite_engine;

typedef struct {
    hr_sqlite_transaction on;
    hr_sqlite_prepared *prepared; /* the engine's statements, or else `callers` */
    hr_sqlite_prepared callers;   /* these last for one call on the caller's connection */
} hr_sqlite_jobs;

/* Each of these that can fail returns false, and says why in the call. */

/* Takes the write lock, and checks the tables' format. If this succeeds, hr_sqlite_jobs_end must
 * follow. */
bool hr_sqlite_jobs_begin(hr_sqlite_jobs *self, hr_engine *engine, hr_call *call);
bool hr_sqlite_jobs_end(hr_sqlite_jobs *self, bool well);

/* Runs a statement as hr_sqlite_run does, and keeps it prepared. `sql` must be a constant. */
bool hr_sqlite_find(hr_sqlite_jobs *self, const char *sql, const hr_parameter parameters[],
                    size_t count, hr_take_row take, void *context);

static inline bool hr_sqlite_do(hr_sqlite_jobs *self, const char *sql,
                                const hr_parameter parameters[], size_t count)
{
    return hr_sqlite_find(self, sql, parameters, count, NULL, NULL);
}

/* A change to some jobs, in forms for lists of 1, 20 and 500 ids. Each run of a statement opens
 * every index and copies each page that it touches, so jobs cost far less together. `start` ends
 * where a condition on the id can follow. */
typedef struct {
    const char *one, *few, *many;
} hr_sqlite_change;

enum { HR_SQLITE_FEW_IDS = 20, HR_SQLITE_MOST_IDS = 500 };
#define HR_FIVE(text) text "," text "," text "," text "," text
#define HR_TWENTY(text) HR_FIVE(text "," text "," text "," text)
#define HR_SQLITE_CHANGE(start)                                   \
    {                                                             \
        start " id = ?", start " id IN (" HR_TWENTY("?") ")",     \
            start " id IN (" HR_FIVE(HR_FIVE(HR_TWENTY("?"))) ")" \
    }

/* Makes the change to the jobs with these ids, of which there are 1 to HR_SQLITE_MOST_IDS. */
bool hr_sqlite_change_jobs(hr_sqlite_jobs *self, const hr_sqlite_change *sql,
                           const hr_parameter parameters[], size_t count, const int64_t ids[],
                           size_t id_count);

/* Whether the latest INSERT, UPDATE or DELETE changed any row. */
static inline bool hr_sqlite_changed_a_row(const hr_sqlite_jobs *self)
{
    return sqlite3_changes(self->on.use.db) > 0;
}

/* Both move the next id forward to the time in microseconds. hr_sqlite_take_id also uses up one id,
 * which HR_NEW_ID then gives. */
bool hr_sqlite_advance_ids(hr_sqlite_jobs *self);
bool hr_sqlite_take_id(hr_sqlite_jobs *self);

bool hr_sqlite_keep_reserve(hr_sqlite_jobs *self, hr_sqlite_growth growth);

/* Moves the ids forward to the time and makes the reserve, as a put does. That is for the sake of
 * other programs' inserts, and of the jobs in a file that came without a reserve. */
bool hr_sqlite_prepare_for_jobs(hr_engine *engine, hr_call *call);

/* The engine's `query`: see hr_engine_ops. */
bool hr_sqlite_query(hr_engine *engine, hr_call *call, hr_query *query);

#endif
