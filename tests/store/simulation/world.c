#include <stdio.h>

#include "store/store.h"
#include "tests/store/simulation/simulation.h"

simulated_world world;

static bool spoils_commit;

static int at_commit(void *context)
{
    (void)context;
    return spoils_commit;
}

static int ignore_synchronous(void *context, int action, const char *name, const char *value,
                              const char *database, const char *trigger)
{
    (void)context, (void)database, (void)trigger;
    const bool sets_it = action == SQLITE_PRAGMA && value && strcmp(name, "synchronous") == 0;
    return sets_it ? SQLITE_IGNORE : SQLITE_OK;
}

/* For every connection. No power fails here, so a sync would only take time. */
static int prepare_connection(sqlite3 *db, char **error, const sqlite3_api_routines *api)
{
    (void)error, (void)api;
    sqlite3_exec(db, "PRAGMA synchronous = OFF", NULL, NULL, NULL);
    sqlite3_commit_hook(db, at_commit, NULL);
    return sqlite3_set_authorizer(db, ignore_synchronous, NULL);
}

static void ignore_error(void *context, const char *message)
{
    (void)context, (void)message;
}

void world_begin(uint64_t seed)
{
    sqlite3_auto_extension((void (*)(void))prepare_connection);
    table_close(); /* if the last world failed */
    rig_set_up(NULL);
    world = (simulated_world){.seed = seed, .dice = seed, .last_jump = HR_AT_ONCE};
    world.polls = roll(2);
    world.clock = new_clock(1767225600); /* 2026-01-01 */
    world.scheduler =
        new_scheduler((horae_scheduler_options){.clock = world.clock, .caller_driven = true});
    world.records_successes = roll(4) == 0;
    horae_executor *const executor = horae_scheduler_executor(world.scheduler);
    const horae_group_options ordered = {.ordered = true};
    assert_ok(horae_group_create(executor, NULL, &world.limited));
    assert_ok(horae_group_create(executor, &ordered, &world.solo));
    assert_ok(horae_group_create(executor, &ordered, &world.duet));
    const horae_store_options options = {
        .scheduler = world.scheduler, .lease = horae_ns(LEASE), .on_error = ignore_error};
    assert_ok(database_open(database_name(), &options, &world.store));
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX; /* there is only one thread */
    assert_int_equal(sqlite3_open_v2(":memory:", &world.backup, flags, NULL), SQLITE_OK);
    job_count = 0;
    rules_reset();
    forget_runs();
    table_read();
}

void world_end(void)
{
    table_close();
    sqlite3_close(world.backup);
    horae_store_close(world.store, NOW);
    horae_group_destroy(world.limited);
    horae_group_destroy(world.solo);
    horae_group_destroy(world.duet);
    horae_scheduler_destroy(world.scheduler);
    horae_clock_destroy(world.clock);
    rig_tear_down(NULL);
}

horae_group *world_group_of(int kind)
{
    return kind < LEFT    ? NULL
           : kind < SOLO  ? world.limited
           : kind == SOLO ? world.solo
                          : world.duet;
}

void world_advance_to(int64_t time)
{
    assert_ok(horae_clock_advance(world.clock, horae_ns(time - world_now())));
}

static void note_jump(bool restores)
{
    world.last_jump = world_now();
    rules_note_jump(restores);
    table_read();
    hint_all();
}

void world_step_wall(int64_t by)
{
    assert_ok(
        horae_clock_set_wall(world.clock, (horae_wall_time){hr_clock_wall(world.clock) + by}));
    note_jump(false);
}

static void copy(sqlite3 *from, sqlite3 *to)
{
    sqlite3_backup *const backup = sqlite3_backup_init(to, "main", from, "main");
    assert_int_equal(sqlite3_backup_step(backup, -1), SQLITE_DONE);
    assert_int_equal(sqlite3_backup_finish(backup), SQLITE_OK);
}

void world_back_up(void)
{
    copy((sqlite3 *)rig_db(), world.backup);
    model_note_backup();
    rules_note_backup();
}

void world_restore(void)
{
    copy(world.backup, (sqlite3 *)rig_db());
    model_note_restore();
    note_jump(true);
}

void world_spoil_commit(bool spoils)
{
    spoils_commit = spoils;
}

static int print_row(void *context, int count, char **values, char **names)
{
    (void)context;
    for (int i = 0; i < count; i++)
        print_message("%s=%s%s", names[i], values[i] ? values[i] : "", i + 1 < count ? " " : "\n");
    return 0;
}

void world_fail(const char *format, ...)
{
    char what[300];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    print_message("the time is %" PRId64 "\n", world_time());
    sqlite3_exec((sqlite3 *)rig_db(),
                 "SELECT CAST(payload AS TEXT) AS job, kind, key, state, due, written, slot,"
                 "  attempts, crashes, priority, order_name, has_turn, group_name, is_last "
                 "FROM horae_jobs ORDER BY state = 'dead', id LIMIT 40;"
                 "SELECT * FROM horae_rules; SELECT * FROM horae_lanes",
                 print_row, NULL, NULL);
    fail_msg("HORAE_SEED=%" PRIu64 ": %s", world.seed, what);
}
