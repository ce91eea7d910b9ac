/* One step of upkeep, as the duties see it: see upkeep.h. No lock is held for any of this. */
#ifndef HORAE_STORE_STEP_H
#define HORAE_STORE_STEP_H

#include "store/store.h"

typedef struct {
    horae_store *store;
    hr_call call;   /* starts with only its deadline; says why the step failed */
    bool has_more;  /* set by the duty: it needs another step */
    bool woke_jobs; /* set by the duty: a batch may now find jobs */
} hr_step;

/* Each function that takes a step and returns a bool returns false if the step has failed. */

bool hr_step_query(hr_step *self, hr_query *query);

/* Returns false. */
bool hr_step_lacks_memory(hr_step *self);

/* A name from a row, kept to mark where the next step goes on. Starts zeroed, and so empty. */
typedef struct {
    char *bytes;
    size_t size;
} hr_bookmark;

/* False if memory ran out. */
bool hr_bookmark_set(hr_bookmark *self, hr_value name);
void hr_bookmark_clear(hr_bookmark *self);
hr_value hr_bookmark_value(const hr_bookmark *self);

#endif
