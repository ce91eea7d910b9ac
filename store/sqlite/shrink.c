#include "store/sqlite/shrink.h"

#include <inttypes.h>
#include <stdio.h>

#include "store/sqlite/jobs.h"

/* clang-format off */

/* How many pages to give back now: at most 1 MiB of them. 1 MiB and an eighth of the file stay free
 * for the jobs to come, so that a steady load does not shrink and grow it over and over. */
static const char count_spare_pages[] =
    "SELECT min(freelist_count - page_count / 8 - step, step)"
    " FROM pragma_freelist_count, pragma_page_count, pragma_auto_vacuum,"
    "   (SELECT (1 << 20) / page_size AS step FROM pragma_page_size)"
    " WHERE auto_vacuum = 2";

/* clang-format on */

static bool give_back(hr_engine *engine, hr_call *call, int64_t pages)
{
    char sql[60];
    (void)snprintf(sql, sizeof sql, "PRAGMA incremental_vacuum(%" PRId64 ")", pages);
    hr_sqlite_jobs self;
    if (!hr_sqlite_jobs_begin(&self, engine, call))
        return false;
    self.on.changes = -1; /* no row changes, but there is something to commit */
    return hr_sqlite_jobs_end(&self, hr_sqlite_execute(&self.on.use, sql));
}

/* With a write-ahead log, the file gets shorter only at a checkpoint. */
bool hr_sqlite_shrink(hr_engine *engine, hr_call *call, bool *has_more)
{
    hr_sqlite_connection *const own = &((hr_sqlite_engine *)engine)->own;
    hr_sqlite_use use = hr_sqlite_transaction_for(own, call).use;
    int64_t pages;
    if (!hr_sqlite_ask(&use, count_spare_pages, &pages) ||
        (pages > 0 && !give_back(engine, call, pages)))
        return false;
    if (pages > 0 && own->file.log_inode != 0)
        hr_sqlite_checkpoint(&own->file, own->db, &own->guard, call->deadline);
    *has_more = pages > 0;
    return true;
}
