/* Putting stored jobs. */
#include <stdlib.h>

#include "store/database.h"

static horae_status plan_cron(const horae_store *store, size_t index, hr_put *put)
{
    horae_cron *cron;
    horae_cron_error error;
    horae_wall_time first;
    const horae_status status = hr_parse_stored_cron(put->job, &cron, &error);
    if (status != HORAE_OK)
        return hr_complain(&store->options, status, "cannot put job %zu: %s", index, error.message);
    const bool fires = horae_cron_next(cron, (horae_wall_time){hr_store_time(store)}, &first);
    horae_cron_destroy(cron);
    if (!fires)
        return hr_complain(&store->options, HORAE_INVALID,
                           "cannot put job %zu: its cron has no fire time left", index);
    put->due = hr_to_micros(first.unix_ns);
    return HORAE_OK;
}

static horae_status plan_put(const horae_store *store, const horae_stored_job *job, size_t index,
                             hr_put *put)
{
    const char *const problem = hr_check_job(job);
    if (problem)
        return hr_complain(&store->options, HORAE_INVALID, "cannot put job %zu: %s", index,
                           problem);
    const bool at = job->at.unix_ns != 0;
    *put = (hr_put){.job = job,
                    .due = hr_to_micros(at ? job->at.unix_ns : hr_max(job->delay.ns, 0)),
                    .relative = !at && !job->cron,
                    .period = hr_to_micros(job->period.ns)};
    return job->cron ? plan_cron(store, index, put) : HORAE_OK;
}

static void clear_ids(const horae_stored_job jobs[], size_t count)
{
    for (size_t i = 0; jobs && i < count; i++)
        if (jobs[i].id)
            *jobs[i].id = 0;
}

/* `status` is that of the caller's own checks. */
static horae_status put_on(horae_status status, horae_store *store, void *db,
                           const horae_stored_job jobs[], size_t count, const char *whole_kind)
{
    clear_ids(jobs, count);
    if (status != HORAE_OK || (count == 0 && !whole_kind))
        return status;
    if (count > 0 && !jobs)
        return hr_complain(&store->options, HORAE_INVALID, "cannot put jobs: there are none");
    hr_put *const puts = calloc(count > 0 ? count : 1, sizeof *puts);
    if (!puts)
        return HORAE_NO_MEMORY;
    for (size_t i = 0; i < count && status == HORAE_OK; i++)
        status = plan_put(store, &jobs[i], i, &puts[i]);
    if (status == HORAE_OK)
        status = hr_database_put(store, db, puts, count, whole_kind);
    if (status != HORAE_OK)
        clear_ids(jobs, count);
    free(puts);
    return status;
}

horae_status horae_store_put(horae_store *store, const horae_stored_job jobs[], size_t count)
{
    return put_on(hr_check_store(store), store, NULL, jobs, count, NULL);
}

horae_status horae_store_put_(horae_store *store, const void *ops, void *db,
                              const horae_stored_job jobs[], size_t count)
{
    return put_on(hr_check_connection(store, ops, db, false), store, db, jobs, count, NULL);
}

static horae_status check_schedules(const horae_store *store, const char *kind,
                                    const horae_stored_job jobs[], size_t count)
{
    const horae_status status = hr_check_store(store);
    if (status != HORAE_OK)
        return status;
    if (hr_check_kind(kind))
        return hr_complain(&store->options, HORAE_INVALID, "cannot set schedules: %s",
                           hr_check_kind(kind));
    for (size_t i = 0; jobs && i < count; i++) {
        if (!jobs[i].kind || strcmp(jobs[i].kind, kind) != 0)
            return hr_complain(&store->options, HORAE_INVALID,
                               "cannot set schedules: job %zu is not of the kind %s", i, kind);
        if (!jobs[i].cron && jobs[i].period.ns == 0)
            return hr_complain(&store->options, HORAE_INVALID,
                               "cannot set schedules: job %zu has no cron or period", i);
    }
    return HORAE_OK;
}

horae_status horae_store_set_schedules(horae_store *store, const char *kind,
                                       const horae_stored_job jobs[], size_t count)
{
    return put_on(check_schedules(store, kind, jobs, count), store, NULL, jobs, count, kind);
}
