#include "store/postgres/batch.h"

#include "store/postgres/claim.h"
#include "store/postgres/write.h"

/* Whether the batch's writes may let a job start that the batch does not claim itself. That happens
 * if it gives jobs back and claims none, or if it ends a run while `runs_hold_up` other jobs
 * through an order or a limit. */
static bool frees_jobs(const hr_batch *batch, bool runs_hold_up)
{
    for (const hr_write *each = batch->writes; each < batch->writes + batch->write_count; each++)
        if (runs_hold_up ? each->action != HR_RENEW
                         : each->action == HR_REQUEUE && batch->total == 0)
            return true;
    return false;
}

/* One batch. */
typedef struct {
    hr_pg_sessions *sessions;
    hr_pg_session *session;
    hr_call *call;
    hr_pg_findings findings;
    bool has_writes; /* that are still to be made */
} batching;

static bool commit(batching *self, hr_pg_claim claim)
{
    const hr_batch *const batch = self->findings.batch;
    hr_pg_session *const session = self->session;
    hr_pg_statement statements[HR_PG_MOST_TO_BEGIN + HR_PG_MOST_CLAIM_STATEMENTS + 2] = {0};
    hr_pg_statement *next = hr_pg_begin(statements, session, HR_PG_BY_INDEX, self->call);
    const bool has_lanes = claim == HR_PG_FULL_CLAIM || self->sessions->needs_full_claim;
    if (self->has_writes && !hr_pg_add_writes(next++, session->db, self->call, batch, has_lanes))
        return false;
    next = hr_pg_add_claim(next, claim, session->pooled, &self->findings);
    if (frees_jobs(batch, has_lanes))
        *next++ = HR_PG_NOTIFY;
    if (!hr_pg_transact(session, HR_PG_BY_INDEX, HR_PG_KEEP_PLANS, self->call, statements, next))
        return false;
    self->has_writes = false;
    return true;
}

/* Makes the writes and a full claim. If another batch keeps the lock too long, this makes only the
 * writes, because the leases must still be renewed. */
static bool claim_fully(batching *self)
{
    if (commit(self, HR_PG_FULL_CLAIM))
        return true;
    if (!self->call->busy || !self->session->db)
        return false;
    self->findings.batch->cut_short = self->findings.needs_full = true;
    return commit(self, HR_PG_NO_CLAIM);
}

/* Begins with the sort of claim that the last batch needed. If that sort will not do, it claims
 * nothing, and another commit follows with the next sort. */
static bool write_and_claim(batching *self)
{
    const hr_pg_findings *const found = &self->findings;
    const bool tries_small = !self->sessions->claims_are_large;
    if (self->sessions->needs_full_claim)
        return claim_fully(self);
    if (tries_small && !commit(self, HR_PG_SMALL_CLAIM))
        return false;
    if ((!tries_small || found->is_large) && !commit(self, HR_PG_LARGE_CLAIM))
        return false;
    found->batch->cut_short = found->needs_full && found->batch->is_narrow;
    return !found->needs_full || found->batch->is_narrow || claim_fully(self);
}

bool hr_pg_batch(hr_pg_sessions *sessions, hr_call *call, hr_batch *batch)
{
    batching self = {.sessions = sessions,
                     .session = hr_pg_take(sessions, HR_PG_BATCH, call),
                     .call = call,
                     .findings = {.batch = batch},
                     .has_writes = batch->write_count > 0};
    if (!self.session)
        return false;
    const bool claims = batch->cursor_count > 0 && batch->total > 0;
    const bool well = claims ? write_and_claim(&self) : commit(&self, HR_PG_NO_CLAIM);
    if (claims && well) {
        sessions->needs_full_claim = self.findings.needs_full;
        sessions->claims_are_large = self.findings.is_large;
        batch->all_plain = !self.findings.needs_full;
    }
    hr_pg_leave(self.session);
    return well;
}
