#include "cli/database.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/escape.h"
#include "cli/messages.h"
#include "cli/values.h"

#ifndef WITHOUT_POSTGRES
#include <horae/postgres.h>
#endif
#ifndef WITHOUT_SQLITE
#include <horae/sqlite.h>
#endif

static horae_store *opened;
static char last_error[4096];

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

const char *advice_on(const char *message)
{
    return strstr(message, "has no horae tables")
               ? "; if it is the right one, the command 'init' makes them"
           : strstr(message, "have not been migrated")
               ? "; the command 'init' does that, and older versions then start no job"
               : "";
}

/* Saves the library's error message, for exit_with_error to print. When a put fails, the library
 * names the job by its index in the batch. The user would read that as an id, so it is removed. */
static void keep_error(void *context, const char *message)
{
    static const char numbered[] = "cannot put job 0: ";
    (void)context;
    if (starts_with(message, numbered))
        message += strlen(numbered);
    (void)snprintf(last_error, sizeof last_error, "%s%s", message, advice_on(message));
}

/* Prints the saved error and exits. The library has already escaped its message, but for UTF-8, and
 * the locale may use another encoding. So the message is escaped again, except for its
 * backslashes. */
static _Noreturn void exit_with_error(horae_status status)
{
    (void)fputs("horae-jobs: ", stderr);
    for (const char *at = *last_error ? last_error : horae_status_string(status); *at;) {
        const size_t length = strcspn(at, "\\");
        write_escaped(stderr, at, length, SIZE_MAX);
        at += length;
        if (*at)
            (void)fputc(*at++, stderr);
    }
    (void)fputc('\n', stderr);
    exit(status == HORAE_INVALID ? BAD_USAGE : FAILED);
}

bool check(horae_status status)
{
    if (status != HORAE_OK && status != HORAE_TOO_LATE)
        exit_with_error(status);
    return status == HORAE_OK;
}

/* ---- opening ---- */

/* A connection string is a URI, or starts with a setting's name and an equals sign. */
static bool is_connection_string(const char *name)
{
    const size_t word = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_ ");
    return starts_with(name, "postgresql://") || starts_with(name, "postgres://") ||
           (word > 0 && name[word] == '=');
}

#ifdef WITHOUT_POSTGRES
static horae_status open_server(const char *name, const horae_store_options *options,
                                horae_store **store)
{
    (void)name, (void)options, (void)store;
    exit((int)complain(FAILED, "this copy was built without PostgreSQL"));
}
#else
static horae_status open_server(const char *name, const horae_store_options *options,
                                horae_store **store)
{
    /* Only the ends are trimmed, since a password may have any space inside it. */
    char *const trimmed = allocated(strdup(name + strspn(name, " \t\r\n")));
    for (size_t end = strlen(trimmed); end > 0 && strchr(" \t\r\n", trimmed[end - 1]);)
        trimmed[--end] = '\0';
    const horae_status status = horae_postgres_open(trimmed, options, store);
    free(trimmed);
    return status;
}
#endif

static horae_status open_file(const char *path, const horae_store_options *options,
                              horae_store **store)
{
#ifdef WITHOUT_SQLITE
    (void)path, (void)options, (void)store;
    exit((int)complain(FAILED, "this copy was built without SQLite"));
#else
    return horae_sqlite_open(path, options, store);
#endif
}

/* Checks a name that is not a connection string, after `stat` has failed on it with `error`.
 * Returns only if `create` is set and the name is fit for a new file; otherwise it exits. */
static void check_missing_file(const char *name, int error, bool create)
{
    const bool is_path = starts_with(name, "/") || starts_with(name, "./");
    if (!*name)
        refuse("the name of the database is empty");
    if (may_hold_password(name) && !is_path)
        refuse("the database is neither a file that exists nor a connection string: give a plain "
               "path, postgresql://host/name or 'host=... dbname=...'");
    if (create && has_outer_space(name))
        refuse("the path %s starts or ends with space", quoted(name));
    if (!create)
        exit((int)complain(FAILED, "cannot open %s: %s", quoted(name), strerror(error)));
}

