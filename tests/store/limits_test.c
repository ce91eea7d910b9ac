/* Input at each limit, and just past it. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/store/rig.h"

/* `length` bytes that do not compress, and end in a character of three. Free it. */
static char *name_of(size_t length)
{
    char *const name = malloc(length + 1);
    unsigned seed = 1;
    for (size_t i = 0; i < length - 3; i++)
        name[i] = (char)('0' + rand_r(&seed) % 75);
    memcpy(name + length - 3, "\xe2\x82\xac", 4);
    return name;
}

static void the_longest_kind_and_key_work_in_every_call(void **state)
{
    (void)state;
    char *const kind = name_of(HORAE_STORE_MAX_KIND);
    char *const key = name_of(HORAE_STORE_MAX_KEY);
    replica *const one = DEFAULT_REPLICA;
    for (int i = 0; i < 2; i++)
        PUT(one, .kind = kind, .key = key);
    horae_stored_info *jobs;
    size_t count;
    assert_ok(horae_store_jobs(one->store, kind, 0, 9, &jobs, &count));
    assert_int_equal(count, 1);
    assert_string_equal(jobs->job.kind, kind);
    assert_string_equal(jobs->job.key, key);
    assert_ok(horae_store_cancel(one->store, kind, key));
    run_log *const log = new_log(NULL, false);
    HANDLE(one, kind, log, PLAINLY);
    PUT(one, .kind = kind, .key = key);
    assert_eventually(log->ended == 1);
    free(jobs), free(kind), free(key);
}

#define assert_refused(call, limit)                \
    do {                                           \
        assert_status(call, HORAE_INVALID);        \
        assert_mentions(last_message(one), limit); \
    } while (0)

static void one_byte_more_is_refused_by_every_call_with_the_limit(void **state)
{
    (void)state;
    char *const kind = name_of(HORAE_STORE_MAX_KIND + 1);
    char *const key = name_of(HORAE_STORE_MAX_KEY + 1);
    replica *const one = DEFAULT_REPLICA;
    horae_store *const store = one->store;
    horae_stored_info *jobs;
    size_t count;
    assert_refused(horae_store_put(store, JOB(.kind = kind), 1), "200 bytes");
    assert_refused(horae_store_put(store, JOB(.kind = "k", .key = key), 1), "1,000 bytes");
    assert_refused(horae_store_cancel(store, kind, "a"), "200 bytes");
    assert_refused(horae_store_cancel(store, "k", key), "1,000 bytes");
    assert_refused(horae_store_jobs(store, kind, 0, 1, &jobs, &count), "200 bytes");
    assert_refused(
        horae_store_put(store, JOB(.kind = "k", .payload = "", .size = HORAE_STORE_MAX_PAYLOAD + 1),
                        1),
        "16 MiB");
    assert_refused(horae_store_handle(store, (horae_task){.fn = succeed, .name = kind}, NULL),
                   "200 bytes");
    assert_refused(
        database_put(store, rig_db(), JOB(.kind = "k", .payload = "", .size = SIZE_MAX), 1),
        "16 MiB");
    assert_int_equal(count_jobs("true"), 0);
    free(kind), free(key);
}

static int compare_payload(void *expected, horae_run *run)
{
    const horae_stored_job *const job = &horae_run_stored(run)->job;
    return job->size != HORAE_STORE_MAX_PAYLOAD ||
           memcmp(job->payload, expected, job->size + 1) != 0;
}

static void the_largest_payload_reaches_its_handler_whole(void **state)
{
    (void)state;
    static unsigned char payload[HORAE_STORE_MAX_PAYLOAD + 1];
    for (size_t i = 0; i < HORAE_STORE_MAX_PAYLOAD; i += 4099)
        payload[i] = (unsigned char)i;
    payload[HORAE_STORE_MAX_PAYLOAD - 1] = 0xff;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .payload = payload, .size = HORAE_STORE_MAX_PAYLOAD);
    assert_ok(horae_store_handle(one->store,
                                 (horae_task){.fn = compare_payload, .arg = payload, .name = "k"},
                                 &(horae_job_options){POLICY(.max_attempts = 1)}));
    assert_eventually(count_jobs("state <> 'dead'") == 0);
    assert_int_equal(count_jobs("true"), 0);
}

static void a_row_past_a_limit_turns_dead_whole_and_stops_nothing_else(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("INSERT INTO horae_jobs (kind, payload) VALUES ('k', %s);"
        "INSERT INTO horae_jobs (kind, key) VALUES ('k', '%01001d'), ('k', 'good')",
        database_is_postgres ? "repeat('x', 16777217)::bytea" : "zeroblob(16777217)", 0);
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(count_jobs("state <> 'dead'") == 0);
    assert_int_equal(log->started, 1);
    horae_stored_info *jobs;
    size_t count;
    assert_ok(horae_store_jobs(one->store, NULL, 0, 9, &jobs, &count));
    assert_int_equal(count, 2);
    assert_mentions(jobs[0].reason, "16 MiB");
    assert_mentions(jobs[1].reason, "1,000 bytes");
    assert_int_equal(column("max(length(payload))"), HORAE_STORE_MAX_PAYLOAD + 1);
    free(jobs);
}

static void the_furthest_times_neither_wrap_nor_fail(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    const horae_stored_job jobs[] = {{.kind = "k", .at = {INT64_MIN}},
                                     {.kind = "k", .delay = horae_ns(INT64_MIN)},
                                     {.kind = "k", .key = "once", .period = HORAE_FOREVER},
                                     {.kind = "k", .at = {INT64_MAX}},
                                     {.kind = "k", .delay = HORAE_FOREVER}};
    assert_ok(horae_store_put(one->store, jobs, COUNT_OF(jobs)));
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->ended >= 3);
    close_replica(one, HORAE_FOREVER);
    assert_true(log->started == 3 && one->errors == 0);
    assert_int_equal(count_jobs("state = 'waiting' AND due > 9000000000000000"), 3);
}

static void in_one_large_put_the_last_job_with_each_key_wins(void **state)
{
    (void)state;
    enum { JOBS = 3000, KEYS = 1100 };
    static horae_stored_job jobs[JOBS];
    static char keys[KEYS][12];
    const int64_t later = now_us() + HOUR_US;
    for (int i = 0; i < JOBS; i++) {
        (void)snprintf(keys[i % KEYS], sizeof *keys, "%d", i % KEYS);
        jobs[i] =
            (horae_stored_job){.kind = "k", .key = keys[i % KEYS], .at = {(later + i + 1) * 1000}};
    }
    assert_ok(horae_store_put(DEFAULT_REPLICA->store, jobs, JOBS));
    assert_int_equal(count_jobs("true"), KEYS);
    assert_int_equal(column("min(due)"), later + JOBS - KEYS + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(the_longest_kind_and_key_work_in_every_call),
        rig_test(one_byte_more_is_refused_by_every_call_with_the_limit),
        rig_test(the_largest_payload_reaches_its_handler_whole),
        rig_test(a_row_past_a_limit_turns_dead_whole_and_stops_nothing_else),
        rig_test(the_furthest_times_neither_wrap_nor_fail),
        rig_test(in_one_large_put_the_last_job_with_each_key_wins),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
