/* A *parcel* is a job that has a priority, an order or a group. Its number is its payload.
 *
 * A frozen process may begin a run long after it has lost the lease, so two runs that overlap prove
 * nothing. Each check here holds however late a run is:
 *
 *     order        no parcel first starts between another's first start and its first success,
 *                  nor before one that was acknowledged before its own put began
 *     last         it first starts after each member's first success
 *     limits       by the leases that a handler sees in one snapshot of the table
 *     rate, pause  by the times of the claims, which handlers read from their rows
 *     priority     among parcels that fall due together, once they were all acknowledged
 *     progress     a run whose save counts was given every save that counted before
 *     history      in one snapshot, it has as many failures as the row has attempts */
#ifndef HORAE_TESTS_STORE_LEDGER_PARCELS_H
#define HORAE_TESTS_STORE_LEDGER_PARCELS_H

#include "tests/store/ledger/ledger.h"

/* LEFT has a limit, and RIGHT is paused at times. Only RANKED is judged by its priorities. */
enum { LEFT, RIGHT, RANKED, PARCEL_KINDS };

/* NARROW has a limit, and METERED has a rate and is paused at times. Each import is a group too. */
enum { NO_GROUP, NARROW, METERED, PARCEL_GROUPS };

enum { ORDERS = 8, KIND_LIMIT = 3, GROUP_LIMIT = 2, SPACING_MS = 20, BURST = 3 };

extern const char *const parcel_kinds[PARCEL_KINDS], *const parcel_groups[PARCEL_GROUPS];

/* ---- parcels.c: in a replica ---- */

void put_parcels(horae_store *store, uint64_t *dice);
int run_parcel(void *store, horae_run *run);

/* ---- parcels_audit.c: in the test. These assert ---- */

void limit_parcels(horae_store *store);

/* Of the group, or else of the kind. The second first checks that the pause has held. */
void pause_parcels(horae_store *store, bool of_group);
void resume_parcels(horae_store *store, bool of_group);

/* Before any dead job is retried. A parcel that has died has given up its turn. */
void note_revival(horae_store *store, uint64_t id);

bool every_check_has_judged(void);

/* Once the table has no parcel left. */
void audit_parcels(void);

#endif
