/* A batch's rescues and claims in PostgreSQL. store/sql/claim.h says which jobs it takes.
 *
 * While a batch's kinds have only plain jobs, no rule and nothing to rescue, it makes a *plain*
 * claim. That is one statement, and replicas make theirs side by side. Otherwise it makes a *full*
 * claim, under a lock that one batch at a time holds until it commits. So each sees the turns,
 * lanes and running jobs that the last one left. */
#ifndef HORAE_STORE_POSTGRES_CLAIM_H
#define HORAE_STORE_POSTGRES_CLAIM_H

#include "store/postgres/sessions.h"

typedef enum {
    HR_PG_NO_CLAIM,
    HR_PG_SMALL_CLAIM, /* a plain claim that costs less, but takes nothing if it finds much */
    HR_PG_LARGE_CLAIM, /* any other plain one */
    HR_PG_FULL_CLAIM,
} hr_pg_claim;

/* What a claim finds out about the jobs that are due. */
typedef struct {
    hr_batch *batch;
    bool needs_full; /* a plain claim would not do, and so took nothing if it was tried */
    bool is_large;   /* the jobs that it found are too much for a small claim */
    size_t bytes;    /* of the rows so far, to decide that */
} hr_pg_findings;

enum { HR_PG_MOST_CLAIM_STATEMENTS = 20 };

/* Adds the claim's statements and the commit, and returns the next statement. */
hr_pg_statement *hr_pg_add_claim(hr_pg_statement *next, hr_pg_claim claim, bool pooled,
                                 hr_pg_findings *findings);

#endif
