/* Finding jobs by a filter, and retrying and removing them in bulk. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/store/rig.h"

enum {
    WAITING = 1 << HORAE_STORED_WAITING,
    RUNNING = 1 << HORAE_STORED_RUNNING,
    DEAD = 1 << HORAE_STORED_DEAD,
};

#define FILTER(...) (&(const horae_store_filter){__VA_ARGS__})

/* Seven jobs, with the ids 1 to 7. */
static replica *start_with_samples(void)
{
    replica *const one = DEFAULT_REPLICA;
    sql("INSERT INTO horae_jobs (id, kind, key, order_name, group_name, state, last_error) VALUES"
        " (1, 'mail', 'a', NULL, NULL, 'waiting', 0), (2, 'mail', 'b', 'ann', 'host', 'dead', 5),"
        " (3, 'hook', 'a', 'ann', 'host', 'running', 5), (4, 'hook', NULL, 'ann', NULL, 'waiting', "
        "0),"
        " (5, 'hook', NULL, NULL, 'host', 'dead', -7), (6, 'it''s', ':kind', NULL, NULL, 'dead', "
        "5),"
        " (7, 'mail', NULL, 'bob', 'other', 'running', 0)");
    return one;
}

/* The ids of the jobs that match, as digits. Valid until the next call. */
static const char *found(const replica *one, const horae_store_filter *filter)
{
    static char digits[16];
    horae_stored_info *jobs;
    size_t count;
    assert_ok(horae_store_find(one->store, filter, &jobs, &count));
    assert_between(count, 0, sizeof digits - 1);
    for (size_t i = 0; i < count; i++)
        digits[i] = (char)('0' + jobs[i].id);
    digits[count] = '\0';
    free(jobs);
    return digits;
}
#define assert_finds(one, ids, ...) assert_string_equal(found(one, FILTER(__VA_ARGS__)), ids)

static void insert_dead(int count)
{
    sql("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)"
        " INSERT INTO horae_jobs (id, kind, state) SELECT i, 'k', 'dead' FROM n",
        count);
}

static void each_field_narrows_what_is_found(void **state)
{
    (void)state;
    const replica *const one = start_with_samples();
    assert_string_equal(found(one, NULL), "1234567");
    assert_finds(one, "1234567", .kind = NULL);
    assert_finds(one, "127", .kind = "mail");
    assert_finds(one, "13", .key = "a");
    assert_finds(one, "3", .kind = "hook", .key = "a");
    assert_finds(one, "234", .order = "ann");
    assert_finds(one, "34", .order = "ann", .states = WAITING | RUNNING);
    assert_finds(one, "235", .group = "host");
    assert_finds(one, "4", .id = 4);
    assert_finds(one, "", .id = UINT64_MAX);
    assert_finds(one, "236", .error = 5);
    assert_finds(one, "5", .error = -7);
    assert_finds(one, "6", .kind = "it's", .key = ":kind");
    assert_finds(one, "", .kind = "' OR ''='");
    assert_finds(one, "2", .kind = "mail", .key = "b", .order = "ann", .group = "host", .id = 2,
                 .states = DEAD, .error = 5, .after = 1, .limit = 1);
    const char *const by_states[] = {"1234567", "14",    "37",    "1347",
                                     "256",     "12456", "23567", "1234567"};
    for (unsigned states = 0; states < 8; states++)
        assert_finds(one, by_states[states], .states = states);
}

static void jobs_are_found_a_page_at_a_time(void **state)
{
    (void)state;
    const replica *const one = start_with_samples();
    assert_finds(one, "23", .group = "host", .limit = 2);
    assert_finds(one, "5", .group = "host", .limit = 2, .after = 3);
    assert_finds(one, "3", .states = RUNNING, .limit = 1);
    assert_finds(one, "7", .states = RUNNING, .limit = SIZE_MAX, .after = 3);
    assert_finds(one, "", .after = UINT64_MAX);
}

static void payloads_can_be_left_out(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .key = "key", TEXT("a\0bcd"), .priority = 1, .group = "g");
    sql("UPDATE horae_jobs SET saved = payload, explanation = 'why';"
        "INSERT INTO horae_jobs (kind, payload) VALUES ('k', 'caf\xc3\xa9')");
    for (int without = 0; without < 2; without++) {
        horae_stored_info *jobs;
        size_t count;
        assert_ok(horae_store_find(one->store, FILTER(.without_payloads = without), &jobs, &count));
        assert_int_equal(count, 2);
        assert_true(jobs[0].job.size == 5 && jobs[0].saved_size == 5 && jobs[0].job.priority == 1);
        assert_true(jobs[1].job.size == 5 && jobs[1].saved_size == 0 && !jobs[1].saved);
        assert_string_equal(jobs[0].job.group, "g");
        assert_string_equal(jobs[0].explanation, "why");
        if (without) {
            assert_true(!jobs[0].job.payload && !jobs[0].saved && !jobs[1].job.payload);
        } else {
            assert_memory_equal(jobs[0].job.payload, "a\0bcd", 6);
            assert_memory_equal(jobs[0].saved, "a\0bcd", 6);
        }
        free(jobs);
    }
}

