/* A handler whose group is ordered, within one process. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/store/rig.h"

static horae_group *ordered_group(const replica *self)
{
    horae_group *group;
    assert_ok(horae_group_create(horae_scheduler_executor(self->scheduler),
                                 &(horae_group_options){.ordered = true}, &group));
    return group;
}

static void close_with(replica *self, horae_group *group)
{
    close_replica(self, NOW);
    horae_group_destroy(group);
}

/* Each letter is a job's kind. Their payloads and keys count from 0. */
static void put_numbered(const replica *self, const char *kinds)
{
    const size_t count = strlen(kinds);
    horae_stored_job *const jobs = calloc(count, sizeof *jobs);
    char(*const numbers)[24] = calloc(count, sizeof *numbers);
    assert_true(jobs && numbers);
    for (size_t i = 0; i < count; i++)
        jobs[i] =
            (horae_stored_job){.kind = kinds[i] == 'a' ? "a" : "b",
                               .key = numbers[i],
                               .payload = numbers[i],
                               .size = (size_t)snprintf(numbers[i], sizeof *numbers, "%zu", i)};
    assert_ok(horae_store_put(self->store, jobs, count));
    free((void *)numbers);
    free(jobs);
}

static void a_retry_keeps_its_turn_across_kinds(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    horae_group *const group = ordered_group(one);
    run_log *const log = new_log("00110", false);
    HANDLE(one, "a", log, .group = group, POLICY(.first_backoff = horae_ms(20)));
    HANDLE(one, "b", log, .group = group, POLICY(.first_backoff = horae_ms(20)));
    put_numbered(one, "baabbab");
    assert_eventually(log->ended == 9);
    assert_string_equal(payloads_of(log), "012223456");
    close_with(one, group);
}

static void the_rest_go_on_when_it_dies_or_is_cancelled(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    horae_group *const group = ordered_group(one);
    run_log *const log = new_log("110", false);
    HANDLE(one, "a", log, .group = group, POLICY(.max_attempts = 1));
    HANDLE(one, "b", log, .group = group, POLICY(.first_backoff = horae_hours(1)));
    put_numbered(one, "abab");
    assert_eventually(count_jobs("kind = 'b' AND attempts = 1") == 1);
    let_it_claim(one); /* other kinds are not held up */
    assert_string_equal(payloads_of(log), "01");
    assert_ok(horae_store_cancel(one->store, "b", "1"));
    assert_eventually(log->ended == 4);
    assert_string_equal(payloads_of(log), "0123");
    close_with(one, group);
}

static atomic_int next, misplaced;

/* One job is slow enough for those claimed behind it to go back to the table. */
static int check_place(void *arg, horae_run *run)
{
    (void)arg;
    const long number = strtol(horae_run_stored(run)->job.payload, NULL, 10);
    if (number == 100)
        nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
    if (number % 37 == 0 && horae_run_attempt(run) == 1)
        return 1;
    misplaced += number != next++;
    return 0;
}

static void a_backlog_keeps_its_order_through_retries_and_claims_that_go_back(void **state)
{
    (void)state;
    enum { JOBS = 400 };
    replica *const one = DEFAULT_REPLICA;
    horae_group *const group = ordered_group(one);
    char kinds[JOBS + 1] = "";
    for (int i = 0; i < JOBS; i++)
        kinds[i] = i * i / 50 % 3 == 0 ? 'a' : 'b';
    const horae_job_options options = {.group = group, POLICY(.first_backoff = horae_ms(1))};
    assert_ok(
        horae_store_handle(one->store, (horae_task){.name = "a", .fn = check_place}, &options));
    assert_ok(
        horae_store_handle(one->store, (horae_task){.name = "b", .fn = check_place}, &options));
    put_numbered(one, kinds);
    assert_eventually(next == JOBS);
    assert_int_equal(misplaced, 0);
    close_with(one, group);
}

static void the_job_with_the_turn_keeps_its_priority(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 1);
    horae_group *const group = ordered_group(one);
    run_log *const urgent = new_log("10", false), *const backlog = new_log(NULL, true);
    uint64_t id;
    PUT(one, .kind = "a", .priority = 2, .id = &id);
    HANDLE(one, "a", urgent, .group = group, POLICY(.first_backoff = horae_hours(1)));
    insert_jobs(50, "kind, priority", "'b', 1");
    HANDLE(one, "b", backlog, PLAINLY);
    assert_eventually(backlog->started == 1 && count_jobs("attempts = 1") == 1);
    assert_eventually(count_jobs("state = 'running'") == 1); /* so none is prefetched */
    assert_ok(horae_store_retry(one->store, id));
    backlog->let_go = 1;
    assert_eventually(urgent->ended == 2);
    close_with(one, group);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_retry_keeps_its_turn_across_kinds),
        rig_test(the_rest_go_on_when_it_dies_or_is_cancelled),
        rig_test(a_backlog_keeps_its_order_through_retries_and_claims_that_go_back),
        rig_test(the_job_with_the_turn_keeps_its_priority),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
