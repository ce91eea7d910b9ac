/* Trouble with an SQLite file: full, locked, read-only, damaged, gone, or no database at all. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/store/outage.h"
#include "tests/store/sqlite/files.h"

/* Only while no connection is open, since closing a file drops the process's locks on it. */
static void write_file(const char *mode, long offset, const void *bytes, size_t size)
{
    FILE *const file = fopen(database_name(), mode);
    assert_non_null(file);
    assert_int_equal(fseek(file, offset, SEEK_SET), 0);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

typedef struct {
    char bytes[1 << 18];
    size_t size;
} contents;

static void read_file(contents *into)
{
    FILE *const file = fopen(database_name(), "r");
    assert_non_null(file);
    into->size = fread(into->bytes, 1, sizeof into->bytes, file);
    assert_true(feof(file));
    assert_int_equal(fclose(file), 0);
}

static void assert_file_is(const contents *before)
{
    static contents after;
    read_file(&after);
    assert_int_equal(after.size, before->size);
    assert_memory_equal(after.bytes, before->bytes, after.size);
}

static const char *refusal(const char *path)
{
    return refusal_to_open(path, (horae_store_options){0}, HORAE_STORE_FAILED);
}

static void assert_refused_and_left(const char *cause)
{
    static contents before;
    read_file(&before);
    const char *const message = refusal(database_name());
    assert_mentions(message, cause);
    assert_mentions(message, database_name());
    assert_file_is(&before);
    assert_true(size_of(beside("-wal")) < 0 && size_of(beside("-journal")) < 0);
}

static void make_file_with_a_job(void)
{
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k");
    close_replica(one, NOW);
}

static void a_file_that_is_no_database_is_left_as_it_is(void **state)
{
    (void)state;
    static char text[5000];
    memset(text, '7', sizeof text);
    const size_t sizes[] = {sizeof text, 20, 1}; /* SQLite takes one byte for an empty file */
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        write_file("w", 0, text, sizes[i]);
        assert_refused_and_left("not a database");
    }
}

static void a_newer_file_is_left_as_it_is(void **state)
{
    (void)state;
    make_file_with_a_job();
    connection *const db = database_connect(database_name());
    assert_true(database_run(db, "UPDATE horae_schema SET version = 3", NULL));
    database_disconnect(db);
    assert_refused_and_left("newer format");
}

static void a_path_that_cannot_hold_jobs_says_why(void **state)
{
    (void)state;
    assert_mentions(refusal(":memory:"), "not a file");
    assert_mentions(refusal(rig_folder()), "Is a directory");
    assert_mentions(refusal_to_open(database_name(), (horae_store_options){.must_exist = true},
                                    HORAE_STORE_FAILED),
                    "No such file");
    assert_int_equal(size_of(database_name()), -1);
    char deep[500] = "";
    for (size_t i = 0; i + 1 < sizeof deep - strlen(database_name()) - 20; i++)
        deep[i] = i % 50 ? 'd' : '/';
    assert_mentions(refusal(beside(deep)), "No such file");
}

static void a_damaged_file_is_reported_and_left_as_it_is(void **state)
{
    (void)state;
    static contents whole, damaged;
    static char junk[4096];
    memset(junk, 0xee, sizeof junk);
    make_file_with_a_job();
    read_file(&whole);
    write_file("w", 0, whole.bytes, whole.size / 2);
    assert_refused_and_left("malformed");

    write_file("w", 0, whole.bytes, whole.size);
    write_file("r+", 2 * sizeof junk, junk, sizeof junk); /* the third page, which has the jobs */
    read_file(&damaged);
    replica *const one = DEFAULT_REPLICA;
    HANDLE(one, "k", new_log(NULL, false), PLAINLY);
    assert_eventually(one->errors == 1);
    assert_mentions(last_message(one), "malformed");
    assert_status(horae_store_put(one->store, JOB(.kind = "k"), 1), HORAE_STORE_FAILED);
    close_replica(one, NOW);
    assert_int_equal(one->errors, 1);
    assert_file_is(&damaged);
}

static void a_read_only_file_can_be_listed_but_not_changed(void **state)
{
    (void)state;
    enum { NOBODY = 65534 };
    make_file_with_a_job();
    assert_int_equal(chmod(rig_folder(), 0777) | chmod(database_name(), 0444), 0);
    setfsuid(NOBODY); /* this has an effect only for root, who could write to any file */
    replica *const one = DEFAULT_REPLICA;
    const horae_status status = horae_store_put(one->store, JOB(.kind = "k"), 1);
    setfsuid(geteuid());
    assert_int_equal(chmod(rig_folder(), 0700), 0);
    assert_status(status, HORAE_STORE_FAILED);
    assert_mentions(last_message(one), "readonly");
    horae_stored_count *counts;
    size_t count;
    assert_ok(horae_store_counts(one->store, &counts, &count));
    assert_true(count == 1 && counts->waiting == 1);
    free(counts);
}

static void limit_files(rlim_t size)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = size < limit.rlim_max ? size : limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

