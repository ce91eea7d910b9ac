/* What a handler can ask of its stored job, and do to it. */
#include "store/run.h"

#include "store/database.h"
#include "store/dispatch.h"

const horae_stored_info *horae_run_stored(const horae_run *run)
{
    const hr_claim *const claim = hr_claim_of_attempt(hr_attempt_of_run(run));
    return claim ? &claim->info : NULL;
}

horae_status horae_store_complete_(horae_run *run, const void *ops, void *db)
{
    hr_claim *const claim = hr_claim_of_attempt(hr_attempt_of_run(run));
    horae_store *const store = claim ? hr_store_of(claim) : NULL;
    horae_status status = hr_check_connection(store, ops, db, true);
    if (status != HORAE_OK || !store)
        return status;
    hr_lock(&store->lock);
    const bool holds = claim->state != HR_CLAIM_LOST;
    const bool completed_before = claim->completing;
    const int64_t began = claim->since;
    claim->completing |= holds;
    hr_unlock(&store->lock);
    if (!holds)
        return HORAE_TOO_LATE;
    hr_write write =
        hr_claim_completion(claim, hr_clock_now(store->clock) - began, hr_store_time(store));
    status = hr_database_complete(store, db, &write);
    if (status == HORAE_OK && write.result != HR_LOST)
        return HORAE_OK;
    hr_lock(&store->lock);
    claim->completing = completed_before;
    hr_unlock(&store->lock);
    return status == HORAE_OK ? HORAE_TOO_LATE : status;
}

horae_status hr_save_progress(horae_store *store, const hr_claim *claim, const void *bytes,
                              size_t size)
{
    static const char save[] =
        "UPDATE horae_jobs SET saved = nullif(:saved, :nothing), saved_slot = :slot"
        " WHERE id = :id AND fence = :fence AND state = 'running'";
    const hr_parameter parameters[] = {
        {":saved", {.type = HR_BYTES, .bytes = bytes, .size = size}},
        {":nothing", {.type = HR_BYTES}},
        {":slot", hr_integer(hr_to_micros(claim->attempt.plan.tick))},
        {":id", hr_integer(claim->write.id)},
        {":fence", hr_integer(claim->write.fence)}};
    hr_query query = {HR_STATEMENTS({.sql = save}), .parameters = parameters,
                      .parameter_count = sizeof parameters / sizeof *parameters, .writes = true};
    const horae_status status = hr_database_query(store, &query, HR_NEVER);
    return status == HORAE_OK && !hr_query_changed(&query) ? HORAE_TOO_LATE : status;
}

horae_status horae_run_save(horae_run *run, const void *bytes, size_t size)
{
    const hr_claim *const claim = hr_claim_of_attempt(hr_attempt_of_run(run));
    horae_store *const store = claim ? hr_store_of(claim) : NULL;
    const horae_status status = hr_check_store(store);
    if (status != HORAE_OK || !store)
        return status;
    if (size > HORAE_STORE_MAX_SAVED || (size > 0 && !bytes))
        return hr_complain(&store->options, HORAE_INVALID, "cannot save progress: %s",
                           bytes ? "it must be at most 64 KiB" : "a size needs bytes");
    hr_lock(&store->lock);
    const bool holds = claim->state != HR_CLAIM_LOST;
    hr_unlock(&store->lock);
    return holds ? hr_save_progress(store, claim, bytes, size) : HORAE_TOO_LATE;
}
