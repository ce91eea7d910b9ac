/* Looking for lost wake-ups. store/sql/lanes.h relies on triggers, which miss an INSERT OR
 * REPOSITION, a change while they are disabled, and a restore of only some tables. */
#ifndef HORAE_STORE_SWEEP_H
#define HORAE_STORE_SWEEP_H

#include "store/slice.h"

/* Where a sweep has come to. Starts zeroed, and hr_sweep_reset frees what it holds. */
typedef struct {
    size_t walk;
    bool has_position;
    hr_bookmark kind, name; /* the name is an order's or a group's */
    int64_t priority, is_last;
} hr_sweep;

/* Runs one slice of the sweep. It wakes each order and lane that it finds wrong, for a batch to put
 * right. */
bool hr_sweep_on(hr_slice *slice, hr_sweep *self);

void hr_sweep_reset(hr_sweep *self);

#endif
