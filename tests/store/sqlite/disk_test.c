/* An SQLite file's surroundings: a full disk, its log, its other names, and its backups. */
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/store/rig.h"

/* The database's path with `ending` after it. Valid until the next call. */
static const char *beside(const char *ending)
{
    static char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s%s", database_name(), ending);
    return path;
}

/* ---- a full disk ---- */

static bool has_own_mounts;

static int mount_small_disk(void **state)
{
    rig_set_up(state);
    *state = has_own_mounts && mount("tmpfs", rig_folder(), "tmpfs", 0, "size=16m") == 0
                 ? &has_own_mounts
                 : NULL;
    return 0;
}

static int unmount_small_disk(void **state)
{
    rig_tear_down(state);
    return *state ? umount2(rig_folder(), MNT_DETACH) : 0;
}

#define small_disk_test(test) \
    cmocka_unit_test_setup_teardown(test, mount_small_disk, unmount_small_disk)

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

int main(void)
{
    has_own_mounts =
        unshare(CLONE_NEWNS) == 0 && mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
    const struct CMUnitTest tests[] = {
        small_disk_test(a_disk_that_puts_have_filled_drains_and_takes_puts_again),
        small_disk_test(so_does_one_that_is_full_of_large_jobs),
        small_disk_test(a_store_opens_removes_and_drains_after_another_program_has_filled_it),
        small_disk_test(a_removal_makes_its_own_room),
        rig_test(a_log_that_others_have_grown_is_copied_and_used_again),
        rig_test(no_put_goes_to_a_deleted_log),
        rig_test(a_database_in_memory_is_refused_though_a_file_has_its_name),
        rig_test(a_connection_through_a_hard_link_is_refused),
        rig_test(a_restored_file_gets_its_log_back_and_repeats_no_id),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