static void a_bad_filter_is_refused_with_its_cause(void **state)
{
    (void)state;
    const replica *const one = start_with_samples();
    const horae_stored_run run = {0};
    const struct {
        horae_store_filter filter;
        const char *for_jobs, *for_runs; /* NULL if it is good for those */
    } cases[] = {{{.kind = ""}, "a kind must", "a kind must"},
                 {{.key = "\xff"}, "a key must", "a key must"},
                 {{.order = ""}, "an order must", "an order must"},
                 {{.group = ""}, "a group must", "a group must"},
                 {{.states = 8}, "1 << HORAE_STORED_DEAD", "states is for jobs"},
                 {{.after_run = &run}, "after_run is for runs", NULL},
                 {{.after = 1}, NULL, "after is for jobs"},
                 {{.reserved[4] = 1}, "reserved", "reserved"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const horae_store_filter *const filter = &cases[i].filter;
        horae_stored_info *jobs;
        horae_stored_run *runs;
        size_t count = 1;
        if (cases[i].for_runs) {
            assert_status(horae_store_history(one->store, filter, &runs, &count), HORAE_INVALID);
            assert_mentions(last_message(one), cases[i].for_runs);
            assert_true(!runs && count == 0);
        }
        if (!cases[i].for_jobs)
            continue;
        assert_status(horae_store_find(one->store, filter, &jobs, &count), HORAE_INVALID);
        assert_mentions(last_message(one), cases[i].for_jobs);
        assert_true(!jobs && count == 0);
        assert_status(horae_store_retry_all(one->store, filter, NULL), HORAE_INVALID);
        assert_mentions(last_message(one), "cannot retry jobs");
        assert_status(horae_store_remove_all(one->store, filter, NULL), HORAE_INVALID);
        assert_mentions(last_message(one), "cannot remove jobs");
    }
    assert_status(horae_store_retry_all(one->store, FILTER(.states = RUNNING), NULL),
                  HORAE_INVALID);
    assert_mentions(last_message(one), "running");
    assert_status(horae_store_find(one->store, NULL, NULL, &(size_t){0}), HORAE_INVALID);
    assert_status(horae_store_history(one->store, NULL, NULL, &(size_t){0}), HORAE_INVALID);
    assert_status(horae_store_remove_all(NULL, NULL, NULL), HORAE_INVALID);
    assert_finds(one, "256", .states = DEAD);
}

typedef horae_status bulk_change(horae_store *, const horae_store_filter *, size_t *);

static size_t changed(const replica *one, bulk_change *change, const horae_store_filter *filter)
{
    size_t count;
    assert_ok(change(one->store, filter, &count));
    return count;
}
#define RETRY_ALL(one, ...) changed(one, horae_store_retry_all, FILTER(__VA_ARGS__))
#define REMOVE_ALL(one, ...) changed(one, horae_store_remove_all, FILTER(__VA_ARGS__))

static void bulk_changes_touch_only_dead_jobs_unless_told(void **state)
{
    (void)state;
    const replica *const one = start_with_samples();
    assert_int_equal(RETRY_ALL(one, .kind = "mail"), 1);
    assert_finds(one, "124", .states = WAITING);
    assert_int_equal(RETRY_ALL(one, .kind = "mail", .states = WAITING | RUNNING), 2);
    assert_finds(one, "37", .states = RUNNING);
    assert_int_equal(REMOVE_ALL(one, .after = 5), 1);
    assert_int_equal(changed(one, horae_store_remove_all, NULL), 1);
    assert_int_equal(changed(one, horae_store_remove_all, NULL), 0);
    assert_string_equal(found(one, NULL), "12347");
    assert_int_equal(REMOVE_ALL(one, .order = "ann", .states = WAITING | RUNNING, .limit = 2), 2);
    assert_string_equal(found(one, NULL), "147");
    assert_int_equal(one->errors, 0);
}

static void jobs_that_are_retried_in_bulk_run_with_fresh_attempts(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log("1110", false);
    HANDLE(one, "k", log, POLICY(.max_attempts = 1));
    PUT(one, .kind = "k");
    PUT(one, .kind = "k", .order = "o");
    PUT(one, .kind = "k", .order = "o", .group = "g");
    assert_eventually(count_jobs("state = 'dead'") == 3);
    assert_int_equal(RETRY_ALL(one, .error = 1), 3);
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(log->started, 6);
    assert_int_equal(log->runs[5].attempt, 1);
}

/* A trigger stands for a program that goes on putting jobs, and for handlers that go on failing. */
static void a_bulk_change_of_many_pages_ends_while_jobs_die_and_arrive(void **state)
{
    (void)state;
    enum { JOBS = 100020 };
    const replica *const one = DEFAULT_REPLICA;
    insert_dead(JOBS);
#define MEANWHILE                                                                            \
    " BEGIN INSERT INTO horae_jobs (id, kind, state) VALUES (OLD.id + 200000, 'k', 'dead')," \
    " (-OLD.id, 'k', 'dead');"
#define ON_SOME \
    "CREATE TRIGGER more AFTER DELETE ON horae_jobs FOR EACH ROW WHEN (OLD.id %% 10000 = 1)"
    if (database_is_postgres)
        sql("CREATE FUNCTION more() RETURNS trigger LANGUAGE plpgsql AS $$" MEANWHILE
            " RETURN NULL; END $$;" ON_SOME " EXECUTE FUNCTION more()");
    else
        sql(ON_SOME MEANWHILE " END");
    assert_int_equal(REMOVE_ALL(one, .limit = 3, .after = 1), 3);
    assert_int_equal(count_jobs("id < 6"), 2);
    assert_int_equal(REMOVE_ALL(one, .kind = "k"), JOBS - 3);
    assert_int_equal(count_jobs("true"), 22);
}

/* A trigger refuses the oldest job, which comes last, so what is gone by then was committed apart
 * from it. */
static void a_bulk_change_that_fails_says_how_far_it_came(void **state)
{
    (void)state;
    enum { JOBS = 12000 };
    const replica *const one = DEFAULT_REPLICA;
    insert_dead(JOBS);
#define ON_LAST "CREATE TRIGGER stop BEFORE DELETE ON horae_jobs FOR EACH ROW WHEN (OLD.id = 1)"
    if (database_is_postgres)
        sql("CREATE FUNCTION stop() RETURNS trigger LANGUAGE plpgsql"
            " AS $$ BEGIN RAISE 'not that one'; END $$;" ON_LAST " EXECUTE FUNCTION stop()");
    else
        sql(ON_LAST " BEGIN SELECT RAISE(ABORT, 'not that one'); END");
    size_t count;
    assert_status(horae_store_remove_all(one->store, NULL, &count), HORAE_STORE_FAILED);
    assert_mentions(last_message(one), "not that one");
    assert_between(count, 1, JOBS - 1);
    assert_int_equal(count_jobs("true"), JOBS - count);
}

typedef struct {
    horae_store *store;
    horae_status status;
    size_t count;
} removal;

static void *remove_dead(void *context)
{
    removal *const self = context;
    self->status = horae_store_remove_all(self->store, NULL, &self->count);
    return NULL;
}

/* The application locks one job, and then wants the rest. One statement would hold some of those,
 * and deadlock. A slice holds them too, but gives way after a moment. */
static void a_bulk_change_holds_no_row_while_it_waits_for_one(void **state)
{
    (void)state;
    if (!database_is_postgres)
        skip();
    const replica *const one = DEFAULT_REPLICA;
    insert_dead(40);
    sql("BEGIN; UPDATE horae_jobs SET state = 'waiting' WHERE id = 30");
    removal removing = {.store = one->store};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, remove_dead, &removing), 0);
    assert_eventually(count_jobs("id > 30") == 0);
    sql("SELECT id FROM horae_jobs FOR UPDATE; COMMIT");
    pthread_join(thread, NULL);
    assert_ok(removing.status);
    assert_int_equal(removing.count, 39);
    assert_int_equal(column("id"), 30);
    assert_int_equal(one->errors, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(each_field_narrows_what_is_found),
        rig_test(jobs_are_found_a_page_at_a_time),
        rig_test(payloads_can_be_left_out),
        rig_test(a_bad_filter_is_refused_with_its_cause),
        rig_test(bulk_changes_touch_only_dead_jobs_unless_told),
        rig_test(jobs_that_are_retried_in_bulk_run_with_fresh_attempts),
        rig_test(a_bulk_change_of_many_pages_ends_while_jobs_die_and_arrive),
        rig_test(a_bulk_change_that_fails_says_how_far_it_came),
        rig_test(a_bulk_change_holds_no_row_while_it_waits_for_one),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