static void close_database(void)
{
    horae_store_close(opened, HORAE_FOREVER);
}

bool names_a_server(const char *name, bool create)
{
    struct stat file;
    const int error = stat(name, &file) == 0 ? 0 : errno;
    const bool is_server = error && is_connection_string(name + strspn(name, " \t\r\n"));
    if (error && !is_server)
        check_missing_file(name, error, create);
    if (!error && !S_ISREG(file.st_mode))
        exit((int)complain(FAILED, "cannot open %s: it is %s", quoted(name),
                           S_ISDIR(file.st_mode) ? "a directory" : "not a regular file"));
    return is_server;
}

horae_status try_database(const char *name, bool is_server, const horae_store_options *options,
                          horae_store **store)
{
    return is_server ? open_server(name, options, store) : open_file(name, options, store);
}

horae_store *open_database(const char *name, bool create)
{
    const horae_store_options options = {
        .must_exist = !create, .keep_format = !create, .on_error = keep_error};
    check(try_database(name, names_a_server(name, create), &options, &opened));
    (void)atexit(close_database);
    return opened;
}

/* ---- reading jobs ---- */

horae_stored_info *find_job(horae_store *store, uint64_t id, bool with_payload)
{
    const horae_store_filter filter = {.id = id, .without_payloads = !with_payload};
    horae_stored_info *job;
    size_t count;
    check(horae_store_find(store, &filter, &job, &count));
    if (count == 1)
        return job;
    free(job);
    complain(NO_SUCH_JOB, "there is no job %" PRIu64, id);
    return NULL;
}

horae_stored_run *find_runs(horae_store *store, const horae_stored_info *info, size_t limit,
                            size_t *count)
{
    const bool by_key = info->job.key && (info->job.cron || info->job.period.ns != 0);
    const horae_store_filter filter = {.kind = info->job.kind,
                                       .key = by_key ? info->job.key : NULL,
                                       .id = by_key ? 0 : info->id,
                                       .limit = limit};
    horae_stored_run *runs;
    const horae_status status = horae_store_history(store, &filter, &runs, count);
    if (status != HORAE_INVALID) /* another program stored a name that no replica can have run */
        check(status);
    return runs;
}

/* Returns how many rows to read next. A page of rows takes a few megabytes at most, since whole
 * payloads are not read. */
static size_t page_size(size_t limit, size_t done)
{
    enum { PAGE = 1000 };
    return limit != 0 && limit - done < PAGE ? limit - done : PAGE;
}

size_t visit_jobs(horae_store *store, horae_store_filter filter,
                  void (*visit)(void *context, const horae_stored_info *job), void *context)
{
    const size_t limit = filter.limit;
    size_t done = 0;
    filter.without_payloads = true;
    for (bool more = true; more && (filter.limit = page_size(limit, done)) > 0;) {
        horae_stored_info *jobs;
        size_t count;
        check(horae_store_find(store, &filter, &jobs, &count));
        for (size_t i = 0; i < count; i++) {
            filter.after = jobs[i].id;
            visit(context, &jobs[i]);
        }
        done += count;
        more = count == filter.limit && !ferror(stdout);
        free(jobs);
    }
    return done;
}

void visit_runs(horae_store *store, horae_store_filter filter,
                void (*visit)(void *context, const horae_stored_run *run), void *context)
{
    const size_t limit = filter.limit;
    horae_stored_run *before = NULL;
    size_t done = 0;
    for (bool more = true; more && (filter.limit = page_size(limit, done)) > 0;) {
        horae_stored_run *runs;
        size_t count;
        check(horae_store_history(store, &filter, &runs, &count));
        for (size_t i = 0; i < count; i++) {
            filter.after_run = &runs[i];
            visit(context, &runs[i]);
        }
        done += count;
        more = count == filter.limit && !ferror(stdout);
        free(before);
        before = runs;
    }
    free(before);
}
