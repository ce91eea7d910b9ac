/* What a replica writes about itself: that it is alive, and its tallies. */
#ifndef HORAE_STORE_NOTES_H
#define HORAE_STORE_NOTES_H

#include "store/slice.h"
#include "store/tallies.h"

typedef struct {
    int64_t id;
    int64_t since; /* in microseconds */
    char host[256];
    bool is_noted; /* horae_replicas may have rows of it */
} hr_identity;

void hr_identity_init(hr_identity *self, const horae_store *store);

/* hr_note_replica also deletes the rows of replicas that have long been silent. */
bool hr_note_replica(hr_slice *slice, hr_identity *self);
bool hr_note_departure(hr_slice *slice, const hr_identity *self);

bool hr_write_tallies(hr_slice *slice, const hr_identity *self, hr_tallies *tallies);

#endif
