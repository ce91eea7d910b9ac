/* An SQLite file's surroundings: a full disk, its log, its other names, and its backups. */
#include <fcntl.h>
#include <horae/sqlite.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/store/rig.h"
#include "tests/store/sqlite/files.h"
#include "tests/store/sqlite/small_disk.h"

/* ---- a full disk ---- */

static int mount_small_disk(void **state)
{
    return mount_disk(state, "size=16m");
}

static void double_the_disk(void)
{
    assert_int_equal(mount("tmpfs", rig_folder(), "tmpfs", MS_REMOUNT, "size=32m"), 0);
}

static int put_until_refused(const replica *self, size_t size, size_t at_once)
{
    static const char payload[1 << 20];
    horae_stored_job jobs[50];
    for (size_t i = 0; i < at_once; i++)
        jobs[i] = (horae_stored_job){.kind = "k", .payload = payload, .size = size};
    int stored = 0;
    while (horae_store_put(self->store, jobs, at_once) == HORAE_OK)
        stored += (int)at_once;
    assert_mentions(last_message(self), "full");
    return stored;
}

static void fill_with_another_file(void)
{
    static const char block[4096];
    const int fd = open(beside(".other"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    assert_true(fd >= 0);
    while (write(fd, block, sizeof block) > 0) {
    }
    close(fd);
}

static void assert_drains(const replica *self, int jobs)
{
    run_log *const log = new_log(NULL, false);
    HANDLE(self, "k", log, PLAINLY);
    assert_eventually(log->ended >= jobs && count_jobs("kind = 'k'") == 0);
    assert_int_equal(log->started, jobs);
    assert_string_equal(sql_text("PRAGMA integrity_check"), "ok");
}

static void a_disk_that_puts_have_filled_drains_and_takes_puts_again(void **state)
{
    if (!*state)
        skip();
    replica *const one = DEFAULT_REPLICA;
    const int stored = put_until_refused(one, 1000, 20);
    assert_true(stored > 3000);
    assert_drains(one, stored);
    PUT(one, .kind = "k");
}

static void so_does_one_that_is_full_of_large_jobs(void **state)
{
    if (!*state)
        skip();
    replica *const one = DEFAULT_REPLICA;
    const int stored = put_until_refused(one, 700000, 1);
    assert_true(stored > 2);
    fill_with_another_file();
    assert_drains(one, stored);
}

static void a_store_opens_removes_and_drains_after_another_program_has_filled_it(void **state)
{
    if (!*state)
        skip();
    replica *one = DEFAULT_REPLICA;
    PUT(one, .kind = "schedule", .key = "a", .period = horae_hours(1));
    PUT(one, .kind = "unwanted", .key = "a");
    for (int i = 0; i < 300; i++)
        PUT(one, .kind = "k", TEXT("a reading"));
    close_replica(one, NOW);
    fill_with_another_file();
    one = DEFAULT_REPLICA;
    PUT(one, .kind = "schedule", .key = "a", .period = horae_hours(1)); /* as at any start */
    assert_ok(horae_store_cancel(one->store, "unwanted", "a"));
    assert_drains(one, 300);
}

static void the_checkpoint_after_a_large_put_gets_the_room_that_was_kept_for_it(void **state)
{
    if (!*state)
        skip();
    static const char payload[100000];
    horae_stored_job jobs[125];
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        jobs[i] = (horae_stored_job){.kind = "k", .payload = payload, .size = sizeof payload};
    double_the_disk();
    replica *const one = DEFAULT_REPLICA;
    assert_ok(horae_store_put(one->store, jobs, COUNT_OF(jobs)));
    assert_ok(horae_store_put(one->store, jobs, 10));
    fill_with_another_file();
    assert_drains(one, COUNT_OF(jobs) + 10);
}

static void a_removal_makes_its_own_room(void **state)
{
    if (!*state)
        skip();
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .key = "a");
    fill_with_another_file();
    assert_status(horae_store_put(one->store, JOB(.kind = "k"), 1), HORAE_STORE_FAILED);
    assert_ok(horae_store_cancel(one->store, "k", "a"));
}

/* The test's connection makes no checkpoints, so all these jobs are in the log. */
static void a_disk_that_a_callers_puts_have_filled_drains(void **state)
{
    if (!*state)
        skip();
    static const char payload[100000];
    replica *const one = DEFAULT_REPLICA;
    int stored = 0;
    while (database_put(one->store, rig_db(), JOB(.kind = "k", TEXT(payload)), 1) == HORAE_OK)
        stored++;
    assert_mentions(last_message(one), "full");
    assert_drains(one, stored);
}

static void the_log_does_not_keep_more_than_the_reserve_has_room_for(void **state)
{
    if (!*state)
        skip();
    double_the_disk();
    replica *const one = DEFAULT_REPLICA;
    sql("CREATE TABLE ballast AS SELECT zeroblob(7000000)");
    assert_eventually(size_of(database_name()) > 7000000);
    for (int i = 0; i < 20; i++)
        PUT(one, .kind = "k");
    fill_with_another_file();
    assert_drains(one, 20);
}

static void a_reserve_that_is_made_anew_allows_for_the_jobs_in_the_table(void **state)
{
    if (!*state)
        skip();
    static const char payload[3000000];
    double_the_disk();
    replica *one = DEFAULT_REPLICA;
    for (int i = 0; i < 2; i++)
        PUT(one, .kind = "k", TEXT(payload));
    close_replica(one, NOW);
    assert_int_equal(unlink(beside("-reserve")), 0); /* as in a backup, or a file from 0.2 */
    one = DEFAULT_REPLICA;
    fill_with_another_file();
    assert_drains(one, 2);
}

static void a_store_that_closes_leaves_the_reserve_to_a_put_in_progress(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA, *const other = DEFAULT_REPLICA;
    sql("BEGIN");
    assert_ok(database_put(one->store, rig_db(), JOB(.kind = "k"), 1));
    close_replica(other, NOW);
    sql("COMMIT");
    assert_true(size_of(beside("-reserve")) > 0);
}

/* ---- the log ---- */

/* The test's connection makes no checkpoints, and the store makes no commits. */
static void a_log_that_others_have_grown_is_copied_and_used_again(void **state)
{
    (void)state;
    struct stat before, after;
    (void)DEFAULT_REPLICA;
    sql("CREATE TABLE ballast AS SELECT zeroblob(9000000)");
    assert_eventually(stat(database_name(), &after) == 0 && after.st_size > 9000000);
    assert_int_equal(stat(beside("-wal"), &before), 0);
    sql("BEGIN IMMEDIATE; ROLLBACK"); /* which waits for the checkpoint to end */
    sql("INSERT INTO ballast VALUES (zeroblob(1000000))");
    assert_int_equal(stat(beside("-wal"), &after), 0);
    assert_int_equal(after.st_size, before.st_size);
}

/* Commits a page, while one of the two is always reading. Each read ends when the next has begun.
 */
static void commit_between_reads(connection *const readers[2], int *turn)
{
    do {
        *turn = !*turn;
        assert_true(database_run(readers[*turn], "BEGIN; SELECT * FROM horae_schema", NULL));
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
        database_run(readers[!*turn], "COMMIT", NULL);
    } while (!database_run(rig_db(), "INSERT INTO ballast VALUES (1)", NULL));
}

static void a_log_is_used_again_though_short_reads_overlap(void **state)
{
    (void)state;
    (void)DEFAULT_REPLICA;
    connection *const readers[] = {database_connect(database_name()),
                                   database_connect(database_name())};
    assert_true(database_run(readers[0], "BEGIN; SELECT * FROM horae_schema", NULL));
    sql("PRAGMA journal_size_limit = 0; CREATE TABLE ballast AS SELECT zeroblob(9000000);"
        "PRAGMA busy_timeout = 0; PRAGMA synchronous = OFF");
    int turn = 0;
    assert_eventually((commit_between_reads(readers, &turn), size_of(beside("-wal")) < 9000000));
    database_disconnect(readers[0]);
    database_disconnect(readers[1]);
}

static void no_put_goes_to_a_deleted_log(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k");
    sql("PRAGMA wal_checkpoint");
    assert_int_equal(unlink(beside("-wal")), 0);
    assert_status(horae_store_put(one->store, JOB(.kind = "k"), 1), HORAE_STORE_FAILED);
    assert_mentions(last_message(one), "log has been deleted");
    assert_status(database_put(one->store, rig_db(), JOB(.kind = "k"), 1), HORAE_STORE_FAILED);
}

/* A program that closes the file deletes the log if it can lock these bytes. A lock that belongs to
 * a descriptor conflicts with this process's other locks, as another program's would. */
static bool lock_as_the_last_to_close(int fd, short type)
{
    const struct flock shared_bytes = {.l_type = type, .l_start = 0x40000002, .l_len = 510};
    return fcntl(fd, F_OFD_SETLK, &shared_bytes) == 0;
}

static void nor_to_one_that_is_about_to_be_deleted(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    const int other = open(database_name(), O_RDWR | O_CLOEXEC);
    close(open(database_name(), O_RDONLY | O_CLOEXEC)); /* which drops the store's locks */
    assert_true(lock_as_the_last_to_close(other, F_WRLCK));
    assert_status(horae_store_put(one->store, JOB(.kind = "k"), 1), HORAE_STORE_FAILED);
    assert_mentions(last_message(one), "deleting");
    assert_true(lock_as_the_last_to_close(other, F_UNLCK));
    PUT(one, .kind = "k");
    assert_false(lock_as_the_last_to_close(other, F_WRLCK));
    assert_int_equal(count_jobs("true"), 1);
    close(other);
}

static int delete_log(void *unused)
{
    (void)unused;
    return unlink(beside("-wal"));
}

static void nor_to_one_that_is_deleted_during_the_commit(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sqlite3 *db;
    assert_int_equal(sqlite3_open(database_name(), &db), SQLITE_OK);
    sqlite3_commit_hook(db, delete_log, NULL);
    assert_status(horae_sqlite_put(one->store, db, &(horae_stored_job){.kind = "k"}, 1),
                  HORAE_STORE_FAILED);
    assert_mentions(last_message(one), "log has been deleted");
    sqlite3_close(db);
}

/* No other connection uses the log, so only the store can keep it from being deleted. */
static bool log_outlives_a_connection(void)
{
    connection *const db = database_connect(database_name());
    assert_true(database_run(db, "PRAGMA journal_mode = WAL; SELECT * FROM orders", NULL));
    nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    database_disconnect(db);
    return size_of(beside("-wal")) >= 0;
}

static void nor_to_one_that_the_application_turned_on_later(void **state)
{
    (void)state;
    sql("CREATE TABLE orders (n)");
    replica *const one = DEFAULT_REPLICA;
    assert_eventually(log_outlives_a_connection());
    sql("SELECT * FROM orders");
    assert_int_equal(unlink(beside("-wal")), 0);
    assert_eventually(database_put(one->store, rig_db(), JOB(.kind = "k"), 1) != HORAE_OK);
    assert_mentions(last_message(one), "log has been deleted");
}

/* ---- other names ---- */

static void a_database_in_memory_is_refused_though_a_file_has_its_name(void **state)
{
    (void)state;
    char uri[PATH_MAX];
    replica *const one = DEFAULT_REPLICA;
    (void)snprintf(uri, sizeof uri, "file:%s?vfs=memdb", database_name());
    refusal_to_open(uri, (horae_store_options){0}, HORAE_STORE_FAILED);
    sqlite3 *db;
    const int opened = sqlite3_open_v2(database_name(), &db, SQLITE_OPEN_READWRITE, "memdb");
    const horae_status status = database_put(one->store, (connection *)db, JOB(.kind = "k"), 1);
    sqlite3_close(db);
    if (opened == SQLITE_OK) /* else this SQLite has no such databases */
        assert_status(status, HORAE_INVALID);
}

static void a_connection_through_a_hard_link_is_refused(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    assert_int_equal(link(database_name(), beside(".link")), 0);
    connection *const db = database_connect(beside(".link"));
    assert_status(database_put(one->store, db, JOB(.kind = "k"), 1), HORAE_INVALID);
    assert_mentions(last_message(one), "hard link");
    database_disconnect(db);
}

/* ---- backups ---- */

/* Returns its id. If it `backs_up`, the backup is made first, and so lacks the job. */
static int64_t insert_job(bool backs_up)
{
    char text[PATH_MAX + 20];
    connection *const db = database_connect(database_name());
    (void)snprintf(text, sizeof text, "VACUUM INTO '%s'", beside(".backup"));
    assert_true(!backs_up || database_run(db, text, NULL));
    assert_true(database_run(db, "INSERT INTO horae_jobs (kind) VALUES ('k')", NULL));
    const int64_t id = sqlite3_last_insert_rowid((sqlite3 *)db);
    database_disconnect(db);
    return id;
}

static void a_restored_file_gets_its_log_back_and_repeats_no_id(void **state)
{
    (void)state;
    close_replica(DEFAULT_REPLICA, NOW);
    const int64_t lost = insert_job(true);
    assert_int_equal(rename(beside(".backup"), database_name()), 0);
    replica *const one = DEFAULT_REPLICA;
    assert_true(insert_job(false) > lost);
    assert_string_equal(sql_text("PRAGMA journal_mode"), "wal");

    PUT(one, .kind = "k");
    const int64_t last = column("max(id)");
    sql("DELETE FROM horae_jobs; UPDATE sqlite_sequence SET seq = 0"); /* under an open store */
    PUT(one, .kind = "k");
    assert_true(column("id") > last);
}

static void a_connection_to_the_file_from_before_a_restore_is_refused(void **state)
{
    (void)state;
    close_replica(DEFAULT_REPLICA, NOW);
    insert_job(true);
    sql("SELECT * FROM horae_jobs");
    assert_int_equal(unlink(beside("-wal")) | unlink(beside("-shm")), 0);
    assert_int_equal(rename(beside(".backup"), database_name()), 0);
    replica *const one = DEFAULT_REPLICA;
    assert_status(database_put(one->store, rig_db(), JOB(.kind = "k"), 1), HORAE_INVALID);
    assert_mentions(last_message(one), "replaced");
}

/* Such a table gives the connection a second sqlite_sequence, which SQLite looks at first. */
static void ids_rise_though_the_caller_has_a_temporary_table_with_its_own(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("CREATE TEMP TABLE scratch (id INTEGER PRIMARY KEY AUTOINCREMENT)");
    for (int i = 0; i < 2; i++)
        assert_ok(database_put(one->store, rig_db(), JOB(.kind = "k", .key = "a"), 1));
    const int64_t last = column("id");
    assert_ok(horae_store_cancel(one->store, "k", "a"));
    assert_true(insert_job(false) > last);
}

int main(void)
{
    keep_mounts_private();
    const struct CMUnitTest tests[] = {
        small_disk_test(a_disk_that_puts_have_filled_drains_and_takes_puts_again),
        small_disk_test(so_does_one_that_is_full_of_large_jobs),
        small_disk_test(a_store_opens_removes_and_drains_after_another_program_has_filled_it),
        small_disk_test(the_checkpoint_after_a_large_put_gets_the_room_that_was_kept_for_it),
        small_disk_test(a_removal_makes_its_own_room),
        small_disk_test(a_disk_that_a_callers_puts_have_filled_drains),
        small_disk_test(the_log_does_not_keep_more_than_the_reserve_has_room_for),
        small_disk_test(a_reserve_that_is_made_anew_allows_for_the_jobs_in_the_table),
        rig_test(a_store_that_closes_leaves_the_reserve_to_a_put_in_progress),
        rig_test(a_log_that_others_have_grown_is_copied_and_used_again),
        rig_test(a_log_is_used_again_though_short_reads_overlap),
        rig_test(no_put_goes_to_a_deleted_log),
        rig_test(nor_to_one_that_is_about_to_be_deleted),
        rig_test(nor_to_one_that_is_deleted_during_the_commit),
        rig_test(nor_to_one_that_the_application_turned_on_later),
        rig_test(a_database_in_memory_is_refused_though_a_file_has_its_name),
        rig_test(a_connection_through_a_hard_link_is_refused),
        rig_test(a_restored_file_gets_its_log_back_and_repeats_no_id),
        rig_test(a_connection_to_the_file_from_before_a_restore_is_refused),
        rig_test(ids_rise_though_the_caller_has_a_temporary_table_with_its_own),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
