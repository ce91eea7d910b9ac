#include "tests/store/ledger/application.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_key_t own_connection;

static void disconnect(void *db)
{
    if (db)
        database_disconnect(db);
}

void application_start(void)
{
    pthread_key_create(&own_connection, disconnect);
}

void breach(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fputc('\n', stderr);
    abort();
}

/* Ends this thread's transaction, however it stands. Returns false. */
static bool hang_up(void)
{
    disconnect(pthread_getspecific(own_connection));
    pthread_setspecific(own_connection, NULL);
    return false;
}

bool ask(const char *statement, char first[LONGEST_VALUE])
{
    if (!pthread_getspecific(own_connection))
        pthread_setspecific(own_connection, database_connect(books->database));
    connection *const db = pthread_getspecific(own_connection);
    return (db && database_run(db, statement, first)) || hang_up();
}

bool begin_transaction(void)
{
    return ask(database_is_postgres ? "BEGIN" : "BEGIN IMMEDIATE", NULL);
}

bool put_in_transaction(horae_store *store, const horae_stored_job jobs[], size_t count)
{
    return database_put(store, pthread_getspecific(own_connection), jobs, count) == HORAE_OK ||
           hang_up();
}

bool complete_in_transaction(horae_run *run)
{
    return database_complete(run, pthread_getspecific(own_connection)) == HORAE_OK || hang_up();
}

void pass_trap(trap here)
{
    if (atomic_compare_exchange_strong(&books->trap, &here, NO_TRAP))
        (void)raise(SIGSTOP);
}

bool commit_completion(horae_run *run)
{
    if (!complete_in_transaction(run))
        return false;
    pass_trap(BEFORE_COMMIT);
    const bool committed = ask("COMMIT", NULL);
    pass_trap(AFTER_COMMIT);
    return committed;
}
