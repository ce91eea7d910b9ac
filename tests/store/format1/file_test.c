/* Migrating an SQLite file: a kill, a full disk, a file that cannot be written, and its modes. */
#include <signal.h>
#include <sqlite3.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/store/child.h"
#include "tests/store/format1/dumps.h"
#include "tests/store/sqlite/files.h"
#include "tests/store/sqlite/small_disk.h"

/* ---- a child that stops midway ---- */

static const char *stops_before;

/* It first writes out what it has changed, as a larger migration would have had to. */
static int stop_there(unsigned event, void *db, void *statement, void *text)
{
    (void)event, (void)statement;
    if (stops_before && strstr(text, stops_before)) {
        stops_before = NULL;
        sqlite3_db_cacheflush(db);
        (void)raise(SIGSTOP);
    }
    return 0;
}

static int watch(sqlite3 *db, char **error, const void *calls)
{
    (void)error, (void)calls;
    return sqlite3_trace_v2(db, SQLITE_TRACE_STMT, stop_there, db);
}

static pid_t migrate_up_to(const char *statement)
{
    const pid_t child = child_start(statement);
    int status;
    assert_int_equal(waitpid(child, &status, WUNTRACED), child);
    assert_true(WIFSTOPPED(status));
    return child;
}

/* The test's own connection would keep the file in use, and its log in place. */
static void start_afresh(const char *journal)
{
    rig_tear_down(NULL);
    rig_set_up(NULL);
    load_dump(1);
    sql("CREATE TABLE orders (n integer); PRAGMA journal_mode = %s", journal);
    add_backlog(1000);
}

static const char *const journals[] = {"wal", "delete"};

static void a_kill_midway_loses_nothing(void **state)
{
    (void)state;
    static const char *const places[] = {"CREATE TABLE horae_jobs", "DELETE FROM horae_jobs_",
                                         "CREATE INDEX", "COMMIT"};
    for (size_t i = 0; i < 2 * COUNT_OF(places); i++) {
        start_afresh(journals[i % 2]);
        const int64_t before = jobs_checksum();
        const pid_t child = migrate_up_to(places[i / 2]);
        kill(child, SIGKILL);
        assert_int_equal(child_await(child), 128 + SIGKILL);
        assert_true(stored_format() == 1 && jobs_checksum() == before);
        close_replica(DEFAULT_REPLICA, NOW);
        assert_true(stored_format() == 2 && jobs_checksum() == before);
        assert_string_equal(sql_text("PRAGMA integrity_check"), "ok");
        assert_string_equal(sql_text("PRAGMA journal_mode"), journals[i % 2]);
        assert_int_equal(size_of(beside("-migration")), -1);
    }
}

static void a_migration_and_the_wait_for_it_may_outlast_a_call(void **state)
{
    (void)state;
    if (!is_soak())
        skip();
    for (size_t i = 0; i < COUNT_OF(journals); i++) {
        start_afresh(journals[i]);
        const pid_t first = migrate_up_to("CREATE INDEX"), second = child_start("never stop");
        outlast_a_call();
        kill(first, SIGCONT);
        assert_true(child_await(first) == 0 && child_await(second) == 0);
        assert_int_equal(count_jobs("kind = 'child'"), 2);
    }
}

/* ---- what is kept ---- */

static void ids_go_on_from_the_last_though_no_job_is_left(void **state)
{
    (void)state;
    load_dump(1);
    sql("DELETE FROM horae_jobs");
    close_replica(REPLICA(.must_exist = true), NOW); /* which leaves the ids where they are */
    sql("INSERT INTO horae_jobs (kind) VALUES ('k')");
    assert_int_equal(column("id"), 16);
    assert_int_equal(sql_integer("SELECT count(*) FROM sqlite_sequence"), 1);
}

static void other_tables_still_lead_to_the_jobs(void **state)
{
    (void)state;
    load_dump(1);
    sql("CREATE TABLE orders (job integer REFERENCES horae_jobs ON DELETE CASCADE);"
        "INSERT INTO orders VALUES (1);"
        "CREATE TRIGGER ordered AFTER INSERT ON orders"
        " BEGIN INSERT INTO horae_jobs (kind) VALUES ('mail'); END;"
        "CREATE VIEW broken AS SELECT holder FROM horae_jobs, long_gone;"
        "PRAGMA ignore_check_constraints = ON; UPDATE horae_jobs SET period = 'x' WHERE id = 1");
    close_replica(DEFAULT_REPLICA, NOW);
    sql("PRAGMA foreign_keys = ON; INSERT INTO orders VALUES (2)");
    assert_true(count_jobs("kind = 'mail'") == 1 && count_jobs("period = 'x'") == 1);
    assert_int_equal(sql_integer("SELECT count(*) FROM orders"), 2);
    assert_true(of_kind("held_by", "running") != 0);
}

