/* What a replica's threads do on database connections of their own. Any failure ends the thread's
 * transaction, and gives false. */
#ifndef HORAE_TESTS_STORE_LEDGER_APPLICATION_H
#define HORAE_TESTS_STORE_LEDGER_APPLICATION_H

#include "tests/store/ledger/ledger.h"

/* Once, before the rest. */
void application_start(void);

/* Ends the process, which fails the test. */
__attribute__((noreturn, format(printf, 1, 2))) void breach(const char *format, ...);

/* As database_run. */
bool ask(const char *statement, char first[LONGEST_VALUE]);

bool begin_transaction(void);
bool put_in_transaction(horae_store *store, const horae_stored_job jobs[], size_t count);
bool complete_in_transaction(horae_run *run);

/* Completes the job and commits, with a trap on each side of the commit. */
bool commit_completion(horae_run *run);

/* Stops the process if the trap is set here. */
void pass_trap(trap here);

static inline uint64_t number_of(const horae_run *run)
{
    uint64_t number;
    memcpy(&number, horae_run_stored(run)->job.payload, sizeof number);
    return number;
}

#endif
