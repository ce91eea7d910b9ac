/* The one store that the command works on. Where a function cannot go on, it says why and exits. */
#ifndef HORAE_CLI_DATABASE_H
#define HORAE_CLI_DATABASE_H

#include <horae/store.h>

/* Opens a file or connects to a server. The store is closed at exit. */
horae_store *open_database(const char *name, bool create);

/* The two steps of open_database, for a caller that carries on if the database cannot be opened.
 * names_a_server exits if `name` is neither a connection string nor a file that could be opened.
 * try_database returns its failure as a status. */
bool names_a_server(const char *name, bool create);
horae_status try_database(const char *name, bool is_server, const horae_store_options *options,
                          horae_store **store);

/* Returns advice to append to an error message from the library: the command that would fix the
 * error. For most messages it returns "". */
const char *advice_on(const char *message);

/* Checks the status of a call on the store. Returns true for HORAE_OK and false for HORAE_TOO_LATE.
 * For any other status it prints the error and exits. */
bool check(horae_status status);

/* Returns the job with this id, which the caller frees. If there is none, says so on stderr and
 * returns NULL. */
horae_stored_info *find_job(horae_store *store, uint64_t id, bool with_payload);

/* Returns the job's last runs, which the caller frees. A recurring job's runs are found by its key,
 * since a change of schedule gives the job a new id. */
horae_stored_run *find_runs(horae_store *store, const horae_stored_info *info, size_t limit,
                            size_t *count);

/* These call `visit` for each job or run that matches. They read a page at a time, and stop early
 * if writing to stdout has failed. Only the first `filter.preview` bytes of a job's payload are
 * read. visit_jobs returns how many jobs it visited. */
size_t visit_jobs(horae_store *store, horae_store_filter filter,
                  void (*visit)(void *context, const horae_stored_info *job), void *context);
void visit_runs(horae_store *store, horae_store_filter filter,
                void (*visit)(void *context, const horae_stored_run *run), void *context);

#endif
