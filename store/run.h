/* The part of horae_run_save that needs no run, so that the simulation can call it. */
#ifndef HORAE_STORE_RUN_H
#define HORAE_STORE_RUN_H

#include "store/store.h"

/* HORAE_TOO_LATE unless the job is running under the claim's fence. No lock is held. */
horae_status hr_save_progress(horae_store *store, const hr_claim *claim, const void *bytes,
                              size_t size);

#endif
