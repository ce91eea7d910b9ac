/* The SQLite engine's statements about jobs, and the transactions that run them. */
#ifndef HORAE_STORE_SQLITE_JOBS_H
#define HORAE_STORE_SQLITE_JOBS_H

#include "store/sqlite/connection.h"

/* A blob's length is known without reading it. That of text is in characters. */
#define HR_PAYLOAD_SIZE                                         \
    "CASE typeof(j.payload) WHEN 'blob' THEN length(j.payload)" \
    " ELSE length(CAST(j.payload AS BLOB)) END"
#include "store/sql.h"

enum { HR_SQLITE_STATEMENTS = 15 };

typedef struct {
    hr_engine engine;
    hr_sqlite_connection own;
    sqlite3_stmt *prepared[HR_SQLITE_STATEMENTS];
    int64_t most_rows; /* while it is short of room: how many jobs a commit may write, and claim */
} hr_sqlite_engine;

/* As in hr_engine_ops. */
bool hr_sqlite_put(hr_engine *engine, hr_call *call, const hr_put puts[], size_t count);
bool hr_sqlite_batch(hr_engine *engine, hr_call *call, hr_batch *batch);
bool hr_sqlite_complete(hr_engine *engine, hr_call *call, hr_write *write, int64_t lease);
bool hr_sqlite_query(hr_engine *engine, hr_call *call, hr_query *query);

/* Moves the ids forward to the time and makes the reserve, as a put does. That is for the sake of
 * other programs' inserts, and of the jobs in a file that came without a reserve. */
bool hr_sqlite_prepare_for_jobs(hr_engine *engine, hr_call *call);

#endif
