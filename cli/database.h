/* The one store that the command works on. Where a function cannot go on, it says why and exits. */
#ifndef HORAE_CLI_DATABASE_H
#define HORAE_CLI_DATABASE_H

#include <horae/store.h>

/* Opens a file or connects to a server. The store is closed at exit. */
horae_store *open_database(const char *name, bool create);

/* Its two steps, for a caller that outlives a failure to open. Only the first exits, if `name` is
 * neither a connection string nor a file that could be opened. */
bool names_a_server(const char *name, bool create);
horae_status try_database(const char *name, bool is_server, const horae_store_options *options,
                          horae_store **store);

/* What to add to the library's message about what the command can do for it. Mostly empty. */
const char *advice_on(const char *message);

/* For the status of a call on the store. False for HORAE_TOO_LATE, and true for HORAE_OK. */
bool check(horae_status status);

/* The job with this id, to be freed; or NULL, once it has said that there is none. */
horae_stored_info *find_job(horae_store *store, uint64_t id, bool with_payload);

/* The job's last runs, to be freed. A schedule's are found by its key, since a change of schedule
 * gives it a new id. */
horae_stored_run *find_runs(horae_store *store, const horae_stored_info *info, size_t limit,
                            size_t *count);

/* These call `visit` for all that match, a page at a time, and stop early if stdout has failed. A
 * job has only the filter's `preview` of its payload. The first returns how many there were. */
size_t visit_jobs(horae_store *store, horae_store_filter filter,
                  void (*visit)(void *context, const horae_stored_info *job), void *context);
void visit_runs(horae_store *store, horae_store_filter filter,
                void (*visit)(void *context, const horae_stored_run *run), void *context);

#endif
