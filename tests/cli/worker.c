/* Runs one job of the kind "echo", and writes its payload to stdout: worker ENGINE DATABASE RESULT.
 * A RESULT of "fail" leaves the job dead. */
#include <horae/horae.h>
#include <horae/postgres.h>
#include <horae/sqlite.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

static sem_t ran;

static int echo(void *result, horae_run *run)
{
    const horae_stored_job *const job = &horae_run_stored(run)->job;
    const bool written = fwrite(job->payload, 1, job->size, stdout) == job->size;
    horae_run_explain(run, "as it was told to");
    horae_run_no_retry(run);
    sem_post(&ran);
    return written && strcmp(result, "fail") != 0 ? 0 : 42;
}

int main(int argc, char *argv[])
{
    horae_store_options options = {.must_exist = true};
    horae_store *store;
    if (argc != 4 || sem_init(&ran, 0, 0) != 0 ||
        horae_scheduler_create(NULL, &options.scheduler) != HORAE_OK)
        return 1;
    horae_status status = strcmp(argv[1], "sqlite") == 0
                              ? horae_sqlite_open(argv[2], &options, &store)
                              : horae_postgres_open(argv[2], &options, &store);
    if (status == HORAE_OK)
        status = horae_store_handle(store, (horae_task){.name = "echo", .fn = echo, .arg = argv[3]},
                                    NULL);
    if (status == HORAE_OK)
        sem_wait(&ran);
    horae_store_close(store, HORAE_FOREVER);
    horae_scheduler_destroy(options.scheduler);
    return status != HORAE_OK;
}
