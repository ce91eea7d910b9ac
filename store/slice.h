/* One slice of upkeep, as a duty sees it: see upkeep.h. Call these with no lock held. */
#ifndef HORAE_STORE_SLICE_H
#define HORAE_STORE_SLICE_H

#include "store/store.h"

typedef struct {
    horae_store *store;
    hr_call call;   /* starts with only its deadline; says why the slice failed */
    bool has_more;  /* set by the duty: it needs another slice */
    bool woke_jobs; /* set by the duty: a batch may now find jobs */
} hr_slice;

/* Each function that takes a slice and returns a bool returns false if the slice has failed. */

bool hr_slice_query(hr_slice *self, hr_query *query);

/* Gives lack of memory as the reason why the slice failed, and returns false. */
bool hr_slice_lacks_memory(hr_slice *self);

/* A name from a row, kept to mark where the next slice goes on. Starts zeroed, and so empty. */
typedef struct {
    char *bytes;
    size_t size;
} hr_bookmark;

/* False if memory ran out. */
bool hr_bookmark_set(hr_bookmark *self, hr_value name);
void hr_bookmark_clear(hr_bookmark *self);
hr_value hr_bookmark_value(const hr_bookmark *self);

#endif