/* With room for a part of the next commit. */
static void fill_disk(void)
{
    (void)signal(SIGXFSZ, SIG_IGN);
    limit_files((rlim_t)size_of(beside("-wal")) + 1000);
}

static void free_disk(void)
{
    limit_files(RLIM_INFINITY);
}

static void a_full_disk_is_an_outage(void **state)
{
    (void)state;
    assert_rides_out(fill_disk, free_disk, "File too large");
    assert_string_equal(sql_text("PRAGMA integrity_check"), "ok");
}

static void move_away(void)
{
    assert_int_equal(rename(database_name(), beside(".moved")), 0);
}

static void move_back(void)
{
    assert_int_equal(rename(beside(".moved"), database_name()), 0);
}

/* SQLite would go on taking jobs that no later process could find. */
static void a_file_that_is_gone_is_an_outage(void **state)
{
    (void)state;
    free_disk();
    assert_rides_out(move_away, move_back, "moved or deleted");
}

static void a_call_waits_for_a_lock_only_until_its_deadline(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("BEGIN IMMEDIATE");
    assert_mentions(put_within(one, horae_ms(20)), "database is locked");
    sql("ROLLBACK");
    PUT(one, .kind = "k");
    assert_int_equal(count_jobs("true"), 1);
}

static void a_lock_that_outlasts_a_lease_is_reported(void **state)
{
    (void)state;
    replica *const one = REPLICA(.lease = horae_ms(600));
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k");
    assert_eventually(log->started >= 1);
    sql("BEGIN IMMEDIATE");
    assert_eventually(one->errors >= 1 && log->stops >= 1);
    assert_mentions(last_message(one), "database is locked");
    sql("UPDATE horae_jobs SET crashes = 0; COMMIT");
    log->let_go = INT_MAX;
    assert_eventually(count_jobs("true") == 0);
}

static void put_a_megabyte(const replica *self)
{
    static const char payload[1 << 20];
    PUT(self, .kind = "k", .key = "large", .payload = payload, .size = sizeof payload);
    assert_ok(horae_store_cancel(self->store, "k", "large"));
}

static void the_log_does_not_grow_for_ever(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    for (int i = 0; i < 12; i++)
        put_a_megabyte(one);
    assert_between(size_of(beside("-wal")), 1, 8 << 20);
}

static int take_lock(void)
{
    return database_run(rig_db(), "BEGIN IMMEDIATE", NULL) ? SQLITE_OK : SQLITE_ERROR;
}

/* The engine opens a second connection for its first checkpoint, which is the moment to take the
 * lock: after the commit, and before the checkpoint. */
static void a_checkpoint_neither_races_a_writer_nor_waits_long_for_one(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("CREATE TABLE ballast AS SELECT zeroblob(5000000)");
    const off_t before = size_of(database_name());
    sqlite3_auto_extension((void (*)(void))take_lock);
    const char *const problem = put_within(one, HORAE_FOREVER);
    sqlite3_reset_auto_extension();
    assert_null(problem);
    assert_int_equal(size_of(database_name()), before);
    sql("ROLLBACK");
    PUT(one, .kind = "k");
    assert_true(size_of(database_name()) > 5000000);
}

static atomic_int temporary_files;

/* Every temporary file of SQLite's has this in its name. */
static int open_and_count(const char *path, int flags, int mode)
{
    temporary_files += strstr(path, "etilqs_") != NULL;
    return open(path, flags, mode);
}

static void replacing_a_large_job_needs_no_temporary_file(void **state)
{
    (void)state;
    static char payload[1 << 20];
    sqlite3_vfs *const vfs = sqlite3_vfs_find(NULL);
    assert_int_equal(vfs->xSetSystemCall(vfs, "open", (sqlite3_syscall_ptr)open_and_count),
                     SQLITE_OK);
    replica *const one = DEFAULT_REPLICA;
    for (int i = 0; i < 2; i++)
        PUT(one, .kind = "k", .key = "a", .payload = payload, .size = sizeof payload);
    close_replica(one, HORAE_FOREVER);
    vfs->xSetSystemCall(vfs, "open", NULL);
    assert_int_equal(temporary_files, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_file_that_is_no_database_is_left_as_it_is),
        rig_test(a_newer_file_is_left_as_it_is),
        rig_test(a_path_that_cannot_hold_jobs_says_why),
        rig_test(a_damaged_file_is_reported_and_left_as_it_is),
        rig_test(a_read_only_file_can_be_listed_but_not_changed),
        rig_test(a_full_disk_is_an_outage),
        rig_test(a_file_that_is_gone_is_an_outage),
        rig_test(a_call_waits_for_a_lock_only_until_its_deadline),
        rig_test(a_lock_that_outlasts_a_lease_is_reported),
        rig_test(replacing_a_large_job_needs_no_temporary_file),
        rig_test(the_log_does_not_grow_for_ever),
        rig_test(a_checkpoint_neither_races_a_writer_nor_waits_long_for_one),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