static void a_file_in_utf16_migrates(void **state)
{
    (void)state;
    sql("PRAGMA encoding = 'UTF-16le'; CREATE TABLE orders (n integer)");
    load_dump(1);
    sql("CREATE INDEX \"\xc3\xa9t\xc3\xa9\" ON horae_jobs (reason)");
    const int64_t before = jobs_checksum();
    close_replica(DEFAULT_REPLICA, NOW);
    assert_true(stored_format() == 2 && jobs_checksum() == before);
    sql("DROP INDEX \"\xc3\xa9t\xc3\xa9\"");
}

static bool opens_and_can_give_space_back(void)
{
    enum { INCREMENTAL = 2 };
    /* With a large log the store's own checkpoint may have the lock, and leave this to a later
     * open. */
    if (size_of(beside("-wal")) > 0)
        sql("PRAGMA wal_checkpoint(TRUNCATE)");
    close_replica(DEFAULT_REPLICA, NOW);
    return stored_format() == 2 && sql_integer("PRAGMA auto_vacuum") == INCREMENTAL;
}

static void a_new_file_can_give_space_back(void **state)
{
    (void)state;
    assert_true(opens_and_can_give_space_back());
}

static void so_can_an_old_one_once_it_is_small_and_has_only_horaes_tables(void **state)
{
    (void)state;
    load_dump(1);
    sql("CREATE TABLE horae_notes (n integer)");
    assert_false(opens_and_can_give_space_back());
    sql("DROP TABLE horae_notes; UPDATE horae_jobs SET payload = zeroblob(9 << 20) WHERE id < 3");
    assert_false(opens_and_can_give_space_back());
    sql("DELETE FROM horae_jobs WHERE id < 3");
    const int64_t before = jobs_checksum();
    assert_true(opens_and_can_give_space_back());
    assert_int_equal(jobs_checksum(), before);
}

/* ---- a disk that is full or read-only ---- */

static int mount_small_disk(void **state)
{
    return mount_disk(state, "size=6m");
}

static const char *refusal(void)
{
    return refusal_to_open(database_name(), (horae_store_options){0}, HORAE_STORE_FAILED);
}

static void a_full_disk_leaves_format_1_and_the_room_that_there_was(void **state)
{
    if (!*state)
        skip();
    for (size_t i = 0; i < COUNT_OF(journals); i++) {
        start_afresh(journals[i]);
        for (int slice = 0; slice < 4; slice++)
            sql("INSERT INTO horae_jobs (kind, payload) SELECT 'k', zeroblob(900) FROM horae_jobs"
                " LIMIT 900; PRAGMA wal_checkpoint(TRUNCATE)");
        const int64_t before = jobs_checksum();
        assert_mentions(refusal(), "free room");
        assert_true(stored_format() == 1 && jobs_checksum() == before);
        assert_true(size_of(beside("-wal")) <= 0 && size_of(beside("-journal")) <= 0);
        assert_string_equal(sql_text("PRAGMA integrity_check"), "ok");
        assert_int_equal(mount("tmpfs", rig_folder(), "tmpfs", MS_REMOUNT, "size=32m"), 0);
        close_replica(DEFAULT_REPLICA, NOW);
        assert_true(stored_format() == 2 && jobs_checksum() == before);
        rig_tear_down(NULL);
        rig_set_up(NULL);
        assert_int_equal(mount("tmpfs", rig_folder(), "tmpfs", MS_REMOUNT, "size=6m"), 0);
    }
}

static void a_read_only_file_is_refused_with_what_to_do(void **state)
{
    if (!*state)
        skip();
    load_dump(1);
    connection *const db = database_connect(database_name());
    assert_true(database_run(db, "PRAGMA journal_mode = DELETE", NULL));
    database_disconnect(db);
    assert_int_equal(mount("tmpfs", rig_folder(), "tmpfs", MS_REMOUNT | MS_RDONLY, ""), 0);
    assert_mentions(refusal(), "open it once with the right to write");
    assert_int_equal(stored_format(), 1);
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        stops_before = argv[1];
        return sqlite3_auto_extension((void (*)(void))watch) || open_and_put(argv[2]);
    }
    keep_mounts_private();
    const struct CMUnitTest tests[] = {
        rig_test(a_kill_midway_loses_nothing),
        rig_test(a_migration_and_the_wait_for_it_may_outlast_a_call),
        rig_test(ids_go_on_from_the_last_though_no_job_is_left),
        rig_test(other_tables_still_lead_to_the_jobs),
        rig_test(a_file_in_utf16_migrates),
        rig_test(a_new_file_can_give_space_back),
        rig_test(so_can_an_old_one_once_it_is_small_and_has_only_horaes_tables),
        small_disk_test(a_full_disk_leaves_format_1_and_the_room_that_there_was),
        small_disk_test(a_read_only_file_is_refused_with_what_to_do),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
